// SPDX-License-Identifier: GPL-2.0
/* Posts and polls for real, on queues in plain memory. The test plays the card. */
#include <linux/prandom.h>
#include "../../common/verbs/words_kunit.h"
#include "objects.h"
#include "wqe.h"

#define SQ_SIZE		16
#define SQ_SHIFT	8
#define SQ_CAPACITY	7
#define RQ_SIZE		4
#define CQ_SIZE		8
#define QPN		0x10048

struct rig {
	u8 sq[SQ_SIZE][1 << SQ_SHIFT];	/* first, for the alignment */
	u8 rq[RQ_SIZE][32];
	struct mlx4_cqe cqes[CQ_SIZE];
	u64 send_ids[SQ_SIZE];
	u64 receive_ids[RQ_SIZE];
	struct linof_mlx_srq_slot srq_slots[RQ_SIZE];
	__be32 records[4];
	__be32 send_doorbell;
	__be64 cq_doorbell;
	u32 produced;
	struct linof_mlx card;
	struct mlx4_qp qp;
	struct mlx4_cq cq;
	struct mlx4_srq srq;
	struct linof_mlx_ah ah;
};

static void init_cq(struct rig *rig)
{
	struct mlx4_cq *cq = &rig->cq;

	memset(rig->cqes, 0xcc, sizeof(rig->cqes));
	linof_mlx_cq_init(&cq->base, &rig->card);
	cq->ring = mlx4_cqe_ring(rig->cqes, CQ_SIZE, 32);
	cq->record.kernel.cpu = &rig->records[2];
	cq->doorbell = (void __force __iomem *)&rig->cq_doorbell;
	cq->base.sink.number = 0x81;
}

static void init_qp(struct rig *rig)
{
	struct mlx4_qp *qp = &rig->qp;

	qp->base.ibqp.qp_type = IB_QPT_RC;
	qp->base.ibqp.send_cq = &rig->cq.base.ibcq;
	qp->base.ibqp.recv_cq = &rig->cq.base.ibcq;
	qp->base.card = &rig->card;
	qp->base.profile.qpn = QPN;
	qp->base.state = IB_QPS_RTS;
	qp->base.sq = (struct linof_mlx_ring){
		.capacity = SQ_CAPACITY, .mask = SQ_SIZE - 1, .max_sge = 4, .shift = SQ_SHIFT,
		.entries = rig->sq, .wr_ids = rig->send_ids,
	};
	qp->base.rq = (struct linof_mlx_ring){
		.capacity = RQ_SIZE, .mask = RQ_SIZE - 1, .max_sge = 2, .shift = 5,
		.entries = rig->rq, .wr_ids = rig->receive_ids,
	};
	spin_lock_init(&qp->base.sq.lock);
	spin_lock_init(&qp->base.rq.lock);
	qp->max_send_bytes = 1 << SQ_SHIFT;
	qp->base.cap.max_inline_data = 180;
	qp->record.kernel.cpu = &rig->records[0];
	qp->doorbell = (void __force __iomem *)&rig->send_doorbell;
	qp->doorbell_value = swab32(QPN << 8);
	mlx4_sq_clear(&qp->base.sq);
}

static int rig_init(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, roundup_pow_of_two(sizeof(*rig)), GFP_KERNEL);

	if (!rig)
		return -ENOMEM;
	test->priv = rig;
	rig->card.verbs = &mlx4_verbs_ops;
	init_cq(rig);
	init_qp(rig);
	return xa_insert(&rig->cq.base.qps, QPN, &rig->qp.base, GFP_KERNEL);
}

static void rig_exit(struct kunit *test)
{
	struct rig *rig = test->priv;

	cancel_work_sync(&rig->cq.base.wake);
	xa_destroy(&rig->cq.base.qps);
}

static int post(struct rig *rig, const struct ib_send_wr *wr)
{
	const struct ib_send_wr *bad;

	return mlx4_post_send(&rig->qp.base.ibqp, wr, &bad);
}

