// SPDX-License-Identifier: GPL-2.0
/* Reading: from the queue, then from what the peer offers. Urgent data is as in TCP. */
#include "link.h"

/* One call of recvmsg(). */
struct reading {
	struct iov_iter *to;
	int flags;
	size_t wanted;
	size_t enough;
	size_t copied;
	u64 peeked;	/* how far beyond the consumed bytes it stands */
};

/* Only a machine word of each count is used, since a wider read can be torn. */
static long beyond_consumed(const struct sdp_sock *ssk, const u64 *count)
{
	unsigned long consumed = READ_ONCE(ssk->rx.consumed);

	return (unsigned long)READ_ONCE(*count) - consumed;
}

/* These three are also called without the socket lock. */
static u64 queued(const struct sdp_sock *ssk)
{
	return max(beyond_consumed(ssk, &ssk->rx.received), 0L);
}

bool sdp_at_mark(const struct sdp_sock *ssk)
{
	return READ_ONCE(ssk->rx.urgency) && !beyond_consumed(ssk, &ssk->rx.mark);
}

bool sdp_readable(const struct sdp_sock *ssk)
{
	u64 target = sock_rcvlowat(&ssk->sk, false, INT_MAX);

	if (READ_ONCE(ssk->rx.offered) && !READ_ONCE(ssk->rx.fetching))
		return true;
	if (sdp_at_mark(ssk) && !sock_flag(&ssk->sk, SOCK_URGINLINE))
		target++;
	return queued(ssk) >= target || (READ_ONCE(ssk->rx.full) && queued(ssk));
}

/* FIONREAD, which stops at the mark. */
int sdp_unread(const struct sdp_sock *ssk)
{
	if (ssk->rx.urgency && !sock_flag(&ssk->sk, SOCK_URGINLINE))
		return min(ssk->rx.mark - ssk->rx.consumed, queued(ssk));
	/* An offer counts only when it must, since a read that may not wait cannot have it. */
	return queued(ssk) ?: min(ssk->rx.offered, SDP_MAX_PIN);
}

static int read_urgent(struct sdp_sock *ssk, struct msghdr *msg, size_t len, int flags)
{
	u8 byte = ssk->rx.urgent_byte;
	struct sock *sk = &ssk->sk;
	int err;

	if (ssk->rx.urgency != SDP_URGENT_UNREAD || sock_flag(sk, SOCK_URGINLINE))
		return -EINVAL;
	if (sk->sk_state == TCP_CLOSE && !sock_flag(sk, SOCK_DONE))
		return -ENOTCONN;
	if (!(flags & MSG_PEEK))
		WRITE_ONCE(ssk->rx.urgency, SDP_URGENT_READ);
	msg->msg_flags |= len ? MSG_OOB : MSG_OOB | MSG_TRUNC;
	if (!len || (flags & MSG_TRUNC))
		return !!len;
	release_sock(sk);
	err = memcpy_to_msg(msg, &byte, 1);
	lock_sock(sk);
	return err ?: 1;
}

/* How many bytes lie between the reader and the mark; a huge number if none is ahead. */
static u64 to_mark(const struct sdp_sock *ssk, const struct reading *r)
{
	return ssk->rx.urgency ? ssk->rx.mark - ssk->rx.consumed - r->peeked : U64_MAX;
}

static void pass(struct sdp_sock *ssk, struct reading *r, u32 bytes)
{
	if (r->flags & MSG_PEEK) {
		r->peeked += bytes;
		return;
	}
	sdp_rx_consume(ssk, bytes);
	/* A sender that is waiting can start while the rest is copied. */
	if (ssk->link && sdp_credits_update(&ssk->link->credits) != SDP_UPDATE_NO)
		sdp_tx_run(ssk);
}

/* Takes from one buffer of the queue, or brings in the memory for that. */
static int copy_out(struct sdp_sock *ssk, struct reading *r)
{
	u64 skip = r->peeked, limit = to_mark(ssk, r);
	struct sdp_buf *buf;
	bool copied;
	u32 bytes;

	if (!limit && !sock_flag(&ssk->sk, SOCK_URGINLINE)) {
		pass(ssk, r, 1);
		return 0;
	}
	list_for_each_entry(buf, &ssk->rx.queue, node) {
		if (skip < buf->tail - buf->head)
			break;
		skip -= buf->tail - buf->head;
	}
	bytes = min3(buf->tail - buf->head - skip, (u64)(r->wanted - r->copied), limit ?: U64_MAX);
	pagefault_disable();
	copied = (r->flags & MSG_TRUNC) ||
		 copy_to_iter_full(buf->data + buf->head + skip, bytes, r->to);
	pagefault_enable();
	if (unlikely(!copied))
		return sdp_fault_in(ssk, r->to, bytes);
	r->copied += bytes;
	pass(ssk, r, bytes);
	return 0;
}

