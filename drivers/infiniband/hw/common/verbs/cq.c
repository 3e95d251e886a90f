// SPDX-License-Identifier: GPL-2.0
/* The life of a completion queue, and its notifications. */
#include "verbs.h"

void linof_mlx_cq_init(struct linof_mlx_cq *cq, struct linof_mlx *card)
{
	cq->card = card;
	cq->arm_sequence = 1;
	cq->sink.kind = LINOF_MLX_SINK_CQ;
	cq->sink.owner.cq = &cq->ibcq;
	spin_lock_init(&cq->lock);
	mutex_init(&cq->resize_mutex);
	xa_init(&cq->qps);
	INIT_WORK(&cq->wake, mlx_cq_wake_work);
}
EXPORT_SYMBOL_GPL(linof_mlx_cq_init);

void mlx_cq_notify(struct linof_mlx_cq *cq)
{
	WRITE_ONCE(cq->armed, false);
	WRITE_ONCE(cq->arm_sequence, cq->arm_sequence + 1);
	if (cq->ibcq.comp_handler)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
}

/* The CQ lasts, since destroy_cq() waits for this interrupt. */
void linof_mlx_cq_completed(struct linof_mlx *card, u32 cqn)
{
	struct linof_mlx_sink *sink = linof_mlx_sink_find(&card->sinks, LINOF_MLX_SINK_CQ, cqn);

	if (sink)
		mlx_cq_notify(container_of(sink, struct linof_mlx_cq, sink));
}
EXPORT_SYMBOL_GPL(linof_mlx_cq_completed);

int mlx_cq_attach(struct linof_mlx_cq *cq, struct linof_mlx_qp *qp)
{
	return xa_err(xa_store(&cq->qps, qp->profile.qpn, qp, GFP_KERNEL));
}

/* Returns once no poller can hold the QP. It need not be attached. */
void mlx_cq_detach(struct linof_mlx_cq *cq, struct linof_mlx_qp *qp)
{
	xa_erase(&cq->qps, qp->profile.qpn);
	spin_lock_irq(&cq->lock);
	cq->recent_qp = NULL;
	spin_unlock_irq(&cq->lock);
}

void linof_mlx_cq_purge(struct linof_mlx_cq *cq, struct linof_mlx_qp *qp)
{
	guard(mutex)(&cq->resize_mutex);
	spin_lock_irq(&cq->lock);
	cq->card->verbs->cq->purge(cq, qp);
	if (qp->ibqp.send_cq == &cq->ibcq)
		linof_mlx_ring_restart(&qp->sq);
	if (qp->ibqp.recv_cq == &cq->ibcq)
		linof_mlx_ring_restart(&qp->rq);
	spin_unlock_irq(&cq->lock);
}
EXPORT_SYMBOL_GPL(linof_mlx_cq_purge);

/* The slots that hold @entries and the free one, or an error. */
static int slots_for(struct linof_mlx *card, u32 entries)
{
	if (!entries || entries >= card->caps.max_cqes)
		return linof_mlx_refuse(card, "the card has no CQ of this size");
	return roundup_pow_of_two(entries + 1);
}

static int give_to_card(struct linof_mlx_cq *cq, struct ib_udata *udata)
{
	u8 context[LINOF_MLX_QUEUE_CONTEXT_SIZE] __aligned(8) = {};

	cq->card->verbs->cq->encode(cq, mlx_uar_of(cq->card, udata), context);
	return mlx_reply_number(udata, cq->sink.number) ?:
	       linof_mlx_run(cq->card, .op = LINOF_MLX_SW2HW_CQ, .in_mod = cq->sink.number,
			     .in = context, .in_len = sizeof(context));
}

/* Afterwards no notification or event is running, and none can start. */
static void silence(struct linof_mlx_cq *cq)
{
	struct linof_mlx *card = cq->card;

	linof_mlx_sink_remove(&card->sinks, &cq->sink);
	/* Any event queue may name any CQ, if the card errs. */
	for (unsigned int i = 0; i < card->eq_count; i++)
		linof_mlx_eq_synchronize(&card->eqs[i]);
	disable_work_sync(&cq->wake);
}

