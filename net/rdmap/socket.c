// SPDX-License-Identifier: GPL-2.0
/* TCP sockets, set up for iWARP. */
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/tcp.h>
#include <rdma/ib_addr.h>

#include "conn.h"

#define KEEPALIVE_IDLE		60	/* seconds */
#define KEEPALIVE_INTERVAL	10
#define KEEPALIVE_PROBES	6

/* Accepted sockets inherit all of this. */
static struct socket *create(struct iw_cm_id *id)
{
	struct socket *sock;
	int err;

	err = sock_create_kern(&init_net, id->m_local_addr.ss_family, SOCK_STREAM, IPPROTO_TCP,
			       &sock);
	if (err)
		return ERR_PTR(err);
	/* Writing pages out can depend on this socket. */
	sock->sk->sk_allocation = GFP_NOIO;
	sock->sk->sk_use_task_frag = false;
	sock_set_reuseaddr(sock->sk);
	tcp_sock_set_nodelay(sock->sk);
	/* A request that TCP has delivered would otherwise wait for a dead peer for ever. */
	sock_set_keepalive(sock->sk);
	tcp_sock_set_keepidle(sock->sk, KEEPALIVE_IDLE);
	tcp_sock_set_keepintvl(sock->sk, KEEPALIVE_INTERVAL);
	tcp_sock_set_keepcnt(sock->sk, KEEPALIVE_PROBES);
	if (id->tos_set)
		ip_sock_set_tos(sock->sk, id->tos);
	return sock;
}

static struct socket *unless_failed(struct socket *sock, int err)
{
	if (!err)
		return sock;
	sock_release(sock);
	return ERR_PTR(err);
}

static int bind_to(struct socket *sock, struct sockaddr_storage *address)
{
	return kernel_bind(sock, (struct sockaddr_unsized *)address,
			   rdma_addr_size_kss((void *)address));
}

/* rdma_cm listens on these addresses with every device. */
static bool is_shared(struct sockaddr_storage *address)
{
	const struct in6_addr *six = &((struct sockaddr_in6 *)address)->sin6_addr;
	__be32 four = ((struct sockaddr_in *)address)->sin_addr.s_addr;

	if (address->ss_family == AF_INET)
		return four == htonl(INADDR_ANY) || ipv4_is_loopback(four);
	return ipv6_addr_any(six) || ipv6_addr_loopback(six);
}

struct socket *rdmap_socket_listen(struct iw_cm_id *id, int backlog)
{
	struct socket *sock = create(id);
	int err = 0;

	if (IS_ERR(sock))
		return sock;
	if (id->m_local_addr.ss_family == AF_INET6)
		sock->sk->sk_ipv6only = id->afonly;
	/* Each device takes what comes through its own interface. */
	if (is_shared(&id->m_local_addr))
		err = sock_bindtoindex(sock->sk, to_rdmap(id->device)->rnic.netdev->ifindex, true);
	return unless_failed(sock, err ?: bind_to(sock, &id->m_local_addr) ?:
				   kernel_listen(sock, backlog));
}

struct socket *rdmap_socket_connect(struct iw_cm_id *id)
{
	struct sockaddr *remote = (struct sockaddr *)&id->m_remote_addr;
	struct sockaddr_storage local = id->m_local_addr;
	struct socket *sock = create(id);
	int err;

	if (IS_ERR(sock))
		return sock;
	err = bind_to(sock, &local);
	/* rdma_cm picks ports without asking TCP. Both families keep theirs in the same place. */
	if (err == -EADDRINUSE) {
		((struct sockaddr_in *)&local)->sin_port = 0;
		err = bind_to(sock, &local);
	}
	err = err ?: kernel_connect(sock, (struct sockaddr_unsized *)remote, rdma_addr_size(remote),
				    O_NONBLOCK);
	return unless_failed(sock, err == -EINPROGRESS ? 0 : err);
}

struct socket *rdmap_socket_accept(struct socket *listening)
{
	struct socket *sock;
	int err = kernel_accept(listening, &sock, O_NONBLOCK);

	return err ? ERR_PTR(err) : sock;
}

/* An IPv6 wildcard also takes IPv4, but rdma_cm cannot find the device of a mapped address. */
static void unmap(struct sockaddr_storage *address)
{
	const struct sockaddr_in6 six = *(struct sockaddr_in6 *)address;

	if (six.sin6_family != AF_INET6 || !ipv6_addr_v4mapped(&six.sin6_addr))
		return;
	*(struct sockaddr_in *)address = (struct sockaddr_in) {
		.sin_family = AF_INET,
		.sin_port = six.sin6_port,
		.sin_addr.s_addr = six.sin6_addr.s6_addr32[3],
	};
}

int rdmap_socket_addresses(struct socket *sock, struct iw_cm_event *event)
{
	if (kernel_getsockname(sock, (struct sockaddr *)&event->local_addr) < 0 ||
	    kernel_getpeername(sock, (struct sockaddr *)&event->remote_addr) < 0)
		return -ENOTCONN;
	unmap(&event->local_addr);
	unmap(&event->remote_addr);
	return 0;
}

void rdmap_socket_watch(struct socket *sock, struct wait_queue_entry *waiter,
			wait_queue_func_t wake)
{
	init_waitqueue_func_entry(waiter, wake);
	add_wait_queue(&sock->wq.wait, waiter);
}

void rdmap_socket_unwatch(struct socket *sock, struct wait_queue_entry *waiter)
{
	remove_wait_queue(&sock->wq.wait, waiter);
}
