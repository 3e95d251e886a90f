// SPDX-License-Identifier: GPL-2.0
/* The network interface: its making, its operations and its end. */
#include <linux/if_arp.h>

#include "ipoib.h"

static int ipoib_open(struct net_device *dev)
{
	ipoib_link_open(netdev_priv(dev));
	return 0;
}

static int ipoib_stop(struct net_device *dev)
{
	ipoib_link_close(netdev_priv(dev));
	return 0;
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
	stats->tx_dropped = tx->unreachable + tx->backlog_full + tx->invalid + tx->no_memory;
	stats->tx_errors = tx->post_errors + poll->tx_errors;
}

static const struct net_device_ops ipoib_netdev_ops = {
	.ndo_open = ipoib_open,
	.ndo_stop = ipoib_stop,
	.ndo_start_xmit = ipoib_xmit,
	.ndo_set_rx_mode = ipoib_groups_sync,
	.ndo_change_mtu = ipoib_change_mtu,
	.ndo_fix_features = ipoib_fix_features,
	.ndo_tx_timeout = ipoib_tx_timeout,
	.ndo_get_stats64 = ipoib_get_stats64,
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
	/* Left at zero here, it would mean that the interface has no queue at all. */
	dev->tx_queue_len = 256;
	dev->watchdog_timeo = 10 * HZ;
}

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
	dev->min_mtu = ETH_MIN_MTU;
	dev->max_mtu = ipoib_link_mtu(link);
	dev->mtu = dev->max_mtu;
	dev->tx_queue_len = max(dev->tx_queue_len, 2 * link->tx.datagram.ring.size);
	dev->hw_features = offloads(link);
	dev->features |= dev->hw_features;
	ipoib_link_write_addresses(link);
	netif_carrier_off(dev);
}

struct ipoib_link *ipoib_netdev_create(const struct linof_port_state *port, u32 send_size,
				       u32 recv_size)
{
	struct ipoib_link *link;
	struct net_device *dev;
	int err;

	dev = alloc_netdev(sizeof(*link), "ib%d", NET_NAME_ENUM, ipoib_netdev_setup);
	if (!dev)
		return ERR_PTR(-ENOMEM);
	link = netdev_priv(dev);
	link->dev = dev;

	err = ipoib_link_init(link, port);
	if (err)
		goto free_dev;
	err = ipoib_qp_create(link, send_size, recv_size);
	if (err)
		goto cleanup_link;
	describe_port(link);
	err = register_netdev(dev);
	if (err)
		goto destroy_qp;
	return link;

destroy_qp:
	ipoib_qp_destroy(link);
cleanup_link:
	ipoib_link_cleanup(link);
free_dev:
	free_netdev(dev);
	return ERR_PTR(err);
}

/*
 * Unregistering closes the link, after which the worker leaves the queue pair
 * alone. The queue pair is the last source of events, so the worker goes last.
 */
void ipoib_netdev_destroy(struct ipoib_link *link)
{
	unregister_netdev(link->dev);
	ipoib_qp_destroy(link);
	ipoib_link_cleanup(link);
	free_netdev(link->dev);
}
