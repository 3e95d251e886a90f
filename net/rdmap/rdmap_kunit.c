// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/prandom.h>

#include "rig_kunit.h"

/* RFC 7306's definition: a carry ripples up, but not out of a bit that is set in the mask. */
static u64 add_bit_by_bit(u64 value, u64 data, u64 mask)
{
	u64 result = 0, carry = 0;

	for (int bit = 0; bit < 64; bit++) {
		u64 sum = (value >> bit & 1) + (data >> bit & 1) + carry;

		result |= (sum & 1) << bit;
		carry = mask >> bit & 1 ? 0 : sum >> 1;
	}
	return result;
}

static void the_fast_add_equals_the_slow_one(struct kunit *test)
{
	struct rnd_state random;
	u64 word[4];

	prandom_seed_state(&random, 7306);
	for (int i = 0; i < 3000; i++) {
		struct rdmap_atomic add = {};
		u64 mask;

		prandom_bytes_state(&random, word, sizeof(word));
		mask = i % 3 ? word[2] & (i % 3 == 1 ? word[3] : U64_MAX) : BIT_ULL(i % 64) >> 1;
		add.data = cpu_to_be64(word[1]);
		add.mask = cpu_to_be64(mask);
		KUNIT_ASSERT_EQ(test, rdmap_atomic_apply(&add, word[0]),
				add_bit_by_bit(word[0], word[1], mask));
	}
}

static void masks_reach_the_target(struct kunit *test)
{
	static const struct {
		bool add;
		u64 compare_add, compare_add_mask, swap, swap_mask, after;
	} rows[] = {
		{ true, 0x789a, 0x0808, 0, 0, 0x13679 },
		{ false, 0x11ef, 0x00ff, 0x1234, 0xf00f, 0x1de4 },
		{ false, 0x11ef, 0x04ff, 0x1234, 0xf00f, 0xcdef },
		{ false, 7, 0, 0x1234, U64_MAX, 0x1234 },
	};
	struct rig *rig = test->priv;

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		struct ib_atomic_wr wr = {
			.wr.opcode = rows[i].add ? IB_WR_MASKED_ATOMIC_FETCH_AND_ADD :
						   IB_WR_MASKED_ATOMIC_CMP_AND_SWP,
			.remote_addr = IOVA + 8,
			.rkey = rig->fast->rkey,
			.compare_add = rows[i].compare_add,
			.compare_add_mask = rows[i].compare_add_mask,
			.swap = rows[i].swap,
			.swap_mask = rows[i].swap_mask,
		};
		struct ib_wc wc;

		rig->target[1] = 0xcdef;
		rig->local[0] = 0;
		post(test, &rig->requester, &wr.wr, 8);
		round_trip(rig);
		wc = completion(test, &rig->requester,
				rows[i].add ? IB_WC_MASKED_FETCH_ADD : IB_WC_MASKED_COMP_SWAP);
		KUNIT_EXPECT_EQ(test, wc.status, IB_WC_SUCCESS);
		KUNIT_EXPECT_EQ(test, rig->local[0], 0xcdef);
		KUNIT_EXPECT_EQ(test, rig->target[1], rows[i].after);
	}
}

#define ATOMIC_HEADER "\x41\x4a\0\0\0\0\0\0\0\1\0\0\0\1\0\0\0\0"

