// SPDX-License-Identifier: GPL-2.0
/* The firmware's commands, beside those of mlx/firmware.c. */
#include "infinihost/infinihost.h"

#define TAVOR_SRQC_SIZE 0x20
#define MEM_FREE_SRQC_SIZE 0x30
#define QP_MAILBOX (MLX_QP_MAILBOX_CONTEXT + MLX_QP_CONTEXT_SIZE)
#define WIDTH_4X 2

enum {
	PORT_REPLACES_GUIDS = FIELD(0x00, 18, 16),
	PORT_MTU = FIELD(0x00, 15, 12),
	PORT_WIDTHS = FIELD(0x00, 11, 8),
	PORT_LANES = FIELD(0x00, 7, 4),
	PORT_GUIDS = FIELD(0x04, 15, 0),
	PORT_PKEYS = FIELD(0x08, 15, 0),
};

/* The firmware takes the address of the card's memory from its BAR. */
static enum mlx_status sys_en(struct mlx_command *command)
{
	struct mlx_card *card = mlx_card_of(command);

	card->icm.attached = true;
	card->icm.base = pci_bar_address(&card->pci, PCI_MEMORY_BAR);
	card->icm.size = IH_MEMORY_SIZE - IH_FIRMWARE_SIZE;
	command->hcr->phase = PHASE_FIRMWARE;
	return MLX_OK;
}

static enum mlx_status sys_dis(struct mlx_command *command)
{
	struct mlx_card *card = mlx_card_of(command);

	icm_reset(&card->icm);
	pci_memory_clear(&card->pci);
	command->hcr->phase = PHASE_BOOT;
	return MLX_OK;
}

static enum mlx_status enable_lam(struct mlx_command *command)
{
	return MLX_NO_ATTACHED_MEMORY;
}

/*
 * Linux unmaps 256 KiB even of a smaller table. As it closes the card, that
 * takes the tables behind along, which it then unmaps again.
 */
static enum mlx_status unmap_icm(struct mlx_command *command)
{
	struct infinihost *ih = ih_of_command(command);

	if (command->hcr->phase == PHASE_OPEN)
		ih_reap_regions(ih, command->parameter, (u64)command->modifier << ICM_PAGE_SHIFT);
	else if (!icm_is_mapped(&ih->card.icm, command->parameter, 1))
		return MLX_OK;
	return icm_unmap(&ih->card.icm, command);
}

static struct port *port_to_set(struct mlx_command *command)
{
	if (!get_field(command->input, PORT_REPLACES_GUIDS))
		return mlx_find_port(command, command->modifier);
	refuse(command, MLX_BAD_PARAMETER, "unsupported", "the GUIDs cannot be replaced");
	return NULL;
}

static enum mlx_status init_ib(struct mlx_command *command)
{
	const u8 *mailbox = command->input;
	u32 lanes = get_field(mailbox, PORT_LANES);
	u32 mtu = get_field(mailbox, PORT_MTU);
	struct port *port = port_to_set(command);

	if (!port)
		return MLX_BAD_PARAMETER;
	if (mtu < MTU_256 || mtu > MTU_2048 || !lanes || lanes > IH_LANES_CODE ||
	    !(get_field(mailbox, PORT_WIDTHS) & WIDTH_4X) ||
	    get_field(mailbox, PORT_GUIDS) != IH_GUIDS ||
	    get_field(mailbox, PORT_PKEYS) != IH_PKEYS)
		return refuse(command, MLX_BAD_PARAMETER, "bad-context",
			      "the MTU, lanes, width or tables are not what the card offers");
	port->set.mtu_cap = mtu;
	port->set.vl_cap = lanes;
	port_set_open(port, true);
	return MLX_OK;
}

static enum mlx_status set_ib(struct mlx_command *command)
{
	struct port *port = port_to_set(command);

	if (!port)
		return MLX_BAD_PARAMETER;
	mlx_set_port(port, command->input);
	return MLX_OK;
}

static enum mlx_status query_and_reset_qp(struct mlx_command *command)
{
	return mlx_query_qp(command) ?: mlx_reset_qp(command);
}

