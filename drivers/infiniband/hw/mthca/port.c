// SPDX-License-Identifier: GPL-2.0
/* An InfiniHost's ports. */
#include <linux/bitfield.h>
#include <rdma/ib_smi.h>

#include "mthca.h"

#define INIT_MTU		GENMASK(15, 12)
#define INIT_WIDTHS		GENMASK(11, 8)
#define INIT_LANES		GENMASK(7, 4)

#define PORT_INFO_ACTIVE_SPEED	GENMASK(7, 4)

int mthca_port_open(struct mthca_dev *dev, u32 port)
{
	const struct mthca_caps *caps = &dev->caps;
	const __be32 words[] = {
		cpu_to_be32(FIELD_PREP(INIT_MTU, caps->mtu) | FIELD_PREP(INIT_WIDTHS, caps->widths) |
			    FIELD_PREP(INIT_LANES, caps->lanes)),
		cpu_to_be32(caps->gids),
		cpu_to_be32(caps->pkeys),
	};

	return linof_mlx_run(&dev->card, .op = LINOF_MLX_INIT_PORT, .in_mod = port, .in = words,
			     .in_len = sizeof(words));
}

static void note_rate(struct mthca_dev *dev, u32 arrival_port, const struct ib_smp *reply)
{
	const struct ib_port_info *info = (const struct ib_port_info *)reply->data;
	u32 port = be32_to_cpu(reply->attr_mod) ?: arrival_port;
	int lanes = ib_width_enum_to_int(info->link_width_active);
	int speed = FIELD_GET(PORT_INFO_ACTIVE_SPEED, info->linkspeedactive_enabled);

	if (port - 1 < dev->card.caps.ports && lanes > 0)
		WRITE_ONCE(dev->port_rates[port - 1], lanes * speed);
}

/* Static rates are coded relative to the link's, which each PortInfo tells in passing. */
int mthca_mad(struct linof_adapter *adapter, const struct linof_mad_call *call)
{
	const struct ib_smp *reply = (const struct ib_smp *)call->reply;
	int err = linof_mlx_mad(adapter, call);

	if (!err && reply->attr_id == IB_SMP_ATTR_PORT_INFO && !(reply->status & ~IB_SMP_DIRECTION) &&
	    (reply->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	     reply->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE))
		note_rate(to_mthca(&adapter->ibdev), call->port_num, reply);
	return err;
}

/* @qp is 0 or 1. A @first of 0 takes the name away. */
static int name_pair(struct linof_mlx *card, u8 qp, u32 first)
{
	return linof_mlx_run(card, .op = LINOF_MLX_CONF_SPECIAL_QP, .op_mod = qp, .in_mod = first);
}

int mthca_special_qps_name(struct linof_mlx *card)
{
	u32 first = card->profile.special_qpn;
	int err = name_pair(card, 0, first) ?: name_pair(card, 1, first + LINOF_MLX_MAX_PORTS);

	if (err)
		mthca_special_qps_unname(card);
	return err;
}

void mthca_special_qps_unname(struct linof_mlx *card)
{
	name_pair(card, 0, 0);
	name_pair(card, 1, 0);
}
