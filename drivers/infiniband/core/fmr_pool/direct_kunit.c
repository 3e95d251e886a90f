// SPDX-License-Identifier: GPL-2.0
/* The pool and ib_al's FMR verbs, on a card that caches every key that was ever open. */
#include <kunit/test.h>
#include <linof/fmr_pool.h>
#include <linux/prandom.h>
#include <linux/sizes.h>

#define REGIONS		4
#define PAGES		4
#define MAX_MAPS	5
#define FOR_EVER_MS	600000
#define PATIENCE	(30 * HZ)
#define TO_READ		IB_ACCESS_REMOTE_READ
#define TO_WRITE	IB_ACCESS_REMOTE_WRITE

struct fake_fmr {
	struct linof_phys_fmr fmr;
	struct rig *rig;
	struct linof_fmr_buffer buffer;
	u64 pages[PAGES];
	bool open;
	u32 closed_keys;	/* since the last sync that followed a close */
	u32 syncs_at_close;	/* how many had begun */
};

struct rig {
	struct kunit *test;
	struct ib_device device;
	struct ib_pd pd;
	struct linof_fmr_provider provider;
	struct linof_fmr_pool *pool;
	struct linof_fmr_mapping mappings[2 * REGIONS + 1];
	struct fake_fmr fmrs[2 * REGIONS];
	u32 allocated, alloc_limit, keys, lists_written;
	/* While @gated, a sync announces itself and then waits to be let through. */
	bool gated;
	struct completion sync_began, sync_may_end, flushed;
	u32 syncs_begun, syncs_ended;
};

static struct fake_fmr *fake_of(struct linof_phys_fmr *fmr)
{
	return container_of(fmr, struct fake_fmr, fmr);
}

static u32 cached_keys(struct fake_fmr *fake)
{
	return READ_ONCE(fake->rig->syncs_ended) > fake->syncs_at_close ? 0 : fake->closed_keys;
}

static struct linof_phys_fmr *fake_alloc(struct linof_fmr_provider *provider, struct ib_pd *pd,
					 u32 max_pages)
{
	struct rig *rig = container_of(provider, struct rig, provider);

	if (rig->allocated == rig->alloc_limit)
		return ERR_PTR(-ENOSPC);
	rig->fmrs[rig->allocated] = (struct fake_fmr) { .rig = rig };
	return &rig->fmrs[rig->allocated++].fmr;
}

static void fake_dealloc(struct linof_phys_fmr *fmr)
{
	struct fake_fmr *fake = fake_of(fmr);

	KUNIT_EXPECT_FALSE(fake->rig->test, fake->open);
	KUNIT_EXPECT_EQ(fake->rig->test, cached_keys(fake), 0);
	fake->rig->allocated--;
}

/* Checks the rules of <linof/fmr.h> in every test. */
static void fake_map(struct linof_phys_fmr *fmr, const struct linof_fmr_buffer *buffer)
{
	struct fake_fmr *fake = fake_of(fmr);
	struct rig *rig = fake->rig;

	KUNIT_EXPECT_FALSE(rig->test, fake->open);
	KUNIT_EXPECT_LT(rig->test, cached_keys(fake), MAX_MAPS);
	if (buffer->pages) {
		KUNIT_EXPECT_EQ(rig->test, cached_keys(fake), 0);
		memcpy(fake->pages, buffer->pages, buffer->page_count * sizeof(u64));
		rig->lists_written++;
	}
	fake->buffer = *buffer;
	fmr->rkey = ++rig->keys << 8 | (fake - rig->fmrs);
}

static void fake_open(struct linof_phys_fmr *fmr)
{
	fake_of(fmr)->open = true;
}

static void fake_close(struct linof_phys_fmr *fmr)
{
	struct fake_fmr *fake = fake_of(fmr);

	if (!fake->open)
		return;
	fake->open = false;
	fake->closed_keys = cached_keys(fake) + 1;
	fake->syncs_at_close = READ_ONCE(fake->rig->syncs_begun);
}

static void fake_sync(struct linof_fmr_provider *provider)
{
	struct rig *rig = container_of(provider, struct rig, provider);

	WRITE_ONCE(rig->syncs_begun, rig->syncs_begun + 1);
	if (READ_ONCE(rig->gated)) {
		complete(&rig->sync_began);
		KUNIT_EXPECT_NE(rig->test, wait_for_completion_timeout(&rig->sync_may_end, PATIENCE), 0);
	}
	WRITE_ONCE(rig->syncs_ended, rig->syncs_begun);
}

