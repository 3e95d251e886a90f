// SPDX-License-Identifier: GPL-2.0
/*
 * An example of LinOF's SDK: one host lets another read a text from its memory.
 *
 *	client					server
 *	ib_al: the port is Active		ib_al: a card has come; listen
 *	ib_sa: get a path
 *	ib_fmr_pool: map the text
 *	ib_cm: connect, naming the key	--->	ib_cm: accept
 *	ib_fmr_pool: grant; Send	--->
 *					<---	RDMA Read
 *					<---	Send
 *	ib_fmr_pool: revoke, flush, reap	log the text
 *
 * Each side of an exchange is one work item, which sleeps between its steps.
 * Callbacks only wake it, so nothing here needs a lock.
 */
#include <linof/fmr_pool.h>
#include <linof/pnp.h>
#include <linof/sa.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_cm.h>

#define HELLO_SERVICE_ID	0x1000000068656c6fULL	/* made up */
#define HELLO_PORT		1
#define HELLO_MAX_TEXT		512
#define HELLO_TIMEOUT		(15 * HZ)
#define HELLO_CM_TIMEOUT	18	/* 4.096 us << 18: about a second */
#define HELLO_RETRIES		7

static char *peer;
module_param(peer, charp, 0444);
MODULE_PARM_DESC(peer, "GID to greet whenever a card's first port becomes Active");

static char *text = "Hello";
module_param(text, charp, 0444);
MODULE_PARM_DESC(text, "What to greet it with");

static union ib_gid peer_gid;

/* The private data of a connection request: where the client's text is. */
struct hello_offer {
	__be64 iova;
	__be32 rkey;
	__be32 length;
} __packed;

struct hello_card {
	struct ib_device *device;
	struct linof_fmr_caps fmr_caps;
	struct ib_cm_id *listener;
	struct workqueue_struct *wq;	/* runs the exchanges, so that removal can wait for them */
	struct work_struct greet;
};

/* Something that an exchange waits for. */
struct hello_step {
	struct ib_cqe cqe;
	struct completion done;
	int err;
};

/* One end of a connection. A member that is NULL has not been made yet. */
struct hello_link {
	struct hello_card *card;
	struct ib_cm_id *id;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct linof_fmr_pool *pool;	/* the client's only */
	struct linof_fmr_mapping mapping;
	struct scatterlist buffer;
	enum dma_data_direction direction;
	struct hello_step connected, sent, received, revoked;
};

/* A connection request that waits for its turn. */
struct hello_request {
	struct work_struct work;
	struct hello_link link;
	struct hello_offer offer;
	union ib_gid client;
};

/* Steps */

static void step_end(struct hello_step *step, int err)
{
	step->err = err;
	complete(&step->done);
}

static void step_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	step_end(container_of(wc->wr_cqe, struct hello_step, cqe),
		 wc->status == IB_WC_SUCCESS ? 0 : -EIO);
}

static void step_init(struct hello_step *step)
{
	step->cqe.done = step_completed;
	init_completion(&step->done);
}

static int step_wait(struct hello_step *step)
{
	return wait_for_completion_timeout(&step->done, HELLO_TIMEOUT) ? step->err : -ETIMEDOUT;
}

/* What both ends do */

static int link_create_queues(struct hello_link *link)
{
	struct ib_device *device = link->card->device;
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap.max_send_wr = 1 + link->card->fmr_caps.wrs_per_region,
		.cap.max_send_sge = 1,
		.cap.max_recv_wr = 1,
		.cap.max_recv_sge = 1,
	};
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;

	pd = ib_alloc_pd(device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	link->pd = pd;

	cq = ib_alloc_cq_any(device, NULL, attr.cap.max_send_wr + attr.cap.max_recv_wr,
			     IB_POLL_SOFTIRQ);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	link->cq = cq;

	attr.send_cq = cq;
	attr.recv_cq = cq;
	qp = ib_create_qp(pd, &attr);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	link->qp = qp;
	return 0;
}

/* Call link_close() afterwards, whether this succeeds or not. */
static int link_open(struct hello_link *link, void *buffer, u32 length,
		     enum dma_data_direction direction)
{
	step_init(&link->connected);
	step_init(&link->sent);
	step_init(&link->received);
	step_init(&link->revoked);

