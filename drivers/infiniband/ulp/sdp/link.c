// SPDX-License-Identifier: GPL-2.0
/* The life of a link: its queues, its work items, and how it is taken apart. */
#include "link.h"

#include <linux/sched/mm.h>

#define SEND_QUEUE		(SDP_SLOTS + SDP_READS + 3)
#define READ_DEPTH		4
#define RNR_RETRY_LIMIT		6	/* 7 would be for ever */
#define PSN_MASK		GENMASK(23, 0)
#define ABORT_TIMEOUT		HZ
#define DREP_TIMEOUT		(10 * HZ)

/* The socket's cgroup pays, whoever calls. At its limit this fails, and kills nothing. */
struct sdp_buf *sdp_buf_alloc(const struct sdp_sock *ssk)
{
	struct sdp_buf *buf = kzalloc(sizeof(*buf), GFP_KERNEL);
	struct mem_cgroup *callers;

	if (!buf)
		return NULL;
	callers = set_active_memcg(ssk->memcg);
	buf->data = kmalloc(SDP_BUF_SIZE, GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	set_active_memcg(callers);
	if (buf->data)
		return buf;
	kfree(buf);
	return NULL;
}

void sdp_buf_free(struct sdp_buf *buf)
{
	kfree(buf->data);
	kfree(buf);
}

void sdp_bufs_free(struct list_head *bufs)
{
	struct sdp_buf *buf, *next;

	list_for_each_entry_safe(buf, next, bufs, node)
		sdp_buf_free(buf);
	INIT_LIST_HEAD(bufs);
}

/* From any context. */
void sdp_link_note(struct sdp_link *link, enum sdp_event event)
{
	/* What came with the event is stored first; test_and_clear_bit() is the other half. */
	smp_mb__before_atomic();
	set_bit(event, &link->events);
	queue_work(sdp_event_wq, &link->event_work);
}

static void handle_events(struct work_struct *work)
{
	struct sdp_link *link = container_of(work, struct sdp_link, event_work);

	lock_sock(&link->ssk->sk);
	for (unsigned int event = 0; event < SDP_EVENTS && !link->closed; event++)
		if (test_and_clear_bit(event, &link->events))
			sdp_conn_event(link, event);
	release_sock(&link->ssk->sk);
}

static void timer_expired(struct timer_list *list)
{
	struct sdp_timer *timer = container_of(list, struct sdp_timer, timer);

	sdp_link_note(timer->link, timer - timer->link->timers);
}

void sdp_link_set_timer(struct sdp_link *link, enum sdp_event timer, unsigned long delay)
{
	mod_timer(&link->timers[timer].timer, jiffies + delay);
}

static void cq_interrupted(struct ib_cq *cq, void *context)
{
	struct sdp_link *link = context;

	/* A poll that is starting either finds the new entries, or is scheduled again. */
	smp_mb();
	irq_poll_sched(&link->poll);
}

/* It completes before it polls, so no interrupt goes unanswered. */
static int poll_or_defer(struct irq_poll *poll, int budget)
{
	struct sdp_link *link = container_of(poll, struct sdp_link, poll);
	struct sock *sk = &link->ssk->sk;

	bh_lock_sock(sk);
	irq_poll_complete(poll);
	/* Pairs with cq_interrupted(). */
	smp_mb__after_atomic();
	if (READ_ONCE(link->closed))
		wake_up(&link->wait);
	else if (sock_owned_by_user(sk))
		link->ssk->completions_wait = true;
	else
		sdp_conn_poll(link);
	bh_unlock_sock(sk);
	return 0;
}

static void stop_polling(struct sdp_link *link)
{
	irq_poll_disable(&link->poll);
	/* A poll that has completed uses the link until it unlocks. */
	spin_lock_bh(&link->ssk->sk.sk_lock.slock);
	spin_unlock_bh(&link->ssk->sk.sk_lock.slock);
}

void sdp_link_post(struct sdp_link *link, const struct ib_send_wr *wr)
{
	if (unlikely(ib_post_send(link->qp, wr, NULL)))
		sdp_conn_end(link->ssk, ECONNABORTED);
}

/*
 * Sleeps without the socket lock until @done, which it returns. It gives up when
 * the link closes, at the timeout, or for a signal if @task_state allows. The
 * caller holds the link.
 */
bool sdp_link_wait(struct sdp_link *link, bool (*done)(struct sdp_link *link), int task_state,
		   long timeout)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	struct sock *sk = &link->ssk->sk;
	bool success;

