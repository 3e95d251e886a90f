// SPDX-License-Identifier: GPL-2.0
/* What the verbs say that the card can do, and their installation. */
#include <linof/mlx_fmr.h>
#include <rdma/mlx4-abi.h>
#include "objects.h"

/* The first silicon segments wrongly. */
#define REVISION_A0	0xa0

/* The card gives a Read's WQE 512 bytes at most. */
#define MAX_READ_SGE	30

#define FAST_REGISTRATION (MLX4_BMME_FAST_REG | MLX4_BMME_LOCAL_INV | MLX4_BMME_REMOTE_INV)

struct mlx4_queue_limits mlx4_queue_limits(const struct linof_mlx *card)
{
	return (struct mlx4_queue_limits){
		.max_entries = card->caps.max_wqes,
		.max_sge = min(card->caps.max_sq_sg, card->caps.max_rq_sg),
		.max_send_bytes = min(card->caps.max_sq_desc_size, LINOF_MLX_MAX_WQE_BYTES),
		.max_receive_bytes = card->caps.max_rq_sg * sizeof(struct linof_mlx_data_seg),
	};
}

static void describe_features(const struct mlx4_dev *dev, struct ib_device_attr *attr)
{
	const struct mlx4_caps *caps = &dev->caps;

	if ((caps->bmme_flags & FAST_REGISTRATION) == FAST_REGISTRATION)
		attr->device_cap_flags |= IB_DEVICE_MEM_MGT_EXTENSIONS;

	attr->kernel_cap_flags = IBK_BLOCK_MULTICAST_LOOPBACK;
	if (caps->bmme_flags & MLX4_BMME_RESERVED_LKEY)
		attr->kernel_cap_flags |= IBK_LOCAL_DMA_LKEY;
	if (caps->log_max_gso && (dev->card.caps.flags & MLX4_CAP_BIG_LSO_HEADER) &&
	    dev->card.pdev->revision != REVISION_A0)
		attr->kernel_cap_flags |= IBK_UD_TSO;

	attr->masked_atomic_cap = attr->atomic_cap;
	attr->max_fast_reg_page_list_len = MLX4_MAX_FAST_PAGES;
	attr->cq_caps = (struct ib_cq_caps){ U16_MAX, U16_MAX };
}

static int query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	struct linof_mlx *card = to_linof_mlx(ibdev);
	const struct mlx4_queue_limits queues = mlx4_queue_limits(card);
	struct mlx4_uverbs_ex_query_device_resp reply = {
		.response_length = udata ? min(udata->outlen, sizeof(reply)) : 0,
		.max_inl_recv_sz = queues.max_receive_bytes,
	};

	if (udata && udata->inlen && !ib_is_udata_cleared(udata, 0, udata->inlen))
		return linof_mlx_refuse(card, "the query asks for something unknown");
	linof_mlx_describe(card, attr);
	attr->max_qp_wr = mlx4_max_requests(&queues);
	attr->max_send_sge = queues.max_sge;
	attr->max_recv_sge = queues.max_sge;
	attr->max_sge_rd = MAX_READ_SGE;
	attr->max_srq_sge = card->caps.max_rq_sg - 1;
	describe_features(to_mlx4(ibdev), attr);
	if (!reply.response_length)
		return 0;
	return linof_mlx_write_reply(udata, &reply, reply.response_length);
}

static u8 encode_rate(struct linof_mlx *card, u32 port, u8 ib_rate)
{
	return mlx4_rate_encode(ib_rate, card->caps.rate_support);
}

static u8 decode_rate(struct linof_mlx *card, u32 port, u8 code)
{
	return mlx4_rate_decode(code);
}

/* The number's top byte is the part of a key that its owner may change. */
static void make_key(struct linof_mlx *card, struct linof_mlx_region *region)
{
	region->key = rol32(region->number, 8);
}

const struct linof_mlx_verbs_ops mlx4_verbs_ops = {
	.cq = &mlx4_cq_ops,
	.qp = &mlx4_qp_ops,
	.srq = &mlx4_srq_ops,
	.encode_rate = encode_rate,
	.decode_rate = decode_rate,
	.make_key = make_key,
	.encode_mpt = mlx4_mpt_encode,
};

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_MLX4,
	.query_device = query_device,
	.modify_cq = mlx4_moderate_cq,
	.req_notify_cq = mlx4_arm_cq,
	.post_send = mlx4_post_send,
	.post_recv = mlx4_post_recv,
	.post_srq_recv = mlx4_post_srq_recv,
	INIT_RDMA_OBJ_SIZE(ib_cq, mlx4_cq, base.ibcq),
	INIT_RDMA_OBJ_SIZE(ib_qp, mlx4_qp, base.ibqp),
	INIT_RDMA_OBJ_SIZE(ib_srq, mlx4_srq, base.ibsrq),
};

/* The later version of the ABI differs only in telling a process the size of a CQE. */
static const struct ib_device_ops narrow_ops = {
	.uverbs_abi_ver = MLX4_IB_UVERBS_NO_DEV_CAPS_ABI_VERSION,
	.poll_cq = mlx4_poll_cq,
};

static const struct ib_device_ops wide_ops = {
	.uverbs_abi_ver = MLX4_IB_UVERBS_ABI_VERSION,
	.poll_cq = mlx4_poll_wide_cq,
};

int mlx4_verbs_init(struct mlx4_dev *dev)
{
	struct ib_device *ibdev = &dev->card.adapter.ibdev;

	ibdev->local_dma_lkey = dev->caps.reserved_lkey;
	ib_set_device_ops(ibdev, &device_ops);
	ib_set_device_ops(ibdev, dev->cqe_size == MLX4_WIDE_CQE ? &wide_ops : &narrow_ops);
	ib_set_device_ops(ibdev, &mlx4_user_ops);
	ib_set_device_ops(ibdev, &mlx4_mr_ops);
	linof_mlx_verbs_install(&dev->card, &mlx4_verbs_ops);
	return linof_mlx_fmr_offer(&dev->card, dev->card.mpts.size);
}
