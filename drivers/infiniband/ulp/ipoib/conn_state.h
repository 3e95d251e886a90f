/* SPDX-License-Identifier: GPL-2.0 */
/* The states of a connection and the rule for moving between them. conn.c acts on it. */
#ifndef IPOIB_CONN_STATE_H
#define IPOIB_CONN_STATE_H

#include <linux/bits.h>

/**
 * enum ipoib_conn_state - how far a connection has come; it never goes back
 * @IPOIB_CONN_NEW: A packet or a peer wants it. It has no queue pair.
 * @IPOIB_CONN_ASKING: Our request is out. The queue pair is in Reset.
 * @IPOIB_CONN_OPEN: It carries packets.
 * @IPOIB_CONN_FLUSHING: It is over, but may still take from the shared ring.
 * @IPOIB_CONN_DRAINING: What it took may still be in the completion queue.
 *	To destroy the queue pair now would lose those slots for good.
 * @IPOIB_CONN_RESTING: It holds nothing. While senders find it, they make no other.
 * @IPOIB_CONN_GONE: It is freed.
 */
enum ipoib_conn_state {
	IPOIB_CONN_NEW,
	IPOIB_CONN_ASKING,
	IPOIB_CONN_OPEN,
	IPOIB_CONN_FLUSHING,
	IPOIB_CONN_DRAINING,
	IPOIB_CONN_RESTING,
	IPOIB_CONN_GONE,
};

/**
 * enum ipoib_conn_fact - what decides the state; none is ever taken back
 * @IPOIB_CONN_PASSIVE: The peer asked for it. We send nothing on it.
 * @IPOIB_CONN_REPLIED: The peer has accepted our request.
 * @IPOIB_CONN_FAILED: It cannot be made, or the peer has ended it.
 * @IPOIB_CONN_REFUSED: With FAILED: to try again soon would be of no use.
 * @IPOIB_CONN_DROPPED: We have no more use for it, and senders do not find it.
 * @IPOIB_CONN_FLUSHED: The queue pair takes no more from the shared ring.
 * @IPOIB_CONN_DRAINED: The poll has seen all that it took.
 */
enum ipoib_conn_fact {
	IPOIB_CONN_PASSIVE	= BIT(0),
	IPOIB_CONN_REPLIED	= BIT(1),
	IPOIB_CONN_FAILED	= BIT(2),
	IPOIB_CONN_REFUSED	= BIT(3),
	IPOIB_CONN_DROPPED	= BIT(4),
	IPOIB_CONN_FLUSHED	= BIT(5),
	IPOIB_CONN_DRAINED	= BIT(6),
};

/* One step towards the state that the facts call for; @state itself if there. */
static inline enum ipoib_conn_state ipoib_conn_next(enum ipoib_conn_state state,
						    unsigned int facts)
{
	bool over = facts & (IPOIB_CONN_FAILED | IPOIB_CONN_DROPPED | IPOIB_CONN_FLUSHED);

	switch (state) {
	case IPOIB_CONN_NEW:
		if (over)
			return IPOIB_CONN_RESTING;
		return facts & IPOIB_CONN_PASSIVE ? IPOIB_CONN_OPEN : IPOIB_CONN_ASKING;
	case IPOIB_CONN_ASKING:
		if (over)
			return IPOIB_CONN_RESTING;
		return facts & IPOIB_CONN_REPLIED ? IPOIB_CONN_OPEN : state;
	case IPOIB_CONN_OPEN:
		return over ? IPOIB_CONN_FLUSHING : state;
	case IPOIB_CONN_FLUSHING:
		return facts & IPOIB_CONN_FLUSHED ? IPOIB_CONN_DRAINING : state;
	case IPOIB_CONN_DRAINING:
		return facts & IPOIB_CONN_DRAINED ? IPOIB_CONN_RESTING : state;
	case IPOIB_CONN_RESTING:
		return facts & (IPOIB_CONN_PASSIVE | IPOIB_CONN_DROPPED) ? IPOIB_CONN_GONE : state;
	case IPOIB_CONN_GONE:
		break;
	}
	return state;
}

#endif
