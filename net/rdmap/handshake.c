// SPDX-License-Identifier: GPL-2.0
/* Making a connection: iw_cm's connect, accept and reject, as TCP's handshake and then MPA's. */
#include <net/tcp.h>

#include "conn.h"
#include "stream.h"

/* How long an application may take to accept or reject. */
#define DECISION_TIMEOUT	(60 * HZ)

static int refuse(struct rdmap_conn *conn, int err, const char *why)
{
	rdmap_conn_complain(conn, RDMAP_BAD_HANDSHAKES, why);
	return err;
}

static int send_hello(struct rdmap_conn *conn)
{
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL | MSG_EOR };
	u8 bytes[MPA_HELLO_HEADER + 4 + sizeof(conn->private_data)];
	struct kvec vec = { bytes, mpa_hello_encode(bytes, &conn->ours) };

	return kernel_sendmsg(conn->sock, &msg, &vec, 1, vec.iov_len) == vec.iov_len ?
	       0 : -ECONNRESET;
}

/* Reads no further than @size, since frames may follow. Returns -EAGAIN until it has all. */
static int receive_until(struct rdmap_conn *conn, u32 size)
{
	while (conn->got < size) {
		struct kvec vec = { conn->received + conn->got, size - conn->got };
		struct msghdr msg = {};
		int got = kernel_recvmsg(conn->sock, &msg, &vec, 1, vec.iov_len, MSG_DONTWAIT);

		if (got <= 0)
			return got ?: -ECONNRESET;
		conn->got += got;
	}
	return 0;
}

static int receive_hello(struct rdmap_conn *conn, bool is_reply)
{
	int err = receive_until(conn, MPA_HELLO_HEADER), size;

	if (err)
		return err;
	size = mpa_hello_size(conn->received, is_reply);
	if (size < 0)
		return refuse(conn, size, "it does not speak MPA 1 or 2");
	err = receive_until(conn, size);
	if (err)
		return err;
	mpa_hello_decode(conn->received, &conn->theirs);
	if (conn->theirs.private_len <= U8_MAX)
		return 0;
	conn->theirs.private_len = 0;
	return refuse(conn, -EMSGSIZE, "rdma_cm cannot carry more than 255 bytes of private data");
}

static void set_wishes(struct rdmap_conn *conn, const struct iw_cm_conn_param *param)
{
	if (param->private_data_len)
		memcpy(conn->private_data, param->private_data, param->private_data_len);
	conn->ours = (struct mpa_hello) {
		.crc = READ_ONCE(rdmap_settings.crc),
		.markers = READ_ONCE(rdmap_settings.markers),
		.ird = min(param->ird, MPA_MAX_DEPTH),
		.ord = min(param->ord, MPA_MAX_DEPTH),
		.private_data = conn->private_data,
		.private_len = param->private_data_len,
	};
}

static int send_rejection(struct rdmap_conn *conn, const void *private_data, u8 len)
{
	const struct iw_cm_conn_param param = {
		.private_data = private_data,
		.private_data_len = len,
	};
	struct mpa_terms unused;

	set_wishes(conn, &param);
	mpa_answer(&conn->theirs, &conn->ours, &unused);
	conn->ours.reject = true;
	return send_hello(conn);
}

/* With a @fault, the stream is only there to send the Terminate. */
static int start_stream(struct rdmap_conn *conn, struct rdmap_qp *qp,
			const struct mpa_terms *terms, int fault)
{
	bool aligned = READ_ONCE(rdmap_settings.align);
	struct rdmap_stream *stream = rdmap_stream_create(qp, terms, aligned);

	if (!stream)
		return -ENOMEM;
	if (fault)
		rdmap_stream_fail(stream, fault, NULL);
	rdmap_stream_start(stream, conn->sock, &conn->work);
	rdmap_qp_attach(qp, stream);
	return fault ? -EPROTO : 0;
}

static int step_connecting(struct rdmap_conn *conn)
{
	struct sock *sk = conn->sock->sk;
	int err;

	if (BIT(inet_sk_state_load(sk)) & (TCPF_SYN_SENT | TCPF_SYN_RECV))
		return -EAGAIN;
	err = sock_error(sk) ?: send_hello(conn);
	if (!err)
		rdmap_conn_enter(conn, CONN_AWAIT_REPLY, rdmap_handshake_timeout());
	return err;
}

