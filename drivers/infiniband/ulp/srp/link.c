// SPDX-License-Identifier: GPL-2.0
/*
 * Connections. The handlers of both managers only note what they are told; the
 * thread that opens the channel waits for that and does the work.
 */
#include <linux/random.h>
#include <rdma/ib_cache.h>

#include "target.h"

#define RESOLVE_TIMEOUT_MS	2000
#define CM_RESPONSE_TIMEOUT	19	/* 4.096 us << 19: about two seconds */
#define CM_RETRIES		15
#define RNR_RETRY_FOR_EVER	7
#define MAX_READS		16
#define QPN_MASK		GENMASK(23, 0)
#define PSN_MASK		GENMASK(23, 0)

static void note_answer(struct srp_channel *ch, enum srp_answer answer,
			int status, const void *data, size_t len)
{
	struct srp_link *link = &ch->link;

	link->status = status;
	link->data_len = data ? min(len, sizeof(link->data)) : 0;
	if (data)
		memcpy(link->data, data, link->data_len);
	/* Pairs with answered(). */
	smp_store_release(&link->answer, answer);
	wake_up_all(&ch->target->wait);
}

static bool answered(struct srp_link *link)
{
	/* Pairs with note_answer(). */
	return smp_load_acquire(&link->answer) != SRP_ANSWER_NONE;
}

static int await_answer(struct srp_channel *ch, struct srp_why *why)
{
	struct srp_target *target = ch->target;
	long left;

	left = wait_event_interruptible_timeout(target->wait,
						answered(&ch->link) ||
						srp_target_removing(target) ||
						READ_ONCE(target->detached),
						srp_recovery_patience(target));
	if (answered(&ch->link))
		return 0;
	if (left < 0)
		return srp_explain(why, -EINTR, "a signal interrupted it");
	if (left)
		return srp_explain(why, -ENODEV, "the target or the adapter is being removed");
	return srp_explain(why, -ETIMEDOUT, "the target does not answer");
}

static int ib_cm_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	const struct ib_cm_rej_event_param *rej = &event->param.rej_rcvd;
	struct srp_channel *ch = id->context;
	struct srp_link *link = &ch->link;

	switch (event->event) {
	case IB_CM_REP_RECEIVED:
		note_answer(ch, SRP_ANSWER_OK, 0, event->private_data,
			    IB_CM_REP_PRIVATE_DATA_SIZE);
		break;
	case IB_CM_REQ_ERROR:
		note_answer(ch, SRP_ANSWER_SILENCE, 0, NULL, 0);
		break;
	case IB_CM_REJ_RECEIVED:
		if (answered(link)) {
			srp_channel_fail(ch, "the target withdrew", "");
			break;
		}
		link->info_len = min_t(u8, rej->ari_length, sizeof(link->info));
		memcpy(link->info, rej->ari, link->info_len);
		note_answer(ch, SRP_ANSWER_REJECTED, rej->reason,
			    event->private_data, IB_CM_REJ_PRIVATE_DATA_SIZE);
		break;
	case IB_CM_DREQ_RECEIVED:
		ib_send_cm_drep(id, NULL, 0);
		srp_channel_fail(ch, "the target disconnected", "");
		break;
	default:
		break;
	}
	return 0;
}

static int ip_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *conn = &event->param.conn;
	struct srp_channel *ch = id->context;
	enum srp_answer answer;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
	case RDMA_CM_EVENT_ESTABLISHED:
		answer = SRP_ANSWER_OK;
		break;
	case RDMA_CM_EVENT_REJECTED:
		answer = SRP_ANSWER_REJECTED;
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
		answer = SRP_ANSWER_SILENCE;
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
	case RDMA_CM_EVENT_DISCONNECTED:
		answer = SRP_ANSWER_ERROR;
		break;
	default:
		return 0;
	}

	if (!answered(&ch->link))
		note_answer(ch, answer, event->status, conn->private_data,
			    conn->private_data_len);
	else if (answer != SRP_ANSWER_OK)
		srp_channel_fail(ch, "the target disconnected", "");
	return 0;
}

static struct linof_sa_query path_query(const struct srp_channel *ch)
{
	const struct srp_target *target = ch->target;

