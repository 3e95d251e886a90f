// SPDX-License-Identifier: GPL-2.0
/* The firmware's answers and INIT_HCA, from literal bytes. */
#include <kunit/test.h>
#include <linux/unaligned.h>

#include "firmware.h"

static const u8 caps_answer[LINOF_MLX_QUERY_SIZE] = {
	[0x10] = 14, 14, 6, 24, 0x60, 23, 0, 0, 0, 22, 7, 24, 0, 20, 2, 9,
	[0x20] = 0x40, 64, 4, 0, 0, 0, 0, 0, 0, 7, 0, 7, 0, 17, 0, 0,
	[0x35] = 15, 0, 0x82, 30, 0, 0, 0, 0, 0x7f,
	[0x44] = 0x00, 0x34, 0x83, 0xc7, 0x10, 2, 0, 12, 0x80, 9, 6, 0,
	[0x51] = 32, 0x03, 0xf0, 0, 32, 0x02, 0x00,
	[0x63] = 17, 0x40, 23,
	[0x80] = 0, 32, 1, 0, 0, 128, 0, 64, 0, 128, 0, 128, 0, 128, 0, 64,
	[0x90] = 0, 8, 0, 64, 0, 0, 0x0c, 0xc0, 0, 0, 1, 0,
	[0xa0] = 0, 0, 1, 0, 0, 0, 0, 0,
};

static void firmware_is_decoded(struct kunit *test)
{
	u8 answer[LINOF_MLX_QUERY_SIZE] = {
		0x06, 0x01, 0, 2, 0x03, 0xe8, 0, 9, 0, 0, 0, 3, 0, 0, 0, 4,
		[0x25] = 0x0f, 0x00, 0x58, 0x40,
		[0x35] = 0x01, 0xf0, 0x20, 0, 0, 0, 16,
	};
	struct linof_mlx_firmware firmware;

	linof_mlx_decode_firmware(answer, &firmware);
	KUNIT_ASSERT_NULL(test, mlx4_decode_firmware(answer, &firmware));
	KUNIT_EXPECT_EQ(test, firmware.pages, 0x601);
	KUNIT_EXPECT_EQ(test, firmware.version.major, 2);
	KUNIT_EXPECT_EQ(test, firmware.version.minor, 9);
	KUNIT_EXPECT_EQ(test, firmware.version.subminor, 1000);
	KUNIT_EXPECT_EQ(test, firmware.max_commands, 16);
	KUNIT_EXPECT_EQ(test, firmware.clear_intx.bar, 2);
	KUNIT_EXPECT_EQ(test, firmware.clear_intx.offset, 0xf0058);
	KUNIT_EXPECT_EQ(test, firmware.error_buffer.offset, 0x1f020);
	KUNIT_EXPECT_EQ(test, firmware.error_words, 16);

	answer[0x0b] = 2;
	KUNIT_EXPECT_NOT_NULL(test, mlx4_decode_firmware(answer, &firmware));
}

static void caps_are_decoded(struct kunit *test)
{
	struct linof_mlx_caps caps;
	struct mlx4_caps own;

	linof_mlx_decode_caps(caps_answer, &caps);
	mlx4_decode_caps(caps_answer, &own);
	KUNIT_ASSERT_NULL(test, linof_mlx_caps_fault(&caps));
	KUNIT_EXPECT_EQ(test, caps.ports, 2);
	KUNIT_EXPECT_EQ(test, caps.max_wqes, 16384);
	KUNIT_EXPECT_EQ(test, caps.reserved_qps, 64);
	KUNIT_EXPECT_EQ(test, caps.reserved_srqs, 64);
	KUNIT_EXPECT_EQ(test, caps.reserved_mtts, 16);
	KUNIT_EXPECT_EQ(test, caps.reserved_pds, 4);
	KUNIT_EXPECT_EQ(test, caps.max_cqes, 1 << 22);
	KUNIT_EXPECT_EQ(test, own.max_msg_size, 1 << 30);
	KUNIT_EXPECT_EQ(test, caps.max_sq_desc_size, 1008);
	KUNIT_EXPECT_EQ(test, own.log_max_gso, 17);
	KUNIT_EXPECT_EQ(test, caps.flags, 0x3483c7);
	KUNIT_EXPECT_EQ(test, own.reserved_lkey, 0x100);
	KUNIT_EXPECT_EQ(test, own.bf_reg_size, 512);
	KUNIT_EXPECT_EQ(test, own.bf_regs_per_page, 8);
}

struct planned {
	u8 answer[LINOF_MLX_QUERY_SIZE];
	struct linof_mlx_caps caps;
	struct mlx4_caps own;
	struct linof_mlx_profile profile;
	u8 mailbox[LINOF_MLX_INIT_HCA_SIZE];
};

static const char *plan(struct planned *planned, unsigned long ram_pages)
{
	linof_mlx_decode_caps(planned->answer, &planned->caps);
	mlx4_decode_caps(planned->answer, &planned->own);
	return linof_mlx_caps_fault(&planned->caps) ?:
	       mlx4_plan_profile(&planned->caps, &planned->own, ram_pages, &planned->profile);
}

static void impossible_caps_are_refused(struct kunit *test)
{
	static const u8 changes[][2] = {
		{ 0x37, 0 }, { 0x37, 3 }, { 0x4b, 255 }, { 0x49, 63 }, { 0x11, 40 }, { 0x13, 2 },
		{ 0x1f, 1 }, { 0x51, 0 }, { 0x63, 0 }, { 0x83, 3 }, { 0x8b, 0 }, { 0x91, 16 },
		{ 0xa2, 0 },
	};
	struct planned *planned = test->priv;

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		memcpy(planned->answer, caps_answer, sizeof(caps_answer));
		planned->answer[changes[i][0]] = changes[i][1];
		KUNIT_EXPECT_NOT_NULL_MSG(test, plan(planned, SZ_256K), "byte %#x", changes[i][0]);
	}
}

