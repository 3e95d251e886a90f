/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A queue pair. A card model embeds one, decides which transitions are legal,
 * fills in the attributes and calls qp_set_state(). The engine itself moves a
 * QP to QP_SQE or QP_ERROR, so qp->state is the only truth.
 */
#ifndef IBEMU_QP_H
#define IBEMU_QP_H

#include "transport/adapter.h"

#define QP_MAX_IN_FLIGHT 64	/* requests sent and not yet acknowledged */
#define QP_MAX_READS 128	/* Reads and atomics, in either role */

enum qp_type {
	QP_RC,
	QP_UC,
	QP_UD,
	QP_SMI,			/* QP0: receives like UD, sends OP_RAW_PACKET or like UD */
	QP_GSI,			/* QP1: the same, and admits any P_Key of the port */
};

enum qp_state {
	QP_RESET,
	QP_INIT,
	QP_RTR,
	QP_RTS,
	QP_SQD,
	QP_SQE,
	QP_ERROR,
};

/* The card may change these between calls. No value can harm the engine. */
struct qp_attributes {
	enum qp_type type;	/* only in QP_RESET */
	u32 qpn;		/* ignored for QP_SMI and QP_GSI */
	u8 port;
	u16 pkey_index;
	u32 qkey;		/* ignored for QP_SMI and QP_GSI */
	bool has_srq;
	bool notify_drained;
	u32 access;		/* ACCESS_REMOTE_* */

	/* RC and UC */
	struct address path;
	u32 remote_qpn;
	enum mtu mtu;

	/* RC; timers and counts in the specification's encodings */
	u8 ack_timeout;
	u8 retry_count;
	u8 rnr_retry;
	u8 min_rnr_timer;
	u16 initiator_depth;	/* counts, not logarithms; 0 acts as 1 */
	u16 responder_resources;
};

struct requester;
struct responder;

struct qp {
	struct adapter *adapter;
	struct qp_attributes attr;
	enum qp_state state;	/* read-only for the card */
	bool of_process;	/* so what its queues hold is no driver's mistake */

	/* The card sets these before the state named, and may read them at any time. */
	u32 expected_psn;	/* QP_RTR */
	u32 next_psn;		/* the first QP_RTS */
	u32 send_index;		/* leaving QP_RESET; the next entry never yet started */

	/* The engine's own. */
	bool draining;		/* QP_SQD with requests in flight; the card may read it */
	bool doomed;
	bool doorbell;		/* rung, and the send queue not seen empty since */
	struct requester *requester;
	struct responder *responder;
	struct work work;
	struct timer flush_timer;
	u64 flush_interval;
};

/* Leaves @qp zeroed and in QP_RESET, where it holds nothing and may be freed. */
void qp_init(struct qp *qp, struct adapter *adapter);

/*
 * Any state may follow any other, or itself. QP_RESET drops all work silently
 * and keeps attr. QP_ERROR flushes both queues before it returns, and goes on
 * flushing what is posted later, even receives that ring no doorbell.
 */
void qp_set_state(struct qp *qp, enum qp_state state);

/* The send doorbell: soon, entries are fetched until there are no more. */
void qp_kick(struct qp *qp);

/* Soon, moves @qp to QP_ERROR and raises QP_EVENT_FATAL. Any op may call it. */
void qp_fail_soon(struct qp *qp);

/* For shape_datagram. STATUS_LOCAL_LENGTH if @length exceeds the port's MTU. */
enum status qp_send_datagram(struct qp *qp, const struct send_request *request,
			     const u8 *payload, u32 length);

#endif
