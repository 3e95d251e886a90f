/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Work queue entries (WQEs) of a send queue.
 *
 * A WQE is a control segment, the segments that its opcode needs, and data.
 * The card reads ahead of the doorbell, a 64-byte block at a time and in any
 * order. It takes a WQE's first block once the owner bit matches the lap, and
 * a later block once that no longer starts with the stamp. So the first word
 * of each block is written last, and WQEs ahead of the head are kept stamped.
 */
#ifndef MLX4_VERBS_WQE_H
#define MLX4_VERBS_WQE_H

#include <linof/mlx_wqe.h>

#define MLX4_WQE_BLOCK		64U
#define MLX4_WQE_STAMP		cpu_to_be32(0xffffffff)
#define MLX4_WQE_READ_AHEAD	2048U

/* The WQEs that stay free, so that the card's read-ahead meets only stamps. */
static inline u32 mlx4_sq_spare(u32 shift)
{
	return (MLX4_WQE_READ_AHEAD >> shift) + 1;
}

/* In the control segment. */
#define MLX4_OPCODE_ODD_LAP		BIT(31)
#define MLX4_OPCODE_LONG_LSO_HEADER	BIT(6)
#define MLX4_FLAG_STRONG_ORDER		BIT(7)
#define MLX4_FLAG_COMPLETE		GENMASK(3, 2)

struct mlx4_register_seg {
	__be32 rights;
	__be32 key;
	__be64 page_list;
	__be64 iova;
	__be64 length;
	__be32 reserved_20;
	__be32 page_shift;
	__be64 reserved_28;
};

/* Holds LINOF_MLX_RIGHT_* */
#define MLX4_REGISTER_RIGHTS		GENMASK(31, 27)

struct mlx4_invalidate_seg {
	__be64 reserved_00;
	__be32 key;
	__be32 reserved_0c[5];
};

static_assert(sizeof(struct mlx4_register_seg) == 48);
static_assert(sizeof(struct mlx4_invalidate_seg) == 32);

/* An LSO segment is this word, then the headers for each packet. */
#define MLX4_LSO_MSS			GENMASK(31, 16)
#define MLX4_LSO_HEADER_BYTES		GENMASK(15, 0)

/*
 * Where inline data ends, in bytes from the start of the WQE, if it starts at
 * @offset. Each of its segments stays within a block.
 */
static inline u32 mlx4_inline_end(u32 offset, u32 length)
{
	u32 segments = DIV_ROUND_UP(offset % MLX4_WQE_BLOCK + length,
				    MLX4_WQE_BLOCK - sizeof(__be32));

	if (!length)
		return offset;
	return ALIGN(offset + length + segments * sizeof(__be32), LINOF_MLX_WQE_UNIT);
}

/* Writes a gather list from its end, and returns the end. */
static inline void *mlx4_put_gather(void *at, const struct ib_send_wr *wr)
{
	struct linof_mlx_data_seg *first = at, *end = first + (u32)wr->num_sge, *seg = end;
	const struct ib_sge *sge = wr->sg_list + (u32)wr->num_sge;

	while (seg != first) {
		seg--;
		sge--;
		seg->address = cpu_to_be64(sge->addr);
		seg->lkey = cpu_to_be32(sge->lkey);
		dma_wmb();
		/* An empty inline segment, where a length of 0 would mean 2 GiB. */
		seg->length = cpu_to_be32(sge->length ?: LINOF_MLX_INLINE);
	}
	return end;
}

#endif
