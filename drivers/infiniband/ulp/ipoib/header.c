// SPDX-License-Identifier: GPL-2.0
/* Link addresses and headers of IP over InfiniBand (RFC 4391). */
#include <linux/unaligned.h>
#include <net/ndisc.h>
#include <net/neighbour.h>

#include "header.h"

#define IPOIB_MGID_LINK_SCOPE	0xff12
#define IPOIB_SIGNATURE_IPV4	0x401b
#define IPOIB_SIGNATURE_IPV6	0x601b

struct ipoib_addr ipoib_addr_make(u32 flags_qpn, const union ib_gid *gid)
{
	return (struct ipoib_addr){ .flags_qpn = cpu_to_be32(flags_qpn), .gid = *gid };
}

union ib_gid ipoib_broadcast_mgid(u16 pkey)
{
	union ib_gid mgid = {};

	put_unaligned_be16(IPOIB_MGID_LINK_SCOPE, &mgid.raw[0]);
	put_unaligned_be16(IPOIB_SIGNATURE_IPV4, &mgid.raw[2]);
	ipoib_mgid_set_pkey(&mgid, pkey);
	put_unaligned_be32(INADDR_BROADCAST, &mgid.raw[12]);
	return mgid;
}

bool ipoib_gid_is_ip_group(const union ib_gid *gid)
{
	u16 signature = get_unaligned_be16(&gid->raw[2]);

	return ipoib_gid_is_group(gid) &&
	       (signature == IPOIB_SIGNATURE_IPV4 || signature == IPOIB_SIGNATURE_IPV6);
}

/* Whether a packet, which starts with its link header, is ARP or its IPv6 kin. */
bool ipoib_is_neighbour_message(const struct sk_buff *skb)
{
	const struct ipoib_header *header = (const void *)skb->data;
	const struct ipv6hdr *ip = (const void *)(header + 1);
	const struct icmp6hdr *icmp = (const void *)(ip + 1);

	if (header->encap.type != htons(ETH_P_IPV6))
		return header->encap.type == htons(ETH_P_ARP);

	return skb_headlen(skb) >= sizeof(*header) + sizeof(*ip) + sizeof(*icmp) &&
	       ip->nexthdr == IPPROTO_ICMPV6 &&
	       (icmp->icmp6_type == NDISC_NEIGHBOUR_SOLICITATION ||
		icmp->icmp6_type == NDISC_NEIGHBOUR_ADVERTISEMENT);
}

static void fill_header(struct ipoib_header *header, const void *to, __be16 type)
{
	memcpy(&header->to, to, sizeof(header->to));
	header->encap = (struct ipoib_encap){ .type = type };
}

static int create_header(struct sk_buff *skb, struct net_device *dev, unsigned short type,
			 const void *daddr, const void *saddr, unsigned int len)
{
	if (!daddr)
		return -EDESTADDRREQ;

	fill_header(skb_push(skb, sizeof(struct ipoib_header)), daddr, htons(type));
	return sizeof(struct ipoib_header);
}

static struct ipoib_header *cached_header(struct hh_cache *hh)
{
	BUILD_BUG_ON(HH_DATA_ALIGN(sizeof(struct ipoib_header)) > sizeof(hh->hh_data));
	return (void *)hh->hh_data + HH_DATA_OFF(sizeof(struct ipoib_header));
}

/* With a cached header, IP output skips the neighbour's output function. */
static int cache_header(const struct neighbour *neigh, struct hh_cache *hh, __be16 type)
{
	fill_header(cached_header(hh), neigh->ha, type);
	/* Lockless readers take a length to mean that the header is there. */
	smp_store_release(&hh->hh_len, sizeof(struct ipoib_header));
	return 0;
}

static void update_cached_header(struct hh_cache *hh, const struct net_device *dev,
				 const unsigned char *haddr)
{
	memcpy(&cached_header(hh)->to, haddr, sizeof(struct ipoib_addr));
}

const struct header_ops ipoib_header_ops = {
	.create = create_header,
	.cache = cache_header,
	.cache_update = update_cached_header,
};
