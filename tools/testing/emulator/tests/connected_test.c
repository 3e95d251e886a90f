// SPDX-License-Identifier: GPL-2.0
/* RC and UC on a link that loses nothing. */
#include <unistd.h>

#include "tests/fake_card.h"

static const u32 lengths[] = { 0, 1, 1023, 1024, 1025, 2048, 3000, 100000 };

static void check_sends_and_writes(enum qp_type type)
{
	struct pair p = fake_pair(type);

	for (u32 i = 0; i < ARRAY_SIZE(lengths); i++) {
		post_receive(p.to, 7, lengths[i]);
		post_receive(p.to, 0, 0);
		post_send(p.from, OP_SEND_IMMEDIATE, i, 0, lengths[i])->immediate = 0xabc;
		post_send(p.from, OP_WRITE_IMMEDIATE, i, 200001, lengths[i])->solicited = true;
		run_until(&p.from->sent_count, 2 * i + 2);

		CHECK_EQ(p.to->received_count, 2 * i + 2);
		for (u32 j = 2 * i; j < 2 * i + 2; j++) {
			CHECK_EQ(p.from->sent[j].status, STATUS_SUCCESS);
			CHECK_EQ(p.to->received[j].status, STATUS_SUCCESS);
			CHECK_EQ(p.to->received[j].length, lengths[i]);
			CHECK_EQ(p.to->received[j].operation, p.from->sends[j].operation);
			CHECK_EQ(p.to->received[j].immediate, p.from->sends[j].immediate);
			CHECK_EQ(p.to->received[j].solicited, j % 2);
		}
		CHECK(!memcmp(p.b->memory + 7, p.a->memory + i, lengths[i]));
		CHECK(!memcmp(p.b->memory + 200001, p.a->memory + i, lengths[i]));
	}
	CHECK_EQ(counted(p.a, "packets_sent"), 2 * (4 + 2 + 2 + 3 + 98));
}

TEST(rc_sends_and_writes_of_every_length)
{
	check_sends_and_writes(QP_RC);
}

TEST(uc_sends_and_writes_of_every_length)
{
	check_sends_and_writes(QP_UC);
}

TEST(rc_reads_of_every_length)
{
	struct pair p = fake_pair(QP_RC);

	for (u32 i = 0; i < ARRAY_SIZE(lengths); i++) {
		post_send(p.from, OP_READ, 5, i, lengths[i]);
		run_until(&p.from->sent_count, i + 1);
		CHECK_EQ(p.from->sent[i].status, STATUS_SUCCESS);
		CHECK(!memcmp(p.a->memory + 5, p.b->memory + i, lengths[i]));
	}
	CHECK_EQ(p.to->qp.expected_psn, p.from->qp.next_psn);
}

TEST(rc_atomics_return_the_old_value)
{
	const u64 start = 40, results[] = { 40, 42, 42 }, end = 7;
	struct pair p = fake_pair(QP_RC);

	memcpy(p.b->memory + 64, &start, 8);
	post_send(p.from, OP_FETCH_ADD, 0, 64, 8)->swap_add = 2;
	post_send(p.from, OP_COMPARE_SWAP, 8, 64, 8)->compare = 41;
	post_send(p.from, OP_COMPARE_SWAP, 16, 64, 8)->compare = 42;
	p.from->sends[2].swap_add = end;
	run_until(&p.from->sent_count, 3);
	CHECK(!memcmp(p.a->memory, results, sizeof(results)));
	CHECK(!memcmp(p.b->memory + 64, &end, 8));
}

TEST(rc_sends_inline_data_to_its_own_port)
{
	struct pair p = fake_pair(QP_RC);

	p.from->qp.attr.path.dlid = 1;
	post_receive(p.from, 0, 5);
	sg_add_inline(&post_send(p.from, OP_SEND, 0, 0, 0)->data, "hello", 5);
	run_until(&p.from->sent_count, 1);
	CHECK(!memcmp(p.a->memory, "hello", 5));
	CHECK_EQ(counted(p.b, "packets_received"), 0);
}

