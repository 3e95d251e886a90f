// SPDX-License-Identifier: GPL-2.0
/*
 * The table of destinations, keyed by GID, and what paths and groups have in
 * common: an address handle, and a bounded backlog while there is none.
 *
 * Whoever holds the transmit lock may add one. Only the holder of the mutex
 * removes one: first from the table, so that no packet finds it, then from the
 * SA, which waits for its callbacks, and only then from memory.
 */
#include <linux/rhashtable.h>

#include "ipoib.h"

#define IPOIB_MAX_DESTS		16384
#define IPOIB_MAX_BACKLOG	64
/* Beyond this total a destination keeps only a few, so dead ones starve nobody. */
#define IPOIB_TOTAL_BACKLOG	1024
#define IPOIB_MIN_BACKLOG	2
#define IPOIB_SWEEP_INTERVAL	(30 * HZ)
/* A peer can name any GID in an ARP request, so failed paths must not pile up. */
#define IPOIB_MISSES_PER_PURGE	1024

static const struct rhashtable_params table_params = {
	.key_offset = offsetof(struct ipoib_dest, gid),
	.key_len = sizeof(union ib_gid),
	.head_offset = offsetof(struct ipoib_dest, node),
	.automatic_shrinking = true,
};

struct ipoib_dest *ipoib_dest_find(struct ipoib_link *link, const union ib_gid *gid)
{
	ipoib_assert_tx_locked(link);
	return rhashtable_lookup_fast(&link->dests.table, gid, table_params);
}

/* Finds or adds a destination in an open table. */
struct ipoib_dest *ipoib_dest_get(struct ipoib_link *link, const union ib_gid *gid)
{
	struct ipoib_dest *dest = ipoib_dest_find(link, gid);
	struct ipoib_dests *dests = &link->dests;

	if (likely(dest))
		return dest;
	if (++dests->misses % IPOIB_MISSES_PER_PURGE == 0)
		ipoib_link_raise(link, IPOIB_EVENT_CROWDED);
	if (dests->count == IPOIB_MAX_DESTS) {
		ipoib_warn(link, "%d peers and groups are in use, which is the limit; %pI6c must wait\n",
			   IPOIB_MAX_DESTS, gid);
		return NULL;
	}

	dest = ipoib_gid_is_group(gid) ? ipoib_group_alloc(link) : ipoib_path_alloc();
	if (!dest)
		return NULL;
	dest->gid = *gid;
	dest->link = link;
	__skb_queue_head_init(&dest->backlog);
	if (rhashtable_insert_fast(&dests->table, &dest->node, table_params)) {
		kfree(dest);
		return NULL;
	}
	list_add_tail(&dest->entry, &dests->fresh);
	dests->count++;
	return dest;
}

/* Keeps a packet for a destination or a connection that is not ready, or drops it. */
void ipoib_backlog_add(struct ipoib_link *link, struct sk_buff_head *backlog, struct sk_buff *skb)
{
	bool scarce = link->dests.backlog >= IPOIB_TOTAL_BACKLOG;

	if (skb_queue_len(backlog) >= (scarce ? IPOIB_MIN_BACKLOG : IPOIB_MAX_BACKLOG)) {
		ipoib_tx_drop(skb, &link->tx.stats.backlog_full);
		return;
	}
	/* A socket must not stall on one peer while it has others to talk to. */
	skb_orphan(skb);
	__skb_queue_tail(backlog, skb);
	link->dests.backlog++;
}

void ipoib_backlog_drop(struct ipoib_link *link, struct sk_buff_head *backlog)
{
	link->dests.backlog -= skb_queue_len(backlog);
	link->tx.stats.unreachable += skb_queue_len(backlog);
	__skb_queue_purge(backlog);
}

/* Sends @backlog anew. What the rings have no room for is left in @rest. */
void ipoib_backlog_send(struct ipoib_link *link, struct sk_buff_head *backlog,
			struct sk_buff_head *rest)
{
	struct sk_buff *skb;

	__skb_queue_head_init(rest);
	link->dests.backlog -= skb_queue_len(backlog);
	skb_queue_splice_init(backlog, rest);
	while (ipoib_tx_has_room(&link->tx) && (skb = __skb_dequeue(rest)))
		ipoib_dest_send(link, skb);
	ipoib_tx_flush(link);
}

