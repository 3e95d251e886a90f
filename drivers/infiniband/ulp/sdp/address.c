// SPDX-License-Identifier: GPL-2.0
/* Socket addresses, which are TCP's. OFED's programs may give SDP's family in them. */
#include "link.h"

static bool is_link_local(const struct in6_addr *ip)
{
	return ipv6_addr_type(ip) & IPV6_ADDR_LINKLOCAL;
}

static int parse_v4(const struct sockaddr_in *sin, int len, struct sdp_endpoint *to)
{
	if (len < (int)sizeof(*sin))
		return -EINVAL;
	/* Old programs bind to a structure that they have only zeroed. */
	if (sin->sin_family != AF_INET && sin->sin_family != AF_INET_SDP &&
	    (sin->sin_family != AF_UNSPEC || sin->sin_addr.s_addr))
		return -EAFNOSUPPORT;
	ipv6_addr_set_v4mapped(sin->sin_addr.s_addr, &to->ip);
	to->port = ntohs(sin->sin_port);
	return 0;
}

/* A link-local address ties the socket to its interface. */
static int parse_v6(struct sock *sk, const struct sockaddr_in6 *sin6, int len,
		    struct sdp_endpoint *to)
{
	if (len < SIN6_LEN_RFC2133)
		return -EINVAL;
	if (sin6->sin6_family != AF_INET6 && sin6->sin6_family != AF_INET6_SDP)
		return -EAFNOSUPPORT;
	*to = (struct sdp_endpoint){ sin6->sin6_addr, ntohs(sin6->sin6_port) };
	if (!is_link_local(&to->ip))
		return 0;
	if (len >= (int)sizeof(*sin6) && sin6->sin6_scope_id) {
		if (sk->sk_bound_dev_if && sk->sk_bound_dev_if != sin6->sin6_scope_id)
			return -EINVAL;
		WRITE_ONCE(sk->sk_bound_dev_if, sin6->sin6_scope_id);
	}
	return sk->sk_bound_dev_if ? 0 : -EINVAL;
}

/* qperf opens AF_INET_SDP for either version of IP, so the first address decides. */
static void choose_version(struct sdp_sock *ssk, const struct sockaddr_unsized *addr, int len)
{
	if (ssk->sk.sk_family != AF_INET_SDP || ssk->sk.sk_state != TCP_CLOSE ||
	    sdp_port_is_bound(ssk) || (ssk->sk.sk_userlocks & SOCK_BINDADDR_LOCK))
		return;
	ssk->ipv6 = len >= SIN6_LEN_RFC2133 && addr->sa_family == AF_INET6 && ipv6_mod_enabled();
	sdp_forget_source(ssk);
}

static int parse(struct sdp_sock *ssk, const void *addr, int len, struct sdp_endpoint *to)
{
	choose_version(ssk, addr, len);
	return ssk->ipv6 ? parse_v6(&ssk->sk, addr, len, to) : parse_v4(addr, len, to);
}

static bool v6only_forbids(const struct sdp_sock *ssk, const struct in6_addr *ip)
{
	return ssk->ipv6 && ssk->options[SDP_OPT_V6ONLY] && ipv6_addr_v4mapped(ip);
}

int sdp_parse_destination(struct sdp_sock *ssk, const struct sockaddr_unsized *addr, int len,
			  struct sdp_endpoint *to)
{
	return parse(ssk, addr, len, to) ?: v6only_forbids(ssk, &to->ip) ? -ENETUNREACH : 0;
}

/* Goes back to the wildcard, unless the program chose the address. */
void sdp_forget_source(struct sdp_sock *ssk)
{
	if (ssk->sk.sk_userlocks & SOCK_BINDADDR_LOCK)
		return;
	if (ssk->ipv6)
		ssk->local.ip = (struct in6_addr)IN6ADDR_ANY_INIT;
	else
		ipv6_addr_set_v4mapped(htonl(INADDR_ANY), &ssk->local.ip);
}

