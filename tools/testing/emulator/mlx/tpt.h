/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cache of regions (MPT entries) and of their pages (MTT entries). A driver
 * may edit the tables, but a card goes on using what it has cached until
 * SYNC_TPT. So does the model, and it reports each key that is used so.
 */
#ifndef IBEMU_MLX_TPT_H
#define IBEMU_MLX_TPT_H

#include "mlx/command.h"
#include "mlx/field.h"

#define TPT_ENTRY_SIZE 64
#define TPT_SETS 512
/* An FMR's old keys stay beside its new one. */
#define TPT_WAYS 4
#define TPT_PAGES 4

struct mlx_card;

struct tpt_line {
	u64 epoch;		/* it is in use while this is the cache's, plus one */
	u32 index;
	bool reported;
	u8 entry[TPT_ENTRY_SIZE];
	struct {
		u64 number;	/* plus one, so that zero is none */
		u64 mtt;
	} pages[TPT_PAGES];
};

/* A zeroed cache is empty. */
struct tpt_cache {
	u64 epoch;
	u32 evictions;
	struct tpt_line lines[TPT_SETS][TPT_WAYS];
};

/*
 * The region that a key opens, or NULL. @stored is the key as an entry holds it,
 * and @home is that entry's place in the table, or NULL.
 */
struct tpt_line *tpt_find(struct mlx_card *card, u32 stored, const u8 *home);

/* The MTT entry that the card uses for a region's page, where the table has @mtt. */
u64 tpt_page(struct mlx_card *card, struct tpt_line *line, u64 number, u64 mtt);

/* For when the card itself changes an entry. */
void tpt_forget(struct mlx_card *card, u32 index);
void tpt_clear(struct mlx_card *card);

/* SYNC_TPT */
enum mlx_status tpt_sync(struct mlx_command *command);

#endif
