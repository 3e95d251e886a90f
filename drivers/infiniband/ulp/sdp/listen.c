// SPDX-License-Identifier: GPL-2.0
/* Listening sockets, and the connections that wait in them to be accepted. */
#include "link.h"

/* Unfinished handshakes, however long the backlog. One packet buys a connection's memory. */
#define MAX_HALF_OPEN	256
/* Hosts that may begin one although other hosts' have reached that limit, or fill the backlog. */
#define MAX_LATECOMERS	64
/* Ousted connections, on one device, whose memory is not free yet. */
#define MAX_OUSTED	16
/* An RTU that is this late is taken for the sign of a flood. */
#define PATIENCE	(2 * HZ)

static void set_accepting(struct sdp_sock *listener, bool accepting)
{
	spin_lock_bh(&listener->backlog_lock);
	listener->accepting = accepting;
	spin_unlock_bh(&listener->backlog_lock);
}

static int start(struct sdp_sock *ssk)
{
	int err = sdp_port_is_bound(ssk) ? 0 : sdp_port_bind(ssk, 0);

	if (err)
		return err;
	sdp_conn_advance(ssk, SDP_LISTEN);
	set_accepting(ssk, true);
	err = sdp_devices_listen(ssk);
	if (err)
		sdp_listen_stop(ssk);
	return err;
}

int sdp_listen(struct socket *sock, int backlog)
{
	struct sdp_sock *ssk = sdp_sk(sock->sk);
	struct sock *sk = sock->sk;
	int err = -EINVAL;

	lock_sock(sk);
	if (sock->state == SS_UNCONNECTED && sdp_in_state(ssk, TCPF_CLOSE | TCPF_LISTEN)) {
		WRITE_ONCE(sk->sk_max_ack_backlog, backlog);
		err = sk->sk_state == TCP_LISTEN ? 0 : start(ssk);
	}
	release_sock(sk);
	return err;
}

/* The caller gets the backlog's reference. */
static struct sdp_sock *dequeue(struct sdp_sock *listener, struct list_head *from)
{
	struct sdp_sock *child;

	spin_lock_bh(&listener->backlog_lock);
	child = list_first_entry_or_null(from, struct sdp_sock, sibling);
	if (child) {
		list_del_init(&child->sibling);
		sk_acceptq_removed(&listener->sk);
	}
	spin_unlock_bh(&listener->backlog_lock);
	return child;
}

/* Resets the connections that nobody has accepted. */
void sdp_listen_stop(struct sdp_sock *listener)
{
	struct sdp_sock *child;

	set_accepting(listener, false);
	if (!hlist_unhashed_lockless(&listener->listening))
		sdp_devices_unlisten(listener);
	while ((child = dequeue(listener, &listener->half_open) ?:
			dequeue(listener, &listener->backlog))) {
		lock_sock_nested(&child->sk, SINGLE_DEPTH_NESTING);
		sdp_sock_abandon(child);
		release_sock(&child->sk);
		sock_put(&child->sk);
	}
	sdp_conn_advance(listener, SDP_END);
	if (!(listener->sk.sk_userlocks & SOCK_BINDPORT_LOCK))
		sdp_port_release(listener);
}

/*
 * A request can claim any address, LID and GID, so no share keeps a forger within bounds.
 * A crowd of honest callers is only delayed: ousting begins once an RTU is overdue. It
 * then spares nobody while the pressure lasts, or the flood would win each place that ages.
 */
static bool oust_oldest(struct sdp_sock *listener)
{
	struct sdp_sock *child;

	list_for_each_entry(child, &listener->half_open, sibling) {
		/* A connection leaves this list before its link is closed. */
		struct sdp_link *link = READ_ONCE(child->link);

		if (!link || link->ousted)
			continue;
		if (jiffies - child->enqueued_at < PATIENCE &&
		    jiffies - listener->ousted_at >= PATIENCE)
			return false;
		if (!atomic_add_unless(&link->dev->ousted, 1, MAX_OUSTED))
			return false;
		link->ousted = true;
		listener->ousted_at = jiffies;
		sdp_count(listener, SDP_OUSTED_HANDSHAKES, 1);
		sdp_link_note(link, SDP_EV_OUSTED);
		return true;
	}
	return false;
}

/* A host that never finishes its handshakes must not keep the others out. */
static bool find_room_for(struct sdp_sock *listener, const struct in6_addr *peer)
{
	u32 limit = READ_ONCE(listener->sk.sk_max_ack_backlog);
	u32 all = listener->sk.sk_ack_backlog, half_open = 0;
	struct sdp_sock *child;
	bool has_one = false;

	lockdep_assert_held(&listener->backlog_lock);
	list_for_each_entry(child, &listener->half_open, sibling) {
		has_one |= ipv6_addr_equal(&child->remote.ip, peer);
		half_open++;
	}
	if (all <= limit && half_open < MAX_HALF_OPEN)
		return true;
	if (has_one || all - half_open > limit)
		return false;
	if (all <= limit + MAX_LATECOMERS && half_open < MAX_HALF_OPEN + MAX_LATECOMERS)
		return true;
	return oust_oldest(listener);
}

