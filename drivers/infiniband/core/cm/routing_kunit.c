// SPDX-License-Identifier: GPL-2.0
/*
 * The two ends in different subnets. Each has the LID of the other's router,
 * and the link loses whatever is not sent to the sender's own router.
 */
#include "steps_kunit.h"

#define PREFIX(subnet)	cpu_to_be64(0xfec0000000000000ULL + (subnet))
#define HOP_LIMIT	64
#define TRAFFIC_CLASS	0xa4
#define FLOW_LABEL	0x12345

static int routed_init(struct kunit *test)
{
	int err = fake_init(test);
	struct fake *fake = test->priv;

	if (err)
		return err;
	fake->a.router_lid = fake->b.lid;
	fake->b.router_lid = 55;
	fake->path.sgid.global.subnet_prefix = PREFIX(1);
	fake->path.dgid.global.subnet_prefix = PREFIX(2);
	fake->path.hop_limit = HOP_LIMIT;
	fake->path.traffic_class = TRAFFIC_CLASS;
	fake->path.flow_label = cpu_to_be32(FLOW_LABEL);
	return 0;
}

static struct cm_msg on_the_wire(struct fake *fake)
{
	struct cm_msg msg;

	KUNIT_ASSERT_FALSE(fake->test, list_empty(&fake->wire));
	cm_decode(&msg, &list_first_entry(&fake->wire, struct fake_packet, node)->mad);
	return msg;
}

static void rewrite(struct fake *fake, struct cm_msg *msg)
{
	msg->private_data = cm_bytes(NULL, 0);
	cm_encode(msg, &list_first_entry(&fake->wire, struct fake_packet, node)->mad);
}

static struct ib_qp_attr *ready_to_receive(struct kunit *test, struct ib_cm_id *id)
{
	struct ib_qp_attr *attr = kunit_kzalloc(test, sizeof(*attr), GFP_KERNEL);
	int mask;

	KUNIT_ASSERT_NOT_NULL(test, attr);
	attr->qp_state = IB_QPS_RTR;
	KUNIT_ASSERT_EQ(test, ib_cm_init_qp_attr(id, attr, &mask), 0);
	return attr;
}

static void expect_aim(struct fake_end *end, const struct rdma_ah_attr *address, u8 sl,
		       u8 hop_limit)
{
	struct kunit *test = end->fake->test;

	KUNIT_EXPECT_EQ(test, rdma_ah_get_dlid(address), end->router_lid);
	KUNIT_EXPECT_EQ(test, address->sl, sl);
	KUNIT_EXPECT_EQ(test, address->grh.hop_limit, hop_limit);
	KUNIT_EXPECT_EQ(test, address->grh.traffic_class, TRAFFIC_CLASS);
	KUNIT_EXPECT_EQ(test, address->grh.flow_label, FLOW_LABEL);
}

static void request_names_no_lid(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct cm_path path;

	send_req(fake);
	path = on_the_wire(fake).req.primary;
	KUNIT_EXPECT_EQ(test, path.subnet_local, 0);
	KUNIT_EXPECT_EQ(test, path.sender_lid, 0xffff);
	KUNIT_EXPECT_EQ(test, path.receiver_lid, 0xffff);
	fake_lose(fake, CM_REQ);
}

static const struct sender {
	const char *name;
	u16 sender_lid, receiver_lid;
	u8 subnet_local, hop_limit, hop_limit_back;
} senders[] = {
	{ "permissive LIDs", 0xffff, 0xffff, 0, HOP_LIMIT, HOP_LIMIT },
	{ "its own LIDs", 7, 9, 0, HOP_LIMIT, HOP_LIMIT },
	{ "its own LIDs, called local", 7, 9, 1, HOP_LIMIT, HOP_LIMIT },
	{ "its own LIDs and no hop limit", 7, 9, 1, 0, U8_MAX },
};

KUNIT_ARRAY_PARAM_DESC(senders, senders, name);

static void describe_as(const struct sender *sender, struct cm_path *path)
{
	path->sender_lid = sender->sender_lid;
	path->receiver_lid = sender->receiver_lid;
	path->subnet_local = sender->subnet_local;
	path->hop_limit = sender->hop_limit;
}

static void each_end_aims_at_its_own_router(struct kunit *test)
{
	const struct sender *sender = test->param_value;
	struct fake *fake = test->priv;
	struct ib_cm_req_param param = req_param(fake);
	struct ib_cm_id *active, *passive;
	struct ib_qp_attr *attr;
	struct cm_msg msg;

	param.alternate_path = &fake->path;
	active = send_req_with(fake, param);
	msg = on_the_wire(fake);
	describe_as(sender, &msg.req.primary);
	describe_as(sender, &msg.req.alternate);
	rewrite(fake, &msg);
	passive = establish(fake);

	attr = ready_to_receive(test, active);
	expect_aim(&fake->a, &attr->ah_attr, fake->path.sl, HOP_LIMIT);
	expect_aim(&fake->a, &attr->alt_ah_attr, fake->path.sl, HOP_LIMIT);
	attr = ready_to_receive(test, passive);
	expect_aim(&fake->b, &attr->ah_attr, FAKE_ROUTER_SL, sender->hop_limit_back);
	expect_aim(&fake->b, &attr->alt_ah_attr, FAKE_ROUTER_SL, sender->hop_limit_back);

	KUNIT_ASSERT_EQ(test, ib_cm_notify(passive, IB_EVENT_PATH_MIG), 0);
	KUNIT_ASSERT_EQ(test, ib_send_cm_dreq(passive, NULL, 0), 0);
	fake_pass(fake, CM_DREQ);
	expect_event(&fake->a, IB_CM_DREQ_RECEIVED);
	KUNIT_ASSERT_EQ(test, ib_send_cm_drep(active, NULL, 0), 0);
	fake_pass(fake, CM_DREP);
	expect_event(&fake->b, IB_CM_DREP_RECEIVED);
}

