// SPDX-License-Identifier: GPL-2.0
/* A connection's course: completions, timers, the peer's news, and the ways of ending. */
#include "link.h"

#define POLL_BATCH	8
#define POLL_BATCHES	8

static bool set_state(struct sdp_sock *ssk, enum sdp_input input)
{
	u8 next = sdp_state_after(ssk->sk.sk_state, input);

	if (!next)
		return false;
	/* poll() takes no lock, and must see all that led to the state. */
	smp_store_release(&ssk->sk.sk_state, next);
	return true;
}

/* Returns whether the state had a use for @input. */
bool sdp_conn_advance(struct sdp_sock *ssk, enum sdp_input input)
{
	if (ssk->link && sdp_state_after(ssk->sk.sk_state, input) == TCP_CLOSE) {
		sdp_conn_end(ssk, 0);
		return true;
	}
	if (!set_state(ssk, input))
		return false;
	ssk->sk.sk_state_change(&ssk->sk);
	return true;
}

/* Every connection ends here. @err is for the program, or 0. Queued bytes stay readable. */
void sdp_conn_end(struct sdp_sock *ssk, int err)
{
	struct sock *sk = &ssk->sk;

	if (!ssk->link)
		return;
	if (err)
		WRITE_ONCE(sk->sk_err, err);
	sdp_listen_drop(ssk);
	sdp_link_close(ssk->link);
	sdp_tx_purge(ssk);
	WRITE_ONCE(ssk->rx.offered, 0);
	WRITE_ONCE(ssk->rx.fetching, false);
	if (!(sk->sk_userlocks & SOCK_BINDPORT_LOCK) || sock_flag(sk, SOCK_DEAD))
		sdp_port_release(ssk);
	/* Pairs with sdp_poll(): whoever sees the hang-up sees the error. */
	smp_wmb();
	WRITE_ONCE(sk->sk_shutdown, SHUTDOWN_MASK);
	set_state(ssk, SDP_END);
	sk->sk_state_change(sk);
	if (err)
		sk_error_report(sk);
}

/* The same, and the peer is told so. */
void sdp_conn_abort(struct sdp_sock *ssk, int err)
{
	if (ssk->link)
		sdp_tx_abort(ssk->link);
	sdp_conn_end(ssk, err);
}

static int reset_error(const struct sdp_sock *ssk)
{
	u8 state = ssk->sk.sk_state;

	return state == TCP_SYN_SENT ? ECONNREFUSED : state == TCP_CLOSE_WAIT ? EPIPE : ECONNRESET;
}

void sdp_conn_reset_by_peer(struct sdp_sock *ssk)
{
	sdp_conn_end(ssk, reset_error(ssk));
}

void sdp_conn_violated(struct sdp_sock *ssk, const char *fault)
{
	sdp_count(ssk, SDP_PROTOCOL_ERRORS, 1);
	net_info_ratelimited("ib_sdp: reset the connection with [%pI6c]:%u: %s\n", &ssk->remote.ip,
			     ssk->remote.port, fault);
	sdp_conn_abort(ssk, reset_error(ssk));
}

/* The program will send no more. */
void sdp_conn_shut_down(struct sdp_sock *ssk)
{
	if (!sdp_conn_advance(ssk, SDP_SHUT_DOWN))
		return;
	ssk->link->owed.disconn = true;
	wake_up(&ssk->link->wait);
	sdp_push(ssk);
}

static bool both_shut_down(const struct sdp_sock *ssk)
{
	return sdp_in_state(ssk, TCPF_LAST_ACK | TCPF_CLOSING);
}

static void transport_failed(struct sdp_link *link, enum ib_wc_status status)
{
	struct sdp_sock *ssk = link->ssk;

	if (both_shut_down(ssk) && link->disconn_delivered) {
		sdp_conn_end(ssk, 0);
	} else if (status == IB_WC_RETRY_EXC_ERR) {
		sdp_handshake_forget(link);
		sdp_conn_end(ssk, ETIMEDOUT);
	} else {
		sdp_conn_reset_by_peer(ssk);
	}
}

/* Returns whether the queue may hold more. */
static bool handle_completions(struct sdp_link *link)
{
	struct ib_wc wcs[POLL_BATCH];
	int count = ib_poll_cq(link->cq, POLL_BATCH, wcs);

	for (int i = 0; i < count && !link->closed; i++) {
		if (likely(wcs[i].status == IB_WC_SUCCESS))
			wcs[i].wr_cqe->done(link->cq, &wcs[i]);
		else
			transport_failed(link, wcs[i].status);
	}
	return count == POLL_BATCH && !link->closed;
}

