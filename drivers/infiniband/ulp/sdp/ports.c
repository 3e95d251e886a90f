// SPDX-License-Identifier: GPL-2.0
/* Port numbers: who has which, by TCP's rules but apart from TCP's, and who listens. */
#include "link.h"

#include <linux/hashtable.h>
#include <linux/jhash.h>

/* Changing @listeners takes sdp_devices_lock too, so either lock will do for reading it. */
static DEFINE_SPINLOCK(ports_lock);
static DEFINE_HASHTABLE(bound, 10);
static DEFINE_HASHTABLE(listeners, 6);

static bool holds(const struct sdp_sock *ssk, const struct net *net, u16 port)
{
	return ssk->local.port == port && net_eq(sock_net(&ssk->sk), net);
}

static bool covers(const struct sdp_sock *ssk, const struct in6_addr *ip)
{
	if (ipv6_addr_any(&ssk->local.ip))
		return !ipv6_addr_v4mapped(ip) || !ssk->options[SDP_OPT_V6ONLY];
	if (linof_addr_is_wildcard(&ssk->local.ip))
		return ipv6_addr_v4mapped(ip);
	return ipv6_addr_equal(&ssk->local.ip, ip);
}

static bool clashes(const struct sdp_sock *ssk, const struct sdp_sock *other)
{
	const struct sock *a = &ssk->sk, *b = &other->sk;
	int a_if = READ_ONCE(a->sk_bound_dev_if), b_if = READ_ONCE(b->sk_bound_dev_if);

	if (a_if && b_if && a_if != b_if)
		return false;
	if (a->sk_reuse && b->sk_reuse && hlist_unhashed(&other->listening))
		return false;
	if (a->sk_reuseport && b->sk_reuseport && uid_eq(a->sk_uid, b->sk_uid))
		return false;
	return covers(ssk, &other->local.ip) || covers(other, &ssk->local.ip);
}

static bool is_free(const struct sdp_sock *ssk, u16 port, bool may_share)
{
	struct sdp_sock *other;

	hash_for_each_possible(bound, other, bound, port)
		if (other != ssk && holds(other, sock_net(&ssk->sk), port) &&
		    (!may_share || clashes(ssk, other)))
			return false;
	return true;
}

static bool take(struct sdp_sock *ssk, u16 port, bool may_share)
{
	bool taken;

	spin_lock_bh(&ports_lock);
	taken = is_free(ssk, port, may_share);
	if (taken) {
		ssk->local.port = port;
		hash_add(bound, &ssk->bound, port);
	}
	spin_unlock_bh(&ports_lock);
	return taken;
}

/* Port 0 asks for one of ip_local_port_range that nobody has. */
int sdp_port_bind(struct sdp_sock *ssk, u16 port)
{
	struct net *net = sock_net(&ssk->sk);
	int low, high;
	u32 count, start;

	if (port)
		return take(ssk, port, true) ? 0 : -EADDRINUSE;

	inet_get_local_port_range(net, &low, &high);
	count = high - low + 1;
	start = get_random_u32_below(count);
	for (u32 i = 0; i < count; i++) {
		port = low + (start + i) % count;
		if (!inet_is_local_reserved_port(net, port) && take(ssk, port, false))
			return 0;
		cond_resched();
	}
	return -EADDRINUSE;
}

/* An accepted connection holds its listener's port. */
void sdp_port_share(struct sdp_sock *ssk)
{
	spin_lock_bh(&ports_lock);
	hash_add(bound, &ssk->bound, ssk->local.port);
	spin_unlock_bh(&ports_lock);
}

void sdp_port_release(struct sdp_sock *ssk)
{
	spin_lock_bh(&ports_lock);
	hash_del(&ssk->bound);
	spin_unlock_bh(&ports_lock);
}

/* SO_REUSEADDR lets several sockets bind to a port, but only one listen. */
int sdp_port_listen(struct sdp_sock *ssk)
{
	bool allowed;

	lockdep_assert_held(&sdp_devices_lock);
	spin_lock_bh(&ports_lock);
	allowed = is_free(ssk, ssk->local.port, true);
	if (allowed)
		hash_add(listeners, &ssk->listening, ssk->local.port);
	spin_unlock_bh(&ports_lock);
	return allowed ? 0 : -EADDRINUSE;
}

/* Returns whether this was the last listener on its port number in all namespaces. */
bool sdp_port_unlisten(struct sdp_sock *ssk)
{
	struct sdp_sock *other;

	lockdep_assert_held(&sdp_devices_lock);
	spin_lock_bh(&ports_lock);
	hash_del(&ssk->listening);
	spin_unlock_bh(&ports_lock);
	hash_for_each_possible(listeners, other, listening, ssk->local.port)
		if (other->local.port == ssk->local.port)
			return false;
	return true;
}

/* The closest binding ranks highest. Equals, by SO_REUSEPORT, draw lots for each caller. */
static u64 rank(const struct sdp_sock *ssk, const struct linof_addr *addr, u16 peer_port)
{
	int ifindex = READ_ONCE(ssk->sk.sk_bound_dev_if);
	u64 closeness = 1;

	if (!covers(ssk, &addr->src) || (ifindex && ifindex != addr->ifindex))
		return 0;
	closeness += linof_addr_is_wildcard(&ssk->local.ip) ? 0 : 4;
	closeness += ifindex ? 2 : 0;
	closeness += !ssk->ipv6;
	return closeness << 32 | jhash_3words(ipv6_addr_hash(&addr->dst), peer_port, hash32_ptr(ssk), 0);
}

/* Returns the listener held, or NULL. */
struct sdp_sock *sdp_port_find_listener(const struct linof_addr *addr, u16 port, u16 peer_port)
{
	struct sdp_sock *ssk, *best = NULL;
	u64 best_rank = 0;

	spin_lock_bh(&ports_lock);
	hash_for_each_possible(listeners, ssk, listening, port) {
		u64 its_rank = holds(ssk, addr->net, port) ? rank(ssk, addr, peer_port) : 0;

		if (its_rank > best_rank) {
			best = ssk;
			best_rank = its_rank;
		}
	}
	if (best)
		sock_hold(&best->sk);
	spin_unlock_bh(&ports_lock);
	return best;
}

void sdp_port_each_listened(void (*visit)(struct sdp_device *dev, u16 port),
			    struct sdp_device *dev)
{
	struct sdp_sock *ssk;
	unsigned int bucket;

	lockdep_assert_held(&sdp_devices_lock);
	hash_for_each(listeners, bucket, ssk, listening)
		visit(dev, ssk->local.port);
}

/* @visit must not sleep, and has no lock on the socket. */
void sdp_port_each_bound(struct net *net, void (*visit)(struct sdp_sock *ssk, void *context),
			 void *context)
{
	struct sdp_sock *ssk;

	for (unsigned int bucket = 0; bucket < HASH_SIZE(bound); bucket++) {
		if (hlist_empty(&bound[bucket]))
			continue;
		spin_lock_bh(&ports_lock);
		hlist_for_each_entry(ssk, &bound[bucket], bound)
			if (net_eq(sock_net(&ssk->sk), net))
				visit(ssk, context);
		spin_unlock_bh(&ports_lock);
		cond_resched();
	}
}
