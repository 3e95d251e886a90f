// SPDX-License-Identifier: GPL-2.0
/* Event queues and interrupts. */
#include "connectx/connectx.h"

#define EQC_BUFFER 0x18
#define EQ_STATE_ARMED 9
#define EQ_STATE_FIRED 10
#define MAX_LOG_ENTRIES 22
#define DOORBELL_ARMS BIT(31)

enum {
	EQC_STATE = FIELD(0x00, 11, 8),
	EQC_PAGE_OFFSET = FIELD(0x08, 11, 5),
	EQC_LOG_ENTRIES = FIELD(0x0c, 28, 24),
	EQC_VECTOR = FIELD(0x14, 9, 0),
};

enum mlx_status cx_sw2hw_eq(struct mlx_command *command)
{
	struct connectx *card = card_of(command);
	const u8 *context = command->input;
	u32 log_entries = get_field(context, EQC_LOG_ENTRIES);
	u32 state = get_field(context, EQC_STATE);
	u32 vector = get_field(context, EQC_VECTOR);
	struct cx_ring ring = { cx_read_buffer(context + EQC_BUFFER), BIT(log_entries),
				card->profile.eqe_size };
	enum mlx_status status = mlx_check_vacant(command, KIND_EQ, command->modifier);
	struct cx_eq *eq;

	if (status)
		return status;
	if (log_entries > MAX_LOG_ENTRIES || vector >= CX_VECTORS ||
	    (state != EQ_STATE_ARMED && state != EQ_STATE_FIRED))
		return refuse(command, MLX_BAD_PARAMETER, "bad-context",
			      "2^%u entries, vector %u, state %u", log_entries, vector, state);
	ring.buffer.start = get_field(context, EQC_PAGE_OFFSET) * MLX_ENTRY_SIZE;
	if (ring.buffer.start % ring.stride)
		return refuse(command, MLX_BAD_PARAMETER, "bad-context", "it starts in an entry");
	if (!cx_ring_take(card, &ring, 0))
		return MLX_BAD_PARAMETER;

	eq = allocate(sizeof(*eq));
	eq->ring = ring;
	eq->mlx.capacity = ring.entries;
	eq->mlx.vector = vector;
	eq->mlx.armed = state == EQ_STATE_ARMED;
	mlx_eq_adopt(command, &eq->mlx);
	return MLX_OK;
}

bool cx_publish_event(struct mlx_eq *eq, const u8 *entry)
{
	return cx_ring_publish(cx_of(eq->card), &container_of(eq, struct cx_eq, mlx)->ring,
			       eq->produced, entry);
}

void cx_interrupt(struct mlx_eq *eq)
{
	struct pci_device *pci = &eq->card->pci;

	if (pci_msix_enabled(pci))
		pci_raise_vector(pci, eq->vector);
	else
		pci_set_pin(pci, true);
}

void cx_eq_doorbell(struct connectx *card, u32 number, u32 value)
{
	struct mlx_eq *eq = mlx_find_eq(&card->mlx, number);

	if (!eq)
		return;
	mlx_eq_set_consumed(eq, value);
	if (value & DOORBELL_ARMS)
		mlx_eq_arm(eq);
}
