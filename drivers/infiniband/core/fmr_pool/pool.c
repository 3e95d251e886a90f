// SPDX-License-Identifier: GPL-2.0
/*
 * The pool's interface, and its back end for registration by work request.
 *
 * No mapping is empty, so the loops here test at their ends. That leaves room
 * for the one test that turns to the other back end.
 */
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "pool.h"

/* Keeps a region's length far inside 32 bits. */
#define MAX_REGION_BYTES	SZ_1G

static bool prefer_fmr;
module_param(prefer_fmr, bool, 0644);
MODULE_PARM_DESC(prefer_fmr, "Use a card's FMR even where it has registration work requests");

static int query_work_requests(struct ib_device *device, struct linof_fmr_caps *caps)
{
	const struct ib_device_attr *attr = &device->attrs;
	u64 sizes = attr->page_size_cap & ~(u64)(SZ_4K - 1);
	u64 max_bytes = min_t(u64, attr->max_mr_size, MAX_REGION_BYTES);
	unsigned int shift;

	if (!(attr->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) || !sizes)
		return -EOPNOTSUPP;

	shift = __ffs64(sizes);
	caps->max_pages = min_t(u64, attr->max_fast_reg_page_list_len,
				max_bytes >> shift);
	if (caps->max_pages < 2)
		return -EOPNOTSUPP;
	caps->page_size = 1U << shift;
	caps->wrs_per_region = 2;
	caps->provider = NULL;
	return 0;
}

int linof_fmr_query(struct ib_device *device, struct linof_fmr_caps *caps)
{
	struct linof_fmr_provider *provider = linof_fmr_provider(device);
	int err = query_work_requests(device, caps);

	if (!provider || (!err && !READ_ONCE(prefer_fmr)))
		return err;
	*caps = (struct linof_fmr_caps) {
		.page_size = LINOF_FMR_PAGE_SIZE,
		.max_pages = provider->max_pages,
		.provider = provider,
	};
	return 0;
}
EXPORT_SYMBOL_GPL(linof_fmr_query);

static void batch_died(struct ib_cq *cq, struct ib_wc *wc)
{
	struct linof_fmr_pool *pool =
		container_of(wc->wr_cqe, struct linof_fmr_pool, batch_cqe);

	if (wc->status != IB_WC_SUCCESS)
		return;
	atomic64_set(&pool->dead_batches, atomic64_read(&pool->dead_batches) + 1);
	pool->reapable(pool->context);
}

static int add_region(struct linof_fmr_pool *pool, struct ib_pd *pd,
		      u32 max_pages)
{
	struct wr_region *region = &pool->regions[pool->size];
	struct ib_mr *mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, max_pages);

	if (IS_ERR(mr))
		return PTR_ERR(mr);

	region->reg.mr = mr;
	region->reg.wr.opcode = IB_WR_REG_MR;
	region->reg.wr.wr_cqe = &pool->batch_cqe;
	region->inv.opcode = IB_WR_LOCAL_INV;
	region->inv.wr_cqe = &pool->batch_cqe;
	list_add_tail(&region->fmr.node, &pool->free);
	pool->size++;
	return 0;
}

struct linof_fmr_pool *
linof_fmr_pool_create(struct ib_pd *pd,
		      const struct linof_fmr_pool_params *params)
{
	struct linof_fmr_pool *pool;
	struct linof_fmr_caps caps;
	u32 wr_regions;
	int err = 0;

	if (params->caps)
		caps = *params->caps;
	else
		err = linof_fmr_query(pd->device, &caps);
	if (err)
		return ERR_PTR(err);
	if (!params->regions || !params->max_pages ||
	    params->max_pages > caps.max_pages)
		return ERR_PTR(-EINVAL);

	wr_regions = caps.provider ? 0 : params->regions;
	pool = kvzalloc(struct_size(pool, regions, wr_regions), GFP_KERNEL);
	if (!pool)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&pool->free);
	INIT_LIST_HEAD(&pool->revoked);
	pool->batch_cqe.done = batch_died;
	pool->page_size = caps.page_size;
	pool->reapable = params->reapable;
	pool->context = params->context;

	if (caps.provider)
		err = direct_create(pool, pd, caps.provider, params);
	while (!err && pool->size < wr_regions)
		err = add_region(pool, pd, params->max_pages);
	if (err) {
		linof_fmr_pool_destroy(pool);
		return ERR_PTR(err);
	}
	return pool;
}
EXPORT_SYMBOL_GPL(linof_fmr_pool_create);

void linof_fmr_pool_destroy(struct linof_fmr_pool *pool)
{
	if (pool->direct)
		direct_destroy(pool->direct);
	for (u32 i = 0; i < pool->size; i++)
		ib_dereg_mr(pool->regions[i].reg.mr);
	kvfree(pool);
}
EXPORT_SYMBOL_GPL(linof_fmr_pool_destroy);

