// SPDX-License-Identifier: GPL-2.0
/* Posts to the send queues of kernel QPs. wqe.h gives the order of the writes. */
#include <linux/io.h>
#include "objects.h"
#include "wqe.h"

/*
 * Each build_*() writes what follows the control segment and returns its end,
 * and may add to the draft. Or it returns NULL to refuse the request, and has
 * then touched no block but the first.
 */

enum format { CONNECTED, DATAGRAM, SPECIAL };

/* Copies @length bytes from a gather list whose addresses are the kernel's own. */
static void put_inline(void *at, const struct ib_sge *sge, u32 length)
{
	u32 taken = 0;

	while (length) {
		__be32 *header = at;
		u32 room = MLX4_WQE_BLOCK - (uintptr_t)at % MLX4_WQE_BLOCK - sizeof(*header);
		u32 bytes = min(length, room);
		void *end = at + sizeof(*header) + bytes;

		for (at = header + 1; at < end;) {
			u32 piece = min_t(u32, end - at, sge->length - taken);

			memcpy(at, (void *)(uintptr_t)sge->addr + taken, piece);
			at += piece;
			taken += piece;
			if (taken == sge->length) {
				sge++;
				taken = 0;
			}
		}
		dma_wmb();
		*header = cpu_to_be32(LINOF_MLX_INLINE | bytes);
		length -= bytes;
	}
}

static noinline void *put_inline_payload(struct mlx4_qp *qp, const struct ib_send_wr *wr,
					 void *wqe, void *at)
{
	u64 length = linof_mlx_payload_length(wr);

	if (length > qp->base.cap.max_inline_data)
		return NULL;
	put_inline(at, wr->sg_list, length);
	return wqe + mlx4_inline_end(at - wqe, length);
}

static __always_inline void *put_payload(struct mlx4_qp *qp, const struct ib_send_wr *wr,
					 struct linof_mlx_draft *draft, void *at)
{
	if (wr->send_flags & IB_SEND_INLINE)
		return put_inline_payload(qp, wr, draft->control, at);
	return mlx4_put_gather(at, wr);
}

static __always_inline void *build_masked_atomic(const struct ib_atomic_wr *wr,
						 struct linof_mlx_draft *draft)
{
	void *at = draft->control + 1;

	if (wr->wr.num_sge != 1)
		return NULL;
	if (wr->wr.opcode == IB_WR_MASKED_ATOMIC_FETCH_AND_ADD) {
		draft->opcode = LINOF_MLX_OP_MASKED_FETCH_ADD;
		at = linof_mlx_put_atomic(at, wr, wr->compare_add, wr->compare_add_mask);
	} else {
		draft->opcode = LINOF_MLX_OP_MASKED_COMPARE_SWAP;
		at = linof_mlx_put_atomic(at, wr, wr->swap, wr->compare_add);
		at = linof_mlx_put_operands(at, wr->swap_mask, wr->compare_add_mask);
	}
	return mlx4_put_gather(at, &wr->wr);
}

static void *put_register(struct mlx4_register_seg *seg, const struct ib_reg_wr *wr)
{
	const struct ib_mr *mr = wr->mr;

	*seg = (struct mlx4_register_seg){
		.rights = cpu_to_be32(FIELD_PREP(MLX4_REGISTER_RIGHTS,
						 linof_mlx_rights(wr->access))),
		.key = cpu_to_be32(wr->key),
		.page_list = cpu_to_be64(to_mlx4_fast_mr(wr->mr)->page_list_dma),
		.iova = cpu_to_be64(mr->iova),
		.length = cpu_to_be64(mr->length),
		.page_shift = cpu_to_be32(__ffs(mr->page_size)),
	};
	return seg + 1;
}

static void *put_invalidate(struct mlx4_invalidate_seg *seg, u32 key)
{
	*seg = (struct mlx4_invalidate_seg){ .key = cpu_to_be32(key) };
	return seg + 1;
}

/* The requests that InfiniHost lacks. */
static __always_inline void *build_extension(struct mlx4_qp *qp, const struct ib_send_wr *wr,
					     struct linof_mlx_draft *draft)
{
	void *at = draft->control + 1;

	switch (wr->opcode) {
	case IB_WR_SEND_WITH_INV:
		draft->opcode = LINOF_MLX_OP_SEND_INVALIDATE;
		draft->immediate = cpu_to_be32(wr->ex.invalidate_rkey);
		return put_payload(qp, wr, draft, at);
	case IB_WR_REG_MR:
		draft->opcode = LINOF_MLX_OP_REGISTER;
		draft->flags |= MLX4_FLAG_STRONG_ORDER;
		return put_register(at, reg_wr(wr));
	case IB_WR_LOCAL_INV:
		draft->opcode = LINOF_MLX_OP_INVALIDATE;
		draft->flags |= MLX4_FLAG_STRONG_ORDER;
		return put_invalidate(at, wr->ex.invalidate_rkey);
	case IB_WR_MASKED_ATOMIC_CMP_AND_SWP:
	case IB_WR_MASKED_ATOMIC_FETCH_AND_ADD:
		return build_masked_atomic(atomic_wr(wr), draft);
	default:
		return NULL;
	}
}

