/* SPDX-License-Identifier: GPL-2.0 */
/* The life of a target, as a function from state and event to state. */
#ifndef SRP_STATE_H
#define SRP_STATE_H

#include <linux/types.h>

enum srp_state {
	SRP_STATE_NEW,		/* logging in; there is no SCSI host yet */
	SRP_STATE_LIVE,		/* the channels in use were logged in */
	SRP_STATE_LOST,		/* none is; scsi_transport_srp sets the pace */
	SRP_STATE_RECONNECTING,	/* logging in again */
	SRP_STATE_REMOVING,	/* for good; channels last until the host has gone */
	SRP_STATE_COUNT
};

enum srp_event {
	SRP_EVENT_LOGGED_IN,
	SRP_EVENT_LOGIN_FAILED,
	SRP_EVENT_CHANNEL_FAILED,
	SRP_EVENT_RECONNECT,
	SRP_EVENT_REMOVE,
	SRP_EVENT_COUNT
};

/* Returns false, and leaves @state alone, if the event means nothing in it. */
bool srp_state_advance(enum srp_state *state, enum srp_event event);

#endif
