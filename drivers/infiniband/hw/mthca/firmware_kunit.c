// SPDX-License-Identifier: GPL-2.0
/* The firmware's answers, the profile and INIT_HCA, from literal bytes. */
#include <kunit/test.h>
#include <linux/unaligned.h>

#include "firmware.h"

#define SINAI		(MTHCA_MEMFREE | MTHCA_PAIRED_KEYS)
#define MEMORY_START	0x8e0000000ULL

static const u8 caps_answer[LINOF_MLX_QUERY_SIZE] = {
	[0x10] = 14, 14, 10, 24, 0x40, 10, 0, 0, 0, 17, 7, 24, 0, 24, 0, 6,
	[0x20] = 0x40, 64, 4, 0, 0, 0, 0, 0, 0, 7, 0, 7,
	[0x35] = 15, 0x43, 0x42, 0, 0, 0, 5, 0, 0, 0, 6,
	[0x44] = 0x00, 0x3e, 0x03, 0xc7, 0x10, 3, 0, 12,
	[0x51] = 59, 0x03, 0xf0, 0, 30, 0x01, 0xf0,
	[0x63] = 17, 0x40, 24,
	[0x82] = 1, 0, 0, 0, 0, 32, 0, 64, 0, 64, 0, 32, 0, 32, 0, 8, 0, 128,
};

struct planned {
	struct linof_mlx_caps caps;
	struct mthca_caps own;
	struct mthca_wishes wishes;
	struct linof_mlx_profile profile;
	u8 mailbox[LINOF_MLX_INIT_HCA_SIZE];
};

/* A Tavor has 120 MiB for its tables, and a mem-free card 4 GiB of context space. */
static const char *plan(struct planned *planned, unsigned int quirks)
{
	const struct mthca_facts facts = {
		.quirks = quirks,
		.caps = &planned->caps,
		.own = &planned->own,
		.wishes = &planned->wishes,
		.start = quirks ? 0 : MEMORY_START,
		.end = quirks ? SZ_4G : MEMORY_START + 120 * SZ_1M,
	};
	const char *fault;

	memset(&planned->profile, 0, sizeof(planned->profile));
	memset(planned->mailbox, 0, sizeof(planned->mailbox));
	linof_mlx_decode_caps(caps_answer, &planned->caps);
	mthca_decode_caps(caps_answer, quirks, &planned->caps, &planned->own);
	fault = linof_mlx_caps_fault(&planned->caps) ?: mthca_plan_profile(&facts, &planned->profile);
	if (!fault)
		mthca_encode_init_hca(quirks, &planned->caps, &planned->profile, planned->mailbox);
	return fault;
}

static void registers_are_found_in_the_first_bar(struct kunit *test)
{
	static const u8 answer[LINOF_MLX_QUERY_SIZE] = {
		[0x20] = 0, 0, 0, 8, 0xe7, 0xaf, 0x00, 0xd8,
		[0x30] = 0, 0, 0, 1, 0xfe, 0xa0, 0x12, 0x40,
		[0x40] = 0, 0, 0, 1, 0xfe, 0xa4, 0x10, 0x00, 0, 0, 0, 1, 0xfe, 0xa7, 0x20, 0x00,
	};
	struct linof_mlx_firmware common = {};
	struct mthca_firmware own = {};

	linof_mlx_decode_firmware(answer, &common);
	mthca_decode_firmware(answer, MTHCA_MEMFREE, &common, &own);
	KUNIT_EXPECT_EQ(test, common.error_buffer.offset, 0x01240);
	KUNIT_EXPECT_EQ(test, common.error_buffer.offset_high, 0);
	KUNIT_EXPECT_EQ(test, common.clear_intx.offset, 0xf00d8);
	KUNIT_EXPECT_EQ(test, own.eq_arm.offset, 0x41000);
	KUNIT_EXPECT_EQ(test, own.eq_indices.offset, 0x72000);

	mthca_decode_firmware(answer, 0, &common, &own);
	KUNIT_EXPECT_EQ(test, own.memory_end, 0x8e7af00d8);
}

