// SPDX-License-Identifier: GPL-2.0
/* The module: one parent interface for each InfiniBand port. */
#include <linux/log2.h>
#include <linux/module.h>
#include <linof/adapter.h>
#include <linof/parking.h>

#include "ipoib.h"

int ipoib_send_queue_size = 128;
module_param_named(send_queue_size, ipoib_send_queue_size, int, 0444);
MODULE_PARM_DESC(send_queue_size, "Slots in each send ring (a power of two, 16 to 8192)");

int ipoib_recv_queue_size = 256;
module_param_named(recv_queue_size, ipoib_recv_queue_size, int, 0444);
MODULE_PARM_DESC(recv_queue_size, "Slots in each receive ring (a power of two, 16 to 8192)");

/* Scripts for the in-tree module write to these files. */
#define IGNORED_PARAMETER(name, mode)		\
	static int name;			\
	module_param(name, int, mode);		\
	MODULE_PARM_DESC(name, "Ignored")

IGNORED_PARAMETER(debug_level, 0644);
IGNORED_PARAMETER(data_debug_level, 0644);
IGNORED_PARAMETER(mcast_debug_level, 0644);
IGNORED_PARAMETER(cm_data_debug_level, 0644);
IGNORED_PARAMETER(max_nonsrq_conn_qp, 0444);

struct ipoib_adapter {
	struct linof_parked parked;
	u32 count;
	struct ipoib_link *parents[];	/* by port number; NULL where a port has none */
};

static void destroy_adapter(struct linof_parked *parked)
{
	struct ipoib_adapter *adapter = container_of(parked, struct ipoib_adapter, parked);

	for (u32 i = 0; i < adapter->count; i++)
		if (adapter->parents[i])
			ipoib_family_destroy(adapter->parents[i]);
	kfree(adapter);
}

static void *add_device(struct ib_device *device)
{
	struct linof_parked *parked = linof_unpark(device, destroy_adapter);
	u32 count = rdma_end_port(device) + 1;
	struct ipoib_adapter *adapter;

	/* Each port's first report gives its interfaces the new device. */
	if (parked)
		return container_of(parked, struct ipoib_adapter, parked);
	adapter = kzalloc(struct_size(adapter, parents, count), GFP_KERNEL);
	if (!adapter)
		return ERR_PTR(-ENOMEM);
	adapter->count = count;
	return adapter;
}

static void remove_device(struct ib_device *device, void *data)
{
	struct ipoib_adapter *adapter = data;

	if (!linof_adapter_is_recovering(device)) {
		destroy_adapter(&adapter->parked);
		return;
	}
	for (u32 i = 0; i < adapter->count; i++)
		if (adapter->parents[i])
			ipoib_family_detach(adapter->parents[i]);
	linof_park(&adapter->parked, device, destroy_adapter);
}

static void add_port(struct ipoib_adapter *adapter, const struct linof_port_state *port)
{
	struct ipoib_link *link = ipoib_netdev_create(port);

	if (IS_ERR(link)) {
		ibdev_warn(port->device, "cannot make an IPoIB interface for port %u: %pe\n",
			   port->port_num, link);
		return;
	}
	/* Pairs with find_netdev(), which may already be running. */
	smp_store_release(&adapter->parents[port->port_num], link);
}

static void port_changed(void *data, const struct linof_port_state *port, unsigned int changes)
{
	struct ipoib_adapter *adapter = data;

	if (adapter->parents[port->port_num])
		ipoib_family_port_changed(adapter->parents[port->port_num], port, changes);
	else if (rdma_protocol_ib(port->device, port->port_num))
		add_port(adapter, port);
}

static struct net_device *find_netdev(struct ib_device *device, u32 port_num, u16 pkey,
				      const union ib_gid *gid, const struct sockaddr *addr,
				      void *data)
{
	struct ipoib_adapter *adapter = data;
	/* Pairs with add_port(). */
	struct ipoib_link *parent = smp_load_acquire(&adapter->parents[port_num]);

	return parent ? ipoib_family_find(parent, pkey, gid, addr) : NULL;
}

static const struct linof_pnp_ops ipoib_pnp_ops = {
	.add = add_device,
	.remove = remove_device,
	.port_changed = port_changed,
	.get_net_dev_by_params = find_netdev,
};

DEFINE_LINOF_SUBSCRIBER(ipoib_subscriber, "ipoib", &ipoib_pnp_ops);

static void __init fit_ring_size(const char *name, int *size)
{
	int fitted = roundup_pow_of_two(clamp(*size, IPOIB_MIN_RING, IPOIB_MAX_RING));

	if (fitted != *size)
		pr_info("ib_ipoib: %s must be a power of two from %d to %d; using %d\n", name,
			IPOIB_MIN_RING, IPOIB_MAX_RING, fitted);
	*size = fitted;
}

static int __init ipoib_init(void)
{
	int err;

	fit_ring_size("send_queue_size", &ipoib_send_queue_size);
	fit_ring_size("recv_queue_size", &ipoib_recv_queue_size);

	err = rtnl_link_register(&ipoib_link_ops);
	if (err)
		return err;
	err = rtnl_link_register(&ipoib_standin_ops);
	if (err)
		goto unregister_kind;
	ib_sa_register_client(&ipoib_sa_client);
	err = linof_pnp_subscribe(&ipoib_subscriber);
	if (err)
		goto unregister_client;
	return 0;

unregister_client:
	ib_sa_unregister_client(&ipoib_sa_client);
	rtnl_link_unregister(&ipoib_standin_ops);
unregister_kind:
	rtnl_link_unregister(&ipoib_link_ops);
	return err;
}
module_init(ipoib_init);

static void __exit ipoib_exit(void)
{
	linof_pnp_unsubscribe(&ipoib_subscriber);
	linof_abandon_parked(destroy_adapter);
	ib_sa_unregister_client(&ipoib_sa_client);
	rtnl_link_unregister(&ipoib_standin_ops);
	rtnl_link_unregister(&ipoib_link_ops);
}
module_exit(ipoib_exit);

MODULE_DESCRIPTION("LinOF IP over InfiniBand");
MODULE_LICENSE("GPL");
MODULE_ALIAS_RTNL_LINK("ipoib");
