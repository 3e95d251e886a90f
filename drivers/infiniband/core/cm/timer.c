// SPDX-License-Identifier: GPL-2.0
/*
 * An ID's one timer, which paces retries and ends time-wait. It only puts the
 * ID on the device's due list. Every transition takes the ID off again, so
 * the worker can tell from the state alone why the ID is there.
 *
 * It is a work item because the device's lock is held around calls to the
 * driver, and rdma_rxe's locks would not survive its being taken in a softirq.
 */
#include "cm.h"

/* The standard's times are 4.096 us << @time. */
unsigned long cm_jiffies(u8 time)
{
	return msecs_to_jiffies(DIV_ROUND_UP_ULL(4096ULL << time, NSEC_PER_MSEC));
}

/* For a time that came in a message. */
unsigned long cm_peer_jiffies(u8 time)
{
	return cm_jiffies(min_t(u8, time, CM_MAX_PEER_TIME));
}

void cm_make_due(struct cm_conn *conn)
{
	lockdep_assert_held(&conn->dev->lock);
	cm_timer_stop(conn);
	conn->due_after = conn->dev->packets_served + kfifo_len(&conn->dev->inbox);
	list_add_tail(&conn->due, &conn->dev->due);
	cm_worker_wake(conn->dev);
}

static void cm_timer_fired(struct work_struct *work)
{
	struct cm_conn *conn = container_of(work, struct cm_conn, timer.work);

	spin_lock_irq(&conn->dev->lock);
	/* It may have been stopped or restarted while we waited for the lock. */
	if (conn->timing && !delayed_work_pending(&conn->timer))
		cm_make_due(conn);
	spin_unlock_irq(&conn->dev->lock);
}

void cm_timer_init(struct cm_conn *conn)
{
	INIT_DELAYED_WORK(&conn->timer, cm_timer_fired);
	INIT_LIST_HEAD(&conn->due);
}

/* The timer must be stopped, or have fired. */
void cm_timer_start(struct cm_conn *conn, unsigned long delay)
{
	conn->timing = true;
	queue_delayed_work(system_percpu_wq, &conn->timer, delay);
}

void cm_timer_stop(struct cm_conn *conn)
{
	if (conn->timing)
		cancel_delayed_work(&conn->timer);
	conn->timing = false;
	list_del_init(&conn->due);
}

static enum ib_cm_event_type cm_unanswered_event(enum cm_kind kind)
{
	switch (kind) {
	case CM_REQ:
		return IB_CM_REQ_ERROR;
	case CM_REP:
		return IB_CM_REP_ERROR;
	case CM_DREQ:
		return IB_CM_DREQ_ERROR;
	default:
		return IB_CM_SIDR_REQ_ERROR;
	}
}

/* Called by the worker, as the cm_receive_*() functions are. */
void cm_serve_due(struct cm_conn *conn)
{
	struct ib_cm_event event = {};

	list_del_init(&conn->due);
	if (conn->id.state == IB_CM_ESTABLISHED) {
		event.event = IB_CM_USER_ESTABLISHED;
	} else if (conn->id.state == IB_CM_TIMEWAIT) {
		event.event = IB_CM_TIMEWAIT_EXIT;
		cm_transition(conn, CM_TIME_UP);
	} else if (!conn->retries_left) {
		event.event = cm_unanswered_event(conn->last_kind);
		event.param.send_status = IB_WC_RESP_TIMEOUT_ERR;
		cm_transition(conn, CM_TIME_UP);
	} else {
		conn->retries_left--;
		cm_send_again(conn);
		cm_timer_start(conn, conn->retry_interval);
		return;
	}
	cm_report(conn, &event, NULL);
}
