// SPDX-License-Identifier: GPL-2.0
/* The firmware's commands, beside those of mlx/firmware.c. */
#include "connectx/connectx.h"

/* The one setting that drivers make is the page size, and 4 KiB is all that is modelled. */
static enum mlx_status mod_stat_cfg(struct mlx_command *command)
{
	if (get_field(command->input, FIELD(0x00, 7, 0)))
		return refuse(command, MLX_BAD_PARAMETER, "unsupported", "pages are 4 KiB");
	return MLX_OK;
}

static const struct mlx_command_type commands[] = {
	{ 0x004, "QUERY_FW", PHASE_BOOT | PHASE_RUNNING, 0, 0x100, cx_query_fw },
	{ VARIANT(0x034, 2), "MOD_STAT_CFG", PHASE_RUNNING, 0, 0x100, cx_query_port_guid },
	{ 0x034, "MOD_STAT_CFG", PHASE_FIRMWARE, 0x100, 0, mod_stat_cfg },
	{ 0x003, "QUERY_DEV_CAP", PHASE_RUNNING, 0, 0x100, cx_query_dev_cap },
	{ 0x006, "QUERY_ADAPTER", PHASE_RUNNING, 0, 0x100, mlx_query_adapter },
	{ 0x030, "DIAG_RPRT", PHASE_OPEN, 0, CX_DIAGNOSTICS_SIZE, cx_diag_rprt },

	{ 0x007, "INIT_HCA", PHASE_FIRMWARE, CX_PROFILE_SIZE, 0, cx_init_hca },
	{ 0x00b, "QUERY_HCA", PHASE_OPEN, 0, CX_PROFILE_SIZE, cx_query_hca },
	{ 0x008, "CLOSE_HCA", PHASE_OPEN, 0, 0, cx_close_hca },

	{ 0x043, "QUERY_PORT", PHASE_RUNNING, 0, 0x100, cx_query_port },
	{ 0x00c, "SET_PORT", PHASE_OPEN, 0x100, 0, cx_set_port },
	{ 0x009, "INIT_PORT", PHASE_OPEN, 0, 0, cx_init_port },
	{ 0x00a, "CLOSE_PORT", PHASE_OPEN, 0, 0, mlx_close_port },
	{ 0x05a, "SET_NODE", PHASE_OPEN, NODE_DESCRIPTION_SIZE, 0, cx_set_node },
	{ 0x024, "MAD_IFC", PHASE_OPEN, 2 * MAD_SIZE, MAD_SIZE, cx_mad_ifc },

	{ 0x00d, "SW2HW_MPT", PHASE_OPEN, CX_MPT_SIZE, 0, cx_sw2hw_mpt },
	{ 0x00f, "HW2SW_MPT", PHASE_OPEN, 0, CX_MPT_SIZE, cx_hw2sw_mpt },
	{ 0x02f, "SYNC_TPT", PHASE_OPEN, 0, 0, tpt_sync },

	{ 0x013, "SW2HW_EQ", PHASE_OPEN, MLX_CONTEXT_SIZE, 0, cx_sw2hw_eq },
	{ 0x016, "SW2HW_CQ", PHASE_OPEN, MLX_CONTEXT_SIZE, 0, cx_sw2hw_cq },
	{ 0x02c, "MODIFY_CQ", PHASE_OPEN, MLX_CONTEXT_SIZE, 0, cx_modify_cq },

	{ 0x035, "SW2HW_SRQ", PHASE_OPEN, MLX_CONTEXT_SIZE, 0, cx_sw2hw_srq },
	{ 0x036, "HW2SW_SRQ", PHASE_OPEN, 0, MLX_CONTEXT_SIZE, cx_hw2sw_srq },
	{ 0x037, "QUERY_SRQ", PHASE_OPEN, 0, MLX_CONTEXT_SIZE, cx_query_srq },
	{ 0x040, "ARM_SRQ", PHASE_OPEN, 0, 0, cx_arm_srq },

	{ 0x023, "CONF_SPECIAL_QP", PHASE_OPEN, 0, 0, cx_conf_special_qp },
	{ 0x021, "2RST_QP", PHASE_OPEN, 0, 0, mlx_reset_qp },

	{ 0x065, "ATTACH_RULE", PHASE_OPEN, 0x40, 0, cx_attach_rule },
	{ 0x066, "DETACH_RULE", PHASE_OPEN, 0, 0, cx_detach_rule },
	{}
};

const struct hcr_model cx_firmware = {
	.commands = { commands, mlx_commands, mlx_host_memory_commands },
	.send_event = mlx_command_event,
};
