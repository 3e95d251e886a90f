// SPDX-License-Identifier: GPL-2.0
/* What the verbs say that any card can do, and their installation. */
#include "verbs.h"

int linof_mlx_refuse(struct linof_mlx *card, const char *reason)
{
	ibdev_dbg(&card->adapter.ibdev, "refused %s: %s\n", current->comm, reason);
	return -EINVAL;
}
EXPORT_SYMBOL_GPL(linof_mlx_refuse);

void mlx_take_back(struct linof_mlx *card, enum linof_mlx_op op, u32 number)
{
	u8 context[LINOF_MLX_QUEUE_CONTEXT_SIZE];

	if (card->verbs->returns_contexts)
		linof_mlx_run(card, .op = op, .in_mod = number, .out = context,
			      .out_len = sizeof(context));
	else
		linof_mlx_run(card, .op = op, .in_mod = number, .op_mod = MLX_NO_OUTPUT);
}

static u64 features(const struct linof_mlx *card)
{
	static const struct {
		u32 cap;
		u64 flag;
	} optional[] = {
		{ LINOF_MLX_CAP_BAD_PKEY_COUNTER, IB_DEVICE_BAD_PKEY_CNTR },
		{ LINOF_MLX_CAP_BAD_QKEY_COUNTER, IB_DEVICE_BAD_QKEY_CNTR },
		{ LINOF_MLX_CAP_IPOIB_CSUM, IB_DEVICE_UD_IP_CSUM },
		{ LINOF_MLX_CAP_UD_AV_PORT, IB_DEVICE_UD_AV_PORT_ENFORCE },
	};
	u64 flags = IB_DEVICE_CHANGE_PHY_PORT | IB_DEVICE_PORT_ACTIVE_EVENT |
		    IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_SYS_IMAGE_GUID;

	for (int i = 0; i < ARRAY_SIZE(optional); i++)
		if (card->caps.flags & optional[i].cap)
			flags |= optional[i].flag;
	return flags;
}

void linof_mlx_describe(const struct linof_mlx *card, struct ib_device_attr *attr)
{
	const struct linof_adapter *adapter = &card->adapter;
	const struct linof_mlx_mcast *mcast = &card->mcast;
	u32 qps = linof_mlx_pool_capacity(&card->qps);

	*attr = (struct ib_device_attr){
		.fw_ver = linof_mlx_version_code(&card->firmware.version),
		.sys_image_guid = adapter->sys_image_guid,
		.vendor_id = adapter->vendor_id,
		.vendor_part_id = card->pdev->device,
		.hw_ver = adapter->revision,
		.max_pkeys = adapter->pkey_table_len,
		.local_ca_ack_delay = card->caps.ack_delay,
		.device_cap_flags = features(card),
		.atomic_cap = card->caps.flags & LINOF_MLX_CAP_ATOMIC ? IB_ATOMIC_HCA :
									IB_ATOMIC_NONE,

		.max_pd = linof_mlx_pool_capacity(&card->pds),
		.max_ah = INT_MAX,
		.max_mr = linof_mlx_pool_capacity(&card->mpts),
		.max_mr_size = U64_MAX,
		.page_size_cap = (u32)-card->caps.min_page_size,

		.max_qp = qps,
		.max_qp_init_rd_atom = card->caps.max_rd_atomic,
		.max_qp_rd_atom = card->profile.responder_depth,
		.max_res_rd_atom = card->profile.responder_depth * qps,

		/* One entry of a CQ stays free, and one of an SRQ ends its list. */
		.max_cq = linof_mlx_pool_capacity(&card->cqs),
		.max_cqe = card->caps.max_cqes - 1,
		.max_srq = linof_mlx_pool_capacity(&card->srqs),
		.max_srq_wr = card->caps.max_srq_wqes - 1,

		.max_mcast_grp = 2 * mcast->buckets,
		.max_mcast_qp_attach = mcast->max_members,
		.max_total_mcast_qp_attach = 2 * mcast->buckets * mcast->max_members,
	};
}
EXPORT_SYMBOL_GPL(linof_mlx_describe);

void linof_mlx_verbs_install(struct linof_mlx *card, const struct linof_mlx_verbs_ops *ops)
{
	static const struct ib_device_ops *const parts[] = {
		&mlx_pd_ops, &mlx_user_ops, &mlx_ah_ops, &mlx_mr_ops, &mlx_cq_ops, &mlx_qp_ops,
	};
	struct ib_device *ibdev = &card->adapter.ibdev;

	card->verbs = ops;
	for (int i = 0; i < ARRAY_SIZE(parts); i++)
		ib_set_device_ops(ibdev, parts[i]);
	if (card->caps.flags & LINOF_MLX_CAP_SRQ)
		ib_set_device_ops(ibdev, &mlx_srq_ops);
}
EXPORT_SYMBOL_GPL(linof_mlx_verbs_install);
