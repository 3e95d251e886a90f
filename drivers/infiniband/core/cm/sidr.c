// SPDX-License-Identifier: GPL-2.0
/* Service ID resolution: asks which datagram QP serves a service ID. */
#include "cm.h"

/* On return @route is the one that the ID no longer needs. */
static int cm_ask(struct cm_conn *conn, const struct ib_cm_sidr_req_param *param,
		  struct cm_route *route)
{
	struct cm_msg msg = {
		.kind = CM_SIDR_REQ,
		.sidr_req.service_id = be64_to_cpu(param->service_id),
		.sidr_req.pkey = be16_to_cpu(param->path->pkey),
		.private_data = cm_bytes(param->private_data,
					 param->private_data_len),
	};

	if (!cm_allows(conn, CM_SEND_SIDR_REQ))
		return -EINVAL;

	swap(conn->route, *route);
	conn->id.service_id = param->service_id;
	conn->max_retries = param->max_cm_retries;
	conn->response_time = msecs_to_jiffies(param->timeout_ms);
	return cm_send_step(conn, &msg, CM_SEND_SIDR_REQ);
}

int ib_send_cm_sidr_req(struct ib_cm_id *cm_id,
			struct ib_cm_sidr_req_param *param)
{
	struct cm_conn *conn = to_cm_conn(cm_id);
	struct cm_route route = {};
	unsigned long flags;
	int err;

	if (!param->path)
		return -EINVAL;

	err = cm_route_resolve(conn->dev, param->path, param->sgid_attr, &route);
	if (!err) {
		spin_lock_irqsave(&conn->dev->lock, flags);
		err = cm_ask(conn, param, &route);
		spin_unlock_irqrestore(&conn->dev->lock, flags);
	}
	cm_route_release(&route);
	return err;
}
EXPORT_SYMBOL(ib_send_cm_sidr_req);

void cm_receive_sidr_rep(struct cm_rx *rx)
{
	struct cm_conn *conn = cm_conn_addressed(rx);
	struct ib_cm_event event = {
		.event = IB_CM_SIDR_REP_RECEIVED,
		.param.sidr_rep_rcvd = {
			.status = rx->msg.sidr_rep.status,
			.qkey = rx->msg.sidr_rep.qkey,
			.qpn = rx->msg.sidr_rep.qpn,
			.info = (void *)rx->msg.info.data,
			.info_len = rx->msg.info.length,
		},
	};

	if (!conn || !cm_transition(conn, CM_GOT_SIDR_REP)) {
		cm_count_drop(rx, CM_DROP_UNEXPECTED);
		return;
	}

	event.param.sidr_rep_rcvd.sgid_attr = conn->route.ah_attr.grh.sgid_attr;
	cm_report(conn, &event, rx);
}

static void cm_report_sidr_req(struct cm_conn *listener, struct cm_conn *conn,
			       struct cm_rx *rx)
{
	struct ib_cm_event event = {
		.event = IB_CM_SIDR_REQ_RECEIVED,
		.param.sidr_req_rcvd = {
			.listen_id = &listener->id,
			.service_id = listener->id.service_id,
			.sgid_attr = conn->route.ah_attr.grh.sgid_attr,
			.bth_pkey = rx->dev->link->packet_pkey(&rx->packet),
			.port = rx->packet.port->num,
			.pkey = rx->msg.sidr_req.pkey,
		},
	};

	conn->id.remote_id = cpu_to_be32(rx->msg.sender_id);
	conn->tid = rx->msg.tid;
	cm_conn_publish(conn);
	cm_transition(conn, CM_GOT_SIDR_REQ);
	cm_report_request(listener, conn, &event, rx);
}

static void cm_admit_sidr_req(struct cm_conn *listener, struct cm_rx *rx)
	__must_hold(&rx->dev->lock)
{
	struct cm_device *dev = rx->dev;
	struct cm_conn *conn;
	int err;

	listener->held = true;
	spin_unlock_irq(&dev->lock);
	conn = cm_conn_alloc(dev);
	err = conn ? cm_way_back(rx, &conn->route) : -ENOMEM;
	spin_lock_irq(&dev->lock);

	if (err) {
		cm_count_drop(rx, conn ? CM_DROP_UNROUTABLE : CM_DROP_OVERLOAD);
	} else if (!cm_index_add(&dev->sidr_requests, &conn->by_peer,
				 cm_key(cm_sender(&rx->packet), rx->msg.sender_id),
				 conn)) {
		cm_count_duplicate(rx);
	} else {
		cm_report_sidr_req(listener, conn, rx);
		conn = NULL;
	}
	cm_conn_unhold(listener);

	if (conn) {
		spin_unlock_irq(&dev->lock);
		cm_conn_free(conn);
		spin_lock_irq(&dev->lock);
	}
}

void cm_receive_sidr_req(struct cm_rx *rx)
{
	u64 service_id = rx->msg.sidr_req.service_id;
	struct cm_conn *listener = cm_find_listener(rx->dev, service_id);
	struct cm_msg refusal = {
		.kind = CM_SIDR_REP,
		.sidr_rep.service_id = service_id,
		.sidr_rep.status = IB_SIDR_UNSUPPORTED,
	};

	if (!listener)
		cm_reply(rx, &refusal);
	else if (cm_listener_admits(listener, rx))
		cm_admit_sidr_req(listener, rx);
}

int ib_send_cm_sidr_rep(struct ib_cm_id *cm_id,
			struct ib_cm_sidr_rep_param *param)
{
	struct cm_conn *conn = to_cm_conn(cm_id);
	struct cm_msg msg = {
		.kind = CM_SIDR_REP,
		.sidr_rep = {
			.service_id = be64_to_cpu(cm_id->service_id),
			.qpn = param->qp_num,
			.qkey = param->qkey,
			.status = param->status,
		},
		.ece = param->ece,
		.info = cm_bytes(param->info, param->info_length),
		.private_data = cm_bytes(param->private_data,
					 param->private_data_len),
	};
	unsigned long flags;
	int err;

	spin_lock_irqsave(&conn->dev->lock, flags);
	err = cm_send_step(conn, &msg, CM_SEND_SIDR_REP);
	spin_unlock_irqrestore(&conn->dev->lock, flags);
	return err;
}
EXPORT_SYMBOL(ib_send_cm_sidr_rep);
