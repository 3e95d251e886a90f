// SPDX-License-Identifier: GPL-2.0
/* What an InfiniHost's QP context has of its own. */
#include <inttypes.h>

#include "infinihost/infinihost.h"

#define QPC_PATH 0x20
#define QPC_ALTERNATE_PATH 0x40
#define MIN_STRIDE 64

enum {
	QPC_NUMBER = FIELD(0x10, 23, 0),
	QPC_PORT = FIELD(0x20, 25, 24),
	QPC_RNR_RETRY = FIELD(0x24, 31, 29),
	QPC_PD = FIELD(0x64, 23, 0),
	QPC_BUFFER_HIGH = WORD(0x68),
	QPC_BUFFER_KEY = WORD(0x6c),
	QPC_MAY_READ = FLAG(0x70, 15),
	QPC_MAY_WRITE = FLAG(0x70, 14),
	QPC_MAY_ATOMIC = FLAG(0x70, 13),
	QPC_SIGNALS_SENDS = FLAG(0x70, 3),
	QPC_FIRST_SEND = WORD(0x80),
	QPC_SEND_RECORD = WORD(0x84),
	QPC_SIGNALS_RECEIVES = FLAG(0x90, 3),
	QPC_RDB = WORD(0x98),
	QPC_FIRST_RECEIVE = WORD(0xa0),
	QPC_RECEIVE_RECORD = WORD(0xa4),
};

enum {
	OPTION_ALTERNATE_PATH = BIT(0),
	OPTION_PORT = BIT(11),
	OPTION_RNR_RETRY = BIT(15),
};

#define ALTERNATE(offset) { WORD(QPC_ALTERNATE_PATH + (offset)), 0, OPTION_ALTERNATE_PATH }

static const struct mlx_qp_change changes[] = {
	{ QPC_PORT, 0, OPTION_PORT },
	{ QPC_RDB, INIT2RTR_QP, OPTION_RESPONDER_RESOURCES },
	{ QPC_RNR_RETRY, RTR2RTS_QP, OPTION_RNR_RETRY },
	{ QPC_MAY_WRITE, RTR2RTS_QP, 0 },
	{ QPC_MAY_READ, RTR2RTS_QP, OPTION_INITIATOR_DEPTH },
	{ QPC_MAY_ATOMIC, RTR2RTS_QP, OPTION_INITIATOR_DEPTH },
	{ QPC_SIGNALS_SENDS, RTR2RTS_QP, 0 },
	ALTERNATE(0x00), ALTERNATE(0x04), ALTERNATE(0x08), ALTERNATE(0x0c),
	ALTERNATE(0x10), ALTERNATE(0x14), ALTERNATE(0x18), ALTERNATE(0x1c),
	{}
};

static bool is_privileged(struct mlx_card *card, const u8 *context)
{
	return ih_is_kernel_pd(ih_of(card), get_field(context, QPC_PD));
}

static enum mlx_status read_shapes(struct mlx_command *command, struct ih_qp *qp)
{
	struct ih_shape *receive = &qp->receive.shape;
	struct ih_shape *send = &qp->send.shape;
	const u8 *context = qp->qp.context;

	send->first = get_field(context, QPC_FIRST_SEND);
	send->entries = BIT(get_field(context, QPC_LOG_SENDS));
	send->stride = WQE_UNIT << get_field(context, QPC_LOG_SEND_STRIDE);
	receive->first = get_field(context, QPC_FIRST_RECEIVE);
	receive->entries = BIT(get_field(context, QPC_LOG_RECEIVES));
	receive->stride = WQE_UNIT << get_field(context, QPC_LOG_RECEIVE_STRIDE);
	qp->receive.next.address = receive->first;

	if (MAX(send->entries, receive->entries) > BIT(IH_LOG_QUEUE_ENTRIES) ||
	    send->stride < MIN_STRIDE || send->stride > roundup(WQE_MAX_SIZE, MIN_STRIDE) ||
	    send->first % send->stride || (!qp->qp.srq && receive->stride < MIN_STRIDE) ||
	    receive->stride > roundup(IH_MAX_RECEIVE_WQE, MIN_STRIDE))
		return refuse(command, MLX_BAD_PARAMETER, "bad-context",
			      "%u sends of %u bytes at %#x, %u receives of %u bytes", send->entries,
			      send->stride, send->first, receive->entries, receive->stride);
	return MLX_OK;
}

static enum mlx_status hold_records(struct mlx_command *command, struct ih_qp *qp)
{
	struct ih_record_owner owner = { qp->qp.uar, qp->qp.number, qp->qp.privileged };
	const u8 *context = qp->qp.context;
	enum mlx_status status;