/* Returns how many segments it used up; @offset is how far it got in the next. */
static int fill_region(struct linof_fmr_pool *pool, struct wr_region *region,
		       struct scatterlist *sg, int nents, unsigned int *offset)
{
	struct ib_mr *mr = region->reg.mr;
	int used;

	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	used = ib_map_mr_sg(mr, sg, nents, offset, pool->page_size);
	if (unlikely(used < 0))
		return used;

	region->reg.key = mr->rkey;
	region->fmr.rkey = mr->rkey;
	region->fmr.iova = mr->iova;
	region->fmr.length = mr->length;
	return used;
}

int linof_fmr_map(struct linof_fmr_pool *pool,
		  struct linof_fmr_mapping *mapping, struct scatterlist *sg,
		  int nents, int access, u32 max_regions)
{
	unsigned int offset = 0;
	int err = -E2BIG;

	if (pool->direct)
		return direct_map(pool, mapping, sg, nents, access, max_regions);

	/* Verbs allow remote writes only where local ones are allowed. */
	if (access & IB_ACCESS_REMOTE_WRITE)
		access |= IB_ACCESS_LOCAL_WRITE;

	do {
		struct wr_region *region;
		int used;

		region = list_first_entry_or_null(&pool->free, struct wr_region,
						  fmr.node);
		used = region ? fill_region(pool, region, sg, nents, &offset) :
				-EAGAIN;
		if (unlikely(used < 0)) {
			err = used;
			break;
		}
		region->reg.access = access;
		list_move_tail(&region->fmr.node, &mapping->regions);
		mapping->count++;

		nents -= used;
		if (!nents)
			return 0;
		while (used--)
			sg = sg_next(sg);
	} while (--max_regions);
	take_back(pool, mapping);
	return err;
}
EXPORT_SYMBOL_GPL(linof_fmr_map);

static struct wr_region *wr_region_of(struct list_head *node)
{
	return list_entry(node, struct wr_region, fmr.node);
}

void linof_fmr_grant(struct linof_fmr_mapping *mapping,
		     struct linof_wr_chain *chain)
{
	struct list_head *node = mapping->regions.next;

	if (list_entry(node, struct linof_fmr, node)->direct) {
		direct_grant(mapping);
		return;
	}
	do {
		linof_wr_chain_add(chain, &wr_region_of(node)->reg.wr);
		node = node->next;
	} while (node != &mapping->regions);
}
EXPORT_SYMBOL_GPL(linof_fmr_grant);

void linof_fmr_revoke(struct linof_fmr_pool *pool,
		      struct linof_fmr_mapping *mapping)
{
	struct list_head *node = mapping->regions.next;

	if (pool->direct) {
		direct_revoke(pool, mapping);
		return;
	}
	do {
		struct wr_region *region = wr_region_of(node);

		region->inv.ex.invalidate_rkey = region->fmr.rkey;
		region->inv.send_flags = 0;
		linof_wr_chain_add(&pool->unflushed, &region->inv);
		node = node->next;
	} while (node != &mapping->regions);
	mapping->batch = pool->flushed_batches;
	list_add_tail(&mapping->node, &pool->revoked);
}
EXPORT_SYMBOL_GPL(linof_fmr_revoke);

void linof_fmr_insist(struct linof_fmr_pool *pool,
		      struct linof_fmr_mapping *mapping)
{
	if (pool->direct)
		direct_insist(pool, mapping);
}
EXPORT_SYMBOL_GPL(linof_fmr_insist);

unsigned int linof_fmr_flush(struct linof_fmr_pool *pool,
			     struct linof_wr_chain *chain)
{
	if (!pool->unflushed.first)
		return 0;

	pool->unflushed.last->send_flags = IB_SEND_SIGNALED;
	linof_wr_chain_join(chain, &pool->unflushed);
	pool->flushed_batches++;
	return 1;
}
EXPORT_SYMBOL_GPL(linof_fmr_flush);

struct linof_fmr_mapping *linof_fmr_reap(struct linof_fmr_pool *pool)
{
	struct linof_fmr_mapping *mapping;

	mapping = list_first_entry_or_null(&pool->revoked,
					   struct linof_fmr_mapping, node);
	if (!mapping || !batch_is_dead(pool, mapping->batch))
		return NULL;

	list_del(&mapping->node);
	take_back(pool, mapping);
	return mapping;
}
EXPORT_SYMBOL_GPL(linof_fmr_reap);

static int __init pool_module_init(void)
{
	return direct_module_init();
}

static void __exit pool_module_exit(void)
{
	direct_module_exit();
}

module_init(pool_module_init);
module_exit(pool_module_exit);

MODULE_DESCRIPTION("LinOF pool of fast memory registrations");
MODULE_LICENSE("GPL");
