// SPDX-License-Identifier: GPL-2.0
/*
 * Path lookups. A lookup belongs to its user; a request is one question to the
 * SA, and belongs to the port. Any number of lookups wait on a request, which
 * runs to its end even if they are all cancelled, and then fills the cache.
 */
#include <linux/export.h>
#include <linux/slab.h>

#include "messages.h"
#include "port.h"

#define MAX_CACHED_PATHS	4096
#define MAX_REQUESTS		1024

/* The tries wait 0.5, 1, 2 and 4 seconds. */
#define REQUEST_TIMEOUT_MS	500
#define REQUEST_RETRIES		3

/* How often a request starts over because its outcome may predate a change. */
#define MAX_RESTARTS		2

enum lookup_state {
	LOOKUP_IDLE,		/* free to start; its callback may still be running */
	LOOKUP_STARTED,		/* its work will try the cache, or join a request */
	LOOKUP_WAITING,		/* on a request's list */
	LOOKUP_ANSWERED,	/* its work will run the callback */
	LOOKUP_CANCELLING,	/* its work does nothing, and it cannot be started */
};

struct path_request {
	struct hlist_node by_dgid;
	struct sa_port *port;
	struct linof_sa_query query;
	struct list_head lookups;
	bool overtaken;		/* the path was forgotten while the SA was being asked */
	unsigned int restarts;
	struct linof_mad_txn txn;
};

/*
 * Guards the state of every lookup, every request and each port's sa_paths. It
 * is not per port because a lookup can be cancelled after its port has gone.
 */
static DEFINE_SPINLOCK(lookup_lock);

static struct workqueue_struct *lookup_wq;

static void end_request(struct path_request *request, int status, const struct sa_path_rec *path)
{
	struct sa_paths *paths = &request->port->paths;
	struct linof_sa_lookup *lookup, *next;

	lockdep_assert_held(&lookup_lock);
	if (!status && !request->overtaken)
		sa_cache_put(&paths->cache, &request->query, path, get_jiffies_64());
	list_for_each_entry_safe(lookup, next, &request->lookups, link) {
		list_del(&lookup->link);
		lookup->status = status;
		if (!status)
			lookup->path = *path;
		lookup->state = LOOKUP_ANSWERED;
		queue_work(lookup_wq, &lookup->work);
	}
	hash_del(&request->by_dgid);
	paths->request_count--;
	kfree(request);
}

static int send_request(struct path_request *request)
{
	request->overtaken = false;
	sa_count(request->port, SA_QUERIES);
	return linof_mad_submit(request->port->channel, &request->txn) ? -ENODEV : 0;
}

static int request_address(struct linof_mad_txn *txn, struct linof_mad_address *to)
{
	return sa_port_address(container_of(txn, struct path_request, txn)->port, to);
}

static void request_done(struct linof_mad_txn *txn, int err, const struct ib_mad_hdr *reply,
			 size_t length)
{
	struct path_request *request = container_of(txn, struct path_request, txn);
	struct sa_path_rec path;

	if (!err)
		err = sa_decode_path(reply, length, &request->query, &path);
	else if (err == -ECANCELED)
		err = -ENODEV;
	if (err)
		sa_count(request->port, SA_QUERIES_FAILED);

	spin_lock_irq(&lookup_lock);
	if (request->overtaken && request->restarts++ < MAX_RESTARTS) {
		err = send_request(request);
		if (err)
			end_request(request, err, NULL);
	} else {
		end_request(request, err, &path);
	}
	spin_unlock_irq(&lookup_lock);
}

static const struct linof_mad_ops request_ops = {
	.address = request_address,
	.done = request_done,
};

static struct path_request *find_request(struct sa_port *port, const struct linof_sa_query *query)
{
	u32 hash = sa_gid_hash(&query->dgid);
	struct path_request *request;

	hash_for_each_possible(port->paths.requests, request, by_dgid, hash)
		if (sa_query_equal(&request->query, query))
			return request;
	return NULL;
}

/* Takes *@spare, zeroed memory, for the request if it succeeds. */
static struct path_request *begin_request(struct sa_port *port, const struct linof_sa_query *query,
					  struct path_request **spare)
{
	struct path_request *request = *spare;
	u32 hash = sa_gid_hash(&query->dgid);
	int err;

	if (!request)
		return ERR_PTR(-ENOMEM);
	if (port->paths.request_count == MAX_REQUESTS)
		return ERR_PTR(-EBUSY);

