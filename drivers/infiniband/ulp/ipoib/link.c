// SPDX-License-Identifier: GPL-2.0
/*
 * The link's life. An event only records what changed; the worker then reads
 * the facts afresh and moves the link, step by step, to the state that they
 * call for. Closing the interface takes the same steps without the worker.
 */
#include <linux/sched/mm.h>
#include <net/sch_generic.h>
#include <rdma/ib_cache.h>

#include "ipoib.h"

/* A new subnet manager may refuse a join or two before it knows the port. */
#define IPOIB_REFUSALS_BORNE	3
/* An error that keeps coming must not keep the worker and RTNL busy. */
#define IPOIB_REPAIR_INTERVAL	(HZ / 4)
/* Nobody acknowledges one, and the SA may grant a join before switches forward the group. */
#define IPOIB_ANNOUNCEMENTS	4

void ipoib_link_raise(struct ipoib_link *link, enum ipoib_event event)
{
	/* What the event is about must be visible to the worker that takes it. */
	smp_mb__before_atomic();
	set_bit(event, &link->events);
	mod_delayed_work(link->wq, &link->work, 0);
}

/* Has the queue pair restarted. Paths, groups and the carrier stay as they are. */
void ipoib_link_repair(struct ipoib_link *link)
{
	set_bit(IPOIB_EVENT_FAULT, &link->events);
	ipoib_link_raise(link, IPOIB_EVENT_LINK);
}

/* The queue pair is of no more use as it is. Any context. */
void ipoib_link_fault(struct ipoib_link *link, const char *what, const char *why)
{
	if (test_bit(IPOIB_EVENT_FAULT, &link->events))
		return;
	ipoib_warn(link, "%s failed (%s); restarting the queue pair\n", what, why);
	ipoib_link_repair(link);
}

/* The latest news of the port. */
struct linof_port_state ipoib_link_port(struct ipoib_link *link)
{
	struct ipoib_link *parent = link->family.parent;
	struct linof_port_state port;

	spin_lock(&parent->report_lock);
	port = parent->report;
	spin_unlock(&parent->report_lock);
	return port;
}

void ipoib_link_port_changed(struct ipoib_link *link, unsigned int changes)
{
	/* ib_core tells each membership itself when it has to be made again. */
	if (changes & (LINOF_PORT_LID | LINOF_PORT_SM | LINOF_PORT_REREGISTER))
		ipoib_paths_doubt(link);

	/* The port may be back before the worker looks. */
	if (changes & LINOF_PORT_DOWN)
		set_bit(IPOIB_EVENT_RESTART, &link->events);
	ipoib_link_raise(link, IPOIB_EVENT_LINK);
}

/* The MTU that the interface should have. */
unsigned int ipoib_link_mtu(const struct ipoib_link *link)
{
	u32 mtu = link->connected ? link->conns.mtu : link->mtu;

	return min_t(unsigned int, link->wanted_mtu, mtu - sizeof(struct ipoib_encap));
}

static void publish_mtu(struct ipoib_link *link)
{
	unsigned int wanted = link->wanted_mtu;

	/* This comes back through ndo_change_mtu, as if it were the user's wish. */
	if (dev_set_mtu(link->dev, ipoib_link_mtu(link)))
		netdev_warn(link->dev, "cannot change the MTU to %u; longer packets will be dropped\n",
			    ipoib_link_mtu(link));
	link->wanted_mtu = wanted;
}

/* Only our own sending changes. Connections that fall idle are closed in time. */
int ipoib_link_set_mode(struct ipoib_link *link, bool connected)
{
	struct net_device *dev = link->dev;

	ASSERT_RTNL();
	if (connected == link->connected)
		return 0;
	if (!link->conns.mtu)
		return -EOPNOTSUPP;

	ipoib_tx_lock(link);
	link->connected = connected;
	ipoib_tx_unlock(link);
	if (connected) {
		link->wanted_mtu = UINT_MAX;
		/* oversize.c needs a packet's route. Others may too, so this is never undone. */
		netif_keep_dst(dev);
	}
	dev->max_mtu = (connected ? link->conns.mtu : link->port_mtu) - sizeof(struct ipoib_encap);
	netdev_change_features(dev);
	publish_mtu(link);
	return 0;
}