static void an_unaligned_atomic_is_terminated(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_atomic_wr wr = {
		.wr.opcode = IB_WR_MASKED_ATOMIC_FETCH_AND_ADD,
		.remote_addr = IOVA + 4,
		.rkey = rig->fast->rkey,
		.compare_add = 0x789a,
		.compare_add_mask = 0x0808,
	};
	struct ib_wc wc;

	post(test, &rig->requester, &wr.wr, 8);
	carry(rig, &rig->requester, &rig->responder);
	EXPECT_BYTES(test, rig->wire, 28, "\0\x46" ATOMIC_HEADER "\0\0\0\0\0\0\0\0");
	EXPECT_BYTES(test, rig->wire + 32, rig->wire_len - 32,
		     "\0\0\0\0\0\1\0\4\0\0\0\0\0\0\x78\x9a\0\0\0\0\0\0\x08\x08"
		     "\0\0\0\0\0\0\0\0\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\0");

	carry(rig, &rig->responder, &rig->requester);
	EXPECT_BYTES(test, rig->wire, rig->wire_len,
		     "\0\x2a\x41\x47\0\0\0\0\0\0\0\2\0\0\0\1\0\0\0\0"
		     "\2\7\xc0\0\0\x46" ATOMIC_HEADER "\0\0\0\0");
	KUNIT_EXPECT_NULL(test, memchr_inv(rig->target, 0, REGION_LEN));

	rdmap_stream_destroy(rig->requester.stream);
	rig->requester.stream = NULL;
	rdmap_sq_flush(&rig->requester.qp);
	wc = completion(test, &rig->requester, IB_WC_MASKED_FETCH_ADD);
	KUNIT_EXPECT_EQ(test, wc.status, IB_WC_REM_INV_REQ_ERR);
	KUNIT_EXPECT_EQ(test, wc.vendor_err, 0x0207);
}

static void a_write_with_immediate_completes_once_placed(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_wc wc;

	memset(rig->local, 0x5a, REGION_LEN);
	mpa_tx_set_mss(&rig->requester.stream->tx.mpa, 1448);
	post_recv(test, rig);
	post_rdma(test, IB_WR_RDMA_WRITE_WITH_IMM, REGION_LEN, IB_SEND_SOLICITED);
	carry(rig, &rig->requester, &rig->responder);
	EXPECT_BYTES(test, rig->wire + rig->wire_len - 32, 32,
		     "\0\x1a\x41\x49\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\0\1\2\3\4\0\0\0\0\0\0\0\0");
	wc = completion(test, &rig->responder, IB_WC_RECV_RDMA_WITH_IMM);
	KUNIT_EXPECT_EQ(test, wc.byte_len, REGION_LEN);
	KUNIT_EXPECT_EQ(test, ntohl(wc.ex.imm_data), 0x01020304);
	KUNIT_EXPECT_NULL(test, memchr_inv(rig->target, 0x5a, REGION_LEN));
}

static void requests_keep_to_the_ord_and_the_fence(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_wc wc[8];

	for (int i = 0; i < DEPTH + 1; i++)
		post_rdma(test, IB_WR_RDMA_READ, 8, 0);
	post_rdma(test, IB_WR_RDMA_WRITE, 8, IB_SEND_FENCE);
	round_trip(rig);
	KUNIT_EXPECT_EQ(test, rdmap_poll_cq(&rig->requester.cq.ibcq, 8, wc), DEPTH);
	carry(rig, &rig->requester, &rig->responder);
	KUNIT_EXPECT_EQ(test, rig->wire_len, 52);
	carry(rig, &rig->responder, &rig->requester);
	round_trip(rig);
	completion(test, &rig->requester, IB_WC_RDMA_READ);
	completion(test, &rig->requester, IB_WC_RDMA_WRITE);
}

static void requests_beyond_the_ird_are_terminated(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->requester.stream->terms.ord++;
	for (int i = 0; i < DEPTH + 1; i++)
		post_rdma(test, IB_WR_RDMA_READ, 8, 0);
	round_trip(rig);
	KUNIT_EXPECT_EQ(test, rig->requester.stream->fault, FAULT(0x1202));
}

static void an_invalidated_stag_stays_dead(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_send_wr send = {
		.opcode = IB_WR_SEND_WITH_INV, .ex.invalidate_rkey = rig->fast->rkey,
	};
	struct rdmap_range range = { rig->pd, rig->fast->rkey, 8, IOVA, IB_ACCESS_REMOTE_WRITE };

	KUNIT_EXPECT_EQ(test, rdmap_region_check(&range), 0);
	post_recv(test, rig);
	post(test, &rig->requester, &send, 0);
	round_trip(rig);
	completion(test, &rig->requester, IB_WC_SEND);
	KUNIT_EXPECT_EQ(test, completion(test, &rig->responder, IB_WC_RECV).ex.invalidate_rkey,
			range.stag);
	KUNIT_EXPECT_EQ(test, rdmap_region_check(&range), FAULT_STAG);

	register_target(test, rig, REGION_LEN);
	KUNIT_EXPECT_EQ(test, rdmap_region_check(&range), FAULT_STAG);
	range.stag = rig->fast->rkey;
	KUNIT_EXPECT_EQ(test, rdmap_region_check(&range), 0);
	KUNIT_EXPECT_EQ(test, rdmap_region_register(&rig->responder.qp.ibqp, range.stag, 0),
			FAULT_STAG);
}