	add_wait_queue(&link->wait, &wait);
	for (;;) {
		success = !link->closed && done(link);
		if (success || link->closed || !timeout || signal_pending_state(task_state, current))
			break;
		release_sock(sk);
		timeout = wait_woken(&wait, task_state, timeout);
		lock_sock(sk);
	}
	remove_wait_queue(&link->wait, &wait);
	return success;
}

/* For when the card has the caller's memory: returns with @done true or the link closed. */
void sdp_link_insist(struct sdp_link *link, bool (*done)(struct sdp_link *link))
{
	if (!sdp_link_wait(link, done, TASK_IDLE, SDP_ANSWER_TIMEOUT) && !link->closed)
		sdp_conn_abort(link->ssk, ETIMEDOUT);
}

static u32 send_sges(const struct ib_device *ib)
{
	return min(ib->attrs.max_send_sge, SDP_READ_SGES);
}

/* The new queue pair is made first, so that its number is another. What was posted is lost. */
int sdp_link_replace_qp(struct sdp_link *link)
{
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.send_cq = link->cq,
		.recv_cq = link->cq,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap.max_send_wr = SEND_QUEUE,
		.cap.max_send_sge = send_sges(link->dev->ib),
		.cap.max_recv_wr = SDP_RECV_BUFS,
		.cap.max_recv_sge = 1,
	};
	struct ib_qp *qp = ib_create_qp(link->pd, &attr);

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	if (link->qp)
		ib_destroy_qp(link->qp);
	link->qp = qp;
	return 0;
}

