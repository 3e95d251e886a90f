// SPDX-License-Identifier: GPL-2.0
/* Send queues: work requests come in from the kernel or from a process, and complete in order. */
#include "verbs.h"

enum payload {
	UNSUPPORTED,
	NO_PAYLOAD,
	OUTGOING,
	INCOMING,
	ORIGINAL_VALUE,
};

static const struct operation {
	enum payload payload;
	enum ib_wc_opcode completion;
	bool kernel_only;
} operations[IB_WR_REG_MR + 1] = {
	[IB_WR_RDMA_WRITE] = { OUTGOING, IB_WC_RDMA_WRITE },
	[IB_WR_RDMA_WRITE_WITH_IMM] = { OUTGOING, IB_WC_RDMA_WRITE },
	[IB_WR_SEND] = { OUTGOING, IB_WC_SEND },
	[IB_WR_SEND_WITH_INV] = { OUTGOING, IB_WC_SEND },
	/* RFC 7306 has no message with both a payload and immediate data. */
	[IB_WR_SEND_WITH_IMM] = { NO_PAYLOAD, IB_WC_SEND },
	[IB_WR_RDMA_READ] = { INCOMING, IB_WC_RDMA_READ },
	[IB_WR_RDMA_READ_WITH_INV] = { INCOMING, IB_WC_RDMA_READ, true },
	[IB_WR_ATOMIC_CMP_AND_SWP] = { ORIGINAL_VALUE, IB_WC_COMP_SWAP },
	[IB_WR_ATOMIC_FETCH_AND_ADD] = { ORIGINAL_VALUE, IB_WC_FETCH_ADD },
	[IB_WR_MASKED_ATOMIC_CMP_AND_SWP] = { ORIGINAL_VALUE, IB_WC_MASKED_COMP_SWAP, true },
	[IB_WR_MASKED_ATOMIC_FETCH_AND_ADD] = { ORIGINAL_VALUE, IB_WC_MASKED_FETCH_ADD, true },
	[IB_WR_LOCAL_INV] = { NO_PAYLOAD, IB_WC_LOCAL_INV },
	[IB_WR_REG_MR] = { NO_PAYLOAD, IB_WC_REG_MR, true },
};

static const struct operation *operation(u32 opcode)
{
	static const struct operation unsupported;

	return opcode < ARRAY_SIZE(operations) ? &operations[opcode] : &unsupported;
}

int rdmap_sq_create(struct rdmap_sq *sq, struct ib_qp_init_attr *init, struct ib_udata *udata,
		    struct mminfo *where)
{
	struct ib_qp_cap *cap = &init->cap;
	u32 room;

	if (cap->max_send_wr > RDMAP_MAX_WR || cap->max_send_sge > RDMAP_MAX_SGE ||
	    cap->max_inline_data > RDMAP_MAX_INLINE)
		return -EINVAL;
	room = max_t(u32, max(cap->max_send_sge, 1) * sizeof(struct ib_sge),
		     ALIGN(cap->max_inline_data, 8));
	spin_lock_init(&sq->post_lock);
	sq->mask = roundup_pow_of_two(max(cap->max_send_wr, 1) + 1) - 1;
	sq->stride = sizeof(struct rdmap_wqe) + room;
	sq->max_sge = cap->max_send_sge;
	sq->max_inline = room;
	sq->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	sq->wqes = kvcalloc(sq->mask + 1, sq->stride, GFP_KERNEL_ACCOUNT);
	if (!sq->wqes)
		return -ENOMEM;
	cap->max_send_wr = sq->mask;
	cap->max_inline_data = sq->max_inline;
	if (!udata)
		return 0;
	return rdmap_ring_create(&sq->ring, sq->mask, sizeof(struct rxe_send_wqe) + room, udata,
				 where);
}

void rdmap_sq_destroy(struct rdmap_sq *sq)
{
	rdmap_ring_destroy(&sq->ring);
	kvfree(sq->wqes);
}

