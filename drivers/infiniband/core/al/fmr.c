// SPDX-License-Identifier: GPL-2.0
/* The FMR verbs, which ib_core no longer has. */
#include <linof/fmr.h>

#include "al.h"

#define REMOTE_ACCESS	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)

struct linof_fmr_provider *linof_fmr_provider(struct ib_device *device)
{
	return is_adapter(device) ? to_linof_adapter(device)->fmr : NULL;
}
EXPORT_SYMBOL_GPL(linof_fmr_provider);

struct linof_phys_fmr *linof_alloc_fmr(struct linof_fmr_provider *provider, struct ib_pd *pd,
				       u32 max_pages)
{
	struct linof_phys_fmr *fmr;

	if (!max_pages || max_pages > provider->max_pages)
		return ERR_PTR(-EINVAL);
	fmr = provider->ops->alloc(provider, pd, max_pages);
	if (IS_ERR(fmr))
		return fmr;

	*fmr = (struct linof_phys_fmr) { .ops = provider->ops, .pd = pd, .max_pages = max_pages };
	atomic_inc(&pd->usecnt);
	return fmr;
}
EXPORT_SYMBOL_GPL(linof_alloc_fmr);

void linof_dealloc_fmr(struct linof_phys_fmr *fmr)
{
	struct ib_pd *pd = fmr->pd;

	fmr->ops->dealloc(fmr);
	atomic_dec(&pd->usecnt);
}
EXPORT_SYMBOL_GPL(linof_dealloc_fmr);

/* A length beyond the list would reach the pages of an earlier map, or of another region. */
static bool buffer_fits(const struct linof_phys_fmr *fmr, const struct linof_fmr_buffer *buffer)
{
	u64 last = buffer->iova + buffer->length - 1;
	u64 touched = (last >> LINOF_FMR_PAGE_SHIFT) - (buffer->iova >> LINOF_FMR_PAGE_SHIFT) + 1;

	if (!buffer->length || last < buffer->iova || touched != buffer->page_count)
		return false;
	return buffer->pages ? touched <= fmr->max_pages : touched == fmr->page_count;
}

int linof_map_fmr(struct linof_phys_fmr *fmr, const struct linof_fmr_buffer *buffer)
{
	if (unlikely(!buffer_fits(fmr, buffer) || buffer->access & ~REMOTE_ACCESS))
		return -EINVAL;
	fmr->page_count = buffer->page_count;
	fmr->ops->map(fmr, buffer);
	return 0;
}
EXPORT_SYMBOL_GPL(linof_map_fmr);
