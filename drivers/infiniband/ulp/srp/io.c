// SPDX-License-Identifier: GPL-2.0
/*
 * A channel's posts and completions. command.c builds what is posted.
 *
 * A command goes out behind its registrations. Its response starts the death of
 * its keys, and that death completes it. Each post is one chain: the
 * invalidations of all responses just read, of which only the last is
 * signalled, and then the commands.
 *
 * While the target has many commands for a LUN, the next response is near. That
 * LUN's new commands and invalidations then wait for it and share its doorbell,
 * and its send completions wait for it and share its interrupt. The backstop
 * timer ends these waits if too few responses come.
 *
 * The queues cannot overflow: the plan has room for every request and region at
 * once, and neither is reused before a completion that lies behind its entries.
 */
#include <scsi/scsi_common.h>
#include <scsi/scsi_device.h>

#include "io.h"

#define MAX_CREDITS		(1 << 24)

/* Processor pauses before the first poll and the last; see spin_for_sends(). */
#define SPIN_SHORTEST		32
#define SPIN_LONGEST		256

static struct srp_channel *cq_channel(struct ib_cq *cq)
{
	return cq->cq_context;
}

void srp_io_post(struct srp_channel *ch)
{
	struct srp_traffic *traffic = &ch->traffic;
	struct linof_wr_chain chain = {};

	traffic->signalled += linof_fmr_flush(ch->pool, &chain);
	linof_wr_chain_join(&chain, &traffic->chain);
	traffic->held = 0;
	traffic->answered = 0;
	traffic->urgent = false;
	traffic->timed = false;
	if (!chain.first)
		return;

	traffic->posts++;
	if (unlikely(ib_post_send(ch->link.qp, chain.first, NULL)))
		srp_channel_fail(ch, "the adapter refused a send", "");
}

static void stop_waiting(struct srp_channel *ch)
{
	srp_io_post(ch);
	if (ch->traffic.signalled) {
		ch->traffic.awaited = true;
		irq_poll_sched(&ch->poll);
	}
}

static void backstop_expired(struct timer_list *timer)
{
	struct srp_channel *ch = timer_container_of(ch, timer, backstop);

	spin_lock(&ch->lock);
	if (ch->online)
		stop_waiting(ch);
	spin_unlock(&ch->lock);
}

/* Completions */

/*
 * The lock is held across scsi_done(), so that the error handler never finds a
 * request idle whose command has yet to be completed.
 */
static void end_wait(struct srp_channel *ch, struct srp_request *request,
		     unsigned int waits)
{
	request->waits &= ~waits;
	if (request->waits)
		return;
	unmap_data(ch, request);
	scsi_done(request->cmd);
}

static void command_sent(struct ib_cq *cq, struct ib_wc *wc)
{
	end_wait(cq_channel(cq),
		 container_of(wc->wr_cqe, struct srp_request, cqe),
		 SRP_WAIT_SEND);
}

static void control_sent(struct ib_cq *cq, struct ib_wc *wc)
{
	container_of(wc->wr_cqe, struct srp_control, cqe)->busy = false;
}

static void poll_sends(struct srp_channel *ch)
{
	struct srp_traffic *traffic = &ch->traffic;
	int wanted, count;

	do {
		wanted = min_t(u32, traffic->signalled, SRP_POLL_BATCH);
		count = wanted ? ib_poll_cq(ch->send.cq, wanted, ch->wcs) : 0;
		for (int i = 0; i < count; i++) {
			struct ib_wc *wc = &ch->wcs[i];

			if (unlikely(wc->status != IB_WC_SUCCESS)) {
				srp_channel_fail(ch, "sending",
						 ib_wc_status_msg(wc->status));
				return;
			}
			traffic->signalled--;
			wc->wr_cqe->done(ch->send.cq, wc);
		}
	} while (count == SRP_POLL_BATCH);
}

static __always_inline void reap_keys(struct srp_channel *ch)
{
	struct linof_fmr_mapping *mapping;

	while ((mapping = linof_fmr_reap(ch->pool)))
		end_wait(ch, container_of(mapping, struct srp_request, mapping),
			 SRP_WAIT_KEYS);
}

void srp_io_reap(struct srp_channel *ch)
{
	lockdep_assert_held(&ch->lock);
	reap_keys(ch);
}

