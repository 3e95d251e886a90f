// SPDX-License-Identifier: GPL-2.0
/* What iw_cm is told about a connection. */
#include "conn.h"

/* rdma_cm reports @ird as the initiator depth, and @ord as the responder resources. */
static int report(struct rdmap_conn *conn, struct iw_cm_id *id, struct iw_cm_event *event)
{
	if (conn->qp && conn->qp->stream) {
		event->ird = conn->qp->ord;
		event->ord = conn->qp->ird;
	} else {
		event->ird = min(conn->theirs.ird, MPA_MAX_DEPTH);
		event->ord = min(conn->theirs.ord, MPA_MAX_DEPTH);
	}
	return id->event_handler(id, event);
}

static void add_private_data(const struct rdmap_conn *conn, struct iw_cm_event *event)
{
	event->private_data = (void *)conn->theirs.private_data;
	event->private_data_len = conn->theirs.private_len;
}

int rdmap_report_request(struct rdmap_conn *conn)
{
	struct iw_cm_event event = {
		.event = IW_CM_EVENT_CONNECT_REQUEST,
		.provider_data = xa_mk_value(conn->number),
	};

	add_private_data(conn, &event);
	return rdmap_socket_addresses(conn->sock, &event) ?:
	       report(conn, conn->listener->id, &event);
}

int rdmap_report_reply(struct rdmap_conn *conn, int status, bool with_private_data)
{
	struct iw_cm_event event = {
		.event = IW_CM_EVENT_CONNECT_REPLY,
		.status = status,
		.local_addr = conn->id->m_local_addr,
		.remote_addr = conn->id->m_remote_addr,
	};

	if (with_private_data)
		add_private_data(conn, &event);
	return report(conn, conn->id, &event);
}

void rdmap_report(struct rdmap_conn *conn, enum iw_cm_event_type type)
{
	struct iw_cm_event event = { .event = type };

	report(conn, conn->id, &event);
}
