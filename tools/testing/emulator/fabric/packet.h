/* SPDX-License-Identifier: GPL-2.0 */
/* InfiniBand packets, from the local route header to the variant CRC. */
#ifndef IBEMU_PACKET_H
#define IBEMU_PACKET_H

#include "fabric/port.h"

#define LRH_SIZE 8
#define GRH_SIZE 40
#define BTH_SIZE 12
#define ICRC_SIZE 4
#define VCRC_SIZE 2
#define PAYLOAD_MAX 4096
#define PACKET_MAX (PAYLOAD_MAX + 128)

#define VL_MANAGEMENT 15
#define LID_FIRST_MULTICAST 0xc000
#define LID_PERMISSIVE 0xffff
#define QPN_MULTICAST 0xffffff
#define PKEY_DEFAULT 0xffff
#define QKEY_GSI 0x80010000
#define PSN_MASK 0xffffff

/* An opcode is a service plus one of the kinds below. */
#define SERVICE_MASK 0xe0
#define SERVICE_RC 0x00
#define SERVICE_UC 0x20
#define SERVICE_UD 0x60

enum packet_kind {
	SEND_FIRST,
	SEND_MIDDLE,
	SEND_LAST,
	SEND_LAST_IMMEDIATE,
	SEND_ONLY,
	SEND_ONLY_IMMEDIATE,
	WRITE_FIRST,
	WRITE_MIDDLE,
	WRITE_LAST,
	WRITE_LAST_IMMEDIATE,
	WRITE_ONLY,
	WRITE_ONLY_IMMEDIATE,
	READ_REQUEST,
	READ_RESPONSE_FIRST,
	READ_RESPONSE_MIDDLE,
	READ_RESPONSE_LAST,
	READ_RESPONSE_ONLY,
	ACKNOWLEDGE,
	ATOMIC_ACKNOWLEDGE,
	COMPARE_SWAP,
	FETCH_ADD,
	SEND_LAST_INVALIDATE = 0x16,
	SEND_ONLY_INVALIDATE,
};

/* What an opcode means, and which headers follow the BTH. */
enum packet_trait {
	IS_SEND = BIT(0),
	IS_WRITE = BIT(1),
	IS_READ = BIT(2),
	IS_ATOMIC = BIT(3),
	IS_RESPONSE = BIT(4),
	IS_FIRST = BIT(5),
	IS_LAST = BIT(6),
	HAS_DETH = BIT(7),
	HAS_RETH = BIT(8),
	HAS_ATOMIC_ETH = BIT(9),
	HAS_AETH = BIT(10),
	HAS_ATOMIC_ACK_ETH = BIT(11),
	HAS_IMMEDIATE = BIT(12),
	HAS_IETH = BIT(13),
	HAS_PAYLOAD = BIT(14),
};

/* AETH syndromes: a type, and five bits of credit count, RNR timer or NAK code. */
#define SYNDROME_TYPE 0x60
#define SYNDROME_VALUE 0x1f
#define SYNDROME_ACK 0x00
#define SYNDROME_RNR 0x20
#define SYNDROME_NAK 0x60
#define ACK_NO_CREDIT_COUNT (SYNDROME_ACK | SYNDROME_VALUE)
#define NAK_SEQUENCE (SYNDROME_NAK | 0)
#define NAK_INVALID_REQUEST (SYNDROME_NAK | 1)
#define NAK_ACCESS (SYNDROME_NAK | 2)
#define NAK_OPERATION (SYNDROME_NAK | 3)

struct packet {
	/* LRH */
	u8 vl;
	u8 sl;
	u16 dlid;
	u16 slid;
	/* GRH */
	bool global;
	u8 traffic_class;
	u8 hop_limit;
	u32 flow_label;
	u8 sgid[GID_SIZE];
	u8 dgid[GID_SIZE];
	/* BTH */
	u8 opcode;
	bool solicited;
	bool migrated;
	bool ack_request;
	u16 pkey;
	u32 qpn;
	u32 psn;
	/* DETH */
	u32 qkey;
	u32 source_qpn;
	/* RETH and AtomicETH */
	u64 address;
	u32 rkey;
	u32 dma_length;
	u64 swap_add;
	u64 compare;
	/* AETH and AtomicAckETH */
	u8 syndrome;
	u32 msn;
	u64 original;
	/* ImmDt or IETH */
	u32 immediate;

	const u8 *payload;
	u32 payload_length;

	/* Set by packet_decode(). */
	u32 traits;
	const u8 *wire;

	/* Not on the wire. */
	u8 hops;		/* links crossed */
	bool looped;		/* it never left its port */
};

/* 0 for an opcode that is reserved, or of a service not modelled (RD, XRC). */
u32 opcode_traits(u8 opcode);

/* Writes at most PACKET_MAX bytes, the CRCs as zeroes, and returns how many. */
size_t packet_encode(const struct packet *packet, u8 *wire);
/* Fills in both CRCs. */
void packet_seal(u8 *wire, size_t length);
/* Whether the CRC that each link checks is right. */
bool packet_is_intact(const u8 *wire, size_t length);

/* False if it is malformed. CRCs are not checked. @packet points into @wire. */
bool packet_decode(struct packet *packet, const u8 *wire, size_t length);
/* The same for one that ends after the ICRC and whose length fields mean nothing. */
bool packet_decode_draft(struct packet *packet, const u8 *wire, size_t length);

static inline bool lid_is_multicast(u16 lid)
{
	return lid >= LID_FIRST_MULTICAST && lid != LID_PERMISSIVE;
}

#endif
