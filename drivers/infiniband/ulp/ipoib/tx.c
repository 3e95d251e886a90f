// SPDX-License-Identifier: GPL-2.0
/*
 * The send rings: one for datagrams, and one for each connection, so that a
 * peer that has stopped answering holds no slots but its own.
 *
 * A packet becomes a request in a slot, and is held there until a chain of them
 * is posted with one doorbell. It is held only while something is sure to post it:
 *   - the next packet, which the stack has announced;
 *   - the end of the poll whose received packets it answers;
 *   - the hold timer, during a flood (pace.h).
 * A packet for another ring posts it too.
 *
 * Only the last request of a chain is signalled, and its completion raises no
 * interrupt unless the ring is full. The poll reaps it: when a packet arrives,
 * when a quarter of the ring has gone out, or when the reap timer fires.
 */
#include <linux/sched/clock.h>
#include <linux/tcp.h>

#include "tx_slot.h"

#define IPOIB_DEFAULT_BATCH	32
#define IPOIB_DEFAULT_HOLD_NS	(100 * NSEC_PER_USEC)
/* The longest that one connection's full ring keeps packets for other peers waiting. */
#define IPOIB_STALL		(HZ / 5)
/* The encapsulation, and IP and TCP headers with all the options they can have. */
#define IPOIB_MAX_LSO_HEADER	124

/* The card copies the headers from the request. Returns their length, or 0. */
static u32 prepare_lso(struct ipoib_link *link, struct ib_ud_wr *ud, struct sk_buff *skb)
{
	u32 length = skb_tcp_all_headers(skb) - sizeof(struct ipoib_addr);
	u32 mss = skb_shinfo(skb)->gso_size;

	if (length > IPOIB_MAX_LSO_HEADER || length + mss > link->mtu ||
	    sizeof(struct ipoib_addr) + length >= skb->len ||
	    !pskb_may_pull(skb, sizeof(struct ipoib_addr) + length))
		return 0;

	ud->wr.opcode = IB_WR_LSO;
	ud->header = skb->data + sizeof(struct ipoib_addr);
	ud->hlen = length;
	ud->mss = mss;
	link->tx.stats.lso_packets++;
	return length;
}

/* The slot that @skb is to take in @sq; NULL if the packet has been dropped. */
static __always_inline struct ipoib_tx_slot *next_slot(struct ipoib_link *link,
						       struct ipoib_sq *sq, struct sk_buff *skb)
{
	struct ipoib_tx *tx = &link->tx;

	ipoib_assert_tx_locked(link);
	if (unlikely(!tx->running)) {
		ipoib_tx_drop(skb, &tx->stats.unreachable);
		return NULL;
	}
	if (unlikely(skb_shinfo(skb)->nr_frags >= tx->max_sge) && skb_linearize(skb)) {
		ipoib_tx_drop(skb, &tx->stats.no_memory);
		return NULL;
	}
	if (unlikely(tx->filling != sq)) {
		ipoib_tx_flush(link);
		tx->filling = sq;
	}
	return slot_at(sq, sq->ring.head);
}

/* @copied bytes of the packet are in the request already. */
static __always_inline void fill_slot(struct ipoib_link *link, struct ipoib_sq *sq,
				      struct ipoib_tx_slot *slot, struct sk_buff *skb, u32 copied)
{
	struct ib_send_wr *wr = &slot->ud.wr;

	if (unlikely(!map_slot(link->device, slot, skb, sizeof(struct ipoib_addr) + copied))) {
		ipoib_tx_drop(skb, &link->tx.stats.no_memory);
		return;
	}
	wr->send_flags = skb->ip_summed == CHECKSUM_PARTIAL ? IB_SEND_IP_CSUM : 0;
	wr->wr_id = sq->ring.head++;
	wr->next = &slot_at(sq, sq->ring.head)->ud.wr;
	slot->skb = skb;

	link->tx.stats.packets++;
	link->tx.stats.bytes += skb->len - sizeof(struct ipoib_addr);
	skb_tx_timestamp(skb);
	/* Reaping is lazy, and the socket must not wait for it. */
	skb_orphan(skb);
}

