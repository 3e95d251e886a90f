// SPDX-License-Identifier: GPL-2.0
/* Parking, for devices that are never registered. */
#include <kunit/test.h>
#include <linof/parking.h>

#include "al.h"

struct thing {
	struct linof_parked parked;
	unsigned int abandoned;
};

struct lot {
	struct device cards[2];
	struct ib_device devices[2];
	struct thing things[2];		/* one client's, on each card */
	struct thing others;		/* another's, on the first */
};

static void abandon(struct linof_parked *parked)
{
	container_of(parked, struct thing, parked)->abandoned += 1;
}

static void abandon_others(struct linof_parked *parked)
{
	container_of(parked, struct thing, parked)->abandoned += 10;
}

static int park_all(struct kunit *test)
{
	struct lot *lot = kunit_kzalloc(test, sizeof(*lot), GFP_KERNEL);

	if (!lot)
		return -ENOMEM;
	test->priv = lot;
	for (int i = 0; i < ARRAY_SIZE(lot->cards); i++) {
		lot->devices[i].dev.parent = &lot->cards[i];
		linof_park(&lot->things[i].parked, &lot->devices[i], abandon);
	}
	linof_park(&lot->others.parked, &lot->devices[0], abandon_others);
	return 0;
}

static void clear(struct kunit *test)
{
	linof_abandon_parked(abandon);
	linof_abandon_parked(abandon_others);
}

static void each_gets_its_own_back_once(struct kunit *test)
{
	struct lot *lot = test->priv;

	KUNIT_EXPECT_PTR_EQ(test, linof_unpark(&lot->devices[0], abandon), &lot->things[0].parked);
	KUNIT_EXPECT_NULL(test, linof_unpark(&lot->devices[0], abandon));
	KUNIT_EXPECT_NULL(test, linof_unpark(&lot->devices[1], abandon_others));
	clear(test);
	KUNIT_EXPECT_EQ(test, lot->things[0].abandoned, 0);
	KUNIT_EXPECT_EQ(test, lot->things[1].abandoned, 1);
	KUNIT_EXPECT_EQ(test, lot->others.abandoned, 10);
}

static void a_changed_card_gets_nothing(struct kunit *test)
{
	struct lot *lot = test->priv;

	lot->devices[0].node_guid = cpu_to_be64(1);
	lot->devices[1].phys_port_cnt++;
	for (int i = 0; i < ARRAY_SIZE(lot->cards); i++) {
		KUNIT_EXPECT_NULL(test, linof_unpark(&lot->devices[i], abandon));
		KUNIT_EXPECT_EQ(test, lot->things[i].abandoned, 1);
	}
}

static void a_card_takes_only_its_own_along(struct kunit *test)
{
	struct lot *lot = test->priv;

	parking_card_leaves(&lot->cards[0]);
	KUNIT_EXPECT_EQ(test, lot->things[0].abandoned, 1);
	KUNIT_EXPECT_EQ(test, lot->things[1].abandoned, 0);
	KUNIT_EXPECT_EQ(test, lot->others.abandoned, 10);
}

static struct kunit_case parking_cases[] = {
	KUNIT_CASE(each_gets_its_own_back_once),
	KUNIT_CASE(a_changed_card_gets_nothing),
	KUNIT_CASE(a_card_takes_only_its_own_along),
	{}
};

static struct kunit_suite parking_suite = {
	.name = "ib_al_parking",
	.init = park_all,
	.exit = clear,
	.test_cases = parking_cases,
};

kunit_test_suite(parking_suite);
