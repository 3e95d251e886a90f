// SPDX-License-Identifier: GPL-2.0
/* Runs a stream on its TCP socket. */
#include <net/tcp.h>

#include "stream.h"

/* After this many batches a sender leaves the rest to the QP's work. */
#define BATCHES_AT_ONCE	16

/* Frames never change once built, so TCP need not copy them to compute a checksum. */
#define SEND_FLAGS	(MSG_DONTWAIT | MSG_NOSIGNAL | MSG_SPLICE_PAGES | MSG_NO_SHARED_FRAGS)

#define FIRST_REMINDER	(HZ / 4)
#define LAST_REMINDER	(4 * HZ)

/* Gives TCP the batch. Returns false if some of it is left; write_space() then follows. */
static bool push(struct rdmap_stream *stream)
{
	struct mpa_tx *tx = &stream->tx.mpa;

	while (tx->count) {
		struct msghdr msg = { .msg_flags = SEND_FLAGS };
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

__flatten void rdmap_stream_send(struct rdmap_stream *stream)
{
	lockdep_assert_held(&stream->qp->mutex);
	for (int i = 0; i < BATCHES_AT_ONCE; i++)
		if (!send_batch(stream))
			return;
	queue_work(rdmap_wq, &stream->qp->work);
}

/* The bytes at @offset, as far as they follow without a break. */
static struct mpa_bytes bytes_at(const struct sk_buff *skb, u32 offset)
{
	while (offset >= skb_headlen(skb)) {
		const struct skb_shared_info *rest = skb_shinfo(skb);

		offset -= skb_headlen(skb);
		for (const skb_frag_t *frag = rest->frags; frag < rest->frags + rest->nr_frags;
		     frag++) {
			if (offset < skb_frag_size(frag))
				return (struct mpa_bytes) { skb_frag_address(frag) + offset,
							    skb_frag_size(frag) - offset };
			offset -= skb_frag_size(frag);
		}
		for (skb = rest->frag_list; offset >= skb->len; skb = skb->next)
			offset -= skb->len;
	}
	return (struct mpa_bytes) { skb->data + offset, skb_headlen(skb) - offset };
}

static __flatten int receive_skb(read_descriptor_t *reader, struct sk_buff *skb,
				 unsigned int offset, size_t len)
{
	struct rdmap_stream *stream = reader->arg.data;
	bool going = skb_frags_readable(skb);
	size_t used = 0;

	while (going && used < len) {
		struct mpa_bytes in = bytes_at(skb, offset + used);
		size_t size = min(in.len, len - used);

		in.len = size;
		going = rdmap_receive(stream, &in);
		used += size - in.len;
	}
	/* This spares TCP a look at its empty queue. */
	reader->count = going && !skb_queue_is_last(&stream->sock->sk->sk_receive_queue, skb);
	return used;
}

/* MPA may hold the frame that was waiting, with nothing behind it in TCP. */
static noinline bool retry_starved(struct rdmap_stream *stream)
{
	struct mpa_bytes nothing = {};

	return rdmap_receive(stream, &nothing);
}

static void receive(struct rdmap_stream *stream)
{
	read_descriptor_t reader = { .arg.data = stream, .count = 1 };

	if (!stream->starved || retry_starved(stream))
		tcp_read_sock(stream->sock->sk, &reader, receive_skb);
	/* tcp_read_sock() would never get past it. */
	if (tcp_sk(stream->sock->sk)->urg_data)
		rdmap_stream_fail(stream, FAULT_FRAMING, NULL);
	if (!stream->tx.mpa.count && rdmap_transmit_wanted(stream))
		queue_work(rdmap_wq, &stream->qp->work);
}

static __flatten void data_ready(struct sock *sk)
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
	if (stream->ready_to_send == MPA_READY_WRITE) {
		stream->remind_after = FIRST_REMINDER;
		stream->remind_at = jiffies + FIRST_REMINDER;
	}
	lock_sock(sk);
	stream->tcp_data_ready = sk->sk_data_ready;
	stream->tcp_write_space = sk->sk_write_space;
	/* Or TCP would return its memory allowance, and ask for it again, with each message. */
	WRITE_ONCE(sk->sk_reserved_mem, SZ_16K);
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

/*
 * Linux's siw starts to watch its socket just after it has sent its reply. What arrives in
 * between stays unread until more follows. So a silent responder gets the empty Write again.
 */
static void remind(struct rdmap_stream *stream)
{
	long left = stream->remind_at - jiffies;

	if (left <= 0) {
		stream->ready_to_send = MPA_READY_WRITE;
		left = stream->remind_after < LAST_REMINDER ? 4 * stream->remind_after : 0;
		stream->remind_after = left;
		stream->remind_at = jiffies + left;
	}
	if (left)
		queue_delayed_work(rdmap_wq, stream->watcher, left);
}

enum rdmap_health rdmap_stream_poll(struct rdmap_stream *stream)
{
	enum rdmap_health health = RDMAP_RUNNING;
	struct sock *sk = stream->sock->sk;

	lock_sock(sk);
	if (stream->remind_after)
		remind(stream);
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
