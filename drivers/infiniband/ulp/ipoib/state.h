/* SPDX-License-Identifier: GPL-2.0 */
/* The states of a link and the rule for moving between them. link.c acts on it. */
#ifndef IPOIB_STATE_H
#define IPOIB_STATE_H

#include <linux/types.h>

/**
 * enum ipoib_state - how far a link has come
 * @IPOIB_CLOSED: The interface is down.
 * @IPOIB_WAITING: It is up, and holds nothing: the port is not ready.
 * @IPOIB_JOINING: The broadcast group, which defines the link, is being joined.
 * @IPOIB_RUNNING: The queue pair works and the carrier is on.
 */
enum ipoib_state {
	IPOIB_CLOSED,
	IPOIB_WAITING,
	IPOIB_JOINING,
	IPOIB_RUNNING,
};

/**
 * struct ipoib_facts - what decides the state
 * @open: The administrator wants the interface up.
 * @port_ready: The port is Active and has a GID and the link's P_Key.
 * @joined: The broadcast group's parameters are known. They stay known while
 *	the subnet manager is merely away.
 * @outdated: What was built since WAITING no longer fits the port or the
 *	group, or has failed. Reaching WAITING clears it.
 */
struct ipoib_facts {
	bool open;
	bool port_ready;
	bool joined;
	bool outdated;
};

/* One step towards the state that the facts call for; @state itself if there. */
static inline enum ipoib_state ipoib_state_next(enum ipoib_state state,
						const struct ipoib_facts *facts)
{
	bool sound = facts->open && facts->port_ready && !facts->outdated;

	switch (state) {
	case IPOIB_CLOSED:
		return facts->open ? IPOIB_WAITING : IPOIB_CLOSED;
	case IPOIB_WAITING:
		if (!facts->open)
			return IPOIB_CLOSED;
		return facts->port_ready ? IPOIB_JOINING : IPOIB_WAITING;
	case IPOIB_JOINING:
		if (!sound)
			return IPOIB_WAITING;
		return facts->joined ? IPOIB_RUNNING : IPOIB_JOINING;
	case IPOIB_RUNNING:
		return sound && facts->joined ? IPOIB_RUNNING : IPOIB_WAITING;
	}
	return state;
}

#endif