static const struct mlx_command_type either_mode[] = {
	{ 0x003, "QUERY_DEV_LIM", PHASE_RUNNING, 0, 0x100, ih_query_dev_lim },
	{ 0x006, "QUERY_ADAPTER", PHASE_RUNNING, 0, 0x100, ih_query_adapter },
	{ 0x007, "INIT_HCA", PHASE_FIRMWARE, IH_PROFILE_SIZE, 0, ih_init_hca },
	{ 0x008, "CLOSE_HCA", PHASE_OPEN, 0, 0, ih_close_hca },

	{ 0x009, "INIT_IB", PHASE_OPEN, 0x38, 0, init_ib },
	{ 0x00a, "CLOSE_IB", PHASE_OPEN, 0, 0, mlx_close_port },
	{ 0x00c, "SET_IB", PHASE_OPEN, 0x40, 0, set_ib },

	{ 0x00d, "SW2HW_MPT", PHASE_OPEN, IH_MPT_SIZE, 0, ih_sw2hw_mpt },
	{ 0x00f, "HW2SW_MPT", PHASE_OPEN, 0, IH_MPT_SIZE, ih_hw2sw_mpt },
	{ 0x011, "WRITE_MTT", PHASE_OPEN, MAILBOX_SIZE, 0, ih_write_mtt },
	{ 0x02f, "SYNC_TPT", PHASE_OPEN, 0, 0, tpt_sync },

	{ 0x013, "SW2HW_EQ", PHASE_OPEN, MLX_CONTEXT_SIZE, 0, ih_sw2hw_eq },
	{ 0x016, "SW2HW_CQ", PHASE_OPEN, MLX_CONTEXT_SIZE, 0, ih_sw2hw_cq },
	{ VARIANT(0x02c, 1), "RESIZE_CQ", PHASE_OPEN, MLX_CONTEXT_SIZE, 0, ih_resize_cq },
	{ 0x040, "ARM_SRQ", PHASE_OPEN, 0, 0, ih_arm_srq },

	{ 0x023, "CONF_SPECIAL_QP", PHASE_OPEN, 0, 0, ih_conf_special_qp },
	{ VARIANT(0x021, 2), "2RST_QP", PHASE_OPEN, 0, QP_MAILBOX, query_and_reset_qp },
	{ VARIANT(0x021, 3), "2RST_QP", PHASE_OPEN, 0, 0, mlx_reset_qp },
	{}
};

static const struct mlx_command_type tavor_mode[] = {
	{ 0x001, "SYS_EN", PHASE_BOOT, 0, 0, sys_en },
	{ 0x002, "SYS_DIS", PHASE_FIRMWARE, 0, 0, sys_dis },
	{ 0x004, "QUERY_FW", PHASE_RUNNING, 0, 0x100, ih_query_fw },
	{ 0x005, "QUERY_DDR", PHASE_RUNNING, 0, 0x100, ih_query_ddr },
	{ 0x035, "SW2HW_SRQ", PHASE_OPEN, TAVOR_SRQC_SIZE, 0, ih_sw2hw_srq },
	{ 0x036, "HW2SW_SRQ", PHASE_OPEN, 0, TAVOR_SRQC_SIZE, ih_hw2sw_srq },
	{ 0x037, "QUERY_SRQ", PHASE_OPEN, 0, TAVOR_SRQC_SIZE, ih_query_srq },
	{}
};

static const struct mlx_command_type mem_free[] = {
	{ 0x004, "QUERY_FW", PHASE_BOOT | PHASE_RUNNING, 0, 0x100, ih_query_fw },
	{ 0xff8, "ENABLE_LAM", PHASE_BOOT, 0, 0x100, enable_lam },
	{ 0xff9, "UNMAP_ICM", PHASE_RUNNING, 0, 0, unmap_icm },
	{ 0x035, "SW2HW_SRQ", PHASE_OPEN, MEM_FREE_SRQC_SIZE, 0, ih_sw2hw_srq },
	{ 0x036, "HW2SW_SRQ", PHASE_OPEN, 0, MEM_FREE_SRQC_SIZE, ih_hw2sw_srq },
	{ 0x037, "QUERY_SRQ", PHASE_OPEN, 0, MEM_FREE_SRQC_SIZE, ih_query_srq },
	{}
};

const struct hcr_model ih_tavor_firmware = {
	.commands = { tavor_mode, either_mode, mlx_commands },
	.lacks_toggle = true,
	.send_event = mlx_command_event,
};

const struct hcr_model ih_mem_free_firmware = {
	.commands = { mem_free, either_mode, mlx_commands, mlx_host_memory_commands },
	.lacks_toggle = true,
	.send_event = mlx_command_event,
};
