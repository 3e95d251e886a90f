// SPDX-License-Identifier: GPL-2.0
/* What `fault` does to a whole card. */
#include "mlx/qp.h"

static struct mlx_card *card_of(struct node *node)
{
	return container_of(node, struct mlx_card, adapter.node);
}

/*
 * The data path stops and the links drop, and no event says so: drivers poll
 * the error buffer. The EQs stay, for the refusals of commands.
 */
static void break_down(struct node *node)
{
	struct mlx_card *card = card_of(node);
	struct mlx_eq *for_commands = card->event_queues[EVENT_COMMAND];

	++*node_counter(node, "fault_fatal_errors");
	card->hcr.broken = true;
	memset((void *)card->event_queues, 0, sizeof(card->event_queues));
	card->event_queues[EVENT_COMMAND] = for_commands;
	mlx_forget_queues(card);
	node_reset(node);
}

static void set_present(struct node *node, bool present)
{
	if (present)
		card_of(node)->pci.vanished = false;
	else
		pci_vanish(&card_of(node)->pci);
}

static void resume(struct node *node)
{
	hcr_resume(&card_of(node)->hcr);
}

static const char *find_command(struct node *node, const char *name)
{
	return hcr_find_command(&card_of(node)->hcr, name);
}

const struct card_fault_ops mlx_fault_ops = {
	.break_down = break_down,
	.set_present = set_present,
	.resume = resume,
	.find_command = find_command,
};
