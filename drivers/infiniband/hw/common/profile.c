// SPDX-License-Identifier: GPL-2.0
/* Checks a driver's plan for the card's tables, and words it for INIT_HCA. */
#include <linux/unaligned.h>

#include "common.h"

const char *linof_mlx_profile_fault(const struct linof_mlx_profile *profile)
{
	const struct linof_mlx_table *tables = profile->tables;

	for (const struct linof_mlx_table *table = tables; table < tables + LINOF_MLX_TABLES;
	     table++) {
		u32 largest = table < tables + LINOF_MLX_BACKED_TABLES ? SZ_4K : U32_MAX;

		if (table->entries &&
		    (!is_power_of_2(table->entry_size) || table->entry_size > largest))
			return "the size of one of its contexts is out of range";
		if (table->pinned > table->entries)
			return "it keeps more objects for itself than it has";
	}
	if (profile->first_eq + 2 > tables[LINOF_MLX_EQC].entries ||
	    tables[LINOF_MLX_MCG].entries < 2)
		return "it has too few event queues or multicast groups";
	return NULL;
}
EXPORT_SYMBOL_GPL(linof_mlx_profile_fault);

#define INIT_LOG_MCAST_ENTRY	0x0d3
#define INIT_UAR_PAGE_ORDER	0x12b

#define FLAG_CHECK_UD_PORT	BIT(0)
#define FLAG_BIG_ENDIAN_HOST	BIT(1)

/* Where a table's base goes, and the logarithm of its length, which may overlay the base's end. */
static const struct {
	enum linof_mlx_table_name table;
	u16 base, log_entries;
} init_tables[] = {
	{ LINOF_MLX_QPC,	0x030, 0x037 },
	{ LINOF_MLX_EEC,	0x040, 0x047 },
	{ LINOF_MLX_SRQC,	0x048, 0x04f },
	{ LINOF_MLX_CQC,	0x050, 0x057 },
	{ LINOF_MLX_ALTC,	0x060 },
	{ LINOF_MLX_AUXC,	0x070 },	/* no card has both this and the next */
	{ LINOF_MLX_EEEC,	0x070 },
	{ LINOF_MLX_EQC,	0x080, 0x087 },
	{ LINOF_MLX_RDMARC,	0x090 },
	{ LINOF_MLX_MCG,	0x0c0, 0x0db },
	{ LINOF_MLX_MPT,	0x0f0, 0x0fb },
	{ LINOF_MLX_MTT,	0x100 },
	{ LINOF_MLX_QP_CMPT,	0x108 },
	{ LINOF_MLX_SCRATCH,	0x130 },
	{ LINOF_MLX_UARC,	0x138 },
};

void linof_mlx_encode_init_hca(const struct linof_mlx_profile *profile, u8 *mailbox)
{
	mailbox[LINOF_MLX_INIT_FLAGS] = FLAG_CHECK_UD_PORT;
	if (IS_ENABLED(CONFIG_CPU_BIG_ENDIAN))
		mailbox[LINOF_MLX_INIT_FLAGS] |= FLAG_BIG_ENDIAN_HOST;

	for (size_t i = 0; i < ARRAY_SIZE(init_tables); i++) {
		const struct linof_mlx_table *table = &profile->tables[init_tables[i].table];

		if (!table->entries)
			continue;
		put_unaligned_be64(table->base, mailbox + init_tables[i].base);
		if (init_tables[i].log_entries)
			mailbox[init_tables[i].log_entries] = ilog2(table->entries);
	}
	mailbox[INIT_LOG_MCAST_ENTRY] = ilog2(profile->tables[LINOF_MLX_MCG].entry_size);
	mailbox[INIT_UAR_PAGE_ORDER] = PAGE_SHIFT - LINOF_MLX_PAGE_SHIFT;
}
EXPORT_SYMBOL_GPL(linof_mlx_encode_init_hca);
