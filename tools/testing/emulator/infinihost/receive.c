// SPDX-License-Identifier: GPL-2.0
/*
 * Receive queues and SRQs, which are linked lists. In Tavor mode software
 * announces WQEs by doorbell; a mem-free card reads their count from a record.
 */
#include "infinihost/infinihost.h"

#define TAVOR_SRQC_START 0x00	/* with the size of a WQE in its low bits */
#define MEM_FREE_SRQC_START 0x10

enum {
	TAVOR_SRQC_UNITS = FIELD(0x04, 5, 0),
	TAVOR_SRQC_PD = FIELD(0x08, 23, 0),
	TAVOR_SRQC_KEY = WORD(0x0c),
	TAVOR_SRQC_UAR = FIELD(0x10, 23, 0),
	TAVOR_SRQC_LIMIT = FIELD(0x14, 31, 16),

	MEM_FREE_SRQC_LOG_ENTRIES = FIELD(0x00, 27, 24),
	MEM_FREE_SRQC_NUMBER = FIELD(0x00, 23, 0),
	MEM_FREE_SRQC_KEY = WORD(0x04),
	MEM_FREE_SRQC_RECORD = WORD(0x08),
	MEM_FREE_SRQC_LOG_STRIDE = FIELD(0x0c, 31, 29),
	MEM_FREE_SRQC_UAR = FIELD(0x0c, 23, 0),
	MEM_FREE_SRQC_PD = FIELD(0x18, 23, 0),
	MEM_FREE_SRQC_LIMIT = FIELD(0x1c, 31, 16),
};

static enum mlx_status read_tavor_srq(struct mlx_command *command, struct ih_srq *srq)
{
	const u8 *context = command->input;
	u64 start = get_be64(context + TAVOR_SRQC_START);

	srq->srq.pd = get_field(context, TAVOR_SRQC_PD);
	srq->uar = get_field(context, TAVOR_SRQC_UAR);
	srq->queue.buffer = ih_make_buffer(ih_of_command(command), srq->srq.pd,
					   get_field(context, TAVOR_SRQC_KEY), start >> 32 << 32);
	srq->queue.shape.entries = BIT(IH_TAVOR_LOG_QUEUE_ENTRIES);
	srq->queue.shape.stride = get_field(context, TAVOR_SRQC_UNITS) * WQE_UNIT;
	if (srq->queue.shape.stride <= WQE_UNIT)
		return refuse(command, MLX_BAD_PARAMETER, "bad-context", "its WQEs are empty");
	return MLX_OK;
}

static enum mlx_status read_mem_free_srq(struct mlx_command *command, struct ih_srq *srq)
{
	struct ih_shape *shape = &srq->queue.shape;
	const u8 *context = command->input;

	srq->srq.pd = get_field(context, MEM_FREE_SRQC_PD);
	srq->uar = get_field(context, MEM_FREE_SRQC_UAR);
	srq->queue.buffer = ih_make_buffer(ih_of_command(command), srq->srq.pd,
					   get_field(context, MEM_FREE_SRQC_KEY),
					   get_be64(context + MEM_FREE_SRQC_START));
	shape->entries = BIT(get_field(context, MEM_FREE_SRQC_LOG_ENTRIES));
	shape->stride = WQE_UNIT << get_field(context, MEM_FREE_SRQC_LOG_STRIDE);
	/* The count has no limit here: Linux adds a spare WQE to the most, and rounds up. */
	if (shape->stride < WQE_ALIGNMENT ||
	    shape->stride > roundup(IH_MAX_RECEIVE_WQE, WQE_ALIGNMENT) ||
	    get_field(context, MEM_FREE_SRQC_NUMBER) != command->modifier)
		return refuse(command, MLX_BAD_PARAMETER, "bad-context",
			      "WQEs of %u bytes, or the number of another SRQ", shape->stride);
	return MLX_OK;
}

enum mlx_status ih_sw2hw_srq(struct mlx_command *command)
{
	bool mem_free = ih_of_command(command)->mem_free;
	struct ih_record_owner owner;
	struct ih_srq draft = {};
	enum mlx_status status;
	struct ih_srq *srq;

	status = mlx_check_vacant(command, KIND_SRQ, command->modifier) ?:
		 (mem_free ? read_mem_free_srq : read_tavor_srq)(command, &draft) ?:
		 mlx_check_pd(command, draft.srq.pd) ?: mlx_check_uar(command, draft.uar);
	owner = (struct ih_record_owner){ draft.uar, command->modifier,
					  draft.queue.buffer.privileged };
	status = status ?: ih_hold_record(command, owner, RECORD_SRQ,
					  get_field(command->input, MEM_FREE_SRQC_RECORD),
					  &draft.queue.record);
	if (status)
		return status;
	srq = allocate(sizeof(*srq));
	*srq = draft;
	mlx_srq_adopt(command, &srq->srq);
	return MLX_OK;
}

