// SPDX-License-Identifier: GPL-2.0
/* MRA: either side asks for more time to answer a REQ or a REP. */
#include "cm.h"

/* About 69 seconds, which is what Linux's rdma_cm has always asked for. */
#define CM_USUAL_SERVICE_TIME	24

/* The MRA goes out only if the peer repeats itself. */
static int cm_keep_mra(struct cm_conn *conn, struct cm_msg *msg)
{
	if (!cm_msg_fits(msg) || !cm_transition(conn, CM_SEND_MRA))
		return -EINVAL;
	cm_prepare(conn, msg);
	return 0;
}

int ib_send_cm_mra(struct ib_cm_id *cm_id, u8 service_timeout,
		   const void *private_data, u8 private_data_len)
{
	struct cm_conn *conn = to_cm_conn(cm_id);
	struct cm_msg msg = {
		.kind = CM_MRA,
		.mra.service_timeout = service_timeout & CM_MAX_TIME,
		.private_data = cm_bytes(private_data, private_data_len),
	};
	unsigned long flags;
	int err;

	spin_lock_irqsave(&conn->dev->lock, flags);
	msg.mra.about = cm_pending_message(conn);
	if (service_timeout & IB_CM_MRA_FLAG_DELAY)
		err = cm_keep_mra(conn, &msg);
	else
		err = cm_send_step(conn, &msg, CM_SEND_MRA);
	spin_unlock_irqrestore(&conn->dev->lock, flags);
	return err;
}
COMPAT_EXPORT_SEND_MRA(ib_send_cm_mra);

int ib_prepare_cm_mra(struct ib_cm_id *cm_id)
{
	return ib_send_cm_mra(cm_id, IB_CM_MRA_FLAG_DELAY | CM_USUAL_SERVICE_TIME, NULL, 0);
}
COMPAT_EXPORT_PREPARE_MRA(ib_prepare_cm_mra);

void cm_receive_mra(struct cm_rx *rx)
{
	struct cm_conn *conn = cm_conn_addressed(rx);
	u8 time = rx->msg.mra.service_timeout;
	struct ib_cm_event event = {
		.event = IB_CM_MRA_RECEIVED,
		.param.mra_rcvd.service_timeout = time,
	};
	enum cm_input input = rx->msg.mra.about == CM_ABOUT_REQ ?
			      CM_GOT_MRA_OF_REQ : CM_GOT_MRA_OF_REP;

	if (!conn || rx->msg.mra.about == CM_ABOUT_OTHER) {
		cm_count_drop(rx, CM_DROP_UNEXPECTED);
		return;
	}
	if (!cm_allows(conn, input)) {
		cm_count_duplicate(rx);
		return;
	}

	conn->retry_interval = cm_peer_jiffies(time) +
			       cm_peer_jiffies(conn->route.ack_timeout);
	cm_transition(conn, input);
	cm_report(conn, &event, rx);
}