static bool set_length(struct rdmap_wqe *wqe, u64 length)
{
	bool is_inline = wqe->flags & IB_SEND_INLINE;

	wqe->length = length;
	switch (operation(wqe->opcode)->payload) {
	case NO_PAYLOAD:
		return !length;
	case OUTGOING:
		return length <= RDMAP_MAX_MESSAGE;
	case INCOMING:
		wqe->awaits_response = true;
		return !is_inline && length <= RDMAP_MAX_MESSAGE;
	case ORIGINAL_VALUE:
		wqe->awaits_response = true;
		wqe->length = sizeof(u64);
		return !is_inline && length >= sizeof(u64);
	default:
		return false;
	}
}

static bool take_list(const struct rdmap_sq *sq, struct rdmap_wqe *wqe, const void *list, u32 count)
{
	return count <= sq->max_sge && set_length(wqe, rdmap_sge_copy(wqe->sge, list, count));
}

static bool take_kernel_inline(const struct rdmap_sq *sq, struct rdmap_wqe *wqe,
			       const struct ib_send_wr *wr)
{
	u32 length = 0;

	for (int i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > sq->max_inline - length)
			return false;
		memcpy((void *)wqe->sge + length, ib_virt_dma_to_ptr(sge->addr), sge->length);
		length += sge->length;
	}
	return set_length(wqe, length);
}

static bool from_kernel(const struct rdmap_sq *sq, struct rdmap_wqe *wqe,
			const struct ib_send_wr *wr)
{
	*wqe = (struct rdmap_wqe) {
		.wr_id = wr->wr_id,
		.opcode = wr->opcode,
		.flags = wr->send_flags,
		.immediate = wr->ex.imm_data,
	};
	switch (wr->opcode) {
	case IB_WR_REG_MR:
		wqe->rkey = reg_wr(wr)->key;
		wqe->access = reg_wr(wr)->access;
		return true;
	case IB_WR_LOCAL_INV:
		return true;
	case IB_WR_RDMA_READ_WITH_INV:
		if (wr->num_sge < 1)
			return false;
		wqe->invalidate = wr->sg_list[0].lkey;
		fallthrough;
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
		wqe->rkey = rdma_wr(wr)->rkey;
		wqe->remote_addr = rdma_wr(wr)->remote_addr;
		break;
	default:
		if (operation(wr->opcode)->payload != ORIGINAL_VALUE)
			break;
		wqe->rkey = atomic_wr(wr)->rkey;
		wqe->remote_addr = atomic_wr(wr)->remote_addr;
		wqe->compare_add = atomic_wr(wr)->compare_add;
		wqe->compare_add_mask = atomic_wr(wr)->compare_add_mask;
		wqe->swap = atomic_wr(wr)->swap;
		wqe->swap_mask = atomic_wr(wr)->swap_mask;
	}
	if (wr->send_flags & IB_SEND_INLINE)
		return take_kernel_inline(sq, wqe, wr);
	return take_list(sq, wqe, wr->sg_list, wr->num_sge);
}

int rdmap_sq_post(struct rdmap_sq *sq, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	unsigned long flags;
	int err = 0;
	u32 head;

	spin_lock_irqsave(&sq->post_lock, flags);
	for (head = sq->head; wr; wr = wr->next, head++) {
		/* Pairs with the release in free_oldest(). */
		if (head - smp_load_acquire(&sq->tail) == sq->mask)
			err = -ENOMEM;
		else if (!from_kernel(sq, rdmap_sq_at(sq, head), wr))
			err = -EINVAL;
		if (err) {
			*bad = wr;
			break;
		}
	}
	/* Pairs with rdmap_sq_head(). */
	smp_store_release(&sq->head, head);
	spin_unlock_irqrestore(&sq->post_lock, flags);
	return err;
}