	return (struct linof_sa_query) {
		.device = target->device,
		.port = target->port->num,
		.sgid = target->sgid,
		.dgid = ch->route.dgid,
		.service_id = target->options.service_id,
		.pkey = ch->route.pkey,
	};
}

static void path_found(struct linof_sa_lookup *lookup, int status,
		       const struct sa_path_rec *path)
{
	struct srp_channel *ch = container_of(lookup, struct srp_channel, link.lookup);

	if (!status)
		ch->route.path = *path;
	note_answer(ch, status ? SRP_ANSWER_ERROR : SRP_ANSWER_OK, status, NULL, 0);
}

/* Not linof_sa_get_path(): its wait for a silent SA would hold up the transport's timers. */
static int find_path(struct srp_channel *ch, const struct linof_sa_query *query,
		     struct srp_why *why)
{
	struct srp_link *link = &ch->link;
	int err;

	linof_sa_lookup_init(&link->lookup, path_found);
	linof_sa_lookup_start(&link->lookup, query);
	err = await_answer(ch, why);
	linof_sa_lookup_cancel(&link->lookup);
	if (err && err != -ETIMEDOUT)
		return err;

	err = err ?: link->status;
	if (err)
		return srp_explain(why, err, "no path to %pI6c in partition %#06x: %s",
				   query->dgid.raw, query->pkey, linof_sa_strerror(err));
	link->answer = SRP_ANSWER_NONE;
	return 0;
}

static int resolve_gid(struct srp_channel *ch, struct srp_why *why)
{
	struct linof_sa_query query = path_query(ch);
	struct srp_route *route = &ch->route;
	struct ib_cm_id *id;
	int err;

	if (!rdma_protocol_ib(query.device, query.port))
		return srp_explain(why, -EINVAL,
				   "this is not an InfiniBand port; give dest=ADDRESS:PORT");

	/* The path that is cached may be why the connection was lost. */
	if (ch->target->rport && !ch->index)
		linof_sa_forget_path(&query);
	err = route->have_path ? 0 : find_path(ch, &query, why);
	if (err)
		return err;
	route->have_path = true;

	id = ib_create_cm_id(query.device, ib_cm_event, ch);
	if (IS_ERR(id))
		return srp_explain(why, PTR_ERR(id), "no connection ID (%pe)", id);
	if (route->cm_qpn)
		id->remote_cm_qpn = route->cm_qpn;
	ch->link.ib_id = id;
	return 0;
}

/* @err is what the call that began the step returned. */
static int finish_ip_step(struct srp_channel *ch, int err, const char *failure,
			  struct srp_why *why)
{
	struct srp_link *link = &ch->link;

	if (!err) {
		err = await_answer(ch, why);
		if (err)
			return err;
		if (link->answer != SRP_ANSWER_OK)
			err = link->status < 0 ? link->status : -EHOSTUNREACH;
	}
	if (err)
		return srp_explain(why, -EHOSTUNREACH, "%s (%pe)", failure,
				   ERR_PTR(err));
	WRITE_ONCE(link->answer, SRP_ANSWER_NONE);
	return 0;
}

static int resolve_ip(struct srp_channel *ch, struct srp_why *why)
{
	struct srp_target *target = ch->target;
	struct sockaddr *src = (struct sockaddr *)&target->options.src;
	struct sockaddr *dest = (struct sockaddr *)&target->options.dest;
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(target->net, ip_cm_event, ch, RDMA_PS_TCP,
			    IB_QPT_RC);
	if (IS_ERR(id))
		return srp_explain(why, PTR_ERR(id), "no connection ID (%pe)", id);
	ch->link.ip_id = id;

	err = rdma_resolve_addr(id, src->sa_family ? src : NULL, dest,
				RESOLVE_TIMEOUT_MS);
	err = finish_ip_step(ch, err,
			     "no RDMA device reaches that address; check src, dest and the routes",
			     why);
	if (err)
		return err;
	if (id->device != target->device)
		return srp_explain(why, -EINVAL,
				   "that address is reached through %s; use its add_target",
				   dev_name(&id->device->dev));

	return finish_ip_step(ch, rdma_resolve_route(id, RESOLVE_TIMEOUT_MS),
			      "the fabric has no path to that address", why);
}

