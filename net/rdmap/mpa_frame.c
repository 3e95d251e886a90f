// SPDX-License-Identifier: GPL-2.0
/* MPA's frames: length, ULPDU, padding and CRC, with a marker every 512 bytes if agreed. */
#include <linux/crc32c.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/unaligned.h>
#include <net/sock.h>

#include "mpa.h"

#define LENGTH_LEN	2
#define CRC_LEN		4
#define MARKER_LEN	4
#define MARKER_PERIOD	512
#define MARKER_GAP	(MARKER_PERIOD - MARKER_LEN)

/* The longest frame that a length field can announce. */
#define HELD_LEN	(SZ_64K + SZ_1K)

static u32 unmarked_len(u32 ulpdu_len)
{
	return ALIGN(LENGTH_LEN + ulpdu_len, 4) + CRC_LEN;
}

/* How far into a frame at @position its first marker would be. */
static u32 first_marker(u32 position)
{
	return -position % MARKER_PERIOD;
}

static u32 marker_count(u32 position, u32 unmarked)
{
	u32 first = first_marker(position);

	return first < unmarked ? DIV_ROUND_UP(unmarked - first, MARKER_GAP) : 0;
}

/* A marker points back to the length field; one in front of that holds 0. */
static u16 marker_value(u32 first, u32 at)
{
	return first || !at ? at : at - MARKER_LEN;
}

static u32 frame_crc(const u8 *frame, u32 wire_len)
{
	return ~crc32c(~0, frame, wire_len - CRC_LEN);
}

/* The longest ULPDU whose frame fits @room, wherever the markers fall. */
static u32 ulpdu_fitting(u32 room, bool markers)
{
	if (markers)
		room -= MARKER_LEN * DIV_ROUND_UP(room, MARKER_PERIOD);
	return ALIGN_DOWN(room, 4) - LENGTH_LEN - CRC_LEN;
}

void mpa_tx_init(struct mpa_tx *tx, const struct mpa_terms *terms, bool aligned)
{
	*tx = (struct mpa_tx) {
		.crc = terms->crc,
		.markers = terms->markers_out,
		/* Only a peer that looks for frames in single segments asks for markers. */
		.aligned = aligned || terms->markers_out,
		.max_ulpdu = MPA_MAX_ULPDU,
	};
}

void mpa_tx_free(struct mpa_tx *tx)
{
	mpa_tx_sent(tx, tx->built - tx->sent);
	if (tx->page.page)
		put_page(tx->page.page);
}

void mpa_tx_set_mss(struct mpa_tx *tx, u32 mss)
{
	tx->max_ulpdu = clamp(ulpdu_fitting(max(mss, MPA_MIN_ULPDU), tx->markers),
			      MPA_MIN_ULPDU, MPA_MAX_ULPDU);
}

static u8 *open_frame(const struct mpa_tx *tx)
{
	return page_address(tx->page.page) + tx->page.offset;
}

u8 *mpa_tx_begin(struct mpa_tx *tx, u32 *len)
{
	u32 wanted = min(*len, tx->max_ulpdu);
	u32 room = unmarked_len(wanted);

	if (tx->markers)
		room += MARKER_LEN * DIV_ROUND_UP(room, MARKER_GAP);
	if (!skb_page_frag_refill(min_t(u32, room, PAGE_SIZE), &tx->page, GFP_NOIO))
		return NULL;
	*len = min(wanted, ulpdu_fitting(tx->page.size - tx->page.offset, tx->markers));
	return open_frame(tx) + LENGTH_LEN;
}

/* Spreads the frame out, from its end. Returns the new length. */
static noinline u32 insert_markers(u8 *frame, u32 position, u32 unmarked)
{
	u32 count = marker_count(position, unmarked), first = first_marker(position);
	u32 end = unmarked;

	for (u32 i = count; i--;) {
		u32 from = first + i * MARKER_GAP, at = first + i * MARKER_PERIOD;

		memmove(frame + at + MARKER_LEN, frame + from, end - from);
		put_unaligned_be32(marker_value(first, at), frame + at);
		end = from;
	}
	return unmarked + count * MARKER_LEN;
}

static void add_to_batch(struct mpa_tx *tx, u32 wire_len)
{
	struct bio_vec *last = tx->count ? &tx->pieces[tx->count - 1] : NULL;

	if (last && !tx->aligned && last->bv_page == tx->page.page) {
		last->bv_len += wire_len;
	} else {
		get_page(tx->page.page);
		bvec_set_page(&tx->pieces[tx->count++], tx->page.page, wire_len, tx->page.offset);
	}
	tx->page.offset += wire_len;
	tx->built += wire_len;
}

void mpa_tx_end(struct mpa_tx *tx, u32 len)
{
	u32 wire_len = unmarked_len(len);
	u8 *frame = open_frame(tx);

	put_unaligned_be16(len, frame);
	/* Two words that overlap clear the padding and the CRC's field. */
	put_unaligned_le32(0, frame + LENGTH_LEN + len);
	put_unaligned_le32(0, frame + wire_len - CRC_LEN);
	if (tx->markers)
		wire_len = insert_markers(frame, tx->built, wire_len);
	if (tx->crc)
		put_unaligned_le32(frame_crc(frame, wire_len), frame + wire_len - CRC_LEN);
	add_to_batch(tx, wire_len);
}