	link->direction = DMA_NONE;
	if (!buffer)
		return -ENOMEM;
	sg_init_one(&link->buffer, buffer, length);
	if (!ib_dma_map_sg(link->card->device, &link->buffer, 1, direction))
		return -ENOMEM;
	link->direction = direction;

	return link_create_queues(link);
}

/* The pool outlives the completions that name it, and the buffer outlives the pool's keys. */
static void link_close(struct hello_link *link)
{
	if (link->id)
		ib_destroy_cm_id(link->id);	/* which tells the peer */
	if (link->qp)
		ib_destroy_qp(link->qp);
	if (link->cq)
		ib_free_cq(link->cq);
	if (link->pool)
		linof_fmr_pool_destroy(link->pool);
	if (link->pd)
		ib_dealloc_pd(link->pd);
	if (link->direction != DMA_NONE)
		ib_dma_unmap_sg(link->card->device, &link->buffer, 1, link->direction);
}

/* Readies the QP as the CM says, with a receive for the peer's one Send. */
static int link_start(struct hello_link *link)
{
	static const enum ib_qp_state states[] = { IB_QPS_INIT, IB_QPS_RTR, IB_QPS_RTS };
	struct ib_recv_wr receive = { .wr_cqe = &link->received.cqe };

	for (unsigned int i = 0; i < ARRAY_SIZE(states); i++) {
		struct ib_qp_attr attr = { .qp_state = states[i] };
		int mask, err;

		err = ib_cm_init_qp_attr(link->id, &attr, &mask);
		if (err)
			return err;
		err = ib_modify_qp(link->qp, &attr, mask);
		if (err)
			return err;
	}
	return ib_post_recv(link->qp, &receive, NULL);
}

/* Posts what is in @chain and then @last, with one doorbell, and waits for them. */
static int link_post(struct hello_link *link, struct linof_wr_chain *chain,
		     struct ib_send_wr *last)
{
	last->wr_cqe = &link->sent.cqe;
	last->send_flags = IB_SEND_SIGNALED;
	linof_wr_chain_add(chain, last);
	return ib_post_send(link->qp, chain->first, NULL) ?: step_wait(&link->sent);
}

/* The client */

static void client_reapable(void *context)
{
	step_end(context, 0);
}

/* Gives the text a key, which does not work yet. */
static int client_map(struct hello_link *link, struct hello_offer *offer)
{
	const struct linof_fmr_pool_params params = {
		.caps = &link->card->fmr_caps,
		.regions = 1,
		.max_pages = 2,
		.reapable = client_reapable,
		.context = &link->revoked,
	};
	struct linof_fmr_pool *pool;
	struct linof_fmr *region;
	int err;

	pool = linof_fmr_pool_create(link->pd, &params);
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	link->pool = pool;

	linof_fmr_mapping_init(&link->mapping);
	err = linof_fmr_map(pool, &link->mapping, &link->buffer, 1, IB_ACCESS_REMOTE_READ, 1);
	if (err)
		return err;

	region = list_first_entry(&link->mapping.regions, struct linof_fmr, node);
	offer->iova = cpu_to_be64(region->iova);
	offer->rkey = cpu_to_be32(region->rkey);
	offer->length = cpu_to_be32(region->length);
	return 0;
}

static int client_cm_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	if (event->event == IB_CM_REP_RECEIVED)
		step_end(id->context, 0);
	else if (event->event == IB_CM_REJ_RECEIVED)
		step_end(id->context, -ECONNREFUSED);
	else if (event->event == IB_CM_REQ_ERROR)
		step_end(id->context, -ETIMEDOUT);
	return 0;
}

static int client_connect(struct hello_link *link, struct sa_path_rec *path,
			  const struct hello_offer *offer)
{
	struct ib_cm_req_param request = {
		.primary_path = path,
		.service_id = cpu_to_be64(HELLO_SERVICE_ID),
		.qp_num = link->qp->qp_num,
		.qp_type = IB_QPT_RC,
		.private_data = offer,
		.private_data_len = sizeof(*offer),
		.responder_resources = 1,	/* for the server's Read */
		.remote_cm_response_timeout = HELLO_CM_TIMEOUT,
		.local_cm_response_timeout = HELLO_CM_TIMEOUT,
		.max_cm_retries = HELLO_RETRIES,
		.retry_count = HELLO_RETRIES,
	};
	struct ib_cm_id *id;
	int err;

	id = ib_create_cm_id(link->card->device, client_cm_event, &link->connected);
	if (IS_ERR(id))
		return PTR_ERR(id);
	link->id = id;

	err = ib_send_cm_req(id, &request) ?: step_wait(&link->connected);
	if (err)
		return err;
	return link_start(link) ?: ib_send_cm_rtu(id, NULL, 0);
}

