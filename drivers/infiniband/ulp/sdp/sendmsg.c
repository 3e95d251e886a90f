// SPDX-License-Identifier: GPL-2.0
/*
 * Writing. Bytes go out at once if there is credit. Otherwise they gather in the
 * queue's last buffer, so a busy connection sends full messages without a timer.
 */
#include "link.h"

#define CORK_DELAY	(HZ / 5)
#define BURST		(4 * SDP_BUF_SIZE)	/* bytes of a long write for each doorbell */

void sdp_write_space(struct sock *sk)
{
	struct socket *sock = sk->sk_socket;

	if (!sock)
		return;
	/* Pairs with sdp_poll(), which sets the bit and then looks at the space. */
	smp_mb();
	if (!test_bit(SOCK_NOSPACE, &sock->flags) || !sk_stream_is_writeable(sk))
		return;
	clear_bit(SOCK_NOSPACE, &sock->flags);
	wake_up_interruptible_poll(sk_sleep(sk), EPOLLOUT | EPOLLWRNORM | EPOLLWRBAND);
	if (!(sk->sk_shutdown & SEND_SHUTDOWN))
		sk_wake_async(sk, SOCK_WAKE_SPACE, POLL_OUT);
}

/* Sends what is queued, corked or not. */
void sdp_push(struct sdp_sock *ssk)
{
	ssk->tx.hold = false;
	sdp_tx_run(ssk);
}

static struct sdp_buf *last_buf(struct sdp_sock *ssk)
{
	return list_empty(&ssk->tx.queue) ? NULL :
					    list_last_entry(&ssk->tx.queue, struct sdp_buf, node);
}

/*
 * Fills one buffer. Returns the bytes taken, 0 if there is no room, -EAGAIN if it has
 * let go of the lock instead, or another error.
 */
static ssize_t copy_in(struct sdp_sock *ssk, struct msghdr *msg)
{
	u32 size = ssk->link->max_message, bytes;
	struct sdp_buf *buf = last_buf(ssk);
	bool fresh = !buf || buf->urgent || buf->tail == size;
	bool copied;

	if (ssk->tx.lending)
		return 0;
	if (fresh)
		buf = sk_stream_memory_free(&ssk->sk) ? sdp_tx_get_buf(ssk) : NULL;
	if (!buf)
		return 0;

	bytes = min_t(size_t, msg_data_left(msg), size - buf->tail);
	pagefault_disable();
	copied = copy_from_iter_full(buf->data + buf->tail, bytes, &msg->msg_iter);
	pagefault_enable();
	if (unlikely(!copied)) {
		if (fresh)
			sdp_tx_put_buf(ssk, buf);
		return sdp_fault_in(ssk, &msg->msg_iter, bytes) ?: -EAGAIN;
	}
	if (fresh)
		list_add_tail(&buf->node, &ssk->tx.queue);
	buf->tail += bytes;
	buf->urgent = (msg->msg_flags & MSG_OOB) && !msg_data_left(msg);
	ssk->tx.written += bytes;
	return bytes;
}

static bool worth_lending(const struct sdp_sock *ssk, const struct iov_iter *from)
{
	size_t threshold = ssk->options[SDP_OPT_ZCOPY_THRESH];

	return threshold && iov_iter_count(from) >= threshold && user_backed_iter(from) &&
	       iov_iter_single_seg_count(from) >= threshold && !ssk->tx.lending;
}

/* With room to spare, it was the allocator that failed, and the wait is a short pause. */
static int make_room(struct sdp_sock *ssk, long *timeout)
{
	struct sock *sk = &ssk->sk;
	bool was_full = !sk_stream_memory_free(sk);

	sdp_push(ssk);
	return was_full && sk_stream_memory_free(sk) ? 0 : sk_stream_wait_memory(sk, timeout);
}

/* Adds to @sent what it has taken, also if it then fails. */
static int send_all(struct sdp_sock *ssk, struct msghdr *msg, long timeout, size_t *sent)
{
	/* A loan cannot be ended on time, since the peer must agree. */
	bool lend = timeout == MAX_SCHEDULE_TIMEOUT && !(msg->msg_flags & MSG_OOB);
	struct sock *sk = &ssk->sk;
	int connection = sk->sk_disconnects;

	do {
		ssize_t bytes;
		int err;

		if (sk->sk_err || (sk->sk_shutdown & SEND_SHUTDOWN) ||
		    sk->sk_disconnects != connection ||
		    !sdp_in_state(ssk, TCPF_ESTABLISHED | TCPF_CLOSE_WAIT))
			return -EPIPE;
		if (!msg_data_left(msg))
			break;
		if (lend && worth_lending(ssk, &msg->msg_iter)) {
			*sent += sdp_source_lend(ssk, &msg->msg_iter, &lend);
			continue;
		}
		bytes = copy_in(ssk, msg);
		if (bytes == -EAGAIN)
			continue;
		if (bytes < 0)
			return bytes;
		*sent += bytes;
		if (!bytes) {
			err = make_room(ssk, &timeout);
			if (err)
				return err;
		} else if (msg_data_left(msg) && ssk->tx.written - ssk->tx.posted >= BURST) {
			sdp_push(ssk);
		}
	} while (msg_data_left(msg));
	return 0;
}

static void finish(struct sdp_sock *ssk, const struct msghdr *msg, size_t sent)
{
	struct sdp_buf *last = last_buf(ssk);

	if (sent && last && (msg->msg_flags & MSG_OOB))
		last->urgent = true;
	sdp_count(ssk, SDP_TX_BYTES, sent);
	/* A buffer that is held must not be what keeps the program from filling it. */
	ssk->tx.hold = ((msg->msg_flags & MSG_MORE) || ssk->options[SDP_OPT_CORK]) &&
		       !(ssk->sk.sk_shutdown & SEND_SHUTDOWN) && sk_stream_is_writeable(&ssk->sk);
	if (ssk->tx.hold && last)
		sdp_link_start_timer(ssk->link, SDP_EV_UNCORK, CORK_DELAY);
	sdp_tx_run(ssk);
}

int sdp_sendmsg(struct socket *sock, struct msghdr *msg, size_t len)
{
	struct sock *sk = sock->sk;
	struct sdp_sock *ssk = sdp_sk(sk);
	long timeout = sock_sndtimeo(sk, msg->msg_flags & MSG_DONTWAIT);
	size_t sent = 0;
	int err = 0;

	if (msg->msg_flags & MSG_FASTOPEN)
		return -EOPNOTSUPP;
	lock_sock(sk);
	if (!sdp_in_state(ssk, TCPF_ESTABLISHED | TCPF_CLOSE_WAIT))
		err = sk_stream_wait_connect(sk, &timeout);
	if (!err) {
		err = send_all(ssk, msg, timeout, &sent);
		finish(ssk, msg, sent);
	}
	err = sent ?: sk_stream_error(sk, msg->msg_flags, err);
	release_sock(sk);
	return err;
}
