/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The objects of the verbs on Mellanox cards. ib_mlx_common makes, changes and
 * destroys them; a driver puts each first in a larger one, and supplies the
 * contexts, the queue formats and the data path. A process posts and polls by
 * itself, so the rings and the fields that go with them serve the kernel only.
 *
 * Lock order: a QP's mutex, a CQ's resize_mutex, the CQ's lock, an SRQ's lock.
 * A ring's lock nests with none of them.
 */
#ifndef LINOF_MLX_OBJECTS_H
#define LINOF_MLX_OBJECTS_H

#include <rdma/uverbs_ioctl.h>
#include <linof/mlx_qp_context.h>
#include <linof/mlx_region.h>
#include <linof/mlx_wqe.h>

struct linof_mlx_ucontext {
	struct ib_ucontext ibucontext;
	u32 uar;
};

struct linof_mlx_pd {
	struct ib_pd ibpd;
	u32 pdn;
};

struct linof_mlx_ah {
	struct ib_ah ibah;
	struct linof_mlx_av av;
};

struct linof_mlx_mr {
	struct ib_mr ibmr;
	struct linof_mlx_region region;
	struct linof_mlx_mtt mtt;
	struct ib_umem *umem;
};

/**
 * struct linof_mlx_cq - a completion queue
 * @ibcq: For ib_core.
 * @lock: Guards the entries, the next three, and the tails of the rings that complete here.
 * @consumed: How many entries were ever read.
 * @recent_qp: The QP of the last entry, or NULL.
 * @strays: How many entries made no sense.
 * @qps: The QPs that complete here, by number. They last while @lock is held.
 * @card: Its card.
 * @arm_sequence: Counts notifications, so that the card can tell an old request.
 * @armed: A notification has been asked for, and has not come.
 * @sink: Its number and its events.
 * @eq: Where its notifications arrive.
 * @wake: Notifies in place of a failed card.
 * @resize_mutex: Guards @buffer. While it is free, the card writes where the host reads.
 * @buffer: The memory of the entries, if the driver has to keep that.
 */
struct linof_mlx_cq {
	struct ib_cq ibcq;
	spinlock_t lock;
	u32 consumed;
	struct linof_mlx_qp *recent_qp;
	u32 strays;
	struct xarray qps;
	struct linof_mlx *card;
	u32 arm_sequence;
	bool armed;
	struct linof_mlx_sink sink;
	struct linof_mlx_eq *eq;
	struct work_struct wake;
	struct mutex resize_mutex;
	struct linof_mlx_buffer buffer;
};

/**
 * struct linof_mlx_qp - a queue pair
 * @ibqp: For ib_core, which keeps the port there.
 * @sq: The send queue.
 * @card: Its card.
 * @rq: The receive queue, unless there is an SRQ.
 * @profile: What never changes in its context.
 * @cap: What its owner was promised.
 * @create_flags: As given.
 * @sink: Its events.
 * @buffer: The memory of both queues, if the driver has to keep that.
 * @mutex: Orders transitions, and guards the rest.
 * @state: The last state that the host knows of.
 * @access: The remote rights as given; see @max_dest_rd_atomic.
 * @max_dest_rd_atomic: If 0, the card is told that Reads and atomics are forbidden.
 * @opened_port: This is a QP0, and its port is up for it.
 * @pkey_index: For the headers of QP0.
 * @qkey: For those of QP1.
 * @send_psn: For both. The lock of @sq guards it.
 */
struct linof_mlx_qp {
	struct ib_qp ibqp;
	struct linof_mlx_ring sq;
	struct linof_mlx *card;
	struct linof_mlx_ring rq;
	struct linof_mlx_qp_profile profile;
	struct ib_qp_cap cap;
	u32 create_flags;
	struct linof_mlx_sink sink;
	struct linof_mlx_buffer buffer;

	struct mutex mutex;
	enum ib_qp_state state;
	int access;
	u8 max_dest_rd_atomic;
	bool opened_port;
	u16 pkey_index;
	u32 qkey;
	u32 send_psn;
};

