// SPDX-License-Identifier: GPL-2.0
/* Posts and polls for real, on queues in plain memory. The test plays the card. */
#include "../../common/verbs/words_kunit.h"
#include "objects.h"

#define DEPTH		4
#define CQ_SIZE		8
#define QPN		0x406
#define CQN		0x81
#define LKEY		0x1234
#define SEND_AT(entry)	(0x100 + 0x80 * (entry))

struct rig {
	u8 rq[DEPTH][64];	/* first, for the alignment */
	u8 sq[DEPTH][128];
	struct mthca_cqe cqes[CQ_SIZE];
	struct {
		__be64 unused[2], send, receive, cq;
	} doorbells;
	__be32 records[5][2];
	u64 send_ids[DEPTH];
	u64 receive_ids[DEPTH];
	struct linof_mlx_srq_slot srq_slots[DEPTH];
	u32 produced;
	struct linof_mlx_kind kind;
	struct mthca_dev dev;
	struct mthca_qp qp;
	struct mthca_cq cq;
	struct mthca_srq srq;
	struct linof_mlx_ah ah;
};

enum { SQ_RECORD, RQ_RECORD, COUNT_RECORD, ARM_RECORD, SRQ_RECORD };

static void init_qp(struct rig *rig)
{
	struct linof_mlx_qp *qp = &rig->qp.base;

	qp->ibqp.qp_type = IB_QPT_RC;
	qp->ibqp.send_cq = &rig->cq.base.ibcq;
	qp->ibqp.recv_cq = &rig->cq.base.ibcq;
	qp->card = &rig->dev.card;
	qp->profile.qpn = QPN;
	qp->state = IB_QPS_RTS;
	qp->buffer.cpu = rig;
	qp->cap.max_inline_data = 20;
	qp->sq = (struct linof_mlx_ring){
		.capacity = DEPTH, .mask = DEPTH - 1, .max_sge = 2, .shift = 7, .entries = rig->sq,
		.wr_ids = rig->send_ids,
	};
	qp->rq = (struct linof_mlx_ring){
		.capacity = DEPTH, .mask = DEPTH - 1, .max_sge = 3, .shift = 6, .entries = rig->rq,
		.wr_ids = rig->receive_ids,
	};
	spin_lock_init(&qp->sq.lock);
	spin_lock_init(&qp->rq.lock);
	rig->qp.sq_offset = SEND_AT(0);
	rig->qp.region.key = LKEY;
	rig->qp.sq_record.cpu = rig->records[SQ_RECORD];
	rig->qp.rq_record.cpu = rig->records[RQ_RECORD];
	mthca_qp_ops.clear(qp);
}

static int rig_init(struct kunit *test, unsigned int quirks)
{
	struct rig *rig = kunit_kzalloc(test, roundup_pow_of_two(sizeof(*rig)), GFP_KERNEL);

	if (!rig)
		return -ENOMEM;
	test->priv = rig;
	rig->kind.quirks = quirks;
	rig->dev.card.kind = &rig->kind;
	rig->dev.card.verbs = &mthca_verbs_ops;
	rig->dev.card.kernel_doorbells = (void __force __iomem *)&rig->doorbells;
	spin_lock_init(&rig->dev.doorbell_lock);
	linof_mlx_cq_init(&rig->cq.base, &rig->dev.card);
	rig->cq.base.sink.number = CQN;
	rig->cq.ring = (struct mthca_cqe_ring){ rig->cqes, CQ_SIZE - 1 };
	rig->cq.count_record.cpu = rig->records[COUNT_RECORD];
	rig->cq.arm_record.cpu = rig->records[ARM_RECORD];
	mthca_cqes_clear(&rig->cq.ring);
	init_qp(rig);
	return xa_insert(&rig->cq.base.qps, QPN, &rig->qp.base, GFP_KERNEL);
}

static int tavor_init(struct kunit *test)
{
	return rig_init(test, 0);
}

static int memfree_init(struct kunit *test)
{
	return rig_init(test, MTHCA_MEMFREE);
}

static void rig_exit(struct kunit *test)
{
	struct rig *rig = test->priv;

	cancel_work_sync(&rig->cq.base.wake);
	xa_destroy(&rig->cq.base.qps);
}

