// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "state.h"

static const u8 used[] = {
	TCP_CLOSE, TCP_LISTEN, TCP_SYN_SENT, TCP_ESTABLISHED, TCP_FIN_WAIT1, TCP_FIN_WAIT2,
	TCP_CLOSING, TCP_CLOSE_WAIT, TCP_LAST_ACK,
};

#define WALK(test, expected, ...) do {						\
	static const u8 inputs[] = { __VA_ARGS__ };				\
										\
	KUNIT_EXPECT_STREQ(test, walk(inputs, sizeof(inputs)), expected);	\
} while (0)

static const char *walk(const u8 *inputs, size_t count)
{
	u8 state = TCP_CLOSE;

	while (state && count--)
		state = sdp_state_after(state, *inputs++);
	return state ? sdp_state_name(state) : "refused";
}

static void connections_open(struct kunit *test)
{
	WALK(test, "LISTEN", SDP_LISTEN);
	WALK(test, "SYN_SENT", SDP_CONNECT);
	WALK(test, "ESTABLISHED", SDP_CONNECT, SDP_GREETED);
	WALK(test, "ESTABLISHED", SDP_GREETED);
	WALK(test, "refused", SDP_LISTEN, SDP_CONNECT);
	WALK(test, "refused", SDP_CONNECT, SDP_SHUT_DOWN);
	WALK(test, "refused", SDP_GREETED, SDP_LISTEN);
}

static void the_first_to_shut_down_ends_the_connection(struct kunit *test)
{
	WALK(test, "FIN_WAIT1", SDP_GREETED, SDP_SHUT_DOWN);
	WALK(test, "FIN_WAIT2", SDP_GREETED, SDP_SHUT_DOWN, SDP_DISCONN_DELIVERED);
	WALK(test, "CLOSE", SDP_GREETED, SDP_SHUT_DOWN, SDP_DISCONN_DELIVERED, SDP_GOT_DISCONN);
	WALK(test, "CLOSING", SDP_GREETED, SDP_SHUT_DOWN, SDP_GOT_DISCONN);
	WALK(test, "CLOSE", SDP_GREETED, SDP_SHUT_DOWN, SDP_GOT_DISCONN, SDP_DISCONN_DELIVERED);
}

static void the_second_waits_for_it(struct kunit *test)
{
	WALK(test, "CLOSE_WAIT", SDP_GREETED, SDP_GOT_DISCONN);
	WALK(test, "LAST_ACK", SDP_GREETED, SDP_GOT_DISCONN, SDP_SHUT_DOWN);
	WALK(test, "refused", SDP_GREETED, SDP_GOT_DISCONN, SDP_SHUT_DOWN, SDP_DISCONN_DELIVERED);
}

/* That is how one DisConn is sent, and how a second one from the peer is noticed. */
static void no_input_is_taken_twice_running(struct kunit *test)
{
	for (size_t i = 0; i < ARRAY_SIZE(used); i++) {
		for (int input = 0; input < SDP_INPUTS; input++) {
			u8 next = sdp_state_after(used[i], input);

			if (!next)
				continue;
			KUNIT_EXPECT_NOT_NULL(test, memchr(used, next, sizeof(used)));
			KUNIT_EXPECT_EQ(test, sdp_state_after(next, input), 0);
		}
	}
}

static void every_state_can_end(struct kunit *test)
{
	for (size_t i = 1; i < ARRAY_SIZE(used); i++)
		KUNIT_EXPECT_EQ(test, sdp_state_after(used[i], SDP_END), TCP_CLOSE);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(connections_open),
	KUNIT_CASE(the_first_to_shut_down_ends_the_connection),
	KUNIT_CASE(the_second_waits_for_it),
	KUNIT_CASE(no_input_is_taken_twice_running),
	KUNIT_CASE(every_state_can_end),
	{}
};

static struct kunit_suite suite = { .name = "sdp_state", .test_cases = cases };

kunit_test_suite(suite);