	request->port = port;
	request->query = *query;
	INIT_LIST_HEAD(&request->lookups);
	request->txn.ops = &request_ops;
	request->txn.timeout_ms = REQUEST_TIMEOUT_MS;
	request->txn.retries = REQUEST_RETRIES;
	sa_encode_path_get(&request->txn.request, query);
	err = send_request(request);
	if (err)
		return ERR_PTR(err);

	hash_add(port->paths.requests, &request->by_dgid, hash);
	port->paths.request_count++;
	*spare = NULL;
	return request;
}

/* Returns -EINPROGRESS if the lookup now waits on a request, else its outcome. */
static int resolve(struct linof_sa_lookup *lookup, struct path_request **spare)
{
	const struct linof_sa_query *query = &lookup->query;
	struct sa_port *port = sa_port_find(query->device, query->port);
	struct path_request *request;

	lockdep_assert_held(&lookup_lock);
	if (!port)
		return -ENODEV;

	sa_count(port, SA_LOOKUPS);
	if (sa_cache_get(&port->paths.cache, query, &lookup->path, get_jiffies_64())) {
		sa_count(port, SA_CACHE_HITS);
		return 0;
	}

	sa_notices_want(port);
	request = find_request(port, query);
	if (request)
		sa_count(port, SA_COALESCED);
	else
		request = begin_request(port, query, spare);
	if (IS_ERR(request))
		return PTR_ERR(request);

	list_add_tail(&lookup->link, &request->lookups);
	return -EINPROGRESS;
}

/* The outcome is copied out, since the callback may restart or free the lookup. */
static void lookup_work(struct work_struct *work)
{
	struct linof_sa_lookup *lookup = container_of(work, struct linof_sa_lookup, work);
	struct path_request *spare = NULL;
	struct sa_path_rec path;
	bool answered;
	int status;

	if (READ_ONCE(lookup->state) == LOOKUP_STARTED)
		spare = kzalloc(sizeof(*spare), GFP_NOIO);

	spin_lock_irq(&lookup_lock);
	if (lookup->state == LOOKUP_STARTED) {
		lookup->status = resolve(lookup, &spare);
		lookup->state = lookup->status == -EINPROGRESS ? LOOKUP_WAITING : LOOKUP_ANSWERED;
	}
	answered = lookup->state == LOOKUP_ANSWERED;
	if (answered)
		lookup->state = LOOKUP_IDLE;
	status = lookup->status;
	path = lookup->path;
	spin_unlock_irq(&lookup_lock);

	kfree(spare);
	if (answered)
		lookup->done(lookup, status, status ? NULL : &path);
}

void linof_sa_lookup_init(struct linof_sa_lookup *lookup, linof_sa_done_fn done)
{
	*lookup = (struct linof_sa_lookup) { .done = done, .state = LOOKUP_IDLE };
	INIT_WORK(&lookup->work, lookup_work);
}
EXPORT_SYMBOL_GPL(linof_sa_lookup_init);

bool linof_sa_lookup_start(struct linof_sa_lookup *lookup, const struct linof_sa_query *query)
{
	unsigned long flags;
	bool idle;

	spin_lock_irqsave(&lookup_lock, flags);
	idle = lookup->state == LOOKUP_IDLE;
	if (idle) {
		lookup->query = *query;
		lookup->state = LOOKUP_STARTED;
		queue_work(lookup_wq, &lookup->work);
	}
	spin_unlock_irqrestore(&lookup_lock, flags);
	return idle;
}
EXPORT_SYMBOL_GPL(linof_sa_lookup_start);

void linof_sa_lookup_cancel(struct linof_sa_lookup *lookup)
{
	spin_lock_irq(&lookup_lock);
	if (lookup->state == LOOKUP_WAITING)
		list_del(&lookup->link);
	lookup->state = LOOKUP_CANCELLING;
	lookup->cancellers++;
	spin_unlock_irq(&lookup_lock);

	cancel_work_sync(&lookup->work);

	/* A start while another canceller is at work would lose its work item. */
	spin_lock_irq(&lookup_lock);
	if (!--lookup->cancellers)
		lookup->state = LOOKUP_IDLE;
	spin_unlock_irq(&lookup_lock);
}
EXPORT_SYMBOL_GPL(linof_sa_lookup_cancel);

struct blocking_lookup {
	struct linof_sa_lookup lookup;
	struct completion answered;
};

