// SPDX-License-Identifier: GPL-2.0
/*
 * A channel's resources. Its buffers last as long as the target does. Its
 * queues, keys and DMA addresses last for one login, so that nothing of a lost
 * connection can reach the next, and a closed channel needs no adapter.
 */
#include <linux/delay.h>
#include <linux/slab.h>

#include "target.h"

#define POLL_BUDGET		64
#define MAX_REDIRECTS		4
#define STALE_PAUSE_MS		10

static int buffer_create(struct srp_buffer *buffer, u32 len)
{
	buffer->data = kzalloc(len, GFP_KERNEL);
	buffer->len = len;
	return buffer->data ? 0 : -ENOMEM;
}

typedef int buffer_fn(struct srp_target *target, struct srp_buffer *buffer,
		      struct ib_sge *sge, enum dma_data_direction direction);

static int buffer_map(struct srp_target *target, struct srp_buffer *buffer,
		      struct ib_sge *sge, enum dma_data_direction direction)
{
	buffer->dma = ib_dma_map_single(target->device, buffer->data, buffer->len,
					direction);
	if (ib_dma_mapping_error(target->device, buffer->dma))
		return -ENOMEM;
	buffer->mapped = true;
	sge->addr = buffer->dma;
	sge->lkey = target->pd->local_dma_lkey;
	return 0;
}

static int buffer_unmap(struct srp_target *target, struct srp_buffer *buffer,
			struct ib_sge *sge, enum dma_data_direction direction)
{
	if (buffer->mapped)
		ib_dma_unmap_single(target->device, buffer->dma, buffer->len, direction);
	buffer->mapped = false;
	return 0;
}

static int buffer_free(struct srp_target *target, struct srp_buffer *buffer,
		       struct ib_sge *sge, enum dma_data_direction direction)
{
	kfree(buffer->data);
	return 0;
}

static int each_buffer(struct srp_channel *ch, buffer_fn *fn)
{
	struct srp_target *target = ch->target;
	int err = 0;

	for (u32 i = 0; i < ch->request_count && !err; i++)
		err = fn(target, &ch->requests[i].iu, ch->requests[i].sges, DMA_TO_DEVICE);
	for (u32 i = 0; i < SRP_CONTROL_SLOTS && !err; i++)
		err = fn(target, &ch->controls[i].iu, &ch->controls[i].sge, DMA_TO_DEVICE);
	for (u32 i = 0; i < ch->receive_count && !err; i++)
		err = fn(target, &ch->receives[i].iu, &ch->receives[i].sge, DMA_FROM_DEVICE);
	return err;
}

static int send_create(struct srp_buffer *iu, u32 len, struct ib_send_wr *wr,
		       struct ib_sge *sge)
{
	wr->opcode = IB_WR_SEND;
	wr->send_flags = IB_SEND_SIGNALED;
	wr->sg_list = sge;
	wr->num_sge = 1;
	return buffer_create(iu, len);
}

static int create_sends(struct srp_channel *ch)
{
	struct srp_target *target = ch->target;
	u32 iu_len = SRP_INDIRECT_IU_LEN(target->plan.max_descriptors);
	int err = 0;

	ch->requests = kvcalloc(target->plan.depth, sizeof(*ch->requests),
				GFP_KERNEL);
	if (!ch->requests)
		return -ENOMEM;
	ch->request_count = target->plan.depth;

	for (u32 i = 0; i < ch->request_count && !err; i++) {
		struct srp_request *request = &ch->requests[i];

		err = send_create(&request->iu, iu_len, &request->wr, request->sges);
	}
	for (u32 i = 0; i < SRP_CONTROL_SLOTS && !err; i++) {
		struct srp_control *control = &ch->controls[i];

		err = send_create(&control->iu, sizeof(struct srp_tsk_mgmt),
				  &control->wr, &control->sge);
	}
	return err;
}

/* Each group is a chain, ready to post. */
static int create_receives(struct srp_channel *ch)
{
	struct srp_target *target = ch->target;
	int err = 0;

	ch->receives = kvcalloc(target->plan.receives, sizeof(*ch->receives),
				GFP_KERNEL);
	if (!ch->receives)
		return -ENOMEM;
	ch->receive_count = target->plan.receives;

	for (u32 i = 0; i < ch->receive_count && !err; i++) {
		struct srp_receive *receive = &ch->receives[i];

		err = buffer_create(&receive->iu, SRP_RECEIVE_LEN);
		receive->sge.length = SRP_RECEIVE_LEN;
		receive->wr.wr_id = i;
		receive->wr.sg_list = &receive->sge;
		receive->wr.num_sge = 1;
		if ((i + 1) % SRP_RECEIVE_GROUP)
			receive->wr.next = &receive[1].wr;
	}
	return err;
}

