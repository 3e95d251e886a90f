// SPDX-License-Identifier: GPL-2.0
/* Two of the kernel's QPs, back to back: all is real but the socket. */
#include <linux/prandom.h>

#include "stream.h"
#include "wire_kunit.h"

#define DEPTH		2
#define REGION_LEN	(2 * SZ_4K)
#define ALL_RIGHTS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | \
			 IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)
#define IOVA		0x10000

struct end {
	struct rdmap_qp qp;
	struct rdmap_cq cq;
	struct rdmap_stream *stream;
};

struct rig {
	struct rdmap_device *dev;
	struct ib_pd pd;
	struct ib_mr *dma, *fast;
	struct end requester, responder;
	u64 *target;		/* the memory of @fast */
	u64 local[REGION_LEN / 8];
	size_t wire_len;
	u8 wire[SZ_32K];
};

static void open_end(struct kunit *test, struct rig *rig, struct end *end)
{
	const struct mpa_terms terms = {
		.initiator = end == &rig->requester, .ird = DEPTH, .ord = DEPTH,
	};
	const struct ib_cq_init_attr cq_attr = { .cqe = 16 };
	struct ib_qp_init_attr init = {
		.send_cq = &end->cq.ibcq,
		.recv_cq = &end->cq.ibcq,
		.cap = { .max_send_wr = 7, .max_recv_wr = 7, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IB_QPT_RC,
	};

	end->qp.ibqp = (struct ib_qp) {
		.device = rig->pd.device, .pd = &rig->pd,
		.send_cq = init.send_cq, .recv_cq = init.recv_cq,
	};
	KUNIT_ASSERT_EQ(test, rdmap_create_cq(&end->cq.ibcq, &cq_attr, NULL), 0);
	KUNIT_ASSERT_EQ(test, rdmap_create_qp(&end->qp.ibqp, &init, NULL), 0);
	end->stream = rdmap_stream_create(&end->qp, &terms, false);
	KUNIT_ASSERT_NOT_NULL(test, end->stream);
}

static void close_end(struct end *end)
{
	if (end->stream)
		rdmap_stream_destroy(end->stream);
	rdmap_destroy_qp(&end->qp.ibqp, NULL);
	rdmap_destroy_cq(&end->cq.ibcq, NULL);
}

static void carry(struct rig *rig, struct end *from, struct end *to)
{
	struct mpa_bytes in = { rig->wire };

	rdmap_transmit(from->stream);
	if (from->stream->terminate_len)
		rdmap_transmit_terminate(from->stream);
	rig->wire_len = wire_drain(&from->stream->tx.mpa, rig->wire);
	rdmap_stream_retire(from->stream);
	in.len = rig->wire_len;
	rdmap_receive(to->stream, &in);
}

static void round_trip(struct rig *rig)
{
	carry(rig, &rig->requester, &rig->responder);
	carry(rig, &rig->responder, &rig->requester);
}

static void post(struct kunit *test, struct end *end, struct ib_send_wr *wr, u32 len)
{
	struct rig *rig = test->priv;
	struct ib_sge sge = { (uintptr_t)rig->local, len, rig->dma->lkey };
	const struct ib_send_wr *bad;

	wr->sg_list = &sge;
	wr->num_sge = 1;
	KUNIT_ASSERT_EQ(test, rdmap_sq_post(&end->qp.sq, wr, &bad), 0);
}

static struct ib_wc completion(struct kunit *test, struct end *end, enum ib_wc_opcode opcode)
{
	struct ib_wc wc;

	KUNIT_ASSERT_EQ(test, rdmap_poll_cq(&end->cq.ibcq, 1, &wc), 1);
	KUNIT_EXPECT_EQ(test, wc.opcode, opcode);
	return wc;
}

static void post_rdma(struct kunit *test, enum ib_wr_opcode opcode, u32 len, int flags)
{
	struct rig *rig = test->priv;
	struct ib_rdma_wr wr = {
		.wr = { .opcode = opcode, .send_flags = flags, .ex.imm_data = htonl(0x01020304) },
		.remote_addr = IOVA,
		.rkey = rig->fast->rkey,
	};

	post(test, &rig->requester, &wr.wr, len);
}

static void post_recv(struct kunit *test, struct rig *rig)
{
	const struct ib_recv_wr wr = {}, *bad;

	KUNIT_ASSERT_EQ(test, rdmap_post_recv(&rig->responder.qp.ibqp, &wr, &bad), 0);
}

static void register_target(struct kunit *test, struct rig *rig)
{
	struct ib_reg_wr wr = { .wr.opcode = IB_WR_REG_MR, .mr = rig->fast, .access = ALL_RIGHTS };
	struct scatterlist sg;

	sg_init_one(&sg, rig->target, REGION_LEN);
	sg_dma_address(&sg) = (uintptr_t)rig->target;
	sg_dma_len(&sg) = REGION_LEN;
	rig->fast->page_size = SZ_4K;
	KUNIT_ASSERT_EQ(test, rdmap_map_mr_sg(rig->fast, &sg, 1, NULL), 1);
	rig->fast->iova = IOVA;
	ib_update_fast_reg_key(rig->fast, ib_inc_rkey(rig->fast->rkey));
	wr.key = rig->fast->rkey;
	post(test, &rig->requester, &wr.wr, 0);
	round_trip(rig);
	KUNIT_ASSERT_EQ(test, completion(test, &rig->requester, IB_WC_REG_MR).status, 0);
}

static int open_rig(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, rig);
	rig->target = kunit_kzalloc(test, REGION_LEN, GFP_KERNEL);
	rig->dev = ib_alloc_device(rdmap_device, rnic.ibdev);
	KUNIT_ASSERT_TRUE(test, rig->target && rig->dev);
	rdmap_device_init(rig->dev);
	rig->pd.device = &rig->dev->rnic.ibdev;
	rig->dma = rdmap_get_dma_mr(&rig->pd, IB_ACCESS_LOCAL_WRITE);
	rig->fast = rdmap_alloc_mr(&rig->pd, IB_MR_TYPE_MEM_REG, 2);
	KUNIT_ASSERT_FALSE(test, IS_ERR(rig->dma) || IS_ERR(rig->fast));
	open_end(test, rig, &rig->requester);
	open_end(test, rig, &rig->responder);
	test->priv = rig;
	register_target(test, rig);
	return 0;
}

