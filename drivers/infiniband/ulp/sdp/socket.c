// SPDX-License-Identifier: GPL-2.0
/* The socket's own calls. Each answers as Linux's TCP does. */
#include "link.h"

#include <asm/ioctls.h>
#include <linux/module.h>
#include <linux/sockios.h>
#include <net/inet_common.h>

/* Makes the socket as good as new, but for its options and what was bound. */
static void disconnect(struct socket *sock)
{
	struct sock *sk = sock->sk;
	struct sdp_sock *ssk = sdp_sk(sk);

	if (sk->sk_state == TCP_LISTEN)
		sdp_listen_stop(ssk);
	sdp_conn_abort(ssk, ECONNRESET);
	sdp_rx_purge(ssk);
	sdp_forget_source(ssk);
	ssk->remote = (struct sdp_endpoint){};
	WRITE_ONCE(sk->sk_shutdown, 0);
	sock_reset_flag(sk, SOCK_DONE);
	sk->sk_disconnects++;
	sock->state = SS_UNCONNECTED;
}

static int start_connecting(struct socket *sock, const struct sockaddr_unsized *addr, int len)
{
	struct sock *sk = sock->sk;
	struct sdp_endpoint to;
	int err;

	if (sk->sk_state != TCP_CLOSE)
		return -EISCONN;
	err = sdp_parse_destination(sdp_sk(sk), addr, len, &to);
	if (err)
		return err;
	WRITE_ONCE(sk->sk_err, 0);
	WRITE_ONCE(sk->sk_shutdown, 0);
	err = sdp_handshake_call(sdp_sk(sk), &to);
	if (!err)
		sock->state = SS_CONNECTING;
	return err;
}

/* @unfinished is the error for running out of time. */
static int finish_connecting(struct socket *sock, long timeout, int unfinished)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	struct sock *sk = sock->sk;
	int err = 0;

	add_wait_queue(sk_sleep(sk), &wait);
	while (err >= 0 && sk->sk_state == TCP_SYN_SENT) {
		if (!timeout)
			err = unfinished;
		else if (signal_pending(current))
			err = sock_intr_errno(timeout);
		else
			err = sk_wait_event(sk, &timeout, READ_ONCE(sk->sk_state) != TCP_SYN_SENT,
					    &wait);
	}
	remove_wait_queue(sk_sleep(sk), &wait);
	if (err < 0)
		return err;
	if (sk->sk_state != TCP_CLOSE) {
		sock->state = SS_CONNECTED;
		return 0;
	}
	err = sock_error(sk) ?: -ECONNABORTED;
	disconnect(sock);
	return err;
}

static int sdp_connect(struct socket *sock, struct sockaddr_unsized *addr, int len, int flags)
{
	long timeout = sock_sndtimeo(sock->sk, flags & O_NONBLOCK);
	int err = 0;

	if (len < (int)sizeof(addr->sa_family))
		return -EINVAL;
	lock_sock(sock->sk);
	if (addr->sa_family == AF_UNSPEC)
		disconnect(sock);
	else if (sock->state == SS_CONNECTED)
		err = -EISCONN;
	else if (sock->state == SS_CONNECTING)
		err = finish_connecting(sock, timeout, -EALREADY);
	else
		err = start_connecting(sock, addr, len) ?:
		      finish_connecting(sock, timeout, -EINPROGRESS);
	release_sock(sock->sk);
	return err;
}

static int sdp_shutdown(struct socket *sock, int how)
{
	static const u8 halves[] = {
		[SHUT_RD] = RCV_SHUTDOWN, [SHUT_WR] = SEND_SHUTDOWN, [SHUT_RDWR] = SHUTDOWN_MASK,
	};
	struct sock *sk = sock->sk;
	int err = 0;

	if (how < SHUT_RD || how > SHUT_RDWR)
		return -EINVAL;
	lock_sock(sk);
	if (sk->sk_state == TCP_SYN_SENT || (sk->sk_state == TCP_LISTEN && how != SHUT_WR)) {
		disconnect(sock);
	} else if (sk->sk_state != TCP_LISTEN) {
		if (sk->sk_state == TCP_CLOSE)
			err = -ENOTCONN;
		else
			sock->state = SS_CONNECTED;
		WRITE_ONCE(sk->sk_shutdown, sk->sk_shutdown | halves[how]);
		if (how != SHUT_RD)
			sdp_conn_shut_down(sdp_sk(sk));
	}
	sk->sk_state_change(sk);
	release_sock(sk);
	return err;
}

/* No program has the socket, or ever will. Its link, if any, holds it from now on. */
static void orphan(struct sdp_sock *ssk)
{
	sock_orphan(&ssk->sk);
	if (ssk->link)
		sdp_conn_watch_orphan(ssk);
	else
		sdp_port_release(ssk);
}

void sdp_sock_abandon(struct sdp_sock *ssk)
{
	sdp_conn_abort(ssk, 0);
	orphan(ssk);
}

