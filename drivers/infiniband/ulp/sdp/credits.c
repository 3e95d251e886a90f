// SPDX-License-Identifier: GPL-2.0
/* Counts credits in both directions. */
#include "credits.h"

void sdp_credits_init(struct sdp_credits *credits, u16 ours, u16 theirs)
{
	*credits = (struct sdp_credits){ .limit = theirs, .granted = ours, .posted = ours };
}

void sdp_credits_send(struct sdp_credits *credits, struct sdp_msg *msg)
{
	msg->seq = ++credits->sent;
	msg->ack = credits->received;
	msg->bufs = credits->posted;
	credits->granted = credits->received + credits->posted;
	credits->earned = false;
}

static u32 peer_credits(const struct sdp_credits *credits)
{
	return credits->granted - credits->received;
}

const char *sdp_credits_receive(struct sdp_credits *credits, const struct sdp_msg *msg)
{
	u32 limit = msg->ack + msg->bufs;

	if (msg->seq != credits->received + 1)
		return "a message is out of sequence";
	if (msg->ack - credits->acked > credits->sent - credits->acked)
		return "a message acknowledges the wrong one";
	if (peer_credits(credits) < (sdp_msg_has_data(msg) ? SDP_NEED_DATA : SDP_NEED_UPDATE))
		return "a message was sent without credit";

	credits->received++;
	credits->posted--;
	credits->acked = msg->ack;
	/* A posted buffer cannot be taken back. */
	if ((s32)(limit - credits->limit) > 0)
		credits->limit = limit;
	return NULL;
}

void sdp_credits_repost(struct sdp_credits *credits, bool was_update)
{
	credits->posted++;
	credits->earned |= !was_update;
}

enum sdp_update sdp_credits_update(const struct sdp_credits *credits)
{
	u32 held = peer_credits(credits);
	u32 gain = credits->posted - held;

	if (!gain || !sdp_credits_allow(credits, SDP_NEED_UPDATE))
		return SDP_UPDATE_NO;
	if (held >= SDP_NEED_DATA)
		return gain > held / 2 ? SDP_UPDATE_NOW : SDP_UPDATE_NO;
	return gain > 1 || credits->earned ? SDP_UPDATE_NOW : SDP_UPDATE_LATER;
}
