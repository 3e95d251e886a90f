// SPDX-License-Identifier: GPL-2.0
/* Each exchange, between two ends of the real CM. */
#include "steps_kunit.h"

static struct ib_qp_attr *qp_attr(struct kunit *test, struct ib_cm_id *id,
				  enum ib_qp_type type)
{
	struct ib_qp_attr *attr = kunit_kzalloc(test, sizeof(*attr), GFP_KERNEL);
	int mask;

	KUNIT_ASSERT_NOT_NULL(test, attr);
	for (enum ib_qp_state to = IB_QPS_INIT; to <= IB_QPS_RTS; to++) {
		attr->qp_state = to;
		KUNIT_ASSERT_EQ(test, ib_cm_init_qp_attr(id, attr, &mask), 0);
		KUNIT_EXPECT_TRUE(test, ib_modify_qp_is_ok(to - 1, to, type, mask));
	}
	return attr;
}

static void request_reaches_the_listener(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_req_event_param *req = &fake->b.event.param.req_rcvd;
	struct sa_path_rec *path = &fake->b.path;

	send_req(fake);
	KUNIT_EXPECT_PTR_EQ(test, receive_req(fake)->context, &fake->b);
	KUNIT_EXPECT_PTR_EQ(test, req->listen_id, fake->listener);
	KUNIT_EXPECT_STREQ(test, fake->b.private_data, "req");
	KUNIT_EXPECT_TRUE(test, req->remote_ca_guid == fake->a.dev->guid);
	KUNIT_EXPECT_EQ(test, req->remote_qpn, A_QPN);
	KUNIT_EXPECT_EQ(test, req->responder_resources, 8);
	KUNIT_EXPECT_EQ(test, req->initiator_depth, 4);
	KUNIT_EXPECT_EQ(test, (int)req->local_cm_response_timeout, 30);
	KUNIT_EXPECT_EQ(test, req->bth_pkey, FAKE_PKEY);
	KUNIT_EXPECT_EQ(test, req->port, 1);
	KUNIT_EXPECT_NULL(test, req->alternate_path);

	KUNIT_EXPECT_MEMEQ(test, &path->dgid, &fake->path.sgid, sizeof(path->dgid));
	KUNIT_EXPECT_EQ(test, be16_to_cpu(path->ib.dlid), fake->a.lid);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(path->ib.slid), fake->b.lid);
	KUNIT_EXPECT_EQ(test, path->sl, 2);
	KUNIT_EXPECT_EQ(test, path->rate, IB_RATE_40_GBPS);
	KUNIT_EXPECT_EQ(test, path->packet_life_time, 28);
}

static void both_qps_get_matching_attributes(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_id *active = send_req(fake), *passive = establish(fake);
	struct ib_qp_attr *a = qp_attr(test, active, IB_QPT_RC);
	struct ib_qp_attr *b = qp_attr(test, passive, IB_QPT_RC);

	KUNIT_EXPECT_STREQ(test, fake->a.private_data, "rep");
	KUNIT_EXPECT_STREQ(test, fake->b.private_data, "rtu");
	KUNIT_EXPECT_EQ(test, a->dest_qp_num, B_QPN);
	KUNIT_EXPECT_EQ(test, b->dest_qp_num, A_QPN);
	KUNIT_EXPECT_EQ(test, a->ah_attr.ib.dlid, fake->b.lid);
	KUNIT_EXPECT_EQ(test, b->ah_attr.ib.dlid, fake->a.lid);
	KUNIT_EXPECT_EQ(test, a->rq_psn, 0xaaa);
	KUNIT_EXPECT_EQ(test, b->sq_psn, 0xaaa);
	KUNIT_EXPECT_EQ(test, a->sq_psn, 0xbbb);
	KUNIT_EXPECT_EQ(test, b->rq_psn, 0xbbb);
	KUNIT_EXPECT_EQ(test, a->max_rd_atomic, 3);
	KUNIT_EXPECT_EQ(test, b->max_dest_rd_atomic, 3);
	KUNIT_EXPECT_EQ(test, b->max_rd_atomic, 2);
	KUNIT_EXPECT_EQ(test, a->max_dest_rd_atomic, 2);
	KUNIT_EXPECT_EQ(test, a->rnr_retry, 7);
	KUNIT_EXPECT_EQ(test, b->rnr_retry, 5);
	KUNIT_EXPECT_EQ(test, b->retry_cnt, 6);
	KUNIT_EXPECT_EQ(test, b->path_mtu, IB_MTU_2048);
	KUNIT_EXPECT_EQ(test, a->timeout, 29);
}

