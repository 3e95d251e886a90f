// SPDX-License-Identifier: GPL-2.0
/* Registers a card with ib_core, and passes on its events. */
#include <linof/recovery.h>
#include <linux/slab.h>

#include "al.h"

static int adapter_port_immutable(struct ib_device *ibdev, u32 port_num,
				  struct ib_port_immutable *immutable)
{
	struct linof_adapter *adapter = to_linof_adapter(ibdev);

	*immutable = (struct ib_port_immutable) {
		.pkey_tbl_len = adapter->pkey_table_len,
		.gid_tbl_len = adapter->gid_table_len,
		.core_cap_flags = RDMA_CORE_PORT_IBA_IB,
		.max_mad_size = IB_MGMT_MAD_SIZE,
	};
	return 0;
}

static int adapter_modify_port(struct ib_device *ibdev, u32 port_num, int mask,
			       struct ib_port_modify *change)
{
	struct linof_adapter *adapter = to_linof_adapter(ibdev);
	struct ib_port_info info;
	int err;

	mutex_lock(&adapter->mutex);
	err = query_port_info(adapter, port_num, &info);
	if (!err) {
		u32 caps = be32_to_cpu(info.cap_mask);

		caps |= change->set_port_cap_mask;
		caps &= ~change->clr_port_cap_mask;
		err = adapter->ops->set_port_caps(adapter, port_num, caps,
						  mask & IB_PORT_RESET_QKEY_CNTR);
	}
	mutex_unlock(&adapter->mutex);
	return err;
}

static int adapter_modify_device(struct ib_device *ibdev, int mask,
				 struct ib_device_modify *change)
{
	struct linof_adapter *adapter = to_linof_adapter(ibdev);

	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return mask ? -EOPNOTSUPP : 0;

	mutex_lock(&adapter->mutex);
	memcpy(ibdev->node_desc, change->node_desc, sizeof(ibdev->node_desc));
	/* Old firmware refuses; the manager then sees it on its next sweep. */
	if (adapter->ops->set_node_desc)
		adapter->ops->set_node_desc(adapter, ibdev->node_desc);
	mutex_unlock(&adapter->mutex);
	return 0;
}

static const struct ib_device_ops adapter_device_ops = {
	.get_port_immutable = adapter_port_immutable,
	.modify_device = adapter_modify_device,
	.modify_port = adapter_modify_port,
	.process_mad = sma_process_mad,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.query_port = query_port,
};

static void adapter_dispatch(struct linof_adapter *adapter, u32 port_num,
			     enum ib_event_type type)
{
	const struct ib_event event = {
		.device = &adapter->ibdev,
		.element.port_num = port_num,
		.event = type,
	};

	lockdep_assert_held(&adapter->event_lock);
	ib_dispatch_event(&event);
}

static void adapter_keep_event(struct linof_adapter_port *port, enum ib_event_type event)
{
	if (event == IB_EVENT_PORT_ERR)
		port->early_events &= ~BIT(IB_EVENT_PORT_ACTIVE);
	port->early_events |= BIT(event);
}

void linof_adapter_port_event(struct linof_adapter *adapter, u32 port_num,
			      enum ib_event_type event)
{
	unsigned long flags;

	spin_lock_irqsave(&adapter->event_lock, flags);
	if (adapter->ports && port_num - 1 < adapter->ibdev.phys_port_cnt) {
		struct linof_adapter_port *port = adapter_port(adapter, port_num);

		atomic_set(&port->tables_stale, 1);
		if (adapter->live)
			adapter_dispatch(adapter, port_num, event);
		else
			adapter_keep_event(port, event);
	}
	spin_unlock_irqrestore(&adapter->event_lock, flags);
}
EXPORT_SYMBOL_GPL(linof_adapter_port_event);

static void adapter_dispatch_failure(struct linof_adapter *adapter)
{
	adapter_dispatch(adapter, 0, IB_EVENT_DEVICE_FATAL);
	for (u32 num = 1; num <= adapter->ibdev.phys_port_cnt; num++)
		adapter_dispatch(adapter, num, IB_EVENT_PORT_ERR);
}

void linof_adapter_failed(struct linof_adapter *adapter)
{
	unsigned long flags;

	spin_lock_irqsave(&adapter->event_lock, flags);
	if (!adapter->failed) {
		WRITE_ONCE(adapter->failed, true);
		if (adapter->live)
			adapter_dispatch_failure(adapter);
		if (adapter->recovery)
			recovery_request(adapter->recovery);
	}
	spin_unlock_irqrestore(&adapter->event_lock, flags);
}
EXPORT_SYMBOL_GPL(linof_adapter_failed);

