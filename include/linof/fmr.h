/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fast memory regions (FMR): the host writes a region's entries in the card's
 * tables itself, so that a mapping costs no firmware command. Protocols use
 * these verbs through <linof/fmr_pool.h>, which keeps the rules below.
 *
 *	linof_map_fmr()		gives a closed region a buffer and a new key
 *	linof_open_fmr()	makes that key work
 *	linof_close_fmr()	ends it in the tables, but not in the card's cache
 *	linof_sync_fmrs()	empties that cache
 *
 * Between a close and the next sync the old key may still work, with its old
 * bounds and rights, on whatever pages the region lists. So until then the
 * region must keep its pages, and take no more than @max_maps keys.
 *
 * The caller serialises the calls on one region. Map, open and close work in
 * any context; the others sleep.
 */
#ifndef LINOF_FMR_H
#define LINOF_FMR_H

#include <rdma/ib_verbs.h>

#define LINOF_FMR_PAGE_SHIFT	12
#define LINOF_FMR_PAGE_SIZE	(1U << LINOF_FMR_PAGE_SHIFT)

struct linof_fmr_provider;

/**
 * struct linof_phys_fmr - a region; all of it is read-only to its user
 * @ops: Its provider's.
 * @pd: Its domain.
 * @max_pages: The most pages that it can list.
 * @page_count: How many it lists.
 * @rkey: The key of the last map.
 */
struct linof_phys_fmr {
	const struct linof_fmr_ops *ops;
	struct ib_pd *pd;
	u32 max_pages;
	u32 page_count;
	u32 rkey;
};

/**
 * struct linof_fmr_buffer - what a key is to open
 * @pages: DMA addresses of whole pages, or NULL to keep the region's list.
 * @page_count: Exactly as many as the bytes touch.
 * @access: IB_ACCESS_REMOTE_READ or IB_ACCESS_REMOTE_WRITE, or both.
 * @iova: The peer's address for the first byte, with that byte's offset in its page.
 * @length: In bytes.
 */
struct linof_fmr_buffer {
	const u64 *pages;
	u32 page_count;
	int access;
	u64 iova;
	u32 length;
};

/**
 * struct linof_fmr_ops - the driver's part; ib_al has checked the arguments
 * @alloc: Returns a closed region or an ERR_PTR().
 * @dealloc: Frees a closed one.
 * @map: Sets the region's rkey too.
 * @open: The key works before any later doorbell takes effect.
 * @close: Also called on a region that is closed.
 * @sync: Cannot fail: a card that refuses is stopped.
 */
struct linof_fmr_ops {
	struct linof_phys_fmr *(*alloc)(struct linof_fmr_provider *provider, struct ib_pd *pd,
					u32 max_pages);
	void (*dealloc)(struct linof_phys_fmr *fmr);
	void (*map)(struct linof_phys_fmr *fmr, const struct linof_fmr_buffer *buffer);
	void (*open)(struct linof_phys_fmr *fmr);
	void (*close)(struct linof_phys_fmr *fmr);
	void (*sync)(struct linof_fmr_provider *provider);
};

/**
 * struct linof_fmr_provider - a card's FMR, which its &struct linof_adapter points to
 * @ops: The driver's.
 * @max_pages: The most pages that a region can list.
 * @max_maps: No key of a region comes back within so many maps.
 */
struct linof_fmr_provider {
	const struct linof_fmr_ops *ops;
	u32 max_pages;
	u32 max_maps;
};

/**
 * linof_fmr_provider() - a card's FMR
 * @device: Any device.
 *
 * Return: The provider, or NULL if @device has no FMR.
 */
struct linof_fmr_provider *linof_fmr_provider(struct ib_device *device);

/**
 * linof_alloc_fmr() - make a region
 * @provider: The card's FMR.
 * @pd: A domain of that card.
 * @max_pages: The most pages that the region is to list.
 *
 * Return: A closed region or an ERR_PTR().
 */
struct linof_phys_fmr *linof_alloc_fmr(struct linof_fmr_provider *provider, struct ib_pd *pd,
				       u32 max_pages);

/**
 * linof_dealloc_fmr() - free a region
 * @fmr: The region. If it has been open, close it and sync first.
 */
void linof_dealloc_fmr(struct linof_phys_fmr *fmr);

/**
 * linof_map_fmr() - give a region a buffer and a new key
 * @fmr: A closed region.
 * @buffer: What the key is to open.
 *
 * Return: 0; or -EINVAL, with the region unchanged, if @buffer breaks a rule of
 * &struct linof_fmr_buffer.
 */
int linof_map_fmr(struct linof_phys_fmr *fmr, const struct linof_fmr_buffer *buffer);

/**
 * linof_open_fmr() - make a region's key work
 * @fmr: A region that has been mapped.
 */
static inline void linof_open_fmr(struct linof_phys_fmr *fmr)
{
	fmr->ops->open(fmr);
}

/**
 * linof_close_fmr() - end a region's key in the tables, but not in the card's cache
 * @fmr: The region, open or not.
 */
static inline void linof_close_fmr(struct linof_phys_fmr *fmr)
{
	fmr->ops->close(fmr);
}

/**
 * linof_sync_fmrs() - kill the keys that were closed before the call
 * @provider: The card's FMR.
 *
 * A close on another processor counts if it was made under a spinlock that the caller
 * has taken since.
 */
static inline void linof_sync_fmrs(struct linof_fmr_provider *provider)
{
	provider->ops->sync(provider);
}

#endif
