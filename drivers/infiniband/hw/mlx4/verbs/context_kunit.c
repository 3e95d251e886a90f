// SPDX-License-Identifier: GPL-2.0
#include "../../common/verbs/words_kunit.h"
#include "shape.h"
#include "wqe.h"

static const struct linof_mlx_qp_profile rc_profile = {
	.type = IB_QPT_RC, .qpn = 0x10048, .pdn = 0x8001, .uar = 128, .send_cqn = 0x81,
	.receive_cqn = 0x82, .sq = { 7, 8 }, .rq = { 5, 4 }, .log_max_message = 30,
	.privileged = true,
};

static const struct mlx4_qp_birth rc_birth = {
	.pages = cpu_to_be64(0x0100000000004000), .doorbell_record = 0x123456788,
};

static const struct word rc_to_init[] = {
	{ 0x00, 0x0000001e }, { 0x08, 0x10001800 }, { 0x0c, 0x8001 }, { 0x10, 0x00283c10 },
	{ 0x14, 128 }, { 0x18, 0x10048 }, { 0x20, 3 }, { 0x78, 0x80000800 }, { 0x84, 0x81 },
	{ 0x98, 0x00004000 }, { 0xa4, 0x82 }, { 0xa8, 1 }, { 0xac, 0x23456788 },
	{ 0xd0, 0x01000000 }, { 0xd4, 0x4000 },
};

static const struct word rc_to_rtr[] = {
	{ 0x00, 0x000102ce }, { 0x08, 0x20001800 }, { 0x0c, 0x8001 }, { 0x10, 0x9e283c00 },
	{ 0x14, 128 }, { 0x18, 0x10048 }, { 0x1c, 0xabcdef }, { 0x24, 0xff810007 },
	{ 0x28, 0x00020840 }, { 0x2c, 0x0ab12345 }, { 0x30, 0xfe800000 }, { 0x3c, 9 },
	{ 0x40, 0xd7000000 }, { 0x78, 0x80000800 }, { 0x84, 0x81 }, { 0x98, 0x0040e000 },
	{ 0x9c, 0x0c654321 }, { 0xa4, 0x82 },
};

#define ALL_REMOTE (IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

static void qp_leaves_reset(struct kunit *test)
{
	const struct ib_qp_attr attr = { .pkey_index = 3, .qkey = 0xbad, .retry_cnt = 7 };
	const struct linof_mlx_qp_change change = {
		.from = IB_QPS_RESET, .to = IB_QPS_INIT, .attr = &attr, .port = 2,
		.mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		.access = ALL_REMOTE,
	};
	struct linof_mlx_qp_context ours, expected;

	FILL(&expected, rc_to_init);
	mlx4_qp_encode(&ours, &rc_profile, &rc_birth, &change);
	KUNIT_EXPECT_MEMEQ(test, &ours, &expected, sizeof(ours));
}

