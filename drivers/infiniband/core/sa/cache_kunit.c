// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "cache.h"

#define CAPACITY 8

static struct linof_sa_query query_for(u8 peer, u16 pkey)
{
	return (struct linof_sa_query) { .dgid.raw = { 0xfe, 0x80, [15] = peer }, .pkey = pkey };
}

static void put(struct sa_cache *cache, struct linof_sa_query query, u16 dlid, u64 now)
{
	struct sa_path_rec path = { .ib.dlid = cpu_to_be16(dlid) };

	sa_cache_put(cache, &query, &path, now);
}

/* The cached path's DLID, or 0. */
static u16 get(struct sa_cache *cache, struct linof_sa_query query, u64 now)
{
	struct sa_path_rec path;

	return sa_cache_get(cache, &query, &path, now) ? be16_to_cpu(path.ib.dlid) : 0;
}

static void every_field_is_part_of_the_key(struct kunit *test)
{
	struct linof_sa_query queries[6] = {};

	queries[1].dgid.raw[0] = 1;
	queries[2].sgid.raw[15] = 1;
	queries[3].service_id = BIT_ULL(63);
	queries[4].pkey = 0x8000;
	queries[5].traffic_class = 1;
	for (int i = 0; i < ARRAY_SIZE(queries); i++)
		put(test->priv, queries[i], 100 + i, 0);
	for (int i = 0; i < ARRAY_SIZE(queries); i++)
		KUNIT_EXPECT_EQ(test, get(test->priv, queries[i], 0), 100 + i);
}

static void use_does_not_prolong_a_path(struct kunit *test)
{
	struct sa_cache *cache = test->priv;

	put(cache, query_for(1, 0), 7, 1000);
	KUNIT_EXPECT_EQ(test, get(cache, query_for(1, 0), 1000 + SA_CACHE_MAX_AGE - 1), 7);
	KUNIT_EXPECT_EQ(test, get(cache, query_for(1, 0), 1000 + SA_CACHE_MAX_AGE), 0);
	KUNIT_EXPECT_EQ(test, cache->count, 0);
}

static void dropping_a_gid_takes_all_its_paths_and_no_other(struct kunit *test)
{
	struct linof_sa_query gone = query_for(1, 0xffff);
	struct sa_cache *cache = test->priv;

	put(cache, gone, 7, 0);
	put(cache, query_for(1, 0x8001), 7, 0);
	put(cache, query_for(2, 0xffff), 8, 0);
	gone.dgid.raw[1] = 0xc0;	/* a notice has the subnet's prefix */
	KUNIT_EXPECT_EQ(test, sa_cache_drop(cache, &gone.dgid), 2);
	KUNIT_EXPECT_EQ(test, get(cache, query_for(2, 0xffff), 0), 8);
	KUNIT_EXPECT_EQ(test, sa_cache_drop_all(cache), 1);
	KUNIT_EXPECT_EQ(test, get(cache, query_for(2, 0xffff), 0), 0);
}

static void routed_paths_can_be_dropped_alone(struct kunit *test)
{
	struct linof_sa_query near = query_for(1, 0), far;
	struct sa_cache *cache = test->priv;

	near.sgid.raw[0] = 0x20;
	put(cache, near, 7, 0);
	near.dgid.global.subnet_prefix = near.sgid.global.subnet_prefix;
	put(cache, near, 7, 0);
	far = near;
	far.dgid.raw[7] = 2;
	put(cache, far, 8, 0);
	put(cache, far, 9, 0);
	KUNIT_EXPECT_EQ(test, sa_cache_drop_routed(cache), 1);
	KUNIT_EXPECT_EQ(test, get(cache, far, 0), 0);
	KUNIT_EXPECT_EQ(test, get(cache, near, 0), 7);
	KUNIT_EXPECT_EQ(test, cache->count, 2);
}

#define PEERS 20

/* The naive cache: a slot for each peer, and the step at which it was last used. */
struct model {
	u16 dlid[PEERS];
	int used[PEERS];
};

static int model_trim(struct model *model)
{
	int count = 0, oldest = -1;

	for (int peer = 0; peer < PEERS; peer++) {
		if (!model->dlid[peer])
			continue;
		count++;
		if (oldest < 0 || model->used[peer] < model->used[oldest])
			oldest = peer;
	}
	if (count > CAPACITY)
		model->dlid[oldest] = 0;
	return min(count, CAPACITY);
}

static void agrees_with_a_naive_cache(struct kunit *test)
{
	struct sa_cache *cache = test->priv;
	struct model model = {};
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (int step = 1; step <= 2000; step++) {
		u32 peer = prandom_u32_state(&random) % PEERS;
		u32 action = prandom_u32_state(&random) % 8;
		struct linof_sa_query query = query_for(peer, 0);

		if (action == 0) {
			KUNIT_ASSERT_EQ(test, sa_cache_drop(cache, &query.dgid),
					!!model.dlid[peer]);
			model.dlid[peer] = 0;
		} else if (action < 4) {
			put(cache, query, step, 0);
			model.dlid[peer] = step;
		} else {
			KUNIT_ASSERT_EQ(test, get(cache, query, 0), model.dlid[peer]);
		}
		model.used[peer] = step;
		KUNIT_ASSERT_EQ(test, cache->count, model_trim(&model));
	}
}

static int make_cache(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct sa_cache), GFP_KERNEL);
	if (!test->priv)
		return -ENOMEM;
	sa_cache_init(test->priv, CAPACITY);
	return 0;
}

static void empty_cache(struct kunit *test)
{
	if (test->priv)
		sa_cache_drop_all(test->priv);
}

static struct kunit_case cache_cases[] = {
	KUNIT_CASE(every_field_is_part_of_the_key),
	KUNIT_CASE(use_does_not_prolong_a_path),
	KUNIT_CASE(dropping_a_gid_takes_all_its_paths_and_no_other),
	KUNIT_CASE(routed_paths_can_be_dropped_alone),
	KUNIT_CASE(agrees_with_a_naive_cache),
	{}
};

static struct kunit_suite cache_suite = {
	.name = "linof_sa_cache",
	.init = make_cache,
	.exit = empty_cache,
	.test_cases = cache_cases,
};

kunit_test_suite(cache_suite);