static int post_receive(struct rig *rig, u64 wr_id)
{
	const struct ib_recv_wr wr = { .wr_id = wr_id }, *bad;
	struct ib_qp *qp = &rig->qp.base.ibqp;

	return qp->srq ? mlx4_post_srq_recv(qp->srq, &wr, &bad) : mlx4_post_recv(qp, &wr, &bad);
}

static struct mlx4_cqe *complete_wqe(struct rig *rig, u32 qpn, u8 kind, u16 wqe)
{
	struct mlx4_cqe *cqe = mlx4_cqe_slot(&rig->cq.ring, rig->produced);

	*cqe = (struct mlx4_cqe){
		.qpn = cpu_to_be32(qpn),
		.wqe = cpu_to_be16(wqe),
		.kind = kind | (rig->produced++ & rig->cq.ring.size ? 0x80 : 0),
	};
	return cqe;
}

static void expect_polled(struct kunit *test, u64 wr_id)
{
	struct rig *rig = test->priv;
	struct ib_wc wc;

	KUNIT_ASSERT_EQ(test, mlx4_poll_cq(&rig->cq.base.ibcq, 1, &wc), 1);
	KUNIT_EXPECT_EQ(test, wc.wr_id, wr_id);
}

static void expect_empty(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_wc wc;

	KUNIT_EXPECT_EQ(test, mlx4_poll_cq(&rig->cq.base.ibcq, 1, &wc), 0);
}

static struct ib_sge two_sges[] = { { 0x1122334455, 0x100, 0xa1 }, { 0x66, 0, 0xa2 } };

