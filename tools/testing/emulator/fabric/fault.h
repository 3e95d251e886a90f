/* SPDX-License-Identifier: GPL-2.0 */
/* Faults that strike packets at random, on the first link that they cross. */
#ifndef IBEMU_FAULT_H
#define IBEMU_FAULT_H

#include "fabric/packet.h"

enum fault_kind {
	FAULT_DROP,
	FAULT_DUPLICATE,
	FAULT_CORRUPT,
	FAULT_DELAY,
	FAULT_KINDS
};

enum fault_traffic {
	TRAFFIC_ALL,
	TRAFFIC_MAD,
	TRAFFIC_SMP,
	TRAFFIC_SA,
	TRAFFIC_CM,
	TRAFFIC_DATA,
	TRAFFIC_SEND,
	TRAFFIC_WRITE,
	TRAFFIC_READ,
	TRAFFIC_RESPONSE,
	TRAFFIC_KINDS
};

extern const char *const fault_traffic_names[TRAFFIC_KINDS];
/* How long FAULT_DELAY holds a packet, in nanoseconds. */
extern u64 fault_delay;

/* Replaces the fault of that kind. */
void fault_set(enum fault_kind kind, double percent, enum fault_traffic traffic, u64 seed);
void fault_clear(void);

bool fault_strikes(enum fault_kind kind, const struct packet *packet);
/* Fills in the CRCs, and then flips one bit. */
void fault_corrupt(u8 *wire, size_t length);

#endif
