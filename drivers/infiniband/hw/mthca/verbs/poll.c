// SPDX-License-Identifier: GPL-2.0
/* Reads, arms and rearranges the entries of kernel CQs. */
#include <rdma/ib_pack.h>
#include "objects.h"

/* The first word of the doorbell has the CQ's number, and these. */
#define DOORBELL_COMMAND	GENMASK(27, 24)
#define DOORBELL_SEQUENCE	GENMASK(29, 28)
enum { TAVOR_CONSUMED = 1, TAVOR_ARM_ANY, TAVOR_ARM_SOLICITED };
enum { MEMFREE_ARM_SOLICITED = 1, MEMFREE_ARM_ANY };

/* A Tavor keeps the consumer's count itself, so a request for a notification has none. */
#define TAVOR_ARM_NO_COUNT	U32_MAX

/* The second word of the arming record has the command, and these. */
#define RECORD_QUEUE		GENMASK(31, 8)
#define RECORD_TYPE		GENMASK(7, 5)
#define RECORD_SEQUENCE		GENMASK(4, 3)

/* The rest of a packet's opcode names its transport. */
#define PACKET_OPERATION	GENMASK(4, 0)

static u32 cqe_qpn(const struct mthca_cqe *cqe)
{
	return be32_get_bits(cqe->qpn, LINOF_MLX_NUMBER_BITS);
}

static bool is_send(const struct mthca_cqe *cqe)
{
	if (unlikely(cqe->opcode >= MTHCA_CQE_RECEIVE_FAILED))
		return cqe->opcode == MTHCA_CQE_SEND_FAILED;
	return cqe->queue & MTHCA_CQE_QUEUE_SEND;
}

/* Follow it with dma_rmb(). */
static bool is_written(const struct mthca_cqe *cqe)
{
	return !(READ_ONCE(cqe->owner) & MTHCA_CQE_CARD_OWNS);
}

static void hand_back(struct mthca_cqe *cqe)
{
	/* Our reads of the entry must end first. dma_mb() would cost x86 a fence. */
	dma_rmb();
	WRITE_ONCE(cqe->owner, MTHCA_CQE_CARD_OWNS);
}

void mthca_cqes_clear(const struct mthca_cqe_ring *ring)
{
	for (u32 index = 0; index <= ring->mask; index++)
		hand_back(mthca_cqe_slot(ring, index));
}

static __always_inline bool checksums_ok(const struct mthca_cqe *cqe)
{
	return (cqe->sl & MTHCA_CQE_SL_IP_OK) && cqe->checksum_high == 0xff &&
	       be32_get_bits(cqe->source, MTHCA_CQE_CHECKSUM_LOW) == 0xff;
}

/* Fails for an opcode that ends no message. */
static __always_inline bool decode_receive(const struct mthca_cqe *cqe, struct ib_wc *wc,
					   enum mthca_format format)
{
	const u32 sends = BIT(IB_OPCODE_SEND_LAST) | BIT(IB_OPCODE_SEND_ONLY);
	const u32 sends_with_data = BIT(IB_OPCODE_SEND_LAST_WITH_IMMEDIATE) |
				    BIT(IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE);
	const u32 writes = BIT(IB_OPCODE_RDMA_WRITE_LAST_WITH_IMMEDIATE) |
			   BIT(IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE);
	u32 operation = BIT(cqe->opcode & PACKET_OPERATION);
	int flags = cqe->path & LINOF_MLX_SOURCE_GLOBAL ? IB_WC_GRH : 0;

	wc->opcode = IB_WC_RECV;
	if (likely(operation & sends)) {
		if (format == MTHCA_MEMFREE_FORMAT && checksums_ok(cqe))
			flags |= IB_WC_IP_CSUM_OK;
	} else if (operation & (sends_with_data | writes)) {
		flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = cqe->immediate;
		if (operation & writes)
			wc->opcode = IB_WC_RECV_RDMA_WITH_IMM;
	} else {
		return false;
	}
	wc->wc_flags = flags;
	wc->byte_len = be32_to_cpu(cqe->length);
	wc->src_qp = be32_get_bits(cqe->source, LINOF_MLX_NUMBER_BITS);
	wc->slid = be16_to_cpu(cqe->slid);
	wc->sl = FIELD_GET(MTHCA_CQE_SL, cqe->sl);
	wc->dlid_path_bits = FIELD_GET(LINOF_MLX_SOURCE_PATH_BITS, cqe->path);
	wc->pkey_index = be16_to_cpu(cqe->pkey_index);
	return true;
}

