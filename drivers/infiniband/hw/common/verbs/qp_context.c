// SPDX-License-Identifier: GPL-2.0
/* Writes and reads the fields that all cards have in a QP's context. */
#include <linof/mlx_qp_context.h>
#include <linof/mlx_verbs.h>

/* The optional fields that a transition is to take from the context. */
#define OPTION_ALTERNATE_PATH	BIT(0)
#define OPTION_REMOTE_RIGHTS	GENMASK(3, 1)
#define OPTION_PKEY_INDEX	BIT(4)
#define OPTION_QKEY		BIT(5)
#define OPTION_RNR_TIMER	BIT(6)
#define OPTION_PRIMARY_PATH	BIT(7)
#define OPTION_REQUESTER_DEPTH	BIT(8)
#define OPTION_RESPONDER_DEPTH	BIT(9)
#define OPTION_MIGRATION	BIT(10)
#define OPTION_RETRIES		BIT(12)
#define OPTION_RNR_RETRIES	BIT(13)
#define OPTION_TIMEOUT		BIT(14)

#define STATE_CODE		GENMASK(31, 28)
#define STATE_SERVICE		GENMASK(18, 16)
#define STATE_MIGRATION		GENMASK(12, 11)
#define MESSAGE_MTU		GENMASK(7, 5)
#define MESSAGE_LOG_MAX		GENMASK(4, 0)
#define QUEUE_LOG_SIZE		GENMASK(6, 3)
#define QUEUE_LOG_UNITS		GENMASK(2, 0)
#define PATH_PKEY_INDEX		GENMASK(6, 0)
#define PATH_TIMEOUT		GENMASK(7, 3)
#define REQUESTER_RETRIES	GENMASK(18, 16)
#define LOG_DEPTH		GENMASK(23, 21)
#define RESPONDER_READ		BIT(15)
#define RESPONDER_WRITE		BIT(14)
#define RESPONDER_ATOMIC	BIT(13)
#define RESPONDER_NO_CREDITS	BIT(4)
#define RECEIVE_RNR_TIMER	GENMASK(28, 24)
#define SRQ_USED		BIT(24)

#define STATE_DRAINING		7

#define given linof_mlx_given

static const u8 state_codes[] = {
	[IB_QPS_RESET] = 0, [IB_QPS_INIT] = 1, [IB_QPS_RTR] = 2, [IB_QPS_RTS] = 3,
	[IB_QPS_SQE] = 4, [IB_QPS_SQD] = 5, [IB_QPS_ERR] = 6,
};

static const u8 service_codes[] = {
	[IB_QPT_RC] = 0, [IB_QPT_UC] = 1, [IB_QPT_UD] = 3, [IB_QPT_SMI] = 7, [IB_QPT_GSI] = 7,
};

static const u8 migration_codes[] = {
	[IB_MIG_ARMED] = 0, [IB_MIG_REARM] = 1, [IB_MIG_MIGRATED] = 3,
};

static const struct {
	int attribute;
	u32 options;
} optional[] = {
	{ IB_QP_ACCESS_FLAGS, OPTION_REMOTE_RIGHTS },
	{ IB_QP_ALT_PATH, OPTION_ALTERNATE_PATH },
	{ IB_QP_AV, OPTION_PRIMARY_PATH },
	{ IB_QP_MAX_DEST_RD_ATOMIC, OPTION_RESPONDER_DEPTH | OPTION_REMOTE_RIGHTS },
	{ IB_QP_MAX_QP_RD_ATOMIC, OPTION_REQUESTER_DEPTH },
	{ IB_QP_MIN_RNR_TIMER, OPTION_RNR_TIMER },
	{ IB_QP_PATH_MIG_STATE, OPTION_MIGRATION },
	{ IB_QP_PKEY_INDEX, OPTION_PKEY_INDEX },
	{ IB_QP_QKEY, OPTION_QKEY },
	{ IB_QP_RETRY_CNT, OPTION_RETRIES },
	{ IB_QP_RNR_RETRY, OPTION_RNR_RETRIES },
	{ IB_QP_TIMEOUT, OPTION_TIMEOUT },
};

static u32 encode_options(const struct linof_mlx_qp_change *change)
{
	u32 options = 0;

	for (int i = 0; i < ARRAY_SIZE(optional); i++)
		if (change->mask & optional[i].attribute)
			options |= optional[i].options;
	return options;
}

static u32 encode_state(const struct linof_mlx_qp_profile *profile,
			const struct linof_mlx_qp_change *change)
{
	enum ib_mig_state migration = IB_MIG_MIGRATED;

	if (change->mask & IB_QP_PATH_MIG_STATE)
		migration = change->attr->path_mig_state;
	return FIELD_PREP(STATE_CODE, state_codes[change->to]) |
	       FIELD_PREP(STATE_SERVICE, service_codes[profile->type]) |
	       FIELD_PREP(STATE_MIGRATION, migration_codes[migration]);
}

