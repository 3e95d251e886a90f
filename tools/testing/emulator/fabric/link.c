// SPDX-License-Identifier: GPL-2.0
#include "fabric/capture.h"
#include "fabric/fault.h"
#include "fabric/link.h"

/* These two end the storm that a loop in the forwarding tables starts. */
#define MAX_HOPS 64
#define MAX_FRAMES 16384

/* CRCs cost time, so they stay zero unless a fault has touched the frame. */
struct frame {
	STAILQ_ENTRY(frame) link;
	struct port *destination;
	size_t length;
	u8 hops;
	bool looped;
	bool sealed;
	struct timer delay;
	u8 wire[PACKET_MAX];
};

static STAILQ_HEAD(, frame) travelling = STAILQ_HEAD_INITIALIZER(travelling);
static STAILQ_HEAD(, frame) spare = STAILQ_HEAD_INITIALIZER(spare);
static unsigned int frame_count;

static void deliver_later(struct work *work)
{
	link_deliver();
}

static struct work delivery = { .run = deliver_later };

static struct frame *take_frame(void)
{
	struct frame *frame = STAILQ_FIRST(&spare);

	if (frame) {
		STAILQ_REMOVE_HEAD(&spare, link);
	} else if (frame_count < MAX_FRAMES) {
		frame = allocate(sizeof(*frame));
		frame_count++;
	}
	return frame;
}

/* NULL if the fabric is full. */
static struct frame *make_frame(struct port *destination, const struct packet *packet, bool looped)
{
	struct frame *frame = take_frame();

	if (!frame)
		return NULL;
	frame->destination = destination;
	frame->length = packet_encode(packet, frame->wire);
	frame->hops = packet->hops + 1;
	frame->looped = looped;
	frame->sealed = false;
	return frame;
}

static void set_off(struct frame *frame)
{
	STAILQ_INSERT_TAIL(&travelling, frame, link);
	work_queue(&delivery);
}

static void enqueue(struct port *destination, const struct packet *packet, bool looped)
{
	struct frame *frame = make_frame(destination, packet, looped);

	if (frame)
		set_off(frame);
}

static void delay_over(struct timer *timer)
{
	set_off(container_of(timer, struct frame, delay));
}

static void set_off_with_faults(struct frame *frame, struct node *sender,
				const struct packet *packet)
{
	if (fault_strikes(FAULT_CORRUPT, packet)) {
		++*node_counter(sender, "fault_corruptions");
		fault_corrupt(frame->wire, frame->length);
		frame->sealed = true;
	}
	if (fault_strikes(FAULT_DELAY, packet)) {
		++*node_counter(sender, "fault_delays");
		frame->delay.expired = delay_over;
		timer_start(&frame->delay, fault_delay);
	} else {
		set_off(frame);
	}
}

static bool may_send(const struct port *port, const struct packet *packet)
{
	if (!port->peer || packet->hops >= MAX_HOPS)
		return false;
	if (packet->vl == VL_MANAGEMENT)
		return port->state >= PORT_INIT;
	return port->state == PORT_ACTIVE &&
	       packet->payload_length <= mtu_bytes(port->set.neighbor_mtu);
}

/* How many copies of a packet enter the fabric. */
static unsigned int apply_faults(struct node *sender, const struct packet *packet)
{
	if (sender->faults.mute || fault_strikes(FAULT_DROP, packet)) {
		++*node_counter(sender, "fault_drops");
		return 0;
	}
	if (fault_strikes(FAULT_DUPLICATE, packet)) {
		++*node_counter(sender, "fault_duplicates");
		return 2;
	}
	return 1;
}

static void transmit(struct port *port, const struct packet *packet)
{
	struct frame *frame = make_frame(port->peer, packet, false);

	if (!frame) {
		port->counters[COUNT_SEND_DISCARDS]++;
		return;
	}
	port->counters[COUNT_SENT_PACKETS]++;
	port->counters[COUNT_SENT_WORDS] += frame->length / 4;
	port->counters[lid_is_multicast(packet->dlid) ? COUNT_SENT_MULTICAST :
							COUNT_SENT_UNICAST]++;
	if (packet->hops)
		set_off(frame);
	else
		set_off_with_faults(frame, port->node, packet);
}

void link_send(struct port *port, const struct packet *packet)
{
	unsigned int copies = 1;

	if (!may_send(port, packet)) {
		port->counters[COUNT_SEND_DISCARDS]++;
		return;
	}
	++*port->node->packets_sent;
	if (!packet->hops) {
		capture_packet(port, packet);
		copies = apply_faults(port->node, packet);
	}
	while (copies--)
		transmit(port, packet);
}

void link_loop_back(struct port *port, const struct packet *packet)
{
	++*port->node->packets_sent;
	capture_packet(port, packet);
	enqueue(port, packet, true);
}

void link_loop_back_unseen(struct port *port, const struct packet *packet)
{
	enqueue(port, packet, true);
}

static bool admit(struct port *port, const struct packet *packet, size_t length)
{
	if (port->node->faults.mute ||
	    port->state < (packet->vl == VL_MANAGEMENT ? PORT_INIT : PORT_ARMED))
		return false;
	port->counters[COUNT_RECEIVED_PACKETS]++;
	port->counters[COUNT_RECEIVED_WORDS] += length / 4;
	port->counters[lid_is_multicast(packet->dlid) ? COUNT_RECEIVED_MULTICAST :
							COUNT_RECEIVED_UNICAST]++;
	return true;
}

static void arrive(const struct frame *frame)
{
	struct port *port = frame->destination;
	struct packet packet;

	if ((frame->sealed && !packet_is_intact(frame->wire, frame->length)) ||
	    !packet_decode(&packet, frame->wire, frame->length)) {
		port->counters[COUNT_RECEIVE_ERRORS]++;
		return;
	}
	packet.hops = frame->hops;
	packet.looped = frame->looped;
	if (!frame->looped && !admit(port, &packet, frame->length))
		return;
	++*port->node->packets_received;
	port->node->ops->receive(port, &packet);
}

void link_deliver(void)
{
	while (!STAILQ_EMPTY(&travelling)) {
		struct frame *frame = STAILQ_FIRST(&travelling);

		STAILQ_REMOVE_HEAD(&travelling, link);
		arrive(frame);
		STAILQ_INSERT_HEAD(&spare, frame, link);
	}
	work_cancel(&delivery);
}