struct srp_channel *srp_channel_create(struct srp_target *target, u32 index)
{
	struct srp_channel *ch = kzalloc(sizeof(*ch), GFP_KERNEL);

	if (!ch)
		return NULL;
	spin_lock_init(&ch->lock);
	atomic_set(&ch->failed, 1);
	ch->target = target;
	ch->index = index;
	if (create_sends(ch) || create_receives(ch)) {
		srp_channel_destroy(ch);
		return NULL;
	}
	srp_io_init(ch);
	/* A card that dies calls the handlers of queues that were never armed. */
	irq_poll_init(&ch->poll, POLL_BUDGET, srp_io_poll);
	irq_poll_disable(&ch->poll);
	return ch;
}

void srp_channel_destroy(struct srp_channel *ch)
{
	each_buffer(ch, buffer_free);
	kvfree(ch->receives);
	kvfree(ch->requests);
	kfree(ch);
}

void srp_channel_fail(struct srp_channel *ch, const char *what,
		      const char *detail)
{
	if (atomic_xchg(&ch->failed, 1))
		return;
	srp_log(KERN_WARNING, ch->target, "channel %u failed: %s%s%s\n",
		ch->index, what, *detail ? ": " : "", detail);
	srp_target_check(ch->target);
}

static void queue_event(struct ib_event *event, void *context)
{
	struct srp_channel *ch = context;

	switch (event->event) {
	case IB_EVENT_QP_ACCESS_ERR:
		/* Said apart, since the flushed receives may be reported first. */
		srp_log(KERN_ERR, ch->target,
			"the target reached for memory that was not open to it\n");
		fallthrough;
	case IB_EVENT_CQ_ERR:
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
		srp_channel_fail(ch, "the adapter stopped it",
				 ib_event_msg(event->event));
		break;
	default:
		break;
	}
}

static void cq_interrupt(struct ib_cq *cq, void *context)
{
	struct srp_channel *ch = context;

	/* A poll that is ending either sees this, or is scheduled again. */
	smp_store_mb((cq == ch->recv.cq ? &ch->recv : &ch->send)->armed, false);
	irq_poll_sched(&ch->poll);
}

static void keys_died(void *context)
{
	struct srp_channel *ch = context;

	irq_poll_sched(&ch->poll);
}

/* From a work item. A poll that is just ending would miss a request for another. */
static void keys_flushed(void *context)
{
	struct srp_channel *ch = context;

	spin_lock_bh(&ch->lock);
	if (ch->online)
		srp_io_reap(ch);
	spin_unlock_bh(&ch->lock);
}

static int create_cq(struct srp_channel *ch, struct srp_cq *queue, u32 entries)
{
	struct srp_target *target = ch->target;
	struct ib_cq_init_attr attr = {
		.cqe = entries,
		.comp_vector = (target->options.comp_vector + ch->index) %
			       max(target->device->num_comp_vectors, 1),
	};
	struct ib_cq *cq;

	cq = ib_create_cq(target->device, cq_interrupt, queue_event, ch, &attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	queue->cq = cq;
	return 0;
}

static int create_queues(struct srp_channel *ch)
{
	const struct srp_plan *plan = &ch->target->plan;
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = {
			.max_send_wr = plan->send_wrs,
			.max_send_sge = plan->send_sges,
			.max_recv_wr = ch->receive_count,
			.max_recv_sge = 1,
		},
		.event_handler = queue_event,
		.qp_context = ch,
	};
	int err;

	err = create_cq(ch, &ch->send, plan->send_wrs) ?:
	      create_cq(ch, &ch->recv, ch->receive_count);
	if (err)
		return err;

	attr.send_cq = ch->send.cq;
	attr.recv_cq = ch->recv.cq;
	err = srp_link_create_qp(ch, &attr);
	for (u32 i = 0; i < ch->receive_count && !err; i += SRP_RECEIVE_GROUP)
		err = ib_post_recv(ch->link.qp, &ch->receives[i].wr, NULL);
	return err;
}

static void destroy_cq(struct srp_cq *queue)
{
	if (queue->cq)
		ib_destroy_cq(queue->cq);
	*queue = (struct srp_cq) {};
}

static void destroy_queues(struct srp_channel *ch)
{
	srp_link_close(ch);
	destroy_cq(&ch->recv);
	destroy_cq(&ch->send);
}

