// SPDX-License-Identifier: GPL-2.0
/*
 * Memory regions. Each access looks its STag up, checks it and copies under the region's
 * lock. So nothing refers to a region between accesses, and an invalidation is final at once.
 */
#include <linux/random.h>
#include <rdma/ib_umem.h>

#include "verbs.h"

#define STAG_INDEX(stag)	((stag) >> 8)
#define WRITE_RIGHTS		(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE)
#define REMOTE_RIGHTS \
	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

struct region {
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
	int access;
	u64 start, length;
	u32 page_shift;
	u32 skip;		/* bytes of the first page that lie before @start */
	void **pages;		/* NULL if offsets are the kernel's own addresses */
};

static struct region *to_region(struct ib_mr *mr)
{
	return container_of(mr, struct region, ibmr);
}

static struct xarray *table(struct ib_pd *pd)
{
	return &to_rdmap(pd->device)->regions;
}

static struct region *region_alloc(struct ib_pd *pd, size_t pages)
{
	struct region *region = kzalloc(sizeof(*region), GFP_KERNEL);

	if (!region)
		return NULL;
	region->pd = pd;
	rwlock_init(&region->lock);
	if (!pages)
		return region;
	region->pages = kvcalloc(pages, sizeof(void *), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (region->pages)
		return region;
	kfree(region);
	return NULL;
}

static void region_free(struct region *region)
{
	ib_umem_release(region->umem);
	kvfree(region->pages);
	kfree_rcu(region, rcu);
}

/* Gives the region its STag, or frees it. */
static struct ib_mr *publish(struct region *region, bool valid)
{
	struct rdmap_device *dev = to_rdmap(region->pd->device);
	u32 index;

	if (xa_alloc_cyclic(&dev->regions, &index, region, XA_LIMIT(1, RDMAP_MAX_MR),
			    &dev->next_region, GFP_KERNEL) < 0) {
		region_free(region);
		return ERR_PTR(-ENOMEM);
	}
	write_lock_bh(&region->lock);
	region->stag = index << 8 | get_random_u8();
	region->valid = valid;
	write_unlock_bh(&region->lock);
	region->ibmr.lkey = region->stag;
	region->ibmr.rkey = region->stag;
	return &region->ibmr;
}

struct ib_mr *rdmap_get_dma_mr(struct ib_pd *pd, int access)
{
	struct region *region;

	/* That would let a peer name any address in the kernel. */
	if (access & REMOTE_RIGHTS)
		return ERR_PTR(-EOPNOTSUPP);
	region = region_alloc(pd, 0);
	if (!region)
		return ERR_PTR(-ENOMEM);
	region->access = access;
	region->length = U64_MAX;
	return publish(region, true);
}

struct ib_mr *rdmap_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				struct ib_udata *udata)
{
	struct sg_page_iter iter;
	struct region *region;
	struct ib_umem *umem;
	size_t count = 0;

	if (!length || iova + length - 1 < iova)
		return ERR_PTR(-EINVAL);
	umem = ib_umem_get(pd->device, start, length, access);
	if (IS_ERR(umem))
		return ERR_CAST(umem);
	region = region_alloc(pd, ib_umem_num_pages(umem));
	if (!region) {
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		region->pages[count++] = page_address(sg_page_iter_page(&iter));
	region->umem = umem;
	region->access = access;
	region->start = access & IB_ZERO_BASED ? 0 : iova;
	region->length = length;
	region->page_shift = PAGE_SHIFT;
	region->skip = ib_umem_offset(umem);
	return publish(region, true);
}

struct ib_mr *rdmap_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct region *region;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (!max_pages || max_pages > RDMAP_MAX_FAST_PAGES)
		return ERR_PTR(-EINVAL);
	region = region_alloc(pd, 2 * max_pages);
	if (!region)
		return ERR_PTR(-ENOMEM);
	region->mapped = region->pages + max_pages;
	region->max_pages = max_pages;
	return publish(region, false);
}

static int map_page(struct ib_mr *mr, u64 address)
{
	struct region *region = to_region(mr);

	if (region->mapped_count == region->max_pages)
		return -ENOMEM;
	region->mapped[region->mapped_count++] = ib_virt_dma_to_ptr(address);
	return 0;
}

int rdmap_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int count, unsigned int *offset)
{
	struct region *region = to_region(mr);

	region->mapped_count = 0;
	count = ib_sg_to_pages(mr, sg, count, offset, map_page);
	/* The caller may yet change the iova. */
	region->mapped_skip = mr->iova & (mr->page_size - 1);
	return count;
}

int rdmap_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	struct region *region = to_region(mr);

	xa_erase(table(region->pd), STAG_INDEX(region->stag));
	write_lock_bh(&region->lock);
	region->valid = false;
	region->max_pages = 0;
	write_unlock_bh(&region->lock);
	region_free(region);
	return 0;
}

static int permit(const struct region *region, const struct rdmap_range *range)
{
	u64 into = range->offset - region->start;

	if (!region->valid || region->stag != range->stag)
		return FAULT_STAG;
	if (region->pd != range->pd)
		return FAULT_DOMAIN;
	if (range->right & ~region->access)
		return FAULT_RIGHTS;
	if (range->offset + range->length - 1 < range->offset)
		return FAULT_WRAP;
	if (into > region->length || range->length > region->length - into)
		return FAULT_BOUNDS;
	return 0;
}

/* Runs @action, if any, on a range of at least one byte, provided that it is permitted. */
static __always_inline int
with_range(const struct rdmap_range *range, void *argument,
	   int (*action)(struct region *region, const struct rdmap_range *range, void *argument))
{
	struct region *region;
	int fault = FAULT_STAG;

	rcu_read_lock();
	region = xa_load(table(range->pd), STAG_INDEX(range->stag));
	if (region) {
		read_lock_bh(&region->lock);
		fault = permit(region, range);
		if (!fault && action)
			fault = action(region, range, argument);
		read_unlock_bh(&region->lock);
	}
	rcu_read_unlock();
	return fault;
}