/* Makes the key work, tells the server so, and waits until it has read. */
static int client_grant(struct hello_link *link)
{
	struct ib_send_wr send = { .opcode = IB_WR_SEND };
	struct linof_wr_chain chain = {};

	linof_fmr_grant(&link->mapping, &chain);
	return link_post(link, &chain, &send) ?: step_wait(&link->received);
}

/* Closing the link would kill the key too. This is how a link that stays up does it. */
static int client_revoke(struct hello_link *link)
{
	struct linof_wr_chain chain = {};
	int err = 0;

	linof_fmr_revoke(link->pool, &link->mapping);
	/* A card's FMR is flushed without a work request. */
	if (linof_fmr_flush(link->pool, &chain))
		err = ib_post_send(link->qp, chain.first, NULL);
	if (!err)
		err = step_wait(&link->revoked);
	if (err)
		return err;
	return linof_fmr_reap(link->pool) ? 0 : -EIO;
}

static int client_exchange(struct hello_card *card, struct sa_path_rec *path)
{
	/* A module's own data cannot be mapped for DMA. */
	char *buffer = kstrdup(text, GFP_KERNEL);
	struct hello_link link = { .card = card };
	struct hello_offer offer;
	int err;

	err = link_open(&link, buffer, strlen(text), DMA_TO_DEVICE);
	if (!err)
		err = client_map(&link, &offer);
	if (!err)
		err = client_connect(&link, path, &offer);
	if (!err)
		err = client_grant(&link);
	if (!err)
		err = client_revoke(&link);
	link_close(&link);
	kfree(buffer);
	return err;
}

static void client_work(struct work_struct *work)
{
	struct hello_card *card = container_of(work, struct hello_card, greet);
	struct linof_sa_query query = {
		.device = card->device,
		.port = HELLO_PORT,
		.dgid = peer_gid,
		.service_id = HELLO_SERVICE_ID,
	};
	struct sa_path_rec path;
	int err;

	err = rdma_query_gid(card->device, HELLO_PORT, 0, &query.sgid) ?:
	      linof_sa_get_path(&query, &path);
	if (err) {
		ibdev_err(card->device, "hello: no path to %s: %s\n", peer, linof_sa_strerror(err));
		return;
	}

	err = client_exchange(card, &path);
	if (err) {
		/* The peer may have moved, which the cache cannot know. */
		linof_sa_forget_path(&query);
		ibdev_err(card->device, "hello: cannot greet %s: %pe\n", peer, ERR_PTR(err));
		return;
	}
	ibdev_info(card->device, "hello: greeted %s\n", peer);
}

/* The server */

/* Accepts, and waits until the client says that its key works. */
static int server_accept(struct hello_link *link)
{
	struct ib_cm_rep_param reply = { .qp_num = link->qp->qp_num, .initiator_depth = 1 };

	return link_start(link) ?: ib_send_cm_rep(link->id, &reply) ?: step_wait(&link->received);
}

static int server_read(struct hello_link *link, const struct hello_offer *offer)
{
	struct ib_sge sge = {
		.addr = sg_dma_address(&link->buffer),
		.length = sg_dma_len(&link->buffer),
		.lkey = link->pd->local_dma_lkey,
	};
	struct ib_rdma_wr read = {
		.wr = { .opcode = IB_WR_RDMA_READ, .sg_list = &sge, .num_sge = 1 },
		.remote_addr = be64_to_cpu(offer->iova),
		.rkey = be32_to_cpu(offer->rkey),
	};
	struct linof_wr_chain chain = {};

	return link_post(link, &chain, &read.wr);
}

static int server_confirm(struct hello_link *link)
{
	struct ib_send_wr send = { .opcode = IB_WR_SEND };
	struct linof_wr_chain chain = {};

	return link_post(link, &chain, &send);
}