/* Returns the LID at which the listener aims the alternate path, or 0 if it has none. */
static u32 offer_alternate(struct fake *fake, u64 from_subnet, u64 to_subnet, u8 hop_limit)
{
	struct ib_cm_req_param param = req_param(fake);
	struct sa_path_rec alternate = fake->path;
	struct ib_cm_id *active, *passive;
	u32 dlid;

	alternate.sgid.global.subnet_prefix = PREFIX(from_subnet);
	alternate.dgid.global.subnet_prefix = PREFIX(to_subnet);
	alternate.ib.slid = cpu_to_be16(31);
	alternate.hop_limit = hop_limit;
	param.alternate_path = &alternate;
	active = send_req_with(fake, param);
	passive = establish(fake);

	dlid = ready_to_receive(fake->test, passive)->alt_ah_attr.ib.dlid;
	KUNIT_EXPECT_EQ(fake->test, (int)fake->a.event.param.rep_rcvd.failover_accepted,
			dlid ? 0 : 2);
	KUNIT_EXPECT_EQ(fake->test, ready_to_receive(fake->test, active)->alt_port_num, !!dlid);
	start_afresh(fake);
	return dlid;
}

static void alternate_path_borrows_no_lid_of_another_subnet(struct kunit *test)
{
	struct fake *fake = test->priv;

	KUNIT_EXPECT_EQ(test, offer_alternate(fake, 3, 2, HOP_LIMIT), fake->b.router_lid);
	KUNIT_EXPECT_EQ(test, offer_alternate(fake, 3, 3, 0), 31);
	KUNIT_EXPECT_EQ(test, offer_alternate(fake, 1, 4, HOP_LIMIT), 0);

	/* A local primary path shows no router. */
	fake->a.router_lid = 0;
	fake->b.router_lid = 0;
	fake->path.sgid.global.subnet_prefix = PREFIX(2);
	fake->path.hop_limit = 0;
	KUNIT_EXPECT_EQ(test, offer_alternate(fake, 1, 2, HOP_LIMIT), 0);
}

static void refusals_find_their_way_back(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_req_param param = req_param(fake);

	send_req(fake);
	fake_destroy(&fake->b, receive_req(fake));
	expect_rejected(&fake->a, IB_CM_REJ_CONSUMER_DEFINED);
	param.service_id = cpu_to_be64(9);
	send_req_with(fake, param);
	fake_pass(fake, CM_REQ);
	expect_rejected(&fake->a, IB_CM_REJ_INVALID_SERVICE_ID);
}

static void sidr_tells_senders_behind_one_router_apart(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_sidr_rep_param answer = { .qp_num = B_QPN };
	struct ib_cm_sidr_req_param question = {
		.path = &fake->path,
		.service_id = FAKE_SERVICE,
		.timeout_ms = 100000,
	};
	struct fake_packet *first, *second;
	struct ib_cm_id *asked;

	KUNIT_ASSERT_EQ(test, ib_send_cm_sidr_req(fake_new_id(&fake->a), &question), 0);
	first = fake_take(fake, CM_SIDR_REQ);
	second = fake_copy(fake, first);
	second->grh.sgid.global.subnet_prefix = PREFIX(3);
	fake_deliver(first);
	expect_event(&fake->b, IB_CM_SIDR_REQ_RECEIVED);
	asked = fake->b.id;
	fake_deliver(second);
	expect_event(&fake->b, IB_CM_SIDR_REQ_RECEIVED);

	KUNIT_ASSERT_EQ(test, ib_send_cm_sidr_rep(asked, &answer), 0);
	fake_pass(fake, CM_SIDR_REP);
	expect_event(&fake->a, IB_CM_SIDR_REP_RECEIVED);
}

static struct kunit_case cm_routing_cases[] = {
	KUNIT_CASE(request_names_no_lid),
	KUNIT_CASE_PARAM(each_end_aims_at_its_own_router, senders_gen_params),
	KUNIT_CASE(alternate_path_borrows_no_lid_of_another_subnet),
	KUNIT_CASE(refusals_find_their_way_back),
	KUNIT_CASE(sidr_tells_senders_behind_one_router_apart),
	{}
};

static struct kunit_suite cm_routing_suite = {
	.name = "ib_cm-routing",
	.init = routed_init,
	.exit = fake_exit,
	.test_cases = cm_routing_cases,
};

kunit_test_suite(cm_routing_suite);
