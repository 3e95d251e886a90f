// SPDX-License-Identifier: GPL-2.0
/*
 * Hands packets straight to a network driver, for the benchmark. It stands in
 * for pktgen, which takes only Ethernet interfaces. Write
 *
 *	FIRST_ADDRESS ADDRESSES COUNT
 *
 * to /sys/module/packet_probe/parameters/run. COUNT UDP packets of 64 bytes go
 * to so many consecutive addresses in turn, whose neighbour entries must be
 * valid. As with pktgen's defaults, each is a new skb and announces no other.
 */
#include <linux/delay.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/udp.h>
#include <net/arp.h>
#include <net/ip.h>
#include <net/route.h>

#define PACKET_BYTES	64
#define NETLOAD_PORT	5100
#define MAX_ADDRESSES	1024

struct recipient {
	u8 link_address[MAX_ADDR_LEN];
	struct {
		struct iphdr ip;
		struct udphdr udp;
		u8 payload[PACKET_BYTES - sizeof(struct iphdr) - sizeof(struct udphdr)];
	} packet;
};

static int describe(struct recipient *to, struct net_device *dev, __be32 source, __be32 address)
{
	struct neighbour *neighbour = neigh_lookup(&arp_tbl, &address, dev);

	if (!neighbour)
		return -EHOSTUNREACH;
	neigh_ha_snapshot((char *)to->link_address, neighbour, dev);
	neigh_release(neighbour);

	to->packet.ip = (struct iphdr){
		.version = 4, .ihl = 5, .tot_len = htons(PACKET_BYTES), .ttl = IPDEFTTL,
		.protocol = IPPROTO_UDP, .saddr = source, .daddr = address,
	};
	ip_send_check(&to->packet.ip);
	to->packet.udp = (struct udphdr){
		.source = htons(NETLOAD_PORT), .dest = htons(NETLOAD_PORT),
		.len = htons(PACKET_BYTES - sizeof(struct iphdr)),
	};
	return 0;
}

static struct sk_buff *build(struct net_device *dev, const struct recipient *to)
{
	struct sk_buff *skb = netdev_alloc_skb(dev, PACKET_BYTES);

	if (!skb)
		return NULL;
	__skb_put_data(skb, &to->packet, PACKET_BYTES);
	skb_reset_network_header(skb);
	skb->protocol = htons(ETH_P_IP);
	/* The usual padding has room for IPoIB's header. */
	dev_hard_header(skb, dev, ETH_P_IP, to->link_address, NULL, PACKET_BYTES);
	return skb;
}

/* Sleeps while the queue is stopped, since spinning would count the speed of the card. */
static int transmit(struct net_device *dev, struct sk_buff *skb)
{
	struct netdev_queue *queue = netdev_get_tx_queue(dev, 0);

	while (!signal_pending(current)) {
		netdev_tx_t status = NETDEV_TX_BUSY;

		__netif_tx_lock_bh(queue);
		if (!netif_xmit_frozen_or_stopped(queue))
			status = netdev_start_xmit(skb, dev, queue, false);
		__netif_tx_unlock_bh(queue);
		if (dev_xmit_complete(status))
			return 0;
		usleep_range(500, 1000);
	}
	kfree_skb(skb);
	return -EINTR;
}

static int flood(struct net_device *dev, const struct recipient *all, u32 addresses, u32 count)
{
	int err = 0;

	for (u32 i = 0; !err && i < count; i++) {
		struct sk_buff *skb = build(dev, &all[i % addresses]);

		err = skb ? transmit(dev, skb) : -ENOMEM;
	}
	return err;
}

static int run(const char *text, const struct kernel_param *param)
{
	struct recipient *all __free(kvfree) = NULL;
	struct flowi4 flow = {};
	u32 addresses, count;
	struct rtable *route;
	const char *rest;
	int err = 0;

	if (!in4_pton(text, -1, (u8 *)&flow.daddr, ' ', &rest) ||
	    sscanf(rest, "%u %u", &addresses, &count) != 2 || !addresses || addresses > MAX_ADDRESSES)
		return -EINVAL;
	all = kvcalloc(addresses, sizeof(*all), GFP_KERNEL);
	if (!all)
		return -ENOMEM;
	route = ip_route_output_key(&init_net, &flow);
	if (IS_ERR(route))
		return PTR_ERR(route);
	for (u32 i = 0; !err && i < addresses; i++)
		err = describe(&all[i], route->dst.dev, flow.saddr, htonl(ntohl(flow.daddr) + i));
	err = err ?: flood(route->dst.dev, all, addresses, count);
	ip_rt_put(route);
	return err;
}
module_param_call(run, run, NULL, NULL, 0200);

MODULE_DESCRIPTION("Floods an interface for LinOF's benchmark");
MODULE_LICENSE("GPL");
