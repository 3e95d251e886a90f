// SPDX-License-Identifier: GPL-2.0
/*
 * Takes messages in. A link has a fixed set of receive buffers, each either posted
 * or in the socket's queue, so a reader that stops soon stops the sender too. Only
 * a larger SO_RCVBUF adds to them, and only until the bytes have been read.
 */
#include "link.h"

static int post(struct sdp_link *link, struct sdp_buf *buf)
{
	struct ib_device *ib = link->dev->ib;
	struct ib_sge sge = { .length = SDP_BUF_SIZE, .lkey = link->pd->local_dma_lkey };
	const struct ib_recv_wr wr = { .wr_cqe = &link->recv_cqe, .sg_list = &sge, .num_sge = 1 };

	buf->dma = ib_dma_map_single(ib, buf->data, SDP_BUF_SIZE, DMA_FROM_DEVICE);
	if (unlikely(ib_dma_mapping_error(ib, buf->dma))) {
		sdp_buf_free(buf);
		return -ENOMEM;
	}
	sge.addr = buf->dma;
	list_add_tail(&buf->node, &link->posted);
	return ib_post_recv(link->qp, &wr, NULL);
}

static struct sdp_buf *unpost(struct sdp_link *link)
{
	struct sdp_buf *buf = list_first_entry(&link->posted, struct sdp_buf, node);

	list_del(&buf->node);
	ib_dma_unmap_single(link->dev->ib, buf->dma, SDP_BUF_SIZE, DMA_FROM_DEVICE);
	return buf;
}

/* How many more buffers the program has asked its queue to hold. */
static int room_to_grow(const struct sdp_sock *ssk)
{
	if (!(ssk->sk.sk_userlocks & SOCK_RCVBUF_LOCK))
		return 0;
	return READ_ONCE(ssk->sk.sk_rcvbuf) / SDP_BUF_SIZE - (int)ssk->rx.queued_bufs;
}

static void check_fullness(struct sdp_link *link)
{
	bool full = sdp_credits_exhausted(&link->credits);

	if (full && room_to_grow(link->ssk) > 0) {
		sdp_link_note(link, SDP_EV_GROW);
		full = false;
	}
	WRITE_ONCE(link->ssk->rx.full, full);
}

static void recycle(struct sdp_sock *ssk, struct sdp_buf *buf, bool was_update)
{
	struct sdp_link *link = ssk->link;

	if (!link || buf->extra) {
		ssk->rx.extra_bufs -= buf->extra;
		sdp_buf_free(buf);
	} else if (likely(!post(link, buf))) {
		sdp_credits_repost(&link->credits, was_update);
	} else {
		sdp_conn_abort(ssk, ENOBUFS);
	}
	if (ssk->link)
		check_fullness(link);
}

/* Posts new buffers in the place of those in the queue, which become extra. Sleeps. */
void sdp_rx_grow(struct sdp_link *link)
{
	struct sdp_sock *ssk = link->ssk;
	int room = room_to_grow(ssk) - max(link->credits.posted - (SDP_NEED_DATA - 1), 0);
	struct sdp_buf *buf, *fresh;

	list_for_each_entry(buf, &ssk->rx.queue, node) {
		if (buf->extra)
			continue;
		if (room-- <= 0 || link->closed)
			break;
		fresh = sdp_buf_alloc(ssk);
		if (!fresh)
			break;
		buf->extra = true;
		ssk->rx.extra_bufs++;
		recycle(ssk, fresh, false);
	}
	sdp_tx_run(ssk);
	WRITE_ONCE(ssk->rx.full, sdp_credits_exhausted(&link->credits));
	if (ssk->rx.full)
		ssk->sk.sk_data_ready(&ssk->sk);
}

/* Bytes that fit behind those of the last buffer go there, so small writes cannot fill the queue. */
void sdp_rx_enqueue(struct sdp_sock *ssk, struct sdp_buf *buf)
{
	struct sdp_rx *rx = &ssk->rx;
	struct sdp_buf *last = list_last_entry(&rx->queue, struct sdp_buf, node);
	u32 bytes = buf->tail - buf->head;

	rx->extra_bufs += buf->extra;
	WRITE_ONCE(rx->received, rx->received + bytes);
	sdp_count(ssk, SDP_RX_BYTES, bytes);
	if (rx->queued_bufs && bytes <= SDP_BUF_SIZE - last->tail) {
		memcpy(last->data + last->tail, buf->data + buf->head, bytes);
		last->tail += bytes;
		recycle(ssk, buf, false);
		return;
	}
	list_add_tail(&buf->node, &rx->queue);
	rx->queued_bufs++;
	check_fullness(ssk->link);
}

/* Drops bytes of the first buffer. */
void sdp_rx_consume(struct sdp_sock *ssk, u32 bytes)
{
	struct sdp_rx *rx = &ssk->rx;
	struct sdp_buf *buf = list_first_entry(&rx->queue, struct sdp_buf, node);

	WRITE_ONCE(rx->consumed, rx->consumed + bytes);
	if (rx->urgency && rx->consumed > rx->mark)
		WRITE_ONCE(rx->urgency, SDP_URGENT_NONE);
	buf->head += bytes;
	if (buf->head == buf->tail) {
		list_del(&buf->node);
		rx->queued_bufs--;
		recycle(ssk, buf, false);
	}
}

