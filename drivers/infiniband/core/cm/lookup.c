// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the way back to a sender that has no ID here. On RoCE that waits for
 * a neighbour, which a peer can make take a second, so the worker never does
 * it: a bounded number of lookups run beside the worker, several at a time.
 * Each sender's wait in one line, so a silent neighbour delays only its own.
 */
#include <linux/slab.h>

#include "cm.h"

/* Lasts until its work item has emptied it. Under the device's lock. */
struct cm_line {
	struct work_struct work;
	struct list_head node;
	struct cm_device *dev;
	u64 sender;
	struct list_head lookups;	/* the first is being made */
	unsigned int length;
};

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

/* Takes @lookup out of its line. Drops the lock meanwhile. */
static void cm_lookup_run(struct cm_device *dev, struct cm_lookup *lookup)
	__must_hold(&dev->lock)
{
	struct cm_port *port = lookup->packet.port;
	int err = -ENODEV;

	spin_unlock_irq(&dev->lock);
	cond_resched();
	if (!READ_ONCE(dev->removed))
		err = dev->link->reverse(&lookup->packet, &lookup->back);
	spin_lock_irq(&dev->lock);

	if (!err && lookup->reply_kind == CM_NO_KIND) {
		list_move_tail(&lookup->node, &dev->looked_up);
		cm_worker_wake(dev);
	} else {
		if (err || cm_transmit(&lookup->back, 1, lookup->reply_kind,
				       &lookup->reply))
			port->drops[CM_DROP_UNROUTABLE]++;
		cm_lookup_discard(lookup);
	}
}

/*
 * Whether a line may be waiting for a turn, which a flood's line would never
 * give up. Each NUMA node runs only its part of CM_PARALLEL_LOOKUPS.
 */
static bool cm_lines_compete(struct cm_device *dev)
{
	return !dev->removed && list_count_nodes(&dev->lines) > WQ_DFL_MIN_ACTIVE;
}

static void cm_line_serve(struct work_struct *work)
{
	struct cm_line *line = container_of(work, struct cm_line, work);
	struct cm_device *dev = line->dev;

	spin_lock_irq(&dev->lock);
	while (line->length) {
		cm_lookup_run(dev, list_first_entry(&line->lookups, struct cm_lookup, node));
		if (--line->length && cm_lines_compete(dev)) {
			queue_work(dev->lookup_queue, &line->work);
			spin_unlock_irq(&dev->lock);
			return;
		}
	}
	list_del(&line->node);
	spin_unlock_irq(&dev->lock);
	kfree(line);
}

/* Finds or opens the line of @sender. */
static struct cm_line *cm_line_of(struct cm_device *dev, u64 sender)
{
	struct cm_line *line;

	list_for_each_entry(line, &dev->lines, node)
		if (line->sender == sender)
			return line;

	line = kzalloc(sizeof(*line), GFP_NOWAIT);
	if (!line)
		return NULL;
	line->dev = dev;
	line->sender = sender;
	INIT_LIST_HEAD(&line->lookups);
	list_add_tail(&line->node, &dev->lines);
	INIT_WORK(&line->work, cm_line_serve);
	queue_work(dev->lookup_queue, &line->work);
	return line;
}

/* Takes the packet out of the worker's hands, unless there is no room. */
static void cm_lookup_start(struct cm_rx *rx, struct cm_msg *reply)
{
	struct cm_device *dev = rx->dev;
	struct cm_lookup *lookup = NULL;
	struct cm_line *line = NULL;

	lockdep_assert_held(&dev->lock);
	if (dev->lookups < CM_MAX_LOOKUPS && !cm_port_is_backed_up(rx->packet.port))
		line = cm_line_of(dev, cm_sender(&rx->packet));
	if (line && (dev->lookups < CM_CROWDED_LOOKUPS || line->length < CM_SENDER_SHARE))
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
	line->length++;
	list_add_tail(&lookup->node, &line->lookups);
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