static void connected_wqes(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct mlx4_fast_mr mr = {
		.base.ibmr = { .iova = 0x5010, .length = 0x3000, .page_size = 4096 },
		.page_list_dma = 0x7740,
	};
	struct ib_send_wr invalidate = { .opcode = IB_WR_LOCAL_INV, .ex.invalidate_rkey = 0xcc };
	struct ib_reg_wr reg = {
		.wr = { .next = &invalidate, .opcode = IB_WR_REG_MR }, .mr = &mr.base.ibmr,
		.key = 0xcc, .access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	struct ib_atomic_wr swap = {
		.wr = { .next = &reg.wr, .opcode = IB_WR_MASKED_ATOMIC_CMP_AND_SWP,
			.sg_list = two_sges, .num_sge = 1 },
		.remote_addr = 8, .rkey = 9, .swap = 1, .compare_add = 2, .swap_mask = 3,
		.compare_add_mask = 4,
	};
	struct ib_rdma_wr write = {
		.wr = { .next = &swap.wr, .opcode = IB_WR_RDMA_WRITE_WITH_IMM, .sg_list = two_sges,
			.num_sge = 2, .ex.imm_data = cpu_to_be32(0xfeed),
			.send_flags = IB_SEND_SIGNALED | IB_SEND_SOLICITED | IB_SEND_FENCE },
		.remote_addr = 0xaabbccdd00, .rkey = 0xbb,
	};

	KUNIT_ASSERT_EQ(test, post(rig, &write.wr), 0);
	EXPECT_WORDS(test, rig->sq[0], 0x09, 0x44, 0x0e, 0xfeed, 0xaa, 0xbbccdd00, 0xbb, 0,
		     0x100, 0xa1, 0x11, 0x22334455, 0x80000000, 0xa2, 0, 0x66, 0xffffffff);
	EXPECT_WORDS(test, rig->sq[1], 0x14, 5, 0, 0, 0, 8, 9, 0, 0, 1, 0, 2, 0, 3, 0, 4, 0x100);
	EXPECT_WORDS(test, rig->sq[2], 0x19, 4, 0x80, 0, 0x58000000, 0xcc, 0, 0x7740,
		     0, 0x5010, 0, 0x3000, 0, 12, 0, 0);
	EXPECT_WORDS(test, rig->sq[3], 0x1b, 3, 0x80, 0, 0, 0, 0xcc, 0, 0, 0, 0, 0);
	EXPECT_WORDS(test, rig->sq[4], 0x80000000);
	EXPECT_WORDS(test, &rig->send_doorbell, 0x01004800);
}

static void datagram_wqes(struct kunit *test)
{
	struct rig *rig = test->priv;
	u8 headers[200] = { 0x08, 0x00 };
	struct ib_ud_wr wr = {
		.wr = { .opcode = IB_WR_LSO, .sg_list = two_sges, .num_sge = 1,
			.send_flags = IB_SEND_IP_CSUM },
		.ah = &rig->ah.ibah, .remote_qpn = 0x49, .remote_qkey = 0xb1b, .header = headers,
		.hlen = 56, .mss = 1992,
	};

	rig->qp.base.ibqp.qp_type = IB_QPT_UD;
	rig->ah.av.dlid = cpu_to_be16(7);
	KUNIT_ASSERT_EQ(test, post(rig, &wr.wr), 0);
	EXPECT_WORDS(test, rig->sq[0], 0x0e, 9, 0x30, 0, 0, 7, 0, 0, 0, 0, 0, 0, 0x49, 0xb1b, 0, 0,
		     0x07c80038, 0x08000000);
	EXPECT_WORDS(test, rig->sq[0] + 128, 0x100, 0xa1);

	wr.hlen = 76;
	KUNIT_ASSERT_EQ(test, post(rig, &wr.wr), 0);
	EXPECT_WORDS(test, rig->sq[1], 0x4e, 10);

	wr.hlen = 173;
	KUNIT_EXPECT_EQ(test, post(rig, &wr.wr), -EINVAL);
	wr.hlen = -4;
	KUNIT_EXPECT_EQ(test, post(rig, &wr.wr), -EINVAL);
	wr.wr.opcode = IB_WR_RDMA_WRITE;
	KUNIT_EXPECT_EQ(test, post(rig, &wr.wr), -EINVAL);
}

/* Reads a Send's inline segments as the card would, and returns the payload's length. */
static u32 read_inline(struct kunit *test, const u8 *wqe, u8 *payload)
{
	u32 size = wqe[7] * 16, length = 0;

	for (u32 at = 16; at < size;) {
		u32 bytes = get_unaligned_be32(wqe + at) - 0x80000000;

		KUNIT_ASSERT_LE(test, bytes, 60 - at % 64);
		memcpy(payload + length, wqe + at + 4, bytes);
		length += bytes;
		at = ALIGN(at + 4 + bytes, 16);
	}
	return length;
}

/* Sends of every length, cut at random, through many laps and a wrap of the 16-bit counter. */
static void inline_data_and_stamps(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct linof_mlx_ring *sq = &rig->qp.base.sq;
	struct rnd_state random;
	u8 sent[181], read[256];

	prandom_seed_state(&random, 2);
	sq->head = 0xff80;
	sq->tail = 0xff80;
	for (u32 length = 0; length <= sizeof(sent); length++) {
		u32 cut = prandom_u32_state(&random) % (length + 1), index = sq->head;
		struct ib_sge sges[] = {
			{ (uintptr_t)sent, cut }, { (uintptr_t)sent, 0 },
			{ (uintptr_t)sent + cut, length - cut },
		};
		struct ib_send_wr wr = {
			.wr_id = length, .opcode = IB_WR_SEND, .send_flags = IB_SEND_INLINE,
			.sg_list = sges, .num_sge = 3,
		};

		prandom_bytes_state(&random, sent, length);
		KUNIT_ASSERT_EQ(test, post(rig, &wr), length > 180 ? -EINVAL : 0);
		if (length > 180)
			break;
		KUNIT_ASSERT_EQ(test, rig->sq[index % SQ_SIZE][0], index & SQ_SIZE ? 0x80 : 0);
		KUNIT_ASSERT_EQ(test, read_inline(test, rig->sq[index % SQ_SIZE], read), length);
		KUNIT_EXPECT_MEMEQ(test, read, sent, length);
		for (u32 ahead = 1; ahead <= 9; ahead++)
			for (u32 at = 64; at < 256; at += 64)
				EXPECT_WORDS(test, rig->sq[(index + ahead) % SQ_SIZE] + at, ~0U);
		complete_wqe(rig, QPN, 0x4a, index);
		expect_polled(test, length);
	}
}

static void full_queue_refuses_and_recovers(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_send_wr chain[SQ_CAPACITY + 1];
	const struct ib_send_wr *bad = NULL;

	for (int i = 0; i <= SQ_CAPACITY; i++)
		chain[i] = (struct ib_send_wr){
			.next = i < SQ_CAPACITY ? &chain[i + 1] : NULL, .wr_id = i,
			.opcode = IB_WR_SEND,
		};
	KUNIT_EXPECT_EQ(test, mlx4_post_send(&rig->qp.base.ibqp, chain, &bad), -ENOMEM);
	KUNIT_EXPECT_PTR_EQ(test, bad, &chain[SQ_CAPACITY]);
	EXPECT_WORDS(test, &rig->send_doorbell, 0x01004800);

	rig->send_doorbell = 0;
	KUNIT_EXPECT_EQ(test, post(rig, chain), -ENOMEM);
	EXPECT_WORDS(test, &rig->send_doorbell, 0);

	complete_wqe(rig, QPN, 0x4a, 2);
	expect_polled(test, 2);
	KUNIT_EXPECT_EQ(test, post(rig, &chain[SQ_CAPACITY - 2]), 0);
	KUNIT_EXPECT_EQ(test, post(rig, &chain[SQ_CAPACITY]), -ENOMEM);
}

static void cqes_decode(struct kunit *test)
{
	static const u8 cqes[2][32] = {
		{ 0, 1, 0, 0x48, 0, 0, 0, 5, 0x83, 0, 0, 0x49, 0x90, 0, 0, 7, 0x14, 0x40, 0, 0,
		  0, 0, 0x08, 0x28, 0, 0, 0xff, 0xff, 0, 0, 0, 0x01 },
		{ 0, 1, 0, 0x48, [25] = 1, 0xd7, 0x01, [31] = 0x1e },
	};
	struct rig *rig = test->priv;
	struct ib_wc wc[3];

	post_receive(rig, 11);
	post_receive(rig, 12);
	EXPECT_WORDS(test, rig->records, 2);
	memcpy(rig->cqes, cqes, sizeof(cqes));
	KUNIT_ASSERT_EQ(test, mlx4_poll_cq(&rig->cq.base.ibcq, 3, wc), 2);
	KUNIT_EXPECT_EQ(test, wc[0].wr_id, 11);
	KUNIT_EXPECT_EQ(test, wc[0].status, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, wc[0].opcode, IB_WC_RECV);
	KUNIT_EXPECT_EQ(test, wc[0].wc_flags, IB_WC_GRH | IB_WC_IP_CSUM_OK);
	KUNIT_EXPECT_EQ(test, wc[0].byte_len, 2088);
	KUNIT_EXPECT_EQ(test, wc[0].src_qp, 0x49);
	KUNIT_EXPECT_EQ(test, wc[0].slid, 7);
	KUNIT_EXPECT_EQ(test, wc[0].sl, 9);
	KUNIT_EXPECT_EQ(test, wc[0].dlid_path_bits, 3);
	KUNIT_EXPECT_EQ(test, wc[0].pkey_index, 5);
	KUNIT_EXPECT_EQ(test, wc[1].wr_id, 12);
	KUNIT_EXPECT_EQ(test, wc[1].status, IB_WC_LOC_LEN_ERR);
	KUNIT_EXPECT_EQ(test, wc[1].vendor_err, 0xd7);

	mlx4_arm_cq(&rig->cq.base.ibcq, IB_CQ_NEXT_COMP);
	EXPECT_WORDS(test, &rig->records[2], 2, 0x12000002);
	EXPECT_WORDS(test, &rig->cq_doorbell, 0x12000081, 2);
}

static void stray_cqes_are_counted_and_dropped(struct kunit *test)
{
	struct rig *rig = test->priv;

	post(rig, &(struct ib_send_wr){ .wr_id = 5, .opcode = IB_WR_SEND });
	complete_wqe(rig, QPN + 1, 0x4a, 0);
	complete_wqe(rig, QPN, 0x4a, 1);
	complete_wqe(rig, QPN, 0x01, 0);
	complete_wqe(rig, QPN, 0x4a, 0);
	complete_wqe(rig, QPN, 0x4a, 0);
	expect_polled(test, 5);
	expect_empty(test);
	KUNIT_EXPECT_EQ(test, rig->cq.base.strays, 4);

	post_receive(rig, 6);
	rig->qp.base.ibqp.recv_cq = NULL;
	complete_wqe(rig, QPN, 0x01, 0);
	expect_empty(test);
	KUNIT_EXPECT_EQ(test, rig->cq.base.strays, 5);
}

static void unknown_opcodes_are_no_success(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_wc wc[2];

	post(rig, &(struct ib_send_wr){ .opcode = IB_WR_SEND });
	post_receive(rig, 0);
	complete_wqe(rig, QPN, 0x47, 0);
	complete_wqe(rig, QPN, 0x07, 0)->syndrome = 0x05;
	KUNIT_ASSERT_EQ(test, mlx4_poll_cq(&rig->cq.base.ibcq, 2, wc), 2);
	KUNIT_EXPECT_EQ(test, wc[0].status, IB_WC_GENERAL_ERR);
	KUNIT_EXPECT_EQ(test, wc[1].status, IB_WC_GENERAL_ERR);
}

/* Moves to just before the end of the CQ's first lap, with four receives posted. */
static void approach_the_lap(struct kunit *test)
{
	struct rig *rig = test->priv;

	for (int i = 0; i < CQ_SIZE - 2; i++) {
		post_receive(rig, i);
		complete_wqe(rig, QPN, 0x01, i);
		expect_polled(test, i);
	}
	for (int i = 0; i < RQ_SIZE; i++)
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
		complete_wqe(rig, QPN + i % 2, 0x01, 0)->length = cpu_to_be32(i);
	linof_mlx_cq_purge(&rig->cq.base, gone);
	EXPECT_WORDS(test, &rig->records[2], CQ_SIZE - 2 + 3);
	KUNIT_ASSERT_EQ(test, mlx4_poll_cq(&rig->cq.base.ibcq, 4, wc), 3);
	for (int i = 0; i < 3; i++)
		KUNIT_EXPECT_EQ(test, wc[i].byte_len, 2 * i);
	KUNIT_EXPECT_EQ(test, rig->cq.base.strays, 0);
}

static void move_loses_nothing(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct mlx4_cqe_ring larger = { kunit_kmalloc(test, 16 * 32, GFP_KERNEL), 16, 32 };

	KUNIT_ASSERT_NOT_NULL(test, larger.first);
	memset(larger.first, 0xcc, 16 * 32);
	approach_the_lap(test);
	for (int i = 0; i < 3; i++)
		complete_wqe(rig, QPN, 0x01, 0);
	complete_wqe(rig, 0, MLX4_CQE_RESIZED, 0);
	expect_polled(test, 100);
	scoped_guard(mutex, &rig->cq.base.resize_mutex)
		mlx4_cq_move(&rig->cq, &larger);
	complete_wqe(rig, QPN, 0x01, 0);
	for (int i = 1; i < RQ_SIZE; i++)
		expect_polled(test, 100 + i);
	expect_empty(test);
	KUNIT_EXPECT_EQ(test, rig->cq.base.strays, 0);
}

/* The first half of each slot holds what would pass for a CQE of this lap. */
static void wide_cqes_lie_in_the_second_half(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_wc wc[2];

	rig->cq.ring = mlx4_cqe_ring(rig->cqes, CQ_SIZE / 2, 64);
	for (int i = 0; i < CQ_SIZE; i++) {
		u8 kind = i < CQ_SIZE / 2 ? 0x01 : 0x81;

		post_receive(rig, i);
		rig->cqes[2 * i % CQ_SIZE].kind = kind;
		KUNIT_ASSERT_EQ(test, mlx4_poll_wide_cq(&rig->cq.base.ibcq, 2, wc), 0);
		rig->cqes[2 * i % CQ_SIZE + 1] = (struct mlx4_cqe){
			.qpn = cpu_to_be32(QPN), .kind = kind,
		};
		KUNIT_ASSERT_EQ(test, mlx4_poll_wide_cq(&rig->cq.base.ibcq, 2, wc), 1);
		KUNIT_EXPECT_EQ(test, wc[0].wr_id, i);
	}
	KUNIT_EXPECT_EQ(test, rig->cq.base.strays, 0);
}

static void srq_reuses_wqes_in_the_order_freed(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct linof_mlx_srq *srq = &rig->srq.base;

	*srq = (struct linof_mlx_srq){
		.entries = rig->rq, .slots = rig->srq_slots, .size = RQ_SIZE, .shift = 5,
		.max_sge = 1,
	};
	rig->srq.record.kernel.cpu = &rig->records[1];
	spin_lock_init(&srq->lock);
	linof_mlx_srq_clear(srq, 0, 0);
	rig->qp.base.ibqp.srq = &srq->ibsrq;

	for (int i = 0; i < RQ_SIZE; i++)
		KUNIT_EXPECT_EQ(test, post_receive(rig, 20 + i), i < RQ_SIZE - 1 ? 0 : -ENOMEM);
	complete_wqe(rig, QPN, 0x01, 1);
	complete_wqe(rig, QPN, 0x01, 1);
	complete_wqe(rig, QPN, 0x01, RQ_SIZE);
	complete_wqe(rig, QPN, 0x01, 0);
	expect_polled(test, 21);
	expect_polled(test, 20);
	KUNIT_EXPECT_EQ(test, rig->cq.base.strays, 2);
	EXPECT_WORDS(test, rig->rq[3], 1, 0, 0, 0, 0, 0x100);
	EXPECT_WORDS(test, rig->rq[1], 0);

	KUNIT_EXPECT_EQ(test, post_receive(rig, 30), 0);
	EXPECT_WORDS(test, &rig->records[1], 4);
	complete_wqe(rig, QPN, 0x01, 3);
	expect_polled(test, 30);
}

static void count_call(struct ib_cq *cq, void *calls)
{
	++*(int *)calls;
}

static void orphans_are_flushed(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_wc wc[4];
	int calls = 0;

	rig->cq.base.ibcq.comp_handler = count_call;
	rig->cq.base.ibcq.cq_context = &calls;
	rig->card.stopping = true;
	rig->card.failed = true;
	mlx4_arm_cq(&rig->cq.base.ibcq, IB_CQ_NEXT_COMP);
	flush_work(&rig->cq.base.wake);
	KUNIT_EXPECT_EQ(test, calls, 0);

	for (int i = 0; i < 2; i++) {
		post(rig, &(struct ib_send_wr){ .wr_id = i, .opcode = IB_WR_SEND });
		flush_work(&rig->cq.base.wake);
	}
	post_receive(rig, 2);
	flush_work(&rig->cq.base.wake);
	KUNIT_EXPECT_EQ(test, calls, 1);
	EXPECT_WORDS(test, &rig->send_doorbell, 0);

	complete_wqe(rig, QPN, 0x4a, 0);
	KUNIT_ASSERT_EQ(test, mlx4_poll_cq(&rig->cq.base.ibcq, 4, wc), 3);
	for (int i = 0; i < 3; i++) {
		KUNIT_EXPECT_EQ(test, wc[i].wr_id, i);
		KUNIT_EXPECT_EQ(test, wc[i].status, i ? IB_WC_WR_FLUSH_ERR : IB_WC_SUCCESS);
	}
}

#define LIST_PAGES	6

struct page_list {
	struct ib_mr ibmr;
	__be64 entries[LIST_PAGES];
	u32 count;
};

static int list_page(struct ib_mr *ibmr, u64 address)
{
	struct page_list *list = container_of(ibmr, struct page_list, ibmr);

	if (list->count == LIST_PAGES)
		return -ENOMEM;
	list->entries[list->count++] = cpu_to_be64(address | 1);
	return 0;
}

/* Mostly whole pages, so that many lists fit and many just fail to. */
static u32 some_bytes(struct rnd_state *random, u32 pages)
{
	u32 bits = prandom_u32_state(random);

	return bits % pages * SZ_4K + (bits >> 29 ? 0 : (bits >> 8) % SZ_4K);
}

static void page_lists_are_those_of_ib_core(struct kunit *test)
{
	struct mlx4_fast_mr *mr = kunit_kzalloc(test, sizeof(*mr), GFP_KERNEL);
	__be64 entries[LIST_PAGES];
	struct scatterlist sg[4];
	struct rnd_state random;

	KUNIT_ASSERT_NOT_NULL(test, mr);
	mr->page_list = entries;
	mr->max_pages = LIST_PAGES;
	mr->base.ibmr.page_size = SZ_4K;
	prandom_seed_state(&random, 1);
	for (int round = 0; round < 2000; round++) {
		struct page_list wanted = { .ibmr.page_size = SZ_4K };
		int count = 1 + round % ARRAY_SIZE(sg);

		sg_init_table(sg, count);
		for (int i = 0; i < count; i++) {
			sg_dma_address(&sg[i]) = some_bytes(&random, 16);
			sg_dma_len(&sg[i]) = some_bytes(&random, 3) ?: SZ_4K;
		}
		KUNIT_ASSERT_EQ(test, mlx4_mr_ops.map_mr_sg(&mr->base.ibmr, sg, count, NULL),
				ib_sg_to_pages(&wanted.ibmr, sg, count, NULL, list_page));
		KUNIT_ASSERT_EQ(test, mr->base.ibmr.iova, wanted.ibmr.iova);
		KUNIT_ASSERT_EQ(test, mr->base.ibmr.length, wanted.ibmr.length);
		KUNIT_ASSERT_MEMEQ(test, entries, wanted.entries, wanted.count * sizeof(*entries));
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(connected_wqes),
	KUNIT_CASE(datagram_wqes),
	KUNIT_CASE(inline_data_and_stamps),
	KUNIT_CASE(full_queue_refuses_and_recovers),
	KUNIT_CASE(cqes_decode),
	KUNIT_CASE(stray_cqes_are_counted_and_dropped),
	KUNIT_CASE(unknown_opcodes_are_no_success),
	KUNIT_CASE(purge_keeps_the_others_in_order),
	KUNIT_CASE(move_loses_nothing),
	KUNIT_CASE(wide_cqes_lie_in_the_second_half),
	KUNIT_CASE(srq_reuses_wqes_in_the_order_freed),
	KUNIT_CASE(orphans_are_flushed),
	KUNIT_CASE(page_lists_are_those_of_ib_core),
	{}
};

static struct kunit_suite suite = {
	.name = "mlx4-queues",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
