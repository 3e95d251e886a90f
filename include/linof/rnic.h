/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Registration of a software iWARP adapter, whose one port is a network interface.
 *
 * The driver puts a struct linof_rnic first in its own device, allocates that with
 * ib_alloc_device(foo_dev, rnic.ibdev), sets its verbs and registers here. From the
 * interface the access layer then supplies query_port, query_gid, get_port_immutable,
 * get_netdev, the node's GUID and the port's events.
 *
 * Anyone may unregister the device, and the access layer does when the interface goes. So the
 * driver must have a dealloc_driver, which calls linof_rnic_release().
 */
#ifndef LINOF_RNIC_H
#define LINOF_RNIC_H

#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

/**
 * struct linof_rnic - a software iWARP adapter, as the access layer knows it
 * @ibdev: The driver sets its ops and num_comp_vectors.
 * @max_msg_sz: Set by the driver: the longest message, in bytes.
 * @netdev: The interface, held from registration to release, and otherwise NULL.
 */
struct linof_rnic {
	struct ib_device ibdev;
	u32 max_msg_sz;
	struct net_device *netdev;

	/* private: */
	struct notifier_block notifier;
	bool port_up;		/* under RTNL */
};

/**
 * linof_rnic_register() - give an adapter to ib_core and its users
 * @rnic: The adapter.
 * @name: Its name.
 * @netdev: Its interface: in the initial namespace, and not IPoIB.
 *
 * Context: Sleeps. Not under RTNL.
 * Return: 0; or an error, after which the driver calls ib_dealloc_device().
 */
int linof_rnic_register(struct linof_rnic *rnic, const char *name, struct net_device *netdev);

/**
 * linof_rnic_release() - let go of the interface; for the driver's dealloc_driver
 * @rnic: The adapter, whether it was ever registered or not.
 */
void linof_rnic_release(struct linof_rnic *rnic);

#endif
