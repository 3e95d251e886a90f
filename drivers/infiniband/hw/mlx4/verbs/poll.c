// SPDX-License-Identifier: GPL-2.0
/* Reads, arms and rearranges the entries of kernel CQs. */
#include <linux/io-64-nonatomic-lo-hi.h>
#include "objects.h"
#include "wqe.h"

#define ARM_SEQUENCE	GENMASK(29, 28)
#define ARM_ANY		BIT(25)
#define ARM_SOLICITED	BIT(24)

static __always_inline bool checksums_ok(const struct mlx4_cqe *cqe)
{
	if (cqe->checksum == cpu_to_be16(0xffff) &&
	    (cqe->ip & cpu_to_be16(MLX4_CQE_IP_HEADER_OK)) &&
	    (cqe->ip & cpu_to_be16(MLX4_CQE_IP_TCP_OR_UDP)))
		return true;
	return cqe->more_ip & MLX4_CQE_MORE_IP_PAYLOAD_OK;
}

/* Fails for an opcode that reports no success. */
static __always_inline bool decode_receive(const struct mlx4_cqe *cqe, u8 opcode, struct ib_wc *wc)
{
	u32 source = be32_to_cpu(cqe->source);
	int flags = source & MLX4_CQE_SOURCE_GLOBAL ? IB_WC_GRH : 0;

	wc->opcode = IB_WC_RECV;
	if (opcode == MLX4_CQE_GOT_SEND) {
		if (checksums_ok(cqe))
			flags |= IB_WC_IP_CSUM_OK;
	} else if (opcode == MLX4_CQE_GOT_SEND_INVALIDATE) {
		flags |= IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = be32_to_cpu(cqe->immediate);
	} else {
		flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = cqe->immediate;
		if (opcode == MLX4_CQE_GOT_WRITE_IMMEDIATE)
			wc->opcode = IB_WC_RECV_RDMA_WITH_IMM;
	}
	wc->wc_flags = flags;
	wc->byte_len = be32_to_cpu(cqe->length);
	wc->src_qp = FIELD_GET(MLX4_CQE_QPN, source);
	wc->slid = be16_to_cpu(cqe->slid);
	wc->sl = be16_get_bits(cqe->sl, MLX4_CQE_SL);
	wc->dlid_path_bits = FIELD_GET(MLX4_CQE_SOURCE_PATH_BITS, source);
	wc->pkey_index = be32_get_bits(cqe->immediate, MLX4_CQE_PKEY_INDEX);
	return opcode <= MLX4_CQE_GOT_SEND_INVALIDATE;
}

static noinline void decode_failure(const struct mlx4_cqe *cqe, struct ib_wc *wc)
{
	bool has_syndrome = FIELD_GET(MLX4_CQE_OPCODE, cqe->kind) == MLX4_CQE_FAILED;

	linof_mlx_wc_fail(wc, cqe->kind & MLX4_CQE_SEND, has_syndrome ? cqe->syndrome : 0,
			  cqe->vendor_syndrome);
}

static u32 cqe_qpn(const struct mlx4_cqe *cqe)
{
	return be32_get_bits(cqe->qpn, MLX4_CQE_QPN);
}

static __always_inline bool retire_send(struct linof_mlx_cq *cq, struct linof_mlx_qp *qp, u16 wqe,
					u64 *wr_id)
{
	return likely(qp->ibqp.send_cq == &cq->ibcq) &&
	       linof_mlx_ring_retire(&qp->sq, (u16)(wqe - qp->sq.tail), wr_id);
}

/* Fails if the CQE names no request that is to complete on this CQ. */
static __always_inline bool complete_request(struct linof_mlx_cq *cq, const struct mlx4_cqe *cqe,
					     u8 kind, struct ib_wc *wc)
{
	struct linof_mlx_qp *qp = linof_mlx_cq_find_qp(cq, cqe_qpn(cqe));
	u8 opcode = FIELD_GET(MLX4_CQE_OPCODE, kind);
	u16 wqe = be16_to_cpu(cqe->wqe);
	bool succeeded;

	if (unlikely(!qp))
		return false;
	wc->qp = &qp->ibqp;
	wc->status = IB_WC_SUCCESS;
	if (kind & MLX4_CQE_SEND) {
		if (!retire_send(cq, qp, wqe, &wc->wr_id))
			return false;
		succeeded = linof_mlx_decode_send(opcode, &cqe->length, wc);
	} else {
		if (!linof_mlx_retire_receive(cq, qp, wqe, LINOF_MLX_BY_INDEX, &wc->wr_id))
			return false;
		succeeded = decode_receive(cqe, opcode, wc);
	}
	if (unlikely(!succeeded))
		decode_failure(cqe, wc);
	return true;
}

static noinline void count_stray(struct mlx4_cq *cq, const struct mlx4_cqe *cqe)
{
	linof_mlx_cq_stray(&cq->base, cqe_qpn(cqe));
}

static bool is_resize_mark(u8 kind)
{
	return FIELD_GET(MLX4_CQE_OPCODE, kind) == MLX4_CQE_RESIZED;
}

/* Lets the card reuse the slots before @consumed. */
static void release_slots(struct mlx4_cq *cq, u32 consumed)
{
	WRITE_ONCE(cq->base.consumed, consumed);
	/* Our reads of the slots must end too. dma_mb() would cost x86 a fence. */
	dma_rmb();
	dma_wmb();
	WRITE_ONCE(cq->record.kernel.cpu[0], cpu_to_be32(consumed & LINOF_MLX_NUMBER_BITS));
}

