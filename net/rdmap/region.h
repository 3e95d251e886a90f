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

/* By STAG_INDEX(). Look up under RCU. */
static inline struct xarray *rdmap_regions(struct ib_pd *pd)
{
	return &to_rdmap(pd->device)->regions;
}

#endif
