// SPDX-License-Identifier: GPL-2.0
/* The commands that are the same in both families, and what both firmwares say of themselves. */
#include <inttypes.h>

#include "mlx/qp.h"

#define BOARD_ID_OFFSET 0xf0
#define QP_MAILBOX (MLX_QP_MAILBOX_CONTEXT + MLX_QP_CONTEXT_SIZE)

static const struct mlx_setting firmware[] = {
	{ FIELD(0x0c, 7, 0), 4 },			/* log of commands outstanding */
	{ WORD(0x34), MLX_CATASTROPHE_BUFFER },		/* in BAR 0 */
	{ WORD(0x38), MLX_CATASTROPHE_WORDS },
};

static const struct {
	u32 log_reserved;
	u32 log_max;
} limit_fields[KINDS] = {
	[KIND_QP] = { FIELD(0x10, 11, 8), FIELD(0x10, 4, 0) },
	[KIND_SRQ] = { FIELD(0x14, 31, 28), FIELD(0x14, 20, 16) },
	[KIND_CQ] = { FIELD(0x18, 11, 8), FIELD(0x18, 4, 0) },
	[KIND_EQ] = { FIELD(0x1c, 11, 8), FIELD(0x1c, 3, 0) },
	[KIND_MPT] = { FIELD(0x20, 11, 8), FIELD(0x1c, 21, 16) },
	[KIND_MTT] = { FIELD(0x20, 31, 28), FIELD(0x20, 5, 0) },
};

void mlx_put_settings(u8 *mailbox, const struct mlx_setting *settings, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put_field(mailbox, settings[i].field, settings[i].value);
}

void mlx_describe_firmware(struct mlx_command *command)
{
	mlx_put_settings(command->output, firmware, ARRAY_SIZE(firmware));
	report_firmware_version(command, mlx_card_of(command)->product->firmware);
}

void mlx_describe_limits(struct mlx_command *command)
{
	const struct mlx_card *card = mlx_card_of(command);
	const struct mlx_limits *limits = card->family->limits;
	u8 *mailbox = command->output;

	for (unsigned int kind = 0; kind < KINDS; kind++) {
		put_field(mailbox, limit_fields[kind].log_reserved, limits[kind].log_reserved);
		put_field(mailbox, limit_fields[kind].log_max, limits[kind].log_max);
	}
	put_field(mailbox, FIELD(0x34, 3, 0), card->product->ports);
	put_field(mailbox, FIELD(0x64, 31, 28), MLX_RESERVED_PDS);
}

enum mlx_status mlx_query_adapter(struct mlx_command *command)
{
	const struct mlx_product *product = mlx_card_of(command)->product;

	put_field(command->output, FIELD(0x10, 31, 24), MLX_INTA_PIN);
	/* The firmware reverses each word of the text. */
	for (size_t i = 0; i < sizeof(product->board_id); i++)
		command->output[BOARD_ID_OFFSET + (i ^ 3)] = product->board_id[i];
	return MLX_OK;
}

static enum mlx_status run_fw(struct mlx_command *command)
{
	u64 pages = mlx_card_of(command)->icm.firmware_pages;

	if (pages < MLX_FIRMWARE_PAGES)
		return refuse(command, MLX_BAD_SYSTEM_STATE, "firmware-area",
			      "%" PRIu64 " of %u pages are mapped", pages, MLX_FIRMWARE_PAGES);
	command->hcr->phase = PHASE_FIRMWARE;
	return MLX_OK;
}

static enum mlx_status map_fa(struct mlx_command *command)
{
	return icm_map_firmware(&mlx_card_of(command)->icm, command);
}

static enum mlx_status unmap_fa(struct mlx_command *command)
{
	return icm_unmap_firmware(&mlx_card_of(command)->icm, command);
}

static enum mlx_status set_icm_size(struct mlx_command *command)
{
	return icm_set_size(&mlx_card_of(command)->icm, command);
}

static enum mlx_status map_icm_aux(struct mlx_command *command)
{
	return icm_map_auxiliary(&mlx_card_of(command)->icm, command);
}

static enum mlx_status unmap_icm_aux(struct mlx_command *command)
{
	return icm_unmap_auxiliary(&mlx_card_of(command)->icm, command);
}

static enum mlx_status map_icm(struct mlx_command *command)
{
	return icm_map(&mlx_card_of(command)->icm, command);
}

static enum mlx_status unmap_icm(struct mlx_command *command)
{
	return icm_unmap(&mlx_card_of(command)->icm, command);
}

