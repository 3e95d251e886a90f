// SPDX-License-Identifier: GPL-2.0
/* MPA's request and reply, and what follows from a pair of them. */
#include <linux/string.h>
#include <linux/unaligned.h>

#include "mpa.h"

#define KEY_LEN		16
#define AT_BITS		16
#define AT_REVISION	17
#define AT_LENGTH	18
#define AT_IRD		20
#define AT_ORD		22
#define ENHANCED_LEN	4

#define FLAG_MARKERS	0x80
#define FLAG_CRC	0x40
#define FLAG_REJECT	0x20
#define FLAG_ENHANCED	0x10

#define IRD_PEER_TO_PEER 0x8000
#define IRD_READY_SEND	0x4000
#define ORD_READY_WRITE	0x8000
#define ORD_READY_READ	0x4000
#define DEPTH_MASK	0x3fff

static const char *key(bool is_reply)
{
	return is_reply ? "MPA ID Rep Frame" : "MPA ID Req Frame";
}

static u16 flag(bool set, u16 bit)
{
	return set ? bit : 0;
}

size_t mpa_hello_encode(u8 *out, const struct mpa_hello *hello)
{
	size_t size = MPA_HELLO_HEADER;

	memcpy(out, key(hello->is_reply), KEY_LEN);
	out[AT_BITS] = flag(hello->markers, FLAG_MARKERS) | flag(hello->crc, FLAG_CRC) |
			flag(hello->reject, FLAG_REJECT) | flag(hello->enhanced, FLAG_ENHANCED);
	out[AT_REVISION] = hello->revision;
	if (hello->enhanced) {
		put_unaligned_be16(hello->ird | flag(hello->peer_to_peer, IRD_PEER_TO_PEER) |
				   flag(hello->ready & MPA_READY_SEND, IRD_READY_SEND),
				   out + AT_IRD);
		put_unaligned_be16(hello->ord |
				   flag(hello->ready & MPA_READY_WRITE, ORD_READY_WRITE) |
				   flag(hello->ready & MPA_READY_READ, ORD_READY_READ),
				   out + AT_ORD);
		size += ENHANCED_LEN;
	}
	if (hello->private_len)
		memcpy(out + size, hello->private_data, hello->private_len);
	size += hello->private_len;
	put_unaligned_be16(size - MPA_HELLO_HEADER, out + AT_LENGTH);
	return size;
}

/* In revision 1 the flag is a reserved bit, which a receiver ignores. */
static bool is_enhanced(const u8 *in)
{
	return in[AT_REVISION] == 2 && in[AT_BITS] & FLAG_ENHANCED;
}

int mpa_hello_size(const u8 *in, bool is_reply)
{
	int size = MPA_HELLO_HEADER + get_unaligned_be16(in + AT_LENGTH);

	if (memcmp(in, key(is_reply), KEY_LEN) || in[AT_REVISION] < 1 || in[AT_REVISION] > 2)
		return -EPROTO;
	if (size > MPA_HELLO_MAX || (is_enhanced(in) && size < MPA_HELLO_HEADER + ENHANCED_LEN))
		return -EPROTO;
	return size;
}

void mpa_hello_decode(const u8 *in, struct mpa_hello *hello)
{
	u16 ird, ord;

	*hello = (struct mpa_hello) {
		.is_reply = !memcmp(in, key(true), KEY_LEN),
		.markers = in[AT_BITS] & FLAG_MARKERS,
		.crc = in[AT_BITS] & FLAG_CRC,
		.reject = in[AT_BITS] & FLAG_REJECT,
		.enhanced = is_enhanced(in),
		.revision = in[AT_REVISION],
		.ird = MPA_DEPTH_UNSAID,
		.ord = MPA_DEPTH_UNSAID,
		.private_len = get_unaligned_be16(in + AT_LENGTH),
		.private_data = in + MPA_HELLO_HEADER,
	};
	if (!hello->enhanced)
		return;

	ird = get_unaligned_be16(in + AT_IRD);
	ord = get_unaligned_be16(in + AT_ORD);
	hello->ird = ird & DEPTH_MASK;
	hello->ord = ord & DEPTH_MASK;
	hello->peer_to_peer = ird & IRD_PEER_TO_PEER;
	if (hello->peer_to_peer)
		hello->ready = flag(ird & IRD_READY_SEND, MPA_READY_SEND) |
			       flag(ord & ORD_READY_WRITE, MPA_READY_WRITE) |
			       flag(ord & ORD_READY_READ, MPA_READY_READ);
	hello->private_len -= ENHANCED_LEN;
	hello->private_data += ENHANCED_LEN;
}

static u8 preferred(u8 signals)
{
	return signals & -signals;
}

/* A deeper IRD costs nothing here, so it rises to meet the peer's ORD. */
static void settle(const struct mpa_hello *ours, const struct mpa_hello *theirs,
		   struct mpa_terms *terms)
{
	*terms = (struct mpa_terms) {
		.initiator = theirs->is_reply,
		.crc = ours->crc || theirs->crc,
		.markers_in = ours->markers,
		.markers_out = theirs->markers,
		.ird = ours->ird,
		.ord = min(ours->ord, theirs->ird),
	};
	if (theirs->ord != MPA_DEPTH_UNSAID)
		terms->ird = clamp_t(u16, theirs->ord, ours->ird, MPA_MAX_DEPTH);
}

void mpa_answer(const struct mpa_hello *request, struct mpa_hello *reply, struct mpa_terms *terms)
{
	settle(reply, request, terms);
	/* If nothing is offered, naming a signal leaves it to the initiator to give up. */
	if (request->peer_to_peer)
		terms->ready = preferred(request->ready ?: MPA_READY_ANY);

	reply->is_reply = true;
	reply->revision = request->revision;
	reply->enhanced = request->enhanced;
	reply->peer_to_peer = request->peer_to_peer;
	reply->ready = terms->ready;
	reply->crc = terms->crc;
	reply->ird = request->ord == MPA_DEPTH_UNSAID ? MPA_DEPTH_UNSAID : terms->ird;
	reply->ord = request->ird == MPA_DEPTH_UNSAID ? MPA_DEPTH_UNSAID : terms->ord;
}

int mpa_conclude(const struct mpa_hello *request, const struct mpa_hello *reply,
		 struct mpa_terms *terms)
{
	settle(request, reply, terms);
	if (reply->ord != MPA_DEPTH_UNSAID && reply->ord > terms->ird)
		return FAULT_IRD;
	if (!reply->enhanced || !(request->peer_to_peer || reply->peer_to_peer))
		return 0;
	terms->ready = preferred(request->ready & reply->ready);
	return terms->ready ? 0 : FAULT_READY;
}
