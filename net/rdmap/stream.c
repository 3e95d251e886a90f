// SPDX-License-Identifier: GPL-2.0
/* A stream's life, and its traffic with TCP. */
#include <net/tcp.h>

#include "stream.h"

/* After this many batches a sender leaves the rest to the QP's work. */
#define BATCHES_AT_ONCE	16

struct rdmap_stream *rdmap_stream_create(struct rdmap_qp *qp, const struct mpa_terms *terms,
					 bool aligned)
{
	struct rdmap_stream *stream = kzalloc(sizeof(*stream), GFP_KERNEL);
	u32 slots = roundup_pow_of_two(max_t(u32, terms->ird, 1));

	if (!stream)
		return NULL;
	stream->requests = kcalloc(slots, sizeof(*stream->requests), GFP_KERNEL);
	if (!stream->requests || ddp_rx_init(&stream->rx, terms, &rdmap_rx_ops)) {
		kfree(stream->requests);
		kfree(stream);
		return NULL;
	}
	mpa_tx_init(&stream->tx.mpa, terms, aligned);
	stream->qp = qp;
	stream->terms = *terms;
	stream->requests_mask = slots - 1;
	stream->recv_status = IB_WC_WR_FLUSH_ERR;
	stream->muted = !terms->initiator;
	if (terms->initiator)
		stream->ready_to_send = terms->ready;
	else
		stream->ready_to_receive = terms->ready;
	return stream;
}

void rdmap_stream_fail(struct rdmap_stream *stream, int fault, const struct rdmap_culprit *culprit)
{
	if (stream->fault)
		return;
	stream->fault = fault;
	if (stream->peer_terminated || fault == FAULT_LOST)
		return;
	stream->terminate_len = rdmap_terminate_encode(stream->terminate, fault,
						       fault == FAULT_LOCAL ? NULL : culprit);
}

void rdmap_stream_retire(struct rdmap_stream *stream)
{
	if (rdmap_sq_retire(stream->qp, stream->tx.mpa.sent))
		rdmap_stream_fail(stream, FAULT_LOCAL, NULL);
}

/* Sends and Writes complete unconfirmed, so the oldest request left stands for the culprit. */
static void blame_oldest(struct rdmap_sq *sq, int fault)
{
	struct rdmap_wqe *wqe = rdmap_sq_at(sq, sq->tail);

	if (sq->tail == rdmap_sq_head(sq) || wqe->status)
		return;
	wqe->vendor_err = FAULT_CAUSE(fault);
	if (fault_is_protection(fault))
		wqe->status = IB_WC_REM_ACCESS_ERR;
	else if (FAULT_TYPE(fault) == 2)
		wqe->status = IB_WC_REM_INV_REQ_ERR;
	else
		wqe->status = IB_WC_REM_OP_ERR;
}

static void report_terminate(struct rdmap_stream *stream)
{
	bool received = stream->peer_terminated;
	struct ib_qp *qp = &stream->qp->ibqp;
	int fault = stream->fault;

	rdmap_count(qp->device, received ? RDMAP_TERMINATES_RECEIVED : RDMAP_TERMINATES_SENT);
	ibdev_notice_ratelimited(qp->device, "QP %u: %s Terminate %u/%u/0x%02x: %s\n", qp->qp_num,
				 received ? "received" : "sent", FAULT_LAYER(fault),
				 FAULT_TYPE(fault), FAULT_CODE(fault), fault_words(fault));
	if (received)
		blame_oldest(&stream->qp->sq, fault);
	rdmap_qp_event(stream->qp, !received && fault_is_protection(fault) ?
				   IB_EVENT_QP_ACCESS_ERR : IB_EVENT_QP_FATAL);
}

void rdmap_stream_destroy(struct rdmap_stream *stream)
{
	if (stream->peer_terminated || stream->terminate_len)
		report_terminate(stream);
	if (stream->has_recv && !stream->qp->resetting)
		rdmap_rq_fail(stream->qp, &stream->recv, stream->recv_status);
	mpa_tx_free(&stream->tx.mpa);
	mpa_rx_free(&stream->rx.mpa);
	kfree(stream->requests);
	kfree(stream);
}

/* Gives TCP the batch. Returns false if some of it is left; write_space() then follows. */
static bool push(struct rdmap_stream *stream)
{
	struct mpa_tx *tx = &stream->tx.mpa;

	while (tx->count) {
		struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL | MSG_SPLICE_PAGES };
		struct bio_vec *first = &tx->pieces[tx->first];
		size_t size = tx->built - tx->sent;
		int sent;

		if (tx->aligned) {
			size = first->bv_len;
			msg.msg_flags |= MSG_EOR;
		}
		iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, first, tx->count - tx->first, size);
		/* This may deliver TCP's backlog, and so run data_ready(). */
		sent = tcp_sendmsg_locked(stream->sock->sk, &msg, size);
		if (sent <= 0) {
			if (sent != -EAGAIN)
				rdmap_stream_fail(stream, FAULT_LOST, NULL);
			return false;
		}
		mpa_tx_sent(tx, sent);
	}
	return true;
}

