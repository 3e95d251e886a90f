// SPDX-License-Identifier: GPL-2.0
#include <linux/prandom.h>

#include "wire_kunit.h"

#define ZEROS24	"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
#define SEND(msn) "\x41\x43\0\0\0\0\0\0\0\0\0\0\0" msn "\0\0\0\0"

/* RFC 5044's figures 5 and 6, which begin at bytes 0 and 492 of a stream. */
#define FIGURE_5 "\0\0\0\0\0\x2a" SEND("\1") ZEROS24 "\x52\x23\x99\x83"
#define FIGURE_6 "\0\x2a" SEND("\2") "\0\0\0\x14" ZEROS24 "\x84\x92\x58\x98"

#define REQUEST	"MPA ID Req Frame"
#define REPLY	"MPA ID Rep Frame"

struct loop {
	struct mpa_tx tx;
	struct mpa_rx rx;
	u32 got;
	u8 wire[SZ_16K], sent[SZ_16K], received[SZ_16K];
};

static int collect(struct mpa_rx *rx, struct mpa_bytes *part)
{
	struct loop *loop = container_of(rx, struct loop, rx);

	memcpy(loop->received + loop->got, part->data, part->len);
	loop->got += part->len;
	mpa_bytes_skip(part, part->len);
	return 0;
}

static void close_loop(void *argument)
{
	struct loop *loop = argument;

	mpa_tx_free(&loop->tx);
	mpa_rx_free(&loop->rx);
}

static struct loop *open_loop(struct kunit *test, bool crc, bool markers, u32 position)
{
	const struct mpa_terms terms = {
		.crc = crc, .markers_in = markers, .markers_out = markers,
	};
	struct loop *loop = kunit_kzalloc(test, sizeof(*loop), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, loop);
	mpa_tx_init(&loop->tx, &terms, false);
	KUNIT_ASSERT_EQ(test, mpa_rx_init(&loop->rx, &terms, collect), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_loop, loop), 0);
	loop->tx.built = position;
	loop->tx.sent = position;
	loop->rx.position = position;
	return loop;
}

/* Frames as much as MPA allows of *@len bytes, and returns the frame's length. */
static size_t frame(struct kunit *test, struct loop *loop, const void *ulpdu, u32 *len)
{
	u8 *room = mpa_tx_begin(&loop->tx, len);

	KUNIT_ASSERT_NOT_NULL(test, room);
	memcpy(room, ulpdu, *len);
	mpa_tx_end(&loop->tx, *len);
	return wire_drain(&loop->tx, loop->wire);
}

static void check_figure(struct kunit *test, u32 position, const char *ulpdu, const char *wire)
{
	struct loop *loop = open_loop(test, true, true, position);
	u32 len = 42;

	KUNIT_EXPECT_EQ(test, frame(test, loop, ulpdu, &len), 52);
	KUNIT_EXPECT_MEMEQ(test, loop->wire, wire, 52);
	for (int step = 1; step <= 52; step++) {
		loop->rx.position = position;
		loop->got = 0;
		KUNIT_EXPECT_EQ(test, wire_feed(&loop->rx, wire, 52, step), 0);
		KUNIT_EXPECT_EQ(test, loop->got, 42);
		KUNIT_EXPECT_MEMEQ(test, loop->received, ulpdu, 42);
	}
}

static void frames_match_the_rfc(struct kunit *test)
{
	check_figure(test, 0, SEND("\1") ZEROS24, FIGURE_5);
	check_figure(test, 492, SEND("\2") ZEROS24, FIGURE_6);
}

static void padding_and_an_unused_crc_are_zero(struct kunit *test)
{
	struct loop *loop = open_loop(test, false, false, 0);
	u32 len = 16;
	size_t wire_len;

	frame(test, loop, "leaves old bytes", &len);
	len = 3;
	wire_len = frame(test, loop, "abc", &len);
	EXPECT_BYTES(test, loop->wire, wire_len, "\0\3abc\0\0\0\0\0\0\0");
}

