// SPDX-License-Identifier: GPL-2.0
/* The network interface: its making, its operations and its end. */
#include <linux/if_arp.h>

#include "ipoib.h"

static netdev_features_t offloads(const struct ipoib_link *link)
{
	const struct ib_device_attr *attrs = &link->device->attrs;
	netdev_features_t features = link->tx.max_sge > 1 ? NETIF_F_SG : 0;

	if (!(attrs->device_cap_flags & IB_DEVICE_UD_IP_CSUM))
		return features;
	features |= NETIF_F_IP_CSUM | NETIF_F_RXCSUM;
	if (attrs->kernel_cap_flags & IBK_UD_TSO)
		features |= NETIF_F_TSO;
	return features;
}

static void describe_port(struct ipoib_link *link)
{
	struct net_device *dev = link->dev;

	SET_NETDEV_DEV(dev, link->device->dev.parent);
	dev->dev_port = link->port_num - 1;
	/* Older udev rules and ibdev2netdev look for the port here. */
	dev->dev_id = dev->dev_port;
	dev->max_mtu = link->port_mtu - sizeof(struct ipoib_encap);
	dev->mtu = ipoib_link_mtu(link);
	dev->hw_features = offloads(link);
	dev->features |= dev->hw_features;
	ipoib_link_write_addresses(link);
	netif_carrier_off(dev);
}

static int ipoib_ndo_init(struct net_device *dev)
{
	struct ipoib_link *link = netdev_priv(dev);
	int err;

	ipoib_qp_init(link, ipoib_send_queue_size, ipoib_recv_queue_size);
	err = ipoib_qp_create(link);
	if (!err)
		describe_port(link);
	return err;
}

/*
 * The link is closed, so the worker leaves the queue pair alone. All that is
 * held on the adapter goes here, under RTNL, where its removal can wait for it.
 */
static void ipoib_ndo_uninit(struct net_device *dev)
{
	struct ipoib_link *link = netdev_priv(dev);

	ipoib_standin_remove(link);
	ipoib_family_leave(link);
	if (link->device)
		ipoib_qp_destroy(link);
}

static int ipoib_open(struct net_device *dev)
{
	ipoib_link_open(netdev_priv(dev));
	ipoib_children_follow(netdev_priv(dev), true);
	return 0;
}

static int ipoib_stop(struct net_device *dev)
{
	ipoib_children_follow(netdev_priv(dev), false);
	ipoib_link_close(netdev_priv(dev));
	return 0;
}

static int ipoib_get_iflink(const struct net_device *dev)
{
	const struct ipoib_link *link = netdev_priv(dev);

	return READ_ONCE(link->family.parent->dev->ifindex);
}

static int ipoib_change_mtu(struct net_device *dev, int mtu)
{
	struct ipoib_link *link = netdev_priv(dev);

	link->wanted_mtu = mtu;
	WRITE_ONCE(dev->mtu, ipoib_link_mtu(link));
	if (dev->mtu < mtu)
		netdev_info(dev, "the broadcast group limits the MTU to %u; raise the partition's MTU in the subnet manager to get %d\n",
			    dev->mtu, mtu);
	return 0;
}

/* Adapters offload only datagrams. */
static netdev_features_t ipoib_fix_features(struct net_device *dev, netdev_features_t wanted)
{
	const struct ipoib_link *link = netdev_priv(dev);

	return link->connected ? wanted & ~(NETIF_F_CSUM_MASK | NETIF_F_ALL_TSO) : wanted;
}

static void ipoib_tx_timeout(struct net_device *dev, unsigned int queue)
{
	ipoib_link_fault(netdev_priv(dev), "sending", "the adapter has stopped taking packets");
}

static void ipoib_get_stats64(struct net_device *dev, struct rtnl_link_stats64 *stats)
{
	const struct ipoib_link *link = netdev_priv(dev);
	const struct ipoib_poll_stats *poll = &link->stats;
	const struct ipoib_tx_stats *tx = &link->tx.stats;

	stats->rx_packets = poll->packets;
	stats->rx_bytes = poll->bytes;
	stats->multicast = poll->multicast;
	stats->rx_dropped = poll->no_memory;
	stats->rx_length_errors = poll->bad_length;
	stats->rx_errors = poll->bad_length + poll->rx_errors;
	stats->tx_packets = tx->packets;
	stats->tx_bytes = tx->bytes;
	stats->tx_dropped = tx->unreachable + tx->backlog_full + tx->invalid + tx->no_memory +
			    tx->stalled;
	stats->tx_errors = tx->post_errors + poll->tx_errors;
}

