// SPDX-License-Identifier: GPL-2.0
/* Joins the two lines that describe each cable, and checks the topology as a whole. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "topology/topology.h"

struct guid_use {
	u64 guid;
	unsigned int line;
};

/* A link that trained again while it was being scanned has two rates. It gets the lesser. */
static void agree_on_rate(struct topology_port *port, const struct topology_port *other)
{
	struct link_rate said = port->rate;

	if (!port->has_rate) {
		port->rate = other->has_rate ? other->rate : RATE_DEFAULT;
	} else if (other->has_rate) {
		port->rate.width = MIN(said.width, other->rate.width);
		port->rate.speed = MIN(said.speed, other->rate.speed);
		port->lowered = port->rate.width != said.width || port->rate.speed != said.speed;
	}
}

static bool agree_on_guid(struct topology_node *node, unsigned int number,
			  const struct topology_port *other, struct topology_error *error)
{
	struct topology_port *port = &node->ports[number];

	if (node->type == NODE_SWITCH)
		port->guid = 0;
	else if (!port->guid)
		port->guid = other->peer_guid ?: node->guid + number ?: node->guid;
	else if (other->peer_guid && other->peer_guid != port->guid)
		return topology_fail(error, port->line,
				     "the port's GUID is %" PRIx64 " here, but %" PRIx64 " on line %u",
				     port->guid, other->peer_guid, other->line);
	return true;
}

static bool link_port(struct topology *topology, struct topology_node *node, unsigned int number,
		      struct topology_error *error)
{
	struct topology_port *port = &node->ports[number], *other;
	struct topology_node *peer = topology_find(topology, port->peer_name);

	if (!peer)
		return topology_fail(error, port->line,
				     "the cable leads to %s, which has no Switch, Ca or Rt line",
				     port->peer_name);
	if (port->peer_port > peer->port_count)
		return topology_fail(error, port->line, "%s has no port %u: line %u gives it %u",
				     peer->name, port->peer_port, peer->line, peer->port_count);
	other = &peer->ports[port->peer_port];
	if (other == port)
		return topology_fail(error, port->line, "the cable leads to its own port");
	if (!other->line)
		return topology_fail(error, port->line,
				     "the cable's other end is missing: %s, on line %u, lists no port %u",
				     peer->name, peer->line, port->peer_port);
	if (other->peer_port != number || strcasecmp(other->peer_name, node->name) != 0)
		return topology_fail(error, port->line,
				     "the cable leads to port %u of %s, which line %u joins to port %u of %s",
				     port->peer_port, peer->name, other->line, other->peer_port,
				     other->peer_name);
	port->peer = peer;
	agree_on_rate(port, other);
	return agree_on_guid(node, number, other, error);
}

static int compare_guids(const void *a, const void *b)
{
	const struct guid_use *first = a, *second = b;

	return (first->guid > second->guid) - (first->guid < second->guid);
}

static bool claim_guid(void **used, u64 guid, unsigned int line, struct topology_error *error)
{
	struct guid_use *use = allocate(sizeof(*use)), **holder;

	*use = (struct guid_use){ guid, line };
	holder = (struct guid_use **)tsearch(use, used, compare_guids);
	if (holder && *holder == use)
		return true;
	free(use);
	if (!holder)
		return topology_fail(error, line, "out of memory");
	return topology_fail(error, line, "the GUID %" PRIx64 " is already in use, on line %u", guid,
			     (*holder)->line);
}

static bool link_node(struct topology *topology, struct topology_node *node, void **port_guids,
		      struct topology_error *error)
{
	for (unsigned int number = 0; number <= node->port_count; number++) {
		const struct topology_port *port = &node->ports[number];

		if (number && port->line && !link_port(topology, node, number, error))
			return false;
		if (port->guid && !claim_guid(port_guids, port->guid, port->line, error))
			return false;
	}
	return true;
}

bool topology_link(struct topology *topology, struct topology_error *error)
{
	/* Apart, because a port may have the GUID of its node. */
	void *node_guids = NULL, *port_guids = NULL;
	struct topology_node *node;

	STAILQ_FOREACH(node, &topology->nodes, link)
		if (!claim_guid(&node_guids, node->guid, node->line, error) ||
		    !link_node(topology, node, &port_guids, error))
			break;
	tdestroy(node_guids, free);
	tdestroy(port_guids, free);
	return !node;
}
