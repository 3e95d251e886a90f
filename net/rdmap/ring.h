/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A queue in librxe's format. A process can write to all of it, so each index is masked when
 * it is read, and the sizes are kept here.
 */
#ifndef RDMAP_RING_H
#define RDMAP_RING_H

#include <rdma/ib_verbs.h>
#include <rdma/rdma_user_rxe.h>

struct rdmap_ring {
	struct rxe_queue_buf *shared;
	struct rdma_user_mmap_entry *mapping;
	u32 mask, shift;
};

/* It holds ring->mask entries, at least @entries. With @udata, a process can map it. */
int rdmap_ring_create(struct rdmap_ring *ring, u32 entries, size_t entry_size,
		      struct ib_udata *udata, struct mminfo *where);
void rdmap_ring_destroy(struct rdmap_ring *ring);
int rdmap_mmap(struct ib_ucontext *context, struct vm_area_struct *vma);
void rdmap_mmap_free(struct rdma_user_mmap_entry *entry);
/* Gives a process the answer to its command. Does nothing without @udata. */
int rdmap_respond(struct ib_udata *udata, void *response, size_t size);

static inline void *rdmap_ring_slot(const struct rdmap_ring *ring, u32 index)
{
	return ring->shared->data + ((size_t)(index & ring->mask) << ring->shift);
}

static inline u32 rdmap_ring_head(const struct rdmap_ring *ring)
{
	/* The entries before it have been written. */
	return smp_load_acquire(&ring->shared->producer_index) & ring->mask;
}

static inline u32 rdmap_ring_tail(const struct rdmap_ring *ring)
{
	/* The entries before it have been read. */
	return smp_load_acquire(&ring->shared->consumer_index) & ring->mask;
}

static inline void rdmap_ring_set_head(struct rdmap_ring *ring, u32 index)
{
	/* Pairs with rdmap_ring_head(), or with librxe. */
	smp_store_release(&ring->shared->producer_index, index & ring->mask);
}

static inline void rdmap_ring_set_tail(struct rdmap_ring *ring, u32 index)
{
	/* Pairs with rdmap_ring_tail(), or with librxe. */
	smp_store_release(&ring->shared->consumer_index, index & ring->mask);
}

static inline u32 rdmap_ring_count(const struct rdmap_ring *ring)
{
	return (rdmap_ring_head(ring) - rdmap_ring_tail(ring)) & ring->mask;
}

#endif
