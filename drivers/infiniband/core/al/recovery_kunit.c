// SPDX-License-Identifier: GPL-2.0
/* Recovery, of a card whose adapter is never registered. */
#include <kunit/device.h>
#include <kunit/test.h>
#include <linof/recovery.h>

#include "al.h"

struct fake_card {
	struct linof_recovery recovery;
	struct linof_adapter adapter;
	int start_error;
	bool stays_stopped;
	unsigned int failing_attaches;
	unsigned int starts, stops, stops_for_recovery;
};

static struct fake_card *card_of(struct linof_adapter *adapter)
{
	return container_of(adapter, struct fake_card, adapter);
}

static struct linof_adapter *fake_start(struct linof_recovery *recovery, const char *name)
{
	struct fake_card *card = container_of(recovery, struct fake_card, recovery);
	struct linof_adapter *adapter = &card->adapter;

	card->starts++;
	if (card->start_error)
		return ERR_PTR(card->start_error);
	memset(adapter, 0, sizeof(*adapter));
	linof_adapter_init(adapter);
	adapter->recovery = recovery;
	adapter->ibdev.ops.process_mad = sma_process_mad;
	strscpy(adapter->ibdev.name, name ?: "usual");

	/* Stands in for linof_adapter_register(). */
	adapter->recovering = recovery->wanted;
	if (card->failing_attaches) {
		card->failing_attaches--;
		linof_adapter_attach_failed(&adapter->ibdev);
	}
	if (recovery_starts_over(adapter))
		return ERR_PTR(-EAGAIN);
	adapter->recovering = false;
	return adapter;
}

static void fake_stop(struct linof_adapter *adapter)
{
	card_of(adapter)->stops++;
	card_of(adapter)->stops_for_recovery += linof_adapter_is_recovering(&adapter->ibdev);
}

static bool fake_may_restart(struct linof_adapter *adapter)
{
	return !card_of(adapter)->stays_stopped;
}

static const struct linof_recovery_ops fake_ops = { fake_start, fake_stop, fake_may_restart };

static int start_card(struct kunit *test)
{
	struct fake_card *card = kunit_kzalloc(test, sizeof(*card), GFP_KERNEL);
	struct device *device = kunit_device_register(test, "card");

	if (!card || IS_ERR(device))
		return -ENOMEM;
	test->priv = card;
	linof_recovery_init(&card->recovery, &fake_ops, device);
	return linof_recovery_start(&card->recovery);
}

static void stop_card(struct kunit *test)
{
	struct fake_card *card = test->priv;

	if (card)
		linof_recovery_stop(&card->recovery);
}

/* Skips the pauses. */
static void run_out(struct fake_card *card)
{
	while (flush_delayed_work(&card->recovery.work) ||
	       work_busy(&card->recovery.work.work))
		cond_resched();
}

static void a_failed_card_returns_under_its_name(struct kunit *test)
{
	struct fake_card *card = test->priv;

	strscpy(card->adapter.ibdev.name, "renamed");
	linof_adapter_failed(&card->adapter);
	run_out(card);
	KUNIT_EXPECT_EQ(test, card->starts, 2);
	KUNIT_EXPECT_FALSE(test, card->adapter.failed);
	KUNIT_EXPECT_STREQ(test, card->adapter.ibdev.name, "renamed");

	linof_recovery_stop(&card->recovery);
	KUNIT_EXPECT_EQ(test, card->stops, 2);
	KUNIT_EXPECT_EQ(test, card->stops_for_recovery, 1);
}

static void a_driver_may_keep_it_stopped(struct kunit *test)
{
	struct fake_card *card = test->priv;

	card->stays_stopped = true;
	linof_adapter_failed(&card->adapter);
	run_out(card);
	KUNIT_EXPECT_EQ(test, card->starts, 1);
	KUNIT_EXPECT_EQ(test, card->stops, 0);
}

static void ten_failed_starts_end_it(struct kunit *test)
{
	struct fake_card *card = test->priv;

	card->start_error = -EIO;
	linof_adapter_failed(&card->adapter);
	run_out(card);
	linof_recovery_stop(&card->recovery);
	KUNIT_EXPECT_EQ(test, card->starts, 1 + 10);
	KUNIT_EXPECT_EQ(test, card->stops, 1);
}

static void a_subscriber_gets_three_more_tries(struct kunit *test)
{
	struct fake_card *card = test->priv;

	card->failing_attaches = 1;
	linof_adapter_failed(&card->adapter);
	run_out(card);
	KUNIT_EXPECT_EQ(test, card->starts, 1 + 2);

	card->failing_attaches = 100;
	linof_adapter_failed(&card->adapter);
	run_out(card);
	KUNIT_EXPECT_EQ(test, card->starts, 1 + 2 + 4);
	KUNIT_EXPECT_NOT_NULL(test, card->recovery.adapter);
}

static void nothing_runs_after_a_stop(struct kunit *test)
{
	struct fake_card *card = test->priv;

	linof_adapter_failed(&card->adapter);
	linof_recovery_stop(&card->recovery);
	KUNIT_EXPECT_EQ(test, work_busy(&card->recovery.work.work), 0);
	KUNIT_EXPECT_EQ(test, card->starts, card->stops);
}

static void pauses_grow_until_the_card_stays_up(struct kunit *test)
{
	static const unsigned int seconds[] = { 1, 2, 4, 8, 16, 16 };
	unsigned long pause = 0;

	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++) {
		pause = recovery_pause(pause, i * HZ);
		KUNIT_EXPECT_EQ(test, pause, seconds[i] * HZ);
	}
	KUNIT_EXPECT_EQ(test, recovery_pause(pause, 10 * HZ), 0);
}

static struct kunit_case recovery_cases[] = {
	KUNIT_CASE(a_failed_card_returns_under_its_name),
	KUNIT_CASE(a_driver_may_keep_it_stopped),
	KUNIT_CASE(ten_failed_starts_end_it),
	KUNIT_CASE(a_subscriber_gets_three_more_tries),
	KUNIT_CASE(nothing_runs_after_a_stop),
	KUNIT_CASE(pauses_grow_until_the_card_stays_up),
	{}
};

static struct kunit_suite recovery_suite = {
	.name = "ib_al_recovery",
	.init = start_card,
	.exit = stop_card,
	.test_cases = recovery_cases,
};

kunit_test_suite(recovery_suite);