/* Returns whether another batch could go at once. */
static bool send_batch(struct rdmap_stream *stream)
{
	struct sock *sk = stream->sock->sk;
	bool more;

	lock_sock(sk);
	if (stream->tx.mpa.aligned)
		mpa_tx_set_mss(&stream->tx.mpa, tcp_sk(sk)->mss_cache);
	rdmap_transmit(stream);
	more = !stream->fault && push(stream);
	rdmap_stream_retire(stream);
	more = more && rdmap_transmit_wanted(stream);
	if (stream->fault)
		mod_delayed_work(rdmap_wq, stream->watcher, 0);
	release_sock(sk);
	return more;
}

void rdmap_stream_send(struct rdmap_stream *stream)
{
	lockdep_assert_held(&stream->qp->mutex);
	for (int i = 0; i < BATCHES_AT_ONCE; i++)
		if (!send_batch(stream))
			return;
	queue_work(rdmap_wq, &stream->qp->work);
}

static int receive_skb(read_descriptor_t *reader, struct sk_buff *skb, unsigned int offset,
		       size_t len)
{
	struct skb_seq_state walk;
	size_t used = 0;

	skb_prepare_seq_read(skb, offset, offset + len, &walk);
	while (reader->count && used < len) {
		struct mpa_bytes in;
		size_t size = min_t(size_t, skb_seq_read(used, &in.data, &walk), len - used);

		in.len = size;
		reader->count = size && rdmap_receive(reader->arg.data, &in);
		used += size - in.len;
	}
	skb_abort_seq_read(&walk);
	return used;
}

static void receive(struct rdmap_stream *stream)
{
	read_descriptor_t reader = { .arg.data = stream, .count = 1 };
	struct mpa_bytes nothing = {};

	/* MPA may hold the frame that was waiting, with nothing behind it in TCP. */
	if (!stream->starved || rdmap_receive(stream, &nothing))
		tcp_read_sock(stream->sock->sk, &reader, receive_skb);
	if (!stream->tx.mpa.count && rdmap_transmit_wanted(stream))
		queue_work(rdmap_wq, &stream->qp->work);
}

static void data_ready(struct sock *sk)
{
	struct rdmap_stream *stream = sk->sk_user_data;
	bool was_starved = stream->starved;

	receive(stream);
	if (stream->fault || (stream->starved && !was_starved))
		mod_delayed_work(rdmap_wq, stream->watcher, 0);
}

static void write_space(struct sock *sk)
{
	struct rdmap_stream *stream = sk->sk_user_data;

	if (sk_stream_is_writeable(sk)) {
		clear_bit(SOCK_NOSPACE, &sk->sk_socket->flags);
		queue_work(rdmap_wq, &stream->qp->work);
	}
}

/* TCP calls both hooks under the socket's lock, so that is enough to change them. */
void rdmap_stream_start(struct rdmap_stream *stream, struct socket *sock,
			struct delayed_work *watcher)
{
	struct sock *sk = sock->sk;

	stream->sock = sock;
	stream->watcher = watcher;
	lock_sock(sk);
	stream->tcp_data_ready = sk->sk_data_ready;
	stream->tcp_write_space = sk->sk_write_space;
	sk->sk_user_data = stream;
	WRITE_ONCE(sk->sk_data_ready, data_ready);
	WRITE_ONCE(sk->sk_write_space, write_space);
	data_ready(sk);
	release_sock(sk);
}

void rdmap_stream_stop(struct rdmap_stream *stream)
{
	struct sock *sk = stream->sock->sk;

	lock_sock(sk);
	WRITE_ONCE(sk->sk_data_ready, stream->tcp_data_ready);
	WRITE_ONCE(sk->sk_write_space, stream->tcp_write_space);
	sk->sk_user_data = NULL;
	if (stream->terminate_len)
		rdmap_transmit_terminate(stream);
	if (!stream->fault || stream->terminate_len) {
		/* Room for this last batch, so that the stream ends between frames. */
		WRITE_ONCE(sk->sk_sndbuf, INT_MAX);
		push(stream);
		if (!stream->qp->resetting)
			rdmap_stream_retire(stream);
	}
	release_sock(sk);
}

enum rdmap_health rdmap_stream_poll(struct rdmap_stream *stream)
{
	enum rdmap_health health = RDMAP_RUNNING;
	struct sock *sk = stream->sock->sk;

	lock_sock(sk);
	receive(stream);
	if (stream->starved && time_after(jiffies, stream->starved_until))
		rdmap_receive_fail(stream, FAULT_NO_BUFFER);

	if (stream->fault || (!stream->starved && sk->sk_shutdown & RCV_SHUTDOWN))
		health = RDMAP_OVER;
	else if (stream->starved)
		health = RDMAP_STARVED;
	else if (stream->ready_to_receive)
		health = RDMAP_NOT_READY;
	release_sock(sk);
	return health;
}
