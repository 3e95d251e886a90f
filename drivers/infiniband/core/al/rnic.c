// SPDX-License-Identifier: GPL-2.0
/* Registers a software iWARP adapter with ib_core, and follows its interface. */
#include <linof/rnic.h>
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>
#include <rdma/iw_cm.h>

/* A GUID is these two bytes and a MAC address, so it differs from siw's and rxe's. */
#define GUID_PREFIX	0x7264ULL

static struct linof_rnic *to_rnic(struct ib_device *ibdev)
{
	return container_of(ibdev, struct linof_rnic, ibdev);
}

static int rnic_port_immutable(struct ib_device *ibdev, u32 port_num,
			       struct ib_port_immutable *immutable)
{
	immutable->gid_tbl_len = 1;
	immutable->pkey_tbl_len = 1;
	immutable->core_cap_flags = RDMA_CORE_PORT_IWARP;
	return 0;
}

static bool is_up(const struct net_device *netdev)
{
	return netif_running(netdev) && netif_carrier_ok(netdev);
}

/* ib_core has filled in the MTU, and a state that is Active only with an IPv4 address. */
static int rnic_query_port(struct ib_device *ibdev, u32 port_num, struct ib_port_attr *attr)
{
	bool up = is_up(to_rnic(ibdev)->netdev);

	attr->state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
	attr->gid_tbl_len = 1;
	attr->pkey_tbl_len = 1;
	attr->max_msg_sz = to_rnic(ibdev)->max_msg_sz;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	return ib_get_eth_speed(ibdev, port_num, &attr->active_speed, &attr->active_width);
}

/* By custom, an iWARP port's GID begins with its MAC address. */
static int rnic_query_gid(struct ib_device *ibdev, u32 port_num, int index, union ib_gid *gid)
{
	*gid = (union ib_gid) {};
	u64_to_ether_addr(be64_to_cpu(ibdev->node_guid), gid->raw);
	return 0;
}

/* iWARP has no partitions, but rdma_cm asks for a P_Key before it connects to 127.0.0.1. */
static int rnic_query_pkey(struct ib_device *ibdev, u32 port_num, u16 index, u16 *pkey)
{
	*pkey = U16_MAX;
	return 0;
}

/*
 * ib_device_set_netdev() would let rxe or siw find this device by its interface, and take
 * it for one of their own if it has their driver ID.
 */
static struct net_device *rnic_get_netdev(struct ib_device *ibdev, u32 port_num)
{
	struct net_device *netdev = to_rnic(ibdev)->netdev;

	dev_hold(netdev);
	return netdev;
}

static const struct ib_device_ops rnic_device_ops = {
	.get_netdev = rnic_get_netdev,
	.get_port_immutable = rnic_port_immutable,
	.query_gid = rnic_query_gid,
	.query_pkey = rnic_query_pkey,
	.query_port = rnic_query_port,
};

static int rnic_notify(struct notifier_block *notifier, unsigned long what, void *info)
{
	struct linof_rnic *rnic = container_of(notifier, struct linof_rnic, notifier);
	struct net_device *netdev = netdev_notifier_info_to_dev(info);
	bool was_up = rnic->port_up;

	if (netdev != rnic->netdev)
		return NOTIFY_DONE;
	rnic->port_up = is_up(netdev);
	if (!ib_device_try_get(&rnic->ibdev))
		return NOTIFY_DONE;

	if (what == NETDEV_UNREGISTER) {
		ib_unregister_device_queued(&rnic->ibdev);
	} else if (rnic->port_up != was_up) {
		const struct ib_event event = {
			.device = &rnic->ibdev,
			.element.port_num = 1,
			.event = rnic->port_up ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
		};

		ib_dispatch_event(&event);
	}
	ib_device_put(&rnic->ibdev);
	return NOTIFY_OK;
}

static const char *unfit(const struct net_device *netdev)
{
	if (netdev->type == ARPHRD_INFINIBAND)
		return "rdma_cm gives its addresses to the InfiniBand card";
	if (!net_eq(dev_net(netdev), &init_net))
		return "it is not in the initial network namespace";
	return NULL;
}

/* Until ib_core has the device, rnic_notify() cannot act on a move to another namespace. */
static int rnic_publish(struct linof_rnic *rnic, const char *name)
{
	struct ib_device *ibdev = &rnic->ibdev;
	int err;

	get_device(&ibdev->dev);
	err = ib_register_device(ibdev, name, NULL);
	if (!err && ib_device_try_get(ibdev)) {
		rtnl_lock();
		if (unfit(rnic->netdev))
			ib_unregister_device_queued(ibdev);
		rtnl_unlock();
		ib_device_put(ibdev);
	}
	put_device(&ibdev->dev);
	return err;
}

int linof_rnic_register(struct linof_rnic *rnic, const char *name, struct net_device *netdev)
{
	struct ib_device *ibdev = &rnic->ibdev;
	const char *why = unfit(netdev);
	u8 mac[ETH_ALEN] __aligned(2);
	int err;

	if (why) {
		netdev_notice(netdev, "cannot carry iWARP: %s\n", why);
		return -EOPNOTSUPP;
	}
	if (netdev->addr_len == ETH_ALEN && !is_zero_ether_addr(netdev->dev_addr))
		ether_addr_copy(mac, netdev->dev_addr);
	else
		eth_random_addr(mac);
	ibdev->node_guid = cpu_to_be64(GUID_PREFIX << 48 | ether_addr_to_u64(mac));
	ibdev->node_type = RDMA_NODE_RNIC;
	ibdev->phys_port_cnt = 1;
	/* The host's TCP owns the ports, so iwpmd must not reserve them. */
	ibdev->iw_driver_flags = IW_F_NO_PORT_MAP;
	strscpy(ibdev->iw_ifname, netdev->name);
	ib_set_device_ops(ibdev, &rnic_device_ops);

	rnic->netdev = netdev;
	rnic->notifier.notifier_call = rnic_notify;
	err = register_netdevice_notifier_net(&init_net, &rnic->notifier);
	if (err) {
		rnic->netdev = NULL;
		return err;
	}
	dev_hold(netdev);
	return rnic_publish(rnic, name);
}
EXPORT_SYMBOL_GPL(linof_rnic_register);

void linof_rnic_release(struct linof_rnic *rnic)
{
	if (!rnic->netdev)
		return;
	unregister_netdevice_notifier_net(&init_net, &rnic->notifier);
	dev_put(rnic->netdev);
	WRITE_ONCE(rnic->netdev, NULL);
}
EXPORT_SYMBOL_GPL(linof_rnic_release);
