// SPDX-License-Identifier: GPL-2.0
/* The life of a shared receive queue, and the list of its free WQEs. */
#include "verbs.h"

void linof_mlx_srq_clear(struct linof_mlx_srq *srq, u32 link_shift, u32 link_flags)
{
	u32 segments = (1U << srq->shift) / sizeof(struct linof_mlx_data_seg) - 1;

	for (u32 index = 0; index < srq->size; index++) {
		struct linof_mlx_srq_wqe *wqe = linof_mlx_srq_wqe(srq, index);

		wqe->link = cpu_to_be32((index + 1) % srq->size << link_shift | link_flags);
		for (u32 i = 0; i < segments; i++)
			linof_mlx_end_scatter(&wqe->scatter[i]);
	}
	srq->first_free = 0;
	srq->last_free = srq->size - 1;
}
EXPORT_SYMBOL_GPL(linof_mlx_srq_clear);

int linof_mlx_srq_alloc(struct linof_mlx_srq *srq, u32 link_shift, u32 link_flags)
{
	int err;

	srq->slots = kvcalloc(srq->size, sizeof(*srq->slots), GFP_KERNEL);
	if (!srq->slots)
		return -ENOMEM;
	err = linof_mlx_buffer_alloc(to_linof_mlx(srq->ibsrq.device), &srq->buffer,
				     (size_t)srq->size << srq->shift);
	if (err)
		return err;
	srq->entries = srq->buffer.cpu;
	linof_mlx_srq_clear(srq, link_shift, link_flags);
	return 0;
}
EXPORT_SYMBOL_GPL(linof_mlx_srq_alloc);

bool linof_mlx_srq_retire(struct linof_mlx_srq *srq, u32 index, u32 link, u64 *wr_id)
{
	bool posted;

	lockdep_assert_irqs_disabled();
	spin_lock(&srq->lock);
	posted = index < srq->size && srq->slots[index].posted;
	if (likely(posted)) {
		*wr_id = srq->slots[index].wr_id;
		srq->slots[index].posted = false;
		linof_mlx_srq_wqe(srq, srq->last_free)->link = cpu_to_be32(link);
		srq->last_free = index;
	}
	spin_unlock(&srq->lock);
	return posted;
}
EXPORT_SYMBOL_GPL(linof_mlx_srq_retire);

static int give_to_card(struct linof_mlx *card, struct linof_mlx_srq *srq, struct ib_udata *udata)
{
	u8 context[LINOF_MLX_QUEUE_CONTEXT_SIZE] __aligned(8) = {};

	card->verbs->srq->encode(srq, mlx_uar_of(card, udata), context);
	return mlx_reply_number(udata, srq->sink.number) ?:
	       linof_mlx_run(card, .op = LINOF_MLX_SW2HW_SRQ, .in_mod = srq->sink.number,
			     .in = context, .in_len = sizeof(context));
}

static void release(struct linof_mlx *card, struct linof_mlx_srq *srq)
{
	card->verbs->srq->put_memory(srq);
	linof_mlx_buffer_free(card, &srq->buffer);
	kvfree(srq->slots);
	linof_mlx_pool_put(card, &card->srqs, srq->sink.number);
}

static int create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	const struct ib_device_attr *limits = &ibsrq->device->attrs;
	struct linof_mlx *card = to_linof_mlx(ibsrq->device);
	struct linof_mlx_srq *srq = to_linof_mlx_srq(ibsrq);
	int err;

	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (init->attr.max_wr > limits->max_srq_wr || init->attr.max_sge > limits->max_srq_sge)
		return linof_mlx_refuse(card, "the SRQ or its scatter list is too long");

	/* User space works out the same sizes. */
	srq->size = roundup_pow_of_two(init->attr.max_wr + 1);
	srq->max_sge = init->attr.max_sge;
	srq->shift = order_base_2(struct_size_t(struct linof_mlx_srq_wqe, scatter,
						srq->max_sge ?: 1));
	srq->sink.kind = LINOF_MLX_SINK_SRQ;
	srq->sink.owner.srq = ibsrq;
	spin_lock_init(&srq->lock);

	err = linof_mlx_pool_get(card, &card->srqs, &srq->sink.number);
	if (err)
		return err;
	err = card->verbs->srq->get_memory(srq, init->attr.max_wr, udata) ?:
	      linof_mlx_sink_add(&card->sinks, &srq->sink);
	if (err)
		goto release;
	init->attr.max_wr = srq->size - 1;
	err = give_to_card(card, srq, udata);
	if (!err)
		return 0;

	linof_mlx_sink_remove(&card->sinks, &srq->sink);
release:
	release(card, srq);
	return err;
}

static int destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct linof_mlx *card = to_linof_mlx(ibsrq->device);
	struct linof_mlx_srq *srq = to_linof_mlx_srq(ibsrq);

	mlx_take_back(card, LINOF_MLX_HW2SW_SRQ, srq->sink.number);
	linof_mlx_sink_remove(&card->sinks, &srq->sink);
	release(card, srq);
	return 0;
}

static int modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		      struct ib_udata *udata)
{
	struct linof_mlx *card = to_linof_mlx(ibsrq->device);
	struct linof_mlx_srq *srq = to_linof_mlx_srq(ibsrq);

	if (mask & ~IB_SRQ_LIMIT)
		return linof_mlx_refuse(card, "only an SRQ's limit can change");
	if (!mask)
		return 0;
	if (attr->srq_limit >= srq->size)
		return linof_mlx_refuse(card, "the limit is more than the SRQ holds");
	return linof_mlx_run(card, .op = LINOF_MLX_ARM_SRQ, .in_mod = srq->sink.number,
			     .param = attr->srq_limit);
}

static int query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct linof_mlx *card = to_linof_mlx(ibsrq->device);
	struct linof_mlx_srq *srq = to_linof_mlx_srq(ibsrq);
	u8 context[LINOF_MLX_QUEUE_CONTEXT_SIZE] __aligned(8);
	int err;

	err = linof_mlx_run(card, .op = LINOF_MLX_QUERY_SRQ, .in_mod = srq->sink.number,
			    .out = context, .out_len = sizeof(context));
	if (err)
		return err;
	*attr = (struct ib_srq_attr){
		.max_wr = srq->size - 1,
		.max_sge = srq->max_sge,
		.srq_limit = card->verbs->srq->decode_limit(srq, context),
	};
	return 0;
}

const struct ib_device_ops mlx_srq_ops = {
	.create_srq = create_srq,
	.destroy_srq = destroy_srq,
	.modify_srq = modify_srq,
	.query_srq = query_srq,
};
