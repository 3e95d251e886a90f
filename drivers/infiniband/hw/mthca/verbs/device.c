// SPDX-License-Identifier: GPL-2.0
/* What the verbs say that the card can do, its keys and addresses, and their installation. */
#include <linof/mlx_fmr.h>
#include <rdma/mthca-abi.h>
#include "objects.h"

/* The rate byte of an address vector also has the longest message. */
#define AV_RATE			GENMASK(2, 0)
#define AV_MESSAGES_OF_2048	0x30

/* A mem-free card wants a GID that ends in this, even where it sends no GRH. */
#define AV_LOCAL_GID_END	2

#define PAIRED_KEY_BIT		BIT(23)
#define PAIRED_INDEX_BIT	BIT(3)

struct mthca_queue_limits mthca_queue_limits(struct linof_mlx *card)
{
	const struct linof_mlx_caps *caps = &card->caps;
	bool memfree = mthca_is_memfree(card_to_mthca(card));
	u32 bytes = min3(caps->max_sq_desc_size, caps->max_rq_desc_size, LINOF_MLX_MAX_WQE_BYTES);
	u32 room = bytes - sizeof(struct linof_mlx_control_seg) -
		   sizeof(struct linof_mlx_datagram_seg);

	return (struct mthca_queue_limits){
		.memfree = memfree,
		.max_requests = memfree ? caps->max_wqes : caps->max_wqes - 1,
		.max_sge = min3(caps->max_sq_sg, caps->max_rq_sg, room / LINOF_MLX_WQE_UNIT),
		.max_bytes = ALIGN_DOWN(bytes, LINOF_MLX_WQE_UNIT),
	};
}

/* A Tavor takes the whole entry of an SRQ, whose size is a power of two, for the WQE. */
static u32 max_srq_sge(const struct mthca_queue_limits *queues)
{
	u32 units = rounddown_pow_of_two(queues->max_bytes) / LINOF_MLX_WQE_UNIT;

	return queues->memfree ? queues->max_sge : min(queues->max_sge, units - 1);
}

static int query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	struct linof_mlx *card = to_linof_mlx(ibdev);
	const struct mthca_queue_limits queues = mthca_queue_limits(card);

	if (udata && (udata->inlen || udata->outlen))
		return linof_mlx_refuse(card, "the query asks for something unknown");
	linof_mlx_describe(card, attr);
	attr->max_qp_wr = queues.max_requests;
	attr->max_send_sge = queues.max_sge;
	attr->max_recv_sge = queues.max_sge;
	attr->max_sge_rd = queues.max_sge;
	attr->max_srq_sge = max_srq_sge(&queues);
	if (card->caps.flags & LINOF_MLX_CAP_PATH_MIGRATION)
		attr->device_cap_flags |= IB_DEVICE_AUTO_PATH_MIG;
	if (!queues.memfree)
		attr->device_cap_flags &= ~IB_DEVICE_UD_IP_CSUM;
	return 0;
}

/* The card may name any port in a context. One that does not exist has no speed. */
static struct mthca_link link_of(struct linof_mlx *card, u32 port)
{
	struct mthca_dev *dev = card_to_mthca(card);
	struct mthca_link link = { mthca_is_memfree(dev), card->caps.rate_support };

	if (in_range32(port, 1, ARRAY_SIZE(dev->port_rates)))
		link.speed = READ_ONCE(dev->port_rates[port - 1]);
	return link;
}

static u8 encode_rate(struct linof_mlx *card, u32 port, u8 ib_rate)
{
	return mthca_rate_encode(link_of(card, port), ib_rate);
}

static u8 decode_rate(struct linof_mlx *card, u32 port, u8 code)
{
	return mthca_rate_decode(link_of(card, port), code & AV_RATE);
}

static void finish_av(struct linof_mlx *card, struct linof_mlx_av *av)
{
	u32 port = be32_get_bits(av->port_and_pd, LINOF_MLX_AV_PORT);

	av->rate |= AV_MESSAGES_OF_2048;
	/* The index runs through the tables of both ports. */
	if (av->source & LINOF_MLX_SOURCE_GLOBAL)
		av->gid_index += (port - 1) * card->adapter.gid_table_len;
	else
		av->dgid.raw[sizeof(av->dgid) - 1] = AV_LOCAL_GID_END;
}

static void make_key(struct linof_mlx *card, struct linof_mlx_region *region)
{
	struct mthca_dev *dev = card_to_mthca(card);

	if (mthca_has_paired_keys(dev))
		u32p_replace_bits(&region->number, !!(region->number & PAIRED_INDEX_BIT),
				  PAIRED_KEY_BIT);
	/* A Tavor's key is the number itself, which must not be the one that ends a list. */
	if (!mthca_is_memfree(dev) && region->number == LINOF_MLX_NO_LKEY)
		region->number |= BIT(31);
	region->key = mthca_is_memfree(dev) ? rol32(region->number, 8) : region->number;
}

const struct linof_mlx_verbs_ops mthca_verbs_ops = {
	.cq = &mthca_cq_ops,
	.qp = &mthca_qp_ops,
	.srq = &mthca_srq_ops,
	.returns_contexts = true,
	.encode_rate = encode_rate,
	.decode_rate = decode_rate,
	.finish_av = finish_av,
	.make_key = make_key,
	.encode_mpt = mthca_mpt_encode,
};

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_MTHCA,
	.uverbs_abi_ver = MTHCA_UVERBS_ABI_VERSION,
	/* libmthca knows its cards by their PCI IDs. */
	.uverbs_no_driver_id_binding = 1,
	.query_device = query_device,
	INIT_RDMA_OBJ_SIZE(ib_cq, mthca_cq, base.ibcq),
	INIT_RDMA_OBJ_SIZE(ib_qp, mthca_qp, base.ibqp),
	INIT_RDMA_OBJ_SIZE(ib_srq, mthca_srq, base.ibsrq),
};

static const struct ib_device_ops tavor_ops = {
	.post_send = mthca_tavor_post_send,
	.post_recv = mthca_tavor_post_recv,
	.post_srq_recv = mthca_tavor_post_srq_recv,
	.poll_cq = mthca_tavor_poll_cq,
	.req_notify_cq = mthca_tavor_arm_cq,
};

static const struct ib_device_ops memfree_ops = {
	.post_send = mthca_memfree_post_send,
	.post_recv = mthca_memfree_post_recv,
	.post_srq_recv = mthca_memfree_post_srq_recv,
	.poll_cq = mthca_memfree_poll_cq,
	.req_notify_cq = mthca_memfree_arm_cq,
};

int mthca_verbs_init(struct linof_mlx *card)
{
	const struct mthca_queue_limits queues = mthca_queue_limits(card);
	struct ib_device *ibdev = &card->adapter.ibdev;

	/* ib_mad gathers from two places. */
	if (queues.max_sge < 2)
		return linof_mlx_unusable(card, "its work requests are too short");
	ib_set_device_ops(ibdev, &device_ops);
	ib_set_device_ops(ibdev, queues.memfree ? &memfree_ops : &tavor_ops);
	ib_set_device_ops(ibdev, &mthca_user_ops);
	linof_mlx_verbs_install(card, &mthca_verbs_ops);
	/* With paired keys, only the top byte of a number is free to change. */
	return linof_mlx_fmr_offer(card, mthca_has_paired_keys(card_to_mthca(card)) ?
					 BIT(24) : card->mpts.size);
}
