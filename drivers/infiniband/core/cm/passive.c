// SPDX-License-Identifier: GPL-2.0
/* The listening side: receives the REQ, sends the REP, receives the RTU. */
#include "cm.h"

/* What the event of a REQ points to, and the verdict on its paths. */
struct cm_arrival {
	struct sa_path_rec primary;
	struct sa_path_rec alternate;
	u16 bth_pkey;
	enum ib_cm_rej_reason fault;
};

static void cm_reject_path(struct cm_rx *rx, enum ib_cm_rej_reason reason)
{
	union ib_gid gid;
	int err = rx->dev->link->port_gid(rx->packet.port, &gid);

	cm_reject(rx, reason, cm_bytes(err ? NULL : &gid, sizeof(gid)));
}

/* Consumers compare source GIDs with the port's, so undo Omni-Path's stand-in. */
static void cm_restore_sgid(struct cm_rx *rx, struct sa_path_rec *rec)
{
	if (sa_path_is_opa(rec))
		rx->dev->link->port_gid(rx->packet.port, &rec->sgid);
}

static enum ib_cm_rej_reason cm_resolve_paths(struct cm_conn *conn,
					      struct cm_rx *rx,
					      const struct cm_route *back,
					      struct cm_arrival *arrival)
{
	const struct ib_global_route *grh = &back->ah_attr.grh;
	const struct cm_req *req = &rx->msg.req;

	cm_path_from_wire(&arrival->primary, &req->primary, rx, back);
	if (cm_route_resolve(rx->dev, &arrival->primary, grh->sgid_attr,
			     &conn->route))
		return IB_CM_REJ_INVALID_GID;
	cm_restore_sgid(rx, &arrival->primary);

	/* Messages go back to where the REQ came from, which data need not. */
	cm_route_split(&conn->route, rdma_ah_get_dlid(&conn->route.ah_attr),
		       rdma_ah_get_dlid(&back->ah_attr));

	if (!cm_path_present(&req->alternate))
		return 0;
	if (!cm_path_from_wire(&arrival->alternate, &req->alternate, rx, back)) {
		conn->alternate_declined = true;
		return 0;
	}
	if (cm_route_resolve(rx->dev, &arrival->alternate, NULL, &conn->alternate))
		return IB_CM_REJ_INVALID_ALT_GID;
	cm_restore_sgid(rx, &arrival->alternate);
	return 0;
}

static void cm_adopt_req(struct cm_conn *conn, const struct cm_msg *msg)
{
	const struct cm_req *req = &msg->req;

	conn->id.remote_id = cpu_to_be32(msg->sender_id);
	conn->tid = msg->tid;
	conn->max_retries = req->max_cm_retries;
	conn->response_time = cm_peer_jiffies(req->sender_response_time);
	conn->qp = (struct cm_qp){
		.type = cm_req_qp_type(req),
		.peer_qpn = req->end.qpn,
		.sq_psn = req->end.psn,
		.mtu = req->mtu,
		.responder_resources = req->end.initiator_depth,
		.initiator_depth = req->end.responder_resources,
		.retry_count = req->retry_count,
		.rnr_retry_count = req->end.rnr_retry_count,
	};
}

/* Builds an ID that nobody else can see yet. Sleeps. */
static struct cm_conn *cm_conn_for_req(struct cm_rx *rx,
				       struct cm_arrival *arrival)
{
	struct cm_conn *conn = cm_conn_alloc(rx->dev);
	struct cm_route back = {};

	arrival->fault = 0;
	if (!conn)
		return ERR_PTR(-ENOMEM);
	if (cm_way_back(rx, &back))
		goto free;

	arrival->fault = cm_resolve_paths(conn, rx, &back, arrival);
	cm_route_release(&back);
	if (arrival->fault)
		goto free;

	arrival->bth_pkey = rx->dev->link->packet_pkey(&rx->packet);
	cm_adopt_req(conn, &rx->msg);
	return conn;

free:
	cm_conn_free(conn);
	return ERR_PTR(-EHOSTUNREACH);
}

static void cm_report_req(struct cm_conn *listener, struct cm_conn *conn,
			  struct cm_rx *rx, struct cm_arrival *arrival)
{
	const struct cm_req *req = &rx->msg.req;
	struct ib_cm_event event = {
		.event = IB_CM_REQ_RECEIVED,
		.param.req_rcvd = {
			.listen_id = &listener->id,
			.bth_pkey = arrival->bth_pkey,
			.port = conn->route.port->num,
			.primary_path = &arrival->primary,
			.alternate_path = conn->alternate.port ?
					  &arrival->alternate : NULL,
			.ppath_sgid_attr = conn->route.ah_attr.grh.sgid_attr,
			.remote_ca_guid = cpu_to_be64(req->end.ca_guid),
			.remote_qkey = req->end.qkey,
			.remote_qpn = req->end.qpn,
			.qp_type = conn->qp.type,
			.starting_psn = req->end.psn,
			.responder_resources = conn->qp.responder_resources,
			.initiator_depth = conn->qp.initiator_depth,
			.local_cm_response_timeout = req->receiver_response_time,
			.remote_cm_response_timeout = req->sender_response_time,
			.flow_control = req->end.flow_control,
			.retry_count = req->retry_count,
			.rnr_retry_count = req->end.rnr_retry_count,
			.srq = req->end.srq,
			.ece = rx->msg.ece,
		},
	};

