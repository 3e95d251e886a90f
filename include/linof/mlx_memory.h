/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Host memory that a Mellanox card uses: for its firmware, for the contexts of
 * its objects (ICM), for translations (MTT) and for queues. Calls may sleep
 * unless they say otherwise.
 */
#ifndef LINOF_MLX_MEMORY_H
#define LINOF_MLX_MEMORY_H

#include <linof/mlx_cmd.h>
#include <linux/xarray.h>
#include <rdma/ib_umem.h>

/* The card's own page. */
#define LINOF_MLX_PAGE_SHIFT	12

/* Zeroed DMA memory, in blocks that are aligned to their size and never grow. */
struct linof_mlx_memory {
	struct list_head blocks;
};

/**
 * struct linof_mlx_table - an array in the card's context space
 * @entry_size: Set by the driver; a power of two.
 * @entries: Likewise.
 * @pinned: Set by the driver: how many entries, from the first, always have memory.
 * @base: Set by linof_mlx_lay_out(), or by the driver.
 * @window: Set by the driver, for a table in the card's own memory that a BAR shows.
 *
 * The other entries have memory while they are held. A table in the card's own
 * memory is never opened, and holding its entries does nothing.
 */
struct linof_mlx_table {
	u32 entry_size;
	u32 entries;
	u32 pinned;
	u64 base;
	void __iomem *window;

	/* private: */
	struct mutex mutex;	/* the chunks' holders, and @spare */
	struct linof_mlx_chunk *chunks;
	struct linof_mlx_chunk *spare;
	unsigned int chunk_shift;
};

/* Whether the host can write its entries without a command. */
static inline bool linof_mlx_table_is_reachable(const struct linof_mlx_table *table)
{
	return table->chunks || table->window;
}

/* An entry in host memory, which must be held. Any context. */
void *linof_mlx_table_entry(struct linof_mlx_table *table, u32 index);

/* Puts one of the card's pages at @address in context space, and takes it away. */
int linof_mlx_icm_map_page(struct linof_mlx *card, u64 address, dma_addr_t page);
void linof_mlx_icm_unmap(struct linof_mlx *card, u64 address, u32 card_pages);

/* Gives each table a base aligned to its size, without gaps. Returns the end. */
u64 linof_mlx_lay_out(struct linof_mlx_table *tables, unsigned int count, u64 start);

/**
 * struct linof_mlx_pool - the numbers of one kind of object, and their context memory
 * @first: The lowest index that is given out.
 * @size: One more than the highest; a power of two.
 * @mask: The bits of a number. Those above the index differ
 *	from one use to the next, so that a stale number is unlikely to work.
 * @tables: Where each object has an entry.
 * @table_count: May be zero.
 *
 * Indices go round, so one rests for as long as possible before its next use.
 */
struct linof_mlx_pool {
	u32 first;
	u32 size;
	u32 mask;
	struct linof_mlx_table *tables;
	unsigned int table_count;

	/* private: */
	/* No IDA, which leaks if it starts in the middle of an empty block and memory is short. */
	struct xarray used;
	u32 next;
	atomic_t uses;
};

int linof_mlx_pool_get(struct linof_mlx *card, struct linof_mlx_pool *pool, u32 *number);
void linof_mlx_pool_put(struct linof_mlx *card, struct linof_mlx_pool *pool, u32 number);

/* How many objects there can be. */
static inline u32 linof_mlx_pool_capacity(const struct linof_mlx_pool *pool)
{
	return pool->size - pool->first;
}

/* The card's translation entries. The driver sets @origin, the address of the first. */
struct linof_mlx_mtts {
	u64 origin;
	struct linof_mlx_table *table;
	struct mutex mutex;	/* @used */
	unsigned long *used;	/* a bit for each segment */
	unsigned long segments;
};

/**
 * struct linof_mlx_mtt - a run of translation entries
 * @address: What a context names it by.
 * @first: Its first entry.
 * @count: Its entries; zero if there is no run, which may be freed too.
 * @page_shift: The size of the pages that it lists.
 */
struct linof_mlx_mtt {
	u64 address;
	u32 first;
	u32 count;
	unsigned int page_shift;
};

/* For the card to fill, by fast registration. */
int linof_mlx_mtt_alloc(struct linof_mlx *card, struct linof_mlx_mtt *mtt, size_t count,
			unsigned int page_shift);

/* Lists @umem in the largest of @page_sizes that suits it at the card's address @iova. */
int linof_mlx_mtt_from_umem(struct linof_mlx *card, struct linof_mlx_mtt *mtt,
			    struct ib_umem *umem, unsigned long page_sizes, u64 iova);
void linof_mlx_mtt_free(struct linof_mlx *card, struct linof_mlx_mtt *mtt);

/**
 * struct linof_mlx_buffer - the memory of a CQ, QP or SRQ
 * @mtt: Its pages.
 * @cpu: The kernel's: zeroed, and contiguous to the processor. Else NULL.
 * @dma: Where the card finds @cpu, unless that is made of @pages.
 * @pages: The single pages behind @cpu, if no block was to be had. Else NULL.
 * @page_dmas: Where the card finds each.
 * @size: In bytes.
 * @umem: A process's. Else NULL.
 */
struct linof_mlx_buffer {
	struct linof_mlx_mtt mtt;
	void *cpu;
	dma_addr_t dma;
	struct page **pages;
	dma_addr_t *page_dmas;
	size_t size;
	struct ib_umem *umem;
};

int linof_mlx_buffer_alloc(struct linof_mlx *card, struct linof_mlx_buffer *buffer, size_t size);

/* @address must start a page. @access is IB_ACCESS_LOCAL_WRITE if the card writes there. */
int linof_mlx_buffer_pin(struct linof_mlx *card, struct linof_mlx_buffer *buffer, u64 address,
			 size_t size, int access);

/* Frees either kind, and does nothing to a zeroed one. */
void linof_mlx_buffer_free(struct linof_mlx *card, struct linof_mlx_buffer *buffer);

#endif
