// SPDX-License-Identifier: GPL-2.0
/*
 * Makes connections: the Hello goes in the CM's REQ, and the HelloAck in its REP.
 * CM handlers serve a whole device, so they never wait for a program's socket.
 */
#include "link.h"

#define CM_RESPONSE_TIMEOUT	18	/* 4.096 us << 18: about a second */
#define CM_RETRIES		15
/* Less than those retries last, so that a caller outlives the handshakes that keep it out. */
#define RTU_TIMEOUT		(15 * HZ)
#define TRANSPORT_RETRIES	5
#define STALE_RETRIES		4096	/* each may meet another of the old connections */
#define STALE_SKIP		256
#define PKEY_FULL_MEMBER	0x8000

/* Links that are calling this host. A request says nothing of namespaces, but they do. */
static LIST_HEAD(callers);
static DEFINE_SPINLOCK(callers_lock);

static const struct sdp_hello our_buffers = { .bufs = SDP_RECV_BUFS, .recv_size = SDP_BUF_SIZE };

static int cm_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct sdp_link *link = id->context;

	switch (event->event) {
	case IB_CM_REP_RECEIVED:
		link->hello_ack_fault = sdp_decode_hello_ack(event->private_data, &link->hello_ack);
		sdp_link_note(link, SDP_EV_REP);
		return 0;
	case IB_CM_RTU_RECEIVED:
		sdp_link_note(link, SDP_EV_RTU);
		return 0;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
		sdp_link_note(link, SDP_EV_NO_ANSWER);
		break;
	case IB_CM_REJ_RECEIVED:
		sdp_link_note(link, event->param.rej_rcvd.reason == IB_CM_REJ_STALE_CONN ?
				    SDP_EV_STALE : SDP_EV_HANG_UP);
		break;
	case IB_CM_DREQ_RECEIVED:
	case IB_CM_DREP_RECEIVED:
	case IB_CM_DREQ_ERROR:
		/* The DREQ may have been the CM's own, for a connection that it found stale. */
		sdp_link_note(link, SDP_EV_HANG_UP);
		break;
	default:
		return 0;
	}
	WRITE_ONCE(link->cm_done, true);
	sdp_link_expect_no_drep(link);
	return 0;
}

static void address_found(struct linof_addr *addr, int status)
{
	struct sdp_link *link = container_of(addr, struct sdp_link, addr);

	link->status = status;
	sdp_link_note(link, SDP_EV_ADDRESS);
}

static void path_found(struct linof_sa_lookup *lookup, int status, const struct sa_path_rec *path)
{
	struct sdp_link *link = container_of(lookup, struct sdp_link, lookup);

	if (!status)
		link->path = *path;
	link->status = status;
	sdp_link_note(link, SDP_EV_PATH);
}

static struct sdp_link *link_towards(struct sdp_sock *ssk, struct linof_addr *addr)
{
	struct sdp_device *dev;

	guard(mutex)(&sdp_devices_lock);
	dev = sdp_device_for(addr);
	if (!dev)
		return ERR_PTR(-ENETUNREACH);
	return sdp_link_create(ssk, dev, addr) ?: ERR_PTR(-ENOBUFS);
}

/* Starts to connect. An error that this does not return ends the connection later. */
int sdp_handshake_call(struct sdp_sock *ssk, const struct sdp_endpoint *to)
{
	struct linof_addr addr = {
		.net = sock_net(&ssk->sk),
		.src = ssk->local.ip,
		.dst = to->ip,
		.ifindex = ssk->sk.sk_bound_dev_if,
	};
	struct sdp_link *link;
	int err;

	err = linof_addr_route(&addr);
	if (err)
		return err;
	link = link_towards(ssk, &addr);
	if (IS_ERR(link))
		return PTR_ERR(link);

	ssk->local.ip = addr.src;
	ssk->remote = (struct sdp_endpoint){ addr.dst, to->port };
	linof_sa_lookup_init(&link->lookup, path_found);
	sdp_conn_advance(ssk, SDP_CONNECT);
	if (!sdp_port_is_bound(ssk) && sdp_port_bind(ssk, 0))
		sdp_conn_end(ssk, EADDRNOTAVAIL);
	else if (linof_addr_resolve(&link->addr, address_found))
		sdp_conn_end(ssk, ENETUNREACH);
	return 0;
}

static int find_path(struct sdp_link *link)
{
	const struct linof_sa_query query = {
		.device = link->dev->ib,
		.port = link->addr.port,
		.sgid = link->addr.sgid,
		.dgid = link->addr.dgid,
		.service_id = be64_to_cpu(IB_SDP_SERVICE_ID) + link->ssk->remote.port,
		.pkey = link->addr.pkey,
	};

	if (link->status)
		return link->status;
	linof_sa_lookup_start(&link->lookup, &query);
	return 0;
}

