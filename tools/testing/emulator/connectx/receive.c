// SPDX-License-Identifier: GPL-2.0
/*
 * Receive queues. Software counts the entries that it posts in a doorbell
 * record. A QP's own queue is a ring; an SRQ is a linked list.
 */
#include "connectx/connectx.h"

#define SRQC_BUFFER 0x10
#define SRQC_RECORD 0x28

enum {
	SRQC_LOG_ENTRIES = FIELD(0x00, 27, 24),
	SRQC_LOG_STRIDE = FIELD(0x04, 26, 24),
	SRQC_PD = FIELD(0x18, 23, 0),
	SRQC_LIMIT = FIELD(0x1c, 31, 16),
	SRQC_CONSUMED = FIELD(0x20, 15, 0),

	LINK_NEXT = FIELD(0x00, 15, 0),
};

enum mlx_status cx_sw2hw_srq(struct mlx_command *command)
{
	struct connectx *card = card_of(command);
	const u8 *context = command->input;
	struct cx_receive_queue queue = {
		.ring.buffer = cx_read_buffer(context + SRQC_BUFFER),
		.ring.entries = BIT(get_field(context, SRQC_LOG_ENTRIES)),
		.ring.stride = WQE_UNIT << get_field(context, SRQC_LOG_STRIDE),
		.record = get_be64(context + SRQC_RECORD),
	};
	enum mlx_status status = mlx_check_vacant(command, KIND_SRQ, command->modifier) ?:
				 mlx_check_pd(command, get_field(context, SRQC_PD)) ?:
				 cx_check_record(command, queue.record, sizeof(u32));
	struct cx_srq *srq;

	if (status)
		return status;
	if (queue.ring.entries > BIT(CX_LOG_QUEUE_ENTRIES) || queue.ring.stride == WQE_UNIT ||
	    queue.ring.stride > CX_MAX_RECEIVE_WQE)
		return refuse(command, MLX_BAD_PARAMETER, "bad-context", "%u entries of %u bytes",
			      queue.ring.entries, queue.ring.stride);
	if (!cx_ring_is_mapped(card, &queue.ring))
		return MLX_BAD_PARAMETER;

	srq = allocate(sizeof(*srq));
	srq->mlx.pd = get_field(context, SRQC_PD);
	srq->queue = queue;
	mlx_srq_adopt(command, &srq->mlx);
	return MLX_OK;
}

static void note_consumed(struct mlx_command *command)
{
	struct cx_srq *srq = mlx_find(mlx_card_of(command), KIND_SRQ, command->modifier);

	if (srq)
		put_field(srq->mlx.context, SRQC_CONSUMED, srq->queue.consumed);
}

enum mlx_status cx_hw2sw_srq(struct mlx_command *command)
{
	note_consumed(command);
	return mlx_hw2sw_srq(command, SRQC_LIMIT);
}

enum mlx_status cx_query_srq(struct mlx_command *command)
{
	note_consumed(command);
	return mlx_query_srq(command, SRQC_LIMIT);
}

enum mlx_status cx_arm_srq(struct mlx_command *command)
{
	struct cx_srq *srq = mlx_need(command, KIND_SRQ, command->modifier);

	if (!srq)
		return MLX_BAD_RESOURCE_STATE;
	return mlx_arm_srq(command, &srq->mlx, srq->queue.ring.entries);
}

static u16 waiting(struct cx_qp *qp, const struct cx_receive_queue *queue)
{
	u32 posted;

	if (!cx_read_record(qp->card, queue->record, &posted))
		return 0;
	return mlx_receives_waiting(&qp->mlx, posted, queue->consumed, queue->ring.entries);
}

bool cx_fetch_receive(struct qp *engine_qp, struct receive_request *request)
{
	struct cx_qp *qp = cx_qp_of(engine_qp);
	struct cx_srq *srq = qp->mlx.srq ? container_of(qp->mlx.srq, struct cx_srq, mlx) : NULL;
	struct cx_receive_queue *queue = srq ? &srq->queue : &qp->receive_queue;
	u16 count = waiting(qp, queue);
	const u8 *entry;

	if (!count)
		return false;
	request->index = srq ? srq->head : queue->consumed;
	entry = cx_ring_at(qp->card, &queue->ring, request->index, false);
	if (!entry) {
		qp_fail_soon(engine_qp);
		return false;
	}
	mlx_read_scatter_list(srq ? entry + WQE_UNIT : entry, entry + queue->ring.stride,
			      &request->data);
	++*qp->card->mlx.count.recv_wqes;
	queue->consumed++;
	if (srq) {
		srq->head = get_field(entry, LINK_NEXT) & (queue->ring.entries - 1);
		mlx_srq_taken(&srq->mlx, count - 1);
	}
	return true;
}
