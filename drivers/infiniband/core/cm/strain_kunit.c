// SPDX-License-Identifier: GPL-2.0
/* The CM at its limits, and on a link that mistreats packets at random. */
#include <linux/iopoll.h>
#include <linux/prandom.h>

#include "steps_kunit.h"

static void flood_leaves_room_for_a_handshake(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct cm_device *dev = fake->b.dev;
	struct fake_packet *req, *rtu;

	send_req(fake);
	req = fake_copy(fake, list_first_entry(&fake->wire, typeof(*req), node));
	accept_req(fake);
	rtu = fake_take(fake, CM_RTU);

	fake->b.send_err = -ENOMEM;
	disable_work_sync(&dev->worker);
	for (int i = 0; i < CM_INBOX_SIZE / 2 + 10; i++)
		fake_hand_over(fake_copy(fake, req));
	enable_work(&dev->worker);
	kfree(req);

	fake_deliver(rtu);
	expect_event(&fake->b, IB_CM_RTU_RECEIVED);
	KUNIT_EXPECT_EQ(test, dev->ports[0].drops[CM_DROP_OVERLOAD], 10);
}

static void half_open_requests_are_limited(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_req_param param = req_param(fake);
	struct ib_cm_id *first, *second;

	to_cm_conn(fake->listener)->half_open_count += CM_MAX_HALF_OPEN - 1;
	send_req(fake);
	first = receive_req(fake);
	param.qp_num = A_QPN + 1;
	second = send_req_with(fake, param);
	fake_pass(fake, CM_REQ);
	KUNIT_EXPECT_EQ(test, fake->b.dev->ports[0].drops[CM_DROP_OVERLOAD], 1);

	fake_destroy(&fake->b, first);
	fake_lose(fake, CM_REJ);
	fake_expire(fake, second);
	receive_req(fake);

	/* The listener is full again, and another service is not. */
	param.qp_num = A_QPN + 2;
	param.service_id = cpu_to_be64(0x4321);
	KUNIT_ASSERT_EQ(test, ib_cm_listen(fake_new_id(&fake->b), param.service_id), 0);
	send_req_with(fake, param);
	receive_req(fake);
}

static int take_request(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct xarray *taken = id->context;

	return xa_err(xa_store(taken, event->param.req_rcvd.remote_qpn, id, GFP_KERNEL));
}

/* Returns how many of @count new requests from @slid the listener has taken. */
static unsigned int offer(struct fake *fake, const struct fake_packet *model, u16 slid,
			  unsigned int count, u32 *serial)
{
	struct cm_conn *listener = to_cm_conn(fake->listener);
	unsigned int before = listener->half_open_count;

	while (count--) {
		struct fake_packet *packet = fake_copy(fake, model);
		struct cm_msg msg;

		cm_decode(&msg, &packet->mad);
		msg.private_data = cm_bytes(NULL, 0);
		msg.sender_id = ++*serial;
		msg.req.end.qpn = *serial;
		msg.req.end.ca_guid = *serial;
		msg.req.primary.sender_lid = *serial;
		cm_encode(&msg, &packet->mad);
		packet->wc.slid = slid;
		fake_hand_over(packet);
	}
	flush_work(&fake->b.dev->worker);
	return listener->half_open_count - before;
}

static void flood_from_one_sender_leaves_room_for_others(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct fake_packet *req;
	struct ib_cm_id *id;
	unsigned long index;
	struct xarray taken;
	u32 serial = 0;

	xa_init(&taken);
	fake->listener->cm_handler = take_request;
	fake->listener->context = &taken;
	fake->b.send_err = -ENOMEM;
	send_req(fake);
	req = fake_take(fake, CM_REQ);

	KUNIT_EXPECT_EQ(test, offer(fake, req, 20, 1100, &serial), 1024 + 16);
	KUNIT_EXPECT_EQ(test, offer(fake, req, 21, 20, &serial), 16);
	/* A handshake that ends gives its place back, and to its own sender only. */
	ib_destroy_cm_id(xa_erase(&taken, 1101));
	KUNIT_EXPECT_EQ(test, offer(fake, req, 20, 2, &serial), 0);
	KUNIT_EXPECT_EQ(test, offer(fake, req, 21, 2, &serial), 1);

	xa_for_each(&taken, index, id)
		ib_destroy_cm_id(id);
	KUNIT_EXPECT_TRUE(test, RB_EMPTY_ROOT(&to_cm_conn(fake->listener)->shares));
	xa_destroy(&taken);
	kfree(req);
}

