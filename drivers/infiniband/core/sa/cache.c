// SPDX-License-Identifier: GPL-2.0
#include <linux/jhash.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "cache.h"
#include "messages.h"

struct cached_path {
	struct hlist_node by_dgid;
	struct list_head by_use;
	struct list_head routed;
	struct linof_sa_query query;
	struct sa_path_rec path;
	u64 expires;
};

u32 sa_gid_hash(const union ib_gid *gid)
{
	/* Peers choose the GIDs that IPoIB looks up, but must not choose the bucket. */
	static u32 seed;

	get_random_once(&seed, sizeof(seed));
	return jhash(&gid->global.interface_id, sizeof(gid->global.interface_id), seed);
}

bool sa_query_equal(const struct linof_sa_query *a, const struct linof_sa_query *b)
{
	return !memcmp(&a->dgid, &b->dgid, sizeof(a->dgid)) &&
	       !memcmp(&a->sgid, &b->sgid, sizeof(a->sgid)) &&
	       a->service_id == b->service_id && a->pkey == b->pkey &&
	       a->traffic_class == b->traffic_class;
}

void sa_cache_init(struct sa_cache *cache, unsigned int capacity)
{
	hash_init(cache->by_dgid);
	INIT_LIST_HEAD(&cache->by_use);
	INIT_LIST_HEAD(&cache->routed);
	cache->count = 0;
	cache->capacity = capacity;
}

static struct cached_path *find_entry(struct sa_cache *cache, const struct linof_sa_query *query)
{
	u32 hash = sa_gid_hash(&query->dgid);
	struct cached_path *entry;

	hash_for_each_possible(cache->by_dgid, entry, by_dgid, hash)
		if (sa_query_equal(&entry->query, query))
			return entry;
	return NULL;
}

static void drop_entry(struct sa_cache *cache, struct cached_path *entry)
{
	hash_del(&entry->by_dgid);
	list_del(&entry->by_use);
	list_del(&entry->routed);
	cache->count--;
	kfree(entry);
}

bool sa_cache_get(struct sa_cache *cache, const struct linof_sa_query *query,
		  struct sa_path_rec *path, u64 now)
{
	struct cached_path *entry = find_entry(cache, query);

	if (!entry)
		return false;
	if (time_after_eq64(now, entry->expires)) {
		drop_entry(cache, entry);
		return false;
	}
	list_move(&entry->by_use, &cache->by_use);
	*path = entry->path;
	return true;
}

void sa_cache_put(struct sa_cache *cache, const struct linof_sa_query *query,
		  const struct sa_path_rec *path, u64 now)
{
	struct cached_path *entry = find_entry(cache, query);
	u32 hash = sa_gid_hash(&query->dgid);

	if (entry)
		drop_entry(cache, entry);
	if (cache->count == cache->capacity)
		drop_entry(cache, list_last_entry(&cache->by_use, struct cached_path, by_use));

	/* Without memory the next lookup asks the SA again, which is all that is lost. */
	entry = kmalloc(sizeof(*entry), GFP_NOWAIT);
	if (!entry)
		return;
	entry->query = *query;
	entry->path = *path;
	entry->expires = now + SA_CACHE_MAX_AGE;
	hash_add(cache->by_dgid, &entry->by_dgid, hash);
	list_add(&entry->by_use, &cache->by_use);
	INIT_LIST_HEAD(&entry->routed);
	if (sa_query_is_routed(query))
		list_add(&entry->routed, &cache->routed);
	cache->count++;
}

unsigned int sa_cache_drop(struct sa_cache *cache, const union ib_gid *dgid)
{
	unsigned int before = cache->count;
	u32 hash = sa_gid_hash(dgid);
	struct cached_path *entry;
	struct hlist_node *next;

	hash_for_each_possible_safe(cache->by_dgid, entry, next, by_dgid, hash)
		if (sa_query_leads_to(&entry->query, dgid))
			drop_entry(cache, entry);
	return before - cache->count;
}

unsigned int sa_cache_drop_routed(struct sa_cache *cache)
{
	unsigned int before = cache->count;
	struct cached_path *entry, *next;

	list_for_each_entry_safe(entry, next, &cache->routed, routed)
		drop_entry(cache, entry);
	return before - cache->count;
}

unsigned int sa_cache_drop_all(struct sa_cache *cache)
{
	unsigned int before = cache->count;
	struct cached_path *entry, *next;

	list_for_each_entry_safe(entry, next, &cache->by_use, by_use)
		drop_entry(cache, entry);
	return before;
}
