// SPDX-License-Identifier: GPL-2.0
/* What `ip link` sees: the link kind "ipoib". */
#include "ipoib.h"

static const struct nla_policy attributes[IFLA_IPOIB_MAX + 1] = {
	[IFLA_IPOIB_PKEY] = { .type = NLA_U16 },
	[IFLA_IPOIB_MODE] = NLA_POLICY_MAX(NLA_U16, IPOIB_MODE_CONNECTED),
	[IFLA_IPOIB_UMCAST] = { .type = NLA_U16 },
};

static size_t info_size(const struct net_device *dev)
{
	return IFLA_IPOIB_MAX * nla_total_size(sizeof(u16));
}

static int fill_info(struct sk_buff *skb, const struct net_device *dev)
{
	const struct ipoib_link *link = netdev_priv(dev);

	return nla_put_u16(skb, IFLA_IPOIB_PKEY, READ_ONCE(link->pkey)) ?:
	       nla_put_u16(skb, IFLA_IPOIB_MODE,
			   link->connected ? IPOIB_MODE_CONNECTED : IPOIB_MODE_DATAGRAM) ?:
	       nla_put_u16(skb, IFLA_IPOIB_UMCAST, READ_ONCE(link->umcast));
}

static int change_link(struct net_device *dev, struct nlattr *tb[], struct nlattr *data[],
		       struct netlink_ext_ack *extack)
{
	struct ipoib_link *link = netdev_priv(dev);

	if (!data)
		return 0;
	if (data[IFLA_IPOIB_PKEY] &&
	    (nla_get_u16(data[IFLA_IPOIB_PKEY]) | IPOIB_PKEY_FULL_MEMBER) != link->pkey) {
		NL_SET_ERR_MSG_MOD(extack, "the P_Key cannot be changed; add a child that has the other");
		return -EOPNOTSUPP;
	}
	if (data[IFLA_IPOIB_MODE] &&
	    ipoib_link_set_mode(link, nla_get_u16(data[IFLA_IPOIB_MODE]) == IPOIB_MODE_CONNECTED)) {
		NL_SET_ERR_MSG_MOD(extack, IPOIB_NO_CONNECTED_MODE);
		return -EOPNOTSUPP;
	}
	if (data[IFLA_IPOIB_UMCAST])
		ipoib_groups_set_umcast(link, nla_get_u16(data[IFLA_IPOIB_UMCAST]));
	return 0;
}

/* The interface that IFLA_LINK names, if it is one of ours. */
struct ipoib_link *ipoib_link_by_index(struct net *net, const struct nlattr *index)
{
	struct net_device *dev = index ? __dev_get_by_index(net, nla_get_u32(index)) : NULL;

	return dev && dev->rtnl_link_ops == &ipoib_link_ops ? netdev_priv(dev) : NULL;
}

static int refuse(struct netlink_ext_ack *extack, const char *why)
{
	NL_SET_ERR_MSG_FMT_MOD(extack, "%s", why);
	return -EINVAL;
}

static int new_link(struct net_device *dev, struct rtnl_newlink_params *params,
		    struct netlink_ext_ack *extack)
{
	struct net *net = rtnl_newlink_link_net(params);
	struct nlattr **tb = params->tb, **data = params->data;
	struct ipoib_link *parent = ipoib_link_by_index(net, tb[IFLA_LINK]);
	struct ipoib_link *link = netdev_priv(dev);
	u16 pkey;
	int err;

	if (!parent || ipoib_is_child(parent))
		return refuse(extack, "`link` must name a port's own IPoIB interface");
	pkey = data && data[IFLA_IPOIB_PKEY] ? nla_get_u16(data[IFLA_IPOIB_PKEY]) : parent->pkey;
	if (!ipoib_pkey_is_valid(pkey))
		return refuse(extack, IPOIB_BAD_PKEY);
	if (tb[IFLA_ADDRESS] || tb[IFLA_BROADCAST])
		return refuse(extack, "a child's addresses come from its port and its P_Key");

	err = ipoib_netdev_register_child(dev, parent, pkey);
	if (err)
		return err;
	err = change_link(dev, tb, data, extack);
	if (err) {
		unregister_netdevice(dev);
		return err;
	}
	/* Connected mode has lifted the limit that came with the request. */
	if (tb[IFLA_MTU] && link->connected)
		dev_set_mtu(dev, min(nla_get_u32(tb[IFLA_MTU]), dev->max_mtu));
	return 0;
}

/* It cannot fail, so for a parent it can only say so. */
static void delete_link(struct net_device *dev, struct list_head *head)
{
	if (ipoib_is_child(netdev_priv(dev)))
		unregister_netdevice_queue(dev, head);
	else
		netdev_info(dev, "not deleted: the interface lasts as long as its port\n");
}

static struct net *parent_net(const struct net_device *dev)
{
	const struct ipoib_link *link = netdev_priv(dev);

	return dev_net(link->family.parent->dev);
}

COMPAT_ADAPT(newlink, new_link);

struct rtnl_link_ops ipoib_link_ops __read_mostly = {
	.kind = "ipoib",
	.maxtype = IFLA_IPOIB_MAX,
	.policy = attributes,
	.priv_size = sizeof(struct ipoib_link),
	.setup = ipoib_netdev_setup,
	COMPAT_OP(newlink, new_link),
	.changelink = change_link,
	.dellink = delete_link,
	.get_size = info_size,
	.fill_info = fill_info,
	.get_link_net = parent_net,
	.netns_refund = true,
};
