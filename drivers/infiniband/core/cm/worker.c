// SPDX-License-Identifier: GPL-2.0
/*
 * A device's inbox and its worker. The inbox has a fixed size, and keeps room
 * for connections that are under way however many new requests arrive.
 */
#include "cm.h"

/* We never send a LAP. */
static void cm_receive_apr(struct cm_rx *rx)
{
	cm_count_drop(rx, CM_DROP_UNEXPECTED);
}

static void (* const cm_receivers[CM_KINDS])(struct cm_rx *rx) = {
	[CM_REQ]	= cm_receive_req,
	[CM_MRA]	= cm_receive_mra,
	[CM_REJ]	= cm_receive_rej,
	[CM_REP]	= cm_receive_rep,
	[CM_RTU]	= cm_receive_rtu,
	[CM_DREQ]	= cm_receive_dreq,
	[CM_DREP]	= cm_receive_drep,
	[CM_SIDR_REQ]	= cm_receive_sidr_req,
	[CM_SIDR_REP]	= cm_receive_sidr_rep,
	[CM_LAP]	= cm_receive_lap,
	[CM_APR]	= cm_receive_apr,
};

void cm_worker_wake(struct cm_device *dev)
{
	lockdep_assert_held(&dev->lock);
	if (!dev->removed)
		queue_work(system_dfl_wq, &dev->worker);
}

static bool cm_enqueue(struct cm_device *dev, const struct cm_packet *packet)
{
	__be16 attr_id = packet->wc->recv_buf.mad->mad_hdr.attr_id;
	unsigned int limit = CM_INBOX_SIZE;

	if (attr_id == CM_REQ_ATTR_ID || attr_id == CM_SIDR_REQ_ATTR_ID)
		limit /= 2;

	if (dev->removed)
		return false;
	if (kfifo_len(&dev->inbox) >= limit) {
		packet->port->drops[CM_DROP_OVERLOAD]++;
		return false;
	}

	kfifo_put(&dev->inbox, *packet);
	cm_worker_wake(dev);
	return true;
}

/* Takes over a packet from the link. */
void cm_receive(const struct cm_packet *packet)
{
	struct cm_device *dev = packet->port->dev;
	unsigned long flags;
	bool taken;

	spin_lock_irqsave(&dev->lock, flags);
	taken = cm_enqueue(dev, packet);
	spin_unlock_irqrestore(&dev->lock, flags);
	if (!taken)
		dev->link->release(packet);
}

void cm_rx_release(struct cm_rx *rx)
{
	cm_route_release(&rx->back);
	if (rx->packet.wc)
		rx->dev->link->release(&rx->packet);
}

static void cm_serve_packet(struct cm_rx *rx, bool first_time)
{
	if (cm_decode(&rx->msg, rx->packet.wc->recv_buf.mad)) {
		cm_count_drop(rx, CM_DROP_MALFORMED);
	} else {
		rx->packet.port->messages[CM_RX][rx->msg.kind] += first_time;
		cm_receivers[rx->msg.kind](rx);
	}
	cm_rx_release(rx);
}

/*
 * A due ID waits for the packets that came before it, which may hold its answer,
 * and for no others, so a flood cannot hold it up.
 */
static struct cm_conn *cm_next_due(struct cm_device *dev)
{
	struct cm_conn *conn = list_first_entry_or_null(&dev->due, struct cm_conn, due);

	return conn && conn->due_after == dev->packets_served ? conn : NULL;
}

/* Returns whether more is waiting. */
static bool cm_serve_one(struct cm_device *dev)
{
	struct cm_conn *due = cm_next_due(dev);
	struct cm_rx rx = { .dev = dev };

	if (dev->removed)
		return false;

	if (due) {
		cm_serve_due(due);
	} else if (!list_empty(&dev->looked_up)) {
		cm_lookup_finish(list_first_entry(&dev->looked_up, struct cm_lookup, node),
				 &rx);
		cm_serve_packet(&rx, false);
	} else if (kfifo_get(&dev->inbox, &rx.packet)) {
		dev->packets_served++;
		cm_serve_packet(&rx, true);
	}

	return !list_empty(&dev->due) || !list_empty(&dev->looked_up) ||
	       !kfifo_is_empty(&dev->inbox);
}

void cm_worker(struct work_struct *work)
{
	struct cm_device *dev = container_of(work, struct cm_device, worker);
	bool more;

	do {
		spin_lock_irq(&dev->lock);
		more = cm_serve_one(dev);
		spin_unlock_irq(&dev->lock);
		cond_resched();
	} while (more);
}
