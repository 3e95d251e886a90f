/* SPDX-License-Identifier: GPL-2.0 */
/* A slot of a send ring, and the mapping of its packet. For tx.c alone. */
#ifndef IPOIB_TX_SLOT_H
#define IPOIB_TX_SLOT_H

#include "ipoib.h"

struct ipoib_tx_slot {
	struct sk_buff *skb;
	struct ib_ud_wr ud;			/* a connection uses only .wr */
	struct ib_sge sge[MAX_SKB_FRAGS + 1];	/* also the record of what is mapped */
};

static inline struct ipoib_tx_slot *slot_at(struct ipoib_sq *sq, u32 count)
{
	return &sq->slots[ipoib_ring_index(&sq->ring, count)];
}

static inline void unmap_slot(struct ib_device *device, struct ipoib_tx_slot *slot)
{
	for (int i = 0; i < slot->ud.wr.num_sge; i++)
		ib_dma_unmap_page(device, slot->sge[i].addr, slot->sge[i].length, DMA_TO_DEVICE);
}

static __always_inline bool map_piece(struct ib_device *device, struct ipoib_tx_slot *slot,
				      struct page *page, u32 offset, u32 length)
{
	struct ib_sge *sge = &slot->sge[slot->ud.wr.num_sge];

	sge->addr = ib_dma_map_page(device, page, offset, length, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(device, sge->addr)) {
		unmap_slot(device, slot);
		return false;
	}
	sge->length = length;
	slot->ud.wr.num_sge++;
	return true;
}

/* Maps the packet from byte @start on, which lies in its linear part. */
static __always_inline bool map_slot(struct ib_device *device, struct ipoib_tx_slot *slot,
				     struct sk_buff *skb, u32 start)
{
	const struct skb_shared_info *info = skb_shinfo(skb);
	void *data = skb->data + start;

	slot->ud.wr.num_sge = 0;
	if (skb_headlen(skb) > start &&
	    !map_piece(device, slot, virt_to_page(data), offset_in_page(data),
		       skb_headlen(skb) - start))
		return false;

	for (const skb_frag_t *frag = info->frags; frag < info->frags + info->nr_frags; frag++)
		if (!map_piece(device, slot, skb_frag_page(frag), skb_frag_off(frag),
			       skb_frag_size(frag)))
			return false;
	return true;
}

#endif
