// SPDX-License-Identifier: GPL-2.0
/* Decodes and checks what the firmware says of the card. */
#include <linux/unaligned.h>

#include "common.h"

#define DECODED struct linof_mlx_firmware
static const struct linof_mlx_field firmware_fields[] = {
	LINOF_MLX_NUMBER(pages,			0x00, 31, 16),
	LINOF_MLX_NUMBER(version.major,		0x00, 15, 0),
	LINOF_MLX_NUMBER(version.subminor,	0x04, 31, 16),
	LINOF_MLX_NUMBER(version.minor,		0x04, 15, 0),
	LINOF_MLX_LOG2(max_commands,		0x0c, 7, 0),
	LINOF_MLX_NUMBER(clear_intx.offset_high, 0x20, 31, 0),
	LINOF_MLX_NUMBER(clear_intx.offset,	0x24, 31, 0),
	LINOF_MLX_NUMBER(error_buffer.offset_high, 0x30, 31, 0),
	LINOF_MLX_NUMBER(error_buffer.offset,	0x34, 31, 0),
	LINOF_MLX_NUMBER(error_words,		0x38, 31, 0),
};

#undef DECODED
#define DECODED struct linof_mlx_caps
static const struct linof_mlx_field caps_fields[] = {
	LINOF_MLX_LOG2(max_srq_wqes,		0x10, 31, 24),
	LINOF_MLX_LOG2(max_wqes,		0x10, 23, 16),
	LINOF_MLX_LOG2(reserved_qps,		0x10, 11, 8),
	LINOF_MLX_LOG2(max_qps,			0x10, 4, 0),
	LINOF_MLX_LOG2(reserved_srqs,		0x14, 31, 28),
	LINOF_MLX_LOG2(max_srqs,		0x14, 20, 16),
	LINOF_MLX_LOG2(max_cqes,		0x18, 23, 16),
	LINOF_MLX_LOG2(reserved_cqs,		0x18, 11, 8),
	LINOF_MLX_LOG2(max_cqs,			0x18, 4, 0),
	LINOF_MLX_LOG2(max_mpts,		0x1c, 21, 16),
	LINOF_MLX_LOG2(reserved_eqs,		0x1c, 11, 8),
	LINOF_MLX_LOG2(max_eqs,			0x1c, 3, 0),
	LINOF_MLX_LOG2(reserved_mtts,		0x20, 31, 28),
	LINOF_MLX_LOG2(reserved_mpts,		0x20, 11, 8),
	LINOF_MLX_LOG2(max_rd_atomic,		0x28, 21, 16),
	LINOF_MLX_LOG2(max_responder_depth,	0x28, 5, 0),
	LINOF_MLX_NUMBER(ack_delay,		0x34, 20, 16),
	LINOF_MLX_NUMBER(ports,			0x34, 3, 0),
	LINOF_MLX_NUMBER(rate_support,		0x3c, 31, 16),
	LINOF_MLX_NUMBER(flags,			0x44, 31, 0),
	LINOF_MLX_NUMBER(reserved_uars,		0x48, 31, 28),
	LINOF_MLX_NUMBER(log_uar_mib,		0x48, 21, 16),
	LINOF_MLX_LOG2(min_page_size,		0x48, 7, 0),
	LINOF_MLX_NUMBER(max_sq_sg,		0x50, 23, 16),
	LINOF_MLX_NUMBER(max_sq_desc_size,	0x50, 15, 0),
	LINOF_MLX_NUMBER(max_rq_sg,		0x54, 23, 16),
	LINOF_MLX_NUMBER(max_rq_desc_size,	0x54, 15, 0),
	LINOF_MLX_LOG2(max_mcast_entries,	0x60, 7, 0),
	LINOF_MLX_NUMBER(reserved_pds,		0x64, 31, 28),
	LINOF_MLX_LOG2(max_pds,			0x64, 21, 16),
	LINOF_MLX_NUMBER(qpc_size,		0x80, 15, 0),
	LINOF_MLX_NUMBER(auxc_size,		0x84, 31, 16),
	LINOF_MLX_NUMBER(altc_size,		0x84, 15, 0),
	LINOF_MLX_NUMBER(eqc_size,		0x88, 31, 16),
	LINOF_MLX_NUMBER(cqc_size,		0x88, 15, 0),
	LINOF_MLX_NUMBER(srqc_size,		0x8c, 31, 16),
	LINOF_MLX_NUMBER(mpt_size,		0x90, 15, 0),
	LINOF_MLX_NUMBER(max_icm_high,		0xa0, 31, 0),
	LINOF_MLX_NUMBER(max_icm_low,		0xa4, 31, 0),
};

