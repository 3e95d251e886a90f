// SPDX-License-Identifier: GPL-2.0
/*
 * MPA. The input is read twice: as a request or a reply, and as the recipe for a stream, which
 * is a byte of flags, an MSS, a size of pieces, and steps. A step adds a frame from our sender
 * or raw bytes, or damages a byte. Our receiver must then agree with a naive one.
 */
#include <linux/crc32c.h>

#include "fuzz.h"
#include "net/rdmap/mpa.h"

#define STREAM_LEN	(3 * SZ_64K)

enum { CRC = BIT(0), MARKERS = BIT(1), ALIGNED = BIT(2), POOR = BIT(3), HESITANT = BIT(4) };
enum step { SHORT_FRAME, LONG_FRAME, RAW, DAMAGE, STEPS };

struct bytes {
	u8 data[STREAM_LEN];
	u32 len;
};

/* The last three hold ULPDUs, end to end. */
static struct bytes stream, sent, expected, delivered;
static bool hesitant, hesitated;

static void append(struct bytes *to, const void *data, u32 len)
{
	CHECK(len <= STREAM_LEN - to->len);
	memcpy(to->data + to->len, data, len);
	to->len += len;
}

static bool same(const struct bytes *one, const struct bytes *other)
{
	return one->len == other->len && !memcmp(one->data, other->data, one->len);
}

static void check_terms(const struct mpa_terms *terms, const struct mpa_hello *ours,
			const struct mpa_hello *theirs)
{
	CHECK(terms->ird <= MPA_MAX_DEPTH && terms->ord <= min(ours->ord, theirs->ird));
	CHECK(terms->crc == (ours->crc || theirs->crc) && terms->markers_out == theirs->markers);
	CHECK(!(terms->ready & (terms->ready - 1)));
}

static void carry(const struct mpa_hello *hello, struct mpa_hello *arrived, u8 *wire)
{
	size_t size = mpa_hello_encode(wire, hello);

	CHECK(mpa_hello_size(wire, hello->is_reply) == size);
	mpa_hello_decode(wire, arrived);
}

/* If the initiator is of our kind, and goes on, then both ends have the same terms. */
static void answer(const struct mpa_hello *request, const struct mpa_hello *wishes)
{
	struct mpa_hello reply = *wishes, arrived;
	struct mpa_terms ours, theirs;
	u8 wire[MPA_HELLO_MAX];

	mpa_answer(request, &reply, &ours);
	check_terms(&ours, wishes, request);
	carry(&reply, &arrived, wire);
	if (request->ird > MPA_MAX_DEPTH || mpa_conclude(request, &arrived, &theirs))
		return;
	CHECK(ours.crc == theirs.crc && ours.ready == theirs.ready);
	CHECK(ours.markers_in == theirs.markers_out && ours.markers_out == theirs.markers_in);
	CHECK(ours.ord <= theirs.ird && (request->ord == MPA_DEPTH_UNSAID || theirs.ord <= ours.ird));
}

static void as_hello(struct input in, bool is_reply)
{
	int size = in.len < MPA_HELLO_HEADER ? -EPROTO : mpa_hello_size(in.data, is_reply);
	u8 *bytes, wire[MPA_HELLO_MAX], wishes;
	struct mpa_hello hello, again, ours;
	struct mpa_terms terms;

	if (size == -EPROTO)
		return;
	CHECK(size >= MPA_HELLO_HEADER && size <= MPA_HELLO_MAX);
	bytes = take_exactly(&in, size);
	mpa_hello_decode(bytes, &hello);
	CHECK(hello.is_reply == is_reply && hello.private_data + hello.private_len == bytes + size);
	carry(&hello, &again, wire);
	CHECK(sets_no_other_bit(wire, bytes, size) && again.private_len == hello.private_len);
	CHECK(again.ird == hello.ird && again.ord == hello.ord && again.ready == hello.ready);

	wishes = take_u8(&in);
	ours = (struct mpa_hello) {
		.crc = wishes & CRC,
		.markers = wishes & MARKERS,
		.peer_to_peer = wishes >> 5,
		.ready = wishes >> 5,
	};
	ours.ird = take_u8(&in) % (MPA_MAX_DEPTH + 1);
	ours.ord = take_u8(&in) % (MPA_MAX_DEPTH + 1);
	if (is_reply) {
		if (!mpa_conclude(&ours, &hello, &terms))
			CHECK(!(terms.ready & ~(ours.ready & hello.ready)));
		check_terms(&terms, &ours, &hello);
	} else {
		answer(&hello, &ours);
	}
	free(bytes);
}

/* TCP takes the batch in two helpings. */
static void drain(struct mpa_tx *tx)
{
	u32 before = stream.len;

	for (u32 i = tx->first; i < tx->count; i++)
		append(&stream, bvec_virt(&tx->pieces[i]), tx->pieces[i].bv_len);
	CHECK(stream.len - before == tx->built - tx->sent);
	mpa_tx_sent(tx, (tx->built - tx->sent) / 2);
	mpa_tx_sent(tx, tx->built - tx->sent);
}

static void add_frame(struct mpa_tx *tx, u32 wanted, u32 mss)
{
	u64 start = tx->built;
	u32 len = wanted;
	u8 *ulpdu = mpa_tx_begin(tx, &len);

	CHECK(len <= wanted && len >= min(wanted, MPA_MIN_ULPDU));
	memset(ulpdu, sent.len, len);
	ulpdu[len - 1] = len;
	append(&sent, ulpdu, len);
	mpa_tx_end(tx, len);
	CHECK(tx->built - start <= mss || len <= MPA_MIN_ULPDU);
	if (mpa_tx_full(tx))
		drain(tx);
}

