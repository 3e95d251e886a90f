// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's life. Its work runs whenever the socket stirs or the deadline passes, takes the
 * next step, and is the only place that frees it.
 */
#include <linux/sched/mm.h>
#include <net/tcp.h>

#include "conn.h"
#include "stream.h"

/* How long a peer may take to close its half. */
#define CLOSE_TIMEOUT		(10 * HZ)
/* How many peers may be doing so. The sockets of any more are closed at once. */
#define MAX_CLOSING		1024

DEFINE_MUTEX(rdmap_cm_mutex);	/* see conn.h */
static unsigned int holders_flags, closing;
static DEFINE_XARRAY_ALLOC1(conns);
static DECLARE_WAIT_QUEUE_HEAD(conn_freed);

void rdmap_cm_lock(void)
{
	mutex_lock(&rdmap_cm_mutex);
	holders_flags = memalloc_noio_save();
}

void rdmap_cm_unlock(void)
{
	memalloc_noio_restore(holders_flags);
	mutex_unlock(&rdmap_cm_mutex);
}

void rdmap_conn_enter(struct rdmap_conn *conn, enum rdmap_conn_state state, unsigned long timeout)
{
	lockdep_assert_held(&rdmap_cm_mutex);
	closing += (state == CONN_CLOSING) - (conn->state == CONN_CLOSING);
	conn->state = state;
	conn->deadline = jiffies + timeout;
	mod_delayed_work(rdmap_wq, &conn->work, 0);
}

void rdmap_conn_finish(struct rdmap_conn *conn, int status)
{
	bool spoke = conn->ours.reject;

	rdmap_conn_leave_listener(conn);
	if (conn->qp) {
		if (conn->qp->stream) {
			rdmap_qp_fail(conn->qp);
			spoke = true;
		}
		conn->qp->conn = NULL;
		conn->qp = NULL;
	}
	if (conn->id) {
		if (conn->state == CONN_STREAMING)
			rdmap_report(conn, IW_CM_EVENT_CLOSE);
		else if (!conn->theirs.reject || rdmap_report_reply(conn, status, true))
			rdmap_report_reply(conn, status, false);
		conn->id->rem_ref(conn->id);
		conn->id = NULL;
	}
	if (spoke)
		kernel_sock_shutdown(conn->sock, SHUT_WR);
	rdmap_conn_enter(conn, spoke && closing < MAX_CLOSING ? CONN_CLOSING : CONN_CLOSED,
			 CLOSE_TIMEOUT);
}

void rdmap_conn_complain(struct rdmap_conn *conn, enum rdmap_counter counter, const char *why)
{
	struct iw_cm_event ends = {};

	rdmap_count(conn->ibdev, counter);
	if (!rdmap_socket_addresses(conn->sock, &ends))
		ibdev_notice_ratelimited(conn->ibdev, "gave up on %pISpc: %s\n", &ends.remote_addr,
					 why);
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
		mod_delayed_work(rdmap_wq, &conn->work, 1);
		return 0;
	default:
		return 0;
	}
}

static int step_closing(struct rdmap_conn *conn)
{
	struct msghdr msg = {};
	struct kvec nowhere = {};
	int got = kernel_recvmsg(conn->sock, &msg, &nowhere, 1, SZ_1M, MSG_DONTWAIT | MSG_TRUNC);

	if (got > 0)
		mod_delayed_work(rdmap_wq, &conn->work, 0);
	return got > 0 ? -EAGAIN : got ?: -ECONNRESET;
}

static int step(struct rdmap_conn *conn)
{
	switch (conn->state) {
	case CONN_STREAMING:
		return step_streaming(conn);
	case CONN_CLOSING:
		return step_closing(conn);
	default:
		return rdmap_handshake_step(conn);
	}
}

static void time_out(struct rdmap_conn *conn)
{
	rdmap_conn_complain(conn, RDMAP_HANDSHAKE_TIMEOUTS, "the handshake timed out");
	rdmap_conn_finish(conn, -ETIMEDOUT);
}

static void advance(struct rdmap_conn *conn)
{
	int err = step(conn);
	long left = conn->deadline - jiffies;

	if (err == -EAGAIN && left > 0)
		queue_delayed_work(rdmap_wq, &conn->work, left);
	else if (err && conn->state == CONN_CLOSING)
		rdmap_conn_enter(conn, CONN_CLOSED, 0);
	else if (err == -EAGAIN)
		time_out(conn);
	else if (err)
		rdmap_conn_finish(conn, err);
}

static void conn_work(struct work_struct *work)
{
	struct rdmap_conn *conn = container_of(work, struct rdmap_conn, work.work);

	rdmap_cm_lock();
	if (conn->state != CONN_CLOSED)
		advance(conn);
	if (conn->state == CONN_CLOSED) {
		rdmap_socket_unwatch(conn->sock, &conn->waiter);
		disable_delayed_work(&conn->work);
		sock_release(conn->sock);
		xa_erase(&conns, conn->number);
		kfree(conn);
		wake_up(&conn_freed);
	}
	rdmap_cm_unlock();
}

static int wake(struct wait_queue_entry *waiter, unsigned int mode, int flags, void *key)
{
	mod_delayed_work(rdmap_wq, &container_of(waiter, struct rdmap_conn, waiter)->work, 0);
	return 0;
}

struct rdmap_conn *rdmap_conn_create(struct ib_device *ibdev, struct socket *sock,
				     enum rdmap_conn_state state)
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
	rdmap_conn_enter(conn, state, rdmap_handshake_timeout());
	return conn;
}

struct rdmap_conn *rdmap_conn_offered_to(struct iw_cm_id *id)
{
	struct rdmap_conn *conn = xa_load(&conns, xa_to_value(id->provider_data));

	return conn && conn->state == CONN_OFFERED ? conn : NULL;
}

void rdmap_conn_drop(struct rdmap_qp *qp)
{
	if (qp->conn)
		rdmap_conn_finish(qp->conn, -ECONNABORTED);
}

/* Returns whether the device had none left. */
static bool close_all(struct ib_device *ibdev)
{
	struct rdmap_conn *conn;
	unsigned long number;
	bool none = true;

	guard(rdmap_cm)();
	xa_for_each(&conns, number, conn) {
		if (conn->ibdev == ibdev) {
			rdmap_conn_enter(conn, CONN_CLOSED, 0);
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