/* The process may be changing @slot, so whatever is checked is read once. */
static bool from_process(const struct rdmap_sq *sq, struct rdmap_wqe *wqe,
			 const struct rxe_send_wqe *slot)
{
	u32 count = READ_ONCE(slot->dma.num_sge), length = READ_ONCE(slot->dma.length);

	wqe->wr_id = slot->wr.wr_id;
	wqe->opcode = READ_ONCE(slot->wr.opcode);
	wqe->flags = READ_ONCE(slot->wr.send_flags);
	wqe->immediate = slot->wr.ex.imm_data;
	wqe->rkey = slot->wr.wr.rdma.rkey;
	wqe->remote_addr = slot->wr.wr.rdma.remote_addr;
	wqe->status = IB_WC_SUCCESS;
	wqe->vendor_err = 0;
	wqe->length = 0;
	wqe->awaits_response = false;
	if (operation(wqe->opcode)->kernel_only)
		return false;
	if (wqe->opcode == IB_WR_LOCAL_INV)
		return true;
	if (operation(wqe->opcode)->payload == ORIGINAL_VALUE) {
		wqe->rkey = slot->wr.wr.atomic.rkey;
		wqe->compare_add = slot->wr.wr.atomic.compare_add;
		wqe->swap = slot->wr.wr.atomic.swap;
	}
	/* ibv_wr_set_inline_data() sets no flag: it leaves a length without a list. */
	if (length && !count)
		wqe->flags |= IB_SEND_INLINE;
	if (!(wqe->flags & IB_SEND_INLINE))
		return take_list(sq, wqe, slot->dma.sge, count);
	if (length > sq->max_inline)
		return false;
	memcpy(wqe->sge, slot->dma.inline_data, length);
	return set_length(wqe, length);
}

__flatten void rdmap_sq_import(struct rdmap_sq *sq)
{
	u32 head = sq->head, posted, full;

	if (!sq->ring.shared)
		return;
	posted = rdmap_ring_head(&sq->ring);
	/* Pairs with the release in free_oldest(). */
	full = smp_load_acquire(&sq->tail) + sq->mask;
	for (; (head & sq->mask) != posted && head != full; head++) {
		struct rdmap_wqe *wqe = rdmap_sq_at(sq, head);

		if (!from_process(sq, wqe, rdmap_ring_slot(&sq->ring, head)))
			wqe->status = IB_WC_LOC_QP_OP_ERR;
	}
	/* Pairs with rdmap_sq_head(). */
	smp_store_release(&sq->head, head);
}

static void free_oldest(struct rdmap_sq *sq)
{
	/* Pairs with the acquire of whoever fills the slot next. */
	smp_store_release(&sq->tail, sq->tail + 1);
	if (sq->ring.shared)
		rdmap_ring_set_tail(&sq->ring, sq->tail);
}

static int report_oldest(struct rdmap_qp *qp, const struct rdmap_wqe *wqe)
{
	const struct ib_wc wc = {
		.wr_id = wqe->wr_id,
		.status = wqe->status,
		.opcode = operation(wqe->opcode)->completion,
		.vendor_err = wqe->vendor_err,
		.byte_len = wqe->length,
		.qp = &qp->ibqp,
	};

	/* Whoever sees the completion must find the slot free, and may fill it at once. */
	free_oldest(&qp->sq);
	return rdmap_cq_add(qp->ibqp.send_cq, &wc, false);
}

int rdmap_sq_retire(struct rdmap_qp *qp, u64 sent)
{
	struct rdmap_sq *sq = &qp->sq;
	int fault = 0;

	while (!fault && sq->tail != sq->next) {
		const struct rdmap_wqe *wqe = rdmap_sq_at(sq, sq->tail);

		if (wqe->status || wqe->awaits_response || wqe->end > sent)
			break;
		if (sq->signal_all || wqe->flags & IB_SEND_SIGNALED)
			fault = report_oldest(qp, wqe);
		else
			free_oldest(sq);
	}
	return fault;
}

void rdmap_sq_flush(struct rdmap_qp *qp)
{
	struct rdmap_sq *sq = &qp->sq;

	rdmap_sq_import(sq);
	sq->next = rdmap_sq_head(sq);
	while (sq->tail != sq->next) {
		struct rdmap_wqe *wqe = rdmap_sq_at(sq, sq->tail);

		wqe->status = wqe->status ?: IB_WC_WR_FLUSH_ERR;
		report_oldest(qp, wqe);
	}
}

void rdmap_sq_reset(struct rdmap_sq *sq)
{
	rdmap_sq_import(sq);
	sq->next = rdmap_sq_head(sq);
	WRITE_ONCE(sq->tail, sq->next);
	if (sq->ring.shared)
		rdmap_ring_set_tail(&sq->ring, sq->tail);
}
