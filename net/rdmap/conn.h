/* SPDX-License-Identifier: GPL-2.0 */
/* Connection management: iw_cm's calls, on TCP sockets. */
#ifndef RDMAP_CONN_H
#define RDMAP_CONN_H

#include <rdma/iw_cm.h>

#include "verbs.h"

/* Guards all connections and listeners, and their ties to QPs. No holder waits for a peer. */
extern struct mutex rdmap_cm_lock;

/* The module's parameters. A connection reads them when it is made. */
struct rdmap_settings {
	bool crc, markers, align, peer_to_peer;
	unsigned int mpa_revision;
	unsigned int handshake_timeout;
};

extern struct rdmap_settings rdmap_settings;

struct rdmap_listener {
	struct iw_cm_id *id;
	struct socket *sock;
	struct wait_queue_entry waiter;
	struct work_struct work;
	unsigned int arrivals;	/* connections whose request is still to come */
};

/* socket.c */
struct socket *rdmap_socket_listen(struct iw_cm_id *id, int backlog);
/* Only starts to connect. */
struct socket *rdmap_socket_connect(struct iw_cm_id *id);
struct socket *rdmap_socket_accept(struct socket *listening);
int rdmap_socket_addresses(struct socket *sock, struct iw_cm_event *event);
/* @wake is called, in any context, whenever something happens to the socket. */
void rdmap_socket_watch(struct socket *sock, struct wait_queue_entry *waiter,
			wait_queue_func_t wake);
void rdmap_socket_unwatch(struct socket *sock, struct wait_queue_entry *waiter);

/* listen.c */
int rdmap_create_listen(struct iw_cm_id *id, int backlog);
int rdmap_destroy_listen(struct iw_cm_id *id);

/* conn.c */
int rdmap_connect(struct iw_cm_id *id, struct iw_cm_conn_param *param);
int rdmap_accept(struct iw_cm_id *id, struct iw_cm_conn_param *param);
int rdmap_reject(struct iw_cm_id *id, const void *private_data, u8 len);
/* These three need rdmap_cm_lock. The first takes the socket over. */
void rdmap_conn_arrive(struct rdmap_listener *listener, struct socket *sock);
void rdmap_conn_drop_arrivals(struct rdmap_listener *listener);
void rdmap_conn_drop(struct rdmap_qp *qp);
/* Cuts short what is still closing, once the device has no users. */
void rdmap_conn_drop_all(struct ib_device *ibdev);

#endif
