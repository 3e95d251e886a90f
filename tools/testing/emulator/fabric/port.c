// SPDX-License-Identifier: GPL-2.0
#include "fabric/mad.h"

#define PKEY_FULL_MEMBER 0x8000
#define VL_CAP_EIGHT 4

struct port *node_port(struct node *node, unsigned int number)
{
	return number && number <= node->port_count ? &node->ports[number] : NULL;
}

struct port *port_manager(struct port *port)
{
	return port->node->type == NODE_SWITCH ? &port->node->ports[0] : port;
}

static void port_reset(struct port *port)
{
	const struct node *node = port->node;

	port->disabled = false;
	port_set_open(port, false);
	timer_stop(&port->trap_timer);
	port->set = (struct port_settings){
		.gid_prefix = GID_PREFIX_DEFAULT,
		.capabilities = node->identity->capabilities,
		.mtu_cap = node->identity->mtu_cap ?: MTU_4096,
		.neighbor_mtu = MTU_2048,
		.vl_cap = VL_CAP_EIGHT,
		.pkeys = { PKEY_DEFAULT },
		.guids = { port->guid },
	};
	port_info_reset(port);
}

void node_reset(struct node *node)
{
	const char *description = node->identity->description;

	memset(node->description, 0, sizeof(node->description));
	memcpy(node->description, description, strnlen(description, sizeof(node->description)));
	for (unsigned int number = 0; number <= node->port_count; number++)
		port_reset(&node->ports[number]);
}

void node_init(struct node *node, const char *name, unsigned int port_count)
{
	static u64 serial;

	node->guid = (u64)node->identity->vendor_id << 40 | 3ULL << 32 | ++serial << 8;
	node->system_guid = node->guid;
	node->port_count = port_count;
	node->listed_ports = port_count;
	node->ports = allocate((port_count + 1) * sizeof(*node->ports));
	for (unsigned int number = 0; number <= port_count; number++)
		node->ports[number] = (struct port){
			.node = node,
			.number = number,
			.guid = node->guid + (node->type == NODE_SWITCH ? 0 : number),
			.best_rate = RATE_DEFAULT,
			.rate = RATE_DEFAULT,
			.state = PORT_DOWN,
		};
	node_reset(node);
	node_add(node, name);
}

void port_set_state(struct port *port, enum port_state state)
{
	if (port->state == state)
		return;
	if (state == PORT_DOWN)
		port->counters[COUNT_LINK_DOWNED]++;
	port->state = state;
	port->node->ops->port_changed(port);
}

static bool willing(const struct port *port)
{
	return port->open && !port->cut && !port->disabled;
}

static void set_both_ends(struct port *port, enum port_state state)
{
	port_set_state(port, state);
	port_set_state(port->peer, state);
}

void port_train(struct port *port)
{
	if (!port->peer)
		return;
	if (!willing(port) || !willing(port->peer))
		set_both_ends(port, PORT_DOWN);
	else if (port->state == PORT_DOWN && rate_negotiate(port))
		set_both_ends(port, PORT_INIT);
}

void port_retrain(struct port *port)
{
	if (port->peer)
		set_both_ends(port, PORT_DOWN);
	port_train(port);
}

void port_connect(struct port *a, struct port *b)
{
	a->peer = b;
	b->peer = a;
	port_train(a);
}

void port_set_open(struct port *port, bool open)
{
	port->open = open;
	port_train(port);
}

void port_set_cut(struct port *port, bool cut)
{
	port->cut = cut;
	port->peer->cut = cut;
	port_train(port);
}

u32 port_capabilities(const struct port *port)
{
	return port->set.capabilities | rate_capabilities(port);
}

void port_set_capabilities(struct port *port, u32 capabilities)
{
	if (port->set.capabilities == capabilities)
		return;
	port->set.capabilities = capabilities;
	trap_raise(port, TRAP_CAPABILITIES_CHANGED);
}

bool port_has_lid(const struct port *port, u16 lid)
{
	return port->set.lid && lid >> port->set.lmc == port->set.lid >> port->set.lmc;
}

bool port_has_gid(const struct port *port, const u8 *gid)
{
	u64 prefix = get_be64(gid), guid = get_be64(gid + 8);

	if (!guid || (prefix != port->set.gid_prefix && prefix != GID_PREFIX_DEFAULT))
		return false;
	for (unsigned int i = 0; i < port->node->identity->guids; i++)
		if (port->set.guids[i] == guid)
			return true;
	return false;
}

void port_gid(const struct port *port, unsigned int index, u8 *gid)
{
	put_be64(gid, port->set.gid_prefix);
	put_be64(gid + 8, index < port->node->identity->guids ? port->set.guids[index] : 0);
}

u16 port_pkey(const struct port *port, unsigned int index)
{
	return index < port->node->identity->pkeys ? port->set.pkeys[index] : 0;
}

bool pkeys_match(u16 a, u16 b)
{
	u16 partition = a & ~PKEY_FULL_MEMBER;

	return partition && partition == (b & ~PKEY_FULL_MEMBER) && (a | b) & PKEY_FULL_MEMBER;
}

int port_find_pkey(const struct port *port, u16 pkey)
{
	for (int i = 0; i < port->node->identity->pkeys; i++)
		if (pkeys_match(port->set.pkeys[i], pkey))
			return i;
	return -1;
}
