/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_NET_PAGE_POOL_HELPERS_H
#define LINOF_COMPAT_NET_PAGE_POOL_HELPERS_H

#include_next <net/page_pool/helpers.h>

/* For the initializer of a struct page_pool_params. */
#ifdef KERNEL_HAS_PAGE_POOL_NETDEV
#define COMPAT_PAGE_POOL_OWNER(its_napi, dev)	.napi = (its_napi), .netdev = (dev)
#else
#define COMPAT_PAGE_POOL_OWNER(...)		.flags = 0
#endif

/* Such a pool gives out either fragments or whole pages. Wide DMA addresses rule out fragments. */
#ifndef KERNEL_HAS_PAGE_POOL_ALLOC
static inline struct page_pool *compat_page_pool_create(const struct page_pool_params *wanted)
{
	struct page_pool_params params = *wanted;

	if (!PAGE_POOL_DMA_USE_PP_FRAG_COUNT)
		params.flags |= PP_FLAG_PAGE_FRAG;
	return page_pool_create(&params);
}

#define page_pool_create	compat_page_pool_create

static inline struct page *page_pool_alloc(struct page_pool *pool, unsigned int *offset,
					   unsigned int *size, gfp_t gfp)
{
	if (!PAGE_POOL_DMA_USE_PP_FRAG_COUNT)
		return page_pool_alloc_frag(pool, offset, *size, gfp);
	*offset = 0;
	*size = PAGE_SIZE << pool->p.order;
	return page_pool_alloc_pages(pool, gfp);
}
#endif

#endif
