// SPDX-License-Identifier: GPL-2.0
/* The bytes here are written out from SRP's tables, not by the encoders. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "iu.h"

#define TAG		0x0102030405060708
#define TAG_HEX		"0102030405060708"
#define ZERO8		"0000000000000000"
#define EXTENSION_HEX	"1111111111111111"
#define PORT_HEX	"2222222222222222"
#define ID_EXT_HEX	"3333333333333333"
#define IOC_HEX		"4444444444444444"
#define READ_HEX	"28000000001000000800 000000000000"
/* A command for LUN 3, given its formats and its two counts. */
#define COMMAND_HEX(formats) \
	"0200000000" formats TAG_HEX "00000000 0003000000000000 00000000" READ_HEX
#define RESPONSE_HEX(flags_status, counts) "c1000000 00000002" TAG_HEX "0000" flags_status counts

struct bytes {
	u8 *data;
	u32 len;
};

/* Allocated to size, so that KASAN sees any read beyond. */
static struct bytes from_hex(struct kunit *test, const char *hex)
{
	struct bytes bytes = {};
	u8 data[128];

	for (; *hex; hex = skip_spaces(hex + 2)) {
		KUNIT_ASSERT_LT(test, bytes.len, sizeof(data));
		KUNIT_ASSERT_EQ(test, hex2bin(&data[bytes.len++], hex, 1), 0);
	}
	bytes.data = kunit_kmalloc(test, bytes.len, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, bytes.data);
	memcpy(bytes.data, data, bytes.len);
	return bytes;
}

static void expect_bytes(struct kunit *test, const void *got, u32 len, const char *hex)
{
	struct bytes want = from_hex(test, hex);

	KUNIT_ASSERT_EQ(test, len, want.len);
	KUNIT_EXPECT_MEMEQ(test, got, want.data, len);
}

static void *dirty_buffer(struct kunit *test)
{
	void *buffer = kunit_kmalloc(test, 256, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, buffer);
	return memset(buffer, 0xee, 256);
}

static void set_ids(struct srp_login *login, u32 io_class, u64 ioc_guid)
{
	const struct srp_options options = {
		.initiator_ext = 0x1111111111111111,
		.id_ext = 0x3333333333333333,
		.ioc_guid = ioc_guid,
		.io_class = io_class,
		.topspin_workarounds = true,
	};

	srp_login_set_ids(login, &options, cpu_to_be64(0x2222222222222222),
			  cpu_to_be64(0x5555555555555555));
}

static void login_requests(struct kunit *test)
{
	struct srp_login login = { .max_iu_len = 8260, .immediate = true };
	void *iu = dirty_buffer(test);

	set_ids(&login, 0x0100, 0x4444444444444444);
	srp_encode_login(iu, &login);
	expect_bytes(test, iu, 64, ZERO8 ZERO8 "00002044 00000000 0006 80 00 0044 0000"
		     EXTENSION_HEX PORT_HEX ID_EXT_HEX IOC_HEX);

	login = (struct srp_login) { .max_iu_len = 260, .further_channel = true };
	set_ids(&login, 0xff00, 0x4444444444444444);
	srp_encode_ip_login(iu, &login);
	expect_bytes(test, iu, 56, ZERO8 "0006 01 00 00000104"
		     PORT_HEX EXTENSION_HEX IOC_HEX ID_EXT_HEX ZERO8);

	set_ids(&login, 0x0100, 0x0005ad0000000001);
	expect_bytes(test, login.initiator_id, 16, ZERO8 "5555555555555555");
}

#define GRANT_HEX(credits, iu_len) \
	"c0000000" credits ZERO8 iu_len "00000100 0006 80 00" ZERO8 ZERO8 ZERO8

