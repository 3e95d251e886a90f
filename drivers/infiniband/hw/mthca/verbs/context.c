// SPDX-License-Identifier: GPL-2.0
/* What an InfiniHost adds to the contexts of regions and QPs. Nothing here touches the card. */
#include "context.h"

void mthca_mpt_encode(struct linof_mlx_mpt *mpt, const struct linof_mlx_region *region)
{
	linof_mlx_mpt_encode(mpt, region);
	if (region->kind == LINOF_MLX_REGION_MAPPED)
		mpt->page_order = cpu_to_be32(region->page_shift - LINOF_MLX_PAGE_SHIFT);
}

#define OPTION_PORT		BIT(11)
#define OPTION_RNR_RETRIES	BIT(15)	/* the common option is for the alternate path here */

#define STATE_DESCRIPTOR_EVENTS	BIT(8)
#define PATH_PORT		GENMASK(1, 0)
#define PATH_RNR_RETRIES	GENMASK(7, 5)
#define REQUESTER_LOG_ACK_EVERY	GENMASK(31, 28)
#define REQUESTER_LOG_IN_FLIGHT	GENMASK(27, 24)
#define REQUESTER_READS		BIT(15)
#define REQUESTER_WRITES	BIT(14)
#define REQUESTER_ATOMICS	BIT(13)
#define COMPLETE_ALL		BIT(3)	/* in the requester's word and the responder's */

/* RC QPs get queues of their own in the card, so that they cannot starve the datagrams. */
#define SCHEDULE_KERNEL_RC	1
#define SCHEDULE_USER_RC	2

static u32 encode_requester(const struct linof_mlx_qp_profile *profile,
			    const struct linof_mlx_qp_change *change)
{
	u32 word = FIELD_PREP(REQUESTER_LOG_ACK_EVERY, 10) |
		   FIELD_PREP(REQUESTER_LOG_IN_FLIGHT, 9) | REQUESTER_WRITES;

	/* The card has no code for a depth of 0, so the rights express it. */
	if (linof_mlx_given(change, IB_QP_MAX_QP_RD_ATOMIC, max_rd_atomic))
		word |= REQUESTER_READS | REQUESTER_ATOMICS;
	return profile->signals_all ? word | COMPLETE_ALL : word;
}

static void encode_paths(struct linof_mlx_qp_context *context, enum ib_qp_type type,
			 const struct linof_mlx_qp_change *change)
{
	struct linof_mlx_path *primary = &context->infinihost.primary;
	struct linof_mlx_path *alternate = &context->infinihost.alternate;

	if (linof_mlx_is_special(type) || (change->mask & IB_QP_PORT))
		primary->infinihost_port = change->port;
	if (change->mask & IB_QP_PORT)
		context->options |= cpu_to_be32(OPTION_PORT);
	alternate->infinihost_port = linof_mlx_given(change, IB_QP_ALT_PATH, alt_port_num);

	if (!(change->mask & IB_QP_RNR_RETRY))
		return;
	context->options |= cpu_to_be32(OPTION_RNR_RETRIES);
	primary->infinihost_rnr_retries = FIELD_PREP(PATH_RNR_RETRIES, change->attr->rnr_retry);
	alternate->infinihost_rnr_retries = primary->infinihost_rnr_retries;
}

static u8 choose_schedule(const struct linof_mlx_qp_profile *profile,
			  const struct linof_mlx_qp_change *change)
{
	if (profile->type != IB_QPT_RC || change->from != IB_QPS_INIT || change->to != IB_QPS_RTR)
		return 0;
	return profile->privileged ? SCHEDULE_KERNEL_RC : SCHEDULE_USER_RC;
}

void mthca_qp_encode(struct linof_mlx_qp_context *context,
		     const struct linof_mlx_qp_profile *profile,
		     const struct mthca_qp_places *places,
		     const struct linof_mlx_qp_change *change)
{
	u8 schedule = choose_schedule(profile, change);

	linof_mlx_qp_encode(context, &context->infinihost.primary, &context->infinihost.alternate,
			    profile, change);
	encode_paths(context, profile->type, change);
	context->state |= cpu_to_be32(STATE_DESCRIPTOR_EVENTS);
	context->infinihost.pdn = cpu_to_be32(profile->pdn);
	context->infinihost.lkey = cpu_to_be32(places->lkey);
	context->requester |= cpu_to_be32(encode_requester(profile, change));
	context->responder |= cpu_to_be32(COMPLETE_ALL);
	context->infinihost_rdb = cpu_to_be32(places->responder_address);
	if (schedule)
		context->options |= cpu_to_be32(LINOF_MLX_OPTION_SCHEDULE);

	if (places->memfree) {
		context->arbel_schedule = schedule;
		context->arbel_sq_offset = cpu_to_be32(places->sq_offset);
		context->arbel_sq_record = cpu_to_be32(places->sq_record);
		context->arbel_rq_record = cpu_to_be32(places->rq_record);
	} else {
		/* A Tavor only follows links, so its queues have no shape. */
		context->tavor_schedule = cpu_to_be32(schedule);
		context->sq = 0;
		context->rq = 0;
	}
}

int mthca_qp_decode(const struct linof_mlx_qp_context *context, enum ib_qp_type type,
		    struct ib_qp_attr *attr)
{
	const struct linof_mlx_path *primary = &context->infinihost.primary;
	const struct linof_mlx_path *alternate = &context->infinihost.alternate;
	int err = linof_mlx_qp_decode(context, primary, alternate, type, attr);

	if (err)
		return err;
	attr->port_num = FIELD_GET(PATH_PORT, primary->infinihost_port);
	attr->rnr_retry = FIELD_GET(PATH_RNR_RETRIES, primary->infinihost_rnr_retries);
	if (linof_mlx_is_connected(type)) {
		attr->alt_port_num = FIELD_GET(PATH_PORT, alternate->infinihost_port);
		attr->ah_attr.port_num = attr->port_num;
		attr->alt_ah_attr.port_num = attr->alt_port_num;
	}
	return 0;
}