/* What this leaves half made after a failure, the closer frees. */
int sdp_link_create_queues(struct sdp_link *link)
{
	struct ib_device *ib = link->dev->ib;
	const struct ib_cq_init_attr cq_attr = {
		.cqe = SEND_QUEUE + SDP_RECV_BUFS,
		.comp_vector = (u32)atomic_inc_return(&link->dev->next_vector) % ib->num_comp_vectors,
	};
	struct ib_pd *pd;
	struct ib_cq *cq;

	link->read_sges = min_not_zero(send_sges(ib), (u32)ib->attrs.max_sge_rd);
	link->reads_served = min(ib->attrs.max_qp_rd_atom, READ_DEPTH);
	link->reads_issued = min(ib->attrs.max_qp_init_rd_atom, READ_DEPTH);

	pd = ib_alloc_pd(ib, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	link->pd = pd;
	cq = ib_create_cq(ib, cq_interrupted, NULL, link, &cq_attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	link->cq = cq;
	return sdp_link_replace_qp(link);
}

/* The CM passes on what the peer asked for, which may be more than we give. */
static int move_qp(struct sdp_link *link, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask, err;

	err = ib_cm_init_qp_attr(link->cm_id, &attr, &mask);
	if (err)
		return err;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		link->reads_served = min(link->reads_served, attr.max_dest_rd_atomic);
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		link->reads_issued = min(link->reads_issued, attr.max_rd_atomic);
	attr.rq_psn = link->psn;
	attr.max_dest_rd_atomic = link->reads_served;
	attr.max_rd_atomic = link->reads_issued;
	attr.rnr_retry = min_t(u8, attr.rnr_retry, RNR_RETRY_LIMIT);
	/* No key allows a write, but a probe is one of no bytes. */
	attr.qp_access_flags = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE;
	return ib_modify_qp(link->qp, &attr, mask);
}

int sdp_link_start(struct sdp_link *link, const struct sdp_hello *peer)
{
	link->max_message = min_t(u32, peer->recv_size, SDP_BUF_SIZE);
	sdp_credits_init(&link->credits, SDP_RECV_BUFS, peer->bufs);
	return sdp_tx_start(link) ?: move_qp(link, IB_QPS_INIT) ?: sdp_rx_start(link) ?:
	       ib_req_notify_cq(link->cq, IB_CQ_NEXT_COMP) ?:
	       move_qp(link, IB_QPS_RTR) ?: move_qp(link, IB_QPS_RTS);
}

static bool abort_completed(struct sdp_link *link)
{
	struct ib_wc wc;

	do {
		while (ib_poll_cq(link->cq, 1, &wc) > 0)
			if (wc.status != IB_WC_SUCCESS || wc.wr_cqe == link->abort_cqe)
				return true;
	} while (ib_req_notify_cq(link->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0);
	return false;
}

/* Lets an AbortConn, and so the data ahead of it, reach the peer. */
static void await_abort(struct sdp_link *link)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	long timeout = ABORT_TIMEOUT;

	add_wait_queue(&link->wait, &wait);
	while (timeout && !abort_completed(link))
		timeout = wait_woken(&wait, TASK_IDLE, timeout);
	remove_wait_queue(&link->wait, &wait);
}

static void destroy_queues(struct sdp_link *link)
{
	if (link->qp)
		ib_destroy_qp(link->qp);
	if (link->pool)
		linof_fmr_pool_destroy(link->pool);
	complete_all(&link->silenced);
	if (link->cq)
		ib_destroy_cq(link->cq);
	stop_polling(link);
	sdp_rx_stop(link);
	sdp_tx_stop(link);
	if (link->pd)
		ib_dealloc_pd(link->pd);
}

static void bid_farewell(struct work_struct *work)
{
	struct sdp_link *link = container_of(work, struct sdp_link, farewell.work);

	disable_delayed_work(&link->farewell);
	ib_destroy_cm_id(link->cm_id);
	sdp_link_put(link);
}

/* For whoever has just set @cm_done, or the device's @leaving. */
void sdp_link_expect_no_drep(struct sdp_link *link)
{
	/* Pairs with hang_up(). */
	smp_mb();
	mod_delayed_work(sdp_closing_wq, &link->farewell, 0);
}

/*
 * The CM repeats a DREQ only while the ID lives. In other states, its end says all.
 * No worker waits for the answer, or silent peers would hold up all closing.
 */
static void hang_up(struct sdp_link *link)
{
	bool asked = !ib_send_cm_dreq(link->cm_id, NULL, 0);

	kref_get(&link->kref);
	enable_delayed_work(&link->farewell);
	queue_delayed_work(sdp_closing_wq, &link->farewell, DREP_TIMEOUT);
	/* Either this sees the news, or its bringer finds the work enabled. */
	smp_mb();
	if (!asked || READ_ONCE(link->cm_done) || READ_ONCE(link->dev->leaving))
		sdp_link_expect_no_drep(link);
}

static void take_apart(struct work_struct *work)
{
	struct sdp_link *link = container_of(work, struct sdp_link, closer);

	/* Whoever closed the link may use it until they unlock. Later owners see @closed. */
	lock_sock(&link->ssk->sk);
	release_sock(&link->ssk->sk);

	disable_work_sync(&link->event_work);
	for (unsigned int i = 0; i < SDP_TIMERS; i++)
		timer_shutdown_sync(&link->timers[i].timer);
	sdp_handshake_cancel(link);
	if (link->abort_cqe)
		await_abort(link);
	destroy_queues(link);
	if (link->ousted)
		atomic_dec(&link->dev->ousted);
	if (link->cm_id)
		hang_up(link);
	sdp_link_put(link);
}

/* For sdp_conn_end() only. */
void sdp_link_close(struct sdp_link *link)
{
	WRITE_ONCE(link->ssk->link, NULL);
	WRITE_ONCE(link->closed, true);
	wake_up(&link->wait);
	queue_work(sdp_closing_wq, &link->closer);
}

static void free_link(struct kref *kref)
{
	struct sdp_link *link = container_of(kref, struct sdp_link, kref);

	sock_put(&link->ssk->sk);
	sdp_device_remove_link(link);
	kfree(link);
}

void sdp_link_put(struct sdp_link *link)
{
	kref_put(&link->kref, free_link);
}

/* Gives the socket a link, which sdp_conn_end() takes away again. */
struct sdp_link *sdp_link_create(struct sdp_sock *ssk, struct sdp_device *dev,
				 const struct linof_addr *addr)
{
	struct sdp_link *link = kzalloc(sizeof(*link), GFP_KERNEL_ACCOUNT);

	if (!link)
		return NULL;
	kref_init(&link->kref);
	link->ssk = ssk;
	link->dev = dev;
	link->addr = *addr;
	link->psn = get_random_u32() & PSN_MASK;
	init_waitqueue_head(&link->wait);
	init_completion(&link->silenced);
	INIT_LIST_HEAD(&link->posted);
	INIT_LIST_HEAD(&link->caller);
	irq_poll_init(&link->poll, 1, poll_or_defer);
	INIT_WORK(&link->event_work, handle_events);
	INIT_WORK(&link->closer, take_apart);
	INIT_DELAYED_WORK(&link->farewell, bid_farewell);
	disable_delayed_work(&link->farewell);
	for (unsigned int i = 0; i < SDP_TIMERS; i++) {
		link->timers[i].link = link;
		timer_setup(&link->timers[i].timer, timer_expired, 0);
	}
	if (!sdp_device_add_link(link)) {
		kfree(link);
		return NULL;
	}
	sock_hold(&ssk->sk);
	WRITE_ONCE(ssk->link, link);
	snprintf(ssk->device, sizeof(ssk->device), "%s:%u", dev->ib->name, addr->port);
	return link;
}
