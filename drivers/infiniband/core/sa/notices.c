// SPDX-License-Identifier: GPL-2.0
/*
 * Notices of GIDs going in and out of service: the subscription, the SA's
 * Reports, and the watchers. A port subscribes at its first lookup, since the
 * SA sends each subscriber a Report for every port that comes or goes.
 */
#include <linux/export.h>
#include <linux/slab.h>

#include "messages.h"
#include "port.h"

#define SUBSCRIBE_TIMEOUT_MS	500
#define SUBSCRIBE_RETRIES	2
#define SUBSCRIBE_AGAIN_DELAY	(10 * HZ)

/* Short, and tried once: a dead SA must not hold up the removal of a device. */
#define UNSUBSCRIBE_TIMEOUT_MS	200

struct report_response {
	struct sa_port *port;
	struct linof_mad_txn txn;
};

static LIST_HEAD(watchers);
static DEFINE_MUTEX(watchers_lock);	/* also held across their callbacks */

void linof_sa_watch(struct linof_sa_watcher *watcher)
{
	guard(mutex)(&watchers_lock);
	list_add_tail(&watcher->link, &watchers);
}
EXPORT_SYMBOL_GPL(linof_sa_watch);

void linof_sa_unwatch(struct linof_sa_watcher *watcher)
{
	guard(mutex)(&watchers_lock);
	list_del(&watcher->link);
}
EXPORT_SYMBOL_GPL(linof_sa_unwatch);

/* In a work item, because a watcher that slept in receive_report() would stop all MADs. */
static void tell_watchers(struct work_struct *work)
{
	struct sa_port *port = container_of(work, struct sa_port, notices.watchers_work);
	struct linof_sa_watcher *watcher;
	union ib_gid gid;

	guard(mutex)(&watchers_lock);
	while (kfifo_get(&port->notices.changed_gids, &gid))
		list_for_each_entry(watcher, &watchers, link)
			if (watcher->device == port->device && watcher->port == port->num)
				watcher->gid_changed(watcher, &gid);
}

static int response_address(struct linof_mad_txn *txn, struct linof_mad_address *to)
{
	return sa_port_address(container_of(txn, struct report_response, txn)->port, to);
}

static void response_done(struct linof_mad_txn *txn, int err, const struct ib_mad_hdr *reply,
			  size_t length)
{
	kfree(container_of(txn, struct report_response, txn));
}

static const struct linof_mad_ops response_ops = {
	.address = response_address,
	.done = response_done,
};

/* If this fails, the SA repeats its Report. */
static void answer_report(struct sa_port *port, const struct ib_mad *report)
{
	struct report_response *response = kzalloc(sizeof(*response), GFP_NOIO);

	if (!response)
		return;
	response->port = port;
	response->txn.ops = &response_ops;
	sa_encode_report_response(&response->txn.request, report);
	if (linof_mad_submit(port->channel, &response->txn))
		kfree(response);
}

static void receive_report(struct ib_mad_agent *agent, struct ib_mad_send_buf *unused,
			   struct ib_mad_recv_wc *received)
{
	const struct ib_mad *report = received->recv_buf.mad;
	struct sa_port *port = agent->context;
	union ib_gid gid;
	int err = sa_decode_report(&report->mad_hdr, received->mad_len, &gid);

	if (err == -EPROTO || received->wc->slid != sa_port_location(port).lid) {
		sa_count(port, SA_REPORTS_REFUSED);
		goto out;
	}
	if (!err) {
		sa_paths_forget(port, &gid);
		/* The GID may be a router's, and a path does not name its router. */
		sa_paths_forget_routed(port);
		/* Left unanswered, the Report comes again when the watchers have caught up. */
		if (!kfifo_put(&port->notices.changed_gids, gid)) {
			sa_count(port, SA_REPORTS_REFUSED);
			goto out;
		}
		queue_work(system_long_wq, &port->notices.watchers_work);
	}
	answer_report(port, report);
	sa_count(port, SA_REPORTS);
out:
	ib_free_recv_mad(received);
}

