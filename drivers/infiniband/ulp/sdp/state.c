// SPDX-License-Identifier: GPL-2.0
/* The state machine. */
#include "state.h"

static const struct {
	const char *name;
	u8 after[SDP_INPUTS];
} states[TCP_MAX_STATES] = {
	[TCP_CLOSE] = { "CLOSE", {
		[SDP_LISTEN]		= TCP_LISTEN,
		[SDP_CONNECT]		= TCP_SYN_SENT,
		[SDP_GREETED]		= TCP_ESTABLISHED,
	} },
	[TCP_LISTEN] = { "LISTEN" },
	[TCP_SYN_SENT] = { "SYN_SENT", {
		[SDP_GREETED]		= TCP_ESTABLISHED,
	} },
	[TCP_ESTABLISHED] = { "ESTABLISHED", {
		[SDP_SHUT_DOWN]		= TCP_FIN_WAIT1,
		[SDP_GOT_DISCONN]	= TCP_CLOSE_WAIT,
	} },
	[TCP_FIN_WAIT1] = { "FIN_WAIT1", {
		[SDP_DISCONN_DELIVERED]	= TCP_FIN_WAIT2,
		[SDP_GOT_DISCONN]	= TCP_CLOSING,
	} },
	[TCP_FIN_WAIT2] = { "FIN_WAIT2", {
		[SDP_GOT_DISCONN]	= TCP_CLOSE,
	} },
	[TCP_CLOSING] = { "CLOSING", {
		[SDP_DISCONN_DELIVERED]	= TCP_CLOSE,
	} },
	[TCP_CLOSE_WAIT] = { "CLOSE_WAIT", {
		[SDP_SHUT_DOWN]		= TCP_LAST_ACK,
	} },
	/* The side whose DisConn came first ends the connection, so this one waits. */
	[TCP_LAST_ACK] = { "LAST_ACK" },
};

u8 sdp_state_after(u8 state, enum sdp_input input)
{
	if (input == SDP_END)
		return state == TCP_CLOSE ? 0 : TCP_CLOSE;
	return states[state].after[input];
}

const char *sdp_state_name(u8 state)
{
	return states[state].name;
}
