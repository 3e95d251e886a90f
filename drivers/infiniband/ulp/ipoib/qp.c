// SPDX-License-Identifier: GPL-2.0
/* The datagram queue pair, its completion queues and the NAPI poll over them. */
#include "ipoib.h"

static void send_cq_event(struct ib_cq *cq, void *context)
{
	struct ipoib_link *link = context;

	napi_schedule(&link->napi);
}

static void recv_cq_event(struct ib_cq *cq, void *context)
{
	struct ipoib_link *link = context;

	WRITE_ONCE(link->recv_cq_fired, 1);
	napi_schedule(&link->napi);
}

static void async_event(struct ib_event *event, void *context)
{
	if (event->event == IB_EVENT_QP_FATAL || event->event == IB_EVENT_CQ_ERR)
		ipoib_link_fault(context, "the queue pair", ib_event_msg(event->event));
}

/* Arming is a write to the card, so a poll that only reaped sends skips it. */
static void arm_recv_cq(struct ipoib_link *link)
{
	if (xchg(&link->recv_cq_fired, 0) &&
	    ib_req_notify_cq(link->recv_cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0)
		napi_schedule(&link->napi);
}

static int poll(struct napi_struct *napi, int budget)
{
	struct ipoib_link *link = container_of(napi, struct ipoib_link, napi);
	/* Pairs with drain() in conn.c. */
	int owed = smp_load_acquire(&link->conns.owed);
	int received;
	bool rest;

	/* First, since TCP does not retransmit what a driver still holds. */
	ipoib_tx_reap(link, budget);
	received = ipoib_rx_poll(link, budget);
	if (unlikely(owed))
		ipoib_conns_polled(link, owed, received, received < budget);

	/* Completing delivers what GRO has kept, which causes most of the replies. */
	rest = received < budget && napi_complete_done(napi, received);
	if (received)
		ipoib_tx_send_replies(link);
	if (rest)
		arm_recv_cq(link);
	return received;
}

/* Once the queue pair is in Reset, the card has let go of every buffer. */
static int take_back_buffers(struct ipoib_link *link)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RESET };
	int err = ib_modify_qp(link->qp, &attr, IB_QP_STATE);

	if (err) {
		ipoib_warn(link, "cannot reset the queue pair (%pe); its buffers stay with it\n",
			   ERR_PTR(err));
		return err;
	}

	while (ib_poll_cq(link->tx.datagram.cq, ARRAY_SIZE(link->wc), link->wc) > 0 ||
	       ib_poll_cq(link->recv_cq, ARRAY_SIZE(link->wc), link->wc) > 0)
		;
	ipoib_tx_empty(link);
	ipoib_rx_empty(link);
	return 0;
}

static int move(struct ipoib_link *link, enum ib_qp_state state, int mask)
{
	struct ib_qp_attr attr = {
		.qp_state = state,
		.port_num = link->port_num,
		.pkey_index = link->pkey_index,
		.qkey = be32_to_cpu(link->broadcast.qkey),
	};

	return ib_modify_qp(link->qp, &attr, IB_QP_STATE | mask);
}

/* Brings the queue pair up with the broadcast group's Q_Key and MTU. */
int ipoib_qp_start(struct ipoib_link *link)
{
	int err = take_back_buffers(link);

	if (err)
		return err;

	/* The rings are empty, and so may change in size. */
	ipoib_tx_lock(link);
	link->tx.datagram.ring.size = link->wanted_rings.send;
	ipoib_tx_unlock(link);
	link->rx.size = link->wanted_rings.recv;

	err = move(link, IB_QPS_INIT, IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_QKEY) ?:
	      ipoib_rx_fill(link) ?:
	      move(link, IB_QPS_RTR, 0) ?:
	      move(link, IB_QPS_RTS, IB_QP_SQ_PSN) ?:
	      ipoib_conns_start(link);
	if (err) {
		ipoib_warn(link, "cannot start the queue pair: %pe\n", ERR_PTR(err));
		take_back_buffers(link);
		return err;
	}

	napi_enable(&link->napi);
	ipoib_tx_start(link);
	local_bh_disable();
	recv_cq_event(link->recv_cq, link);
	local_bh_enable();
	return 0;
}