/* A port has one receiver of Reports, and another program may be it. */
static int claim_reports(struct sa_port *port)
{
	struct ib_mad_reg_req reports = {
		.mgmt_class = IB_MGMT_CLASS_SUBN_ADM,
		.mgmt_class_version = IB_SA_CLASS_VERSION,
	};
	struct ib_mad_agent *agent;

	if (port->notices.report_agent)
		return 0;
	__set_bit(IB_MGMT_METHOD_REPORT, reports.method_mask);
	agent = ib_register_mad_agent(port->device, port->num, IB_QPT_GSI, &reports, 0, NULL,
				      receive_report, port, 0);
	if (IS_ERR(agent))
		return PTR_ERR(agent);
	port->notices.report_agent = agent;
	return 0;
}

static int subscription_address(struct linof_mad_txn *txn, struct linof_mad_address *to)
{
	return sa_port_address(container_of(txn, struct sa_port, notices.txn), to);
}

static void subscription_done(struct linof_mad_txn *txn, int err, const struct ib_mad_hdr *reply,
			      size_t length)
{
	struct sa_notices *notices = container_of(txn, struct sa_notices, txn);

	notices->txn_status = err ?: sa_decode_subscription(reply, length);
	complete(&notices->txn_done);
}

static const struct linof_mad_ops subscription_ops = {
	.address = subscription_address,
	.done = subscription_done,
};

static int set_subscription(struct sa_port *port, enum sa_trap trap, bool subscribe)
{
	struct sa_notices *notices = &port->notices;
	int err;

	sa_encode_subscription(&notices->txn.request, trap, subscribe);
	notices->txn.timeout_ms = subscribe ? SUBSCRIBE_TIMEOUT_MS : UNSUBSCRIBE_TIMEOUT_MS;
	notices->txn.retries = subscribe ? SUBSCRIBE_RETRIES : 0;
	err = linof_mad_submit(port->channel, &notices->txn);
	if (err)
		return err;
	wait_for_completion(&notices->txn_done);
	return notices->txn_status;
}

/* Subscribing twice is harmless: the SA merges equal subscriptions. */
static int subscribe(struct sa_port *port)
{
	int err;

	err = claim_reports(port);
	if (err)
		return err;
	err = set_subscription(port, SA_TRAP_GID_IN_SERVICE, true);
	if (err)
		return err;
	port->notices.subscribed = true;
	return set_subscription(port, SA_TRAP_GID_OUT_OF_SERVICE, true);
}

static void subscribe_work(struct work_struct *work)
{
	struct sa_port *port =
		container_of(to_delayed_work(work), struct sa_port, notices.subscribe_work);
	int err = subscribe(port);

	sa_count(port, err ? SA_SUBSCRIPTIONS_FAILED : SA_SUBSCRIPTIONS);
	/* After a refusal, or on a port that is down, wait for the next port change. */
	if (err == -ETIMEDOUT || err == -EBUSY || err == -ENOMEM)
		queue_delayed_work(system_long_wq, &port->notices.subscribe_work,
				   SUBSCRIBE_AGAIN_DELAY);
}

void sa_notices_want(struct sa_port *port)
{
	if (!atomic_xchg(&port->notices.wanted, 1))
		sa_notices_renew(port);
}

void sa_notices_renew(struct sa_port *port)
{
	if (atomic_read(&port->notices.wanted))
		mod_delayed_work(system_long_wq, &port->notices.subscribe_work, 0);
}

void sa_notices_init(struct sa_port *port)
{
	struct sa_notices *notices = &port->notices;

	INIT_DELAYED_WORK(&notices->subscribe_work, subscribe_work);
	notices->txn.ops = &subscription_ops;
	init_completion(&notices->txn_done);
	INIT_KFIFO(notices->changed_gids);
	INIT_WORK(&notices->watchers_work, tell_watchers);
}

void sa_notices_close(struct sa_port *port)
{
	struct sa_notices *notices = &port->notices;

	/* This only shortens the wait for subscribe_work, whose tries are bounded. */
	linof_mad_cancel(&notices->txn);
	cancel_delayed_work_sync(&notices->subscribe_work);

	if (notices->subscribed) {
		set_subscription(port, SA_TRAP_GID_IN_SERVICE, false);
		set_subscription(port, SA_TRAP_GID_OUT_OF_SERVICE, false);
	}
	if (notices->report_agent)
		ib_unregister_mad_agent(notices->report_agent);
	cancel_work_sync(&notices->watchers_work);
}