static u8 encode_message(const struct linof_mlx_qp_profile *profile,
			 const struct linof_mlx_qp_change *change)
{
	u8 mtu = profile->datagram_mtu;

	if (linof_mlx_is_connected(profile->type))
		mtu = given(change, IB_QP_PATH_MTU, path_mtu);
	if (!mtu)
		return 0;
	return FIELD_PREP(MESSAGE_MTU, mtu) | FIELD_PREP(MESSAGE_LOG_MAX, profile->log_max_message);
}

static u8 encode_queue(struct linof_mlx_queue_shape queue)
{
	if (!queue.shift)
		return 0;
	return FIELD_PREP(QUEUE_LOG_SIZE, queue.log_size) |
	       FIELD_PREP(QUEUE_LOG_UNITS, queue.shift - 4);
}

/* A path says what an address vector says, in another order. */
static void encode_address(struct linof_mlx_path *path, const struct rdma_ah_attr *address, u8 rate)
{
	struct linof_mlx_av av;

	linof_mlx_av_encode(&av, address, 0);
	path->source = av.source;
	path->dlid = av.dlid;
	path->gid_index = av.gid_index;
	path->rate = rate;
	path->hop_limit = av.hop_limit;
	path->flow = av.flow;
	memcpy(path->dgid, &av.dgid, sizeof(path->dgid));
}

static void encode_paths(struct linof_mlx_path *primary, struct linof_mlx_path *alternate,
			 const struct linof_mlx_qp_change *change)
{
	const struct ib_qp_attr *attr = change->attr;

	primary->pkey_index = given(change, IB_QP_PKEY_INDEX, pkey_index);
	primary->timeout = FIELD_PREP(PATH_TIMEOUT, given(change, IB_QP_TIMEOUT, timeout));
	if (change->mask & IB_QP_AV)
		encode_address(primary, &attr->ah_attr, change->rate);
	if (!(change->mask & IB_QP_ALT_PATH))
		return;
	alternate->pkey_index = attr->alt_pkey_index;
	alternate->timeout = FIELD_PREP(PATH_TIMEOUT, attr->alt_timeout);
	encode_address(alternate, &attr->alt_ah_attr, change->alternate_rate);
}

static u32 encode_depth(u8 depth)
{
	return FIELD_PREP(LOG_DEPTH, order_base_2(depth));
}

static u32 encode_requester(const struct linof_mlx_qp_change *change)
{
	return encode_depth(given(change, IB_QP_MAX_QP_RD_ATOMIC, max_rd_atomic)) |
	       FIELD_PREP(REQUESTER_RETRIES, given(change, IB_QP_RETRY_CNT, retry_cnt));
}

static u32 encode_responder(const struct linof_mlx_qp_profile *profile,
			    const struct linof_mlx_qp_change *change)
{
	u32 word = encode_depth(given(change, IB_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic));

	if (profile->has_srq)
		word |= RESPONDER_NO_CREDITS;
	if (!(change->mask & (IB_QP_ACCESS_FLAGS | IB_QP_MAX_DEST_RD_ATOMIC)))
		return word;
	if (change->access & IB_ACCESS_REMOTE_WRITE)
		word |= RESPONDER_WRITE;
	/* The card has no code for a depth of 0, so the rights express it. */
	if (change->max_dest_rd_atomic && (change->access & IB_ACCESS_REMOTE_READ))
		word |= RESPONDER_READ;
	if (change->max_dest_rd_atomic && (change->access & IB_ACCESS_REMOTE_ATOMIC))
		word |= RESPONDER_ATOMIC;
	return word;
}

static u32 encode_receive_psn(const struct linof_mlx_qp_change *change)
{
	return FIELD_PREP(RECEIVE_RNR_TIMER, given(change, IB_QP_MIN_RNR_TIMER, min_rnr_timer)) |
	       FIELD_PREP(LINOF_MLX_NUMBER_BITS, given(change, IB_QP_RQ_PSN, rq_psn));
}

