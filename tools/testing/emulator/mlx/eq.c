// SPDX-License-Identifier: GPL-2.0
/* Event queues: what goes into them, and when they interrupt. */
#include <stdlib.h>

#include "mlx/card.h"

#define MAP_REMOVES BIT(31)

#define EQE_RESULT 0x10
#define PORT_WENT_DOWN 1
#define PORT_BECAME_ACTIVE 4
#define CQ_OVERRUN 1
#define CQ_ACCESS_VIOLATION 2

enum {
	EQC_CONSUMED = FIELD(0x28, 23, 0),
	EQC_PRODUCED = FIELD(0x2c, 23, 0),

	EQE_TYPE = FIELD(0x00, 23, 16),
	EQE_SUBTYPE = FIELD(0x00, 7, 0),
	EQE_OBJECT = FIELD(0x04, 23, 0),
	EQE_TOKEN = FIELD(0x04, 15, 0),
	EQE_PORT = FIELD(0x0c, 29, 28),
	EQE_STATUS = FIELD(0x0c, 7, 0),
};

void mlx_eq_adopt(struct mlx_command *command, struct mlx_eq *eq)
{
	eq->card = mlx_card_of(command);
	eq->number = command->modifier;
	memcpy(eq->context, command->input, sizeof(eq->context));
	mlx_adopt(eq->card, KIND_EQ, eq->number, eq);
}

struct mlx_eq *mlx_find_eq(struct mlx_card *card, u32 number)
{
	struct mlx_eq *eq = mlx_find(card, KIND_EQ, number);

	return eq && eq->number == number ? eq : NULL;
}

static void unmap_events(struct mlx_eq *eq, u64 events)
{
	for (unsigned int i = 0; i < EVENTS; i++)
		if (events >> i & 1 && eq->card->event_queues[i] == eq)
			eq->card->event_queues[i] = NULL;
}

enum mlx_status mlx_hw2sw_eq(struct mlx_command *command)
{
	struct mlx_eq *eq = mlx_need(command, KIND_EQ, command->modifier);
	enum mlx_status status = eq ? mlx_check_unused(command, eq->users) : MLX_BAD_RESOURCE_STATE;

	if (status)
		return status;
	put_field(eq->context, EQC_CONSUMED, eq->consumed);
	put_field(eq->context, EQC_PRODUCED, eq->produced);
	mlx_return_context(command, eq->context);
	unmap_events(eq, UINT64_MAX);
	mlx_disown(eq->card, KIND_EQ, eq->number);
	free(eq);
	return MLX_OK;
}

enum mlx_status mlx_map_eq(struct mlx_command *command)
{
	struct mlx_eq *eq = mlx_need(command, KIND_EQ, command->modifier & ~MAP_REMOVES);

	if (!eq)
		return MLX_BAD_RESOURCE_STATE;
	if (command->modifier & MAP_REMOVES) {
		unmap_events(eq, command->parameter);
		return MLX_OK;
	}
	for (unsigned int i = 0; i < EVENTS; i++)
		if (command->parameter >> i & 1)
			eq->card->event_queues[i] = eq;
	return MLX_OK;
}

static u32 unread(const struct mlx_eq *eq)
{
	return (eq->produced - eq->consumed) & MLX_INDEX_MASK;
}

static void interrupt_if_due(struct mlx_eq *eq)
{
	if (!eq->armed || !unread(eq))
		return;
	eq->armed = false;
	eq->card->family->interrupt(eq);
}

void mlx_eq_set_consumed(struct mlx_eq *eq, u32 consumed)
{
	consumed &= MLX_INDEX_MASK;
	if (((eq->produced - consumed) & MLX_INDEX_MASK) > eq->capacity)
		mlx_violation(eq->card, "eq-consumer-index",
			      "EQ %u is told %#x, but has reached %#x", eq->number, consumed,
			      eq->produced & MLX_INDEX_MASK);
	else
		eq->consumed = consumed;
}

void mlx_eq_arm(struct mlx_eq *eq)
{
	eq->armed = true;
	interrupt_if_due(eq);
}

void mlx_post_event(struct mlx_eq *eq, enum mlx_event event, u8 *entry)
{
	if (!eq)
		return;
	if (unread(eq) >= eq->capacity) {
		mlx_violation(eq->card, "eq-overrun", "EQ %u is full, and loses event %#x",
			      eq->number, event);
		return;
	}
	put_field(entry, EQE_TYPE, event);
	if (eq->card->family->publish_event(eq, entry))
		eq->produced++;
	interrupt_if_due(eq);
}

void mlx_completion_event(struct mlx_cq *cq)
{
	u8 entry[MLX_ENTRY_SIZE] = {};

	put_field(entry, EQE_OBJECT, cq->number);
	mlx_post_event(cq->eq, EVENT_COMPLETION, entry);
}

static void post_object_event(struct mlx_card *card, enum mlx_event event, u32 number, u8 syndrome)
{
	u8 entry[MLX_ENTRY_SIZE] = {};

	if (card->family->count_event)
		card->family->count_event(card, event);
	put_field(entry, EQE_OBJECT, number);
	put_field(entry, EQE_STATUS, syndrome);
	mlx_post_event(card->event_queues[event], event, entry);
}

void mlx_cq_error_event(struct mlx_cq *cq, bool overrun)
{
	post_object_event(cq->card, EVENT_CQ_ERROR, cq->number,
			  overrun ? CQ_OVERRUN : CQ_ACCESS_VIOLATION);
}

void mlx_object_event(struct mlx_card *card, enum mlx_event event, u32 number)
{
	post_object_event(card, event, number, 0);
}

void mlx_port_event(struct adapter *adapter, unsigned int port, bool active)
{
	struct mlx_card *card = mlx_card_of_adapter(adapter);
	u8 entry[MLX_ENTRY_SIZE] = {};

	put_field(entry, EQE_SUBTYPE, active ? PORT_BECAME_ACTIVE : PORT_WENT_DOWN);
	put_field(entry, EQE_PORT, port);
	mlx_post_event(card->event_queues[EVENT_PORT_CHANGE], EVENT_PORT_CHANGE, entry);
}

void mlx_command_event(const struct mlx_command *command, enum mlx_status status)
{
	struct mlx_eq *eq = mlx_card_of(command)->event_queues[EVENT_COMMAND];
	u8 entry[MLX_ENTRY_SIZE] = {};

	if (!eq)
		refuse(command, status, "command-event", "no EQ is mapped for its completion");
	put_field(entry, EQE_TOKEN, command->token);
	put_field(entry, EQE_STATUS, status);
	put_be64(entry + EQE_RESULT, command->result);
	mlx_post_event(eq, EVENT_COMMAND, entry);
}