/* Sends a packet, with its link header, as a datagram. No ring is full. */
void ipoib_tx_add(struct ipoib_link *link, struct sk_buff *skb, const struct ipoib_ah *ah)
{
	struct ipoib_tx_slot *slot = next_slot(link, &link->tx.datagram, skb);
	u32 copied = 0;

	if (unlikely(!slot))
		return;
	if (skb_is_gso(skb)) {
		copied = prepare_lso(link, &slot->ud, skb);
		if (unlikely(!copied)) {
			ipoib_tx_drop(skb, &link->tx.stats.invalid);
			return;
		}
	} else if (likely(skb->len - sizeof(struct ipoib_addr) <= link->mtu)) {
		slot->ud.wr.opcode = IB_WR_SEND;
	} else {
		ipoib_oversize(link, skb, link->mtu);
		return;
	}

	slot->ud.ah = ah->ah;
	slot->ud.remote_qpn = ipoib_addr_qpn((const struct ipoib_addr *)skb->data);
	slot->ud.remote_qkey = be32_to_cpu(link->broadcast.qkey);
	fill_slot(link, &link->tx.datagram, slot, skb, copied);
}

/* The same on a connection, for a packet that fits it and needs no offload. */
void ipoib_tx_add_connected(struct ipoib_link *link, struct sk_buff *skb, struct ipoib_sq *sq)
{
	struct ipoib_tx_slot *slot;

	if (unlikely(sq->stalled)) {
		ipoib_tx_drop(skb, &link->tx.stats.stalled);
		return;
	}
	slot = next_slot(link, sq, skb);
	if (unlikely(!slot))
		return;
	if (list_empty(&sq->busy))
		list_add_tail(&sq->busy, &link->tx.busy);
	link->tx.stats.connected_packets++;
	slot->ud.wr.opcode = IB_WR_SEND;
	fill_slot(link, sq, slot, skb, 0);
}

static void reap_soon(struct ipoib_tx *tx)
{
	if (!timer_pending(&tx->reap_timer))
		mod_timer(&tx->reap_timer, jiffies + 1);
}

static void stop_queue(struct ipoib_link *link, struct ipoib_sq *sq)
{
	link->tx.stats.ring_full++;
	link->tx.full_rings += !sq->full;
	sq->full = true;
	sq->full_at = jiffies;
	netif_tx_stop_queue(ipoib_txq(link));
	/* The poll wakes the queue, or arms the completion queue to do so. */
	napi_schedule(&link->napi);
}

static void wake_queue(struct ipoib_link *link, struct ipoib_sq *sq)
{
	sq->full = false;
	if (--link->tx.full_rings)
		return;
	ipoib_pace_wake(&link->tx.pace, local_clock());
	netif_tx_wake_queue(ipoib_txq(link));
}

static void ring_failed(struct ipoib_link *link, struct ipoib_sq *sq, const char *why)
{
	if (sq == &link->tx.datagram)
		ipoib_link_fault(link, "sending", why);
	else
		ipoib_conn_broken(sq, why);
}

/* Posts whatever is held. */
void ipoib_tx_flush(struct ipoib_link *link)
{
	struct ipoib_tx *tx = &link->tx;
	struct ipoib_sq *sq = tx->filling;
	struct ib_send_wr *first = &slot_at(sq, sq->ring.posted)->ud.wr;
	struct ib_send_wr *last = &slot_at(sq, sq->ring.head - 1)->ud.wr;
	u32 held = ipoib_ring_held(&sq->ring);
	bool reap;

	ipoib_assert_tx_locked(link);
	if (!held)
		return;

	last->next = NULL;
	last->send_flags |= IB_SEND_SIGNALED;
	reap = ipoib_ring_post(&sq->ring);
	if (unlikely(ib_post_send(sq->qp, first, NULL))) {
		tx->stats.post_errors++;
		ring_failed(link, sq, "the adapter refused a request");
	}
	tx->stats.doorbells++;

	if (tx->gathering)
		ipoib_pace_gathered(&tx->pace, held);
	tx->gathering = false;
	ipoib_pace_resume(&tx->pace, local_clock());

	reap_soon(tx);
	if (unlikely(!ipoib_ring_room(&sq->ring)))
		stop_queue(link, sq);
	else if (reap)
		napi_schedule(&link->napi);
}