static void release(struct linof_mlx_cq *cq)
{
	struct linof_mlx *card = cq->card;

	card->verbs->cq->put_memory(cq);
	linof_mlx_buffer_free(card, &cq->buffer);
	linof_mlx_pool_put(card, &card->cqs, cq->sink.number);
}

static int create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     struct uverbs_attr_bundle *bundle)
{
	struct ib_udata *udata = bundle ? &bundle->driver_udata : NULL;
	struct linof_mlx *card = to_linof_mlx(ibcq->device);
	struct linof_mlx_cq *cq = to_linof_mlx_cq(ibcq);
	int slots = slots_for(card, attr->cqe);
	int err;

	if (attr->flags)
		return -EOPNOTSUPP;
	if (slots < 0)
		return slots;
	linof_mlx_cq_init(cq, card);
	cq->eq = linof_mlx_comp_eq(card, attr->comp_vector % ibcq->device->num_comp_vectors);
	ibcq->cqe = slots - 1;

	err = linof_mlx_pool_get(card, &card->cqs, &cq->sink.number);
	if (err)
		return err;
	err = card->verbs->cq->get_memory(cq, slots, udata) ?:
	      linof_mlx_sink_add(&card->sinks, &cq->sink);
	if (err)
		goto release;
	err = give_to_card(cq, udata);
	if (!err)
		return 0;

	silence(cq);
release:
	release(cq);
	return err;
}

static int destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct linof_mlx_cq *cq = to_linof_mlx_cq(ibcq);

	/* ib_core has cancelled this work, but a late notification could queue it again. */
	if (mlx_is_polled_by_work(ibcq))
		disable_work_sync(&ibcq->work);
	mlx_take_back(cq->card, LINOF_MLX_HW2SW_CQ, cq->sink.number);
	silence(cq);
	release(cq);
	return 0;
}

int linof_mlx_cq_switch(struct linof_mlx_cq *cq, u8 modifier, const void *context)
{
	int err = linof_mlx_run(cq->card, .op = LINOF_MLX_MODIFY_CQ, .op_mod = modifier,
				.in_mod = cq->sink.number, .in = context,
				.in_len = LINOF_MLX_QUEUE_CONTEXT_SIZE);

	/* Entries that came since the host counted them get the same answer as those before. */
	return err == -ENOMEM ? -EINVAL : err;
}
EXPORT_SYMBOL_GPL(linof_mlx_cq_switch);

static u32 backlog(struct linof_mlx_cq *cq)
{
	u32 count;

	spin_lock_irq(&cq->lock);
	count = cq->card->verbs->cq->backlog(cq);
	spin_unlock_irq(&cq->lock);
	return count;
}

/* A process moves its waiting entries itself. */
static int resize_cq(struct ib_cq *ibcq, unsigned int entries, struct ib_udata *udata)
{
	struct linof_mlx_cq *cq = to_linof_mlx_cq(ibcq);
	int slots = slots_for(cq->card, entries);
	int err;

	if (slots < 0)
		return slots;
	guard(mutex)(&cq->resize_mutex);
	if (slots == ibcq->cqe + 1)
		return 0;
	if (!udata && backlog(cq) >= slots)
		return linof_mlx_refuse(cq->card, "the CQ holds more than that");
	err = cq->card->verbs->cq->resize(cq, slots, udata);
	if (!err)
		ibcq->cqe = slots - 1;
	return err;
}

COMPAT_ADAPT(create_cq, create_cq);
COMPAT_ADAPT(resize_user_cq, resize_cq);

const struct ib_device_ops mlx_cq_ops = {
	COMPAT_OP(create_cq, create_cq),
	.destroy_cq = destroy_cq,
	COMPAT_OP(resize_user_cq, resize_cq),
};
