// SPDX-License-Identifier: GPL-2.0
/* RC and UC when packets are lost, repeated or made up. */
#include "fabric/fault.h"
#include "fabric/link.h"
#include "tests/fake_card.h"

#define REQUESTS 200
#define SLOT 5000
#define COUNTER_ADDRESS (FAKE_MEMORY - 8)

static u64 word_at(const struct fake_card *card, u64 address)
{
	u64 word;

	memcpy(&word, card->memory + address, sizeof(word));
	return word;
}

static void post_random_request(struct pair p, u64 address)
{
	static const enum operation operations[] = {
		OP_SEND, OP_WRITE, OP_WRITE_IMMEDIATE, OP_READ, OP_FETCH_ADD, OP_LOCAL,
	};
	enum operation operation = operations[random_below(ARRAY_SIZE(operations))];

	if (operation == OP_FETCH_ADD)
		post_send(p.from, operation, address, COUNTER_ADDRESS, 8)->swap_add = 1;
	else if (operation == OP_LOCAL)
		post_send(p.from, operation, 0, 0, 0)->fence = random_below(2);
	else
		post_send(p.from, operation, address, address, random_below(SLOT));
	if (operation == OP_SEND || operation == OP_WRITE_IMMEDIATE)
		post_receive(p.to, address, SLOT);
}

/* Each request has a slot of its own, at the same address on both cards. */
static void check_exactly_once(double drop, double duplicate, u64 seed)
{
	struct pair p = fake_pair(QP_RC);
	u64 counter = word_at(p.b, COUNTER_ADDRESS);
	u32 local_operations = 0;

	fault_set(FAULT_DROP, drop, TRAFFIC_DATA, seed);
	fault_set(FAULT_DUPLICATE, duplicate, TRAFFIC_DATA, seed);
	for (u64 i = 0; i < REQUESTS; i++)
		post_random_request(p, i * SLOT);
	run_until(&p.from->sent_count, REQUESTS);

	for (u64 i = 0; i < REQUESTS; i++) {
		const struct completion *done = &p.from->sent[i];

		CHECK_EQ(done->status, STATUS_SUCCESS);
		CHECK_EQ(done->index, i);
		local_operations += done->operation == OP_LOCAL;
		if (done->operation == OP_FETCH_ADD)
			CHECK_EQ(word_at(p.a, i * SLOT), counter++);
		else
			CHECK(!memcmp(p.a->memory + i * SLOT, p.b->memory + i * SLOT,
				      done->length));
	}
	CHECK_EQ(word_at(p.b, COUNTER_ADDRESS), counter);
	CHECK_EQ(p.a->local_operations, local_operations);
	CHECK_EQ(p.to->received_count, p.to->receive_count);
	CHECK_EQ(!!counted(p.a, "retransmissions"), drop > 0);
	CHECK(counted(p.b, "duplicate_requests"));
}

TEST(rc_does_all_exactly_once_despite_loss)
{
	for (u64 seed = 0; seed < 8; seed++)
		check_exactly_once(5, 0, seed);
}

TEST(rc_does_all_exactly_once_despite_duplicates)
{
	check_exactly_once(0, 50, 1);
}

TEST(rc_does_all_exactly_once_despite_both)
{
	for (u64 seed = 0; seed < 8; seed++)
		check_exactly_once(5, 20, seed);
}

TEST(rc_does_all_exactly_once_despite_corruption_and_overtaking)
{
	fault_set(FAULT_CORRUPT, 3, TRAFFIC_DATA, 1);
	fault_set(FAULT_DELAY, 3, TRAFFIC_DATA, 1);
	fault_delay = MILLISECOND;
	check_exactly_once(1, 0, 1);
}

TEST(rc_resumes_long_transfers_where_they_broke)
{
	struct pair p = fake_pair(QP_RC);

	fault_set(FAULT_DROP, 3, TRAFFIC_ALL, 1);
	post_send(p.from, OP_READ, 0, 0, FAKE_MEMORY / 2);
	post_send(p.from, OP_WRITE, FAKE_MEMORY / 2, FAKE_MEMORY / 2, FAKE_MEMORY / 2);
	run_until(&p.from->sent_count, 2);
	CHECK_EQ(p.from->sent[1].status, STATUS_SUCCESS);
	CHECK(!memcmp(p.a->memory, p.b->memory, FAKE_MEMORY));
	CHECK(counted(p.a, "retransmissions") > 7);
	CHECK(counted(p.b, "sequence_naks_sent"));
}

