// SPDX-License-Identifier: GPL-2.0
#include "../../common/verbs/words_kunit.h"
#include "objects.h"

#define ALL_REMOTE (IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

static const struct linof_mlx_qp_profile rc_profile = {
	.type = IB_QPT_RC, .qpn = 0x406, .pdn = 7, .uar = 2, .send_cqn = 0x81, .receive_cqn = 0x82,
	.sq = { 7, 8 }, .rq = { 5, 6 }, .log_max_message = 31, .privileged = true,
	.signals_all = true,
};

static const struct mthca_qp_places tavor = { .lkey = 0x1234, .responder_address = 0x8000 };

static const struct mthca_qp_places memfree = {
	.memfree = true, .lkey = 0x1234, .responder_address = 0x8000, .sq_offset = 0x800,
	.sq_record = 3, .rq_record = 0x7ffc,
};

static const struct word tavor_to_init[] = {
	{ 0x00, 0x0000081e }, { 0x08, 0x10001900 }, { 0x14, 2 }, { 0x18, 0x406 },
	{ 0x28, 0x02000003 }, { 0x6c, 7 }, { 0x74, 0x1234 }, { 0x78, 0xa9004008 }, { 0x84, 0x81 },
	{ 0x98, 0x00004008 }, { 0xa0, 0x8000 }, { 0xa4, 0x82 },
};

static const struct word memfree_to_rtr[] = {
	{ 0x00, 0x000102ce }, { 0x08, 0x20001900 }, { 0x10, 0x9f2a3c01 }, { 0x14, 2 },
	{ 0x18, 0x406 }, { 0x1c, 0xabcdef }, { 0x2c, 0x00810007 }, { 0x30, 0x00020340 },
	{ 0x34, 0x5ab12345 }, { 0x38, 0xfe800000 }, { 0x44, 9 }, { 0x6c, 7 }, { 0x74, 0x1234 },
	{ 0x78, 0xa9004008 }, { 0x84, 0x81 }, { 0x88, 0x800 }, { 0x8c, 3 }, { 0x98, 0x0040e008 },
	{ 0x9c, 0x0c654321 }, { 0xa0, 0x8000 }, { 0xa4, 0x82 }, { 0xac, 0x7ffc },
};

static const struct word tavor_to_rts[] = {
	{ 0x00, 0x0000f100 }, { 0x08, 0x30001900 }, { 0x14, 2 }, { 0x18, 0x406 },
	{ 0x2c, 0xa0000000 }, { 0x30, 0x70000000 }, { 0x4c, 0xa0000000 }, { 0x6c, 7 },
	{ 0x74, 0x1234 }, { 0x78, 0xa926e008 }, { 0x80, 0x123456 }, { 0x84, 0x81 }, { 0x98, 8 },
	{ 0xa0, 0x8000 }, { 0xa4, 0x82 },
};

static void tavor_qp_leaves_reset(struct kunit *test)
{
	const struct ib_qp_attr attr = { .pkey_index = 3, .qkey = 0xbad, .rnr_retry = 7 };
	const struct linof_mlx_qp_change change = {
		.from = IB_QPS_RESET, .to = IB_QPS_INIT, .attr = &attr, .port = 2,
		.mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		.access = ALL_REMOTE,
	};
	struct linof_mlx_qp_context ours, expected;

	FILL(&expected, tavor_to_init);
	mthca_qp_encode(&ours, &rc_profile, &tavor, &change);
	KUNIT_EXPECT_MEMEQ(test, &ours, &expected, sizeof(ours));
}

