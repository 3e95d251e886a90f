// SPDX-License-Identifier: GPL-2.0
/* Posts to the send queues of kernel QPs. wqe.h says how they are linked. */
#include <linux/unaligned.h>
#include "objects.h"

/* The first word of the doorbell has the opcode of the first WQE, and these. */
#define DOORBELL_FENCE		BIT(5)
#define DOORBELL_MEMFREE_COUNT	GENMASK(31, 24)
#define DOORBELL_MEMFREE_FIRST	GENMASK(23, 8)

/*
 * Each build_*() writes what follows the control segment and returns its end,
 * and may add to the draft. Or it returns NULL to refuse the request.
 */

enum transport { CONNECTED, DATAGRAM, SPECIAL };

static u32 address_of(const struct mthca_qp *qp, const void *at)
{
	return at - qp->base.buffer.cpu;
}

/* The last @bytes of a WQE's entry. */
static void *trailer_of(const struct mthca_qp *qp, const struct linof_mlx_draft *draft,
			size_t bytes)
{
	return (void *)draft->control + (1U << qp->base.sq.shift) - bytes;
}

/* The addresses of the gather list are the kernel's own. */
static noinline void *put_inline(struct mthca_qp *qp, const struct ib_send_wr *wr, __be32 *header)
{
	u64 length = linof_mlx_payload_length(wr);
	void *at = header + 1;

	if (length > qp->base.cap.max_inline_data)
		return NULL;
	if (!length)
		return header;
	*header = cpu_to_be32(LINOF_MLX_INLINE | length);
	for (int i = 0; i < wr->num_sge; at += wr->sg_list[i++].length)
		memcpy(at, (void *)(uintptr_t)wr->sg_list[i].addr, wr->sg_list[i].length);
	return PTR_ALIGN(at, LINOF_MLX_WQE_UNIT);
}

static __always_inline void *put_gather(void *at, const struct ib_send_wr *wr)
{
	return linof_mlx_put_list(at, wr->sg_list, wr->num_sge);
}

static __always_inline void *put_payload(struct mthca_qp *qp, const struct ib_send_wr *wr, void *at)
{
	return wr->send_flags & IB_SEND_INLINE ? put_inline(qp, wr, at) : put_gather(at, wr);
}

static __always_inline void *build_connected(struct mthca_qp *qp, const struct ib_send_wr *wr,
					     struct linof_mlx_draft *draft)
{
	void *at = draft->control + 1;

	switch (linof_mlx_put_operation(wr, draft, &at)) {
	case LINOF_MLX_REST_PAYLOAD:
		return put_payload(qp, wr, at);
	case LINOF_MLX_REST_LIST:
		return put_gather(at, wr);
	default:
		return NULL;
	}
}

static __always_inline void put_av(struct mthca_qp *qp, const struct linof_mlx_av *av,
				   struct linof_mlx_draft *draft, enum mthca_format format)
{
	struct linof_mlx_av *copy = (void *)(draft->control + 1);

	if (format == MTHCA_TAVOR_FORMAT) {
		struct mthca_tavor_av_pointer *pointer = (void *)copy;

		copy = trailer_of(qp, draft, sizeof(*copy));
		*pointer = (struct mthca_tavor_av_pointer){
			.lkey = cpu_to_be32(qp->region.key),
			.address = cpu_to_be64(address_of(qp, copy)),
		};
	}
	*copy = *av;
}

static __always_inline void *build_datagram(struct mthca_qp *qp, const struct ib_send_wr *wr,
					    struct linof_mlx_draft *draft, enum mthca_format format)
{
	struct linof_mlx_datagram_seg *seg = (void *)(draft->control + 1);

	draft->opcode = LINOF_MLX_OP_SEND;
	if (unlikely(wr->opcode != IB_WR_SEND)) {
		if (wr->opcode != IB_WR_SEND_WITH_IMM)
			return linof_mlx_put_drain(&qp->base, seg);
		draft->opcode = LINOF_MLX_OP_SEND_IMMEDIATE;
		draft->immediate = wr->ex.imm_data;
	}
	if (format == MTHCA_MEMFREE_FORMAT && (wr->send_flags & IB_SEND_IP_CSUM))
		draft->flags |= LINOF_MLX_FLAG_CHECKSUMS;
	put_av(qp, &to_linof_mlx_ah(ud_wr(wr)->ah)->av, draft, format);
	return put_payload(qp, wr, linof_mlx_put_destination(seg, ud_wr(wr)));
}

static __always_inline void *build_special(struct mthca_qp *qp, const struct ib_send_wr *wr,
					   struct linof_mlx_draft *draft)
{
	void *copy = trailer_of(qp, draft, MTHCA_HEADER_ROOM);
	struct linof_mlx_special_send send;
	struct ib_sge headers;

	if (!linof_mlx_special_send(&qp->base, wr, &send))
		return NULL;
	draft->opcode = send.opcode;
	draft->flags = (draft->flags & MTHCA_FLAG_COMPLETE) | send.flags;
	draft->immediate = send.immediate;
	memcpy(copy, send.headers, send.header_bytes);
	headers = (struct ib_sge){ address_of(qp, copy), send.header_bytes, qp->region.key };
	return linof_mlx_put_icrc(put_gather(linof_mlx_put_list(draft->control + 1, &headers, 1),
					     wr));
}