#define VERB(rig, name) \
	(mthca_is_memfree(&(rig)->dev) ? mthca_memfree_##name : mthca_tavor_##name)

static int post(struct rig *rig, const struct ib_send_wr *wr)
{
	const struct ib_send_wr *bad;

	return VERB(rig, post_send)(&rig->qp.base.ibqp, wr, &bad);
}

/* One chain, whose requests are named from @wr_id upwards. */
static int post_sends(struct rig *rig, u64 wr_id, int count)
{
	struct ib_send_wr wrs[DEPTH + 1];

	for (int i = 0; i < count; i++)
		wrs[i] = (struct ib_send_wr){
			.next = i + 1 < count ? &wrs[i + 1] : NULL, .wr_id = wr_id + i,
			.opcode = IB_WR_SEND,
		};
	return post(rig, wrs);
}

static struct ib_sge two_sges[] = { { 0x66, 0, 0xa2 }, { 0x1122334455, 0x100, 0xa1 } };

static int post_receive(struct rig *rig, u64 wr_id)
{
	const struct ib_recv_wr wr = { .wr_id = wr_id, .sg_list = two_sges, .num_sge = 2 }, *bad;
	struct ib_qp *qp = &rig->qp.base.ibqp;

	return qp->srq ? VERB(rig, post_srq_recv)(qp->srq, &wr, &bad) :
			 VERB(rig, post_recv)(qp, &wr, &bad);
}

#define GOT_SEND	0x04
#define SENT		0x0a

static struct mthca_cqe *complete_wqe(struct rig *rig, u32 qpn, u8 opcode, u32 address)
{
	struct mthca_cqe *cqe = mthca_cqe_slot(&rig->cq.ring, rig->produced++);

	*cqe = (struct mthca_cqe){
		.qpn = cpu_to_be32(qpn), .wqe = cpu_to_be32(address), .opcode = opcode,
		.queue = opcode == SENT ? 0x80 : 0,
	};
	return cqe;
}

static int poll(struct rig *rig, int budget, struct ib_wc *wc)
{
	return VERB(rig, poll_cq)(&rig->cq.base.ibcq, budget, wc);
}

static void expect_polled(struct kunit *test, u64 wr_id, enum ib_wc_status status)
{
	struct ib_wc wc;

	KUNIT_ASSERT_EQ(test, poll(test->priv, 1, &wc), 1);
	KUNIT_EXPECT_EQ(test, wc.wr_id, wr_id);
	KUNIT_EXPECT_EQ(test, wc.status, status);
}

static void expect_empty(struct kunit *test, u32 strays)
{
	struct rig *rig = test->priv;
	struct ib_wc wc;

	KUNIT_EXPECT_EQ(test, poll(rig, 1, &wc), 0);
	KUNIT_EXPECT_EQ(test, rig->cq.base.strays, strays);
}

static void connected_wqes(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_sge text = { (uintptr_t)"abcdefghijklmnopqrstu", 13 };
	struct ib_send_wr send = {
		.opcode = IB_WR_SEND, .sg_list = &text, .num_sge = 1, .send_flags = IB_SEND_INLINE,
	};
	struct ib_atomic_wr swap = {
		.wr = { .next = &send, .opcode = IB_WR_ATOMIC_CMP_AND_SWP, .sg_list = &two_sges[1],
			.num_sge = 1 },
		.remote_addr = 8, .rkey = 9, .swap = 1, .compare_add = 2,
	};
	struct ib_rdma_wr write = {
		.wr = { .next = &swap.wr, .opcode = IB_WR_RDMA_WRITE_WITH_IMM, .sg_list = two_sges,
			.num_sge = 2, .ex.imm_data = cpu_to_be32(0xfeed),
			.send_flags = IB_SEND_SIGNALED | IB_SEND_SOLICITED | IB_SEND_FENCE },
		.remote_addr = 0xaabbccdd00, .rkey = 0xbb,
	};
	bool memfree = mthca_is_memfree(&rig->dev);
	u32 each = memfree ? 0x80 : 0;

	KUNIT_ASSERT_EQ(test, post(rig, &write.wr), 0);
	EXPECT_WORDS(test, rig->sq[3], 0x109, 0xc3);
	EXPECT_WORDS(test, rig->sq[0], 0x191, each | 4, 0x0b, 0xfeed, 0xaa, 0xbbccdd00, 0xbb, 0,
		     0x100, 0xa1, 0x11, 0x22334455);
	EXPECT_WORDS(test, rig->sq[1], 0x20a, each | 3, 1, 0, 0, 8, 9, 0, 0, 1, 0, 2, 0x100);
	EXPECT_WORDS(test, rig->sq[2] + 4, 0, 1, 0, 0x8000000d, 0x61626364);
	EXPECT_WORDS(test, &rig->doorbells.send, memfree ? 0x03000029 : 0x129, 0x040603);
	EXPECT_WORDS(test, rig->records[SQ_RECORD], memfree ? 3 : 0);

	text.length = 21;
	KUNIT_EXPECT_EQ(test, post(rig, &send), -EINVAL);
	send.opcode = IB_WR_LOCAL_INV;
	KUNIT_EXPECT_EQ(test, post(rig, &send), -EINVAL);
	EXPECT_WORDS(test, rig->sq[2] + 4, 0);
}

static void datagram_wqes(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_ud_wr wr = {
		.wr = { .opcode = IB_WR_SEND, .sg_list = two_sges, .num_sge = 2,
			.send_flags = IB_SEND_IP_CSUM },
		.ah = &rig->ah.ibah, .remote_qpn = 0x49, .remote_qkey = 0xb1b,
	};

	rig->qp.base.ibqp.qp_type = IB_QPT_UD;
	rig->ah.av.dlid = cpu_to_be16(7);
	KUNIT_ASSERT_EQ(test, post(rig, &wr.wr), 0);
	EXPECT_WORDS(test, rig->sq[3], 0x10a, 0x85);
	EXPECT_WORDS(test, rig->sq[0] + 48, 0x49, 0xb1b, 0, 0, 0x100, 0xa1);
	if (mthca_is_memfree(&rig->dev)) {
		EXPECT_WORDS(test, rig->sq[0] + 8, 0x31, 0, 0, 7);
	} else {
		EXPECT_WORDS(test, rig->sq[0] + 8, 1, 0, 0, LKEY, 0, 0x160);
		EXPECT_WORDS(test, rig->sq[0] + 0x60, 0, 7);
	}
	wr.wr.opcode = IB_WR_RDMA_WRITE;
	KUNIT_EXPECT_EQ(test, post(rig, &wr.wr), -EINVAL);
}

/* The last WQE takes the entry whose link led to the first. */
static void a_chain_fills_the_ring(struct kunit *test)
{
	struct rig *rig = test->priv;

	KUNIT_EXPECT_EQ(test, post_sends(rig, 10, DEPTH + 1), -ENOMEM);
	EXPECT_WORDS(test, &rig->doorbells.send, mthca_is_memfree(&rig->dev) ? 0x0400000a : 0x10a,
		     0x040601);
	rig->doorbells.send = 0;
	KUNIT_EXPECT_EQ(test, post_sends(rig, 14, 1), -ENOMEM);
	EXPECT_WORDS(test, &rig->doorbells.send, 0, 0);

	complete_wqe(rig, QPN, SENT, SEND_AT(3));
	expect_polled(test, 13, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, post_sends(rig, 14, DEPTH), 0);
}

static void receive_wqes(struct kunit *test)
{
	struct rig *rig = test->priv;

	post_receive(rig, 0);
	post_receive(rig, 1);
	if (mthca_is_memfree(&rig->dev)) {
		EXPECT_WORDS(test, rig->rq[1], 0x80, 4, 0, 0, 0x100, 0xa1, 0x11, 0x22334455,
			     0, 0x100);
		EXPECT_WORDS(test, rig->records[RQ_RECORD], 2);
		EXPECT_WORDS(test, &rig->doorbells.receive, 0, 0);
	} else {
		EXPECT_WORDS(test, rig->rq[0], 0x41, 0x82);
		EXPECT_WORDS(test, rig->rq[1], 0x81, 0x80, 0, 0, 0x100, 0xa1, 0x11, 0x22334455);
		EXPECT_WORDS(test, &rig->doorbells.receive, 0x42, 0x040601);
	}
}

static void cqes_decode(struct kunit *test)
{
	static const u8 cqes[3][32] = {
		{ 0, 0, 4, 6, 0xff, 0, 0, 0, 0xff, 0, 0, 0x49, 0x91, 0x83, 0, 7, 0, 5, 0, 0,
		  0, 0, 0x08, 0x28, 0, 0, 0, 0, 0x64 },
		{ 0, 0, 4, 6, [19] = 77, [27] = 0x40, 0x09 },
		{ 0, 0, 4, 6, [16] = 0x01, 0xd7, [24] = 0xff, 0xff, 0xff, 0xc0, 0xfe },
	};
	struct rig *rig = test->priv;
	bool memfree = mthca_is_memfree(&rig->dev);
	struct ib_wc wc[4];

	for (int i = 0; i < 3; i++)
		post_receive(rig, 11 + i);
	memcpy(rig->cqes, cqes, sizeof(cqes));
	KUNIT_ASSERT_EQ(test, poll(rig, 4, wc), 3);
	KUNIT_EXPECT_TRUE(test, wc[0].wr_id == 11 && !wc[0].status && wc[0].opcode == IB_WC_RECV);
	KUNIT_EXPECT_EQ(test, wc[0].wc_flags, IB_WC_GRH | (memfree ? IB_WC_IP_CSUM_OK : 0));
	KUNIT_EXPECT_TRUE(test, wc[0].byte_len == 2088 && wc[0].src_qp == 0x49 && wc[0].slid == 7);
	KUNIT_EXPECT_TRUE(test, wc[0].sl == 9 && wc[0].dlid_path_bits == 3);
	KUNIT_EXPECT_EQ(test, wc[0].pkey_index, 5);
	KUNIT_EXPECT_EQ(test, wc[1].opcode, IB_WC_RECV_RDMA_WITH_IMM);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(wc[1].ex.imm_data), 77);
	KUNIT_EXPECT_TRUE(test, wc[2].wr_id == 13 && wc[2].status == IB_WC_LOC_LEN_ERR);
	KUNIT_EXPECT_EQ(test, wc[2].vendor_err, 0xd7);
	KUNIT_EXPECT_EQ(test, rig->cqes[2].owner, 0x80);
	EXPECT_WORDS(test, rig->records[COUNT_RECORD], memfree ? 3 : 0);
	EXPECT_WORDS(test, &rig->doorbells.cq, memfree ? 0 : 0x01000081, memfree ? 0 : 2);

	VERB(rig, arm_cq)(&rig->cq.base.ibcq, IB_CQ_SOLICITED);
	EXPECT_WORDS(test, &rig->doorbells.cq, memfree ? 0x11000081 : 0x03000081, memfree ? 3 : ~0);
	EXPECT_WORDS(test, rig->records[ARM_RECORD], memfree ? 3 : 0, memfree ? 0x8149 : 0);
}

