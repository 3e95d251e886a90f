// SPDX-License-Identifier: GPL-2.0
/* The kernel's allocators, on malloc(). What is not asked for as zeros is not zeros. */
#include <linux/vmalloc.h>

#include "fuzz.h"

u8 fuzz_junk = 0xa5;

static void *allocate(size_t len, gfp_t flags)
{
	return memset(malloc(len), flags & __GFP_ZERO ? 0 : fuzz_junk, len);
}

kmem_buckets kmalloc_caches[NR_KMALLOC_TYPES];

void *__kmalloc_noprof(size_t len, gfp_t flags)
{
	return allocate(len, flags);
}

void *__kmalloc_cache_noprof(struct kmem_cache *cache, gfp_t flags, size_t len)
{
	return allocate(len, flags);
}

void *__kvmalloc_node_noprof(DECL_BUCKET_PARAMS(len, bucket), gfp_t flags, int node)
{
	return allocate(len, flags);
}

void *__vmalloc_noprof(unsigned long len, gfp_t flags)
{
	return allocate(len, flags);
}

char *kstrdup(const char *text, gfp_t flags)
{
	size_t len = strlen(text) + 1;

	return memcpy(malloc(len), text, len);
}

void kfree(const void *memory)
{
	free((void *)memory);
}

void kvfree(const void *memory) __alias(kfree);
void vfree(const void *memory) __alias(kfree);

void kvfree_call_rcu(struct rcu_head *head, void *memory)
{
	free(memory);
}