static void xrc_target_outlives_its_id(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_req_param param = req_param(fake);
	struct ib_cm_id *active, *passive;

	param.qp_type = IB_QPT_XRC_INI;
	active = send_req_with(fake, param);
	passive = establish(fake);
	KUNIT_EXPECT_EQ(test, qp_attr(test, active, IB_QPT_XRC_INI)->dest_qp_num, B_QPN);
	KUNIT_EXPECT_EQ(test, qp_attr(test, passive, IB_QPT_XRC_TGT)->dest_qp_num, A_QPN);
	fake_destroy(&fake->b, passive);
	KUNIT_EXPECT_TRUE(test, list_empty(&fake->wire));
}

static void alternate_path_takes_over(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_req_param param = req_param(fake);
	struct sa_path_rec alternate = fake->path;
	struct ib_cm_id *passive;

	alternate.ib.slid = cpu_to_be16(70);
	param.alternate_path = &alternate;
	param.qp_type = IB_QPT_UC;
	send_req_with(fake, param);
	passive = establish(fake);
	KUNIT_EXPECT_EQ(test, qp_attr(test, passive, IB_QPT_UC)->alt_ah_attr.ib.dlid, 70);

	KUNIT_EXPECT_EQ(test, ib_cm_notify(passive, IB_EVENT_PATH_MIG), 0);
	KUNIT_EXPECT_EQ(test, qp_attr(test, passive, IB_QPT_UC)->ah_attr.ib.dlid, 70);
	KUNIT_EXPECT_EQ(test, ib_cm_notify(passive, IB_EVENT_PATH_MIG), -EINVAL);
}

static void disconnect_and_time_wait(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_req_param param = req_param(fake);
	struct ib_cm_id *active = send_req(fake), *passive = establish(fake);

	KUNIT_ASSERT_EQ(test, ib_send_cm_dreq(active, "bye", 4), 0);
	fake_pass(fake, CM_DREQ);
	expect_event(&fake->b, IB_CM_DREQ_RECEIVED);
	KUNIT_EXPECT_STREQ(test, fake->b.private_data, "bye");
	KUNIT_ASSERT_EQ(test, ib_send_cm_drep(passive, "ok", 3), 0);

	fake_lose(fake, CM_DREP);
	fake_expire(fake, active);
	fake_pass(fake, CM_DREQ);
	fake_pass(fake, CM_DREP);
	expect_event(&fake->a, IB_CM_DREP_RECEIVED);
	KUNIT_EXPECT_STREQ(test, fake->a.private_data, "ok");

	KUNIT_EXPECT_EQ(test, ib_send_cm_req(active, &param), -EINVAL);
	fake_expire(fake, active);
	expect_event(&fake->a, IB_CM_TIMEWAIT_EXIT);

	/* b still remembers the ID, and then forgets it. */
	KUNIT_ASSERT_EQ(test, ib_send_cm_req(active, &param), 0);
	fake_pass(fake, CM_REQ);
	expect_rejected(&fake->a, IB_CM_REJ_STALE_CONN);
	fake_expire(fake, active);
	expect_event(&fake->a, IB_CM_TIMEWAIT_EXIT);
	fake_expire(fake, passive);
	expect_event(&fake->b, IB_CM_TIMEWAIT_EXIT);
	KUNIT_ASSERT_EQ(test, ib_send_cm_req(active, &param), 0);
	establish(fake);
}