/* Until the peer has our DisConn, and so all before it. */
static void linger(struct sdp_sock *ssk)
{
	const int unfinished = TCPF_FIN_WAIT1 | TCPF_CLOSING | TCPF_LAST_ACK;
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	struct sock *sk = &ssk->sk;
	long timeout = sk->sk_lingertime;

	add_wait_queue(sk_sleep(sk), &wait);
	while (timeout && !signal_pending(current) && sdp_in_state(ssk, unfinished))
		sk_wait_event(sk, &timeout, !sdp_in_state(ssk, unfinished), &wait);
	remove_wait_queue(sk_sleep(sk), &wait);
}

static void close_connection(struct sdp_sock *ssk)
{
	struct sock *sk = &ssk->sk;
	bool lingers = sock_flag(sk, SOCK_LINGER);

	/* The peer must not think that bytes were read which never will be. */
	if (sk->sk_state == TCP_SYN_SENT || ssk->rx.queued_bufs || ssk->rx.offered ||
	    (lingers && !sk->sk_lingertime)) {
		sdp_conn_abort(ssk, 0);
		return;
	}
	sdp_conn_shut_down(ssk);
	if (lingers && !(current->flags & PF_EXITING))
		linger(ssk);
}

static int sdp_release(struct socket *sock)
{
	struct sock *sk = sock->sk;

	if (!sk)
		return 0;
	lock_sock(sk);
	WRITE_ONCE(sk->sk_shutdown, SHUTDOWN_MASK);
	if (sk->sk_state == TCP_LISTEN)
		sdp_listen_stop(sdp_sk(sk));
	else
		close_connection(sdp_sk(sk));
	orphan(sdp_sk(sk));
	release_sock(sk);
	sock->sk = NULL;
	sock_put(sk);
	return 0;
}

/* Asks for a wake-up if there is no room. */
static bool writable(struct socket *sock)
{
	if (sk_stream_is_writeable(sock->sk))
		return true;
	sk_set_bit(SOCKWQ_ASYNC_NOSPACE, sock->sk);
	set_bit(SOCK_NOSPACE, &sock->flags);
	/* Pairs with sdp_write_space(). */
	smp_mb__after_atomic();
	return sk_stream_is_writeable(sock->sk);
}

static __poll_t sdp_poll(struct file *file, struct socket *sock, poll_table *table)
{
	const __poll_t in = EPOLLIN | EPOLLRDNORM, out = EPOLLOUT | EPOLLWRNORM;
	struct sock *sk = sock->sk;
	__poll_t events = 0;
	u8 state, shut;

	sock_poll_wait(file, sock, table);
	/* Pairs with set_state(). */
	state = smp_load_acquire(&sk->sk_state);
	if (state == TCP_LISTEN)
		return list_empty(&sdp_sk(sk)->backlog) ? 0 : in;

	shut = READ_ONCE(sk->sk_shutdown);
	if (state == TCP_CLOSE || shut == SHUTDOWN_MASK)
		events |= EPOLLHUP;
	if (shut & RCV_SHUTDOWN)
		events |= in | EPOLLRDHUP;
	if (sdp_readable(sdp_sk(sk)))
		events |= in;
	if (READ_ONCE(sdp_sk(sk)->rx.urgency) == SDP_URGENT_UNREAD)
		events |= EPOLLPRI;
	if (state != TCP_SYN_SENT && ((shut & SEND_SHUTDOWN) || writable(sock)))
		events |= out;
	/* Pairs with sdp_conn_end(). */
	smp_rmb();
	return READ_ONCE(sk->sk_err) ? events | EPOLLERR : events;
}

static int queue_length(struct sdp_sock *ssk, unsigned int command)
{
	if (command == SIOCATMARK)
		return sdp_at_mark(ssk);
	if (ssk->sk.sk_state == TCP_LISTEN)
		return -EINVAL;
	if (command == SIOCINQ)
		return sdp_unread(ssk);
	return ssk->tx.written - ssk->tx.posted + (command == SIOCOUTQ ? ssk->tx.in_flight : 0);
}

static int sdp_ioctl(struct socket *sock, unsigned int command, unsigned long arg)
{
	int answer;

	/* Programs ask any socket about interfaces and routes. */
	if (command != SIOCINQ && command != SIOCOUTQ && command != SIOCOUTQNSD &&
	    command != SIOCATMARK)
		return sock->sk->sk_family == AF_INET_SDP ? inet_ioctl(sock, command, arg) :
							    -ENOIOCTLCMD;
	lock_sock(sock->sk);
	answer = queue_length(sdp_sk(sock->sk), command);
	release_sock(sock->sk);
	return answer < 0 ? answer : put_user(answer, (int __user *)arg);
}

COMPAT_ADAPT(accept, sdp_accept);

