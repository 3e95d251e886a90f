// SPDX-License-Identifier: GPL-2.0
/*
 * A port's interfaces: the parent, which lasts as long as the port, and the
 * children that the administrator makes. Each child is a link of its own, with
 * a fixed P_Key and its own queue pair, and may be in any network namespace.
 */
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "ipoib.h"

/* Between attempts to take a restarted card back. */
#define IPOIB_FIRST_PAUSE	(HZ / 4UL)
#define IPOIB_LONGEST_PAUSE	(16UL * HZ)

void ipoib_family_init(struct ipoib_link *link, struct ipoib_link *parent)
{
	link->family.parent = parent;
	mutex_init(&link->family.mutex);
	INIT_LIST_HEAD(&link->family.entry);
	INIT_LIST_HEAD(&link->family.members);
}

static bool rank_is_taken(struct ipoib_link *child)
{
	struct ipoib_link *link;

	ipoib_for_each_member(link, child->family.parent)
		if (ipoib_is_child(link) && link->pkey == child->pkey &&
		    link->family.rank == child->family.rank)
			return true;
	return false;
}

void ipoib_family_join(struct ipoib_link *link)
{
	struct ipoib_family *family = &link->family.parent->family;

	ASSERT_RTNL();
	/* The lowest, so that a child that is made again gets the same. */
	while (rank_is_taken(link) && link->family.rank < U16_MAX)
		link->family.rank++;
	guard(mutex)(&family->mutex);
	list_add_tail(&link->family.entry, &family->members);
}

void ipoib_family_leave(struct ipoib_link *link)
{
	ASSERT_RTNL();
	guard(mutex)(&link->family.parent->family.mutex);
	list_del(&link->family.entry);
}

/*
 * Gives the members their restarted card back. What fails keeps its setup.
 * Returns the time after which the parent's worker must call this again.
 */
unsigned long ipoib_family_attach(struct ipoib_link *parent)
{
	struct ipoib_family *family = &parent->family;
	struct ipoib_link *link;
	int err;

	ASSERT_RTNL();
	if (!family->returned)
		return IPOIB_NEVER;
	ipoib_for_each_member(link, parent) {
		if (link->device)
			continue;
		err = ipoib_link_attach(link, family->returned);
		if (err) {
			if (!family->pause)
				netdev_warn(link->dev, "cannot go on after the card's restart (%pe); still trying\n",
					    ERR_PTR(err));
			family->pause = clamp(2 * family->pause, IPOIB_FIRST_PAUSE,
					      IPOIB_LONGEST_PAUSE);
			return family->pause;
		}
		ipoib_link_raise(link, IPOIB_EVENT_LINK);
	}
	family->returned = NULL;
	return IPOIB_NEVER;
}

/* The first try is made here, so that the card's other users find the interfaces ready. */
static void card_returned(struct ipoib_link *parent, struct ib_device *device)
{
	rtnl_lock();
	parent->family.returned = device;
	parent->family.pause = 0;
	ipoib_family_attach(parent);
	rtnl_unlock();
	parent->family.detached = false;
}

void ipoib_family_port_changed(struct ipoib_link *parent, const struct linof_port_state *port,
			       unsigned int changes)
{
	struct ipoib_link *link;

	spin_lock(&parent->report_lock);
	parent->report = *port;
	spin_unlock(&parent->report_lock);
	if (parent->family.detached)
		card_returned(parent, port->device);

	guard(mutex)(&parent->family.mutex);
	ipoib_for_each_member(link, parent)
		ipoib_link_port_changed(link, changes);
}

/* Scripts count on the children's going up and down with their parent. */
void ipoib_children_follow(struct ipoib_link *parent, bool up)
{
	struct ipoib_link *link;

	ASSERT_RTNL();
	ipoib_for_each_member(link, parent) {
		unsigned int flags = netif_get_flags(link->dev);

		if (link != parent && !!(flags & IFF_UP) != up)
			dev_change_flags(link->dev, flags ^ IFF_UP, NULL);
	}
}

/* The card is to be restarted. The interfaces stay as they are set up, without a carrier. */
void ipoib_family_detach(struct ipoib_link *parent)
{
	struct ipoib_link *link;

	rtnl_lock();
	parent->family.returned = NULL;
	ipoib_for_each_member(link, parent)
		if (link->device)
			ipoib_link_detach(link);
	rtnl_unlock();
	parent->family.detached = true;
}