static void server_work(struct work_struct *work)
{
	struct hello_request *request = container_of(work, struct hello_request, work);
	u32 length = be32_to_cpu(request->offer.length);
	struct hello_link *link = &request->link;
	char *buffer = kzalloc(length, GFP_KERNEL);
	int err;

	err = link_open(link, buffer, length, DMA_FROM_DEVICE);
	if (!err)
		err = server_accept(link);
	if (!err)
		err = server_read(link, &request->offer);
	if (!err)
		err = server_confirm(link);
	link_close(link);

	if (err)
		ibdev_err_ratelimited(link->card->device, "hello: cannot hear %pI6c: %pe\n",
				      &request->client, ERR_PTR(err));
	else
		ibdev_info_ratelimited(link->card->device, "hello: %pI6c says \"%*pE\"\n",
				       &request->client, (int)length, buffer);
	kfree(buffer);
	kfree(request);
}

/* Each request comes with an ID of its own, which is destroyed if this returns an error. */
static int server_cm_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	const struct hello_offer *offer = event->private_data;
	struct hello_card *card = id->context;
	struct hello_request *request;

	if (event->event != IB_CM_REQ_RECEIVED)
		return 0;
	if (!offer->length || be32_to_cpu(offer->length) > HELLO_MAX_TEXT)
		return -EINVAL;

	request = kzalloc(sizeof(*request), GFP_KERNEL);
	if (!request)
		return -ENOMEM;
	request->link.card = card;
	request->link.id = id;
	request->offer = *offer;
	request->client = event->param.req_rcvd.primary_path->dgid;
	/* While a handler waits, the card gets no other CM event. */
	INIT_WORK(&request->work, server_work);
	queue_work(card->wq, &request->work);
	return 0;
}

static int server_listen(struct hello_card *card)
{
	int err;

	card->listener = ib_create_cm_id(card->device, server_cm_event, card);
	if (IS_ERR(card->listener))
		return PTR_ERR(card->listener);
	err = ib_cm_listen(card->listener, cpu_to_be64(HELLO_SERVICE_ID));
	if (err)
		ib_destroy_cm_id(card->listener);
	return err;
}

/* Plug and play */

static void *hello_add(struct ib_device *device)
{
	struct linof_fmr_caps fmr_caps;
	struct hello_card *card;
	int err = -ENOMEM;

	if (device->node_type != RDMA_NODE_IB_CA || !rdma_protocol_ib(device, HELLO_PORT) ||
	    linof_fmr_query(device, &fmr_caps))
		return ERR_PTR(-EOPNOTSUPP);

	card = kzalloc(sizeof(*card), GFP_KERNEL);
	if (!card)
		return ERR_PTR(-ENOMEM);
	card->device = device;
	card->fmr_caps = fmr_caps;
	INIT_WORK(&card->greet, client_work);

	card->wq = alloc_workqueue("linof_hello", WQ_UNBOUND, 0);
	if (!card->wq)
		goto free_card;
	err = server_listen(card);
	if (err)
		goto destroy_wq;
	return card;

destroy_wq:
	destroy_workqueue(card->wq);
free_card:
	kfree(card);
	return ERR_PTR(err);
}

static void hello_remove(struct ib_device *device, void *data)
{
	struct hello_card *card = data;

	/* Without the listener no exchange can begin, and the others end or time out. */
	ib_destroy_cm_id(card->listener);
	destroy_workqueue(card->wq);
	kfree(card);
}

static void hello_port_changed(void *data, const struct linof_port_state *port,
			       unsigned int changes)
{
	struct hello_card *card = data;

	if (peer && port->port_num == HELLO_PORT && (changes & LINOF_PORT_UP))
		queue_work(card->wq, &card->greet);
}

static const struct linof_pnp_ops hello_pnp_ops = {
	.add = hello_add,
	.remove = hello_remove,
	.port_changed = hello_port_changed,
};

DEFINE_LINOF_SUBSCRIBER(hello_subscriber, "linof_hello", &hello_pnp_ops);

static int __init hello_init(void)
{
	if (peer && !in6_pton(peer, -1, peer_gid.raw, -1, NULL)) {
		pr_err("hello: peer must be a GID, such as fe80::2:c903:0:1\n");
		return -EINVAL;
	}
	if (!*text || strlen(text) > HELLO_MAX_TEXT) {
		pr_err("hello: text must have 1 to %d bytes\n", HELLO_MAX_TEXT);
		return -EINVAL;
	}
	return linof_pnp_subscribe(&hello_subscriber);
}

static void __exit hello_exit(void)
{
	linof_pnp_unsubscribe(&hello_subscriber);
}

module_init(hello_init);
module_exit(hello_exit);

MODULE_DESCRIPTION("An example of LinOF's SDK");
MODULE_LICENSE("GPL");
