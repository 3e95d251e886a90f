// SPDX-License-Identifier: GPL-2.0
#include "fabric/capture.h"
#include "fabric/fault.h"
#include "fabric/link.h"

/* These two end the storm that a loop in the forwarding tables starts. */
#define MAX_HOPS 64
#define MAX_FRAMES 16384

/* No link corrupts, so the CRCs stay zero here: only a capture computes them. */
struct frame {
	STAILQ_ENTRY(frame) link;
	struct port *destination;
	size_t length;
	u8 hops;
	bool looped;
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

/* Returns the length on the wire, or 0 if the fabric is full. */
static size_t enqueue(struct port *destination, const struct packet *packet, bool looped)
{
	struct frame *frame = take_frame();

	if (!frame)
		return 0;
	frame->destination = destination;
	frame->length = packet_encode(packet, frame->wire);
	frame->hops = packet->hops + 1;
	frame->looped = looped;
	STAILQ_INSERT_TAIL(&travelling, frame, link);
	work_queue(&delivery);
	return frame->length;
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
	if (fault_strikes(FAULT_DROP, packet)) {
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
	size_t length = enqueue(port->peer, packet, false);

	if (!length) {
		port->counters[COUNT_SEND_DISCARDS]++;
		return;
	}
	port->counters[COUNT_SENT_PACKETS]++;
	port->counters[COUNT_SENT_WORDS] += length / 4;
	port->counters[lid_is_multicast(packet->dlid) ? COUNT_SENT_MULTICAST :
							COUNT_SENT_UNICAST]++;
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
	if (port->state < (packet->vl == VL_MANAGEMENT ? PORT_INIT : PORT_ARMED))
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

	if (!packet_decode(&packet, frame->wire, frame->length)) {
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