static void wake_caller(struct linof_sa_lookup *lookup, int status, const struct sa_path_rec *path)
{
	complete(&container_of(lookup, struct blocking_lookup, lookup)->answered);
}

int linof_sa_get_path(const struct linof_sa_query *query, struct sa_path_rec *path)
{
	struct blocking_lookup call = {
		.lookup = { .done = wake_caller, .state = LOOKUP_IDLE },
		.answered = COMPLETION_INITIALIZER_ONSTACK(call.answered),
	};
	bool killed;

	INIT_WORK_ONSTACK(&call.lookup.work, lookup_work);
	linof_sa_lookup_start(&call.lookup, query);
	killed = wait_for_completion_killable(&call.answered);
	linof_sa_lookup_cancel(&call.lookup);
	destroy_work_on_stack(&call.lookup.work);

	if (killed)
		return -EINTR;
	if (!call.lookup.status)
		*path = call.lookup.path;
	return call.lookup.status;
}
EXPORT_SYMBOL_GPL(linof_sa_get_path);

void sa_paths_forget(struct sa_port *port, const union ib_gid *dgid)
{
	u32 hash = sa_gid_hash(dgid);
	struct path_request *request;
	unsigned long flags;

	spin_lock_irqsave(&lookup_lock, flags);
	atomic_long_add(sa_cache_drop(&port->paths.cache, dgid), &port->counters[SA_PATHS_DROPPED]);
	hash_for_each_possible(port->paths.requests, request, by_dgid, hash)
		if (sa_query_leads_to(&request->query, dgid))
			request->overtaken = true;
	spin_unlock_irqrestore(&lookup_lock, flags);
}

void sa_paths_forget_routed(struct sa_port *port)
{
	struct path_request *request;
	unsigned int bucket;
	unsigned long flags;

	spin_lock_irqsave(&lookup_lock, flags);
	atomic_long_add(sa_cache_drop_routed(&port->paths.cache),
			&port->counters[SA_PATHS_DROPPED]);
	hash_for_each(port->paths.requests, bucket, request, by_dgid)
		request->overtaken |= sa_query_is_routed(&request->query);
	spin_unlock_irqrestore(&lookup_lock, flags);
}

void sa_paths_forget_all(struct sa_port *port)
{
	struct path_request *request;
	unsigned int bucket;
	unsigned long flags;

	spin_lock_irqsave(&lookup_lock, flags);
	atomic_long_add(sa_cache_drop_all(&port->paths.cache), &port->counters[SA_PATHS_DROPPED]);
	hash_for_each(port->paths.requests, bucket, request, by_dgid)
		request->overtaken = true;
	spin_unlock_irqrestore(&lookup_lock, flags);
}

void linof_sa_forget_path(const struct linof_sa_query *query)
{
	struct sa_port *port = sa_port_find(query->device, query->port);

	if (port)
		sa_paths_forget(port, &query->dgid);
}
EXPORT_SYMBOL_GPL(linof_sa_forget_path);

const char *linof_sa_strerror(int status)
{
	switch (status) {
	case 0:
		return "no error";
	case -EHOSTUNREACH:
		return "the subnet manager knows no such path; check the GID, the P_Key and the peer's link";
	case -ENETUNREACH:
		return "no route to that subnet; check the GID's prefix, the router's link and the subnet manager's prefix and routes";
	case -ENETDOWN:
		return "the local port is not active; check its cable and that a subnet manager runs";
	case -ETIMEDOUT:
		return "the subnet manager does not answer; check that one runs";
	case -EBUSY:
		return "the subnet manager has too many queries to answer; try again";
	case -EINVAL:
		return "the subnet manager refused the query; its log may say why";
	case -EPROTO:
		return "the subnet manager's answer is malformed";
	case -ENODEV:
		return "the local port is gone, or is not an InfiniBand port";
	case -EINTR:
		return "the lookup was interrupted";
	case -ENOMEM:
		return "out of memory";
	default:
		return "the adapter could not send the query";
	}
}
EXPORT_SYMBOL_GPL(linof_sa_strerror);

void sa_paths_init(struct sa_port *port)
{
	sa_cache_init(&port->paths.cache, MAX_CACHED_PATHS);
	hash_init(port->paths.requests);
}

int sa_lookups_init(void)
{
	lookup_wq = alloc_workqueue("linof_sa", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	return lookup_wq ? 0 : -ENOMEM;
}

void sa_lookups_exit(void)
{
	destroy_workqueue(lookup_wq);
}
