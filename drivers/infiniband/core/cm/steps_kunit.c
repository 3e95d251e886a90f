// SPDX-License-Identifier: GPL-2.0
#include "steps_kunit.h"

void expect_event(struct fake_end *end, enum ib_cm_event_type event)
{
	KUNIT_ASSERT_EQ_MSG(end->fake->test, end->unseen, 1, "event %d", event);
	KUNIT_ASSERT_EQ(end->fake->test, end->event.event, event);
	end->unseen = 0;
}

void expect_rejected(struct fake_end *end, enum ib_cm_rej_reason reason)
{
	fake_pass(end->fake, CM_REJ);
	expect_event(end, IB_CM_REJ_RECEIVED);
	KUNIT_EXPECT_EQ(end->fake->test, end->event.param.rej_rcvd.reason, reason);
}

unsigned long counted(struct fake_end *end, enum cm_tally tally, enum cm_kind kind)
{
	return end->dev->ports[0].messages[tally][kind];
}

struct ib_cm_req_param req_param(struct fake *fake)
{
	return (struct ib_cm_req_param){
		.primary_path = &fake->path,
		.service_id = FAKE_SERVICE,
		.qp_type = IB_QPT_RC,
		.qp_num = A_QPN,
		.starting_psn = 0xaaa,
		.responder_resources = 4,
		.initiator_depth = 8,
		.retry_count = 6,
		.rnr_retry_count = 5,
		.local_cm_response_timeout = 29,
		.remote_cm_response_timeout = 30,
		.max_cm_retries = RETRIES,
		.private_data = "req",
		.private_data_len = 4,
	};
}

struct ib_cm_id *send_req_with(struct fake *fake, struct ib_cm_req_param param)
{
	struct ib_cm_id *id = fake_new_id(&fake->a);

	KUNIT_ASSERT_EQ(fake->test, ib_send_cm_req(id, &param), 0);
	return id;
}

struct ib_cm_id *send_req(struct fake *fake)
{
	return send_req_with(fake, req_param(fake));
}

struct ib_cm_id *receive_req(struct fake *fake)
{
	fake_pass(fake, CM_REQ);
	expect_event(&fake->b, IB_CM_REQ_RECEIVED);
	return fake->b.id;
}

int send_rep(struct ib_cm_id *id)
{
	struct ib_cm_rep_param param = {
		.qp_num = B_QPN,
		.starting_psn = 0xbbb,
		.responder_resources = 3,
		.initiator_depth = 2,
		.rnr_retry_count = 7,
		.private_data = "rep",
		.private_data_len = 4,
	};

	return ib_send_cm_rep(id, &param);
}

/* Up to the point where a's RTU is on the wire. Returns b's ID. */
struct ib_cm_id *accept_req(struct fake *fake)
{
	struct ib_cm_id *passive = receive_req(fake);

	KUNIT_ASSERT_EQ(fake->test, send_rep(passive), 0);
	fake_pass(fake, CM_REP);
	expect_event(&fake->a, IB_CM_REP_RECEIVED);
	KUNIT_ASSERT_EQ(fake->test, ib_send_cm_rtu(fake->a.id, "rtu", 4), 0);
	return passive;
}

struct ib_cm_id *establish(struct fake *fake)
{
	struct ib_cm_id *passive = accept_req(fake);

	fake_pass(fake, CM_RTU);
	expect_event(&fake->b, IB_CM_RTU_RECEIVED);
	return passive;
}

void start_afresh(struct fake *fake)
{
	fake_destroy_all(&fake->a);
	fake_destroy_all(&fake->b);
	while (!list_empty(&fake->wire))
		fake_lose(fake, CM_NO_KIND);
}
