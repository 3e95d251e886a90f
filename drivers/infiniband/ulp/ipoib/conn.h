/* SPDX-License-Identifier: GPL-2.0 */
/* A connection, as conn.c and handshake.c share it. */
#ifndef IPOIB_CONN_H
#define IPOIB_CONN_H

#include <rdma/ib_cm.h>

#include "conn_state.h"
#include "ipoib.h"

/**
 * struct ipoib_conn - a reliable connection to one interface of a peer
 * @peer: That interface's address without its flags, if we asked.
 * @link: Our interface.
 * @state: Changed under conns.mutex and the transmit lock.
 * @facts: Bits of &enum ipoib_conn_fact. Changed under conns.lock.
 * @mtu: The longest packet that both ends take, with struct ipoib_encap.
 * @idle: Sweeps since the last packet. A lost update moves its end by a sweep.
 * @retry_at: When RESTING may end.
 * @failures: How many attempts to reach @peer failed just before this one.
 * @sq: The queue pair, with a send ring if we asked.
 * @backlog: Packets that wait for OPEN. Under the transmit lock.
 * @path: The path on which we asked.
 * @id: The CM's side of it.
 * @node: In conns.table, unless PASSIVE or DROPPED.
 * @entry: In conns.all, once the worker has seen it.
 * @news: In conns.news, while it has facts that the worker has not seen.
 * @rcu: The table's resizing may look at it after its removal.
 */
struct ipoib_conn {
	struct ipoib_addr peer;
	struct ipoib_link *link;
	enum ipoib_conn_state state;
	unsigned int facts;
	u32 mtu;
	unsigned int idle;
	unsigned long retry_at;
	unsigned int failures;
	struct ipoib_sq sq;
	struct sk_buff_head backlog;
	struct sa_path_rec path;
	struct ib_cm_id *id;
	struct rhash_head node;
	struct list_head entry;
	struct list_head news;
	struct rcu_head rcu;
};

static inline bool ipoib_conn_is(const struct ipoib_conn *conn, unsigned int facts)
{
	return READ_ONCE(conn->facts) & facts;
}

static inline bool ipoib_conn_keeps_failing(const struct ipoib_conn *conn)
{
	return conn->failures >= 2;
}

/* conn.c */
struct ipoib_conn *ipoib_conn_alloc(struct ipoib_link *link, bool passive, gfp_t gfp);
void ipoib_conn_note(struct ipoib_conn *conn, unsigned int facts);

/* handshake.c */
struct ib_cm_id *ipoib_handshake_listen(struct ipoib_link *link);
int ipoib_handshake_ask(struct ipoib_conn *conn);
int ipoib_handshake_finish(struct ipoib_conn *conn);
int ipoib_handshake_accept(struct ipoib_conn *conn);
void ipoib_handshake_hang_up(struct ipoib_conn *conn);
void ipoib_handshake_release(struct ipoib_conn *conn);

#endif
