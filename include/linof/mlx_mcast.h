/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A Mellanox card's multicast table. Its first half is hash buckets; groups
 * that share a bucket are chained through the second half. The host keeps a
 * copy, so it only ever writes to the card.
 */
#ifndef LINOF_MLX_MCAST_H
#define LINOF_MLX_MCAST_H

#include <linux/sizes.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>

struct linof_mlx_mcast;

/* An entry of the table. @next is an index, or 0. An empty bucket is all zero. */
struct linof_mlx_group {
	union ib_gid gid;
	u32 next;
	u32 count;
	u32 members[];
};

struct linof_mlx_mcast_ops {
	int (*hash)(struct linof_mlx_mcast *table, const union ib_gid *gid, u32 *bucket);
	int (*write)(struct linof_mlx_mcast *table, u32 index,
		     const struct linof_mlx_group *group);
	/* A QP could not be taken out of the card's table, so the card must stop. */
	void (*diverged)(struct linof_mlx_mcast *table);
};

struct linof_mlx_mcast {
	const struct linof_mlx_mcast_ops *ops;
	u32 buckets;
	u32 max_members;

	/* private: */
	struct mutex mutex;	/* all below, and the card's table */
	struct xarray groups;	/* by index */
	u64 encoded[SZ_1K / sizeof(u64)];	/* an entry on its way; too large for a stack */
};

/* A member is a QP's number, with flags of the driver's above it. */
#define LINOF_MLX_MEMBER_QPN	GENMASK(23, 0)

/* The caller sets the public fields. */
void linof_mlx_mcast_init(struct linof_mlx_mcast *table);
void linof_mlx_mcast_destroy(struct linof_mlx_mcast *table);

/* Attaching a member again changes nothing. */
int linof_mlx_mcast_attach(struct linof_mlx_mcast *table, const union ib_gid *gid, u32 member);

/* Fails only for a QP that is no member. */
int linof_mlx_mcast_detach(struct linof_mlx_mcast *table, const union ib_gid *gid, u32 qpn);

#endif
