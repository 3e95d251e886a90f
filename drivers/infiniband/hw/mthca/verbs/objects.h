/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an InfiniHost adds to the objects of <linof/mlx_objects.h>. A process
 * registers the memory of its queues itself; of their regions the kernel then
 * has only the key, and of their doorbell records only the index.
 */
#ifndef MTHCA_VERBS_OBJECTS_H
#define MTHCA_VERBS_OBJECTS_H

#include <linof/mlx_objects.h>
#include "../mthca.h"
#include "cqe.h"
#include "shape.h"
#include "wqe.h"

/**
 * struct mthca_ucontext - a process
 * @base: What it has on any card.
 * @records: Its doorbell records.
 * @pds: For the number of each of its PDs, a count: one for the PD, and one for each CQ in it.
 */
struct mthca_ucontext {
	struct linof_mlx_ucontext base;
	struct mthca_records records;
	struct xarray pds;
};

/**
 * struct mthca_cq - a completion queue
 * @base: Its lock guards @ring.
 * @ring: The entries.
 * @count_record: Where a mem-free card reads how many were consumed.
 * @arm_record: Where it reads the last request for a notification.
 * @region: Through which the card writes the entries.
 * @pdn: The PD of that.
 * @owner: The process for which @pdn is held, or NULL.
 */
struct mthca_cq {
	struct linof_mlx_cq base;
	struct mthca_cqe_ring ring;
	struct mthca_record count_record;
	struct mthca_record arm_record;
	struct linof_mlx_region region;
	u32 pdn;
	struct mthca_ucontext *owner;
};

/**
 * struct mthca_qp - a queue pair
 * @base: What it has on any card.
 * @sq_offset: Where the send queue starts in @region.
 * @sq_record: Where a mem-free card reads the count of sends.
 * @rq_record: Likewise, of receives.
 * @region: Through which the card reads both queues.
 */
struct mthca_qp {
	struct linof_mlx_qp base;
	u32 sq_offset;
	struct mthca_record sq_record;
	struct mthca_record rq_record;
	struct linof_mlx_region region;
};

/**
 * struct mthca_srq - a shared receive queue
 * @base: Its lock guards @newest.
 * @newest: The WQE that was posted last, for a Tavor.
 * @record: Where a mem-free card reads the count of requests.
 * @region: Through which the card reads the queue.
 */
struct mthca_srq {
	struct linof_mlx_srq base;
	u32 newest;
	struct mthca_record record;
	struct linof_mlx_region region;
};

#define to_mthca_ucontext(p)	container_of(p, struct mthca_ucontext, base.ibucontext)
#define to_mthca_cq(p)		container_of(p, struct mthca_cq, base.ibcq)
#define to_mthca_qp(p)		container_of(p, struct mthca_qp, base.ibqp)
#define to_mthca_srq(p)		container_of(p, struct mthca_srq, base.ibsrq)

/* A parameter of the data path's inline functions. Each format gets its own copy of them. */
enum mthca_format { MTHCA_TAVOR_FORMAT, MTHCA_MEMFREE_FORMAT };

extern const struct linof_mlx_verbs_ops mthca_verbs_ops;
extern const struct linof_mlx_cq_ops mthca_cq_ops;
extern const struct linof_mlx_qp_ops mthca_qp_ops;
extern const struct linof_mlx_srq_ops mthca_srq_ops;
extern const struct ib_device_ops mthca_user_ops;

/* device.c */

struct mthca_queue_limits mthca_queue_limits(struct linof_mlx *card);

/* user.c */

static inline struct mthca_ucontext *mthca_ucontext_of(struct ib_udata *udata)
{
	return rdma_udata_to_drv_context(udata, struct mthca_ucontext, base.ibucontext);
}

/* Takes up a process's record, which it says has @index and lies in the page at @address. */
int mthca_user_record(struct ib_udata *udata, struct mthca_record *record, u32 index, u64 address);

/* Keeps the number of one of the process's own PDs from being given to another. */
int mthca_pd_hold(struct mthca_ucontext *ucontext, u32 pdn);
void mthca_pd_release(struct mthca_ucontext *ucontext, u32 pdn);

/* poll.c */

int mthca_tavor_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc);
int mthca_memfree_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc);
int mthca_tavor_arm_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
int mthca_memfree_arm_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
void mthca_cqes_clear(const struct mthca_cqe_ring *ring);
u32 mthca_cq_backlog(struct linof_mlx_cq *base);
void mthca_cq_purge(struct linof_mlx_cq *base, struct linof_mlx_qp *qp);
void mthca_cq_move(struct mthca_cq *cq, const struct mthca_cqe_ring *ring);

/* send.c */

int mthca_tavor_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad_wr);
int mthca_memfree_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			    const struct ib_send_wr **bad_wr);

/* receive.c */

int mthca_tavor_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr);
int mthca_memfree_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad_wr);
int mthca_tavor_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			      const struct ib_recv_wr **bad_wr);
int mthca_memfree_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
				const struct ib_recv_wr **bad_wr);

#endif
