// SPDX-License-Identifier: GPL-2.0
/* The bytes are laid out from the attribute tables, never taken from the encoders. */
#include <kunit/test.h>
#include <linux/unaligned.h>

#include "messages.h"

union message {
	u8 bytes[IB_MGMT_MAD_SIZE];
	struct ib_mad mad;
	struct ib_mad_hdr hdr;
};

static const struct linof_sa_query plain_query = {
	.sgid.raw = { 0xfe, 0x80, [14] = 0x10, 0x01 },
	.dgid.raw = { 0xfe, 0x80, [14] = 0x20, 0x01 },
};

static const union message path_reply = { .bytes = {
	0x01, 0x03, 0x02, 0x81,
	[16] = 0x00, 0x35,
	[56] = 0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07, 0x08,	/* ServiceID */
	[64] = 0xfe, 0x80, [78] = 0x20, 0x01,	/* DGID */
	[80] = 0xfe, 0x80, [94] = 0x10, 0x01,	/* SGID */
	0x01, 0x23, 0x00, 0x04,		/* DLID, SLID */
	0x0a, 0xbc, 0xde, 0x40,		/* FlowLabel, HopLimit */
	0x18, 0x80, 0x80, 0x01,		/* TClass, Reversible, P_Key */
	0x00, 0x05, 0x84, 0x87,		/* SL, MTU, Rate */
	0x92, 0x00,			/* PacketLifeTime, Preference */
} };

static const union message gid_out_report = { .bytes = {
	0x01, 0x03, 0x02, 0x06,
	[8] = 0x00, 0x00, 0x00, 0x07, 0x02, 0xda, 0xb0, 0x01,	/* TransactionID */
	0x00, 0x02,
	[56] = 0x83, 0x00, 0x00, 0x04,	/* generic, from a class manager */
	0x00, 0x41, 0x00, 0x01,		/* TrapNumber, IssuerLID */
	[72] = 0xfe, 0x80, [86] = 0x20, 0x01,	/* the GID in question */
	[120] = 0xfe, 0x80, [134] = 0x10, 0x01,	/* IssuerGID */
} };

static void path_get_names_only_what_was_asked(struct kunit *test)
{
	union message sent, expected = { .bytes = {
		0x01, 0x03, 0x02, 0x01,
		[16] = 0x00, 0x35,
		[54] = 0x18, 0x0c,	/* ComponentMask */
		[64] = 0xfe, 0x80, [78] = 0x20, 0x01,	/* DGID */
		[80] = 0xfe, 0x80, [94] = 0x10, 0x01,	/* SGID */
		[105] = 0x81,		/* Reversible, NumbPath */
	} };
	struct linof_sa_query query = plain_query;

	memset(&sent, 0xa5, sizeof(sent));
	sa_encode_path_get(&sent.mad, &query);
	KUNIT_EXPECT_MEMEQ(test, &sent, &expected, sizeof(sent));

	query.service_id = 0x0102030405060708;
	query.traffic_class = 0x18;
	query.pkey = 0x8001;
	memcpy(&expected.bytes[54], "\x3c\x0f\x01\x02\x03\x04\x05\x06\x07\x08", 10);
	memcpy(&expected.bytes[104], "\x18\x81\x80\x01", 4);
	sa_encode_path_get(&sent.mad, &query);
	KUNIT_EXPECT_MEMEQ(test, &sent, &expected, sizeof(sent));
}

static void path_reply_yields_every_field(struct kunit *test)
{
	struct sa_path_rec path;

	memset(&path, 0xa5, sizeof(path));
	KUNIT_ASSERT_EQ(test, sa_decode_path(&path_reply.hdr, 120, &plain_query, &path), 0);
	KUNIT_EXPECT_EQ(test, path.rec_type, SA_PATH_REC_TYPE_IB);
	KUNIT_EXPECT_EQ(test, path.flags, 0);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(path.service_id), 0x0102030405060708);
	KUNIT_EXPECT_MEMEQ(test, &path.dgid, &plain_query.dgid, sizeof(path.dgid));
	KUNIT_EXPECT_MEMEQ(test, &path.sgid, &plain_query.sgid, sizeof(path.sgid));
	KUNIT_EXPECT_EQ(test, be16_to_cpu(path.ib.dlid), 0x123);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(path.ib.slid), 4);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(path.flow_label), 0xabcde);
	KUNIT_EXPECT_EQ(test, path.hop_limit, 0x40);
	KUNIT_EXPECT_EQ(test, path.traffic_class, 0x18);
	KUNIT_EXPECT_EQ(test, path.reversible, 1);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(path.pkey), 0x8001);
	KUNIT_EXPECT_EQ(test, path.sl, 5);
	KUNIT_EXPECT_EQ(test, path.mtu, IB_MTU_2048);
	KUNIT_EXPECT_EQ(test, path.rate, IB_RATE_40_GBPS);
	KUNIT_EXPECT_EQ(test, path.packet_life_time, 18);
}