struct linof_mlx_srq_wqe {
	__be32 link;
	__be32 tavor_doorbell;
	__be32 reserved_08[2];
	struct linof_mlx_data_seg scatter[];
};

struct linof_mlx_srq_slot {
	u64 wr_id;
	bool posted;
};

/**
 * struct linof_mlx_srq - a shared receive queue
 * @ibsrq: For ib_core.
 * @lock: Guards the next five.
 * @first_free: The WQE that the next request takes.
 * @last_free: The end of the list.
 * @count: How many requests were ever posted.
 * @entries: The WQEs.
 * @slots: What the host knows of each.
 * @size: How many there are; a power of two, except on a Tavor.
 * @shift: log2 of the size of one.
 * @max_sge: The longest scatter list.
 * @sink: Its number and its events.
 * @buffer: The memory of @entries, if the driver has to keep that.
 *
 * Requests complete in any order, so the WQEs form a list, which the card
 * follows. The posted ones come first, then the free ones. One is always free,
 * so that there is a last link to extend. Each family codes a link its own way.
 */
struct linof_mlx_srq {
	struct ib_srq ibsrq;
	spinlock_t lock;
	u32 first_free;
	u32 last_free;
	u32 count;
	void *entries;
	struct linof_mlx_srq_slot *slots;
	u32 size;
	u32 shift;
	u32 max_sge;
	struct linof_mlx_sink sink;
	struct linof_mlx_buffer buffer;
};

#define to_linof_mlx_ucontext(p)	container_of(p, struct linof_mlx_ucontext, ibucontext)
#define to_linof_mlx_pd(p)		container_of(p, struct linof_mlx_pd, ibpd)
#define to_linof_mlx_ah(p)		container_of(p, struct linof_mlx_ah, ibah)
#define to_linof_mlx_mr(p)		container_of(p, struct linof_mlx_mr, ibmr)
#define to_linof_mlx_cq(p)		container_of(p, struct linof_mlx_cq, ibcq)
#define to_linof_mlx_qp(p)		container_of(p, struct linof_mlx_qp, ibqp)
#define to_linof_mlx_srq(p)		container_of(p, struct linof_mlx_srq, ibsrq)

/* Room for the context of a CQ or an SRQ. */
#define LINOF_MLX_QUEUE_CONTEXT_SIZE	0x40

/**
 * struct linof_mlx_cq_ops - a family's CQs
 * @get_memory: Gets all that a CQ of @slots entries needs. It has its number.
 * @put_memory: Undoes as much of that as was done, but for the buffer.
 * @encode: Fills the zeroed context.
 * @resize: Moves the card, and a kernel CQ's waiting entries, to new memory.
 * @backlog: How many entries a poll would take. Under the CQ's lock.
 * @purge: Forgets the entries of a QP that has been reset. Under both of the CQ's locks.
 */
struct linof_mlx_cq_ops {
	int (*get_memory)(struct linof_mlx_cq *cq, u32 slots, struct ib_udata *udata);
	void (*put_memory)(struct linof_mlx_cq *cq);
	void (*encode)(struct linof_mlx_cq *cq, u32 uar, void *context);
	int (*resize)(struct linof_mlx_cq *cq, u32 slots, struct ib_udata *udata);
	u32 (*backlog)(struct linof_mlx_cq *cq);
	void (*purge)(struct linof_mlx_cq *cq, struct linof_mlx_qp *qp);
};

/**
 * struct linof_mlx_qp_ops - a family's QPs
 * @max_mtu: The longest packet.
 * @reset_modifier: With this, 2RST works from any state and takes no mailbox.
 * @get_memory: Shapes the queues, raises the QP's cap to what they hold, completes
 *	its profile, and gets all that it needs. It has its number.
 * @put_memory: Undoes as much of that as was done, but for the buffer and the rings.
 * @clear: Makes a kernel QP's queues ready for their first use. It is in Reset.
 * @encode: Writes the context for a transition.
 * @decode: Reads a context.
 * @open_port: Lets a port train, now that its QP0 receives.
 */
