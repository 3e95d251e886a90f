// SPDX-License-Identifier: GPL-2.0
/* Receive queues, a QP's own and shared. The kernel posts in the same format as librxe. */
#include "verbs.h"

static_assert(sizeof(struct rxe_sge) == sizeof(struct ib_sge));

static struct rdmap_rq *shared_rq(struct ib_srq *ibsrq)
{
	return &container_of(ibsrq, struct rdmap_srq, ibsrq)->rq;
}

int rdmap_rq_create(struct rdmap_rq *rq, u32 *max_wr, u32 max_sge, struct ib_udata *udata,
		    struct mminfo *where)
{
	int err;

	if (*max_wr > RDMAP_MAX_WR || max_sge > RDMAP_MAX_SGE)
		return -EINVAL;
	spin_lock_init(&rq->lock);
	rq->max_sge = max_sge;
	err = rdmap_ring_create(&rq->ring, *max_wr,
				sizeof(struct rxe_recv_wqe) + max_sge * sizeof(struct rxe_sge),
				udata, where);
	if (!err)
		*max_wr = rq->ring.mask;
	return err;
}

static int post_one(struct rdmap_rq *rq, const struct ib_recv_wr *wr)
{
	u32 head = rdmap_ring_head(&rq->ring);
	struct rxe_recv_wqe *slot = rdmap_ring_slot(&rq->ring, head);

	if ((u32)wr->num_sge > rq->max_sge)
		return -EINVAL;
	if (rdmap_ring_count(&rq->ring) == rq->ring.mask)
		return -ENOMEM;
	slot->wr_id = wr->wr_id;
	slot->dma.num_sge = wr->num_sge;
	memcpy(slot->dma.sge, wr->sg_list, wr->num_sge * sizeof(struct ib_sge));
	rdmap_ring_set_head(&rq->ring, head + 1);
	return 0;
}

int rdmap_rq_post(struct rdmap_rq *rq, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&rq->lock, flags);
	for (; wr && !err; wr = wr->next) {
		err = post_one(rq, wr);
		if (err)
			*bad = wr;
	}
	spin_unlock_irqrestore(&rq->lock, flags);
	return err;
}

static noinline void report_limit(struct ib_srq *srq)
{
	struct ib_event event = {
		.device = srq->device,
		.element.srq = srq,
		.event = IB_EVENT_SRQ_LIMIT_REACHED,
	};

	if (srq->event_handler)
		srq->event_handler(&event, srq->srq_context);
}

bool rdmap_rq_take(struct rdmap_qp *qp, struct rdmap_recv *recv)
{
	struct ib_srq *srq = qp->ibqp.srq;
	struct rdmap_rq *rq = srq ? shared_rq(srq) : &qp->rq;
	const struct rxe_recv_wqe *slot;
	unsigned long flags;
	u32 tail, count;
	bool low;

	spin_lock_irqsave(&rq->lock, flags);
	tail = rdmap_ring_tail(&rq->ring);
	if (tail == rdmap_ring_head(&rq->ring)) {
		spin_unlock_irqrestore(&rq->lock, flags);
		return false;
	}
	slot = rdmap_ring_slot(&rq->ring, tail);
	count = READ_ONCE(slot->dma.num_sge);
	count = min(count, rq->max_sge);
	recv->wr_id = slot->wr_id;
	recv->length = rdmap_sge_copy(recv->sge, (const void *)slot->dma.sge, count);
	rdmap_ring_set_tail(&rq->ring, tail + 1);
	low = rq->limit && rdmap_ring_count(&rq->ring) < rq->limit;
	if (low)
		rq->limit = 0;
	spin_unlock_irqrestore(&rq->lock, flags);

	recv->pd = srq ? srq->pd : qp->ibqp.pd;
	if (low)
		report_limit(srq);
	return true;
}

void rdmap_rq_fail(struct rdmap_qp *qp, const struct rdmap_recv *recv, enum ib_wc_status status)
{
	const struct ib_wc wc = {
		.wr_id = recv->wr_id,
		.status = status,
		.opcode = IB_WC_RECV,
		.qp = &qp->ibqp,
	};

	rdmap_cq_add(qp->ibqp.recv_cq, &wc, false);
}

void rdmap_rq_flush(struct rdmap_qp *qp)
{
	struct rdmap_recv recv;

	/* Bounded, since a process can post as fast as this takes. An SRQ's QP has no ring. */
	for (u32 left = qp->rq.ring.mask; left && rdmap_rq_take(qp, &recv); left--)
		rdmap_rq_fail(qp, &recv, IB_WC_WR_FLUSH_ERR);
}

int rdmap_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct rxe_create_srq_resp response = {};
	struct rdmap_rq *rq = shared_rq(ibsrq);
	int err;

	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (!init->attr.max_wr)
		return -EINVAL;
	err = rdmap_rq_create(rq, &init->attr.max_wr, init->attr.max_sge, udata, &response.mi) ?:
	      rdmap_respond(udata, &response, sizeof(response));
	if (err)
		rdmap_ring_destroy(&rq->ring);
	return err;
}

int rdmap_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		     struct ib_udata *udata)
{
	struct rdmap_rq *rq = shared_rq(ibsrq);
	unsigned long flags;

	if (mask & ~IB_SRQ_LIMIT)
		return -EOPNOTSUPP;
	if (!mask)
		return 0;
	if (attr->srq_limit > rq->ring.mask)
		return -EINVAL;
	spin_lock_irqsave(&rq->lock, flags);
	rq->limit = attr->srq_limit;
	spin_unlock_irqrestore(&rq->lock, flags);
	return 0;
}

int rdmap_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct rdmap_rq *rq = shared_rq(ibsrq);

	attr->max_wr = rq->ring.mask;
	attr->max_sge = rq->max_sge;
	attr->srq_limit = READ_ONCE(rq->limit);
	return 0;
}

int rdmap_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	rdmap_ring_destroy(&shared_rq(ibsrq)->ring);
	return 0;
}

int rdmap_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			const struct ib_recv_wr **bad)
{
	return rdmap_rq_post(shared_rq(ibsrq), wr, bad);
}
