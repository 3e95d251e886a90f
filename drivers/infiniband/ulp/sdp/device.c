// SPDX-License-Identifier: GPL-2.0
/* Devices as they come and go, with the CM listeners and the links on each. */
#include "link.h"

#include <linof/pnp.h>

/* Guards the list of devices, and changes to the set of listening sockets. */
DEFINE_MUTEX(sdp_devices_lock);
static LIST_HEAD(devices);

static DEFINE_SPINLOCK(links_lock);
static DECLARE_WAIT_QUEUE_HEAD(links_gone);

/* A port number is one service, whatever the address and the namespace. */
static int serve(struct sdp_device *dev, u16 port)
{
	struct ib_cm_id *id;
	int err;

	if (xa_load(&dev->listens, port))
		return 0;
	id = ib_create_cm_id(dev->ib, sdp_handshake_request, dev);
	if (IS_ERR(id))
		return PTR_ERR(id);
	err = ib_cm_listen(id, IB_SDP_SERVICE_ID | cpu_to_be64(port)) ?:
	      xa_insert(&dev->listens, port, id, GFP_KERNEL);
	if (err)
		ib_destroy_cm_id(id);
	return err == -EBUSY ? -EADDRINUSE : err;
}

static void stop_serving(struct sdp_device *dev, u16 port)
{
	struct ib_cm_id *id = xa_erase(&dev->listens, port);

	if (id)
		ib_destroy_cm_id(id);
}

static void unlisten(struct sdp_sock *ssk)
{
	struct sdp_device *dev;

	if (sdp_port_unlisten(ssk))
		list_for_each_entry(dev, &devices, node)
			stop_serving(dev, ssk->local.port);
}

int sdp_devices_listen(struct sdp_sock *ssk)
{
	struct sdp_device *dev;
	int err;

	guard(mutex)(&sdp_devices_lock);
	err = sdp_port_listen(ssk);
	if (err)
		return err;
	list_for_each_entry(dev, &devices, node) {
		err = serve(dev, ssk->local.port);
		if (err) {
			unlisten(ssk);
			break;
		}
	}
	return err;
}

void sdp_devices_unlisten(struct sdp_sock *ssk)
{
	guard(mutex)(&sdp_devices_lock);
	unlisten(ssk);
}

struct sdp_device *sdp_device_for(struct linof_addr *addr)
{
	struct sdp_device *dev;
	u32 port;

	lockdep_assert_held(&sdp_devices_lock);
	list_for_each_entry(dev, &devices, node)
		rdma_for_each_port(dev->ib, port)
			if (READ_ONCE(dev->active[port]) && linof_addr_uses(addr, dev->ib, port))
				return dev;
	return NULL;
}

/* The device stays until the link has been removed. Fails if it is leaving. */
bool sdp_device_add_link(struct sdp_link *link)
{
	bool staying;

	spin_lock(&links_lock);
	staying = !link->dev->leaving;
	if (staying)
		list_add_tail(&link->node, &link->dev->links);
	spin_unlock(&links_lock);
	return staying;
}

void sdp_device_remove_link(struct sdp_link *link)
{
	spin_lock(&links_lock);
	list_del(&link->node);
	spin_unlock(&links_lock);
	wake_up(&links_gone);
}

static bool has_links(struct sdp_device *dev)
{
	bool any;

	spin_lock(&links_lock);
	any = !list_empty(&dev->links);
	spin_unlock(&links_lock);
	return any;
}

static bool has_infiniband(struct ib_device *ib)
{
	u32 port;

	rdma_for_each_port(ib, port)
		if (rdma_protocol_ib(ib, port))
			return true;
	return false;
}

static void serve_or_warn(struct sdp_device *dev, u16 port)
{
	int err = serve(dev, port);

	if (err)
		ibdev_warn(dev->ib, "SDP cannot listen on port %u here (%pe)\n", port, ERR_PTR(err));
}

static void *add_device(struct ib_device *ib)
{
	struct sdp_device *dev;

	if (!has_infiniband(ib))
		return ERR_PTR(-EOPNOTSUPP);
	dev = kzalloc(struct_size(dev, active, rdma_end_port(ib) + 1), GFP_KERNEL);
	if (!dev)
		return ERR_PTR(-ENOMEM);
	dev->ib = ib;
	xa_init(&dev->listens);
	INIT_LIST_HEAD(&dev->links);

	guard(mutex)(&sdp_devices_lock);
	list_add_tail(&dev->node, &devices);
	sdp_port_each_listened(serve_or_warn, dev);
	return dev;
}

static void remove_device(struct ib_device *ib, void *data)
{
	struct sdp_device *dev = data;
	struct sdp_link *link;
	struct ib_cm_id *id;
	unsigned long port;

	mutex_lock(&sdp_devices_lock);
	list_del(&dev->node);
	mutex_unlock(&sdp_devices_lock);
	xa_for_each(&dev->listens, port, id)
		stop_serving(dev, port);

	spin_lock(&links_lock);
	WRITE_ONCE(dev->leaving, true);
	list_for_each_entry(link, &dev->links, node) {
		sdp_link_note(link, SDP_EV_REMOVED);
		sdp_link_expect_no_drep(link);
	}
	spin_unlock(&links_lock);
	wait_event(links_gone, !has_links(dev));
	kfree(dev);
}

static void port_changed(void *data, const struct linof_port_state *port, unsigned int changes)
{
	struct sdp_device *dev = data;
	struct sdp_link *link;

	WRITE_ONCE(dev->active[port->port_num], port->active);
	if (!(changes & (LINOF_PORT_DOWN | LINOF_PORT_LID)))
		return;
	spin_lock(&links_lock);
	list_for_each_entry(link, &dev->links, node)
		if (link->addr.port == port->port_num)
			sdp_link_note(link, SDP_EV_PORT_DOWN);
	spin_unlock(&links_lock);
}

static const struct linof_pnp_ops sdp_pnp_ops = {
	.add = add_device,
	.remove = remove_device,
	.port_changed = port_changed,
};

DEFINE_LINOF_SUBSCRIBER(sdp_subscriber, "sdp", &sdp_pnp_ops);

int sdp_devices_init(void)
{
	return linof_pnp_subscribe(&sdp_subscriber);
}

void sdp_devices_exit(void)
{
	linof_pnp_unsubscribe(&sdp_subscriber);
}
