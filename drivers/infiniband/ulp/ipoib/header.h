/* SPDX-License-Identifier: GPL-2.0 */
/* Link addresses and headers of IP over InfiniBand (RFC 4391). */
#ifndef IPOIB_HEADER_H
#define IPOIB_HEADER_H

#include <linux/if_infiniband.h>
#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

#define IPOIB_QPN_MASK		GENMASK(23, 0)
#define IPOIB_TAKES_CONNECTIONS	BIT(31)
#define IPOIB_PKEY_FULL_MEMBER	BIT(15)

/* A link address. It has no alignment wherever the stack keeps one. */
struct ipoib_addr {
	__be32 flags_qpn;
	union ib_gid gid;
} __packed;
static_assert(sizeof(struct ipoib_addr) == INFINIBAND_ALEN);

/* All that precedes the network header on the wire. */
struct ipoib_encap {
	__be16 type;
	__be16 reserved;
};

/*
 * The link header that the stack, packet sockets and BPF programs see. The
 * address tells the driver where to send, and is zero in received packets.
 */
struct ipoib_header {
	struct ipoib_addr to;
	struct ipoib_encap encap;
};
static_assert(sizeof(struct ipoib_header) == 24);

static inline u32 ipoib_addr_qpn(const struct ipoib_addr *addr)
{
	return be32_to_cpu(addr->flags_qpn) & IPOIB_QPN_MASK;
}

static inline bool ipoib_addr_takes_connections(const struct ipoib_addr *addr)
{
	return addr->flags_qpn & cpu_to_be32(IPOIB_TAKES_CONNECTIONS);
}

static inline bool ipoib_gid_is_group(const union ib_gid *gid)
{
	return gid->raw[0] == 0xff;
}

static inline bool ipoib_gid_equal(const union ib_gid *a, const union ib_gid *b)
{
	return a->global.interface_id == b->global.interface_id &&
	       a->global.subnet_prefix == b->global.subnet_prefix;
}

/* Puts an MGID into a partition; the stack caches addresses of earlier ones. */
static inline void ipoib_mgid_set_pkey(union ib_gid *mgid, u16 pkey)
{
	mgid->raw[4] = pkey >> 8;
	mgid->raw[5] = pkey & 0xff;
}

extern const struct header_ops ipoib_header_ops;

struct ipoib_addr ipoib_addr_make(u32 flags_qpn, const union ib_gid *gid);
union ib_gid ipoib_broadcast_mgid(u16 pkey);
bool ipoib_gid_is_ip_group(const union ib_gid *gid);
bool ipoib_is_neighbour_message(const struct sk_buff *skb);

#endif