static void both_ends_disconnect_at_once(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_id *active = send_req(fake), *passive = establish(fake);

	KUNIT_ASSERT_EQ(test, ib_send_cm_dreq(active, NULL, 0), 0);
	KUNIT_ASSERT_EQ(test, ib_send_cm_dreq(passive, NULL, 0), 0);
	fake_pass(fake, CM_DREQ);
	fake_pass(fake, CM_DREQ);
	expect_event(&fake->a, IB_CM_DREQ_RECEIVED);
	expect_event(&fake->b, IB_CM_DREQ_RECEIVED);
	KUNIT_ASSERT_EQ(test, ib_send_cm_drep(active, NULL, 0), 0);
	fake_pass(fake, CM_DREP);
	expect_event(&fake->b, IB_CM_DREP_RECEIVED);
	KUNIT_EXPECT_EQ(test, active->state, IB_CM_TIMEWAIT);
	KUNIT_EXPECT_EQ(test, passive->state, IB_CM_TIMEWAIT);
}

static void each_lost_message_is_sent_again(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_id *active = send_req(fake), *passive;

	fake_lose(fake, CM_REQ);
	fake_expire(fake, active);
	passive = receive_req(fake);

	KUNIT_ASSERT_EQ(test, send_rep(passive), 0);
	fake_lose(fake, CM_REP);
	fake_expire(fake, active);
	fake_pass(fake, CM_REQ);
	fake_pass(fake, CM_REP);
	expect_event(&fake->a, IB_CM_REP_RECEIVED);

	KUNIT_ASSERT_EQ(test, ib_send_cm_rtu(active, "rtu", 4), 0);
	fake_lose(fake, CM_RTU);
	fake_expire(fake, passive);
	fake_pass(fake, CM_REP);
	fake_pass(fake, CM_RTU);
	expect_event(&fake->b, IB_CM_RTU_RECEIVED);
	KUNIT_EXPECT_STREQ(test, fake->b.private_data, "rtu");

	KUNIT_EXPECT_EQ(test, counted(&fake->a, CM_TX, CM_REQ), 3);
	KUNIT_EXPECT_EQ(test, counted(&fake->a, CM_TX_RETRIES, CM_REQ), 2);
	KUNIT_EXPECT_EQ(test, counted(&fake->b, CM_RX, CM_REQ), 2);
	KUNIT_EXPECT_EQ(test, counted(&fake->b, CM_RX_DUPLICATES, CM_REQ), 1);
	KUNIT_EXPECT_EQ(test, counted(&fake->a, CM_RX_DUPLICATES, CM_REP), 1);
}

static void go_unanswered(struct fake_end *end, struct ib_cm_id *id,
			  enum cm_kind kind, enum ib_cm_event_type event)
{
	for (int try = 0; try <= RETRIES; try++) {
		fake_lose(end->fake, kind);
		fake_expire(end->fake, id);
	}
	expect_event(end, event);
	KUNIT_EXPECT_EQ(end->fake->test, end->event.param.send_status,
			IB_WC_RESP_TIMEOUT_ERR);
}

static void retries_run_out(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_id *id = send_req(fake);

	go_unanswered(&fake->a, id, CM_REQ, IB_CM_REQ_ERROR);

	send_req(fake);
	id = receive_req(fake);
	KUNIT_ASSERT_EQ(test, send_rep(id), 0);
	go_unanswered(&fake->b, id, CM_REP, IB_CM_REP_ERROR);

	send_req(fake);
	id = establish(fake);
	KUNIT_ASSERT_EQ(test, ib_send_cm_dreq(id, NULL, 0), 0);
	go_unanswered(&fake->b, id, CM_DREQ, IB_CM_DREQ_ERROR);
	KUNIT_EXPECT_EQ(test, id->state, IB_CM_TIMEWAIT);
}