static int decode_routed(u16 source_prefix, u16 answered_prefix, u8 hop_limit, u8 status)
{
	struct linof_sa_query query = plain_query;
	union message reply = path_reply;
	struct sa_path_rec path;

	put_unaligned_be16(0xfec2, query.dgid.raw);
	put_unaligned_be16(source_prefix, query.sgid.raw);
	put_unaligned_be16(answered_prefix, &reply.bytes[64]);
	put_unaligned_be16(source_prefix, &reply.bytes[80]);
	reply.bytes[103] = hop_limit;
	reply.bytes[4] = status;
	return sa_decode_path(&reply.hdr, sizeof(reply), &query, &path);
}

static void routed_path_must_be_able_to_pass_a_router(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, decode_routed(0xfec1, 0xfec2, 2, 0), 0);
	KUNIT_EXPECT_EQ(test, decode_routed(0xfec1, 0xfec2, 1, 0), -EPROTO);
	KUNIT_EXPECT_EQ(test, decode_routed(0xfec1, 0xfec1, 255, 0), -EPROTO);
	KUNIT_EXPECT_EQ(test, decode_routed(0xfec1, 0xfec2, 0, 5), -ENETUNREACH);
	KUNIT_EXPECT_EQ(test, decode_routed(0xfec2, 0xfec2, 0, 5), -EHOSTUNREACH);
	KUNIT_EXPECT_EQ(test, decode_routed(0xfe80, 0xfec2, 255, 0), -ENETUNREACH);
	KUNIT_EXPECT_EQ(test, decode_routed(0xfe80, 0xfec2, 0, 0), 0);
}

static void link_local_source_reaches_its_own_subnet(struct kunit *test)
{
	struct linof_sa_query query = plain_query;
	union message reply = path_reply;
	struct sa_path_rec path;

	put_unaligned_be16(0xfe80, query.sgid.raw);
	put_unaligned_be16(0xfec2, query.dgid.raw);
	put_unaligned_be16(0xfec2, &reply.bytes[64]);
	put_unaligned_be16(0xfec2, &reply.bytes[80]);
	reply.bytes[103] = 0;
	KUNIT_EXPECT_EQ(test, sa_decode_path(&reply.hdr, sizeof(reply), &query, &path), 0);
}

/* A good message with one 16-bit word replaced, or cut short. */
struct damage {
	const char *name;
	size_t offset;
	u16 word;
	size_t length;
	int err;
};

static union message damaged(const union message *good, const struct damage *damage)
{
	union message bad = *good;

	if (damage->offset) {
		bad.bytes[damage->offset] = damage->word >> 8;
		bad.bytes[damage->offset + 1] = damage->word;
	}
	return bad;
}

static const struct damage bad_paths[] = {
	{ "no records", 4, 0x0300, 56, -EHOSTUNREACH },
	{ "invalid GID", 4, 0x0500, 256, -EHOSTUNREACH },
	{ "no resources", 4, 0x0100, 256, -EBUSY },
	{ "invalid request", 4, 0x0200, 256, -EINVAL },
	{ "redirection", 4, 0x0002, 256, -EINVAL },
	{ "another method", 2, 0x0292, 256, -EPROTO },
	{ "another attribute", 16, 0x0038, 256, -EPROTO },
	{ "cut in the header", 0, 0, 55, -EPROTO },
	{ "cut in the record", 0, 0, 119, -EPROTO },
	{ "another destination", 78, 0x2002, 256, -EPROTO },
	{ "another prefix", 64, 0xfec0, 256, 0 },
	{ "no DLID", 96, 0, 256, -EPROTO },
	{ "no SLID", 98, 0, 256, -EPROTO },
	{ "MTU 0", 110, 0x8087, 256, -EPROTO },
	{ "MTU 6", 110, 0x8687, 256, -EPROTO },
};