static __always_inline int poll(struct mlx4_cq *cq, int budget, struct ib_wc *wc, size_t slot_bytes)
{
	unsigned long flags;
	int count = 0;
	u32 index;

	spin_lock_irqsave(&cq->base.lock, flags);
	for (index = cq->base.consumed;
	     count < budget && mlx4_cqe_written(&cq->ring, index, slot_bytes); index++) {
		const struct mlx4_cqe *cqe = mlx4_cqe_at(&cq->ring, index, slot_bytes);
		u8 kind;

		dma_rmb();
		kind = cqe->kind;
		/* The CQ looks empty from here until mlx4_cq_move() has run. */
		if (unlikely(is_resize_mark(kind)))
			break;
		if (likely(complete_request(&cq->base, cqe, kind, &wc[count])))
			count++;
		else
			count_stray(cq, cqe);
	}
	if (index != cq->base.consumed)
		release_slots(cq, index);
	if (linof_mlx_failed(cq->base.card))
		count += linof_mlx_cq_flush(&cq->base, budget - count, wc + count);
	spin_unlock_irqrestore(&cq->base.lock, flags);
	return count;
}

int mlx4_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc)
{
	return poll(to_mlx4_cq(ibcq), budget, wc, sizeof(struct mlx4_cqe));
}

int mlx4_poll_wide_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc)
{
	return poll(to_mlx4_cq(ibcq), budget, wc, MLX4_WIDE_CQE);
}

/* A 32-bit processor writes the halves apart, and no other CQ's may come between them. */
static void ring(struct mlx4_cq *cq, u32 first, u32 second)
{
	static DEFINE_SPINLOCK(halves_lock);
	unsigned long flags = 0;

	if (!IS_ENABLED(CONFIG_64BIT))
		spin_lock_irqsave(&halves_lock, flags);
	writeq(swab64((u64)first << 32 | second), cq->doorbell);
	if (!IS_ENABLED(CONFIG_64BIT))
		spin_unlock_irqrestore(&halves_lock, flags);
}

/* The card interrupts at once if entries wait, so none is ever missed. */
int mlx4_arm_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct mlx4_cq *cq = to_mlx4_cq(ibcq);
	u32 consumed = READ_ONCE(cq->base.consumed) & LINOF_MLX_NUMBER_BITS;
	u32 request = FIELD_PREP(ARM_SEQUENCE, READ_ONCE(cq->base.arm_sequence)) |
		      ((flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED ? ARM_SOLICITED : ARM_ANY);

	if (!linof_mlx_cq_arming(&cq->base))
		return 0;
	WRITE_ONCE(cq->record.kernel.cpu[1], cpu_to_be32(request | consumed));
	ring(cq, request | cq->base.sink.number, consumed);
	return 0;
}

/* The entries that wait, up to the mark of a resize. */
u32 mlx4_cq_backlog(struct linof_mlx_cq *base)
{
	const struct mlx4_cqe_ring *ring = &to_mlx4_cq(&base->ibcq)->ring;
	u32 count;

	lockdep_assert_held(&base->lock);
	for (count = 0; count < ring->size; count++) {
		u32 index = base->consumed + count;

		if (!mlx4_cqe_written(ring, index, ring->slot_bytes))
			break;
		dma_rmb();
		if (is_resize_mark(mlx4_cqe_slot(ring, index)->kind))
			break;
	}
	return count;
}

static void rewrite(const struct mlx4_cqe_ring *ring, u32 index, const struct mlx4_cqe *from)
{
	struct mlx4_cqe *to = mlx4_cqe_slot(ring, index);

	*to = *from;
	u8p_replace_bits(&to->kind, !!(index & ring->size), MLX4_CQE_ODD_LAP);
}

/* The card writes on beyond the newest entry, so the older ones close up towards it. */
void mlx4_cq_purge(struct linof_mlx_cq *base, struct linof_mlx_qp *qp)
{
	struct mlx4_cq *cq = to_mlx4_cq(&base->ibcq);
	u32 kept = base->consumed + mlx4_cq_backlog(base);
	u64 wr_id;

	for (u32 index = kept; index-- != base->consumed;) {
		const struct mlx4_cqe *cqe = mlx4_cqe_slot(&cq->ring, index);

		if (cqe_qpn(cqe) != qp->profile.qpn)
			rewrite(&cq->ring, --kept, cqe);
		else if (!(cqe->kind & MLX4_CQE_SEND))
			linof_mlx_retire_receive(base, qp, be16_to_cpu(cqe->wqe),
						 LINOF_MLX_BY_INDEX, &wr_id);
	}
	release_slots(cq, kept);
}

/*
 * Takes up the ring to which the card has moved. The card left a mark as the
 * last entry of the old one, and counts on from there; so each waiting entry
 * moves up by one, over the mark.
 */
void mlx4_cq_move(struct mlx4_cq *cq, const struct mlx4_cqe_ring *ring)
{
	u32 backlog;

	lockdep_assert_held(&cq->base.resize_mutex);
	spin_lock_irq(&cq->base.lock);
	backlog = mlx4_cq_backlog(&cq->base);
	for (u32 index = cq->base.consumed; backlog--; index++)
		rewrite(ring, index + 1, mlx4_cqe_slot(&cq->ring, index));
	cq->ring = *ring;
	release_slots(cq, cq->base.consumed + 1);
	spin_unlock_irq(&cq->base.lock);
}
