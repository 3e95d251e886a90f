// SPDX-License-Identifier: GPL-2.0
/*
 * In connected mode the interface's MTU is more than a datagram holds, and may
 * be more than a peer's connection takes. To a packet that is too long for its
 * destination we are what a router would be: we fragment it if it may be, and
 * otherwise report the path MTU. Both send packets, so the worker does them.
 */
#include <linux/icmpv6.h>
#include <net/dst_metadata.h>
#include <net/icmp.h>
#include <net/ip.h>

#include "ipoib.h"

#define IPOIB_MAX_OVERSIZE	64

static u32 *mtu_of(struct sk_buff *skb)
{
	return (u32 *)skb->cb;
}

/* Takes a packet that exceeds @mtu, which counts struct ipoib_encap. */
void ipoib_oversize(struct ipoib_link *link, struct sk_buff *skb, u32 mtu)
{
	ipoib_assert_tx_locked(link);
	if (!link->connected) {
		ipoib_tx_drop(skb, &link->tx.stats.invalid);
		return;
	}
	if (skb_queue_len_lockless(&link->conns.oversize) >= IPOIB_MAX_OVERSIZE) {
		ipoib_tx_drop(skb, &link->tx.stats.backlog_full);
		return;
	}
	link->tx.stats.oversize++;
	*mtu_of(skb) = mtu - sizeof(struct ipoib_encap);
	skb_orphan(skb);
	skb_queue_tail(&link->conns.oversize, skb);
	ipoib_link_raise(link, IPOIB_EVENT_CONNS);
}

/* Options would have to be sorted into those that each fragment repeats and the rest. */
static bool may_fragment(const struct sk_buff *skb)
{
	const struct iphdr *ip = ip_hdr(skb);

	return ip->version == 4 && ip_hdrlen(skb) == sizeof(*ip) &&
	       ntohs(ip->tot_len) == skb->len && (skb->ignore_df || !(ip->frag_off & htons(IP_DF)));
}

static void fragment(struct sk_buff *skb, const struct ipoib_header *header, u32 mtu)
{
	struct ip_frag_state state;

	ip_frag_init(skb, sizeof(struct iphdr), LL_RESERVED_SPACE(skb->dev),
		     mtu - sizeof(struct iphdr), false, &state);
	while (state.left) {
		struct sk_buff *piece = ip_frag_next(skb, &state);

		if (IS_ERR(piece))
			return;
		memcpy(skb_push(piece, sizeof(*header)), header, sizeof(*header));
		dev_queue_xmit(piece);
	}
}

/* From now on this host cuts its own packets to size. */
static void lower_path_mtu(struct sk_buff *skb, u32 mtu)
{
	struct net_device *dev = skb->dev;

	if (!skb_valid_dst(skb))
		return;
	/* IPv4 looks the route up again by the packet's interface, which may be a bond's slave. */
	skb->dev = skb_dst(skb)->dev;
	skb_dst_update_pmtu_no_confirm(skb, mtu);
	skb->dev = dev;
}

static void handle(struct sk_buff *skb)
{
	struct ipoib_header header = *(struct ipoib_header *)skb->data;
	bool ipv4 = header.encap.type == htons(ETH_P_IP);
	u32 mtu = *mtu_of(skb);

	__skb_pull(skb, sizeof(header));
	skb_reset_network_header(skb);
	if ((!ipv4 && header.encap.type != htons(ETH_P_IPV6)) ||
	    !pskb_may_pull(skb, sizeof(struct ipv6hdr)) ||
	    (skb->ip_summed == CHECKSUM_PARTIAL && skb_checksum_help(skb)))
		return;

	lower_path_mtu(skb, mtu);
	if (ipv4 && may_fragment(skb))
		fragment(skb, &header, mtu);
	else if (!skb_valid_dst(skb))
		return;
	else if (ipv4)
		icmp_ndo_send(skb, ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED, htonl(mtu));
	else
		icmpv6_ndo_send(skb, ICMPV6_PKT_TOOBIG, 0, mtu);
}

void ipoib_oversize_work(struct ipoib_link *link)
{
	struct sk_buff *skb;

	/* Each packet that comes meanwhile raises the event again. */
	for (int i = 0; i < IPOIB_MAX_OVERSIZE && (skb = skb_dequeue(&link->conns.oversize)); i++) {
		local_bh_disable();
		rcu_read_lock();
		handle(skb);
		rcu_read_unlock();
		local_bh_enable();
		consume_skb(skb);
	}
}
