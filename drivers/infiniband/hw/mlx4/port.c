// SPDX-License-Identifier: GPL-2.0
/* A ConnectX's ports, and what the access layer asks of them. */
#include <linux/bitfield.h>
#include <rdma/ib_smi.h>

#include "mlx4.h"

#define SENSED_ETHERNET		2

/* The first word of SET_PORT. The second is the capability mask. */
#define SET_MTU			BIT(22)
#define SET_LANES		BIT(21)
#define SET_MTU_VALUE		GENMASK(15, 12)
#define SET_LANES_VALUE		GENMASK(7, 4)

#define MOST_LANES		8

int mlx4_set_node_desc(struct linof_adapter *adapter, const char *desc)
{
	return linof_mlx_run(to_linof_mlx(&adapter->ibdev), .op = LINOF_MLX_SET_NODE, .in_mod = 1,
			     .in = desc, .in_len = IB_DEVICE_NODE_DESC_MAX);
}

/* Whether mlx4_core, left to itself, would run the port as Ethernet. */
static bool port_is_ethernet(struct linof_mlx *card, u32 port, const struct mlx4_port_caps *caps)
{
	u64 sensed = 0;

	if (!caps->does_ib || !caps->does_ethernet)
		return !caps->does_ib;
	if (caps->senses && card->caps.flags & MLX4_CAP_MIXED_PORTS)
		linof_mlx_run(card, .op = LINOF_MLX_SENSE_PORT, .in_mod = port,
			      .result = &sensed);
	return sensed ? sensed == SENSED_ETHERNET : caps->prefers_ethernet;
}

int mlx4_ports_query(struct linof_mlx *card)
{
	struct linof_adapter *adapter = &card->adapter;

	adapter->gid_table_len = U16_MAX;
	adapter->pkey_table_len = U16_MAX;
	for (u32 port = 1; port <= card->caps.ports; port++) {
		u8 answer[LINOF_MLX_QUERY_SIZE];
		struct mlx4_port_caps caps;
		int err = linof_mlx_run(card, .op = LINOF_MLX_QUERY_PORT, .in_mod = port,
					.out = answer, .out_len = sizeof(answer));

		if (err)
			return err;
		mlx4_decode_port(answer, &caps);
		if (port_is_ethernet(card, port, &caps)) {
			pci_info(card->pdev, "port %u is Ethernet, so the card is left to mlx4_core\n",
				 port);
			return -ENODEV;
		}
		adapter->gid_table_len = min_t(u32, adapter->gid_table_len, caps.gids);
		adapter->pkey_table_len = min_t(u32, adapter->pkey_table_len, caps.pkeys);
	}
	return 0;
}

static int query_cap_mask(struct linof_mlx *card, u32 port, u32 *cap_mask)
{
	union {
		struct ib_mad mad;
		struct ib_smp smp;
	} buffer = { .smp = {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = IB_MGMT_METHOD_GET,
		.attr_id = IB_SMP_ATTR_PORT_INFO,
		.attr_mod = cpu_to_be32(port),
	} };
	const struct linof_mad_call call = {
		.port_num = port,
		.request = &buffer.mad,
		.reply = &buffer.mad,
	};
	int err = linof_mlx_mad(&card->adapter, &call);

	*cap_mask = be32_to_cpu(((struct ib_port_info *)buffer.smp.data)->cap_mask);
	return err;
}

/* The largest MTU, with as many lanes as the port's buffers then hold. */
static int port_configure(struct linof_mlx *card, u32 port)
{
	u32 cap_mask, lanes = MOST_LANES;
	int err = query_cap_mask(card, port, &cap_mask);

	if (err)
		return err;
	do {
		err = linof_mlx_set_port(card, port,
					 SET_MTU | FIELD_PREP(SET_MTU_VALUE, IB_MTU_4096) |
					 SET_LANES | FIELD_PREP(SET_LANES_VALUE, lanes), cap_mask);
		lanes /= 2;
	} while (err == -ENOMEM && lanes);
	return err;
}

int mlx4_ports_configure(struct linof_mlx *card)
{
	for (u32 port = 1; port <= card->caps.ports; port++) {
		int err = port_configure(card, port);

		if (err)
			return dev_err_probe(&card->pdev->dev, err,
					     "the firmware refuses to set port %u up\n", port);
	}
	return 0;
}
