// SPDX-License-Identifier: GPL-2.0
/* Receiving: from completions to packets, on both rings. */
#include <linux/unaligned.h>

#include "rx_slot.h"

/* Shorter packets are copied, so as not to charge a socket a page for each. */
#define IPOIB_RX_COPYBREAK	256

static __always_inline void post_if_due(struct ipoib_link *link, struct ipoib_rx *rx)
{
	if (rx->ready_count >= min(IPOIB_RX_POST_BATCH, rx->size / 4) && post_ready(link, rx))
		ipoib_link_fault(link, "receiving", "the adapter refused a request");
}

static __always_inline struct sk_buff *copy_packet(struct ipoib_link *link, const void *packet,
						   u32 length)
{
	struct sk_buff *skb = napi_alloc_skb(&link->napi, NET_IP_ALIGN + length);

	if (likely(skb)) {
		/* Undoes the shift that is meant for Ethernet's 14 bytes. */
		skb_reserve(skb, NET_IP_ALIGN);
		__skb_put_data(skb, packet, length);
	}
	return skb;
}

static __always_inline struct sk_buff *take_head(struct ipoib_link *link, struct ipoib_rx *rx,
						 struct ipoib_rx_slot *slot, u32 length)
{
	struct ipoib_rx_piece head = slot->pieces[0];
	struct sk_buff *skb;

	if (!new_piece(link, rx, slot, 0, GFP_ATOMIC | __GFP_NOWARN))
		return NULL;

	skb = napi_build_skb(head.buffer, head.truesize);
	if (unlikely(!skb)) {
		page_pool_recycle_direct(rx->pool, head.page);
		return NULL;
	}
	skb_reserve(skb, IPOIB_RX_HEADROOM);
	__skb_put(skb, length);
	return skb;
}

/* Adds the @left bytes that follow the head. Returns NULL if it had to free @skb. */
static struct sk_buff *take_rest(struct ipoib_link *link, struct ipoib_rx *rx,
				 struct ipoib_rx_slot *slot, struct sk_buff *skb, u32 left)
{
	for (u32 i = 1; left; i++) {
		struct ipoib_rx_piece piece = slot->pieces[i];
		u32 length = min_t(u32, left, IPOIB_RX_PIECE);
		u64 address = slot->wr.sg_list[i].addr;

		if (!new_piece(link, rx, slot, i, GFP_ATOMIC | __GFP_NOWARN)) {
			skb_mark_for_recycle(skb);
			kfree_skb(skb);
			return NULL;
		}
		ib_dma_sync_single_for_cpu(link->device, address, length, DMA_FROM_DEVICE);
		skb_add_rx_frag(skb, i - 1, piece.page, piece.buffer - page_address(piece.page),
				length, piece.truesize);
		left -= length;
	}
	return skb;
}

/* Returns PACKET_LOOPBACK for a multicast of our own that the card sent back. */
static u8 packet_type(struct ipoib_link *link, const struct ib_wc *wc, const void *packet)
{
	/* The card leaves room for a GRH whether or not there is one. */
	const struct ib_grh *grh = packet - sizeof(*grh);
	union ib_gid from, to;

	if (!(wc->wc_flags & IB_WC_GRH))
		return PACKET_HOST;

	from = get_unaligned(&grh->sgid);
	to = get_unaligned(&grh->dgid);
	if (!ipoib_gid_is_group(&to))
		return PACKET_HOST;
	if (wc->src_qp == link->qp->qp_num && ipoib_gid_equal(&from, &link->gid))
		return PACKET_LOOPBACK;
	return ipoib_gid_equal(&to, &link->broadcast.mgid) ? PACKET_BROADCAST : PACKET_MULTICAST;
}

static __always_inline void deliver(struct ipoib_link *link, struct sk_buff *skb, u8 type,
				    bool checked)
{
	struct ipoib_header *header = __skb_push(skb, sizeof(struct ipoib_addr));

	/* GRO merges only packets whose link headers are equal. */
	memset(&header->to, 0, sizeof(header->to));
	skb_reset_mac_header(skb);
	__skb_pull(skb, sizeof(*header));

	skb->dev = link->dev;
	skb->protocol = header->encap.type;
	skb->pkt_type = type;
	if (checked && link->dev->features & NETIF_F_RXCSUM)
		skb->ip_summed = CHECKSUM_UNNECESSARY;
	/* A copy too: the mark is harmless there, and GRO merges only like with like. */
	skb_mark_for_recycle(skb);
	if (unlikely(READ_ONCE(link->dhcp_rewrite)) &&
	    ipoib_is_udp_to(skb, 0, IPOIB_DHCP_CLIENT_PORT))
		ipoib_dhcp_incoming(link, skb);

	link->stats.packets++;
	link->stats.bytes += skb->len;
	link->stats.multicast += type == PACKET_MULTICAST;
	napi_gro_receive(&link->napi, skb);
}

