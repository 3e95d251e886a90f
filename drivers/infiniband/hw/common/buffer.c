// SPDX-License-Identifier: GPL-2.0
/* The memory of a work queue or a completion queue, the kernel's or a process's. */
#include <linux/cc_platform.h>
#include <linux/vmalloc.h>

#include "common.h"

static void buffer_free_pages(struct linof_mlx *card, struct linof_mlx_buffer *buffer)
{
	vunmap(buffer->cpu);
	for (u32 i = 0; i < PFN_UP(buffer->size) && buffer->pages[i]; i++)
		dma_free_pages(&card->pdev->dev, PAGE_SIZE, buffer->pages[i], buffer->page_dmas[i],
			       DMA_BIDIRECTIONAL);
}

void linof_mlx_buffer_free(struct linof_mlx *card, struct linof_mlx_buffer *buffer)
{
	linof_mlx_mtt_free(card, &buffer->mtt);
	ib_umem_release(buffer->umem);
	if (buffer->pages)
		buffer_free_pages(card, buffer);
	else if (buffer->cpu)
		dma_free_coherent(&card->pdev->dev, buffer->size, buffer->cpu, buffer->dma);
	kvfree(buffer->pages);
	kvfree(buffer->page_dmas);
	*buffer = (struct linof_mlx_buffer) {};
}
EXPORT_SYMBOL_GPL(linof_mlx_buffer_free);

/* The size of the largest pages that a block's address is aligned to; most often it is one. */
static unsigned int block_shift(const struct linof_mlx_buffer *buffer)
{
	return __ffs64(buffer->dma | PAGE_SIZE << get_order(buffer->size));
}

static dma_addr_t buffer_page(void *context, u32 index)
{
	const struct linof_mlx_buffer *buffer = context;

	if (buffer->pages)
		return buffer->page_dmas[index];
	return buffer->dma + ((dma_addr_t)index << block_shift(buffer));
}

static int buffer_translate(struct linof_mlx *card, struct linof_mlx_buffer *buffer,
			    unsigned int shift)
{
	return mlx_mtt_list(card, &buffer->mtt, DIV_ROUND_UP(buffer->size, BIT(shift)), shift,
			    buffer_page, buffer);
}

/* Only where the card sees the processor's caches, since nothing syncs a queue. */
static int buffer_from_pages(struct linof_mlx *card, struct linof_mlx_buffer *buffer)
{
	struct device *device = &card->pdev->dev;
	u32 count = PFN_UP(buffer->size);

	/* vmap() would read shared pages as encrypted ones. */
	if (cc_platform_has(CC_ATTR_GUEST_MEM_ENCRYPT))
		return -ENOMEM;
	buffer->pages = kvcalloc(count, sizeof(*buffer->pages), GFP_KERNEL);
	buffer->page_dmas = kvcalloc(count, sizeof(*buffer->page_dmas), GFP_KERNEL);
	if (!buffer->pages || !buffer->page_dmas)
		return -ENOMEM;
	for (u32 i = 0; i < count; i++) {
		buffer->pages[i] = dma_alloc_pages(device, PAGE_SIZE, &buffer->page_dmas[i],
						   DMA_BIDIRECTIONAL, GFP_KERNEL);
		if (!buffer->pages[i] || dma_need_sync(device, buffer->page_dmas[i]))
			return -ENOMEM;
	}
	buffer->cpu = vmap(buffer->pages, count, VM_MAP, PAGE_KERNEL);
	return buffer->cpu ? buffer_translate(card, buffer, PAGE_SHIFT) : -ENOMEM;
}

/* One block costs the card the fewest translations, but a busy host may have none. */
int linof_mlx_buffer_alloc(struct linof_mlx *card, struct linof_mlx_buffer *buffer, size_t size)
{
	int err;

	*buffer = (struct linof_mlx_buffer) { .size = size };
	buffer->cpu = dma_alloc_coherent(&card->pdev->dev, size, &buffer->dma,
					 GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	err = buffer->cpu ? buffer_translate(card, buffer, block_shift(buffer)) :
			    buffer_from_pages(card, buffer);
	if (err)
		linof_mlx_buffer_free(card, buffer);
	return err;
}
EXPORT_SYMBOL_GPL(linof_mlx_buffer_alloc);

int linof_mlx_buffer_pin(struct linof_mlx *card, struct linof_mlx_buffer *buffer, u64 address,
			 size_t size, int access)
{
	struct ib_umem *umem;
	int err;

	if (!PAGE_ALIGNED(address))
		return -EINVAL;
	umem = ib_umem_get_va(&card->adapter.ibdev, address, size, access);
	if (IS_ERR(umem))
		return PTR_ERR(umem);

	*buffer = (struct linof_mlx_buffer) { .size = size, .umem = umem };
	err = linof_mlx_mtt_from_umem(card, &buffer->mtt, umem, PAGE_SIZE, 0);
	if (err)
		linof_mlx_buffer_free(card, buffer);
	return err;
}
EXPORT_SYMBOL_GPL(linof_mlx_buffer_pin);
