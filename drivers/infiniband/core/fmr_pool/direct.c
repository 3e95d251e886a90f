// SPDX-License-Identifier: GPL-2.0
/*
 * The pool on a card's FMR.
 *
 * Revoking closes a region in the card's tables. It is then dirty: its key may
 * live on in the card's cache, until a work item flushes that for a whole batch.
 * A strict pool starts the flush at once and keeps the mapping until its end. A
 * pooled one hands the mapping back, and flushes at the watermark, when it runs
 * out, or when half of the oldest key's time has gone.
 *
 * A dirty region never gets other pages, for its old key would reach those too.
 * It can serve the same pages again under a new key, up to the remap limit.
 */
#include <linux/debugfs.h>
#include <linux/hashtable.h>
#include <linux/hrtimer.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "pool.h"

#define CACHE_BITS		7
#define DEFAULT_WATERMARK	32
/* Dead from the start. */
#define NO_BATCH		(-1)

struct region {
	struct linof_fmr fmr;
	struct linof_phys_fmr *phys;
	struct hlist_node cached;	/* while idle, if it lists pages */
	u64 *pages;			/* a copy of the card's list */
	s64 batch;			/* of its last close */
	u32 maps;			/* since it was last seen clean */
};

/* The part of a buffer that has no region yet. */
struct cursor {
	struct scatterlist *sg;
	int nents;
	u32 offset;			/* in @sg */
};

/* Each has one writer at a time. */
struct counters {
	unsigned long maps, cache_hits, remap_limit_hits, empty;
	unsigned long flushes, watermark_hits, late_flushes;
};

struct direct_pool {
	struct linof_fmr_pool *pool;
	struct linof_fmr_provider *provider;
	void (*flushed)(void *context);
	u32 max_pages;
	u32 lifetime_ms;
	u32 watermark;
	struct counters count;
	struct dentry *file;

	/* Serialised by the caller: */
	struct list_head idle;		/* regions, oldest first */
	DECLARE_HASHTABLE(cache, CACHE_BITS);
	u64 *pages;			/* of the region that is being mapped */

	spinlock_t lock;		/* closing a region, and starting a batch's flush */
	s64 open_batch;
	u32 dirty;			/* regions in the open batch */
	u32 flushing;			/* and in the one before, until it is dead */
	ktime_t deadline;		/* of the open batch, if pooled */
	struct hrtimer timer;		/* a tick can be longer than a lifetime */
	struct work_struct work;

	u32 size;
	struct region regions[];
};

static struct workqueue_struct *workqueue;
static struct dentry *folder;

/* Flushing */

static void flush_batch(struct work_struct *work)
{
	struct direct_pool *direct = container_of(work, struct direct_pool, work);
	ktime_t deadline;
	s64 next_batch;
	u32 dirty;

	spin_lock_irq(&direct->lock);
	dirty = direct->dirty;
	deadline = direct->deadline;
	direct->dirty = 0;
	direct->flushing = dirty;
	direct->open_batch += !!dirty;
	next_batch = direct->open_batch;
	spin_unlock_irq(&direct->lock);
	if (!dirty)
		return;

	linof_sync_fmrs(direct->provider);
	direct->count.flushes++;
	if (direct->lifetime_ms && ktime_after(ktime_get(), deadline))
		direct->count.late_flushes++;
	WRITE_ONCE(direct->flushing, 0);
	atomic64_set_release(&direct->pool->dead_batches, next_batch);
	direct->flushed(direct->pool->context);
}

/* The work runs on this processor, so it sees all that a soft interrupt revokes. */
static void start_flush(struct direct_pool *direct)
{
	queue_work(workqueue, &direct->work);
}

static enum hrtimer_restart time_is_up(struct hrtimer *timer)
{
	start_flush(container_of(timer, struct direct_pool, timer));
	return HRTIMER_NORESTART;
}

static void add_dirty(struct direct_pool *direct)
{
	lockdep_assert_held(&direct->lock);

	if (++direct->dirty == direct->watermark) {
		direct->count.watermark_hits++;
		start_flush(direct);
	}
	if (direct->dirty == 1 && direct->lifetime_ms) {
		u64 lifetime = (u64)direct->lifetime_ms * NSEC_PER_MSEC;
		ktime_t now = ktime_get();

		/* The other half is for the scheduler and the firmware. */
		direct->deadline = ktime_add_ns(now, lifetime);
		hrtimer_start(&direct->timer, ktime_add_ns(now, lifetime / 2), HRTIMER_MODE_ABS);
	}
}

void direct_revoke(struct linof_fmr_pool *pool, struct linof_fmr_mapping *mapping)
{
	struct direct_pool *direct = pool->direct;
	struct region *region;
	unsigned long flags;

	spin_lock_irqsave(&direct->lock, flags);
	list_for_each_entry(region, &mapping->regions, fmr.node) {
		linof_close_fmr(region->phys);
		if (region->batch != direct->open_batch)
			add_dirty(direct);
		region->batch = direct->open_batch;
	}
	mapping->batch = direct->lifetime_ms ? NO_BATCH : direct->open_batch;
	spin_unlock_irqrestore(&direct->lock, flags);

	list_add_tail(&mapping->node, &pool->revoked);
	if (direct->lifetime_ms)
		pool->reapable(pool->context);
}

