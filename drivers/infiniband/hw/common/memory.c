// SPDX-License-Identifier: GPL-2.0
/* DMA memory that need not be contiguous, and the commands that lend it to the card. */
#include <linux/slab.h>

#include "common.h"

#define LARGEST_BLOCK	SZ_256K

/* A refusal of what only broken firmware asks for. */
#define MOST_LENT	SZ_1G

struct mapping {
	__be64 address;		/* in context space; for MAP_ICM only */
	__be64 block;		/* its DMA address, and below that its order in card pages */
};

#define MAPPINGS_PER_COMMAND	(LINOF_MLX_MAILBOX_SIZE / sizeof(struct mapping))

void mlx_memory_free(struct linof_mlx *card, struct linof_mlx_memory *memory)
{
	struct mlx_block *block, *next;

	list_for_each_entry_safe(block, next, &memory->blocks, link) {
		dma_free_coherent(&card->pdev->dev, block->size, block->cpu, block->dma);
		kfree(block);
	}
	INIT_LIST_HEAD(&memory->blocks);
}

/* The largest block that can be had without effort, of @size at most. */
static struct mlx_block *block_alloc(struct linof_mlx *card, size_t size)
{
	struct mlx_block *block = kmalloc(sizeof(*block), GFP_KERNEL);

	if (!block)
		return NULL;
	for (block->size = size; block->size >= PAGE_SIZE; block->size /= 2) {
		gfp_t effort = block->size > PAGE_SIZE ? __GFP_NORETRY | __GFP_NOWARN : 0;

		block->cpu = dma_alloc_coherent(&card->pdev->dev, block->size, &block->dma,
						GFP_KERNEL | effort);
		if (block->cpu)
			return block;
	}
	kfree(block);
	return NULL;
}

int mlx_memory_alloc(struct linof_mlx *card, struct linof_mlx_memory *memory, size_t size)
{
	size_t largest = LARGEST_BLOCK;

	INIT_LIST_HEAD(&memory->blocks);
	for (size_t left = PAGE_ALIGN(size); left; left -= largest) {
		struct mlx_block *block = block_alloc(card, rounddown_pow_of_two(min(left, largest)));

		if (!block) {
			mlx_memory_free(card, memory);
			return -ENOMEM;
		}
		list_add_tail(&block->link, &memory->blocks);
		largest = block->size;
	}
	return 0;
}

void *mlx_memory_at(struct linof_mlx_memory *memory, size_t offset, dma_addr_t *dma)
{
	struct mlx_block *block = list_first_entry(&memory->blocks, struct mlx_block, link);

	for (; offset >= block->size; block = list_next_entry(block, link))
		offset -= block->size;
	if (dma)
		*dma = block->dma + offset;
	return block->cpu + offset;
}

/* Adds to @mapped the bytes that the card has taken, which may be some after a failure. */
static int memory_map(struct linof_mlx *card, struct linof_mlx_memory *memory,
		      enum linof_mlx_op op, u64 address, size_t *mapped)
{
	struct mapping *list = kcalloc(MAPPINGS_PER_COMMAND, sizeof(*list), GFP_KERNEL);
	struct mlx_block *block;
	unsigned int count = 0;
	size_t listed = 0;
	int err = 0;

	if (!list)
		return -ENOMEM;
	list_for_each_entry(block, &memory->blocks, link) {
		if (op == LINOF_MLX_MAP_ICM)
			list[count].address = cpu_to_be64(address + listed);
		list[count++].block = cpu_to_be64(block->dma |
						  (ilog2(block->size) - LINOF_MLX_PAGE_SHIFT));
		listed += block->size;
		if (count < MAPPINGS_PER_COMMAND && !list_is_last(&block->link, &memory->blocks))
			continue;

		err = linof_mlx_run(card, .op = op, .in_mod = count, .in = list,
				    .in_len = count * sizeof(*list));
		if (err)
			break;
		*mapped = listed;
		count = 0;
	}
	kfree(list);
	return err;
}

/* For memory that one command can list, so that it is all or nothing. */
int mlx_memory_map_icm(struct linof_mlx *card, struct linof_mlx_memory *memory, u64 address)
{
	size_t mapped;

	return memory_map(card, memory, LINOF_MLX_MAP_ICM, address, &mapped);
}

int linof_mlx_icm_map_page(struct linof_mlx *card, u64 address, dma_addr_t page)
{
	const struct mapping mapping = { cpu_to_be64(address), cpu_to_be64(page) };

	return linof_mlx_run(card, .op = LINOF_MLX_MAP_ICM, .in_mod = 1, .in = &mapping,
			     .in_len = sizeof(mapping));
}
EXPORT_SYMBOL_GPL(linof_mlx_icm_map_page);

void linof_mlx_icm_unmap(struct linof_mlx *card, u64 address, u32 card_pages)
{
	linof_mlx_run(card, .op = LINOF_MLX_UNMAP_ICM, .param = address, .in_mod = card_pages);
}
EXPORT_SYMBOL_GPL(linof_mlx_icm_unmap);

int mlx_lend(struct linof_mlx *card, struct linof_mlx_memory *memory, u64 card_pages,
	     enum linof_mlx_op map, enum linof_mlx_op unmap)
{
	size_t mapped = 0;
	int err;

	if (card_pages > MOST_LENT >> LINOF_MLX_PAGE_SHIFT) {
		pci_err(card->pdev, "the firmware asks for %llu pages, which cannot be right\n",
			card_pages);
		return -EPROTO;
	}
	err = mlx_memory_alloc(card, memory, card_pages << LINOF_MLX_PAGE_SHIFT);
	if (err)
		return err;

	err = memory_map(card, memory, map, 0, &mapped);
	if (err && mapped)
		linof_mlx_run(card, .op = unmap);
	if (err)
		mlx_memory_free(card, memory);
	return err;
}

void mlx_reclaim(struct linof_mlx *card, struct linof_mlx_memory *memory,
		 enum linof_mlx_op unmap)
{
	linof_mlx_run(card, .op = unmap);
	mlx_memory_free(card, memory);
}