/* Without the transmit lock: @rest queues up with everyone else's packets. */
void ipoib_backlog_requeue(struct sk_buff_head *rest)
{
	struct sk_buff *skb;

	while ((skb = __skb_dequeue(rest)))
		dev_queue_xmit(skb);
}

/* Sends, keeps or drops a packet whose link header has been checked. */
void ipoib_dest_send(struct ipoib_link *link, struct sk_buff *skb)
{
	union ib_gid gid = ((const struct ipoib_header *)skb->data)->to.gid;
	struct ipoib_dest *dest = link->dests.last;
	bool group = ipoib_gid_is_group(&gid);

	if (group)
		ipoib_mgid_set_pkey(&gid, link->pkey);
	if (!dest || !ipoib_gid_equal(&dest->gid, &gid)) {
		dest = link->dests.open ? ipoib_dest_get(link, &gid) : NULL;
		link->dests.last = dest;
	}
	if (unlikely(!dest || !(group ? ipoib_group_use(dest) : ipoib_path_use(dest, skb)))) {
		ipoib_tx_drop(skb, &link->tx.stats.unreachable);
		return;
	}

	dest->idle = 0;
	if (unlikely(!dest->ah))
		ipoib_backlog_add(link, &dest->backlog, skb);
	else if (!link->connected || group || !ipoib_conn_send(dest, skb))
		ipoib_tx_add(link, skb, dest->ah);
}

static void replace_ah(struct ipoib_dest *dest, struct ipoib_ah *ah)
{
	if (dest->ah)
		ipoib_tx_retire_ah(dest->link, dest->ah);
	dest->ah = ah;
}

/* Routes @dest by @attr, which it consumes, and sends the backlog. Sleeps. */
int ipoib_dest_resolved(struct ipoib_dest *dest, struct rdma_ah_attr *attr)
{
	struct ib_ah *handle = rdma_create_ah(dest->link->pd, attr, RDMA_CREATE_AH_SLEEPABLE);
	struct ipoib_link *link = dest->link;
	struct sk_buff_head rest;
	struct ipoib_ah *ah;

	rdma_destroy_ah_attr(attr);
	if (IS_ERR(handle))
		return PTR_ERR(handle);
	ah = kmalloc(sizeof(*ah), GFP_NOIO);
	if (!ah) {
		rdma_destroy_ah(handle, RDMA_DESTROY_AH_SLEEPABLE);
		return -ENOMEM;
	}
	ah->ah = handle;

	ipoib_tx_lock(link);
	replace_ah(dest, ah);
	ipoib_backlog_send(link, &dest->backlog, &rest);
	ipoib_tx_unlock(link);
	ipoib_backlog_requeue(&rest);
	return 0;
}

/* Drops the backlog, and the route too unless it may still be good. */
void ipoib_dest_unresolved(struct ipoib_dest *dest, bool keep_route)
{
	struct ipoib_link *link = dest->link;

	ipoib_tx_lock(link);
	if (!keep_route)
		replace_ah(dest, NULL);
	ipoib_backlog_drop(link, &dest->backlog);
	ipoib_tx_unlock(link);
}

static void adopt_fresh(struct ipoib_link *link)
{
	struct ipoib_dests *dests = &link->dests;
	struct ipoib_dest *dest, *next;

	ipoib_tx_lock(link);
	list_for_each_entry_safe(dest, next, &dests->fresh, entry)
		list_move_tail(&dest->entry,
			       ipoib_gid_is_group(&dest->gid) ? &dests->groups : &dests->paths);
	ipoib_tx_unlock(link);
}

static bool expired(struct ipoib_dest *dest)
{
	if (!dest->link->dests.open)
		return true;
	if (ipoib_gid_is_group(&dest->gid))
		return ipoib_group_expired(dest);
	return ipoib_path_expired(dest);
}

static bool unpublish_if_expired(struct ipoib_dest *dest, bool sweep)
{
	struct ipoib_link *link = dest->link;
	bool gone;

	ipoib_tx_lock(link);
	dest->idle += sweep;
	gone = expired(dest);
	if (gone) {
		rhashtable_remove_fast(&link->dests.table, &dest->node, table_params);
		link->dests.count--;
		link->dests.last = NULL;
	}
	ipoib_tx_unlock(link);
	return gone;
}

