// SPDX-License-Identifier: GPL-2.0
/* The CM on a real device: a MAD agent on each port, and ib_core's caches. */
#include <linux/module.h>
#include <linof/pnp.h>
#include <rdma/ib_cache.h>

#include "cm.h"

/* The port that owns the path's source GID. */
static struct cm_port *cm_source_port(struct cm_device *dev,
				      struct sa_path_rec *path,
				      const struct ib_gid_attr *sgid)
{
	struct cm_port *port;

	if (sgid)
		return sgid->device == dev->ibdev ?
		       cm_device_port(dev, sgid->port_num) : NULL;

	sgid = rdma_find_gid(dev->ibdev, &path->sgid,
			     sa_conv_pathrec_to_gid_type(path), NULL);
	if (IS_ERR(sgid))
		return NULL;
	port = cm_device_port(dev, sgid->port_num);
	rdma_put_gid_attr(sgid);
	return port;
}

static int cm_link_resolve(struct cm_device *dev, struct sa_path_rec *path,
			   const struct ib_gid_attr *sgid, struct cm_route *route)
{
	struct cm_port *port;
	int err;

	if (READ_ONCE(dev->removed))
		return -ENODEV;

	port = cm_source_port(dev, path, sgid);
	if (!port)
		return -EINVAL;

	err = ib_find_cached_pkey(dev->ibdev, port->num, be16_to_cpu(path->pkey),
				  &route->pkey_index);
	if (!err)
		err = ib_init_ah_attr_from_path(dev->ibdev, port->num, path,
						&route->ah_attr, sgid);
	if (!err)
		route->port = port;
	return err;
}

static int cm_link_reverse(const struct cm_packet *packet, struct cm_route *route)
{
	struct cm_port *port = packet->port;
	int err;

	err = ib_init_ah_attr_from_wc(port->dev->ibdev, port->num, packet->wc->wc,
				      packet->wc->recv_buf.grh, &route->ah_attr);
	if (err)
		return err;

	route->port = port;
	route->pkey_index = packet->wc->wc->pkey_index;
	return 0;
}

/* An index that has left the table gives 0, which matches no partition. */
static u16 cm_link_packet_pkey(const struct cm_packet *packet)
{
	u16 pkey;

	if (ib_get_cached_pkey(packet->port->dev->ibdev, packet->port->num,
			       packet->wc->wc->pkey_index, &pkey))
		return 0;
	return pkey;
}

static int cm_link_port_gid(const struct cm_port *port, union ib_gid *gid)
{
	return rdma_query_gid(port->dev->ibdev, port->num, 0, gid);
}

static void cm_free_send(struct cm_port *port, struct ib_mad_send_buf *send)
{
	atomic_dec(&port->unsent);
	rdma_destroy_ah(send->ah, 0);
	ib_free_send_mad(send);
}

static int cm_link_send(struct cm_route *route, u32 qpn, const struct ib_mad *mad)
{
	struct ib_mad_agent *agent = route->port->agent;
	struct rdma_ah_attr address = route->ah_attr;
	struct ib_mad_send_buf *send;
	int err;

	if (!agent)
		return -ENODEV;
	if (route->message_lid)
		rdma_ah_set_dlid(&address, route->message_lid);

	send = ib_create_send_mad(agent, qpn, route->pkey_index, 0,
				  IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA, GFP_ATOMIC,
				  IB_MGMT_BASE_VERSION);
	if (IS_ERR(send))
		return PTR_ERR(send);

	send->ah = rdma_create_ah(agent->qp->pd, &address, 0);
	if (IS_ERR(send->ah)) {
		err = PTR_ERR(send->ah);
		ib_free_send_mad(send);
		return err;
	}

	memcpy(send->mad, mad, sizeof(*mad));
	atomic_inc(&route->port->unsent);
	err = ib_post_send_mad(send, NULL);
	if (err)
		cm_free_send(route->port, send);
	return err;
}

static void cm_link_release(const struct cm_packet *packet)
{
	ib_free_recv_mad(packet->wc);
}

static const struct cm_link_ops cm_link_ops = {
	.resolve = cm_link_resolve,
	.reverse = cm_link_reverse,
	.packet_pkey = cm_link_packet_pkey,
	.port_gid = cm_link_port_gid,
	.send = cm_link_send,
	.release = cm_link_release,
};