void linof_mlx_decode(const u8 *answer, const struct linof_mlx_field *fields, size_t count,
		      void *decoded)
{
	for (const struct linof_mlx_field *field = fields; field < fields + count; field++) {
		u32 value = get_unaligned_be32(answer + field->word) >> field->low;

		value &= U32_MAX >> (31 - (field->high - field->low));
		*(u32 *)(decoded + field->member) = field->is_log ? BIT(min(value, 31U)) : value;
	}
}
EXPORT_SYMBOL_GPL(linof_mlx_decode);

void linof_mlx_decode_firmware(const u8 *answer, struct linof_mlx_firmware *firmware)
{
	linof_mlx_decode(answer, firmware_fields, ARRAY_SIZE(firmware_fields), firmware);
}
EXPORT_SYMBOL_GPL(linof_mlx_decode_firmware);

void linof_mlx_decode_caps(const u8 *answer, struct linof_mlx_caps *caps)
{
	linof_mlx_decode(answer, caps_fields, ARRAY_SIZE(caps_fields), caps);
}
EXPORT_SYMBOL_GPL(linof_mlx_decode_caps);

const char *linof_mlx_caps_fault(const struct linof_mlx_caps *caps)
{
	if (!caps->ports || caps->ports > LINOF_MLX_MAX_PORTS)
		return "it has neither one port nor two";
	if (caps->min_page_size > PAGE_SIZE)
		return "its smallest page is larger than the kernel's";
	if (caps->log_uar_mib > 10)
		return "it has more than 1 GiB of doorbell pages";
	if (caps->max_wqes < SZ_256 || caps->max_wqes > SZ_64K || caps->max_srq_wqes > SZ_64K ||
	    caps->max_cqes > SZ_16M)
		return "the lengths of its queues are out of range";
	if (!caps->max_sq_sg || !caps->max_rq_sg || caps->max_sq_desc_size < SZ_256 ||
	    caps->max_rq_desc_size < SZ_64)
		return "its work requests are too small";
	return NULL;
}
EXPORT_SYMBOL_GPL(linof_mlx_caps_fault);

/* The vendor's data in the answer to QUERY_ADAPTER. */
#define VENDOR_DATA		0x20
#define MELLANOX_ID		(VENDOR_DATA + 0xd0)
#define MELLANOX_ID_WORDS	4
#define TOPSPIN_ID		(VENDOR_DATA + 0x20)
#define TOPSPIN_MARK		0x5ad
#define TOPSPIN_SECOND_MARK	(VENDOR_DATA + 0xde)

void mlx_decode_board_id(const u8 *answer, char id[LINOF_MLX_BOARD_ID_SIZE])
{
	memset(id, 0, LINOF_MLX_BOARD_ID_SIZE);
	if (get_unaligned_be16(answer + VENDOR_DATA) == TOPSPIN_MARK &&
	    get_unaligned_be16(answer + TOPSPIN_SECOND_MARK) == TOPSPIN_MARK) {
		memcpy(id, answer + TOPSPIN_ID, LINOF_MLX_BOARD_ID_SIZE - 1);
		return;
	}
	/* The firmware has turned each word of the text round. */
	for (unsigned int i = 0; i < MELLANOX_ID_WORDS * sizeof(u32); i++)
		id[i] = answer[MELLANOX_ID + (i ^ 3)];
}
