// SPDX-License-Identifier: GPL-2.0
/* What a ConnectX adds to the contexts of regions and QPs. Nothing here touches the card. */
#include "context.h"

#define MPT_BINDABLE		BIT(15)
#define MPT_PD_REMOTE_RIGHTS	BIT(28)
#define MPT_PD_FAST_REGISTER	BIT(27)
#define MPT_PD_INVALIDATION	GENMASK(25, 24)

void mlx4_mpt_encode(struct linof_mlx_mpt *mpt, const struct linof_mlx_region *region)
{
	linof_mlx_mpt_encode(mpt, region);
	mpt->pd |= cpu_to_be32(MPT_PD_INVALIDATION);
	mpt->page_shift = cpu_to_be32(region->page_shift);
	if (region->access & IB_ACCESS_MW_BIND)
		mpt->flags |= cpu_to_be32(MPT_BINDABLE);
	if (region->kind == LINOF_MLX_REGION_EMPTY) {
		mpt->pd |= cpu_to_be32(MPT_PD_FAST_REGISTER | MPT_PD_REMOTE_RIGHTS);
		mpt->mtt_entries = cpu_to_be32(region->mtt_entries);
	}
}

/* A rate's code is its number in the standard plus this. Code 0 is the port's own rate. */
#define RATE_BIAS		5
#define RATE_SLOWEST		(IB_RATE_2_5_GBPS + RATE_BIAS)

/* A rate that the card lacks gives way to the nearest code below that it has. */
u8 mlx4_rate_encode(u8 ib_rate, u16 rates)
{
	u32 top = min(ib_rate + RATE_BIAS, 15);

	if (ib_rate == IB_RATE_PORT_CURRENT)
		return 0;
	return __fls((rates & GENMASK(top, 0)) | BIT(RATE_SLOWEST));
}

u8 mlx4_rate_decode(u8 code)
{
	return code > RATE_BIAS ? code - RATE_BIAS : IB_RATE_PORT_CURRENT;
}

#define QUEUE_NO_READ_AHEAD	BIT(7)
#define PRIVILEGE_RESERVED_LKEY	BIT(4)
#define PATH_NO_COUNTER		0xff
#define SCHEDULE_PORT_2		BIT(6)
#define SCHEDULE_SL		GENMASK(5, 2)
#define SCHEDULE_DATA		0x83
#define SCHEDULE_QP0		0x3f
#define REQUESTER_LOG_ACK_EVERY	GENMASK(31, 28)
#define REQUESTER_RNR_RETRIES	GENMASK(15, 13)
#define REQUESTER_FAST_REGISTER	BIT(11)
#define FEATURE_INLINE_RECEIVE	BIT(25)

/* A drained QP may change its port and keep its path. */
static bool moves_port(const struct linof_mlx_qp_change *change)
{
	return change->from == IB_QPS_SQD && (change->mask & IB_QP_PORT);
}

static u8 encode_port(u32 port)
{
	return port == 2 ? SCHEDULE_PORT_2 : 0;
}

/* The port and the service level choose the card's queue for a path. */
static void schedule_path(struct linof_mlx_connectx_path *path, u32 port, u8 sl)
{
	path->path.flow &= ~cpu_to_be32(LINOF_MLX_FLOW_SL);
	path->schedule = SCHEDULE_DATA | encode_port(port) | FIELD_PREP(SCHEDULE_SL, sl);
}

static void encode_primary(struct linof_mlx_connectx_path *path, enum ib_qp_type type,
			   const struct linof_mlx_qp_change *change)
{
	bool starts = change->from == IB_QPS_INIT && change->to == IB_QPS_RTR;

	if (starts)
		path->path.connectx_counter = PATH_NO_COUNTER;

	if (change->mask & IB_QP_AV)
		schedule_path(path, change->port, change->attr->ah_attr.sl);
	else if (starts)
		path->schedule = encode_port(change->port) |
				 (type == IB_QPT_SMI ? SCHEDULE_QP0 : SCHEDULE_DATA);
	else if (moves_port(change))
		path->schedule = encode_port(change->port);
}

static u32 encode_requester(const struct linof_mlx_qp_profile *profile,
			    const struct linof_mlx_qp_change *change)
{
	return FIELD_PREP(REQUESTER_LOG_ACK_EVERY, 8) |
	       FIELD_PREP(REQUESTER_RNR_RETRIES,
			  linof_mlx_given(change, IB_QP_RNR_RETRY, rnr_retry)) |
	       (profile->privileged ? REQUESTER_FAST_REGISTER : 0);
}

/* What the card takes only when the QP leaves Reset. */
static void encode_birth(struct linof_mlx_qp_context *context,
			 const struct linof_mlx_qp_profile *profile,
			 const struct mlx4_qp_birth *birth)
{
	context->connectx_pages = birth->pages;
	context->connectx_record = cpu_to_be64(birth->doorbell_record);
	if (birth->no_read_ahead)
		context->sq |= QUEUE_NO_READ_AHEAD;
	if (profile->privileged)
		context->connectx_privileges = PRIVILEGE_RESERVED_LKEY;
}

void mlx4_qp_encode(struct linof_mlx_qp_context *context,
		    const struct linof_mlx_qp_profile *profile, const struct mlx4_qp_birth *birth,
		    const struct linof_mlx_qp_change *change)
{
	struct linof_mlx_connectx_path *primary = &context->connectx.primary;
	struct linof_mlx_connectx_path *alternate = &context->connectx.alternate;

	linof_mlx_qp_encode(context, &primary->path, &alternate->path, profile, change);
	if ((change->mask & IB_QP_AV) || moves_port(change))
		context->options |= cpu_to_be32(LINOF_MLX_OPTION_SCHEDULE);
	context->connectx_pdn = cpu_to_be32(profile->pdn);
	context->requester |= cpu_to_be32(encode_requester(profile, change));
	if (birth->inline_receive)
		context->connectx_features = cpu_to_be32(FEATURE_INLINE_RECEIVE);
	encode_primary(primary, profile->type, change);
	if (change->mask & IB_QP_ALT_PATH)
		schedule_path(alternate, change->attr->alt_port_num, change->attr->alt_ah_attr.sl);
	if (change->from == IB_QPS_RESET)
		encode_birth(context, profile, birth);
}

static u32 decode_port(const struct linof_mlx_connectx_path *path)
{
	return path->schedule & SCHEDULE_PORT_2 ? 2 : 1;
}

static void decode_schedule(const struct linof_mlx_connectx_path *path,
			    struct rdma_ah_attr *address)
{
	address->port_num = decode_port(path);
	address->sl = FIELD_GET(SCHEDULE_SL, path->schedule);
}

int mlx4_qp_decode(const struct linof_mlx_qp_context *context, enum ib_qp_type type,
		   struct ib_qp_attr *attr)
{
	const struct linof_mlx_connectx_path *primary = &context->connectx.primary;
	const struct linof_mlx_connectx_path *alternate = &context->connectx.alternate;
	int err = linof_mlx_qp_decode(context, &primary->path, &alternate->path, type, attr);

	if (err)
		return err;
	attr->port_num = decode_port(primary);
	attr->rnr_retry = be32_get_bits(context->requester, REQUESTER_RNR_RETRIES);
	if (linof_mlx_is_connected(type)) {
		decode_schedule(primary, &attr->ah_attr);
		decode_schedule(alternate, &attr->alt_ah_attr);
		attr->alt_port_num = decode_port(alternate);
	}
	return 0;
}
