// SPDX-License-Identifier: GPL-2.0
/* The subnet management attributes that every node has (volume 1, section 14.2.5). */
#include "fabric/mad.h"

#define GUIDS_PER_BLOCK 8
#define PKEYS_PER_BLOCK 32
#define ARBITRATION_LOW_BLOCK 1
#define ARBITRATION_HIGH_BLOCK 3

static u16 node_description(const struct mad_call *call)
{
	memcpy(call->out, call->arrival->node->description, NODE_DESCRIPTION_SIZE);
	return call->set ? MAD_BAD_ATTRIBUTE : MAD_OK;
}

static u16 node_info(const struct mad_call *call)
{
	const struct node *node = call->arrival->node;
	u8 *out = call->out;

	out[0] = 1;	/* base version */
	out[1] = 1;	/* class version */
	out[2] = node->type;
	out[3] = node->listed_ports;
	put_be64(out + 4, node->system_guid);
	put_be64(out + 12, node->guid);
	put_be64(out + 20, port_manager(call->arrival)->guid);
	put_be16(out + 28, node->identity->pkeys);
	put_be16(out + 30, node->identity->device_id);
	put_be32(out + 32, node->identity->revision);
	put_be32(out + 36, call->arrival->number << 24 | node->identity->vendor_id);
	return call->set ? MAD_BAD_ATTRIBUTE : MAD_OK;
}

static u16 guid_info(const struct mad_call *call)
{
	struct port *port = port_manager(call->arrival);
	u64 first = (u64)call->modifier * GUIDS_PER_BLOCK;
	u64 count = port->node->identity->guids;

	if (first >= count)
		return MAD_BAD_VALUE;
	for (u64 i = 0; i < MIN(GUIDS_PER_BLOCK, count - first); i++) {
		/* The first GUID is the manufacturer's. */
		if (call->set && first + i)
			port->set.guids[first + i] = get_be64(call->in + 8 * i);
		put_be64(call->out + 8 * i, port->set.guids[first + i]);
	}
	return MAD_OK;
}

/* Only a switch reads a port number from the modifier of a table. */
static struct port *table_port(const struct mad_call *call, unsigned int number)
{
	return mad_port(call, call->arrival->node->type == NODE_SWITCH ? number : 0);
}

static u16 pkey_table(const struct mad_call *call)
{
	struct port *port = table_port(call, call->modifier >> 16);
	size_t first = (size_t)(call->modifier & 0xffff) * PKEYS_PER_BLOCK;
	size_t count = call->arrival->node->identity->pkeys;

	/* A switch does not enforce partitions, so its outer ports have no table. */
	if (!port || port != port_manager(port) || first >= count)
		return MAD_BAD_VALUE;
	for (size_t i = 0; i < MIN(PKEYS_PER_BLOCK, count - first); i++) {
		if (call->set)
			port->set.pkeys[first + i] = get_be16(call->in + 2 * i);
		put_be16(call->out + 2 * i, port->set.pkeys[first + i]);
	}
	return MAD_OK;
}

static u16 kept_table(const struct mad_call *call, u8 *table, size_t size)
{
	if (call->set)
		memcpy(table, call->in, size);
	memcpy(call->out, table, size);
	return MAD_OK;
}

/* A switch keeps one map for each output port, whatever the input port. */
static u16 sl_to_vl(const struct mad_call *call)
{
	struct port *port = table_port(call, call->modifier & 0xff);

	if (!port)
		return MAD_BAD_VALUE;
	return kept_table(call, port->set.sl_map, sizeof(port->set.sl_map));
}

static u16 vl_arbitration(const struct mad_call *call)
{
	struct port *port = table_port(call, call->modifier & 0xff);
	unsigned int block = call->modifier >> 16;

	if (!port || (block != ARBITRATION_LOW_BLOCK && block != ARBITRATION_HIGH_BLOCK))
		return MAD_BAD_VALUE;
	return kept_table(call, port->set.arbitration[block == ARBITRATION_HIGH_BLOCK],
			  sizeof(*port->set.arbitration));
}

u16 sma_serve(const struct mad_call *call)
{
	const struct node_ops *ops = call->arrival->node->ops;

	switch (call->attribute) {
	case ATTRIBUTE_NODE_DESCRIPTION:
		return node_description(call);
	case ATTRIBUTE_NODE_INFO:
		return node_info(call);
	case ATTRIBUTE_GUID_INFO:
		return guid_info(call);
	case ATTRIBUTE_PORT_INFO:
		return port_info_serve(call);
	case ATTRIBUTE_PKEY_TABLE:
		return pkey_table(call);
	case ATTRIBUTE_SL_TO_VL:
		return sl_to_vl(call);
	case ATTRIBUTE_VL_ARBITRATION:
		return vl_arbitration(call);
	case ATTRIBUTE_MELLANOX_PORT_INFO:
		return fdr10_serve(call);
	default:
		return ops->serve_attribute ? ops->serve_attribute(call) : MAD_BAD_ATTRIBUTE;
	}
}
