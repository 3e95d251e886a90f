// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "credits.h"

#define MOST_BUFS	16

static const char *receive(struct sdp_credits *credits, u32 seq, u32 ack, u16 bufs, u32 payload)
{
	return sdp_credits_receive(credits, &(struct sdp_msg){
		.mid = SDP_DATA, .seq = seq, .ack = ack, .bufs = bufs, .payload = payload });
}

static void the_last_two_credits_are_not_for_data(struct kunit *test)
{
	struct sdp_credits credits;
	struct sdp_msg msg;

	sdp_credits_init(&credits, 12, 3);
	for (u32 held = 3; held; held--) {
		KUNIT_EXPECT_EQ(test, sdp_credits_allow(&credits, SDP_NEED_DATA), held >= 3);
		KUNIT_EXPECT_EQ(test, sdp_credits_allow(&credits, SDP_NEED_CONTROL), held >= 2);
		KUNIT_EXPECT_TRUE(test, sdp_credits_allow(&credits, SDP_NEED_UPDATE));
		sdp_credits_send(&credits, &msg);
		KUNIT_EXPECT_EQ(test, msg.seq, 4 - held);
		KUNIT_EXPECT_EQ(test, msg.ack, 0);
		KUNIT_EXPECT_EQ(test, msg.bufs, 12);
	}
	KUNIT_EXPECT_FALSE(test, sdp_credits_allow(&credits, SDP_NEED_UPDATE));

	/* Four buffers, less two messages that the peer has not seen. */
	KUNIT_ASSERT_NULL(test, receive(&credits, 1, 1, 4, 0));
	KUNIT_EXPECT_TRUE(test, sdp_credits_allow(&credits, SDP_NEED_CONTROL));
	KUNIT_EXPECT_FALSE(test, sdp_credits_allow(&credits, SDP_NEED_DATA));
	/* Fewer buffers than messages on their way must not wrap round to plenty. */
	KUNIT_ASSERT_NULL(test, receive(&credits, 2, 1, 0, 0));
	KUNIT_EXPECT_FALSE(test, sdp_credits_allow(&credits, SDP_NEED_DATA));
}

static void broken_rules_are_named(struct kunit *test)
{
	struct sdp_credits credits;
	struct sdp_msg msg;

	sdp_credits_init(&credits, 3, 8);
	sdp_credits_send(&credits, &msg);
	KUNIT_EXPECT_NOT_NULL(test, receive(&credits, 0, 0, 8, 0));
	KUNIT_EXPECT_NOT_NULL(test, receive(&credits, 2, 0, 8, 0));
	KUNIT_EXPECT_NOT_NULL(test, receive(&credits, 1, 2, 8, 0));
	KUNIT_ASSERT_NULL(test, receive(&credits, 1, 1, 8, 1));
	KUNIT_EXPECT_NOT_NULL(test, receive(&credits, 2, 0, 8, 0));
	KUNIT_EXPECT_NOT_NULL(test, receive(&credits, 2, 1, 8, 1));
	KUNIT_ASSERT_NULL(test, receive(&credits, 2, 1, 8, 0));
	KUNIT_ASSERT_NULL(test, receive(&credits, 3, 1, 8, 0));
	KUNIT_EXPECT_NOT_NULL(test, receive(&credits, 4, 1, 8, 0));
}

static void a_stream_gets_one_update_for_five_messages(struct kunit *test)
{
	struct sdp_credits credits;

	sdp_credits_init(&credits, 12, 12);
	for (u32 seq = 1; seq <= 5; seq++) {
		KUNIT_ASSERT_NULL(test, receive(&credits, seq, 0, 12, 1));
		sdp_credits_repost(&credits, false);
		KUNIT_EXPECT_EQ(test, sdp_credits_update(&credits),
				seq < 5 ? SDP_UPDATE_NO : SDP_UPDATE_NOW);
	}
}

/* One end of a model connection, with the messages that are on their way to it. */
struct end {
	struct sdp_credits credits;
	struct end *peer;
	struct sdp_msg inbox[MOST_BUFS];
	u32 arriving;
	u32 unread;
	u32 data_to_send;
	u32 control_to_send;
};

static void send(struct kunit *test, struct end *end, u8 mid, u32 payload)
{
	struct sdp_msg *msg = &end->peer->inbox[end->peer->arriving++];

	KUNIT_ASSERT_LE(test, end->peer->arriving, end->peer->credits.posted);
	*msg = (struct sdp_msg){ .mid = mid, .payload = payload };
	sdp_credits_send(&end->credits, msg);
}

