/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From an IP address to an InfiniBand port, GIDs and P_Key, for protocols that
 * drive ib_cm themselves. IPoIB's routes and neighbours give the answers.
 *
 *	linof_addr_route()	finds the interface and the source address
 *	linof_addr_uses()	says which of the caller's active ports that is
 *	linof_addr_resolve()	finds the destination's GID
 *
 * An IPv4 address is held in its IPv4-mapped form throughout.
 */
#ifndef LINOF_ADDR_H
#define LINOF_ADDR_H

#include <rdma/ib_addr.h>

/**
 * struct linof_addr - the two ends of a connection; zero it, and set the first four
 * @net: The namespace, which the caller keeps alive.
 * @src: The local address, or a wildcard, which routing replaces.
 * @dst: The remote address. A wildcard means this host, and is replaced too.
 * @ifindex: The interface to use, or 0, which routing replaces.
 * @local: @dst is an address of @net. Such traffic loops back in any active port.
 * @port: The local port.
 * @pkey: The partition.
 * @sgid: The local GID.
 * @dgid: The remote GID.
 */
struct linof_addr {
	struct net *net;
	struct in6_addr src;
	struct in6_addr dst;
	int ifindex;
	bool local;
	u32 port;
	u16 pkey;
	union ib_gid sgid;
	union ib_gid dgid;
	/* private: */
	struct rdma_dev_addr hardware;
	void (*done)(struct linof_addr *addr, int status);
};

/**
 * linof_addr_is_wildcard() - whether an address names no host
 * @ip: The address.
 *
 * Return: True for the unspecified address of IPv4 or IPv6.
 */
static inline bool linof_addr_is_wildcard(const struct in6_addr *ip)
{
	return ipv6_addr_any(ip) || (ipv6_addr_v4mapped(ip) && !ip->s6_addr32[3]);
}

/**
 * linof_addr_is_local() - whether an address is a namespace's own
 * @net: The namespace.
 * @ip: The address.
 * @ifindex: The interface, which matters if @ip is link-local.
 *
 * Return: True if it is.
 */
bool linof_addr_is_local(struct net *net, const struct in6_addr *ip, int ifindex);

/**
 * linof_addr_route() - find the interface and the source address
 * @addr: With its first four members set.
 *
 * Return: 0; -ENETUNREACH unless the destination is local or next door on IPoIB; or
 * routing's error.
 */
int linof_addr_route(struct linof_addr *addr);

/**
 * linof_addr_uses() - whether a port serves an address
 * @addr: An address that has been routed.
 * @device: A device.
 * @port: One of its active ports.
 *
 * Return: True if it does. The port, sgid and pkey of @addr are then set.
 */
bool linof_addr_uses(struct linof_addr *addr, struct ib_device *device, u32 port);

/**
 * linof_addr_resolve() - find the destination's GID
 * @addr: An address whose port has been found. Its dgid gets the answer.
 * @done: Called once, perhaps from inside this call, with 0 or -EHOSTUNREACH.
 *
 * Return: 0; or an error, and @done is not called.
 */
int linof_addr_resolve(struct linof_addr *addr, void (*done)(struct linof_addr *addr, int status));

/**
 * linof_addr_cancel() - stop linof_addr_resolve()
 * @addr: The address, being resolved or not.
 *
 * On return its callback is not running and will not run.
 *
 * Context: Sleeps.
 */
void linof_addr_cancel(struct linof_addr *addr);

/**
 * linof_addr_arrival() - judge the addresses in another host's connection request
 * @device: Where the request arrived.
 * @addr: With @port, @pkey and @sgid of the arrival, and the addresses that it
 *	names: @src is ours, as ever.
 *
 * Return: The IPoIB interface, held, if @src is an address of its namespace that
 * other hosts may use and @dst could be another host's; otherwise NULL.
 */
struct net_device *linof_addr_arrival(struct ib_device *device, const struct linof_addr *addr);

#endif
