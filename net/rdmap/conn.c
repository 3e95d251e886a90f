// SPDX-License-Identifier: GPL-2.0
/*
 * A connection, from TCP's handshake through MPA's to the close. Its work runs whenever the
 * socket stirs or the deadline passes, and is the only place that frees it.
 */
#include <net/tcp.h>

#include "conn.h"
#include "stream.h"

/* How long an application may take to accept or reject. */
#define DECISION_TIMEOUT	(60 * HZ)
/* How long a peer may take to close its half. */
#define CLOSE_TIMEOUT		(10 * HZ)

enum conn_state {
	CONNECTING,	/* initiator: TCP's handshake */
	AWAIT_REPLY,
	AWAIT_REQUEST,	/* responder */
	OFFERED,	/* to the application */
	STREAMING,
	CLOSING,	/* input is discarded, since a reset could overtake our last words */
	CLOSED,
};

struct rdmap_conn {
	enum conn_state state;
	/* iw_cm can drop an offer without a word, so it gets this number and no pointer. */
	u32 number;
	struct ib_device *ibdev;
	struct socket *sock;
	struct wait_queue_entry waiter;
	struct delayed_work work;
	unsigned long deadline;

	struct rdmap_listener *listener;	/* while the request is awaited */
	struct iw_cm_id *id;			/* held while it is owed an event */
	struct rdmap_qp *qp;

	struct mpa_hello ours, theirs;
	u8 private_data[U8_MAX];		/* ours */
	u32 got;
	u8 received[MPA_HELLO_MAX];
};

DEFINE_MUTEX(rdmap_cm_lock);	/* see conn.h */
static DEFINE_XARRAY_ALLOC1(conns);
static DECLARE_WAIT_QUEUE_HEAD(conn_freed);

static unsigned long handshake_timeout(void)
{
	return READ_ONCE(rdmap_settings.handshake_timeout) * HZ;
}

static void enter(struct rdmap_conn *conn, enum conn_state state, unsigned long timeout)
{
	lockdep_assert_held(&rdmap_cm_lock);
	conn->state = state;
	conn->deadline = jiffies + timeout;
	mod_delayed_work(rdmap_wq, &conn->work, 0);
}

/* rdma_cm reports @ird as the initiator depth, and @ord as the responder resources. */
static int report(struct rdmap_conn *conn, struct iw_cm_id *id, struct iw_cm_event *event)
{
	if (conn->qp && conn->qp->stream) {
		event->ird = conn->qp->ord;
		event->ord = conn->qp->ird;
	} else {
		event->ird = min(conn->theirs.ird, MPA_MAX_DEPTH);
		event->ord = min(conn->theirs.ord, MPA_MAX_DEPTH);
	}
	return id->event_handler(id, event);
}

static void add_private_data(const struct rdmap_conn *conn, struct iw_cm_event *event)
{
	event->private_data = (void *)conn->theirs.private_data;
	event->private_data_len = conn->theirs.private_len;
}

static int report_reply(struct rdmap_conn *conn, int status, bool with_private_data)
{
	struct iw_cm_event event = {
		.event = IW_CM_EVENT_CONNECT_REPLY,
		.status = status,
		.local_addr = conn->id->m_local_addr,
		.remote_addr = conn->id->m_remote_addr,
	};

	if (with_private_data)
		add_private_data(conn, &event);
	return report(conn, conn->id, &event);
}

static void report_plain(struct rdmap_conn *conn, enum iw_cm_event_type type)
{
	struct iw_cm_event event = { .event = type };

	report(conn, conn->id, &event);
}

static void bind_users(struct rdmap_conn *conn, struct iw_cm_id *id, struct rdmap_qp *qp)
{
	id->add_ref(id);
	conn->id = id;
	conn->qp = qp;
	qp->conn = conn;
}

static void leave_listener(struct rdmap_conn *conn)
{
	if (conn->listener)
		conn->listener->arrivals--;
	conn->listener = NULL;
}

/* Lets go of all but the socket. @status is for an initiator that still awaits the outcome. */
static void finish(struct rdmap_conn *conn, int status)
{
	bool spoke = conn->ours.reject;

	leave_listener(conn);
	if (conn->qp) {
		if (conn->qp->stream) {
			rdmap_qp_fail(conn->qp);
			spoke = true;
		}
		conn->qp->conn = NULL;
		conn->qp = NULL;
	}
	if (conn->id) {
		if (conn->state == STREAMING)
			report_plain(conn, IW_CM_EVENT_CLOSE);
		else if (!conn->theirs.reject || report_reply(conn, status, true))
			report_reply(conn, status, false);
		conn->id->rem_ref(conn->id);
		conn->id = NULL;
	}
	if (spoke)
		kernel_sock_shutdown(conn->sock, SHUT_WR);
	enter(conn, spoke ? CLOSING : CLOSED, CLOSE_TIMEOUT);
}

