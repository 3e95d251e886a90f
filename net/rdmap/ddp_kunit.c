// SPDX-License-Identifier: GPL-2.0
#include "ddp.h"
#include "wire_kunit.h"

#define NO_CRC		"\0\0\0\0"
#define WORD(byte)	"\0\0\0" byte
#define TAGGED		"\0\x12\xc1\x40\x11\x22\x33\x44\1\2\3\4\5\6\7\x08wxyz" NO_CRC
#define UNTAGGED(control, queue, msn, offset) \
	"\0\x16" control "\x43\x11\x22\x33\x44" WORD(queue) WORD(msn) WORD(offset) "wxyz" NO_CRC

struct ends {
	struct ddp_tx tx;
	struct ddp_rx rx;
	u32 refusals, segments, messages, got;
	u8 wire[SZ_4K], received[SZ_4K];
};

static struct ends *to_ends(struct ddp_rx *rx)
{
	return container_of(rx, struct ends, rx);
}

static int begin(struct ddp_rx *rx)
{
	if (!to_ends(rx)->refusals)
		return 0;
	to_ends(rx)->refusals--;
	return -EAGAIN;
}

static int place(struct ddp_rx *rx, const u8 *data, u32 len)
{
	memcpy(to_ends(rx)->received + to_ends(rx)->got, data, len);
	to_ends(rx)->got += len;
	return 0;
}

static int end(struct ddp_rx *rx)
{
	to_ends(rx)->segments++;
	to_ends(rx)->messages += rx->last;
	return 0;
}

static void close_ends(void *argument)
{
	struct ends *ends = argument;

	mpa_tx_free(&ends->tx.mpa);
	mpa_rx_free(&ends->rx.mpa);
}

static struct ends *open_ends(struct kunit *test, bool crc)
{
	static const struct ddp_rx_ops ops = { begin, place, end };
	struct ends *ends = kunit_kzalloc(test, sizeof(*ends), GFP_KERNEL);
	const struct mpa_terms terms = { .crc = crc };

	KUNIT_ASSERT_NOT_NULL(test, ends);
	mpa_tx_init(&ends->tx.mpa, &terms, false);
	KUNIT_ASSERT_EQ(test, ddp_rx_init(&ends->rx, &terms, &ops), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_ends, ends), 0);
	return ends;
}

static size_t send(struct kunit *test, struct ends *ends, const struct ddp_unit *message,
		   const void *payload)
{
	u32 len;

	do {
		u8 *room = ddp_tx_begin(&ends->tx, message, &len);

		KUNIT_ASSERT_NOT_NULL(test, room);
		memcpy(room, payload + ends->tx.progress, len);
	} while (!ddp_tx_end(&ends->tx, message, len));
	return wire_drain(&ends->tx.mpa, ends->wire);
}

static void headers_decode_and_encode(struct kunit *test)
{
	struct ends *ends = open_ends(test, false);
	const struct ddp_unit *segment = &ends->rx.segment;
	size_t len;

	KUNIT_ASSERT_EQ(test, wire_feed(&ends->rx.mpa, TAGGED, 24, 1), 0);
	KUNIT_EXPECT_TRUE(test, segment->tagged && ends->rx.last);
	KUNIT_EXPECT_EQ(test, segment->stag, 0x11223344);
	KUNIT_EXPECT_EQ(test, segment->offset, 0x0102030405060708);
	len = send(test, ends, segment, "wxyz");
	EXPECT_BYTES(test, ends->wire, len, TAGGED);

	KUNIT_ASSERT_EQ(test, wire_feed(&ends->rx.mpa, UNTAGGED("\x41", "\3", "\1", "\0"), 28, 5),
			0);
	KUNIT_EXPECT_EQ(test, segment->queue, 3);
	KUNIT_EXPECT_EQ(test, segment->ulp_control, 0x43);
	len = send(test, ends, segment, "wxyz");
	EXPECT_BYTES(test, ends->wire, len, UNTAGGED("\x41", "\3", "\1", "\0"));
	len = send(test, ends, segment, "wxyz");
	EXPECT_BYTES(test, ends->wire, len, UNTAGGED("\x41", "\3", "\2", "\0"));
	EXPECT_BYTES(test, ends->received, ends->got, "wxyzwxyz");
}