void ipoib_link_write_addresses(struct ipoib_link *link)
{
	u32 flags = link->conns.mtu ? IPOIB_TAKES_CONNECTIONS : 0;
	union ib_gid mgid = ipoib_broadcast_mgid(link->pkey);
	struct ipoib_addr all = ipoib_addr_make(IB_MULTICAST_QPN, &mgid);
	struct ipoib_addr own = ipoib_addr_make(flags | link->qp->qp_num, &link->gid);

	memcpy(link->dev->broadcast, &all, sizeof(all));
	dev_addr_set(link->dev, (const u8 *)&own);
}

/* A parent follows the first entry of the P_Key table, whatever it holds. */
static u16 read_pkey(struct ipoib_link *link)
{
	u16 pkey;

	if (ib_get_cached_pkey(link->device, link->port_num, 0, &pkey))
		pkey = 0;
	return pkey | IPOIB_PKEY_FULL_MEMBER;
}

static int start_qp(struct ipoib_link *link)
{
	/* Whatever fault there was is that of the last run. */
	clear_bit(IPOIB_EVENT_FAULT, &link->events);
	return ipoib_qp_start(link);
}

/* The carrier follows when group.c has attached to the broadcast group. */
static void start_running(struct ipoib_link *link)
{
	publish_mtu(link);
	ipoib_dests_open(link);
}

static void stop_running(struct ipoib_link *link)
{
	ipoib_dests_close(link);
	ipoib_qp_stop(link);
}

/* The only place where the state changes. Returns false if it could not. */
static bool enter(struct ipoib_link *link, enum ipoib_state state)
{
	if (state == IPOIB_RUNNING) {
		if (start_qp(link)) {
			link->facts.joined = false;
			ipoib_join_failed(&link->join, &link->broadcast.mgid,
					  "the queue pair cannot be started");
			return false;
		}
		start_running(link);
	} else if (state == IPOIB_WAITING) {
		if (link->state == IPOIB_RUNNING)
			stop_running(link);
		ipoib_join_leave(&link->join);
		link->facts.joined = false;
	}
	netdev_dbg(link->dev, "link state %d -> %d\n", link->state, state);
	link->state = state;
	return true;
}

static void settle(struct ipoib_link *link)
{
	enum ipoib_state next;

	ASSERT_RTNL();
	do {
		if (link->state <= IPOIB_WAITING)
			link->facts.outdated = false;
		next = ipoib_state_next(link->state, &link->facts);
	} while (next != link->state && enter(link, next));
}

static void change_identity(struct ipoib_link *link, const union ib_gid *gid, u16 pkey)
{
	link->facts.port_ready = false;
	settle(link);

	/* Multicast addresses hold the P_Key. This pair of notices has IP map them anew. */
	call_netdevice_notifiers(NETDEV_PRE_TYPE_CHANGE, link->dev);
	ipoib_tx_lock(link);
	link->gid = *gid;
	link->pkey = pkey;
	ipoib_tx_unlock(link);
	ipoib_link_write_addresses(link);
	call_netdevice_notifiers(NETDEV_POST_TYPE_CHANGE, link->dev);
	call_netdevice_notifiers(NETDEV_CHANGEADDR, link->dev);
}

/* The subnet manager may put a child's partition anywhere in the table, or take it out. */
static bool follow_partition(struct ipoib_link *link)
{
	u16 index;

	if (ib_find_cached_pkey(link->device, link->port_num, link->pkey, &index))
		return false;
	if (index != link->pkey_index)
		link->facts.outdated = true;
	link->pkey_index = index;
	return true;
}