static const struct linof_fmr_ops fake_ops = {
	.alloc = fake_alloc,
	.dealloc = fake_dealloc,
	.map = fake_map,
	.open = fake_open,
	.close = fake_close,
	.sync = fake_sync,
};

static void ignore(void *context)
{
}

static void note_flush(void *context)
{
	complete(&((struct rig *)context)->flushed);
}

static int create_pool(struct rig *rig, u32 lifetime_ms, u32 watermark)
{
	const struct linof_fmr_caps caps = {
		.page_size = SZ_4K, .max_pages = PAGES, .provider = &rig->provider,
	};
	const struct linof_fmr_pool_params params = {
		.caps = &caps,
		.regions = REGIONS,
		.max_pages = PAGES,
		.reapable = ignore,
		.flushed = note_flush,
		.context = rig,
		.key_lifetime_ms = lifetime_ms,
		.dirty_watermark = watermark,
	};
	struct linof_fmr_pool *pool = linof_fmr_pool_create(&rig->pd, &params);

	rig->pool = IS_ERR(pool) ? NULL : pool;
	return PTR_ERR_OR_ZERO(pool);
}

static int rig_init(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, rig);
	rig->test = test;
	rig->pd.device = &rig->device;
	rig->provider = (struct linof_fmr_provider) { &fake_ops, PAGES, MAX_MAPS };
	rig->alloc_limit = ARRAY_SIZE(rig->fmrs);
	rig->gated = true;
	init_completion(&rig->sync_began);
	init_completion(&rig->sync_may_end);
	init_completion(&rig->flushed);
	for (size_t i = 0; i < ARRAY_SIZE(rig->mappings); i++)
		linof_fmr_mapping_init(&rig->mappings[i]);
	test->priv = rig;
	return 0;
}

/* Whatever step its mappings have reached, a pool leaves no key behind. */
static void rig_exit(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (!rig)
		return;
	WRITE_ONCE(rig->gated, false);
	complete(&rig->sync_may_end);
	if (rig->pool)
		linof_fmr_pool_destroy(rig->pool);
	KUNIT_EXPECT_EQ(test, rig->allocated, 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->pd.usecnt), 0);
}

static void await(struct rig *rig, struct completion *event)
{
	KUNIT_ASSERT_NE(rig->test, wait_for_completion_timeout(event, PATIENCE), 0);
}

static void end_sync(struct rig *rig)
{
	complete(&rig->sync_may_end);
	await(rig, &rig->flushed);
}

static int map(struct rig *rig, int which, u64 address, u32 length, int access)
{
	struct scatterlist sg;

	sg_init_table(&sg, 1);
	sg_dma_address(&sg) = address;
	sg_dma_len(&sg) = length;
	return linof_fmr_map(rig->pool, &rig->mappings[which], &sg, 1, access, REGIONS);
}

static struct fake_fmr *fake_for(struct rig *rig, const struct linof_fmr *region)
{
	return &rig->fmrs[region->rkey & 0xff];
}

static struct linof_fmr *first_region(struct rig *rig, int which)
{
	return list_first_entry(&rig->mappings[which].regions, struct linof_fmr, node);
}

static void grant(struct rig *rig, int which)
{
	struct linof_wr_chain chain = {};

	linof_fmr_grant(&rig->mappings[which], &chain);
	KUNIT_EXPECT_NULL(rig->test, chain.first);
}

static void revoke(struct rig *rig, int which)
{
	struct linof_wr_chain chain = {};

	linof_fmr_revoke(rig->pool, &rig->mappings[which]);
	KUNIT_EXPECT_EQ(rig->test, linof_fmr_flush(rig->pool, &chain), 0);
	KUNIT_EXPECT_NULL(rig->test, chain.first);
}

/* One whole I/O of a pooled pool. Returns its key. */
static u32 pooled_io(struct rig *rig, u64 address)
{
	u32 key;

	KUNIT_ASSERT_EQ(rig->test, map(rig, 0, address, 512, TO_READ), 0);
	key = first_region(rig, 0)->rkey;
	grant(rig, 0);
	revoke(rig, 0);
	KUNIT_ASSERT_PTR_EQ(rig->test, linof_fmr_reap(rig->pool), &rig->mappings[0]);
	return key;
}

