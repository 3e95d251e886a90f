/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the common verbs share. */
#ifndef MLX_COMMON_VERBS_H
#define MLX_COMMON_VERBS_H

#include <linof/mlx_objects.h>

/* Each kind of object brings its own verbs. */
extern const struct ib_device_ops mlx_ah_ops, mlx_cq_ops, mlx_mr_ops, mlx_pd_ops, mlx_qp_ops,
				  mlx_srq_ops, mlx_user_ops;

/* device.c */

/* Takes a CQ or an SRQ from the card. */
void mlx_take_back(struct linof_mlx *card, enum linof_mlx_op op, u32 number);

/* user.c */

/* The page of doorbells of a process, or of the kernel. */
u32 mlx_uar_of(const struct linof_mlx *card, struct ib_udata *udata);
/* Tells a process the number of its new PD, CQ or SRQ. */
int mlx_reply_number(struct ib_udata *udata, u32 number);

/* region.c */

#define MLX_NO_OUTPUT	1

/* The region keeps its number in between. */
int mlx_region_give(struct linof_mlx *card, struct linof_mlx_region *region);
void mlx_region_take(struct linof_mlx *card, struct linof_mlx_region *region);

/* cq.c */

static inline bool mlx_is_polled_by_work(const struct ib_cq *cq)
{
	return cq->poll_ctx == IB_POLL_WORKQUEUE || cq->poll_ctx == IB_POLL_UNBOUND_WORKQUEUE;
}

void mlx_cq_notify(struct linof_mlx_cq *cq);
int mlx_cq_attach(struct linof_mlx_cq *cq, struct linof_mlx_qp *qp);
void mlx_cq_detach(struct linof_mlx_cq *cq, struct linof_mlx_qp *qp);

/* flush.c */

void mlx_cq_wake_work(struct work_struct *work);

/* qp_state.c */

int mlx_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int mlx_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		 struct ib_qp_init_attr *init);
void mlx_qp_reset(struct linof_mlx_qp *qp);

#endif