static void follow_port(struct ipoib_link *link)
{
	u16 pkey = ipoib_is_child(link) ? link->pkey : read_pkey(link);
	struct linof_port_state port = ipoib_link_port(link);
	bool named = port.gid.global.interface_id && ipoib_pkey_is_valid(pkey);
	bool member = !ipoib_is_child(link) || follow_partition(link);
	bool excluded = link->facts.open && port.active && !member;

	if (excluded && !link->excluded)
		ipoib_warn(link, "the port is not in partition 0x%04x; the carrier is off until the subnet manager adds it\n",
			   pkey);
	link->excluded = excluded;

	if (named && (pkey != link->pkey || !ipoib_gid_equal(&port.gid, &link->gid)))
		change_identity(link, &port.gid, pkey);
	link->facts.port_ready = port.active && named && member;
	settle(link);
}

/* Whether the queue pair and the other groups, made for @a, suit @b. */
static bool same_parameters(const struct ib_sa_mcmember_rec *a, const struct ib_sa_mcmember_rec *b)
{
	return a->qkey == b->qkey && a->mtu == b->mtu && a->rate == b->rate && a->sl == b->sl &&
	       a->traffic_class == b->traffic_class && a->flow_label == b->flow_label &&
	       a->hop_limit == b->hop_limit;
}

static void broadcast_joined(struct ipoib_link *link, const struct ib_sa_mcmember_rec *rec)
{
	if (link->state == IPOIB_RUNNING) {
		link->facts.outdated = !same_parameters(&link->broadcast, rec);
		return;
	}
	link->broadcast = *rec;
	link->mtu = rdma_mtu_enum_to_int(link->device, link->port_num, rec->mtu);
	link->facts.joined = true;
}

static void follow_broadcast(struct ipoib_link *link)
{
	union ib_gid mgid = ipoib_broadcast_mgid(link->pkey);

	while (link->state >= IPOIB_JOINING) {
		int err = ipoib_join_advance(&link->join, &mgid, BIT(FULLMEMBER_JOIN), NULL);

		if (err == -EINPROGRESS)
			break;
		if (!err)
			broadcast_joined(link, &link->join.member->rec);
		else if (link->join.refusals >= IPOIB_REFUSALS_BORNE)
			link->facts.joined = false;
		settle(link);
	}
}

/* Returns the time until it must be called again, as does reconcile(). */
static unsigned long repair(struct ipoib_link *link)
{
	unsigned long since = jiffies - link->repaired_at;

	if (link->state != IPOIB_RUNNING || !test_bit(IPOIB_EVENT_FAULT, &link->events))
		return IPOIB_NEVER;
	if (since < IPOIB_REPAIR_INTERVAL)
		return IPOIB_REPAIR_INTERVAL - since;

	ipoib_qp_stop(link);
	if (start_qp(link))
		link->facts.outdated = true;
	link->repairs++;
	link->repaired_at = jiffies;
	return IPOIB_NEVER;
}

static unsigned long reconcile(struct ipoib_link *link)
{
	unsigned long delay;

	if (link->dev->reg_state != NETREG_REGISTERED || !link->device)
		return IPOIB_NEVER;

	delay = repair(link);
	if (test_and_clear_bit(IPOIB_EVENT_RESTART, &link->events))
		link->facts.outdated = true;
	follow_port(link);
	follow_broadcast(link);
	return link->state >= IPOIB_JOINING ? min(delay, ipoib_join_delay(&link->join)) : delay;
}

/* Has peers learn a new link address: as soon as packets can leave, then at doubling intervals. */
static unsigned long announce(struct ipoib_link *link)
{
	unsigned int left = READ_ONCE(link->announcements_left);
	unsigned long delay = IPOIB_NEVER, now = jiffies;

	if (!left || !netif_carrier_ok(link->dev))
		return delay;
	if (left < IPOIB_ANNOUNCEMENTS && time_before(now, link->announce_at))
		return link->announce_at - now;

	rtnl_lock();
	if (qdisc_tx_changing(link->dev)) {
		/* The stack starts the queue a moment after the carrier. */
		delay = HZ / 50;
	} else if (link->state == IPOIB_RUNNING) {
		__netdev_notify_peers(link->dev);
		delay = HZ << (IPOIB_ANNOUNCEMENTS - link->announcements_left);
		link->announce_at = jiffies + delay;
		WRITE_ONCE(link->announcements_left, link->announcements_left - 1);
	}
	rtnl_unlock();
	return delay;
}

