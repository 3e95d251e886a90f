// SPDX-License-Identifier: GPL-2.0
#include "fabric/link.h"
#include "fabric/mad.h"
#include "fabric/switch.h"

#define MULTICAST_LIDS 1024
#define PORTS_PER_MASK 16
#define LIDS_PER_LINEAR_BLOCK 64
#define LIDS_PER_MULTICAST_BLOCK 32
#define NO_ROUTE 0xff

/* SwitchInfo, by byte offset */
#define INFO_LINEAR_CAP 0
#define INFO_MULTICAST_CAP 4
#define INFO_LINEAR_TOP 6
#define INFO_LIFETIME 11
#define INFO_ABILITIES 16
#define ENHANCED_PORT_0 0x08
#define LIFETIME_MASK 0xf8
#define PORT_STATE_CHANGE 0x04

struct fabric_switch {
	struct node node;
	u16 linear_top;
	u8 lifetime;
	bool port_state_change;
	u8 linear[LID_FIRST_MULTICAST];
	u16 multicast[MULTICAST_LIDS][howmany(NODE_MAX_PORTS + 1, PORTS_PER_MASK)];
};

static struct fabric_switch *switch_of(struct port *port)
{
	return container_of(port->node, struct fabric_switch, node);
}

static u16 switch_info(struct fabric_switch *sw, const struct mad_call *call)
{
	if (call->set) {
		if (get_be16(call->in + INFO_LINEAR_TOP) >= ARRAY_SIZE(sw->linear))
			return MAD_BAD_VALUE;
		sw->linear_top = get_be16(call->in + INFO_LINEAR_TOP);
		sw->lifetime = call->in[INFO_LIFETIME] & LIFETIME_MASK;
		if (call->in[INFO_LIFETIME] & PORT_STATE_CHANGE)
			sw->port_state_change = false;
	}
	put_be16(call->out + INFO_LINEAR_CAP, ARRAY_SIZE(sw->linear));
	put_be16(call->out + INFO_MULTICAST_CAP, MULTICAST_LIDS);
	put_be16(call->out + INFO_LINEAR_TOP, sw->linear_top);
	call->out[INFO_LIFETIME] = sw->lifetime | (sw->port_state_change ? PORT_STATE_CHANGE : 0);
	call->out[INFO_ABILITIES] = sw->node.enhanced_port_0 ? ENHANCED_PORT_0 : 0;
	return MAD_OK;
}

static u16 linear_table(struct fabric_switch *sw, const struct mad_call *call)
{
	size_t first = (size_t)call->modifier * LIDS_PER_LINEAR_BLOCK;

	if (first >= ARRAY_SIZE(sw->linear))
		return MAD_BAD_VALUE;
	if (call->set)
		memcpy(sw->linear + first, call->in, LIDS_PER_LINEAR_BLOCK);
	memcpy(call->out, sw->linear + first, LIDS_PER_LINEAR_BLOCK);
	return MAD_OK;
}

static u16 multicast_table(struct fabric_switch *sw, const struct mad_call *call)
{
	size_t first = (size_t)(call->modifier & 0x1ff) * LIDS_PER_MULTICAST_BLOCK;
	unsigned int position = call->modifier >> 28;

	if (first >= MULTICAST_LIDS || position > sw->node.port_count / PORTS_PER_MASK)
		return MAD_BAD_VALUE;
	for (size_t i = 0; i < LIDS_PER_MULTICAST_BLOCK; i++) {
		u16 *mask = &sw->multicast[first + i][position];

		if (call->set)
			*mask = get_be16(call->in + 2 * i);
		put_be16(call->out + 2 * i, *mask);
	}
	return MAD_OK;
}

static u16 serve_attribute(const struct mad_call *call)
{
	struct fabric_switch *sw = switch_of(call->arrival);

	switch (call->attribute) {
	case ATTRIBUTE_SWITCH_INFO:
		return switch_info(sw, call);
	case ATTRIBUTE_LINEAR_FORWARDING:
		return linear_table(sw, call);
	case ATTRIBUTE_MULTICAST_FORWARDING:
		return multicast_table(sw, call);
	default:
		return MAD_BAD_ATTRIBUTE;
	}
}

static void forward_unicast(struct port *from, const struct packet *packet)
{
	struct fabric_switch *sw = switch_of(from);
	u8 number = packet->dlid <= sw->linear_top ? sw->linear[packet->dlid] : NO_ROUTE;
	struct port *to = node_port(&sw->node, number);

	if (to && to != from)
		link_send(to, packet);
	else
		from->counters[COUNT_RELAY_ERRORS]++;
}

static void forward_multicast(struct port *from, const struct packet *packet)
{
	unsigned int group = packet->dlid - LID_FIRST_MULTICAST;
	struct fabric_switch *sw = switch_of(from);

	if (group >= MULTICAST_LIDS) {
		from->counters[COUNT_RELAY_ERRORS]++;
		return;
	}
	for (unsigned int number = 1; number <= sw->node.port_count; number++) {
		u16 mask = sw->multicast[group][number / PORTS_PER_MASK];

		if (number != from->number && mask & BIT(number % PORTS_PER_MASK))
			link_send(node_port(&sw->node, number), packet);
	}
}