static noinline void decode_failure(const struct mthca_cqe *cqe, struct ib_wc *wc)
{
	bool has_syndrome = cqe->opcode >= MTHCA_CQE_RECEIVE_FAILED;

	linof_mlx_wc_fail(wc, is_send(cqe), has_syndrome ? cqe->syndrome : 0, cqe->vendor_syndrome);
}

/* The entry of the send queue at which a CQE points. Beyond the ring, if the card errs. */
static __always_inline u32 send_entry(struct linof_mlx_qp *qp, const struct mthca_cqe *cqe)
{
	return (be32_to_cpu(cqe->wqe) - to_mthca_qp(&qp->ibqp)->sq_offset) >> qp->sq.shift;
}

static __always_inline bool retire_send(struct linof_mlx_cq *cq, struct linof_mlx_qp *qp,
					const struct mthca_cqe *cqe, u64 *wr_id)
{
	u32 entry = send_entry(qp, cqe);

	return likely(qp->ibqp.send_cq == &cq->ibcq && entry <= qp->sq.mask) &&
	       linof_mlx_ring_retire(&qp->sq, (entry - qp->sq.tail) & qp->sq.mask, wr_id);
}

static __always_inline bool retire_receive(struct linof_mlx_cq *cq, struct linof_mlx_qp *qp,
					   const struct mthca_cqe *cqe, u64 *wr_id)
{
	return linof_mlx_retire_receive(cq, qp, be32_to_cpu(cqe->wqe), LINOF_MLX_BY_ADDRESS, wr_id);
}

/* Fails if the CQE names no request that is to complete on this CQ. */
static __always_inline bool complete_request(struct linof_mlx_cq *cq, struct linof_mlx_qp *qp,
					     const struct mthca_cqe *cqe, struct ib_wc *wc,
					     enum mthca_format format)
{
	bool succeeded;

	wc->qp = &qp->ibqp;
	wc->status = IB_WC_SUCCESS;
	if (is_send(cqe)) {
		if (!retire_send(cq, qp, cqe, &wc->wr_id))
			return false;
		succeeded = linof_mlx_decode_send(cqe->opcode & LINOF_MLX_OPCODE, &cqe->length, wc);
	} else {
		if (!retire_receive(cq, qp, cqe, &wc->wr_id))
			return false;
		succeeded = decode_receive(cqe, wc, format);
	}
	/* Cut to five bits, the opcodes of failure are unknown to both decoders. */
	if (unlikely(!succeeded))
		decode_failure(cqe, wc);
	return true;
}

/*
 * On a Tavor one failed CQE also stands for the requests that were linked behind
 * its own, through as many doorbells as it counts. If there is such a request,
 * this writes the CQE that it would have had. It must come before the failed one
 * is retired, since a poster may then reuse the link.
 */
static bool find_follower(struct linof_mlx_qp *qp, const struct mthca_cqe *cqe,
			  struct mthca_cqe *follower)
{
	const struct linof_mlx_ring *ring = is_send(cqe) ? &qp->sq : &qp->rq;
	u32 entry = is_send(cqe) ? send_entry(qp, cqe) : ring->tail;
	u16 doorbells = be16_to_cpu(cqe->doorbells);
	const struct linof_mlx_control_seg *link;
	u32 size;

	if (!is_send(cqe) && qp->ibqp.srq)
		return false;
	link = linof_mlx_ring_entry(ring, entry);
	size = be32_to_cpu(READ_ONCE(link->size));
	if (!(size & LINOF_MLX_SIZE_UNITS) || ((size & MTHCA_LINK_HAS_DOORBELL) && !doorbells--))
		return false;
	*follower = *cqe;
	follower->wqe = cpu_to_be32(linof_mlx_ring_entry(ring, entry + 1) - qp->buffer.cpu);
	follower->doorbells = cpu_to_be16(doorbells);
	follower->syndrome = MTHCA_SYNDROME_FLUSHED;
	return true;
}