/* Without a splice_read, splice() copies through recvmsg. */
#define SDP_OPS(its_family) {			\
	.family = (its_family),			\
	.owner = THIS_MODULE,			\
	.release = sdp_release,			\
	.bind = sdp_bind,			\
	.connect = sdp_connect,			\
	.socketpair = sock_no_socketpair,	\
	COMPAT_OP(accept, sdp_accept),		\
	.getname = sdp_getname,			\
	.poll = sdp_poll,			\
	.ioctl = sdp_ioctl,			\
	.gettstamp = sock_gettstamp,		\
	.listen = sdp_listen,			\
	.shutdown = sdp_shutdown,		\
	.setsockopt = sdp_setsockopt,		\
	.getsockopt = sdp_getsockopt,		\
	.sendmsg = sdp_sendmsg,			\
	.recvmsg = sdp_recvmsg,			\
	.mmap = sock_no_mmap,			\
	.splice_eof = sdp_splice_eof,		\
	.set_rcvlowat = sdp_set_rcvlowat,	\
	.set_peek_off = sk_set_peek_off,	\
}

/* sendfile() said that more would come, but the file has ended. */
static void sdp_splice_eof(struct socket *sock)
{
	lock_sock(sock->sk);
	if (!sdp_sk(sock->sk)->options[SDP_OPT_CORK])
		sdp_push(sdp_sk(sock->sk));
	release_sock(sock->sk);
}

static int sdp_set_rcvlowat(struct sock *sk, int bytes)
{
	WRITE_ONCE(sk->sk_rcvlowat, max(bytes, 1));
	if (sdp_readable(sdp_sk(sk)))
		sk->sk_data_ready(sk);
	return 0;
}

static const struct proto_ops ops_v4 = SDP_OPS(AF_INET_SDP);
static const struct proto_ops ops_v6 = SDP_OPS(AF_INET6_SDP);

static void sdp_release_cb(struct sock *sk)
{
	struct sdp_sock *ssk = sdp_sk(sk);

	if (!ssk->completions_wait)
		return;
	ssk->completions_wait = false;
	if (ssk->link && ssk->link->cq)
		sdp_conn_poll(ssk->link);
}

static void sdp_keepalive(struct sock *sk, int on)
{
	sock_valbool_flag(sk, SOCK_KEEPOPEN, on);
	sdp_conn_watch_idle(sdp_sk(sk));
}

static bool sdp_memory_free(const struct sock *sk, int wake)
{
	const struct sdp_sock *ssk = sdp_sk(sk);
	u32 most_unsent = READ_ONCE(ssk->options[SDP_OPT_NOTSENT_LOWAT]);

	/* Without the lock the difference may be stale, but sdp_write_space() then follows. */
	if (most_unsent && data_race(ssk->tx.written - ssk->tx.posted) >= most_unsent)
		return false;
	return !READ_ONCE(ssk->tx.lending);
}

/* It has no owner: open descriptors keep the module, but closed sockets need not. */
struct proto sdp_proto = {
	.name = "SDP",
	.obj_size = sizeof(struct sdp_sock),
	.release_cb = sdp_release_cb,
	.keepalive = sdp_keepalive,
	.stream_memory_free = sdp_memory_free,
};

static void sdp_destruct(struct sock *sk)
{
	sdp_rx_purge(sdp_sk(sk));
	mem_cgroup_put(sdp_sk(sk)->memcg);
}

/* For a new socket, or a listener's clone. */
void sdp_sock_init(struct sdp_sock *ssk)
{
	memset(&ssk->own, 0, sizeof(ssk->own));
	INIT_LIST_HEAD(&ssk->rx.queue);
	INIT_LIST_HEAD(&ssk->tx.queue);
	INIT_LIST_HEAD(&ssk->tx.spares);
	INIT_LIST_HEAD(&ssk->half_open);
	INIT_LIST_HEAD(&ssk->backlog);
	spin_lock_init(&ssk->backlog_lock);
}

int sdp_create(struct net *net, struct socket *sock, int family, int protocol, int kern)
{
	struct sock *sk;

	if (sock->type != SOCK_STREAM)
		return -ESOCKTNOSUPPORT;
	if (protocol && protocol != IPPROTO_TCP)
		return -EPROTONOSUPPORT;
	sk = sk_alloc(net, family, GFP_KERNEL, &sdp_proto, kern);
	if (!sk)
		return -ENOBUFS;

	sock->ops = family == AF_INET_SDP ? &ops_v4 : &ops_v6;
	sock->state = SS_UNCONNECTED;
	set_bit(SOCK_CUSTOM_SOCKOPT, &sock->flags);
	sock_init_data(sock, sk);
	/* sk_protocol stays 0: BPF's helpers take any socket with IPPROTO_TCP for a tcp_sock. */
	sk->sk_destruct = sdp_destruct;
	sk->sk_write_space = sdp_write_space;
	sdp_sk(sk)->ipv6 = family == AF_INET6_SDP;
	sdp_sk(sk)->counters = sdp_counters_of(net);
	sdp_sk(sk)->memcg = get_mem_cgroup_from_mm(current->mm);
	sdp_sock_init(sdp_sk(sk));
	sdp_options_init(sdp_sk(sk));
	sdp_forget_source(sdp_sk(sk));
	return 0;
}