static void remove_expired(struct list_head *list, bool sweep)
{
	struct ipoib_dest *dest, *next;

	list_for_each_entry_safe(dest, next, list, entry) {
		cond_resched();
		if (!unpublish_if_expired(dest, sweep))
			continue;
		if (ipoib_gid_is_group(&dest->gid))
			ipoib_group_release(dest);
		else
			ipoib_path_release(dest);
		ipoib_dest_unresolved(dest, false);
		list_del(&dest->entry);
		/* The table's resizing may still be looking at it. */
		kfree_rcu(dest, rcu);
	}
}

/* Adds the groups that the interface listens to, as far as memory allows. */
static void add_wanted_groups(struct ipoib_link *link)
{
	ipoib_tx_lock(link);
	ipoib_dest_get(link, &link->broadcast.mgid);
	ipoib_tx_unlock(link);

	netif_addr_lock_bh(link->dev);
	ipoib_groups_sync(link->dev);
	netif_addr_unlock_bh(link->dev);
}

/* The worker's part. Returns the time until it is needed again. */
unsigned long ipoib_dests_work(struct ipoib_link *link)
{
	struct ipoib_dests *dests = &link->dests;
	unsigned long now = jiffies, delay;
	struct ipoib_dest *dest;
	bool sweep;

	guard(mutex)(&dests->mutex);
	if (!dests->open)
		return IPOIB_NEVER;

	sweep = time_after_eq(now, dests->sweep_at);
	if (sweep) {
		dests->sweep_at = now + IPOIB_SWEEP_INTERVAL;
		add_wanted_groups(link);
	}
	adopt_fresh(link);
	if (test_and_clear_bit(IPOIB_EVENT_CROWDED, &link->events) || sweep)
		remove_expired(&dests->paths, sweep);
	remove_expired(&dests->groups, sweep);

	delay = dests->sweep_at - now;
	list_for_each_entry(dest, &dests->groups, entry)
		delay = min(delay, ipoib_group_work(dest));
	return delay;
}

static void set_open(struct ipoib_link *link, bool open)
{
	lockdep_assert_held(&link->dests.mutex);
	ipoib_tx_lock(link);
	link->dests.open = open;
	link->dests.last = NULL;
	ipoib_tx_unlock(link);
}

/* Called by the worker, which goes on to sweep, and so to join the groups. */
void ipoib_dests_open(struct ipoib_link *link)
{
	guard(mutex)(&link->dests.mutex);
	link->dests.sweep_at = jiffies;
	set_open(link, true);
	linof_sa_watch(&link->dests.watcher);
}

/* Afterwards nothing adds to the send ring, and every address handle is retired. */
void ipoib_dests_close(struct ipoib_link *link)
{
	guard(mutex)(&link->dests.mutex);
	linof_sa_unwatch(&link->dests.watcher);
	set_open(link, false);
	/* First, as the rest is slow with many peers. Only the mutex's holder turns it on. */
	netif_carrier_off(link->dev);

	netif_addr_lock_bh(link->dev);
	__dev_mc_unsync(link->dev, NULL);
	netif_addr_unlock_bh(link->dev);

	adopt_fresh(link);
	remove_expired(&link->dests.paths, false);
	remove_expired(&link->dests.groups, false);
}

int ipoib_dests_init(struct ipoib_link *link)
{
	struct ipoib_dests *dests = &link->dests;

	mutex_init(&dests->mutex);
	INIT_LIST_HEAD(&dests->fresh);
	INIT_LIST_HEAD(&dests->paths);
	INIT_LIST_HEAD(&dests->groups);
	dests->watcher.device = link->device;
	dests->watcher.port = link->port_num;
	dests->watcher.gid_changed = ipoib_path_gid_changed;
	return rhashtable_init(&dests->table, &table_params);
}

void ipoib_dests_cleanup(struct ipoib_link *link)
{
	rhashtable_destroy(&link->dests.table);
	mutex_destroy(&link->dests.mutex);
}
