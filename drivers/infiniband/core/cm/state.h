/* SPDX-License-Identifier: GPL-2.0 */
/* The state machine of an ID: where each call, message and timeout leads from each state. */
#ifndef CM_STATE_H
#define CM_STATE_H

#include <rdma/ib_cm.h>

#define CM_STATES	(IB_CM_SIDR_REQ_RCVD + 1)

enum cm_input {
	/* Calls from the consumer. */
	CM_LISTEN,
	CM_SEND_REQ,
	CM_SEND_MRA,
	CM_SEND_REJ,
	CM_SEND_REP,
	CM_SEND_RTU,
	CM_SEND_DREQ,
	CM_SEND_DREP,
	CM_SEND_SIDR_REQ,
	CM_SEND_SIDR_REP,
	CM_DATA_ARRIVED,	/* the QP heard from the peer before its RTU */
	CM_DESTROY,
	/* Messages from the peer. */
	CM_GOT_REQ,
	CM_GOT_MRA_OF_REQ,
	CM_GOT_MRA_OF_REP,
	CM_GOT_REJ,
	CM_GOT_STALE_REJ,
	CM_GOT_REP,
	CM_GOT_RTU,
	CM_GOT_DREQ,
	CM_GOT_DREP,
	CM_GOT_SIDR_REQ,
	CM_GOT_SIDR_REP,
	/* The last retry went unanswered, or time-wait is over. */
	CM_TIME_UP,
	CM_INPUTS,
};

struct cm_conn;

int cm_next_state(enum ib_cm_state state, enum cm_input input);
bool cm_allows(const struct cm_conn *conn, enum cm_input input);
bool cm_transition(struct cm_conn *conn, enum cm_input input);

#endif
