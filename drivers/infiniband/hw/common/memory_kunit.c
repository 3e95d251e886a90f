// SPDX-License-Identifier: GPL-2.0
/* The allocators, each against a naive account of what it has given out. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "common.h"

static void layout_is_aligned_and_has_no_gap(struct kunit *test)
{
	struct linof_mlx_table tables[] = {
		{ .entry_size = 64, .entries = 2 },
		{ .entry_size = 256, .entries = 1 << 18 },
		{ .entry_size = 8, .entries = 1U << 31 },
		{ .entry_size = 64, .entries = 1 << 20 },
	};

	KUNIT_EXPECT_EQ(test, linof_mlx_lay_out(tables, ARRAY_SIZE(tables), 0),
			SZ_16G + 2 * SZ_64M + PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, tables[2].base, 0);
	KUNIT_EXPECT_EQ(test, tables[1].base, SZ_16G);
	KUNIT_EXPECT_EQ(test, tables[3].base, SZ_16G + SZ_64M);
	KUNIT_EXPECT_EQ(test, tables[0].base, SZ_16G + 2 * SZ_64M);

	linof_mlx_lay_out(tables, ARRAY_SIZE(tables), SZ_4G);
	KUNIT_EXPECT_EQ(test, tables[2].base, SZ_16G);
}

static u32 must_get(struct kunit *test, struct linof_mlx_pool *pool)
{
	u32 number;

	KUNIT_ASSERT_EQ(test, linof_mlx_pool_get(NULL, pool, &number), 0);
	return number;
}

static void pool_goes_round_and_runs_dry(struct kunit *test)
{
	struct linof_mlx_pool pool = { .first = 5, .size = 8, .mask = 7 };
	u32 number;

	mlx_pool_init(&pool);
	KUNIT_EXPECT_EQ(test, must_get(test, &pool), 5);
	linof_mlx_pool_put(NULL, &pool, 5);
	KUNIT_EXPECT_EQ(test, must_get(test, &pool), 6);
	KUNIT_EXPECT_EQ(test, must_get(test, &pool), 7);
	KUNIT_EXPECT_EQ(test, must_get(test, &pool), 5);
	KUNIT_EXPECT_EQ(test, linof_mlx_pool_get(NULL, &pool, &number), -ENOMEM);
	mlx_pool_destroy(&pool);
}

static void pool_varies_the_bits_above_the_index(struct kunit *test)
{
	struct linof_mlx_pool pool = { .first = 7, .size = 8, .mask = 31 };
	static const u32 expected[] = { 7, 15, 23, 31, 7 };

	mlx_pool_init(&pool);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		KUNIT_EXPECT_EQ(test, must_get(test, &pool), expected[i]);
		linof_mlx_pool_put(NULL, &pool, expected[i]);
	}
	mlx_pool_destroy(&pool);
}

#define ENTRIES	4096
#define PINNED	20
#define RUNS	24

static bool all_free(const u8 *taken, u32 first, u32 count)
{
	return first + count <= ENTRIES && !memchr_inv(taken + first, 0, count);
}

static void mtt_runs_are_aligned_and_never_overlap(struct kunit *test)
{
	struct linof_mlx_table table = { .entries = ENTRIES, .pinned = PINNED };
	u8 *taken = kunit_kzalloc(test, ENTRIES, GFP_KERNEL);
	u32 firsts[RUNS], counts[RUNS] = {}, refusals = 0;
	struct linof_mlx_mtts mtts;
	struct rnd_state random;

	KUNIT_ASSERT_NOT_NULL(test, taken);
	KUNIT_ASSERT_EQ(test, mlx_mtts_init(&mtts, &table), 0);
	memset(taken, 1, PINNED);
	prandom_seed_state(&random, 1);

	for (int step = 0; step < 1000; step++) {
		u32 run = prandom_u32_state(&random) % RUNS;
		u32 count = 1 + prandom_u32_state(&random) % 600;
		u32 align = max_t(u32, roundup_pow_of_two(count), MLX_MTT_SEGMENT), lowest = 0;

		if (counts[run]) {
			mlx_mtts_unreserve(&mtts, firsts[run], counts[run]);
			memset(taken + firsts[run], 0, counts[run]);
			counts[run] = 0;
			continue;
		}
		while (lowest < ENTRIES && !all_free(taken, lowest, count))
			lowest += align;
		if (mlx_mtts_reserve(&mtts, count, &firsts[run])) {
			KUNIT_EXPECT_GE(test, lowest, ENTRIES);
			refusals++;
			continue;
		}
		KUNIT_ASSERT_EQ(test, firsts[run], lowest);
		memset(taken + lowest, 1, count);
		counts[run] = count;
	}
	KUNIT_EXPECT_GT(test, refusals, 0);
	mlx_mtts_destroy(&mtts);
}

static struct kunit_case memory_cases[] = {
	KUNIT_CASE(layout_is_aligned_and_has_no_gap),
	KUNIT_CASE(pool_goes_round_and_runs_dry),
	KUNIT_CASE(pool_varies_the_bits_above_the_index),
	KUNIT_CASE(mtt_runs_are_aligned_and_never_overlap),
	{}
};

static struct kunit_suite memory_suite = {
	.name = "linof_mlx_memory",
	.test_cases = memory_cases,
};

kunit_test_suite(memory_suite);
