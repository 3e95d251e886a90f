// SPDX-License-Identifier: GPL-2.0
/* Listeners: one for each service ID on a device. */
#include <linux/hash.h>

#include "cm.h"

static atomic64_t cm_last_assigned_service;

struct cm_conn *cm_find_listener(struct cm_device *dev, u64 service_id)
{
	return cm_index_find(&dev->listeners, cm_key(service_id, 0));
}

/*
 * Who sent a packet, whatever its message says. Behind a router only the GID
 * tells, and only the whole of it: two subnets' managers may assign one GUID.
 */
u64 cm_sender(const struct cm_packet *packet)
{
	const union rdma_network_hdr *header = (void *)packet->wc->recv_buf.grh;
	const struct ib_wc *wc = packet->wc->wc;

	if (!(wc->wc_flags & IB_WC_GRH))
		return wc->slid;
	if (packet->port->roce && ib_get_rdma_header_version(header) == 4)
		return be32_to_cpu(header->roce4grh.saddr);
	return be64_to_cpu(header->ibgrh.sgid.global.subnet_prefix) * GOLDEN_RATIO_64 +
	       be64_to_cpu(header->ibgrh.sgid.global.interface_id);
}

/* Its number is CM_SENDER_SHARE if the sender has used its share up. */
static struct cm_key cm_free_share(struct cm_conn *listener, const struct cm_rx *rx)
{
	struct cm_key key = cm_key(cm_sender(&rx->packet), 0);

	while (key.number < CM_SENDER_SHARE && cm_index_find(&listener->shares, key))
		key.number++;
	return key;
}

static bool cm_listener_has_room(struct cm_conn *listener, const struct cm_rx *rx)
{
	if (listener->half_open_count < CM_CROWDED)
		return true;
	return listener->half_open_count < CM_MAX_HALF_OPEN &&
	       cm_free_share(listener, rx).number < CM_SENDER_SHARE;
}

/*
 * Whether a request can be given an ID now. The limits are the listener's own
 * and the sender's, so that a flood shuts out no other service and no other
 * peer. A peer that meets one will try again.
 */
bool cm_listener_admits(struct cm_conn *listener, struct cm_rx *rx)
{
	if (cm_listener_has_room(listener, rx) && !cm_port_is_backed_up(rx->packet.port))
		return !cm_postpone(rx);
	cm_count_drop(rx, CM_DROP_OVERLOAD);
	return false;
}

void cm_uncount_request(struct cm_conn *conn)
{
	if (!conn->listener)
		return;
	conn->listener->half_open_count--;
	conn->listener = NULL;
	list_del(&conn->sibling);
	cm_index_remove(&conn->by_share);
}

/*
 * Hands a new ID to the consumer that owns @listener. The event points to the
 * listener, so the caller holds that until the handler has returned.
 */
void cm_report_request(struct cm_conn *listener, struct cm_conn *conn,
		       struct ib_cm_event *event, const struct cm_rx *rx)
{
	/* One that was destroyed while the caller held it is about to be freed. */
	if (!listener->destroyed) {
		if (listener->half_open_count >= CM_CROWDED)
			cm_index_add(&listener->shares, &conn->by_share,
				     cm_free_share(listener, rx), conn);
		conn->listener = listener;
		listener->half_open_count++;
		list_add(&conn->sibling, &listener->half_open);
	}

	conn->id.cm_handler = listener->id.cm_handler;
	conn->id.context = listener->id.context;
	conn->id.service_id = listener->id.service_id;
	cm_report(conn, event, rx);
}

static int cm_listen(struct cm_conn *conn, __be64 service_id)
{
	u64 number = be64_to_cpu(service_id);

	if (!cm_allows(conn, CM_LISTEN))
		return -EINVAL;

	if (service_id == IB_CM_ASSIGN_SERVICE_ID)
		number += atomic64_inc_return(&cm_last_assigned_service);
	else if ((service_id & IB_SERVICE_ID_AGN_MASK) == IB_CM_ASSIGN_SERVICE_ID)
		return -EINVAL;

	if (!cm_index_add(&conn->dev->listeners, &conn->by_service,
			  cm_key(number, 0), conn))
		return -EBUSY;

	conn->id.service_id = cpu_to_be64(number);
	cm_transition(conn, CM_LISTEN);
	return 0;
}

int ib_cm_listen(struct ib_cm_id *cm_id, __be64 service_id)
{
	struct cm_conn *conn = to_cm_conn(cm_id);
	unsigned long flags;
	int err;

	spin_lock_irqsave(&conn->dev->lock, flags);
	err = cm_listen(conn, service_id);
	spin_unlock_irqrestore(&conn->dev->lock, flags);
	return err;
}
EXPORT_SYMBOL(ib_cm_listen);

/* Owners can share a listener only if its handler cannot tell them apart. */
static struct ib_cm_id *cm_listen_or_share(struct cm_conn *conn,
					   __be64 service_id)
{
	int err = cm_listen(conn, service_id);
	struct cm_conn *other;

	if (err != -EBUSY)
		return err ? ERR_PTR(err) : &conn->id;

	other = cm_find_listener(conn->dev, be64_to_cpu(service_id));
	if (other->id.cm_handler != conn->id.cm_handler || other->id.context)
		return ERR_PTR(-EINVAL);
	other->sharers++;
	return &other->id;
}

struct ib_cm_id *ib_cm_insert_listen(struct ib_device *device,
				     ib_cm_handler cm_handler,
				     __be64 service_id)
{
	struct ib_cm_id *id = ib_create_cm_id(device, cm_handler, NULL);
	struct ib_cm_id *listener;
	struct cm_conn *conn;

	if (IS_ERR(id))
		return id;

	conn = to_cm_conn(id);
	spin_lock_irq(&conn->dev->lock);
	listener = cm_listen_or_share(conn, service_id);
	spin_unlock_irq(&conn->dev->lock);
	if (listener != id)
		ib_destroy_cm_id(id);
	return listener;
}
EXPORT_SYMBOL(ib_cm_insert_listen);
