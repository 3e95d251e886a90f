// SPDX-License-Identifier: GPL-2.0
/* A topology file, which is the input. */
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "fabric/packet.h"
#include "topology/topology.h"

static void check_cable(const struct topology_node *node, unsigned int number)
{
	const struct topology_port *port = &node->ports[number], *other;

	assert(port->peer_port >= 1 && port->peer_port <= port->peer->port_count);
	other = &port->peer->ports[port->peer_port];
	assert(other != port && other->peer == node && other->peer_port == number);
	assert(port->rate.width < LINK_WIDTHS && port->rate.width == other->rate.width);
	assert(port->rate.speed < LINK_SPEEDS && port->rate.speed == other->rate.speed);
	assert(!port->guid == (node->type == NODE_SWITCH));
}

static void check_node(const struct topology *topology, const struct topology_node *node)
{
	assert(node->guid && node->port_count >= 1 && node->port_count <= NODE_MAX_PORTS);
	assert(topology_find(topology, node->name) == node);
	for (const struct topology_node *later = node; (later = STAILQ_NEXT(later, link));)
		assert(later->guid != node->guid);
	for (unsigned int number = 0; number <= node->port_count; number++) {
		const struct topology_port *port = &node->ports[number];

		assert(port->lid < LID_FIRST_MULTICAST && port->lmc <= 7);
		assert(!number || !port->line == !port->peer);
		if (port->peer)
			check_cable(node, number);
	}
}

static void write_node(const struct topology_node *node, FILE *out)
{
	const struct topology_port *port = node->ports;

	fprintf(out, "vendid=%x\ndevid=%x\nsysimgguid=%" PRIx64 "\ncaguid=%" PRIx64 "(%" PRIx64 ")\n",
		node->vendor_id, node->device_id, node->system_guid, node->guid, port->guid ?: 1);
	fprintf(out, "%s %u \"%s\" # \"%s\" %s port 0 lid %u lmc %u\n",
		node->type == NODE_SWITCH ? "Switch" : node->type == NODE_ROUTER ? "Rt" : "Ca",
		node->port_count, node->name, node->description,
		node->enhanced_port_0 ? "enhanced" : "base", port->lid, port->lmc);
	for (unsigned int number = 1; number <= node->port_count; number++) {
		port = &node->ports[number];
		if (port->peer)
			fprintf(out, "[%u](%" PRIx64 ") \"%s\"[%u] # lid %u lmc %u %s%s\n", number,
				port->guid ?: 1, port->peer->name, port->peer_port, port->lid,
				port->lmc, width_name(port->rate.width),
				speed_name(port->rate.speed));
	}
}

/* Returns the topology with nothing left to defaults, or NULL and the line of the fault. */
static char *spelt_out(const char *text, size_t length, unsigned int *line)
{
	struct topology_error error = { };
	struct topology *topology = topology_parse(text, length, &error);
	const struct topology_node *node;
	char *whole;
	FILE *out;

	*line = error.line;
	assert(!topology == !!*error.cause && error.line <= length);
	if (!topology) {
		assert(strlen(error.cause) < sizeof(error.cause) - 1);
		return NULL;
	}
	out = open_memstream(&whole, &length);
	STAILQ_FOREACH(node, &topology->nodes, link) {
		check_node(topology, node);
		write_node(node, out);
	}
	fclose(out);
	topology_free(topology);
	return whole;
}

/* With CRLF, and blanks at both ends of each line. */
static char *retyped(const char *text, size_t length, size_t *size)
{
	char *copy = malloc(6 * length + 1), *at = copy;

	for (size_t i = 0; i < length; i++) {
		if (text[i] == '\r' && i + 1 < length && text[i + 1] == '\n')
			continue;
		if (text[i] == '\r' || text[i] == '\n')
			at = stpcpy(at, "\t \r\n ");
		else
			*at++ = text[i];
	}
	*size = at - copy;
	return copy;
}

static void check_same(const char *text, size_t length, const char *whole, unsigned int line)
{
	unsigned int its_line;
	char *again = spelt_out(text, length, &its_line);

	assert(!again == !whole && its_line == line && (!whole || !strcmp(again, whole)));
	free(again);
}

int LLVMFuzzerTestOneInput(const char *text, size_t length)
{
	unsigned int line;
	size_t loose_length;
	char *whole = spelt_out(text, length, &line), *loose = retyped(text, length, &loose_length);

	check_same(loose, loose_length, whole, line);
	if (whole)
		check_same(whole, strlen(whole), whole, 0);
	free(loose);
	free(whole);
	return 0;
}