/*
 * With nothing else in the send queue, a card invalidates in less time than an
 * interrupt takes. A software device may need this very processor to do it.
 */
static void spin_for_sends(struct srp_channel *ch)
{
	if (ib_uses_virt_dma(ch->target->device)) {
		poll_sends(ch);
		return;
	}
	for (u32 pauses = SPIN_SHORTEST; pauses <= SPIN_LONGEST; pauses *= 2) {
		if (!ch->traffic.signalled || srp_channel_failed(ch))
			break;
#pragma GCC unroll 16
		for (u32 i = 0; i < pauses; i++)
			cpu_relax();
		poll_sends(ch);
	}
}

/* The target has finished with the command, and its result is set. */
static void retire(struct srp_channel *ch, struct srp_request *request)
{
	ch->traffic.unanswered--;
	ch->traffic.answered++;
	request->load->unanswered--;
	/* Commands that are held now go out with these keys' invalidation. */
	if (!response_is_near(request->load->unanswered))
		ch->traffic.awaited = true;
	if (request->waits & SRP_WAIT_KEYS)
		linof_fmr_revoke(ch->pool, &request->mapping);
	end_wait(ch, request, SRP_WAIT_RESPONSE);
}

/* The target has dropped the command, and will not answer it. */
void srp_io_take_back(struct srp_channel *ch, struct srp_request *request,
		      u8 host_byte)
{
	lockdep_assert_held(&ch->lock);

	request->cmd->result = host_byte << 16;
	retire(ch, request);
	if (request->waits & SRP_WAIT_KEYS)
		linof_fmr_insist(ch->pool, &request->mapping);
	stop_waiting(ch);
}

void srp_io_return_all(struct srp_channel *ch)
{
	spin_lock_bh(&ch->lock);
	for (u32 i = 0; i < ch->request_count; i++) {
		struct srp_request *request = &ch->requests[i];

		if (!request->waits)
			continue;
		if (request->waits & SRP_WAIT_RESPONSE) {
			request->load->unanswered--;
			request->cmd->result = DID_TRANSPORT_DISRUPTED << 16;
		}
		linof_fmr_mapping_init(&request->mapping);
		end_wait(ch, request, request->waits);
	}
	for (u32 i = 0; i < SRP_CONTROL_SLOTS; i++)
		ch->controls[i].busy = false;
	ch->traffic = (struct srp_traffic) {};
	spin_unlock_bh(&ch->lock);
	wake_up_all(&ch->target->wait);
}

/* Task management and replies */

struct srp_control *srp_io_get_control(struct srp_channel *ch)
{
	lockdep_assert_held(&ch->lock);

	for (u32 i = 0; i < SRP_CONTROL_SLOTS; i++) {
		struct srp_control *control = &ch->controls[i];

		if (control->busy)
			continue;
		ib_dma_sync_single_for_cpu(ch->target->device, control->iu.dma,
					   control->iu.len, DMA_TO_DEVICE);
		return control;
	}
	return NULL;
}

static void chain_control(struct srp_channel *ch, struct srp_control *control,
			  u32 len)
{
	ib_dma_sync_single_for_device(ch->target->device, control->iu.dma,
				      control->iu.len, DMA_TO_DEVICE);
	control->busy = true;
	control->sge.length = len;
	linof_wr_chain_add(&ch->traffic.chain, &control->wr);
	ch->traffic.signalled++;
}

void srp_io_send_control(struct srp_channel *ch, struct srp_control *control,
			 u32 len)
{
	lockdep_assert_held(&ch->lock);

	chain_control(ch, control, len);
	stop_waiting(ch);
}

/* What the target sends */

static void refuse_iu(struct srp_channel *ch, const char *problem)
{
	ch->bad_ius++;
	srp_log_ratelimited(KERN_WARNING, ch->target,
			    "ignoring the target's message: %s\n", problem);
}

static void acknowledge(struct srp_channel *ch,
			const struct srp_message *message)
{
	struct srp_control *control = srp_io_get_control(ch);

	if (!control) {
		srp_channel_fail(ch, "the target asks without waiting for replies",
				 "");
		return;
	}
	chain_control(ch, control, srp_encode_reply(control->iu.data, message));
	ch->traffic.awaited = true;
}