static void stray_cqes_are_counted_and_dropped(struct kunit *test)
{
	struct rig *rig = test->priv;

	post_sends(rig, 5, 1);
	complete_wqe(rig, QPN + 1, SENT, SEND_AT(0));
	complete_wqe(rig, QPN, SENT, SEND_AT(1));
	complete_wqe(rig, QPN, SENT, SEND_AT(DEPTH));
	complete_wqe(rig, QPN, 0xff, 0)->doorbells = cpu_to_be16(9);
	complete_wqe(rig, QPN, GOT_SEND, 0);
	complete_wqe(rig, QPN, SENT, SEND_AT(0));
	complete_wqe(rig, QPN, SENT, SEND_AT(0));
	expect_polled(test, 5, IB_WC_SUCCESS);
	expect_empty(test, 6);

	post_receive(rig, 6);
	complete_wqe(rig, QPN, 0x01, 0);
	expect_polled(test, 6, IB_WC_GENERAL_ERR);
}

/* The card had seen the second doorbell, and not yet the third. */
static void one_failed_cqe_flushes_the_chains_that_it_counts(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct mthca_cqe *cqe;

	post_sends(rig, 0, 2);
	post_sends(rig, 2, 1);
	post_sends(rig, 3, 1);
	cqe = complete_wqe(rig, QPN, 0xff, SEND_AT(0));
	cqe->syndrome = 0x15;
	cqe->doorbells = cpu_to_be16(1);
	expect_polled(test, 0, IB_WC_RETRY_EXC_ERR);
	post_sends(rig, 4, 1);
	expect_polled(test, 1, IB_WC_WR_FLUSH_ERR);
	EXPECT_WORDS(test, &rig->doorbells.cq, 0, 0);
	expect_polled(test, 2, IB_WC_WR_FLUSH_ERR);
	expect_empty(test, 0);
	EXPECT_WORDS(test, &rig->doorbells.cq, 0x01000081, 0);

	/* A count that is too high ends with the list. */
	for (int i = 0; i < DEPTH; i++)
		post_receive(rig, 20 + i);
	cqe = complete_wqe(rig, QPN, 0xfe, 0);
	cqe->syndrome = 0x05;
	cqe->doorbells = cpu_to_be16(1000);
	for (int i = 0; i < DEPTH; i++)
		expect_polled(test, 20 + i, IB_WC_WR_FLUSH_ERR);
	expect_empty(test, 0);
}