/* @datagram is a constant, so neither ring pays for the other's cases. */
static __always_inline void receive(struct ipoib_link *link, struct ipoib_rx *rx,
				    struct ipoib_rx_slot *slot, const struct ib_wc *wc,
				    bool datagram)
{
	const void *packet = slot->pieces[0].buffer + IPOIB_RX_HEADROOM;
	u32 prefix = datagram ? sizeof(struct ib_grh) : 0;
	u32 length = wc->byte_len - prefix;
	u32 in_head = datagram ? length : min(length, rx->head_len);
	const struct ib_sge *sge = slot->wr.sg_list;
	u64 address = sge->addr;
	struct sk_buff *skb = NULL;
	u8 type;

	if (unlikely(length < sizeof(struct ipoib_encap) || length > rx->mtu)) {
		link->stats.bad_length++;
		return;
	}

	ib_dma_sync_single_for_cpu(link->device, address, prefix + in_head, DMA_FROM_DEVICE);
	type = datagram ? packet_type(link, wc, packet) : PACKET_HOST;
	if (likely(type != PACKET_LOOPBACK)) {
		skb = length <= IPOIB_RX_COPYBREAK ? copy_packet(link, packet, length) :
						     take_head(link, rx, slot, in_head);
		if (length > in_head && skb)
			skb = take_rest(link, rx, slot, skb, length - in_head);
		link->stats.no_memory += !skb;
	}
	if (sge->addr == address)
		ib_dma_sync_single_for_device(link->device, address, prefix + in_head,
					      DMA_FROM_DEVICE);
	if (likely(skb))
		deliver(link, skb, type, datagram && wc->wc_flags & IB_WC_IP_CSUM_OK);
}

/* An error here is that of one connection, which hears of it by an event. */
static void complete_shared(struct ipoib_link *link, struct ipoib_rx_slot *slot,
			    const struct ib_wc *wc)
{
	struct ipoib_rx *rx = &link->shared_rx;

	if (likely(wc->status == IB_WC_SUCCESS && wc->opcode == IB_WC_RECV)) {
		link->stats.connected_packets++;
		ipoib_conn_received(wc);
		receive(link, rx, slot, wc, false);
	} else if (wc->status != IB_WC_WR_FLUSH_ERR) {
		link->stats.rx_errors++;
	}
	make_ready(rx, slot);
	post_if_due(link, rx);
}

static noinline void complete_other(struct ipoib_link *link, const struct ib_wc *wc)
{
	u64 index = wc->wr_id - IPOIB_SHARED_ID;

	if (likely(index < link->shared_rx.size)) {
		complete_shared(link, &link->shared_rx.slots[index], wc);
		return;
	}
	link->stats.rx_errors++;
	ipoib_link_fault(link, "receiving",
			 wc->status ? ib_wc_status_msg(wc->status) : "a stray completion");
}

static void complete_slot(struct ipoib_link *link, const struct ib_wc *wc)
{
	struct ipoib_rx *rx = &link->rx;
	struct ipoib_rx_slot *slot;

	if (unlikely(wc->status != IB_WC_SUCCESS || wc->wr_id >= rx->size)) {
		complete_other(link, wc);
		return;
	}
	slot = &rx->slots[wc->wr_id];
	receive(link, rx, slot, wc, true);
	make_ready(rx, slot);
}

/* The poll's part. Returns how many completions it took: below @budget, all there were. */
int ipoib_rx_poll(struct ipoib_link *link, int budget)
{
	int done = 0, count;

	/* After a lone packet, looking again would only delay the answer. */
	do {
		count = ib_poll_cq(link->recv_cq, min_t(int, budget - done, ARRAY_SIZE(link->wc)),
				   link->wc);
		if (count <= 0)
			break;
		ipoib_tx_gather_replies(link);
		for (int i = 0; i < count; i++)
			complete_slot(link, &link->wc[i]);
		done += count;
	} while (done > 1 && done < budget);

	post_if_due(link, &link->rx);
	return done;
}
