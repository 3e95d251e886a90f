// SPDX-License-Identifier: GPL-2.0
/* Receive queues: scatter lists, counts, and the life and limit of an SRQ. */
#include <stdlib.h>

#include "mlx/wqe.h"

#define KEY_ENDS_LIST 0x100

void mlx_srq_adopt(struct mlx_command *command, struct mlx_srq *srq)
{
	srq->card = mlx_card_of(command);
	srq->number = command->modifier;
	memcpy(srq->context, command->input, sizeof(srq->context));
	mlx_adopt(srq->card, KIND_SRQ, srq->number, srq);
}

enum mlx_status mlx_query_srq(struct mlx_command *command, u32 limit_field)
{
	struct mlx_srq *srq = mlx_need(command, KIND_SRQ, command->modifier);

	if (!srq)
		return MLX_BAD_RESOURCE_STATE;
	put_field(srq->context, limit_field, srq->limit);
	mlx_return_context(command, srq->context);
	return MLX_OK;
}

enum mlx_status mlx_hw2sw_srq(struct mlx_command *command, u32 limit_field)
{
	struct mlx_srq *srq = mlx_find(mlx_card_of(command), KIND_SRQ, command->modifier);
	enum mlx_status status;

	status = mlx_query_srq(command, limit_field) ?: mlx_check_unused(command, srq->users);
	if (status)
		return status;
	mlx_disown(srq->card, KIND_SRQ, srq->number);
	free(srq);
	return MLX_OK;
}

enum mlx_status mlx_arm_srq(struct mlx_command *command, struct mlx_srq *srq, u32 entries)
{
	if (command->parameter >= entries)
		return refuse(command, MLX_BAD_PARAMETER, "bad-context",
			      "the limit exceeds the %u entries", entries);
	srq->limit = command->parameter;
	return MLX_OK;
}

void mlx_srq_taken(struct mlx_srq *srq, u32 left)
{
	if (left < srq->limit) {
		srq->limit = 0;
		mlx_object_event(srq->card, EVENT_SRQ_LIMIT, srq->number);
	}
}

u16 mlx_receives_waiting(struct mlx_qp *qp, u16 posted, u16 consumed, u32 entries)
{
	u16 count = posted - consumed;

	if (count <= entries)
		return count;
	if (qp->privileged && qp->qp.state != QP_ERROR)
		mlx_violation(qp->card, "receive-queue-overrun",
			      "QP %#x has %u receives posted in room for %u", qp->number, count,
			      entries);
	qp_fail_soon(&qp->qp);
	return 0;
}

void mlx_read_scatter_list(const u8 *at, const u8 *end, struct sg_list *list)
{
	for (; at < end && get_field(at, DATA_KEY) != KEY_ENDS_LIST; at += WQE_UNIT)
		sg_add(list, get_field(at, DATA_KEY), get_be64(at + DATA_ADDRESS),
		       get_field(at, DATA_LENGTH));
}
