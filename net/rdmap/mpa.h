/* SPDX-License-Identifier: GPL-2.0 */
/* MPA (RFC 5044, 6581): the handshake, and frames in a byte stream. It knows no socket. */
#ifndef RDMAP_MPA_H
#define RDMAP_MPA_H

#include <linux/bvec.h>
#include <linux/mm_types.h>
#include <linux/sizes.h>

#include "fault.h"

#define MPA_HELLO_HEADER	20
#define MPA_HELLO_MAX		(MPA_HELLO_HEADER + 512)
/* The most that this end accepts as IRD or ORD. */
#define MPA_MAX_DEPTH		128
/* In place of an IRD or ORD: the applications settle it. */
#define MPA_DEPTH_UNSAID	0x3fff

/* The empty message that ends a peer-to-peer handshake, in order of preference. */
enum {
	MPA_READY_WRITE	= 1,
	MPA_READY_READ	= 2,
	MPA_READY_SEND	= 4,
	MPA_READY_ANY	= 7,
};

/* A request or a reply. Without @enhanced, the depths decode as MPA_DEPTH_UNSAID. */
struct mpa_hello {
	bool is_reply;
	bool markers;		/* its sender wants to receive them */
	bool crc;
	bool reject;
	bool enhanced;
	bool peer_to_peer;
	u8 revision;
	u8 ready;
	u16 ird, ord;
	u16 private_len;
	const void *private_data;
};

/* What a handshake has settled, as one end sees it. */
struct mpa_terms {
	bool initiator;
	bool crc;
	bool markers_in, markers_out;
	u8 ready;		/* one signal, or none */
	u16 ird, ord;
};

size_t mpa_hello_encode(u8 *out, const struct mpa_hello *hello);
/* From the first MPA_HELLO_HEADER bytes: the whole size, or -EPROTO. */
int mpa_hello_size(const u8 *in, bool is_reply);
/* Takes what mpa_hello_size() has passed. The private data stays in @in. */
void mpa_hello_decode(const u8 *in, struct mpa_hello *hello);
/* Turns the responder's wishes in @reply into its answer. */
void mpa_answer(const struct mpa_hello *request, struct mpa_hello *reply, struct mpa_terms *terms);
/* The initiator's side. After a fault, @terms are still good for sending the Terminate. */
int mpa_conclude(const struct mpa_hello *request, const struct mpa_hello *reply,
		 struct mpa_terms *terms);

#define MPA_MIN_ULPDU		128
#define MPA_MAX_ULPDU		64768
#define MPA_BATCH_PIECES	16
#define MPA_BATCH_BYTES		SZ_128K

/*
 * Frames are built in pages of their own, which TCP then takes by reference. That
 * is the only copy, and nothing can change a frame after its CRC is computed.
 */
struct mpa_tx {
	bool crc, markers;
	bool aligned;		/* each piece is one frame, which fits one TCP segment */
	u32 max_ulpdu;
	struct page_frag page;
	u64 built, sent;	/* positions in the stream */
	u32 first, count;	/* the unsent pieces; each holds its page */
	struct bio_vec pieces[MPA_BATCH_PIECES];
};

void mpa_tx_init(struct mpa_tx *tx, const struct mpa_terms *terms, bool aligned);
void mpa_tx_free(struct mpa_tx *tx);
void mpa_tx_set_mss(struct mpa_tx *tx, u32 mss);
/*
 * Room for a ULPDU, or NULL. It may lower *@len, but not below MPA_MIN_ULPDU. A frame
 * that is begun and never ended leaves no trace. The batch must have a free piece.
 */
u8 *mpa_tx_begin(struct mpa_tx *tx, u32 *len);
void mpa_tx_end(struct mpa_tx *tx, u32 len);
void mpa_tx_sent(struct mpa_tx *tx, size_t bytes);

/* The last piece is kept for a Terminate. */
static inline bool mpa_tx_full(const struct mpa_tx *tx)
{
	return tx->count >= MPA_BATCH_PIECES - 1 || tx->built - tx->sent >= MPA_BATCH_BYTES;
}

struct mpa_bytes {
	const u8 *data;
	size_t len;
};

static inline void mpa_bytes_skip(struct mpa_bytes *bytes, size_t count)
{
	bytes->data += count;
	bytes->len -= count;
}

/*
 * @deliver gets each ULPDU of @ulpdu_len bytes, in one or more parts. It takes the whole
 * part and returns 0, or returns a fault, or leaves at least a byte and returns -EAGAIN.
 * With CRC or markers, it gets nothing of a frame until all of that has been checked.
 */
struct mpa_rx {
	int (*deliver)(struct mpa_rx *rx, struct mpa_bytes *part);
	bool crc, markers;
	u32 position;		/* of the frame, in the stream */
	u32 ulpdu_len, wire_len;
	u32 got;		/* of @wire_len */
	u8 length_field[2];
	u8 *held;		/* the frame, if it must be checked */
	struct mpa_bytes undelivered;
};

int mpa_rx_init(struct mpa_rx *rx, const struct mpa_terms *terms,
		int (*deliver)(struct mpa_rx *rx, struct mpa_bytes *part));
void mpa_rx_free(struct mpa_rx *rx);
/* Returns as @deliver does. After -EAGAIN, call again with what is left, even if nothing. */
int mpa_receive(struct mpa_rx *rx, struct mpa_bytes *in);

#endif
