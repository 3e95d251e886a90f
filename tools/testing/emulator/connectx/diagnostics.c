// SPDX-License-Identifier: GPL-2.0
/* The transport's error counters, which Linux shows in hw_counters. */
#include "connectx/connectx.h"

#define REPORT_TRANSPORT_ERRORS 2

/* Offsets in the report. */
enum {
	INVALID_REQUESTS_RECEIVED = 0x48,
	ACCESS_ERRORS_RECEIVED = 0x50,
	RNR_NAKS_SENT = 0x68,
	SEQUENCE_NAKS_SENT = 0x100,
	DUPLICATES_RECEIVED = 0x130,
	ACK_TIMEOUTS = 0x134,
	CQ_OVERRUNS = 0x1a0,
};

static const struct {
	enum status status;
	bool is_send;
	u16 offset;
} error_counters[] = {
	{ STATUS_LOCAL_LENGTH, false, 0x00 },
	{ STATUS_LOCAL_LENGTH, true, 0x04 },
	{ STATUS_LOCAL_OPERATION, false, 0x08 },
	{ STATUS_LOCAL_OPERATION, true, 0x0c },
	{ STATUS_LOCAL_PROTECTION, false, 0x18 },
	{ STATUS_LOCAL_PROTECTION, true, 0x1c },
	{ STATUS_FLUSHED, false, 0x20 },
	{ STATUS_FLUSHED, true, 0x24 },
	{ STATUS_BIND, true, 0x2c },
	{ STATUS_BAD_RESPONSE, true, 0x34 },
	{ STATUS_REMOTE_INVALID_REQUEST, true, 0x44 },
	{ STATUS_REMOTE_ACCESS, true, 0x4c },
	{ STATUS_REMOTE_OPERATION, true, 0x54 },
	{ STATUS_RETRY_EXCEEDED, true, 0x5c },
	{ STATUS_RNR_RETRY_EXCEEDED, true, 0x64 },
};

static void count(struct connectx *card, u32 offset)
{
	put_be32(card->diagnostics + offset, get_be32(card->diagnostics + offset) + 1);
}

void cx_count_error(struct connectx *card, const struct completion *completion)
{
	for (size_t i = 0; i < ARRAY_SIZE(error_counters); i++)
		if (error_counters[i].status == completion->status &&
		    error_counters[i].is_send == completion->is_send)
			count(card, error_counters[i].offset);
}

void cx_count_event(struct mlx_card *common, enum mlx_event event)
{
	struct connectx *card = cx_of(common);

	if (event == EVENT_INVALID_REQUEST)
		count(card, INVALID_REQUESTS_RECEIVED);
	else if (event == EVENT_ACCESS_ERROR)
		count(card, ACCESS_ERRORS_RECEIVED);
	else if (event == EVENT_CQ_ERROR)
		count(card, CQ_OVERRUNS);
}

enum mlx_status cx_diag_rprt(struct mlx_command *command)
{
	const struct connectx *card = card_of(command);
	u8 *report = command->output;

	if (command->opcode_modifier != REPORT_TRANSPORT_ERRORS || command->modifier)
		return refuse(command, MLX_BAD_OPCODE, "unsupported",
			      "there is only report %u, of the whole card",
			      REPORT_TRANSPORT_ERRORS);
	memcpy(report, card->diagnostics, sizeof(card->diagnostics));
	put_be32(report + RNR_NAKS_SENT, *card->mlx.adapter.rnr_naks);
	put_be32(report + SEQUENCE_NAKS_SENT, *card->mlx.adapter.sequence_naks);
	put_be32(report + DUPLICATES_RECEIVED, *card->mlx.adapter.duplicates);
	put_be32(report + ACK_TIMEOUTS, *card->mlx.adapter.ack_timeouts);
	return MLX_OK;
}
