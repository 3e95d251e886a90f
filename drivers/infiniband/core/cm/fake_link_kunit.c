// SPDX-License-Identifier: GPL-2.0
/* Tests wait for each work item that they start, so nothing here needs a lock. */
#include "fake_link_kunit.h"

struct fake_device {
	struct ib_device ibdev;
	struct fake_end *end;
};

static struct fake_end *fake_end_of(struct ib_device *ibdev)
{
	return container_of(ibdev, struct fake_device, ibdev)->end;
}

static int fake_port_gid(const struct cm_port *port, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(0xfe80ULL << 48);
	gid->global.interface_id = port->dev->guid;
	return 0;
}

static void fake_route(struct cm_route *route, struct cm_port *port, u32 dlid)
{
	route->port = port;
	route->ah_attr.type = RDMA_AH_ATTR_TYPE_IB;
	rdma_ah_set_dlid(&route->ah_attr, dlid);
}

static int fake_resolve(struct cm_device *dev, struct sa_path_rec *path,
			const struct ib_gid_attr *sgid, struct cm_route *route)
{
	if (path->sgid.global.interface_id != dev->guid)
		return -EINVAL;
	fake_route(route, &dev->ports[0], be32_to_cpu(sa_path_get_dlid(path)));
	rdma_ah_set_sl(&route->ah_attr, path->sl);
	if (path->hop_limit)
		rdma_ah_set_grh(&route->ah_attr, &path->dgid, be32_to_cpu(path->flow_label), 0,
				path->hop_limit, path->traffic_class);
	return 0;
}

static int fake_reverse(const struct cm_packet *packet, struct cm_route *route)
{
	if (packet->wc->wc->slid == FAKE_SILENT_LID) {
		wait_for_completion(&fake_end_of(packet->port->dev->ibdev)->fake->give_up);
		return -ETIMEDOUT;
	}
	fake_route(route, packet->port, packet->wc->wc->slid);
	if (packet->wc->wc->wc_flags & IB_WC_GRH)
		rdma_ah_set_grh(&route->ah_attr, &packet->wc->recv_buf.grh->sgid, 0, 0, U8_MAX, 0);
	return 0;
}

static u16 fake_packet_pkey(const struct cm_packet *packet)
{
	return FAKE_PKEY;
}

static union ib_gid *fake_gid(struct fake_end *end)
{
	return end == &end->fake->a ? &end->fake->path.sgid : &end->fake->path.dgid;
}

/* Returns false for a packet that the router would not get, or not pass on. */
static bool fake_forward(struct fake_end *from, const struct cm_route *route,
			 struct fake_packet *packet)
{
	const struct ib_global_route *grh = &route->ah_attr.grh;

	packet->wc.slid = packet->to->router_lid;
	packet->wc.sl = FAKE_ROUTER_SL;
	packet->wc.wc_flags = IB_WC_GRH;
	packet->grh.sgid = *fake_gid(from);
	return (route->message_lid ?: rdma_ah_get_dlid(&route->ah_attr)) == from->router_lid &&
	       grh->hop_limit > 1 && !memcmp(&grh->dgid, fake_gid(packet->to), sizeof(grh->dgid));
}

static int fake_send(struct cm_route *route, u32 qpn, const struct ib_mad *mad)
{
	struct fake_end *from = fake_end_of(route->port->dev->ibdev);
	struct fake *fake = from->fake;
	struct fake_packet *packet;

	if (from->send_err)
		return from->send_err;

	packet = kzalloc(sizeof(*packet), GFP_ATOMIC);
	if (!packet)
		return -ENOMEM;
	packet->to = from == &fake->a ? &fake->b : &fake->a;
	packet->wc.slid = from->lid;
	packet->mad = *mad;
	if (from->router_lid && !fake_forward(from, route, packet))
		kfree(packet);
	else
		list_add_tail(&packet->node, &fake->wire);
	return 0;
}