static void long_messages_go_in_segments(struct kunit *test)
{
	struct ddp_unit message = { .offset = 0x1000, .length = 300 };
	struct ends *ends = open_ends(test, false);
	u8 payload[300];

	for (int i = 0; i < sizeof(payload); i++)
		payload[i] = i * 7;
	mpa_tx_set_mss(&ends->tx.mpa, 100);
	for (int step = 1; step <= 40; step++) {
		size_t len;

		message.tagged = step & 1;
		len = send(test, ends, &message, payload);
		ends->got = 0;
		KUNIT_ASSERT_EQ(test, wire_feed(&ends->rx.mpa, ends->wire, len, step), 0);
		KUNIT_EXPECT_EQ(test, ends->segments, 3 * step);
		KUNIT_EXPECT_EQ(test, ends->messages, step);
		KUNIT_EXPECT_EQ(test, ends->rx.segment.offset, message.tagged ? 0x1000 + 228 : 220);
		KUNIT_EXPECT_MEMEQ(test, ends->received, payload, sizeof(payload));
	}
}

static void bad_segments_get_their_codes(struct kunit *test)
{
	static const struct {
		const char *wire;
		size_t len;
		int fault;
	} rows[] = {
		{ "\0\x0e\x41\x43" WORD("\0") WORD("\0") WORD("\1") NO_CRC, 20, FAULT(0x1000) },
		{ "\0\x0e\xc2\x40" WORD("\0") WORD("\0") WORD("\0") NO_CRC, 20, FAULT(0x1104) },
		{ UNTAGGED("\x41", "\4", "\1", "\0"), 28, FAULT(0x1201) },
		{ UNTAGGED("\x41", "\0", "\2", "\0"), 28, FAULT(0x1203) },
		{ UNTAGGED("\x41", "\0", "\1", "\4"), 28, FAULT(0x1204) },
		{ UNTAGGED("\x40", "\0", "\1", "\0"), 28, FAULT(0x1206) },
	};

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		struct ends *ends = open_ends(test, false);

		KUNIT_EXPECT_EQ(test, wire_feed(&ends->rx.mpa, rows[i].wire, rows[i].len, 3),
				rows[i].fault);
		KUNIT_EXPECT_EQ(test, ends->got + ends->segments, 0);
	}
}

static void a_refused_segment_is_offered_again(struct kunit *test)
{
	for (int mode = 0; mode < 4; mode++) {
		const struct ddp_unit message = { .length = mode & 2 };
		struct ends *ends = open_ends(test, mode & 1);
		struct mpa_bytes in = { ends->wire, send(test, ends, &message, "ab") };

		ends->refusals = 2;
		KUNIT_EXPECT_EQ(test, mpa_receive(&ends->rx.mpa, &in), -EAGAIN);
		KUNIT_EXPECT_EQ(test, mpa_receive(&ends->rx.mpa, &in), -EAGAIN);
		KUNIT_EXPECT_EQ(test, ends->messages, 0);
		KUNIT_EXPECT_EQ(test, mpa_receive(&ends->rx.mpa, &in), 0);
		KUNIT_EXPECT_EQ(test, ends->messages, 1);
		KUNIT_EXPECT_EQ(test, ends->got, message.length);
	}
}

static struct kunit_case ddp_cases[] = {
	KUNIT_CASE(headers_decode_and_encode),
	KUNIT_CASE(long_messages_go_in_segments),
	KUNIT_CASE(bad_segments_get_their_codes),
	KUNIT_CASE(a_refused_segment_is_offered_again),
	{}
};

static struct kunit_suite ddp_suite = {
	.name = "rdmap_ddp",
	.test_cases = ddp_cases,
};

kunit_test_suite(ddp_suite);