static enum mlx_status check_table_in_use(struct mlx_command *command)
{
	if (mlx_card_of(command)->steers_by_rules)
		return refuse(command, MLX_BAD_SYSTEM_STATE, "unsupported",
			      "the card manages the steering itself");
	return MLX_OK;
}

static enum mlx_status mgid_hash(struct mlx_command *command)
{
	return check_table_in_use(command) ?: groups_hash(&mlx_card_of(command)->groups, command);
}

static enum mlx_status read_mcg(struct mlx_command *command)
{
	return check_table_in_use(command) ?: groups_read(&mlx_card_of(command)->groups, command);
}

static enum mlx_status write_mcg(struct mlx_command *command)
{
	return check_table_in_use(command) ?: groups_write(&mlx_card_of(command)->groups, command);
}

static enum mlx_status nop(struct mlx_command *command)
{
	return MLX_OK;
}

const struct mlx_command_type mlx_host_memory_commands[] = {
	{ 0xfff, "MAP_FA", PHASE_BOOT, MAILBOX_SIZE, 0, map_fa },
	{ 0xffe, "UNMAP_FA", PHASE_BOOT | PHASE_FIRMWARE, 0, 0, unmap_fa },
	{ 0xff6, "RUN_FW", PHASE_BOOT, 0, 0, run_fw },
	{ 0xffd, "SET_ICM_SIZE", PHASE_FIRMWARE, 0, 0, set_icm_size },
	{ 0xffc, "MAP_ICM_AUX", PHASE_FIRMWARE, MAILBOX_SIZE, 0, map_icm_aux },
	{ 0xffb, "UNMAP_ICM_AUX", PHASE_FIRMWARE, 0, 0, unmap_icm_aux },
	{ 0xffa, "MAP_ICM", PHASE_RUNNING, MAILBOX_SIZE, 0, map_icm },
	{ 0xff9, "UNMAP_ICM", PHASE_RUNNING, 0, 0, unmap_icm },
	{}
};

const struct mlx_command_type mlx_commands[] = {
	{ 0x031, "NOP", PHASE_RUNNING, 0, 0, nop },
	{ 0x024, "MAD_IFC", PHASE_OPEN, 2 * MAD_SIZE, MAD_SIZE, mlx_mad_ifc },

	{ 0x014, "HW2SW_EQ", PHASE_OPEN, 0, MLX_CONTEXT_SIZE, mlx_hw2sw_eq },
	{ 0x012, "MAP_EQ", PHASE_OPEN, 0, 0, mlx_map_eq },
	{ 0x017, "HW2SW_CQ", PHASE_OPEN, 0, MLX_CONTEXT_SIZE, mlx_hw2sw_cq },

	{ RST2INIT_QP, "RST2INIT_QP", PHASE_OPEN, QP_MAILBOX, 0, mlx_create_qp },
	{ INIT2INIT_QP, "INIT2INIT_QP", PHASE_OPEN, QP_MAILBOX, 0, mlx_modify_qp },
	{ INIT2RTR_QP, "INIT2RTR_QP", PHASE_OPEN, QP_MAILBOX, 0, mlx_modify_qp },
	{ RTR2RTS_QP, "RTR2RTS_QP", PHASE_OPEN, QP_MAILBOX, 0, mlx_modify_qp },
	{ RTS2RTS_QP, "RTS2RTS_QP", PHASE_OPEN, QP_MAILBOX, 0, mlx_modify_qp },
	{ RTS2SQD_QP, "RTS2SQD_QP", PHASE_OPEN, 0, 0, mlx_modify_qp },
	{ SQD2SQD_QP, "SQD2SQD_QP", PHASE_OPEN, QP_MAILBOX, 0, mlx_modify_qp },
	{ SQD2RTS_QP, "SQD2RTS_QP", PHASE_OPEN, QP_MAILBOX, 0, mlx_modify_qp },
	{ SQERR2RTS_QP, "SQERR2RTS_QP", PHASE_OPEN, QP_MAILBOX, 0, mlx_modify_qp },
	{ 0x01e, "2ERR_QP", PHASE_OPEN, 0, 0, mlx_fail_qp },
	{ 0x022, "QUERY_QP", PHASE_OPEN, 0, QP_MAILBOX, mlx_query_qp },

	{ 0x027, "MGID_HASH", PHASE_OPEN, GID_SIZE, 0, mgid_hash },
	{ 0x025, "READ_MCG", PHASE_OPEN, 0, MAILBOX_SIZE, read_mcg },
	{ 0x026, "WRITE_MCG", PHASE_OPEN, MAILBOX_SIZE, 0, write_mcg },
	{}
};