/* A large send is a batch in itself, and never waits for the timer. */
static bool keep_holding(struct ipoib_tx *tx, bool large)
{
	const struct ipoib_ring *ring = &tx->filling->ring;
	u32 held = ipoib_ring_held(ring);

	if (held >= tx->max_batch || !ipoib_ring_room(ring))
		return false;
	if (netdev_xmit_more() || READ_ONCE(tx->polling_cpu) == smp_processor_id())
		return true;
	if (large)
		return false;

	if (!tx->gathering && held == 1 && ipoib_pace_should_hold(&tx->pace, local_clock())) {
		tx->gathering = true;
		/* A full batch leaves the timer running: moving it is cheaper. */
		hrtimer_start(&tx->hold_timer, tx->pace.hold_ns, HRTIMER_MODE_REL_PINNED_SOFT);
	}
	return tx->gathering;
}

/* Packet sockets can make up any header. */
static bool header_is_valid(struct sk_buff *skb)
{
	const struct ipoib_header *header;
	union ib_gid gid;
	u32 qpn;

	if (!pskb_may_pull(skb, sizeof(*header)))
		return false;

	header = (const struct ipoib_header *)skb->data;
	gid = header->to.gid;
	qpn = ipoib_addr_qpn(&header->to);
	if (qpn == IB_MULTICAST_QPN)
		return ipoib_gid_is_ip_group(&gid);
	/* Queue pairs 0 and 1 are the management agents'. */
	return qpn > 1 && !ipoib_gid_is_group(&gid);
}

netdev_tx_t ipoib_xmit(struct sk_buff *skb, struct net_device *dev)
{
	struct ipoib_link *link = netdev_priv(dev);
	struct ipoib_tx *tx = &link->tx;
	bool large = skb_is_gso(skb);

	/* A ring is posted as soon as it fills, and so is counted here. */
	if (unlikely(tx->full_rings)) {
		netif_tx_stop_queue(ipoib_txq(link));
		return NETDEV_TX_BUSY;
	}

	if (unlikely(!header_is_valid(skb)))
		ipoib_tx_drop(skb, &tx->stats.invalid);
	else if (unlikely(READ_ONCE(link->dhcp_rewrite)) &&
		 ipoib_is_udp_to(skb, sizeof(struct ipoib_header), IPOIB_DHCP_SERVER_PORT))
		ipoib_dest_send(link, ipoib_dhcp_outgoing(link, skb));
	else
		ipoib_dest_send(link, skb);

	/* Also after a drop, which may have been the end of a burst. */
	if (!keep_holding(tx, large))
		ipoib_tx_flush(link);
	return NETDEV_TX_OK;
}

static enum hrtimer_restart hold_timeout(struct hrtimer *timer)
{
	struct ipoib_link *link = container_of(timer, struct ipoib_link, tx.hold_timer);

	ipoib_tx_lock(link);
	if (link->tx.gathering) {
		link->tx.stats.hold_timeouts++;
		ipoib_tx_flush(link);
	}
	ipoib_tx_unlock(link);
	return HRTIMER_NORESTART;
}

/* The poll is about to deliver packets. ipoib_tx_send_replies() must follow. */
void ipoib_tx_gather_replies(struct ipoib_link *link)
{
	WRITE_ONCE(link->tx.polling_cpu, smp_processor_id());
}

void ipoib_tx_send_replies(struct ipoib_link *link)
{
	struct ipoib_tx *tx = &link->tx;

	WRITE_ONCE(tx->polling_cpu, -1);
	/* What this processor held is seen here; others see to their own. */
	if (data_race(ipoib_ring_held(&tx->datagram.ring)) || !list_empty(&tx->busy)) {
		__netif_tx_lock(ipoib_txq(link), smp_processor_id());
		ipoib_tx_flush(link);
		__netif_tx_unlock(ipoib_txq(link));
	}
	ipoib_pace_received(&tx->pace);
}

/* Destroys @ah once the requests that are now in the ring have ended. */
void ipoib_tx_retire_ah(struct ipoib_link *link, struct ipoib_ah *ah)
{
	ipoib_assert_tx_locked(link);
	ah->mark = link->tx.datagram.ring.head;
	list_add_tail(&ah->retired, &link->tx.retired_ahs);
	reap_soon(&link->tx);
}

