// SPDX-License-Identifier: GPL-2.0
#include "mlx/card.h"

enum {
	ENTRY_STATUS = FIELD(0x00, 31, 28),
	ENTRY_IS_REGION = FLAG(0x00, 8),
	ENTRY_KEY = WORD(0x08),
};

static bool in_use(const struct tpt_cache *cache, const struct tpt_line *line)
{
	return line->epoch == cache->epoch + 1;
}

static void report(struct mlx_card *card, struct tpt_line *line, const char *table)
{
	if (!line->reported)
		mlx_violation(card, "stale-translation",
			      "a key of MPT %#x is used after its %s entry changed, with no SYNC_TPT",
			      line->index, table);
	line->reported = true;
}

static struct tpt_line *vacate(struct tpt_cache *cache, struct tpt_line *set)
{
	for (u32 way = 0; way < TPT_WAYS; way++)
		if (!in_use(cache, &set[way]))
			return &set[way];
	return &set[cache->evictions++ % TPT_WAYS];
}

struct tpt_line *tpt_find(struct mlx_card *card, u32 stored, const u8 *home)
{
	u32 index = stored & (card->counts[KIND_MPT] - 1);
	struct tpt_cache *cache = &card->tpt;
	struct tpt_line *set = cache->lines[index % TPT_SETS];
	struct tpt_line *line;
	u8 entry[TPT_ENTRY_SIZE] = {};

	/* The guest may be writing it, so it is read once. */
	if (home)
		memcpy(entry, home, sizeof(entry));
	for (line = set; line < set + TPT_WAYS; line++) {
		if (!in_use(cache, line) || get_field(line->entry, ENTRY_KEY) != stored)
			continue;
		if (memcmp(line->entry, entry, sizeof(entry)) != 0)
			report(card, line, "MPT");
		return line;
	}

	if (get_field(entry, ENTRY_STATUS) || !get_field(entry, ENTRY_IS_REGION) ||
	    get_field(entry, ENTRY_KEY) != stored)
		return NULL;
	line = vacate(cache, set);
	*line = (struct tpt_line) { .epoch = cache->epoch + 1, .index = index };
	memcpy(line->entry, entry, sizeof(entry));
	return line;
}

u64 tpt_page(struct mlx_card *card, struct tpt_line *line, u64 number, u64 mtt)
{
	u32 slot = number % TPT_PAGES;

	if (line->pages[slot].number != number + 1) {
		line->pages[slot].number = number + 1;
		line->pages[slot].mtt = mtt;
	}
	if (line->pages[slot].mtt != mtt)
		report(card, line, "MTT");
	return line->pages[slot].mtt;
}

void tpt_forget(struct mlx_card *card, u32 index)
{
	struct tpt_line *set = card->tpt.lines[index % TPT_SETS];

	for (u32 way = 0; way < TPT_WAYS; way++)
		if (set[way].index == index)
			set[way].epoch = 0;
}

void tpt_clear(struct mlx_card *card)
{
	card->tpt.epoch++;
}

enum mlx_status tpt_sync(struct mlx_command *command)
{
	tpt_clear(mlx_card_of(command));
	return MLX_OK;
}
