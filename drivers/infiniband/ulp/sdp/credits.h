/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Flow control. Every message takes one of the receiver's posted buffers, and
 * tells how many its sender has posted. The last two credits are not for data,
 * so that control messages and new credits can always get through.
 */
#ifndef SDP_CREDITS_H
#define SDP_CREDITS_H

#include "wire.h"

/* How many credits a sender must hold for each kind of message. */
enum sdp_need {
	SDP_NEED_UPDATE		= 1,
	SDP_NEED_CONTROL	= 2,
	SDP_NEED_DATA		= 3,
};

enum sdp_update {
	SDP_UPDATE_NO,
	SDP_UPDATE_NOW,
	SDP_UPDATE_LATER,	/* at once, two full receivers would trade updates for ever */
};

/* Sequence numbers wrap. */
struct sdp_credits {
	u32 sent;	/* our last message */
	u32 acked;	/* the last that the peer has seen */
	u32 limit;	/* the last that it has a buffer for */
	u32 received;	/* the peer's last message */
	u32 granted;	/* the last that we have told it of a buffer for */
	u16 posted;
	bool earned;	/* since we last sent, more than an update has given up its buffer */
};

static inline bool sdp_credits_allow(const struct sdp_credits *credits, enum sdp_need need)
{
	return credits->limit - credits->sent >= need;
}

/* Whether the peer can send no more data until a buffer is posted again. */
static inline bool sdp_credits_exhausted(const struct sdp_credits *credits)
{
	return credits->posted < SDP_NEED_DATA;
}

/* The counts are those of the two greetings. */
void sdp_credits_init(struct sdp_credits *credits, u16 ours, u16 theirs);

/* Spends a credit, and fills in the message's counts. */
void sdp_credits_send(struct sdp_credits *credits, struct sdp_msg *msg);

/* Returns NULL, or which rule the peer broke; nothing changes then. */
const char *sdp_credits_receive(struct sdp_credits *credits, const struct sdp_msg *msg);

/* A buffer is posted again. @was_update: it held a Data message without data. */
void sdp_credits_repost(struct sdp_credits *credits, bool was_update);

/* Whether to send a message only for the credits that it grants. */
enum sdp_update sdp_credits_update(const struct sdp_credits *credits);

#endif
