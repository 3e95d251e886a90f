/* SPDX-License-Identifier: GPL-2.0 */
/* What command.c and io.c share. All of it runs under the channel's lock. */
#ifndef SRP_IO_H
#define SRP_IO_H

#include "params.h"
#include "target.h"

/* A tag is a request's index, and above that a count of its uses. */
#define TAG_INDEX_MASK		GENMASK_ULL(15, 0)
#define TAG_STEP		(TAG_INDEX_MASK + 1)

static_assert(SRP_MAX_DEPTH <= TAG_STEP);

/* Posts the invalidations and commands that have gathered. */
void srp_io_post(struct srp_channel *ch);

/* The first wait since the last post sets the time for all. */
static inline void start_backstop(struct srp_channel *ch)
{
	if (ch->traffic.timed)
		return;
	ch->traffic.timed = true;
	mod_timer(&ch->backstop, jiffies + 1);
}

static inline bool response_is_near(int commands_at_target)
{
	int depth = READ_ONCE(srp_batch_depth);

	return depth && commands_at_target >= depth;
}

static inline void unmap_data(struct srp_channel *ch, struct srp_request *request)
{
	if (request->nents)
		ib_dma_unmap_sg(ch->target->device, request->sg, request->nents,
				request->direction);
}

#endif