/* Moves to just before the end of the CQ's second lap, with four receives posted. */
static void approach_the_lap(struct kunit *test)
{
	struct rig *rig = test->priv;

	for (int i = 0; i < 2 * CQ_SIZE - 2; i++) {
		post_receive(rig, i);
		complete_wqe(rig, QPN, GOT_SEND, 0);
		expect_polled(test, i, IB_WC_SUCCESS);
	}
	for (int i = 0; i < DEPTH; i++)
		post_receive(rig, 100 + i);
}

static void purge_keeps_the_others_in_order(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct linof_mlx_qp *gone = kunit_kzalloc(test, sizeof(*gone), GFP_KERNEL);
	struct ib_wc wc[4];

	KUNIT_ASSERT_NOT_NULL(test, gone);
	gone->profile.qpn = QPN + 1;
	approach_the_lap(test);
	for (int i = 0; i < 6; i++)
		complete_wqe(rig, QPN + i % 2, GOT_SEND, 0)->length = cpu_to_be32(i);
	linof_mlx_cq_purge(&rig->cq.base, gone);
	if (mthca_is_memfree(&rig->dev))
		EXPECT_WORDS(test, rig->records[COUNT_RECORD], 2 * CQ_SIZE - 2 + 3);
	else
		EXPECT_WORDS(test, &rig->doorbells.cq, 0x01000081, 2);
	KUNIT_ASSERT_EQ(test, poll(rig, 4, wc), 3);
	for (int i = 0; i < 3; i++)
		KUNIT_EXPECT_EQ(test, wc[i].byte_len, 2 * i);
	for (int i = 0; i < CQ_SIZE; i++)
		KUNIT_EXPECT_EQ(test, rig->cqes[i].owner, 0x80);
}

