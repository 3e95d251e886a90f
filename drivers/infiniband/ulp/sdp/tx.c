// SPDX-License-Identifier: GPL-2.0
/*
 * Decides what to send, and posts it as one chain. A small message is copied to
 * the link's own page, so it holds no buffer and needs no completion.
 */
#include "link.h"

#define SMALL_PAYLOAD	(SDP_SLOT_SIZE - SDP_HEADER_SIZE)
#define SMALL_BYTES	(SDP_SLOTS * SDP_SLOT_SIZE)
#define UPDATE_DELAY	(HZ / 10)
#define TRIM_DELAY	HZ

/* A buffer counts against SO_SNDBUF from here to sdp_tx_put_buf(). Sleeps. */
struct sdp_buf *sdp_tx_get_buf(struct sdp_sock *ssk)
{
	struct sdp_buf *buf = list_first_entry_or_null(&ssk->tx.spares, struct sdp_buf, node);

	if (buf) {
		list_del(&buf->node);
		ssk->tx.spare_bufs--;
	} else {
		buf = sdp_buf_alloc(ssk);
		if (!buf)
			return NULL;
	}
	buf->head = SDP_HEADER_SIZE;
	buf->tail = SDP_HEADER_SIZE;
	buf->urgent = false;
	sk_wmem_queued_add(&ssk->sk, SDP_BUF_SIZE);
	return buf;
}

void sdp_tx_put_buf(struct sdp_sock *ssk, struct sdp_buf *buf)
{
	list_add(&buf->node, &ssk->tx.spares);
	ssk->tx.spare_bufs++;
	sk_wmem_queued_add(&ssk->sk, -SDP_BUF_SIZE);
	sdp_link_start_timer(ssk->link, SDP_EV_TRIM, TRIM_DELAY);
}

void sdp_tx_trim(struct sdp_sock *ssk)
{
	sdp_bufs_free(&ssk->tx.spares);
	ssk->tx.spare_bufs = 0;
}

/* The link has gone, and taken the buffers in flight along. */
void sdp_tx_purge(struct sdp_sock *ssk)
{
	sdp_bufs_free(&ssk->tx.queue);
	sdp_tx_trim(ssk);
	ssk->tx.posted = ssk->tx.written;
	ssk->tx.in_flight = 0;
	WRITE_ONCE(ssk->tx.lending, false);
	WRITE_ONCE(ssk->sk.sk_wmem_queued, 0);
}

static struct sdp_buf *unmap_slot(struct sdp_link *link, struct sdp_slot *slot)
{
	struct sdp_buf *buf = slot->buf;

	slot->buf = NULL;
	if (buf)
		ib_dma_unmap_single(link->dev->ib, buf->dma, buf->tail, DMA_TO_DEVICE);
	return buf;
}

/* A completion also stands for the unsignalled messages before it. */
static void sent(struct ib_cq *cq, struct ib_wc *wc)
{
	struct sdp_slot *last = container_of(wc->wr_cqe, struct sdp_slot, cqe), *slot;
	struct sdp_link *link = sdp_cq_link(cq);
	struct sdp_sock *ssk = link->ssk;

	do {
		struct sdp_buf *buf;

		slot = &link->slots[link->slots_done++ % SDP_SLOTS];
		buf = unmap_slot(link, slot);
		if (buf) {
			ssk->tx.in_flight -= buf->tail - buf->head;
			sdp_tx_put_buf(ssk, buf);
		}
	} while (slot != last);

	if (last->mid == SDP_DISCONN) {
		link->disconn_delivered = true;
		sdp_conn_advance(ssk, SDP_DISCONN_DELIVERED);
	}
}

static void probed(struct ib_cq *cq, struct ib_wc *wc)
{
	sdp_cq_link(cq)->probing = false;
}

int sdp_tx_start(struct sdp_link *link)
{
	u8 *small = kmalloc(SMALL_BYTES, GFP_KERNEL);

	if (!small)
		return -ENOMEM;
	link->small_dma = ib_dma_map_single(link->dev->ib, small, SMALL_BYTES, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(link->dev->ib, link->small_dma)) {
		kfree(small);
		return -ENOMEM;
	}
	link->small = small;
	link->probe_cqe.done = probed;
	for (struct sdp_slot *slot = link->slots; slot < link->slots + SDP_SLOTS; slot++) {
		slot->cqe.done = sent;
		slot->sge.lkey = link->pd->local_dma_lkey;
		slot->wr.wr_cqe = &slot->cqe;
		slot->wr.sg_list = &slot->sge;
		slot->wr.num_sge = 1;
		slot->wr.opcode = IB_WR_SEND;
	}
	return 0;
}

/* The queue pair has been destroyed. */
void sdp_tx_stop(struct sdp_link *link)
{
	if (!link->small)
		return;
	for (unsigned int i = 0; i < SDP_SLOTS; i++) {
		struct sdp_buf *buf = unmap_slot(link, &link->slots[i]);

		if (buf)
			sdp_buf_free(buf);
	}
	ib_dma_unmap_single(link->dev->ib, link->small_dma, SMALL_BYTES, DMA_TO_DEVICE);
	kfree(link->small);
}