void linof_mlx_qp_encode(struct linof_mlx_qp_context *context, struct linof_mlx_path *primary,
			 struct linof_mlx_path *alternate,
			 const struct linof_mlx_qp_profile *profile,
			 const struct linof_mlx_qp_change *change)
{
	memset(context, 0, sizeof(*context));
	context->options = cpu_to_be32(encode_options(change));
	context->state = cpu_to_be32(encode_state(profile, change));
	context->message = encode_message(profile, change);
	context->rq = encode_queue(profile->rq);
	context->sq = encode_queue(profile->sq);
	context->uar = cpu_to_be32(profile->uar);
	context->qpn = cpu_to_be32(profile->qpn);
	context->remote_qpn = cpu_to_be32(given(change, IB_QP_DEST_QPN, dest_qp_num));
	context->requester = cpu_to_be32(encode_requester(change));
	context->send_psn = cpu_to_be32(given(change, IB_QP_SQ_PSN, sq_psn) & LINOF_MLX_NUMBER_BITS);
	context->send_cqn = cpu_to_be32(profile->send_cqn);
	context->responder = cpu_to_be32(encode_responder(profile, change));
	context->receive_psn = cpu_to_be32(encode_receive_psn(change));
	context->receive_cqn = cpu_to_be32(profile->receive_cqn);
	context->qkey = cpu_to_be32(given(change, IB_QP_QKEY, qkey));
	context->srqn = cpu_to_be32(profile->has_srq ? SRQ_USED | profile->srqn : 0);
	encode_paths(primary, alternate, change);
}
EXPORT_SYMBOL_GPL(linof_mlx_qp_encode);

/* The index of @code in @codes, or -EIO. */
static int find_code(const u8 *codes, size_t count, u8 code)
{
	const u8 *found = memchr(codes, code, count);

	return found ? found - codes : -EIO;
}

static void decode_address(const struct linof_mlx_path *path, struct rdma_ah_attr *address)
{
	struct linof_mlx_av av = {
		.source = path->source,
		.dlid = path->dlid,
		.gid_index = path->gid_index,
		.hop_limit = path->hop_limit,
		.flow = path->flow,
	};

	memcpy(&av.dgid, path->dgid, sizeof(av.dgid));
	linof_mlx_av_decode(&av, address);
	address->static_rate = path->rate;
}

static void decode_paths(const struct linof_mlx_path *primary,
			 const struct linof_mlx_path *alternate, enum ib_qp_type type,
			 struct ib_qp_attr *attr)
{
	attr->pkey_index = FIELD_GET(PATH_PKEY_INDEX, primary->pkey_index);
	attr->timeout = FIELD_GET(PATH_TIMEOUT, primary->timeout);
	if (!linof_mlx_is_connected(type))
		return;
	decode_address(primary, &attr->ah_attr);
	decode_address(alternate, &attr->alt_ah_attr);
	attr->alt_pkey_index = FIELD_GET(PATH_PKEY_INDEX, alternate->pkey_index);
	attr->alt_timeout = FIELD_GET(PATH_TIMEOUT, alternate->timeout);
}

static void decode_transport(const struct linof_mlx_qp_context *context, struct ib_qp_attr *attr)
{
	u32 responder = be32_to_cpu(context->responder);

	attr->path_mtu = FIELD_GET(MESSAGE_MTU, context->message);
	attr->qkey = be32_to_cpu(context->qkey);
	attr->dest_qp_num = be32_get_bits(context->remote_qpn, LINOF_MLX_NUMBER_BITS);
	attr->sq_psn = be32_get_bits(context->send_psn, LINOF_MLX_NUMBER_BITS);
	attr->rq_psn = be32_get_bits(context->receive_psn, LINOF_MLX_NUMBER_BITS);
	attr->min_rnr_timer = be32_get_bits(context->receive_psn, RECEIVE_RNR_TIMER);
	attr->retry_cnt = be32_get_bits(context->requester, REQUESTER_RETRIES);
	attr->max_rd_atomic = BIT(be32_get_bits(context->requester, LOG_DEPTH));
	attr->max_dest_rd_atomic = BIT(FIELD_GET(LOG_DEPTH, responder));
	attr->qp_access_flags = (responder & RESPONDER_WRITE ? IB_ACCESS_REMOTE_WRITE : 0) |
				(responder & RESPONDER_READ ? IB_ACCESS_REMOTE_READ : 0) |
				(responder & RESPONDER_ATOMIC ? IB_ACCESS_REMOTE_ATOMIC : 0);
}

int linof_mlx_qp_decode(const struct linof_mlx_qp_context *context,
			const struct linof_mlx_path *primary,
			const struct linof_mlx_path *alternate, enum ib_qp_type type,
			struct ib_qp_attr *attr)
{
	u8 code = be32_get_bits(context->state, STATE_CODE);
	int state = code == STATE_DRAINING ? IB_QPS_SQD :
					     find_code(state_codes, sizeof(state_codes), code);
	int migration = find_code(migration_codes, sizeof(migration_codes),
				  be32_get_bits(context->state, STATE_MIGRATION));

	if (state < 0 || migration < 0)
		return -EIO;
	attr->qp_state = state;
	attr->sq_draining = code == STATE_DRAINING;
	attr->path_mig_state = migration;
	decode_paths(primary, alternate, type, attr);
	decode_transport(context, attr);
	return 0;
}
EXPORT_SYMBOL_GPL(linof_mlx_qp_decode);
