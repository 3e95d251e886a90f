/* SPDX-License-Identifier: GPL-2.0 */
/* Two of the kernel's QPs, back to back: all is real but the socket. */
#ifndef RDMAP_RIG_KUNIT_H
#define RDMAP_RIG_KUNIT_H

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
	struct rdmap_pd domain;
	struct ib_pd *pd;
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
		.device = rig->pd->device, .pd = rig->pd,
		.send_cq = init.send_cq, .recv_cq = init.recv_cq,
	};
	KUNIT_ASSERT_EQ(test, rdmap_create_cq(&end->cq.ibcq, &cq_attr, NULL), 0);
	KUNIT_ASSERT_EQ(test, rdmap_create_qp(&end->qp.ibqp, &init, NULL), 0);
	end->stream = rdmap_stream_create(&end->qp, &terms, false);
	KUNIT_ASSERT_NOT_NULL(test, end->stream);
	end->stream->muted = false;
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

/* Opens the first @length bytes of the target to the peer. */
static void register_target(struct kunit *test, struct rig *rig, u32 length)
{
	struct ib_reg_wr wr = { .wr.opcode = IB_WR_REG_MR, .mr = rig->fast, .access = ALL_RIGHTS };
	struct scatterlist sg;

	sg_init_one(&sg, rig->target, REGION_LEN);
	sg_dma_address(&sg) = (uintptr_t)rig->target;
	sg_dma_len(&sg) = length;
	rig->fast->page_size = SZ_4K;
	KUNIT_ASSERT_EQ(test, rdmap_map_mr_sg(rig->fast, &sg, 1, NULL), 1);
	rig->fast->iova = IOVA;
	ib_update_fast_reg_key(rig->fast, ib_inc_rkey(rig->fast->rkey));
	wr.key = rig->fast->rkey;
	post(test, &rig->responder, &wr.wr, 0);
	round_trip(rig);
	KUNIT_ASSERT_EQ(test, completion(test, &rig->responder, IB_WC_REG_MR).status, 0);
}

static int open_rig(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, rig);
	rig->target = kunit_kzalloc(test, REGION_LEN, GFP_KERNEL);
	rig->dev = ib_alloc_device(rdmap_device, rnic.ibdev);
	KUNIT_ASSERT_TRUE(test, rig->target && rig->dev);
	rdmap_device_init(rig->dev);
	rig->pd = &rig->domain.ibpd;
	rig->pd->device = &rig->dev->rnic.ibdev;
	rig->dma = rdmap_get_dma_mr(rig->pd, IB_ACCESS_LOCAL_WRITE);
	rig->fast = rdmap_alloc_mr(rig->pd, IB_MR_TYPE_MEM_REG, 2);
	KUNIT_ASSERT_FALSE(test, IS_ERR(rig->dma) || IS_ERR(rig->fast));
	open_end(test, rig, &rig->requester);
	open_end(test, rig, &rig->responder);
	test->priv = rig;
	register_target(test, rig, REGION_LEN);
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

#endif