static bool can_send(const struct sdp_link *link, enum sdp_need need)
{
	return sdp_credits_allow(&link->credits, need) &&
	       link->slots_used - link->slots_done < SDP_SLOTS;
}

static void signal_latest(struct sdp_link *link)
{
	link->slots[(link->slots_used - 1) % SDP_SLOTS].wr.send_flags |= IB_SEND_SIGNALED;
	link->slots_signalled = link->slots_used;
}

/* Spends a slot and a credit on @msg, whose headers go to @bytes. */
static struct sdp_slot *add_message(struct sdp_link *link, struct sdp_msg *msg, u8 *bytes, u64 dma,
				    struct linof_wr_chain *chain)
{
	struct sdp_slot *slot = &link->slots[link->slots_used++ % SDP_SLOTS];

	sdp_credits_send(&link->credits, msg);
	slot->mid = msg->mid;
	slot->sge.addr = dma;
	slot->sge.length = sdp_encode(bytes, msg);
	slot->wr.send_flags = msg->flags ? IB_SEND_SOLICITED : 0;
	linof_wr_chain_add(chain, &slot->wr);
	if (link->slots_used - link->slots_signalled >= SDP_SLOTS / 2)
		signal_latest(link);
	return slot;
}

static void add_small(struct sdp_link *link, struct sdp_msg *msg, const u8 *payload,
		      struct linof_wr_chain *chain)
{
	size_t offset = link->slots_used % SDP_SLOTS * SDP_SLOT_SIZE;
	struct ib_device *ib = link->dev->ib;
	u64 dma = link->small_dma + offset;
	u8 *bytes = link->small + offset;
	struct sdp_slot *slot;

	ib_dma_sync_single_for_cpu(ib, dma, SDP_SLOT_SIZE, DMA_TO_DEVICE);
	slot = add_message(link, msg, bytes, dma, chain);
	if (payload)
		memcpy(bytes + slot->sge.length - msg->payload, payload, msg->payload);
	ib_dma_sync_single_for_device(ib, dma, SDP_SLOT_SIZE, DMA_TO_DEVICE);
}

static void add_control(struct sdp_link *link, u8 mid, u32 size, struct linof_wr_chain *chain)
{
	add_small(link, &(struct sdp_msg){ .mid = mid, .size = size }, NULL, chain);
}

static bool add_large(struct sdp_link *link, struct sdp_msg *msg, struct sdp_buf *buf,
		      struct linof_wr_chain *chain)
{
	struct ib_device *ib = link->dev->ib;
	struct sdp_slot *slot = add_message(link, msg, buf->data, 0, chain);

	buf->dma = ib_dma_map_single(ib, buf->data, buf->tail, DMA_TO_DEVICE);
	if (unlikely(ib_dma_mapping_error(ib, buf->dma))) {
		sdp_buf_free(buf);
		return false;
	}
	slot->sge.addr = buf->dma;
	slot->buf = buf;
	link->ssk->tx.in_flight += msg->payload;
	return true;
}

static struct sdp_buf *next_data(struct sdp_link *link)
{
	struct sdp_tx *tx = &link->ssk->tx;
	struct sdp_buf *buf = list_first_entry_or_null(&tx->queue, struct sdp_buf, node);

	if (!buf || !can_send(link, SDP_NEED_DATA))
		return NULL;
	if (tx->hold && list_is_singular(&tx->queue) && buf->tail < link->max_message && !buf->urgent)
		return NULL;
	return buf;
}

/* Fails if a buffer cannot be mapped. */
static bool add_data(struct sdp_link *link, struct linof_wr_chain *chain)
{
	struct sdp_sock *ssk = link->ssk;
	struct sdp_buf *buf;
	bool any_large = false;

	while ((buf = next_data(link))) {
		struct sdp_msg msg = {
			.mid = SDP_DATA,
			.flags = buf->urgent ? SDP_OOB_PRESENT | SDP_OOB_PENDING : 0,
			.payload = buf->tail - buf->head,
		};

		list_del(&buf->node);
		ssk->tx.posted += msg.payload;
		if (msg.payload <= SMALL_PAYLOAD) {
			add_small(link, &msg, buf->data + buf->head, chain);
			sdp_tx_put_buf(ssk, buf);
		} else if (add_large(link, &msg, buf, chain)) {
			any_large = true;
		} else {
			return false;
		}
	}
	if (any_large)
		signal_latest(link);
	return true;
}

static void add_owed(struct sdp_link *link, bool *owed, u8 mid, u32 size,
		     struct linof_wr_chain *chain)
{
	if (*owed && can_send(link, SDP_NEED_CONTROL)) {
		*owed = false;
		add_control(link, mid, size, chain);
	}
}

