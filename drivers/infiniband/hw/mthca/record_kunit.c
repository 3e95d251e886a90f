// SPDX-License-Identifier: GPL-2.0
/* The kernel's doorbell records, in an array whose pages are all there: one for the start. */
#include <kunit/test.h>

#include "mthca.h"

#define PER_PAGE	512
#define LAST		32767

static const struct linof_mlx_kind memfree = { .quirks = MTHCA_MEMFREE };

static struct mthca_record must_alloc(struct kunit *test, enum mthca_record_type type, u32 queue)
{
	struct mthca_record record;

	KUNIT_ASSERT_EQ(test, mthca_record_alloc(test->priv, &record, type, queue), 0);
	return record;
}

static void each_type_has_its_end_and_label(struct kunit *test)
{
	static const struct {
		enum mthca_record_type type;
		u32 index;
		u8 label;
	} rows[] = {
		{ MTHCA_RECORD_CQ_ARM, 0, 0x40 },
		{ MTHCA_RECORD_CQ_INDEX, LAST, 0x20 },
		{ MTHCA_RECORD_SQ, 1, 0x60 },
		{ MTHCA_RECORD_RQ, LAST - 1, 0x80 },
		{ MTHCA_RECORD_SRQ, LAST - 2, 0xa0 },
	};
	struct mthca_dev *dev = test->priv;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const u8 expected[] = { 0, 0, 0, 0, 0x12, 0x34, 0x56, rows[i].label };
		u32 index = must_alloc(test, rows[i].type, 0x123456).index;

		KUNIT_ASSERT_EQ(test, index, rows[i].index);
		KUNIT_EXPECT_MEMEQ(test, dev->records.pages[index / PER_PAGE].cpu +
				   index % PER_PAGE * 8, expected, sizeof(expected));
	}
}

static void a_freed_record_is_cleared_and_used_again(struct kunit *test)
{
	for (int type = MTHCA_RECORD_SQ; type <= MTHCA_RECORD_RQ; type++) {
		struct mthca_record record = must_alloc(test, type, 1), old = record;

		must_alloc(test, type, 2);
		record.cpu[0] = cpu_to_be32(7);
		mthca_record_free(test->priv, &record);
		mthca_record_free(test->priv, &record);
		KUNIT_EXPECT_NULL(test, memchr_inv(old.cpu, 0, 8));
		KUNIT_EXPECT_EQ(test, must_alloc(test, type, 3).index, old.index);
	}
}

static void the_ends_share_no_page(struct kunit *test)
{
	struct mthca_record record;

	for (u32 i = 0; i < PER_PAGE; i++)
		must_alloc(test, MTHCA_RECORD_SQ, i);
	KUNIT_EXPECT_EQ(test, mthca_record_alloc(test->priv, &record, MTHCA_RECORD_SQ, 0), -ENOMEM);
	KUNIT_EXPECT_NULL(test, record.cpu);
}

static void a_process_cannot_name_a_page_outside_its_array(struct kunit *test)
{
	struct mthca_dev *dev = test->priv;

	KUNIT_EXPECT_EQ(test, mthca_records_pin(dev, &dev->records, LAST + 1, 0x1000), -EINVAL);
	KUNIT_EXPECT_EQ(test, mthca_records_pin(dev, &dev->records, 0, 0x1008), -EINVAL);
}

static int record_init(struct kunit *test)
{
	struct mthca_dev *dev = kunit_kzalloc(test, sizeof(*dev), GFP_KERNEL);

	if (!dev)
		return -ENOMEM;
	dev->card.kind = &memfree;
	mthca_records_open(&dev->records, 0);
	dev->records.end_pages[0] = 1;
	dev->records.end_pages[1] = MTHCA_RECORD_PAGES - 1;
	for (size_t i = 0; i < MTHCA_RECORD_PAGES; i++) {
		dev->records.pages[i].cpu = kunit_kzalloc(test, PER_PAGE * 8, GFP_KERNEL);
		if (!dev->records.pages[i].cpu)
			return -ENOMEM;
	}
	test->priv = dev;
	return 0;
}

/* The pages are the test's, and no card has them. */
static void record_exit(struct kunit *test)
{
	struct mthca_dev *dev = test->priv;

	if (!dev)
		return;
	memset(dev->records.pages, 0, sizeof(dev->records.pages));
	mthca_records_close(dev, &dev->records);
}

static struct kunit_case record_cases[] = {
	KUNIT_CASE(each_type_has_its_end_and_label),
	KUNIT_CASE(a_freed_record_is_cleared_and_used_again),
	KUNIT_CASE(the_ends_share_no_page),
	KUNIT_CASE(a_process_cannot_name_a_page_outside_its_array),
	{}
};

static struct kunit_suite record_suite = {
	.name = "linof_mthca_records",
	.init = record_init,
	.exit = record_exit,
	.test_cases = record_cases,
};

kunit_test_suite(record_suite);
