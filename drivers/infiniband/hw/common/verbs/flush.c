// SPDX-License-Identifier: GPL-2.0
/*
 * Once the card has stopped for good, its kernel QPs are orphans. They behave
 * as QPs in the Error state do: requests are accepted and then flushed, here in
 * software. So their owners drain and destroy them in the usual way.
 */
#include "verbs.h"

static struct linof_mlx_ring *unfinished_ring(struct linof_mlx_cq *cq, struct linof_mlx_qp *qp)
{
	if (qp->ibqp.send_cq == &cq->ibcq && linof_mlx_ring_outstanding(&qp->sq))
		return &qp->sq;
	if (qp->ibqp.recv_cq == &cq->ibcq && linof_mlx_ring_outstanding(&qp->rq))
		return &qp->rq;
	return NULL;
}

int linof_mlx_cq_flush(struct linof_mlx_cq *cq, int budget, struct ib_wc *wc)
{
	struct linof_mlx_ring *ring;
	struct linof_mlx_qp *qp;
	unsigned long qpn;
	int count = 0;

	lockdep_assert_held(&cq->lock);
	xa_for_each(&cq->qps, qpn, qp) {
		for (; count < budget && (ring = unfinished_ring(cq, qp)); count++) {
			wc[count] = (struct ib_wc){
				.qp = &qp->ibqp,
				.status = IB_WC_WR_FLUSH_ERR,
				.opcode = ring == &qp->sq ? IB_WC_SEND : IB_WC_RECV,
			};
			linof_mlx_ring_retire(ring, 0, &wc[count].wr_id);
		}
		if (count == budget)
			break;
	}
	return count;
}
EXPORT_SYMBOL_GPL(linof_mlx_cq_flush);

static bool has_completions(struct linof_mlx_cq *cq)
{
	struct linof_mlx_qp *qp;
	unsigned long qpn;

	lockdep_assert_held(&cq->lock);
	xa_for_each(&cq->qps, qpn, qp)
		if (unfinished_ring(cq, qp))
			return true;
	return cq->card->verbs->cq->backlog(cq);
}

/* Stands in for the card's interrupt. */
void mlx_cq_wake_work(struct work_struct *work)
{
	struct linof_mlx_cq *cq = container_of(work, struct linof_mlx_cq, wake);
	bool due;

	spin_lock_irq(&cq->lock);
	due = READ_ONCE(cq->armed) && has_completions(cq);
	spin_unlock_irq(&cq->lock);
	if (!due)
		return;
	/* A handler may schedule a softirq, which this lets run at once. */
	local_bh_disable();
	mlx_cq_notify(cq);
	local_bh_enable();
}

/* Nothing is flushed during the reset, and every CQ is woken after it. */
void linof_mlx_cq_wake(struct linof_mlx_cq *cq)
{
	if (linof_mlx_failed(cq->card))
		queue_work(system_dfl_wq, &cq->wake);
}
EXPORT_SYMBOL_GPL(linof_mlx_cq_wake);

static void orphan_cq(struct linof_mlx_sink *sink)
{
	if (!sink->owner.cq->uobject)
		linof_mlx_cq_wake(to_linof_mlx_cq(sink->owner.cq));
}

/* Its owner may be waiting to hear that it takes no more from its SRQ. */
static void orphan_qp(struct linof_mlx_sink *sink)
{
	struct linof_mlx_qp *qp = to_linof_mlx_qp(sink->owner.qp);

	if (qp->ibqp.srq && READ_ONCE(qp->state) == IB_QPS_ERR)
		linof_mlx_sink_raise(sink, IB_EVENT_QP_LAST_WQE_REACHED);
}

static void orphan_all(struct xarray *sinks, void (*orphan)(struct linof_mlx_sink *sink))
{
	struct linof_mlx_sink *sink;
	unsigned long index;

	xa_lock_irq(sinks);
	xa_for_each(sinks, index, sink)
		orphan(sink);
	xa_unlock_irq(sinks);
}

void linof_mlx_verbs_failed(struct linof_mlx *card)
{
	/* A verb that missed the failure has its effects visible after this, at no cost to it. */
	synchronize_rcu();
	orphan_all(&card->sinks.tables[LINOF_MLX_SINK_CQ], orphan_cq);
	orphan_all(&card->sinks.tables[LINOF_MLX_SINK_QP], orphan_qp);
}