/* Returns false if the offer is better left for the next call. */
static bool take_offer(struct sdp_sock *ssk, struct reading *r)
{
	size_t bytes = 0;

	if (!(r->flags & (MSG_PEEK | MSG_TRUNC)) && sdp_sink_suits(ssk, r->to))
		bytes = sdp_sink_fetch(ssk, r->to);
	r->copied += bytes;
	if (bytes || !ssk->rx.offered || ssk->rx.fetching)
		return true;
	if (r->copied >= r->enough)
		return false;
	sdp_sink_fetch_some(ssk);
	return true;
}

/* Returns 1 if the call should wait for more; otherwise what it returns if it has nothing. */
static int should_wait(struct sdp_sock *ssk, const struct reading *r, long timeout)
{
	struct sock *sk = &ssk->sk;

	if (r->copied >= r->enough || sock_flag(sk, SOCK_DONE))
		return 0;
	/* A peek frees nothing, so no more can come. */
	if (r->copied && (r->flags & MSG_PEEK) && ssk->rx.full)
		return 0;
	if (sk->sk_err)
		return r->copied ? 0 : sock_error(sk);
	if (sk->sk_shutdown & RCV_SHUTDOWN)
		return 0;
	if (sk->sk_state == TCP_CLOSE)
		return -ENOTCONN;
	if (!timeout)
		return -EAGAIN;
	return signal_pending(current) ? sock_intr_errno(timeout) : 1;
}

static long wait_for_news(struct sock *sk, long timeout)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);

	add_wait_queue(sk_sleep(sk), &wait);
	sk_set_bit(SOCKWQ_ASYNC_WAITDATA, sk);
	release_sock(sk);
	timeout = wait_woken(&wait, TASK_INTERRUPTIBLE, timeout);
	lock_sock(sk);
	sk_clear_bit(SOCKWQ_ASYNC_WAITDATA, sk);
	remove_wait_queue(sk_sleep(sk), &wait);
	return timeout;
}

static int read_stream(struct sdp_sock *ssk, struct reading *r, long timeout)
{
	int connection = ssk->sk.sk_disconnects;

	for (;;) {
		int err;

		if (ssk->sk.sk_disconnects != connection)
			return -EPIPE;
		/* A fetch waits for the peer's card, and a dead one would stop an event loop. */
		if (!timeout && ssk->rx.offered) {
			sdp_sink_decline(ssk);
			sdp_tx_run(ssk);
		}
		if (r->copied && (r->copied == r->wanted || !to_mark(ssk, r)))
			return 0;
		if (queued(ssk) > r->peeked) {
			err = copy_out(ssk, r);
			if (err || !r->wanted)
				return err;
		} else if (ssk->rx.offered && !ssk->rx.fetching) {
			if (!r->wanted || !take_offer(ssk, r))
				return 0;
		} else {
			err = should_wait(ssk, r, timeout);
			if (err <= 0)
				return err;
			timeout = wait_for_news(&ssk->sk, timeout);
		}
	}
}

int sdp_recvmsg(struct socket *sock, struct msghdr *msg, size_t len, int flags)
{
	struct sock *sk = sock->sk;
	struct reading r = {
		.to = &msg->msg_iter,
		.flags = flags,
		.wanted = len,
		.enough = sock_rcvlowat(sk, flags & MSG_WAITALL, len),
	};
	int err;

	if (flags & MSG_ERRQUEUE)
		return -EAGAIN;
	lock_sock(sk);
	if (sk->sk_state == TCP_LISTEN) {
		err = -ENOTCONN;
	} else if (flags & MSG_OOB) {
		err = read_urgent(sdp_sk(sk), msg, len, flags);
	} else {
		r.peeked = max(sk_peek_offset(sk, flags), 0);
		err = read_stream(sdp_sk(sk), &r, sock_rcvtimeo(sk, flags & MSG_DONTWAIT));
		sk_peek_offset_bwd(sk, flags & MSG_PEEK ? -(int)r.copied : (int)r.copied);
	}
	release_sock(sk);
	return r.copied ?: err;
}