static void frames_survive_any_split(struct kunit *test)
{
	struct rnd_state random;

	prandom_seed_state(&random, 5044);
	for (int mode = 0; mode < 4; mode++) {
		struct loop *loop = open_loop(test, mode & 1, mode & 2, 0);

		prandom_bytes_state(&random, loop->sent, sizeof(loop->sent));
		for (int i = 0; i < 400; i++) {
			u32 len = 1 + prandom_u32_state(&random) % (i % 16 ? 600 : 12000);
			size_t wire_len = frame(test, loop, loop->sent + i, &len);

			loop->got = 0;
			KUNIT_ASSERT_EQ(test, wire_feed(&loop->rx, loop->wire, wire_len,
							len < 600 ? 1 + i % 7 : 1448), 0);
			KUNIT_ASSERT_EQ(test, loop->got, len);
			KUNIT_ASSERT_EQ(test, memcmp(loop->received, loop->sent + i, len), 0);
		}
	}
}

static void aligned_frames_fit_the_segment(struct kunit *test)
{
	struct loop *plain = open_loop(test, false, false, 0);
	struct loop *marked = open_loop(test, false, true, 0);

	mpa_tx_set_mss(&plain->tx, 1461);
	KUNIT_EXPECT_EQ(test, plain->tx.max_ulpdu, 1454);
	mpa_tx_set_mss(&plain->tx, 48);
	KUNIT_EXPECT_EQ(test, plain->tx.max_ulpdu, 128);
	mpa_tx_set_mss(&marked->tx, 1460);
	KUNIT_EXPECT_EQ(test, marked->tx.max_ulpdu, 1442);
	for (int i = 0; i < 128; i++) {
		u32 len = 9000;

		KUNIT_EXPECT_LE(test, frame(test, marked, marked->sent, &len), 1460);
	}
}

static void a_damaged_frame_delivers_nothing(struct kunit *test)
{
	static const struct {
		bool crc;
		int at, fault;
	} rows[] = {
		{ true, 30, FAULT_CRC }, { true, 51, FAULT_CRC }, { false, 23, FAULT_FRAMING },
	};

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		struct loop *loop = open_loop(test, rows[i].crc, true, 492);
		u8 wire[] = FIGURE_6;

		wire[rows[i].at] ^= 8;
		KUNIT_EXPECT_EQ(test, wire_feed(&loop->rx, wire, 52, 52), rows[i].fault);
		KUNIT_EXPECT_EQ(test, loop->got, 0);
	}
	KUNIT_EXPECT_EQ(test, wire_feed(&open_loop(test, false, false, 0)->rx, ZEROS24, 8, 8),
			FAULT_FRAMING);
}

static void a_hello_decodes_and_encodes(struct kunit *test)
{
	static const u8 bytes[] = REQUEST "\xd0\2\0\6\xc0\x05\x41\x02hi";
	struct mpa_hello hello;
	u8 out[32];
	size_t len;

	KUNIT_EXPECT_EQ(test, mpa_hello_size(bytes, false), 26);
	mpa_hello_decode(bytes, &hello);
	KUNIT_EXPECT_TRUE(test, hello.markers && hello.crc && !hello.reject && hello.peer_to_peer);
	KUNIT_EXPECT_EQ(test, hello.ready, MPA_READY_SEND | MPA_READY_READ);
	KUNIT_EXPECT_EQ(test, hello.ird, 5);
	KUNIT_EXPECT_EQ(test, hello.ord, 0x102);
	EXPECT_BYTES(test, hello.private_data, hello.private_len, "hi");
	len = mpa_hello_encode(out, &hello);
	EXPECT_BYTES(test, out, len, bytes);
}

static void bad_hellos_are_refused(struct kunit *test)
{
	static const char * const rows[] = {
		REPLY "\0\1\0\0", REQUEST "\0\0\0\0", REQUEST "\0\3\0\0", REQUEST "\0\1\2\1",
		REQUEST "\x10\2\0\3",
	};

	for (int i = 0; i < ARRAY_SIZE(rows); i++)
		KUNIT_EXPECT_EQ(test, mpa_hello_size(rows[i], false), -EPROTO);
	KUNIT_EXPECT_EQ(test, mpa_hello_size(REQUEST "\x10\1\2\0", false), 532);
}

