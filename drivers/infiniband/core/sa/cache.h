/* SPDX-License-Identifier: GPL-2.0 */
/* One port's cached paths. The caller serialises all calls; none sleeps. */
#ifndef SA_CACHE_H
#define SA_CACHE_H

#include <linux/hashtable.h>
#include <linof/sa.h>

/* The SA can change a path, or a Report can be lost, without our hearing of it. */
#define SA_CACHE_MAX_AGE	(5 * 60 * HZ)

struct sa_cache {
	DECLARE_HASHTABLE(by_dgid, 8);
	struct list_head by_use;	/* the most recently used first */
	struct list_head routed;	/* those that leave the subnet */
	unsigned int count;
	unsigned int capacity;
};

/* Paths to one port have one hash, so a notice finds them all in one bucket. */
u32 sa_gid_hash(const union ib_gid *gid);

/* Compares all that is sent to the SA; the caller keeps ports apart. */
bool sa_query_equal(const struct linof_sa_query *a, const struct linof_sa_query *b);

/* By GUID alone: a user may name the port by its link-local GID, and a notice never does. */
static inline bool sa_query_leads_to(const struct linof_sa_query *query, const union ib_gid *dgid)
{
	return query->dgid.global.interface_id == dgid->global.interface_id;
}

void sa_cache_init(struct sa_cache *cache, unsigned int capacity);

/* @now is in jiffies. A full cache gives up the path that was used longest ago. */
bool sa_cache_get(struct sa_cache *cache, const struct linof_sa_query *query,
		  struct sa_path_rec *path, u64 now);
void sa_cache_put(struct sa_cache *cache, const struct linof_sa_query *query,
		  const struct sa_path_rec *path, u64 now);

/* These return how many paths they dropped. */
unsigned int sa_cache_drop(struct sa_cache *cache, const union ib_gid *dgid);
unsigned int sa_cache_drop_routed(struct sa_cache *cache);
unsigned int sa_cache_drop_all(struct sa_cache *cache);

#endif
