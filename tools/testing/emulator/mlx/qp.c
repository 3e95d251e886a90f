// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "mlx/qp.h"
#include "mlx/wqe.h"

#define MAILBOX_OPTIONS WORD(0x00)
#define NOTIFY_WHEN_DRAINED BIT(31)
#define HW_STATE_DRAINING 7
#define SPECIAL_QPS_OF_A_TYPE 2

enum {
	PATH_PKEY_INDEX = FIELD(0x00, 6, 0),
	PATH_LIDS = FIELD(0x04, 23, 0),
	PATH_ACK_TIMEOUT = FIELD(0x08, 31, 27),
	PATH_ROUTE = FIELD(0x08, 23, 0),
};

enum {
	SERVICE_RC = 0,
	SERVICE_UC = 1,
	SERVICE_UD = 3,
	SERVICE_MLX = 7,
};

static const struct mlx_qp_change context_changes[] = {
	{ QPC_MTU, INIT2RTR_QP, 0 },
	{ QPC_LOG_MESSAGE, INIT2RTR_QP, 0 },
	{ QPC_REMOTE_QPN, INIT2RTR_QP, 0 },
	{ QPC_RECEIVE_PSN, INIT2RTR_QP, 0 },
	{ QPC_LOG_RESPONDER_RESOURCES, INIT2RTR_QP, OPTION_RESPONDER_RESOURCES },
	{ QPC_MIN_RNR_TIMER, INIT2RTR_QP, OPTION_RNR_TIMER },
	{ QPC_SEND_PSN, RTR2RTS_QP, 0 },
	{ QPC_RETRY_COUNT, RTR2RTS_QP, OPTION_RETRY_COUNT },
	{ QPC_LOG_INITIATOR_DEPTH, RTR2RTS_QP, OPTION_INITIATOR_DEPTH },
	{ QPC_REMOTE_READ, 0, OPTION_REMOTE_READ },
	{ QPC_REMOTE_WRITE, 0, OPTION_REMOTE_WRITE },
	{ QPC_REMOTE_ATOMIC, 0, OPTION_REMOTE_ATOMIC },
	{ QPC_QKEY, 0, OPTION_QKEY },
	{ QPC_MIGRATION, 0, OPTION_MIGRATION },
	{}
};

static const struct mlx_qp_change path_changes[] = {
	{ PATH_PKEY_INDEX, 0, OPTION_PKEY_INDEX },
	{ PATH_LIDS, INIT2RTR_QP, OPTION_PATH },
	{ PATH_ROUTE, INIT2RTR_QP, OPTION_PATH },
	{ PATH_ACK_TIMEOUT, RTR2RTS_QP, OPTION_ACK_TIMEOUT },
	{ WORD(0x0c), INIT2RTR_QP, OPTION_PATH },	/* traffic class and flow label */
	{ WORD(0x10), INIT2RTR_QP, OPTION_PATH },	/* the remote GID */
	{ WORD(0x14), INIT2RTR_QP, OPTION_PATH },
	{ WORD(0x18), INIT2RTR_QP, OPTION_PATH },
	{ WORD(0x1c), INIT2RTR_QP, OPTION_PATH },
	{}
};

static const struct transition {
	enum qp_state from;
	enum qp_state to;
} transitions[] = {
	[INIT2INIT_QP] = { QP_INIT, QP_INIT },
	[INIT2RTR_QP] = { QP_INIT, QP_RTR },
	[RTR2RTS_QP] = { QP_RTR, QP_RTS },
	[RTS2RTS_QP] = { QP_RTS, QP_RTS },
	[RTS2SQD_QP] = { QP_RTS, QP_SQD },
	[SQD2SQD_QP] = { QP_SQD, QP_SQD },
	[SQD2RTS_QP] = { QP_SQD, QP_RTS },
	[SQERR2RTS_QP] = { QP_SQE, QP_RTS },
};

static const struct {
	const char *name;
	u8 code;
} states[] = {
	[QP_RESET] = { "Reset", 0 },
	[QP_INIT] = { "Init", 1 },
	[QP_RTR] = { "RTR", 2 },
	[QP_RTS] = { "RTS", 3 },
	[QP_SQE] = { "SQE", 4 },
	[QP_SQD] = { "SQD", 5 },
	[QP_ERROR] = { "Error", 6 },
};

