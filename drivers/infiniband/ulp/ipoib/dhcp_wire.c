// SPDX-License-Identifier: GPL-2.0
/* Turns the DHCP messages of an Ethernet client into those of RFC 4390, and replies back. */
#include <linux/if_arp.h>
#include <linux/udp.h>
#include <net/checksum.h>
#include <net/ip.h>

#include "dhcp_wire.h"

#define BOOTREQUEST		1
#define BOOTREPLY		2
#define FLAG_BROADCAST		0x8000
#define MAGIC_COOKIE		0x63825363
#define DHCPDISCOVER		1

#define OPTION_PAD		0
#define OPTION_OVERLOAD		52
#define OPTION_MESSAGE_TYPE	53
#define OPTION_CLIENT_ID	61
#define OPTION_END		255

#define OVERLOADS_FILE		BIT(0)
#define OVERLOADS_SNAME		BIT(1)

struct bootp {
	u8 op;
	u8 htype;
	u8 hlen;
	u8 hops;
	__be32 xid;
	__be16 secs;
	__be16 flags;
	__be32 ciaddr;
	__be32 yiaddr;
	__be32 siaddr;
	__be32 giaddr;
	u8 chaddr[16];
	u8 sname[64];
	u8 file[128];
	__be32 cookie;
	u8 options[];
} __packed;
static_assert(sizeof(struct bootp) == 240);

struct option {
	u8 code;
	u8 length;
	u8 value[];
};

/* Where the parts of a packet are, once it is known to be well formed. */
struct message {
	struct iphdr *ip;
	struct udphdr *udp;
	struct bootp *bootp;
	struct option *type;
	struct option *overload;
	struct option *id;
	u8 *end_mark;		/* of the options proper */
};

struct ipoib_dhcp_id ipoib_dhcp_id_make(__be64 guid, u32 iaid)
{
	/* A DUID of type 2, from enterprise 0x2c9. */
	return (struct ipoib_dhcp_id){
		.type = 0xff,
		.iaid = cpu_to_be32(iaid),
		.vendor = { 0x00, 0x02, 0x00, 0x00, 0x02, 0xc9, 0x00 },
		.guid = guid,
	};
}

static struct option **place_for(struct message *message, u8 code)
{
	switch (code) {
	case OPTION_MESSAGE_TYPE:
		return &message->type;
	case OPTION_OVERLOAD:
		return &message->overload;
	case OPTION_CLIENT_ID:
		return &message->id;
	default:
		return NULL;
	}
}

/* Returns the area's end mark, or NULL. An option in two parts is of a form that we leave. */
static u8 *scan(struct message *message, u8 *at, u32 size)
{
	const u8 *end = at + size;

	while (at < end && *at != OPTION_END) {
		struct option *option = (struct option *)at;
		struct option **place = place_for(message, *at);

		if (*at == OPTION_PAD) {
			at++;
			continue;
		}
		if (end - at < 2 || end - option->value < option->length || (place && *place))
			return NULL;
		if (place)
			*place = option;
		at = option->value + option->length;
	}
	return at < end ? at : NULL;
}

static bool parse_options(struct message *message, u32 size)
{
	struct bootp *bootp = message->bootp;
	u8 overload = 0;

	message->end_mark = scan(message, bootp->options, size);
	if (!message->end_mark)
		return false;
	if (message->overload) {
		if (message->overload->length != 1)
			return false;
		overload = message->overload->value[0];
	}
	if ((overload & OVERLOADS_FILE && !scan(message, bootp->file, sizeof(bootp->file))) ||
	    (overload & OVERLOADS_SNAME && !scan(message, bootp->sname, sizeof(bootp->sname))))
		return false;
	return message->type && message->type->length == 1;
}

/* Zero if the checksum in the packet is right; if that is zero, what it should be. */
static __sum16 udp_sum(const struct message *message)
{
	u32 length = ntohs(message->udp->len);

	return csum_tcpudp_magic(message->ip->saddr, message->ip->daddr, length, IPPROTO_UDP,
				 csum_partial(message->udp, length, 0));
}

/* The checksums count too: rewriting must not make a damaged packet look sound. */
static bool parse(const struct ipoib_dhcp_packet *packet, u8 op, u16 port, struct message *message)
{
	const u32 least = sizeof(struct udphdr) + sizeof(struct bootp);
	struct iphdr *ip = (struct iphdr *)packet->data;
	u32 udp_length;

	if (packet->length < sizeof(*ip) + least || ip->version != 4 || ip->ihl < 5 ||
	    packet->length < ip->ihl * 4 + least || ntohs(ip->tot_len) != packet->length ||
	    ip_is_fragment(ip) || ip->protocol != IPPROTO_UDP || ip_fast_csum(ip, ip->ihl))
		return false;

	udp_length = packet->length - ip->ihl * 4;
	*message = (struct message){ .ip = ip, .udp = (void *)ip + ip->ihl * 4 };
	message->bootp = (struct bootp *)(message->udp + 1);
	if (ntohs(message->udp->dest) != port || ntohs(message->udp->len) != udp_length ||
	    (message->udp->check && !packet->checksum_pending && udp_sum(message)))
		return false;

	return message->bootp->op == op && message->bootp->cookie == htonl(MAGIC_COOKIE) &&
	       parse_options(message, udp_length - least);
}