static void a_tavor_gets_tables_in_its_memory(struct kunit *test)
{
	struct planned *planned = test->priv;
	const u8 *mailbox = planned->mailbox;

	KUNIT_ASSERT_NULL(test, plan(planned, 0));
	KUNIT_EXPECT_EQ(test, planned->own.mtu, 4);
	KUNIT_EXPECT_EQ(test, planned->own.widths, 3);
	KUNIT_EXPECT_EQ(test, planned->own.pkeys, 64);
	KUNIT_EXPECT_EQ(test, planned->caps.max_rq_sg, 59);
	KUNIT_EXPECT_EQ(test, planned->caps.rate_support, 0x3);
	KUNIT_EXPECT_EQ(test, planned->profile.tables[LINOF_MLX_MTT].pinned, 128);

	/* 64 MiB of translations come first, then the QPs. */
	KUNIT_EXPECT_EQ(test, get_unaligned_be64(mailbox + 0x100), MEMORY_START);
	KUNIT_EXPECT_EQ(test, get_unaligned_be64(mailbox + 0x030), MEMORY_START + SZ_64M + 16);
	KUNIT_EXPECT_EQ(test, get_unaligned_be32(mailbox + 0x0d0), 8);
	KUNIT_EXPECT_EQ(test, get_unaligned_be32(mailbox + 0x0d4), 4096);
	KUNIT_EXPECT_EQ(test, mailbox[0x17] & 0x39, 1);
	KUNIT_EXPECT_EQ(test, get_unaligned_be64(mailbox + 0x138), 0);
}

static void a_memfree_card_gets_room_for_doorbell_records(struct kunit *test)
{
	struct planned *planned = test->priv;
	const u8 *mailbox = planned->mailbox;

	KUNIT_ASSERT_NULL(test, plan(planned, SINAI));
	KUNIT_EXPECT_EQ(test, planned->caps.max_rq_sg, 30);
	KUNIT_EXPECT_EQ(test, planned->caps.rate_support, 0xf);
	KUNIT_EXPECT_EQ(test, planned->profile.tables[LINOF_MLX_MTT].pinned, 16);

	/* 2048 UARs have 512 MiB of records, and the translations follow. */
	KUNIT_EXPECT_EQ(test, get_unaligned_be64(mailbox + 0x100), SZ_512M);
	KUNIT_EXPECT_EQ(test, get_unaligned_be16(mailbox + 0x129), 0x060b);
	KUNIT_EXPECT_EQ(test, mailbox[0x17] & 0x39, 0x39);
	KUNIT_EXPECT_EQ(test, mailbox[0x0f], 1);
}

static void wishes_are_cut_to_the_card(struct kunit *test)
{
	struct planned *planned = test->priv;

	planned->wishes.mpts = SZ_1G;
	planned->wishes.responder_depth = SZ_1G;
	planned->wishes.mcast_entries = SZ_1G;
	KUNIT_ASSERT_NULL(test, plan(planned, SINAI));
	KUNIT_EXPECT_EQ(test, planned->profile.tables[LINOF_MLX_MPT].entries, SZ_8M);
	KUNIT_EXPECT_EQ(test, planned->profile.responder_depth, 128);
	KUNIT_EXPECT_EQ(test, get_unaligned_be32(planned->mailbox + 0x0d4), SZ_32K);
}

static void a_refusal_names_the_parameter(struct kunit *test)
{
	struct planned *planned = test->priv;

	planned->wishes.log_mtts_per_segment = 4;
	KUNIT_EXPECT_NOT_NULL(test, strstr(plan(planned, 0) ?: "", "lower num_mtt"));
	planned->wishes.cqs = 128;
	KUNIT_EXPECT_NOT_NULL(test, strstr(plan(planned, 0) ?: "", "raise num_cq"));
	planned->wishes.qps = 1024;
	KUNIT_EXPECT_NOT_NULL(test, strstr(plan(planned, 0) ?: "", "raise num_qp"));
}

static int firmware_init(struct kunit *test)
{
	struct planned *planned = kunit_kzalloc(test, sizeof(*planned), GFP_KERNEL);

	if (!planned)
		return -ENOMEM;
	planned->wishes = (struct mthca_wishes) { SZ_64K, 4, SZ_64K, SZ_8K, SZ_64K, SZ_1M, 3 };
	test->priv = planned;
	return 0;
}

static struct kunit_case firmware_cases[] = {
	KUNIT_CASE(registers_are_found_in_the_first_bar),
	KUNIT_CASE(a_tavor_gets_tables_in_its_memory),
	KUNIT_CASE(a_memfree_card_gets_room_for_doorbell_records),
	KUNIT_CASE(wishes_are_cut_to_the_card),
	KUNIT_CASE(a_refusal_names_the_parameter),
	{}
};

static struct kunit_suite firmware_suite = {
	.name = "linof_mthca_firmware",
	.init = firmware_init,
	.test_cases = firmware_cases,
};

kunit_test_suite(firmware_suite);
