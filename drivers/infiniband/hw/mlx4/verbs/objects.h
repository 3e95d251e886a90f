/* SPDX-License-Identifier: GPL-2.0 */
/* What a ConnectX adds to the objects of <linof/mlx_objects.h>. */
#ifndef MLX4_VERBS_OBJECTS_H
#define MLX4_VERBS_OBJECTS_H

#include <linof/mlx_objects.h>
#include "../mlx4.h"
#include "cqe.h"
#include "shape.h"

struct mlx4_ucontext {
	struct linof_mlx_ucontext base;
	struct mutex mutex;		/* @record_pages, and their counts */
	struct xarray record_pages;	/* by virtual page number */
};

/* A queue's doorbell record. A process's lies in a @page that it shares with others. */
struct mlx4_queue_record {
	struct mlx4_record kernel;
	dma_addr_t dma;
	struct mlx4_record_page *page;
};

/**
 * struct mlx4_fast_mr - a region that work requests register
 * @base: Its region is of the empty kind.
 * @page_list: What the card copies to the region's translations.
 * @page_list_dma: Where it finds that.
 * @pages: The entries of @page_list in use.
 * @max_pages: Its size.
 */
struct mlx4_fast_mr {
	struct linof_mlx_mr base;
	__be64 *page_list;
	dma_addr_t page_list_dma;
	u32 pages;
	u32 max_pages;
};

#define MLX4_MAX_FAST_PAGES 511

/**
 * struct mlx4_cq - a completion queue
 * @base: Its lock guards @ring.
 * @ring: The entries.
 * @record: The consumer's count, then the last request for a notification.
 * @doorbell: Where such a request is written.
 */
struct mlx4_cq {
	struct linof_mlx_cq base;
	struct mlx4_cqe_ring ring;
	struct mlx4_queue_record record;
	void __iomem *doorbell;
};

/**
 * struct mlx4_qp - a queue pair
 * @base: What it has on any card.
 * @doorbell: Where the card is told of new sends.
 * @doorbell_value: What it is told, ready for writel().
 * @send_flags: The control flags that every send has.
 * @max_send_bytes: The room in a send WQE.
 * @record: The count of receives.
 * @birth: What its context says of its memory.
 */
struct mlx4_qp {
	struct linof_mlx_qp base;
	void __iomem *doorbell;
	u32 doorbell_value;
	u32 send_flags;
	u32 max_send_bytes;
	struct mlx4_queue_record record;
	struct mlx4_qp_birth birth;
};

/* The link to a WQE is its index. @record is where the card reads the count of requests. */
struct mlx4_srq {
	struct linof_mlx_srq base;
	struct mlx4_queue_record record;
};

#define to_mlx4_ucontext(p)	container_of(p, struct mlx4_ucontext, base.ibucontext)
#define to_mlx4_fast_mr(p)	container_of(p, struct mlx4_fast_mr, base.ibmr)
#define to_mlx4_cq(p)		container_of(p, struct mlx4_cq, base.ibcq)
#define to_mlx4_qp(p)		container_of(p, struct mlx4_qp, base.ibqp)
#define to_mlx4_srq(p)		container_of(p, struct mlx4_srq, base.ibsrq)

extern const struct linof_mlx_verbs_ops mlx4_verbs_ops;
extern const struct linof_mlx_cq_ops mlx4_cq_ops;
extern const struct linof_mlx_qp_ops mlx4_qp_ops;
extern const struct linof_mlx_srq_ops mlx4_srq_ops;
extern const struct ib_device_ops mlx4_mr_ops, mlx4_user_ops;

/* device.c */

struct mlx4_queue_limits mlx4_queue_limits(const struct linof_mlx *card);

/* user.c */

/* A process has its record at @address, and the kernel gets one. */
int mlx4_queue_record_get(struct linof_mlx *card, struct mlx4_queue_record *record,
			  struct ib_udata *udata, u64 address, size_t size);
/* Does nothing to a zeroed one. */
void mlx4_queue_record_put(struct linof_mlx *card, struct mlx4_queue_record *record);

/* cq.c */

int mlx4_moderate_cq(struct ib_cq *ibcq, u16 count, u16 microseconds);

/* poll.c */

/* One for each size of CQE. */
int mlx4_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc);
int mlx4_poll_wide_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc);
int mlx4_arm_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
u32 mlx4_cq_backlog(struct linof_mlx_cq *base);
void mlx4_cq_purge(struct linof_mlx_cq *base, struct linof_mlx_qp *qp);
void mlx4_cq_move(struct mlx4_cq *cq, const struct mlx4_cqe_ring *ring);

/* send.c */

int mlx4_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		   const struct ib_send_wr **bad_wr);
void mlx4_sq_clear(struct linof_mlx_ring *sq);

/* receive.c */

int mlx4_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		   const struct ib_recv_wr **bad_wr);
int mlx4_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr);

#endif
