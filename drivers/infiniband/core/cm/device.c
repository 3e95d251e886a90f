// SPDX-License-Identifier: GPL-2.0
/* The CM's state for one device, and the way from an ib_device to it. */
#include <linux/slab.h>

#include "cm.h"

static LIST_HEAD(cm_devices);
static DEFINE_MUTEX(cm_devices_mutex);

struct cm_port *cm_device_port(struct cm_device *dev, u32 port_num)
{
	return &dev->ports[port_num - rdma_start_port(dev->ibdev)];
}

struct cm_device *cm_device_create(struct ib_device *ibdev,
				   const struct cm_link_ops *link)
{
	u32 ports = rdma_end_port(ibdev) - rdma_start_port(ibdev) + 1;
	struct cm_device *dev;
	u32 port_num;

	dev = kvzalloc(struct_size(dev, ports, ports), GFP_KERNEL);
	if (!dev)
		return NULL;

	dev->lookup_queue = alloc_workqueue("ib_cm", WQ_UNBOUND, CM_PARALLEL_LOOKUPS);
	if (!dev->lookup_queue) {
		kvfree(dev);
		return NULL;
	}

	dev->ibdev = ibdev;
	dev->link = link;
	dev->guid = ibdev->node_guid;
	dev->ack_delay = min_t(u8, ibdev->attrs.local_ca_ack_delay, CM_MAX_TIME);
	kref_init(&dev->kref);
	INIT_WORK(&dev->worker, cm_worker);
	init_waitqueue_head(&dev->unheld);
	spin_lock_init(&dev->lock);
	/* Only some devices report from interrupts, and so take the lock there. */
	lockdep_register_key(&dev->lock_key);
	lockdep_set_class(&dev->lock, &dev->lock_key);
	INIT_LIST_HEAD(&dev->due);
	INIT_LIST_HEAD(&dev->lines);
	INIT_LIST_HEAD(&dev->looked_up);
	INIT_KFIFO(dev->inbox);
	rdma_for_each_port(ibdev, port_num) {
		struct cm_port *port = cm_device_port(dev, port_num);

		port->dev = dev;
		port->num = port_num;
	}

	mutex_lock(&cm_devices_mutex);
	list_add_tail(&dev->node, &cm_devices);
	mutex_unlock(&cm_devices_mutex);
	return dev;
}

/*
 * Afterwards no ID can be made, no packet is taken and no handler runs. IDs
 * that a consumer still has can be destroyed at any later time.
 */
void cm_device_stop(struct cm_device *dev)
{
	struct cm_lookup *lookup, *next;
	struct cm_packet packet;

	mutex_lock(&cm_devices_mutex);
	list_del(&dev->node);
	mutex_unlock(&cm_devices_mutex);

	spin_lock_irq(&dev->lock);
	dev->removed = true;
	spin_unlock_irq(&dev->lock);

	cancel_work_sync(&dev->worker);
	destroy_workqueue(dev->lookup_queue);

	spin_lock_irq(&dev->lock);
	list_for_each_entry_safe(lookup, next, &dev->looked_up, node)
		cm_lookup_discard(lookup);
	spin_unlock_irq(&dev->lock);
	while (kfifo_get(&dev->inbox, &packet))
		dev->link->release(&packet);
}

struct cm_device *cm_device_get(struct ib_device *ibdev)
{
	struct cm_device *dev;

	guard(mutex)(&cm_devices_mutex);
	list_for_each_entry(dev, &cm_devices, node) {
		if (dev->ibdev == ibdev) {
			kref_get(&dev->kref);
			return dev;
		}
	}
	return NULL;
}

static void cm_device_free(struct kref *kref)
{
	struct cm_device *dev = container_of(kref, struct cm_device, kref);

	lockdep_unregister_key(&dev->lock_key);
	kvfree(dev);
}

void cm_device_put(struct cm_device *dev)
{
	kref_put(&dev->kref, cm_device_free);
}
