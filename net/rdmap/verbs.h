/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The device and the objects of its verbs.
 *
 * Locks, outermost first: rdmap_cm_mutex, a QP's mutex, its socket's lock,
 * a CQ's handler_lock, and then any one of a region's, a queue's or a CQ's.
 */
#ifndef RDMAP_VERBS_H
#define RDMAP_VERBS_H

#include <linof/rnic.h>
#include <linux/xarray.h>

#include "message.h"
#include "ring.h"

#define RDMAP_MAX_MESSAGE	SZ_2G
#define RDMAP_MAX_SGE		16
#define RDMAP_MAX_INLINE	512
#define RDMAP_MAX_WR		(SZ_32K - 1)
#define RDMAP_MAX_CQE		(SZ_1M - 1)
#define RDMAP_MAX_QP		SZ_64K
#define RDMAP_MAX_MR		SZ_1M
#define RDMAP_MAX_FAST_PAGES	512

enum rdmap_counter {
	RDMAP_TERMINATES_SENT,
	RDMAP_TERMINATES_RECEIVED,
	RDMAP_BAD_HANDSHAKES,
	RDMAP_HANDSHAKE_TIMEOUTS,
	RDMAP_RECEIVE_WAITS,
	RDMAP_COUNTERS
};

struct rdmap_device {
	struct linof_rnic rnic;
	struct list_head node;
	struct xarray qps, regions;
	u32 next_qp, next_region;
	struct rdmap_region __rcu *newest[256];	/* a short cut past @regions */
	atomic64_t counters[RDMAP_COUNTERS];
};

static inline struct rdmap_device *to_rdmap(struct ib_device *ibdev)
{
	return container_of(ibdev, struct rdmap_device, rnic.ibdev);
}

static inline void rdmap_count(struct ib_device *ibdev, enum rdmap_counter counter)
{
	atomic64_inc(&to_rdmap(ibdev)->counters[counter]);
}

struct rdmap_pd {
	struct ib_pd ibpd;
	atomic_t qps;
};

static inline struct rdmap_pd *to_rdmap_pd(struct ib_pd *ibpd)
{
	return container_of(ibpd, struct rdmap_pd, ibpd);
}

extern struct workqueue_struct *rdmap_wq;

/* device.c */
void rdmap_device_init(struct rdmap_device *dev);
int rdmap_device_add(const char *name, struct net_device *netdev);
void rdmap_device_remove_all(void);

/* region.c and region_access.c. What returns int and is not a verb returns 0 or a fault. */
struct ib_mr *rdmap_get_dma_mr(struct ib_pd *pd, int access);
struct ib_mr *rdmap_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				struct ib_dmah *dmah, struct ib_udata *udata);
struct ib_mr *rdmap_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages);
int rdmap_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int count, unsigned int *offset);
int rdmap_dereg_mr(struct ib_mr *mr, struct ib_udata *udata);

/* Bytes of a region, and the right that is needed to them; none for a local read. */
struct rdmap_range {
	struct ib_pd *pd;
	u32 stag;
	u32 length;
	u64 offset;
	int right;
};

int rdmap_region_check(const struct rdmap_range *range);
/* Copies to the region if the right is one to write, and otherwise from it. */
int rdmap_region_copy(const struct rdmap_range *range, void *buffer);
int rdmap_region_atomic(struct ib_pd *pd, const struct rdmap_atomic *atomic, u64 *original);
int rdmap_region_register(const struct ib_qp *qp, u32 stag, int access);
int rdmap_region_invalidate(const struct ib_qp *qp, u32 stag, bool by_peer);
/* The list must hold @offset + @len bytes. */
int rdmap_gather(struct ib_pd *pd, const struct ib_sge *sge, u32 offset, void *to, u32 len);
int rdmap_scatter(struct ib_pd *pd, const struct ib_sge *sge, u32 offset, const void *from,
		  u32 len);

/* Returns the length of the copy, which is what counts if a process can change @from. */
static inline u64 rdmap_sge_copy(struct ib_sge *to, const struct ib_sge *from, u32 count)
{
	u64 total = 0;

	for (; count; count--, to++, from++) {
		*to = *from;
		barrier();
		total += to->length;
	}
	return total;
}

/* cq.c */
struct rdmap_cq {
	struct ib_cq ibcq;
	spinlock_t handler_lock;	/* ib_core promises one completion handler at a time */
	spinlock_t lock;	/* all below */
	struct rdmap_ring ring;
	enum ib_cq_notify_flags armed;
	bool overrun;
};

int rdmap_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		    struct uverbs_attr_bundle *attrs);
int rdmap_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);
int rdmap_poll_cq(struct ib_cq *ibcq, int count, struct ib_wc *wc);
int rdmap_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
/* Returns 0, or FAULT_LOCAL if the CQ has overrun. */
int rdmap_cq_add(struct ib_cq *ibcq, const struct ib_wc *wc, bool solicited);
void rdmap_cq_forget(struct ib_cq *ibcq, const struct ib_qp *qp);

