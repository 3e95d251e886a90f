// SPDX-License-Identifier: GPL-2.0
/* The memory of a queue pair. */
#include <rdma/mlx4-abi.h>
#include "objects.h"
#include "wqe.h"

#define SEND_DOORBELL		0x14
#define LOG_MAX_DATAGRAM	13
#define RESET_AT_ONCE		2

static bool does_lso(const struct linof_mlx_qp *qp)
{
	return qp->create_flags & IB_QP_CREATE_IPOIB_UD_LSO;
}

static size_t buffer_size(const struct linof_mlx_qp_profile *profile)
{
	return linof_mlx_queue_bytes(profile->sq) + linof_mlx_queue_bytes(profile->rq);
}

static const char *shape_user_queues(struct linof_mlx_qp *qp,
				     const struct mlx4_ib_create_qp *request)
{
	const struct mlx4_queue_limits limits = mlx4_queue_limits(qp->card);
	struct linof_mlx_qp_profile *profile = &qp->profile;

	profile->sq.log_size = request->log_sq_bb_count;
	profile->sq.shift = request->log_sq_stride;
	if (profile->has_srq)
		return request->inl_recv_sz ? "an SRQ takes no inline data" :
					      mlx4_check_user_sq(&limits, profile->sq);
	if (!qp->cap.max_recv_wr || !qp->cap.max_recv_sge)
		return "the receive queue has no room";
	return mlx4_check_user_sq(&limits, profile->sq) ?:
	       mlx4_shape_rq(&limits, request->inl_recv_sz, &qp->cap, &profile->rq);
}

static int pin_user_queues(struct linof_mlx_qp *qp, const struct mlx4_ib_create_qp *request)
{
	const char *fault = shape_user_queues(qp, request);

	if (fault)
		return linof_mlx_refuse(qp->card, fault);
	/* The card writes inline data into the receive's own WQE. */
	return linof_mlx_buffer_pin(qp->card, &qp->buffer, request->buf_addr,
				    buffer_size(&qp->profile),
				    request->inl_recv_sz ? IB_ACCESS_LOCAL_WRITE : 0);
}

static int alloc_kernel_queues(struct linof_mlx_qp *qp)
{
	const struct mlx4_queue_limits limits = mlx4_queue_limits(qp->card);
	struct linof_mlx_qp_profile *profile = &qp->profile;
	struct ib_qp_cap *cap = &qp->cap;
	const char *fault;
	void *sq, *rq;
	int err;

	fault = mlx4_shape_kernel_sq(&limits, profile->type, does_lso(qp), cap, &profile->sq);
	if (!fault && !profile->has_srq)
		fault = mlx4_shape_rq(&limits, 0, cap, &profile->rq);
	if (fault)
		return linof_mlx_refuse(qp->card, fault);
	to_mlx4_qp(&qp->ibqp)->max_send_bytes = min(1U << profile->sq.shift, limits.max_send_bytes);

	err = linof_mlx_buffer_alloc(qp->card, &qp->buffer, buffer_size(profile));
	if (err)
		return err;
	sq = qp->buffer.cpu;
	rq = qp->buffer.cpu;
	if (mlx4_rq_comes_first(profile))
		sq += linof_mlx_queue_bytes(profile->rq);
	else
		rq += linof_mlx_queue_bytes(profile->sq);

	err = linof_mlx_ring_alloc(&qp->sq, sq, profile->sq, cap->max_send_wr, cap->max_send_sge);
	if (err || profile->has_srq)
		return err;
	return linof_mlx_ring_alloc(&qp->rq, rq, profile->rq, cap->max_recv_wr, cap->max_recv_sge);
}

static int get_memory(struct linof_mlx_qp *base, struct ib_udata *udata)
{
	struct linof_mlx_qp_profile *profile = &base->profile;
	struct mlx4_qp *qp = to_mlx4_qp(&base->ibqp);
	struct mlx4_ib_create_qp request = {};
	int err;

	if (profile->has_srq) {
		base->cap.max_recv_wr = 0;
		base->cap.max_recv_sge = 0;
	}
	err = linof_mlx_read_request(udata, &request, sizeof(request)) ?:
	      (udata ? pin_user_queues(base, &request) : alloc_kernel_queues(base));
	if (!err && !profile->has_srq)
		err = mlx4_queue_record_get(base->card, &qp->record, udata, request.db_addr,
					    sizeof(__be32));
	if (err)
		return err;

	if (profile->type == IB_QPT_UD)
		profile->log_max_message = does_lso(base) ?
			card_to_mlx4(base->card)->caps.log_max_gso : LOG_MAX_DATAGRAM;
	qp->birth = (struct mlx4_qp_birth){
		.pages = mlx4_pages_word(base->buffer.mtt.address, base->buffer.mtt.page_shift),
		.doorbell_record = qp->record.dma,
		.no_read_ahead = request.sq_no_prefetch,
		.inline_receive = request.inl_recv_sz,
	};
	qp->send_flags = profile->signals_all ? MLX4_FLAG_COMPLETE : 0;
	qp->doorbell = base->card->kernel_doorbells + SEND_DOORBELL;
	qp->doorbell_value = swab32(profile->qpn << 8);
	return 0;
}

static void put_memory(struct linof_mlx_qp *base)
{
	mlx4_queue_record_put(base->card, &to_mlx4_qp(&base->ibqp)->record);
}

static void clear(struct linof_mlx_qp *base)
{
	mlx4_sq_clear(&base->sq);
	if (!base->profile.has_srq)
		WRITE_ONCE(*to_mlx4_qp(&base->ibqp)->record.kernel.cpu, 0);
}

static void encode(struct linof_mlx_qp *base, const struct linof_mlx_qp_change *change,
		   struct linof_mlx_qp_context *context)
{
	mlx4_qp_encode(context, &base->profile, &to_mlx4_qp(&base->ibqp)->birth, change);
}

static int open_port(struct linof_mlx *card, u32 port)
{
	return linof_mlx_run(card, .op = LINOF_MLX_INIT_PORT, .in_mod = port);
}

const struct linof_mlx_qp_ops mlx4_qp_ops = {
	.max_mtu = IB_MTU_4096,
	.reset_modifier = RESET_AT_ONCE,
	.get_memory = get_memory,
	.put_memory = put_memory,
	.clear = clear,
	.encode = encode,
	.decode = mlx4_qp_decode,
	.open_port = open_port,
};