static u32 limit_field(const struct mlx_command *command)
{
	return ih_of_command(command)->mem_free ? MEM_FREE_SRQC_LIMIT : TAVOR_SRQC_LIMIT;
}

enum mlx_status ih_hw2sw_srq(struct mlx_command *command)
{
	return mlx_hw2sw_srq(command, limit_field(command));
}

enum mlx_status ih_query_srq(struct mlx_command *command)
{
	return mlx_query_srq(command, limit_field(command));
}

enum mlx_status ih_arm_srq(struct mlx_command *command)
{
	struct ih_srq *srq = mlx_need(command, KIND_SRQ, command->modifier);

	if (!srq)
		return MLX_BAD_RESOURCE_STATE;
	return mlx_arm_srq(command, &srq->srq, srq->queue.shape.entries);
}

/* As with sends, only an empty queue takes the WQE that the doorbell names. */
static void announce(struct ih_receive_queue *queue, u32 first, u8 count)
{
	if (!queue->waiting) {
		queue->next.address = first - first % WQE_ALIGNMENT;
		queue->next.units = first % WQE_ALIGNMENT;
	}
	queue->waiting += count ?: 256;
}

void ih_receive_doorbell(struct infinihost *ih, u32 page, u32 high, u32 low)
{
	u32 number = low >> 8;

	++*ih->receive_doorbells;
	if (number < BIT(IH_LOG_RESERVED_QPS)) {
		struct ih_srq *srq = mlx_find(&ih->card, KIND_SRQ, number);

		if (srq && mlx_may_ring(&ih->card, page, srq->uar, KIND_SRQ, number))
			announce(&srq->queue, high, low);
	} else {
		struct ih_qp *qp = mlx_find(&ih->card, KIND_QP, number);

		if (!qp || qp->qp.srq ||
		    !mlx_may_ring(&ih->card, page, qp->qp.uar, KIND_QP, number))
			return;
		announce(&qp->receive, high, low);
		if (qp->qp.qp.state == QP_ERROR)
			qp_kick(&qp->qp.qp);
	}
}

static u32 count_waiting(struct ih_qp *qp, const struct ih_receive_queue *queue)
{
	struct infinihost *ih = ih_of(qp->qp.card);

	if (!ih->mem_free)
		return queue->waiting;
	return mlx_receives_waiting(&qp->qp, ih_read_record(ih, &queue->record, 0), queue->consumed,
				    queue->shape.entries);
}

/* A mem-free QP's list is laid out as a ring, once and for all. */
static bool link_is_sound(struct ih_qp *qp, const struct ih_receive_queue *queue)
{
	if (qp->qp.srq)
		return true;
	if (ih_of(qp->qp.card)->mem_free)
		return queue->next.address == ih_slot_address(&queue->shape, queue->consumed);
	return !queue->waiting || (queue->next.units && queue->next.has_doorbell);
}

bool ih_fetch_receive(struct qp *engine_qp, struct receive_request *request)
{
	struct ih_qp *qp = ih_qp_of(engine_qp);
	struct infinihost *ih = ih_of(qp->qp.card);
	struct ih_receive_queue *queue = qp->qp.srq ? &ih_srq_of(qp->qp.srq)->queue : &qp->receive;
	u32 size = queue->shape.stride ?: MAX(queue->next.units, 1U) * WQE_UNIT;
	u32 waiting = count_waiting(qp, queue);
	u8 wqe[WQE_MAX_SIZE];

	if (!waiting)
		return false;
	request->index = queue->next.address;
	if (!ih_buffer_read(ih, &queue->buffer, request->index, wqe, size)) {
		qp_fail_soon(engine_qp);
		return false;
	}
	mlx_read_scatter_list(wqe + WQE_UNIT, wqe + size, &request->data);
	++*ih->card.count.recv_wqes;
	queue->next = ih_read_link(wqe);
	queue->waiting = waiting - 1;
	queue->consumed++;
	if (qp->qp.privileged && !link_is_sound(qp, queue))
		ih_violation(ih, "wqe-chain", "QP %#x: the receive at %#x has no sound link",
			     qp->qp.number, request->index);
	if (qp->qp.srq)
		mlx_srq_taken(qp->qp.srq, queue->waiting);
	return true;
}