static void translations_cover_ram_twice(struct kunit *test)
{
	static const u32 pages_and_entries[][2] = {
		{ 1000, SZ_1M }, { SZ_4M, SZ_8M }, { SZ_4M + 1, SZ_16M }, { U32_MAX, 1U << 31 },
	};
	struct planned *planned = test->priv;

	for (size_t i = 0; i < ARRAY_SIZE(pages_and_entries); i++) {
		KUNIT_ASSERT_NULL(test, plan(planned, pages_and_entries[i][0]));
		KUNIT_EXPECT_EQ(test, planned->profile.tables[LINOF_MLX_MTT].entries,
				pages_and_entries[i][1]);
	}
}

static void init_hca_is_encoded(struct kunit *test)
{
	struct planned *planned = test->priv;
	const u8 *mailbox = planned->mailbox;

	KUNIT_ASSERT_NULL(test, plan(planned, SZ_256K));
	KUNIT_EXPECT_EQ(test, planned->profile.special_qpn, 64);
	KUNIT_EXPECT_EQ(test, planned->profile.tables[LINOF_MLX_CQ_CMPT].base, SZ_2G);

	/* After 4 GiB of cMPTs come 128 MiB of responder slots, then the QPs. */
	mlx4_encode_init_hca(&planned->caps, &planned->own, &planned->profile, planned->mailbox);
	KUNIT_EXPECT_EQ(test, get_unaligned_be64(mailbox + 0x108), 0);
	KUNIT_EXPECT_EQ(test, get_unaligned_be64(mailbox + 0x090), 0x100000000ULL | 4);
	KUNIT_EXPECT_EQ(test, get_unaligned_be64(mailbox + 0x030), 0x108000000ULL | 18);
	KUNIT_EXPECT_EQ(test, mailbox[0x17] & 9, 9);
	KUNIT_EXPECT_EQ(test, mailbox[0xd3], 10);
	KUNIT_EXPECT_EQ(test, mailbox[0xd7], 12);
	KUNIT_EXPECT_EQ(test, mailbox[0xdb], 13);
}

static void a_connectx3_gets_what_it_offers(struct kunit *test)
{
	static const u8 rows[][4] = {
		/* The answer's 0x40 and 0x42, then the mailbox's 0x58 and 0xd8 */
		{ 0x00, 0x00, 0x00, 0 }, { 0x68, 0x06, 0x60, 8 }, { 0x40, 0x04, 0x40, 0 },
	};
	struct planned *planned = test->priv;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		planned->answer[0x40] = rows[i][0];
		planned->answer[0x42] = rows[i][1];
		KUNIT_ASSERT_NULL(test, plan(planned, SZ_256K));
		mlx4_encode_init_hca(&planned->caps, &planned->own, &planned->profile,
				     planned->mailbox);
		KUNIT_EXPECT_EQ(test, planned->mailbox[0x58], rows[i][2]);
		KUNIT_EXPECT_EQ(test, planned->mailbox[0xd8], rows[i][3]);
		KUNIT_EXPECT_EQ(test, planned->profile.large_eqes, i == 1);
	}
}

static void changes_become_events(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, mlx4_decode_changes(0x14, 1), BIT(IB_EVENT_GID_CHANGE));
	KUNIT_EXPECT_EQ(test, mlx4_decode_changes(0x16, 4), BIT(IB_EVENT_PKEY_CHANGE));
	KUNIT_EXPECT_EQ(test, mlx4_decode_changes(0x15, 0x12),
			BIT(IB_EVENT_SM_CHANGE) | BIT(IB_EVENT_GID_CHANGE));
	KUNIT_EXPECT_EQ(test, mlx4_decode_changes(0x15, 0x0c),
			BIT(IB_EVENT_LID_CHANGE) | BIT(IB_EVENT_CLIENT_REREGISTER));
	KUNIT_EXPECT_EQ(test, mlx4_decode_changes(0x17, U32_MAX), 0);
}

static void port_is_decoded(struct kunit *test)
{
	u8 answer[LINOF_MLX_QUERY_SIZE] = { 0x0b, [7] = 0x57 };
	struct mlx4_port_caps port;

	mlx4_decode_port(answer, &port);
	KUNIT_EXPECT_TRUE(test, port.does_ib && port.does_ethernet && port.prefers_ethernet);
	KUNIT_EXPECT_FALSE(test, port.senses);
	KUNIT_EXPECT_EQ(test, port.gids, 32);
	KUNIT_EXPECT_EQ(test, port.pkeys, 128);
}

static int firmware_init(struct kunit *test)
{
	struct planned *planned = kunit_kzalloc(test, sizeof(*planned), GFP_KERNEL);

	if (!planned)
		return -ENOMEM;
	memcpy(planned->answer, caps_answer, sizeof(caps_answer));
	test->priv = planned;
	return 0;
}

static struct kunit_case firmware_cases[] = {
	KUNIT_CASE(firmware_is_decoded),
	KUNIT_CASE(caps_are_decoded),
	KUNIT_CASE(impossible_caps_are_refused),
	KUNIT_CASE(translations_cover_ram_twice),
	KUNIT_CASE(init_hca_is_encoded),
	KUNIT_CASE(a_connectx3_gets_what_it_offers),
	KUNIT_CASE(changes_become_events),
	KUNIT_CASE(port_is_decoded),
	{}
};

static struct kunit_suite firmware_suite = {
	.name = "linof_mlx4_firmware",
	.init = firmware_init,
	.test_cases = firmware_cases,
};

kunit_test_suite(firmware_suite);
