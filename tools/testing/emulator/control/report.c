// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <malloc.h>
#include <time.h>

#include "control/report.h"
#include "fabric/port.h"

/* The port with a cable that comes after @port, or first of all after NULL. */
static struct port *next_cabled(struct port *port)
{
	struct node *node = port ? port->node : STAILQ_FIRST(&all_nodes);
	unsigned int number = port ? port->number : 0;

	for (; node; node = STAILQ_NEXT(node, link), number = 0)
		while (++number <= node->port_count)
			if (node->ports[number].peer)
				return &node->ports[number];
	return NULL;
}

bool report_ports(char **argument, FILE *reply)
{
	static const char * const states[] = {
		[PORT_DOWN] = "Down", [PORT_INIT] = "Init",
		[PORT_ARMED] = "Armed", [PORT_ACTIVE] = "Active",
	};

	for (struct port *port = next_cabled(NULL); port; port = next_cabled(port))
		fprintf(reply, "%s:%u %s %u\n", port->node->name, port->number, states[port->state],
			port_manager(port)->set.lid);
	return true;
}

bool report_cables(char **argument, FILE *reply)
{
	for (struct port *port = next_cabled(NULL); port; port = next_cabled(port))
		fprintf(reply, "%s:%u %s:%u %s%s\n", port->node->name, port->number,
			port->peer->node->name, port->peer->number, width_name(port->rate.width),
			speed_name(port->rate.speed));
	return true;
}

bool report_inactive(char **argument, FILE *reply)
{
	unsigned int count = 0;

	for (struct port *port = next_cabled(NULL); port; port = next_cabled(port))
		count += port->state != PORT_ACTIVE;
	fprintf(reply, "%u\n", count);
	return true;
}

bool report_usage(char **argument, FILE *reply)
{
	struct mallinfo2 heap = mallinfo2();
	const struct node *node;
	u64 packets = 0;

	STAILQ_FOREACH(node, &all_nodes, link)
		packets += *node->packets_received;
	fprintf(reply, "processor_microseconds %ld\n", clock() / (CLOCKS_PER_SEC / 1000000));
	fprintf(reply, "heap_bytes %zu\n", heap.uordblks + heap.hblkhd);
	fprintf(reply, "packet_hops %" PRIu64 "\n", packets);
	return true;
}