TEST(rc_completes_only_signaled_sends)
{
	struct pair p = fake_pair(QP_RC);

	for (int i = 0; i < 200; i++)
		post_send(p.from, OP_WRITE, 0, 0, 8)->signaled = i == 199;
	run_until(&p.from->sent_count, 1);
	CHECK_EQ(p.from->sent[0].index, 199);
}

TEST(rc_fetches_nothing_without_a_doorbell)
{
	struct pair p = fake_pair(QP_RC);

	post_send(p.from, OP_READ, 0, 0, 100000);
	loop_turn(0);
	p.from->sends[1] = p.from->sends[0];
	p.from->send_count++;
	settle();
	CHECK_EQ(p.from->sent_count, 1);
}

TEST(rc_fence_holds_a_write_until_the_read_is_done)
{
	struct pair p = fake_pair(QP_RC);

	post_send(p.from, OP_READ, 0, 0, 100000);
	post_send(p.from, OP_WRITE, 0, 200000, 100000)->fence = true;
	run_until(&p.from->sent_count, 2);
	CHECK(!memcmp(p.b->memory, p.b->memory + 200000, 100000));
}

TEST(rc_send_with_invalidate_closes_the_key)
{
	struct pair p = fake_pair(QP_RC);

	post_receive(p.to, 0, 2000);
	post_send(p.from, OP_SEND_INVALIDATE, 0, 0, 2000)->immediate = KEY;
	post_send(p.from, OP_WRITE, 0, 0, 1);
	run_until(&p.from->sent_count, 2);
	CHECK_EQ(p.to->received[0].operation, OP_SEND_INVALIDATE);
	CHECK_EQ(p.to->received[0].immediate, KEY);
	CHECK_EQ(p.from->sent[0].status, STATUS_SUCCESS);
	CHECK_EQ(p.from->sent[1].status, STATUS_REMOTE_ACCESS);
}

/* A good Read comes first and a good Write last: the one completes, the other is flushed. */
static void check_failure(struct pair p, enum status status)
{
	post_send(p.from, OP_WRITE, 0, 0, 1);
	run_until(&p.from->sent_count, 3);
	CHECK_EQ(p.from->sent[0].status, STATUS_SUCCESS);
	CHECK_EQ(p.from->sent[1].status, status);
	CHECK_EQ(p.from->sent[2].status, STATUS_FLUSHED);
	CHECK_EQ(p.from->qp.state, QP_ERROR);
}

static struct pair pair_with_a_read(void)
{
	struct pair p = fake_pair(QP_RC);

	post_send(p.from, OP_READ, 0, 0, 50000);
	return p;
}

TEST(rc_write_past_the_region_changes_nothing)
{
	struct pair p = pair_with_a_read();

	post_send(p.from, OP_WRITE, 60000, FAKE_MEMORY - 2000, 2001);
	check_failure(p, STATUS_REMOTE_ACCESS);
	CHECK(memcmp(p.b->memory + FAKE_MEMORY - 2000, p.a->memory + 60000, 8));
	CHECK_EQ(p.to->events[QP_EVENT_ACCESS_ERROR], 1);
	CHECK_EQ(p.to->qp.state, QP_ERROR);
}

TEST(rc_read_needs_a_remote_key)
{
	struct pair p = pair_with_a_read();

	post_send(p.from, OP_READ, 0, 0, 8)->rkey = KEY_LOCAL_ONLY;
	check_failure(p, STATUS_REMOTE_ACCESS);
}

TEST(rc_write_needs_the_qps_permission)
{
	struct pair p = pair_with_a_read();

	p.to->qp.attr.access = ACCESS_REMOTE_READ;
	post_send(p.from, OP_WRITE, 0, 0, 8);
	check_failure(p, STATUS_REMOTE_INVALID_REQUEST);
	CHECK_EQ(p.to->events[QP_EVENT_INVALID_REQUEST], 1);
}

TEST(rc_atomic_must_be_aligned)
{
	struct pair p = pair_with_a_read();

	post_send(p.from, OP_FETCH_ADD, 0, 4, 8);
	check_failure(p, STATUS_REMOTE_INVALID_REQUEST);
}

