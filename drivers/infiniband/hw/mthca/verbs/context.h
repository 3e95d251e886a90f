/* SPDX-License-Identifier: GPL-2.0 */
/* The contexts of QPs, CQs, SRQs and memory regions, as firmware commands carry them. */
#ifndef MTHCA_VERBS_CONTEXT_H
#define MTHCA_VERBS_CONTEXT_H

#include <linof/mlx_qp_context.h>
#include <linof/mlx_region.h>

/* The card finds each queue through a key, in a region that starts at address 0. */

struct mthca_cq_context {
	__be32 flags;
	__be32 reserved_04[2];
	__be32 size_and_uar;
	__be32 error_eqn;
	__be32 eqn;
	__be32 pdn;
	__be32 lkey;
	__be32 reserved_20[4];
	__be32 cqn;
	__be32 count_record;	/* mem-free, like the next */
	__be32 arm_record;
	__be32 reserved_3c;
};
static_assert(sizeof(struct mthca_cq_context) == 0x40);

struct mthca_tavor_srq_context {
	__be32 reserved_00;
	__be32 stride_units;
	__be32 pdn;
	__be32 lkey;
	__be32 uar;
	__be16 limit;
};

struct mthca_memfree_srq_context {
	__be32 size_and_number;
	__be32 lkey;
	__be32 record;
	__be32 stride_and_uar;
	__be32 reserved_10[2];
	__be32 eqn_and_pdn;
	__be16 limit;
};

#define MTHCA_SRQ_LOG_STRIDE_UNITS	GENMASK(31, 29)
#define MTHCA_SRQ_EQN			GENMASK(31, 24)

void mthca_mpt_encode(struct linof_mlx_mpt *mpt, const struct linof_mlx_region *region);

/**
 * struct mthca_qp_places - what an InfiniHost adds to a QP's profile
 * @memfree: The card is, and takes the last three too.
 * @lkey: The key to the queues.
 * @responder_address: Where the card keeps the Reads and atomics that it is answering.
 * @sq_offset: Where the send queue starts. The receive queue starts at 0.
 * @sq_record: The index of a doorbell record.
 * @rq_record: Likewise.
 */
struct mthca_qp_places {
	bool memfree;
	u32 lkey;
	u32 responder_address;
	u32 sq_offset;
	u32 sq_record;
	u32 rq_record;
};

void mthca_qp_encode(struct linof_mlx_qp_context *context,
		     const struct linof_mlx_qp_profile *profile,
		     const struct mthca_qp_places *places,
		     const struct linof_mlx_qp_change *change);
int mthca_qp_decode(const struct linof_mlx_qp_context *context, enum ib_qp_type type,
		    struct ib_qp_attr *attr);

/* rate.c */

/* @codes has a bit for each code that the card supports; @speed is in units of 2.5 Gb/s. */
struct mthca_link {
	bool memfree;
	u8 codes;
	u8 speed;
};

u8 mthca_rate_encode(struct mthca_link link, u8 ib_rate);
u8 mthca_rate_decode(struct mthca_link link, u8 code);

#endif