void direct_insist(struct linof_fmr_pool *pool, struct linof_fmr_mapping *mapping)
{
	mapping->batch = list_first_entry(&mapping->regions, struct region, fmr.node)->batch;
	start_flush(pool->direct);
}

/* Mapping */

/* Regions come back on the pool's free list, as they do for work requests. */
static void gather_returns(struct direct_pool *direct)
{
	struct list_head *returned = &direct->pool->free;
	struct region *region;

	list_for_each_entry(region, returned, fmr.node)
		if (region->phys->page_count)
			hash_add(direct->cache, &region->cached, region->pages[0]);
	list_splice_tail_init(returned, &direct->idle);
}

/*
 * Moves @rest past as many bytes as one region can hold, and describes them.
 * ib_sg_to_pages() would cost more than all else in a map, with its call for each page.
 */
static void take_pages(struct direct_pool *direct, struct cursor *rest,
		       struct linof_fmr_buffer *buffer)
{
	u64 *page = direct->pages, *full = page + direct->max_pages;
	struct scatterlist *sg = rest->sg;
	u64 iova = sg_dma_address(sg) + rest->offset;
	u64 unlisted = round_down(iova, LINOF_FMR_PAGE_SIZE);
	int nents = rest->nents;
	u64 end;

	rest->offset = 0;
	for (;;) {
		end = sg_dma_address(sg) + sg_dma_len(sg);
		for (; unlisted < end; unlisted += LINOF_FMR_PAGE_SIZE) {
			if (unlikely(page == full)) {
				rest->offset = unlisted - sg_dma_address(sg);
				end = unlisted;
				goto done;
			}
			*page++ = unlisted;
		}
		if (!--nents)
			break;
		/* sg_next() is a call for each page too. */
		if (unlikely(sg_is_chain(++sg)))
			sg = sg_chain_ptr(sg);
		if (sg_dma_address(sg) == end)
			continue;
		if (!IS_ALIGNED(sg_dma_address(sg) | end, LINOF_FMR_PAGE_SIZE))
			break;
		unlisted = sg_dma_address(sg);
	}
done:
	rest->sg = sg;
	rest->nents = nents;
	buffer->pages = direct->pages;
	buffer->page_count = page - direct->pages;
	buffer->iova = iova;
	/* Only the first page and the last can be part full. */
	buffer->length = (u64)buffer->page_count * LINOF_FMR_PAGE_SIZE -
			 iova % LINOF_FMR_PAGE_SIZE - (unlisted - end);
}

static bool is_clean(const struct direct_pool *direct, const struct region *region)
{
	return batch_is_dead(direct->pool, region->batch);
}

static struct region *find_cached(struct direct_pool *direct, u32 page_count)
{
	struct region *region;

	hash_for_each_possible(direct->cache, region, cached, direct->pages[0]) {
		if (region->phys->page_count != page_count ||
		    memcmp(region->pages, direct->pages, page_count * sizeof(u64)))
			continue;
		if (region->maps < direct->provider->max_maps || is_clean(direct, region))
			return region;
		direct->count.remap_limit_hits++;
	}
	return NULL;
}

static struct region *find_clean(struct direct_pool *direct)
{
	struct region *region;

	/* The oldest is the answer, unless a failed map has put a dirty one before it. */
	list_for_each_entry(region, &direct->idle, fmr.node)
		if (is_clean(direct, region))
			return region;
	direct->count.empty++;
	start_flush(direct);
	return NULL;
}

static int map_region(struct direct_pool *direct, struct linof_fmr_mapping *mapping,
		      struct cursor *rest, int access)
{
	struct linof_fmr_buffer buffer = { .access = access };
	struct region *cached, *region;
	int err;

	take_pages(direct, rest, &buffer);
	cached = find_cached(direct, buffer.page_count);
	if (cached)
		buffer.pages = NULL;
	region = cached ?: find_clean(direct);
	err = region ? linof_map_fmr(region->phys, &buffer) : -EAGAIN;
	if (unlikely(err))
		return err;
	if (cached)
		direct->count.cache_hits++;
	else
		swap(region->pages, direct->pages);
	direct->count.maps++;

	region->maps = is_clean(direct, region) ? 1 : region->maps + 1;
	region->fmr.iova = buffer.iova;
	region->fmr.length = buffer.length;
	region->fmr.rkey = region->phys->rkey;
	hash_del(&region->cached);
	list_move_tail(&region->fmr.node, &mapping->regions);
	mapping->count++;
	return 0;
}

int direct_map(struct linof_fmr_pool *pool, struct linof_fmr_mapping *mapping,
	       struct scatterlist *sg, int nents, int access, u32 max_regions)
{
	struct direct_pool *direct = pool->direct;
	struct cursor rest = { .sg = sg, .nents = nents };
	int err = nents > 0 ? 0 : -EINVAL;