/* rq.c */
struct rdmap_rq {
	spinlock_t lock;	/* the ring and @limit */
	struct rdmap_ring ring;
	u32 max_sge;
	u32 limit;		/* of an SRQ; 0 if not armed */
};

struct rdmap_srq {
	struct ib_srq ibsrq;
	struct rdmap_rq rq;
};

/* A receive that has left its queue. */
struct rdmap_recv {
	u64 wr_id;
	u64 length;
	struct ib_pd *pd;
	struct ib_sge sge[RDMAP_MAX_SGE];
};

struct rdmap_qp;

int rdmap_rq_create(struct rdmap_rq *rq, u32 *max_wr, u32 max_sge, struct ib_udata *udata,
		    struct mminfo *where);
int rdmap_rq_post(struct rdmap_rq *rq, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad);
/* From the QP's own queue or its SRQ. Returns false if that is empty. */
bool rdmap_rq_take(struct rdmap_qp *qp, struct rdmap_recv *recv);
void rdmap_rq_fail(struct rdmap_qp *qp, const struct rdmap_recv *recv, enum ib_wc_status status);
void rdmap_rq_flush(struct rdmap_qp *qp);
int rdmap_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata);
int rdmap_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		     struct ib_udata *udata);
int rdmap_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
int rdmap_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata);
int rdmap_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			const struct ib_recv_wr **bad);

/* sq.c: a work request, checked, in memory that no process can reach. */
struct rdmap_wqe {
	u64 wr_id;
	u64 end;		/* where its last frame ends in the stream */
	enum ib_wr_opcode opcode;
	enum ib_wc_status status;
	u32 vendor_err;
	u32 flags;
	u32 length;
	bool awaits_response;
	u32 rkey;
	u64 remote_addr;
	union {
		__be32 immediate;
		u32 invalidate;
		int access;	/* of a registration */
	};
	u64 compare_add, compare_add_mask, swap, swap_mask;
	struct ib_sge sge[];	/* or inline data */
};

/* The indices run free. Entries from @tail to @next are in frames, and not yet complete. */
struct rdmap_sq {
	spinlock_t post_lock;	/* @head, for the kernel's users */
	u32 head, next, tail;
	u32 mask, stride;
	u32 max_sge, max_inline;
	bool signal_all;
	void *wqes;
	struct rdmap_ring ring;	/* for a process only */
};

static inline struct rdmap_wqe *rdmap_sq_at(const struct rdmap_sq *sq, u32 index)
{
	return sq->wqes + (size_t)(index & sq->mask) * sq->stride;
}

static inline u32 rdmap_sq_head(const struct rdmap_sq *sq)
{
	/* Pairs with the release after an entry is filled. */
	return smp_load_acquire(&sq->head);
}

int rdmap_sq_create(struct rdmap_sq *sq, struct ib_qp_init_attr *init, struct ib_udata *udata,
		    struct mminfo *where);
void rdmap_sq_destroy(struct rdmap_sq *sq);
int rdmap_sq_post(struct rdmap_sq *sq, const struct ib_send_wr *wr, const struct ib_send_wr **bad);
/* Takes in what a process has posted. */
void rdmap_sq_import(struct rdmap_sq *sq);
/* Completes what is done, once TCP has the stream up to @sent. Returns 0 or a fault. */
int rdmap_sq_retire(struct rdmap_qp *qp, u64 sent);
void rdmap_sq_flush(struct rdmap_qp *qp);
void rdmap_sq_reset(struct rdmap_sq *sq);

/* qp.c */
struct rdmap_qp {
	struct ib_qp ibqp;
	struct rdmap_conn *conn;	/* under rdmap_cm_mutex */
	struct mutex mutex;		/* sending and flushing */
	/* These two change under both of those locks. */
	enum ib_qp_state state;
	struct rdmap_stream *stream;
	bool resetting;			/* under rdmap_cm_mutex: complete nothing more */
	kuid_t creator;
	int access;
	u16 ird, ord;
	struct rdmap_sq sq;
	struct rdmap_rq rq;
	struct work_struct work;	/* sends or flushes, for callers that cannot sleep */
	refcount_t users;		/* iw_cm's, and one until it is destroyed */
	struct completion unused;
};

static inline struct rdmap_qp *to_rdmap_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct rdmap_qp, ibqp);
}

int rdmap_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int rdmap_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int rdmap_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		   struct ib_qp_init_attr *init);
int rdmap_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);
int rdmap_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad);
int rdmap_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad);
struct ib_qp *rdmap_find_qp(struct ib_device *ibdev, int number);
/* Whether the calling task may connect it. rdma_cm passes on any number that a process names. */
bool rdmap_qp_is_callers(const struct rdmap_qp *qp);
void rdmap_hold_qp(struct ib_qp *ibqp);
void rdmap_release_qp(struct ib_qp *ibqp);
void rdmap_qp_event(struct rdmap_qp *qp, enum ib_event_type type);
/* These two need rdmap_cm_mutex. The second ends the stream, if any, and flushes the queues. */
void rdmap_qp_attach(struct rdmap_qp *qp, struct rdmap_stream *stream);
void rdmap_qp_fail(struct rdmap_qp *qp);

#endif
