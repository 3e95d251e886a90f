// SPDX-License-Identifier: GPL-2.0
/* Reading and writing regions, after checking STag, domain, rights and bounds. */
#include "region.h"

#define WRITE_RIGHTS		(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE)

static int permit(const struct rdmap_region *region, const struct rdmap_range *range)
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
	   int (*action)(struct rdmap_region *region, const struct rdmap_range *range,
			 void *argument))
{
	struct rdmap_region *region;
	int fault = FAULT_STAG;

	rcu_read_lock_bh();
	region = rdmap_region_find(range->pd, range->stag);
	if (region) {
		read_lock(&region->lock);
		fault = permit(region, range);
		if (!fault && action)
			fault = action(region, range, argument);
		read_unlock(&region->lock);
	}
	rcu_read_unlock_bh();
	return fault;
}

/* The memory at @offset. Lowers *@len to what follows there without a break. */
static void *locate(const struct rdmap_region *region, u64 offset, u32 *len)
{
	u64 at = offset - region->start + region->skip, page_size = BIT_ULL(region->page_shift);

	if (!region->pages)
		return ib_virt_dma_to_ptr(offset);
	*len = min_t(u64, *len, page_size - (at & (page_size - 1)));
	return region->pages[at >> region->page_shift] + (at & (page_size - 1));
}

static int copy(struct rdmap_region *region, const struct rdmap_range *range, void *buffer)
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

static int exchange(struct rdmap_region *region, const struct rdmap_range *range, void *argument)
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