struct linof_mlx_qp_ops {
	enum ib_mtu max_mtu;
	u8 reset_modifier;
	int (*get_memory)(struct linof_mlx_qp *qp, struct ib_udata *udata);
	void (*put_memory)(struct linof_mlx_qp *qp);
	void (*clear)(struct linof_mlx_qp *qp);
	void (*encode)(struct linof_mlx_qp *qp, const struct linof_mlx_qp_change *change,
		       struct linof_mlx_qp_context *context);
	int (*decode)(const struct linof_mlx_qp_context *context, enum ib_qp_type type,
		      struct ib_qp_attr *attr);
	int (*open_port)(struct linof_mlx *card, u32 port);
};

/**
 * struct linof_mlx_srq_ops - a family's SRQs
 * @get_memory: Gets all that an SRQ for @max_wr requests needs. It has its number,
 *	and a size and a shift that the driver may change.
 * @put_memory: Undoes as much of that as was done, but for the buffer and the slots.
 * @encode: Fills the zeroed context.
 * @decode_limit: Reads a context.
 */
struct linof_mlx_srq_ops {
	int (*get_memory)(struct linof_mlx_srq *srq, u32 max_wr, struct ib_udata *udata);
	void (*put_memory)(struct linof_mlx_srq *srq);
	void (*encode)(struct linof_mlx_srq *srq, u32 uar, void *context);
	u32 (*decode_limit)(struct linof_mlx_srq *srq, const void *context);
};

/**
 * struct linof_mlx_verbs_ops - what differs between the families
 * @cq: Its CQs.
 * @qp: Its QPs.
 * @srq: Its SRQs.
 * @returns_contexts: HW2SW_CQ and HW2SW_SRQ must be given an output mailbox.
 * @encode_rate: The code that keeps a port at or below a rate. Any context.
 * @decode_rate: The reverse, of the rate byte of a path or an address vector.
 * @finish_av: Optional. Adds the family's own to an address vector.
 * @make_key: Sets a region's key from its number, whose bits above the index it may change.
 * @encode_mpt: Writes a region's entry.
 */
struct linof_mlx_verbs_ops {
	const struct linof_mlx_cq_ops *cq;
	const struct linof_mlx_qp_ops *qp;
	const struct linof_mlx_srq_ops *srq;
	bool returns_contexts;
	u8 (*encode_rate)(struct linof_mlx *card, u32 port, u8 ib_rate);
	u8 (*decode_rate)(struct linof_mlx *card, u32 port, u8 code);
	void (*finish_av)(struct linof_mlx *card, struct linof_mlx_av *av);
	void (*make_key)(struct linof_mlx *card, struct linof_mlx_region *region);
	void (*encode_mpt)(struct linof_mlx_mpt *mpt, const struct linof_mlx_region *region);
};

/* The device */

/* Supplies each verb that the driver has not set, but for query_device and the data path. */
void linof_mlx_verbs_install(struct linof_mlx *card, const struct linof_mlx_verbs_ops *ops);

/* Starts an answer to query_device. The limits of the work queues are the driver's to add. */
void linof_mlx_describe(const struct linof_mlx *card, struct ib_device_attr *attr);

/* Returns -EINVAL. Any process can get here, so the reason goes to dynamic debug. */
int linof_mlx_refuse(struct linof_mlx *card, const char *reason);

/* A card gets no doorbell from the moment its reset begins, which is before it has failed. */
static inline bool linof_mlx_stopping(const struct linof_mlx *card)
{
	return unlikely(READ_ONCE(card->stopping));
}

/* Processes */

static inline struct linof_mlx_ucontext *linof_mlx_ucontext_of(struct ib_udata *udata)
{
	return rdma_udata_to_drv_context(udata, struct linof_mlx_ucontext, ibucontext);
}

/* These two do nothing for the kernel. */
int linof_mlx_read_request(struct ib_udata *udata, void *request, size_t size);
int linof_mlx_write_reply(struct ib_udata *udata, void *reply, size_t size);

/* Gives a process its page of doorbells, and the driver's @reply. */
int linof_mlx_ucontext_open(struct ib_ucontext *ibucontext, struct ib_udata *udata, void *reply,
			    size_t size);

