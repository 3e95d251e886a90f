/* SPDX-License-Identifier: GPL-2.0 */
/* The contexts of QPs, CQs, SRQs and memory regions, as firmware commands carry them. */
#ifndef MLX4_VERBS_CONTEXT_H
#define MLX4_VERBS_CONTEXT_H

#include <linof/mlx_qp_context.h>
#include <linof/mlx_region.h>

/* Each queue's context finds the queue's memory through one such word. */
#define MLX4_PAGES_LOG_4K	GENMASK_ULL(61, 56)
#define MLX4_PAGES_MTT		GENMASK_ULL(39, 0)

static inline __be64 mlx4_pages_word(u64 mtt_address, u32 page_shift)
{
	return cpu_to_be64(FIELD_PREP(MLX4_PAGES_LOG_4K, page_shift - 12) |
			   FIELD_PREP(MLX4_PAGES_MTT, mtt_address));
}

struct mlx4_cq_context {
	__be32 reserved_00[3];
	__be32 size_and_uar;
	__be16 moderation_period;
	__be16 moderation_count;
	__be32 eqn;
	__be64 pages;
	__be32 reserved_20[6];
	__be64 doorbell_record;
};
static_assert(sizeof(struct mlx4_cq_context) == 0x40);

struct mlx4_srq_context {
	__be32 size_and_number;
	u8 log_stride_units;
	u8 reserved_05[11];
	__be64 pages;
	__be32 pdn;
	__be16 limit;
	u8 reserved_1e[10];
	__be64 doorbell_record;
};
static_assert(sizeof(struct mlx4_srq_context) == 0x30);

void mlx4_mpt_encode(struct linof_mlx_mpt *mpt, const struct linof_mlx_region *region);

/* @rates has a bit for each code that the card supports. */
u8 mlx4_rate_encode(u8 ib_rate, u16 rates);
u8 mlx4_rate_decode(u8 code);

/* What a ConnectX adds to a QP's profile. */
struct mlx4_qp_birth {
	__be64 pages;
	u64 doorbell_record;
	bool no_read_ahead;
	bool inline_receive;
};

void mlx4_qp_encode(struct linof_mlx_qp_context *context,
		    const struct linof_mlx_qp_profile *profile, const struct mlx4_qp_birth *birth,
		    const struct linof_mlx_qp_change *change);
int mlx4_qp_decode(const struct linof_mlx_qp_context *context, enum ib_qp_type type,
		   struct ib_qp_attr *attr);

#endif
