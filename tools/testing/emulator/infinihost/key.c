// SPDX-License-Identifier: GPL-2.0
/* From a key to its region (MPT entry), and from a region to its pages (MTT entries). */
#include <inttypes.h>

#include "infinihost/infinihost.h"

u8 *ih_mpt_at(struct infinihost *ih, u32 index)
{
	if (index < BIT(ih_limits[KIND_MPT].log_reserved) || index >= ih->card.counts[KIND_MPT])
		return NULL;
	return icm_at(&ih->card.icm, ih->mpt_base + (u64)index * IH_MPT_SIZE, IH_MPT_SIZE);
}

u8 *ih_mtt_at(struct infinihost *ih, u64 address)
{
	u8 *entry;

	if (address % IH_MTT_SIZE || address < ih->mtt_start || address >= ih->mtt_end) {
		ih_violation(ih, "mtt-address",
			     "%#" PRIx64 " is misaligned, reserved or outside the table", address);
		return NULL;
	}
	entry = icm_at(&ih->card.icm, address, IH_MTT_SIZE);
	if (!entry)
		ih_violation(ih, "icm-unmapped", "the MTT at %#" PRIx64 " has no memory", address);
	return entry;
}

/* An entry holds its key with the index in the low bits. */
static u32 stored_key(const struct infinihost *ih, u32 key)
{
	return ih->mem_free ? key >> 8 | key << 24 : key;
}

bool ih_key_is_sound(const struct infinihost *ih, u32 stored)
{
	return !ih->keys_repeat_bit || (stored >> 23 & 1) == (stored >> 3 & 1);
}

struct tpt_line *ih_find_region(struct infinihost *ih, u32 key)
{
	u32 stored = stored_key(ih, key);

	if (!ih_key_is_sound(ih, stored))
		return NULL;
	return tpt_find(&ih->card, stored, ih_mpt_at(ih, stored & (ih->card.counts[KIND_MPT] - 1)));
}

bool ih_find_page(struct infinihost *ih, struct tpt_line *region, u64 number, u64 *mtt)
{
	const u8 *home = ih_mtt_at(ih, get_be64(region->entry + MPT_MTT) + number * IH_MTT_SIZE);

	if (home)
		*mtt = tpt_page(&ih->card, region, number, get_be64(home));
	return home;
}
