// SPDX-License-Identifier: GPL-2.0
/*
 * Sending. The link sends each MAD once and reports nothing. An ID keeps its
 * last message, which serves both for retries and to answer duplicates.
 */
#include "cm.h"

int cm_transmit(struct cm_route *route, u32 qpn, enum cm_kind kind,
		const struct ib_mad *mad)
{
	struct cm_port *port = route->port;
	int err;

	lockdep_assert_held(&port->dev->lock);
	err = port->dev->link->send(route, qpn, mad);
	if (!err)
		port->messages[CM_TX][kind]++;
	return err;
}

static int cm_transmit_last(struct cm_conn *conn)
{
	return cm_transmit(&conn->route, conn->id.remote_cm_qpn,
			   conn->last_kind, &conn->last);
}

/* Addresses @msg and makes it the ID's last message, without sending it. */
void cm_prepare(struct cm_conn *conn, struct cm_msg *msg)
{
	lockdep_assert_held(&conn->dev->lock);
	msg->sender_id = be32_to_cpu(conn->id.local_id);
	msg->receiver_id = be32_to_cpu(conn->id.remote_id);

	if (msg->kind == CM_REQ || msg->kind == CM_DREQ ||
	    msg->kind == CM_SIDR_REQ)
		conn->tid = (u64)msg->sender_id << 32 | ++conn->dev->last_tid;
	msg->tid = conn->tid;

	cm_encode(msg, &conn->last);
	conn->last_kind = msg->kind;
	conn->retries_left = conn->max_retries;
	conn->retry_interval = conn->response_time;
}

int cm_send(struct cm_conn *conn, struct cm_msg *msg)
{
	cm_prepare(conn, msg);
	return cm_transmit_last(conn);
}

/* Takes a step that counts only if its message goes out. */
int cm_send_step(struct cm_conn *conn, struct cm_msg *msg, enum cm_input input)
{
	int err;

	if (!cm_msg_fits(msg) || !cm_allows(conn, input))
		return -EINVAL;

	err = cm_send(conn, msg);
	if (err)
		conn->last_kind = CM_NO_KIND;
	else
		cm_transition(conn, input);
	return err;
}

/* Takes a step that ends the connection even if its message cannot go out. */
int cm_send_final(struct cm_conn *conn, struct cm_msg *msg, enum cm_input input)
{
	if (!cm_msg_fits(msg) || !cm_transition(conn, input))
		return -EINVAL;
	return cm_send(conn, msg);
}

/* A failure here is as good as a lost packet, and is recovered likewise. */
void cm_send_again(struct cm_conn *conn)
{
	if (!cm_port_is_backed_up(conn->route.port) && !cm_transmit_last(conn))
		conn->route.port->messages[CM_TX_RETRIES][conn->last_kind]++;
}