static u32 named_qpn(const struct mlx_command *command)
{
	return command->modifier & MLX_INDEX_MASK;
}

/* The port whose special QP of that type (0 or 1) has @number, or 0. */
static unsigned int special_port(const struct mlx_card *card, unsigned int type, u32 number)
{
	u32 first = card->special_qps[type];

	return first && number - first < SPECIAL_QPS_OF_A_TYPE ? number - first + 1 : 0;
}

static unsigned int port_if_special(const struct mlx_card *card, u32 number)
{
	return special_port(card, 0, number) ?: special_port(card, 1, number);
}

static void update_attributes(struct mlx_qp *qp)
{
	const struct mlx_qp_format *format = qp->card->family->qp;
	struct qp_attributes *attr = &qp->qp.attr;
	const u8 *path = qp->context + format->path;
	const u8 *context = qp->context;

	mlx_read_address(path, &attr->path);
	attr->pkey_index = get_field(path, PATH_PKEY_INDEX);
	attr->ack_timeout = get_field(path, PATH_ACK_TIMEOUT);
	attr->qkey = get_field(context, QPC_QKEY);
	attr->access = get_field(context, QPC_REMOTE_READ) * ACCESS_REMOTE_READ |
		       get_field(context, QPC_REMOTE_WRITE) * ACCESS_REMOTE_WRITE |
		       get_field(context, QPC_REMOTE_ATOMIC) * ACCESS_REMOTE_ATOMIC;
	attr->remote_qpn = get_field(context, QPC_REMOTE_QPN);
	attr->mtu = get_field(context, QPC_MTU);
	attr->retry_count = get_field(context, QPC_RETRY_COUNT);
	attr->min_rnr_timer = get_field(context, QPC_MIN_RNR_TIMER);
	attr->initiator_depth = BIT(get_field(context, QPC_LOG_INITIATOR_DEPTH));
	attr->responder_resources = BIT(get_field(context, QPC_LOG_RESPONDER_RESOURCES));
	qp->max_message = BIT(get_field(context, QPC_LOG_MESSAGE));
	format->update(qp);
	attr->port = port_if_special(qp->card, qp->number) ?: attr->port;
}

static enum mlx_status read_service(struct mlx_command *command, struct mlx_qp *qp)
{
	u32 service = get_field(qp->context, QPC_SERVICE);
	unsigned int port = port_if_special(qp->card, qp->number);
	enum qp_type *type = &qp->qp.attr.type;

	if (port) {
		*type = special_port(qp->card, 0, qp->number) ? QP_SMI : QP_GSI;
		if (service == SERVICE_MLX && port <= qp->card->product->ports)
			return MLX_OK;
	} else if (service == SERVICE_RC || service == SERVICE_UC || service == SERVICE_UD) {
		*type = service == SERVICE_RC ? QP_RC : service == SERVICE_UC ? QP_UC : QP_UD;
		return MLX_OK;
	} else if (!qp->privileged) {
		/* Linux lets a process try a raw packet QP on any port. */
		return MLX_BAD_PARAMETER;
	}
	return refuse(command, MLX_BAD_PARAMETER, "bad-context", "QP %#x cannot have service %u",
		      qp->number, service);
}

static enum mlx_status find_queues(struct mlx_command *command, struct mlx_qp *qp)
{
	bool has_srq = get_field(qp->context, QPC_HAS_SRQ);

	qp->send_cq = mlx_need(command, KIND_CQ, get_field(qp->context, QPC_SEND_CQ));
	qp->receive_cq = mlx_need(command, KIND_CQ, get_field(qp->context, QPC_RECEIVE_CQ));
	if (has_srq)
		qp->srq = mlx_need(command, KIND_SRQ, get_field(qp->context, QPC_SRQ));
	if (!qp->send_cq || !qp->receive_cq || (has_srq && !qp->srq))
		return MLX_BAD_RESOURCE_STATE;
	qp->qp.attr.has_srq = has_srq;
	return MLX_OK;
}

/* The context in the command's mailbox, which is cut to the family's size. */
static const u8 *given_context(struct mlx_command *command)
{
	u32 size = MLX_QP_MAILBOX_CONTEXT + mlx_card_of(command)->family->qp->context_size;

	command->input_size = MIN(command->input_size, size);
	return command->input + MLX_QP_MAILBOX_CONTEXT;
}

