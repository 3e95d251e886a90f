// SPDX-License-Identifier: GPL-2.0
/*
 * DHCP for clients that know only Ethernet, on interfaces whose switch is on.
 * Whatever goes wrong here, the packet goes on as it came.
 */
#include "ipoib.h"

/*
 * A parent's identifier is the one that Mellanox's boot firmware uses. A child's
 * has its P_Key, and its rank among the port's children that share that.
 */
struct ipoib_dhcp_id ipoib_dhcp_id(const struct ipoib_link *link)
{
	u32 iaid = ipoib_is_child(link) ? (u32)link->family.rank << 16 | link->pkey : 0;

	return ipoib_dhcp_id_make(link->gid.global.interface_id, iaid);
}

static struct ipoib_dhcp_self self_of(const struct ipoib_link *link)
{
	struct ipoib_dhcp_self self = { .id = ipoib_dhcp_id(link) };

	memcpy(self.mac, link->dev->dev_addr, sizeof(self.mac));
	return self;
}

/* A repeated request takes the place of the first, and a new one that of the oldest. */
static void remember(struct ipoib_dhcp *dhcp, const struct ipoib_dhcp_original *original)
{
	u32 i = 0;

	while (i < dhcp->count && dhcp->originals[i].xid != original->xid)
		i++;
	if (i == dhcp->count) {
		i = dhcp->next;
		dhcp->next = (i + 1) % ARRAY_SIZE(dhcp->originals);
		dhcp->count = max(dhcp->count, i + 1);
	}
	dhcp->originals[i] = *original;
}

/* Returns the packet to send in place of @skb, which seems to be for a DHCP server. */
struct sk_buff *ipoib_dhcp_outgoing(struct ipoib_link *link, struct sk_buff *skb)
{
	const struct ipoib_header *header = (const void *)skb->data;
	struct ipoib_dhcp_original original;
	struct ipoib_dhcp_packet packet;
	struct ipoib_dhcp_self self;
	struct sk_buff *copy;
	u32 limit;

	ipoib_assert_tx_locked(link);
	if (header->encap.type != htons(ETH_P_IP) || skb_is_gso(skb))
		return skb;
	copy = skb_copy_expand(skb, skb_headroom(skb), IPOIB_DHCP_GROWTH, GFP_ATOMIC);
	if (!copy)
		return skb;

	self = self_of(link);
	packet = (struct ipoib_dhcp_packet){
		.data = copy->data + sizeof(*header),
		.length = copy->len - sizeof(*header),
		.checksum_pending = copy->ip_summed == CHECKSUM_PARTIAL,
	};
	limit = min_t(u32, packet.length + IPOIB_DHCP_GROWTH, link->mtu - sizeof(header->encap));
	if (!ipoib_dhcp_rewrite_request(&packet, limit, &self, &original)) {
		consume_skb(copy);
		return skb;
	}

	skb_put(copy, sizeof(*header) + packet.length - copy->len);
	copy->ip_summed = CHECKSUM_NONE;
	remember(&link->dhcp, &original);
	link->dhcp.requests++;
	consume_skb(skb);
	return copy;
}

/* @skb is the poll's alone, starts with its network header, and seems to be for a DHCP client. */
void ipoib_dhcp_incoming(struct ipoib_link *link, struct sk_buff *skb)
{
	struct ipoib_dhcp_packet packet = { .data = skb->data, .length = skb->len };
	struct ipoib_dhcp *dhcp = &link->dhcp;
	struct ipoib_dhcp_self self;

	if (skb->protocol != htons(ETH_P_IP) || skb_is_nonlinear(skb))
		return;

	ipoib_tx_lock(link);
	self = self_of(link);
	dhcp->replies += ipoib_dhcp_restore_reply(&packet, &self, dhcp->originals, dhcp->count);
	ipoib_tx_unlock(link);
	ipoib_standin_receive(link, skb);
}