static void move_loses_nothing(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct mthca_cqe_ring larger = { kunit_kmalloc(test, 32 * 32, GFP_KERNEL), 31 };

	KUNIT_ASSERT_NOT_NULL(test, larger.slots);
	mthca_cqes_clear(&larger);
	approach_the_lap(test);
	for (int i = 0; i < 3; i++)
		complete_wqe(rig, QPN, GOT_SEND, 0);
	scoped_guard(mutex, &rig->cq.base.resize_mutex)
		mthca_cq_move(&rig->cq, &larger);
	rig->produced = mthca_is_memfree(&rig->dev) ? 17 : 1;
	complete_wqe(rig, QPN, GOT_SEND, 0);
	for (int i = 0; i < DEPTH; i++)
		expect_polled(test, 100 + i, IB_WC_SUCCESS);
	expect_empty(test, 0);
}

static void srq_reuses_wqes_in_the_order_freed(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct linof_mlx_srq *srq = &rig->srq.base;

	*srq = (struct linof_mlx_srq){
		.ibsrq.device = &rig->dev.card.adapter.ibdev, .entries = rig->rq, .size = DEPTH,
		.slots = rig->srq_slots, .shift = 6, .max_sge = 2, .sink.number = 0x11,
	};
	rig->srq.newest = DEPTH - 1;
	rig->srq.record.cpu = rig->records[SRQ_RECORD];
	spin_lock_init(&srq->lock);
	/* The rig has linked this memory as a receive queue. An SRQ gets zeroed memory. */
	memset(rig->rq, 0, sizeof(rig->rq));
	linof_mlx_srq_clear(srq, 6, LINOF_MLX_LINK_RECEIVE);
	rig->qp.base.ibqp.srq = &srq->ibsrq;

	for (int i = 0; i < DEPTH; i++)
		KUNIT_EXPECT_EQ(test, post_receive(rig, 20 + i), i < DEPTH - 1 ? 0 : -ENOMEM);
	complete_wqe(rig, QPN, GOT_SEND, 0x40);
	complete_wqe(rig, QPN, GOT_SEND, 0x40);
	complete_wqe(rig, QPN, GOT_SEND, 0x100);
	complete_wqe(rig, QPN, 0xfe, 0)->doorbells = cpu_to_be16(1);
	expect_polled(test, 21, IB_WC_SUCCESS);
	expect_polled(test, 20, IB_WC_GENERAL_ERR);
	expect_empty(test, 2);

	KUNIT_EXPECT_EQ(test, post_receive(rig, 30), 0);
	EXPECT_WORDS(test, rig->rq[3], 0x41, 0, 0, 0, 0x100, 0xa1, 0x11, 0x22334455, 0, 0x100);
	if (mthca_is_memfree(&rig->dev)) {
		EXPECT_WORDS(test, rig->records[SRQ_RECORD], 4);
	} else {
		EXPECT_WORDS(test, rig->rq[2], 0xc1, 0x80);
		EXPECT_WORDS(test, &rig->doorbells.receive, 0xc0, 0x1101);
	}
}