static void transmit(struct kunit *test, struct end *end, bool timer)
{
	enum sdp_update update;

	for (; end->control_to_send && sdp_credits_allow(&end->credits, SDP_NEED_CONTROL);
	     end->control_to_send--)
		send(test, end, SDP_SEND_SM, 0);
	for (; end->data_to_send && sdp_credits_allow(&end->credits, SDP_NEED_DATA);
	     end->data_to_send--)
		send(test, end, SDP_DATA, 1);
	update = sdp_credits_update(&end->credits);
	if (update == SDP_UPDATE_NOW || (timer && update == SDP_UPDATE_LATER))
		send(test, end, SDP_DATA, 0);
}

static void deliver(struct kunit *test, struct end *end)
{
	struct sdp_msg msg = end->inbox[0];

	if (!end->arriving)
		return;
	memmove(end->inbox, end->inbox + 1, --end->arriving * sizeof(msg));
	KUNIT_ASSERT_NULL(test, sdp_credits_receive(&end->credits, &msg));
	if (msg.payload)
		end->unread++;
	else
		sdp_credits_repost(&end->credits, msg.mid == SDP_DATA);
	transmit(test, end, false);
}

static void read_one(struct kunit *test, struct end *end)
{
	if (!end->unread)
		return;
	end->unread--;
	sdp_credits_repost(&end->credits, false);
	transmit(test, end, false);
}

/* Without timers or readers, the ends must fall silent. */
static void settle(struct kunit *test, struct end *a, struct end *b)
{
	for (int turns = 0; a->arriving || b->arriving; turns++) {
		KUNIT_ASSERT_LT(test, turns, 1000);
		deliver(test, a);
		deliver(test, b);
	}
}

static void start(struct end *end, struct end *peer, u16 ours, u16 theirs)
{
	/* The sequence numbers wrap early in the run. */
	const u32 base = -20;

	*end = (struct end){ .peer = peer };
	sdp_credits_init(&end->credits, ours, theirs);
	end->credits.sent += base;
	end->credits.acked += base;
	end->credits.limit += base;
	end->credits.received += base;
	end->credits.granted += base;
}

static void stir(struct kunit *test, struct end *end, u32 dice)
{
	if (dice < 4)
		deliver(test, end);
	else if (dice < 6)
		end->data_to_send++;
	else if (dice == 6)
		end->control_to_send++;
	else if (dice == 7)
		read_one(test, end);
	transmit(test, end, dice == 8);
}

static void random_traffic_neither_overruns_nor_sticks(struct kunit *test)
{
	struct end *ends = kunit_kcalloc(test, 2, sizeof(*ends), GFP_KERNEL), *a = ends, *b = a + 1;
	struct rnd_state seed;

	KUNIT_ASSERT_NOT_NULL(test, ends);
	prandom_seed_state(&seed, 27);
	for (int run = 0; run < 100; run++) {
		u16 a_bufs = 3 + run % 10, b_bufs = 3 + run / 10;

		start(a, b, a_bufs, b_bufs);
		start(b, a, b_bufs, a_bufs);
		for (int step = 0; step < 200; step++) {
			u32 dice = prandom_u32_state(&seed);

			stir(test, &ends[dice % 2], dice / 2 % 9);
		}

		/* Control messages get through although nobody reads. */
		for (int turn = 0; turn < 100; turn++) {
			settle(test, a, b);
			transmit(test, &ends[turn % 2], true);
		}
		KUNIT_ASSERT_EQ_MSG(test, a->control_to_send + b->control_to_send, 0, "run %d", run);

		for (int turn = 0; turn < 400; turn++) {
			settle(test, a, b);
			read_one(test, &ends[turn % 2]);
			transmit(test, &ends[turn % 2], true);
		}
		KUNIT_ASSERT_EQ_MSG(test, a->data_to_send + b->data_to_send, 0, "run %d", run);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_last_two_credits_are_not_for_data),
	KUNIT_CASE(broken_rules_are_named),
	KUNIT_CASE(a_stream_gets_one_update_for_five_messages),
	KUNIT_CASE(random_traffic_neither_overruns_nor_sticks),
	{}
};

static struct kunit_suite suite = { .name = "sdp_credits", .test_cases = cases };

kunit_test_suite(suite);
