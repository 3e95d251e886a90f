// SPDX-License-Identifier: GPL-2.0
/* The multicast table as the card has it. */
#include <linux/bitfield.h>

#include "common.h"

#define ENTRY_NEXT	GENMASK(31, 6)
#define MEMBER_VALID	BIT(31)

/* What fits in the largest entry that a profile has. */
#define MOST_MEMBERS	248

struct mcast_entry {
	__be32 next;
	__be32 count;
	u8 reserved_08[8];
	union ib_gid gid;
	__be32 members[MOST_MEMBERS];
};

static_assert(sizeof(struct mcast_entry) == sizeof_field(struct linof_mlx_mcast, encoded));

static struct linof_mlx *card_of(struct linof_mlx_mcast *table)
{
	return container_of(table, struct linof_mlx, mcast);
}

static int mcast_hash(struct linof_mlx_mcast *table, const union ib_gid *gid, u32 *bucket)
{
	u64 hash = 0;
	int err = linof_mlx_run(card_of(table), .op = LINOF_MLX_MGID_HASH, .in = gid,
				.in_len = sizeof(*gid), .result = &hash);

	*bucket = lower_16_bits(hash);
	return err;
}

static int mcast_write(struct linof_mlx_mcast *table, u32 index,
		       const struct linof_mlx_group *group)
{
	struct linof_mlx *card = card_of(table);
	bool counted = card->ops->counts_members;
	struct mcast_entry *entry = memset(table->encoded, 0, sizeof(table->encoded));

	lockdep_assert_held(&table->mutex);
	entry->next = be32_encode_bits(group->next, ENTRY_NEXT);
	entry->count = cpu_to_be32(counted ? group->count : 0);
	entry->gid = group->gid;
	for (u32 i = 0; i < group->count; i++)
		entry->members[i] = cpu_to_be32(group->members[i] | (counted ? 0 : MEMBER_VALID));
	return linof_mlx_run(card, .op = LINOF_MLX_WRITE_MCG, .in_mod = index, .in = entry,
			     .in_len = sizeof(*entry));
}

static void mcast_diverged(struct linof_mlx_mcast *table)
{
	linof_mlx_fail(card_of(table), "a QP cannot be taken out of its multicast table");
}

static const struct linof_mlx_mcast_ops mcast_ops = {
	.hash = mcast_hash,
	.write = mcast_write,
	.diverged = mcast_diverged,
};

void mlx_mcast_open(struct linof_mlx *card)
{
	const struct linof_mlx_table *entries = &card->profile.tables[LINOF_MLX_MCG];
	struct linof_mlx_mcast *table = &card->mcast;

	table->ops = &mcast_ops;
	table->buckets = entries->entries / 2;
	table->max_members = (min_t(u32, entries->entry_size, sizeof(struct mcast_entry)) -
			      offsetof(struct mcast_entry, members)) / sizeof(__be32);
	linof_mlx_mcast_init(table);
}
