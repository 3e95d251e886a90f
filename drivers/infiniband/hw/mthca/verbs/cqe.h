/* SPDX-License-Identifier: GPL-2.0 */
/* Completion queue entries (CQEs). The host hands each back to the card once it has read it. */
#ifndef MTHCA_VERBS_CQE_H
#define MTHCA_VERBS_CQE_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

struct mthca_cqe {
	__be32 qpn;
	u8 checksum_high;
	u8 reserved_05[3];
	__be32 source;		/* the low byte of the checksum, and a QP's number */
	u8 sl;
	u8 path;
	__be16 slid;
	union {
		__be32 immediate;
		__be16 pkey_index;
		struct {
			u8 syndrome;
			u8 vendor_syndrome;
			__be16 doorbells;
		};
	};
	__be32 length;
	__be32 wqe;		/* its address */
	u8 opcode;
	u8 queue;
	u8 reserved_1e;
	u8 owner;
};
static_assert(sizeof(struct mthca_cqe) == 32);

#define MTHCA_CQE_CHECKSUM_LOW	GENMASK(31, 24)
#define MTHCA_CQE_SL		GENMASK(7, 4)
#define MTHCA_CQE_SL_IP_OK	BIT(0)
#define MTHCA_CQE_QUEUE_SEND	BIT(7)
#define MTHCA_CQE_CARD_OWNS	BIT(7)

/* Otherwise a send has the opcode of its WQE, and a receive that of its last packet. */
#define MTHCA_CQE_RECEIVE_FAILED	0xfe
#define MTHCA_CQE_SEND_FAILED		0xff

#define MTHCA_SYNDROME_FLUSHED	0x05

/* A kernel CQ's entries. Their number is a power of two, and @mask one less. */
struct mthca_cqe_ring {
	struct mthca_cqe *slots;
	u32 mask;
};

static inline struct mthca_cqe *mthca_cqe_slot(const struct mthca_cqe_ring *ring, u32 index)
{
	return &ring->slots[index & ring->mask];
}

#endif
