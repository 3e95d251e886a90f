/* SPDX-License-Identifier: GPL-2.0 */
/* What the SA client keeps for each port, and the calls between its parts. */
#ifndef SA_PORT_H
#define SA_PORT_H

#include <linux/completion.h>
#include <linux/kfifo.h>
#include <linux/spinlock.h>
#include <linof/mad.h>
#include <linof/pnp.h>

#include "cache.h"

/* docs/sa.md explains each. */
enum sa_counter {
	SA_LOOKUPS,
	SA_CACHE_HITS,
	SA_COALESCED,
	SA_QUERIES,
	SA_QUERIES_FAILED,
	SA_PATHS_DROPPED,
	SA_SUBSCRIPTIONS,
	SA_SUBSCRIPTIONS_FAILED,
	SA_REPORTS,
	SA_REPORTS_REFUSED,
	SA_COUNTER_COUNT
};

/* Where the SA is, as seen from one port. */
struct sa_location {
	bool reachable;
	u8 sl;
	u16 lid;
	u64 subnet_prefix;
};

struct sa_paths {
	/* All under the lock in lookup.c. */
	struct sa_cache cache;
	DECLARE_HASHTABLE(requests, 6);
	unsigned int request_count;
};

struct sa_notices {
	atomic_t wanted;

	/* These belong to subscribe_work until it is cancelled. */
	struct delayed_work subscribe_work;
	struct ib_mad_agent *report_agent;
	struct linof_mad_txn txn;
	struct completion txn_done;
	int txn_status;
	bool subscribed;

	/* ib_core hands over a port's MADs one at a time: one writer, one reader. */
	DECLARE_KFIFO(changed_gids, union ib_gid, 256);
	struct work_struct watchers_work;
};

struct sa_port {
	struct ib_device *device;
	u32 num;
	struct linof_mad_channel *channel;
	struct ib_event_handler event_handler;

	spinlock_t location_lock;	/* guards location; process context only */
	struct sa_location location;

	struct sa_paths paths;
	struct sa_notices notices;

	atomic_long_t counters[SA_COUNTER_COUNT];
	struct list_head counters_link;
};

static inline void sa_count(struct sa_port *port, enum sa_counter counter)
{
	atomic_long_inc(&port->counters[counter]);
}

/* main.c */
struct sa_port *sa_port_find(struct ib_device *device, u32 num);

/* port.c */
struct sa_port *sa_port_open(struct ib_device *device, u32 num);
void sa_port_close(struct sa_port *port);
void sa_port_changed(struct sa_port *port, const struct linof_port_state *state);
struct sa_location sa_port_location(struct sa_port *port);
int sa_port_address(struct sa_port *port, struct linof_mad_address *to);

/* lookup.c */
int sa_lookups_init(void);
void sa_lookups_exit(void);
void sa_paths_init(struct sa_port *port);
void sa_paths_forget(struct sa_port *port, const union ib_gid *dgid);
void sa_paths_forget_routed(struct sa_port *port);
void sa_paths_forget_all(struct sa_port *port);

/* notices.c */
void sa_notices_init(struct sa_port *port);
void sa_notices_want(struct sa_port *port);
void sa_notices_renew(struct sa_port *port);
void sa_notices_close(struct sa_port *port);

/* counters.c */
void sa_counters_init(void);
void sa_counters_exit(void);
void sa_counters_add(struct sa_port *port);
void sa_counters_remove(struct sa_port *port);

#endif
