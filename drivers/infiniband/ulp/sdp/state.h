/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A socket's states are TCP's, so that the kernel's stream helpers understand
 * them, and DisConn stands for FIN. There is no SYN_RECV, since a request is
 * answered at once, and no TIME_WAIT, which the CM sees to.
 */
#ifndef SDP_STATE_H
#define SDP_STATE_H

#include <linux/types.h>
#include <net/tcp_states.h>

enum sdp_input {
	SDP_LISTEN,
	SDP_CONNECT,
	SDP_GREETED,		/* we have the peer's Hello or HelloAck */
	SDP_SHUT_DOWN,		/* the program will send no more */
	SDP_DISCONN_DELIVERED,
	SDP_GOT_DISCONN,
	SDP_END,		/* from any state, for better or worse */
	SDP_INPUTS
};

/* Returns 0 if @state has no use for @input. */
u8 sdp_state_after(u8 state, enum sdp_input input);

const char *sdp_state_name(u8 state);

#endif