TEST(rc_reads_beyond_the_responders_resources_fail)
{
	struct pair p = pair_with_a_read();

	p.to->qp.attr.responder_resources = 1;
	post_send(p.from, OP_READ, 0, 0, 8);
	check_failure(p, STATUS_REMOTE_INVALID_REQUEST);
}

TEST(rc_send_longer_than_the_receive_fails_both_ends)
{
	struct pair p = pair_with_a_read();

	post_receive(p.to, 100000, 1500);
	post_receive(p.to, 100000, 1500);
	post_send(p.from, OP_SEND, 0, 0, 1501);
	check_failure(p, STATUS_REMOTE_INVALID_REQUEST);
	CHECK_EQ(p.to->received[0].status, STATUS_LOCAL_LENGTH);
	CHECK_EQ(p.to->received[1].status, STATUS_FLUSHED);
}

TEST(rc_receive_with_a_bad_key_fails_both_ends)
{
	struct pair p = pair_with_a_read();

	post_receive(p.to, FAKE_MEMORY, 8);
	post_send(p.from, OP_SEND, 0, 0, 8);
	check_failure(p, STATUS_REMOTE_OPERATION);
	CHECK_EQ(p.to->received[0].status, STATUS_LOCAL_PROTECTION);
}

TEST(rc_bad_local_key_fails_in_its_turn)
{
	struct pair p = pair_with_a_read();

	post_send(p.from, OP_WRITE, 0, 100000, 9000)->data.segments[1].key = 0;
	check_failure(p, STATUS_LOCAL_PROTECTION);
}

TEST(rc_gives_up_after_its_rnr_retries)
{
	struct pair p = pair_with_a_read();

	p.from->qp.attr.rnr_retry = 3;
	post_send(p.from, OP_SEND, 0, 0, 8);
	check_failure(p, STATUS_RNR_RETRY_EXCEEDED);
	CHECK_EQ(counted(p.b, "rnr_naks_sent"), 4);
}

TEST(rc_waits_for_a_receive_as_long_as_the_rnr_timer_says)
{
	struct pair p = fake_pair(QP_RC);
	u64 start = loop_now();

	p.to->qp.attr.min_rnr_timer = 17;
	post_send(p.from, OP_WRITE_IMMEDIATE, 0, 0, 3000);
	while (counted(p.b, "rnr_naks_sent") < 11)
		loop_turn(SECOND);
	CHECK(loop_now() - start >= 38400 * MICROSECOND);
	post_receive(p.to, 0, 0);
	run_until(&p.from->sent_count, 1);
	CHECK_EQ(p.from->sent[0].status, STATUS_SUCCESS);
	CHECK_EQ(p.to->received[0].length, 3000);
	CHECK(!memcmp(p.a->memory, p.b->memory, 3000));
}

TEST(rc_with_the_wrong_pkey_times_out)
{
	struct pair p = fake_pair(QP_RC);

	p.a->port->set.pkeys[0] = 0x8001;
	p.from->qp.attr.retry_count = 2;
	post_send(p.from, OP_WRITE, 0, 0, 8);
	run_until(&p.from->sent_count, 1);
	CHECK_EQ(p.from->sent[0].status, STATUS_RETRY_EXCEEDED);
	CHECK_EQ(p.b->port->set.pkey_violations, 3);
}

TEST(rc_does_not_time_out_on_a_starved_host)
{
	struct pair p = fake_pair(QP_RC);

	post_send(p.from, OP_READ, 0, 0, 200000);
	post_send(p.from, OP_WRITE, 300000, 300000, 200000);
	while (p.from->sent_count < 2) {
		usleep(1000);
		loop_turn(0);
	}
	CHECK_EQ(p.from->sent[1].status, STATUS_SUCCESS);
	CHECK_EQ(counted(p.a, "ack_timeouts"), 0);
}

