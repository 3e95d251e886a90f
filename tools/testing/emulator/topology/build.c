// SPDX-License-Identifier: GPL-2.0
#include "fabric/idle_adapter.h"
#include "fabric/router.h"
#include "fabric/switch.h"
#include "topology/topology.h"

/* A node's identity with the file's words in it, which a reset of a card must keep. */
struct borrowed_identity {
	struct node_identity identity;
	char description[NODE_DESCRIPTION_SIZE + 1];
};

static bool seat_card(struct topology *topology, struct node *card, struct topology_error *error)
{
	struct topology_node *plan = topology_find(topology, card->place);

	if (!plan || plan->type != NODE_ADAPTER)
		return topology_fail(error, 0, "it has no Ca named %s, for the card %s",
				     card->place, card->name);
	if (plan->built)
		return topology_fail(error, plan->line, "both %s and %s are to take this place",
				     plan->built->name, card->name);
	for (unsigned int number = 1; number <= plan->port_count; number++) {
		const struct port *port = node_port(card, number);

		if (plan->ports[number].peer && (!port || port->peer))
			return topology_fail(error, plan->ports[number].line,
					     "the card %s has no free port %u", card->name, number);
	}
	plan->built = card;
	return true;
}

static bool seat_cards(struct topology *topology, struct topology_error *error)
{
	struct topology_node *plan;
	struct node *node;

	STAILQ_FOREACH(node, &all_nodes, link)
		if (*node->place && !seat_card(topology, node, error))
			return false;
	STAILQ_FOREACH(plan, &topology->nodes, link)
		if (!plan->built && node_find(plan->name))
			return topology_fail(error, plan->line,
					     "the fabric already has a node named %s", plan->name);
	return true;
}

static struct node *create(const struct topology_node *plan)
{
	switch (plan->type) {
	case NODE_SWITCH:
		return switch_create(plan->name, plan->port_count);
	case NODE_ROUTER:
		return router_create(plan->name, plan->port_count);
	default:
		return idle_adapter_create(plan->name, plan->port_count);
	}
}

static void take_identity(struct node *node, const struct topology_node *plan)
{
	struct borrowed_identity *borrowed = allocate(sizeof(*borrowed));

	memcpy(borrowed->description, plan->description, sizeof(borrowed->description));
	borrowed->identity = *node->identity;
	borrowed->identity.description = borrowed->description;
	borrowed->identity.vendor_id = plan->vendor_id;
	borrowed->identity.device_id = plan->device_id;
	node->identity = &borrowed->identity;
	memcpy(node->description, plan->description, sizeof(node->description));
	node->guid = plan->guid;
	node->system_guid = plan->system_guid;
	node->listed_ports = MIN(plan->port_count, node->port_count);
	node->enhanced_port_0 = plan->enhanced_port_0;
	*node->place = '\0';
}

static void take_ports(struct node *node, const struct topology_node *plan)
{
	for (unsigned int number = 0; number <= node->listed_ports; number++) {
		const struct topology_port *wanted = &plan->ports[number];
		struct port *port = &node->ports[number];

		if (wanted->guid) {
			port->guid = wanted->guid;
			port->set.guids[0] = wanted->guid;
		}
		if (wanted->peer) {
			port->best_rate = wanted->rate;
			port->rate = wanted->rate;
		}
	}
}

static void plug_cables(const struct topology_node *plan)
{
	for (unsigned int number = 1; number <= plan->port_count; number++) {
		const struct topology_port *wanted = &plan->ports[number];

		if (wanted->peer && !plan->built->ports[number].peer)
			port_connect(&plan->built->ports[number],
				     &wanted->peer->built->ports[wanted->peer_port]);
	}
}

bool topology_build(struct topology *topology, struct topology_error *error)
{
	struct topology_node *plan;

	if (!seat_cards(topology, error))
		return false;
	STAILQ_FOREACH(plan, &topology->nodes, link) {
		if (!plan->built)
			plan->built = create(plan);
		take_identity(plan->built, plan);
		take_ports(plan->built, plan);
	}
	STAILQ_FOREACH(plan, &topology->nodes, link)
		plug_cables(plan);
	return true;
}
