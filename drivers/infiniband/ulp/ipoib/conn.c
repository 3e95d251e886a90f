// SPDX-License-Identifier: GPL-2.0
/*
 * Connections. In connected mode a packet for a peer that takes connections
 * starts one, and we send only on those that we asked for. Peers' requests are
 * accepted in either mode, so a change of mode is nothing that they must hear of.
 *
 * Senders, the poll and callbacks add facts. The worker moves each connection
 * to the state that its facts call for, and alone frees one.
 */
#include <linux/module.h>
#include <linux/rhashtable.h>

#include "conn.h"

/* Of each kind, so that peers cannot use up ours. */
#define IPOIB_MAX_CONNS		4096
#define IPOIB_REST		(HZ / 2)
#define IPOIB_REST_REFUSED	(30 * HZ)

#define IPOIB_IDLE_SECS		120
#define IPOIB_IDLE_SWEEPS	4
/* The end that sends should close first: the other cannot know what is on its way. */
#define IPOIB_PASSIVE_SWEEPS	(4 * IPOIB_IDLE_SWEEPS)

static unsigned short connection_idle_secs = IPOIB_IDLE_SECS;
module_param(connection_idle_secs, ushort, 0644);
MODULE_PARM_DESC(connection_idle_secs, "Close a connection after this many seconds without a packet (0: never)");

static const struct rhashtable_params table_params = {
	.key_offset = offsetof(struct ipoib_conn, peer),
	.key_len = sizeof(struct ipoib_addr),
	.head_offset = offsetof(struct ipoib_conn, node),
	.automatic_shrinking = true,
};

static atomic_t *count_of(struct ipoib_link *link, bool passive)
{
	return passive ? &link->conns.accepted : &link->conns.requested;
}

/* The worker learns of it by the first ipoib_conn_note(). */
struct ipoib_conn *ipoib_conn_alloc(struct ipoib_link *link, bool passive, gfp_t gfp)
{
	struct ipoib_conn *conn;

	if (!atomic_add_unless(count_of(link, passive), 1, IPOIB_MAX_CONNS)) {
		ipoib_warn(link, "%d connections %s peers are in use, which is the limit\n",
			   IPOIB_MAX_CONNS, passive ? "from" : "to");
		return NULL;
	}
	conn = kzalloc(sizeof(*conn), gfp | __GFP_NOWARN);
	if (!conn) {
		atomic_dec(count_of(link, passive));
		return NULL;
	}
	conn->link = link;
	conn->facts = passive ? IPOIB_CONN_PASSIVE : 0;
	__skb_queue_head_init(&conn->backlog);
	INIT_LIST_HEAD(&conn->entry);
	INIT_LIST_HEAD(&conn->news);
	return conn;
}

static void free_conn(struct ipoib_conn *conn)
{
	scoped_guard(spinlock_irqsave, &conn->link->conns.lock)
		list_del(&conn->news);
	list_del(&conn->entry);
	atomic_dec(count_of(conn->link, ipoib_conn_is(conn, IPOIB_CONN_PASSIVE)));
	kfree_rcu(conn, rcu);
}

/* Any context. */
void ipoib_conn_note(struct ipoib_conn *conn, unsigned int facts)
{
	struct ipoib_link *link = conn->link;

	scoped_guard(spinlock_irqsave, &link->conns.lock) {
		/* Pairs with next_state(). */
		smp_store_release(&conn->facts, conn->facts | facts);
		list_move_tail(&conn->news, &link->conns.news);
	}
	ipoib_link_raise(link, IPOIB_EVENT_CONNS);
}

/* The next packet for the peer starts another connection. */
static void drop(struct ipoib_conn *conn)
{
	ipoib_assert_tx_locked(conn->link);
	if (ipoib_conn_is(conn, IPOIB_CONN_DROPPED))
		return;
	if (!ipoib_conn_is(conn, IPOIB_CONN_PASSIVE))
		rhashtable_remove_fast(&conn->link->conns.table, &conn->node, table_params);
	ipoib_conn_note(conn, IPOIB_CONN_DROPPED);
}

static void count_failure(struct ipoib_conn *conn)
{
	conn->link->tx.stats.connection_failures++;
	/* The peer may have another LID by now. */
	ipoib_path_doubt(conn->link, &conn->path.dgid);
}

