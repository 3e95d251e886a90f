// SPDX-License-Identifier: GPL-2.0
/*
 * Posts receives to kernel QPs and SRQs. Neither rings a doorbell: the card
 * reads the count of requests from a record in memory.
 */
#include "objects.h"

int mlx4_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		   const struct ib_recv_wr **bad_wr)
{
	struct mlx4_qp *qp = to_mlx4_qp(ibqp);
	unsigned long flags;
	int err = 0;

	if (unlikely(ibqp->srq)) {
		*bad_wr = wr;
		return -EINVAL;
	}
	spin_lock_irqsave(&qp->base.rq.lock, flags);
	for (; wr; wr = wr->next) {
		err = linof_mlx_ring_receive(&qp->base.rq, wr, 0);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	linof_mlx_publish_count(qp->record.kernel.cpu, qp->base.rq.head);
	if (linof_mlx_failed(qp->base.card))
		linof_mlx_cq_wake(to_linof_mlx_cq(ibqp->recv_cq));
	spin_unlock_irqrestore(&qp->base.rq.lock, flags);
	return err;
}

int mlx4_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr)
{
	struct mlx4_srq *srq = to_mlx4_srq(ibsrq);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&srq->base.lock, flags);
	for (; wr; wr = wr->next) {
		err = linof_mlx_srq_post(&srq->base, wr, 0);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	linof_mlx_publish_count(srq->record.kernel.cpu, srq->base.count);
	spin_unlock_irqrestore(&srq->base.lock, flags);
	return err;
}
