// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's queue pair, and the messages that set it up (RFC 4755). The
 * CM's callbacks only note what they hear; the worker does the rest.
 */
#include <linux/random.h>

#include "conn.h"

/* An interface listens on this, plus the number of its datagram queue pair. */
#define IPOIB_SERVICE_ID	BIT_ULL(60)

/* Five tries, 2 s apart. */
#define IPOIB_CM_TIMEOUT	19
#define IPOIB_CM_RETRIES	4

/*
 * IP recovers from loss itself, so we ask for no retries of a lost packet. But
 * a sender that finds our ring empty may wait for it, 60 ms in all, since the
 * alternative costs it the connection.
 */
#define IPOIB_RNR_RETRIES	6
#define IPOIB_RNR_TIMER		IB_RNR_TIMER_010_24
#define IPOIB_MAX_ACK_TIMEOUT	21	/* 8.6 s */

/* The private data of a request, a reply and a ready-to-use. */
struct ipoib_hello {
	__be32 qpn;
	__be32 receive_mtu;
};

static struct ipoib_hello hello_of(const struct ipoib_link *link)
{
	return (struct ipoib_hello){ cpu_to_be32(link->qp->qp_num), cpu_to_be32(link->conns.mtu) };
}

static u32 random_psn(void)
{
	return get_random_u32_below(BIT(24));
}

/*
 * Some reasons pass: the peer is restarting, or remembers an old connection. A
 * consumer's own reason may mean either that or "never".
 */
static bool is_refusal(const struct ipoib_conn *conn, enum ib_cm_rej_reason reason)
{
	switch (reason) {
	case IB_CM_REJ_INVALID_SERVICE_ID:
	case IB_CM_REJ_STALE_CONN:
	case IB_CM_REJ_INVALID_COMM_ID:
	case IB_CM_REJ_TIMEOUT:
		return false;
	case IB_CM_REJ_CONSUMER_DEFINED:
		return ipoib_conn_keeps_failing(conn);
	default:
		return true;
	}
}

static int cm_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	const struct ipoib_hello *hello = event->private_data;
	struct ipoib_conn *conn = id->context;

	switch (event->event) {
	case IB_CM_REP_RECEIVED:
		conn->mtu = min(be32_to_cpu(hello->receive_mtu), conn->link->conns.mtu);
		ipoib_conn_note(conn, IPOIB_CONN_REPLIED);
		break;
	case IB_CM_REJ_RECEIVED:
		netdev_dbg(conn->link->dev, "connection to %pI6c rejected: %s\n", &conn->path.dgid,
			   ibcm_reject_msg(event->param.rej_rcvd.reason));
		ipoib_conn_note(conn, is_refusal(conn, event->param.rej_rcvd.reason) ?
				      IPOIB_CONN_FAILED | IPOIB_CONN_REFUSED : IPOIB_CONN_FAILED);
		break;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_DREQ_RECEIVED:
	case IB_CM_TIMEWAIT_EXIT:
		ipoib_conn_note(conn, IPOIB_CONN_FAILED);
		break;
	default:
		break;
	}
	return 0;
}

/* A listener hears all ports and partitions of its adapter. */
static bool is_for(const struct ipoib_link *link, const struct ib_cm_req_event_param *request)
{
	return request->qp_type == IB_QPT_RC && request->port == link->port_num &&
	       (be16_to_cpu(request->primary_path->pkey) | IPOIB_PKEY_FULL_MEMBER) == link->pkey;
}

static int request_arrived(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct ipoib_link *link = id->context;
	struct ipoib_conn *conn;

	if (event->event != IB_CM_REQ_RECEIVED || !is_for(link, &event->param.req_rcvd))
		return -EINVAL;
	conn = ipoib_conn_alloc(link, true, GFP_NOIO);
	if (!conn)
		return -ENOSPC;

	conn->path = *event->param.req_rcvd.primary_path;
	conn->id = id;
	id->context = conn;
	id->cm_handler = cm_event;
	ipoib_conn_note(conn, 0);
	return 0;
}

struct ib_cm_id *ipoib_handshake_listen(struct ipoib_link *link)
{
	struct ib_cm_id *id = ib_create_cm_id(link->device, request_arrived, link);
	int err;

	if (IS_ERR(id))
		return id;
	err = ib_cm_listen(id, cpu_to_be64(IPOIB_SERVICE_ID | link->qp->qp_num));
	if (err) {
		ib_destroy_cm_id(id);
		return ERR_PTR(err);
	}
	return id;
}

static void qp_event(struct ib_event *event, void *context)
{
	if (event->event == IB_EVENT_QP_LAST_WQE_REACHED)
		ipoib_conn_note(context, IPOIB_CONN_FLUSHED);
	else if (event->event == IB_EVENT_QP_FATAL || event->event == IB_EVENT_QP_REQ_ERR ||
		 event->event == IB_EVENT_QP_ACCESS_ERR)
		ipoib_conn_note(context, IPOIB_CONN_FAILED);
}