	gather_returns(direct);
	while (!err && rest.nents)
		err = max_regions-- ? map_region(direct, mapping, &rest, access) : -E2BIG;
	/* None has been open, so none is any dirtier. */
	if (unlikely(err))
		take_back(pool, mapping);
	return err;
}

void direct_grant(struct linof_fmr_mapping *mapping)
{
	struct region *region;

	list_for_each_entry(region, &mapping->regions, fmr.node)
		linof_open_fmr(region->phys);
}

/* Life cycle */

static int counters_show(struct seq_file *file, void *unused)
{
	struct direct_pool *direct = file->private;
	/* They are statistics, and need not agree with each other. */
	const struct counters count = data_race(direct->count);
	u32 dirty;

	spin_lock_irq(&direct->lock);
	dirty = direct->dirty + READ_ONCE(direct->flushing);
	spin_unlock_irq(&direct->lock);

	seq_printf(file, "mode %s\nkey_lifetime_ms %u\n",
		   direct->lifetime_ms ? "pooled" : "strict", direct->lifetime_ms);
	seq_printf(file, "regions %u\ndirty %u\ndirty_watermark %u\nremap_limit %u\n", direct->size,
		   dirty, direct->watermark, direct->provider->max_maps);
	seq_printf(file, "maps %lu\ncache_hits %lu\nremap_limit_hits %lu\nempty %lu\n", count.maps,
		   count.cache_hits, count.remap_limit_hits, count.empty);
	seq_printf(file, "flushes %lu\nwatermark_hits %lu\nlate_flushes %lu\n", count.flushes,
		   count.watermark_hits, count.late_flushes);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(counters);

static void publish_counters(struct direct_pool *direct, struct ib_device *device)
{
	static atomic_t pools;
	char name[IB_DEVICE_NAME_MAX + 12];

	snprintf(name, sizeof(name), "%s-%u", device->name, atomic_inc_return(&pools));
	direct->file = debugfs_create_file(name, 0400, folder, direct, &counters_fops);
}

static int add_region(struct direct_pool *direct, struct ib_pd *pd)
{
	struct region *region = &direct->regions[direct->size];

	region->pages = kmalloc_array(direct->max_pages, sizeof(u64), GFP_KERNEL);
	if (!region->pages)
		return -ENOMEM;
	region->phys = linof_alloc_fmr(direct->provider, pd, direct->max_pages);
	if (IS_ERR(region->phys)) {
		kfree(region->pages);
		return PTR_ERR(region->phys);
	}
	region->fmr.direct = true;
	region->batch = NO_BATCH;
	list_add_tail(&region->fmr.node, &direct->idle);
	direct->size++;
	return 0;
}

int direct_create(struct linof_fmr_pool *pool, struct ib_pd *pd,
		  struct linof_fmr_provider *provider, const struct linof_fmr_pool_params *params)
{
	u32 watermark = params->key_lifetime_ms ? params->dirty_watermark ?: DEFAULT_WATERMARK : 1;
	/* One batch can fill while another is flushed, without taking from the caller's share. */
	u32 spares = params->key_lifetime_ms ? min_t(u64, 2ULL * watermark, params->regions) : 0;
	size_t size = size_add(params->regions, spares);
	struct direct_pool *direct;
	int err;

	direct = kvzalloc(struct_size(direct, regions, size), GFP_KERNEL);
	if (!direct)
		return -ENOMEM;
	pool->direct = direct;
	direct->pool = pool;
	direct->provider = provider;
	direct->flushed = params->flushed ?: params->reapable;
	direct->max_pages = params->max_pages;
	direct->lifetime_ms = params->key_lifetime_ms;
	direct->watermark = watermark;
	INIT_LIST_HEAD(&direct->idle);
	hash_init(direct->cache);
	spin_lock_init(&direct->lock);
	hrtimer_setup(&direct->timer, time_is_up, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	INIT_WORK(&direct->work, flush_batch);

	direct->pages = kmalloc_array(direct->max_pages, sizeof(u64), GFP_KERNEL);
	err = direct->pages ? 0 : -ENOMEM;
	while (!err && direct->size < size)
		err = add_region(direct, pd);
	if (!err)
		publish_counters(direct, pd->device);
	return err;
}

void direct_destroy(struct direct_pool *direct)
{
	debugfs_remove(direct->file);
	hrtimer_cancel(&direct->timer);
	cancel_work_sync(&direct->work);

	spin_lock_irq(&direct->lock);
	for (u32 i = 0; i < direct->size; i++)
		linof_close_fmr(direct->regions[i].phys);
	spin_unlock_irq(&direct->lock);
	linof_sync_fmrs(direct->provider);

	for (u32 i = 0; i < direct->size; i++) {
		linof_dealloc_fmr(direct->regions[i].phys);
		kfree(direct->regions[i].pages);
	}
	kfree(direct->pages);
	kvfree(direct);
}

int direct_module_init(void)
{
	/* Writeback can be waiting for a flush. */
	workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_PERCPU | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	if (!workqueue)
		return -ENOMEM;
	folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	return 0;
}

void direct_module_exit(void)
{
	debugfs_remove(folder);
	destroy_workqueue(workqueue);
}