void mpa_tx_sent(struct mpa_tx *tx, size_t bytes)
{
	tx->sent += bytes;
	while (bytes) {
		struct bio_vec *piece = &tx->pieces[tx->first];

		if (bytes < piece->bv_len) {
			piece->bv_offset += bytes;
			piece->bv_len -= bytes;
			return;
		}
		bytes -= piece->bv_len;
		put_page(piece->bv_page);
		tx->first++;
	}
	if (tx->first == tx->count) {
		tx->first = 0;
		tx->count = 0;
	}
}

int mpa_rx_init(struct mpa_rx *rx, const struct mpa_terms *terms,
		int (*deliver)(struct mpa_rx *rx, struct mpa_bytes *part))
{
	*rx = (struct mpa_rx) {
		.deliver = deliver,
		.crc = terms->crc,
		.markers = terms->markers_in,
	};
	if (!rx->crc && !rx->markers)
		return 0;
	rx->held = kvmalloc(HELD_LEN, GFP_KERNEL);
	return rx->held ? 0 : -ENOMEM;
}

void mpa_rx_free(struct mpa_rx *rx)
{
	kvfree(rx->held);
}

/* Returns whether @buffer now has the frame's first @wanted bytes. */
static bool gather(struct mpa_rx *rx, u8 *buffer, u32 wanted, struct mpa_bytes *in)
{
	size_t count = min_t(size_t, wanted - rx->got, in->len);

	memcpy(buffer + rx->got, in->data, count);
	mpa_bytes_skip(in, count);
	rx->got += count;
	return rx->got == wanted;
}

static int start_frame(struct mpa_rx *rx, const u8 *length_field)
{
	rx->ulpdu_len = get_unaligned_be16(length_field);
	rx->wire_len = unmarked_len(rx->ulpdu_len);
	if (rx->markers)
		rx->wire_len += MARKER_LEN * marker_count(rx->position, rx->wire_len);
	return rx->ulpdu_len ? 0 : FAULT_FRAMING;
}

/* Each of these three takes what @in has of its part of the frame. */
static int take_length(struct mpa_rx *rx, struct mpa_bytes *in)
{
	const u8 *field = in->data;

	if (unlikely(rx->got || in->len < LENGTH_LEN))
		return gather(rx, rx->length_field, LENGTH_LEN, in) ?
		       start_frame(rx, rx->length_field) : 0;
	mpa_bytes_skip(in, LENGTH_LEN);
	rx->got = LENGTH_LEN;
	return start_frame(rx, field);
}

static int take_ulpdu(struct mpa_rx *rx, struct mpa_bytes *in)
{
	u32 left = LENGTH_LEN + rx->ulpdu_len - rx->got;
	struct mpa_bytes part = { in->data, min_t(size_t, in->len, left) };
	int err = rx->deliver(rx, &part);

	rx->got += part.data - in->data;
	mpa_bytes_skip(in, part.data - in->data);
	return err;
}

static void take_trailer(struct mpa_rx *rx, struct mpa_bytes *in)
{
	u32 left = rx->wire_len - rx->got, count = min_t(size_t, in->len, left);

	mpa_bytes_skip(in, count);
	rx->got = count == left ? 0 : rx->got + count;
}

static int receive_unchecked(struct mpa_rx *rx, struct mpa_bytes *in)
{
	int err = rx->got < LENGTH_LEN ? take_length(rx, in) : 0;

	if (!err && in->len && rx->got < LENGTH_LEN + rx->ulpdu_len)
		err = take_ulpdu(rx, in);
	if (!err && in->len)
		take_trailer(rx, in);
	return err;
}

static int remove_markers(u8 *frame, u32 position, u32 wire_len)
{
	u32 first = first_marker(position);

	for (u32 at = first, to = first; at < wire_len; at += MARKER_PERIOD, to += MARKER_GAP) {
		/* The upper half and the two lowest bits are reserved. */
		if ((get_unaligned_be32(frame + at) & 0xfffc) != marker_value(first, at))
			return FAULT_FRAMING;
		memmove(frame + to, frame + at + MARKER_LEN,
			min(MARKER_GAP, wire_len - at - MARKER_LEN));
	}
	return 0;
}

static noinline int receive_checked(struct mpa_rx *rx, struct mpa_bytes *in)
{
	u32 lead = rx->markers && !first_marker(rx->position) ? MARKER_LEN : 0;

	if (rx->got < lead + LENGTH_LEN)
		return gather(rx, rx->held, lead + LENGTH_LEN, in) ?
		       start_frame(rx, rx->held + lead) : 0;
	if (!gather(rx, rx->held, rx->wire_len, in))
		return 0;

	if (rx->crc && frame_crc(rx->held, rx->wire_len) !=
		       get_unaligned_le32(rx->held + rx->wire_len - CRC_LEN))
		return FAULT_CRC;
	if (rx->markers && remove_markers(rx->held, rx->position, rx->wire_len))
		return FAULT_FRAMING;
	rx->position += rx->wire_len;
	rx->got = 0;
	rx->undelivered = (struct mpa_bytes) { rx->held + LENGTH_LEN, rx->ulpdu_len };
	return rx->deliver(rx, &rx->undelivered);
}

int mpa_receive(struct mpa_rx *rx, struct mpa_bytes *in)
{
	int err = rx->undelivered.len ? rx->deliver(rx, &rx->undelivered) : 0;

	while (!err && in->len)
		err = rx->held ? receive_checked(rx, in) : receive_unchecked(rx, in);
	return err;
}