int srp_link_resolve(struct srp_channel *ch, struct srp_why *why)
{
	return srp_options_use_ip(&ch->target->options) ? resolve_ip(ch, why) :
							  resolve_gid(ch, why);
}

static int create_gid_qp(struct srp_channel *ch, struct ib_qp_init_attr *init)
{
	struct srp_target *target = ch->target;
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_INIT,
		.port_num = target->port->num,
		.qp_access_flags = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE,
	};
	struct ib_qp *qp;
	int err;

	err = ib_find_cached_pkey(target->device, attr.port_num,
				  be16_to_cpu(ch->route.path.pkey),
				  &attr.pkey_index);
	if (err)
		return err;

	qp = ib_create_qp(target->pd, init);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	ch->link.qp = qp;
	return ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_PORT |
			    IB_QP_ACCESS_FLAGS | IB_QP_PKEY_INDEX);
}

int srp_link_create_qp(struct srp_channel *ch, struct ib_qp_init_attr *attr)
{
	struct srp_link *link = &ch->link;
	int err;

	if (link->ib_id)
		return create_gid_qp(ch, attr);

	err = rdma_create_qp(link->ip_id, ch->target->pd, attr);
	link->qp = link->ip_id->qp;
	return err;
}

static u8 reads_served(const struct srp_target *target)
{
	return min(target->device->attrs.max_qp_rd_atom, MAX_READS);
}

static int request_by_gid(struct srp_channel *ch, const struct srp_login *login)
{
	const struct srp_target *target = ch->target;
	struct srp_login_req iu;
	struct ib_cm_req_param param = {
		.private_data = &iu,
		.private_data_len = sizeof(iu),
		.service_id = cpu_to_be64(target->options.service_id),
		.primary_path = &ch->route.path,
		.qp_type = IB_QPT_RC,
		.qp_num = ch->link.qp->qp_num,
		.starting_psn = get_random_u32() & PSN_MASK,
		.responder_resources = reads_served(target),
		.flow_control = 1,
		.retry_count = target->options.tl_retry_count,
		.rnr_retry_count = RNR_RETRY_FOR_EVER,
		.local_cm_response_timeout = CM_RESPONSE_TIMEOUT,
		.remote_cm_response_timeout = CM_RESPONSE_TIMEOUT,
		.max_cm_retries = CM_RETRIES,
	};

	srp_encode_login(&iu, login);
	return ib_send_cm_req(ch->link.ib_id, &param);
}

static int request_by_ip(struct srp_channel *ch, const struct srp_login *login)
{
	struct srp_login_req_rdma iu;
	struct rdma_conn_param param = {
		.private_data = &iu,
		.private_data_len = sizeof(iu),
		.responder_resources = reads_served(ch->target),
		.flow_control = 1,
		.retry_count = ch->target->options.tl_retry_count,
		.rnr_retry_count = RNR_RETRY_FOR_EVER,
	};

	srp_encode_ip_login(&iu, login);
	return rdma_connect(ch->link.ip_id, &param);
}

static int move_qp(struct srp_link *link, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask, err;

	err = ib_cm_init_qp_attr(link->ib_id, &attr, &mask);
	if (err)
		return err;

	/* A device may take four times the nominal 4.096 us << timeout. */
	if (mask & IB_QP_TIMEOUT)
		link->give_up_ms = div_u64((4ULL * 4096 << min_t(u8, attr.timeout, 24)) *
					   attr.retry_cnt, NSEC_PER_MSEC);
	return ib_modify_qp(link->qp, &attr, mask);
}

static int accept_grant(struct srp_link *link, struct srp_grant *grant,
			struct srp_why *why)
{
	int err = srp_decode_grant(link->data, link->data_len, grant, why);

	if (err || link->ip_id)
		return err;

	err = move_qp(link, IB_QPS_RTR) ?: move_qp(link, IB_QPS_RTS) ?:
	      ib_send_cm_rtu(link->ib_id, NULL, 0);
	if (err)
		return srp_explain(why, err, "the connection would not start (%pe)",
				   ERR_PTR(err));
	return 0;
}