static int send_req(struct sdp_link *link)
{
	const struct sdp_sock *ssk = link->ssk;
	struct sdp_hello hello = our_buffers;
	u8 data[SDP_HELLO_SIZE];
	struct ib_cm_req_param param = {
		.primary_path = &link->path,
		.service_id = cpu_to_be64(link->lookup.query.service_id),
		.qp_num = link->qp->qp_num,
		.qp_type = IB_QPT_RC,
		.starting_psn = link->psn,
		.private_data = data,
		.private_data_len = sizeof(data),
		.responder_resources = link->reads_served,
		.initiator_depth = link->reads_issued,
		.remote_cm_response_timeout = CM_RESPONSE_TIMEOUT,
		.local_cm_response_timeout = CM_RESPONSE_TIMEOUT,
		.max_cm_retries = CM_RETRIES,
		.retry_count = TRANSPORT_RETRIES,
	};

	hello.port = ssk->local.port;
	hello.src = ssk->local.ip;
	hello.dst = ssk->remote.ip;
	sdp_encode_hello(data, &hello);
	return ib_send_cm_req(link->cm_id, &param);
}

static int call(struct sdp_link *link)
{
	struct ib_cm_id *id = ib_create_cm_id(link->dev->ib, cm_event, link);

	if (IS_ERR(id))
		return -ENOBUFS;
	link->cm_id = id;
	if (link->addr.local) {
		spin_lock(&callers_lock);
		list_add_tail(&link->caller, &callers);
		spin_unlock(&callers_lock);
	}
	return send_req(link) ? -ENETUNREACH : 0;
}

static int say_hello(struct sdp_link *link)
{
	if (link->status)
		return link->status == -ENETDOWN ? -ENETUNREACH : -EHOSTUNREACH;
	return sdp_link_create_queues(link) ? -ENOBUFS : call(link);
}

static void stop_calling(struct sdp_link *link)
{
	spin_lock(&callers_lock);
	list_del_init(&link->caller);
	spin_unlock(&callers_lock);
}

static int call_again(struct sdp_link *link)
{
	if (++link->stale_rejects > STALE_RETRIES)
		return -ECONNREFUSED;
	stop_calling(link);
	ib_destroy_cm_id(link->cm_id);
	link->cm_id = NULL;
	WRITE_ONCE(link->cm_done, false);
	return sdp_link_replace_qp(link) ? -ENOBUFS : call(link);
}

/* After a restart, our queue pairs have the numbers of connections that the peer still has. */
static int get_past_stale(struct sdp_link *link)
{
	sdp_count(link->ssk, SDP_STALE_REJECTS, 1);
	if (link->ssk->sk.sk_state == TCP_SYN_SENT)
		return call_again(link);
	/* A caller repeats its request only after seconds, so use up many numbers by then. */
	for (unsigned int i = 0; i < STALE_SKIP && link->ssk->listener; i++)
		if (sdp_link_replace_qp(link))
			break;
	return -ECONNRESET;
}

static void greeted(struct sdp_sock *ssk, enum sdp_counter counter)
{
	sdp_count(ssk, counter, 1);
	sdp_conn_advance(ssk, SDP_GREETED);
	sdp_conn_watch_idle(ssk);
}

static int take_hello_ack(struct sdp_link *link)
{
	stop_calling(link);
	if (link->hello_ack_fault) {
		sdp_conn_violated(link->ssk, link->hello_ack_fault);
		return 0;
	}
	if (sdp_link_start(link, &link->hello_ack) || ib_send_cm_rtu(link->cm_id, NULL, 0))
		return READ_ONCE(link->cm_done) ? -ECONNREFUSED : -ENOBUFS;
	link->open = true;
	greeted(link->ssk, SDP_ACTIVE_OPENS);
	sk_wake_async(&link->ssk->sk, SOCK_WAKE_IO, POLL_OUT);
	return 0;
}

void sdp_handshake_step(struct sdp_link *link, enum sdp_event event)
{
	int err = event == SDP_EV_ADDRESS ? find_path(link) :
		  event == SDP_EV_PATH ? say_hello(link) :
		  event == SDP_EV_STALE ? get_past_stale(link) : take_hello_ack(link);

	if (err)
		sdp_conn_end(link->ssk, -err);
}

/* No answer or a refusal may mean that the cached path leads to the wrong port. */
void sdp_handshake_forget(struct sdp_link *link)
{
	if (link->lookup.query.device)
		linof_sa_forget_path(&link->lookup.query);
}

void sdp_handshake_cancel(struct sdp_link *link)
{
	linof_addr_cancel(&link->addr);
	if (link->lookup.query.device)
		linof_sa_lookup_cancel(&link->lookup);
	stop_calling(link);
}

static bool is_caller(const struct sdp_link *link, const struct sdp_device *dev,
		      const struct ib_cm_req_event_param *req)
{
	return link->dev == dev && link->qp->qp_num == req->remote_qpn &&
	       link->psn == req->starting_psn &&
	       !memcmp(&link->addr.sgid, &req->primary_path->dgid, sizeof(union ib_gid));
}

