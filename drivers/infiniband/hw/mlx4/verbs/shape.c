// SPDX-License-Identifier: GPL-2.0
/* The sizes of a QP's queues. */
#include "shape.h"
#include "wqe.h"

#define MIN_SEND_SHIFT	ilog2(MLX4_WQE_BLOCK)
#define LSO_ROOM	128

/* The longest WQE without a gather list to speak of: a masked compare-and-swap. */
#define LONGEST_ATOMIC	(sizeof(struct linof_mlx_control_seg) + \
			 sizeof(struct linof_mlx_remote_seg) + \
			 2 * sizeof(struct linof_mlx_atomic_seg) + \
			 sizeof(struct linof_mlx_data_seg))

u32 mlx4_max_requests(const struct mlx4_queue_limits *limits)
{
	return limits->max_entries - mlx4_sq_spare(MIN_SEND_SHIFT);
}

/* The bytes of a WQE that are not for the caller's data. */
static u32 overhead(enum ib_qp_type type, bool lso)
{
	u32 control = sizeof(struct linof_mlx_control_seg);

	switch (type) {
	case IB_QPT_RC:
	case IB_QPT_UC:
		return control + sizeof(struct linof_mlx_remote_seg);
	case IB_QPT_UD:
		return control + sizeof(struct linof_mlx_datagram_seg) + (lso ? LSO_ROOM : 0);
	default:
		/* The headers go inline, and one more unit holds the place of the ICRC. */
		return mlx4_inline_end(control, LINOF_MLX_DATAGRAM_MAX_WORDS * sizeof(__be32)) +
		       LINOF_MLX_WQE_UNIT;
	}
}

const char *mlx4_shape_kernel_sq(const struct mlx4_queue_limits *limits, enum ib_qp_type type,
				 bool lso, struct ib_qp_cap *cap,
				 struct linof_mlx_queue_shape *shape)
{
	u32 fixed = overhead(type, lso);
	u32 bytes, spare;

	if (cap->max_send_wr > mlx4_max_requests(limits))
		return "the send queue is too long";
	if (cap->max_send_sge > limits->max_sge)
		return "the gather list is too long";
	if (cap->max_inline_data && linof_mlx_is_special(type))
		return "QP0 and QP1 send no inline data";
	if (cap->max_inline_data > limits->max_send_bytes)
		return "the inline data is too long";

	bytes = max(fixed + cap->max_send_sge * LINOF_MLX_WQE_UNIT,
		    mlx4_inline_end(fixed, cap->max_inline_data));
	if (linof_mlx_is_connected(type))
		bytes = max_t(u32, bytes, LONGEST_ATOMIC);
	if (bytes > limits->max_send_bytes)
		return "a send request would be too long";

	shape->shift = order_base_2(bytes);
	spare = mlx4_sq_spare(shape->shift);
	shape->log_size = order_base_2(max(cap->max_send_wr, 1U) + spare);

	bytes = min(1U << shape->shift, limits->max_send_bytes);
	cap->max_send_wr = (1U << shape->log_size) - spare;
	cap->max_send_sge = min((bytes - fixed) / LINOF_MLX_WQE_UNIT, limits->max_sge);
	return NULL;
}

const char *mlx4_check_user_sq(const struct mlx4_queue_limits *limits,
			       struct linof_mlx_queue_shape shape)
{
	if (shape.log_size > ilog2(limits->max_entries))
		return "the send queue is too long";
	if (shape.shift < MIN_SEND_SHIFT || shape.shift > order_base_2(limits->max_send_bytes))
		return "the card has no send requests of this size";
	return NULL;
}

const char *mlx4_shape_rq(const struct mlx4_queue_limits *limits, u32 inline_bytes,
			  struct ib_qp_cap *cap, struct linof_mlx_queue_shape *shape)
{
	if (cap->max_recv_wr > mlx4_max_requests(limits))
		return "the receive queue is too long";
	if (cap->max_recv_sge > limits->max_sge)
		return "the scatter list is too long";
	if (inline_bytes > limits->max_receive_bytes)
		return "the inline receive data is too long";
	if (inline_bytes && !is_power_of_2(inline_bytes))
		return "the size of inline receive data is not a power of two";

	shape->log_size = order_base_2(cap->max_recv_wr);
	cap->max_recv_wr = 1U << shape->log_size;
	cap->max_recv_sge = 1U << order_base_2(cap->max_recv_sge);
	shape->shift = ilog2(max(cap->max_recv_sge * LINOF_MLX_WQE_UNIT, inline_bytes));
	return NULL;
}
