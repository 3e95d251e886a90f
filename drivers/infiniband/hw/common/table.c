// SPDX-License-Identifier: GPL-2.0
/*
 * Tables in context space, which get host memory a chunk at a time. The chunk
 * that fell idle last is kept, so that making and destroying one object over
 * and over maps nothing.
 */
#include <linux/slab.h>

#include "common.h"

#define LARGEST_CHUNK	SZ_256K

struct linof_mlx_chunk {
	struct linof_mlx_memory memory;
	unsigned int holders;
};

static u64 table_size(const struct linof_mlx_table *table)
{
	return max_t(u64, (u64)table->entries * table->entry_size, PAGE_SIZE);
}

/* With sizes that are powers of two, going from large to small leaves no gap. */
u64 linof_mlx_lay_out(struct linof_mlx_table *tables, unsigned int count, u64 start)
{
	for (u64 size = BIT_ULL(63); size; size /= 2) {
		for (unsigned int i = 0; i < count; i++) {
			if (!tables[i].entries || table_size(&tables[i]) != size)
				continue;
			tables[i].base = ALIGN(start, size);
			start = tables[i].base + size;
		}
	}
	return start;
}
EXPORT_SYMBOL_GPL(linof_mlx_lay_out);

static struct linof_mlx_chunk *chunk_of(struct linof_mlx_table *table, u32 index)
{
	return &table->chunks[(u64)index * table->entry_size >> table->chunk_shift];
}

static u64 chunk_address(struct linof_mlx_table *table, struct linof_mlx_chunk *chunk)
{
	return table->base + ((u64)(chunk - table->chunks) << table->chunk_shift);
}

static int chunk_map(struct linof_mlx *card, struct linof_mlx_table *table,
		     struct linof_mlx_chunk *chunk)
{
	int err = mlx_memory_alloc(card, &chunk->memory, BIT(table->chunk_shift));

	if (err)
		return err;
	err = mlx_memory_map_icm(card, &chunk->memory, chunk_address(table, chunk));
	if (err)
		mlx_memory_free(card, &chunk->memory);
	return err;
}

static void table_set_spare(struct linof_mlx *card, struct linof_mlx_table *table,
			    struct linof_mlx_chunk *chunk)
{
	swap(table->spare, chunk);
	if (!chunk)
		return;
	linof_mlx_icm_unmap(card, chunk_address(table, chunk),
			    BIT(table->chunk_shift - LINOF_MLX_PAGE_SHIFT));
	mlx_memory_free(card, &chunk->memory);
}

static void chunks_release(struct linof_mlx *card, struct linof_mlx_table *table,
			   struct linof_mlx_chunk *chunk, struct linof_mlx_chunk *end)
{
	lockdep_assert_held(&table->mutex);
	for (; chunk < end; chunk++)
		if (!--chunk->holders)
			table_set_spare(card, table, chunk);
}

int mlx_table_hold(struct linof_mlx *card, struct linof_mlx_table *table, u32 first, u32 count)
{
	struct linof_mlx_chunk *start, *last;
	int err = 0;

	if (!table->chunks)
		return 0;
	start = chunk_of(table, first);
	last = chunk_of(table, first + count - 1);

	mutex_lock(&table->mutex);
	for (struct linof_mlx_chunk *chunk = start; chunk <= last; chunk++) {
		if (chunk == table->spare)
			table->spare = NULL;
		else if (!chunk->holders)
			err = chunk_map(card, table, chunk);
		if (err) {
			chunks_release(card, table, start, chunk);
			break;
		}
		chunk->holders++;
	}
	mutex_unlock(&table->mutex);
	return err;
}

void mlx_table_release(struct linof_mlx *card, struct linof_mlx_table *table, u32 first, u32 count)
{
	if (!table->chunks)
		return;
	mutex_lock(&table->mutex);
	chunks_release(card, table, chunk_of(table, first), chunk_of(table, first + count - 1) + 1);
	mutex_unlock(&table->mutex);
}

void *linof_mlx_table_entry(struct linof_mlx_table *table, u32 index)
{
	size_t offset = (u64)index * table->entry_size & (BIT(table->chunk_shift) - 1);

	return mlx_memory_at(&chunk_of(table, index)->memory, offset, NULL);
}

static void table_free(struct linof_mlx *card, struct linof_mlx_table *table)
{
	table_set_spare(card, table, NULL);
	kvfree(table->chunks);
}

static int table_open(struct linof_mlx *card, struct linof_mlx_table *table)
{
	int err;

	if (!table->entries)
		return 0;
	mutex_init(&table->mutex);
	table->chunk_shift = ilog2(min_t(u64, table_size(table), LARGEST_CHUNK));
	table->chunks = kvcalloc(table_size(table) >> table->chunk_shift, sizeof(*table->chunks),
				 GFP_KERNEL);
	if (!table->chunks)
		return -ENOMEM;

	err = table->pinned ? mlx_table_hold(card, table, 0, table->pinned) : 0;
	if (err)
		table_free(card, table);
	return err;
}

void mlx_tables_close(struct linof_mlx *card, struct linof_mlx_table *tables,
		      unsigned int count)
{
	while (count--) {
		if (tables[count].pinned)
			mlx_table_release(card, &tables[count], 0, tables[count].pinned);
		table_free(card, &tables[count]);
	}
}

int mlx_tables_open(struct linof_mlx *card, struct linof_mlx_table *tables,
		    unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		int err = table_open(card, &tables[i]);

		if (err) {
			mlx_tables_close(card, tables, i);
			return err;
		}
	}
	return 0;
}