static int refuse(struct rdmap_conn *conn, enum rdmap_counter counter, int err, const char *why)
{
	struct iw_cm_event ends = {};

	rdmap_count(conn->ibdev, counter);
	if (!rdmap_socket_addresses(conn->sock, &ends))
		ibdev_notice_ratelimited(conn->ibdev, "gave up on %pISpc: %s\n", &ends.remote_addr,
					 why);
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
		return refuse(conn, RDMAP_BAD_HANDSHAKES, size, "it does not speak MPA 1 or 2");
	err = receive_until(conn, size);
	if (err)
		return err;
	mpa_hello_decode(conn->received, &conn->theirs);
	if (conn->theirs.private_len <= U8_MAX)
		return 0;
	conn->theirs.private_len = 0;
	return refuse(conn, RDMAP_BAD_HANDSHAKES, -EMSGSIZE,
		      "rdma_cm cannot carry more than 255 bytes of private data");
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

/* Each step returns 0, -EAGAIN to wait until the deadline, or why the connection ends. */
static int step_connecting(struct rdmap_conn *conn)
{
	struct sock *sk = conn->sock->sk;
	int err;

	if (BIT(inet_sk_state_load(sk)) & (TCPF_SYN_SENT | TCPF_SYN_RECV))
		return -EAGAIN;
	err = sock_error(sk) ?: send_hello(conn);
	if (!err)
		enter(conn, AWAIT_REPLY, handshake_timeout());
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
		return refuse(conn, RDMAP_BAD_HANDSHAKES, -EPROTO, "it answered MPA 1 with MPA 2");
	fault = mpa_conclude(&conn->ours, &conn->theirs, &terms);
	err = start_stream(conn, conn->qp, &terms, fault) ?: report_reply(conn, 0, true);
	if (!err)
		enter(conn, STREAMING, 0);
	return err;
}

static int step_await_request(struct rdmap_conn *conn)
{
	struct iw_cm_event event = {
		.event = IW_CM_EVENT_CONNECT_REQUEST,
		.provider_data = xa_mk_value(conn->number),
	};
	int err = receive_hello(conn, false) ?: rdmap_socket_addresses(conn->sock, &event);

	if (!err) {
		add_private_data(conn, &event);
		err = report(conn, conn->listener->id, &event);
	}
	/* The second means that the application's backlog is full. */
	if (err == -EMSGSIZE || err == -ENOMEM)
		send_rejection(conn, NULL, 0);
	if (err)
		return err;
	leave_listener(conn);
	enter(conn, OFFERED, DECISION_TIMEOUT);
	return 0;
}

static int step_offered(struct rdmap_conn *conn)
{
	return READ_ONCE(conn->sock->sk->sk_shutdown) & RCV_SHUTDOWN ? -ECONNRESET : -EAGAIN;
}

static int step_streaming(struct rdmap_conn *conn)
{
	switch (rdmap_stream_poll(conn->qp->stream)) {
	case RDMAP_OVER:
		return -ECONNRESET;
	case RDMAP_NOT_READY:
		return -EAGAIN;
	case RDMAP_STARVED:
		/* librxe rings no doorbell for a receive. */
		queue_delayed_work(rdmap_wq, &conn->work, 1);
		return 0;
	default:
		return 0;
	}
}

static int step_closing(struct rdmap_conn *conn)
{
	struct msghdr msg = {};
	struct kvec nowhere = {};
	int got = kernel_recvmsg(conn->sock, &msg, &nowhere, 1, INT_MAX, MSG_DONTWAIT | MSG_TRUNC);

	if (got > 0)
		mod_delayed_work(rdmap_wq, &conn->work, 0);
	return got > 0 ? -EAGAIN : got ?: -ECONNRESET;
}

static int (*const steps[])(struct rdmap_conn *conn) = {
	[CONNECTING] = step_connecting,
	[AWAIT_REPLY] = step_await_reply,
	[AWAIT_REQUEST] = step_await_request,
	[OFFERED] = step_offered,
	[STREAMING] = step_streaming,
	[CLOSING] = step_closing,
};

static void advance(struct rdmap_conn *conn)
{
	int err = steps[conn->state](conn);
	long left = conn->deadline - jiffies;

	if (err == -EAGAIN && left > 0)
		queue_delayed_work(rdmap_wq, &conn->work, left);
	else if (err && conn->state == CLOSING)
		conn->state = CLOSED;
	else if (err == -EAGAIN)
		finish(conn, refuse(conn, RDMAP_HANDSHAKE_TIMEOUTS, -ETIMEDOUT,
				    "the handshake timed out"));
	else if (err)
		finish(conn, err);
}

static void conn_work(struct work_struct *work)
{
	struct rdmap_conn *conn = container_of(work, struct rdmap_conn, work.work);

	mutex_lock(&rdmap_cm_lock);
	if (conn->state != CLOSED)
		advance(conn);
	if (conn->state == CLOSED) {
		rdmap_socket_unwatch(conn->sock, &conn->waiter);
		disable_delayed_work(&conn->work);
		sock_release(conn->sock);
		xa_erase(&conns, conn->number);
		kfree(conn);
		wake_up(&conn_freed);
	}
	mutex_unlock(&rdmap_cm_lock);
}

static int wake(struct wait_queue_entry *waiter, unsigned int mode, int flags, void *key)
{
	mod_delayed_work(rdmap_wq, &container_of(waiter, struct rdmap_conn, waiter)->work, 0);
	return 0;
}

/* Takes the socket over, also when it fails. */
static struct rdmap_conn *conn_create(struct ib_device *ibdev, struct socket *sock,
				      enum conn_state state)
{
	struct rdmap_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);
	static u32 next_number;

	if (!conn || xa_alloc_cyclic(&conns, &conn->number, conn, xa_limit_31b, &next_number,
				     GFP_KERNEL) < 0) {
		kfree(conn);
		sock_release(sock);
		return NULL;
	}
	conn->ibdev = ibdev;
	conn->sock = sock;
	INIT_DELAYED_WORK(&conn->work, conn_work);
	rdmap_socket_watch(sock, &conn->waiter, wake);
	enter(conn, state, handshake_timeout());
	return conn;
}

