// SPDX-License-Identifier: GPL-2.0
/*
 * FMR. A firmware command makes a region's entry; from then on the host edits
 * it in place, in its own memory or through a Tavor's BAR. The card ignores an
 * entry whose status says that the host has it, so that is how one is closed,
 * and the status is the last thing written to open it.
 */
#include <linof/fmr.h>
#include <linof/mlx_fmr.h>
#include <linof/mlx_objects.h>
#include <linof/mlx_region.h>
#include <linux/io-64-nonatomic-lo-hi.h>

#include "common.h"

/* A run of translations is aligned to its size, so these lie in one page of the table. */
#define MAX_PAGES	(SZ_4K / sizeof(__be64))

struct provider {
	struct linof_fmr_provider base;
	struct linof_mlx *card;
	u32 key_step;
	struct mutex sync_mutex;	/* one SYNC_TPT at a time, and changes of @syncs */
	unsigned long syncs;		/* that have begun */
};

struct fmr {
	struct linof_phys_fmr base;
	struct provider *provider;
	struct linof_mlx_mpt *entry;	/* in host memory, or */
	void __iomem *window;		/* in the card's */
	u32 flags;			/* the entry's first word, without status and rights */
	struct linof_mlx_region region;
	struct linof_mlx_mtt mtt;
};

static struct fmr *to_fmr(struct linof_phys_fmr *base)
{
	return container_of(base, struct fmr, base);
}

static struct provider *to_provider(struct linof_fmr_provider *base)
{
	return container_of(base, struct provider, base);
}

/* A card that is being reset must not be written to, and has no keys left. */
static bool may_write(const struct fmr *fmr)
{
	return likely(!READ_ONCE(fmr->provider->card->stopping));
}

#define IN_WINDOW(fmr, field)	((fmr)->window + offsetof(struct linof_mlx_mpt, field))

/* The card sees this after all earlier writes to its tables, and before all later ones. */
static void write_flags(struct fmr *fmr, u32 status, u32 rights)
{
	u32 flags = fmr->flags | FIELD_PREP(LINOF_MLX_MPT_STATUS, status) |
		    FIELD_PREP(LINOF_MLX_MPT_RIGHTS, rights);

	if (!may_write(fmr))
		return;
	if (fmr->window) {
		writel(swab32(flags), IN_WINDOW(fmr, flags));
		return;
	}
	dma_wmb();
	WRITE_ONCE(*(__be32 *)fmr->entry, cpu_to_be32(flags));
	dma_wmb();
}

static void write_key_and_bounds(struct fmr *fmr, u64 iova, u64 length)
{
	u32 number = fmr->region.number;

	if (!may_write(fmr))
		return;
	if (fmr->window) {
		writel_relaxed(swab32(number), IN_WINDOW(fmr, number));
		writeq_relaxed(swab64(iova), IN_WINDOW(fmr, iova));
		writeq_relaxed(swab64(length), IN_WINDOW(fmr, length));
		writel_relaxed(swab32(number), IN_WINDOW(fmr, lkey));
		return;
	}
	fmr->entry->number = cpu_to_be32(number);
	fmr->entry->iova = cpu_to_be64(iova);
	fmr->entry->length = cpu_to_be64(length);
	fmr->entry->lkey = cpu_to_be32(number);
}

/* Keys only ever step on, so that one returns as late as its bits allow. */
static void fmr_map(struct linof_phys_fmr *base, const struct linof_fmr_buffer *buffer)
{
	struct fmr *fmr = to_fmr(base);
	struct linof_mlx *card = fmr->provider->card;

	fmr->region.number += fmr->provider->key_step;
	card->verbs->make_key(card, &fmr->region);
	base->rkey = fmr->region.key;
	/* The card allows remote writes only where it allows local ones. */
	fmr->region.access = buffer->access |
			     (buffer->access & IB_ACCESS_REMOTE_WRITE ? IB_ACCESS_LOCAL_WRITE : 0);

	if (buffer->pages && may_write(fmr))
		mlx_mtt_write(card, &fmr->mtt, buffer->pages, buffer->page_count);
	write_key_and_bounds(fmr, buffer->iova, buffer->length);
}

static void fmr_open(struct linof_phys_fmr *base)
{
	struct fmr *fmr = to_fmr(base);

	write_flags(fmr, LINOF_MLX_MPT_CARD_HAS_IT, linof_mlx_rights(fmr->region.access));
}