/* Returns a closed socket with the listener's options, or NULL if there is no room for one. */
struct sdp_sock *sdp_listen_spawn(struct sdp_sock *listener, const struct in6_addr *peer)
{
	struct sock *sk;
	bool room;

	spin_lock_bh(&listener->backlog_lock);
	room = find_room_for(listener, peer);
	spin_unlock_bh(&listener->backlog_lock);
	if (!room) {
		sdp_count(listener, SDP_LISTEN_OVERFLOWS, 1);
		return NULL;
	}
	local_bh_disable();
	sk = sk_clone_lock(&listener->sk, GFP_ATOMIC);
	if (sk) {
		__acquire(&sk->sk_lock.slock);
		sdp_sock_init(sdp_sk(sk));
		/* The listener holds it, so this cannot fail. */
		mem_cgroup_tryget(listener->memcg);
		sk->sk_state = TCP_CLOSE;
		sk->sk_shutdown = 0;
		sk->sk_ack_backlog = 0;
		bh_unlock_sock(sk);
		/* A clone comes with a second reference, for a hash table. */
		__sock_put(sk);
	}
	local_bh_enable();
	return sk ? sdp_sk(sk) : NULL;
}

/* The child is half open now, and the listener holds it. Fails if the listener has stopped. */
bool sdp_listen_enqueue(struct sdp_sock *listener, struct sdp_sock *child)
{
	bool accepting;

	spin_lock_bh(&listener->backlog_lock);
	accepting = listener->accepting;
	if (accepting) {
		sock_hold(&child->sk);
		sock_hold(&listener->sk);
		child->listener = listener;
		child->enqueued_at = jiffies;
		list_add_tail(&child->sibling, &listener->half_open);
		sk_acceptq_added(&listener->sk);
	}
	spin_unlock_bh(&listener->backlog_lock);
	return accepting;
}

/* These two do nothing unless @child is half open. A listener that stops may have taken it. */
void sdp_listen_admit(struct sdp_sock *child)
{
	struct sdp_sock *listener = child->listener;

	if (!listener)
		return;
	child->listener = NULL;
	spin_lock_bh(&listener->backlog_lock);
	if (!list_empty(&child->sibling))
		list_move_tail(&child->sibling, &listener->backlog);
	spin_unlock_bh(&listener->backlog_lock);
	listener->sk.sk_data_ready(&listener->sk);
	sock_put(&listener->sk);
}

/* The child's link still holds it. */
void sdp_listen_drop(struct sdp_sock *child)
{
	struct sdp_sock *listener = child->listener;

	if (!listener)
		return;
	child->listener = NULL;
	spin_lock_bh(&listener->backlog_lock);
	if (!list_empty(&child->sibling)) {
		list_del_init(&child->sibling);
		sk_acceptq_removed(&listener->sk);
		__sock_put(&child->sk);
	}
	spin_unlock_bh(&listener->backlog_lock);
	sock_put(&listener->sk);
}

/* One connection wakes one of the callers that wait. */
static struct sdp_sock *await_child(struct sdp_sock *listener, long timeout)
{
	struct sock *sk = &listener->sk;
	struct sdp_sock *child;
	DEFINE_WAIT(wait);

	for (;;) {
		prepare_to_wait_exclusive(sk_sleep(sk), &wait, TASK_INTERRUPTIBLE);
		child = dequeue(listener, &listener->backlog);
		if (child)
			break;
		if (READ_ONCE(sk->sk_state) != TCP_LISTEN)
			child = ERR_PTR(-EINVAL);
		else if (!timeout)
			child = ERR_PTR(-EAGAIN);
		else if (signal_pending(current))
			child = ERR_PTR(sock_intr_errno(timeout));
		if (child)
			break;
		timeout = schedule_timeout(timeout);
	}
	finish_wait(sk_sleep(sk), &wait);
	return child;
}

int sdp_accept(struct socket *sock, struct socket *new, struct proto_accept_arg *arg)
{
	struct sdp_sock *child;

	child = await_child(sdp_sk(sock->sk), sock_rcvtimeo(sock->sk, arg->flags & O_NONBLOCK));
	if (IS_ERR(child))
		return PTR_ERR(child);
	lock_sock(&child->sk);
	sock_graft(&child->sk, new);
	set_bit(SOCK_CUSTOM_SOCKOPT, &new->flags);
	new->state = SS_CONNECTED;
	release_sock(&child->sk);
	return 0;
}
