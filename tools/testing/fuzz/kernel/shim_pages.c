// SPDX-License-Identifier: GPL-2.0
/* A small physical memory, laid out so that the kernel's own page_address() works. */
#include <linux/mm.h>
#include <net/sock.h>

#include "fuzz.h"

#define BLOCKS		24
#define BLOCK_PAGES	8
/* An unused page follows each block, to catch an overrun. */
#define STRIDE		(BLOCK_PAGES + 1)

static struct page pages[BLOCKS * STRIDE];
static u8 memory[BLOCKS * STRIDE * PAGE_SIZE] __aligned(PAGE_SIZE);

unsigned long vmemmap_base = (unsigned long)pages;
unsigned long page_offset_base = (unsigned long)memory;
bool fuzz_pages_poor;

static struct page *free_block(void)
{
	for (int i = 0; i < BLOCKS; i++)
		if (!page_ref_count(&pages[i * STRIDE]))
			return &pages[i * STRIDE];
	return NULL;
}

bool skb_page_frag_refill(unsigned int len, struct page_frag *frag, gfp_t flags)
{
	if (frag->page) {
		if (len <= frag->size - frag->offset)
			return true;
		put_page(frag->page);
	}
	*frag = (struct page_frag) {
		.page = free_block(),
		.size = fuzz_pages_poor ? PAGE_SIZE : BLOCK_PAGES * PAGE_SIZE,
	};
	CHECK(frag->page && len <= PAGE_SIZE);
	init_page_count(frag->page);
	__asan_unpoison_memory_region(page_address(frag->page), frag->size);
	memset(page_address(frag->page), fuzz_junk, frag->size);
	__asan_poison_memory_region(page_address(frag->page) + frag->size, PAGE_SIZE);
	return true;
}

void __folio_put(struct folio *folio)
{
	__asan_poison_memory_region(folio_address(folio), BLOCK_PAGES * PAGE_SIZE);
}

bool fuzz_pages_all_free(void)
{
	for (int i = 0; i < BLOCKS; i++)
		if (page_ref_count(&pages[i * STRIDE]))
			return false;
	return true;
}

/* No page is a device's or part of a huge one, so these keys stay off. */
struct static_key_false devmap_managed_key, hugetlb_optimize_vmemmap_key;

bool __put_devmap_managed_folio_refs(struct folio *folio, int refs)
{
	return false;
}
