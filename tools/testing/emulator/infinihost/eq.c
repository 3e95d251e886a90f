// SPDX-License-Identifier: GPL-2.0
/* Event queues and interrupts. */
#include "infinihost/infinihost.h"

#define EQC_START 0x04
#define MAX_LOG_ENTRIES 22
#define FIRST_MSIX 128		/* an interrupt below it is a pin */

enum {
	EQC_TRANSLATED = FLAG(0x00, 18),
	EQC_STATE = FIELD(0x00, 11, 8),
	EQC_LOG_ENTRIES = FIELD(0x0c, 28, 24),
	EQC_TAVOR_UAR = FIELD(0x0c, 23, 0),
	EQC_TAVOR_PD = FIELD(0x10, 23, 0),
	EQC_INTERRUPT = FIELD(0x14, 7, 0),
	EQC_MEM_FREE_PD = FIELD(0x18, 23, 0),
	EQC_KEY = WORD(0x1c),
};

enum {
	STATE_ARMED = 1,
	STATE_FIRED = 2,
	STATE_MEM_FREE = 8,	/* added to either */
};

/* Tavor's doorbell. */
enum {
	EQ_ARM = 2,
	EQ_DISARM_CQ = 3,
	EQ_SET_CONSUMED = 4,
};

enum mlx_status ih_sw2hw_eq(struct mlx_command *command)
{
	struct infinihost *ih = ih_of_command(command);
	const u8 *context = command->input;
	u32 state = get_field(context, EQC_STATE) ^ (ih->mem_free ? STATE_MEM_FREE : 0);
	u32 pd = get_field(context, ih->mem_free ? EQC_MEM_FREE_PD : EQC_TAVOR_PD);
	u32 log_entries = get_field(context, EQC_LOG_ENTRIES);
	u32 interrupt = get_field(context, EQC_INTERRUPT);
	struct ih_eq draft = {
		.eq.capacity = BIT(log_entries) - 1,
		.eq.vector = interrupt,
		.eq.armed = state == STATE_ARMED,
		.ring.buffer = ih_make_buffer(ih, pd, get_field(context, EQC_KEY),
					      get_be64(context + EQC_START)),
		.ring.entries = BIT(log_entries),
		.uar = get_field(context, EQC_TAVOR_UAR),
	};
	enum mlx_status status = mlx_check_vacant(command, KIND_EQ, command->modifier);
	struct ih_eq *eq;

	if (status)
		return status;
	if (log_entries > MAX_LOG_ENTRIES || !get_field(context, EQC_TRANSLATED) ||
	    (interrupt != MLX_INTA_PIN && interrupt - FIRST_MSIX >= IH_VECTORS) ||
	    (state != STATE_ARMED && state != STATE_FIRED))
		return refuse(command, MLX_BAD_PARAMETER, "bad-context",
			      "2^%u entries, interrupt %u, flags %#x", log_entries, interrupt,
			      get_be32(context));
	draft.ring.buffer.privileged = true;
	status = (ih->mem_free ? MLX_OK : mlx_check_uar(command, draft.uar)) ?:
		 ih_check_ring(command, &draft.ring);
	if (status)
		return status;

	eq = allocate(sizeof(*eq));
	*eq = draft;
	mlx_eq_adopt(command, &eq->eq);
	return MLX_OK;
}

bool ih_publish_event(struct mlx_eq *eq, const u8 *entry)
{
	return ih_ring_publish(ih_of(eq->card), &ih_eq_of(eq)->ring, eq->produced, entry);
}

/* The context chooses between MSI-X and INTx, and the function must agree. */
void ih_interrupt(struct mlx_eq *eq)
{
	struct pci_device *pci = &eq->card->pci;
	bool by_message = eq->vector >= FIRST_MSIX;

	if (by_message != pci_msix_enabled(pci))
		return;
	if (by_message) {
		pci_raise_vector(pci, eq->vector - FIRST_MSIX);
		return;
	}
	ih_of(eq->card)->event_causes |= 1ULL << eq->number;
	pci_set_pin(pci, true);
}

void ih_eq_doorbell(struct infinihost *ih, u32 page, u32 request, u32 parameter)
{
	struct mlx_eq *eq = mlx_find_eq(&ih->card, request & MLX_INDEX_MASK);

	++*ih->card.count.eq_doorbells;
	if (!eq || !mlx_may_ring(&ih->card, page, ih_eq_of(eq)->uar, KIND_EQ, eq->number))
		return;
	if (request >> 24 == EQ_ARM)
		mlx_eq_arm(eq);
	else if (request >> 24 == EQ_DISARM_CQ)
		ih_cq_disarm(ih, parameter & MLX_INDEX_MASK);
	else if (request >> 24 != EQ_SET_CONSUMED)
		ih_violation(ih, "unsupported", "EQ doorbell %#x", request);
	else if (parameter > eq->capacity)
		ih_violation(ih, "eq-consumer-index", "EQ %u has no entry %#x", eq->number,
			     parameter);
	else
		mlx_eq_set_consumed(eq, eq->produced - ((eq->produced - parameter) & eq->capacity));
}

void ih_arm_eqs(struct infinihost *ih, u64 mask)
{
	++*ih->card.count.eq_doorbells;
	for (; mask; mask &= mask - 1) {
		struct mlx_eq *eq = mlx_find_eq(&ih->card, __builtin_ctzll(mask));

		if (eq)
			mlx_eq_arm(eq);
	}
}

void ih_set_eq_consumed(struct infinihost *ih, u32 number, u32 consumed)
{
	struct mlx_eq *eq = mlx_find_eq(&ih->card, number);

	++*ih->card.count.eq_doorbells;
	if (eq)
		mlx_eq_set_consumed(eq, consumed);
}