/* Ends all connections and drops what is in the rings. Harmless after a start that failed. */
void ipoib_qp_stop(struct ipoib_link *link)
{
	if (link->tx.running) {
		napi_disable(&link->napi);
		/* A poll goes on for a little after it has completed. */
		synchronize_net();
	}
	ipoib_tx_stop(link);
	ipoib_conns_stop(link);
	take_back_buffers(link);
}

static struct ib_cq *create_cq(struct ipoib_link *link, ib_comp_handler handler, u32 size)
{
	/* Ports get different vectors; all of a link's queues feed the same poll. */
	struct ib_cq_init_attr attr = {
		.cqe = size,
		.comp_vector = link->port_num % link->device->num_comp_vectors,
	};

	return ib_create_cq(link->device, handler, async_event, link, &attr);
}

struct ib_cq *ipoib_send_cq_create(struct ipoib_link *link, u32 size)
{
	return create_cq(link, send_cq_event, size);
}

static u32 create_flags(const struct ib_device_attr *attrs)
{
	u32 flags = 0;

	if (attrs->kernel_cap_flags & IBK_UD_TSO)
		flags |= IB_QP_CREATE_IPOIB_UD_LSO;
	if (attrs->kernel_cap_flags & IBK_BLOCK_MULTICAST_LOOPBACK)
		flags |= IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	if (attrs->device_cap_flags & IB_DEVICE_MANAGED_FLOW_STEERING)
		flags |= IB_QP_CREATE_NETIF_QP;
	return flags;
}

static struct ib_qp *create_qp(struct ipoib_link *link)
{
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_UD,
		.qp_context = link,
		.event_handler = async_event,
		.send_cq = link->tx.datagram.cq,
		.recv_cq = link->recv_cq,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.create_flags = create_flags(&link->device->attrs),
		.cap = {
			.max_send_wr = link->tx.datagram.ring.size,
			.max_send_sge = link->tx.max_sge,
			.max_recv_wr = link->rx.size,
			.max_recv_sge = IPOIB_RX_SGES,
		},
	};

	return ib_create_qp(link->pd, &attr);
}

static int create_queues(struct ipoib_link *link)
{
	/* The shared ring is no longer than the other. */
	link->recv_cq = create_cq(link, recv_cq_event, 2 * link->rx.size);
	if (IS_ERR(link->recv_cq))
		return PTR_ERR(link->recv_cq);
	link->qp = create_qp(link);
	if (IS_ERR(link->qp)) {
		ib_destroy_cq(link->recv_cq);
		return PTR_ERR(link->qp);
	}
	link->tx.datagram.qp = link->qp;
	/* Only a hint, so an adapter may ignore it. */
	if (link->coalesce_frames || link->coalesce_usecs)
		rdma_set_cq_moderation(link->recv_cq, link->coalesce_frames, link->coalesce_usecs);
	return 0;
}

/* Settles the sizes and the settings, which outlast a restart of the card. */
void ipoib_qp_init(struct ipoib_link *link, u32 send_size, u32 recv_size)
{
	u32 limit = rounddown_pow_of_two(link->device->attrs.max_qp_wr);

	link->max_rings = (struct ipoib_ring_sizes){ min(send_size, limit), min(recv_size, limit) };
	link->wanted_rings = link->max_rings;
	ipoib_tx_init(link, link->max_rings.send, link->device->attrs.max_send_sge);
}

int ipoib_qp_create(struct ipoib_link *link)
{
	int err;

	link->pd = ib_alloc_pd(link->device, 0);
	if (IS_ERR(link->pd))
		return PTR_ERR(link->pd);
	err = ipoib_sq_create(link, &link->tx.datagram, link->max_rings.send);
	if (err)
		goto free_pd;
	err = ipoib_rx_init(link, link->max_rings.recv);
	if (err)
		goto cleanup_tx;
	err = create_queues(link);
	if (err)
		goto cleanup_rx;
	netif_napi_add(link->dev, &link->napi, poll);
	return 0;

cleanup_rx:
	ipoib_rx_cleanup(link);
cleanup_tx:
	ipoib_tx_cleanup(link);
free_pd:
	ib_dealloc_pd(link->pd);
	return err;
}

void ipoib_qp_destroy(struct ipoib_link *link)
{
	ib_destroy_qp(link->qp);
	ib_destroy_cq(link->recv_cq);
	ipoib_rx_cleanup(link);
	ipoib_tx_cleanup(link);
	netif_napi_del(&link->napi);
	ib_dealloc_pd(link->pd);
}