static void close_rig(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (!rig)
		return;
	close_end(&rig->requester);
	close_end(&rig->responder);
	rdmap_dereg_mr(rig->fast, NULL);
	rdmap_dereg_mr(rig->dma, NULL);
	ib_dealloc_device(&rig->dev->rnic.ibdev);
}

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
	struct rdmap_range range = { &rig->pd, rig->fast->rkey, 8, IOVA, IB_ACCESS_REMOTE_WRITE };

	KUNIT_EXPECT_EQ(test, rdmap_region_check(&range), 0);
	post_recv(test, rig);
	post(test, &rig->requester, &send, 0);
	round_trip(rig);
	completion(test, &rig->requester, IB_WC_SEND);
	KUNIT_EXPECT_EQ(test, completion(test, &rig->responder, IB_WC_RECV).ex.invalidate_rkey,
			range.stag);
	KUNIT_EXPECT_EQ(test, rdmap_region_check(&range), FAULT_STAG);

	register_target(test, rig);
	KUNIT_EXPECT_EQ(test, rdmap_region_check(&range), FAULT_STAG);
	range.stag = rig->fast->rkey;
	KUNIT_EXPECT_EQ(test, rdmap_region_check(&range), 0);
	KUNIT_EXPECT_EQ(test, rdmap_region_register(&rig->pd, range.stag, ALL_RIGHTS), FAULT_STAG);
}

static void no_peer_can_use_the_kernels_own_key(struct kunit *test)
{
	struct rig *rig = test->priv;
	const struct rdmap_range range = {
		&rig->pd, rig->dma->lkey, 8, (uintptr_t)rig->target, IB_ACCESS_REMOTE_READ,
	};

	KUNIT_EXPECT_EQ(test, rdmap_region_check(&range), FAULT_RIGHTS);
	KUNIT_EXPECT_EQ(test, rdmap_region_invalidate(&rig->pd, range.stag, true),
			FAULT_INVALIDATE);
	KUNIT_EXPECT_EQ(test, PTR_ERR(rdmap_get_dma_mr(&rig->pd, ALL_RIGHTS)), -EOPNOTSUPP);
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
	KUNIT_CASE(no_peer_can_use_the_kernels_own_key),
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
