// SPDX-License-Identifier: GPL-2.0
/* Listeners, and the TCP connections that have reached one but not yet made their request. */
#include <linux/net.h>

#include "conn.h"

/* How many peers may be in the middle of their request. Each further one ousts the oldest. */
#define MAX_ARRIVALS	1024

void rdmap_conn_leave_listener(struct rdmap_conn *conn)
{
	lockdep_assert_held(&rdmap_cm_mutex);
	if (!conn->listener)
		return;
	list_del(&conn->arrival);
	conn->listener->arrival_count--;
	conn->listener = NULL;
}

static struct rdmap_conn *oldest_arrival(struct rdmap_listener *listener)
{
	return list_first_entry(&listener->arrivals, struct rdmap_conn, arrival);
}

static void arrive(struct rdmap_listener *listener, struct socket *sock)
{
	struct rdmap_conn *conn = rdmap_conn_create(listener->id->device, sock, CONN_AWAIT_REQUEST);

	if (!conn)
		return;
	conn->listener = listener;
	list_add_tail(&conn->arrival, &listener->arrivals);
	if (++listener->arrival_count <= MAX_ARRIVALS)
		return;
	conn = oldest_arrival(listener);
	rdmap_conn_complain(conn, RDMAP_HANDSHAKE_TIMEOUTS, "too many peers have yet to speak");
	rdmap_conn_finish(conn, 0);
}

static void take_arrival(struct work_struct *work)
{
	struct rdmap_listener *listener = container_of(work, struct rdmap_listener, work.work);
	struct socket *sock;

	guard(rdmap_cm)();
	sock = rdmap_socket_accept(listener->sock);
	if (!IS_ERR(sock))
		arrive(listener, sock);
	/* After a failure the peer is still in TCP's queue, and no wake-up will follow. */
	if (sock != ERR_PTR(-EAGAIN))
		queue_delayed_work(rdmap_wq, &listener->work, IS_ERR(sock) ? HZ / 10 : 0);
}

static int wake(struct wait_queue_entry *waiter, unsigned int mode, int flags, void *key)
{
	mod_delayed_work(rdmap_wq, &container_of(waiter, struct rdmap_listener, waiter)->work, 0);
	return 0;
}

int rdmap_create_listen(struct iw_cm_id *id, int backlog)
{
	struct rdmap_listener *listener;
	struct socket *sock = rdmap_socket_listen(id, backlog);

	if (IS_ERR(sock))
		return PTR_ERR(sock);
	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener) {
		sock_release(sock);
		return -ENOMEM;
	}
	listener->id = id;
	listener->sock = sock;
	id->provider_data = listener;
	INIT_LIST_HEAD(&listener->arrivals);
	INIT_DELAYED_WORK(&listener->work, take_arrival);
	rdmap_socket_watch(sock, &listener->waiter, wake);
	queue_delayed_work(rdmap_wq, &listener->work, 0);
	return 0;
}

int rdmap_destroy_listen(struct iw_cm_id *id)
{
	struct rdmap_listener *listener = id->provider_data;

	rdmap_socket_unwatch(listener->sock, &listener->waiter);
	disable_delayed_work_sync(&listener->work);
	rdmap_cm_lock();
	while (listener->arrival_count)
		rdmap_conn_finish(oldest_arrival(listener), 0);
	rdmap_cm_unlock();
	sock_release(listener->sock);
	kfree(listener);
	return 0;
}