static __always_inline int post_one(struct mthca_qp *qp, const struct ib_send_wr *wr, u32 first,
				    enum transport transport, enum mthca_format format)
{
	struct linof_mlx_ring *sq = &qp->base.sq;
	u32 index = sq->head;
	struct linof_mlx_draft draft = { .control = linof_mlx_ring_entry(sq, index) };
	int err = linof_mlx_ring_admit(sq, &wr->num_sge);
	struct linof_mlx_control_seg *before;
	void *end;
	u32 size;

	if (err)
		return err;
	draft.flags = MTHCA_FLAG_ALWAYS |
		      (wr->send_flags & IB_SEND_SIGNALED ? MTHCA_FLAG_COMPLETE : 0) |
		      (wr->send_flags & IB_SEND_SOLICITED ? LINOF_MLX_FLAG_SOLICITED : 0);
	if (transport == CONNECTED)
		end = build_connected(qp, wr, &draft);
	else if (transport == DATAGRAM)
		end = build_datagram(qp, wr, &draft, format);
	else
		end = build_special(qp, wr, &draft);
	if (unlikely(!end))
		return -EINVAL;

	if (format == MTHCA_TAVOR_FORMAT) {
		draft.control->opcode = 0;
		draft.control->size = 0;
	}
	draft.control->flags = cpu_to_be32(draft.flags);
	draft.control->immediate = draft.immediate;
	linof_mlx_ring_push(sq, wr->wr_id);

	size = (u32)(end - (void *)draft.control) / LINOF_MLX_WQE_UNIT;
	if (wr->send_flags & IB_SEND_FENCE)
		size |= LINOF_MLX_SIZE_FENCE;
	if (format == MTHCA_MEMFREE_FORMAT || index == first)
		size |= MTHCA_LINK_HAS_DOORBELL;
	before = linof_mlx_ring_entry(sq, index - 1);
	before->opcode = cpu_to_be32(address_of(qp, draft.control) | draft.opcode);
	dma_wmb();
	WRITE_ONCE(before->size, cpu_to_be32(size));
	return 0;
}

/*
 * Announces the WQEs from @first to the head. @link is the one that leads to the
 * first, as it was written: a chain that fills the ring has since replaced it.
 */
static __always_inline void announce(struct mthca_qp *qp, u32 first, u64 link,
				     enum mthca_format format)
{
	u32 head = qp->base.sq.head, word = upper_32_bits(link), size = lower_32_bits(link);

	if (linof_mlx_stopping(qp->base.card))
		return;
	if (format == MTHCA_MEMFREE_FORMAT) {
		word = FIELD_PREP(DOORBELL_MEMFREE_COUNT, head - first) |
		       FIELD_PREP(DOORBELL_MEMFREE_FIRST, first) | (word & LINOF_MLX_OPCODE);
		linof_mlx_publish_count(qp->sq_record.cpu, head);
	}
	if (size & LINOF_MLX_SIZE_FENCE)
		word |= DOORBELL_FENCE;
	mthca_ring(card_to_mthca(qp->base.card), MTHCA_SEND_DOORBELL, word,
		   FIELD_PREP(MTHCA_DOORBELL_QUEUE, qp->base.profile.qpn) |
		   (size & LINOF_MLX_SIZE_UNITS));
}

/* Posts as much of a chain as one doorbell can announce, and leaves the rest in @chain. */
static __always_inline int post_burst(struct mthca_qp *qp, const struct ib_send_wr **chain,
				      enum transport transport, enum mthca_format format)
{
	struct linof_mlx_ring *sq = &qp->base.sq;
	const struct ib_send_wr *wr = *chain;
	u32 first = sq->head;
	u64 link = 0;
	int err;

	do {
		err = post_one(qp, wr, first, transport, format);
		if (unlikely(err))
			break;
		if (!link)
			link = get_unaligned_be64(linof_mlx_ring_entry(sq, first - 1));
		wr = wr->next;
	} while (wr && (format == MTHCA_TAVOR_FORMAT ||
			sq->head - first < FIELD_MAX(DOORBELL_MEMFREE_COUNT)));
	if (likely(link))
		announce(qp, first, link, format);
	*chain = wr;
	return err;
}

static __always_inline int post_chain(struct ib_qp *ibqp, const struct ib_send_wr *wr,
				      const struct ib_send_wr **bad_wr, enum transport transport,
				      enum mthca_format format)
{
	struct mthca_qp *qp = to_mthca_qp(ibqp);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&qp->base.sq.lock, flags);
	while (wr && !err)
		err = post_burst(qp, &wr, transport, format);
	if (unlikely(err))
		*bad_wr = wr;
	if (linof_mlx_failed(qp->base.card))
		linof_mlx_cq_wake(to_linof_mlx_cq(ibqp->send_cq));
	spin_unlock_irqrestore(&qp->base.sq.lock, flags);
	return err;
}

/* Each kind of QP has a loop of its own, in which nothing asks for the kind or the card again. */
static __always_inline int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
				     const struct ib_send_wr **bad_wr, enum mthca_format format)
{
	if (ibqp->qp_type == IB_QPT_UD)
		return post_chain(ibqp, wr, bad_wr, DATAGRAM, format);
	if (likely(ibqp->qp_type >= IB_QPT_RC))
		return post_chain(ibqp, wr, bad_wr, CONNECTED, format);
	return post_chain(ibqp, wr, bad_wr, SPECIAL, format);
}

int mthca_tavor_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad_wr)
{
	return post_send(ibqp, wr, bad_wr, MTHCA_TAVOR_FORMAT);
}

int mthca_memfree_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			    const struct ib_send_wr **bad_wr)
{
	return post_send(ibqp, wr, bad_wr, MTHCA_MEMFREE_FORMAT);
}