static void mra_buys_time(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_id *active = send_req(fake), *passive = receive_req(fake);

	KUNIT_EXPECT_EQ(test, to_cm_conn(passive)->response_time,
			cm_jiffies(CM_MAX_PEER_TIME));
	KUNIT_ASSERT_EQ(test, ib_send_cm_mra(passive, IB_CM_MRA_FLAG_DELAY | 31,
					     "wait", 5), 0);
	KUNIT_EXPECT_TRUE(test, list_empty(&fake->wire));
	fake_expire(fake, active);
	fake_pass(fake, CM_REQ);
	fake_pass(fake, CM_MRA);
	expect_event(&fake->a, IB_CM_MRA_RECEIVED);
	KUNIT_EXPECT_STREQ(test, fake->a.private_data, "wait");
	KUNIT_EXPECT_EQ(test, to_cm_conn(active)->retry_interval,
			2 * cm_jiffies(CM_MAX_PEER_TIME));

	KUNIT_ASSERT_EQ(test, send_rep(passive), 0);
	fake_pass(fake, CM_REP);
	expect_event(&fake->a, IB_CM_REP_RECEIVED);
	KUNIT_ASSERT_EQ(test, ib_send_cm_mra(active, 30, NULL, 0), 0);
	fake_pass(fake, CM_MRA);
	expect_event(&fake->b, IB_CM_MRA_RECEIVED);
	KUNIT_EXPECT_EQ(test, passive->state, IB_CM_MRA_REP_RCVD);
}

static void data_stands_in_for_a_lost_rtu(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_id *active = send_req(fake), *passive = accept_req(fake);

	KUNIT_EXPECT_EQ(test, ib_cm_notify(passive, IB_EVENT_COMM_EST), 0);
	flush_work(&fake->b.dev->worker);
	expect_event(&fake->b, IB_CM_USER_ESTABLISHED);
	KUNIT_EXPECT_FALSE(test, to_cm_conn(passive)->timing);
	KUNIT_EXPECT_EQ(test, ib_cm_notify(active, IB_EVENT_COMM_EST), -EISCONN);

	fake_pass(fake, CM_RTU);
	KUNIT_EXPECT_EQ(test, counted(&fake->b, CM_RX_DUPLICATES, CM_RTU), 1);
}

static void stale_connection_is_ended(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_id *active = send_req(fake), *stale = establish(fake);

	/* a forgets the connection, and offers the same QP again. */
	fake_destroy(&fake->a, active);
	fake_lose(fake, CM_DREQ);
	send_req(fake);
	fake_pass(fake, CM_REQ);
	fake_pass(fake, CM_DREQ);
	expect_rejected(&fake->a, IB_CM_REJ_STALE_CONN);
	fake_pass(fake, CM_DREP);
	expect_event(&fake->b, IB_CM_DREP_RECEIVED);
	KUNIT_EXPECT_PTR_EQ(test, fake->b.id, stale);

	send_req(fake);
	establish(fake);
}

static void stale_reply_is_rejected(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_req_param param = req_param(fake);
	struct ib_cm_id *stale = send_req(fake);

	fake_destroy(&fake->b, establish(fake));
	fake_lose(fake, CM_DREQ);
	param.qp_num = A_QPN + 1;
	send_req_with(fake, param);
	KUNIT_ASSERT_EQ(test, send_rep(receive_req(fake)), 0);
	fake_pass(fake, CM_REP);
	fake_lose(fake, CM_DREQ);
	expect_rejected(&fake->b, IB_CM_REJ_STALE_CONN);
	KUNIT_EXPECT_EQ(test, stale->state, IB_CM_DREQ_SENT);
}

static void rejections(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_req_param param = req_param(fake);

	send_req(fake);
	KUNIT_ASSERT_EQ(test, ib_send_cm_rej(receive_req(fake), IB_CM_REJ_NO_QP,
					     "why", 4, "no", 3), 0);
	expect_rejected(&fake->a, IB_CM_REJ_NO_QP);
	KUNIT_EXPECT_EQ(test, fake->a.event.param.rej_rcvd.ari_length, 4);
	KUNIT_EXPECT_STREQ(test, fake->a.private_data, "no");

	param.service_id = cpu_to_be64(0x4321);
	send_req_with(fake, param);
	fake_pass(fake, CM_REQ);
	expect_rejected(&fake->a, IB_CM_REJ_INVALID_SERVICE_ID);

	fake->path.dgid.raw[15] = 0x55;
	send_req(fake);
	fake_pass(fake, CM_REQ);
	expect_rejected(&fake->a, IB_CM_REJ_INVALID_GID);

	fake->path.mtu = 0;
	send_req(fake);
	fake_pass(fake, CM_REQ);
	expect_rejected(&fake->a, IB_CM_REJ_INVALID_MTU);
}