static void log_event(struct srp_channel *ch, const struct srp_message *message)
{
	struct scsi_sense_hdr sense;

	scsi_normalize_sense(message->sense, message->sense_len, &sense);
	srp_log_ratelimited(KERN_NOTICE, ch->target,
			    "LUN %llu reports an event: sense key %#x, ASC %#04x, ASCQ %#04x\n",
			    message->lun, sense.sense_key, sense.asc, sense.ascq);
}

static void take_task_response(struct srp_channel *ch,
			       const struct srp_message *message)
{
	if (message->tag != ch->traffic.task_tag) {
		refuse_iu(ch, "it answers no task management request");
		return;
	}
	ch->traffic.task_tag = 0;
	ch->traffic.task_result = message->has_code ? message->code : -EPROTO;
	wake_up_all(&ch->target->wait);
}

/* A command that is still held cannot have been answered. */
static struct srp_request *find_request(struct srp_channel *ch, u64 tag)
{
	struct srp_request *request;
	u32 index = tag & TAG_INDEX_MASK;

	if (index >= ch->request_count)
		return NULL;
	request = &ch->requests[index];
	if (request->tag != tag || !(request->waits & SRP_WAIT_RESPONSE) ||
	    (ch->traffic.held && request->post == ch->traffic.posts))
		return NULL;
	return request;
}

static void take_response(struct srp_channel *ch,
			  const struct srp_message *message)
{
	struct srp_request *request = find_request(ch, message->tag);
	struct scsi_cmnd *cmd;

	if (unlikely(!request)) {
		refuse_iu(ch, "it answers no command");
		return;
	}
	cmd = request->cmd;
	cmd->result = message->code ? DID_ERROR << 16 : message->status;
	if (unlikely(message->sense_len))
		memcpy(cmd->sense_buffer, message->sense,
		       min_t(u32, message->sense_len, SCSI_SENSE_BUFFERSIZE));
	if (unlikely(message->underflow))
		scsi_set_resid(cmd, min(message->underflow, scsi_bufflen(cmd)));
	retire(ch, request);
}

static void take_iu(struct srp_channel *ch, const void *iu, u32 len)
{
	struct srp_message message;
	const char *problem = srp_decode_message(iu, len, &message);

	if (unlikely(problem)) {
		refuse_iu(ch, problem);
		return;
	}
	ch->traffic.credits = clamp_t(s64, (s64)ch->traffic.credits + message.credits,
				      -MAX_CREDITS, MAX_CREDITS);

	if (likely(message.opcode == SRP_RSP && !(message.tag & SRP_TASK_TAG))) {
		take_response(ch, &message);
	} else if (message.opcode == SRP_RSP) {
		take_task_response(ch, &message);
	} else if (message.opcode == SRP_T_LOGOUT) {
		srp_channel_fail(ch, "the target logged out",
				 srp_logout_reason(message.reason));
	} else {
		if (message.opcode == SRP_AER_REQ)
			log_event(ch, &message);
		acknowledge(ch, &message);
	}
}

/* Receives complete in order, so the last of a group frees the whole group. */
static void take_receive(struct srp_channel *ch, const struct ib_wc *wc)
{
	struct srp_receive *receive = &ch->receives[wc->wr_id];
	struct ib_device *device = ch->target->device;

	ib_dma_sync_single_for_cpu(device, receive->iu.dma, SRP_RECEIVE_LEN,
				   DMA_FROM_DEVICE);
	take_iu(ch, receive->iu.data, wc->byte_len);
	ib_dma_sync_single_for_device(device, receive->iu.dma, SRP_RECEIVE_LEN,
				      DMA_FROM_DEVICE);

	if (!receive->wr.next &&
	    ib_post_recv(ch->link.qp, &receive[1 - SRP_RECEIVE_GROUP].wr, NULL))
		srp_channel_fail(ch, "the adapter refused a receive", "");
}

/* A flush is only the echo of a failure, whose cause the send queue may have. */
static void receive_failed(struct srp_channel *ch, enum ib_wc_status status)
{
	struct ib_wc *wc = ch->wcs;

	while (status == IB_WC_WR_FLUSH_ERR && ib_poll_cq(ch->send.cq, 1, wc) > 0)
		if (wc->status != IB_WC_SUCCESS)
			srp_channel_fail(ch, "sending", ib_wc_status_msg(wc->status));
	srp_channel_fail(ch, "receiving", ib_wc_status_msg(status));
}

