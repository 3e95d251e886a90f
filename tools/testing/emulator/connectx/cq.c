// SPDX-License-Identifier: GPL-2.0
/* Completion queues: their rings and records. */
#include "connectx/connectx.h"

#define CQC_BUFFER 0x18
#define CQC_RECORD 0x38
/* The doorbell record is the consumer index, then a copy of the last request to arm. */
#define RECORD_SIZE 8
#define RECORD_ARM 4
#define OPCODE_RESIZE 0x16

enum {
	CQC_UNMODELLED_MODES = FIELD(0x00, 18, 17),	/* collapsed; ignoring overruns */
	CQC_PAGE_OFFSET = FIELD(0x08, 11, 5),
	CQC_LOG_ENTRIES = FIELD(0x0c, 28, 24),
	CQC_UAR = FIELD(0x0c, 23, 0),
	CQC_PERIOD = FIELD(0x10, 31, 16),
	CQC_COUNT = FIELD(0x10, 15, 0),
	CQC_EQ = FIELD(0x14, 8, 0),
};

enum {
	MODIFY_SIZE,
	MODIFY_MODERATION,
};

static void check_arm_record(struct cx_cq *cq)
{
	u32 record;

	if (cx_read_record(cx_of(cq->mlx.card), cq->record + RECORD_ARM, &record) && !record)
		cx_violation(cx_of(cq->mlx.card), "doorbell-record",
			     "CQ %#x is armed by doorbell, but not in its record", cq->mlx.number);
}

void cx_cq_arm(struct cx_cq *cq, u32 request, u32 consumed, bool privileged)
{
	if (privileged)
		check_arm_record(cq);
	mlx_cq_arm_in_sequence(&cq->mlx, request, consumed);
}

/* A record that cannot be read makes the queue look full. */
static u32 unpolled(struct cx_cq *cq)
{
	u32 consumed;

	if (!cx_read_record(cx_of(cq->mlx.card), cq->record, &consumed))
		return cq->ring.entries;
	return (cq->mlx.produced - consumed) & MLX_INDEX_MASK;
}

bool cx_cq_push(struct cx_cq *cq, const u8 *entry, bool solicited, bool privileged)
{
	if (!mlx_cq_has_room(&cq->mlx, unpolled(cq), cq->ring.entries, privileged) ||
	    !cx_ring_publish(cx_of(cq->mlx.card), &cq->ring, cq->mlx.produced, entry))
		return false;
	mlx_cq_advance(&cq->mlx, solicited);
	return true;
}

static void read_moderation(struct cx_cq *cq, const u8 *context)
{
	cq->mlx.moderation_period = get_field(context, CQC_PERIOD);
	cq->mlx.moderation_count = get_field(context, CQC_COUNT);
}

static enum mlx_status read_ring(struct mlx_command *command, struct cx_ring *ring)
{
	u32 log_entries = get_field(command->input, CQC_LOG_ENTRIES);

	ring->buffer = cx_read_buffer(command->input + CQC_BUFFER);
	ring->buffer.start = get_field(command->input, CQC_PAGE_OFFSET) * MLX_ENTRY_SIZE;
	ring->entries = BIT(log_entries);
	ring->stride = card_of(command)->profile.cqe_size;
	if (ring->buffer.start % ring->stride)
		return refuse(command, MLX_BAD_PARAMETER, "bad-context", "it starts in an entry");
	if (log_entries > CX_LOG_CQ_ENTRIES)
		return refuse(command, MLX_EXCEEDS_LIMIT, "bad-context", "2^%u entries",
			      log_entries);
	return MLX_OK;
}

enum mlx_status cx_sw2hw_cq(struct mlx_command *command)
{
	const u8 *context = command->input;
	struct cx_cq draft = {
		.mlx.eq = mlx_need(command, KIND_EQ, get_field(context, CQC_EQ)),
		.record = get_be64(context + CQC_RECORD),
		.mlx.uar = get_field(context, CQC_UAR),
	};
	enum mlx_status status;
	struct cx_cq *cq;

	if (!draft.mlx.eq)
		return MLX_BAD_RESOURCE_STATE;
	if (get_field(context, CQC_UNMODELLED_MODES))
		return refuse(command, MLX_BAD_PARAMETER, "unsupported",
			      "a CQ that is collapsed or ignores overruns");
	status = mlx_check_vacant(command, KIND_CQ, command->modifier) ?:
		 mlx_check_uar(command, draft.mlx.uar) ?:
		 cx_check_record(command, draft.record, RECORD_SIZE) ?:
		 read_ring(command, &draft.ring);
	if (status)
		return status;
	if (!cx_ring_take(card_of(command), &draft.ring, 0))
		return MLX_BAD_PARAMETER;

	cq = allocate(sizeof(*cq));
	*cq = draft;
	read_moderation(cq, context);
	mlx_cq_adopt(command, &cq->mlx);
	return MLX_OK;
}

/* A last entry in the old ring tells software where to stop copying. */
static enum mlx_status resize(struct mlx_command *command, struct cx_cq *cq)
{
	const u8 marker[MLX_ENTRY_SIZE] = { [MLX_ENTRY_SIZE - 1] = OPCODE_RESIZE };
	struct cx_ring ring;
	enum mlx_status status = read_ring(command, &ring);

	if (status)
		return status;
	if (cq->mlx.overrun || unpolled(cq) >= MIN(ring.entries, cq->ring.entries))
		return MLX_BAD_SIZE;
	if (!cx_ring_take(cx_of(cq->mlx.card), &ring, cq->mlx.produced + 1) ||
	    !cx_ring_publish(cx_of(cq->mlx.card), &cq->ring, cq->mlx.produced, marker))
		return MLX_BAD_PARAMETER;
	cq->mlx.produced++;
	cq->ring = ring;
	return MLX_OK;
}

enum mlx_status cx_modify_cq(struct mlx_command *command)
{
	struct cx_cq *cq = mlx_need(command, KIND_CQ, command->modifier);

	if (!cq)
		return MLX_BAD_RESOURCE_STATE;
	switch (command->opcode_modifier) {
	case MODIFY_SIZE:
		return resize(command, cq);
	case MODIFY_MODERATION:
		read_moderation(cq, command->input);
		return MLX_OK;
	default:
		return refuse(command, MLX_BAD_OPCODE, "unsupported", "opcode modifier %u",
			      command->opcode_modifier);
	}
}
