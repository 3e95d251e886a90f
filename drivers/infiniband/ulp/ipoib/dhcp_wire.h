/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the DHCP messages of an Ethernet client into those of RFC 4390, and replies back. */
#ifndef IPOIB_DHCP_WIRE_H
#define IPOIB_DHCP_WIRE_H

#include <linux/if_ether.h>
#include <linux/types.h>

#define IPOIB_DHCP_SERVER_PORT	67
#define IPOIB_DHCP_CLIENT_PORT	68

/* Mellanox's client identifier, which is one of RFC 4361. */
struct ipoib_dhcp_id {
	u8 type;
	__be32 iaid;
	u8 vendor[7];
	__be64 guid;
} __packed;

/* The most by which a request grows. */
#define IPOIB_DHCP_GROWTH	(2 + sizeof(struct ipoib_dhcp_id))

/* An interface, as DHCP knows it. */
struct ipoib_dhcp_self {
	struct ipoib_dhcp_id id;
	u8 mac[ETH_ALEN];	/* what an Ethernet client reads: the link address's start */
};

/* What was taken out of a request, to be put into its replies. */
struct ipoib_dhcp_original {
	__be32 xid;
	__be16 flags;
	u8 htype;
	u8 hlen;
	u8 chaddr[16];
	bool has_id;
	u8 id_mac[ETH_ALEN];
};

/* A whole IPv4 packet in one piece. */
struct ipoib_dhcp_packet {
	u8 *data;
	u32 length;
	bool checksum_pending;	/* UDP's is left to the adapter, and cannot be checked */
};

struct ipoib_dhcp_id ipoib_dhcp_id_make(__be64 guid, u32 iaid);
void ipoib_dhcp_mac_of(const struct ipoib_dhcp_id *id, u8 mac[ETH_ALEN]);

/*
 * Each returns false and changes no byte unless the packet is wholly well formed
 * and is one to rewrite. A request may grow to @limit bytes; a reply never grows.
 */
bool ipoib_dhcp_rewrite_request(struct ipoib_dhcp_packet *packet, u32 limit,
				const struct ipoib_dhcp_self *self,
				struct ipoib_dhcp_original *original);
bool ipoib_dhcp_restore_reply(struct ipoib_dhcp_packet *packet, const struct ipoib_dhcp_self *self,
			      const struct ipoib_dhcp_original *originals, u32 count);

#endif