static void only_its_own_peer_invalidates_a_fast_region(struct kunit *test)
{
	struct rig *rig = test->priv;
	u32 stag = rig->fast->rkey;

	KUNIT_EXPECT_EQ(test, rdmap_region_invalidate(&rig->requester.qp.ibqp, stag, true),
			FAULT_INVALIDATE);
	KUNIT_EXPECT_EQ(test, rdmap_region_invalidate(&rig->responder.qp.ibqp, stag, true), 0);
}

static void no_user_connects_anothers_qp(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct cred *user = prepare_creds();
	const struct cred *root;

	KUNIT_ASSERT_NOT_NULL(test, user);
	user->euid = KUIDT_INIT(1000);
	user->cap_effective = CAP_EMPTY_SET;
	rig->requester.qp.creator = user->euid;
	root = override_creds(user);
	KUNIT_EXPECT_TRUE(test, rdmap_qp_is_callers(&rig->requester.qp));
	KUNIT_EXPECT_FALSE(test, rdmap_qp_is_callers(&rig->responder.qp));
	revert_creds(root);
	put_cred(user);
	KUNIT_EXPECT_TRUE(test, rdmap_qp_is_callers(&rig->requester.qp));
}

static void no_peer_can_use_the_kernels_own_key(struct kunit *test)
{
	struct rig *rig = test->priv;
	const struct rdmap_range range = {
		rig->pd, rig->dma->lkey, 8, (uintptr_t)rig->target, IB_ACCESS_REMOTE_READ,
	};

	KUNIT_EXPECT_EQ(test, rdmap_region_check(&range), FAULT_RIGHTS);
	KUNIT_EXPECT_EQ(test, rdmap_region_invalidate(&rig->responder.qp.ibqp, range.stag, true),
			FAULT_INVALIDATE);
	KUNIT_EXPECT_EQ(test, PTR_ERR(rdmap_get_dma_mr(rig->pd, ALL_RIGHTS)), -EOPNOTSUPP);
}

static void count_wakeup(struct ib_cq *cq, void *wakeups)
{
	++*(int *)wakeups;
}

static void only_solicited_messages_raise_the_event(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_cq *cq = &rig->responder.cq.ibcq;
	int wakeups;

	cq->comp_handler = count_wakeup;
	cq->cq_context = &wakeups;
	for (int i = 0; i < 4; i++) {
		struct ib_send_wr wr = {
			.opcode = i / 2 ? IB_WR_SEND_WITH_IMM : IB_WR_SEND,
			.send_flags = i % 2 ? IB_SEND_SOLICITED : 0,
		};

		wakeups = 0;
		rdmap_req_notify_cq(cq, IB_CQ_SOLICITED);
		post_recv(test, rig);
		post(test, &rig->requester, &wr, 0);
		round_trip(rig);
		KUNIT_EXPECT_EQ(test, completion(test, &rig->responder, IB_WC_RECV).wc_flags,
				i / 2 ? IB_WC_WITH_IMM : 0);
		KUNIT_EXPECT_EQ(test, wakeups, i % 2);
	}
	cq->comp_handler = NULL;
}

static void the_device_reports_both_kinds_of_atomic(struct kunit *test)
{
	struct ib_device *ibdev = ((struct rig *)test->priv)->pd->device;
	struct ib_udata nothing = {};
	struct ib_device_attr attr;

	KUNIT_ASSERT_EQ(test, ibdev->ops.query_device(ibdev, &attr, &nothing), 0);
	KUNIT_EXPECT_EQ(test, attr.atomic_cap, IB_ATOMIC_HCA);
	KUNIT_EXPECT_EQ(test, attr.masked_atomic_cap, IB_ATOMIC_HCA);
}

