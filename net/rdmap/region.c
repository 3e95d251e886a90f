// SPDX-License-Identifier: GPL-2.0
/* Making, registering, invalidating and destroying memory regions. */
#include <linux/random.h>
#include <rdma/ib_umem.h>

#include "region.h"

#define REMOTE_RIGHTS \
	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

static struct rdmap_region *to_region(struct ib_mr *mr)
{
	return container_of(mr, struct rdmap_region, ibmr);
}

static struct rdmap_region *region_alloc(struct ib_pd *pd, size_t pages)
{
	struct rdmap_region *region = kzalloc(sizeof(*region), GFP_KERNEL);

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

static void region_free(struct rdmap_region *region)
{
	ib_umem_release(region->umem);
	kvfree(region->pages);
	kfree_rcu(region, rcu);
}

/* Gives the region its STag, or frees it. */
static struct ib_mr *publish(struct rdmap_region *region, bool valid)
{
	struct rdmap_device *dev = to_rdmap(region->pd->device);

	if (xa_alloc_cyclic(&dev->regions, &region->index, region, XA_LIMIT(1, RDMAP_MAX_MR),
			    &dev->next_region, GFP_KERNEL) < 0) {
		region_free(region);
		return ERR_PTR(-ENOMEM);
	}
	write_lock_bh(&region->lock);
	region->stag = region->index << 8 | get_random_u8();
	region->valid = valid;
	write_unlock_bh(&region->lock);
	rcu_assign_pointer(*rdmap_short_cut(dev, region->index), region);
	region->ibmr.lkey = region->stag;
	region->ibmr.rkey = region->stag;
	return &region->ibmr;
}

struct ib_mr *rdmap_get_dma_mr(struct ib_pd *pd, int access)
{
	struct rdmap_region *region;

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
				struct ib_dmah *dmah, struct ib_udata *udata)
{
	struct sg_page_iter iter;
	struct rdmap_region *region;
	struct ib_umem *umem;
	size_t count = 0;

	if (!length || iova + length - 1 < iova)
		return ERR_PTR(-EINVAL);
	umem = ib_umem_get_va(pd->device, start, length, access);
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
	struct rdmap_region *region;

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
	struct rdmap_region *region = to_region(mr);

	if (region->mapped_count == region->max_pages)
		return -ENOMEM;
	region->mapped[region->mapped_count++] = ib_virt_dma_to_ptr(address);
	return 0;
}

int rdmap_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int count, unsigned int *offset)
{
	struct rdmap_region *region = to_region(mr);

	region->mapped_count = 0;
	count = ib_sg_to_pages(mr, sg, count, offset, map_page);
	/* The caller may yet change the iova. */
	region->mapped_skip = mr->iova & (mr->page_size - 1);
	return count;
}

int rdmap_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	struct rdmap_region *region = to_region(mr);
	struct rdmap_device *dev = to_rdmap(region->pd->device);
	struct rdmap_region __rcu **short_cut = rdmap_short_cut(dev, region->index);

	xa_erase(&dev->regions, region->index);
	/* If a newer region takes the place just now, it merely loses its short cut. */
	if (rcu_access_pointer(*short_cut) == region)
		RCU_INIT_POINTER(*short_cut, NULL);
	write_lock_bh(&region->lock);
	region->valid = false;
	region->max_pages = 0;
	write_unlock_bh(&region->lock);
	region_free(region);
	return 0;
}

static int change_region(const struct ib_qp *qp, u32 stag, int argument,
			 int (*change)(struct rdmap_region *region, const struct ib_qp *qp,
				       u32 stag, int argument))
{
	struct rdmap_region *region;
	int fault = FAULT_STAG;

	rcu_read_lock_bh();
	region = rdmap_region_find(qp->pd, stag);
	if (region) {
		write_lock(&region->lock);
		fault = region->pd == qp->pd ? change(region, qp, stag, argument) : FAULT_DOMAIN;
		write_unlock(&region->lock);
	}
	rcu_read_unlock_bh();
	return fault;
}

static int make_live(struct rdmap_region *region, const struct ib_qp *qp, u32 stag, int access)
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
	region->registrar = qp->qp_num;
	region->valid = true;
	return 0;
}

int rdmap_region_register(const struct ib_qp *qp, u32 stag, int access)
{
	return change_region(qp, stag, access, make_live);
}

/* One peer must not take away what others may be using. */
static bool peer_may_invalidate(const struct rdmap_region *region, const struct ib_qp *qp)
{
	if (!(region->access & REMOTE_RIGHTS))
		return false;
	if (region->max_pages)
		return region->registrar == qp->qp_num;
	return atomic_read(&to_rdmap_pd(qp->pd)->qps) == 1;
}

static int make_invalid(struct rdmap_region *region, const struct ib_qp *qp, u32 stag, int by_peer)
{
	if (!region->valid)
		return by_peer ? FAULT_STAG : 0;
	if (region->stag != stag)
		return FAULT_STAG;
	if (!region->pages || (by_peer && !peer_may_invalidate(region, qp)))
		return FAULT_INVALIDATE;
	region->valid = false;
	return 0;
}

int rdmap_region_invalidate(const struct ib_qp *qp, u32 stag, bool by_peer)
{
	return change_region(qp, stag, by_peer, make_invalid);
}
