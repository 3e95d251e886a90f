// SPDX-License-Identifier: GPL-2.0
/*
 * An SDP connection as the peer drives it. The input is a greeting of a Hello's size, and
 * then steps: a byte that says what our end does first, a length, and a message of that length.
 */
#include <net/ipv6.h>

#include "drivers/infiniband/ulp/sdp/credits.h"
#include "fuzz.h"

#define OUR_BUFS	6

enum { REPOST = BIT(0), SEND_DATA = BIT(1), SEND_UPDATE = BIT(2) };

static void check_same_greeting(const struct sdp_hello *one, const struct sdp_hello *other)
{
	CHECK(one->bufs >= SDP_MIN_BUFS && one->recv_size > SDP_SRC_AVAIL_SIZE);
	CHECK(one->bufs == other->bufs && one->recv_size == other->recv_size);
	CHECK(one->port == other->port && ipv6_addr_equal(&one->src, &other->src));
	CHECK(ipv6_addr_equal(&one->dst, &other->dst));
}

static bool greet(struct input *in, struct sdp_hello *hello)
{
	u8 *bytes = take_exactly(in, SDP_HELLO_SIZE);
	u8 ack[SDP_HELLO_ACK_SIZE] = {};
	struct sdp_hello again;
	bool good = true;

	memcpy(ack, bytes, SDP_HELLO_SIZE);
	if (!sdp_decode_hello(bytes, hello)) {
		CHECK(ipv6_addr_v4mapped(&hello->src) == ipv6_addr_v4mapped(&hello->dst));
		sdp_encode_hello(bytes, hello);
		CHECK(!sdp_decode_hello(bytes, &again));
	} else if (!sdp_decode_hello_ack(ack, hello)) {
		sdp_encode_hello_ack(ack, hello);
		CHECK(!sdp_decode_hello_ack(ack, &again));
	} else {
		good = false;
	}
	if (good)
		check_same_greeting(hello, &again);
	free(bytes);
	return good;
}

static void check_message(const struct sdp_msg *msg, const u8 *bytes, u32 len)
{
	u32 header = len - msg->payload;
	u8 again[SDP_SRC_AVAIL_SIZE];

	CHECK(msg->payload <= len - SDP_HEADER_SIZE && header <= sizeof(again));
	CHECK(!msg->payload || msg->mid == SDP_DATA ||
	      (msg->mid == SDP_SRC_AVAIL && msg->payload <= msg->size));
	CHECK(msg->payload || !(msg->flags & SDP_OOB_PRESENT));
	CHECK(sdp_encode(again, msg) == len);
	/* A SuspComm is never sent, and its service ID is not kept. */
	CHECK(!memcmp(again, bytes, msg->mid == SDP_SUSP_COMM ? SDP_HEADER_SIZE : header));
}

static void receive(struct sdp_credits *credits, const u8 *bytes, u32 len)
{
	struct sdp_credits before;
	struct sdp_msg msg;

	if (sdp_decode(bytes, len, &msg))
		return;
	check_message(&msg, bytes, len);
	memcpy(&before, credits, sizeof(before));
	if (sdp_credits_receive(credits, &msg)) {
		CHECK(!memcmp(&before, credits, sizeof(before)));
		return;
	}
	CHECK(before.posted && credits->received == before.received + 1);
	CHECK(!sdp_msg_has_data(&msg) || !sdp_credits_exhausted(&before));
	CHECK((s32)(credits->limit - before.limit) >= 0);
}

static void act(struct sdp_credits *credits, u8 what)
{
	struct sdp_msg msg;

	if (what & REPOST && credits->posted < OUR_BUFS)
		sdp_credits_repost(credits, what & SEND_DATA);
	if ((what & SEND_DATA && sdp_credits_allow(credits, SDP_NEED_DATA)) ||
	    (what & SEND_UPDATE && sdp_credits_update(credits) != SDP_UPDATE_NO))
		sdp_credits_send(credits, &msg);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t len)
{
	struct input in = { data, len };
	struct sdp_credits credits;
	struct sdp_hello hello;

	if (!greet(&in, &hello))
		return 0;
	sdp_credits_init(&credits, OUR_BUFS, hello.bufs);
	while (in.len) {
		u8 what = take_u8(&in), size = take_u8(&in);
		u8 *bytes = take_exactly(&in, size);

		act(&credits, what);
		receive(&credits, bytes, size);
		free(bytes);
		/* Neither end is ever let send more than the other has buffers for. */
		CHECK(credits.posted <= OUR_BUFS);
		CHECK(credits.granted - credits.received <= credits.posted);
		CHECK(credits.limit - credits.sent <= U16_MAX);
	}
	return 0;
}
