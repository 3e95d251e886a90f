// SPDX-License-Identifier: GPL-2.0
/* Answers ib_core's queries by asking the card's subnet management agent. */
#include <linux/bitfield.h>
#include <linux/unaligned.h>

#include "al.h"

/* struct ib_port_info ends before LinkSpeedExtActive. */
#define PORT_INFO_EXT_SPEED_BYTE	62
union whole_port_info {
	struct ib_port_info fields;
	u8 bytes[IB_SMP_DATA_SIZE];
};

enum { EXT_SPEED_FDR = 1, EXT_SPEED_EDR = 2 };

/* Gets the first @size bytes of an attribute. */
static int query_attribute(struct linof_adapter *adapter, u32 port_num,
			   __be16 attr_id, u32 modifier, void *data, size_t size)
{
	union {
		struct ib_mad mad;
		struct ib_smp smp;
	} request = {}, reply;
	const struct linof_mad_call call = {
		.port_num = port_num,
		.flags = IB_MAD_IGNORE_ALL,
		.request = &request.mad,
		.reply = &reply.mad,
	};
	int err;

	ib_init_query_mad(&request.smp);
	request.smp.attr_id = attr_id;
	request.smp.attr_mod = cpu_to_be32(modifier);
	err = adapter->ops->mad(adapter, &call);
	/* ib_core drops a port's event if the query that follows it fails, and never asks again. */
	if (err == -EIO && READ_ONCE(adapter->live))
		err = adapter->ops->mad(adapter, &call);
	if (err)
		return err;
	if (reply.smp.status)
		return -EREMOTEIO;

	memcpy(data, reply.smp.data, size);
	return 0;
}

int query_port_info(struct linof_adapter *adapter, u32 port_num,
		    struct ib_port_info *info)
{
	return query_attribute(adapter, port_num, IB_SMP_ATTR_PORT_INFO, port_num,
			       info, sizeof(*info));
}

int query_node(struct linof_adapter *adapter)
{
	struct ib_device *ibdev = &adapter->ibdev;
	struct ib_node_info info;
	int err;

	err = query_attribute(adapter, 1, IB_SMP_ATTR_NODE_INFO, 0, &info,
			      sizeof(info));
	if (err)
		return err;

	ibdev->node_guid = info.node_guid;
	adapter->sys_image_guid = info.sys_guid;
	adapter->revision = be32_to_cpu(info.revision);
	adapter->vendor_id = get_unaligned_be24(info.vendor_id);
	return query_attribute(adapter, 1, IB_SMP_ATTR_NODE_DESC, 0,
			       ibdev->node_desc, sizeof(ibdev->node_desc));
}

int query_sl_to_vl(struct linof_adapter *adapter, u32 port_num)
{
	__be64 table;
	int err;

	err = query_attribute(adapter, port_num, IB_SMP_ATTR_SL_TO_VL_TABLE, 0,
			      &table, sizeof(table));
	if (!err)
		atomic64_set(&adapter_port(adapter, port_num)->sl_to_vl,
			     be64_to_cpu(table));
	return err;
}

static u16 active_speed(const union whole_port_info *whole)
{
	u8 ext = FIELD_GET(PORT_INFO_HIGH, whole->bytes[PORT_INFO_EXT_SPEED_BYTE]);
	const struct ib_port_info *info = &whole->fields;

	/* The field is undefined while there is no link. */
	if (FIELD_GET(PORT_INFO_LOW, info->linkspeed_portstate) == IB_PORT_DOWN)
		return IB_SPEED_SDR;
	if (be32_to_cpu(info->cap_mask) & IB_PORT_EXTENDED_SPEEDS_SUP &&
	    (ext == EXT_SPEED_FDR || ext == EXT_SPEED_EDR))
		return ext == EXT_SPEED_FDR ? IB_SPEED_FDR : IB_SPEED_EDR;
	return FIELD_GET(PORT_INFO_HIGH, info->linkspeedactive_enabled);
}

static void decode_port_info(const union whole_port_info *whole,
			     struct ib_port_attr *attr)
{
	const struct ib_port_info *info = &whole->fields;