	status = ih_hold_record(command, owner, RECORD_SQ, get_field(context, QPC_SEND_RECORD),
				&qp->send.record);
	if (!status && !qp->qp.srq)
		status = ih_hold_record(command, owner, RECORD_RQ,
					get_field(context, QPC_RECEIVE_RECORD),
					&qp->receive.record);
	if (status)
		ih_release_record(ih_of(qp->qp.card), &qp->send.record);
	return status;
}

static enum mlx_status check_port(struct mlx_command *command, const u8 *context)
{
	return mlx_find_port(command, get_field(context, QPC_PORT)) ? MLX_OK : MLX_BAD_PARAMETER;
}

static enum mlx_status prepare(struct mlx_command *command, struct mlx_qp *common)
{
	struct infinihost *ih = ih_of(common->card);
	struct ih_qp *qp = ih_qp_of(&common->qp);
	const u8 *context = common->context;
	enum mlx_status status;

	if (get_field(context, QPC_NUMBER) != common->number)
		return refuse(command, MLX_BAD_PARAMETER, "bad-context",
			      "it holds the number of another QP");
	if (!get_field(context, QPC_SIGNALS_RECEIVES))
		return refuse(command, MLX_BAD_PARAMETER, "unsupported", "unsignaled receives");
	qp->send.buffer = ih_make_buffer(ih, common->pd, get_field(context, QPC_BUFFER_KEY),
					 (u64)get_field(context, QPC_BUFFER_HIGH) << 32);
	qp->receive.buffer = qp->send.buffer;
	status = check_port(command, context);
	if (status || !ih->mem_free)
		return status;
	return read_shapes(command, qp) ?: hold_records(command, qp);
}

/* The context has the low half of the address at which the QP keeps the Reads that it serves. */
static enum mlx_status check(struct mlx_command *command, const struct mlx_qp *qp,
			     const u8 *context)
{
	const struct infinihost *ih = ih_of(qp->card);
	u64 address = ih->rdb_base >> 32 << 32 | get_field(context, QPC_RDB);
	u32 size = IH_RDB_SIZE << get_field(context, QPC_LOG_RESPONDER_RESOURCES);

	if (qp->qp.attr.type == QP_RC && (address < ih->rdb_base || address % size ||
					  !icm_is_mapped(&ih->card.icm, address, size)))
		return refuse(command, MLX_BAD_PARAMETER, "icm-unmapped",
			      "QP %#x has no %u bytes of the RDB table at %#" PRIx64, qp->number,
			      size, address);
	return check_port(command, context);
}

static void update(struct mlx_qp *qp)
{
	qp->qp.attr.port = get_field(qp->context, QPC_PORT);
	qp->qp.attr.rnr_retry = get_field(qp->context, QPC_RNR_RETRY);
	qp->qp.attr.path.gid_index %= IH_GUIDS;
}

const struct mlx_qp_format ih_qp_format = {
	.size = sizeof(struct ih_qp),
	.context_size = MLX_QP_CONTEXT_SIZE,
	.path = QPC_PATH,
	.pd = QPC_PD,
	.log_max_message = 31,
	.changes = changes,
	.is_privileged = is_privileged,
	.prepare = prepare,
	.check = check,
	.update = update,
};

void ih_apply_send_policy(const struct ih_qp *qp, struct send_request *request)
{
	static const u32 permissions[OP_RAW_PACKET + 1] = {
		[OP_WRITE] = QPC_MAY_WRITE,
		[OP_WRITE_IMMEDIATE] = QPC_MAY_WRITE,
		[OP_READ] = QPC_MAY_READ,
		[OP_COMPARE_SWAP] = QPC_MAY_ATOMIC,
		[OP_FETCH_ADD] = QPC_MAY_ATOMIC,
	};
	u32 permission = permissions[request->operation];

	request->signaled |= get_field(qp->qp.context, QPC_SIGNALS_SENDS);
	if (permission && !get_field(qp->qp.context, permission))
		request->status = STATUS_LOCAL_OPERATION;
}

/* The opcode modifier chooses QP0 or QP1. Port 2 has the number after port 1's. */
enum mlx_status ih_conf_special_qp(struct mlx_command *command)
{
	struct mlx_card *card = mlx_card_of(command);
	u32 first = command->modifier;

	if (command->opcode_modifier >= ARRAY_SIZE(card->special_qps))
		return refuse(command, MLX_BAD_OPCODE, "unsupported", "raw datagrams");
	if (first % 2 || first >= card->counts[KIND_QP])
		return refuse(command, MLX_BAD_PARAMETER, "bad-index",
			      "the special QPs cannot begin at %#x", first);
	card->special_qps[command->opcode_modifier] = first;
	return MLX_OK;
}