static void destroy_unused_ahs(struct ipoib_tx *tx)
{
	struct ipoib_ah *ah, *next;

	list_for_each_entry_safe(ah, next, &tx->retired_ahs, retired) {
		if (!ipoib_ring_passed(&tx->datagram.ring, ah->mark))
			break;
		list_del(&ah->retired);
		rdma_destroy_ah(ah->ah, 0);
		kfree(ah);
	}
}

static __always_inline void release_slots(struct ipoib_link *link, struct ipoib_sq *sq, u32 count,
					  int budget)
{
	for (u32 i = 0; i < count; i++) {
		struct ipoib_tx_slot *slot = slot_at(sq, sq->ring.tail + i);

		unmap_slot(link->device, slot);
		napi_consume_skb(slot->skb, budget);
	}
	ipoib_ring_release(&sq->ring, count);
}

static __always_inline void complete_chain(struct ipoib_link *link, struct ipoib_sq *sq,
					   const struct ib_wc *wc, int budget)
{
	u32 count = ipoib_ring_completed_by(&sq->ring, wc->wr_id);

	link->stats.tx_completions++;
	if (unlikely(wc->status != IB_WC_SUCCESS || !count)) {
		link->stats.tx_errors++;
		ring_failed(link, sq, count ? ib_wc_status_msg(wc->status) : "a stray completion");
	}
	release_slots(link, sq, count, budget);
}

static __always_inline void reap_ring(struct ipoib_link *link, struct ipoib_sq *sq, int budget)
{
	int count = ARRAY_SIZE(link->wc);

	while (count == ARRAY_SIZE(link->wc) && ipoib_ring_in_flight(&sq->ring)) {
		count = ib_poll_cq(sq->cq, ARRAY_SIZE(link->wc), link->wc);
		for (int i = 0; i < count; i++)
			complete_chain(link, sq, &link->wc[i], budget);
	}
}