/* These two complete @addr with the namespace, held, and the interface of a request. */
static bool from_this_host(const struct sdp_device *dev, const struct ib_cm_req_event_param *req,
			   struct linof_addr *addr)
{
	struct sdp_link *link;

	spin_lock(&callers_lock);
	list_for_each_entry(link, &callers, caller) {
		if (is_caller(link, dev, req)) {
			addr->net = get_net(link->addr.net);
			addr->ifindex = link->addr.ifindex;
			addr->local = true;
			break;
		}
	}
	spin_unlock(&callers_lock);
	return addr->net;
}

static bool from_another_host(struct ib_device *ib, const struct ib_cm_req_event_param *req,
			      struct linof_addr *addr)
{
	struct net_device *netdev;

	/* The switches checked the packet's P_Key, and nobody the one inside it. */
	if ((req->bth_pkey ^ addr->pkey) & ~PKEY_FULL_MEMBER)
		return false;
	netdev = linof_addr_arrival(ib, addr);
	if (!netdev)
		return false;
	addr->net = maybe_get_net(dev_net(netdev));
	addr->ifindex = netdev->ifindex;
	dev_put(netdev);
	return addr->net;
}

static int send_rep(struct sdp_link *link)
{
	u8 data[SDP_HELLO_ACK_SIZE];
	struct ib_cm_rep_param param = {
		.qp_num = link->qp->qp_num,
		.starting_psn = link->psn,
		.private_data = data,
		.private_data_len = sizeof(data),
		.responder_resources = link->reads_served,
		.initiator_depth = link->reads_issued,
	};

	sdp_encode_hello_ack(data, &our_buffers);
	return ib_send_cm_rep(link->cm_id, &param);
}

/*
 * As in TCP, another host's connection can be accepted once its RTU has come, and
 * this host's as soon as connect() can return. What is written waits for the RTU.
 */
static bool answer(struct sdp_sock *listener, struct sdp_link *link, const struct sdp_hello *hello)
{
	if (sdp_link_create_queues(link) || sdp_link_start(link, hello))
		return false;
	sdp_port_share(link->ssk);
	greeted(link->ssk, SDP_PASSIVE_OPENS);
	if (!sdp_listen_enqueue(listener, link->ssk))
		return false;
	if (link->addr.local)
		sdp_listen_admit(link->ssk);
	else	/* The caller chooses the CM's timeouts, which can add up to 18 minutes. */
		sdp_link_set_timer(link, SDP_EV_HALF_OPEN, RTU_TIMEOUT);
	if (send_rep(link))
		sdp_conn_end(link->ssk, ECONNRESET);
	return true;
}

/* -ENOMEM makes the CM drop the request, so that it comes again as a SYN would. */
static int admit(struct sdp_sock *listener, struct ib_cm_id *id, const struct linof_addr *addr,
		 const struct sdp_hello *hello)
{
	struct sdp_sock *child = sdp_listen_spawn(listener, &addr->dst);
	struct sdp_link *link;

	if (!child)
		return -ENOMEM;
	lock_sock(&child->sk);
	child->local = (struct sdp_endpoint){ addr->src, listener->local.port };
	child->remote = (struct sdp_endpoint){ addr->dst, hello->port };
	if (ipv6_addr_type(&addr->dst) & IPV6_ADDR_LINKLOCAL)
		child->sk.sk_bound_dev_if = addr->ifindex;
	link = sdp_link_create(child, id->context, addr);
	if (link) {
		link->cm_id = id;
		id->context = link;
		id->cm_handler = cm_event;
	}
	if (!link || !answer(listener, link, hello))
		sdp_sock_abandon(child);
	release_sock(&child->sk);
	sock_put(&child->sk);
	return link ? 0 : -ENOMEM;
}

/* The handler of every listening ID. */
int sdp_handshake_request(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	const struct ib_cm_req_event_param *req = &event->param.req_rcvd;
	struct sdp_sock *listener = NULL;
	struct linof_addr addr = {};
	struct sdp_hello hello;
	int err = -ECONNREFUSED;

	if (event->event != IB_CM_REQ_RECEIVED)
		return -EINVAL;
	if (req->qp_type == IB_QPT_RC && rdma_protocol_ib(id->device, req->port) &&
	    !sdp_decode_hello(event->private_data, &hello)) {
		addr.src = hello.dst;
		addr.dst = hello.src;
		addr.port = req->port;
		addr.pkey = be16_to_cpu(req->primary_path->pkey);
		addr.sgid = req->primary_path->sgid;
		if (from_this_host(id->context, req, &addr) || from_another_host(id->device, req, &addr))
			listener = sdp_port_find_listener(&addr, (u16)be64_to_cpu(id->service_id),
							  hello.port);
	}
	if (listener) {
		err = admit(listener, id, &addr, &hello);
		sock_put(&listener->sk);
	} else {
		this_cpu_inc(sdp_counters_of(addr.net ?: &init_net)->of[SDP_REFUSED_REQUESTS]);
	}
	if (addr.net)
		put_net(addr.net);
	return err;
}