/* The children go first, since closing the parent would close them in mid-removal. */
void ipoib_family_destroy(struct ipoib_link *parent)
{
	struct ipoib_link *link;
	LIST_HEAD(children);

	rtnl_lock();
	parent->family.returned = NULL;
	ipoib_for_each_member(link, parent)
		if (link != parent)
			unregister_netdevice_queue(link->dev, &children);
	unregister_netdevice_many(&children);
	unregister_netdevice(parent->dev);
	rtnl_unlock();
}

/* sysfs names a child by its P_Key, and so knows only those that it made. */
static struct ipoib_link *find_by_pkey(struct ipoib_link *parent, u16 pkey)
{
	struct ipoib_link *link;

	ASSERT_RTNL();
	ipoib_for_each_member(link, parent)
		if (link->family.by_sysfs && link->pkey == pkey)
			return link;
	return NULL;
}

int ipoib_child_create(struct ipoib_link *parent, u16 pkey)
{
	struct ipoib_link *link;
	struct net_device *dev;
	char name[IFNAMSIZ];
	int err;

	/* Without its top bit, a P_Key makes a second interface under another name. */
	if (parent->pkey == pkey || find_by_pkey(parent, pkey)) {
		netdev_warn(parent->dev, "P_Key 0x%04x has an interface already; `ip link add` can make a second\n",
			    pkey);
		return -ENOTUNIQ;
	}

	snprintf(name, sizeof(name), "%.10s.%04x", parent->dev->name, pkey);
	dev = alloc_netdev(sizeof(*link), name, NET_NAME_UNKNOWN, ipoib_netdev_setup);
	if (!dev)
		return -ENOMEM;
	dev_net_set(dev, dev_net(parent->dev));
	link = netdev_priv(dev);
	link->family.by_sysfs = true;
	err = ipoib_netdev_register_child(dev, parent, pkey);
	if (err) {
		netdev_warn(parent->dev, "cannot make %s: %pe\n", name, ERR_PTR(err));
		free_netdev(dev);
	}
	return err;
}

int ipoib_child_delete(struct ipoib_link *parent, u16 pkey)
{
	struct ipoib_link *link = find_by_pkey(parent, pkey | IPOIB_PKEY_FULL_MEMBER);

	if (!link) {
		netdev_warn(parent->dev, "create_child has made no child with P_Key 0x%04x; `ip link delete` removes any child\n",
			    pkey);
		return -ENODEV;
	}
	unregister_netdevice(link->dev);
	return 0;
}

static bool is_named_by(struct ipoib_link *link, u16 pkey, const union ib_gid *gid)
{
	bool named;

	ipoib_tx_lock(link);
	named = link->pkey == (pkey | IPOIB_PKEY_FULL_MEMBER) &&
		(!gid || ipoib_gid_equal(gid, &link->gid));
	ipoib_tx_unlock(link);
	return named;
}

/* The addresses of an enslaved interface are its master's, except in a VRF. */
static struct net_device *address_holder(struct net_device *dev)
{
	struct net_device *master = netdev_master_upper_dev_get_rcu(dev);

	return master && !netif_is_l3_master(master) ? master : dev;
}

static bool has_address(struct net_device *dev, const struct sockaddr *addr)
{
	const struct sockaddr_in6 *ipv6 = (const void *)addr;
	const struct sockaddr_in *ipv4 = (const void *)addr;
	struct in_device *in_dev = __in_dev_get_rcu(dev);
	const struct in_ifaddr *ifa;

	if (IS_ENABLED(CONFIG_IPV6) && addr->sa_family == AF_INET6)
		return ipv6_chk_addr(dev_net(dev), &ipv6->sin6_addr, dev, true);
	if (addr->sa_family != AF_INET || !in_dev)
		return false;
	in_dev_for_each_ifa_rcu(ifa, in_dev)
		if (ifa->ifa_local == ipv4->sin_addr.s_addr)
			return true;
	return false;
}

/*
 * The interface that a request to rdma_cm or SDP is for, with a reference. Only
 * the IP address tells apart those that share a partition.
 */
struct net_device *ipoib_family_find(struct ipoib_link *parent, u16 pkey, const union ib_gid *gid,
				     const struct sockaddr *addr)
{
	struct net_device *found = NULL;
	unsigned int candidates = 0;
	struct ipoib_link *link;

	guard(mutex)(&parent->family.mutex);
	guard(rcu)();
	ipoib_for_each_member(link, parent) {
		if (!is_named_by(link, pkey, gid))
			continue;
		found = address_holder(link->dev);
		if (addr && has_address(found, addr)) {
			candidates = 1;
			break;
		}
		candidates++;
	}
	if (candidates != 1)
		return NULL;
	dev_hold(found);
	return found;
}