static bool may_use_address(const struct sdp_sock *ssk, const struct in6_addr *ip)
{
	struct net *net = sock_net(&ssk->sk);

	if (linof_addr_is_wildcard(ip) || ssk->options[SDP_OPT_FREEBIND])
		return true;
	if (ipv6_addr_v4mapped(ip) && READ_ONCE(net->ipv4.sysctl_ip_nonlocal_bind))
		return true;
	return linof_addr_is_local(net, ip, ssk->sk.sk_bound_dev_if);
}

static int bind_to(struct sdp_sock *ssk, const struct sdp_endpoint *at)
{
	struct sock *sk = &ssk->sk;
	struct net *net = sock_net(sk);
	int err;

	if (v6only_forbids(ssk, &at->ip) || ipv6_addr_is_multicast(&at->ip))
		return -EINVAL;
	if (!may_use_address(ssk, &at->ip))
		return -EADDRNOTAVAIL;
	if (at->port && inet_port_requires_bind_service(net, at->port) &&
	    !ns_capable(net->user_ns, CAP_NET_BIND_SERVICE))
		return -EACCES;
	if (sk->sk_state != TCP_CLOSE || sdp_port_is_bound(ssk))
		return -EINVAL;

	ssk->local.ip = at->ip;
	sk->sk_userlocks &= ~SOCK_BINDADDR_LOCK;
	err = !at->port && ssk->options[SDP_OPT_NO_PORT] ? 0 : sdp_port_bind(ssk, at->port);
	if (err) {
		sdp_forget_source(ssk);
		return err;
	}
	if (!linof_addr_is_wildcard(&at->ip))
		sk->sk_userlocks |= SOCK_BINDADDR_LOCK;
	if (at->port)
		sk->sk_userlocks |= SOCK_BINDPORT_LOCK;
	return 0;
}

int sdp_bind(struct socket *sock, struct sockaddr_unsized *addr, int len)
{
	struct sdp_sock *ssk = sdp_sk(sock->sk);
	struct sdp_endpoint at;
	int ifindex, err;

	lock_sock(&ssk->sk);
	ifindex = ssk->sk.sk_bound_dev_if;
	err = parse(ssk, addr, len, &at) ?: bind_to(ssk, &at);
	/* A link-local address that was refused ties the socket to nothing. */
	if (err)
		WRITE_ONCE(ssk->sk.sk_bound_dev_if, ifindex);
	release_sock(&ssk->sk);
	return err;
}

static int format(const struct sdp_sock *ssk, const struct sdp_endpoint *from, void *addr)
{
	if (!ssk->ipv6) {
		*(struct sockaddr_in *)addr = (struct sockaddr_in){
			.sin_family = AF_INET,
			.sin_port = htons(from->port),
			.sin_addr.s_addr = from->ip.s6_addr32[3],
		};
		return sizeof(struct sockaddr_in);
	}
	*(struct sockaddr_in6 *)addr = (struct sockaddr_in6){
		.sin6_family = AF_INET6,
		.sin6_port = htons(from->port),
		.sin6_addr = from->ip,
		.sin6_scope_id = is_link_local(&from->ip) ? ssk->sk.sk_bound_dev_if : 0,
	};
	return sizeof(struct sockaddr_in6);
}

/* accept() asks with @peer 2, and gets the address even if the connection has ended. */
int sdp_getname(struct socket *sock, struct sockaddr *addr, int peer)
{
	struct sdp_sock *ssk = sdp_sk(sock->sk);
	int len;

	lock_sock(&ssk->sk);
	if (peer && (ipv6_addr_any(&ssk->remote.ip) ||
		     (peer == 1 && sdp_in_state(ssk, TCPF_CLOSE | TCPF_SYN_SENT))))
		len = -ENOTCONN;
	else
		len = format(ssk, peer ? &ssk->remote : &ssk->local, addr);
	release_sock(&ssk->sk);
	return len;
}