/* A peer may send on a connection that we asked for, so both kinds receive. */
static int create_qp(struct ipoib_conn *conn)
{
	struct ipoib_link *link = conn->link;
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.qp_context = conn,
		.event_handler = qp_event,
		.send_cq = conn->sq.cq ?: link->recv_cq,
		.recv_cq = link->recv_cq,
		.srq = link->shared_rx.srq,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap.max_send_wr = conn->sq.cq ? conn->sq.ring.size : 1,
		.cap.max_send_sge = conn->sq.cq ? link->tx.max_sge : 1,
	};
	struct ib_qp *qp = ib_create_qp(link->pd, &attr);

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	conn->sq.qp = qp;
	return 0;
}

/* The receive PSN is ours to choose before we reply; later the CM knows it. */
static int bring_up(struct ipoib_conn *conn, const u32 *receive_psn)
{
	static const enum ib_qp_state states[] = { IB_QPS_INIT, IB_QPS_RTR, IB_QPS_RTS };

	for (int i = 0; i < ARRAY_SIZE(states); i++) {
		struct ib_qp_attr attr = { .qp_state = states[i] };
		int mask, err;

		err = ib_cm_init_qp_attr(conn->id, &attr, &mask);
		if (err)
			return err;
		/* The peer may send, and do nothing else. */
		attr.qp_access_flags = 0;
		attr.max_rd_atomic = 0;
		attr.max_dest_rd_atomic = 0;
		attr.min_rnr_timer = IPOIB_RNR_TIMER;
		/* The peer's reply must not make us wait for ever, or for hours. */
		attr.rnr_retry = min(attr.rnr_retry, IPOIB_RNR_RETRIES);
		attr.timeout = min(attr.timeout, IPOIB_MAX_ACK_TIMEOUT);
		if (receive_psn)
			attr.rq_psn = *receive_psn;
		err = ib_modify_qp(conn->sq.qp, &attr, mask);
		if (err)
			return err;
	}
	return 0;
}

static int send_request(struct ipoib_conn *conn)
{
	struct ipoib_hello hello = hello_of(conn->link);
	struct ib_cm_req_param request = {
		.service_id = cpu_to_be64(IPOIB_SERVICE_ID | ipoib_addr_qpn(&conn->peer)),
		.primary_path = &conn->path,
		.qp_type = IB_QPT_RC,
		.qp_num = conn->sq.qp->qp_num,
		.srq = true,
		.starting_psn = random_psn(),
		.local_cm_response_timeout = IPOIB_CM_TIMEOUT,
		.remote_cm_response_timeout = IPOIB_CM_TIMEOUT,
		.max_cm_retries = IPOIB_CM_RETRIES,
		.private_data = &hello,
		.private_data_len = sizeof(hello),
	};
	struct ib_cm_id *id = ib_create_cm_id(conn->link->device, cm_event, conn);

	if (IS_ERR(id))
		return PTR_ERR(id);
	conn->id = id;
	return ib_send_cm_req(id, &request);
}

/* What this and the next two leave after a failure, ipoib_handshake_release() frees. */
int ipoib_handshake_ask(struct ipoib_conn *conn)
{
	struct ipoib_link *link = conn->link;

	return ipoib_shared_rx_start(link) ?:
	       ipoib_sq_create(link, &conn->sq, link->tx.datagram.ring.size) ?:
	       create_qp(conn) ?:
	       send_request(conn);
}

int ipoib_handshake_finish(struct ipoib_conn *conn)
{
	struct ipoib_hello hello = hello_of(conn->link);

	return bring_up(conn, NULL) ?: ib_send_cm_rtu(conn->id, &hello, sizeof(hello));
}

int ipoib_handshake_accept(struct ipoib_conn *conn)
{
	struct ipoib_hello hello = hello_of(conn->link);
	struct ib_cm_rep_param reply = {
		.srq = true,
		.starting_psn = random_psn(),
		.rnr_retry_count = IPOIB_RNR_RETRIES,
		.private_data = &hello,
		.private_data_len = sizeof(hello),
	};
	int err;

	err = ipoib_shared_rx_start(conn->link) ?: create_qp(conn) ?:
	      bring_up(conn, &reply.starting_psn);
	if (err)
		return err;
	reply.qp_num = conn->sq.qp->qp_num;
	return ib_send_cm_rep(conn->id, &reply);
}

/* The CM tells the peer, with whatever message the moment calls for. */
static void destroy_id(struct ipoib_conn *conn)
{
	if (conn->id)
		ib_destroy_cm_id(conn->id);
	conn->id = NULL;
}

/* Leads to IPOIB_CONN_FLUSHED. */
void ipoib_handshake_hang_up(struct ipoib_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	if (!conn->sq.qp || ib_modify_qp(conn->sq.qp, &attr, IB_QP_STATE))
		ipoib_conn_note(conn, IPOIB_CONN_FLUSHED);
	destroy_id(conn);
}

/* Senders no longer add to the ring. Afterwards nothing calls back. */
void ipoib_handshake_release(struct ipoib_conn *conn)
{
	destroy_id(conn);
	ipoib_sq_leave(conn->link, &conn->sq);
	if (conn->sq.qp)
		ib_destroy_qp(conn->sq.qp);
	conn->sq.qp = NULL;
	ipoib_sq_destroy(conn->link, &conn->sq);
}
