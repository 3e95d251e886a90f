// SPDX-License-Identifier: GPL-2.0
/* What `ip link` sees: the link kind "ipoib", and what may be stacked on it. */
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
		NL_SET_ERR_MSG_MOD(extack, "the P_Key is the port's first; set it in the subnet manager");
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

static int new_link(struct net *net, struct net_device *dev, struct nlattr *tb[],
		    struct nlattr *data[], struct netlink_ext_ack *extack)
{
	NL_SET_ERR_MSG_MOD(extack, IPOIB_NO_CHILDREN);
	return -EOPNOTSUPP;
}

/* Without this, the core would unregister the interface. It cannot fail. */
static void delete_link(struct net_device *dev, struct list_head *head)
{
	netdev_info(dev, "not deleted: the interface lasts as long as its port\n");
}

struct rtnl_link_ops ipoib_link_ops __read_mostly = {
	.kind = "ipoib",
	.maxtype = IFLA_IPOIB_MAX,
	.policy = attributes,
	.priv_size = sizeof(struct ipoib_link),
	.setup = ipoib_netdev_setup,
	.newlink = new_link,
	.changelink = change_link,
	.dellink = delete_link,
	.get_size = info_size,
	.fill_info = fill_info,
	.netns_refund = true,
};

static int refuse_bonding(struct notifier_block *block, unsigned long event, void *data)
{
	struct netdev_notifier_changeupper_info *change = data;

	if (event != NETDEV_PRECHANGEUPPER || change->info.dev->rtnl_link_ops != &ipoib_link_ops ||
	    !change->linking || !netif_is_lag_master(change->upper_dev))
		return NOTIFY_DONE;

	NL_SET_ERR_MSG_MOD(change->info.extack, "bonding is not supported");
	netdev_warn(change->info.dev, "bonding is not supported\n");
	return notifier_from_errno(-EOPNOTSUPP);
}

struct notifier_block ipoib_upper_notifier = {
	.notifier_call = refuse_bonding,
};
