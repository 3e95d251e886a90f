/* SPDX-License-Identifier: GPL-2.0 */
/* What the two back ends share: work requests in pool.c, the card's FMR in direct.c. */
#ifndef FMR_POOL_H
#define FMR_POOL_H

#include <linof/fmr_pool.h>

struct direct_pool;

struct wr_region {
	struct linof_fmr fmr;
	struct ib_reg_wr reg;
	struct ib_send_wr inv;
};

/* Batches are numbered from 0 and die in order, so a count tells which are dead. */
struct linof_fmr_pool {
	struct direct_pool *direct;	/* or NULL */
	/* Reused oldest first, which makes a key's return as late as can be. */
	struct list_head free;
	struct list_head revoked;	/* mappings, oldest first */
	atomic64_t dead_batches;
	void (*reapable)(void *context);
	void *context;

	/* For work requests only: */
	struct linof_wr_chain unflushed;
	s64 flushed_batches;
	struct ib_cqe batch_cqe;
	u32 page_size;
	u32 size;
	struct wr_region regions[];
};

static inline bool batch_is_dead(const struct linof_fmr_pool *pool, s64 batch)
{
	return batch < atomic64_read_acquire(&pool->dead_batches);
}

static inline void take_back(struct linof_fmr_pool *pool, struct linof_fmr_mapping *mapping)
{
	list_splice_tail_init(&mapping->regions, &pool->free);
	mapping->count = 0;
}

int direct_module_init(void);
void direct_module_exit(void);

/* After a failure, direct_destroy() is due if pool->direct has been set. */
int direct_create(struct linof_fmr_pool *pool, struct ib_pd *pd,
		  struct linof_fmr_provider *provider, const struct linof_fmr_pool_params *params);
void direct_destroy(struct direct_pool *direct);
int direct_map(struct linof_fmr_pool *pool, struct linof_fmr_mapping *mapping,
	       struct scatterlist *sg, int nents, int access, u32 max_regions);
void direct_grant(struct linof_fmr_mapping *mapping);
void direct_revoke(struct linof_fmr_pool *pool, struct linof_fmr_mapping *mapping);
void direct_insist(struct linof_fmr_pool *pool, struct linof_fmr_mapping *mapping);

#endif
