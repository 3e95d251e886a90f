/* SPDX-License-Identifier: GPL-2.0 */
/* Send work requests, gathered so that one doorbell posts them all. */
#ifndef LINOF_WR_CHAIN_H
#define LINOF_WR_CHAIN_H

#include <rdma/ib_verbs.h>

/**
 * struct linof_wr_chain - requests to post at once; a zeroed chain is empty
 * @first: What ib_post_send() takes, or NULL.
 * @last: Valid unless @first is NULL.
 */
struct linof_wr_chain {
	struct ib_send_wr *first;
	struct ib_send_wr *last;
};

/**
 * linof_wr_chain_add() - append a request
 * @chain: The chain.
 * @wr: The request, which must last until the chain has been posted.
 */
static inline void linof_wr_chain_add(struct linof_wr_chain *chain,
				      struct ib_send_wr *wr)
{
	wr->next = NULL;
	if (chain->first)
		chain->last->next = wr;
	else
		chain->first = wr;
	chain->last = wr;
}

/**
 * linof_wr_chain_join() - move all of one chain to the end of another
 * @chain: The chain that grows.
 * @tail: The chain that is left empty.
 */
static inline void linof_wr_chain_join(struct linof_wr_chain *chain,
				       struct linof_wr_chain *tail)
{
	if (!tail->first)
		return;
	if (chain->first)
		chain->last->next = tail->first;
	else
		chain->first = tail->first;
	chain->last = tail->last;
	tail->first = NULL;
}

#endif
