/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sizes of a QP's queues. Each function returns why it refuses, or NULL;
 * those that take a @cap raise it to what the queue really holds.
 */
#ifndef MLX4_VERBS_SHAPE_H
#define MLX4_VERBS_SHAPE_H

#include "context.h"

struct mlx4_queue_limits {
	u32 max_entries;
	u32 max_sge;
	u32 max_send_bytes;	/* of one WQE */
	u32 max_receive_bytes;
};

/* The most requests that fit in any queue, whatever the size of its WQEs. */
u32 mlx4_max_requests(const struct mlx4_queue_limits *limits);

const char *mlx4_shape_kernel_sq(const struct mlx4_queue_limits *limits, enum ib_qp_type type,
				 bool lso, struct ib_qp_cap *cap,
				 struct linof_mlx_queue_shape *shape);

/* User space chooses the shape of its send queue. */
const char *mlx4_check_user_sq(const struct mlx4_queue_limits *limits,
			       struct linof_mlx_queue_shape shape);

/* User space works out the same shape from the same numbers: the rule is part of the ABI. */
const char *mlx4_shape_rq(const struct mlx4_queue_limits *limits, u32 inline_bytes,
			  struct ib_qp_cap *cap, struct linof_mlx_queue_shape *shape);

/* Both queues share a buffer. The card looks for the one with the larger WQEs first. */
static inline bool mlx4_rq_comes_first(const struct linof_mlx_qp_profile *profile)
{
	return profile->rq.shift > profile->sq.shift;
}

#endif
