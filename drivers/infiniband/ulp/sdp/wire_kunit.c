// SPDX-License-Identifier: GPL-2.0
/* The bytes here were written out from OFED's layouts, not made by the encoder. */
#include <kunit/test.h>

#include "wire.h"

static const u8 hello_v4[SDP_HELLO_SIZE] = {
	0x00, 0x00, 0x00, 0x40, 0, 0, 0, 92, 0, 0, 0, 0, 0, 0, 0, 0,
	0x22, 0x40, 0x00, 0x01, 0, 0, 0x80, 0x10, 0, 0, 0x80, 0x10, 0x9c, 0x40, 0, 0,
	0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 192, 0, 2, 2,
	0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 192, 0, 2, 1,
};

static const u8 hello_v6[SDP_HELLO_SIZE] = {
	0x00, 0x00, 0x00, 0x40, 0, 0, 0, 92, 0, 0, 0, 0, 0, 0, 0, 0,
	0x22, 0x60, 0x00, 0x01, 0, 0, 0x80, 0x10, 0, 0, 0x80, 0x10, 0x9c, 0x40, 0, 0,
	0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2,
	0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1,
};

static const u8 hello_ack[SDP_HELLO_ACK_SIZE] = {
	0x01, 0x00, 0x00, 0x40, 0, 0, 0, 196, 0, 0, 0, 0, 0, 0, 0, 0,
	0x22, 0x00, 0x00, 0x01, 0, 0, 0x80, 0x10,
};

static void check_hello(struct kunit *test, const u8 *bytes, const u8 *src, const u8 *dst)
{
	struct sdp_hello hello;
	u8 again[SDP_HELLO_SIZE];

	KUNIT_ASSERT_NULL(test, sdp_decode_hello(bytes, &hello));
	KUNIT_EXPECT_EQ(test, hello.bufs, 64);
	KUNIT_EXPECT_EQ(test, hello.recv_size, 32784);
	KUNIT_EXPECT_EQ(test, hello.port, 40000);
	KUNIT_EXPECT_MEMEQ(test, &hello.src, src, 16);
	KUNIT_EXPECT_MEMEQ(test, &hello.dst, dst, 16);
	memset(again, 0xa5, sizeof(again));
	sdp_encode_hello(again, &hello);
	KUNIT_EXPECT_MEMEQ(test, again, bytes, sizeof(again));
}

static void hellos_are_ofeds(struct kunit *test)
{
	static const u8 src[16] = { [10] = 0xff, 0xff, 192, 0, 2, 2 };
	static const u8 dst[16] = { [10] = 0xff, 0xff, 192, 0, 2, 1 };

	check_hello(test, hello_v4, src, dst);
	check_hello(test, hello_v6, hello_v6 + 32, hello_v6 + 48);
}

static void the_hello_ack_is_ofeds(struct kunit *test)
{
	u8 again[SDP_HELLO_ACK_SIZE];
	struct sdp_hello hello;

	KUNIT_ASSERT_NULL(test, sdp_decode_hello_ack(hello_ack, &hello));
	KUNIT_EXPECT_EQ(test, hello.bufs, 64);
	KUNIT_EXPECT_EQ(test, hello.recv_size, 32784);
	memset(again, 0xa5, sizeof(again));
	sdp_encode_hello_ack(again, &hello);
	KUNIT_EXPECT_MEMEQ(test, again, hello_ack, sizeof(again));
}

static bool takes_hello_with(const u8 *original, size_t offset, u8 value)
{
	struct sdp_hello hello;
	u8 bytes[SDP_HELLO_SIZE];

	memcpy(bytes, original, sizeof(bytes));
	bytes[offset] = value;
	return !sdp_decode_hello(bytes, &hello);
}

static bool takes_ack_with(size_t offset, u8 value)
{
	u8 bytes[SDP_HELLO_ACK_SIZE];
	struct sdp_hello hello;

	memcpy(bytes, hello_ack, sizeof(bytes));
	bytes[offset] = value;
	return !sdp_decode_hello_ack(bytes, &hello);
}

static void greetings_are_checked(struct kunit *test)
{
	u8 posing[SDP_HELLO_SIZE];

	KUNIT_EXPECT_TRUE(test, takes_hello_with(hello_v4, 16, 0x20));
	KUNIT_EXPECT_TRUE(test, takes_hello_with(hello_v4, 17, 0x43));
	KUNIT_EXPECT_TRUE(test, takes_hello_with(hello_v4, 3, 3));
	KUNIT_EXPECT_FALSE(test, takes_hello_with(hello_v4, 0, 0x01));
	KUNIT_EXPECT_FALSE(test, takes_hello_with(hello_v4, 3, 2));
	KUNIT_EXPECT_FALSE(test, takes_hello_with(hello_v4, 16, 0x11));
	KUNIT_EXPECT_FALSE(test, takes_hello_with(hello_v4, 17, 0x50));
	KUNIT_EXPECT_FALSE(test, takes_hello_with(hello_v4, 19, 0));
	KUNIT_EXPECT_FALSE(test, takes_hello_with(hello_v4, 26, 0));

	memcpy(posing, hello_v4, sizeof(posing));
	posing[42] = 0xff;
	posing[43] = 0xff;
	KUNIT_EXPECT_FALSE(test, takes_hello_with(posing, 17, 0x60));

	KUNIT_EXPECT_TRUE(test, takes_ack_with(16, 0x21));
	KUNIT_EXPECT_FALSE(test, takes_ack_with(0, 0x00));
	KUNIT_EXPECT_FALSE(test, takes_ack_with(3, 0));
	KUNIT_EXPECT_FALSE(test, takes_ack_with(16, 0x32));
	KUNIT_EXPECT_FALSE(test, takes_ack_with(22, 0));
}