TEST(rc_first_packet_in_rtr_is_an_event)
{
	struct pair p = fake_pair(QP_RC);

	qp_set_state(&p.to->qp, QP_RTR);
	post_send(p.from, OP_WRITE, 0, 0, 3000);
	run_until(&p.from->sent_count, 1);
	CHECK_EQ(p.to->events[QP_EVENT_ESTABLISHED], 1);
}

TEST(rc_drains_and_resumes)
{
	struct pair p = fake_pair(QP_RC);

	post_send(p.from, OP_WRITE, 0, 0, 100000);
	post_send(p.from, OP_WRITE, 0, 0, 8);
	loop_turn(0);
	p.from->qp.attr.notify_drained = true;
	qp_set_state(&p.from->qp, QP_SQD);
	CHECK(p.from->qp.draining);
	settle();
	CHECK_EQ(p.from->events[QP_EVENT_SQ_DRAINED], 1);
	CHECK_EQ(p.from->sent_count, 1);
	qp_set_state(&p.from->qp, QP_RTS);
	run_until(&p.from->sent_count, 2);
}

TEST(qp_in_error_flushes_what_is_posted_later)
{
	struct pair p = fake_pair(QP_RC);

	qp_fail_soon(&p.from->qp);
	run_until(&p.from->events[QP_EVENT_FATAL], 1);
	post_receive(p.from, 0, 8);
	run_until(&p.from->received_count, 1);
	post_send(p.from, OP_SEND, 0, 0, 8)->signaled = false;
	run_until(&p.from->sent_count, 1);
	CHECK_EQ(p.from->received[0].status, STATUS_FLUSHED);
	CHECK_EQ(p.from->sent[0].status, STATUS_FLUSHED);
}

TEST(qp_in_error_takes_no_more_from_an_srq)
{
	struct pair p = fake_pair(QP_RC);

	p.to->qp.attr.has_srq = true;
	post_receive(p.to, 0, 100000);
	post_receive(p.to, 0, 100000);
	post_send(p.from, OP_SEND, 0, 0, 100000);
	loop_turn(0);
	qp_set_state(&p.to->qp, QP_ERROR);
	CHECK_EQ(p.to->events[QP_EVENT_LAST_WQE], 1);
	run_until(&p.from->sent_count, 1);
	CHECK_EQ(p.to->received_count, 1);
	CHECK_EQ(p.to->receives_taken, 1);
}

TEST(qp_reset_drops_work_in_flight)
{
	struct pair p = fake_pair(QP_RC);

	settle();
	post_send(p.from, OP_READ, 0, 0, 200000);
	loop_turn(0);
	qp_set_state(&p.from->qp, QP_RESET);
	settle();
	CHECK_EQ(p.from->sent_count, 0);
	CHECK_EQ(counted(p.a, "packets_dropped"), 196);
}

TEST(uc_send_error_leaves_the_receive_queue_running)
{
	struct pair p = fake_pair(QP_UC);

	post_receive(p.from, 0, 8);
	post_send(p.from, OP_READ, 0, 0, 8);
	post_send(p.from, OP_SEND, 0, 0, 8);
	post_send(p.to, OP_SEND, 0, 0, 8);
	settle();
	CHECK_EQ(p.from->qp.state, QP_SQE);
	CHECK_EQ(p.from->sent[0].status, STATUS_LOCAL_OPERATION);
	CHECK_EQ(p.from->sent[1].status, STATUS_FLUSHED);
	CHECK_EQ(p.from->received[0].length, 8);
}

TEST(a_process_that_changes_a_posted_entry_gets_only_an_error)
{
	struct pair p = fake_pair(QP_RC);
	char text[200] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	p.from->qp.of_process = true;
	/* It finds no receive, and so is read again. */
	post_send(p.from, OP_SEND, 0, 0, 8);
	loop_turn(0);
	p.from->sends[0].operation = OP_WRITE;
	run_until(&p.from->sent_count, 1);
	CHECK_EQ(p.from->sent[0].status, STATUS_LOCAL_OPERATION);
	violations_print(out);
	fclose(out);
	CHECK(!*text);
}
