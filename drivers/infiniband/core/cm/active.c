// SPDX-License-Identifier: GPL-2.0
/* The connecting side: sends the REQ, receives the REP, sends the RTU. */
#include "cm.h"

static bool cm_req_param_valid(const struct ib_cm_req_param *param)
{
	const struct sa_path_rec *primary = param->primary_path;
	const struct sa_path_rec *alternate = param->alternate_path;

	if (!primary)
		return false;
	/* A REQ has one P_Key and one MTU for both paths. */
	if (alternate && (alternate->pkey != primary->pkey ||
			  alternate->mtu != primary->mtu))
		return false;
	return param->qp_type == IB_QPT_RC || param->qp_type == IB_QPT_UC ||
	       param->qp_type == IB_QPT_XRC_INI;
}

static void cm_build_req(struct cm_req *req, const struct cm_device *dev,
			 const struct ib_cm_req_param *param)
{
	req->service_id = be64_to_cpu(param->service_id);
	req->end.ca_guid = be64_to_cpu(dev->guid);
	req->end.qpn = param->qp_num;
	req->end.psn = param->starting_psn;
	req->end.initiator_depth = param->initiator_depth;
	req->end.flow_control = param->flow_control;
	req->pkey = be16_to_cpu(param->primary_path->pkey);
	req->mtu = param->primary_path->mtu;
	req->max_cm_retries = param->max_cm_retries;
	req->sender_response_time = param->local_cm_response_timeout;
	req->receiver_response_time = param->remote_cm_response_timeout;

	/* An XRC initiator only sends, so it has nothing to say of receiving. */
	if (param->qp_type == IB_QPT_XRC_INI) {
		req->transport = CM_TRANSPORT_EXTENDED;
		req->extended_transport = CM_EXTENDED_XRC;
	} else {
		req->transport = param->qp_type == IB_QPT_UC ? CM_TRANSPORT_UC :
							       CM_TRANSPORT_RC;
		req->end.responder_resources = param->responder_resources;
		req->end.rnr_retry_count = param->rnr_retry_count;
		req->end.srq = param->srq;
		req->retry_count = param->retry_count;
	}

	cm_path_to_wire(&req->primary, param->primary_path, dev->ack_delay);
	if (param->alternate_path)
		cm_path_to_wire(&req->alternate, param->alternate_path,
				dev->ack_delay);

	/* The caller knows the LID by which the far subnet reaches us. */
	if (!req->primary.subnet_local && param->primary_path_inbound)
		req->primary.sender_lid =
			be16_to_cpu(param->primary_path_inbound->ib.dlid);
}

/* On return the two routes are those that the ID no longer needs. */
static int cm_connect(struct cm_conn *conn, const struct ib_cm_req_param *param,
		      struct cm_route *route, struct cm_route *alternate)
{
	struct cm_msg msg = {
		.kind = CM_REQ,
		.ece = param->ece,
		.private_data = cm_bytes(param->private_data,
					 param->private_data_len),
	};
	u8 peer_time = min_t(u8, param->remote_cm_response_timeout, CM_MAX_TIME);

	if (!cm_allows(conn, CM_SEND_REQ))
		return -EINVAL;

	if (param->primary_path_outbound)
		cm_route_split(route, be16_to_cpu(param->primary_path_outbound->ib.dlid),
			       rdma_ah_get_dlid(&route->ah_attr));
	swap(conn->route, *route);
	swap(conn->alternate, *alternate);
	conn->id.service_id = param->service_id;
	conn->id.remote_id = 0;
	conn->max_retries = param->max_cm_retries;
	conn->response_time = cm_jiffies(conn->route.ack_timeout) +
			      cm_jiffies(peer_time);
	conn->qp = (struct cm_qp){
		.type = param->qp_type,
		.local_qpn = param->qp_num & IB_QPN_MASK,
		.rq_psn = param->starting_psn & CM_PSN_MASK,
		.mtu = param->primary_path->mtu,
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.retry_count = param->retry_count,
	};
	cm_build_req(&msg.req, conn->dev, param);
	return cm_send_step(conn, &msg, CM_SEND_REQ);
}

int ib_send_cm_req(struct ib_cm_id *cm_id, struct ib_cm_req_param *param)
{
	struct cm_conn *conn = to_cm_conn(cm_id);
	struct cm_route route = {}, alternate = {};
	unsigned long flags;
	int err;

	if (!cm_req_param_valid(param))
		return -EINVAL;

	err = cm_route_resolve(conn->dev, param->primary_path,
			       param->ppath_sgid_attr, &route);
	if (!err && param->alternate_path)
		err = cm_route_resolve(conn->dev, param->alternate_path, NULL,
				       &alternate);
	if (!err) {
		spin_lock_irqsave(&conn->dev->lock, flags);
		err = cm_connect(conn, param, &route, &alternate);
		spin_unlock_irqrestore(&conn->dev->lock, flags);
	}

	cm_route_release(&alternate);
	cm_route_release(&route);
	return err;
}
EXPORT_SYMBOL(ib_send_cm_req);

