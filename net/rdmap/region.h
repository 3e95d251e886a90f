/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory regions. Each access looks its STag up, checks it and copies under the region's
 * lock. So nothing refers to a region between accesses, and an invalidation is final at once.
 */
#ifndef RDMAP_REGION_H
#define RDMAP_REGION_H

#include "verbs.h"

#define STAG_INDEX(stag)	((stag) >> 8)

struct rdmap_region {
	struct ib_mr ibmr;
	struct rcu_head rcu;
	u32 index;
	struct ib_pd *pd;
	struct ib_umem *umem;

	/* For fast registration: the list that the next registration makes live. */
	void **mapped;
	u32 mapped_count, mapped_skip, max_pages;

	rwlock_t lock;		/* all below, and the memory itself */
	bool valid;
	u32 stag;
	u32 registrar;		/* the QP that made a fast registration */
	int access;
	u64 start, length;
	u32 page_shift;
	u32 skip;		/* bytes of the first page that lie before @start */
	void **pages;		/* NULL if offsets are the kernel's own addresses */
};

static inline struct rdmap_region __rcu **rdmap_short_cut(struct rdmap_device *dev, u32 index)
{
	return &dev->newest[index % ARRAY_SIZE(dev->newest)];
}

/* Needs rcu_read_lock_bh(). Only the index is matched; the key is checked under the lock. */
static inline struct rdmap_region *rdmap_region_find(struct ib_pd *pd, u32 stag)
{
	struct rdmap_device *dev = to_rdmap(pd->device);
	u32 index = STAG_INDEX(stag);
	struct rdmap_region *region = rcu_dereference_bh(*rdmap_short_cut(dev, index));

	return likely(region && region->index == index) ? region : xa_load(&dev->regions, index);
}

#endif
