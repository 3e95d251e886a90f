/* SPDX-License-Identifier: GPL-2.0 */
/* Connection management: iw_cm's calls, on TCP sockets. */
#ifndef RDMAP_CONN_H
#define RDMAP_CONN_H

#include <rdma/iw_cm.h>

#include "settings.h"
#include "verbs.h"

/*
 * Guards all connections and listeners, and their ties to QPs. No holder waits for a peer,
 * nor for a disk when it allocates: that disk's recovery may need a connection.
 */
extern struct mutex rdmap_cm_mutex;
void rdmap_cm_lock(void);
void rdmap_cm_unlock(void);
DEFINE_LOCK_GUARD_0(rdmap_cm, rdmap_cm_lock(), rdmap_cm_unlock())

struct rdmap_listener {
	struct iw_cm_id *id;
	struct socket *sock;
	struct wait_queue_entry waiter;
	struct delayed_work work;
	struct list_head arrivals;	/* connections whose request is to come, oldest first */
	unsigned int arrival_count;
};

enum rdmap_conn_state {
	CONN_CONNECTING,	/* initiator: TCP's handshake */
	CONN_AWAIT_REPLY,
	CONN_AWAIT_REQUEST,	/* responder */
	CONN_OFFERED,		/* to the application */
	CONN_STREAMING,
	CONN_CLOSING,		/* input is discarded: a reset could overtake our last words */
	CONN_CLOSED,
};

struct rdmap_conn {
	enum rdmap_conn_state state;
	/* iw_cm can drop an offer without a word, so it gets this number and no pointer. */
	u32 number;
	struct ib_device *ibdev;
	struct socket *sock;
	struct wait_queue_entry waiter;
	struct delayed_work work;
	unsigned long deadline;

	struct rdmap_listener *listener;	/* while the request is awaited */
	struct list_head arrival;
	struct iw_cm_id *id;			/* held while it is owed an event */
	struct rdmap_qp *qp;

	struct mpa_hello ours, theirs;
	u8 private_data[U8_MAX];		/* ours */
	u32 got;
	u8 received[MPA_HELLO_MAX];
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
void rdmap_conn_leave_listener(struct rdmap_conn *conn);

/* handshake.c */
int rdmap_connect(struct iw_cm_id *id, struct iw_cm_conn_param *param);
int rdmap_accept(struct iw_cm_id *id, struct iw_cm_conn_param *param);
int rdmap_reject(struct iw_cm_id *id, const void *private_data, u8 len);
/* A step returns 0, -EAGAIN to wait until the deadline, or why the connection ends. */
int rdmap_handshake_step(struct rdmap_conn *conn);

/* report.c */
int rdmap_report_request(struct rdmap_conn *conn);
int rdmap_report_reply(struct rdmap_conn *conn, int status, bool with_private_data);
void rdmap_report(struct rdmap_conn *conn, enum iw_cm_event_type type);

/* conn.c. Cuts short what is still closing, once the device has no users. */
void rdmap_conn_drop_all(struct ib_device *ibdev);
/* The rest need rdmap_cm_mutex. This takes the socket over, also when it fails. */
struct rdmap_conn *rdmap_conn_create(struct ib_device *ibdev, struct socket *sock,
				     enum rdmap_conn_state state);
struct rdmap_conn *rdmap_conn_offered_to(struct iw_cm_id *id);
void rdmap_conn_enter(struct rdmap_conn *conn, enum rdmap_conn_state state, unsigned long timeout);
/* Counts and logs why the peer is given up. */
void rdmap_conn_complain(struct rdmap_conn *conn, enum rdmap_counter counter, const char *why);
/* Lets go of all but the socket. @status is for an initiator that still awaits the outcome. */
void rdmap_conn_finish(struct rdmap_conn *conn, int status);
void rdmap_conn_drop(struct rdmap_qp *qp);

#endif
