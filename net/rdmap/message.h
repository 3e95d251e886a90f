/* SPDX-License-Identifier: GPL-2.0 */
/* RDMAP's messages (RFC 5040, 7306), and the arithmetic of its atomics. */
#ifndef RDMAP_MESSAGE_H
#define RDMAP_MESSAGE_H

#include "ddp.h"

enum rdmap_opcode {
	RDMAP_WRITE,
	RDMAP_READ,
	RDMAP_READ_RESPONSE,
	RDMAP_SEND,
	RDMAP_SEND_INVALIDATE,
	RDMAP_SEND_SOLICITED,
	RDMAP_SEND_SOLICITED_INVALIDATE,
	RDMAP_TERMINATE,
	RDMAP_IMMEDIATE,
	RDMAP_IMMEDIATE_SOLICITED,
	RDMAP_ATOMIC,
	RDMAP_ATOMIC_RESPONSE,
	RDMAP_OPCODES
};

enum {
	RDMAP_QUEUE_SEND,
	RDMAP_QUEUE_REQUEST,
	RDMAP_QUEUE_TERMINATE,
	RDMAP_QUEUE_ATOMIC_RESPONSE,
};

struct rdmap_kind {
	bool tagged, solicited, invalidates;
	u8 queue;
	u8 size;		/* of the payload, if that is fixed */
};

extern const struct rdmap_kind rdmap_kinds[RDMAP_OPCODES];

struct rdmap_read {
	__be32 sink_stag;
	__be64 sink_offset;
	__be32 length;
	__be32 stag;
	__be64 offset;
} __packed;

/* Code 1 is reserved: a swap is a CmpSwap whose compare mask is 0. */
#define RDMAP_FETCH_ADD	0
#define RDMAP_CMP_SWAP	2

struct rdmap_atomic {
	__be32 operation;	/* the low 4 bits */
	__be32 id;
	__be32 stag;
	__be64 offset;
	__be64 data, mask;
	__be64 compare, compare_mask;
} __packed;

struct rdmap_atomic_response {
	__be32 id;
	__be64 original;
} __packed;

struct rdmap_immediate {
	__be32 verbs;		/* the four bytes that the verbs carry */
	__be32 rest;
};

/* The payload of any message that RDMAP itself reads. */
union rdmap_body {
	struct rdmap_read read;
	struct rdmap_atomic atomic;
	struct rdmap_atomic_response atomic_response;
	struct rdmap_immediate immediate;
	__be16 terminate_cause;
	u8 bytes[sizeof(struct rdmap_atomic)];
};

#define RDMAP_TERMINATE_MIN	4
#define RDMAP_TERMINATE_MAX	(6 + DDP_UNTAGGED_HEADER + sizeof(struct rdmap_read))

/* The received segment that a Terminate is about. */
struct rdmap_culprit {
	const u8 *header;
	u32 header_len, ulpdu_len;
	const struct rdmap_read *read;	/* if it is a Read Request */
};

/* A message of this kind, of its fixed size if it has one. */
static inline struct ddp_unit rdmap_message(enum rdmap_opcode opcode)
{
	return (struct ddp_unit) {
		.tagged = rdmap_kinds[opcode].tagged,
		.ulp_control = 0x40 | opcode,
		.queue = rdmap_kinds[opcode].queue,
		.length = rdmap_kinds[opcode].size,
	};
}

static inline enum rdmap_opcode rdmap_opcode(const struct ddp_unit *segment)
{
	return segment->ulp_control & 0xf;
}

static inline u32 rdmap_atomic_operation(const struct rdmap_atomic *atomic)
{
	return be32_to_cpu(atomic->operation) & 0xf;
}

/* Checks a segment against its opcode. Returns 0 or a fault. */
int rdmap_segment_check(const struct ddp_unit *segment, bool last);
/* What the atomic leaves in place of @value. */
u64 rdmap_atomic_apply(const struct rdmap_atomic *atomic, u64 value);
/* @culprit may be NULL. Returns the length. */
u32 rdmap_terminate_encode(u8 *out, int fault, const struct rdmap_culprit *culprit);

#endif