static void finish(struct ipoib_dhcp_packet *packet, struct message *message)
{
	struct udphdr *udp = message->udp;

	message->ip->tot_len = htons(packet->length);
	ip_send_check(message->ip);
	udp->len = htons(packet->data + packet->length - (u8 *)udp);
	if (udp->check || packet->checksum_pending) {
		udp->check = 0;
		udp->check = udp_sum(message) ?: CSUM_MANGLED_0;
	}
	packet->checksum_pending = false;
}

static void blank(struct option *option)
{
	memset(option, OPTION_PAD, sizeof(*option) + option->length);
}

/* Mellanox's tools make a MAC of the two ends of the GUID. */
void ipoib_dhcp_mac_of(const struct ipoib_dhcp_id *id, u8 mac[ETH_ALEN])
{
	const u8 *guid = (const u8 *)id + offsetof(struct ipoib_dhcp_id, guid);

	memcpy(mac, guid, 3);
	memcpy(mac + 3, guid + 5, 3);
}

static bool is_mac_of(const struct ipoib_dhcp_self *self, const u8 *mac)
{
	u8 from_guid[ETH_ALEN];

	ipoib_dhcp_mac_of(&self->id, from_guid);
	return !memcmp(mac, self->mac, ETH_ALEN) || !memcmp(mac, from_guid, ETH_ALEN);
}

/*
 * Whether the identifier only repeats the sender's MAC. A host that has an
 * address and yet discovers under another MAC is probing for servers, and must
 * not be given the interface's lease.
 */
static bool is_own_ethernet_id(const struct message *message, const struct ipoib_dhcp_self *self)
{
	const struct option *id = message->id;
	bool probe = message->type->value[0] == DHCPDISCOVER && message->ip->saddr;

	if (id->length != 1 + ETH_ALEN || id->value[0] != ARPHRD_ETHER)
		return false;
	return is_mac_of(self, id->value + 1) ||
	       (!probe && !memcmp(id->value + 1, message->bootp->chaddr, ETH_ALEN));
}

static void remember(const struct message *message, struct ipoib_dhcp_original *original)
{
	const struct bootp *bootp = message->bootp;

	*original = (struct ipoib_dhcp_original){
		.xid = bootp->xid,
		.flags = bootp->flags,
		.htype = bootp->htype,
		.hlen = bootp->hlen,
		.has_id = message->id,
	};
	memcpy(original->chaddr, bootp->chaddr, sizeof(original->chaddr));
	if (message->id)
		memcpy(original->id_mac, message->id->value + 1, ETH_ALEN);
}

bool ipoib_dhcp_rewrite_request(struct ipoib_dhcp_packet *packet, u32 limit,
				const struct ipoib_dhcp_self *self,
				struct ipoib_dhcp_original *original)
{
	struct message message;
	struct bootp *bootp;
	struct option *id;
	u32 length;

	/* A relay agent's requests are those of other hosts. */
	if (!parse(packet, BOOTREQUEST, IPOIB_DHCP_SERVER_PORT, &message) ||
	    ntohs(message.udp->source) != IPOIB_DHCP_CLIENT_PORT || message.bootp->giaddr ||
	    (message.id && !is_own_ethernet_id(&message, self)))
		return false;
	length = message.end_mark - packet->data + IPOIB_DHCP_GROWTH + 1;
	if (length > limit)
		return false;

	remember(&message, original);
	bootp = message.bootp;
	bootp->htype = ARPHRD_INFINIBAND;
	bootp->hlen = 0;
	memset(bootp->chaddr, 0, sizeof(bootp->chaddr));
	/* With no address of either kind, the client can hear only a broadcast. */
	bootp->flags &= ~htons(FLAG_BROADCAST);
	if (!bootp->ciaddr)
		bootp->flags |= htons(FLAG_BROADCAST);

	if (message.id)
		blank(message.id);
	id = (struct option *)message.end_mark;
	id->code = OPTION_CLIENT_ID;
	id->length = sizeof(self->id);
	memcpy(id->value, &self->id, sizeof(self->id));
	id->value[id->length] = OPTION_END;

	packet->length = max(packet->length, length);
	finish(packet, &message);
	return true;
}

static void restore_id(struct option *id, const struct ipoib_dhcp_original *original)
{
	blank(id);
	if (!original->has_id)
		return;
	id->code = OPTION_CLIENT_ID;
	id->length = 1 + ETH_ALEN;
	id->value[0] = ARPHRD_ETHER;
	memcpy(id->value + 1, original->id_mac, ETH_ALEN);
}

/* Not every server repeats the identifier, so it is the transaction that tells. */
bool ipoib_dhcp_restore_reply(struct ipoib_dhcp_packet *packet, const struct ipoib_dhcp_self *self,
			      const struct ipoib_dhcp_original *originals, u32 count)
{
	const struct ipoib_dhcp_original *original = originals;
	struct message message;

	if (!parse(packet, BOOTREPLY, IPOIB_DHCP_CLIENT_PORT, &message) ||
	    message.bootp->htype != ARPHRD_INFINIBAND)
		return false;
	if (message.id && (message.id->length != sizeof(self->id) ||
			   memcmp(message.id->value, &self->id, sizeof(self->id))))
		return false;
	while (original < originals + count && original->xid != message.bootp->xid)
		original++;
	if (original == originals + count)
		return false;

	message.bootp->htype = original->htype;
	message.bootp->hlen = original->hlen;
	message.bootp->flags = original->flags;
	memcpy(message.bootp->chaddr, original->chaddr, sizeof(original->chaddr));
	if (message.id)
		restore_id(message.id, original);
	finish(packet, &message);
	return true;
}