static int log_in(struct srp_channel *ch, u32 iu_len, struct srp_grant *grant,
		  struct srp_why *why)
{
	struct srp_target *target = ch->target;
	struct srp_login login = {
		.max_iu_len = iu_len,
		.immediate = target->plan.max_immediate,
		.further_channel = ch->index,
	};
	int err;

	destroy_queues(ch);
	atomic_set(&ch->failed, 0);
	err = srp_link_resolve(ch, why);
	if (err)
		return err;

	err = create_queues(ch);
	if (err)
		return srp_explain(why, err == -EAGAIN ? -EBUSY : err,
				   "the adapter would not make the queues (%pe); check pkey, or lower queue_size",
				   ERR_PTR(err));

	srp_login_set_ids(&login, &target->options,
			  target->sgid.global.interface_id,
			  target->device->node_guid);
	return srp_link_login(ch, &login, grant, why);
}

/*
 * After this host has lost power, the target may remember any number of its
 * queue pairs, and a new one can have the number of each in turn.
 */
static int negotiate(struct srp_channel *ch, struct srp_grant *grant,
		     struct srp_why *why)
{
	unsigned long deadline = jiffies + srp_recovery_patience(ch->target);
	u32 iu_len = ch->target->plan.max_iu_len;
	int redirects = 0;

	for (;;) {
		int err = log_in(ch, iu_len, grant, why);

		if (err == -EMSGSIZE && iu_len > SRP_MIN_IU_LEN)
			iu_len = srp_plan_shorter_iu(iu_len);
		else if (err == -ESTALE && time_before(jiffies, deadline))
			msleep(STALE_PAUSE_MS);
		else if (err == -EMSGSIZE || err == -ESTALE)
			return -ECONNRESET;
		else if (err != -EAGAIN)
			return err;
		else if (++redirects > MAX_REDIRECTS)
			return -ECONNRESET;
	}
}

static int create_pool(struct srp_channel *ch, struct srp_why *why)
{
	const struct linof_fmr_pool_params params = {
		.caps = &ch->target->caps.fmr,
		.regions = ch->target->plan.regions,
		.max_pages = ch->target->plan.region_pages,
		.reapable = keys_died,
		.flushed = keys_flushed,
		.context = ch,
		.key_lifetime_ms = ch->target->options.key_lifetime_ms,
		.dirty_watermark = ch->target->options.dirty_watermark,
	};
	struct linof_fmr_pool *pool;

	pool = linof_fmr_pool_create(ch->target->pd, &params);
	if (IS_ERR(pool))
		return srp_explain(why, PTR_ERR(pool),
				   "the adapter would not make %u memory regions (%pe); lower queue_size, max_sect or ch_count",
				   params.regions, pool);
	ch->pool = pool;
	return 0;
}

static void go_online(struct srp_channel *ch, const struct srp_grant *grant)
{
	u32 room = max_t(u32, grant->max_iu_len, SRP_LIST_OFFSET) -
		   SRP_LIST_OFFSET;

	irq_poll_enable(&ch->poll);

	spin_lock_bh(&ch->lock);
	ch->traffic.credits = grant->credits;
	if (grant->immediate)
		ch->traffic.max_immediate = min(ch->target->plan.max_immediate,
						room);
	ch->online = true;
	/* The first poll arms the receive queue. */
	irq_poll_sched(&ch->poll);
	spin_unlock_bh(&ch->lock);
}

int srp_channel_open(struct srp_channel *ch, struct srp_why *why)
{
	struct srp_target *target = ch->target;
	struct srp_grant grant;
	int err;

	ch->route = (struct srp_route) {
		.dgid = target->options.dgid,
		.pkey = target->options.pkey,
	};
	if (each_buffer(ch, buffer_map))
		err = srp_explain(why, -ENOMEM, "out of DMA addresses");
	else
		err = negotiate(ch, &grant, why) ?:
		      srp_target_take_grant(ch, &grant, why) ?: create_pool(ch, why);
	if (err) {
		atomic_set(&ch->failed, 1);
		destroy_queues(ch);
		each_buffer(ch, buffer_unmap);
		return err;
	}
	go_online(ch, &grant);
	return 0;
}

void srp_channel_close(struct srp_channel *ch)
{
	if (!ch->online)
		return;

	atomic_set(&ch->failed, 1);
	spin_lock_bh(&ch->lock);
	ch->online = false;
	spin_unlock_bh(&ch->lock);

	/* Nothing touches the queues now, nor starts the timer. */
	timer_delete_sync(&ch->backstop);
	irq_poll_disable(&ch->poll);
	destroy_queues(ch);
	linof_fmr_pool_destroy(ch->pool);
	ch->pool = NULL;
	srp_io_return_all(ch);
	each_buffer(ch, buffer_unmap);
}
