/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_NET_RTNETLINK_H
#define LINOF_COMPAT_NET_RTNETLINK_H

#include_next <net/rtnetlink.h>

#ifdef KERNEL_HAS_RTNL_NEWLINK_PARAMS
#define compat_adapt_newlink(...)
#define compat_op_newlink(fn)	.newlink = fn
#else
struct rtnl_newlink_params {
	struct net *link_net;
	struct nlattr **tb;
	struct nlattr **data;
};

#define rtnl_newlink_link_net(params)	((params)->link_net)

#define compat_adapt_newlink(fn)							\
static int fn##_compat(struct net *net, struct net_device *dev, struct nlattr *tb[],	\
		       struct nlattr *data[], struct netlink_ext_ack *extack)		\
{											\
	return fn(dev, &(struct rtnl_newlink_params){ net, tb, data }, extack);		\
}
#define compat_op_newlink(fn)	.newlink = fn##_compat
#endif

#endif