static void login_answers(struct kunit *test)
{
	static const char *const unusable[] = {
		"c0000000", GRANT_HEX("00000001", "00002054"),
		GRANT_HEX("ffffffff", "00002054"), GRANT_HEX("00000080", "0000003f"),
		ZERO8 GRANT_HEX("00000080", "00002054"),
	};
	struct bytes iu = from_hex(test, GRANT_HEX("00000080", "00002054"));
	struct srp_grant grant;
	struct srp_why why;

	KUNIT_ASSERT_EQ(test, srp_decode_grant(iu.data, iu.len, &grant, &why), 0);
	KUNIT_EXPECT_EQ(test, grant.credits, 128);
	KUNIT_EXPECT_EQ(test, grant.max_iu_len, 8276);
	KUNIT_EXPECT_TRUE(test, grant.immediate);
	for (size_t i = 0; i < ARRAY_SIZE(unusable); i++) {
		iu = from_hex(test, unusable[i]);
		KUNIT_EXPECT_EQ(test, srp_decode_grant(iu.data, iu.len, &grant, &why), -EPROTO);
	}

	iu = from_hex(test, "c2000000 00010003" ZERO8 ZERO8 "0006000000000000");
	KUNIT_EXPECT_EQ(test, srp_decode_refusal(iu.data, iu.len, &why), -ECONNRESET);
	KUNIT_EXPECT_NOT_NULL(test, strstr(why.text, "check id_ext and ioc_guid"));
	KUNIT_EXPECT_EQ(test, srp_decode_refusal(iu.data, 4, &why), -ECONNRESET);
	KUNIT_EXPECT_NOT_NULL(test, strstr(why.text, "not in SRP's terms"));

	iu = from_hex(test, "c2000000 00010002" ZERO8 ZERO8 "0006000000000000");
	KUNIT_EXPECT_EQ(test, srp_decode_refusal(iu.data, iu.len, &why), -EMSGSIZE);
}

static struct srp_cmd *start_command(struct kunit *test)
{
	static const u8 cdb[10] = { 0x28, 0, 0, 0, 0, 0x10, 0, 0, 8, 0 };
	struct srp_cmd *iu = dirty_buffer(test);

	expect_bytes(test, iu, srp_encode_command(iu, TAG, 3, cdb, sizeof(cdb)),
		     COMMAND_HEX("000000"));
	return iu;
}

static void direct_and_immediate_data(struct kunit *test)
{
	const struct linof_fmr region = { .iova = 0x123456789a00, .rkey = 0xabcdef01,
					  .length = 4096 };
	struct srp_cmd *iu = start_command(test);

	expect_bytes(test, iu, srp_encode_direct(iu, false, &region),
		     COMMAND_HEX("010000") "0000123456789a00 abcdef01 00001000");
	iu = start_command(test);
	expect_bytes(test, iu, srp_encode_direct(iu, true, &region),
		     COMMAND_HEX("100000") "0000123456789a00 abcdef01 00001000");
	iu = start_command(test);
	expect_bytes(test, iu, srp_encode_immediate(iu, 512),
		     COMMAND_HEX("300000") "00000200" ZERO8 ZERO8);
}

#define LIST_HEX	"0000000000009044 00000303 00000020 00300000"
#define FIRST_HEX	"0000000000001000 00000101 00200000"
#define SECOND_HEX	"0000000000002000 00000202 00100000"

static void indirect_data_whole_and_in_part(struct kunit *test)
{
	struct linof_fmr regions[] = {
		{ .iova = 0x1000, .rkey = 0x101, .length = 0x200000 },
		{ .iova = 0x2000, .rkey = 0x202, .length = 0x100000 },
		{ .iova = 0x9044, .rkey = 0x303, .length = 32 },
	};
	struct srp_cmd *iu = start_command(test);
	struct linof_fmr_mapping mapping;

	linof_fmr_mapping_init(&mapping);
	for (; mapping.count < ARRAY_SIZE(regions); mapping.count++)
		list_add_tail(&regions[mapping.count].node, &mapping.regions);

	expect_bytes(test, iu, srp_encode_indirect(iu, false, &mapping, 12),
		     COMMAND_HEX("020002") LIST_HEX FIRST_HEX SECOND_HEX);

	iu = start_command(test);
	expect_bytes(test, iu, srp_encode_indirect(iu, true, &mapping, 1),
		     COMMAND_HEX("200100") LIST_HEX FIRST_HEX);
	expect_bytes(test, (u8 *)iu + 68, 33, FIRST_HEX SECOND_HEX "ee");
}

static void task_management(struct kunit *test)
{
	void *iu = dirty_buffer(test);

	expect_bytes(test, iu, srp_encode_task_request(iu, TAG, 3, SRP_TSK_ABORT_TASK, 0x10005),
		     "0100000000000000" TAG_HEX
		     "00000000 0003000000000000 0000 01 00 0000000000010005" ZERO8);
}

static struct srp_message decode(struct kunit *test, const char *hex)
{
	struct bytes iu = from_hex(test, hex);
	struct srp_message message;

