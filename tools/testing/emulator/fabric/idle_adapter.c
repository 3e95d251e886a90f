// SPDX-License-Identifier: GPL-2.0
#include "fabric/end_port.h"
#include "fabric/idle_adapter.h"

/* The switch at the other end reports it. */
static void port_changed(struct port *port)
{
}

static const struct node_ops idle_ops = {
	.receive = end_port_receive_mad,
	.port_changed = port_changed,
	.send_trap = end_port_send_trap,
};

static const struct node_identity idle_identity = {
	.vendor_id = VENDOR_NONE,
	.device_id = 3,
	.revision = 1,
	.pkeys = PORT_MAX_PKEYS,
	.guids = 1,
	.capabilities = PORT_CAPS_ADAPTER,
	.description = "",
};

struct node *idle_adapter_create(const char *name, unsigned int port_count)
{
	struct node *node = allocate(sizeof(*node));

	node->type = NODE_ADAPTER;
	node->ops = &idle_ops;
	node->identity = &idle_identity;
	node_init(node, name, port_count);
	for (unsigned int number = 1; number <= port_count; number++)
		port_set_open(&node->ports[number], true);
	return node;
}
