// SPDX-License-Identifier: GPL-2.0
/* The commands that concern ports and management. */
#include "mlx/card.h"

#define MAD_IGNORE_MKEY BIT(0)
#define MAD_HAS_SOURCE BIT(2)

enum {
	SET_CLEARS_QKEY_VIOLATIONS = FLAG(0x00, 0),
	SET_CAPABILITIES = WORD(0x04),
};

struct port *mlx_find_port(struct mlx_command *command, u8 number)
{
	struct port *port = node_port(&mlx_card_of(command)->adapter.node, number);

	if (!port)
		refuse(command, MLX_BAD_PARAMETER, "bad-index", "there is no port %u", number);
	return port;
}

void mlx_set_port(struct port *port, const u8 *mailbox)
{
	if (get_field(mailbox, SET_CLEARS_QKEY_VIOLATIONS))
		port->set.qkey_violations = 0;
	port_set_capabilities(port, get_field(mailbox, SET_CAPABILITIES));
}

enum mlx_status mlx_close_port(struct mlx_command *command)
{
	struct port *port = mlx_find_port(command, command->modifier);

	if (!port)
		return MLX_BAD_PARAMETER;
	port_set_open(port, false);
	return MLX_OK;
}

/* The MAD may come from the wire, so a bad one is no violation. */
enum mlx_status mlx_mad_ifc(struct mlx_command *command)
{
	bool check_mkey = !(command->opcode_modifier & MAD_IGNORE_MKEY);
	struct port *port = mlx_find_port(command, command->modifier);

	if (!(command->opcode_modifier & MAD_HAS_SOURCE))
		command->input_size = MAD_SIZE;
	if (!port)
		return MLX_BAD_PARAMETER;
	if (port_process_mad(port, check_mkey, command->input, command->output) == MAD_REFUSED)
		return MLX_BAD_PACKET;
	return MLX_OK;
}
