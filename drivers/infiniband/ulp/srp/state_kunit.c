// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "state.h"

#define MOVE(from, event, to) \
	{ SRP_STATE_##from, SRP_EVENT_##event, SRP_STATE_##to }

static const struct move {
	enum srp_state from;
	enum srp_event event;
	enum srp_state to;
} moves[] = {
	MOVE(NEW, LOGGED_IN, LIVE),
	MOVE(LIVE, CHANNEL_FAILED, LOST),
	MOVE(LOST, RECONNECT, RECONNECTING),
	MOVE(RECONNECTING, LOGIN_FAILED, LOST),
	MOVE(RECONNECTING, LOGGED_IN, LIVE),
	MOVE(NEW, REMOVE, REMOVING),
	MOVE(LIVE, REMOVE, REMOVING),
	MOVE(LOST, REMOVE, REMOVING),
	MOVE(RECONNECTING, REMOVE, REMOVING),
};

static enum srp_state expected(enum srp_state from, enum srp_event event)
{
	for (size_t i = 0; i < ARRAY_SIZE(moves); i++)
		if (moves[i].from == from && moves[i].event == event)
			return moves[i].to;
	return from;
}

static void only_the_listed_moves_happen(struct kunit *test)
{
	for (int from = 0; from < SRP_STATE_COUNT; from++) {
		for (int event = 0; event < SRP_EVENT_COUNT; event++) {
			enum srp_state state = from;
			bool moved = srp_state_advance(&state, event);

			KUNIT_EXPECT_EQ_MSG(test, state, expected(from, event),
					    "state %d, event %d", from, event);
			KUNIT_EXPECT_EQ(test, moved, state != from);
		}
	}
}

/* The winner of a transition does its work, so there must never be two. */
static void no_event_is_won_twice_running(struct kunit *test)
{
	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		enum srp_state state = moves[i].from;

		KUNIT_EXPECT_TRUE(test, srp_state_advance(&state, moves[i].event));
		KUNIT_EXPECT_FALSE(test, srp_state_advance(&state, moves[i].event));
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(only_the_listed_moves_happen),
	KUNIT_CASE(no_event_is_won_twice_running),
	{}
};

static struct kunit_suite suite = { .name = "srp_state", .test_cases = cases };

kunit_test_suite(suite);
