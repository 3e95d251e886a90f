// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the way back to a sender that has no ID here. On RoCE that waits for
 * a neighbour, which a peer can make take a second, so the worker never does
 * it: a bounded number of lookups run beside the worker, several at a time.
 */
#include <linux/slab.h>

#include "cm.h"

/* Hands the lookup's packet and route to @rx, and frees it. */
void cm_lookup_finish(struct cm_lookup *lookup, struct cm_rx *rx)
{
	lockdep_assert_held(&rx->dev->lock);
	rx->dev->lookups--;
	rx->packet = lookup->packet;
	rx->back = lookup->back;
	list_del(&lookup->node);
	kfree(lookup);
}

void cm_lookup_discard(struct cm_lookup *lookup)
{
	struct cm_rx rx = { .dev = lookup->packet.port->dev };

	cm_lookup_finish(lookup, &rx);
	cm_rx_release(&rx);
}

static void cm_lookup_run(struct work_struct *work)
{
	struct cm_lookup *lookup = container_of(work, struct cm_lookup, work);
	struct cm_port *port = lookup->packet.port;
	struct cm_device *dev = port->dev;
	int err = -ENODEV;

	if (!READ_ONCE(dev->removed))
		err = dev->link->reverse(&lookup->packet, &lookup->back);

	spin_lock_irq(&dev->lock);
	if (!err && lookup->reply_kind == CM_NO_KIND) {
		list_add_tail(&lookup->node, &dev->looked_up);
		cm_worker_wake(dev);
	} else {
		if (err || cm_transmit(&lookup->back, 1, lookup->reply_kind,
				       &lookup->reply))
			port->drops[CM_DROP_UNROUTABLE]++;
		cm_lookup_discard(lookup);
	}
	spin_unlock_irq(&dev->lock);
}

/* Takes the packet out of the worker's hands, unless there is no room. */
static void cm_lookup_start(struct cm_rx *rx, struct cm_msg *reply)
{
	struct cm_device *dev = rx->dev;
	struct cm_lookup *lookup = NULL;

	lockdep_assert_held(&dev->lock);
	if (dev->lookups < CM_MAX_LOOKUPS && !cm_port_is_backed_up(rx->packet.port))
		lookup = kzalloc(sizeof(*lookup), GFP_NOWAIT);
	if (!lookup) {
		cm_count_drop(rx, CM_DROP_OVERLOAD);
		return;
	}

	lookup->reply_kind = reply ? reply->kind : CM_NO_KIND;
	if (reply)
		cm_encode(reply, &lookup->reply);
	lookup->packet = rx->packet;
	rx->packet.wc = NULL;

	dev->lookups++;
	INIT_LIST_HEAD(&lookup->node);
	INIT_WORK(&lookup->work, cm_lookup_run);
	queue_work(dev->lookup_queue, &lookup->work);
}

/* Answers a message without keeping any state. The caller is done with @rx. */
void cm_reply(struct cm_rx *rx, struct cm_msg *msg)
{
	msg->tid = rx->msg.tid;
	msg->sender_id = rx->msg.receiver_id;
	msg->receiver_id = rx->msg.sender_id;
	cm_lookup_start(rx, msg);
}

/*
 * Whether cm_way_back() would have to wait. If so, the caller is done with
 * @rx, and the worker is given the message afresh when the way is known.
 */
bool cm_postpone(struct cm_rx *rx)
{
	if (!rx->packet.port->roce || rx->back.port)
		return false;
	cm_lookup_start(rx, NULL);
	return true;
}

/* Call without the lock. The caller owns @back. */
int cm_way_back(struct cm_rx *rx, struct cm_route *back)
{
	if (!rx->back.port)
		return rx->dev->link->reverse(&rx->packet, back);
	swap(*back, rx->back);
	return 0;
}
