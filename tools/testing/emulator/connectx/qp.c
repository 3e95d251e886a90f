// SPDX-License-Identifier: GPL-2.0
/* What a ConnectX's QP context has of its own. */
#include "connectx/connectx.h"

#define SPECIAL_QPS 8
#define OPTION_RNR_RETRY BIT(13)

#define QPC_PATH 0x18
#define QPC_RECORD 0xa0
#define QPC_BUFFER 0xc8

enum {
	QPC_PD = FIELD(0x04, 23, 0),
	QPC_NO_PREFETCH = FLAG(0x08, 15),
	QPC_RESERVED_LKEY = FLAG(0x08, 4),
	QPC_SCHEDULE_QUEUE = FIELD(0x38, 31, 24),
	QPC_PORT = FLAG(0x38, 30),
	QPC_SL = FIELD(0x38, 29, 26),
	QPC_RNR_RETRY = FIELD(0x70, 15, 13),
	QPC_FAST_REGISTRATION = FLAG(0x70, 11),
	QPC_PAGE_OFFSET = FIELD(0x90, 11, 6),
	QPC_RECEIVE_COUNTER = FIELD(0xb4, 31, 16),
	QPC_SEND_COUNTER = FIELD(0xb4, 15, 0),
};

static const struct mlx_qp_change changes[] = {
	{ QPC_SCHEDULE_QUEUE, INIT2RTR_QP, OPTION_SCHEDULE_QUEUE },
	{ QPC_RNR_RETRY, RTR2RTS_QP, OPTION_RNR_RETRY },
	{}
};

static bool is_privileged(struct mlx_card *card, const u8 *context)
{
	return get_field(context, QPC_FAST_REGISTRATION);
}

/* Both rings share one buffer. The one with the larger entries comes first. */
static enum mlx_status lay_out_rings(struct mlx_command *command, struct cx_qp *qp)
{
	struct cx_ring *receive = &qp->receive_queue.ring;
	struct cx_ring *send = &qp->send_ring;
	const u8 *context = qp->mlx.context;

	send->buffer = cx_read_buffer(context + QPC_BUFFER);
	send->entries = BIT(get_field(context, QPC_LOG_SENDS));
	send->stride = 16 << get_field(context, QPC_LOG_SEND_STRIDE);
	if (!qp->mlx.srq) {
		receive->buffer = send->buffer;
		receive->entries = BIT(get_field(context, QPC_LOG_RECEIVES));
		receive->stride = 16 << get_field(context, QPC_LOG_RECEIVE_STRIDE);
	}
	if (get_field(context, QPC_PAGE_OFFSET))
		return refuse(command, MLX_BAD_PARAMETER, "unsupported",
			      "a buffer that starts within a page");
	if (MAX(send->entries, receive->entries) > BIT(CX_LOG_QUEUE_ENTRIES) || send->stride < 64 ||
	    send->stride > roundup(WQE_MAX_SIZE, 64) || receive->stride > CX_MAX_RECEIVE_WQE)
		return refuse(command, MLX_BAD_PARAMETER, "bad-context",
			      "%u sends of %u bytes, %u receives of %u bytes", send->entries,
			      send->stride, receive->entries, receive->stride);

	if (receive->stride > send->stride)
		send->buffer.start = receive->entries * receive->stride;
	else
		receive->buffer.start = send->entries * send->stride;
	if (!cx_ring_is_mapped(qp->card, send) || !cx_ring_is_mapped(qp->card, receive))
		return MLX_BAD_PARAMETER;
	return MLX_OK;
}

static enum mlx_status prepare(struct mlx_command *command, struct mlx_qp *common)
{
	struct cx_qp *qp = cx_qp_of(&common->qp);
	u32 first_special = common->card->special_qps[0];
	enum mlx_status status = MLX_OK;

	if (first_special && common->number - first_special < SPECIAL_QPS &&
	    common->number - first_special >= 2 * CX_PORTS)
		return refuse(command, MLX_BAD_PARAMETER, "bad-context",
			      "QP %#x is set aside with the special QPs", common->number);
	qp->card = cx_of(common->card);
	qp->reserved_lkey = get_field(common->context, QPC_RESERVED_LKEY);
	qp->check_stamps = common->privileged && !get_field(common->context, QPC_NO_PREFETCH);
	if (!common->srq) {
		qp->receive_queue.record = get_be64(common->context + QPC_RECORD);
		status = cx_check_record(command, qp->receive_queue.record, sizeof(u32));
	}
	return status ?: lay_out_rings(command, qp) ?: cx_check_send_ring(command, qp);
}

static enum mlx_status check(struct mlx_command *command, const struct mlx_qp *qp,
			     const u8 *context)
{
	u32 log_resources = get_field(context, QPC_LOG_RESPONDER_RESOURCES);

	if (mlx_qp_is_connected(qp) &&
	    log_resources > card_of(command)->profile.log_responder_resources)
		return refuse(command, MLX_EXCEEDS_LIMIT, "bad-context",
			      "the RDMARC table has no room for 2^%u Reads", log_resources);
	return MLX_OK;
}

static void update(struct mlx_qp *qp)
{
	qp->qp.attr.port = 1 + get_field(qp->context, QPC_PORT);
	qp->qp.attr.path.sl = get_field(qp->context, QPC_SL);
	qp->qp.attr.rnr_retry = get_field(qp->context, QPC_RNR_RETRY);
}

static void describe(const struct mlx_qp *qp, u8 *context)
{
	put_field(context, QPC_SEND_COUNTER, qp->qp.send_index);
	put_field(context, QPC_RECEIVE_COUNTER,
		  container_of(qp, struct cx_qp, mlx)->receive_queue.consumed);
}

const struct mlx_qp_format cx_qp_format = {
	.size = sizeof(struct cx_qp),
	.context_size = CX_QP_CONTEXT_SIZE,
	.path = QPC_PATH,
	.pd = QPC_PD,
	.log_max_message = CX_LOG_MESSAGE_SIZE,
	.changes = changes,
	.is_privileged = is_privileged,
	.prepare = prepare,
	.check = check,
	.update = update,
	.describe = describe,
};

/* The special QPs are QP0 of each port, then QP1 of each port. */
enum mlx_status cx_conf_special_qp(struct mlx_command *command)
{
	struct mlx_card *card = mlx_card_of(command);
	u32 first = command->modifier;

	if (first % SPECIAL_QPS || first >= card->counts[KIND_QP])
		return refuse(command, MLX_BAD_PARAMETER, "bad-index",
			      "the special QPs cannot begin at %#x", first);
	card->special_qps[0] = first;
	card->special_qps[1] = first ? first + CX_PORTS : 0;
	return MLX_OK;
}