static void link_work(struct work_struct *work)
{
	struct ipoib_link *link = container_of(work, struct ipoib_link, work.work);
	unsigned long delay = IPOIB_NEVER;
	unsigned int flags;

	/* Reclaim may write over this link, which may be waiting for this very work. */
	flags = memalloc_noio_save();
	if (test_and_clear_bit(IPOIB_EVENT_LINK, &link->events)) {
		rtnl_lock();
		if (!ipoib_is_child(link))
			delay = ipoib_family_attach(link);
		delay = min(delay, reconcile(link));
		rtnl_unlock();
		if (delay != IPOIB_NEVER)
			set_bit(IPOIB_EVENT_LINK, &link->events);
	}

	delay = min(delay, ipoib_dests_work(link));
	delay = min(delay, ipoib_conns_work(link));
	delay = min(delay, announce(link));
	memalloc_noio_restore(flags);
	/* This yields to an event that was raised meanwhile. */
	if (delay != IPOIB_NEVER)
		queue_delayed_work(link->wq, &link->work, delay);
}

void ipoib_link_open(struct ipoib_link *link)
{
	link->facts.open = true;
	ipoib_link_raise(link, IPOIB_EVENT_LINK);
}

void ipoib_link_close(struct ipoib_link *link)
{
	link->facts.open = false;
	settle(link);
}

/* Lets go of the adapter. Until it is back, the stack refuses ethtool and a new open. */
void ipoib_link_detach(struct ipoib_link *link)
{
	link->facts.port_ready = false;
	settle(link);
	netif_device_detach(link->dev);
	ipoib_qp_destroy(link);
	link->device = NULL;
}

/* The new queue pair may have another number, and so the link another address. */
int ipoib_link_attach(struct ipoib_link *link, struct ib_device *device)
{
	int err;

	ASSERT_RTNL();
	link->device = device;
	link->dests.watcher.device = device;
	err = ipoib_qp_create(link);
	if (err) {
		link->device = NULL;
		return err;
	}
	ipoib_link_write_addresses(link);
	WRITE_ONCE(link->announcements_left, IPOIB_ANNOUNCEMENTS);
	netif_device_attach(link->dev);
	call_netdevice_notifiers(NETDEV_CHANGEADDR, link->dev);
	return 0;
}

/* @pkey is a child's. */
int ipoib_link_init(struct ipoib_link *link, const struct linof_port_state *port, u16 pkey)
{
	int err;

	link->device = port->device;
	link->port_num = port->port_num;
	link->report = *port;
	link->port_mtu = rdma_mtu_from_attr(port->device, port->port_num, &link->report.attr);
	if ((int)link->port_mtu < 0)
		return -EPROTO;
	link->mtu = link->port_mtu;
	/* `ip link add` may have set one. */
	link->wanted_mtu = link->dev->mtu ?: UINT_MAX;
	link->repaired_at = jiffies - IPOIB_REPAIR_INTERVAL;
	link->gid = port->gid;
	link->pkey = ipoib_is_child(link) ? pkey | IPOIB_PKEY_FULL_MEMBER : read_pkey(link);
	spin_lock_init(&link->report_lock);
	ipoib_join_init(&link->join, link, IPOIB_EVENT_LINK);
	INIT_DELAYED_WORK(&link->work, link_work);

	/* Memory may be reclaimed over this link. */
	link->wq = alloc_ordered_workqueue("ipoib", WQ_MEM_RECLAIM);
	if (!link->wq)
		return -ENOMEM;
	err = ipoib_dests_init(link);
	if (err)
		goto destroy_wq;
	err = ipoib_conns_init(link);
	if (err)
		goto cleanup_dests;
	return 0;

cleanup_dests:
	ipoib_dests_cleanup(link);
destroy_wq:
	destroy_workqueue(link->wq);
	return err;
}

void ipoib_link_cleanup(struct ipoib_link *link)
{
	cancel_delayed_work_sync(&link->work);
	ipoib_conns_cleanup(link);
	ipoib_dests_cleanup(link);
	destroy_workqueue(link->wq);
}
