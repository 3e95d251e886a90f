// SPDX-License-Identifier: GPL-2.0
/*
 * Forwarding by GID prefix (volume 1, chapter 19). The standard does not say how
 * a router learns its routes or the LID behind a GID, and OpenSM tells it
 * neither. So it reads both from what the subnet managers have set in the ports.
 */
#include "fabric/end_port.h"
#include "fabric/link.h"
#include "fabric/router.h"

#define REMEMBERED_PORTS 251

struct router {
	struct node node;
	LIST_ENTRY(router) link;
	/* By GUID. Each is checked again before it is used. */
	struct port *remembered[REMEMBERED_PORTS];
	/* Of the latest search: how many routers lie between this one and the subnet. */
	int distance;
	u64 *forwarded;
	u64 *no_route;
	u64 *unknown_gid;
	u64 *hop_limit_reached;
};

static LIST_HEAD(, router) routers;

static bool serves_subnet(const struct port *port, u64 prefix)
{
	return port->state == PORT_ACTIVE && port->set.gid_prefix == prefix &&
	       prefix != GID_PREFIX_DEFAULT;
}

static struct port *port_in_subnet(struct router *router, u64 prefix)
{
	for (unsigned int number = 1; number <= router->node.port_count; number++)
		if (serves_subnet(&router->node.ports[number], prefix))
			return &router->node.ports[number];
	return NULL;
}

static bool owns_gid(const struct port *port, const u8 *gid)
{
	return port && serves_subnet(port, get_be64(gid)) && port_has_gid(port, gid);
}

static struct port *search_gid(const u8 *gid)
{
	struct node *node;

	STAILQ_FOREACH(node, &all_nodes, link)
		for (unsigned int number = 0; number <= node->port_count; number++)
			if (owns_gid(&node->ports[number], gid))
				return &node->ports[number];
	return NULL;
}

static struct port *find_gid(struct router *router, const u8 *gid)
{
	struct port **slot = &router->remembered[get_be64(gid + 8) % REMEMBERED_PORTS];

	if (!owns_gid(*slot, gid))
		*slot = search_gid(gid);
	return *slot;
}

/* A port of a router at @distance that shares a subnet with @router, or NULL. */
static struct port *find_neighbour(struct router *router, int distance)
{
	struct router *other;

	LIST_FOREACH(other, &routers, link) {
		if (other->distance != distance)
			continue;
		for (unsigned int number = 1; number <= other->node.port_count; number++) {
			struct port *port = &other->node.ports[number];

			if (port->state == PORT_ACTIVE &&
			    port_in_subnet(router, port->set.gid_prefix))
				return port;
		}
	}
	return NULL;
}

/* Spreads out from the subnet with @prefix, one router at a time, until it meets @from. */
static struct port *find_next_router(struct router *from, u64 prefix)
{
	struct router *router;
	bool spreading = true;

	LIST_FOREACH(router, &routers, link)
		router->distance = port_in_subnet(router, prefix) ? 0 : -1;

	for (int distance = 0; spreading; distance++) {
		struct port *next = find_neighbour(from, distance);

		if (next)
			return next;
		spreading = false;
		LIST_FOREACH(router, &routers, link) {
			if (router->distance < 0 && find_neighbour(router, distance)) {
				router->distance = distance + 1;
				spreading = true;
			}
		}
	}
	return NULL;
}

/* The end port to which the new local header must lead. Counts the reason for a NULL. */
static struct port *next_hop(struct router *router, const u8 *dgid)
{
	u64 prefix = get_be64(dgid);
	bool attached = port_in_subnet(router, prefix);
	struct port *next = attached ? find_gid(router, dgid) : find_next_router(router, prefix);

	if (!next)
		++*(attached ? router->unknown_gid : router->no_route);
	return next;
}

static void forward(struct router *router, const struct packet *arrival)
{
	struct packet packet = *arrival;
	struct port *next, *out;

	/* 0 and 1 both mean that the packet must stay in its subnet. */
	if (packet.hop_limit < 2) {
		++*router->hop_limit_reached;
		return;
	}
	next = next_hop(router, packet.dgid);
	if (!next)
		return;

	out = port_in_subnet(router, next->set.gid_prefix);
	packet.slid = out->set.lid;
	packet.dlid = next->set.lid;
	packet.hop_limit--;
	/* It enters a subnet anew, for captures and faults too. The hop limit ends any loop. */
	packet.hops = 0;
	++*router->forwarded;
	link_send(out, &packet);
}

static void receive(struct port *port, const struct packet *packet)
{
	if (!packet->global || port_has_gid(port, packet->dgid))
		end_port_receive_mad(port, packet);
	else if (port_has_lid(port, packet->dlid) && packet->vl != VL_MANAGEMENT)
		forward(container_of(port->node, struct router, node), packet);
}

/* Routes follow from the ports' states, packet by packet. */
static void port_changed(struct port *port)
{
}

static const struct node_ops router_ops = {
	.receive = receive,
	.port_changed = port_changed,
	.send_trap = end_port_send_trap,
};

static const struct node_identity router_identity = {
	.vendor_id = VENDOR_NONE,
	.device_id = 2,
	.revision = 1,
	.pkeys = 32,
	.guids = 1,
	.capabilities = PORT_CAP_SL_MAPPING | PORT_CAP_SYSTEM_GUID,
	.description = "",
};

struct node *router_create(const char *name, unsigned int port_count)
{
	struct router *router = allocate(sizeof(*router));
	struct node *node = &router->node;

	node->type = NODE_ROUTER;
	node->ops = &router_ops;
	node->identity = &router_identity;
	node_init(node, name, port_count);
	snprintf(node->description, sizeof(node->description), "ibemu router %s", name);
	router->forwarded = node_counter(node, "packets_forwarded");
	router->no_route = node_counter(node, "no_route");
	router->unknown_gid = node_counter(node, "unknown_gid");
	router->hop_limit_reached = node_counter(node, "hop_limit_reached");
	LIST_INSERT_HEAD(&routers, router, link);

	for (unsigned int number = 1; number <= port_count; number++)
		port_set_open(&node->ports[number], true);
	return node;
}