static u32 longest_run(const u8 *bytes, size_t len, u8 value)
{
	u32 run = 0, longest = 0;

	while (len--) {
		run = bytes[len] == value ? run + 1 : 0;
		longest = max(longest, run);
	}
	return longest;
}

/* A Write, a Read and an atomic on a region of 8 bytes, with random bits flipped. */
static void damaged_messages_stay_within_the_region(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct end *victim = &rig->responder;
	const struct mpa_terms terms = victim->stream->terms;
	struct ib_atomic_wr add = {
		.wr.opcode = IB_WR_ATOMIC_FETCH_AND_ADD, .remote_addr = IOVA, .compare_add = 1,
	};
	const int rounds = 500;
	struct rnd_state random;
	int faults = 0;
	size_t len;

	KUNIT_ASSERT_EQ(test, rdmap_region_invalidate(&victim->qp.ibqp, rig->fast->rkey, false), 0);
	register_target(test, rig, 8);
	memset(rig->local, 0x5a, REGION_LEN);
	memset(rig->target + 1, 0xa5, REGION_LEN - 8);
	add.rkey = rig->fast->rkey;
	post_rdma(test, IB_WR_RDMA_WRITE, 8, 0);
	post_rdma(test, IB_WR_RDMA_READ, 8, 0);
	post(test, &rig->requester, &add.wr, 8);
	rdmap_transmit(rig->requester.stream);
	len = wire_drain(&rig->requester.stream->tx.mpa, (u8 *)rig->local);

	prandom_seed_state(&random, 5040);
	for (int i = 0; i < rounds; i++) {
		struct mpa_bytes in = { memcpy(rig->wire, rig->local, len), len };

		rdmap_stream_destroy(victim->stream);
		victim->stream = rdmap_stream_create(&victim->qp, &terms, false);
		KUNIT_ASSERT_NOT_NULL(test, victim->stream);
		for (int flips = 0; flips <= i % 3; flips++)
			change_bit(prandom_u32_state(&random) % (8 * len), (void *)rig->wire);
		rdmap_receive(victim->stream, &in);
		rdmap_transmit(victim->stream);
		faults += !!victim->stream->fault;
		rig->wire_len = wire_drain(&victim->stream->tx.mpa, rig->wire);
		KUNIT_ASSERT_LT(test, longest_run(rig->wire, rig->wire_len, 0xa5), 3);
		KUNIT_ASSERT_NULL(test, memchr_inv(rig->target + 1, 0xa5, REGION_LEN - 8));
	}
	KUNIT_EXPECT_TRUE(test, faults > rounds / 4 && faults < rounds);
}

static void a_process_cannot_cheat_in_its_send_queue(struct kunit *test)
{
	static const struct {
		u32 opcode, flags, count, length;
		bool taken;
	} rows[] = {
		{ IB_WR_SEND, 0, 1, 8, true },
		{ IB_WR_SEND, IB_SEND_INLINE, 0, sizeof(struct ib_sge), true },
		{ IB_WR_SEND, IB_SEND_INLINE, 0, sizeof(struct ib_sge) + 1 },
		{ IB_WR_SEND, 0, 0, U32_MAX },
		{ IB_WR_SEND, 0, 2, 8 },
		{ IB_WR_SEND, 0, U32_MAX, 8 },
		{ IB_WR_SEND, 0, 1, RDMAP_MAX_MESSAGE + 1 },
		{ IB_WR_RDMA_READ, IB_SEND_INLINE, 1, 8 },
		{ IB_WR_ATOMIC_FETCH_AND_ADD, 0, 1, 7 },
		{ IB_WR_ATOMIC_FETCH_AND_ADD, IB_SEND_INLINE, 1, 8 },
		{ IB_WR_RDMA_READ_WITH_INV, 0, 1, 8 },
		{ IB_WR_REG_MR },
		{ IB_WR_BIND_MW },
		{ U32_MAX },
	};
	struct end *end = &((struct rig *)test->priv)->requester;
	struct rdmap_sq *sq = &end->qp.sq;
	struct ib_wc wc;

	KUNIT_ASSERT_EQ(test, rdmap_ring_create(&sq->ring, sq->mask, sizeof(struct rxe_send_wqe) +
						sq->max_inline, NULL, NULL), 0);
	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		struct rxe_send_wqe *slot = rdmap_ring_slot(&sq->ring, i);

		slot->wr.opcode = rows[i].opcode;
		slot->wr.send_flags = rows[i].flags;
		slot->dma.num_sge = rows[i].count;
		slot->dma.length = rows[i].length;
		slot->dma.sge[0].length = rows[i].length;
		sq->ring.shared->index_mask = U32_MAX;
		sq->ring.shared->producer_index = (i + 1) | ~sq->mask;
		rdmap_sq_flush(&end->qp);
		KUNIT_ASSERT_EQ(test, rdmap_poll_cq(&end->cq.ibcq, 1, &wc), 1);
		KUNIT_EXPECT_EQ_MSG(test, wc.status, rows[i].taken ? IB_WC_WR_FLUSH_ERR :
				    IB_WC_LOC_QP_OP_ERR, "row %d", i);
	}
	/* An index that runs on cannot overwrite what has yet to complete. */
	for (int i = 0; i < 3; i++) {
		sq->ring.shared->producer_index += sq->mask - 1;
		rdmap_sq_import(sq);
	}
	KUNIT_EXPECT_EQ(test, sq->head - sq->tail, sq->mask);
}