/* These verbs are for a driver that adds to them. */
void linof_mlx_dealloc_ucontext(struct ib_ucontext *ibucontext);
int linof_mlx_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma);
int linof_mlx_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int linof_mlx_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);

/* Regions */

/* Opens @mr->region, and gives the keys to ib_core. */
int linof_mlx_mr_open(struct linof_mlx *card, struct linof_mlx_mr *mr);
/* Frees all but @mr itself, which need not be open. */
void linof_mlx_mr_close(struct linof_mlx *card, struct linof_mlx_mr *mr);

/* A verb, for a driver whose user library asks for it. */
struct ib_mr *linof_mlx_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length,
				      u64 iova, int access, struct ib_pd *pd,
				      struct ib_udata *udata);

/* CQs */

void linof_mlx_cq_init(struct linof_mlx_cq *cq, struct linof_mlx *card);

/* Has the card move to the memory that @context names. */
int linof_mlx_cq_switch(struct linof_mlx_cq *cq, u8 modifier, const void *context);

/* Forgets the entries and the requests of a QP that has been reset. */
void linof_mlx_cq_purge(struct linof_mlx_cq *cq, struct linof_mlx_qp *qp);

/* These are for a poll, under the CQ's lock. */
static __always_inline struct linof_mlx_qp *linof_mlx_cq_find_qp(struct linof_mlx_cq *cq, u32 qpn)
{
	if (unlikely(!cq->recent_qp || cq->recent_qp->profile.qpn != qpn))
		cq->recent_qp = xa_load(&cq->qps, qpn);
	return cq->recent_qp;
}

/* Reports a failure. @syndrome is 0 for a CQE that has none, and no known opcode either. */
void linof_mlx_wc_fail(struct ib_wc *wc, bool is_send, u8 syndrome, u8 vendor_syndrome);

/* Counts an entry that names no request that is to complete on this CQ. */
void linof_mlx_cq_stray(struct linof_mlx_cq *cq, u32 qpn);

/* Once the card has failed: completes the requests that it left. */
int linof_mlx_cq_flush(struct linof_mlx_cq *cq, int budget, struct ib_wc *wc);

/* Once the card is stopping, takes the place of any doorbell. Any context. */
void linof_mlx_cq_wake(struct linof_mlx_cq *cq);

/* Notes a request for a notification. Returns whether there is a card to tell. */
static __always_inline bool linof_mlx_cq_arming(struct linof_mlx_cq *cq)
{
	WRITE_ONCE(cq->armed, true);
	if (!linof_mlx_stopping(cq->card))
		return true;
	linof_mlx_cq_wake(cq);
	return false;
}

/* QPs */

/* Sets up one of a kernel QP's rings, which is freed with the QP. */
int linof_mlx_ring_alloc(struct linof_mlx_ring *ring, void *entries,
			 struct linof_mlx_queue_shape shape, u32 capacity, u32 max_sge);

/*
 * For a request that a UD QP does not know. ib_drain_sq() posts an RDMA Write to
 * any kind of QP, only to have it flushed. Returns NULL for anything else.
 */
static __always_inline void *linof_mlx_put_drain(struct linof_mlx_qp *qp,
						 struct linof_mlx_datagram_seg *seg)
{
	if (READ_ONCE(qp->state) != IB_QPS_ERR)
		return NULL;
	memset(seg, 0, sizeof(*seg));
	return seg + 1;
}

/*
 * post_recv for a card that reads the count of requests from *@record, and so
 * needs no doorbell. A scatter list starts @offset bytes into its entry.
 */