/* The memory at @offset. Lowers *@len to what follows there without a break. */
static void *locate(const struct region *region, u64 offset, u32 *len)
{
	u64 at = offset - region->start + region->skip, page_size = BIT_ULL(region->page_shift);

	if (!region->pages)
		return ib_virt_dma_to_ptr(offset);
	*len = min_t(u64, *len, page_size - (at & (page_size - 1)));
	return region->pages[at >> region->page_shift] + (at & (page_size - 1));
}

static int copy(struct region *region, const struct rdmap_range *range, void *buffer)
{
	for (u32 done = 0, len; done < range->length; done += len) {
		void *memory;

		len = range->length - done;
		memory = locate(region, range->offset + done, &len);
		if (range->right & WRITE_RIGHTS)
			memcpy(memory, buffer + done, len);
		else
			memcpy(buffer + done, memory, len);
	}
	return 0;
}

int rdmap_region_check(const struct rdmap_range *range)
{
	return range->length ? with_range(range, NULL, NULL) : 0;
}

int rdmap_region_copy(const struct rdmap_range *range, void *buffer)
{
	return range->length ? with_range(range, buffer, copy) : 0;
}

struct exchange {
	const struct rdmap_atomic *atomic;
	u64 original;
};

static int exchange(struct region *region, const struct rdmap_range *range, void *argument)
{
	struct exchange *job = argument;
	u32 len = range->length;
	u64 *target = locate(region, range->offset, &len);

	if (!IS_ALIGNED(range->offset | (unsigned long)target, sizeof(u64)))
		return FAULT_MALFORMED;
	job->original = READ_ONCE(*target);
	while (!try_cmpxchg64(target, &job->original,
			      rdmap_atomic_apply(job->atomic, job->original)))
		cpu_relax();
	return 0;
}

int rdmap_region_atomic(struct ib_pd *pd, const struct rdmap_atomic *atomic, u64 *original)
{
	const struct rdmap_range range = {
		.pd = pd,
		.stag = be32_to_cpu(atomic->stag),
		.offset = be64_to_cpu(atomic->offset),
		.length = sizeof(u64),
		.right = IB_ACCESS_REMOTE_ATOMIC,
	};
	struct exchange job = { .atomic = atomic };
	int fault = with_range(&range, &job, exchange);

	*original = job.original;
	return fault;
}

static int change_region(struct ib_pd *pd, u32 stag, int argument,
			 int (*change)(struct region *region, u32 stag, int argument))
{
	struct region *region;
	int fault = FAULT_STAG;

	rcu_read_lock();
	region = xa_load(table(pd), STAG_INDEX(stag));
	if (region) {
		write_lock_bh(&region->lock);
		fault = region->pd == pd ? change(region, stag, argument) : FAULT_DOMAIN;
		write_unlock_bh(&region->lock);
	}
	rcu_read_unlock();
	return fault;
}

static int make_live(struct region *region, u32 stag, int access)
{
	const struct ib_mr *mr = &region->ibmr;

	if (!region->max_pages || region->valid)
		return FAULT_STAG;
	if (!region->mapped_count ||
	    mr->length > (u64)region->mapped_count * mr->page_size - region->mapped_skip)
		return FAULT_BOUNDS;
	memcpy(region->pages, region->mapped, region->mapped_count * sizeof(void *));
	region->page_shift = ilog2(mr->page_size);
	region->skip = region->mapped_skip;
	region->start = access & IB_ZERO_BASED ? 0 : mr->iova;
	region->length = mr->length;
	region->access = access;
	region->stag = stag;
	region->valid = true;
	return 0;
}

int rdmap_region_register(struct ib_pd *pd, u32 stag, int access)
{
	return change_region(pd, stag, access, make_live);
}

static int make_invalid(struct region *region, u32 stag, int by_peer)
{
	if (!region->valid)
		return by_peer ? FAULT_STAG : 0;
	if (region->stag != stag)
		return FAULT_STAG;
	if (!region->pages || (by_peer && !(region->access & REMOTE_RIGHTS)))
		return FAULT_INVALIDATE;
	region->valid = false;
	return 0;
}

int rdmap_region_invalidate(struct ib_pd *pd, u32 stag, bool by_peer)
{
	return change_region(pd, stag, by_peer, make_invalid);
}

static int copy_list(struct ib_pd *pd, const struct ib_sge *sge, u32 offset, void *buffer,
		     u32 len, int right)
{
	for (; len; sge++) {
		struct rdmap_range range = { .pd = pd, .stag = sge->lkey, .right = right };
		int fault;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		range.offset = sge->addr + offset;
		range.length = min(len, sge->length - offset);
		fault = rdmap_region_copy(&range, buffer);
		if (fault)
			return fault;
		buffer += range.length;
		len -= range.length;
		offset = 0;
	}
	return 0;
}

int rdmap_gather(struct ib_pd *pd, const struct ib_sge *sge, u32 offset, void *to, u32 len)
{
	return copy_list(pd, sge, offset, to, len, 0);
}

int rdmap_scatter(struct ib_pd *pd, const struct ib_sge *sge, u32 offset, const void *from,
		  u32 len)
{
	return copy_list(pd, sge, offset, (void *)from, len, IB_ACCESS_LOCAL_WRITE);
}

u64 rdmap_sge_total(const struct ib_sge *sge, u32 count)
{
	u64 total = 0;

	while (count--)
		total += sge[count].length;
	return total;
}