static void a_pooled_mapping_waits_for_its_keys_on_request(struct kunit *test)
{
	struct rig *rig = test->priv;

	KUNIT_ASSERT_EQ(test, create_pool(rig, FOR_EVER_MS, REGIONS), 0);
	KUNIT_ASSERT_EQ(test, map(rig, 0, 0x7000, 512, TO_WRITE), 0);
	grant(rig, 0);
	revoke(rig, 0);
	linof_fmr_insist(rig->pool, &rig->mappings[0]);
	await(rig, &rig->sync_began);
	KUNIT_EXPECT_NULL(test, linof_fmr_reap(rig->pool));
	end_sync(rig);
	KUNIT_EXPECT_PTR_EQ(test, linof_fmr_reap(rig->pool), &rig->mappings[0]);
}

static void a_key_opens_only_when_granted(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct fake_fmr *fake;

	KUNIT_ASSERT_EQ(test, create_pool(rig, 0, 0), 0);
	KUNIT_ASSERT_EQ(test, map(rig, 0, 0x7e00, 0x230, TO_WRITE), 0);
	fake = fake_for(rig, first_region(rig, 0));
	KUNIT_EXPECT_FALSE(test, fake->open);
	grant(rig, 0);
	KUNIT_EXPECT_TRUE(test, fake->open);
	KUNIT_EXPECT_EQ(test, fake->buffer.iova, 0x7e00);
	KUNIT_EXPECT_EQ(test, fake->buffer.length, 0x230);
	KUNIT_EXPECT_EQ(test, fake->buffer.access, TO_WRITE);
	KUNIT_EXPECT_EQ(test, rig->syncs_begun, 0);
}

static void strict_mappings_wait_for_a_flush_that_began_after_them(struct kunit *test)
{
	struct rig *rig = test->priv;

	KUNIT_ASSERT_EQ(test, create_pool(rig, 0, 0), 0);
	for (int i = 0; i < REGIONS; i++) {
		KUNIT_ASSERT_EQ(test, map(rig, i, i * SZ_1M, 512, TO_READ), 0);
		grant(rig, i);
	}
	revoke(rig, 0);
	await(rig, &rig->sync_began);
	for (int i = 1; i < REGIONS; i++)
		revoke(rig, i);
	KUNIT_EXPECT_NULL(test, linof_fmr_reap(rig->pool));
	KUNIT_EXPECT_EQ(test, map(rig, REGIONS, 0, 512, TO_READ), -EAGAIN);

	end_sync(rig);
	KUNIT_EXPECT_PTR_EQ(test, linof_fmr_reap(rig->pool), &rig->mappings[0]);
	KUNIT_EXPECT_NULL(test, linof_fmr_reap(rig->pool));
	end_sync(rig);
	for (int i = 1; i < REGIONS; i++)
		KUNIT_EXPECT_PTR_EQ(test, linof_fmr_reap(rig->pool), &rig->mappings[i]);
	KUNIT_EXPECT_EQ(test, rig->syncs_begun, 2);
}

static void a_pooled_key_dies_with_no_further_call(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct fake_fmr *fake;

	KUNIT_ASSERT_EQ(test, create_pool(rig, 20, 100), 0);
	fake = &rig->fmrs[pooled_io(rig, SZ_1M) & 0xff];
	KUNIT_EXPECT_FALSE(test, fake->open);
	KUNIT_EXPECT_EQ(test, cached_keys(fake), 1);
	end_sync(rig);
	KUNIT_EXPECT_EQ(test, cached_keys(fake), 0);
}

static void the_watermark_starts_one_flush(struct kunit *test)
{
	struct rig *rig = test->priv;

	KUNIT_ASSERT_EQ(test, create_pool(rig, FOR_EVER_MS, 3), 0);
	pooled_io(rig, SZ_1M);
	pooled_io(rig, SZ_2M);
	pooled_io(rig, SZ_2M);
	KUNIT_EXPECT_EQ(test, wait_for_completion_timeout(&rig->sync_began, HZ / 20), 0);
	pooled_io(rig, SZ_4M);
	end_sync(rig);
	KUNIT_EXPECT_EQ(test, rig->syncs_begun, 1);
}

