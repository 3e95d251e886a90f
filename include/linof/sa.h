/* SPDX-License-Identifier: GPL-2.0 */
/*
 * ib_sa: paths from the subnet administrator (SA).
 *
 * Describe the path in a struct linof_sa_query, then either block in
 * linof_sa_get_path() or start a struct linof_sa_lookup. The answer is the
 * kernel's struct sa_path_rec, ready for ib_init_ah_attr_from_path() or for a
 * connection request. Equal queries in flight share one request to the SA, and
 * answers are cached. Failures are not.
 *
 * A port's cache is emptied when the port goes down or its LID, P_Keys, GIDs or
 * subnet manager change, and paths to a GID are dropped when the SA reports
 * that GID in or out of service. Nothing reports a peer's change of LID, so
 * call linof_sa_forget_path() whenever a path did not work.
 *
 * A path to another subnet has the LID of this subnet's router and a hop limit
 * above 1. Every report drops all such paths, since its GID may be a router's.
 *
 * There is nothing to register. ib_sa knows a device before the modules that
 * depend on it do, and forgets it after them; cancel your lookups and remove
 * your watchers before your own remove callback returns.
 *
 * Join multicast groups with ib_core's ib_sa_join_multicast(). The SA keeps one
 * membership per port, so all users of a port must share one table.
 */
#ifndef LINOF_SA_H
#define LINOF_SA_H

#include <linux/list.h>
#include <linux/workqueue.h>
#include <rdma/ib_sa.h>

/**
 * struct linof_sa_query - which path is wanted; always a reversible one
 * @device: the local adapter
 * @port: its port, from 1
 * @sgid: a GID of that port
 * @dgid: the destination
 * @service_id: the service to be reached, for the SA's QoS policy; 0 for none
 * @pkey: the partition; 0 lets the SA choose
 * @traffic_class: the traffic class; 0 lets the SA choose
 */
struct linof_sa_query {
	struct ib_device *device;
	u32 port;
	union ib_gid sgid;
	union ib_gid dgid;
	u64 service_id;
	u16 pkey;
	u8 traffic_class;
};

struct linof_sa_lookup;

/**
 * typedef linof_sa_done_fn - receives the outcome of a lookup
 * @lookup: the lookup, idle again; the function may restart it or free it
 * @status: 0, or an error as for linof_sa_get_path()
 * @path: the path, valid until the function returns; NULL on error
 *
 * Runs on a WQ_MEM_RECLAIM workqueue with no lock held. It may sleep, but must
 * not wait for another lookup.
 */
typedef void (*linof_sa_done_fn)(struct linof_sa_lookup *lookup, int status,
				 const struct sa_path_rec *path);

/**
 * struct linof_sa_lookup - an asynchronous lookup; embed it in your own object
 * @query: what the last linof_sa_lookup_start() asked for; read-only
 */
struct linof_sa_lookup {
	struct linof_sa_query query;
	/* private: */
	linof_sa_done_fn done;
	struct work_struct work;
	struct list_head link;
	struct sa_path_rec path;
	int status;
	unsigned int cancellers;
	u8 state;
};

/**
 * linof_sa_lookup_init() - prepare a lookup, once
 * @lookup: the lookup
 * @done: called once for each start that is not cancelled
 */
void linof_sa_lookup_init(struct linof_sa_lookup *lookup, linof_sa_done_fn done);

/**
 * linof_sa_lookup_start() - look a path up without waiting
 * @lookup: the lookup
 * @query: the path wanted; copied
 *
 * Every outcome, a cached path included, arrives through the lookup's callback,
 * and never from inside this call.
 *
 * Context: Any, also under a spinlock. Allocates nothing.
 * Return: true if it started, false if the lookup is still in progress (it then
 * carries on with its earlier query).
 */
bool linof_sa_lookup_start(struct linof_sa_lookup *lookup,
			   const struct linof_sa_query *query);

/**
 * linof_sa_lookup_cancel() - stop a lookup and wait for its callback to end
 * @lookup: the lookup, in progress or idle
 *
 * On return the callback is not running and will not run, even if it restarted
 * the lookup meanwhile. The lookup may be freed or started again.
 *
 * Context: Sleeps, but does not wait for the SA. Not from the lookup's own
 * callback, nor under a lock that the callback takes.
 */
void linof_sa_lookup_cancel(struct linof_sa_lookup *lookup);

/**
 * linof_sa_get_path() - look a path up and wait for it
 * @query: the path wanted
 * @path: receives the path
 *
 * Context: Sleeps, for some seconds if the SA is silent. Safe on the I/O path.
 * Return: 0, or one of these, which linof_sa_strerror() puts into words:
 * * -EHOSTUNREACH - the SA knows no such path
 * * -ENETUNREACH  - the destination is in another subnet, and no router leads there
 * * -ENETDOWN     - the port is not active
 * * -ETIMEDOUT    - the SA did not answer
 * * -EBUSY        - the SA stayed busy, or too many queries are in flight
 * * -EINVAL       - the SA refused the query
 * * -EPROTO       - the SA's answer made no sense
 * * -ENODEV       - the port is gone, or is not an InfiniBand port
 * * -EINTR        - the caller was killed
 * * -ENOMEM, or an error from the adapter
 */
int linof_sa_get_path(const struct linof_sa_query *query, struct sa_path_rec *path);

/**
 * linof_sa_forget_path() - say that a path did not work
 * @query: the query that gave the path
 *
 * Drops every cached path from the query's port to its destination, so that the
 * next lookup asks the SA.
 *
 * Context: Any, also under a spinlock.
 */
void linof_sa_forget_path(const struct linof_sa_query *query);

/**
 * linof_sa_strerror() - explain a failed lookup
 * @status: the lookup's error
 *
 * Return: a constant phrase to follow "no path to GID: " in a message.
 */
const char *linof_sa_strerror(int status);

/**
 * struct linof_sa_watcher - hears of ports that join or leave the subnet
 * @device: the local adapter
 * @port: its port
 * @gid_changed: the SA reported @gid in or out of service, so a path to it that
 *	you hold may be stale. The cache has dropped it already. @gid has the
 *	subnet's prefix, also if you asked by the link-local one. May sleep and
 *	start lookups; must not wait for one, nor add or remove a watcher.
 *
 * Reports are a hint: they can be lost, and they begin with the port's first
 * lookup.
 */
struct linof_sa_watcher {
	struct ib_device *device;
	u32 port;
	void (*gid_changed)(struct linof_sa_watcher *watcher, const union ib_gid *gid);
	/* private: */
	struct list_head link;
};

/**
 * linof_sa_watch() - add a watcher
 * @watcher: with its public members filled in
 *
 * Context: Sleeps. Not under a lock that any watcher's callback takes.
 */
void linof_sa_watch(struct linof_sa_watcher *watcher);

/**
 * linof_sa_unwatch() - remove a watcher and wait for its callback to end
 * @watcher: one that was added
 *
 * Context: Sleeps. Not under a lock that any watcher's callback takes.
 */
void linof_sa_unwatch(struct linof_sa_watcher *watcher);

#endif /* LINOF_SA_H */
