// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>
#include <linux/sizes.h>

#include "plan.h"

static const struct srp_device_caps connectx = {
	.fmr = { .page_size = SZ_4K, .max_pages = 511, .wrs_per_region = 2 },
	.max_wrs = 16351,
	.max_sges = 32,
};

static const struct srp_options usual = {
	.max_sect = 1024,
	.queue_size = 62,
	.cmd_sg_entries = 12,
	.max_imm_data = SZ_8K,
};

static void the_defaults_take_one_region_a_command(struct kunit *test)
{
	struct srp_plan plan;

	KUNIT_ASSERT_EQ(test, srp_plan_init(&plan, &usual, &connectx), 0);
	KUNIT_EXPECT_EQ(test, plan.depth, 62);
	KUNIT_EXPECT_EQ(test, plan.max_iu_len, 8260);
	KUNIT_EXPECT_EQ(test, plan.max_immediate, 8192);
	KUNIT_EXPECT_EQ(test, plan.max_segments, 129);
	KUNIT_EXPECT_EQ(test, plan.region_pages, 129);
	KUNIT_EXPECT_EQ(test, plan.regions, 65);
}

static void a_small_iu_shortens_transfers_unless_lists_can_be_fetched(struct kunit *test)
{
	const struct srp_grant small = { .credits = 9, .max_iu_len = 68 + 16 };
	struct srp_options options = usual;
	struct srp_plan plan;

	options.max_sect = 8192;
	KUNIT_ASSERT_EQ(test, srp_plan_init(&plan, &options, &connectx), 0);
	KUNIT_EXPECT_EQ(test, plan.max_sectors, 8192);
	KUNIT_EXPECT_FALSE(test, srp_plan_fits(&plan, &small));

	srp_plan_narrow(&plan, &options, &connectx, &small);
	KUNIT_EXPECT_EQ(test, plan.depth, 8);
	KUNIT_EXPECT_EQ(test, plan.max_sectors, 510 * 8);
	KUNIT_EXPECT_EQ(test, plan.max_immediate, 0);

	options.allow_ext_sg = 1;
	srp_plan_narrow(&plan, &options, &connectx, &small);
	KUNIT_EXPECT_EQ(test, plan.max_sectors, 8192);
	KUNIT_EXPECT_EQ(test, plan.inline_descriptors, 1);
}

static void a_refused_length_is_halved_down_to_the_least(struct kunit *test)
{
	static const u32 steps[] = { 10000, 8260, 4164, 2116, 1092, 580, 324, 196, 132, 100, 84, 64 };

	for (size_t i = 1; i < ARRAY_SIZE(steps); i++)
		KUNIT_EXPECT_EQ(test, srp_plan_shorter_iu(steps[i - 1]), steps[i]);
	KUNIT_EXPECT_EQ(test, srp_plan_shorter_iu(65), 64);
}

static void check_plan(struct kunit *test, const struct srp_plan *plan,
		       const struct srp_device_caps *caps)
{
	/* The worst buffer starts on the last byte of a page. */
	u32 pages = DIV_ROUND_UP(SZ_4K - 1 + plan->max_sectors * 512, SZ_4K);
	u32 descriptors = DIV_ROUND_UP(pages - 1, plan->region_pages - 1);

	KUNIT_ASSERT_GE(test, plan->max_sectors, 8);
	KUNIT_ASSERT_LE(test, plan->region_pages, caps->fmr.max_pages);
	KUNIT_ASSERT_LE(test, descriptors, plan->max_descriptors);
	KUNIT_ASSERT_LE(test, plan->max_descriptors, SRP_MAX_DESCRIPTORS);
	KUNIT_ASSERT_GE(test, plan->regions, plan->depth * (descriptors + (descriptors > 1)));
	KUNIT_ASSERT_GT(test, plan->regions, plan->max_descriptors);
	KUNIT_ASSERT_GE(test, plan->send_wrs,
			plan->depth + 2 * plan->regions + SRP_CONTROL_SLOTS);
	KUNIT_ASSERT_GT(test, plan->receives, plan->depth + SRP_RECEIVE_GROUP);
	KUNIT_ASSERT_LE(test, max(plan->send_wrs, plan->receives), caps->max_wrs);
	if (plan->max_descriptors > 1)
		KUNIT_ASSERT_LE(test, SRP_INDIRECT_IU_LEN(plan->inline_descriptors),
				plan->max_iu_len);
	if (plan->max_immediate)
		KUNIT_ASSERT_LE(test, SRP_LIST_OFFSET + plan->max_immediate, plan->max_iu_len);
}

/* Spread over the powers of two, so that small values are common. */
static u32 pick(struct rnd_state *random, u32 low, unsigned int bits)
{
	u32 mask = BIT(prandom_u32_state(random) % (bits + 1)) - 1;

	return low + (prandom_u32_state(random) & mask);
}

static void random_plans_can_carry_what_they_promise(struct kunit *test)
{
	struct rnd_state random;
	int planned = 0;

	prandom_seed_state(&random, 1);
	for (int round = 0; round < 2000; round++) {
		struct srp_device_caps caps = connectx;
		struct srp_options options = usual;
		struct srp_plan before, after;
		struct srp_grant grant = {
			.credits = pick(&random, 2, 14),
			.max_iu_len = pick(&random, SRP_MIN_IU_LEN, 14),
			.immediate = round & 1,
		};

		caps.fmr.max_pages = pick(&random, 2, 16);
		caps.max_wrs = pick(&random, 32, 16);
		options.max_sect = pick(&random, 8, 20);
		options.queue_size = pick(&random, 1, 14);
		options.cmd_sg_entries = pick(&random, 1, 7);
		options.allow_ext_sg = round & 2;
		if (srp_plan_init(&before, &options, &caps))
			continue;
		planned++;
		check_plan(test, &before, &caps);

		after = before;
		srp_plan_narrow(&after, &options, &caps, &grant);
		check_plan(test, &after, &caps);
		KUNIT_ASSERT_TRUE(test, srp_plan_fits(&after, &grant));
		KUNIT_ASSERT_GT(test, after.depth, 0);
		KUNIT_ASSERT_LT(test, after.depth, grant.credits);
		KUNIT_ASSERT_LE(test, after.max_iu_len, grant.max_iu_len);
		KUNIT_ASSERT_LE(test, after.send_wrs, before.send_wrs);
		KUNIT_ASSERT_LE(test, after.max_descriptors, before.max_descriptors);
	}
	KUNIT_EXPECT_GT(test, planned, 1000);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_defaults_take_one_region_a_command),
	KUNIT_CASE(a_small_iu_shortens_transfers_unless_lists_can_be_fetched),
	KUNIT_CASE(a_refused_length_is_halved_down_to_the_least),
	KUNIT_CASE(random_plans_can_carry_what_they_promise),
	{}
};

static struct kunit_suite suite = { .name = "srp_plan", .test_cases = cases };

kunit_test_suite(suite);