TEST(rc_reports_an_entry_that_changed_before_its_retry)
{
	struct pair p = fake_pair(QP_RC);
	char text[200] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	fault_set(FAULT_DROP, 100, TRAFFIC_ALL, 1);
	post_send(p.from, OP_WRITE, 0, 0, 8);
	loop_turn(0);
	p.from->sends[0].operation = OP_SEND;
	run_until(&p.from->sent_count, 1);
	CHECK_EQ(p.from->sent[0].status, STATUS_LOCAL_OPERATION);
	violations_print(out);
	fclose(out);
	CHECK(strstr(text, "a send-entry-changed: "));
}

TEST(uc_delivers_whole_messages_or_none)
{
	struct pair p = fake_pair(QP_UC);

	fault_set(FAULT_DROP, 10, TRAFFIC_ALL, 1);
	for (u64 i = 0; i < REQUESTS; i++) {
		post_receive(p.to, i * SLOT, SLOT);
		post_send(p.from, OP_SEND_IMMEDIATE, i * SLOT, 0, SLOT)->immediate = i * SLOT;
	}
	run_until(&p.from->sent_count, REQUESTS);
	CHECK(p.to->received_count > REQUESTS / 3 && p.to->received_count < REQUESTS);
	for (u64 i = 0; i < p.to->received_count; i++) {
		CHECK_EQ(p.to->received[i].index, i);
		CHECK(!memcmp(p.b->memory + i * SLOT, p.a->memory + p.to->received[i].immediate,
			      SLOT));
	}
}

static void send_random_packet(struct pair p)
{
	static const u32 sizes[] = { 0, 8, 1024, 2048, 50000, UINT32_MAX };
	struct packet packet = {
		.dlid = 2,
		.pkey = PKEY_DEFAULT,
		.qpn = 2,
		.opcode = random_below(0x18),
		.ack_request = random_below(2),
		.rkey = KEY,
		.address = random_below(FAKE_MEMORY) & ~7,
		.dma_length = sizes[random_below(ARRAY_SIZE(sizes))],
		.syndrome = random_below(128),
		.payload = p.a->memory,
	};
	u32 traits = opcode_traits(packet.opcode);

	packet.psn = (traits & IS_RESPONSE ? FIRST_PSN : p.to->qp.expected_psn - 2) +
		     random_below(4);
	packet.payload_length = traits & HAS_PAYLOAD ? sizes[random_below(4)] : 0;
	link_send(p.a->port, &packet);
}

TEST(rc_completes_each_request_once_whatever_arrives)
{
	struct pair p = fake_pair(QP_RC);
	struct fake_qp *victim = p.to;

	qp_set_state(&p.from->qp, QP_RESET);
	for (int round = 0; round < 3000; round++) {
		qp_set_state(&victim->qp, QP_RESET);
		victim->qp.next_psn = FIRST_PSN;
		victim->qp.send_index = 0;
		victim->send_count = 0;
		victim->sent_count = 0;
		victim->receive_count = 0;
		victim->receives_taken = 0;
		victim->received_count = 0;
		qp_set_state(&victim->qp, QP_RTS);
		for (int i = 0; i < 3; i++) {
			post_send(victim, random_below(OP_RAW_PACKET), 0, 0, i == 1 ? 2048 : 8);
			post_receive(victim, 0, 3000);
		}
		for (int i = 0; i < 10; i++) {
			loop_turn(0);
			send_random_packet(p);
		}
		qp_set_state(&victim->qp, QP_ERROR);
		CHECK_EQ(victim->sent_count, 3);
		CHECK_EQ(victim->received_count, 3);
		for (u32 i = 0; i < 3; i++)
			CHECK(victim->sent[i].index == i && victim->received[i].index == i);
	}
}
