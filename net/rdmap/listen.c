// SPDX-License-Identifier: GPL-2.0
#include <linux/net.h>

#include "conn.h"

/* How many peers may be in the middle of their request. More are turned away. */
#define MAX_ARRIVALS	1024

static void take_arrival(struct work_struct *work)
{
	struct rdmap_listener *listener = container_of(work, struct rdmap_listener, work);
	struct socket *sock = rdmap_socket_accept(listener->sock);

	if (IS_ERR(sock))
		return;
	mutex_lock(&rdmap_cm_lock);
	if (listener->arrivals < MAX_ARRIVALS) {
		rdmap_conn_arrive(listener, sock);
	} else {
		rdmap_count(listener->id->device, RDMAP_BAD_HANDSHAKES);
		sock_release(sock);
	}
	mutex_unlock(&rdmap_cm_lock);
	queue_work(rdmap_wq, work);
}

static int wake(struct wait_queue_entry *waiter, unsigned int mode, int flags, void *key)
{
	queue_work(rdmap_wq, &container_of(waiter, struct rdmap_listener, waiter)->work);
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
	INIT_WORK(&listener->work, take_arrival);
	rdmap_socket_watch(sock, &listener->waiter, wake);
	queue_work(rdmap_wq, &listener->work);
	return 0;
}

int rdmap_destroy_listen(struct iw_cm_id *id)
{
	struct rdmap_listener *listener = id->provider_data;

	rdmap_socket_unwatch(listener->sock, &listener->waiter);
	disable_work_sync(&listener->work);
	mutex_lock(&rdmap_cm_lock);
	rdmap_conn_drop_arrivals(listener);
	mutex_unlock(&rdmap_cm_lock);
	sock_release(listener->sock);
	kfree(listener);
	return 0;
}
