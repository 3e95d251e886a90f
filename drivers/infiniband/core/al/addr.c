// SPDX-License-Identifier: GPL-2.0
/* IP addresses, as InfiniBand sees them. */
#include <linof/addr.h>
#include <linux/if_infiniband.h>
#include <net/addrconf.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include <rdma/ib_cache.h>

/* As long as ARP and neighbour discovery try. */
#define NEIGHBOUR_TIMEOUT_MS	3000

union ip_sockaddr {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static struct sockaddr *to_sockaddr(union ip_sockaddr *to, const struct in6_addr *ip)
{
	rdma_gid2ip((struct sockaddr *)to, (const union ib_gid *)ip);
	return &to->any;
}

bool linof_addr_is_local(struct net *net, const struct in6_addr *ip, int ifindex)
{
	struct net_device *dev = NULL;
	bool local;

	if (ipv6_addr_v4mapped(ip))
		return inet_addr_type(net, ip->s6_addr32[3]) == RTN_LOCAL;

	if (ipv6_addr_type(ip) & IPV6_ADDR_LINKLOCAL) {
		dev = dev_get_by_index(net, ifindex);
		if (!dev)
			return false;
	}
	local = IS_ENABLED(CONFIG_IPV6) && ipv6_chk_addr(net, ip, dev, 0);
	dev_put(dev);
	return local;
}
EXPORT_SYMBOL_GPL(linof_addr_is_local);

/* These two set @direct if the destination is a host on the route's own link. */
static struct dst_entry *route_v4(struct linof_addr *addr, bool *direct)
{
	struct flowi4 flow = {
		.flowi4_oif = addr->ifindex,
		.saddr = addr->src.s6_addr32[3],
		.daddr = addr->dst.s6_addr32[3],
	};
	struct rtable *route = ip_route_output_key(addr->net, &flow);

	if (IS_ERR(route))
		return ERR_CAST(route);
	ipv6_addr_set_v4mapped(flow.saddr, &addr->src);
	ipv6_addr_set_v4mapped(flow.daddr, &addr->dst);
	addr->local = route->rt_type == RTN_LOCAL;
	if (addr->local && !addr->ifindex)
		addr->ifindex = route->rt_iif ?: LOOPBACK_IFINDEX;
	*direct = route->rt_type == RTN_UNICAST && !route->rt_uses_gateway;
	return &route->dst;
}

static struct dst_entry *route_v6(struct linof_addr *addr, bool *direct)
{
	struct flowi6 flow = { .flowi6_oif = addr->ifindex, .saddr = addr->src };
	struct dst_entry *route;

