// SPDX-License-Identifier: GPL-2.0
/* The memory of a queue pair. */
#include <rdma/mthca-abi.h>
#include "objects.h"

#define RESET_AT_ONCE	3

static int get_user_memory(struct mthca_qp *qp, struct ib_udata *udata)
{
	struct mthca_create_qp request;
	int err = linof_mlx_read_request(udata, &request, sizeof(request));

	if (err)
		return err;
	qp->region.key = request.lkey;
	return mthca_user_record(udata, &qp->sq_record, request.sq_db_index, request.sq_db_page) ?:
	       mthca_user_record(udata, &qp->rq_record, request.rq_db_index, request.rq_db_page);
}

static int alloc_rings(struct linof_mlx_qp *base, u32 sq_offset)
{
	const struct ib_qp_cap *cap = &base->cap;
	int err = linof_mlx_ring_alloc(&base->sq, base->buffer.cpu + sq_offset, base->profile.sq,
				       cap->max_send_wr, cap->max_send_sge);

	if (err || base->profile.has_srq)
		return err;
	return linof_mlx_ring_alloc(&base->rq, base->buffer.cpu, base->profile.rq, cap->max_recv_wr,
				    cap->max_recv_sge);
}

static int get_kernel_memory(struct mthca_qp *qp)
{
	struct linof_mlx_qp *base = &qp->base;
	const struct linof_mlx_qp_profile *profile = &base->profile;
	size_t size = qp->sq_offset + linof_mlx_queue_bytes(profile->sq);
	struct mthca_dev *dev = card_to_mthca(base->card);

	return linof_mlx_buffer_alloc(base->card, &base->buffer, size) ?:
	       linof_mlx_region_of_queue(base->card, &qp->region, profile->pdn, &base->buffer.mtt,
					 size, 0) ?:
	       alloc_rings(base, qp->sq_offset) ?:
	       mthca_record_alloc(dev, &qp->rq_record, MTHCA_RECORD_RQ, profile->qpn) ?:
	       mthca_record_alloc(dev, &qp->sq_record, MTHCA_RECORD_SQ, profile->qpn);
}

static int get_memory(struct linof_mlx_qp *base, struct ib_udata *udata)
{
	const struct mthca_queue_limits limits = mthca_queue_limits(base->card);
	struct mthca_qp *qp = to_mthca_qp(&base->ibqp);
	const char *fault = mthca_shape_qp(&limits, &base->profile, &base->cap, &qp->sq_offset);

	if (fault)
		return linof_mlx_refuse(base->card, fault);
	return udata ? get_user_memory(qp, udata) : get_kernel_memory(qp);
}

static void put_memory(struct linof_mlx_qp *base)
{
	struct mthca_dev *dev = card_to_mthca(base->card);
	struct mthca_qp *qp = to_mthca_qp(&base->ibqp);

	if (!base->profile.privileged)
		return;
	mthca_record_free(dev, &qp->sq_record);
	mthca_record_free(dev, &qp->rq_record);
	linof_mlx_region_close(base->card, &qp->region);
}

/* Links each entry to the next. A post changes only what the card then still lacks. */
static void link_ring(const struct linof_mlx_ring *ring, u32 start, u32 opcode, u32 size)
{
	for (u32 index = 0; index <= ring->mask; index++) {
		struct linof_mlx_control_seg *control = linof_mlx_ring_entry(ring, index);
		u32 next = start + (((index + 1) & ring->mask) << ring->shift);

		*control = (struct linof_mlx_control_seg){
			.opcode = cpu_to_be32(next | opcode),
			.size = cpu_to_be32(size),
		};
	}
}

/* A mem-free card takes the whole of each entry for a scatter list. */
static void clear_memfree_rq(const struct linof_mlx_ring *rq)
{
	u32 units = BIT(rq->shift) / LINOF_MLX_WQE_UNIT;

	link_ring(rq, 0, 0, 1 + rq->max_sge);
	for (u32 index = 0; index <= rq->mask; index++) {
		struct linof_mlx_data_seg *wqe = linof_mlx_ring_entry(rq, index);

		for (u32 unit = 1; unit < units; unit++)
			linof_mlx_end_scatter(&wqe[unit]);
	}
}

static void clear(struct linof_mlx_qp *base)
{
	struct mthca_qp *qp = to_mthca_qp(&base->ibqp);

	link_ring(&base->sq, qp->sq_offset, 0, 0);
	if (mthca_is_memfree(card_to_mthca(base->card))) {
		if (!base->profile.has_srq)
			clear_memfree_rq(&base->rq);
		WRITE_ONCE(*qp->sq_record.cpu, 0);
		WRITE_ONCE(*qp->rq_record.cpu, 0);
	} else if (!base->profile.has_srq) {
		link_ring(&base->rq, 0, LINOF_MLX_LINK_RECEIVE, 0);
	}
}

static void encode(struct linof_mlx_qp *base, const struct linof_mlx_qp_change *change,
		   struct linof_mlx_qp_context *context)
{
	struct mthca_dev *dev = card_to_mthca(base->card);
	struct mthca_qp *qp = to_mthca_qp(&base->ibqp);
	const struct mthca_qp_places places = {
		.memfree = mthca_is_memfree(dev),
		.lkey = qp->region.key,
		.responder_address = mthca_responder_address(dev, base->profile.qpn),
		.sq_offset = qp->sq_offset,
		.sq_record = qp->sq_record.index,
		.rq_record = qp->rq_record.index,
	};

	mthca_qp_encode(context, &base->profile, &places, change);
}

static int open_port(struct linof_mlx *card, u32 port)
{
	return mthca_port_open(card_to_mthca(card), port);
}

const struct linof_mlx_qp_ops mthca_qp_ops = {
	.max_mtu = IB_MTU_2048,
	.reset_modifier = RESET_AT_ONCE,
	.get_memory = get_memory,
	.put_memory = put_memory,
	.clear = clear,
	.encode = encode,
	.decode = mthca_qp_decode,
	.open_port = open_port,
};
