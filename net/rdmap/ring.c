// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include <rdma/uverbs_ioctl.h>

#include "ring.h"

/* It owns the ring's memory, which an mmap() in progress may need after the ring has gone. */
struct mapping {
	struct rdma_user_mmap_entry entry;
	void *memory;
};

static int offer(struct rdmap_ring *ring, size_t size, struct ib_udata *udata,
		 struct mminfo *where)
{
	struct uverbs_attr_bundle *attrs = rdma_udata_to_uverbs_attr_bundle(udata);
	struct mapping *mapping = kzalloc(sizeof(*mapping), GFP_KERNEL);
	int err;

	if (!mapping)
		return -ENOMEM;
	mapping->memory = ring->shared;
	err = rdma_user_mmap_entry_insert(attrs->context, &mapping->entry, size);
	if (err) {
		kfree(mapping);
		return err;
	}
	ring->mapping = &mapping->entry;
	where->offset = rdma_user_mmap_get_offset(ring->mapping);
	where->size = size;
	return 0;
}

int rdmap_ring_create(struct rdmap_ring *ring, u32 entries, size_t entry_size,
		      struct ib_udata *udata, struct mminfo *where)
{
	size_t slots = roundup_pow_of_two(max(entries, 1) + 1), size;
	int err;

	ring->mask = slots - 1;
	ring->shift = order_base_2(entry_size);
	size = sizeof(*ring->shared) + (slots << ring->shift);
	/* vmalloc_user() would charge it to nobody. */
	ring->shared = udata ? __vmalloc(PAGE_ALIGN(size), GFP_KERNEL_ACCOUNT | __GFP_ZERO) :
			       kvzalloc(size, GFP_KERNEL);
	if (!ring->shared)
		return -ENOMEM;
	ring->shared->log2_elem_size = ring->shift;
	ring->shared->index_mask = ring->mask;

	err = udata ? offer(ring, PAGE_ALIGN(size), udata, where) : 0;
	if (err)
		rdmap_ring_destroy(ring);
	return err;
}

void rdmap_ring_destroy(struct rdmap_ring *ring)
{
	if (ring->mapping)
		rdma_user_mmap_entry_remove(ring->mapping);
	else
		kvfree(ring->shared);
	*ring = (struct rdmap_ring) {};
}

int rdmap_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry = rdma_user_mmap_entry_get(context, vma);
	void *memory;
	int err = 0;

	if (!entry)
		return -EINVAL;
	memory = container_of(entry, struct mapping, entry)->memory;
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	for (size_t at = 0; at < entry->npages * PAGE_SIZE && !err; at += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + at, vmalloc_to_page(memory + at));
	rdma_user_mmap_entry_put(entry);
	return err;
}

/* Pages that a process has mapped live on until it unmaps them. */
void rdmap_mmap_free(struct rdma_user_mmap_entry *entry)
{
	struct mapping *mapping = container_of(entry, struct mapping, entry);

	vfree(mapping->memory);
	kfree(mapping);
}

int rdmap_respond(struct ib_udata *udata, void *response, size_t size)
{
	if (!udata)
		return 0;
	return udata->outlen < size ? -EINVAL : ib_copy_to_udata(udata, response, size);
}