static void equal_pages_keep_their_region_up_to_the_remap_limit(struct kunit *test)
{
	struct rig *rig = test->priv;
	u32 first;

	KUNIT_ASSERT_EQ(test, create_pool(rig, FOR_EVER_MS, 100), 0);
	first = pooled_io(rig, SZ_1M);
	for (int i = 1; i < MAX_MAPS; i++)
		KUNIT_EXPECT_EQ(test, pooled_io(rig, SZ_1M + 512 * i), first + (i << 8));
	KUNIT_EXPECT_EQ(test, rig->lists_written, 1);
	KUNIT_EXPECT_NE(test, pooled_io(rig, SZ_1M) & 0xff, first & 0xff);
	KUNIT_EXPECT_EQ(test, rig->lists_written, 2);
}

static void an_empty_pool_flushes_and_then_serves(struct kunit *test)
{
	struct rig *rig = test->priv;

	KUNIT_ASSERT_EQ(test, create_pool(rig, FOR_EVER_MS, 100), 0);
	for (u32 i = 1; i < rig->allocated; i++)
		pooled_io(rig, i * SZ_1M);
	/* It takes two regions, and one is clean. */
	KUNIT_EXPECT_EQ(test, map(rig, 1, SZ_1G, (PAGES + 1) * SZ_4K, TO_READ), -EAGAIN);
	KUNIT_EXPECT_EQ(test, rig->mappings[1].count, 0);
	pooled_io(rig, SZ_2G);
	end_sync(rig);
	KUNIT_EXPECT_EQ(test, map(rig, 1, SZ_1G, (PAGES + 1) * SZ_4K, TO_READ), 0);
	KUNIT_EXPECT_EQ(test, rig->mappings[1].count, 2);
}

static void expect_exact_cover(struct rig *rig, int which, u64 address, u32 length, int access)
{
	const struct linof_fmr *region;
	u64 end = address + length;

	list_for_each_entry(region, &rig->mappings[which].regions, node) {
		const struct fake_fmr *fake = fake_for(rig, region);

		KUNIT_ASSERT_EQ(rig->test, fake->fmr.rkey, region->rkey);
		KUNIT_ASSERT_EQ(rig->test, fake->buffer.access, access);
		KUNIT_ASSERT_EQ(rig->test, fake->buffer.iova, address);
		KUNIT_ASSERT_EQ(rig->test, fake->buffer.length, region->length);
		for (u32 i = 0; i < fake->buffer.page_count; i++)
			KUNIT_ASSERT_EQ(rig->test, fake->pages[i],
					round_down(address, SZ_4K) + i * SZ_4K);
		address += region->length;
	}
	KUNIT_ASSERT_EQ(rig->test, address, end);
}

/* Few first pages, so that the cache meets lists that are equal and lists that only begin so. */
static void random_traffic_keeps_the_rules(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct rnd_state random;

	rig->gated = false;
	prandom_seed_state(&random, 1);
	KUNIT_ASSERT_EQ(test, create_pool(rig, FOR_EVER_MS, 100), 0);
	for (int round = 0; round < 1000; round++) {
		u32 bits = prandom_u32_state(&random);
		u64 address = SZ_1M + (bits >> 4) % 12 * 512;
		u32 length = 1 + (bits >> 12) % (6 * SZ_4K);
		int access = bits & 2 ? TO_READ : TO_WRITE, which = bits & 1;

		if (rig->mappings[which].count) {
			revoke(rig, which);
			KUNIT_ASSERT_NOT_NULL(test, linof_fmr_reap(rig->pool));
		}
		while (map(rig, which, address, length, access) == -EAGAIN)
			await(rig, &rig->flushed);
		expect_exact_cover(rig, which, address, length, access);
		grant(rig, which);
	}
	KUNIT_EXPECT_LT(test, rig->lists_written, rig->keys);
}