/* The queue holds less than one call's budget, so a call sees all that came before it. */
void sdp_conn_poll(struct sdp_link *link)
{
	struct sdp_sock *ssk = link->ssk;
	u64 before = ssk->rx.received + ssk->rx.offered;
	unsigned int batches = POLL_BATCHES;
	bool more;

	do
		more = handle_completions(link);
	while (more && batches--);
	sdp_tx_run(ssk);

	if (ssk->rx.received + ssk->rx.offered != before)
		ssk->sk.sk_data_ready(&ssk->sk);
	if (link->closed)
		return;
	/* Waiters join under the socket lock. */
	if (waitqueue_active(&link->wait))
		wake_up(&link->wait);
	if (more || ib_req_notify_cq(link->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0)
		irq_poll_sched(&link->poll);
}

/*
 * Whether nothing is lost if the peer leaves now. One that has closed its socket
 * does so when it tires of waiting, which is no error to a reader that lags.
 */
static bool may_part(const struct sdp_link *link)
{
	const struct sdp_sock *ssk = link->ssk;

	if (ssk->sk.sk_state == TCP_CLOSE_WAIT)
		return ssk->tx.written == ssk->tx.posted && !ssk->tx.lending;
	return both_shut_down(ssk) && link->disconn_posted;
}

/* A DREQ can overtake the completions of what the peer sent before it. */
static void hung_up(struct sdp_link *link)
{
	struct sdp_sock *ssk = link->ssk;

	if (ssk->sk.sk_state == TCP_SYN_SENT)
		sdp_handshake_forget(link);
	else
		sdp_conn_poll(link);
	if (may_part(link))
		sdp_conn_end(ssk, 0);
	else
		sdp_conn_reset_by_peer(ssk);
}

/* Nothing else would tell a reader, or a writer without credit, that its peer has died. */
void sdp_conn_watch_idle(struct sdp_sock *ssk)
{
	unsigned int seconds = min_t(unsigned int, READ_ONCE(sdp_probe_interval), S16_MAX);

	if (!ssk->link || ssk->sk.sk_state == TCP_SYN_SENT)
		return;
	if (sock_flag(&ssk->sk, SOCK_KEEPOPEN))
		seconds = min_not_zero(seconds, (unsigned int)ssk->options[SDP_OPT_KEEPIDLE]);
	ssk->link->received_at_idle = ssk->link->credits.received;
	if (seconds)
		sdp_link_set_timer(ssk->link, SDP_EV_IDLE, seconds * HZ);
	else
		timer_delete(&ssk->link->timers[SDP_EV_IDLE].timer);
}

void sdp_conn_watch_orphan(struct sdp_sock *ssk)
{
	struct sdp_link *link = ssk->link;
	int seconds = link->disconn_posted ? ssk->options[SDP_OPT_LINGER2] : 0;

	link->posted_at_orphan = ssk->tx.posted;
	sdp_link_set_timer(link, SDP_EV_ORPHAN, (seconds > 0 ? seconds : SDP_ORPHAN_SECONDS) * HZ);
}

void sdp_conn_event(struct sdp_link *link, enum sdp_event event)
{
	struct sdp_sock *ssk = link->ssk;

	switch (event) {
	case SDP_EV_UNCORK:
		sdp_push(ssk);
		break;
	case SDP_EV_UPDATE:
		link->owed.update = true;
		sdp_tx_run(ssk);
		break;
	case SDP_EV_TRIM:
		sdp_tx_trim(ssk);
		break;
	case SDP_EV_IDLE:
		if (link->received_at_idle == link->credits.received)
			sdp_tx_probe(link);
		sdp_conn_watch_idle(ssk);
		break;
	case SDP_EV_ORPHAN:
		if (link->disconn_delivered)
			sdp_conn_end(ssk, 0);
		else if (link->posted_at_orphan == ssk->tx.posted)
			sdp_conn_abort(ssk, ETIMEDOUT);
		else
			sdp_conn_watch_orphan(ssk);
		break;
	case SDP_EV_STALL:
		if (sdp_tx_stalled_too_long(link))
			sdp_conn_abort(ssk, ETIMEDOUT);
		break;
	case SDP_EV_HALF_OPEN:
		if (ssk->listener && !test_bit(SDP_EV_RTU, &link->events))
			sdp_conn_end(ssk, ETIMEDOUT);
		break;
	case SDP_EV_ADDRESS:
	case SDP_EV_PATH:
	case SDP_EV_REP:
	case SDP_EV_STALE:
		sdp_handshake_step(link, event);
		break;
	case SDP_EV_OUSTED:
		/* Even if the RTU has come meanwhile, since the place is taken. */
		sdp_conn_end(ssk, ECONNRESET);
		break;
	case SDP_EV_RTU:
		link->open = true;
		sdp_listen_admit(ssk);
		sdp_conn_poll(link);
		break;
	case SDP_EV_GROW:
		sdp_rx_grow(link);
		break;
	case SDP_EV_PORT_DOWN:
		/* The connection survives if the port is back before the card gives up. */
		sdp_tx_probe(link);
		break;
	case SDP_EV_HANG_UP:
		hung_up(link);
		break;
	case SDP_EV_NO_ANSWER:
		sdp_handshake_forget(link);
		sdp_conn_end(ssk, ETIMEDOUT);
		break;
	case SDP_EV_REMOVED:
		sdp_conn_end(ssk, ENETRESET);
		break;
	case SDP_EVENTS:
		break;
	}
}