/* Returns whether the rejection named another place to try. */
static bool follow_redirect(struct srp_channel *ch)
{
	const struct ib_class_port_info *to = (void *)ch->link.info;
	const struct srp_link *link = &ch->link;
	struct srp_route *route = &ch->route;

	if (link->status == IB_CM_REJ_PORT_REDIRECT &&
	    link->info_len >= sizeof(route->dgid)) {
		memcpy(route->dgid.raw, link->info, sizeof(route->dgid));
		route->have_path = false;
		return true;
	}
	if (link->status != IB_CM_REJ_PORT_CM_REDIRECT ||
	    link->info_len < offsetofend(struct ib_class_port_info, redirect_qp))
		return false;

	memcpy(route->dgid.raw, to->redirect_gid, sizeof(route->dgid));
	route->pkey = be16_to_cpu(to->redirect_pkey);
	route->cm_qpn = be32_to_cpu(to->redirect_qp) & QPN_MASK;
	/* Without a LID of this subnet, the subnet administrator must be asked again. */
	route->have_path = to->redirect_lid && route->path.hop_limit <= 1;
	route->path.dgid = route->dgid;
	route->path.pkey = to->redirect_pkey;
	sa_path_set_dlid(&route->path, be16_to_cpu(to->redirect_lid));
	return true;
}

static int explain_rejection(struct srp_channel *ch, struct srp_why *why)
{
	struct srp_link *link = &ch->link;

	/* iWARP has errors where InfiniBand has reasons. */
	if (link->status == IB_CM_REJ_CONSUMER_DEFINED ||
	    (link->status < 0 && link->data_len))
		return srp_decode_refusal(link->data, link->data_len, why);
	if (link->status == IB_CM_REJ_INVALID_SERVICE_ID || link->status < 0)
		return srp_explain(why, -ECONNRESET,
				   "nothing listens there; check %s, and that the target is running",
				   link->ip_id ? "dest" : "service_id");
	if (link->status == IB_CM_REJ_STALE_CONN)
		return srp_explain(why, -ESTALE,
				   "the target keeps taking the connection for an old one");
	if (link->ib_id && follow_redirect(ch))
		return srp_explain(why, -EAGAIN,
				   "the target keeps redirecting the login");
	return srp_explain(why, -ECONNRESET,
			   "the target's connection manager refused: %s",
			   ibcm_reject_msg(link->status));
}

static int request_login(struct srp_channel *ch, const struct srp_login *login,
			 struct srp_grant *grant, struct srp_why *why)
{
	struct srp_link *link = &ch->link;
	int err;

	err = link->ib_id ? request_by_gid(ch, login) : request_by_ip(ch, login);
	if (err)
		return srp_explain(why, -EIO, "the request could not be sent (%pe)",
				   ERR_PTR(err));
	err = await_answer(ch, why);
	if (err)
		return err;

	switch (link->answer) {
	case SRP_ANSWER_OK:
		return accept_grant(link, grant, why);
	case SRP_ANSWER_REJECTED:
		return explain_rejection(ch, why);
	case SRP_ANSWER_SILENCE:
		return srp_explain(why, -ETIMEDOUT, "the target does not answer");
	default:
		return srp_explain(why, -ECONNRESET,
				   "the connection failed (status %d)",
				   link->status);
	}
}

int srp_link_login(struct srp_channel *ch, const struct srp_login *login,
		   struct srp_grant *grant, struct srp_why *why)
{
	struct linof_sa_query query = path_query(ch);
	int err = request_login(ch, login, grant, why);

	if (err && ch->link.ib_id)
		linof_sa_forget_path(&query);
	return err;
}

void srp_link_close(struct srp_channel *ch)
{
	struct srp_link *link = &ch->link;

	if (link->ip_id) {
		if (link->qp) {
			rdma_disconnect(link->ip_id);
			rdma_destroy_qp(link->ip_id);
		}
		rdma_destroy_id(link->ip_id);
	} else if (link->ib_id) {
		/* This tells the target, whatever stage has been reached. */
		ib_destroy_cm_id(link->ib_id);
		if (link->qp)
			ib_destroy_qp(link->qp);
	}
	memset(link, 0, sizeof(*link));
}
