// SPDX-License-Identifier: GPL-2.0
/*
 * DHCP's rewriting. The input is a byte of flags, a byte of spare room and an IPv4 packet. A
 * request that is rewritten comes back as its own reply.
 */
#include <linux/if_arp.h>

#include "drivers/infiniband/ulp/ipoib/dhcp_wire.h"
#include "fuzz.h"

/* Without the first two, few mutations would get past the lengths and the checksums. */
enum { MEND_IP = BIT(0), MEND_UDP = BIT(1), PENDING = BIT(2) };

enum { OP = 8, HTYPE = 9, XID = 12, CHADDR = 36, OPTIONS = 248 };

static u32 header_len(const struct ipoib_dhcp_packet *packet)
{
	return (packet->data[0] & 0xf) * 4;
}

static u8 *udp_of(const struct ipoib_dhcp_packet *packet)
{
	return packet->data + header_len(packet);
}

static __no_sanitize_coverage u16 complement(const u8 *data, u32 len, u32 sum)
{
	for (u32 i = 0; i < len; i++)
		sum += i % 2 ? data[i] : data[i] << 8;
	while (sum >> 16)
		sum = (sum >> 16) + (u16)sum;
	return ~sum;
}

static u16 udp_complement(const struct ipoib_dhcp_packet *packet)
{
	u32 len = packet->length - header_len(packet);
	u16 addresses = ~complement(packet->data + 12, 8, 0);

	return complement(udp_of(packet), len, addresses + IPPROTO_UDP + len);
}

static void mend(struct ipoib_dhcp_packet *packet, u8 flags)
{
	if (packet->length < 28 || header_len(packet) < 20 ||
	    header_len(packet) + 8 > packet->length)
		return;
	if (flags & MEND_IP) {
		put_unaligned_be16(packet->length, packet->data + 2);
		put_unaligned_be16(packet->length - header_len(packet), udp_of(packet) + 4);
		put_unaligned_be16(0, packet->data + 10);
		put_unaligned_be16(complement(packet->data, header_len(packet), 0),
				   packet->data + 10);
	}
	if (flags & MEND_UDP) {
		put_unaligned_be16(0, udp_of(packet) + 6);
		put_unaligned_be16(udp_complement(packet) ?: 0xffff, udp_of(packet) + 6);
	}
}

static bool is_sound(const struct ipoib_dhcp_packet *packet)
{
	const u8 *udp = udp_of(packet);

	return get_unaligned_be16(packet->data + 2) == packet->length &&
	       get_unaligned_be16(udp + 4) == packet->length - header_len(packet) &&
	       !complement(packet->data, header_len(packet), 0) &&
	       (packet->checksum_pending || !get_unaligned_be16(udp + 6) ||
		!udp_complement(packet));
}

/* Copies the options proper, less padding and identifiers. Returns the last identifier. */
static const u8 *sift(const struct ipoib_dhcp_packet *packet, u8 *others)
{
	const u8 *at = udp_of(packet) + OPTIONS, *id = NULL;

	for (; *at != 255; at += *at ? 2 + at[1] : 1) {
		if (*at == 61) {
			CHECK(!id);
			id = at;
		} else if (*at) {
			memcpy(others, at, 2 + at[1]);
			others += 2 + at[1];
		}
	}
	CHECK(at < packet->data + packet->length);
	return id;
}

/* Returns the identifier that @after has. */
static const u8 *check_change(const struct ipoib_dhcp_packet *before,
			      const struct ipoib_dhcp_packet *after)
{
	u8 *old = kzalloc(after->length, GFP_KERNEL), *new = kzalloc(after->length, GFP_KERNEL);
	const u8 *id = sift(after, new);

	sift(before, old);
	CHECK(is_sound(before) && is_sound(after) && !after->checksum_pending);
	CHECK(!memcmp(old, new, after->length));
	CHECK(!memcmp(udp_of(before) + XID, udp_of(after) + XID, 6));
	CHECK(!memcmp(udp_of(before) + XID + 8, udp_of(after) + XID + 8, 16));
	kfree(old);
	kfree(new);
	return id;
}

static struct ipoib_dhcp_packet copy_of(const struct ipoib_dhcp_packet *packet, u32 room)
{
	struct input in = { packet->data, packet->length };
	struct ipoib_dhcp_packet copy = *packet;

	copy.data = take_exactly(&in, room);
	return copy;
}

static void check_untouched(const struct ipoib_dhcp_packet *before,
			    const struct ipoib_dhcp_packet *after)
{
	CHECK(after->length == before->length && !memcmp(after->data, before->data, after->length));
	CHECK(after->checksum_pending == before->checksum_pending);
}

static bool as_reply(const struct ipoib_dhcp_packet *given, const struct ipoib_dhcp_self *self,
		     const struct ipoib_dhcp_original *original)
{
	struct ipoib_dhcp_packet packet = copy_of(given, given->length);
	bool restored = ipoib_dhcp_restore_reply(&packet, self, original, 1);

	if (restored) {
		const u8 *id = check_change(given, &packet), *udp = udp_of(&packet);

		CHECK(packet.length == given->length && udp[HTYPE] == original->htype);
		CHECK(!memcmp(udp + XID, &original->xid, 4));
		CHECK(!memcmp(udp + CHADDR, original->chaddr, 16));
		CHECK(!id || (original->has_id && !memcmp(id + 3, original->id_mac, ETH_ALEN)));
	} else {
		check_untouched(given, &packet);
	}
	free(packet.data);
	return restored;
}

static void as_request(const struct ipoib_dhcp_packet *given, const struct ipoib_dhcp_self *self,
		       u32 limit)
{
	struct ipoib_dhcp_packet packet = copy_of(given, limit);
	struct ipoib_dhcp_original original;

	if (ipoib_dhcp_rewrite_request(&packet, limit, self, &original)) {
		const u8 *id = check_change(given, &packet);
		u8 *udp = udp_of(&packet);

		CHECK(packet.length <= min(limit, given->length + IPOIB_DHCP_GROWTH));
		CHECK(udp[HTYPE] == ARPHRD_INFINIBAND && !udp[HTYPE + 1]);
		CHECK(id && id[1] == sizeof(self->id) && !memcmp(id + 2, &self->id, id[1]));
		CHECK(!memcmp(original.chaddr, udp_of(given) + CHADDR, 16));
		udp[OP] = 2;
		put_unaligned_be16(IPOIB_DHCP_CLIENT_PORT, udp + 2);
		mend(&packet, MEND_UDP);
		CHECK(as_reply(&packet, self, &original));
	} else {
		check_untouched(given, &packet);
	}
	free(packet.data);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t len)
{
	const struct ipoib_dhcp_self self = {
		.id = ipoib_dhcp_id_make(cpu_to_be64(0x0002c90300000011), 0),
		.mac = { 0, 0, 0, 0x48, 0xfe, 0x80 },
	};
	const struct ipoib_dhcp_original asked = { .htype = 1, .hlen = 6, .has_id = len % 2 };
	struct input in = { data, len };
	u8 flags = take_u8(&in), spare = take_u8(&in);
	struct ipoib_dhcp_packet packet = { .length = in.len, .checksum_pending = flags & PENDING };

	packet.data = take_exactly(&in, packet.length);
	mend(&packet, flags);
	as_request(&packet, &self, packet.length + spare);
	as_reply(&packet, &self, &asked);
	free(packet.data);
	return 0;
}