/*
 * A state command for a QP in the wrong state is the driver's fault, unless an
 * error moved the QP there, or it is a process's, which can name any state.
 */
static enum mlx_status wrong_state(struct mlx_command *command, const struct mlx_qp *qp)
{
	struct mlx_card *card = mlx_card_of(command);
	enum qp_state state = qp ? qp->qp.state : QP_RESET;
	const u8 *context = given_context(command);
	bool privileged = qp ? qp->privileged : card->family->qp->is_privileged(card, context);

	if (!privileged || state == QP_SQE || state == QP_ERROR)
		return MLX_BAD_QP_STATE;
	return refuse(command, MLX_BAD_QP_STATE, "qp-state", "QP %#x is in %s", named_qpn(command),
		      states[state].name);
}

static void count_uses(struct mlx_qp *qp, int change)
{
	qp->send_cq->users += change;
	qp->receive_cq->users += change;
	if (qp->srq)
		qp->srq->users += change;
	if (qp->privileged)
		qp->card->uars[qp->uar].privileged_qps += change;
}

static struct mlx_qp *read_new_qp(struct mlx_command *command)
{
	struct mlx_card *card = mlx_card_of(command);
	const struct mlx_qp_format *format = card->family->qp;
	struct mlx_qp *qp = allocate(format->size);

	qp->card = card;
	qp_init(&qp->qp, &card->adapter);
	memcpy(qp->context, given_context(command), format->context_size);
	qp->number = named_qpn(command);
	qp->qp.attr.qpn = qp->number;
	qp->pd = get_field(qp->context, format->pd);
	qp->uar = get_field(qp->context, QPC_UAR);
	qp->privileged = format->is_privileged(card, qp->context);
	qp->qp.of_process = !qp->privileged;
	return qp;
}

enum mlx_status mlx_create_qp(struct mlx_command *command)
{
	struct mlx_card *card = mlx_card_of(command);
	struct mlx_qp *qp = mlx_find(card, KIND_QP, named_qpn(command));
	enum mlx_status status;

	if (qp)
		return wrong_state(command, qp);
	qp = read_new_qp(command);
	status = mlx_check_vacant(command, KIND_QP, qp->number) ?: mlx_check_pd(command, qp->pd) ?:
		 mlx_check_uar(command, qp->uar) ?: read_service(command, qp) ?:
		 find_queues(command, qp) ?: card->family->qp->prepare(command, qp);
	if (status) {
		free(qp);
		return status;
	}
	count_uses(qp, 1);
	update_attributes(qp);
	mlx_adopt(card, KIND_QP, qp->number, qp);
	qp_set_state(&qp->qp, QP_INIT);
	return MLX_OK;
}

/* The fields of @changes count from @offset in the context. */
static void merge(struct mlx_command *command, const struct mlx_qp_change *changes, u32 offset,
		  u8 *context)
{
	u32 options = get_field(command->input, MAILBOX_OPTIONS);
	const u8 *given = given_context(command) + offset;

	for (const struct mlx_qp_change *change = changes; change->field; change++)
		if (change->required_by == command->opcode || change->option & options)
			put_field(context + offset, change->field, get_field(given, change->field));
}

static enum mlx_status check_limits(struct mlx_command *command, const struct mlx_qp *qp,
				    const u8 *context)
{
	const struct mlx_qp_format *format = qp->card->family->qp;
	u32 max_mtu = qp->card->product->node.mtu_cap ?: MTU_4096;
	u32 log_message = get_field(context, QPC_LOG_MESSAGE);
	u32 mtu = get_field(context, QPC_MTU);

	if (mtu < MTU_256 || mtu > max_mtu || log_message > format->log_max_message)
		return refuse(command, MLX_BAD_PARAMETER, "bad-context",
			      "MTU code %u with messages of 2^%u bytes", mtu, log_message);
	return format->check(command, qp, context);
}

enum mlx_status mlx_modify_qp(struct mlx_command *command)
{
	const struct transition *transition = &transitions[command->opcode];
	const struct mlx_qp_format *format = mlx_card_of(command)->family->qp;
	struct mlx_qp *qp = mlx_find(mlx_card_of(command), KIND_QP, named_qpn(command));
	u8 context[MLX_QP_CONTEXT_SIZE];
	enum mlx_status status;

