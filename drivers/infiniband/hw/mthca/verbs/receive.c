// SPDX-License-Identifier: GPL-2.0
/*
 * Posts receives to kernel QPs and SRQs. A mem-free card reads the count of
 * requests from a record in memory, and a Tavor gets a doorbell for each chain.
 */
#include "objects.h"

/* A doorbell announces this many at most, which it writes as 0. */
#define MOST_BY_DOORBELL	256

int mthca_memfree_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad_wr)
{
	struct mthca_qp *qp = to_mthca_qp(ibqp);

	return linof_mlx_post_by_record(&qp->base, wr, bad_wr, &qp->rq_record.cpu,
					sizeof(struct linof_mlx_control_seg));
}

int mthca_memfree_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
				const struct ib_recv_wr **bad_wr)
{
	struct mthca_srq *srq = to_mthca_srq(ibsrq);

	return linof_mlx_srq_post_by_record(&srq->base, wr, bad_wr, &srq->record.cpu,
					    srq->base.shift);
}

/* The WQEs that wait for a Tavor's doorbell. @first is an address, on a QP with a size. */
struct burst {
	struct linof_mlx *card;
	u32 queue;
	u32 first;
	u32 count;
};

static __always_inline void announce(struct burst *burst)
{
	if (burst->count && !linof_mlx_stopping(burst->card))
		mthca_ring(card_to_mthca(burst->card), MTHCA_RECEIVE_DOORBELL, burst->first,
			   FIELD_PREP(MTHCA_DOORBELL_QUEUE, burst->queue) |
			   burst->count % MOST_BY_DOORBELL);
	burst->count = 0;
}

static __always_inline void add_to_burst(struct burst *burst, u32 wqe)
{
	if (!burst->count++)
		burst->first = wqe;
	else if (unlikely(burst->count == MOST_BY_DOORBELL))
		announce(burst);
}

/* Returns the WQE's address and size. The card counts each receive as a doorbell. */
static __always_inline u32 link_receive(struct linof_mlx_ring *rq, const struct ib_recv_wr *wr)
{
	struct linof_mlx_control_seg *control = linof_mlx_ring_entry(rq, rq->head);
	struct linof_mlx_control_seg *before = linof_mlx_ring_entry(rq, rq->head - 1);
	void *end = linof_mlx_put_list(control + 1, wr->sg_list, wr->num_sge);
	u32 units = (u32)(end - (void *)control) / LINOF_MLX_WQE_UNIT;

	control->size = cpu_to_be32(MTHCA_LINK_HAS_DOORBELL);
	linof_mlx_ring_push(rq, wr->wr_id);
	WRITE_ONCE(before->size, cpu_to_be32(MTHCA_LINK_HAS_DOORBELL | units));
	return ((void *)control - rq->entries) | units;
}

int mthca_tavor_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr)
{
	struct linof_mlx_qp *qp = to_linof_mlx_qp(ibqp);
	struct burst burst = { qp->card, qp->profile.qpn };
	unsigned long flags;
	int err = 0;

	if (unlikely(ibqp->srq)) {
		*bad_wr = wr;
		return -EINVAL;
	}
	spin_lock_irqsave(&qp->rq.lock, flags);
	for (; wr; wr = wr->next) {
		err = linof_mlx_ring_admit(&qp->rq, &wr->num_sge);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
		add_to_burst(&burst, link_receive(&qp->rq, wr));
	}
	announce(&burst);
	if (linof_mlx_failed(qp->card))
		linof_mlx_cq_wake(to_linof_mlx_cq(ibqp->recv_cq));
	spin_unlock_irqrestore(&qp->rq.lock, flags);
	return err;
}

int mthca_tavor_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			      const struct ib_recv_wr **bad_wr)
{
	struct mthca_srq *srq = to_mthca_srq(ibsrq);
	struct linof_mlx_srq *base = &srq->base;
	struct burst burst = { to_linof_mlx(ibsrq->device), base->sink.number };
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&base->lock, flags);
	for (; wr; wr = wr->next) {
		u32 index = base->first_free;

		err = linof_mlx_srq_post(base, wr, base->shift);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
		linof_mlx_srq_wqe(base, index)->tavor_doorbell = 0;
		linof_mlx_srq_wqe(base, srq->newest)->tavor_doorbell =
			cpu_to_be32(MTHCA_LINK_HAS_DOORBELL);
		srq->newest = index;
		add_to_burst(&burst, index << base->shift);
	}
	announce(&burst);
	spin_unlock_irqrestore(&base->lock, flags);
	return err;
}