static void a_stopping_card_gets_no_doorbell(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->dev.card.stopping = true;
	post_sends(rig, 0, 2);
	post_receive(rig, 2);
	VERB(rig, arm_cq)(&rig->cq.base.ibcq, IB_CQ_NEXT_COMP);
	complete_wqe(rig, QPN, SENT, SEND_AT(0));
	expect_polled(test, 0, IB_WC_SUCCESS);
	expect_empty(test, 0);

	rig->dev.card.failed = true;
	expect_polled(test, 1, IB_WC_WR_FLUSH_ERR);
	expect_polled(test, 2, IB_WC_WR_FLUSH_ERR);
	KUNIT_EXPECT_TRUE(test, mem_is_zero(&rig->doorbells, sizeof(rig->doorbells)));
}

static struct kunit_case tavor_cases[] = {
	KUNIT_CASE(connected_wqes),
	KUNIT_CASE(datagram_wqes),
	KUNIT_CASE(a_chain_fills_the_ring),
	KUNIT_CASE(receive_wqes),
	KUNIT_CASE(cqes_decode),
	KUNIT_CASE(stray_cqes_are_counted_and_dropped),
	KUNIT_CASE(purge_keeps_the_others_in_order),
	KUNIT_CASE(move_loses_nothing),
	KUNIT_CASE(srq_reuses_wqes_in_the_order_freed),
	KUNIT_CASE(a_stopping_card_gets_no_doorbell),
	KUNIT_CASE(one_failed_cqe_flushes_the_chains_that_it_counts),
	{}
};

static struct kunit_case memfree_cases[] = {
	KUNIT_CASE(connected_wqes),
	KUNIT_CASE(datagram_wqes),
	KUNIT_CASE(a_chain_fills_the_ring),
	KUNIT_CASE(receive_wqes),
	KUNIT_CASE(cqes_decode),
	KUNIT_CASE(stray_cqes_are_counted_and_dropped),
	KUNIT_CASE(purge_keeps_the_others_in_order),
	KUNIT_CASE(move_loses_nothing),
	KUNIT_CASE(srq_reuses_wqes_in_the_order_freed),
	KUNIT_CASE(a_stopping_card_gets_no_doorbell),
	{}
};

static struct kunit_suite tavor_suite = {
	.name = "mthca-tavor-queues",
	.init = tavor_init,
	.exit = rig_exit,
	.test_cases = tavor_cases,
};

static struct kunit_suite memfree_suite = {
	.name = "mthca-memfree-queues",
	.init = memfree_init,
	.exit = rig_exit,
	.test_cases = memfree_cases,
};

kunit_test_suites(&tavor_suite, &memfree_suite);