u8 linof_adapter_sl_to_vl(struct linof_adapter *adapter, u32 port_num, u8 sl)
{
	u64 table = atomic64_read(&adapter_port(adapter, port_num)->sl_to_vl);

	return table >> (60 - 4 * (sl & 0xf)) & 0xf;
}
EXPORT_SYMBOL_GPL(linof_adapter_sl_to_vl);

void linof_adapter_init(struct linof_adapter *adapter)
{
	mutex_init(&adapter->mutex);
	spin_lock_init(&adapter->event_lock);
}
EXPORT_SYMBOL_GPL(linof_adapter_init);

static void adapter_set_ports(struct linof_adapter *adapter,
			      struct linof_adapter_port *ports)
{
	spin_lock_irq(&adapter->event_lock);
	swap(adapter->ports, ports);
	spin_unlock_irq(&adapter->event_lock);
	kfree(ports);
}

static int adapter_create_ports(struct linof_adapter *adapter)
{
	u32 count = adapter->ibdev.phys_port_cnt;
	struct linof_adapter_port *ports;

	ports = kcalloc(count, sizeof(*ports), GFP_KERNEL);
	if (!ports)
		return -ENOMEM;
	adapter_set_ports(adapter, ports);

	for (u32 i = 0; i < count; i++) {
		ports[i].adapter = adapter;
		ports[i].num = i + 1;
		/* A port with one lane has no table, and all SLs use lane 0. */
		query_sl_to_vl(adapter, i + 1);
	}
	return 0;
}

/*
 * The subnet manager can configure a port as soon as ib_core has made QP0,
 * which is before registration returns. Those events are delivered now.
 * "Active" comes last: after any "down" that it ended, and after the events
 * that make ib_core read the P_Keys and GIDs, which users then look up.
 */
static void adapter_go_live(struct linof_adapter *adapter)
{
	unsigned int event;

	spin_lock_irq(&adapter->event_lock);
	adapter->live = true;
	for (u32 num = 1; num <= adapter->ibdev.phys_port_cnt; num++) {
		unsigned long events = adapter_port(adapter, num)->early_events;
		bool active = __test_and_clear_bit(IB_EVENT_PORT_ACTIVE, &events);

		for_each_set_bit(event, &events, BITS_PER_LONG)
			adapter_dispatch(adapter, num, event);
		if (active)
			adapter_dispatch(adapter, num, IB_EVENT_PORT_ACTIVE);
	}
	if (adapter->failed)
		adapter_dispatch_failure(adapter);
	spin_unlock_irq(&adapter->event_lock);
}

int linof_adapter_register(struct linof_adapter *adapter, const char *name,
			   struct device *dma_device)
{
	struct ib_device *ibdev = &adapter->ibdev;
	int err;

	ibdev->node_type = RDMA_NODE_IB_CA;
	ib_set_device_ops(ibdev, &adapter_device_ops);

	err = query_node(adapter);
	if (!err)
		err = adapter_create_ports(adapter);
	if (err)
		return err;

	/* Another try follows a restart that fails, so users should keep what they have parked. */
	adapter->recovering = adapter->recovery && adapter->recovery->wanted;
	err = ib_register_device(ibdev, name, dma_device);
	if (err) {
		dev_err(ibdev->dev.parent, "ib_core does not take the card: %pe\n", ERR_PTR(err));
		adapter_set_ports(adapter, NULL);
		return err;
	}
	adapter_go_live(adapter);

	for (u32 num = 1; !err && num <= ibdev->phys_port_cnt; num++)
		err = adapter_port(adapter, num)->open_err;
	if (!err && recovery_starts_over(adapter)) {
		dev_err(ibdev->dev.parent, "a protocol could not take the card back; starting it again\n");
		linof_adapter_unregister(adapter);
		return -EAGAIN;
	}
	if (!err) {
		WRITE_ONCE(adapter->recovering, false);
		return 0;
	}

	/* ib_core keeps a device whose MAD layer failed to start, and then knows no such port. */
	linof_adapter_unregister(adapter);
	return err == -ENODEV ? -EIO : err;
}
EXPORT_SYMBOL_GPL(linof_adapter_register);

void linof_adapter_unregister(struct linof_adapter *adapter)
{
	/* ib_core flushes queued events once, so none may be queued later. */
	spin_lock_irq(&adapter->event_lock);
	adapter->live = false;
	spin_unlock_irq(&adapter->event_lock);

	ib_unregister_device(&adapter->ibdev);
	adapter_set_ports(adapter, NULL);
}
EXPORT_SYMBOL_GPL(linof_adapter_unregister);
