// SPDX-License-Identifier: GPL-2.0
/*
 * The link kind "ipoib_dhcp": an Ethernet interface that stands in for an IPoIB
 * one, and carries nothing but DHCP. Clients that know only Ethernet need it,
 * since they refuse the real one's type or cannot write its 20-byte addresses.
 */
#include <linux/etherdevice.h>

#include "ipoib.h"

struct ipoib_standin {
	struct ipoib_link *link;
};

static struct ipoib_link *link_of(const struct net_device *dev)
{
	return ((struct ipoib_standin *)netdev_priv(dev))->link;
}

static bool is_request(struct sk_buff *skb)
{
	return pskb_may_pull(skb, ETH_HLEN) && skb_eth_hdr(skb)->h_proto == htons(ETH_P_IP) &&
	       ipoib_is_udp_to(skb, ETH_HLEN, IPOIB_DHCP_SERVER_PORT);
}

/* No Ethernet address means anything on the link, so even a renewal is broadcast there. */
static netdev_tx_t pass_request(struct sk_buff *skb, struct net_device *dev)
{
	struct net_device *real = link_of(dev)->dev;

	if (!is_request(skb) || skb_cow_head(skb, LL_RESERVED_SPACE(real))) {
		DEV_STATS_INC(dev, tx_dropped);
		kfree_skb(skb);
		return NETDEV_TX_OK;
	}
	DEV_STATS_INC(dev, tx_packets);
	DEV_STATS_ADD(dev, tx_bytes, skb->len);

	__skb_pull(skb, ETH_HLEN);
	skb_reset_network_header(skb);
	skb_scrub_packet(skb, !net_eq(dev_net(dev), dev_net(real)));
	skb->dev = real;
	skb->protocol = htons(ETH_P_IP);
	dev_hard_header(skb, real, ETH_P_IP, real->broadcast, NULL, skb->len);
	dev_queue_xmit(skb);
	return NETDEV_TX_OK;
}

/* Gives the stand-in, if there is one, a copy of a linear packet for DHCP's client port. */
void ipoib_standin_receive(struct ipoib_link *link, const struct sk_buff *skb)
{
	struct net_device *dev = rcu_dereference_bh(link->dhcp.standin);
	struct sk_buff *copy;

	if (!dev || !netif_running(dev))
		return;
	copy = netdev_alloc_skb_ip_align(dev, ETH_HLEN + skb->len);
	if (!copy) {
		DEV_STATS_INC(dev, rx_dropped);
		return;
	}
	skb_reserve(copy, ETH_HLEN);
	skb_put_data(copy, skb->data, skb->len);
	dev_hard_header(copy, dev, ETH_P_IP, dev->dev_addr, NULL, copy->len);

	DEV_STATS_INC(dev, rx_packets);
	DEV_STATS_ADD(dev, rx_bytes, copy->len);
	copy->protocol = eth_type_trans(copy, dev);
	netif_rx(copy);
}

static int get_iflink(const struct net_device *dev)
{
	return READ_ONCE(link_of(dev)->dev->ifindex);
}

static struct net *get_link_net(const struct net_device *dev)
{
	return dev_net(link_of(dev)->dev);
}

static const struct net_device_ops standin_ops = {
	.ndo_start_xmit = pass_request,
	.ndo_get_iflink = get_iflink,
};

static void setup(struct net_device *dev)
{
	ether_setup(dev);
	dev->netdev_ops = &standin_ops;
	dev->flags = IFF_BROADCAST | IFF_NOARP;
	dev->priv_flags = IFF_NO_QUEUE | IFF_DISABLE_NETPOLL;
	dev->needs_free_netdev = true;
}

static int new_link(struct net_device *dev, struct rtnl_newlink_params *params,
		    struct netlink_ext_ack *extack)
{
	struct net *net = rtnl_newlink_link_net(params);
	struct nlattr **tb = params->tb;
	struct ipoib_link *link = ipoib_link_by_index(net, tb[IFLA_LINK]);
	struct ipoib_standin *standin = netdev_priv(dev);
	struct ipoib_dhcp_id id;
	u8 mac[ETH_ALEN];
	int err;

	if (!link) {
		NL_SET_ERR_MSG_MOD(extack, "`link` must name an IPoIB interface");
		return -ENODEV;
	}
	if (tb[IFLA_ADDRESS]) {
		NL_SET_ERR_MSG_MOD(extack, "a stand-in's address comes from its port");
		return -EINVAL;
	}
	if (rcu_access_pointer(link->dhcp.standin)) {
		NL_SET_ERR_MSG_MOD(extack, "that interface has a stand-in for DHCP already");
		return -EBUSY;
	}

	standin->link = link;
	id = ipoib_dhcp_id(link);
	ipoib_dhcp_mac_of(&id, mac);
	eth_hw_addr_set(dev, mac);
	err = register_netdevice(dev);
	if (err)
		return err;
	rcu_assign_pointer(link->dhcp.standin, dev);
	WRITE_ONCE(link->dhcp_rewrite, true);
	return 0;
}

static void delete_link(struct net_device *dev, struct list_head *head)
{
	RCU_INIT_POINTER(link_of(dev)->dhcp.standin, NULL);
	unregister_netdevice_queue(dev, head);
}

/* A stand-in never outlives its link. */
void ipoib_standin_remove(struct ipoib_link *link)
{
	struct net_device *dev = rtnl_dereference(link->dhcp.standin);

	if (dev)
		delete_link(dev, NULL);
}

COMPAT_ADAPT(newlink, new_link);

struct rtnl_link_ops ipoib_standin_ops __read_mostly = {
	.kind = "ipoib_dhcp",
	.priv_size = sizeof(struct ipoib_standin),
	.setup = setup,
	COMPAT_OP(newlink, new_link),
	.dellink = delete_link,
	.get_link_net = get_link_net,
};
