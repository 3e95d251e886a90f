// SPDX-License-Identifier: GPL-2.0
/* The sizes of a QP's queues. */
#include "shape.h"
#include "wqe.h"

#define CONTROL		((u32)sizeof(struct linof_mlx_control_seg))
#define INLINE_HEADER	((u32)sizeof(__be32))

/* The bytes of a send WQE that are not for the caller's data. */
static u32 overhead(enum ib_qp_type type)
{
	if (linof_mlx_is_connected(type))
		return CONTROL + sizeof(struct linof_mlx_remote_seg);
	if (type == IB_QPT_UD)
		return CONTROL + sizeof(struct linof_mlx_datagram_seg);
	/* A segment for the headers, and one for the ICRC. */
	return CONTROL + 2 * sizeof(struct linof_mlx_data_seg);
}

/* The bytes of an entry that follow its WQE; see wqe.h. */
static u32 trailer(const struct mthca_queue_limits *limits,
		   const struct linof_mlx_qp_profile *profile)
{
	if (linof_mlx_is_special(profile->type))
		return MTHCA_HEADER_ROOM;
	if (profile->type == IB_QPT_UD && profile->privileged && !limits->memfree)
		return sizeof(struct linof_mlx_av);
	return 0;
}

/* The smallest entry also holds an atomic request. */
static u8 shift_for(u32 bytes)
{
	return max(order_base_2(bytes), MTHCA_MIN_WQE_SHIFT);
}

/* A process's queue may be empty, and on a Tavor of any length. */
static u32 shape_length(const struct mthca_queue_limits *limits, bool kernel, u32 requests,
			struct linof_mlx_queue_shape *shape)
{
	shape->log_size = order_base_2(requests);
	if (!kernel && (!requests || !limits->memfree))
		return requests;
	return min(1U << shape->log_size, limits->max_requests);
}

static const char *shape_sq(const struct mthca_queue_limits *limits,
			    struct linof_mlx_qp_profile *profile, struct ib_qp_cap *cap)
{
	u32 fixed = overhead(profile->type), after = trailer(limits, profile), bytes, room;

	if (cap->max_send_wr > limits->max_requests)
		return "the send queue is too long";
	if (cap->max_send_sge > limits->max_sge)
		return "the gather list is too long";
	if (cap->max_inline_data && linof_mlx_is_special(profile->type))
		return "QP0 and QP1 send no inline data";
	if (cap->max_inline_data > limits->max_bytes - fixed - INLINE_HEADER)
		return "the inline data is too long";

	bytes = fixed + max(cap->max_send_sge * LINOF_MLX_WQE_UNIT,
			    INLINE_HEADER + cap->max_inline_data);
	profile->sq.shift = shift_for(ALIGN(bytes, LINOF_MLX_WQE_UNIT) + after);
	room = min((1U << profile->sq.shift) - after, limits->max_bytes) - fixed;
	cap->max_send_wr = shape_length(limits, profile->privileged, cap->max_send_wr,
					&profile->sq);
	cap->max_send_sge = min(room / LINOF_MLX_WQE_UNIT, limits->max_sge);
	if (!profile->privileged)
		cap->max_inline_data = room - INLINE_HEADER;
	return NULL;
}

/* A process makes room for the receives that it asks for, even beside an SRQ. */
static const char *shape_rq(const struct mthca_queue_limits *limits,
			    struct linof_mlx_qp_profile *profile, struct ib_qp_cap *cap)
{
	if (profile->has_srq && profile->privileged) {
		profile->rq.shift = MTHCA_MIN_WQE_SHIFT;
		cap->max_recv_wr = 0;
		cap->max_recv_sge = 0;
		return NULL;
	}
	if (cap->max_recv_wr > limits->max_requests)
		return "the receive queue is too long";
	if (cap->max_recv_sge > limits->max_sge)
		return "the scatter list is too long";

	profile->rq.shift = shift_for(CONTROL + cap->max_recv_sge * LINOF_MLX_WQE_UNIT);
	cap->max_recv_wr = shape_length(limits, profile->privileged, cap->max_recv_wr,
					&profile->rq);
	cap->max_recv_sge = min(((1U << profile->rq.shift) - CONTROL) / LINOF_MLX_WQE_UNIT,
				limits->max_sge);
	return NULL;
}

const char *mthca_shape_qp(const struct mthca_queue_limits *limits,
			   struct linof_mlx_qp_profile *profile, struct ib_qp_cap *cap,
			   u32 *sq_offset)
{
	const char *fault = shape_sq(limits, profile, cap) ?: shape_rq(limits, profile, cap);
	u32 rq_bytes;

	if (fault)
		return fault;
	/* Only a mem-free card is told of the offset, so a Tavor's process may have another. */
	rq_bytes = cap->max_recv_wr ? linof_mlx_queue_bytes(profile->rq) : 0;
	*sq_offset = ALIGN(rq_bytes, 1U << profile->sq.shift);
	return NULL;
}
