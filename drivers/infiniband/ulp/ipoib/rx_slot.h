/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The receive rings: one for datagrams, and one that all connections share.
 * Every slot always has a buffer: a packet is delivered only if its buffer can
 * be replaced or its bytes copied, so a ring cannot run dry.
 *
 * A buffer is made of pieces. The first becomes the head of the skb, and for a
 * datagram there is no other. Only those that a packet has used are replaced.
 *
 * Datagrams' buffers fit the broadcast group's MTU. The port may accept longer
 * packets, and one that overran its request would halt the queue pair. So each
 * request ends in the same spill buffer, which nothing reads.
 */
#ifndef IPOIB_RX_SLOT_H
#define IPOIB_RX_SLOT_H

#include <net/page_pool/helpers.h>

#include "ipoib.h"

/* Where a packet starts in its first piece: the network header is on a cache line. */
#define IPOIB_RX_HEADROOM	(128 - sizeof(struct ipoib_encap))
#define IPOIB_RX_POST_BATCH	16

#define IPOIB_RX_PIECE		SZ_4K
/* The request ID of the shared ring's first slot. */
#define IPOIB_SHARED_ID		BIT_ULL(32)

struct ipoib_rx_piece {
	struct page *page;
	void *buffer;
	u32 truesize;
};

struct ipoib_rx_slot {
	struct ib_recv_wr wr;		/* its list starts with an entry for each piece */
	struct ipoib_rx_piece *pieces;
};

static inline u32 room_for_head(const struct ipoib_rx *rx)
{
	return SKB_HEAD_ALIGN(IPOIB_RX_HEADROOM + rx->head_len);
}

/* Gives the slot a new piece. On failure it keeps the one that it has. */
static __always_inline bool new_piece(struct ipoib_link *link, struct ipoib_rx *rx,
				      struct ipoib_rx_slot *slot, u32 index, gfp_t gfp)
{
	unsigned int offset, size = index ? IPOIB_RX_PIECE : room_for_head(rx);
	struct page *page = page_pool_alloc(rx->pool, &offset, &size, gfp);
	u32 start = index ? 0 : IPOIB_RX_HEADROOM - rx->prefix;
	struct ipoib_rx_piece *piece = &slot->pieces[index];
	struct ib_sge *sge = &slot->wr.sg_list[index];

	if (unlikely(!page))
		return false;

	piece->page = page;
	piece->buffer = page_address(page) + offset;
	piece->truesize = size;
	if (ib_uses_virt_dma(link->device))
		sge->addr = (uintptr_t)piece->buffer + start;
	else
		sge->addr = page_pool_get_dma_addr(page) + offset + start;
	return true;
}

static inline void make_ready(struct ipoib_rx *rx, struct ipoib_rx_slot *slot)
{
	slot->wr.next = rx->ready;
	rx->ready = &slot->wr;
	rx->ready_count++;
}

static inline int post_ready(struct ipoib_link *link, struct ipoib_rx *rx)
{
	int err = rx->srq ? ib_post_srq_recv(rx->srq, rx->ready, NULL) :
			    ib_post_recv(link->qp, rx->ready, NULL);

	rx->ready = NULL;
	rx->ready_count = 0;
	return err;
}

#endif
