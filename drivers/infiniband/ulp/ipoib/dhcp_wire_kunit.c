// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>
#include <linux/unaligned.h>

#include "dhcp_wire.h"

/* Offsets in a packet whose IP header has no options. */
enum {
	TOTAL_LENGTH = 2, FRAGMENT = 6, IP_SUM = 10, SOURCE = 12,
	UDP = 20, UDP_LENGTH = 24, UDP_SUM = 26,
	OP = 28, HTYPE = 29, HLEN = 30, XID = 32, FLAGS = 38, CIADDR = 40, GIADDR = 52, CHADDR = 56,
	BOOT_FILE = 136, COOKIE = 264, OPTIONS = 268,
	ROOM = 400,
};

#define MAC		"\x02\x11\x22\x33\x44\x55"
#define DISCOVER	"\x35\x01\x01"
#define OFFER		"\x35\x01\x02"
#define REQUEST		"\x35\x01\x03"
#define ETHERNET_ID	"\x3d\x07\x01" MAC
#define MELLANOX_ID	"\x3d\x14\xff\0\0\0\0\0\x02\0\0\x02\xc9\0\0\x02\xc9\x03\0\x0a\x0b\x0c"
#define END		"\xff"
#define BYTES(text)	((struct bytes){ text, sizeof(text) - 1 })

struct bytes {
	const char *data;
	u32 size;
};

struct sample {
	u8 data[ROOM] __aligned(4);
	u32 length;
};

static struct ipoib_dhcp_self self(void)
{
	return (struct ipoib_dhcp_self){
		.id = ipoib_dhcp_id_make(cpu_to_be64(0x0002c903000a0b0c), 0),
		.mac = { 0x80, 0, 0, 0x48, 0xfe, 0x80 },
	};
}

/* RFC 1071 byte by byte, so as to share nothing with the code under test. */
static u16 sum(const u8 *data, u32 length, u32 total)
{
	for (u32 i = 0; i < length; i++)
		total += i % 2 ? data[i] : data[i] << 8;
	while (total >> 16)
		total = (total & 0xffff) + (total >> 16);
	return total;
}

static void seal(struct sample *p)
{
	u32 udp_length = p->length - UDP;
	u16 check;

	put_unaligned_be16(p->length, p->data + TOTAL_LENGTH);
	put_unaligned_be16(udp_length, p->data + UDP_LENGTH);
	put_unaligned_be16(0, p->data + IP_SUM);
	put_unaligned_be16(~sum(p->data, UDP, 0), p->data + IP_SUM);
	put_unaligned_be16(0, p->data + UDP_SUM);
	check = ~sum(p->data + SOURCE, p->length - SOURCE, 17 + udp_length);
	put_unaligned_be16(check ?: 0xffff, p->data + UDP_SUM);
}

static void put(u8 *to, struct bytes bytes)
{
	memcpy(to, bytes.data, bytes.size);
}

/* As an Ethernet client or its server would make it. */
static void build(struct sample *p, bool reply, struct bytes options)
{
	*p = (struct sample){ .length = OPTIONS + options.size };
	put(p->data, BYTES("\x45\0\0\0\0\0\0\0\x40\x11\0\0\0\0\0\0\xff\xff\xff\xff"));
	put_unaligned_be32(reply ? 67 << 16 | 68 : 68 << 16 | 67, p->data + UDP);
	put(p->data + OP, BYTES("\x01\x01\x06\0\xde\xad\xbe\xef"));
	p->data[OP] += reply;
	put(p->data + CHADDR, BYTES(MAC));
	put(p->data + COOKIE, BYTES("\x63\x82\x53\x63"));
	put(p->data + OPTIONS, options);
	seal(p);
}

static void build_rfc_4390(struct sample *p, bool reply, struct bytes options)
{
	build(p, reply, options);
	p->data[HTYPE] = 32;
	p->data[HLEN] = 0;
	p->data[FLAGS] = 0x80;
	memset(p->data + CHADDR, 0, 16);
	seal(p);
}

static bool rewrite(struct sample *p, u32 limit, struct ipoib_dhcp_original *original)
{
	struct ipoib_dhcp_packet packet = { p->data, p->length };
	struct ipoib_dhcp_self interface = self();
	bool done = ipoib_dhcp_rewrite_request(&packet, limit, &interface, original);

	p->length = packet.length;
	return done;
}

static bool restore(struct sample *p, const struct ipoib_dhcp_original *original)
{
	struct ipoib_dhcp_packet packet = { p->data, p->length };
	struct ipoib_dhcp_self interface = self();

	return ipoib_dhcp_restore_reply(&packet, &interface, original, 1);
}

static void expect_same(struct kunit *test, const struct sample *got, const struct sample *wanted)
{
	KUNIT_EXPECT_EQ(test, got->length, wanted->length);
	KUNIT_EXPECT_MEMEQ(test, got->data, wanted->data, ROOM);
}

