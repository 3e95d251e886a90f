// SPDX-License-Identifier: GPL-2.0
/* What the firmware says of itself and of the card. */
#include "infinihost/infinihost.h"

#define FIRMWARE_START 0x20
#define FIRMWARE_END 0x28
#define MEMORY_START 0x00
#define MEMORY_END 0x08

enum {
	CAN_RC = BIT(0),
	CAN_UC = BIT(1),
	CAN_UD = BIT(2),
	CAN_SRQ = BIT(6),
	CAN_COUNT_BAD_PKEYS = BIT(8),
	CAN_COUNT_BAD_QKEYS = BIT(9),
	CAN_ATOMICS = BIT(18),
	CAN_CHECK_UD_PORT = BIT(20),
	CAN_UD_MULTICAST = BIT(21),
};

/*
 * An SRQ's number is below any QP's, as the two share Tavor's receive doorbell.
 * The key that ends a scatter list, 0x100, names a reserved MPT in either mode.
 */
const struct mlx_limits ih_limits[KINDS] = {
	[KIND_QP] = { IH_LOG_RESERVED_QPS, 24, true },
	[KIND_SRQ] = { 6, IH_LOG_RESERVED_QPS, false },
	[KIND_CQ] = { 7, 24, true },
	[KIND_EQ] = { 0, __builtin_ctz(IH_EQS), false },
	[KIND_MPT] = { 9, 24, false },
	[KIND_MTT] = { 4, 32, false },
};

static const struct mlx_setting mem_free_firmware[] = {
	{ FIELD(0x00, 31, 16), MLX_FIRMWARE_PAGES },
	{ WORD(0x24), MLX_CLEAR_INTERRUPT },
	{ WORD(0x44), IH_EQ_ARM },
	{ WORD(0x4c), IH_EQ_SET_CONSUMED },
};

static const struct mlx_setting either_mode[] = {
	{ FIELD(0x18, 23, 16), IH_LOG_CQ_ENTRIES },
	{ FIELD(0x20, 23, 16), 30 },			/* log of a region's size, not enforced */
	{ FIELD(0x28, 21, 16), IH_LOG_READS },		/* as requester */
	{ FIELD(0x28, 5, 0), IH_LOG_READS },		/* as responder */
	{ FIELD(0x2c, 5, 0), 24 },			/* log of Reads in all */
	{ FIELD(0x34, 20, 16), 15 },			/* ACK delay */
	{ FIELD(0x34, 15, 12), MTU_2048 },
	{ FIELD(0x34, 11, 8), 3 },			/* widths: 1X and 4X */
	{ FIELD(0x34, 7, 4), IH_LANES_CODE },
	{ FIELD(0x38, 3, 0), __builtin_ctz(IH_GUIDS) },
	{ FIELD(0x3c, 31, 16), 0xf },			/* static rates */
	{ FIELD(0x3c, 3, 0), __builtin_ctz(IH_PKEYS) },
	{ WORD(0x44), CAN_RC | CAN_UC | CAN_UD | CAN_SRQ | CAN_COUNT_BAD_PKEYS |
		      CAN_COUNT_BAD_QKEYS | CAN_ATOMICS | CAN_CHECK_UD_PORT | CAN_UD_MULTICAST },
	{ FIELD(0x48, 31, 28), 1 },			/* reserved UARs */
	{ FIELD(0x48, 21, 16), 3 },			/* log of MiB of UARs */
	{ FIELD(0x48, 7, 0), ICM_PAGE_SHIFT },		/* the smallest page */
	{ FIELD(0x50, 23, 16), WQE_MAX_SIZE / WQE_UNIT - 3 },
	{ FIELD(0x50, 15, 0), WQE_MAX_SIZE },
	{ FIELD(0x60, 23, 16), 8 },			/* log of QPs in a group */
	{ FIELD(0x60, 7, 0), 16 },			/* log of groups */
	{ FIELD(0x64, 21, 16), IH_LOG_PDS },
	{ FIELD(0x80, 31, 16), IH_QPC_SIZE },		/* of an EE context */
	{ FIELD(0x80, 15, 0), IH_QPC_SIZE },
	{ FIELD(0x84, 31, 16), IH_EQPC_SIZE },		/* of an extended EE context */
	{ FIELD(0x84, 15, 0), IH_EQPC_SIZE },
	{ FIELD(0x88, 31, 16), IH_EQC_SIZE },
	{ FIELD(0x88, 15, 0), IH_CQC_SIZE },
	{ FIELD(0x8c, 31, 16), IH_SRQC_SIZE },
	{ FIELD(0x8c, 15, 0), IH_UAR_SCRATCH_SIZE },
};

static const struct mlx_setting tavor_mode[] = {
	{ FIELD(0x10, 31, 24), IH_TAVOR_LOG_QUEUE_ENTRIES },	/* in an SRQ */
	{ FIELD(0x10, 23, 16), IH_TAVOR_LOG_QUEUE_ENTRIES },	/* in a QP */
	{ FIELD(0x24, 5, 0), 30 },				/* log of address vectors */
};

static const struct mlx_setting mem_free[] = {
	{ FIELD(0x10, 31, 24), IH_LOG_QUEUE_ENTRIES },	/* in an SRQ */
	{ FIELD(0x10, 23, 16), IH_LOG_QUEUE_ENTRIES },	/* in a QP */
	{ FLAG(0x44, 7), 1 },				/* IPoIB checksums */
	{ FIELD(0x54, 23, 16), IH_MAX_RECEIVE_WQE / WQE_UNIT - 1 },
	{ FIELD(0x54, 15, 0), IH_MAX_RECEIVE_WQE },
	{ FIELD(0x90, 31, 16), IH_MTT_SIZE },
	{ FIELD(0x90, 15, 0), IH_MPT_SIZE },
	{ WORD(0xa0), ICM_MAX_SIZE >> 32 },
};

enum mlx_status ih_query_fw(struct mlx_command *command)
{
	const struct infinihost *ih = ih_of_command(command);
	const struct icm *icm = &ih->card.icm;

	mlx_describe_firmware(command);
	if (ih->mem_free) {
		mlx_put_settings(command->output, mem_free_firmware, ARRAY_SIZE(mem_free_firmware));
	} else {
		put_be64(command->output + FIRMWARE_START, icm->base + icm->size);
		put_be64(command->output + FIRMWARE_END, icm->base + IH_MEMORY_SIZE - 1);
	}
	return MLX_OK;
}

enum mlx_status ih_query_ddr(struct mlx_command *command)
{
	u64 base = mlx_card_of(command)->icm.base;

	put_be64(command->output + MEMORY_START, base);
	put_be64(command->output + MEMORY_END, base + IH_MEMORY_SIZE - 1);
	return MLX_OK;
}

enum mlx_status ih_query_dev_lim(struct mlx_command *command)
{
	mlx_put_settings(command->output, either_mode, ARRAY_SIZE(either_mode));
	if (ih_of_command(command)->mem_free)
		mlx_put_settings(command->output, mem_free, ARRAY_SIZE(mem_free));
	else
		mlx_put_settings(command->output, tavor_mode, ARRAY_SIZE(tavor_mode));
	mlx_describe_limits(command);
	return MLX_OK;
}

enum mlx_status ih_query_adapter(struct mlx_command *command)
{
	const struct node_identity *identity = &mlx_card_of(command)->product->node;

	if (!ih_of_command(command)->mem_free) {
		put_field(command->output, WORD(0x00), identity->vendor_id);
		put_field(command->output, WORD(0x04), identity->device_id);
		put_field(command->output, WORD(0x08), identity->revision);
	}
	return mlx_query_adapter(command);
}