/* A request on a connection's ring has failed. Under the transmit lock. */
void ipoib_conn_broken(struct ipoib_sq *sq, const char *why)
{
	struct ipoib_conn *conn = container_of(sq, struct ipoib_conn, sq);

	if (ipoib_conn_is(conn, IPOIB_CONN_DROPPED))
		return;
	netdev_dbg(conn->link->dev, "connection to %pI6c broke: %s\n", &conn->path.dgid, why);
	count_failure(conn);
	drop(conn);
}

void ipoib_conn_received(const struct ib_wc *wc)
{
	struct ipoib_conn *conn = wc->qp->qp_context;

	WRITE_ONCE(conn->idle, 0);
}

static bool outdated(struct ipoib_conn *conn, struct sa_path_rec *path)
{
	if (conn->state == IPOIB_CONN_RESTING && time_after_eq(jiffies, conn->retry_at))
		return true;
	return sa_path_get_dlid(&conn->path) != sa_path_get_dlid(path) ||
	       sa_path_get_slid(&conn->path) != sa_path_get_slid(path);
}

static struct ipoib_conn *find_or_start(struct ipoib_dest *dest, u32 qpn)
{
	/* The table hashes it word by word. */
	struct ipoib_addr __aligned(4) peer;
	struct sa_path_rec *path = ipoib_path_record(dest);
	struct rhashtable *table = &dest->link->conns.table;
	unsigned int failures = 0;
	struct ipoib_conn *conn;

	peer = ipoib_addr_make(qpn, &dest->gid);
	conn = rhashtable_lookup_fast(table, &peer, table_params);
	if (likely(conn && !outdated(conn, path)))
		return conn;
	if (conn) {
		failures = conn->state == IPOIB_CONN_RESTING ? conn->failures + 1 : 0;
		drop(conn);
	}

	conn = ipoib_conn_alloc(dest->link, false, GFP_ATOMIC);
	if (!conn)
		return NULL;
	conn->peer = peer;
	conn->path = *path;
	conn->failures = failures;
	if (rhashtable_insert_fast(table, &conn->node, table_params)) {
		free_conn(conn);
		return NULL;
	}
	ipoib_conn_note(conn, 0);
	return conn;
}

/* Offloads are off in connected mode, but a packet may date from before it. */
static bool suits_a_connection(struct sk_buff *skb)
{
	const struct ipoib_addr *to = (const void *)skb->data;

	return ipoib_addr_takes_connections(to) && !ipoib_is_neighbour_message(skb) &&
	       !skb_is_gso(skb) && (skb->ip_summed != CHECKSUM_PARTIAL || !skb_checksum_help(skb));
}

/*
 * Sends, keeps or drops a packet for a resolved path. Returns false if it is
 * to go as a datagram, as all do that fit one while there is no connection.
 */
bool ipoib_conn_send(struct ipoib_dest *dest, struct sk_buff *skb)
{
	u32 length = skb->len - sizeof(struct ipoib_addr);
	struct ipoib_link *link = dest->link;
	struct ipoib_conn *conn;

	if (!link->tx.running || !suits_a_connection(skb))
		return false;
	conn = find_or_start(dest, ipoib_addr_qpn((const struct ipoib_addr *)skb->data));
	if (unlikely(!conn))
		return false;

	WRITE_ONCE(conn->idle, 0);
	if (likely(conn->state == IPOIB_CONN_OPEN && length <= conn->mtu)) {
		ipoib_tx_add_connected(link, skb, &conn->sq);
		return true;
	}
	if (length <= link->mtu ? skb_queue_empty(&conn->backlog) :
				  ipoib_conn_is(conn, IPOIB_CONN_REFUSED))
		return false;

	if (conn->state < IPOIB_CONN_OPEN)
		ipoib_backlog_add(link, &conn->backlog, skb);
	else if (conn->state == IPOIB_CONN_OPEN)
		ipoib_oversize(link, skb, max(conn->mtu, link->mtu));
	else	/* A passing failure must not lower the path MTU for minutes. */
		ipoib_tx_drop(skb, &link->tx.stats.unreachable);
	return true;
}

/* Does what @state needs. A failure becomes a fact, and leads on from there. */
static int prepare(struct ipoib_conn *conn, enum ipoib_conn_state state)
{
	switch (state) {
	case IPOIB_CONN_ASKING:
		return ipoib_handshake_ask(conn);
	case IPOIB_CONN_OPEN:
		return ipoib_conn_is(conn, IPOIB_CONN_PASSIVE) ? ipoib_handshake_accept(conn) :
								 ipoib_handshake_finish(conn);
	case IPOIB_CONN_FLUSHING:
		ipoib_handshake_hang_up(conn);
		return 0;
	case IPOIB_CONN_RESTING:
		ipoib_handshake_release(conn);
		return 0;
	default:
		return 0;
	}
}