static __always_inline void *build_connected(struct mlx4_qp *qp, const struct ib_send_wr *wr,
					     struct linof_mlx_draft *draft)
{
	void *at = draft->control + 1;

	switch (linof_mlx_put_operation(wr, draft, &at)) {
	case LINOF_MLX_REST_PAYLOAD:
		return put_payload(qp, wr, draft, at);
	case LINOF_MLX_REST_LIST:
		return mlx4_put_gather(at, wr);
	default:
		return build_extension(qp, wr, draft);
	}
}

static void *put_destination(struct linof_mlx_datagram_seg *seg, const struct ib_ud_wr *wr)
{
	seg->av = to_linof_mlx_ah(wr->ah)->av;
	return linof_mlx_put_destination(seg, wr);
}

static __always_inline void *build_lso(struct mlx4_qp *qp, const struct ib_ud_wr *wr,
				       struct linof_mlx_draft *draft)
{
	__be32 *lso = put_destination((void *)(draft->control + 1), wr);
	size_t bytes = ALIGN(sizeof(*lso) + (size_t)(u32)wr->hlen, LINOF_MLX_WQE_UNIT);
	void *end;

	if (MLX4_WQE_BLOCK + bytes + wr->wr.num_sge * LINOF_MLX_WQE_UNIT > qp->max_send_bytes)
		return NULL;
	draft->opcode = LINOF_MLX_OP_LSO | (bytes > MLX4_WQE_BLOCK ? MLX4_OPCODE_LONG_LSO_HEADER : 0);
	end = mlx4_put_gather((void *)lso + bytes, &wr->wr);
	memcpy(lso + 1, wr->header, wr->hlen);
	dma_wmb();
	*lso = cpu_to_be32(FIELD_PREP(MLX4_LSO_MSS, wr->mss) |
			   FIELD_PREP(MLX4_LSO_HEADER_BYTES, wr->hlen));
	return end;
}

static __always_inline void *build_datagram(struct mlx4_qp *qp, const struct ib_send_wr *wr,
					    struct linof_mlx_draft *draft)
{
	struct linof_mlx_datagram_seg *seg = (void *)(draft->control + 1);

	if (wr->send_flags & IB_SEND_IP_CSUM)
		draft->flags |= LINOF_MLX_FLAG_CHECKSUMS;
	draft->opcode = LINOF_MLX_OP_SEND;
	if (likely(wr->opcode == IB_WR_SEND))
		return put_payload(qp, wr, draft, put_destination(seg, ud_wr(wr)));
	if (wr->opcode == IB_WR_LSO)
		return build_lso(qp, ud_wr(wr), draft);
	if (wr->opcode == IB_WR_SEND_WITH_IMM) {
		draft->opcode = LINOF_MLX_OP_SEND_IMMEDIATE;
		draft->immediate = wr->ex.imm_data;
		return put_payload(qp, wr, draft, put_destination(seg, ud_wr(wr)));
	}
	return linof_mlx_put_drain(&qp->base, seg);
}

static void *build_special(struct mlx4_qp *qp, const struct ib_send_wr *wr,
			   struct linof_mlx_draft *draft)
{
	struct linof_mlx_special_send send;
	struct linof_mlx_data_seg *payload;
	struct ib_sge headers;
	void *end;

	if (!linof_mlx_special_send(&qp->base, wr, &send))
		return NULL;
	draft->opcode = send.opcode;
	draft->flags = (draft->flags & MLX4_FLAG_COMPLETE) | send.flags;
	draft->immediate = send.immediate;
	headers = (struct ib_sge){ (uintptr_t)send.headers, send.header_bytes };

	payload = (void *)draft->control + mlx4_inline_end(sizeof(*draft->control), headers.length);
	end = linof_mlx_put_icrc(payload + wr->num_sge);
	mlx4_put_gather(payload, wr);
	put_inline(draft->control + 1, &headers, headers.length);
	return end;
}

/* Only the blocks that the WQE's last use reached have lost their stamps. */
static void stamp(struct linof_mlx_control_seg *control)
{
	u32 bytes = be32_get_bits(control->size, LINOF_MLX_SIZE_UNITS) * LINOF_MLX_WQE_UNIT;

	for (u32 at = MLX4_WQE_BLOCK; at < bytes; at += MLX4_WQE_BLOCK)
		*(__be32 *)((void *)control + at) = MLX4_WQE_STAMP;
}