static void cm_mad_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	cm_free_send(agent->context, wc->send_buf);
}

static void cm_mad_received(struct ib_mad_agent *agent,
			    struct ib_mad_send_buf *request,
			    struct ib_mad_recv_wc *wc)
{
	struct cm_packet packet = { .port = agent->context, .wc = wc };

	cm_receive(&packet);
}

/* Returns the agent that it replaces; no send is using that any more. */
static struct ib_mad_agent *cm_set_agent(struct cm_port *port,
					 struct ib_mad_agent *agent)
{
	spin_lock_irq(&port->dev->lock);
	swap(port->agent, agent);
	spin_unlock_irq(&port->dev->lock);
	return agent;
}

static int cm_port_open(struct cm_port *port)
{
	struct ib_port_modify announce = { .set_port_cap_mask = IB_PORT_CM_SUP };
	struct ib_device *ibdev = port->dev->ibdev;
	struct ib_mad_reg_req wanted = {
		.mgmt_class = IB_MGMT_CLASS_CM,
		.mgmt_class_version = CM_CLASS_VERSION,
	};
	struct ib_mad_agent *agent;
	int err;

	port->opa = rdma_cap_opa_ah(ibdev, port->num);
	port->roce = rdma_protocol_roce(ibdev, port->num);
	err = cm_counters_add(port);
	if (err)
		return err;

	__set_bit(IB_MGMT_METHOD_SEND, wanted.method_mask);
	agent = ib_register_mad_agent(ibdev, port->num, IB_QPT_GSI, &wanted, 0,
				      cm_mad_sent, cm_mad_received, port, 0);
	if (IS_ERR(agent)) {
		cm_counters_remove(port);
		return PTR_ERR(agent);
	}

	/* From here on the port has an agent, and cm_port_close() undoes all. */
	cm_set_agent(port, agent);
	return ib_modify_port(ibdev, port->num, 0, &announce);
}

static void cm_port_close(struct cm_port *port)
{
	struct ib_port_modify withdraw = { .clr_port_cap_mask = IB_PORT_CM_SUP };
	struct ib_mad_agent *agent = cm_set_agent(port, NULL);

	if (!agent)
		return;

	ib_modify_port(port->dev->ibdev, port->num, 0, &withdraw);
	ib_unregister_mad_agent(agent);
	cm_counters_remove(port);
}

static void cm_remove(struct ib_device *ibdev, void *data)
{
	struct cm_device *dev = data;
	u32 port_num;

	cm_device_stop(dev);
	rdma_for_each_port(ibdev, port_num)
		cm_port_close(cm_device_port(dev, port_num));
	cm_device_put(dev);
}

static bool cm_serves(struct ib_device *ibdev)
{
	u32 port_num;

	rdma_for_each_port(ibdev, port_num)
		if (rdma_cap_ib_cm(ibdev, port_num))
			return true;
	return false;
}

static void *cm_add(struct ib_device *ibdev)
{
	struct cm_device *dev;
	u32 port_num;
	int err;

	if (!cm_serves(ibdev))
		return ERR_PTR(-EOPNOTSUPP);

	dev = cm_device_create(ibdev, &cm_link_ops);
	if (!dev)
		return ERR_PTR(-ENOMEM);

	rdma_for_each_port(ibdev, port_num) {
		if (!rdma_cap_ib_cm(ibdev, port_num))
			continue;
		err = cm_port_open(cm_device_port(dev, port_num));
		if (err) {
			cm_remove(ibdev, dev);
			return ERR_PTR(err);
		}
	}
	return dev;
}

static const struct linof_pnp_ops cm_pnp_ops = {
	.add = cm_add,
	.remove = cm_remove,
};

DEFINE_LINOF_SUBSCRIBER(cm_subscriber, "cm", &cm_pnp_ops);

static int __init cm_init(void)
{
	cm_counters_init();
	return linof_pnp_subscribe(&cm_subscriber);
}

static void __exit cm_exit(void)
{
	linof_pnp_unsubscribe(&cm_subscriber);
}

module_init(cm_init);
module_exit(cm_exit);

MODULE_DESCRIPTION("LinOF InfiniBand communication manager");
MODULE_LICENSE("GPL");
