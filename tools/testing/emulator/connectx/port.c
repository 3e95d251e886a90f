// SPDX-License-Identifier: GPL-2.0
/* The commands that concern ports and management. */
#include "connectx/connectx.h"
#include "fabric/mad.h"

#define DATA_LANES 8
#define PORT_TYPE_INFINIBAND 1
#define PORT_TYPE_ETHERNET 2
#define WIDTHS_1X_4X 3

enum {
	QUERY_TYPES = FIELD(0x00, 25, 24),
	QUERY_MTU = FIELD(0x00, 19, 16),
	QUERY_WIDTHS = FIELD(0x04, 11, 8),
	QUERY_LOG_GIDS = FIELD(0x04, 7, 4),
	QUERY_LOG_PKEYS = FIELD(0x04, 3, 0),
	QUERY_LOG_VLANS = FIELD(0x08, 15, 12),
	QUERY_LOG_MACS = FIELD(0x08, 11, 8),
	QUERY_LANES = FIELD(0x08, 3, 0),

	GUID_HIGH = WORD(0x14),
	GUID_LOW = WORD(0x1c),

	SET_CHANGES_MTU = FLAG(0x00, 22),
	SET_CHANGES_LANES = FLAG(0x00, 21),
	SET_MTU = FIELD(0x00, 15, 12),
	SET_LANES = FIELD(0x00, 7, 4),
};

enum mlx_status cx_query_port(struct mlx_command *command)
{
	bool ethernet = command->modifier == card_of(command)->mlx.product->ethernet_port;
	u8 *mailbox = command->output;

	if (!mlx_find_port(command, command->modifier))
		return MLX_BAD_PARAMETER;
	put_field(mailbox, QUERY_TYPES, ethernet ? PORT_TYPE_ETHERNET : PORT_TYPE_INFINIBAND);
	put_field(mailbox, QUERY_MTU, MTU_4096);
	put_field(mailbox, QUERY_WIDTHS, WIDTHS_1X_4X);
	put_field(mailbox, QUERY_LOG_GIDS, __builtin_ctz(PORT_MAX_GUIDS));
	put_field(mailbox, QUERY_LOG_PKEYS, __builtin_ctz(PORT_MAX_PKEYS));
	put_field(mailbox, QUERY_LANES, DATA_LANES);
	/* Linux complains of smaller Ethernet tables, whatever the type of the port. */
	put_field(mailbox, QUERY_LOG_VLANS, 7);
	put_field(mailbox, QUERY_LOG_MACS, 7);
	return MLX_OK;
}

enum mlx_status cx_query_port_guid(struct mlx_command *command)
{
	const struct port *port = mlx_find_port(command, command->modifier >> 8);

	if (!port)
		return MLX_BAD_PARAMETER;
	put_field(command->output, GUID_HIGH, port->set.guids[0] >> 32);
	put_field(command->output, GUID_LOW, port->set.guids[0]);
	return MLX_OK;
}

enum mlx_status cx_set_port(struct mlx_command *command)
{
	const u8 *mailbox = command->input;
	bool changes_mtu = get_field(mailbox, SET_CHANGES_MTU);
	bool changes_lanes = get_field(mailbox, SET_CHANGES_LANES);
	u32 mtu = get_field(mailbox, SET_MTU);
	u32 lanes = get_field(mailbox, SET_LANES);
	struct port *port = mlx_find_port(command, command->modifier);

	if (!port)
		return MLX_BAD_PARAMETER;
	if (command->opcode_modifier)
		return refuse(command, MLX_BAD_OPCODE, "unsupported", "Ethernet is not modelled");
	if ((changes_mtu && (mtu < MTU_256 || mtu > MTU_4096)) ||
	    (changes_lanes && __builtin_popcount(lanes) != 1))
		return refuse(command, MLX_BAD_PARAMETER, "bad-context",
			      "MTU code %u with %u lanes", mtu, lanes);

	if (changes_mtu)
		port->set.mtu_cap = mtu;
	if (changes_lanes)
		port->set.vl_cap = 1 + __builtin_ctz(lanes);
	mlx_set_port(port, mailbox);
	return MLX_OK;
}

enum mlx_status cx_init_port(struct mlx_command *command)
{
	struct port *port = mlx_find_port(command, command->modifier);

	if (!port)
		return MLX_BAD_PARAMETER;
	port_set_open(port, true);
	return MLX_OK;
}

enum mlx_status cx_set_node(struct mlx_command *command)
{
	memcpy(card_of(command)->mlx.adapter.node.description, command->input,
	       NODE_DESCRIPTION_SIZE);
	return MLX_OK;
}

/* The port that a subnet manager's Set is for, or NULL if the MAD is anything else. */
static struct port *port_being_set(struct port *arrival, const u8 *mad)
{
	u32 number = get_be32(mad + MAD_MODIFIER) & 0xff;

	if ((mad[MAD_CLASS] != CLASS_SUBNET && mad[MAD_CLASS] != CLASS_SUBNET_DIRECTED) ||
	    mad[MAD_METHOD] != METHOD_SET)
		return NULL;
	if (get_be16(mad + MAD_ATTRIBUTE) == ATTRIBUTE_PORT_INFO && number)
		return node_port(arrival->node, number);
	return arrival;
}

enum mlx_status cx_mad_ifc(struct mlx_command *command)
{
	struct connectx *card = card_of(command);
	struct port *port = node_port(&card->mlx.adapter.node, (u8)command->modifier);
	struct port_settings before;
	enum mlx_status status;

	port = port && card->third_generation ? port_being_set(port, command->input) : NULL;
	if (!port)
		return mlx_mad_ifc(command);
	before = port->set;
	status = mlx_mad_ifc(command);
	if (!status)
		cx_report_changes(card, port, &before, command->input);
	return status;
}
