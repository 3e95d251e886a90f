// SPDX-License-Identifier: GPL-2.0
/* Completion queues. One entry always stays vacant, to tell a full queue from an empty one. */
#include "infinihost/infinihost.h"

#define CQC_START 0x04
#define RECORD_REQUEST 7	/* in the second word of the record for arming */

enum {
	CQC_TRANSLATED = FLAG(0x00, 18),
	CQC_IGNORES_OVERRUN = FLAG(0x00, 17),
	CQC_LOG_ENTRIES = FIELD(0x0c, 28, 24),
	CQC_UAR = FIELD(0x0c, 23, 0),
	CQC_ERROR_EQ = FIELD(0x10, 7, 0),
	CQC_EQ = FIELD(0x14, 7, 0),
	CQC_PD = FIELD(0x18, 23, 0),
	CQC_KEY = WORD(0x1c),
	CQC_NUMBER = FIELD(0x30, 23, 0),
	CQC_CONSUMED_RECORD = WORD(0x34),
	CQC_ARM_RECORD = WORD(0x38),
};

/* Tavor's doorbell. */
enum {
	CQ_CONSUME = 1,
	CQ_ARM = 2,
	CQ_ARM_SOLICITED = 3,
};

static bool is_privileged(const struct ih_cq *cq)
{
	return cq->ring.buffer.privileged;
}

static enum mlx_status read_ring(struct mlx_command *command, u32 pd, struct ih_ring *ring)
{
	u32 log_entries = get_field(command->input, CQC_LOG_ENTRIES);

	if (log_entries > IH_LOG_CQ_ENTRIES)
		return refuse(command, MLX_EXCEEDS_LIMIT, "bad-context", "2^%u entries",
			      log_entries);
	ring->entries = BIT(log_entries);
	ring->buffer = ih_make_buffer(ih_of_command(command), pd,
				      get_field(command->input, CQC_KEY),
				      get_be64(command->input + CQC_START));
	return ih_check_ring(command, ring);
}

static enum mlx_status check_context(struct mlx_command *command)
{
	const u8 *context = command->input;

	if (!get_field(context, CQC_TRANSLATED) || get_field(context, CQC_IGNORES_OVERRUN))
		return refuse(command, MLX_BAD_PARAMETER, "unsupported",
			      "a CQ that has no key or ignores overruns");
	if (get_field(context, CQC_NUMBER) != command->modifier)
		return refuse(command, MLX_BAD_PARAMETER, "bad-context",
			      "it holds the number of another CQ");
	if (!ih_of_command(command)->mem_free &&
	    !mlx_need(command, KIND_EQ, get_field(context, CQC_ERROR_EQ)))
		return MLX_BAD_RESOURCE_STATE;
	return MLX_OK;
}

static enum mlx_status hold_records(struct mlx_command *command, struct ih_cq *cq)
{
	struct ih_record_owner owner = { cq->cq.uar, command->modifier, is_privileged(cq) };
	enum mlx_status status;

	status = ih_hold_record(command, owner, RECORD_CQ_CONSUMED,
				get_field(command->input, CQC_CONSUMED_RECORD),
				&cq->consumed_record) ?:
		 ih_hold_record(command, owner, RECORD_CQ_ARM,
				get_field(command->input, CQC_ARM_RECORD), &cq->arm_record);
	if (status)
		ih_release_record(ih_of_command(command), &cq->consumed_record);
	return status;
}

enum mlx_status ih_sw2hw_cq(struct mlx_command *command)
{
	struct ih_cq draft = {
		.cq.eq = mlx_need(command, KIND_EQ, get_field(command->input, CQC_EQ)),
		.cq.uar = get_field(command->input, CQC_UAR),
	};
	enum mlx_status status;
	struct ih_cq *cq;

	if (!draft.cq.eq)
		return MLX_BAD_RESOURCE_STATE;
	status = mlx_check_vacant(command, KIND_CQ, command->modifier) ?: check_context(command) ?:
		 mlx_check_uar(command, draft.cq.uar) ?:
		 read_ring(command, get_field(command->input, CQC_PD), &draft.ring) ?:
		 hold_records(command, &draft);
	if (status)
		return status;
	cq = allocate(sizeof(*cq));
	*cq = draft;
	mlx_cq_adopt(command, &cq->cq);
	return MLX_OK;
}