static int poll_receives(struct srp_channel *ch, int budget)
{
	int total = 0;
	int count;

	do {
		count = ib_poll_cq(ch->recv.cq, SRP_POLL_BATCH, ch->wcs);
		for (int i = 0; i < count; i++) {
			if (unlikely(ch->wcs[i].status != IB_WC_SUCCESS)) {
				receive_failed(ch, ch->wcs[i].status);
				return total;
			}
			take_receive(ch, &ch->wcs[i]);
			total++;
		}
	} while (count == SRP_POLL_BATCH && total < budget);
	return total;
}

/*
 * An interrupt during a poll schedules no other. Its entries may be unread, and
 * a card need not announce them twice, so that calls for a poll and not for arming.
 */
static void arm(struct srp_channel *ch, struct srp_cq *queue)
{
	int missed;

	if (queue->was_armed) {
		if (!READ_ONCE(queue->armed))
			irq_poll_sched(&ch->poll);
		return;
	}
	WRITE_ONCE(queue->armed, true);
	missed = ib_req_notify_cq(queue->cq,
				  IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS);
	if (missed > 0) {
		/* Some devices have then left the queue unarmed. */
		WRITE_ONCE(queue->armed, false);
		irq_poll_sched(&ch->poll);
	} else if (missed < 0) {
		srp_channel_fail(ch, "the adapter will not interrupt", "");
	}
}

/* Leaves something that is sure to start the next poll. */
static void rest(struct srp_channel *ch)
{
	struct srp_traffic *traffic = &ch->traffic;

	/* Pairs with the barrier in the interrupt handler. */
	smp_mb__after_atomic();
	arm(ch, &ch->recv);
	if (!traffic->signalled)
		traffic->awaited = false;
	if (traffic->awaited)
		arm(ch, &ch->send);
	else if (traffic->signalled || traffic->answered)
		start_backstop(ch);
}

/* A chain may grow while the target has more than twice as much in hand. */
static bool chain_may_grow(const struct srp_traffic *traffic)
{
	u32 at_target = traffic->unanswered - traffic->held;

	return !traffic->awaited && !traffic->urgent &&
	       2 * (traffic->answered + traffic->held) < at_target;
}

static int serve(struct srp_channel *ch, int budget)
{
	struct srp_traffic *traffic = &ch->traffic;
	int received;

	/* Pairs with the interrupt's store: the entries behind it are read after these. */
	ch->recv.was_armed = smp_load_acquire(&ch->recv.armed);
	/* Likewise. */
	ch->send.was_armed = smp_load_acquire(&ch->send.armed);

	/* What comes to a queue that is still armed brings its own interrupt. */
	received = ch->recv.was_armed ? 0 : poll_receives(ch, budget);
	if (received && !chain_may_grow(traffic))
		srp_io_post(ch);
	if (likely(!srp_channel_failed(ch))) {
		if (received && !traffic->unanswered)
			spin_for_sends(ch);
		else
			poll_sends(ch);
	}
	reap_keys(ch);
	return received;
}

int srp_io_poll(struct irq_poll *poll, int budget)
{
	struct srp_channel *ch = container_of(poll, struct srp_channel, poll);
	int received = 0;

	spin_lock(&ch->lock);
	if (likely(ch->online && !srp_channel_failed(ch)))
		received = serve(ch, budget);
	if (received < budget) {
		irq_poll_complete(poll);
		if (likely(ch->online && !srp_channel_failed(ch)))
			rest(ch);
	}
	spin_unlock(&ch->lock);
	return min(received, budget);
}

void srp_io_init(struct srp_channel *ch)
{
	timer_setup(&ch->backstop, backstop_expired, 0);
	for (u32 i = 0; i < ch->request_count; i++) {
		struct srp_request *request = &ch->requests[i];

		request->tag = i;
		request->cqe.done = command_sent;
		request->wr.wr_cqe = &request->cqe;
		linof_fmr_mapping_init(&request->mapping);
	}
	for (u32 i = 0; i < SRP_CONTROL_SLOTS; i++) {
		ch->controls[i].cqe.done = control_sent;
		ch->controls[i].wr.wr_cqe = &ch->controls[i].cqe;
	}
}