static void expect_left(struct kunit *test, const struct sample *p, u32 limit, const char *name)
{
	struct ipoib_dhcp_original original;
	struct sample copy = *p;

	KUNIT_EXPECT_FALSE_MSG(test, rewrite(&copy, limit, &original), "%s", name);
	expect_same(test, &copy, p);
}

static void an_ethernet_identifier_is_replaced_and_restored(struct kunit *test)
{
	struct ipoib_dhcp_original original;
	struct sample got, wanted;

	build(&got, false, BYTES(DISCOVER ETHERNET_ID END));
	build_rfc_4390(&wanted, false, BYTES(DISCOVER "\0\0\0\0\0\0\0\0\0" MELLANOX_ID END));
	KUNIT_EXPECT_TRUE(test, rewrite(&got, ROOM, &original));
	expect_same(test, &got, &wanted);
	expect_left(test, &got, ROOM, "a second time");

	build_rfc_4390(&got, true, BYTES(OFFER MELLANOX_ID END));
	build(&wanted, true, BYTES(OFFER ETHERNET_ID "\0\0\0\0\0\0\0\0\0\0\0\0\0" END));
	KUNIT_EXPECT_TRUE(test, restore(&got, &original));
	expect_same(test, &got, &wanted);
}

static void a_missing_identifier_is_added_and_removed(struct kunit *test)
{
	struct ipoib_dhcp_original original;
	struct sample got, wanted;

	/* The padding has room for it, and a client with an address is answered directly. */
	build(&got, false, BYTES(REQUEST END));
	build_rfc_4390(&wanted, false, BYTES(REQUEST MELLANOX_ID END));
	wanted.data[FLAGS] = 0;
	got.data[CIADDR] = 192;
	wanted.data[CIADDR] = 192;
	got.length = 328;
	wanted.length = 328;
	seal(&got);
	seal(&wanted);
	KUNIT_EXPECT_TRUE(test, rewrite(&got, ROOM, &original));
	expect_same(test, &got, &wanted);

	/* This server keeps its options in the boot file's field. */
	build_rfc_4390(&got, true, BYTES(OFFER "\x34\x01\x01" END));
	build(&wanted, true, BYTES(OFFER "\x34\x01\x01" END));
	put(got.data + BOOT_FILE, BYTES(MELLANOX_ID END));
	wanted.data[BOOT_FILE + 22] = 0xff;
	seal(&got);
	seal(&wanted);
	KUNIT_EXPECT_TRUE(test, restore(&got, &original));
	expect_same(test, &got, &wanted);
}

static void a_checksum_left_to_the_adapter_is_made(struct kunit *test)
{
	struct ipoib_dhcp_self interface = self();
	struct ipoib_dhcp_original original;
	struct ipoib_dhcp_packet packet;
	struct sample got, wanted;

	build(&got, false, BYTES(DISCOVER END));
	got.data[UDP_SUM] ^= 0x55;
	expect_left(test, &got, ROOM, "a wrong checksum");

	packet = (struct ipoib_dhcp_packet){ got.data, got.length, .checksum_pending = true };
	KUNIT_EXPECT_TRUE(test, ipoib_dhcp_rewrite_request(&packet, ROOM, &interface, &original));
	got.length = packet.length;
	build_rfc_4390(&wanted, false, BYTES(DISCOVER MELLANOX_ID END));
	expect_same(test, &got, &wanted);
}

static void the_probe_of_the_winof_report_is_left(struct kunit *test)
{
	struct ipoib_dhcp_original original;
	struct sample p;

	build(&p, false, BYTES(DISCOVER ETHERNET_ID END));
	p.data[SOURCE] = 192;
	seal(&p);
	expect_left(test, &p, ROOM, "a static address and another's MAC");

	build(&p, false, BYTES(DISCOVER "\x3d\x07\x01\0\x02\xc9\x0a\x0b\x0c" END));
	p.data[SOURCE] = 192;
	seal(&p);
	KUNIT_EXPECT_TRUE_MSG(test, rewrite(&p, ROOM, &original), "the port's own MAC");
}