static void handler_error_destroys_the_id(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_id *active = send_req(fake);

	fake->b.verdict = -ENOMEM;
	receive_req(fake);
	KUNIT_EXPECT_TRUE(test, list_empty(&fake->wire));

	fake->b.verdict = -EINVAL;
	fake_expire(fake, active);
	receive_req(fake);
	fake->a.verdict = 1;
	expect_rejected(&fake->a, IB_CM_REJ_CONSUMER_DEFINED);
	KUNIT_EXPECT_TRUE(test, RB_EMPTY_ROOT(&fake->a.dev->ids));
}

static void destroying_an_id_tells_the_peer(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_id *active = send_req(fake), *passive = receive_req(fake);

	fake_destroy(&fake->a, active);
	expect_rejected(&fake->b, IB_CM_REJ_TIMEOUT);

	/* If that REJ is lost, the REP draws another. */
	active = send_req(fake);
	passive = receive_req(fake);
	fake_destroy(&fake->a, active);
	fake_lose(fake, CM_REJ);
	KUNIT_ASSERT_EQ(test, send_rep(passive), 0);
	fake_pass(fake, CM_REP);
	expect_rejected(&fake->b, IB_CM_REJ_INVALID_COMM_ID);

	active = send_req(fake);
	passive = establish(fake);
	fake_destroy(&fake->a, active);
	fake_pass(fake, CM_DREQ);
	expect_event(&fake->b, IB_CM_DREQ_RECEIVED);
	fake_destroy(&fake->b, passive);
	fake_pass(fake, CM_DREP);
}

static void failed_sends(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_req_param param = req_param(fake);
	struct ib_cm_id *id = fake_new_id(&fake->a);
	static const u8 long_data[IB_CM_DREQ_PRIVATE_DATA_SIZE + 1];

	fake->a.send_err = -ENOMEM;
	KUNIT_EXPECT_EQ(test, ib_send_cm_req(id, &param), -ENOMEM);
	fake->a.send_err = 0;
	KUNIT_ASSERT_EQ(test, ib_send_cm_req(id, &param), 0);
	establish(fake);

	KUNIT_EXPECT_EQ(test, ib_send_cm_dreq(id, long_data, sizeof(long_data)), -EINVAL);
	KUNIT_EXPECT_EQ(test, id->state, IB_CM_ESTABLISHED);
	fake->a.send_err = -ENOMEM;
	KUNIT_EXPECT_EQ(test, ib_send_cm_dreq(id, NULL, 0), -ENOMEM);
	KUNIT_EXPECT_EQ(test, id->state, IB_CM_TIMEWAIT);
}

static void listeners_are_shared_or_refused(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_device *ibdev = fake->b.ibdev;
	struct ib_cm_id *id = fake_new_id(&fake->b), *shared;
	struct ib_cm_req_param param = req_param(fake);

	KUNIT_EXPECT_EQ(test, ib_cm_listen(id, FAKE_SERVICE), -EBUSY);
	KUNIT_EXPECT_EQ(test, ib_cm_listen(id, IB_CM_ASSIGN_SERVICE_ID | FAKE_SERVICE),
			-EINVAL);
	KUNIT_EXPECT_EQ(test, ib_cm_listen(id, IB_CM_ASSIGN_SERVICE_ID), 0);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(id->service_id) >> 56, 2);
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_cm_insert_listen(ibdev, fake_handler, FAKE_SERVICE)),
			-EINVAL);

	param.service_id = cpu_to_be64(0x4321);
	shared = ib_cm_insert_listen(ibdev, fake_handler, param.service_id);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, shared);
	KUNIT_ASSERT_PTR_EQ(test, ib_cm_insert_listen(ibdev, fake_handler, param.service_id),
			    shared);
	ib_destroy_cm_id(shared);
	send_req_with(fake, param);
	receive_req(fake);
	ib_destroy_cm_id(shared);
}