/* Lets senders see @state, and sends what waited for it by whichever way is open. */
static void publish(struct ipoib_conn *conn, enum ipoib_conn_state state, bool failed)
{
	struct ipoib_link *link = conn->link;
	struct sk_buff_head rest;

	ipoib_tx_lock(link);
	if (state == IPOIB_CONN_RESTING && !ipoib_conn_is(conn, IPOIB_CONN_DROPPED)) {
		count_failure(conn);
		conn->retry_at = jiffies + (ipoib_conn_is(conn, IPOIB_CONN_REFUSED) ?
					    IPOIB_REST_REFUSED : IPOIB_REST);
	} else if (state == IPOIB_CONN_OPEN && failed) {
		count_failure(conn);
		drop(conn);
		/* These packets would start the next connection, and that one the next. */
		ipoib_backlog_drop(link, &conn->backlog);
	} else if (state == IPOIB_CONN_OPEN) {
		link->tx.stats.connections_made++;
	} else if (state == IPOIB_CONN_FLUSHING) {
		/* The event of an error may come before its completion. */
		if (READ_ONCE(conn->facts) == (IPOIB_CONN_REPLIED | IPOIB_CONN_FLUSHED))
			count_failure(conn);
		drop(conn);
	}
	conn->state = state;
	WRITE_ONCE(conn->idle, 0);
	ipoib_backlog_send(link, &conn->backlog, &rest);
	ipoib_tx_unlock(link);
	ipoib_backlog_requeue(&rest);
}

static enum ipoib_conn_state next_state(struct ipoib_conn *conn)
{
	/* Pairs with ipoib_conn_note(): what a fact is about is read after the fact. */
	return ipoib_conn_next(conn->state, smp_load_acquire(&conn->facts));
}

static void settle(struct ipoib_conn *conn)
{
	enum ipoib_conn_state next;

	while ((next = next_state(conn)) != conn->state) {
		int err = prepare(conn, next);

		if (next == IPOIB_CONN_GONE) {
			free_conn(conn);
			return;
		}
		if (err) {
			ipoib_warn(conn->link, "cannot set up a connection with %pI6c: %pe\n",
				   &conn->path.dgid, ERR_PTR(err));
			ipoib_conn_note(conn, ipoib_conn_keeps_failing(conn) ?
					IPOIB_CONN_FAILED | IPOIB_CONN_REFUSED : IPOIB_CONN_FAILED);
		}
		publish(conn, next, err);
		if (next == IPOIB_CONN_DRAINING)
			list_move_tail(&conn->entry, &conn->link->conns.to_drain);
	}
}

static struct ipoib_conn *take_news(struct ipoib_conns *conns)
{
	struct ipoib_conn *conn;

	spin_lock_irq(&conns->lock);
	conn = list_first_entry_or_null(&conns->news, struct ipoib_conn, news);
	if (conn)
		list_del_init(&conn->news);
	spin_unlock_irq(&conns->lock);
	if (conn && list_empty(&conn->entry))
		list_add_tail(&conn->entry, &conns->all);
	return conn;
}

/*
 * The poll has passed whatever was in the completion queue once it has found
 * the queue empty, or has taken as much as the queue holds. The worker sets
 * @owed only while it is zero, and the poll only while it is not.
 */
void ipoib_conns_polled(struct ipoib_link *link, int owed, int taken, bool emptied)
{
	owed = emptied ? 0 : max(owed - taken, 0);
	/* Pairs with drain(): the poll is done with those completions' connections. */
	smp_store_release(&link->conns.owed, owed);
	if (!owed)
		ipoib_link_raise(link, IPOIB_EVENT_CONNS);
}

static void drain(struct ipoib_link *link)
{
	struct ipoib_conns *conns = &link->conns;
	struct ipoib_conn *conn;

	/* Pairs with ipoib_conns_polled(). */
	if (smp_load_acquire(&conns->owed))
		return;
	list_for_each_entry(conn, &conns->draining, entry)
		ipoib_conn_note(conn, IPOIB_CONN_DRAINED);
	list_splice_init(&conns->draining, &conns->all);
	if (list_empty(&conns->to_drain))
		return;

	list_splice_init(&conns->to_drain, &conns->draining);
	/* Pairs with poll(), which looks at the queue only afterwards. */
	smp_store_release(&conns->owed, link->recv_cq->cqe);
	local_bh_disable();
	napi_schedule(&link->napi);
	local_bh_enable();
}