static void peers_cannot_add_to_a_port_that_is_backed_up(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_req_param param = req_param(fake);
	struct cm_port *port = &fake->b.dev->ports[0];
	struct ib_cm_id *waiting;
	struct fake_packet *req;

	send_req(fake);
	req = fake_copy(fake, list_first_entry(&fake->wire, typeof(*req), node));
	accept_req(fake);
	fake_lose(fake, CM_RTU);

	/* A repeated request, a new one, and one for a service that nobody offers. */
	atomic_set(&port->unsent, 4096);
	fake_deliver(fake_copy(fake, req));
	param.qp_num = A_QPN + 1;
	waiting = send_req_with(fake, param);
	fake_pass(fake, CM_REQ);
	param.qp_num = A_QPN + 2;
	param.service_id = cpu_to_be64(0x4321);
	send_req_with(fake, param);
	fake_pass(fake, CM_REQ);
	KUNIT_EXPECT_TRUE(test, list_empty(&fake->wire));
	KUNIT_EXPECT_EQ(test, port->drops[CM_DROP_OVERLOAD], 2);

	atomic_dec(&port->unsent);
	fake_deliver(req);
	fake_lose(fake, CM_REP);
	fake_expire(fake, waiting);
	receive_req(fake);
}

static void silent_neighbour_holds_nobody_up(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct cm_device *dev = fake->b.dev;
	struct fake_packet *req, *rtu;

	dev->ports[0].roce = true;
	send_req(fake);
	req = fake_copy(fake, list_first_entry(&fake->wire, typeof(*req), node));
	accept_req(fake);
	rtu = fake_take(fake, CM_RTU);
	KUNIT_EXPECT_EQ(test, counted(&fake->b, CM_RX, CM_REQ), 1);

	/* Another CA's request. */
	req->mad.data[16] ^= 1;
	req->wc.slid = FAKE_SILENT_LID;
	for (int i = 0; i < CM_CROWDED_LOOKUPS; i++)
		fake_hand_over(fake_copy(fake, req));
	fake_hand_over(req);
	fake_hand_over(rtu);
	flush_work(&dev->worker);
	expect_event(&fake->b, IB_CM_RTU_RECEIVED);

	complete_all(&fake->give_up);
	flush_workqueue(dev->lookup_queue);
	KUNIT_EXPECT_EQ(test, dev->ports[0].drops[CM_DROP_OVERLOAD], 1);
	KUNIT_EXPECT_EQ(test, dev->ports[0].drops[CM_DROP_UNROUTABLE], CM_CROWDED_LOOKUPS);
}

/* Returns how many of @count copies of @req, from a GID that is silent, get a lookup. */
static unsigned int offer_silently(struct fake *fake, const struct fake_packet *req, u8 guid,
				   unsigned int count)
{
	struct cm_device *dev = fake->b.dev;
	unsigned int before = dev->lookups;

	while (count--) {
		struct fake_packet *packet = fake_copy(fake, req);

		packet->wc.slid = FAKE_SILENT_LID;
		packet->wc.wc_flags = IB_WC_GRH;
		packet->grh.sgid.global.subnet_prefix = cpu_to_be64(0xfe80ULL << 48);
		packet->grh.sgid.global.interface_id = cpu_to_be64(guid);
		fake_hand_over(packet);
	}
	flush_work(&dev->worker);
	return dev->lookups - before;
}