static void other_requests_are_left(struct kunit *test)
{
	static const struct {
		const char *name;
		struct bytes options;
		u32 offset;
		u8 value;
	} rows[] = {
		{ "a foreign MAC", BYTES(REQUEST "\x3d\x07\x01\x02\0\0\0\0\x01" END) },
		{ "another type", BYTES(DISCOVER "\x3d\x07\x06" MAC END) },
		{ "length 0", BYTES(DISCOVER "\x3d\0" END) },
		{ "length 6", BYTES(DISCOVER "\x3d\x06" MAC END) },
		{ "length 9", BYTES(DISCOVER "\x3d\x09\x20\0\0" MAC END) },
		{ "length 21", BYTES(DISCOVER "\x3d\x15\x20\0\0" MAC MAC MAC END) },
		{ "two parts", BYTES(DISCOVER ETHERNET_ID ETHERNET_ID END) },
		{ "no end mark", BYTES(DISCOVER ETHERNET_ID "\0") },
		{ "no length", BYTES(DISCOVER "\x0c") },
		{ "an overlong option", BYTES(DISCOVER "\x0c\x02" END) },
		{ "no end mark in the boot file", BYTES(DISCOVER "\x34\x01\x01" END) },
		{ "BOOTP", BYTES(END) },
		{ "a first fragment", BYTES(DISCOVER END), FRAGMENT, 0x20 },
		{ "a later fragment", BYTES(DISCOVER END), FRAGMENT + 1, 1 },
		{ "a relay", BYTES(DISCOVER END), GIADDR, 192 },
		{ "a reply", BYTES(DISCOVER END), OP, 2 },
		{ "no cookie", BYTES(DISCOVER END), COOKIE, 0 },
	};
	struct sample p;

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		build(&p, false, rows[i].options);
		if (rows[i].offset)
			p.data[rows[i].offset] = rows[i].value;
		seal(&p);
		expect_left(test, &p, ROOM, rows[i].name);
	}
	build(&p, false, BYTES(DISCOVER END));
	expect_left(test, &p, p.length + IPOIB_DHCP_GROWTH - 1, "no room to grow");
}

static void replies_to_others_are_left(struct kunit *test)
{
	struct ipoib_dhcp_original original;
	struct sample p, before;

	build(&p, false, BYTES(DISCOVER END));
	KUNIT_ASSERT_TRUE(test, rewrite(&p, ROOM, &original));
	for (int i = 0; i < 3; i++) {
		static const u32 places[] = { XID, HTYPE, OPTIONS + 24 };

		build_rfc_4390(&p, true, BYTES(OFFER MELLANOX_ID END));
		p.data[places[i]] ^= 1;
		seal(&p);
		before = p;
		KUNIT_EXPECT_FALSE(test, restore(&p, &original));
		expect_same(test, &p, &before);
	}
}

/* Each lies in a buffer of its exact size, where KASAN sees any overrun. */
static void damaged_packets_come_out_sound_or_untouched(struct kunit *test)
{
	struct ipoib_dhcp_original original = { .xid = cpu_to_be32(0xdeadbeef), .has_id = true };
	struct ipoib_dhcp_self interface = self();
	struct rnd_state random;
	int rewritten = 0;

	prandom_seed_state(&random, 4390);
	for (int round = 0; round < 2000; round++) {
		u32 dice = prandom_u32_state(&random), limit;
		struct ipoib_dhcp_original scratch;
		struct ipoib_dhcp_packet packet = {};
		struct sample p, got;
		bool done;

		if (round % 2)
			build_rfc_4390(&p, true, BYTES(OFFER "\x0c\x01x" MELLANOX_ID END "\0\0"));
		else
			build(&p, false, BYTES(DISCOVER "\x0c\x01x" ETHERNET_ID END "\0\0"));
		p.data[OPTIONS + dice % (p.length - OPTIONS)] = dice >> 8 & 1 ? dice >> 24 : 52;
		p.length -= dice >> 9 & 3 ? 0 : dice >> 11 & 31;
		seal(&p);

		limit = p.length + (round % 2 ? 0 : IPOIB_DHCP_GROWTH);
		packet.data = kmemdup(p.data, limit, GFP_KERNEL);
		packet.length = p.length;
		KUNIT_ASSERT_NOT_NULL(test, packet.data);
		done = round % 2 ? ipoib_dhcp_restore_reply(&packet, &interface, &original, 1) :
				   ipoib_dhcp_rewrite_request(&packet, limit, &interface, &scratch);
		got = p;
		got.length = packet.length;
		memcpy(got.data, packet.data, limit);
		kfree(packet.data);
		if (done) {
			p = got;
			seal(&p);
		}
		expect_same(test, &got, &p);
		rewritten += done;
	}
	KUNIT_EXPECT_GT(test, rewritten, 100);
	KUNIT_EXPECT_LT(test, rewritten, 1900);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(an_ethernet_identifier_is_replaced_and_restored),
	KUNIT_CASE(a_missing_identifier_is_added_and_removed),
	KUNIT_CASE(a_checksum_left_to_the_adapter_is_made),
	KUNIT_CASE(the_probe_of_the_winof_report_is_left),
	KUNIT_CASE(other_requests_are_left),
	KUNIT_CASE(replies_to_others_are_left),
	KUNIT_CASE(damaged_packets_come_out_sound_or_untouched),
	{}
};

static struct kunit_suite dhcp_suite = { .name = "ipoib-dhcp", .test_cases = cases };
kunit_test_suite(dhcp_suite);