/* Returns whether the stream is as our sender made it. */
static bool compose(struct input *in, struct mpa_tx *tx, u32 mss)
{
	bool intact = true;

	while (in->len && stream.len + tx->built - tx->sent < SZ_128K) {
		enum step step = take_u8(in) % STEPS;
		u16 number = take_u16(in);

		if (step == SHORT_FRAME || step == LONG_FRAME) {
			add_frame(tx, 1 + (step == LONG_FRAME ? number : number % SZ_1K), mss);
			continue;
		}
		drain(tx);
		intact = false;
		if (step == RAW) {
			take(in, stream.data + stream.len, number % SZ_1K);
			stream.len += number % SZ_1K;
		} else if (stream.len) {
			stream.data[number % stream.len] ^= take_u8(in);
		}
	}
	drain(tx);
	return intact;
}

/* The naive receiver goes word by word, as RFC 5044 describes the stream. */
struct reader {
	const struct mpa_terms *terms;
	u32 at, length_field;
	bool bad_marker;
};

static __no_sanitize_coverage bool next_word(struct reader *reader, bool first, u8 *word)
{
	if (reader->terms->markers_in && !(reader->at % 512)) {
		if (reader->at + 4 > stream.len)
			return false;
		reader->bad_marker |= (get_unaligned_be16(stream.data + reader->at + 2) & ~3) !=
				      (first ? 0 : (u16)(reader->at - reader->length_field));
		reader->at += 4;
	}
	if (first)
		reader->length_field = reader->at;
	if (reader->at + 4 > stream.len)
		return false;
	memcpy(word, stream.data + reader->at, 4);
	reader->at += 4;
	return true;
}

/* Returns the fault. *@whole: the stream ended between two frames, or at a fault. */
static __no_sanitize_coverage int read_naively(const struct mpa_terms *terms, bool *whole)
{
	struct reader reader = { terms };
	static u8 frame[SZ_64K + 8];

	for (*whole = true; reader.at < stream.len;) {
		u32 start = reader.at, got = 4, len;

		*whole = next_word(&reader, true, frame);
		len = get_unaligned_be16(frame);
		if (*whole && !len)
			return FAULT_FRAMING;
		for (; *whole && got < 2 + len + 4; got += 4)
			*whole = next_word(&reader, false, frame + got);
		if (!*whole)
			return 0;
		if (terms->crc && get_unaligned_le32(frame + got - 4) !=
				  ~crc32c(~0, stream.data + start, reader.at - 4 - start))
			return FAULT_CRC;
		if (reader.bad_marker)
			return FAULT_FRAMING;
		append(&expected, frame + 2, len);
	}
	return 0;
}

static int deliver(struct mpa_rx *rx, struct mpa_bytes *part)
{
	size_t count = part->len;

	CHECK(count && count <= rx->ulpdu_len);
	hesitated = hesitant && !hesitated;
	if (hesitated)
		count /= 2;
	append(&delivered, part->data, count);
	mpa_bytes_skip(part, count);
	return hesitated ? -EAGAIN : 0;
}

static int receive(const struct mpa_terms *terms, u32 piece_len)
{
	struct input rest = { stream.data, stream.len };
	struct mpa_rx rx;
	int err = mpa_rx_init(&rx, terms, deliver);

	while (!err && rest.len) {
		size_t len = min(rest.len, piece_len);
		u8 *piece = take_exactly(&rest, len);
		struct mpa_bytes in = { piece, len };

		do
			err = mpa_receive(&rx, &in);
		while (err == -EAGAIN);
		CHECK(err || !in.len);
		free(piece);
	}
	mpa_rx_free(&rx);
	return err;
}

static void as_stream(struct input in)
{
	u8 flags = take_u8(&in);
	u16 mss = take_u16(&in), piece_len = take_u16(&in);
	const struct mpa_terms terms = {
		.crc = flags & CRC,
		.markers_in = flags & MARKERS,
		.markers_out = flags & MARKERS,
	};
	int fault, expected_fault;
	bool intact, whole;
	struct mpa_tx tx;

	stream.len = sent.len = expected.len = delivered.len = 0;
	hesitant = flags & HESITANT;
	hesitated = false;
	fuzz_pages_poor = flags & POOR;
	mpa_tx_init(&tx, &terms, flags & ALIGNED);
	mpa_tx_set_mss(&tx, mss);
	intact = compose(&in, &tx, mss);
	mpa_tx_free(&tx);
	CHECK(fuzz_pages_all_free());

	expected_fault = read_naively(&terms, &whole);
	CHECK(!intact || (whole && !expected_fault && same(&expected, &sent)));
	/* At most 512 pieces, or long streams would take all the time. */
	fault = receive(&terms, max(piece_len, stream.len / 512 + 1));
	/* Of a frame that is cut short, a zero length may be seen, and unchecked bytes passed on. */
	CHECK(fault == expected_fault || (!whole && fault == FAULT_FRAMING));
	if (!whole && !terms.crc && !terms.markers_in)
		delivered.len = min(delivered.len, expected.len);
	CHECK(same(&delivered, &expected));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t len)
{
	const struct input in = { data, len };

	as_hello(in, false);
	as_hello(in, true);
	if (len < 6 || memcmp(data, "MPA ID", 6))
		as_stream(in);
	return 0;
}