enum outcome {
	STRAY,
	COMPLETED,
	COMPLETED_AND_KEPT,	/* the CQE now reports the next request */
};

static noinline enum outcome complete_tavor_failure(struct linof_mlx_cq *cq,
						    struct linof_mlx_qp *qp,
						    struct mthca_cqe *cqe, struct ib_wc *wc)
{
	struct mthca_cqe follower;
	bool more = find_follower(qp, cqe, &follower);

	if (!complete_request(cq, qp, cqe, wc, MTHCA_TAVOR_FORMAT))
		return STRAY;
	if (!more)
		return COMPLETED;
	*cqe = follower;
	return COMPLETED_AND_KEPT;
}

static __always_inline enum outcome read_cqe(struct linof_mlx_cq *cq, struct mthca_cqe *cqe,
					     struct ib_wc *wc, enum mthca_format format)
{
	struct linof_mlx_qp *qp = linof_mlx_cq_find_qp(cq, cqe_qpn(cqe));

	if (unlikely(!qp))
		return STRAY;
	if (format == MTHCA_TAVOR_FORMAT && unlikely(cqe->opcode >= MTHCA_CQE_RECEIVE_FAILED))
		return complete_tavor_failure(cq, qp, cqe, wc);
	return likely(complete_request(cq, qp, cqe, wc, format)) ? COMPLETED : STRAY;
}

static __always_inline void ring_cq(struct mthca_cq *cq, u32 command, u32 parameter)
{
	mthca_ring(card_to_mthca(cq->base.card), MTHCA_CQ_DOORBELL, command | cq->base.sink.number,
		   parameter);
}

/* Lets the card reuse the slots before @consumed, which have been handed back. */
static __always_inline void release_slots(struct mthca_cq *cq, u32 consumed,
					  enum mthca_format format)
{
	u32 count = consumed - cq->base.consumed;

	if (!count)
		return;
	WRITE_ONCE(cq->base.consumed, consumed);
	if (format == MTHCA_MEMFREE_FORMAT) {
		dma_wmb();
		WRITE_ONCE(*cq->count_record.cpu, cpu_to_be32(consumed));
	} else if (!linof_mlx_stopping(cq->base.card)) {
		ring_cq(cq, FIELD_PREP(DOORBELL_COMMAND, TAVOR_CONSUMED), count - 1);
	}
}

static __always_inline int poll(struct mthca_cq *cq, int budget, struct ib_wc *wc,
				enum mthca_format format)
{
	unsigned long flags;
	int count = 0;
	u32 index;

	spin_lock_irqsave(&cq->base.lock, flags);
	for (index = cq->base.consumed; count < budget;) {
		struct mthca_cqe *cqe = mthca_cqe_slot(&cq->ring, index);
		enum outcome outcome;

		if (!is_written(cqe))
			break;
		dma_rmb();
		outcome = read_cqe(&cq->base, cqe, &wc[count], format);
		if (likely(outcome != STRAY))
			count++;
		else
			linof_mlx_cq_stray(&cq->base, cqe_qpn(cqe));
		if (likely(outcome != COMPLETED_AND_KEPT)) {
			hand_back(cqe);
			index++;
		}
	}
	release_slots(cq, index, format);
	if (linof_mlx_failed(cq->base.card))
		count += linof_mlx_cq_flush(&cq->base, budget - count, wc + count);
	spin_unlock_irqrestore(&cq->base.lock, flags);
	return count;
}

int mthca_tavor_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc)
{
	return poll(to_mthca_cq(ibcq), budget, wc, MTHCA_TAVOR_FORMAT);
}

int mthca_memfree_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc)
{
	return poll(to_mthca_cq(ibcq), budget, wc, MTHCA_MEMFREE_FORMAT);
}