	if (!ipv6_mod_enabled())
		return ERR_PTR(-EAFNOSUPPORT);
	if (ipv6_addr_any(&addr->dst))
		addr->dst = (struct in6_addr)IN6ADDR_LOOPBACK_INIT;
	flow.daddr = addr->dst;
	route = ip6_dst_lookup_flow(addr->net, NULL, &flow, NULL);
	if (IS_ERR(route))
		return route;
	addr->src = flow.saddr;
	addr->local = dst_rt6_info(route)->rt6i_flags & RTF_LOCAL;
	if (addr->local && !addr->ifindex)
		addr->ifindex = dst_rt6_info(route)->rt6i_idev->dev->ifindex;
	*direct = !(dst_rt6_info(route)->rt6i_flags & RTF_GATEWAY) &&
		  !ipv6_addr_is_multicast(&addr->dst);
	return route;
}

static int leave_by(struct linof_addr *addr, const struct net_device *dev)
{
	struct rdma_dev_addr *hardware = &addr->hardware;

	if (dev->type != ARPHRD_INFINIBAND)
		return -ENETUNREACH;
	addr->ifindex = dev->ifindex;
	hardware->net = addr->net;
	hardware->bound_dev_if = dev->ifindex;
	hardware->dev_type = dev->type;
	memcpy(hardware->src_dev_addr, dev->dev_addr, INFINIBAND_ALEN);
	memcpy(hardware->broadcast, dev->broadcast, INFINIBAND_ALEN);
	rdma_addr_get_sgid(hardware, &addr->sgid);
	addr->pkey = ib_addr_get_pkey(hardware);
	return 0;
}

int linof_addr_route(struct linof_addr *addr)
{
	bool v4 = ipv6_addr_v4mapped(&addr->dst);
	struct dst_entry *route;
	bool direct = false;
	int err = 0;

	if (!ipv6_addr_any(&addr->src) && ipv6_addr_v4mapped(&addr->src) != v4)
		return -ENETUNREACH;
	route = v4 ? route_v4(addr, &direct) : route_v6(addr, &direct);
	if (IS_ERR(route))
		return PTR_ERR(route);

	rcu_read_lock();
	if (!addr->local)
		err = direct ? leave_by(addr, READ_ONCE(route->dev)) : -ENETUNREACH;
	rcu_read_unlock();
	dst_release(route);
	return err;
}
EXPORT_SYMBOL_GPL(linof_addr_route);

bool linof_addr_uses(struct linof_addr *addr, struct ib_device *device, u32 port)
{
	const struct ib_gid_attr *gid;

	if (!rdma_protocol_ib(device, port))
		return false;
	addr->port = port;
	if (addr->local)
		return rdma_dev_access_netns(device, addr->net) &&
		       !rdma_query_gid(device, port, 0, &addr->sgid) &&
		       !ib_get_cached_pkey(device, port, 0, &addr->pkey);

	gid = rdma_find_gid_by_port(device, &addr->sgid, IB_GID_TYPE_IB, port, NULL);
	if (IS_ERR(gid))
		return false;
	rdma_put_gid_attr(gid);
	return true;
}
EXPORT_SYMBOL_GPL(linof_addr_uses);

static void neighbour_found(int status, struct sockaddr *src, struct rdma_dev_addr *hardware,
			    void *context)
{
	struct linof_addr *addr = context;

	rdma_addr_get_dgid(hardware, &addr->dgid);
	addr->done(addr, status ? -EHOSTUNREACH : 0);
}

int linof_addr_resolve(struct linof_addr *addr, void (*done)(struct linof_addr *addr, int status))
{
	union ip_sockaddr src, dst;

	if (addr->local) {
		addr->dgid = addr->sgid;
		done(addr, 0);
		return 0;
	}
	addr->done = done;
	return rdma_resolve_ip(to_sockaddr(&src, &addr->src), to_sockaddr(&dst, &addr->dst),
			       &addr->hardware, NEIGHBOUR_TIMEOUT_MS, neighbour_found, false, addr);
}
EXPORT_SYMBOL_GPL(linof_addr_resolve);

void linof_addr_cancel(struct linof_addr *addr)
{
	if (addr->done)
		rdma_addr_cancel(&addr->hardware);
}
EXPORT_SYMBOL_GPL(linof_addr_cancel);

/* Whether a packet on a cable could carry this as the address of one host. */
static bool names_a_host(const struct in6_addr *ip)
{
	__be32 v4 = ip->s6_addr32[3];

	if (ipv6_addr_v4mapped(ip))
		return !ipv4_is_zeronet(v4) && !ipv4_is_loopback(v4) && !ipv4_is_multicast(v4) &&
		       !ipv4_is_lbcast(v4);
	return !ipv6_addr_any(ip) && !ipv6_addr_loopback(ip) && !ipv6_addr_is_multicast(ip);
}

struct net_device *linof_addr_arrival(struct ib_device *device, const struct linof_addr *addr)
{
	union ip_sockaddr ours;
	struct net_device *dev;

	if (!names_a_host(&addr->src) || !names_a_host(&addr->dst))
		return NULL;
	dev = ib_get_net_dev_by_params(device, addr->port, addr->pkey, &addr->sgid,
				       to_sockaddr(&ours, &addr->src));
	if (!dev)
		return NULL;
	/* Servers trust their own host, so nobody else may pose as it. */
	if (netif_running(dev) && linof_addr_is_local(dev_net(dev), &addr->src, dev->ifindex) &&
	    !linof_addr_is_local(dev_net(dev), &addr->dst, dev->ifindex))
		return dev;
	dev_put(dev);
	return NULL;
}
EXPORT_SYMBOL_GPL(linof_addr_arrival);
