// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "conn_state.h"

#define ALL_FACTS	(2 * IPOIB_CONN_DRAINED - 1)

static enum ipoib_conn_state settled(enum ipoib_conn_state state, unsigned int facts)
{
	while (ipoib_conn_next(state, facts) != state)
		state = ipoib_conn_next(state, facts);
	return state;
}

struct step {
	unsigned int fact;
	enum ipoib_conn_state state;
};

static void follow(struct kunit *test, const struct step *steps, int count)
{
	enum ipoib_conn_state state = IPOIB_CONN_NEW;
	unsigned int facts = 0;

	for (int i = 0; i < count; i++) {
		facts |= steps[i].fact;
		state = settled(state, facts);
		KUNIT_EXPECT_EQ_MSG(test, state, steps[i].state, "step %d", i);
	}
}

static void made_used_and_reaped(struct kunit *test)
{
	static const struct step steps[] = {
		{ 0, IPOIB_CONN_ASKING },
		{ IPOIB_CONN_REPLIED, IPOIB_CONN_OPEN },
		{ IPOIB_CONN_DROPPED, IPOIB_CONN_FLUSHING },
		{ IPOIB_CONN_FLUSHED, IPOIB_CONN_DRAINING },
		{ IPOIB_CONN_DRAINED, IPOIB_CONN_GONE },
	};

	follow(test, steps, ARRAY_SIZE(steps));
}

static void a_rejection_holds_off_the_next_try(struct kunit *test)
{
	static const struct step steps[] = {
		{ 0, IPOIB_CONN_ASKING },
		{ IPOIB_CONN_FAILED, IPOIB_CONN_RESTING },
		{ IPOIB_CONN_REPLIED, IPOIB_CONN_RESTING },
		{ IPOIB_CONN_DROPPED, IPOIB_CONN_GONE },
	};

	follow(test, steps, ARRAY_SIZE(steps));
}

static void accepted_and_halted_by_the_adapter(struct kunit *test)
{
	static const struct step steps[] = {
		{ IPOIB_CONN_PASSIVE, IPOIB_CONN_OPEN },
		{ IPOIB_CONN_FLUSHED, IPOIB_CONN_DRAINING },
		{ IPOIB_CONN_DRAINED, IPOIB_CONN_GONE },
	};

	follow(test, steps, ARRAY_SIZE(steps));
}

static void no_facts_lead_back_or_past_the_drain(struct kunit *test)
{
	for (unsigned int facts = 0; facts <= ALL_FACTS; facts++) {
		for (int state = IPOIB_CONN_NEW; state <= IPOIB_CONN_GONE; state++)
			KUNIT_ASSERT_GE(test, (int)ipoib_conn_next(state, facts), state);
		if (!(facts & IPOIB_CONN_FLUSHED) || !(facts & IPOIB_CONN_DRAINED))
			KUNIT_ASSERT_LT(test, settled(IPOIB_CONN_OPEN, facts), IPOIB_CONN_RESTING);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(made_used_and_reaped),
	KUNIT_CASE(a_rejection_holds_off_the_next_try),
	KUNIT_CASE(accepted_and_halted_by_the_adapter),
	KUNIT_CASE(no_facts_lead_back_or_past_the_drain),
	{}
};

static struct kunit_suite conn_suite = { .name = "ipoib-connection", .test_cases = cases };
kunit_test_suite(conn_suite);