static u32 unpolled(struct ih_cq *cq)
{
	struct infinihost *ih = ih_of(cq->cq.card);
	u32 consumed = ih->mem_free ? ih_read_record(ih, &cq->consumed_record, 0) : cq->consumed;

	return (cq->cq.produced - consumed) & MLX_INDEX_MASK;
}

/* Software moves the unpolled entries. Tavor keeps its indices modulo the old size. */
enum mlx_status ih_resize_cq(struct mlx_command *command)
{
	struct ih_cq *cq = mlx_need(command, KIND_CQ, command->modifier);
	enum mlx_status status;
	struct ih_ring ring = {};

	status = cq ? read_ring(command, cq->ring.buffer.pd, &ring) : MLX_BAD_RESOURCE_STATE;
	if (status)
		return status;
	if (cq->cq.overrun || unpolled(cq) >= ring.entries)
		return MLX_BAD_SIZE;
	if (!ih_of_command(command)->mem_free) {
		u32 laps = cq->cq.produced & ~(cq->ring.entries - 1);

		cq->cq.produced -= laps;
		cq->cq.notified_end -= laps;
		cq->cq.solicited_end -= laps;
		cq->consumed -= laps;
	}
	cq->ring = ring;
	return MLX_OK;
}

/* Once it has fired, a queue ignores requests until the driver has seen the event. */
static void arm_tavor(struct ih_cq *cq, enum mlx_arming arming)
{
	if (cq->awaits_event && cq->cq.arming == CQ_DISARMED)
		return;
	cq->awaits_event = true;
	mlx_cq_arm(&cq->cq, arming, cq->consumed);
}

void ih_cq_disarm(struct infinihost *ih, u32 number)
{
	struct ih_cq *cq = mlx_find(&ih->card, KIND_CQ, number);

	if (cq && cq->cq.arming == CQ_DISARMED)
		cq->awaits_event = false;
}

static void ring_tavor(struct infinihost *ih, struct ih_cq *cq, u32 request, u32 parameter)
{
	u32 action = request >> 24;

	if (action == CQ_ARM || action == CQ_ARM_SOLICITED)
		arm_tavor(cq, action == CQ_ARM ? CQ_ARMED : CQ_ARMED_SOLICITED);
	else if (action == CQ_CONSUME && parameter < unpolled(cq))
		cq->consumed += parameter + 1;
	else if (action == CQ_CONSUME && is_privileged(cq))
		ih_violation(ih, "cq-consumer-index", "CQ %#x is told of %u entries, but has %u",
			     cq->cq.number, parameter + 1, unpolled(cq));
	else if (is_privileged(cq))
		ih_violation(ih, "unsupported", "CQ doorbell %#x", request);
}

void ih_cq_doorbell(struct infinihost *ih, u32 page, u32 request, u32 parameter)
{
	struct ih_cq *cq = mlx_find(&ih->card, KIND_CQ, request & MLX_INDEX_MASK);

	++*ih->card.count.cq_doorbells;
	if (!cq || !mlx_may_ring(&ih->card, page, cq->cq.uar, KIND_CQ, cq->cq.number))
		return;
	if (!ih->mem_free) {
		ring_tavor(ih, cq, request, parameter);
		return;
	}
	if (is_privileged(cq) && !(ih_read_record(ih, &cq->arm_record, 1) & RECORD_REQUEST))
		ih_violation(ih, "doorbell-record",
			     "CQ %#x is armed by doorbell, but not in its record", cq->cq.number);
	mlx_cq_arm_in_sequence(&cq->cq, request, parameter);
}

bool ih_cq_push(struct ih_cq *cq, const u8 *entry, bool solicited)
{
	if (!mlx_cq_has_room(&cq->cq, unpolled(cq), cq->ring.entries - 1, is_privileged(cq)))
		return false;
	if (!ih_ring_publish(ih_of(cq->cq.card), &cq->ring, cq->cq.produced, entry)) {
		cq->cq.overrun = true;
		mlx_cq_error_event(&cq->cq, false);
		return false;
	}
	mlx_cq_advance(&cq->cq, solicited);
	return true;
}