static __always_inline int linof_mlx_post_by_record(struct linof_mlx_qp *qp,
						    const struct ib_recv_wr *wr,
						    const struct ib_recv_wr **bad_wr,
						    __be32 *const *record, size_t offset)
{
	unsigned long flags;
	int err = 0;

	if (unlikely(qp->ibqp.srq)) {
		*bad_wr = wr;
		return -EINVAL;
	}
	spin_lock_irqsave(&qp->rq.lock, flags);
	for (; wr; wr = wr->next) {
		err = linof_mlx_ring_receive(&qp->rq, wr, offset);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	linof_mlx_publish_count(*record, qp->rq.head);
	if (linof_mlx_failed(qp->card))
		linof_mlx_cq_wake(to_linof_mlx_cq(qp->ibqp.recv_cq));
	spin_unlock_irqrestore(&qp->rq.lock, flags);
	return err;
}

/* SRQs */

/* Gets a kernel SRQ's buffer and slots, and clears it. */
int linof_mlx_srq_alloc(struct linof_mlx_srq *srq, u32 link_shift, u32 link_flags);

/* Frees every WQE. The link to one is its index << @link_shift | @link_flags. */
void linof_mlx_srq_clear(struct linof_mlx_srq *srq, u32 link_shift, u32 link_flags);

static inline struct linof_mlx_srq_wqe *linof_mlx_srq_wqe(const struct linof_mlx_srq *srq,
							  u32 index)
{
	return srq->entries + ((size_t)index << srq->shift);
}

/* Writes a request to the first free WQE. Under the SRQ's lock. */
static __always_inline int linof_mlx_srq_post(struct linof_mlx_srq *srq,
					      const struct ib_recv_wr *wr, u32 link_shift)
{
	u32 index = srq->first_free;
	struct linof_mlx_srq_wqe *wqe = linof_mlx_srq_wqe(srq, index);

	if (unlikely(index == srq->last_free))
		return -ENOMEM;
	if (unlikely((u32)wr->num_sge > srq->max_sge))
		return -EINVAL;
	linof_mlx_scatter(wqe->scatter, srq->max_sge, wr);
	srq->slots[index] = (struct linof_mlx_srq_slot){ .wr_id = wr->wr_id, .posted = true };
	srq->first_free = be32_to_cpu(wqe->link) >> link_shift;
	srq->count++;
	return 0;
}

/* post_srq_recv for a card that reads the count of requests from *@record. */
static __always_inline int linof_mlx_srq_post_by_record(struct linof_mlx_srq *srq,
							const struct ib_recv_wr *wr,
							const struct ib_recv_wr **bad_wr,
							__be32 *const *record, u32 link_shift)
{
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&srq->lock, flags);
	for (; wr; wr = wr->next) {
		err = linof_mlx_srq_post(srq, wr, link_shift);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	linof_mlx_publish_count(*record, srq->count);
	spin_unlock_irqrestore(&srq->lock, flags);
	return err;
}

/*
 * Frees the WQE that a CQE names, to which @link leads. Fails if that one is
 * not posted. Under a CQ's lock.
 */
bool linof_mlx_srq_retire(struct linof_mlx_srq *srq, u32 index, u32 link, u64 *wr_id);

/* How a family's CQEs and links name a WQE of an SRQ. */
enum linof_mlx_naming { LINOF_MLX_BY_INDEX, LINOF_MLX_BY_ADDRESS };

/* A link to a receive has this below the address. */
#define LINOF_MLX_LINK_RECEIVE	0x01

/*
 * Retires the receive that a CQE reports. Fails if there is none that is to
 * complete on this CQ. Only an SRQ's complete out of order, so only there does
 * @wqe count; old InfiniHost firmware can get it wrong elsewhere.
 */
static __always_inline bool linof_mlx_retire_receive(struct linof_mlx_cq *cq,
						     struct linof_mlx_qp *qp, u32 wqe,
						     enum linof_mlx_naming naming, u64 *wr_id)
{
	struct linof_mlx_srq *srq;

	if (unlikely(qp->ibqp.recv_cq != &cq->ibcq))
		return false;
	if (!qp->ibqp.srq)
		return linof_mlx_ring_retire(&qp->rq, 0, wr_id);
	srq = to_linof_mlx_srq(qp->ibqp.srq);
	if (naming == LINOF_MLX_BY_INDEX)
		return linof_mlx_srq_retire(srq, wqe, wqe, wr_id);
	wqe >>= srq->shift;
	return linof_mlx_srq_retire(srq, wqe, wqe << srq->shift | LINOF_MLX_LINK_RECEIVE, wr_id);
}

#endif
