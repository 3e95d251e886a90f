// SPDX-License-Identifier: GPL-2.0
/* What the firmware says of itself and of the card. */
#include "connectx/connectx.h"

enum {
	CAN_RC = BIT(0),
	CAN_UC = BIT(1),
	CAN_UD = BIT(2),
	CAN_SRQ = BIT(6),
	CAN_CHECKSUM_IPOIB = BIT(7),
	CAN_COUNT_BAD_PKEYS = BIT(8),
	CAN_COUNT_BAD_QKEYS = BIT(9),
	CAN_BIG_LSO_HEADER = BIT(15),
	CAN_ATOMICS = BIT(18),
	CAN_CHECK_UD_PORT = BIT(20),
	CAN_UD_MULTICAST = BIT(21),
};

enum {
	CAN_INVALIDATE_LOCALLY = BIT(6),
	CAN_INVALIDATE_REMOTELY = BIT(7),
	CAN_RESERVED_LKEY = BIT(10),
	CAN_FAST_REGISTER = BIT(11),
};

static const struct mlx_setting firmware[] = {
	{ FIELD(0x00, 31, 16), MLX_FIRMWARE_PAGES },
	{ FIELD(0x08, 15, 0), 3 },			/* command interface revision */
	{ WORD(0x24), MLX_CLEAR_INTERRUPT },		/* in BAR 0 */
};

static const struct mlx_setting device[] = {
	{ FIELD(0x10, 31, 24), CX_LOG_QUEUE_ENTRIES },	/* in an SRQ */
	{ FIELD(0x10, 23, 16), CX_LOG_QUEUE_ENTRIES },	/* in a QP */
	{ FIELD(0x18, 23, 16), CX_LOG_CQ_ENTRIES },
	{ FIELD(0x20, 22, 16), 64 },			/* log of a region's size */
	{ FIELD(0x28, 21, 16), CX_LOG_READS },		/* as requester */
	{ FIELD(0x28, 5, 0), CX_LOG_READS },		/* as responder */
	{ FIELD(0x2c, 20, 16), CX_LOG_LSO_SIZE },
	{ FIELD(0x2c, 5, 0), 31 },			/* log of Reads in all */
	{ FIELD(0x34, 20, 16), 15 },			/* ACK delay */
	{ FIELD(0x38, 28, 24), CX_LOG_MESSAGE_SIZE },
	{ FIELD(0x3c, 31, 16), 0x7f83 },		/* static rates */
	{ WORD(0x44), CAN_RC | CAN_UC | CAN_UD | CAN_SRQ | CAN_CHECKSUM_IPOIB |
		      CAN_COUNT_BAD_PKEYS | CAN_COUNT_BAD_QKEYS | CAN_BIG_LSO_HEADER |
		      CAN_ATOMICS | CAN_CHECK_UD_PORT | CAN_UD_MULTICAST },
	{ FIELD(0x48, 31, 28), 1 },			/* reserved UARs */
	{ FIELD(0x48, 21, 16), 2 },			/* log of MiB of UARs */
	{ FIELD(0x48, 7, 0), ICM_PAGE_SHIFT },		/* the smallest page */
	{ FLAG(0x4c, 31), 1 },				/* BlueFlame: */
	{ FIELD(0x4c, 20, 16), CX_LOG_BLUEFLAME_SIZE },
	{ FIELD(0x4c, 13, 8), 3 },			/* log of registers in a page */
	{ FIELD(0x4c, 5, 0), 10 },			/* log of pages */
	{ FIELD(0x50, 23, 16), WQE_MAX_SIZE / 16 - 1 },
	{ FIELD(0x50, 15, 0), WQE_MAX_SIZE },
	{ FIELD(0x54, 23, 16), CX_MAX_RECEIVE_WQE / 16 },
	{ FIELD(0x54, 15, 0), CX_MAX_RECEIVE_WQE },
	{ FIELD(0x60, 23, 16), 8 },			/* log of QPs in a group */
	{ FIELD(0x60, 7, 0), 16 },			/* log of groups */
	{ FIELD(0x64, 21, 16), 17 },			/* log of PDs */
	{ WORD(0x94), CAN_INVALIDATE_LOCALLY | CAN_INVALIDATE_REMOTELY | CAN_RESERVED_LKEY |
		      CAN_FAST_REGISTER },
	{ WORD(0x98), CX_RESERVED_LKEY },
	{ WORD(0xa0), ICM_MAX_SIZE >> 32 },
};

static const struct mlx_setting third_generation[] = {
	{ FIELD(0x40, 30, 29), 3 },			/* CQEs and EQEs of 64 bytes */
	{ FLAG(0x40, 27), 1 },				/* port-management events */
	{ FIELD(0x40, 10, 9), 3 },			/* steering by address, for each port */
	{ FIELD(0x60, 7, 0), 17 },			/* log of groups or rules */
	{ FLAG(0x74, 15), 1 },				/* steering by rules, */
	{ FIELD(0x74, 7, 0), 120 },			/* with so many QPs in an entry */
};

/* The sizes of their entries follow one another, as 16 bits each. */
#define ENTRY_SIZES_OFFSET 0x80
static const enum cx_area_id sized_areas[] = {
	AREA_RDMARC, AREA_QPC, AREA_AUXC, AREA_ALTC, AREA_EQC,
	AREA_CQC, AREA_SRQC, AREA_QP_CMPT, AREA_MTT, AREA_DMPT,
};

enum mlx_status cx_query_fw(struct mlx_command *command)
{
	mlx_put_settings(command->output, firmware, ARRAY_SIZE(firmware));
	mlx_describe_firmware(command);
	return MLX_OK;
}

enum mlx_status cx_query_dev_cap(struct mlx_command *command)
{
	u8 *mailbox = command->output;

	mlx_put_settings(mailbox, device, ARRAY_SIZE(device));
	if (card_of(command)->third_generation)
		mlx_put_settings(mailbox, third_generation, ARRAY_SIZE(third_generation));
	mlx_describe_limits(command);
	for (size_t i = 0; i < ARRAY_SIZE(sized_areas); i++)
		put_be16(mailbox + ENTRY_SIZES_OFFSET + 2 * i, cx_entry_sizes[sized_areas[i]]);
	return MLX_OK;
}