	attr->subnet_prefix = be64_to_cpu(info->gid_prefix);
	attr->lid = be16_to_cpu(info->lid);
	attr->sm_lid = be16_to_cpu(info->sm_lid);
	attr->port_cap_flags = be32_to_cpu(info->cap_mask);
	attr->active_width = info->link_width_active;
	attr->state = FIELD_GET(PORT_INFO_LOW, info->linkspeed_portstate);
	attr->phys_state = FIELD_GET(PORT_INFO_HIGH, info->portphysstate_linkdown);
	attr->lmc = FIELD_GET(PORT_INFO_LMC, info->mkeyprot_resv_lmc);
	attr->active_speed = active_speed(whole);
	attr->active_mtu = FIELD_GET(PORT_INFO_HIGH, info->neighbormtu_mastersmsl);
	attr->sm_sl = FIELD_GET(PORT_INFO_LOW, info->neighbormtu_mastersmsl);
	attr->max_vl_num = FIELD_GET(PORT_INFO_HIGH, info->vlcap_inittype);
	attr->init_type_reply = FIELD_GET(PORT_INFO_HIGH, info->inittypereply_mtucap);
	attr->max_mtu = FIELD_GET(PORT_INFO_LOW, info->inittypereply_mtucap);
	attr->bad_pkey_cntr = be16_to_cpu(info->pkey_violations);
	attr->qkey_viol_cntr = be16_to_cpu(info->qkey_violations);
	attr->subnet_timeout = FIELD_GET(PORT_INFO_TIMEOUT,
					 info->clientrereg_resv_subnetto);
}

int query_port(struct ib_device *ibdev, u32 port_num, struct ib_port_attr *attr)
{
	struct linof_adapter *adapter = to_linof_adapter(ibdev);
	union whole_port_info info;
	int err;

	attr->max_msg_sz = adapter->max_msg_sz;
	attr->gid_tbl_len = adapter->gid_table_len;
	attr->pkey_tbl_len = adapter->pkey_table_len;
	if (READ_ONCE(adapter->failed)) {
		attr->state = IB_PORT_DOWN;
		attr->phys_state = IB_PORT_PHYS_STATE_DISABLED;
		attr->active_width = IB_WIDTH_1X;
		attr->active_speed = IB_SPEED_SDR;
		return 0;
	}

	err = query_attribute(adapter, port_num, IB_SMP_ATTR_PORT_INFO, port_num,
			      &info, sizeof(info));
	if (!err)
		decode_port_info(&info, attr);
	return err;
}

/*
 * ib_core reads a table entry by entry, and the card gives it block by block.
 * The last block is kept until a new pass begins or the port has an event,
 * which turns the 384 commands of one refresh into 36.
 */
static bool block_is_kept(struct linof_adapter_port *port,
			  const struct table_block *block, u32 number, u32 entry)
{
	lockdep_assert_held(&port->adapter->mutex);
	if (atomic_xchg(&port->tables_stale, 0)) {
		port->guids.valid = false;
		port->pkeys.valid = false;
	}
	return block->valid && block->number == number && entry;
}

static int read_block(struct linof_adapter_port *port, struct table_block *block,
		      __be16 attr_id, u32 number)
{
	int err = query_attribute(port->adapter, port->num, attr_id, number,
				  block->data, sizeof(block->data));

	block->valid = !err;
	block->number = number;
	return err;
}

static int read_guids(struct linof_adapter_port *port, u32 number)
{
	struct ib_port_info info;
	int err;

	err = query_port_info(port->adapter, port->num, &info);
	if (err)
		return err;
	port->gid_prefix = info.gid_prefix;
	return read_block(port, &port->guids, IB_SMP_ATTR_GUID_INFO, number);
}

int query_gid(struct ib_device *ibdev, u32 port_num, int index,
	      union ib_gid *gid)
{
	struct linof_adapter *adapter = to_linof_adapter(ibdev);
	struct linof_adapter_port *port = adapter_port(adapter, port_num);
	u32 number = index / GUIDS_PER_BLOCK, entry = index % GUIDS_PER_BLOCK;
	int err = 0;

	if (index < 0 || index >= adapter->gid_table_len)
		return -EINVAL;

	mutex_lock(&adapter->mutex);
	if (!block_is_kept(port, &port->guids, number, entry))
		err = read_guids(port, number);
	gid->global.subnet_prefix = port->gid_prefix;
	gid->global.interface_id = port->guids.guids[entry];
	mutex_unlock(&adapter->mutex);
	return err;
}

int query_pkey(struct ib_device *ibdev, u32 port_num, u16 index, u16 *pkey)
{
	struct linof_adapter *adapter = to_linof_adapter(ibdev);
	struct linof_adapter_port *port = adapter_port(adapter, port_num);
	u32 number = index / PKEYS_PER_BLOCK, entry = index % PKEYS_PER_BLOCK;
	int err = 0;

	if (index >= adapter->pkey_table_len)
		return -EINVAL;

	mutex_lock(&adapter->mutex);
	if (!block_is_kept(port, &port->pkeys, number, entry))
		err = read_block(port, &port->pkeys, IB_SMP_ATTR_PKEY_TABLE, number);
	*pkey = be16_to_cpu(port->pkeys.pkeys[entry]);
	mutex_unlock(&adapter->mutex);
	return err;
}