static int step_await_reply(struct rdmap_conn *conn)
{
	int err = receive_hello(conn, true), fault;
	struct mpa_terms terms;

	if (err)
		return err;
	if (conn->theirs.reject)
		return -ECONNREFUSED;
	if (conn->theirs.revision > conn->ours.revision)
		return refuse(conn, -EPROTO, "it answered MPA 1 with MPA 2");
	fault = mpa_conclude(&conn->ours, &conn->theirs, &terms);
	err = start_stream(conn, conn->qp, &terms, fault) ?: rdmap_report_reply(conn, 0, true);
	if (!err)
		rdmap_conn_enter(conn, CONN_STREAMING, 0);
	return err;
}

static int step_await_request(struct rdmap_conn *conn)
{
	int err = receive_hello(conn, false) ?: rdmap_report_request(conn);

	/* The second means that the application's backlog is full. */
	if (err == -EMSGSIZE || err == -ENOMEM)
		send_rejection(conn, NULL, 0);
	if (err)
		return err;
	rdmap_conn_leave_listener(conn);
	rdmap_conn_enter(conn, CONN_OFFERED, DECISION_TIMEOUT);
	return 0;
}

static int step_offered(struct rdmap_conn *conn)
{
	return READ_ONCE(conn->sock->sk->sk_shutdown) & RCV_SHUTDOWN ? -ECONNRESET : -EAGAIN;
}

int rdmap_handshake_step(struct rdmap_conn *conn)
{
	static int (*const steps[])(struct rdmap_conn *conn) = {
		[CONN_CONNECTING] = step_connecting,
		[CONN_AWAIT_REPLY] = step_await_reply,
		[CONN_AWAIT_REQUEST] = step_await_request,
		[CONN_OFFERED] = step_offered,
	};

	return steps[conn->state](conn);
}

static void bind_users(struct rdmap_conn *conn, struct iw_cm_id *id, struct rdmap_qp *qp)
{
	id->add_ref(id);
	conn->id = id;
	conn->qp = qp;
	qp->conn = conn;
}

/* The QP that @param names, if it can take a connection. It stays while the lock is held. */
static struct rdmap_qp *idle_qp(struct iw_cm_id *id, const struct iw_cm_conn_param *param)
{
	struct ib_qp *ibqp = rdmap_find_qp(id->device, param->qpn);
	struct rdmap_qp *qp = ibqp ? to_rdmap_qp(ibqp) : NULL;

	if (!qp || qp->conn || qp->state == IB_QPS_ERR || param->private_data_len > U8_MAX)
		return NULL;
	return rdmap_qp_is_callers(qp) ? qp : NULL;
}

int rdmap_connect(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	struct rdmap_conn *conn;
	struct rdmap_qp *qp;
	struct socket *sock;

	guard(rdmap_cm)();
	qp = idle_qp(id, param);
	if (!qp)
		return -EINVAL;
	sock = rdmap_socket_connect(id);
	if (IS_ERR(sock))
		return PTR_ERR(sock);
	conn = rdmap_conn_create(id->device, sock, CONN_CONNECTING);
	if (!conn)
		return -ENOMEM;

	set_wishes(conn, param);
	conn->ours.revision = READ_ONCE(rdmap_settings.mpa_revision);
	conn->ours.enhanced = conn->ours.revision == 2;
	conn->ours.peer_to_peer = conn->ours.enhanced && READ_ONCE(rdmap_settings.peer_to_peer);
	conn->ours.ready = conn->ours.peer_to_peer ? MPA_READY_ANY : 0;
	bind_users(conn, id, qp);
	return 0;
}

int rdmap_accept(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	struct mpa_terms terms;
	struct rdmap_conn *conn;
	struct rdmap_qp *qp;
	int err;

	guard(rdmap_cm)();
	conn = rdmap_conn_offered_to(id);
	if (!conn)
		return -ECONNRESET;
	qp = idle_qp(id, param);
	if (qp) {
		set_wishes(conn, param);
		mpa_answer(&conn->theirs, &conn->ours, &terms);
		err = send_hello(conn) ?: start_stream(conn, qp, &terms, 0);
	} else {
		send_rejection(conn, NULL, 0);
		err = -EINVAL;
	}
	if (err) {
		rdmap_conn_finish(conn, err);
		return err;
	}
	/* iw_cm blocks until this event, so it does not wait for the peer's ready signal. */
	bind_users(conn, id, qp);
	rdmap_conn_enter(conn, CONN_STREAMING, rdmap_handshake_timeout());
	rdmap_report(conn, IW_CM_EVENT_ESTABLISHED);
	return 0;
}

int rdmap_reject(struct iw_cm_id *id, const void *private_data, u8 len)
{
	struct rdmap_conn *conn;

	guard(rdmap_cm)();
	conn = rdmap_conn_offered_to(id);
	if (conn) {
		send_rejection(conn, private_data, len);
		rdmap_conn_finish(conn, 0);
	}
	return 0;
}
