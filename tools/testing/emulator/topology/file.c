// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "topology/topology.h"

struct topology *topology_read(const char *path, struct topology_error *error)
{
	struct topology *topology = NULL;
	FILE *file = fopen(path, "re");
	size_t length;
	char *text;

	if (!file) {
		topology_fail(error, 0, "%s", strerror(errno));
		return NULL;
	}
	/* One byte more shows a file that is too long. */
	text = allocate(TOPOLOGY_MAX_BYTES + 1);
	length = fread(text, 1, TOPOLOGY_MAX_BYTES + 1, file);
	if (ferror(file))
		topology_fail(error, 0, "%s", strerror(errno));
	else
		topology = topology_parse(text, length, error);
	free(text);
	fclose(file);
	return topology;
}

static void print_port(const struct topology_port *port, unsigned int number, FILE *out)
{
	fprintf(out, "port %u %016" PRIx64 " %u %u", number, port->guid, port->lid, port->lmc);
	if (port->peer)
		fprintf(out, " %s:%u %s%s", port->peer->name, port->peer_port,
			width_name(port->rate.width), speed_name(port->rate.speed));
	if (port->lowered)
		fprintf(out, " lowered %u", port->line);
	fputc('\n', out);
}

void topology_print(const struct topology *topology, FILE *out)
{
	static const char * const kinds[] = {
		[NODE_ADAPTER] = "adapter", [NODE_SWITCH] = "switch", [NODE_ROUTER] = "router",
	};
	const struct topology_node *node;

	STAILQ_FOREACH(node, &topology->nodes, link) {
		fprintf(out, "%s %s %016" PRIx64 " %u %s\n", kinds[node->type], node->name,
			node->guid, node->line, node->description);
		for (unsigned int number = 0; number <= node->port_count; number++)
			if (node->ports[number].line)
				print_port(&node->ports[number], number, out);
	}
}

void topology_print_error(const struct topology_error *error, const char *path, FILE *out)
{
	fputs(path, out);
	if (error->line)
		fprintf(out, ":%u", error->line);
	fputs(": ", out);
	/* The cause may quote the file, whose bytes must not drive a terminal. */
	for (const char *at = error->cause; *at; at++)
		fputc(isprint((unsigned char)*at) ? *at : *at == '\t' ? ' ' : '?', out);
	fputc('\n', out);
}
