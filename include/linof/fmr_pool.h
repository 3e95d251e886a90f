/* SPDX-License-Identifier: GPL-2.0 */
/*
 * ib_fmr_pool: remote keys that open one I/O's buffer, and only while it lasts.
 *
 * A pool serves one queue pair. A mapping goes through these steps:
 *
 *	linof_fmr_map()		takes regions for a buffer, each with a new key
 *	linof_fmr_grant()	opens them to the peer
 *	linof_fmr_revoke()	asks for the keys' death
 *	linof_fmr_flush()	carries that out, for all revoked so far
 *	linof_fmr_reap()	hands the mapping back once its keys are dead
 *
 * Only then may the buffer be unmapped and given back to its owner. A pool
 * whose @key_lifetime_ms is set gives up that promise for a weaker one.
 *
 * The pool never posts. Where the device registers by work request, it adds
 * those requests to the caller's chain, so that they share the caller's
 * doorbell. On a card's FMR it leaves the chain alone and flushes from a work
 * item of its own, and the caller's code is the same.
 *
 * The caller serialises all calls, and the done() of the pool's completions with
 * them. Only creation and destruction sleep.
 */
#ifndef LINOF_FMR_POOL_H
#define LINOF_FMR_POOL_H

#include <linof/fmr.h>
#include <linof/wr_chain.h>
#include <linux/list.h>
#include <linux/scatterlist.h>

struct linof_fmr_pool;

/**
 * struct linof_fmr_caps - how a device registers
 * @page_size: A region's pieces must meet at multiples of this.
 * @max_pages: The most pages that one region can touch; at least 2.
 * @wrs_per_region: Send queue entries to set aside for each region of a pool.
 *	If it is not 0, a mapping that has been reaped also proves that all
 *	that was posted before its flush has completed.
 * @provider: The card's FMR, or NULL if registration is by work request.
 */
struct linof_fmr_caps {
	u32 page_size;
	u32 max_pages;
	u32 wrs_per_region;
	struct linof_fmr_provider *provider;
};

/**
 * struct linof_fmr_pool_params - what a pool is to be
 * @caps: What linof_fmr_query() gave when the caller sized its queues, which a
 *	module parameter may have changed since. With NULL, the pool asks again.
 * @regions: How many regions can be in use at once.
 * @max_pages: The most pages that each can touch.
 * @reapable: Says that linof_fmr_reap() has something. Called from any context,
 *	perhaps within the caller's serialisation, so it only schedules.
 * @flushed: Optional, for FMR. Says that a flush has ended, so that there may be
 *	mappings to reap and regions to take. Called from the pool's work item,
 *	at any moment, and may take the caller's lock. If NULL, @reapable is called.
 * @context: For both.
 * @key_lifetime_ms: For FMR. With 0 the pool is strict. Otherwise a mapping can
 *	be reaped as soon as it is revoked, and its keys die within this time.
 * @dirty_watermark: With a lifetime, so many revoked regions start a flush
 *	early; 0 for the default.
 */
struct linof_fmr_pool_params {
	const struct linof_fmr_caps *caps;
	u32 regions;
	u32 max_pages;
	void (*reapable)(void *context);
	void (*flushed)(void *context);
	void *context;
	u32 key_lifetime_ms;
	u32 dirty_watermark;
};

/**
 * struct linof_fmr - what the peer is told of one region
 * @node: In its mapping's list of regions.
 * @iova: The peer's address for the first byte.
 * @length: In bytes.
 * @rkey: The key.
 */
struct linof_fmr {
	struct list_head node;
	u64 iova;
	u32 length;
	u32 rkey;
	/* private: */
	bool direct;
};

/**
 * struct linof_fmr_mapping - the regions of one I/O; embed it in the request
 * @regions: &struct linof_fmr in the order of mapping. Read-only.
 * @count: How many. Read-only.
 */
struct linof_fmr_mapping {
	struct list_head regions;
	u32 count;
	/* private: */
	s64 batch;
	struct list_head node;
};

/**
 * linof_fmr_mapping_init() - prepare a mapping
 * @mapping: The mapping.
 *
 * Once is enough: the pool leaves a mapping empty when it hands it back.
 */
