// SPDX-License-Identifier: GPL-2.0
/*
 * The multicast table. The card reads it while it changes, so an entry is
 * complete before another links to it, and stays until nothing does.
 */
#include <linux/slab.h>

#include "common.h"

/* Where a group is, or where a new one would be linked in. */
struct place {
	struct linof_mlx_group *group;
	u32 index;
	struct linof_mlx_group *before;		/* NULL for a bucket */
	u32 before_index;
};

static const struct linof_mlx_group empty_bucket;

void linof_mlx_mcast_init(struct linof_mlx_mcast *table)
{
	mutex_init(&table->mutex);
	xa_init_flags(&table->groups, XA_FLAGS_ALLOC);
}

void linof_mlx_mcast_destroy(struct linof_mlx_mcast *table)
{
	struct linof_mlx_group *group;
	unsigned long index;

	xa_for_each(&table->groups, index, group)
		kfree(group);
	xa_destroy(&table->groups);
}

static void walk_chain(struct linof_mlx_mcast *table, u32 bucket, const union ib_gid *gid,
		       struct place *place)
{
	*place = (struct place) { .group = xa_load(&table->groups, bucket), .index = bucket };
	while (place->group && memcmp(&place->group->gid, gid, sizeof(*gid))) {
		place->before = place->group;
		place->before_index = place->index;
		place->index = place->group->next;
		place->group = place->index ? xa_load(&table->groups, place->index) : NULL;
	}
}

static int find_member(const struct linof_mlx_group *group, u32 member)
{
	for (u32 i = 0; group && i < group->count; i++)
		if (!((group->members[i] ^ member) & LINOF_MLX_MEMBER_QPN))
			return i;
	return -ENOENT;
}

static int link_after(struct linof_mlx_mcast *table, const struct place *place, u32 next)
{
	place->before->next = next;
	return table->ops->write(table, place->before_index, place->before);
}

static int add_group(struct linof_mlx_mcast *table, struct place *place, const union ib_gid *gid,
		     u32 member)
{
	struct linof_mlx_group *group;
	int err;

	group = kzalloc(struct_size(group, members, table->max_members), GFP_KERNEL);
	if (!group)
		return -ENOMEM;
	group->gid = *gid;
	group->members[group->count++] = member;

	if (place->before)
		err = xa_alloc(&table->groups, &place->index, group,
			       XA_LIMIT(table->buckets, 2 * table->buckets - 1), GFP_KERNEL);
	else
		err = xa_insert(&table->groups, place->index, group, GFP_KERNEL);
	if (err) {
		kfree(group);
		return -ENOMEM;
	}

	err = table->ops->write(table, place->index, group);
	if (!err && place->before) {
		err = link_after(table, place, place->index);
		if (err)
			place->before->next = 0;
	}
	if (err)
		kfree(xa_erase(&table->groups, place->index));
	return err;
}

static int add_member(struct linof_mlx_mcast *table, const struct place *place, u32 member)
{
	struct linof_mlx_group *group = place->group;
	int err;

	if (find_member(group, member) >= 0)
		return 0;
	if (group->count == table->max_members)
		return -ENOMEM;
	group->members[group->count++] = member;
	err = table->ops->write(table, place->index, group);
	if (err)
		group->count--;
	return err;
}

int linof_mlx_mcast_attach(struct linof_mlx_mcast *table, const union ib_gid *gid, u32 member)
{
	struct place place;
	u32 bucket;
	int err = table->ops->hash(table, gid, &bucket);

	if (err)
		return err;
	if (bucket >= table->buckets)
		return -EPROTO;

	mutex_lock(&table->mutex);
	walk_chain(table, bucket, gid, &place);
	err = place.group ? add_member(table, &place, member) :
			    add_group(table, &place, gid, member);
	mutex_unlock(&table->mutex);
	return err;
}

static int remove_group(struct linof_mlx_mcast *table, const struct place *place)
{
	u32 next = place->group->next;
	const struct linof_mlx_group *heir = &empty_bucket;

	if (place->before) {
		kfree(xa_erase(&table->groups, place->index));
		return link_after(table, place, next);
	}

	/* A bucket cannot be skipped, so the second of its chain moves into it. */
	if (next) {
		struct linof_mlx_group *second = xa_erase(&table->groups, next);

		kfree(xa_store(&table->groups, place->index, second, GFP_KERNEL));
		heir = second;
	} else {
		kfree(xa_erase(&table->groups, place->index));
	}
	return table->ops->write(table, place->index, heir);
}

/* Asks the card nothing, so that a card that has failed can still be cleaned up. */
static void find_group(struct linof_mlx_mcast *table, const union ib_gid *gid, struct place *place)
{
	struct linof_mlx_group *head;
	unsigned long bucket;

	place->group = NULL;
	xa_for_each_range(&table->groups, bucket, head, 0, table->buckets - 1) {
		walk_chain(table, bucket, gid, place);
		if (place->group)
			return;
	}
}

int linof_mlx_mcast_detach(struct linof_mlx_mcast *table, const union ib_gid *gid, u32 qpn)
{
	struct place place;
	int member, err = 0;

	mutex_lock(&table->mutex);
	find_group(table, gid, &place);
	member = find_member(place.group, qpn);
	if (member >= 0) {
		struct linof_mlx_group *group = place.group;

		group->members[member] = group->members[--group->count];
		err = group->count ? table->ops->write(table, place.index, group) :
				     remove_group(table, &place);
	}
	mutex_unlock(&table->mutex);

	if (err)
		table->ops->diverged(table);
	return member < 0 ? -EINVAL : 0;
}
