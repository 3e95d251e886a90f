// SPDX-License-Identifier: GPL-2.0
/*
 * Runs of translation entries. A run starts at a multiple of its length rounded
 * up to a power of two, as all other drivers' runs do, but the entries that the
 * rounding would add stay free for others.
 */
#include <linux/bitmap.h>
#include <linux/io-64-nonatomic-lo-hi.h>
#include <linux/slab.h>
#include <rdma/iter.h>

#include "common.h"

#define MTT_PRESENT	BIT_ULL(0)

static unsigned int segments_for(u32 count)
{
	return DIV_ROUND_UP(count, MLX_MTT_SEGMENT);
}

int mlx_mtts_init(struct linof_mlx_mtts *mtts, struct linof_mlx_table *table)
{
	mtts->table = table;
	mtts->segments = table->entries / MLX_MTT_SEGMENT;
	mutex_init(&mtts->mutex);
	mtts->used = kvcalloc(BITS_TO_LONGS(mtts->segments), sizeof(long), GFP_KERNEL);
	if (!mtts->used)
		return -ENOMEM;
	bitmap_set(mtts->used, 0, segments_for(table->pinned));
	return 0;
}

void mlx_mtts_destroy(struct linof_mlx_mtts *mtts)
{
	kvfree(mtts->used);
}

int mlx_mtts_reserve(struct linof_mlx_mtts *mtts, u32 count, u32 *first)
{
	unsigned int length = segments_for(count);
	unsigned long start;

	mutex_lock(&mtts->mutex);
	start = bitmap_find_next_zero_area(mtts->used, mtts->segments, 0, length,
					   roundup_pow_of_two(length) - 1);
	if (start < mtts->segments)
		bitmap_set(mtts->used, start, length);
	mutex_unlock(&mtts->mutex);

	*first = start * MLX_MTT_SEGMENT;
	return start < mtts->segments ? 0 : -ENOMEM;
}

void mlx_mtts_unreserve(struct linof_mlx_mtts *mtts, u32 first, u32 count)
{
	mutex_lock(&mtts->mutex);
	bitmap_clear(mtts->used, first / MLX_MTT_SEGMENT, segments_for(count));
	mutex_unlock(&mtts->mutex);
}

int linof_mlx_mtt_alloc(struct linof_mlx *card, struct linof_mlx_mtt *mtt, size_t count,
			unsigned int page_shift)
{
	struct linof_mlx_table *table = card->mtts.table;
	u32 first;
	int err;

	if (!count)
		return -EINVAL;
	if (count > table->entries)
		return -ENOMEM;

	err = mlx_mtts_reserve(&card->mtts, count, &first);
	if (err)
		return err;
	err = mlx_table_hold(card, table, first, count);
	if (err) {
		mlx_mtts_unreserve(&card->mtts, first, count);
		return err;
	}
	*mtt = (struct linof_mlx_mtt) {
		.address = card->mtts.origin + (u64)first * table->entry_size,
		.first = first,
		.count = count,
		.page_shift = page_shift,
	};
	return 0;
}
EXPORT_SYMBOL_GPL(linof_mlx_mtt_alloc);

void linof_mlx_mtt_free(struct linof_mlx *card, struct linof_mlx_mtt *mtt)
{
	if (!mtt->count)
		return;
	mlx_table_release(card, card->mtts.table, mtt->first, mtt->count);
	mlx_mtts_unreserve(&card->mtts, mtt->first, mtt->count);
	mtt->count = 0;
}

/* The entries must lie in one page of the table. */
static void entries_write(struct linof_mlx_table *table, u32 first, const u64 *pages, u32 count)
{
	__be64 *entries;

	if (table->window) {
		for (u32 i = 0; i < count; i++)
			writeq_relaxed(swab64(pages[i] | MTT_PRESENT),
				       table->window + (first + i) * sizeof(__be64));
		return;
	}
	entries = linof_mlx_table_entry(table, first);
	for (u32 i = 0; i < count; i++)
		entries[i] = cpu_to_be64(pages[i] | MTT_PRESENT);
}

void mlx_mtt_write(struct linof_mlx *card, const struct linof_mlx_mtt *mtt, const u64 *pages,
		   u32 count)
{
	entries_write(card->mtts.table, mtt->first, pages, count);
}

/* The mailbox of WRITE_MTT. The firmware takes entries in pairs. */
struct mtt_batch {
	__be64 address;
	__be64 reserved;
	__be64 entries[LINOF_MLX_MAILBOX_SIZE / sizeof(__be64) - 2];
};

/* For a card that hides its memory. The half of a last pair lies in the run's own segment. */
static int mtt_send(struct linof_mlx *card, const struct linof_mlx_mtt *mtt,
		    mlx_page_source *source, void *context)
{
	struct mtt_batch *batch = kmalloc(sizeof(*batch), GFP_KERNEL);
	int err = batch ? 0 : -ENOMEM;

	for (u32 index = 0; !err && index < mtt->count;) {
		u32 count = min_t(u32, mtt->count - index, ARRAY_SIZE(batch->entries));

		memset(batch, 0, sizeof(*batch));
		batch->address = cpu_to_be64(mtt->address + index * sizeof(__be64));
		for (u32 i = 0; i < count; i++)
			batch->entries[i] = cpu_to_be64(source(context, index++) | MTT_PRESENT);
		err = linof_mlx_run(card, .op = LINOF_MLX_WRITE_MTT, .in_mod = ALIGN(count, 2),
				    .in = batch, .in_len = sizeof(*batch));
	}
	kfree(batch);
	return err;
}

/* The command that names the run orders these writes before the card's reads. */
int mlx_mtt_list(struct linof_mlx *card, struct linof_mlx_mtt *mtt, size_t count,
		 unsigned int page_shift, mlx_page_source *source, void *context)
{
	int err = linof_mlx_mtt_alloc(card, mtt, count, page_shift);

	if (err)
		return err;
	if (linof_mlx_table_is_reachable(card->mtts.table)) {
		for (u32 i = 0; i < mtt->count; i++)
			entries_write(card->mtts.table, mtt->first + i, &(u64){ source(context, i) }, 1);
		return 0;
	}
	err = mtt_send(card, mtt, source, context);
	if (err)
		linof_mlx_mtt_free(card, mtt);
	return err;
}

static dma_addr_t next_block(void *blocks, u32 index)
{
	return __rdma_block_iter_next(blocks) ? rdma_block_iter_dma_address(blocks) : 0;
}

int linof_mlx_mtt_from_umem(struct linof_mlx *card, struct linof_mlx_mtt *mtt,
			    struct ib_umem *umem, unsigned long page_sizes, u64 iova)
{
	unsigned long page_size = ib_umem_find_best_pgsz(umem, page_sizes, iova);
	struct ib_block_iter blocks;

	if (!page_size)
		return -EINVAL;
	__rdma_umem_block_iter_start(&blocks, umem, page_size);
	return mlx_mtt_list(card, mtt, ib_umem_num_dma_blocks(umem, page_size), ilog2(page_size),
			    next_block, &blocks);
}