static void fake_release(const struct cm_packet *packet)
{
	kfree(container_of(packet->wc, struct fake_packet, recv));
}

static const struct cm_link_ops fake_link_ops = {
	.resolve = fake_resolve,
	.reverse = fake_reverse,
	.packet_pkey = fake_packet_pkey,
	.port_gid = fake_port_gid,
	.send = fake_send,
	.release = fake_release,
};

static bool fake_replace_id(struct fake_end *end, struct ib_cm_id *old,
			    struct ib_cm_id *new)
{
	for (int i = 0; i < FAKE_MAX_IDS; i++) {
		if (end->ids[i] == old) {
			end->ids[i] = new;
			return true;
		}
	}
	return false;
}

int fake_handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct fake_end *end = fake_end_of(id->device);
	bool request = event->event == IB_CM_REQ_RECEIVED ||
		       event->event == IB_CM_SIDR_REQ_RECEIVED;

	might_sleep();
	end->unseen++;
	end->id = id;
	end->event = *event;
	if (event->private_data)
		strscpy(end->private_data, event->private_data);
	if (event->event == IB_CM_REQ_RECEIVED)
		end->path = *event->param.req_rcvd.primary_path;

	if (end->verdict) {
		fake_replace_id(end, id, NULL);
		return end->verdict;
	}
	return request && !fake_replace_id(end, NULL, id) ? -ENOMEM : 0;
}

struct ib_cm_id *fake_new_id(struct fake_end *end)
{
	struct ib_cm_id *id = ib_create_cm_id(end->ibdev, fake_handler, end);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(end->fake->test, id);
	KUNIT_ASSERT_TRUE(end->fake->test, fake_replace_id(end, NULL, id));
	return id;
}

void fake_destroy(struct fake_end *end, struct ib_cm_id *id)
{
	fake_replace_id(end, id, NULL);
	ib_destroy_cm_id(id);
}

/* All but the listener. */
void fake_destroy_all(struct fake_end *end)
{
	for (int i = 0; i < FAKE_MAX_IDS; i++)
		if (end->ids[i] && end->ids[i] != end->fake->listener)
			fake_destroy(end, end->ids[i]);
}

/* Takes the oldest packet off the wire. CM_NO_KIND accepts any. */
struct fake_packet *fake_take(struct fake *fake, enum cm_kind kind)
{
	struct fake_packet *packet;
	struct cm_msg msg;

	KUNIT_ASSERT_FALSE_MSG(fake->test, list_empty(&fake->wire),
			       "no message of kind %d was sent", kind);
	packet = list_first_entry(&fake->wire, struct fake_packet, node);
	KUNIT_ASSERT_EQ(fake->test, cm_decode(&msg, &packet->mad), 0);
	if (kind != CM_NO_KIND)
		KUNIT_ASSERT_EQ(fake->test, msg.kind, kind);
	list_del(&packet->node);
	return packet;
}