/* A SendSm must not overtake the count of what was read; both need the same credit. */
static void add_answers(struct sdp_link *link, struct linof_wr_chain *chain)
{
	struct sdp_owed *owed = &link->owed;

	if (owed->read_bytes && can_send(link, SDP_NEED_CONTROL)) {
		add_control(link, SDP_RDMA_RD_COMPL, owed->read_bytes, chain);
		owed->read_bytes = 0;
	}
	add_owed(link, &owed->send_sm, SDP_SEND_SM, 0, chain);
	add_owed(link, &owed->cancel, SDP_SRC_AVAIL_CANCEL, 0, chain);
	/* OFED leaves the header out of this size, unlike the greeting's. */
	add_owed(link, &owed->buf_size, SDP_CH_RCV_BUF_ACK, SDP_BUF_SIZE - SDP_HEADER_SIZE, chain);
}

static void add_disconn(struct sdp_link *link, struct linof_wr_chain *chain)
{
	const struct sdp_tx *tx = &link->ssk->tx;

	if (!link->owed.disconn || !list_empty(&tx->queue) || tx->lending)
		return;
	add_owed(link, &link->owed.disconn, SDP_DISCONN, 0, chain);
	if (!link->owed.disconn) {
		signal_latest(link);
		link->disconn_posted = true;
	}
}

static void add_update(struct sdp_link *link, struct linof_wr_chain *chain)
{
	enum sdp_update update = sdp_credits_update(&link->credits);

	if (update == SDP_UPDATE_LATER && !link->owed.update)
		sdp_link_start_timer(link, SDP_EV_UPDATE, UPDATE_DELAY);
	else if (update != SDP_UPDATE_NO && can_send(link, SDP_NEED_UPDATE))
		add_control(link, SDP_DATA, 0, chain);
	link->owed.update = false;
}

/* Each byte that goes starts TCP_USER_TIMEOUT afresh. */
static void watch_stall(struct sdp_link *link, bool moved)
{
	struct sdp_sock *ssk = link->ssk;
	int most_ms = ssk->options[SDP_OPT_USER_TIMEOUT];
	bool was_stalled = link->stalled && !moved;

	link->stalled = most_ms && !list_empty(&ssk->tx.queue) && !can_send(link, SDP_NEED_DATA);
	if (link->stalled && !was_stalled)
		sdp_link_set_timer(link, SDP_EV_STALL, msecs_to_jiffies(most_ms));
}

bool sdp_tx_stalled_too_long(struct sdp_link *link)
{
	return link->stalled && !timer_pending(&link->timers[SDP_EV_STALL].timer);
}

/* Sends all that credits allow. The connection may have ended on return. */
void sdp_tx_run(struct sdp_sock *ssk)
{
	struct sdp_link *link = ssk->link;
	struct linof_wr_chain chain = {};
	u64 posted = ssk->tx.posted;

	if (!link || !link->open)
		return;
	add_answers(link, &chain);
	if (unlikely(!add_data(link, &chain))) {
		sdp_conn_end(ssk, ENOBUFS);
		return;
	}
	add_disconn(link, &chain);
	add_update(link, &chain);
	watch_stall(link, ssk->tx.posted != posted);
	if (chain.first)
		sdp_link_post(link, chain.first);
	sdp_write_space(&ssk->sk);
}

/* A SrcAvail goes after all that was written before it. */
bool sdp_tx_can_offer(struct sdp_link *link)
{
	return link->open && list_empty(&link->ssk->tx.queue) && can_send(link, SDP_NEED_DATA);
}

/* Posts @chain and a SrcAvail that fits a slot. */
void sdp_tx_offer(struct sdp_link *link, struct sdp_msg *msg, const u8 *payload,
		  struct linof_wr_chain *chain)
{
	add_small(link, msg, payload, chain);
	sdp_link_post(link, chain->first);
}

/* Unlike the DREQ that follows, an AbortConn cannot overtake data. */
void sdp_tx_abort(struct sdp_link *link)
{
	struct linof_wr_chain chain = {};

	if (!link->open || !can_send(link, SDP_NEED_UPDATE))
		return;
	add_control(link, SDP_ABORT_CONN, 0, &chain);
	signal_latest(link);
	if (!ib_post_send(link->qp, chain.first, NULL))
		link->abort_cqe = chain.first->wr_cqe;
}

/* The peer's card answers an RDMA Write of no bytes, which takes no credit and no key. */
void sdp_tx_probe(struct sdp_link *link)
{
	const struct ib_rdma_wr write = {
		.wr.wr_cqe = &link->probe_cqe,
		.wr.opcode = IB_WR_RDMA_WRITE,
		.wr.send_flags = IB_SEND_SIGNALED,
	};

	if (!link->open || link->probing)
		return;
	link->probing = true;
	sdp_count(link->ssk, SDP_PROBES, 1);
	sdp_link_post(link, &write.wr);
}