static const struct net_device_ops ipoib_netdev_ops = {
	.ndo_init = ipoib_ndo_init,
	.ndo_uninit = ipoib_ndo_uninit,
	.ndo_open = ipoib_open,
	.ndo_stop = ipoib_stop,
	.ndo_start_xmit = ipoib_xmit,
	.ndo_set_rx_mode = ipoib_groups_sync,
	.ndo_change_mtu = ipoib_change_mtu,
	.ndo_fix_features = ipoib_fix_features,
	.ndo_tx_timeout = ipoib_tx_timeout,
	.ndo_get_stats64 = ipoib_get_stats64,
	.ndo_get_iflink = ipoib_get_iflink,
};

void ipoib_netdev_setup(struct net_device *dev)
{
	dev->netdev_ops = &ipoib_netdev_ops;
	dev->header_ops = &ipoib_header_ops;
	dev->ethtool_ops = &ipoib_ethtool_ops;
	dev->rtnl_link_ops = &ipoib_link_ops;
	dev->sysfs_groups[0] = &ipoib_sysfs_group;

	dev->type = ARPHRD_INFINIBAND;
	dev->addr_len = sizeof(struct ipoib_addr);
	dev->hard_header_len = sizeof(struct ipoib_header);
	dev->flags = IFF_BROADCAST | IFF_MULTICAST;
	dev->priv_flags |= IFF_DISABLE_NETPOLL;
	dev->features = NETIF_F_HIGHDMA | NETIF_F_VLAN_CHALLENGED;
	dev->tx_queue_len = max(256, 2 * ipoib_send_queue_size);
	dev->min_mtu = ETH_MIN_MTU;
	dev->watchdog_timeo = 10 * HZ;
}

/* Runs without RTNL, and after the last source of events has gone. */
static void destruct(struct net_device *dev)
{
	struct ipoib_link *link = netdev_priv(dev);

	ipoib_link_cleanup(link);
	if (ipoib_is_child(link))
		dev_put(link->family.parent->dev);
}

/* After a failure the caller frees @dev. After success, unregistering does. */
static int register_link(struct net_device *dev, struct ipoib_link *parent,
			 const struct linof_port_state *port, u16 pkey)
{
	struct ipoib_link *link = netdev_priv(dev);
	int err;

	link->dev = dev;
	ipoib_family_init(link, parent);
	err = netif_set_real_num_tx_queues(dev, 1) ?: ipoib_link_init(link, port, pkey);
	if (err)
		return err;
	err = register_netdevice(dev);
	if (err) {
		/* Neither open nor in the family, it has given the worker no need of RTNL. */
		ipoib_link_cleanup(link);
		return err;
	}

	if (ipoib_is_child(link))
		dev_hold(parent->dev);
	dev->priv_destructor = destruct;
	dev->needs_free_netdev = true;
	ipoib_family_join(link);
	return 0;
}

int ipoib_netdev_register_child(struct net_device *dev, struct ipoib_link *parent, u16 pkey)
{
	struct linof_port_state port = ipoib_link_port(parent);

	return parent->device ? register_link(dev, parent, &port, pkey) : -ENODEV;
}

struct ipoib_link *ipoib_netdev_create(const struct linof_port_state *port)
{
	struct ipoib_link *link;
	struct net_device *dev;
	int err;

	dev = alloc_netdev(sizeof(*link), "ib%d", NET_NAME_ENUM, ipoib_netdev_setup);
	if (!dev)
		return ERR_PTR(-ENOMEM);
	link = netdev_priv(dev);

	rtnl_lock();
	err = register_link(dev, link, port, 0);
	if (err)
		free_netdev(dev);
	rtnl_unlock();
	return err ? ERR_PTR(err) : link;
}