/* @hops is 0 for an SMP that begins here. */
static void send_smp_by_lid(struct port *manager, u16 dlid, const u8 *smp, u8 hops)
{
	struct packet packet;

	smp_packet(&packet, manager->set.lid, dlid, smp);
	packet.hops = hops;
	forward_unicast(manager, &packet);
}

static void send_smp_by_port(struct port *manager, u8 number, const u8 *smp, u8 hops)
{
	struct port *to = node_port(manager->node, number);
	struct packet packet;

	if (!to) {
		manager->counters[COUNT_VL15_DROPPED]++;
		return;
	}
	smp_packet(&packet, LID_PERMISSIVE, LID_PERMISSIVE, smp);
	packet.hops = hops;
	link_send(to, &packet);
}

/*
 * Directed routes (volume 1, section 14.2.2). On the wire the hop pointer
 * numbers the link being crossed. A route may begin and end with a part that
 * goes by LID; DrSLID and DrDLID then name its true ends.
 */
static void route_returning(struct port *manager, u8 *smp, u8 hops)
{
	u8 hop = --smp[SMP_HOP_POINTER];

	if (hop > smp[SMP_HOP_COUNT])
		manager->counters[COUNT_VL15_DROPPED]++;
	else if (hop)
		send_smp_by_port(manager, smp[SMP_RETURN_PATH + hop], smp, hops);
	else
		send_smp_by_lid(manager, get_be16(smp + SMP_DR_SLID), smp, hops);
}

static void route_outbound(struct port *from, const struct packet *packet, u8 *smp)
{
	u8 hop = smp[SMP_HOP_POINTER], count = smp[SMP_HOP_COUNT];
	u16 final_lid = get_be16(smp + SMP_DR_DLID);
	struct port *manager = port_manager(from);

	if (hop > count) {
		if (smp_turn_around(from, smp))
			send_smp_by_lid(manager, packet->slid, smp, 0);
		return;
	}

	if (hop)
		smp[SMP_RETURN_PATH + hop] = from->number;
	smp[SMP_HOP_POINTER] = ++hop;
	if (hop <= count)
		send_smp_by_port(manager, smp[SMP_INITIAL_PATH + hop], smp, packet->hops);
	else if (final_lid != LID_PERMISSIVE && !port_has_lid(manager, final_lid))
		send_smp_by_lid(manager, final_lid, smp, packet->hops);
	else if (smp_turn_around(from, smp))
		route_returning(manager, smp, 0);
}

static void receive_directed(struct port *from, const struct packet *packet)
{
	u8 smp[MAD_SIZE];

	memcpy(smp, packet->payload, MAD_SIZE);
	if (smp[SMP_HOP_COUNT] > SMP_MAX_HOPS || smp[SMP_HOP_POINTER] > smp[SMP_HOP_COUNT] + 1)
		from->counters[COUNT_VL15_DROPPED]++;
	else if (get_be16(smp + MAD_STATUS) & SMP_RETURNING)
		route_returning(port_manager(from), smp, packet->hops);
	else
		route_outbound(from, packet, smp);
}

static void receive_mad(struct port *from, const struct packet *packet)
{
	struct packet response;
	u8 mad[MAD_SIZE];

	if (!mad_admitted(from, packet))
		return;
	if (packet->payload[MAD_CLASS] == CLASS_SUBNET_DIRECTED)
		receive_directed(from, packet);
	else if (mad_answer(from, packet, &response, mad))
		forward_unicast(port_manager(from), &response);
}

static void receive(struct port *from, const struct packet *packet)
{
	if (packet->dlid == LID_PERMISSIVE || port_has_lid(port_manager(from), packet->dlid))
		receive_mad(from, packet);
	else if (lid_is_multicast(packet->dlid))
		forward_multicast(from, packet);
	else
		forward_unicast(from, packet);
}

/* The steps to Armed and Active are the subnet manager's own, and need no report. */
static void port_changed(struct port *port)
{
	if (port->state > PORT_INIT)
		return;
	switch_of(port)->port_state_change = true;
	trap_raise(port_manager(port), TRAP_LINK_CHANGED);
}

static void send_trap(struct port *manager, const u8 *mad)
{
	send_smp_by_lid(manager, manager->set.sm_lid, mad, 0);
}

static const struct node_ops switch_ops = {
	.receive = receive,
	.port_changed = port_changed,
	.send_trap = send_trap,
	.serve_attribute = serve_attribute,
};

static const struct node_identity switch_identity = {
	.vendor_id = VENDOR_NONE,
	.device_id = 1,
	.revision = 1,
	.pkeys = 8,
	.guids = 1,
	.capabilities = PORT_CAP_TRAP | PORT_CAP_SL_MAPPING | PORT_CAP_SYSTEM_GUID,
	.description = "",
};

struct node *switch_create(const char *name, unsigned int port_count)
{
	struct fabric_switch *sw = allocate(sizeof(*sw));
	struct node *node = &sw->node;

	node->type = NODE_SWITCH;
	node->ops = &switch_ops;
	node->identity = &switch_identity;
	node_init(node, name, port_count);
	snprintf(node->description, sizeof(node->description), "ibemu switch %s", name);
	memset(sw->linear, NO_ROUTE, sizeof(sw->linear));

	for (unsigned int number = 0; number <= port_count; number++)
		port_set_open(&node->ports[number], true);
	port_set_state(&node->ports[0], PORT_ACTIVE);
	return node;
}
