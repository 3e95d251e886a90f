// SPDX-License-Identifier: GPL-2.0
/* Completion queues: when they raise an event, and when they overrun. */
#include <stdlib.h>

#include "mlx/card.h"

#define CQC_PRODUCED FIELD(0x2c, 23, 0)

const u8 mlx_syndromes[] = {
	[STATUS_LOCAL_LENGTH] = 0x01,
	[STATUS_LOCAL_OPERATION] = 0x02,
	[STATUS_LOCAL_PROTECTION] = 0x04,
	[STATUS_FLUSHED] = 0x05,
	[STATUS_BIND] = 0x06,
	[STATUS_BAD_RESPONSE] = 0x10,
	[STATUS_LOCAL_ACCESS] = 0x11,
	[STATUS_REMOTE_INVALID_REQUEST] = 0x12,
	[STATUS_REMOTE_ACCESS] = 0x13,
	[STATUS_REMOTE_OPERATION] = 0x14,
	[STATUS_RETRY_EXCEEDED] = 0x15,
	[STATUS_RNR_RETRY_EXCEEDED] = 0x16,
};

static void fire(struct mlx_cq *cq)
{
	timer_stop(&cq->moderation);
	cq->held_back = 0;
	cq->notified_end = cq->produced;
	cq->arming = CQ_DISARMED;
	cq->fired_sequence = cq->armed_sequence;
	mlx_completion_event(cq);
}

static void moderation_expired(struct timer *timer)
{
	fire(container_of(timer, struct mlx_cq, moderation));
}

/* An armed queue has gained @entries. The event may wait for more of them, or for the period. */
static void announce(struct mlx_cq *cq, u32 entries)
{
	cq->held_back += entries;
	if (!cq->moderation_period || cq->held_back >= cq->moderation_count)
		fire(cq);
	else if (!cq->moderation.armed)
		timer_start(&cq->moderation, cq->moderation_period * MICROSECOND);
}

/* Unpolled entries raise the event at once, unless the last event has told of them. */
void mlx_cq_arm(struct mlx_cq *cq, enum mlx_arming arming, u32 consumed)
{
	u32 unseen = MIN((cq->produced - consumed) & MLX_INDEX_MASK,
			 cq->produced - cq->notified_end);

	if (cq->arming != CQ_ARMED)
		cq->arming = arming;
	cq->held_back = 0;
	if (arming == CQ_ARMED ? unseen : cq->produced - cq->solicited_end < unseen)
		announce(cq, unseen);
}

/*
 * Software counts the events that it has seen, in two bits. A request with the
 * count of the one that last fired was made before its event arrived, and that
 * event answers it.
 */
void mlx_cq_arm_in_sequence(struct mlx_cq *cq, u32 request, u32 consumed)
{
	enum mlx_arming arming = request >> 24 & 7;
	u8 sequence = request >> 28 & 3;

	if ((arming != CQ_ARMED && arming != CQ_ARMED_SOLICITED) || sequence == cq->fired_sequence)
		return;
	cq->armed_sequence = sequence;
	mlx_cq_arm(cq, arming, consumed);
}

bool mlx_cq_has_room(struct mlx_cq *cq, u32 unpolled, u32 capacity, bool privileged)
{
	if (cq->overrun || unpolled < capacity)
		return !cq->overrun;
	if (privileged)
		mlx_violation(cq->card, "cq-overrun", "CQ %#x is full, with %u entries", cq->number,
			      capacity);
	cq->overrun = true;
	mlx_cq_error_event(cq, true);
	return false;
}

void mlx_cq_advance(struct mlx_cq *cq, bool solicited)
{
	++*cq->card->count.cqes;
	cq->produced++;
	if (solicited)
		cq->solicited_end = cq->produced;
	if (cq->arming == CQ_ARMED || (cq->arming == CQ_ARMED_SOLICITED && solicited))
		announce(cq, 1);
}

void mlx_cq_adopt(struct mlx_command *command, struct mlx_cq *cq)
{
	cq->card = mlx_card_of(command);
	cq->number = command->modifier;
	cq->moderation.expired = moderation_expired;
	cq->eq->users++;
	memcpy(cq->context, command->input, sizeof(cq->context));
	mlx_adopt(cq->card, KIND_CQ, cq->number, cq);
}

void mlx_cq_free(void *object)
{
	struct mlx_cq *cq = object;

	timer_stop(&cq->moderation);
	cq->eq->users--;
	free(cq);
}

enum mlx_status mlx_hw2sw_cq(struct mlx_command *command)
{
	struct mlx_cq *cq = mlx_need(command, KIND_CQ, command->modifier);
	enum mlx_status status = cq ? mlx_check_unused(command, cq->users) : MLX_BAD_RESOURCE_STATE;

	if (status)
		return status;
	put_field(cq->context, CQC_PRODUCED, cq->produced);
	mlx_return_context(command, cq->context);
	mlx_disown(cq->card, KIND_CQ, cq->number);
	mlx_cq_free(cq);
	return MLX_OK;
}
