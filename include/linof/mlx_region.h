/* SPDX-License-Identifier: GPL-2.0 */
/* Entries of a Mellanox card's memory protection table (MPT), and their keys. */
#ifndef LINOF_MLX_REGION_H
#define LINOF_MLX_REGION_H

#include <linof/mlx.h>

/**
 * struct linof_mlx_mpt - an entry, as the card has it
 * @flags: Its status, kind and rights.
 * @page_order: InfiniHost: log2 of the page size, less 12.
 * @number: Its index, and the other bits of its key.
 * @pd: Its PD, and on ConnectX some flags.
 * @iova: Its first address.
 * @length: In bytes.
 * @lkey: The card's own.
 * @windows: Likewise.
 * @mtt_address: Its translations.
 * @mtt_entries: ConnectX: how many a work request may write.
 * @page_shift: ConnectX: log2 of the page size.
 * @reserved_3c: Zero.
 */
struct linof_mlx_mpt {
	__be32 flags;
	__be32 page_order;
	__be32 number;
	__be32 pd;
	__be64 iova;
	__be64 length;
	__be32 lkey;
	__be32 windows[2];
	__be64 mtt_address;
	__be32 mtt_entries;
	__be32 page_shift;
	__be32 reserved_3c;
} __packed;
static_assert(sizeof(struct linof_mlx_mpt) == 0x40);

/* In its flags. */
#define LINOF_MLX_MPT_STATUS		GENMASK(31, 28)
#define LINOF_MLX_MPT_HOST_HAS_IT	0xf
#define LINOF_MLX_MPT_CARD_HAS_IT	0x0
#define LINOF_MLX_MPT_RIGHTS		GENMASK(14, 10)

/* The rights of a region, in an MPT entry and in a registration WQE. */
#define LINOF_MLX_RIGHT_LOCAL_READ	BIT(0)
#define LINOF_MLX_RIGHT_LOCAL_WRITE	BIT(1)
#define LINOF_MLX_RIGHT_REMOTE_READ	BIT(2)
#define LINOF_MLX_RIGHT_REMOTE_WRITE	BIT(3)
#define LINOF_MLX_RIGHT_ATOMIC		BIT(4)

static inline u32 linof_mlx_rights(int access)
{
	return LINOF_MLX_RIGHT_LOCAL_READ |
	       (access & IB_ACCESS_LOCAL_WRITE ? LINOF_MLX_RIGHT_LOCAL_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_READ ? LINOF_MLX_RIGHT_REMOTE_READ : 0) |
	       (access & IB_ACCESS_REMOTE_WRITE ? LINOF_MLX_RIGHT_REMOTE_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_ATOMIC ? LINOF_MLX_RIGHT_ATOMIC : 0);
}

enum linof_mlx_region_kind {
	LINOF_MLX_REGION_PHYSICAL,	/* addresses are bus addresses */
	LINOF_MLX_REGION_MAPPED,	/* the host writes its MTT entries */
	LINOF_MLX_REGION_EMPTY,		/* a work request will fill its MTT entries */
};

/**
 * struct linof_mlx_region - what an MPT entry says
 * @kind: How it translates.
 * @pdn: Its PD.
 * @access: IB_ACCESS_*.
 * @iova: Its first address.
 * @length: In bytes.
 * @mtt_address: Its translations, unless it is physical.
 * @mtt_entries: How many, if it is empty.
 * @page_shift: The size of the pages, if it is mapped.
 * @number: Set on opening: its index, with more bits on top.
 * @key: Likewise: its L_Key and R_Key.
 * @open: It has a number.
 * @live: The card has the entry.
 */
struct linof_mlx_region {
	enum linof_mlx_region_kind kind;
	u32 pdn;
	int access;
	u64 iova;
	u64 length;
	u64 mtt_address;
	u32 mtt_entries;
	u32 page_shift;
	u32 number;
	u32 key;
	bool open;
	bool live;
};

static inline u32 linof_mlx_region_index(const struct linof_mlx *card,
					 const struct linof_mlx_region *region)
{
	return region->number & (card->mpts.size - 1);
}

/* Writes the fields that all cards have. */
void linof_mlx_mpt_encode(struct linof_mlx_mpt *mpt, const struct linof_mlx_region *region);

/* Gives a region its number and key, and the card its entry. */
int linof_mlx_region_open(struct linof_mlx *card, struct linof_mlx_region *region);

/* Opens one that starts at address 0, through which an InfiniHost finds a queue. */
int linof_mlx_region_of_queue(struct linof_mlx *card, struct linof_mlx_region *region, u32 pdn,
			      const struct linof_mlx_mtt *mtt, u64 length, int access);

/* Afterwards the key is dead. Does nothing to a region that is not open. */
void linof_mlx_region_close(struct linof_mlx *card, struct linof_mlx_region *region);

#endif