static void a_process_cannot_cheat_in_its_receive_queue(struct kunit *test)
{
	struct rdmap_qp *qp = &((struct rig *)test->priv)->responder.qp;
	struct rdmap_ring *ring = &qp->rq.ring;
	struct rdmap_recv recv;

	memset(ring->shared, 0xff, sizeof(*ring->shared) + ((ring->mask + 1) << ring->shift));
	ring->shared->producer_index = U32_MAX << 8;
	KUNIT_ASSERT_TRUE(test, rdmap_rq_take(qp, &recv));
	KUNIT_EXPECT_EQ(test, recv.length, U32_MAX);
	KUNIT_EXPECT_EQ(test, rdmap_scatter(recv.pd, recv.sge, 0, "", 1), FAULT_STAG);
	KUNIT_EXPECT_FALSE(test, rdmap_rq_take(qp, &recv));
}

static void siws_terminates_are_understood(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, fault_from_peer(0x2006, false), FAULT_OPCODE);
	KUNIT_EXPECT_EQ(test, fault_from_peer(0x2006, true), FAULT_IRD);
	KUNIT_EXPECT_EQ(test, fault_from_peer(0x2102, false), FAULT_NO_BUFFER);
	KUNIT_EXPECT_EQ(test, fault_from_peer(0x0207, false), FAULT_MALFORMED);
	KUNIT_EXPECT_EQ(test, fault_from_peer(0x02ff, false), FAULT(0x02ff));
}

static struct kunit_case rdmap_cases[] = {
	KUNIT_CASE(the_fast_add_equals_the_slow_one),
	KUNIT_CASE(masks_reach_the_target),
	KUNIT_CASE(an_unaligned_atomic_is_terminated),
	KUNIT_CASE(a_write_with_immediate_completes_once_placed),
	KUNIT_CASE(requests_keep_to_the_ord_and_the_fence),
	KUNIT_CASE(requests_beyond_the_ird_are_terminated),
	KUNIT_CASE(an_invalidated_stag_stays_dead),
	KUNIT_CASE(only_its_own_peer_invalidates_a_fast_region),
	KUNIT_CASE(no_user_connects_anothers_qp),
	KUNIT_CASE(no_peer_can_use_the_kernels_own_key),
	KUNIT_CASE(only_solicited_messages_raise_the_event),
	KUNIT_CASE(the_device_reports_both_kinds_of_atomic),
	KUNIT_CASE(damaged_messages_stay_within_the_region),
	KUNIT_CASE(a_process_cannot_cheat_in_its_send_queue),
	KUNIT_CASE(a_process_cannot_cheat_in_its_receive_queue),
	KUNIT_CASE(siws_terminates_are_understood),
	{}
};

static struct kunit_suite rdmap_suite = {
	.name = "rdmap",
	.init = open_rig,
	.exit = close_rig,
	.test_cases = rdmap_cases,
};

kunit_test_suite(rdmap_suite);
