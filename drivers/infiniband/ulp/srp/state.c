// SPDX-License-Identifier: GPL-2.0
/* The target's state machine. */
#include "state.h"

/* Nothing leads back to NEW, so its zero can stand for a refusal. */
static const u8 transitions[SRP_STATE_COUNT][SRP_EVENT_COUNT] = {
	[SRP_STATE_NEW] = {
		[SRP_EVENT_LOGGED_IN]		= SRP_STATE_LIVE,
		[SRP_EVENT_REMOVE]		= SRP_STATE_REMOVING,
	},
	[SRP_STATE_LIVE] = {
		[SRP_EVENT_CHANNEL_FAILED]	= SRP_STATE_LOST,
		[SRP_EVENT_REMOVE]		= SRP_STATE_REMOVING,
	},
	[SRP_STATE_LOST] = {
		[SRP_EVENT_RECONNECT]		= SRP_STATE_RECONNECTING,
		[SRP_EVENT_REMOVE]		= SRP_STATE_REMOVING,
	},
	[SRP_STATE_RECONNECTING] = {
		[SRP_EVENT_LOGGED_IN]		= SRP_STATE_LIVE,
		[SRP_EVENT_LOGIN_FAILED]	= SRP_STATE_LOST,
		[SRP_EVENT_REMOVE]		= SRP_STATE_REMOVING,
	},
};

bool srp_state_advance(enum srp_state *state, enum srp_event event)
{
	enum srp_state next = transitions[*state][event];

	if (next == SRP_STATE_NEW)
		return false;
	*state = next;
	return true;
}