static bool only_solicited(enum ib_cq_notify_flags flags)
{
	return (flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED;
}

/* Either card interrupts at once if entries wait, so none is ever missed. */
int mthca_tavor_arm_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	u32 command = only_solicited(flags) ? TAVOR_ARM_SOLICITED : TAVOR_ARM_ANY;
	struct mthca_cq *cq = to_mthca_cq(ibcq);

	if (linof_mlx_cq_arming(&cq->base))
		ring_cq(cq, FIELD_PREP(DOORBELL_COMMAND, command), TAVOR_ARM_NO_COUNT);
	return 0;
}

int mthca_memfree_arm_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	u32 command = only_solicited(flags) ? MEMFREE_ARM_SOLICITED : MEMFREE_ARM_ANY;
	struct mthca_cq *cq = to_mthca_cq(ibcq);
	u32 sequence = READ_ONCE(cq->base.arm_sequence), consumed = READ_ONCE(cq->base.consumed);
	u32 request = FIELD_PREP(RECORD_QUEUE, cq->base.sink.number) |
		      FIELD_PREP(RECORD_TYPE, MTHCA_RECORD_CQ_ARM) |
		      FIELD_PREP(RECORD_SEQUENCE, sequence) | command;

	if (!linof_mlx_cq_arming(&cq->base))
		return 0;
	/* The card acts on the second word, so the first must be there by then. */
	WRITE_ONCE(cq->arm_record.cpu[0], cpu_to_be32(consumed));
	dma_wmb();
	WRITE_ONCE(cq->arm_record.cpu[1], cpu_to_be32(request));
	ring_cq(cq, FIELD_PREP(DOORBELL_SEQUENCE, sequence) | FIELD_PREP(DOORBELL_COMMAND, command),
		consumed);
	return 0;
}

u32 mthca_cq_backlog(struct linof_mlx_cq *base)
{
	const struct mthca_cqe_ring *ring = &to_mthca_cq(&base->ibcq)->ring;
	u32 count = 0;

	lockdep_assert_held(&base->lock);
	while (count <= ring->mask && is_written(mthca_cqe_slot(ring, base->consumed + count)))
		count++;
	dma_rmb();
	return count;
}

static enum mthca_format format_of(const struct mthca_cq *cq)
{
	return mthca_is_memfree(card_to_mthca(cq->base.card)) ? MTHCA_MEMFREE_FORMAT :
								MTHCA_TAVOR_FORMAT;
}

/* The card writes on beyond the newest entry, so the older ones close up towards it. */
void mthca_cq_purge(struct linof_mlx_cq *base, struct linof_mlx_qp *qp)
{
	struct mthca_cq *cq = to_mthca_cq(&base->ibcq);
	u32 kept = base->consumed + mthca_cq_backlog(base);
	u64 wr_id;

	for (u32 index = kept; index-- != base->consumed;) {
		const struct mthca_cqe *cqe = mthca_cqe_slot(&cq->ring, index);

		if (cqe_qpn(cqe) != qp->profile.qpn)
			*mthca_cqe_slot(&cq->ring, --kept) = *cqe;
		else if (!is_send(cqe))
			retire_receive(base, qp, cqe, &wr_id);
	}
	for (u32 index = base->consumed; index != kept; index++)
		hand_back(mthca_cqe_slot(&cq->ring, index));
	release_slots(cq, kept, format_of(cq));
}

/*
 * Takes up the ring to which the card has moved; until now the CQ has looked
 * empty beyond the old one's entries. The card goes on from its own count, which
 * a Tavor keeps modulo the old size, so the waiting entries go just before that.
 */
void mthca_cq_move(struct mthca_cq *cq, const struct mthca_cqe_ring *ring)
{
	u32 backlog, produced;

	lockdep_assert_held(&cq->base.resize_mutex);
	spin_lock_irq(&cq->base.lock);
	backlog = mthca_cq_backlog(&cq->base);
	produced = cq->base.consumed + backlog;
	if (format_of(cq) == MTHCA_TAVOR_FORMAT)
		produced &= cq->ring.mask;
	for (u32 i = 0; i < backlog; i++)
		*mthca_cqe_slot(ring, produced - backlog + i) =
			*mthca_cqe_slot(&cq->ring, cq->base.consumed + i);
	WRITE_ONCE(cq->base.consumed, produced - backlog);
	cq->ring = *ring;
	spin_unlock_irq(&cq->base.lock);
}
