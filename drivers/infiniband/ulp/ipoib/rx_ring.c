// SPDX-License-Identifier: GPL-2.0
/* Making, filling and ending the receive rings. */
#include "rx_slot.h"

#define IPOIB_CONNECTED_MTU	(65520 + sizeof(struct ipoib_encap))
#define IPOIB_SHARED_HEAD_LEN	(SKB_WITH_OVERHEAD(IPOIB_RX_PIECE) - IPOIB_RX_HEADROOM)

static int create_pool(struct ipoib_link *link, struct ipoib_rx *rx)
{
	struct page_pool_params params = {
		.order = get_order(room_for_head(rx)),
		/* Room for all that sockets may give back at once, up to the pool's limit. */
		.pool_size = min(rx->size * max(4U, rx->piece_count / 2), SZ_32K),
		.nid = NUMA_NO_NODE,
		COMPAT_PAGE_POOL_OWNER(&link->napi, link->dev),
	};
	struct page_pool *pool;

	if (!ib_uses_virt_dma(link->device)) {
		params.flags = PP_FLAG_DMA_MAP | PP_FLAG_DMA_SYNC_DEV;
		params.dev = link->device->dma_device;
		params.dma_dir = DMA_FROM_DEVICE;
		params.max_len = PAGE_SIZE << params.order;
	}
	pool = page_pool_create(&params);
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	rx->pool = pool;
	return 0;
}

/* Gets the pieces that are missing. What it has got stays, even if it fails. */
static int get_buffers(struct ipoib_link *link, struct ipoib_rx *rx)
{
	int err = rx->pool ? 0 : create_pool(link, rx);

	if (err)
		return err;
	for (struct ipoib_rx_slot *slot = rx->slots; slot < rx->slots + rx->size; slot++) {
		for (u32 i = 0; i < rx->piece_count; i++) {
			if (!slot->pieces[i].page && !new_piece(link, rx, slot, i, GFP_KERNEL))
				return -ENOMEM;
			slot->wr.sg_list[i].length = i ? IPOIB_RX_PIECE : rx->prefix + rx->head_len;
		}
	}
	return 0;
}

static int post_all(struct ipoib_link *link, struct ipoib_rx *rx, u32 sge_count)
{
	for (struct ipoib_rx_slot *slot = rx->slots; slot < rx->slots + rx->size; slot++) {
		slot->wr.num_sge = sge_count;
		make_ready(rx, slot);
	}
	return post_ready(link, rx);
}

/* The poll has stopped, and the card has let go of the buffers. */
static void put_buffers(struct ipoib_rx *rx)
{
	for (u32 i = 0; i < rx->size * rx->piece_count; i++) {
		if (rx->pieces[i].page)
			page_pool_put_full_page(rx->pool, rx->pieces[i].page, false);
		rx->pieces[i].page = NULL;
	}
	page_pool_destroy(rx->pool);
	rx->pool = NULL;
	rx->ready = NULL;
	rx->ready_count = 0;
}

static void free_slots(struct ipoib_rx *rx)
{
	kvfree(rx->sges);
	kvfree(rx->pieces);
	kvfree(rx->slots);
	*rx = (struct ipoib_rx){};
}

/* Each list has room for the spill buffer after the pieces. */
static int alloc_slots(struct ipoib_link *link, struct ipoib_rx *rx, u32 size, u32 piece_count,
		       u64 first_id)
{
	u32 sge_count = piece_count + 1;

	rx->slots = kvcalloc(size, sizeof(*rx->slots), GFP_KERNEL);
	rx->pieces = kvcalloc(size * piece_count, sizeof(*rx->pieces), GFP_KERNEL);
	rx->sges = kvcalloc(size * sge_count, sizeof(*rx->sges), GFP_KERNEL);
	if (!rx->slots || !rx->pieces || !rx->sges) {
		free_slots(rx);
		return -ENOMEM;
	}

	for (u32 i = 0; i < size * sge_count; i++)
		rx->sges[i] = link->spill_sge;
	for (u32 i = 0; i < size; i++) {
		rx->slots[i].wr.wr_id = first_id + i;
		rx->slots[i].wr.sg_list = &rx->sges[i * sge_count];
		rx->slots[i].pieces = &rx->pieces[i * piece_count];
	}
	rx->size = size;
	rx->piece_count = piece_count;
	return 0;
}