/* A message with 0x0102 buffers, MSeq 0x03040506 and MSeqAck 0x0708090a. */
#define BYTES(mid, flags, len, ...) \
	{ (mid), (flags), 0x01, 0x02, 0, 0, 0, (len), 3, 4, 5, 6, 7, 8, 9, 10, __VA_ARGS__ }

static const struct sample {
	u8 bytes[40];
	struct sdp_msg msg;
} samples[] = {
	{ BYTES(0xff, 0, 16), { .mid = SDP_DATA } },
	{ BYTES(0xff, 3, 18, 'h', 'i'),
	  { .mid = SDP_DATA, .flags = SDP_OOB_PRESENT | SDP_OOB_PENDING, .payload = 2 } },
	{ BYTES(0x02, 0, 16), { .mid = SDP_DISCONN } },
	{ BYTES(0x03, 0, 16), { .mid = SDP_ABORT_CONN } },
	{ BYTES(0x04, 0, 16), { .mid = SDP_SEND_SM } },
	{ BYTES(0x06, 0, 20, 0, 1, 0, 2), { .mid = SDP_RDMA_RD_COMPL, .size = 0x10002 } },
	{ BYTES(0x08, 0, 16), { .mid = SDP_SRC_AVAIL_CANCEL } },
	{ BYTES(0x0b, 0, 20, 0, 2, 0, 0), { .mid = SDP_CH_RCV_BUF, .size = 0x20000 } },
	{ BYTES(0x0c, 0, 20, 0, 0, 0x80, 0), { .mid = SDP_CH_RCV_BUF_ACK, .size = 32768 } },
	{ BYTES(0xfe, 0, 33, 0, 0x10, 0, 0, 0xa, 0xb, 0xc, 0xd, 1, 2, 3, 4, 5, 6, 7, 8, 'x'),
	  { .mid = SDP_SRC_AVAIL, .payload = 1, .size = 0x100000, .rkey = 0x0a0b0c0d,
	    .address = 0x0102030405060708 } },
};

static void messages_are_ofeds(struct kunit *test)
{
	for (const struct sample *s = samples; s < samples + ARRAY_SIZE(samples); s++) {
		u32 len = s->bytes[7];
		struct sdp_msg msg;
		u8 again[40];

		KUNIT_ASSERT_NULL_MSG(test, sdp_decode(s->bytes, len, &msg), "MID %#x", s->bytes[0]);
		KUNIT_EXPECT_EQ(test, msg.mid, s->msg.mid);
		KUNIT_EXPECT_EQ(test, msg.flags, s->msg.flags);
		KUNIT_EXPECT_EQ(test, msg.bufs, 0x0102);
		KUNIT_EXPECT_EQ(test, msg.seq, 0x03040506);
		KUNIT_EXPECT_EQ(test, msg.ack, 0x0708090a);
		KUNIT_EXPECT_EQ(test, msg.payload, s->msg.payload);
		KUNIT_EXPECT_EQ(test, msg.size, s->msg.size);
		KUNIT_EXPECT_EQ(test, msg.rkey, s->msg.rkey);
		KUNIT_EXPECT_EQ(test, msg.address, s->msg.address);
		KUNIT_EXPECT_EQ(test, sdp_encode(again, &msg), len);
		KUNIT_EXPECT_MEMEQ(test, again, s->bytes, len - msg.payload);
	}
}

static void malformed_messages_are_refused(struct kunit *test)
{
	static const u8 bad[][40] = {
		BYTES(0x00, 0, 16),			/* a Hello belongs in the REQ */
		BYTES(0xfd, 0, 36),			/* SinkAvail */
		BYTES(0x42, 0, 16),
		BYTES(0x06, 0, 16),			/* no count */
		BYTES(0x02, 0, 17),			/* a DisConn with data */
		BYTES(0xff, 1, 16),			/* urgent, and empty */
		BYTES(0xfe, 0, 31),
		BYTES(0xfe, 0, 34, 0, 0, 0, 1),	/* two bytes of one */
	};
	struct sdp_msg msg;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_NOT_NULL_MSG(test, sdp_decode(bad[i], bad[i][7], &msg), "row %zu", i);
}

/* Each length gets memory of just that size, so that KASAN sees a read beyond it. */
static void only_the_stated_length_is_taken(struct kunit *test)
{
	for (const struct sample *s = samples; s < samples + ARRAY_SIZE(samples); s++) {
		for (u32 len = 1; len <= sizeof(s->bytes); len++) {
			u8 *bytes = kunit_kmalloc(test, len, GFP_KERNEL);
			struct sdp_msg msg;

			KUNIT_ASSERT_NOT_NULL(test, bytes);
			memcpy(bytes, s->bytes, len);
			KUNIT_EXPECT_EQ(test, !sdp_decode(bytes, len, &msg), len == s->bytes[7]);
		}
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(hellos_are_ofeds),
	KUNIT_CASE(the_hello_ack_is_ofeds),
	KUNIT_CASE(greetings_are_checked),
	KUNIT_CASE(messages_are_ofeds),
	KUNIT_CASE(malformed_messages_are_refused),
	KUNIT_CASE(only_the_stated_length_is_taken),
	{}
};

static struct kunit_suite suite = { .name = "sdp_wire", .test_cases = cases };

kunit_test_suite(suite);