static void segments_share_a_region_only_where_no_gap_shows(struct kunit *test)
{
	static const struct {
		struct { u64 address; u32 length; } first, second;
		u32 lengths[2];		/* of the regions */
		u64 pages[PAGES];	/* of the last region */
	} rows[] = {
		{ { 0x7e00, 0x200 }, { 0x3000, 0x30 }, { 0x230 }, { 0x7000, 0x3000 } },
		{ { 0x7c00, 0x200 }, { 0x7e00, 0x400 }, { 0x600 }, { 0x7000, 0x8000 } },
		{ { 0x7c00, 0x200 }, { 0x3000, 0x30 }, { 0x200, 0x30 }, { 0x3000 } },
		{ { 0x7e00, 0x200 }, { 0x3200, 0x30 }, { 0x200, 0x30 }, { 0x3000 } },
		{ { 0x1000, 0x4000 }, { 0x9000, 0x30 }, { 0x4000, 0x30 }, { 0x9000 } },
		{ { 0x1000, 0x3e00 }, { 0x4e00, 0x400 }, { 0x4000, 0x200 }, { 0x5000 } },
	};
	struct rig *rig = test->priv;
	struct linof_fmr_mapping *mapping = &rig->mappings[0];
	struct scatterlist sg[2];

	KUNIT_ASSERT_EQ(test, create_pool(rig, FOR_EVER_MS, 100), 0);
	sg_init_table(sg, ARRAY_SIZE(sg));
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		u32 count = rows[i].lengths[1] ? 2 : 1;
		const struct fake_fmr *last;

		sg_dma_address(&sg[0]) = rows[i].first.address;
		sg_dma_len(&sg[0]) = rows[i].first.length;
		sg_dma_address(&sg[1]) = rows[i].second.address;
		sg_dma_len(&sg[1]) = rows[i].second.length;
		KUNIT_ASSERT_EQ(test, linof_fmr_map(rig->pool, mapping, sg, 2, TO_READ, count), 0);
		last = fake_for(rig, list_last_entry(&mapping->regions, struct linof_fmr, node));
		KUNIT_EXPECT_EQ(test, first_region(rig, 0)->length, rows[i].lengths[0]);
		KUNIT_EXPECT_EQ(test, last->buffer.length, rows[i].lengths[count - 1]);
		KUNIT_EXPECT_MEMEQ(test, last->pages, rows[i].pages,
				   last->buffer.page_count * sizeof(u64));
		revoke(rig, 0);
		KUNIT_ASSERT_NOT_NULL(test, linof_fmr_reap(rig->pool));
	}
}

static void a_pool_that_the_card_refuses_leaves_nothing(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->gated = false;
	rig->alloc_limit = REGIONS - 1;
	KUNIT_EXPECT_EQ(test, create_pool(rig, 0, 0), -ENOSPC);
}

static void the_verbs_refuse_bytes_beyond_the_pages(struct kunit *test)
{
	static const u64 pages[PAGES + 1];
	static const struct linof_fmr_buffer refused[] = {
		{ pages, 1, TO_READ, 0xe00, 0x201 },
		{ pages, 2, TO_READ, 0xe00, 0x200 },
		{ pages, 1, TO_READ, 1, 0 },
		{ pages, 2, TO_READ, U64_MAX, 2 },
		{ pages, PAGES + 1, TO_READ, 0, (PAGES + 1) * SZ_4K },
		{ pages, 1, IB_ACCESS_REMOTE_ATOMIC, 0, 8 },
		{ NULL, 2, TO_READ, 0, SZ_8K },
	};
	const struct linof_fmr_buffer good = { pages, 1, TO_READ, 0xe00, 0x200 };
	struct rig *rig = test->priv;
	struct linof_phys_fmr *fmr;

	KUNIT_EXPECT_NULL(test, linof_fmr_provider(&rig->device));
	KUNIT_EXPECT_EQ(test, PTR_ERR(linof_alloc_fmr(&rig->provider, &rig->pd, PAGES + 1)), -EINVAL);
	fmr = linof_alloc_fmr(&rig->provider, &rig->pd, PAGES);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, fmr);
	KUNIT_EXPECT_EQ(test, linof_map_fmr(fmr, &good), 0);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		KUNIT_EXPECT_EQ_MSG(test, linof_map_fmr(fmr, &refused[i]), -EINVAL, "row %zu", i);
	KUNIT_EXPECT_EQ(test, rig->keys, 1);
	linof_dealloc_fmr(fmr);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_key_opens_only_when_granted),
	KUNIT_CASE(a_pooled_mapping_waits_for_its_keys_on_request),
	KUNIT_CASE(strict_mappings_wait_for_a_flush_that_began_after_them),
	KUNIT_CASE(a_pooled_key_dies_with_no_further_call),
	KUNIT_CASE(the_watermark_starts_one_flush),
	KUNIT_CASE(equal_pages_keep_their_region_up_to_the_remap_limit),
	KUNIT_CASE(an_empty_pool_flushes_and_then_serves),
	KUNIT_CASE(random_traffic_keeps_the_rules),
	KUNIT_CASE(segments_share_a_region_only_where_no_gap_shows),
	KUNIT_CASE(a_pool_that_the_card_refuses_leaves_nothing),
	KUNIT_CASE(the_verbs_refuse_bytes_beyond_the_pages),
	{}
};

static struct kunit_suite suite = {
	.name = "fmr_pool_direct",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