static void age(struct ipoib_conn *conn)
{
	bool passive = ipoib_conn_is(conn, IPOIB_CONN_PASSIVE);
	unsigned int idle;

	ipoib_tx_lock(conn->link);
	idle = READ_ONCE(conn->idle) + 1;
	WRITE_ONCE(conn->idle, idle);
	if (idle > (passive ? IPOIB_PASSIVE_SWEEPS : IPOIB_IDLE_SWEEPS) &&
	    (READ_ONCE(connection_idle_secs) || conn->state == IPOIB_CONN_RESTING))
		drop(conn);
	ipoib_tx_unlock(conn->link);

	/* A queue pair that never got as far as receiving may raise no event. */
	if (conn->state == IPOIB_CONN_FLUSHING && idle > IPOIB_IDLE_SWEEPS)
		ipoib_conn_note(conn, IPOIB_CONN_FLUSHED);
}

static unsigned long sweep(struct ipoib_conns *conns)
{
	unsigned long secs = READ_ONCE(connection_idle_secs) ?: IPOIB_IDLE_SECS;
	unsigned long interval = secs * HZ / IPOIB_IDLE_SWEEPS;
	unsigned long since = jiffies - conns->swept_at;
	struct ipoib_conn *conn;

	if (list_empty(&conns->all))
		return IPOIB_NEVER;
	if (since < interval)
		return interval - since;

	conns->swept_at = jiffies;
	list_for_each_entry(conn, &conns->all, entry) {
		age(conn);
		cond_resched();
	}
	return interval;
}

/* The worker's part. Returns the time until it is needed again. */
unsigned long ipoib_conns_work(struct ipoib_link *link)
{
	struct ipoib_conns *conns = &link->conns;
	struct ipoib_conn *conn;

	guard(mutex)(&conns->mutex);
	if (!conns->listener)
		return IPOIB_NEVER;

	/* A few at a time, so that a flood of requests holds up nothing else. */
	for (int i = 0; i < NAPI_POLL_WEIGHT && (conn = take_news(conns)); i++)
		settle(conn);
	if (!list_empty(&conns->news))
		ipoib_link_raise(link, IPOIB_EVENT_CONNS);
	ipoib_oversize_work(link);

	drain(link);
	return sweep(conns);
}

int ipoib_conns_start(struct ipoib_link *link)
{
	struct ib_cm_id *listener;

	if (!link->conns.mtu)
		return 0;

	guard(mutex)(&link->conns.mutex);
	listener = ipoib_handshake_listen(link);
	if (IS_ERR(listener))
		return PTR_ERR(listener);
	link->conns.listener = listener;
	return 0;
}

/* Sending and the poll have stopped. Nothing is drained, since the shared ring goes too. */
void ipoib_conns_stop(struct ipoib_link *link)
{
	struct ipoib_conns *conns = &link->conns;
	struct ipoib_conn *conn, *next;

	guard(mutex)(&conns->mutex);
	if (!conns->listener)
		return;
	ib_destroy_cm_id(conns->listener);
	conns->listener = NULL;

	while (take_news(conns))
		;
	list_splice_init(&conns->to_drain, &conns->all);
	list_splice_init(&conns->draining, &conns->all);
	conns->owed = 0;
	list_for_each_entry_safe(conn, next, &conns->all, entry) {
		/* This drops it, and its backlog has nowhere to go. */
		publish(conn, IPOIB_CONN_FLUSHING, false);
		ipoib_handshake_release(conn);
		free_conn(conn);
	}
	ipoib_shared_rx_stop(link);
	skb_queue_purge(&conns->oversize);
}

int ipoib_conns_init(struct ipoib_link *link)
{
	struct ipoib_conns *conns = &link->conns;

	conns->mtu = ipoib_shared_rx_mtu(link->device);
	mutex_init(&conns->mutex);
	spin_lock_init(&conns->lock);
	INIT_LIST_HEAD(&conns->news);
	INIT_LIST_HEAD(&conns->all);
	INIT_LIST_HEAD(&conns->to_drain);
	INIT_LIST_HEAD(&conns->draining);
	skb_queue_head_init(&conns->oversize);
	return rhashtable_init(&conns->table, &table_params);
}

void ipoib_conns_cleanup(struct ipoib_link *link)
{
	rhashtable_destroy(&link->conns.table);
	mutex_destroy(&link->conns.mutex);
}