/* The responder wishes for an IRD and an ORD of 8. */
static void the_responder_answers(struct kunit *test)
{
	static const struct {
		const char *request, *reply;
		u16 ird, ord;
	} rows[] = {
		{ REQUEST "\x40\1\0\0", REPLY "\x40\1\0\0", 8, 8 },
		{ REQUEST "\x90\2\0\4\0\2\0\3", REPLY "\x10\2\0\4\0\x08\0\2", 8, 2 },
		{ REQUEST "\x10\2\0\4\1\0\1\0", REPLY "\x10\2\0\4\0\x80\0\x08", 128, 8 },
		{ REQUEST "\x10\2\0\4\x3f\xff\x3f\xff", REPLY "\x10\2\0\4\x3f\xff\x3f\xff", 8, 8 },
		{ REQUEST "\x10\2\0\4\xc0\1\xc0\1", REPLY "\x10\2\0\4\x80\x08\x80\1", 8, 1 },
		{ REQUEST "\x10\2\0\4\xc0\1\0\1", REPLY "\x10\2\0\4\xc0\x08\0\1", 8, 1 },
	};

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		struct mpa_hello request, reply = { .ird = 8, .ord = 8 };
		struct mpa_terms terms;
		u8 out[24];
		size_t len;

		mpa_hello_decode(rows[i].request, &request);
		mpa_answer(&request, &reply, &terms);
		len = mpa_hello_encode(out, &reply);
		KUNIT_EXPECT_MEMEQ(test, out, rows[i].reply, len);
		KUNIT_EXPECT_EQ(test, terms.ird, rows[i].ird);
		KUNIT_EXPECT_EQ(test, terms.ord, rows[i].ord);
		KUNIT_EXPECT_EQ(test, terms.markers_out, i == 1);
	}
}

/* The initiator has offered a Write or a Read as its ready signal. */
static void the_initiator_concludes(struct kunit *test)
{
	static const struct {
		const char *reply;
		int fault;
		u8 ready;
	} rows[] = {
		{ REPLY "\x10\2\0\4\x80\1\x40\1", 0, MPA_READY_READ },
		{ REPLY "\0\1\0\0", 0, 0 },
		{ REPLY "\x10\2\0\4\xc0\1\0\1", FAULT_READY },
		{ REPLY "\x10\2\0\4\0\1\x80\1", FAULT_READY },
		{ REPLY "\x10\2\0\4\x80\1\x80\x81", FAULT_IRD },
	};
	struct mpa_hello request, reply;
	struct mpa_terms terms;

	mpa_hello_decode(REQUEST "\x10\2\0\4\x80\4\xc0\4", &request);
	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		mpa_hello_decode(rows[i].reply, &reply);
		KUNIT_EXPECT_EQ(test, mpa_conclude(&request, &reply, &terms), rows[i].fault);
		KUNIT_EXPECT_EQ(test, terms.ready, rows[i].ready);
		KUNIT_EXPECT_EQ(test, terms.ord, reply.enhanced ? 1 : 4);
	}
}

static struct kunit_case mpa_cases[] = {
	KUNIT_CASE(frames_match_the_rfc),
	KUNIT_CASE(padding_and_an_unused_crc_are_zero),
	KUNIT_CASE(frames_survive_any_split),
	KUNIT_CASE(aligned_frames_fit_the_segment),
	KUNIT_CASE(a_damaged_frame_delivers_nothing),
	KUNIT_CASE(a_hello_decodes_and_encodes),
	KUNIT_CASE(bad_hellos_are_refused),
	KUNIT_CASE(the_responder_answers),
	KUNIT_CASE(the_initiator_concludes),
	{}
};

static struct kunit_suite mpa_suite = {
	.name = "rdmap_mpa",
	.test_cases = mpa_cases,
};

kunit_test_suite(mpa_suite);
