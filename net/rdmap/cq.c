// SPDX-License-Identifier: GPL-2.0
/* Completion queues. A process polls its ring itself; the kernel's rings hold struct ib_wc. */
#include <rdma/uverbs_ioctl.h>

#include "verbs.h"

/* libibverbs has this flag in another bit than the kernel. */
#define USER_WC_WITH_INVALIDATE	BIT(3)

static struct rdmap_cq *to_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct rdmap_cq, ibcq);
}

int rdmap_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		    struct uverbs_attr_bundle *attrs)
{
	struct ib_udata *udata = attrs ? &attrs->driver_udata : NULL;
	struct rxe_create_cq_resp response = {};
	struct rdmap_cq *cq = to_cq(ibcq);
	int err;

	if (attr->flags)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > RDMAP_MAX_CQE)
		return -EINVAL;
	spin_lock_init(&cq->handler_lock);
	spin_lock_init(&cq->lock);
	err = rdmap_ring_create(&cq->ring, attr->cqe,
				udata ? sizeof(struct ib_uverbs_wc) : sizeof(struct ib_wc),
				udata, &response.mi) ?:
	      rdmap_respond(udata, &response, sizeof(response));
	ibcq->cqe = cq->ring.mask;
	if (err)
		rdmap_ring_destroy(&cq->ring);
	return err;
}

int rdmap_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	rdmap_ring_destroy(&to_cq(ibcq)->ring);
	return 0;
}

int rdmap_poll_cq(struct ib_cq *ibcq, int count, struct ib_wc *wc)
{
	struct rdmap_cq *cq = to_cq(ibcq);
	unsigned long flags;
	u32 tail;

	spin_lock_irqsave(&cq->lock, flags);
	tail = rdmap_ring_tail(&cq->ring);
	count = clamp_t(int, count, 0, rdmap_ring_count(&cq->ring));
	for (int i = 0; i < count; i++)
		wc[i] = *(struct ib_wc *)rdmap_ring_slot(&cq->ring, tail + i);
	rdmap_ring_set_tail(&cq->ring, tail + count);
	spin_unlock_irqrestore(&cq->lock, flags);
	return count;
}

int rdmap_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags wanted)
{
	struct rdmap_cq *cq = to_cq(ibcq);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&cq->lock, flags);
	cq->armed |= wanted & IB_CQ_SOLICITED_MASK;
	missed = wanted & IB_CQ_REPORT_MISSED_EVENTS && rdmap_ring_count(&cq->ring);
	spin_unlock_irqrestore(&cq->lock, flags);
	return missed;
}

static void store(struct rdmap_cq *cq, void *slot, const struct ib_wc *wc)
{
	if (!cq->ring.mapping) {
		*(struct ib_wc *)slot = *wc;
		return;
	}
	*(struct ib_uverbs_wc *)slot = (struct ib_uverbs_wc) {
		.wr_id = wc->wr_id,
		.status = wc->status,
		.opcode = wc->opcode,
		.vendor_err = wc->vendor_err,
		.byte_len = wc->byte_len,
		.ex.imm_data = wc->ex.imm_data,
		.qp_num = wc->qp->qp_num,
		.wc_flags = wc->wc_flags & IB_WC_WITH_INVALIDATE ? USER_WC_WITH_INVALIDATE :
								   wc->wc_flags,
		.port_num = 1,
	};
}

static noinline void report_overrun(struct ib_cq *ibcq)
{
	struct ib_event event = {
		.device = ibcq->device,
		.element.cq = ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	ibdev_notice_ratelimited(ibcq->device,
				 "a CQ of %d entries has overrun; poll it sooner or make it larger\n",
				 ibcq->cqe);
	if (ibcq->event_handler)
		ibcq->event_handler(&event, ibcq->cq_context);
}

/* The handler of a process's CQ has a lock of its own. */
static void call_handler(struct rdmap_cq *cq)
{
	if (cq->ring.mapping) {
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
		return;
	}
	spin_lock_bh(&cq->handler_lock);
	cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
	spin_unlock_bh(&cq->handler_lock);
}

int rdmap_cq_add(struct ib_cq *ibcq, const struct ib_wc *wc, bool solicited)
{
	struct rdmap_cq *cq = to_cq(ibcq);
	unsigned long flags;
	bool notify;
	u32 head;

	spin_lock_irqsave(&cq->lock, flags);
	head = rdmap_ring_head(&cq->ring);
	if (cq->overrun || ((head + 1) & cq->ring.mask) == rdmap_ring_tail(&cq->ring)) {
		notify = !cq->overrun;
		cq->overrun = true;
		spin_unlock_irqrestore(&cq->lock, flags);
		if (notify)
			report_overrun(ibcq);
		return FAULT_LOCAL;
	}
	store(cq, rdmap_ring_slot(&cq->ring, head), wc);
	rdmap_ring_set_head(&cq->ring, head + 1);
	notify = cq->armed & IB_CQ_NEXT_COMP || (cq->armed && (solicited || wc->status));
	if (notify)
		cq->armed = 0;
	spin_unlock_irqrestore(&cq->lock, flags);

	if (notify && ibcq->comp_handler)
		call_handler(cq);
	return 0;
}

/* The kernel's entries point to their QP, so they must not outlive it. */
void rdmap_cq_forget(struct ib_cq *ibcq, const struct ib_qp *qp)
{
	struct rdmap_cq *cq = to_cq(ibcq);
	unsigned long flags;
	u32 from, to;

	if (cq->ring.mapping)
		return;
	spin_lock_irqsave(&cq->lock, flags);
	from = rdmap_ring_tail(&cq->ring);
	to = from;
	for (u32 left = rdmap_ring_count(&cq->ring); left; left--) {
		struct ib_wc *wc = rdmap_ring_slot(&cq->ring, from++);

		if (wc->qp != qp)
			memmove(rdmap_ring_slot(&cq->ring, to++), wc, sizeof(*wc));
	}
	rdmap_ring_set_head(&cq->ring, to);
	spin_unlock_irqrestore(&cq->lock, flags);
}