static void fmr_close(struct linof_phys_fmr *base)
{
	write_flags(to_fmr(base), LINOF_MLX_MPT_HOST_HAS_IT, 0);
}

/* Callers that arrive during one command all share the next. */
static void fmr_sync(struct linof_fmr_provider *base)
{
	struct provider *provider = to_provider(base);
	unsigned long begun;

	/* Whoever begins a sync after this read must find the closes already made. */
	mb();
	begun = READ_ONCE(provider->syncs);

	mutex_lock(&provider->sync_mutex);
	if (provider->syncs == begun) {
		/* Pairs with the barrier above: the count goes up before the command is posted. */
		smp_store_mb(provider->syncs, begun + 1);
		linof_mlx_run(provider->card, .op = LINOF_MLX_SYNC_TPT);
	}
	mutex_unlock(&provider->sync_mutex);
}

static void find_entry(struct linof_mlx *card, struct fmr *fmr)
{
	struct linof_mlx_table *table = &card->profile.tables[LINOF_MLX_MPT];
	u32 index = linof_mlx_region_index(card, &fmr->region);
	struct linof_mlx_mpt entry;

	if (table->window)
		fmr->window = table->window + (size_t)index * table->entry_size;
	else
		fmr->entry = linof_mlx_table_entry(table, index);
	card->verbs->encode_mpt(&entry, &fmr->region);
	fmr->flags = be32_to_cpu(entry.flags) & ~(LINOF_MLX_MPT_STATUS | LINOF_MLX_MPT_RIGHTS);
}

static struct linof_phys_fmr *fmr_alloc(struct linof_fmr_provider *base, struct ib_pd *pd,
					u32 max_pages)
{
	struct fmr *fmr = kzalloc(sizeof(*fmr), GFP_KERNEL);
	struct linof_mlx *card = to_provider(base)->card;
	int err;

	if (!fmr)
		return ERR_PTR(-ENOMEM);
	fmr->provider = to_provider(base);
	err = linof_mlx_mtt_alloc(card, &fmr->mtt, max_pages, LINOF_FMR_PAGE_SHIFT) ?:
	      linof_mlx_region_of_queue(card, &fmr->region, to_linof_mlx_pd(pd)->pdn, &fmr->mtt,
					0, 0);
	if (err) {
		linof_mlx_mtt_free(card, &fmr->mtt);
		kfree(fmr);
		return ERR_PTR(err);
	}
	find_entry(card, fmr);
	fmr_close(&fmr->base);
	return &fmr->base;
}

/* The firmware gives back only an entry that it has, so it gets one that opens nothing. */
static void fmr_dealloc(struct linof_phys_fmr *base)
{
	struct fmr *fmr = to_fmr(base);
	struct linof_mlx *card = fmr->provider->card;

	write_key_and_bounds(fmr, 0, 0);
	write_flags(fmr, LINOF_MLX_MPT_CARD_HAS_IT, 0);
	linof_mlx_region_close(card, &fmr->region);
	linof_mlx_mtt_free(card, &fmr->mtt);
	kfree(fmr);
}

static const struct linof_fmr_ops fmr_ops = {
	.alloc = fmr_alloc,
	.dealloc = fmr_dealloc,
	.map = fmr_map,
	.open = fmr_open,
	.close = fmr_close,
	.sync = fmr_sync,
};

int linof_mlx_fmr_offer(struct linof_mlx *card, u32 key_step)
{
	struct provider *provider;

	if (!linof_mlx_table_is_reachable(&card->profile.tables[LINOF_MLX_MPT]) ||
	    !linof_mlx_table_is_reachable(card->mtts.table))
		return 0;

	provider = devm_kzalloc(&card->pdev->dev, sizeof(*provider), GFP_KERNEL);
	if (!provider)
		return -ENOMEM;
	provider->base = (struct linof_fmr_provider) {
		.ops = &fmr_ops,
		.max_pages = MAX_PAGES,
		/* Half of the keys, which is all that one region of a Tavor has. */
		.max_maps = S32_MAX / key_step,
	};
	provider->card = card;
	provider->key_step = key_step;
	mutex_init(&provider->sync_mutex);
	card->adapter.fmr = &provider->base;
	return 0;
}
EXPORT_SYMBOL_GPL(linof_mlx_fmr_offer);