struct fake_packet *fake_copy(struct fake *fake, const struct fake_packet *packet)
{
	struct fake_packet *copy = kmemdup(packet, sizeof(*packet), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(fake->test, copy);
	return copy;
}

/* Does not wait for the worker. */
void fake_hand_over(struct fake_packet *packet)
{
	struct cm_packet arrival = {
		.port = &packet->to->dev->ports[0],
		.wc = &packet->recv,
	};

	packet->recv.wc = &packet->wc;
	packet->recv.recv_buf.grh = &packet->grh;
	packet->recv.recv_buf.mad = &packet->mad;
	cm_receive(&arrival);
}

void fake_deliver(struct fake_packet *packet)
{
	struct cm_device *dev = packet->to->dev;

	fake_hand_over(packet);
	flush_work(&dev->worker);
	if (!dev->removed)
		flush_workqueue(dev->lookup_queue);
	flush_work(&dev->worker);
}

void fake_expire(struct fake *fake, struct ib_cm_id *id)
{
	struct cm_conn *conn = to_cm_conn(id);
	struct cm_device *dev = conn->dev;

	KUNIT_ASSERT_TRUE(fake->test, conn->timing);
	flush_delayed_work(&conn->timer);
	flush_work(&dev->worker);
}

static void fake_end_init(struct fake *fake, struct fake_end *end, u16 lid)
{
	struct fake_device *device;

	device = kunit_kzalloc(fake->test, sizeof(*device), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(fake->test, device);
	device->end = end;
	device->ibdev.phys_port_cnt = 1;
	device->ibdev.node_guid = cpu_to_be64(0x0002c90300000000ULL + lid);
	device->ibdev.attrs.local_ca_ack_delay = 15;

	end->fake = fake;
	end->lid = lid;
	end->ibdev = &device->ibdev;
	end->dev = cm_device_create(end->ibdev, &fake_link_ops);
	KUNIT_ASSERT_NOT_NULL(fake->test, end->dev);
}

int fake_init(struct kunit *test)
{
	struct fake *fake = kunit_kzalloc(test, sizeof(*fake), GFP_KERNEL);

	if (!fake)
		return -ENOMEM;

	test->priv = fake;
	fake->test = test;
	INIT_LIST_HEAD(&fake->wire);
	init_completion(&fake->give_up);
	fake_end_init(fake, &fake->a, 7);
	fake_end_init(fake, &fake->b, 9);

	fake->path = (struct sa_path_rec){
		.rec_type = SA_PATH_REC_TYPE_IB,
		.ib.slid = cpu_to_be16(fake->a.lid),
		.ib.dlid = cpu_to_be16(fake->b.lid),
		.pkey = cpu_to_be16(FAKE_PKEY),
		.mtu = IB_MTU_2048,
		.rate = IB_RATE_40_GBPS,
		.sl = 2,
		.packet_life_time = 28,
	};
	fake_port_gid(&fake->a.dev->ports[0], &fake->path.sgid);
	fake_port_gid(&fake->b.dev->ports[0], &fake->path.dgid);

	fake->listener = fake_new_id(&fake->b);
	return ib_cm_listen(fake->listener, FAKE_SERVICE);
}

/* Every test ends by showing that nothing is left of its IDs. */
static void fake_end_exit(struct kunit *test, struct fake_end *end)
{
	struct cm_device *dev = end->dev;

	if (!dev)
		return;

	fake_destroy_all(end);
	KUNIT_EXPECT_EQ(test, end->unseen, 0);
	KUNIT_EXPECT_EQ(test, kref_read(&dev->kref), 1);
	KUNIT_EXPECT_EQ(test, dev->lookups, 0);
	KUNIT_EXPECT_TRUE(test, RB_EMPTY_ROOT(&dev->ids));
	KUNIT_EXPECT_TRUE(test, RB_EMPTY_ROOT(&dev->listeners));
	KUNIT_EXPECT_TRUE(test, RB_EMPTY_ROOT(&dev->peer_ids));
	KUNIT_EXPECT_TRUE(test, RB_EMPTY_ROOT(&dev->peer_qps));
	KUNIT_EXPECT_TRUE(test, RB_EMPTY_ROOT(&dev->sidr_requests));
	KUNIT_EXPECT_TRUE(test, list_empty(&dev->due));
	if (!dev->removed)
		cm_device_stop(dev);
	cm_device_put(dev);
}

void fake_exit(struct kunit *test)
{
	struct fake_packet *packet, *next;
	struct fake *fake = test->priv;

	if (!fake)
		return;

	KUNIT_EXPECT_TRUE_MSG(test, list_empty(&fake->wire),
			      "a message was sent that the test did not expect");
	complete_all(&fake->give_up);
	fake->listener = NULL;
	fake_end_exit(test, &fake->a);
	fake_end_exit(test, &fake->b);
	list_for_each_entry_safe(packet, next, &fake->wire, node)
		kfree(packet);
}