static void silent_senders_leave_lookups_for_others(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct cm_device *dev = fake->b.dev;
	struct fake_packet *req;
	unsigned int unseen;
	int err;

	dev->ports[0].roce = true;
	send_req(fake);
	req = fake_take(fake, CM_REQ);
	KUNIT_EXPECT_EQ(test, offer_silently(fake, req, 1, 1100), 1024);
	KUNIT_EXPECT_EQ(test, offer_silently(fake, req, 2, 20), 16);
	KUNIT_EXPECT_EQ(test, dev->ports[0].drops[CM_DROP_OVERLOAD], 76 + 4);

	/* A flush of the lookups would wait for the silent ones. */
	fake_hand_over(req);
	err = read_poll_timeout(READ_ONCE, unseen, unseen, USEC_PER_MSEC, 10 * USEC_PER_SEC,
				false, fake->b.unseen);
	KUNIT_EXPECT_EQ(test, err, 0);

	complete_all(&fake->give_up);
	flush_workqueue(dev->lookup_queue);
	flush_work(&dev->worker);
	expect_event(&fake->b, IB_CM_REQ_RECEIVED);
	KUNIT_EXPECT_EQ(test, dev->ports[0].drops[CM_DROP_UNROUTABLE], 1024 + 16);
	KUNIT_EXPECT_TRUE(test, list_empty(&dev->lines));
}

static void silent_senders_take_turns_with_others(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct cm_device *dev = fake->b.dev;
	struct fake_packet *req;
	unsigned int unseen;
	int err;

	dev->ports[0].roce = true;
	send_req(fake);
	req = fake_take(fake, CM_REQ);
	for (int guid = 1; guid <= CM_PARALLEL_LOOKUPS; guid++)
		offer_silently(fake, req, guid, 4);
	fake_hand_over(req);
	flush_work(&dev->worker);

	/* One search each ends, and no silent line is empty yet. */
	for (int i = 0; i < CM_PARALLEL_LOOKUPS; i++)
		complete(&fake->give_up);
	err = read_poll_timeout(READ_ONCE, unseen, unseen, USEC_PER_MSEC, 10 * USEC_PER_SEC,
				false, fake->b.unseen);
	KUNIT_EXPECT_EQ(test, err, 0);

	complete_all(&fake->give_up);
	drain_workqueue(dev->lookup_queue);
	flush_work(&dev->worker);
	expect_event(&fake->b, IB_CM_REQ_RECEIVED);
	KUNIT_EXPECT_TRUE(test, list_empty(&dev->lines));
}

static void answer_in_the_inbox_beats_the_timer(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_req_param param = req_param(fake);
	struct work_struct *worker = &fake->a.dev->worker;
	struct ib_cm_id *active;
	struct fake_packet *rep;

	param.max_cm_retries = 0;
	active = send_req_with(fake, param);
	KUNIT_ASSERT_EQ(test, send_rep(receive_req(fake)), 0);
	rep = fake_take(fake, CM_REP);

	disable_work_sync(worker);
	fake_hand_over(fake_copy(fake, rep));
	flush_delayed_work(&to_cm_conn(active)->timer);
	enable_work(worker);
	fake_deliver(rep);
	expect_event(&fake->a, IB_CM_REP_RECEIVED);
}

static void ids_survive_their_device(struct kunit *test)
{
	struct fake *fake = test->priv;

	send_req(fake);
	accept_req(fake);
	cm_device_stop(fake->b.dev);
	fake_pass(fake, CM_RTU);
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_create_cm_id(fake->b.ibdev, fake_handler, NULL)),
			-ENODEV);
}

/* Plays a consumer that accepts everything. */
static void answer_events(struct fake_end *end)
{
	if (end->unseen && end->event.event == IB_CM_REQ_RECEIVED)
		send_rep(end->id);
	else if (end->unseen && end->event.event == IB_CM_REP_RECEIVED)
		ib_send_cm_rtu(end->id, NULL, 0);
	end->unseen = 0;
}