/* For a socket without a link. */
void sdp_rx_purge(struct sdp_sock *ssk)
{
	sdp_bufs_free(&ssk->rx.queue);
	ssk->rx.queued_bufs = 0;
	ssk->rx.extra_bufs = 0;
	WRITE_ONCE(ssk->rx.consumed, ssk->rx.received);
	WRITE_ONCE(ssk->rx.urgency, SDP_URGENT_NONE);
	WRITE_ONCE(ssk->rx.full, false);
}

/* There is one mark. An older urgent byte joins the stream, unless the reader stands at it. */
static void mark_urgent(struct sdp_sock *ssk, const struct sdp_buf *buf)
{
	struct sdp_rx *rx = &ssk->rx;

	if (sdp_at_mark(ssk) && !sock_flag(&ssk->sk, SOCK_URGINLINE))
		sdp_rx_consume(ssk, 1);
	rx->urgent_byte = buf->data[buf->tail - 1];
	WRITE_ONCE(rx->mark, rx->received + buf->tail - buf->head - 1);
	WRITE_ONCE(rx->urgency, SDP_URGENT_UNREAD);
}

static void take_disconn(struct sdp_sock *ssk)
{
	struct sock *sk = &ssk->sk;

	sock_set_flag(sk, SOCK_DONE);
	WRITE_ONCE(sk->sk_shutdown, sk->sk_shutdown | RCV_SHUTDOWN);
	sdp_conn_advance(ssk, SDP_GOT_DISCONN);
	sk_wake_async(sk, SOCK_WAKE_WAITD, sk->sk_shutdown == SHUTDOWN_MASK ? POLL_HUP : POLL_IN);
}

/* Returns NULL, or why the stream cannot go on, or end, here. */
static const char *check_order(const struct sdp_sock *ssk, const struct sdp_msg *msg)
{
	if (!sdp_msg_has_data(msg) && msg->mid != SDP_DISCONN)
		return NULL;
	if (!sdp_state_after(ssk->sk.sk_state, SDP_GOT_DISCONN))
		return "the stream goes on after its DisConn";
	if (ssk->rx.offered)
		return "the stream goes on before its SrcAvail has been answered";
	return NULL;
}

static const char *take_control(struct sdp_link *link, const struct sdp_msg *msg)
{
	struct sdp_sock *ssk = link->ssk;

	switch (msg->mid) {
	case SDP_DATA:
		break;
	case SDP_SRC_AVAIL:
		sdp_sink_offered(link, msg);
		break;
	case SDP_SRC_AVAIL_CANCEL:
		sdp_sink_decline(ssk);
		break;
	case SDP_RDMA_RD_COMPL:
	case SDP_SEND_SM:
		return sdp_source_answered(link, msg);
	case SDP_CH_RCV_BUF:
		link->owed.buf_size = true;
		break;
	case SDP_DISCONN:
		take_disconn(ssk);
		break;
	case SDP_ABORT_CONN:
		sdp_conn_reset_by_peer(ssk);
		break;
	default:
		sdp_count(ssk, SDP_IGNORED_MESSAGES, 1);
	}
	return NULL;
}

static bool nobody_will_read(const struct sdp_sock *ssk)
{
	return ssk->sk.sk_shutdown == SHUTDOWN_MASK;
}

static void received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct sdp_link *link = sdp_cq_link(cq);
	struct sdp_buf *buf = unpost(link);
	struct sdp_sock *ssk = link->ssk;
	struct sdp_msg msg = {};
	const char *fault;

	if (unlikely(!link->open)) {
		/* This has overtaken the RTU, and says as much. */
		link->open = true;
		sdp_listen_admit(ssk);
		ib_cm_notify(link->cm_id, IB_EVENT_COMM_EST);
	}
	/* An RDMA Write with immediate data takes a buffer too, but leaves it as it was. */
	fault = sdp_decode(buf->data, wc->opcode == IB_WC_RECV ? wc->byte_len : 0, &msg) ?:
		sdp_credits_receive(&link->credits, &msg) ?: check_order(ssk, &msg) ?:
		take_control(link, &msg);
	if (unlikely(fault))
		sdp_conn_violated(ssk, fault);

	buf->tail = wc->byte_len;
	buf->head = wc->byte_len - msg.payload;
	if (unlikely(msg.flags & (SDP_OOB_PRESENT | SDP_OOB_PENDING)) && !link->closed) {
		if (msg.flags & SDP_OOB_PRESENT)
			mark_urgent(ssk, buf);
		sk_send_sigurg(&ssk->sk);
	}
	/* As in TCP, even bytes that are refused have moved the mark. */
	if (unlikely(sdp_msg_has_data(&msg) && nobody_will_read(ssk)))
		sdp_conn_abort(ssk, ECONNRESET);
	if (msg.payload && !link->closed)
		sdp_rx_enqueue(ssk, buf);
	else
		recycle(ssk, buf, msg.mid == SDP_DATA);
}

int sdp_rx_start(struct sdp_link *link)
{
	link->recv_cqe.done = received;
	for (unsigned int i = 0; i < SDP_RECV_BUFS; i++) {
		struct sdp_buf *buf = sdp_buf_alloc(link->ssk);
		int err = buf ? post(link, buf) : -ENOMEM;

		if (err)
			return err;
	}
	return 0;
}

/* The queue pair has been destroyed. */
void sdp_rx_stop(struct sdp_link *link)
{
	while (!list_empty(&link->posted))
		sdp_buf_free(unpost(link));
}