	memset(&message, 0xee, sizeof(message));
	KUNIT_ASSERT_NULL(test, srp_decode_message(iu.data, iu.len, &message));
	KUNIT_EXPECT_EQ(test, message.tag, TAG);
	return message;
}

static void responses(struct kunit *test)
{
	struct srp_message got;

	/* Counts whose flags are clear mean nothing. */
	got = decode(test, RESPONSE_HEX("0028", "ffffffffffffffff ffffffffffffffff"));
	KUNIT_EXPECT_EQ(test, got.credits, 2);
	KUNIT_EXPECT_EQ(test, got.status, 0x28);
	KUNIT_EXPECT_EQ(test, got.underflow + got.sense_len + got.code + got.has_code, 0);

	got = decode(test, RESPONSE_HEX("2302", "0000000700000200 0000000300000004")
		     "00000005 700005");
	KUNIT_EXPECT_EQ(test, got.underflow, 512);
	KUNIT_EXPECT_TRUE(test, got.has_code);
	KUNIT_EXPECT_EQ(test, got.code, 5);
	expect_bytes(test, got.sense, got.sense_len, "700005");

	got = decode(test, RESPONSE_HEX("0a02", "0000000700000200 ffffffff00000009") "7000");
	KUNIT_EXPECT_EQ(test, got.underflow, 7);
	expect_bytes(test, got.sense, got.sense_len, "7000");
}

static void the_targets_own_requests(struct kunit *test)
{
	void *iu = dirty_buffer(test);
	struct srp_message got;

	got = decode(test, "81000000 fffffffd" TAG_HEX);
	KUNIT_EXPECT_EQ(test, got.credits, -3);
	expect_bytes(test, iu, srp_encode_reply(iu, &got), "4100000000000000" TAG_HEX);

	got = decode(test, "82000000 00000001" TAG_HEX
		     "00000000 0007000000000000 00000002 00000000 7000");
	KUNIT_EXPECT_EQ(test, got.lun, 7);
	expect_bytes(test, got.sense, got.sense_len, "7000");
	expect_bytes(test, iu, srp_encode_reply(iu, &got), "4200000000000000" TAG_HEX);

	got = decode(test, "80000000 00000004" TAG_HEX);
	KUNIT_EXPECT_EQ(test, got.credits, 0);
	KUNIT_EXPECT_NOT_NULL(test, strstr(srp_logout_reason(got.reason), "another login"));
}

static void malformed_messages_are_refused(struct kunit *test)
{
	static const char *const malformed[] = {
		"c1", "c1000000 00000001" TAG_HEX, "82000000 00000001" TAG_HEX,
		"02000000 00000001" TAG_HEX,
		RESPONSE_HEX("0100", ZERO8 "0000000000000004") "000000",
		RESPONSE_HEX("0100", ZERO8 "0000000000000003") "00000000",
		RESPONSE_HEX("0300", ZERO8 "00000008fffffffc") "00000000",
	};
	struct srp_message message;

	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++) {
		struct bytes iu = from_hex(test, malformed[i]);

		KUNIT_EXPECT_NOT_NULL_MSG(test, srp_decode_message(iu.data, iu.len, &message),
					  "%s", malformed[i]);
	}
}

static void sense_never_reaches_beyond_what_arrived(struct kunit *test)
{
	u8 *iu = dirty_buffer(test);
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (int round = 0; round < 5000; round++) {
		u32 len = prandom_u32_state(&random) % 64;
		struct srp_message got = {};

		prandom_bytes_state(&random, iu, 64);
		iu[0] = round & 1 ? SRP_RSP : SRP_AER_REQ;
		if (round & 2)
			((struct srp_rsp *)iu)->resp_data_len = cpu_to_be32(iu[1] % 32);
		if (!srp_decode_message(iu, len, &got) && got.sense_len)
			KUNIT_ASSERT_LE(test, got.sense - iu + (s64)got.sense_len, len);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(login_requests),
	KUNIT_CASE(login_answers),
	KUNIT_CASE(direct_and_immediate_data),
	KUNIT_CASE(indirect_data_whole_and_in_part),
	KUNIT_CASE(task_management),
	KUNIT_CASE(responses),
	KUNIT_CASE(the_targets_own_requests),
	KUNIT_CASE(malformed_messages_are_refused),
	KUNIT_CASE(sense_never_reaches_beyond_what_arrived),
	{}
};

static struct kunit_suite suite = { .name = "srp_iu", .test_cases = cases };

kunit_test_suite(suite);