/* Makes every WQE look as if it were left from the lap before the first. */
void mlx4_sq_clear(struct linof_mlx_ring *sq)
{
	for (u32 index = 0; index <= sq->mask; index++) {
		__be32 *wqe = linof_mlx_ring_entry(sq, index);

		*(struct linof_mlx_control_seg *)wqe = (struct linof_mlx_control_seg){
			.opcode = cpu_to_be32(MLX4_OPCODE_ODD_LAP),
		};
		for (u32 at = MLX4_WQE_BLOCK; at < 1U << sq->shift; at += MLX4_WQE_BLOCK)
			wqe[at / sizeof(*wqe)] = MLX4_WQE_STAMP;
	}
}

static __always_inline int post_one(struct mlx4_qp *qp, const struct ib_send_wr *wr,
				    enum format format)
{
	struct linof_mlx_ring *sq = &qp->base.sq;
	u32 index = sq->head;
	struct linof_mlx_draft draft = {
		.control = linof_mlx_ring_entry(sq, index),
		.flags = qp->send_flags,
	};
	void *end;

	if (unlikely(linof_mlx_ring_full(sq)))
		return -ENOMEM;
	if (unlikely((u32)wr->num_sge > sq->max_sge))
		return -EINVAL;
	if (wr->send_flags & IB_SEND_SIGNALED)
		draft.flags = MLX4_FLAG_COMPLETE;
	if (wr->send_flags & IB_SEND_SOLICITED)
		draft.flags |= LINOF_MLX_FLAG_SOLICITED;
	if (format == CONNECTED)
		end = build_connected(qp, wr, &draft);
	else if (format == DATAGRAM)
		end = build_datagram(qp, wr, &draft);
	else
		end = build_special(qp, wr, &draft);
	if (unlikely(!end))
		return -EINVAL;

	draft.control->size =
		cpu_to_be32((u32)(end - (void *)draft.control) / LINOF_MLX_WQE_UNIT |
			    (wr->send_flags & IB_SEND_FENCE ? LINOF_MLX_SIZE_FENCE : 0));
	draft.control->flags = cpu_to_be32(draft.flags);
	draft.control->immediate = draft.immediate;
	linof_mlx_ring_push(sq, wr->wr_id);
	/* The spare WQEs are those beyond the capacity, so this one is free. */
	stamp(linof_mlx_ring_entry(sq, index - sq->capacity));

	if (index & (sq->mask + 1))
		draft.opcode |= MLX4_OPCODE_ODD_LAP;
	dma_wmb();
	WRITE_ONCE(draft.control->opcode, cpu_to_be32(draft.opcode));
	return 0;
}

static __always_inline int post_chain(struct mlx4_qp *qp, const struct ib_send_wr *first,
				      const struct ib_send_wr **bad_wr, enum format format)
{
	const struct ib_send_wr *wr;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&qp->base.sq.lock, flags);
	for (wr = first; wr; wr = wr->next) {
		err = post_one(qp, wr, format);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	if (linof_mlx_stopping(qp->base.card))
		linof_mlx_cq_wake(to_linof_mlx_cq(qp->base.ibqp.send_cq));
	else if (likely(wr != first))
		writel(qp->doorbell_value, qp->doorbell);
	spin_unlock_irqrestore(&qp->base.sq.lock, flags);
	return err;
}

/* Each kind of QP has a loop of its own, in which nothing asks for the kind again. */
static noinline int post_connected(struct mlx4_qp *qp, const struct ib_send_wr *wr,
				   const struct ib_send_wr **bad_wr)
{
	return post_chain(qp, wr, bad_wr, CONNECTED);
}

static noinline int post_datagram(struct mlx4_qp *qp, const struct ib_send_wr *wr,
				  const struct ib_send_wr **bad_wr)
{
	return post_chain(qp, wr, bad_wr, DATAGRAM);
}

static noinline int post_special(struct mlx4_qp *qp, const struct ib_send_wr *wr,
				 const struct ib_send_wr **bad_wr)
{
	return post_chain(qp, wr, bad_wr, SPECIAL);
}

int mlx4_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		   const struct ib_send_wr **bad_wr)
{
	if (ibqp->qp_type == IB_QPT_UD)
		return post_datagram(to_mlx4_qp(ibqp), wr, bad_wr);
	if (ibqp->qp_type >= IB_QPT_RC)
		return post_connected(to_mlx4_qp(ibqp), wr, bad_wr);
	return post_special(to_mlx4_qp(ibqp), wr, bad_wr);
}