static inline void linof_fmr_mapping_init(struct linof_fmr_mapping *mapping)
{
	INIT_LIST_HEAD(&mapping->regions);
	mapping->count = 0;
}

/**
 * linof_fmr_query() - ask how a device registers
 * @device: Any device.
 * @caps: Receives the answer.
 *
 * Return: 0, or -EOPNOTSUPP for a device that has neither way to register.
 */
int linof_fmr_query(struct ib_device *device, struct linof_fmr_caps *caps);

/**
 * linof_fmr_pool_create() - make a pool
 * @pd: The domain of the queue pair that it serves.
 * @params: What it is to be; copied.
 *
 * Context: Sleeps.
 * Return: The pool or an ERR_PTR().
 */
struct linof_fmr_pool *
linof_fmr_pool_create(struct ib_pd *pd,
		      const struct linof_fmr_pool_params *params);

/**
 * linof_fmr_pool_destroy() - free a pool, and kill its keys at whatever step they are
 * @pool: The pool. Destroy its queue pair first.
 *
 * Mappings that were in use must be initialised again.
 *
 * Context: Sleeps, and waits for a callback that is running.
 */
void linof_fmr_pool_destroy(struct linof_fmr_pool *pool);

/**
 * linof_fmr_map() - add a buffer to a mapping that has not been granted yet
 * @pool: The pool.
 * @mapping: The mapping.
 * @sg: The buffer, mapped for DMA.
 * @nents: Its DMA segments.
 * @access: IB_ACCESS_REMOTE_READ or IB_ACCESS_REMOTE_WRITE, or both.
 * @max_regions: The most regions that this buffer may take; at least 1.
 *
 * The regions cover the buffer's bytes, in order, and no others. A gap inside a
 * page starts a new region. Without gaps, N regions of P pages always suffice for
 * a buffer that touches N * (P - 1) + 1 pages: where ib_core splits a segment,
 * it gives the last page of a full region to the next one.
 *
 * Return: 0; -EAGAIN if the pool ran out, so try again after the next callback;
 * -E2BIG if @max_regions are too few; or the device's error. A failure empties
 * @mapping.
 */
int linof_fmr_map(struct linof_fmr_pool *pool,
		  struct linof_fmr_mapping *mapping, struct scatterlist *sg,
		  int nents, int access, u32 max_regions);

/**
 * linof_fmr_grant() - open a mapping to the peer
 * @mapping: A mapping that is not empty.
 * @chain: A chain that the caller is about to post. The keys work for whatever follows
 *	in it.
 */
void linof_fmr_grant(struct linof_fmr_mapping *mapping,
		     struct linof_wr_chain *chain);

/**
 * linof_fmr_revoke() - ask for the death of a mapping's keys
 * @pool: The pool.
 * @mapping: A mapping that is not empty. The chain that granted it must have been
 *	posted.
 */
void linof_fmr_revoke(struct linof_fmr_pool *pool,
		      struct linof_fmr_mapping *mapping);

/**
 * linof_fmr_insist() - keep a mapping until its keys are dead, even if they have a lifetime
 * @pool: The pool.
 * @mapping: A mapping that has been revoked and not yet reaped.
 */
void linof_fmr_insist(struct linof_fmr_pool *pool,
		      struct linof_fmr_mapping *mapping);

/**
 * linof_fmr_flush() - kill the keys revoked since the last flush, as one batch
 * @pool: The pool.
 * @chain: A chain that the caller is about to post.
 *
 * Return: How many signalled requests were added to @chain, 0 or 1. Pass a
 * successful completion to its wr_cqe->done(). After any failed completion,
 * destroy the pool.
 */
unsigned int linof_fmr_flush(struct linof_fmr_pool *pool,
			     struct linof_wr_chain *chain);

/**
 * linof_fmr_reap() - take back a revoked mapping
 * @pool: The pool.
 *
 * Return: The oldest mapping whose keys are dead, now empty, or NULL.
 */
struct linof_fmr_mapping *linof_fmr_reap(struct linof_fmr_pool *pool);

#endif