static void cm_adopt_rep(struct cm_conn *conn, const struct cm_rep *rep)
{
	conn->qp.sq_psn = rep->end.psn;
	conn->qp.initiator_depth = rep->end.responder_resources;
	conn->qp.responder_resources = rep->end.initiator_depth;
	conn->qp.rnr_retry_count = rep->end.rnr_retry_count;
	conn->route.ack_timeout = cm_ack_timeout(rep->target_ack_delay,
						 conn->route.ack_timeout);
	conn->alternate.ack_timeout = cm_ack_timeout(rep->target_ack_delay,
						     conn->alternate.ack_timeout);
	/* The peer's QP has no second path, so ours must not migrate. */
	if (rep->failover_accepted)
		conn->alternate.port = NULL;
}

static void cm_report_rep(struct cm_conn *conn, struct cm_rx *rx)
{
	const struct cm_rep *rep = &rx->msg.rep;
	struct ib_cm_event event = {
		.event = IB_CM_REP_RECEIVED,
		.param.rep_rcvd = {
			.remote_ca_guid = cpu_to_be64(rep->end.ca_guid),
			.remote_qkey = rep->end.qkey,
			.remote_qpn = conn->qp.peer_qpn,
			.starting_psn = rep->end.psn,
			.responder_resources = conn->qp.responder_resources,
			.initiator_depth = conn->qp.initiator_depth,
			.target_ack_delay = rep->target_ack_delay,
			.failover_accepted = rep->failover_accepted,
			.flow_control = rep->end.flow_control,
			.rnr_retry_count = rep->end.rnr_retry_count,
			.srq = rep->end.srq,
			.ece = rx->msg.ece,
		},
	};

	cm_report(conn, &event, rx);
}

static void cm_receive_first_rep(struct cm_conn *conn, struct cm_rx *rx)
{
	const struct cm_rep *rep = &rx->msg.rep;
	u32 qpn = conn->qp.type == IB_QPT_XRC_INI ? rep->xrc_qpn : rep->end.qpn;
	struct cm_key peer_id = cm_key(rep->end.ca_guid, rx->msg.sender_id);
	struct cm_key peer_qp = cm_key(rep->end.ca_guid, qpn);

	if (cm_index_find(&rx->dev->peer_ids, peer_id)) {
		cm_reject(rx, IB_CM_REJ_DUPLICATE_LOCAL_COMM_ID, cm_bytes(NULL, 0));
		return;
	}
	if (cm_reject_if_stale(rx, peer_qp))
		return;

	cm_index_add(&rx->dev->peer_ids, &conn->by_peer, peer_id, conn);
	cm_index_add(&rx->dev->peer_qps, &conn->by_peer_qp, peer_qp, conn);
	conn->id.remote_id = cpu_to_be32(rx->msg.sender_id);
	conn->qp.peer_qpn = qpn;
	cm_adopt_rep(conn, rep);
	cm_transition(conn, CM_GOT_REP);
	cm_report_rep(conn, rx);
}

void cm_receive_rep(struct cm_rx *rx)
{
	struct cm_conn *conn = cm_conn_addressed(rx);

	if (conn && cm_allows(conn, CM_GOT_REP)) {
		cm_receive_first_rep(conn, rx);
	} else if (conn && conn->by_peer.index) {
		cm_count_duplicate(rx);
		if (conn->last_kind == CM_RTU ||
		    (conn->last_kind == CM_MRA && conn->id.state == IB_CM_MRA_REP_SENT))
			cm_send_again(conn);
	} else {
		/* We gave up. Spare the peer its retries. */
		cm_count_drop(rx, CM_DROP_UNEXPECTED);
		cm_reject(rx, IB_CM_REJ_INVALID_COMM_ID, cm_bytes(NULL, 0));
	}
}

int ib_send_cm_rtu(struct ib_cm_id *cm_id, const void *private_data,
		   u8 private_data_len)
{
	struct cm_conn *conn = to_cm_conn(cm_id);
	struct cm_msg msg = {
		.kind = CM_RTU,
		.private_data = cm_bytes(private_data, private_data_len),
	};
	unsigned long flags;
	int err;

	spin_lock_irqsave(&conn->dev->lock, flags);
	err = cm_send_step(conn, &msg, CM_SEND_RTU);
	spin_unlock_irqrestore(&conn->dev->lock, flags);
	return err;
}
EXPORT_SYMBOL(ib_send_cm_rtu);
