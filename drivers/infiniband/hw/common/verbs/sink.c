// SPDX-License-Identifier: GPL-2.0
/* Carries the events of QPs, CQs and SRQs from the interrupt to their handlers. */
#include <linof/mlx_verbs.h>

/*
 * A row's index is its bit in a sink's @pending. Events that wait together are
 * delivered in the order of the rows, which is the order of an object's life.
 */
static const struct {
	u8 type;
	enum linof_mlx_sink_kind kind;
	enum ib_event_type event;
} events[] = {
	{ 0x02, LINOF_MLX_SINK_QP, IB_EVENT_COMM_EST },
	{ 0x01, LINOF_MLX_SINK_QP, IB_EVENT_PATH_MIG },
	{ 0x07, LINOF_MLX_SINK_QP, IB_EVENT_PATH_MIG_ERR },
	{ 0x03, LINOF_MLX_SINK_QP, IB_EVENT_SQ_DRAINED },
	{ 0x10, LINOF_MLX_SINK_QP, IB_EVENT_QP_REQ_ERR },
	{ 0x11, LINOF_MLX_SINK_QP, IB_EVENT_QP_ACCESS_ERR },
	{ 0x05, LINOF_MLX_SINK_QP, IB_EVENT_QP_FATAL },
	{ 0x13, LINOF_MLX_SINK_QP, IB_EVENT_QP_LAST_WQE_REACHED },
	{ 0x04, LINOF_MLX_SINK_CQ, IB_EVENT_CQ_ERR },
	{ 0x14, LINOF_MLX_SINK_SRQ, IB_EVENT_SRQ_LIMIT_REACHED },
	{ 0x12, LINOF_MLX_SINK_SRQ, IB_EVENT_SRQ_ERR },
};

static void call_handler(const struct linof_mlx_sink *sink, enum ib_event_type type)
{
	struct ib_event event = { .event = type };
	void (*handler)(struct ib_event *event, void *context);
	void *context;

	switch (sink->kind) {
	case LINOF_MLX_SINK_QP:
		event.element.qp = sink->owner.qp;
		event.device = sink->owner.qp->device;
		handler = sink->owner.qp->event_handler;
		context = sink->owner.qp->qp_context;
		break;
	case LINOF_MLX_SINK_CQ:
		event.element.cq = sink->owner.cq;
		event.device = sink->owner.cq->device;
		handler = sink->owner.cq->event_handler;
		context = sink->owner.cq->cq_context;
		break;
	default:
		event.element.srq = sink->owner.srq;
		event.device = sink->owner.srq->device;
		handler = sink->owner.srq->event_handler;
		context = sink->owner.srq->srq_context;
	}
	if (handler)
		handler(&event, context);
}

static void deliver(struct work_struct *work)
{
	struct linof_mlx_sink *sink = container_of(work, struct linof_mlx_sink, work);
	unsigned long pending = xchg(&sink->pending, 0);
	unsigned int row;

	for_each_set_bit(row, &pending, ARRAY_SIZE(events))
		call_handler(sink, events[row].event);
}

void linof_mlx_sink_raise(struct linof_mlx_sink *sink, enum ib_event_type event)
{
	for (unsigned int row = 0; row < ARRAY_SIZE(events); row++)
		if (events[row].event == event && !test_and_set_bit(row, &sink->pending))
			queue_work(system_dfl_wq, &sink->work);
}

static void raise_by_number(struct linof_mlx_sinks *sinks, enum linof_mlx_sink_kind kind,
			    u32 number, enum ib_event_type event)
{
	struct linof_mlx_sink *sink;
	unsigned long flags;

	xa_lock_irqsave(&sinks->tables[kind], flags);
	/* An event may outlive its object. */
	sink = linof_mlx_sink_find(sinks, kind, number);
	if (sink)
		linof_mlx_sink_raise(sink, event);
	xa_unlock_irqrestore(&sinks->tables[kind], flags);
}

void linof_mlx_sinks_dispatch(struct linof_mlx_sinks *sinks, u8 type, u32 number)
{
	for (unsigned int row = 0; row < ARRAY_SIZE(events); row++)
		if (events[row].type == type)
			raise_by_number(sinks, events[row].kind, number, events[row].event);
}

int linof_mlx_sink_add(struct linof_mlx_sinks *sinks, struct linof_mlx_sink *sink)
{
	sink->pending = 0;
	INIT_WORK(&sink->work, deliver);
	return xa_insert_irq(&sinks->tables[sink->kind], sink->number & sinks->masks[sink->kind],
			     sink, GFP_KERNEL);
}

void linof_mlx_sink_remove(struct linof_mlx_sinks *sinks, struct linof_mlx_sink *sink)
{
	/* Events are raised under the table's lock, so none follows the erasure. */
	xa_erase_irq(&sinks->tables[sink->kind], sink->number & sinks->masks[sink->kind]);
	cancel_work_sync(&sink->work);
}

/* The arguments are the sizes of the card's tables, each a power of two. */
void linof_mlx_sinks_init(struct linof_mlx_sinks *sinks, u32 qps, u32 cqs, u32 srqs)
{
	for (int kind = 0; kind < LINOF_MLX_SINK_KINDS; kind++)
		xa_init_flags(&sinks->tables[kind], XA_FLAGS_LOCK_IRQ);
	sinks->masks[LINOF_MLX_SINK_QP] = qps - 1;
	sinks->masks[LINOF_MLX_SINK_CQ] = cqs - 1;
	sinks->masks[LINOF_MLX_SINK_SRQ] = srqs - 1;
}