static void service_id_resolution(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_sidr_rep_event_param *got = &fake->a.event.param.sidr_rep_rcvd;
	struct ib_cm_sidr_rep_param rep = { .qp_num = B_QPN, .qkey = 0x77 };
	struct ib_cm_id *id = fake_new_id(&fake->a);
	struct ib_cm_sidr_req_param req = {
		.path = &fake->path,
		.service_id = FAKE_SERVICE,
		.timeout_ms = 3600 * MSEC_PER_SEC,
		.max_cm_retries = RETRIES,
	};

	KUNIT_ASSERT_EQ(test, ib_send_cm_sidr_req(id, &req), 0);
	fake_expire(fake, id);
	fake_pass(fake, CM_SIDR_REQ);
	fake_pass(fake, CM_SIDR_REQ);
	expect_event(&fake->b, IB_CM_SIDR_REQ_RECEIVED);
	KUNIT_ASSERT_EQ(test, ib_send_cm_sidr_rep(fake->b.id, &rep), 0);
	fake_pass(fake, CM_SIDR_REP);
	expect_event(&fake->a, IB_CM_SIDR_REP_RECEIVED);
	KUNIT_EXPECT_EQ(test, got->status, IB_SIDR_SUCCESS);
	KUNIT_EXPECT_EQ(test, got->qpn, B_QPN);
	KUNIT_EXPECT_EQ(test, got->qkey, 0x77);

	req.service_id = cpu_to_be64(0x4321);
	KUNIT_ASSERT_EQ(test, ib_send_cm_sidr_req(id, &req), 0);
	fake_pass(fake, CM_SIDR_REQ);
	fake_pass(fake, CM_SIDR_REP);
	expect_event(&fake->a, IB_CM_SIDR_REP_RECEIVED);
	KUNIT_EXPECT_EQ(test, got->status, IB_SIDR_UNSUPPORTED);

	KUNIT_ASSERT_EQ(test, ib_send_cm_sidr_req(id, &req), 0);
	go_unanswered(&fake->a, id, CM_SIDR_REQ, IB_CM_SIDR_REQ_ERROR);
}

static void lap_is_declined(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cm_id *active = send_req(fake), *passive = accept_req(fake);
	struct fake_packet *rtu = fake_take(fake, CM_RTU);
	struct fake_packet *lap = fake_copy(fake, rtu), *apr;
	struct cm_msg msg;

	fake_deliver(rtu);
	expect_event(&fake->b, IB_CM_RTU_RECEIVED);
	lap->mad.mad_hdr.attr_id = CM_LAP_ATTR_ID;
	fake_deliver(lap);
	apr = fake_take(fake, CM_APR);
	cm_decode(&msg, &apr->mad);
	KUNIT_EXPECT_EQ(test, msg.apr.status, IB_CM_APR_UNSUPPORTED);
	KUNIT_EXPECT_EQ(test, msg.receiver_id, be32_to_cpu(active->local_id));
	fake_deliver(apr);
	KUNIT_EXPECT_EQ(test, passive->state, IB_CM_ESTABLISHED);
}

static struct kunit_case cm_protocol_cases[] = {
	KUNIT_CASE(request_reaches_the_listener),
	KUNIT_CASE(both_qps_get_matching_attributes),
	KUNIT_CASE(xrc_target_outlives_its_id),
	KUNIT_CASE(alternate_path_takes_over),
	KUNIT_CASE(disconnect_and_time_wait),
	KUNIT_CASE(both_ends_disconnect_at_once),
	KUNIT_CASE(each_lost_message_is_sent_again),
	KUNIT_CASE(retries_run_out),
	KUNIT_CASE(mra_buys_time),
	KUNIT_CASE(data_stands_in_for_a_lost_rtu),
	KUNIT_CASE(stale_connection_is_ended),
	KUNIT_CASE(stale_reply_is_rejected),
	KUNIT_CASE(rejections),
	KUNIT_CASE(handler_error_destroys_the_id),
	KUNIT_CASE(destroying_an_id_tells_the_peer),
	KUNIT_CASE(failed_sends),
	KUNIT_CASE(listeners_are_shared_or_refused),
	KUNIT_CASE(service_id_resolution),
	KUNIT_CASE(lap_is_declined),
	{}
};

static struct kunit_suite cm_protocol_suite = {
	.name = "ib_cm-protocol",
	.init = fake_init,
	.exit = fake_exit,
	.test_cases = cm_protocol_cases,
};

kunit_test_suite(cm_protocol_suite);
