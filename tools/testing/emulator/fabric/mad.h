/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of management datagrams, and the parts of the agents. */
#ifndef IBEMU_MAD_H
#define IBEMU_MAD_H

#include "fabric/agent.h"
#include "fabric/packet.h"

/* Byte offsets */
#define MAD_BASE_VERSION 0
#define MAD_CLASS 1
#define MAD_CLASS_VERSION 2
#define MAD_METHOD 3
#define MAD_STATUS 4
#define MAD_TRANSACTION 8
#define MAD_ATTRIBUTE 16
#define MAD_MODIFIER 20
#define MAD_DATA 64		/* in the classes served here */
#define SMP_HOP_POINTER 6
#define SMP_HOP_COUNT 7
#define SMP_MKEY 24
#define SMP_DR_SLID 32
#define SMP_DR_DLID 34
#define SMP_INITIAL_PATH 128
#define SMP_RETURN_PATH 192

#define SMP_DATA_SIZE 64
#define SMP_MAX_HOPS 63
#define SMP_RETURNING 0x8000	/* in the status of a directed-route SMP */

enum mad_class {
	CLASS_SUBNET = 0x01,
	CLASS_PERFORMANCE = 0x04,
	CLASS_CONNECTION = 0x07,
	CLASS_SUBNET_DIRECTED = 0x81,
};

enum mad_method {
	METHOD_GET = 0x01,
	METHOD_SET = 0x02,
	METHOD_TRAP = 0x05,
	METHOD_TRAP_REPRESS = 0x07,
	METHOD_GET_RESPONSE = 0x81,
};

enum mad_status {
	MAD_OK = 0,
	MAD_BAD_VERSION = 1 << 2,
	MAD_BAD_ATTRIBUTE = 3 << 2,
	MAD_BAD_VALUE = 7 << 2,
};

enum subnet_attribute {
	ATTRIBUTE_NOTICE = 0x02,
	ATTRIBUTE_NODE_DESCRIPTION = 0x10,
	ATTRIBUTE_NODE_INFO = 0x11,
	ATTRIBUTE_SWITCH_INFO = 0x12,
	ATTRIBUTE_GUID_INFO = 0x14,
	ATTRIBUTE_PORT_INFO = 0x15,
	ATTRIBUTE_PKEY_TABLE = 0x16,
	ATTRIBUTE_SL_TO_VL = 0x17,
	ATTRIBUTE_VL_ARBITRATION = 0x18,
	ATTRIBUTE_LINEAR_FORWARDING = 0x19,
	ATTRIBUTE_MULTICAST_FORWARDING = 0x1b,
	ATTRIBUTE_MELLANOX_PORT_INFO = 0xff90,
};

enum performance_attribute {
	ATTRIBUTE_CLASS_PORT_INFO = 0x01,
	ATTRIBUTE_PORT_COUNTERS = 0x12,
	ATTRIBUTE_PORT_COUNTERS_EXTENDED = 0x1d,
};

enum trap_number {
	TRAP_LINK_CHANGED = 128,
	TRAP_CAPABILITIES_CHANGED = 144,
};

/* A Get or Set. Either way, the attribute's value afterwards goes to @out. */
struct mad_call {
	struct port *arrival;
	u16 attribute;
	u32 modifier;
	bool set;
	bool hide_mkey;
	const u8 *in;
	u8 *out;		/* zeroed */
};

/* These return a MAD status. */
u16 sma_serve(const struct mad_call *call);
u16 pma_serve(const struct mad_call *call);
u16 port_info_serve(const struct mad_call *call);
u16 fdr10_serve(const struct mad_call *call);

/* The port that a MAD means by @number, or NULL. On an adapter, 0 is the port of arrival. */
struct port *mad_port(const struct mad_call *call, unsigned int number);

/* Addresses @packet as one that carries @mad on QP0. */
void smp_packet(struct packet *packet, u16 slid, u16 dlid, const u8 *mad);

/* Whether @packet is a MAD, on the QP and with the keys that its class calls for. */
bool mad_admitted(struct port *port, const struct packet *packet);
/* Serves a MAD that came by LID. False if it gets no @response, whose payload is @mad. */
bool mad_answer(struct port *port, const struct packet *request, struct packet *response, u8 *mad);
/* Serves a directed-route SMP, in place. False if it gets no response. */
bool smp_turn_around(struct port *port, u8 *smp);

/* Resets port->set.info. */
void port_info_reset(struct port *port);

/* A port has one trap under way at most: a new one replaces it. */
void trap_raise(struct port *port, enum trap_number number);
void trap_repress(struct port *port, u64 transaction);

#endif