static void qp_decodes_and_encodes(struct kunit *test)
{
	struct ib_qp_attr attr = {};
	const struct linof_mlx_qp_change change = {
		.from = IB_QPS_INIT, .to = IB_QPS_RTR, .attr = &attr, .port = 2,
		.mask = IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
		.access = ALL_REMOTE, .max_dest_rd_atomic = 4, .rate = 8,
	};
	struct linof_mlx_qp_context ours, expected;

	FILL(&expected, rc_to_rtr);
	KUNIT_ASSERT_EQ(test, mlx4_qp_decode(&expected, IB_QPT_RC, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.qp_state, IB_QPS_RTR);
	KUNIT_EXPECT_EQ(test, attr.path_mig_state, IB_MIG_MIGRATED);
	KUNIT_EXPECT_EQ(test, attr.path_mtu, IB_MTU_2048);
	KUNIT_EXPECT_EQ(test, attr.dest_qp_num, 0xabcdef);
	KUNIT_EXPECT_EQ(test, attr.rq_psn, 0x654321);
	KUNIT_EXPECT_EQ(test, attr.min_rnr_timer, 12);
	KUNIT_EXPECT_EQ(test, attr.max_dest_rd_atomic, 4);
	KUNIT_EXPECT_EQ(test, attr.qp_access_flags, ALL_REMOTE);
	KUNIT_EXPECT_EQ(test, attr.port_num, 2);
	KUNIT_EXPECT_EQ(test, attr.ah_attr.sl, 5);
	KUNIT_EXPECT_EQ(test, attr.ah_attr.ib.dlid, 7);
	KUNIT_EXPECT_EQ(test, mlx4_rate_decode(attr.ah_attr.static_rate), IB_RATE_10_GBPS);
	KUNIT_EXPECT_EQ(test, attr.ah_attr.grh.sgid_index, 2);
	KUNIT_EXPECT_EQ(test, attr.ah_attr.grh.flow_label, 0x12345);

	mlx4_qp_encode(&ours, &rc_profile, &rc_birth, &change);
	KUNIT_EXPECT_MEMEQ(test, &ours, &expected, sizeof(ours));
}

static void qp_states_from_the_card_are_checked(struct kunit *test)
{
	struct linof_mlx_qp_context context = { .state = cpu_to_be32(0x70001800) };
	struct ib_qp_attr attr;

	KUNIT_ASSERT_EQ(test, mlx4_qp_decode(&context, IB_QPT_UD, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.qp_state, IB_QPS_SQD);
	KUNIT_EXPECT_TRUE(test, attr.sq_draining);
	context.state = cpu_to_be32(0x90001800);
	KUNIT_EXPECT_EQ(test, mlx4_qp_decode(&context, IB_QPT_UD, &attr), -EIO);
}

static void regions_encode(struct kunit *test)
{
	static const struct word mapped[] = {
		{ 0x00, 0xf0022d00 }, { 0x08, 0x010203 }, { 0x0c, 0x03000007 }, { 0x10, 0x7f00 },
		{ 0x14, 0x1234 }, { 0x1c, 0x5000 }, { 0x30, 0x840 }, { 0x38, 21 },
	};
	static const struct word empty[] = {
		{ 0x00, 0x30020100 }, { 0x08, 9 }, { 0x0c, 0x1b000007 }, { 0x30, 0x840 },
		{ 0x34, 64 },
	};
	struct linof_mlx_mpt ours, expected;

	FILL(&expected, mapped);
	mlx4_mpt_encode(&ours, &(struct linof_mlx_region){
		.kind = LINOF_MLX_REGION_MAPPED, .number = 0x010203, .pdn = 7,
		.iova = 0x7f0000001234,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE, .length = 0x5000,
		.mtt_address = 0x840, .page_shift = 21 });
	KUNIT_EXPECT_MEMEQ(test, &ours, &expected, sizeof(ours));

	FILL(&expected, empty);
	mlx4_mpt_encode(&ours, &(struct linof_mlx_region){
		.kind = LINOF_MLX_REGION_EMPTY, .number = 9, .pdn = 7, .mtt_address = 0x840,
		.mtt_entries = 64 });
	KUNIT_EXPECT_MEMEQ(test, &ours, &expected, sizeof(ours));
}

static void rates_fall_back(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, mlx4_rate_encode(IB_RATE_PORT_CURRENT, 0xffff), 0);
	KUNIT_EXPECT_EQ(test, mlx4_rate_encode(IB_RATE_40_GBPS, 0x1180), 12);
	KUNIT_EXPECT_EQ(test, mlx4_rate_encode(IB_RATE_20_GBPS, 0x1180), 8);
	KUNIT_EXPECT_EQ(test, mlx4_rate_encode(255, 0x1180), 12);
	KUNIT_EXPECT_EQ(test, mlx4_rate_encode(IB_RATE_40_GBPS, 0), 7);
}

static const struct mlx4_queue_limits limits = {
	.max_entries = 16384, .max_sge = 32, .max_send_bytes = 1008, .max_receive_bytes = 512,
};

/* Whatever a UD queue promises fits in its WQEs, and leaves the spare ones. */
static void shapes_keep_their_promises(struct kunit *test)
{
	for (u32 n = 0; n < 1000; n++) {
		const struct ib_qp_cap asked = {
			.max_send_wr = n * 16, .max_send_sge = n % 33, .max_inline_data = n,
		};
		struct ib_qp_cap cap = asked;
		struct linof_mlx_queue_shape shape;
		u32 room;

		/* 15 blocks follow the first, the last of 48 bytes; each has a header of 4. */
		if (mlx4_shape_kernel_sq(&limits, IB_QPT_UD, false, &cap, &shape)) {
			KUNIT_ASSERT_GT(test, n, 884);
			continue;
		}
		KUNIT_ASSERT_LE(test, n, 884);
		room = min(1U << shape.shift, 1008U);
		KUNIT_ASSERT_GE(test, cap.max_send_wr, asked.max_send_wr);
		KUNIT_ASSERT_GE(test, cap.max_send_sge, asked.max_send_sge);
		KUNIT_ASSERT_LE(test, 64 + 16 * cap.max_send_sge, room);
		KUNIT_ASSERT_LE(test, 64 + n + 4 * DIV_ROUND_UP(n, 60), room);
		KUNIT_ASSERT_GT(test, (BIT(shape.log_size) - cap.max_send_wr) << shape.shift, 2048);
		KUNIT_ASSERT_LE(test, BIT(shape.log_size), 16384);
	}
}

static void absurd_shapes_are_refused(struct kunit *test)
{
	static const struct ib_qp_cap sends[] = {
		{ .max_send_wr = 16352 }, { .max_send_wr = U32_MAX }, { .max_send_sge = 33 },
		{ .max_send_sge = 1U << 28 }, { .max_inline_data = U32_MAX - 8 },
	};
	struct ib_qp_cap cap;
	struct linof_mlx_queue_shape shape;

	for (int i = 0; i < ARRAY_SIZE(sends); i++) {
		cap = sends[i];
		KUNIT_EXPECT_NOT_NULL(test,
				      mlx4_shape_kernel_sq(&limits, IB_QPT_RC, false, &cap, &shape));
	}
	cap = (struct ib_qp_cap){ .max_recv_wr = 5, .max_recv_sge = 3 };
	KUNIT_EXPECT_NOT_NULL(test, mlx4_shape_rq(&limits, 1024, &cap, &shape));
	KUNIT_ASSERT_NULL(test, mlx4_shape_rq(&limits, 128, &cap, &shape));
	KUNIT_EXPECT_EQ(test, linof_mlx_queue_bytes(shape), 8 * 128);
	KUNIT_EXPECT_EQ(test, cap.max_recv_sge, 4);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(qp_leaves_reset),
	KUNIT_CASE(qp_decodes_and_encodes),
	KUNIT_CASE(qp_states_from_the_card_are_checked),
	KUNIT_CASE(regions_encode),
	KUNIT_CASE(rates_fall_back),
	KUNIT_CASE(shapes_keep_their_promises),
	KUNIT_CASE(absurd_shapes_are_refused),
	{}
};

static struct kunit_suite suite = { .name = "mlx4-contexts", .test_cases = cases };
kunit_test_suite(suite);
