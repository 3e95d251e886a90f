// SPDX-License-Identifier: GPL-2.0
/* Object numbers, each with its entries of context memory. */
#include "common.h"

void mlx_pool_init(struct linof_mlx_pool *pool)
{
	xa_init_flags(&pool->used, XA_FLAGS_ALLOC);
	pool->next = pool->first;
	atomic_set(&pool->uses, 0);
}

void mlx_pool_destroy(struct linof_mlx_pool *pool)
{
	xa_destroy(&pool->used);
}

static void pool_release(struct linof_mlx *card, struct linof_mlx_pool *pool, u32 index,
			 unsigned int tables)
{
	while (tables--)
		mlx_table_release(card, &pool->tables[tables], index, 1);
	xa_erase(&pool->used, index);
}

int linof_mlx_pool_get(struct linof_mlx *card, struct linof_mlx_pool *pool, u32 *number)
{
	u32 index;

	if (xa_alloc_cyclic(&pool->used, &index, NULL, XA_LIMIT(pool->first, pool->size - 1),
			    &pool->next, GFP_KERNEL) < 0)
		return -ENOMEM;

	for (unsigned int i = 0; i < pool->table_count; i++) {
		int err = mlx_table_hold(card, &pool->tables[i], index, 1);

		if (err) {
			pool_release(card, pool, index, i);
			return err;
		}
	}
	*number = index | ((u32)atomic_fetch_inc(&pool->uses) * pool->size & pool->mask);
	return 0;
}
EXPORT_SYMBOL_GPL(linof_mlx_pool_get);

void linof_mlx_pool_put(struct linof_mlx *card, struct linof_mlx_pool *pool, u32 number)
{
	pool_release(card, pool, number & (pool->size - 1), pool->table_count);
}
EXPORT_SYMBOL_GPL(linof_mlx_pool_put);