static void wake_queue_or_arm(struct ipoib_link *link, struct ipoib_sq *sq)
{
	if (!sq->full)
		return;
	if (ipoib_ring_room(&sq->ring) >= sq->ring.size / 4)
		wake_queue(link, sq);
	else if (ib_req_notify_cq(sq->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0)
		napi_schedule(&link->napi);
}

/* The reap timer sees to it that this is called while a connection's ring is busy. */
static void watch_for_stall(struct ipoib_link *link, struct ipoib_sq *sq)
{
	if (ipoib_ring_room(&sq->ring) >= sq->ring.size / 4)
		sq->stalled = false;
	if (!sq->full || time_before(jiffies, sq->full_at + IPOIB_STALL))
		return;

	sq->stalled = true;
	/* A ring that is full holds nothing back. */
	if (link->tx.filling == sq)
		link->tx.filling = &link->tx.datagram;
	wake_queue(link, sq);
}

/* Connections come and go, so their rings are reaped under the lock. */
static noinline void reap_locked(struct ipoib_link *link, int budget)
{
	struct ipoib_tx *tx = &link->tx;
	struct ipoib_sq *sq, *next;

	__netif_tx_lock(ipoib_txq(link), smp_processor_id());
	list_for_each_entry_safe(sq, next, &tx->busy, busy) {
		reap_ring(link, sq, budget);
		wake_queue_or_arm(link, sq);
		watch_for_stall(link, sq);
		if (ipoib_ring_room(&sq->ring) == sq->ring.size)
			list_del_init(&sq->busy);
	}
	destroy_unused_ahs(tx);
	wake_queue_or_arm(link, &tx->datagram);
	__netif_tx_unlock(ipoib_txq(link));
}

/* The poll's part. */
void ipoib_tx_reap(struct ipoib_link *link, int budget)
{
	struct ipoib_tx *tx = &link->tx;

	reap_ring(link, &tx->datagram, budget);
	if (READ_ONCE(tx->datagram.full) || !list_empty(&tx->busy) || !list_empty(&tx->retired_ahs))
		reap_locked(link, budget);
}

static void reap_timeout(struct timer_list *timer)
{
	struct ipoib_link *link = container_of(timer, struct ipoib_link, tx.reap_timer);
	struct ipoib_tx *tx = &link->tx;

	ipoib_tx_lock(link);
	if (ipoib_ring_in_flight(&tx->datagram.ring) || !list_empty(&tx->busy) ||
	    !list_empty(&tx->retired_ahs)) {
		napi_schedule(&link->napi);
		reap_soon(tx);
	}
	ipoib_tx_unlock(link);
}

void ipoib_tx_start(struct ipoib_link *link)
{
	ipoib_tx_lock(link);
	link->tx.running = true;
	netif_tx_wake_queue(ipoib_txq(link));
	ipoib_tx_unlock(link);
}

/* The poll has stopped. */
void ipoib_tx_stop(struct ipoib_link *link)
{
	ipoib_tx_lock(link);
	link->tx.running = false;
	ipoib_tx_flush(link);
	ipoib_tx_unlock(link);
	hrtimer_cancel(&link->tx.hold_timer);
	timer_delete_sync(&link->tx.reap_timer);
}

/* The card has let go of the ring. */
static void empty_ring(struct ipoib_link *link, struct ipoib_sq *sq)
{
	release_slots(link, sq, ipoib_ring_in_flight(&sq->ring), 0);
	list_del_init(&sq->busy);
	if (sq->full)
		wake_queue(link, sq);
}

/* Sending has stopped, and the datagram queue pair is in Reset. */
void ipoib_tx_empty(struct ipoib_link *link)
{
	ipoib_tx_lock(link);
	empty_ring(link, &link->tx.datagram);
	destroy_unused_ahs(&link->tx);
	ipoib_tx_unlock(link);
}

/* Makes all of a ring but its queue pair. */
int ipoib_sq_create(struct ipoib_link *link, struct ipoib_sq *sq, u32 size)
{
	struct ipoib_tx_slot *slots = kvcalloc(size, sizeof(*slots), GFP_KERNEL);
	struct ib_cq *cq;

	if (!slots)
		return -ENOMEM;
	/* After an error every request completes, signalled or not. */
	cq = ipoib_send_cq_create(link, size);
	if (IS_ERR(cq)) {
		kvfree(slots);
		return PTR_ERR(cq);
	}

	for (struct ipoib_tx_slot *slot = slots; slot < slots + size; slot++) {
		slot->ud.wr.sg_list = slot->sge;
		for (int i = 0; i < ARRAY_SIZE(slot->sge); i++)
			slot->sge[i].lkey = link->pd->local_dma_lkey;
	}
	*sq = (struct ipoib_sq){ .ring.size = size, .slots = slots, .cq = cq };
	INIT_LIST_HEAD(&sq->busy);
	return 0;
}

/* Afterwards nothing is posted to @sq's queue pair, unless a packet is added. */
void ipoib_sq_leave(struct ipoib_link *link, struct ipoib_sq *sq)
{
	ipoib_tx_lock(link);
	if (link->tx.filling == sq) {
		ipoib_tx_flush(link);
		link->tx.filling = &link->tx.datagram;
	}
	ipoib_tx_unlock(link);
}

/* The queue pair is gone. It is harmless if the ring was never made. */
void ipoib_sq_destroy(struct ipoib_link *link, struct ipoib_sq *sq)
{
	if (!sq->cq)
		return;
	ipoib_tx_lock(link);
	empty_ring(link, sq);
	ipoib_tx_unlock(link);
	ib_destroy_cq(sq->cq);
	kvfree(sq->slots);
	sq->cq = NULL;
}

void ipoib_tx_init(struct ipoib_link *link, u32 size, u32 max_sge)
{
	struct ipoib_tx *tx = &link->tx;

	tx->filling = &tx->datagram;
	tx->max_sge = min_t(u32, max_sge, ARRAY_SIZE(tx->datagram.slots->sge));
	tx->max_batch = min(IPOIB_DEFAULT_BATCH, size / 2);
	tx->pace.hold_ns = IPOIB_DEFAULT_HOLD_NS;
	tx->polling_cpu = -1;
	INIT_LIST_HEAD(&tx->busy);
	INIT_LIST_HEAD(&tx->retired_ahs);
	timer_setup(&tx->reap_timer, reap_timeout, 0);
	hrtimer_setup(&tx->hold_timer, hold_timeout, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_SOFT);
}

void ipoib_tx_cleanup(struct ipoib_link *link)
{
	ipoib_tx_empty(link);
	ipoib_sq_destroy(link, &link->tx.datagram);
}