static void memfree_qp_decodes_and_encodes(struct kunit *test)
{
	struct ib_qp_attr attr = {};
	const struct linof_mlx_qp_change change = {
		.from = IB_QPS_INIT, .to = IB_QPS_RTR, .attr = &attr, .port = 2,
		.mask = IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
		.access = ALL_REMOTE, .max_dest_rd_atomic = 4, .rate = 3,
	};
	struct linof_mlx_qp_context ours, expected;

	FILL(&expected, memfree_to_rtr);
	KUNIT_ASSERT_EQ(test, mthca_qp_decode(&expected, IB_QPT_RC, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.qp_state, IB_QPS_RTR);
	KUNIT_EXPECT_EQ(test, attr.ah_attr.sl, 5);
	KUNIT_EXPECT_EQ(test, attr.ah_attr.ib.dlid, 7);
	KUNIT_EXPECT_EQ(test, attr.ah_attr.static_rate, 3);
	KUNIT_EXPECT_EQ(test, attr.ah_attr.grh.traffic_class, 0xab);

	mthca_qp_encode(&ours, &rc_profile, &memfree, &change);
	KUNIT_EXPECT_MEMEQ(test, &ours, &expected, sizeof(ours));
}

static void tavor_qp_starts_to_send(struct kunit *test)
{
	struct ib_qp_attr attr = {};
	const struct linof_mlx_qp_change change = {
		.from = IB_QPS_RTR, .to = IB_QPS_RTS, .attr = &attr, .port = 1,
		.mask = IB_QP_STATE | IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
			IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC,
	};
	struct linof_mlx_qp_context ours, expected;

	FILL(&expected, tavor_to_rts);
	KUNIT_ASSERT_EQ(test, mthca_qp_decode(&expected, IB_QPT_RC, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.rnr_retry, 5);
	KUNIT_EXPECT_EQ(test, attr.retry_cnt, 6);
	KUNIT_EXPECT_EQ(test, attr.timeout, 14);
	KUNIT_EXPECT_EQ(test, attr.max_rd_atomic, 2);

	mthca_qp_encode(&ours, &rc_profile, &tavor, &change);
	KUNIT_EXPECT_MEMEQ(test, &ours, &expected, sizeof(ours));
}

static void regions_encode(struct kunit *test)
{
	static const struct word mapped[] = {
		{ 0x00, 0xf0022d00 }, { 0x04, 9 }, { 0x08, 0x010203 }, { 0x0c, 7 },
		{ 0x10, 0x7f00 }, { 0x14, 0x1234 }, { 0x1c, 0x5000 }, { 0x2c, 1 }, { 0x30, 0x840 },
	};
	static const struct word physical[] = {
		{ 0x00, 0xf0020700 }, { 0x08, 9 }, { 0x0c, 7 }, { 0x18, ~0U }, { 0x1c, ~0U },
	};
	struct linof_mlx_mpt ours, expected;

	FILL(&expected, mapped);
	mthca_mpt_encode(&ours, &(struct linof_mlx_region){
		.kind = LINOF_MLX_REGION_MAPPED, .number = 0x010203, .pdn = 7,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE, .iova = 0x7f0000001234,
		.length = 0x5000, .mtt_address = 0x100000840, .page_shift = 21 });
	KUNIT_EXPECT_MEMEQ(test, &ours, &expected, sizeof(ours));

	FILL(&expected, physical);
	mthca_mpt_encode(&ours, &(struct linof_mlx_region){
		.kind = LINOF_MLX_REGION_PHYSICAL, .number = 9, .pdn = 7, .length = U64_MAX });
	KUNIT_EXPECT_MEMEQ(test, &ours, &expected, sizeof(ours));
}

static void keys_follow_the_card(struct kunit *test)
{
	static const struct {
		unsigned int quirks;
		u32 number, key;
	} rows[] = {
		{ 0, 0x12000345, 0x12000345 },
		{ 0, 0x100, 0x80000100 },
		{ MTHCA_MEMFREE, 0x12000348, 0x00034812 },
		{ MTHCA_MEMFREE | MTHCA_PAIRED_KEYS, 0x12000348, 0x80034812 },
		{ MTHCA_MEMFREE | MTHCA_PAIRED_KEYS, 0x12800347, 0x00034712 },
	};
	struct linof_mlx *card = kunit_kzalloc(test, sizeof(struct mthca_dev), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, card);
	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		const struct linof_mlx_kind kind = { .quirks = rows[i].quirks };
		struct linof_mlx_region region = { .number = rows[i].number };

		card->kind = &kind;
		mthca_verbs_ops.make_key(card, &region);
		KUNIT_EXPECT_EQ(test, region.key, rows[i].key);
	}
}

static void rates_never_exceed_the_wish(struct kunit *test)
{
	static const struct {
		struct mthca_link link;
		u8 wanted, code, got;
	} rows[] = {
		{ { false, 0xf, 8 }, IB_RATE_PORT_CURRENT, 0, IB_RATE_20_GBPS },
		{ { false, 0xf, 8 }, IB_RATE_40_GBPS, 0, IB_RATE_20_GBPS },
		{ { false, 0xf, 8 }, 255, 0, IB_RATE_20_GBPS },
		{ { false, 0xf, 8 }, IB_RATE_10_GBPS, 2, IB_RATE_10_GBPS },
		{ { false, 0xf, 8 }, IB_RATE_5_GBPS, 3, IB_RATE_5_GBPS },
		{ { false, 0x3, 4 }, IB_RATE_5_GBPS, 1, IB_RATE_2_5_GBPS },
		{ { true, 0xf, 8 }, IB_RATE_10_GBPS, 3, IB_RATE_10_GBPS },
		{ { true, 0xf, 8 }, IB_RATE_5_GBPS, 1, IB_RATE_5_GBPS },
		{ { true, 0xf, 8 }, IB_RATE_2_5_GBPS, 2, IB_RATE_2_5_GBPS },
		{ { true, 0x3, 8 }, IB_RATE_10_GBPS, 1, IB_RATE_2_5_GBPS },
		{ { true, 0xf, 0 }, IB_RATE_10_GBPS, 0, IB_RATE_PORT_CURRENT },
	};

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		KUNIT_EXPECT_EQ_MSG(test, mthca_rate_encode(rows[i].link, rows[i].wanted),
				    rows[i].code, "row %d", i);
		KUNIT_EXPECT_EQ_MSG(test, mthca_rate_decode(rows[i].link, rows[i].code),
				    rows[i].got, "row %d", i);
	}
}