	if (!qp || qp->qp.state != transition->from)
		return wrong_state(command, qp);
	if (qp->qp.state == QP_SQD && qp->qp.draining)
		return MLX_BAD_QP_STATE;
	memcpy(context, qp->context, sizeof(context));
	merge(command, context_changes, 0, context);
	merge(command, path_changes, format->path, context);
	merge(command, format->changes, 0, context);
	status = transition->to == QP_INIT ? MLX_OK : check_limits(command, qp, context);
	if (status)
		return status;

	memcpy(qp->context, context, sizeof(context));
	update_attributes(qp);
	if (command->opcode == INIT2RTR_QP)
		qp->qp.expected_psn = get_field(context, QPC_RECEIVE_PSN);
	if (command->opcode == RTR2RTS_QP)
		qp->qp.next_psn = get_field(context, QPC_SEND_PSN);
	qp->qp.attr.notify_drained = command->modifier & NOTIFY_WHEN_DRAINED;
	qp_set_state(&qp->qp, transition->to);
	return MLX_OK;
}

enum mlx_status mlx_fail_qp(struct mlx_command *command)
{
	struct mlx_qp *qp = mlx_find(mlx_card_of(command), KIND_QP, named_qpn(command));

	if (!qp)
		return MLX_BAD_QP_STATE;
	qp_set_state(&qp->qp, QP_ERROR);
	return MLX_OK;
}

void mlx_qp_free(void *object)
{
	struct mlx_qp *qp = object;

	qp_set_state(&qp->qp, QP_RESET);
	count_uses(qp, -1);
	free(qp);
}

enum mlx_status mlx_reset_qp(struct mlx_command *command)
{
	struct mlx_qp *qp = mlx_find(mlx_card_of(command), KIND_QP, named_qpn(command));

	if (qp) {
		mlx_disown(qp->card, KIND_QP, qp->number);
		mlx_qp_free(qp);
	}
	return MLX_OK;
}

enum mlx_status mlx_query_qp(struct mlx_command *command)
{
	const struct mlx_qp *qp = mlx_find(mlx_card_of(command), KIND_QP, named_qpn(command));
	const struct mlx_qp_format *format = mlx_card_of(command)->family->qp;
	u8 *context = command->output + MLX_QP_MAILBOX_CONTEXT;
	bool draining;

	command->output_size = MLX_QP_MAILBOX_CONTEXT + format->context_size;
	if (!qp)
		return MLX_OK;
	draining = qp->qp.state == QP_SQD && qp->qp.draining;
	memcpy(context, qp->context, format->context_size);
	put_field(context, QPC_STATE, draining ? HW_STATE_DRAINING : states[qp->qp.state].code);
	put_field(context, QPC_SEND_PSN, qp->qp.next_psn);
	put_field(context, QPC_RECEIVE_PSN, qp->qp.expected_psn);
	if (format->describe)
		format->describe(qp, context);
	return MLX_OK;
}

struct qp *mlx_find_qp(struct adapter *adapter, unsigned int port, u32 qpn)
{
	struct mlx_card *card = mlx_card_of_adapter(adapter);
	struct mlx_qp *qp;

	if (qpn <= 1 && card->special_qps[qpn])
		qpn = card->special_qps[qpn] + port - 1;
	else if (port_if_special(card, qpn))
		return NULL;
	qp = mlx_find(card, KIND_QP, qpn);
	return qp && qp->number == qpn ? &qp->qp : NULL;
}

void mlx_qp_event(struct qp *engine_qp, enum qp_event event)
{
	static const enum mlx_event events[] = {
		[QP_EVENT_ESTABLISHED] = EVENT_ESTABLISHED,
		[QP_EVENT_SQ_DRAINED] = EVENT_SQ_DRAINED,
		[QP_EVENT_LAST_WQE] = EVENT_LAST_WQE,
		[QP_EVENT_FATAL] = EVENT_QP_FATAL,
		[QP_EVENT_INVALID_REQUEST] = EVENT_INVALID_REQUEST,
		[QP_EVENT_ACCESS_ERROR] = EVENT_ACCESS_ERROR,
	};
	struct mlx_qp *qp = mlx_qp_of(engine_qp);

	mlx_object_event(qp->card, events[event], qp->number);
}
