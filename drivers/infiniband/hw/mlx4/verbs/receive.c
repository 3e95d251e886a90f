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

	return linof_mlx_post_by_record(&qp->base, wr, bad_wr, &qp->record.kernel.cpu, 0);
}

int mlx4_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr)
{
	struct mlx4_srq *srq = to_mlx4_srq(ibsrq);

	return linof_mlx_srq_post_by_record(&srq->base, wr, bad_wr, &srq->record.kernel.cpu, 0);
}