static const struct mthca_queue_limits limits[] = {
	{ .max_requests = 65535, .max_sge = 59, .max_bytes = 1008 },
	{ .memfree = true, .max_requests = 16384, .max_sge = 27, .max_bytes = 496 },
};

/* A cap is sends, receives, the lengths of their lists, and inline bytes. */
static void user_shapes_are_those_of_the_abi(struct kunit *test)
{
	static const struct {
		bool memfree;
		enum ib_qp_type type;
		struct ib_qp_cap asked, got;
		u32 sq_shift, rq_shift, sq_offset;
	} rows[] = {
		{ true, IB_QPT_RC, { 5, 3, 1, 1, 0 }, { 8, 4, 2, 3, 28 }, 6, 6, 0x100 },
		{ true, IB_QPT_RC, { 1, 1, 1, 4, 29 }, { 1, 1, 6, 7, 92 }, 7, 7, 0x80 },
		{ true, IB_QPT_UD, { 1, 1, 5, 0, 0 }, { 1, 1, 12, 3, 188 }, 8, 6, 0x100 },
		{ true, IB_QPT_UC, { 0, 0, 27, 27, 460 }, { 0, 0, 27, 27, 460 }, 9, 9, 0 },
		{ false, IB_QPT_UD, { 5, 4, 4, 1, 0 }, { 5, 4, 4, 3, 60 }, 7, 6, 0x100 },
	};

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		struct linof_mlx_qp_profile profile = { .type = rows[i].type };
		struct ib_qp_cap cap = rows[i].asked;
		u32 offset;

		KUNIT_ASSERT_NULL(test, mthca_shape_qp(&limits[rows[i].memfree], &profile, &cap,
						       &offset));
		KUNIT_EXPECT_MEMEQ_MSG(test, &cap, &rows[i].got, sizeof(cap), "row %d", i);
		KUNIT_EXPECT_EQ(test, profile.sq.shift, rows[i].sq_shift);
		KUNIT_EXPECT_EQ(test, profile.rq.shift, rows[i].rq_shift);
		KUNIT_EXPECT_EQ(test, offset, rows[i].sq_offset);
	}
}

/* Whatever a Tavor's UD queue promises leaves room in the entry for the address vector. */
static void kernel_shapes_keep_their_promises(struct kunit *test)
{
	for (u32 n = 0; n < 1000; n++) {
		const struct ib_qp_cap asked = {
			.max_send_wr = n * 65, .max_send_sge = n % 60, .max_inline_data = n,
		};
		struct linof_mlx_qp_profile profile = { .type = IB_QPT_UD, .privileged = true };
		struct ib_qp_cap cap = asked;
		u32 offset, room;

		KUNIT_ASSERT_EQ(test, !mthca_shape_qp(limits, &profile, &cap, &offset), n <= 940);
		if (n > 940)
			continue;
		room = min((1U << profile.sq.shift) - 32, 1008U);
		KUNIT_ASSERT_GE(test, cap.max_send_wr, asked.max_send_wr);
		KUNIT_ASSERT_LE(test, cap.max_send_wr, min(1U << profile.sq.log_size, 65535U));
		KUNIT_ASSERT_GE(test, cap.max_send_sge, asked.max_send_sge);
		KUNIT_ASSERT_LE(test, 64 + 16 * cap.max_send_sge, room);
		KUNIT_ASSERT_LE(test, 64 + 4 + n, room);
		KUNIT_ASSERT_GE(test, offset, linof_mlx_queue_bytes(profile.rq));
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(tavor_qp_leaves_reset),
	KUNIT_CASE(memfree_qp_decodes_and_encodes),
	KUNIT_CASE(tavor_qp_starts_to_send),
	KUNIT_CASE(regions_encode),
	KUNIT_CASE(keys_follow_the_card),
	KUNIT_CASE(rates_never_exceed_the_wish),
	KUNIT_CASE(user_shapes_are_those_of_the_abi),
	KUNIT_CASE(kernel_shapes_keep_their_promises),
	{}
};

static struct kunit_suite suite = { .name = "mthca-contexts", .test_cases = cases };
kunit_test_suite(suite);
