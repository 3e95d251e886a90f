// SPDX-License-Identifier: GPL-2.0
/* Decodes what an InfiniHost says of itself and a ConnectX does not. */
#include <linux/unaligned.h>

#include <linof/mlx.h>

#include "firmware.h"

#define TAVOR_CLEAR_INTX	0xf00d8
#define TAVOR_MPT_SIZE		64
#define TAVOR_MTTS_PER_SEGMENT	8

/* In the answer to QUERY_FW */
#define TAVOR_FIRMWARE_START	0x20
#define MEMFREE_EQ_ARM		0x44
#define MEMFREE_EQ_INDICES	0x4c

/* Static rates, if the firmware is too old to list them */
#define RATES_OF_ANY_CARD	0x3
#define RATES_OF_SINAI		0xf

#define DECODED struct mthca_caps
static const struct linof_mlx_field caps_fields[] = {
	LINOF_MLX_NUMBER(mtu,			0x34, 15, 12),
	LINOF_MLX_NUMBER(widths,		0x34, 11, 8),
	LINOF_MLX_NUMBER(lanes,			0x34, 7, 4),
	LINOF_MLX_LOG2(gids,			0x38, 3, 0),
	LINOF_MLX_LOG2(pkeys,			0x3c, 3, 0),
	LINOF_MLX_NUMBER(scratch_size,		0x8c, 15, 0),
};

/* The firmware names a register by its address on the card's side of the bus. */
static struct linof_mlx_place register_at(u32 address)
{
	return (struct linof_mlx_place) { .offset = address % LINOF_MLX_REGISTERS_SIZE };
}

void mthca_decode_firmware(const u8 *answer, unsigned int quirks, struct linof_mlx_firmware *common,
			   struct mthca_firmware *own)
{
	common->error_buffer = register_at(common->error_buffer.offset);
	if (quirks & MTHCA_MEMFREE) {
		common->clear_intx = register_at(common->clear_intx.offset);
		own->eq_arm = register_at(get_unaligned_be32(answer + MEMFREE_EQ_ARM));
		own->eq_indices = register_at(get_unaligned_be32(answer + MEMFREE_EQ_INDICES));
	} else {
		common->clear_intx = register_at(TAVOR_CLEAR_INTX);
		own->memory_end = get_unaligned_be64(answer + TAVOR_FIRMWARE_START);
	}
}

void mthca_decode_caps(const u8 *answer, unsigned int quirks, struct linof_mlx_caps *common,
		       struct mthca_caps *own)
{
	linof_mlx_decode(answer, caps_fields, ARRAY_SIZE(caps_fields), own);
	if (!common->rate_support)
		common->rate_support = quirks & MTHCA_PAIRED_KEYS ? RATES_OF_SINAI :
								    RATES_OF_ANY_CARD;
	if (quirks & MTHCA_MEMFREE)
		return;

	/* A Tavor has one limit for both queues, and counts translations in segments. */
	common->max_rq_sg = common->max_sq_sg;
	common->max_rq_desc_size = common->max_sq_desc_size;
	common->reserved_mtts *= TAVOR_MTTS_PER_SEGMENT;
	common->mpt_size = TAVOR_MPT_SIZE;
	common->flags &= ~LINOF_MLX_CAP_IPOIB_CSUM;
}