/* Posts a buffer in every slot for datagrams. After a failure, call ipoib_rx_empty() too. */
int ipoib_rx_fill(struct ipoib_link *link)
{
	struct ipoib_rx *rx = &link->rx;

	rx->prefix = sizeof(struct ib_grh);
	rx->head_len = link->mtu;
	rx->mtu = link->mtu;
	return get_buffers(link, rx) ?:
	       post_all(link, rx, link->mtu < link->port_mtu ? IPOIB_RX_SGES : 1);
}

void ipoib_rx_empty(struct ipoib_link *link)
{
	put_buffers(&link->rx);
}

/* The longest packet that a connection can receive on @device, or 0. */
u32 ipoib_shared_rx_mtu(const struct ib_device *device)
{
	u32 sges = min(device->attrs.max_srq_sge, SZ_256);

	if (!device->ops.create_srq || device->attrs.max_srq_wr < IPOIB_RX_POST_BATCH || sges < 2)
		return 0;
	return min_t(u32, IPOIB_CONNECTED_MTU, IPOIB_SHARED_HEAD_LEN + (sges - 1) * IPOIB_RX_PIECE);
}

static void srq_event(struct ib_event *event, void *context)
{
	if (event->event == IB_EVENT_SRQ_ERR)
		ipoib_link_fault(context, "the shared receive queue", ib_event_msg(event->event));
}

static int create_srq(struct ipoib_link *link, struct ipoib_rx *rx)
{
	struct ib_srq_init_attr attr = {
		.srq_type = IB_SRQT_BASIC,
		.event_handler = srq_event,
		.srq_context = link,
		.attr = { .max_wr = rx->size, .max_sge = rx->piece_count },
	};
	struct ib_srq *srq = ib_create_srq(link->pd, &attr);
	int err;

	if (IS_ERR(srq))
		return PTR_ERR(srq);
	rx->srq = srq;
	err = post_all(link, rx, rx->piece_count);
	if (err) {
		ib_destroy_srq(srq);
		rx->srq = NULL;
	}
	return err;
}

/*
 * Sees to it that the shared ring is there. Its pool cannot be destroyed while
 * the poll runs, so what a failure leaves is kept for the next call.
 */
int ipoib_shared_rx_start(struct ipoib_link *link)
{
	u32 size = min_t(u32, link->rx.size, link->device->attrs.max_srq_wr);
	u32 pieces = 1 + DIV_ROUND_UP(link->conns.mtu - IPOIB_SHARED_HEAD_LEN, IPOIB_RX_PIECE);
	struct ipoib_rx *rx = &link->shared_rx;

	lockdep_assert_held(&link->conns.mutex);
	if (rx->srq)
		return 0;
	if (!rx->slots && alloc_slots(link, rx, size, pieces, IPOIB_SHARED_ID))
		return -ENOMEM;
	rx->head_len = IPOIB_SHARED_HEAD_LEN;
	rx->mtu = link->conns.mtu;
	return get_buffers(link, rx) ?: create_srq(link, rx);
}

/* The poll has stopped, and no connection is left. */
void ipoib_shared_rx_stop(struct ipoib_link *link)
{
	if (link->shared_rx.srq)
		ib_destroy_srq(link->shared_rx.srq);
	put_buffers(&link->shared_rx);
	free_slots(&link->shared_rx);
}

int ipoib_rx_init(struct ipoib_link *link, u32 size)
{
	struct ib_sge *spill = &link->spill_sge;

	link->spill = kmalloc(link->port_mtu, GFP_KERNEL);
	if (!link->spill)
		return -ENOMEM;
	spill->length = link->port_mtu;
	spill->lkey = link->pd->local_dma_lkey;
	spill->addr = ib_dma_map_single(link->device, link->spill, spill->length, DMA_FROM_DEVICE);
	if (ib_dma_mapping_error(link->device, spill->addr))
		goto free;
	if (!alloc_slots(link, &link->rx, size, 1, 0))
		return 0;

	ib_dma_unmap_single(link->device, spill->addr, spill->length, DMA_FROM_DEVICE);
free:
	kfree(link->spill);
	return -ENOMEM;
}

void ipoib_rx_cleanup(struct ipoib_link *link)
{
	put_buffers(&link->rx);
	free_slots(&link->rx);
	ib_dma_unmap_single(link->device, link->spill_sge.addr, link->spill_sge.length,
			    DMA_FROM_DEVICE);
	kfree(link->spill);
}
