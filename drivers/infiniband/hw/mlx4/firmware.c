// SPDX-License-Identifier: GPL-2.0
/* Decodes what a ConnectX says of itself and an InfiniHost does not. */
#include <linux/unaligned.h>
#include <rdma/ib_smi.h>

#include "firmware.h"

#define FIRMWARE_INTERFACE	0x0a
#define COMMAND_INTERFACE	3

#define DECODED struct linof_mlx_firmware
static const struct linof_mlx_field bar_fields[] = {
	LINOF_MLX_NUMBER(clear_intx.bar,	0x28, 31, 30),
	LINOF_MLX_NUMBER(error_buffer.bar,	0x3c, 31, 30),
};

#undef DECODED
#define DECODED struct mlx4_caps
static const struct linof_mlx_field caps_fields[] = {
	LINOF_MLX_NUMBER(log_max_gso,		0x2c, 20, 16),
	LINOF_MLX_LOG2(max_msg_size,		0x38, 28, 24),
	LINOF_MLX_NUMBER(large_cqes,		0x40, 30, 30),
	LINOF_MLX_NUMBER(large_eqes,		0x40, 29, 29),
	LINOF_MLX_NUMBER(reports_changes,	0x40, 27, 27),
	LINOF_MLX_NUMBER(steers_by_address,	0x40, 10, 9),
	LINOF_MLX_NUMBER(has_blueflame,		0x4c, 31, 31),
	LINOF_MLX_LOG2(bf_reg_size,		0x4c, 20, 16),
	LINOF_MLX_LOG2(bf_regs_per_page,	0x4c, 13, 8),
	LINOF_MLX_NUMBER(rdmarc_size,		0x80, 31, 16),
	LINOF_MLX_NUMBER(cmpt_size,		0x8c, 15, 0),
	LINOF_MLX_NUMBER(mtt_size,		0x90, 31, 16),
	LINOF_MLX_NUMBER(bmme_flags,		0x94, 31, 0),
	LINOF_MLX_NUMBER(reserved_lkey,		0x98, 31, 0),
};

#undef DECODED
#define DECODED struct mlx4_port_caps
static const struct linof_mlx_field port_fields[] = {
	LINOF_MLX_NUMBER(does_ib,		0x00, 24, 24),
	LINOF_MLX_NUMBER(does_ethernet,		0x00, 25, 25),
	LINOF_MLX_NUMBER(prefers_ethernet,	0x00, 27, 27),
	LINOF_MLX_NUMBER(senses,		0x00, 28, 28),
	LINOF_MLX_LOG2(gids,			0x04, 7, 4),
	LINOF_MLX_LOG2(pkeys,			0x04, 3, 0),
};

const char *mlx4_decode_firmware(const u8 *answer, struct linof_mlx_firmware *firmware)
{
	linof_mlx_decode(answer, bar_fields, ARRAY_SIZE(bar_fields), firmware);
	/* The firmware counts 64-bit BARs, each of which is two of the kernel's. */
	firmware->clear_intx.bar *= 2;
	firmware->error_buffer.bar *= 2;

	if (get_unaligned_be16(answer + FIRMWARE_INTERFACE) != COMMAND_INTERFACE)
		return "its firmware has another command interface; install version 2.5.000 or later";
	return NULL;
}

/* Some firmware overstates the registers that fit in a page; eight do. */
static void settle_blueflame(struct mlx4_caps *caps)
{
	if (!caps->has_blueflame) {
		caps->bf_reg_size = 0;
		caps->bf_regs_per_page = 0;
	} else if (caps->bf_regs_per_page > PAGE_SIZE / caps->bf_reg_size) {
		caps->bf_regs_per_page = min_t(u32, 8, PAGE_SIZE / caps->bf_reg_size);
	}
}

void mlx4_decode_caps(const u8 *answer, struct mlx4_caps *caps)
{
	linof_mlx_decode(answer, caps_fields, ARRAY_SIZE(caps_fields), caps);
	settle_blueflame(caps);
	/* It takes both unicast and multicast. */
	caps->steers_by_address = caps->steers_by_address == 3;
}

void mlx4_decode_port(const u8 *answer, struct mlx4_port_caps *port)
{
	linof_mlx_decode(answer, port_fields, ARRAY_SIZE(port_fields), port);
}

#define CHANGED_SM		(BIT(0) | BIT(4))	/* its LID, its SL */
#define CHANGED_GID_PREFIX	BIT(1)
#define CHANGED_LID		BIT(2)
#define ASKED_TO_REREGISTER	BIT(3)

/* The subtype is the attribute that was set. */
unsigned long mlx4_decode_changes(u8 subtype, u32 changes)
{
	__be16 attribute = cpu_to_be16(subtype);

	if (attribute == IB_SMP_ATTR_PKEY_TABLE)
		return BIT(IB_EVENT_PKEY_CHANGE);
	if (attribute == IB_SMP_ATTR_GUID_INFO)
		return BIT(IB_EVENT_GID_CHANGE);
	if (attribute != IB_SMP_ATTR_PORT_INFO)
		return 0;
	return (changes & CHANGED_SM ? BIT(IB_EVENT_SM_CHANGE) : 0) |
	       (changes & CHANGED_GID_PREFIX ? BIT(IB_EVENT_GID_CHANGE) : 0) |
	       (changes & CHANGED_LID ? BIT(IB_EVENT_LID_CHANGE) : 0) |
	       (changes & ASKED_TO_REREGISTER ? BIT(IB_EVENT_CLIENT_REREGISTER) : 0);
}