	cm_report_request(listener, conn, &event, rx);
}

/* Only the worker adds peers to the indexes, so the caller's checks hold. */
static void cm_admit_req(struct cm_conn *listener, struct cm_rx *rx)
	__must_hold(&rx->dev->lock)
{
	const struct cm_end *peer = &rx->msg.req.end;
	struct cm_device *dev = rx->dev;
	struct cm_arrival arrival;
	struct cm_conn *conn;

	listener->held = true;
	spin_unlock_irq(&dev->lock);
	conn = cm_conn_for_req(rx, &arrival);
	spin_lock_irq(&dev->lock);

	if (!IS_ERR(conn)) {
		cm_conn_publish(conn);
		cm_index_add(&dev->peer_ids, &conn->by_peer,
			     cm_key(peer->ca_guid, rx->msg.sender_id), conn);
		cm_index_add(&dev->peer_qps, &conn->by_peer_qp,
			     cm_key(peer->ca_guid, peer->qpn), conn);
		cm_transition(conn, CM_GOT_REQ);
		cm_report_req(listener, conn, rx, &arrival);
	} else if (arrival.fault) {
		cm_reject_path(rx, arrival.fault);
	} else {
		cm_count_drop(rx, PTR_ERR(conn) == -ENOMEM ? CM_DROP_OVERLOAD :
							     CM_DROP_UNROUTABLE);
	}
	cm_conn_unhold(listener);
}

static void cm_receive_duplicate_req(struct cm_conn *conn, struct cm_rx *rx)
{
	cm_count_duplicate(rx);
	switch (conn->id.state) {
	case IB_CM_MRA_REQ_SENT:
	case IB_CM_REP_SENT:
		if (conn->last_kind != CM_NO_KIND)
			cm_send_again(conn);
		break;
	case IB_CM_TIMEWAIT:
		cm_reject(rx, IB_CM_REJ_STALE_CONN, cm_bytes(NULL, 0));
		break;
	default:
		break;
	}
}

void cm_receive_req(struct cm_rx *rx)
{
	const struct cm_req *req = &rx->msg.req;
	struct cm_device *dev = rx->dev;
	struct cm_conn *conn, *listener;
	enum ib_cm_rej_reason fault;

	fault = cm_req_fault(req, rx->packet.port->opa);
	if (fault) {
		cm_count_drop(rx, CM_DROP_MALFORMED);
		cm_reject(rx, fault, cm_bytes(NULL, 0));
		return;
	}

	conn = cm_index_find(&dev->peer_ids,
			     cm_key(req->end.ca_guid, rx->msg.sender_id));
	if (conn) {
		cm_receive_duplicate_req(conn, rx);
		return;
	}
	if (cm_reject_if_stale(rx, cm_key(req->end.ca_guid, req->end.qpn)))
		return;

	listener = cm_find_listener(dev, req->service_id);
	if (!listener)
		cm_reject(rx, IB_CM_REJ_INVALID_SERVICE_ID, cm_bytes(NULL, 0));
	else if (cm_listener_admits(listener, rx))
		cm_admit_req(listener, rx);
}

static void cm_build_rep(struct cm_rep *rep, const struct cm_conn *conn,
			 const struct ib_cm_rep_param *param)
{
	/* An XRC target only receives, and always into shared queues. */
	bool xrc = conn->qp.type == IB_QPT_XRC_TGT;

	*rep = (struct cm_rep){
		.end = {
			.ca_guid = be64_to_cpu(conn->dev->guid),
			.qpn = xrc ? 0 : param->qp_num,
			.psn = param->starting_psn,
			.responder_resources = param->responder_resources,
			.initiator_depth = xrc ? 0 : param->initiator_depth,
			.flow_control = !xrc && param->flow_control,
			.rnr_retry_count = param->rnr_retry_count,
			.srq = xrc || param->srq,
		},
		.xrc_qpn = xrc ? param->qp_num : 0,
		.target_ack_delay = conn->dev->ack_delay,
		.failover_accepted = conn->alternate_declined ?
				     CM_ALTERNATE_REJECTED : param->failover_accepted,
	};
}

int ib_send_cm_rep(struct ib_cm_id *cm_id, struct ib_cm_rep_param *param)
{
	struct cm_conn *conn = to_cm_conn(cm_id);
	struct cm_msg msg = {
		.kind = CM_REP,
		.ece = param->ece,
		.private_data = cm_bytes(param->private_data,
					 param->private_data_len),
	};
	unsigned long flags;
	int err;

	spin_lock_irqsave(&conn->dev->lock, flags);
	cm_build_rep(&msg.rep, conn, param);
	err = cm_send_step(conn, &msg, CM_SEND_REP);
	if (!err) {
		conn->qp.local_qpn = param->qp_num & IB_QPN_MASK;
		conn->qp.rq_psn = param->starting_psn & CM_PSN_MASK;
		conn->qp.responder_resources = param->responder_resources;
		conn->qp.initiator_depth = param->initiator_depth;
	}
	spin_unlock_irqrestore(&conn->dev->lock, flags);
	return err;
}
EXPORT_SYMBOL(ib_send_cm_rep);

void cm_receive_rtu(struct cm_rx *rx)
{
	cm_receive_answer(rx, CM_GOT_RTU, IB_CM_RTU_RECEIVED);
}
