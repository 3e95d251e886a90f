/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The accounting of a kernel work queue, and the scatter entry, which are the
 * same on every Mellanox card. All is inline: it is on the data path.
 */
#ifndef LINOF_MLX_RING_H
#define LINOF_MLX_RING_H

#include <linux/spinlock.h>
#include <rdma/ib_verbs.h>

/**
 * struct linof_mlx_ring - requests that complete in the order of their posting
 * @lock: Taken by posters. It guards @head.
 * @head: How many requests were ever posted.
 * @tail: How many were ever retired. The CQ's lock guards it.
 * @capacity: How many may be outstanding. At most @mask + 1.
 * @mask: The number of entries, less one.
 * @max_sge: The longest scatter or gather list of a request.
 * @shift: log2 of the size of an entry.
 * @entries: What the card reads.
 * @wr_ids: The caller's name for the request in each entry.
 *
 * Posters and pollers share no lock. Each publishes its counter with a release
 * store, once it has finished with the slot of @wr_ids.
 */
struct linof_mlx_ring {
	spinlock_t lock;
	u32 head;
	u32 tail;
	u32 capacity;
	u32 mask;
	u32 max_sge;
	u32 shift;
	void *entries;
	u64 *wr_ids;
};

static inline void *linof_mlx_ring_entry(const struct linof_mlx_ring *ring, u32 index)
{
	return ring->entries + ((size_t)(index & ring->mask) << ring->shift);
}

static inline bool linof_mlx_ring_full(const struct linof_mlx_ring *ring)
{
	/* Pairs with linof_mlx_ring_retire(). */
	return ring->head - smp_load_acquire(&ring->tail) >= ring->capacity;
}

/* Counts the request at the head. Call it before the card can see the request. */
static inline void linof_mlx_ring_push(struct linof_mlx_ring *ring, u64 wr_id)
{
	u32 head = ring->head;

	ring->wr_ids[head & ring->mask] = wr_id;
	/* Pairs with linof_mlx_ring_outstanding(). */
	smp_store_release(&ring->head, head + 1);
}

static inline u32 linof_mlx_ring_outstanding(const struct linof_mlx_ring *ring)
{
	/* Pairs with linof_mlx_ring_push(). */
	return smp_load_acquire(&ring->head) - ring->tail;
}

/*
 * Retires the @silent oldest requests, which asked for no completion, and the
 * one after them, whose name it gives. Fails if so many were never posted.
 */
static inline bool linof_mlx_ring_retire(struct linof_mlx_ring *ring, u32 silent, u64 *wr_id)
{
	u32 index = ring->tail + silent;

	if (unlikely(silent >= linof_mlx_ring_outstanding(ring)))
		return false;
	*wr_id = ring->wr_ids[index & ring->mask];
	/* Pairs with linof_mlx_ring_full(). */
	smp_store_release(&ring->tail, index + 1);
	return true;
}

/* Under the CQ's lock, while nobody posts. */
static inline void linof_mlx_ring_restart(struct linof_mlx_ring *ring)
{
	ring->head = 0;
	ring->tail = 0;
}

/* A @length of 0 means 2 GiB. */
struct linof_mlx_data_seg {
	__be32 length;
	__be32 lkey;
	__be64 address;
};

/* Ends a scatter list that does not fill its entry. */
#define LINOF_MLX_NO_LKEY 0x100

static inline void linof_mlx_end_scatter(struct linof_mlx_data_seg *seg)
{
	*seg = (struct linof_mlx_data_seg){ .lkey = cpu_to_be32(LINOF_MLX_NO_LKEY) };
}

/* Writes a list without its empty entries, takes the others from @room, and returns the end. */
static __always_inline struct linof_mlx_data_seg *
linof_mlx_put_counted(struct linof_mlx_data_seg *seg, const struct ib_sge *sge, u32 count,
		      u32 *room)
{
	for (; count; count--, sge++) {
		if (unlikely(!sge->length))
			continue;
		seg->length = cpu_to_be32(sge->length);
		seg->lkey = cpu_to_be32(sge->lkey);
		seg->address = cpu_to_be64(sge->addr);
		seg++;
		--*room;
	}
	return seg;
}

static __always_inline void *linof_mlx_put_list(void *at, const struct ib_sge *sge, u32 count)
{
	u32 room = count;

	return linof_mlx_put_counted(at, sge, count, &room);
}

/* Writes a receive's list, which the caller has found to fit in @room segments. */
static __always_inline void linof_mlx_scatter(struct linof_mlx_data_seg *seg, u32 room,
					      const struct ib_recv_wr *wr)
{
	seg = linof_mlx_put_counted(seg, wr->sg_list, wr->num_sge, &room);
	if (room)
		linof_mlx_end_scatter(seg);
}

/* Returns why the queue cannot take a request whose list is as long as *@num_sge, or 0. */
static __always_inline int linof_mlx_ring_admit(const struct linof_mlx_ring *ring,
						const int *num_sge)
{
	if (unlikely(linof_mlx_ring_full(ring)))
		return -ENOMEM;
	return unlikely((u32)*num_sge > ring->max_sge) ? -EINVAL : 0;
}

/* Posts a receive whose list starts @offset bytes into its entry. Under the ring's lock. */
static __always_inline int linof_mlx_ring_receive(struct linof_mlx_ring *rq,
						  const struct ib_recv_wr *wr, size_t offset)
{
	int err = linof_mlx_ring_admit(rq, &wr->num_sge);

	if (err)
		return err;
	linof_mlx_scatter(linof_mlx_ring_entry(rq, rq->head) + offset, rq->max_sge, wr);
	linof_mlx_ring_push(rq, wr->wr_id);
	return 0;
}

/* Tells the card through a doorbell record how many requests were ever posted. */
static inline void linof_mlx_publish_count(__be32 *record, u16 count)
{
	dma_wmb();
	WRITE_ONCE(*record, cpu_to_be32(count));
}

#endif
