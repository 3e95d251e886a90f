/* SPDX-License-Identifier: GPL-2.0 */
/* Completion queue entries (CQEs), and the ring that holds them. */
#ifndef MLX4_VERBS_CQE_H
#define MLX4_VERBS_CQE_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/compiler.h>
#include <linux/types.h>

struct mlx4_cqe {
	__be32 qpn;
	__be32 immediate;	/* or the key that was invalidated, or the P_Key index */
	__be32 source;
	__be16 sl;
	__be16 slid;
	__be16 ip;
	u8 reserved_12;
	u8 more_ip;
	__be32 length;
	__be16 wqe;
	union {
		__be16 checksum;
		struct {
			u8 vendor_syndrome;
			u8 syndrome;
		};
	};
	u8 reserved_1c[3];
	u8 kind;
};
static_assert(sizeof(struct mlx4_cqe) == 32);

#define MLX4_CQE_QPN			GENMASK(23, 0)
#define MLX4_CQE_PKEY_INDEX		GENMASK(6, 0)
#define MLX4_CQE_SOURCE_GLOBAL		BIT(31)
#define MLX4_CQE_SOURCE_PATH_BITS	GENMASK(30, 24)
#define MLX4_CQE_SL			GENMASK(15, 12)
#define MLX4_CQE_IP_HEADER_OK		BIT(12)
#define MLX4_CQE_IP_TCP_OR_UDP		GENMASK(11, 10)
#define MLX4_CQE_MORE_IP_PAYLOAD_OK	BIT(2)
#define MLX4_CQE_ODD_LAP		BIT(7)
#define MLX4_CQE_SEND			BIT(6)
#define MLX4_CQE_OPCODE			GENMASK(4, 0)

/* The CQE of a send has the opcode of its WQE. */
enum mlx4_cqe_opcode {
	MLX4_CQE_GOT_WRITE_IMMEDIATE = 0x00,
	MLX4_CQE_GOT_SEND = 0x01,
	MLX4_CQE_GOT_SEND_IMMEDIATE = 0x02,
	MLX4_CQE_GOT_SEND_INVALIDATE = 0x03,
	MLX4_CQE_RESIZED = 0x16,	/* the next one is in the new ring */
	MLX4_CQE_FAILED = 0x1e,
};

/* A slot of this size has its CQE in its second half. */
#define MLX4_WIDE_CQE	64

/* A kernel CQ's entries. @size is a power of two, and @first lies in the first slot. */
struct mlx4_cqe_ring {
	struct mlx4_cqe *first;
	u32 size;
	u32 slot_bytes;
};

static inline struct mlx4_cqe_ring mlx4_cqe_ring(void *slots, u32 size, u32 slot_bytes)
{
	return (struct mlx4_cqe_ring){
		slots + slot_bytes - sizeof(struct mlx4_cqe), size, slot_bytes
	};
}

/* @slot_bytes is the ring's. A poll has it as a constant. */
static __always_inline struct mlx4_cqe *mlx4_cqe_at(const struct mlx4_cqe_ring *ring, u32 index,
						    size_t slot_bytes)
{
	return (void *)ring->first + (index & (ring->size - 1)) * slot_bytes;
}

static inline struct mlx4_cqe *mlx4_cqe_slot(const struct mlx4_cqe_ring *ring, u32 index)
{
	return mlx4_cqe_at(ring, index, ring->slot_bytes);
}

/* Whether the card has written CQE number @index. Follow it with dma_rmb(). */
static __always_inline bool mlx4_cqe_written(const struct mlx4_cqe_ring *ring, u32 index,
					     size_t slot_bytes)
{
	return !(READ_ONCE(mlx4_cqe_at(ring, index, slot_bytes)->kind) & MLX4_CQE_ODD_LAP) ==
	       !(index & ring->size);
}

#endif