static void mistreat_a_packet(struct fake *fake, struct rnd_state *rnd,
			      bool corrupt)
{
	struct fake_packet *packet = fake_take(fake, CM_NO_KIND);
	u32 dice = prandom_u32_state(rnd);

	switch (dice % 8) {
	case 0:
	case 1:
		kfree(packet);
		return;
	case 2:
		list_add_tail(&fake_copy(fake, packet)->node, &fake->wire);
		break;
	case 3:
		list_add_tail(&packet->node, &fake->wire);
		return;
	case 4:
		if (corrupt)
			((u8 *)&packet->mad)[(dice >> 8) % 128] ^= dice >> 24;
		break;
	}
	fake_deliver(packet);
}

static bool expire_a_timer(struct fake_end *end)
{
	for (int i = 0; i < FAKE_MAX_IDS; i++) {
		if (end->ids[i] && to_cm_conn(end->ids[i])->timing) {
			fake_expire(end->fake, end->ids[i]);
			return true;
		}
	}
	return false;
}

static struct ib_cm_id *connect_through_faults(struct fake *fake,
					       struct rnd_state *rnd, bool corrupt)
{
	struct ib_cm_req_param param = req_param(fake);
	struct ib_cm_id *active;

	param.max_cm_retries = 15;
	active = send_req_with(fake, param);
	for (;;) {
		answer_events(&fake->a);
		answer_events(&fake->b);
		if (!list_empty(&fake->wire))
			mistreat_a_packet(fake, rnd, corrupt);
		else if (!expire_a_timer(&fake->a) && !expire_a_timer(&fake->b))
			return active;
	}
}

static void loss_duplication_and_reordering(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct rnd_state rnd;

	prandom_seed_state(&rnd, 1);
	for (int round = 0; round < 100; round++) {
		struct ib_cm_id *active = connect_through_faults(fake, &rnd, false);
		struct ib_cm_id *passive = fake->b.id;

		KUNIT_ASSERT_EQ(test, active->state, IB_CM_ESTABLISHED);
		KUNIT_ASSERT_EQ(test, passive->state, IB_CM_ESTABLISHED);
		KUNIT_ASSERT_TRUE(test, active->remote_id == passive->local_id);
		KUNIT_ASSERT_EQ(test, kref_read(&fake->b.dev->kref), 3);
		start_afresh(fake);
	}
}

static void corruption_leaves_nothing_half_open(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct rnd_state rnd;

	prandom_seed_state(&rnd, 2);
	for (int round = 0; round < 200; round++) {
		connect_through_faults(fake, &rnd, true);
		start_afresh(fake);
		KUNIT_ASSERT_EQ(test, to_cm_conn(fake->listener)->half_open_count, 0);
		KUNIT_ASSERT_EQ(test, kref_read(&fake->b.dev->kref), 2);
	}
}

static struct kunit_case cm_strain_cases[] = {
	KUNIT_CASE(flood_leaves_room_for_a_handshake),
	KUNIT_CASE(half_open_requests_are_limited),
	KUNIT_CASE(flood_from_one_sender_leaves_room_for_others),
	KUNIT_CASE(peers_cannot_add_to_a_port_that_is_backed_up),
	KUNIT_CASE(silent_neighbour_holds_nobody_up),
	KUNIT_CASE(silent_senders_leave_lookups_for_others),
	KUNIT_CASE(silent_senders_take_turns_with_others),
	KUNIT_CASE(answer_in_the_inbox_beats_the_timer),
	KUNIT_CASE(ids_survive_their_device),
	KUNIT_CASE(loss_duplication_and_reordering),
	KUNIT_CASE(corruption_leaves_nothing_half_open),
	{}
};

static struct kunit_suite cm_strain_suite = {
	.name = "ib_cm-strain",
	.init = fake_init,
	.exit = fake_exit,
	.test_cases = cm_strain_cases,
};

kunit_test_suite(cm_strain_suite);