KUNIT_ARRAY_PARAM_DESC(bad_paths, bad_paths, name);

static void path_reply_is_checked(struct kunit *test)
{
	const struct damage *damage = test->param_value;
	union message reply = damaged(&path_reply, damage);
	struct sa_path_rec path;

	KUNIT_EXPECT_EQ(test, sa_decode_path(&reply.hdr, damage->length, &plain_query, &path),
			damage->err);
}

static void subscription_and_its_end_differ_in_one_byte(struct kunit *test)
{
	union message sent, expected = { .bytes = {
		0x01, 0x03, 0x02, 0x02,
		[16] = 0x00, 0x03,
		[72] = 0xff, 0xff, 0x00, 0x00,	/* LIDRangeBegin, LIDRangeEnd */
		0x00, 0x00, 0x01, 0x01,		/* IsGeneric, Subscribe */
		0xff, 0xff, 0x00, 0x41,		/* Type, TrapNumber */
		0x00, 0x00, 0x01, 0x12,		/* QPN, RespTimeValue */
		0x00, 0xff, 0xff, 0xff,		/* ProducerType */
	} };

	sa_encode_subscription(&sent.mad, SA_TRAP_GID_OUT_OF_SERVICE, true);
	KUNIT_EXPECT_MEMEQ(test, &sent, &expected, sizeof(sent));
	expected.bytes[79] = 0;
	sa_encode_subscription(&sent.mad, SA_TRAP_GID_OUT_OF_SERVICE, false);
	KUNIT_EXPECT_MEMEQ(test, &sent, &expected, sizeof(sent));

	expected.bytes[3] = 0x81;
	KUNIT_EXPECT_EQ(test, sa_decode_subscription(&expected.hdr, 92), 0);
	KUNIT_EXPECT_EQ(test, sa_decode_subscription(&expected.hdr, 91), -EPROTO);
	expected.bytes[4] = 0x02;
	KUNIT_EXPECT_EQ(test, sa_decode_subscription(&expected.hdr, 92), -EINVAL);
}

static const struct damage reports[] = {
	{ "GID out of service", 0, 0, 136, 0 },
	{ "GID in service", 60, 64, 256, 0 },
	{ "group created", 60, 66, 256, -ENOMSG },
	{ "a vendor's notice", 56, 0x0300, 256, -ENOMSG },
	{ "another attribute", 16, 0x0003, 256, -EPROTO },
	{ "another method", 2, 0x0205, 256, -EPROTO },
	{ "cut short", 0, 0, 135, -EPROTO },
};

KUNIT_ARRAY_PARAM_DESC(reports, reports, name);

static void report_is_checked(struct kunit *test)
{
	const struct damage *damage = test->param_value;
	union message report = damaged(&gid_out_report, damage);
	union ib_gid gid = {};

	KUNIT_EXPECT_EQ(test, sa_decode_report(&report.hdr, damage->length, &gid), damage->err);
	if (!damage->err)
		KUNIT_EXPECT_MEMEQ(test, &gid, &plain_query.dgid, sizeof(gid));
}

static void report_response_echoes_the_report(struct kunit *test)
{
	union message sent, expected = gid_out_report;

	expected.bytes[3] = 0x86;
	sa_encode_report_response(&sent.mad, &gid_out_report.mad);
	KUNIT_EXPECT_MEMEQ(test, &sent, &expected, sizeof(sent));
}

static struct kunit_case message_cases[] = {
	KUNIT_CASE(path_get_names_only_what_was_asked),
	KUNIT_CASE(path_reply_yields_every_field),
	KUNIT_CASE(routed_path_must_be_able_to_pass_a_router),
	KUNIT_CASE(link_local_source_reaches_its_own_subnet),
	KUNIT_CASE_PARAM(path_reply_is_checked, bad_paths_gen_params),
	KUNIT_CASE(subscription_and_its_end_differ_in_one_byte),
	KUNIT_CASE_PARAM(report_is_checked, reports_gen_params),
	KUNIT_CASE(report_response_echoes_the_report),
	{}
};

static struct kunit_suite message_suite = {
	.name = "linof_sa_messages",
	.test_cases = message_cases,
};

kunit_test_suite(message_suite);