void rdmap_conn_arrive(struct rdmap_listener *listener, struct socket *sock)
{
	struct rdmap_conn *conn = conn_create(listener->id->device, sock, AWAIT_REQUEST);

	if (conn) {
		conn->listener = listener;
		listener->arrivals++;
	}
}

/* The QP that @param names, if it can take a connection. It stays while the lock is held. */
static struct rdmap_qp *idle_qp(struct iw_cm_id *id, const struct iw_cm_conn_param *param)
{
	struct ib_qp *ibqp = rdmap_find_qp(id->device, param->qpn);
	struct rdmap_qp *qp = ibqp ? to_rdmap_qp(ibqp) : NULL;

	if (!qp || qp->conn || qp->state == IB_QPS_ERR || param->private_data_len > U8_MAX)
		return NULL;
	return qp;
}

int rdmap_connect(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	struct rdmap_conn *conn;
	struct rdmap_qp *qp;
	struct socket *sock;

	guard(mutex)(&rdmap_cm_lock);
	qp = idle_qp(id, param);
	if (!qp)
		return -EINVAL;
	sock = rdmap_socket_connect(id);
	if (IS_ERR(sock))
		return PTR_ERR(sock);
	conn = conn_create(id->device, sock, CONNECTING);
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

static struct rdmap_conn *offered_to(struct iw_cm_id *id)
{
	struct rdmap_conn *conn = xa_load(&conns, xa_to_value(id->provider_data));

	return conn && conn->state == OFFERED ? conn : NULL;
}

int rdmap_accept(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	struct mpa_terms terms;
	struct rdmap_conn *conn;
	struct rdmap_qp *qp;
	int err;

	guard(mutex)(&rdmap_cm_lock);
	conn = offered_to(id);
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
		finish(conn, err);
		return err;
	}
	/* iw_cm blocks until this event, so it does not wait for the peer's ready signal. */
	bind_users(conn, id, qp);
	enter(conn, STREAMING, handshake_timeout());
	report_plain(conn, IW_CM_EVENT_ESTABLISHED);
	return 0;
}

int rdmap_reject(struct iw_cm_id *id, const void *private_data, u8 len)
{
	struct rdmap_conn *conn;

	guard(mutex)(&rdmap_cm_lock);
	conn = offered_to(id);
	if (conn) {
		send_rejection(conn, private_data, len);
		finish(conn, 0);
	}
	return 0;
}

void rdmap_conn_drop(struct rdmap_qp *qp)
{
	if (qp->conn)
		finish(qp->conn, -ECONNABORTED);
}

void rdmap_conn_drop_arrivals(struct rdmap_listener *listener)
{
	struct rdmap_conn *conn;
	unsigned long number;

	xa_for_each(&conns, number, conn)
		if (conn->listener == listener)
			finish(conn, 0);
}

/* Returns whether the device had none left. */
static bool close_all(struct ib_device *ibdev)
{
	struct rdmap_conn *conn;
	unsigned long number;
	bool none = true;

	guard(mutex)(&rdmap_cm_lock);
	xa_for_each(&conns, number, conn) {
		if (conn->ibdev == ibdev) {
			enter(conn, CLOSED, 0);
			none = false;
		}
	}
	return none;
}

void rdmap_conn_drop_all(struct ib_device *ibdev)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);

	add_wait_queue(&conn_freed, &wait);
	while (!close_all(ibdev))
		wait_woken(&wait, TASK_UNINTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
	remove_wait_queue(&conn_freed, &wait);
}
