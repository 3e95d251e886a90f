// SPDX-License-Identifier: GPL-2.0
/*
 * Kernel verbs that no ULP here exercises, on QPs of mlx4_0 or mthca0 that
 * talk to themselves. Writing a case's name to the parameter "run" runs it; if
 * the write fails, the kernel's log says which check did.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/timex.h>
#include <rdma/ib_verbs.h>

#include "../card.h"

#define PATIENCE_MS	20000
#define DEPTH		64
#define LONG_CHAIN	600
#define QKEY		0x1234
#define ALL_RIGHTS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | \
			 IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

struct rig {
	struct ib_device *device;
	u16 lid;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_srq *srq;
	struct ib_qp *qp;
	struct ib_mr *mr;
	struct ib_mr *all_memory;
	struct ib_ah *ah;
	u64 *words;	/* one page */
	dma_addr_t dma;
	bool failed;
};

/* A failure does not end a case, but makes each later wait give up at once. */
static bool check(struct rig *rig, bool ok, int line)
{
	if (!ok && !rig->failed)
		pr_info("verbs_probe: failed at line %d\n", line);
	rig->failed |= !ok;
	return ok;
}

#define CHECK(condition) check(rig, condition, __LINE__)

static void *made(struct rig *rig, void *object)
{
	return CHECK(!IS_ERR(object)) ? object : NULL;
}

static struct rdma_ah_attr own_address(const struct rig *rig)
{
	return (struct rdma_ah_attr){
		.type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1, .ib.dlid = rig->lid,
	};
}

static void start_qp(struct rig *rig)
{
	static const int rc_masks[] = {
		IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN | IB_QP_MIN_RNR_TIMER |
			IB_QP_MAX_DEST_RD_ATOMIC,
		IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
			IB_QP_MAX_QP_RD_ATOMIC,
	};
	static const int ud_masks[] = { IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY, 0, IB_QP_SQ_PSN };
	const int *masks = rig->qp->qp_type == IB_QPT_UD ? ud_masks : rc_masks;
	struct ib_qp_attr attr = {
		.port_num = 1, .qp_access_flags = ALL_RIGHTS, .qkey = QKEY, .timeout = 20,
		.path_mtu = IB_MTU_1024, .dest_qp_num = rig->qp->qp_num, .max_rd_atomic = 4,
		.max_dest_rd_atomic = 4, .ah_attr = own_address(rig),
	};

	for (attr.qp_state = IB_QPS_INIT; attr.qp_state <= IB_QPS_RTS; attr.qp_state++)
		CHECK(!ib_modify_qp(rig->qp, &attr, IB_QP_STATE | *masks++));
}

static struct ib_sge words_at(const struct rig *rig, int index, u32 length)
{
	return (struct ib_sge){ rig->dma + index * sizeof(u64), length, rig->pd->local_dma_lkey };
}

static void receive(struct rig *rig, u64 wr_id)
{
	struct ib_sge sge = words_at(rig, 256, 2048);
	struct ib_recv_wr wr = { .wr_id = wr_id, .sg_list = &sge, .num_sge = 1 };

	CHECK(!(rig->srq ? ib_post_srq_recv(rig->srq, &wr, NULL) : ib_post_recv(rig->qp, &wr, NULL)));
}

static struct ib_wc next_completion(struct rig *rig)
{
	struct ib_wc wc = { .status = IB_WC_GENERAL_ERR };

	for (int ms = 0; !rig->failed && ib_poll_cq(rig->cq, 1, &wc) != 1; ms++) {
		CHECK(ms < PATIENCE_MS);
		fsleep(1000);
	}
	return wc;
}

/* Posts one request, and gives the completion of the receive that it consumes, if asked. */
static struct ib_wc perform(struct rig *rig, struct ib_send_wr *wr, struct ib_wc *received)
{
	struct ib_wc sent;

	wr->send_flags |= IB_SEND_SIGNALED;
	CHECK(!ib_post_send(rig->qp, wr, NULL));
	sent = next_completion(rig);
	if (received) {
		*received = next_completion(rig);
		if (sent.opcode & IB_WC_RECV)
			swap(sent, *received);
		CHECK(!received->status);
	}
	return sent;
}

static bool succeeds(struct ib_wc wc, enum ib_wc_opcode opcode)
{
	return wc.status == IB_WC_SUCCESS && wc.opcode == opcode;
}

static u32 register_page(struct rig *rig)
{
	struct ib_reg_wr wr = { .wr.opcode = IB_WR_REG_MR, .mr = rig->mr, .access = ALL_RIGHTS };
	struct scatterlist sg;

	sg_init_table(&sg, 1);
	sg_dma_address(&sg) = rig->dma;
	sg_dma_len(&sg) = PAGE_SIZE;
	CHECK(ib_map_mr_sg(rig->mr, &sg, 1, NULL, PAGE_SIZE) == 1);
	wr.key = ib_inc_rkey(rig->mr->rkey);
	ib_update_fast_reg_key(rig->mr, wr.key);
	CHECK(succeeds(perform(rig, &wr.wr, NULL), IB_WC_REG_MR));
	return wr.key;
}

static bool registers_fast(const struct rig *rig)
{
	return rig->device->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS;
}

/* The key to all memory that ib_core would make allows no atomics. */
static u32 key_to_page(struct rig *rig)
{
	if (registers_fast(rig))
		return register_page(rig);
	rig->all_memory = made(rig, rig->device->ops.get_dma_mr(rig->pd, ALL_RIGHTS));
	if (!rig->all_memory)
		return 0;
	rig->all_memory->device = rig->device;
	return rig->all_memory->rkey;
}

static void inline_data(struct rig *rig)
{
	u8 bytes[200];
	struct ib_sge sges[] = { { (uintptr_t)bytes, 50 }, { (uintptr_t)bytes + 50, 150 } };
	struct ib_ud_wr wr = {
		.wr = { .opcode = IB_WR_SEND_WITH_IMM, .sg_list = sges, .num_sge = 2,
			.send_flags = IB_SEND_INLINE, .ex.imm_data = cpu_to_be32(77) },
		.ah = rig->ah, .remote_qpn = rig->qp->qp_num, .remote_qkey = QKEY,
	};
	u32 grh = rig->qp->qp_type == IB_QPT_UD ? sizeof(struct ib_grh) : 0;
	struct ib_wc wc;

	/* More than a lap, with long and short WQEs in turn. */
	for (int i = 0; i < 3 * DEPTH; i++) {
		sges[1].length = i * 37 % 151;
		memset(bytes, i, sizeof(bytes));
		receive(rig, i);
		CHECK(succeeds(perform(rig, &wr.wr, &wc), IB_WC_SEND));
		CHECK(wc.wr_id == i && wc.byte_len == grh + 50 + sges[1].length);
		CHECK((wc.wc_flags & IB_WC_WITH_IMM) && be32_to_cpu(wc.ex.imm_data) == 77);
		CHECK(!memcmp((u8 *)&rig->words[256] + grh, bytes, 50 + sges[1].length));
	}
}

static void atomics(struct rig *rig)
{
	struct ib_sge sge = words_at(rig, 1, 8);
	struct ib_atomic_wr wr = {
		.wr = { .opcode = IB_WR_ATOMIC_FETCH_AND_ADD, .sg_list = &sge, .num_sge = 1 },
		.remote_addr = rig->dma, .rkey = key_to_page(rig), .compare_add = 0x1fe,
	};

	rig->words[0] = 1;
	CHECK(succeeds(perform(rig, &wr.wr, NULL), IB_WC_FETCH_ADD));
	CHECK(rig->words[0] == 0x1ff && rig->words[1] == 1);

	wr.wr.opcode = IB_WR_ATOMIC_CMP_AND_SWP;
	wr.compare_add = 0x1ff;
	wr.swap = 0xabcd;
	CHECK(succeeds(perform(rig, &wr.wr, NULL), IB_WC_COMP_SWAP));
	CHECK(rig->words[0] == 0xabcd && rig->words[1] == 0x1ff);
}

static struct ib_wc copy_word(struct rig *rig, enum ib_wr_opcode opcode, u32 rkey)
{
	struct ib_sge sges[] = { words_at(rig, 1, 0), words_at(rig, 1, 8) };
	struct ib_rdma_wr wr = {
		.wr = { .opcode = opcode, .sg_list = sges, .num_sge = 2 },
		.remote_addr = rig->dma, .rkey = rkey,
	};

	return perform(rig, &wr.wr, NULL);
}

static void rdma(struct rig *rig)
{
	u32 rkey = key_to_page(rig);
	struct ib_rdma_wr wr = {
		.wr = { .opcode = IB_WR_RDMA_WRITE_WITH_IMM, .ex.imm_data = cpu_to_be32(5) },
		.remote_addr = rig->dma, .rkey = rkey,
	};
	struct ib_wc wc;

	rig->words[1] = 42;
	CHECK(succeeds(copy_word(rig, IB_WR_RDMA_WRITE, rkey), IB_WC_RDMA_WRITE));
	CHECK(rig->words[0] == 42);
	rig->words[0] = 43;
	wc = copy_word(rig, IB_WR_RDMA_READ, rkey);
	CHECK(succeeds(wc, IB_WC_RDMA_READ) && wc.byte_len == 8 && rig->words[1] == 43);

	receive(rig, 0);
	wr.wr.send_flags = IB_SEND_FENCE;
	CHECK(succeeds(perform(rig, &wr.wr, &wc), IB_WC_RDMA_WRITE));
	CHECK(wc.opcode == IB_WC_RECV_RDMA_WITH_IMM && be32_to_cpu(wc.ex.imm_data) == 5);
}

static void invalidation(struct rig *rig)
{
	struct ib_send_wr wr = { .opcode = IB_WR_SEND_WITH_INV };
	struct ib_wc wc;

	rig->words[1] = 42;
	wr.ex.invalidate_rkey = register_page(rig);
	CHECK(succeeds(copy_word(rig, IB_WR_RDMA_WRITE, rig->mr->rkey), IB_WC_RDMA_WRITE));
	CHECK(rig->words[0] == 42);
	receive(rig, 0);
	CHECK(succeeds(perform(rig, &wr, &wc), IB_WC_SEND));
	CHECK((wc.wc_flags & IB_WC_WITH_INVALIDATE) && wc.ex.invalidate_rkey == rig->mr->rkey);

	wr = (struct ib_send_wr){ .opcode = IB_WR_LOCAL_INV, .ex.invalidate_rkey = register_page(rig) };
	wc = copy_word(rig, IB_WR_RDMA_READ, rig->mr->rkey);
	CHECK(succeeds(wc, IB_WC_RDMA_READ) && wc.byte_len == 8);
	CHECK(succeeds(perform(rig, &wr, NULL), IB_WC_LOCAL_INV));
	CHECK(copy_word(rig, IB_WR_RDMA_READ, rig->mr->rkey).status != IB_WC_SUCCESS);
}

static void set_state(struct rig *rig, enum ib_qp_state state)
{
	CHECK(!ib_modify_qp(rig->qp, &(struct ib_qp_attr){ .qp_state = state }, IB_QP_STATE));
}

/* Sends without completions, and then waits for the last byte to arrive. */
static void fill_cq(struct rig *rig, int first, int count)
{
	struct ib_sge sge = words_at(rig, 0, 8);
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = &sge, .num_sge = 1 };

	for (int i = first; i < first + count; i++) {
		rig->words[0] = i;
		rig->words[256] = ~0;
		receive(rig, i);
		CHECK(!ib_post_send(rig->qp, &wr, NULL));
		for (int ms = 0; READ_ONCE(rig->words[256]) != i && !rig->failed; ms++) {
			CHECK(ms < PATIENCE_MS);
			fsleep(1000);
		}
	}
}

static void resize(struct rig *rig)
{
	fill_cq(rig, 0, 20);
	CHECK(ib_resize_cq(rig->cq, 10) == -EINVAL);
	CHECK(!ib_resize_cq(rig->cq, 1000) && rig->cq->cqe == 1023);
	fill_cq(rig, 20, 5);
	CHECK(!ib_resize_cq(rig->cq, 31) && rig->cq->cqe == 31);
	fill_cq(rig, 25, 5);
	for (int i = 0; i < 30; i++)
		CHECK(next_completion(rig).wr_id == i);
}

/* The waiting entries lie on both sides of the ring's end when it grows. */
static void resize_wrapped(struct rig *rig)
{
	CHECK(!ib_resize_cq(rig->cq, 15));
	for (int round = 0; round < 4; round++) {
		fill_cq(rig, 0, 11);
		if (round == 2)
			CHECK(!ib_resize_cq(rig->cq, 100));
		fill_cq(rig, 11, 3);
		for (int i = 0; i < 14; i++)
			CHECK(next_completion(rig).wr_id == i);
	}
}

/* If a reset kept the completions or lost the receives, the later rounds would show it. */
static void reset(struct rig *rig)
{
	struct ib_wc wc;

	for (int round = 0; round < 5; round++) {
		fill_cq(rig, 0, DEPTH / 2);
		set_state(rig, IB_QPS_RESET);
		CHECK(ib_poll_cq(rig->cq, 1, &wc) == 0);
		start_qp(rig);
	}
	fill_cq(rig, 7, 1);
	CHECK(next_completion(rig).wr_id == 7);
}

static void drain(struct rig *rig)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(PATIENCE_MS);

	ib_drain_qp(rig->qp);
	CHECK(time_before(jiffies, deadline));
}

static void build_chain(struct rig *rig, struct ib_ud_wr *wrs, int count, struct ib_sge *sge)
{
	for (int i = 0; i < count; i++)
		wrs[i] = (struct ib_ud_wr){
			.wr = { .next = i + 1 < count ? &wrs[i + 1].wr : NULL, .wr_id = i,
				.opcode = IB_WR_SEND, .sg_list = sge, .num_sge = 1,
				.send_flags = IB_SEND_SIGNALED },
			.ah = rig->ah, .remote_qpn = rig->qp->qp_num, .remote_qkey = QKEY,
		};
}

#define CHAIN 8

/* 100 chains, for whoever counts the doorbells. */
static void chains(struct rig *rig)
{
	struct ib_sge sge = words_at(rig, 0, 8);
	struct ib_ud_wr wrs[CHAIN];

	build_chain(rig, wrs, CHAIN, &sge);
	for (int round = 0; round < 100; round++) {
		for (int i = 0; i < CHAIN; i++)
			receive(rig, i);
		CHECK(!ib_post_send(rig->qp, &wrs[0].wr, NULL));
		for (int i = 0; i < 2 * CHAIN; i++)
			CHECK(!next_completion(rig).status);
	}
}

/* Takes @count completions of each queue, which must come in the order of their posting. */
static void expect_in_order(struct rig *rig, int count, enum ib_wc_status status)
{
	u64 sends = 0, receives = count;

	for (int i = 0; i < 2 * count; i++) {
		struct ib_wc wc = next_completion(rig);

		CHECK(wc.status == status);
		CHECK(wc.wr_id == (wc.wr_id < count ? sends++ : receives++));
	}
}

/* Chains of more requests than one of an InfiniHost's doorbells can announce. */
static void long_chains(struct rig *rig)
{
	struct ib_sge sge = words_at(rig, 0, 8), room = words_at(rig, 256, 64);
	static struct ib_recv_wr receives[LONG_CHAIN];
	static struct ib_ud_wr sends[LONG_CHAIN];
	static const int lengths[] = { 255, 256, 257, 510, 512, LONG_CHAIN };

	for (int round = 0; round < ARRAY_SIZE(lengths); round++) {
		int count = lengths[round];

		for (int i = 0; i < count; i++)
			receives[i] = (struct ib_recv_wr){
				.next = i + 1 < count ? &receives[i + 1] : NULL,
				.wr_id = count + i, .sg_list = &room, .num_sge = 1,
			};
		build_chain(rig, sends, count, &sge);
		CHECK(!(rig->srq ? ib_post_srq_recv(rig->srq, receives, NULL) :
				   ib_post_recv(rig->qp, receives, NULL)));
		CHECK(!ib_post_send(rig->qp, &sends[0].wr, NULL));
		expect_in_order(rig, count, IB_WC_SUCCESS);
	}
}

/* Each request is flushed once, whether it was posted before the error or after it. */
static void flush(struct rig *rig)
{
	struct ib_sge sge = words_at(rig, 0, 8);
	struct ib_ud_wr wrs[CHAIN];
	struct ib_wc wc;

	set_state(rig, IB_QPS_SQD);
	for (int chain = 0; chain < 5; chain++) {
		if (chain == 3)
			set_state(rig, IB_QPS_ERR);
		build_chain(rig, wrs, CHAIN, &sge);
		for (int i = 0; i < CHAIN; i++) {
			wrs[i].wr.wr_id = chain * CHAIN + i;
			receive(rig, (5 + chain) * CHAIN + i);
		}
		CHECK(!ib_post_send(rig->qp, &wrs[0].wr, NULL));
	}
	expect_in_order(rig, 5 * CHAIN, IB_WC_WR_FLUSH_ERR);
	CHECK(ib_poll_cq(rig->cq, 1, &wc) == 0);
}

#define LEAST_CYCLES(least, call) do {		\
	u64 start = get_cycles();		\
						\
	call;					\
	least = min(least, get_cycles() - start);	\
} while (0)

/* Logs the least time of each call. A counted guest's clock ticks once an instruction. */
static void cost(struct rig *rig)
{
	u64 send = ~0, chain = ~0, post = ~0, poll = ~0, empty = ~0;
	struct ib_sge sge = words_at(rig, 0, 8), room = words_at(rig, 256, 64);
	struct ib_recv_wr wr = { .sg_list = &room, .num_sge = 1 };
	static struct ib_wc wcs[2 * CHAIN];
	static struct ib_ud_wr wrs[CHAIN];

	build_chain(rig, wrs, CHAIN, &sge);
	for (int round = 0; round < 40; round++) {
		int count;

		for (int i = 0; i <= CHAIN; i++)
			LEAST_CYCLES(post, ib_post_recv(rig->qp, &wr, NULL));
		LEAST_CYCLES(send, ib_post_send(rig->qp, &wrs[CHAIN - 1].wr, NULL));
		LEAST_CYCLES(chain, ib_post_send(rig->qp, &wrs[0].wr, NULL));
		next_completion(rig);
		next_completion(rig);
		for (count = 0; count < 2 * CHAIN && !rig->failed;) {
			u64 took = ~0;
			int got;

			msleep(20);
			LEAST_CYCLES(took, got = ib_poll_cq(rig->cq, 2 * CHAIN, wcs));
			if (got == 2 * CHAIN)
				poll = min(poll, took);
			count += got;
			CHECK(got);
		}
		LEAST_CYCLES(empty, ib_poll_cq(rig->cq, 1, wcs));
	}
	pr_info("verbs_probe: send=%llu chain=%llu receive=%llu poll=%llu empty=%llu\n",
		send, chain, post, poll, empty);
}

static const struct probe_case {
	const char *name;
	void (*run)(struct rig *rig);
	enum ib_qp_type type;
	bool srq;
	bool huge;	/* queues of more than the largest block of pages */
} cases[] = {
	{ "inline_rc", inline_data, IB_QPT_RC },
	{ "inline_ud", inline_data, IB_QPT_UD },
	{ "inline_srq", inline_data, IB_QPT_RC, true },
	{ "huge", inline_data, IB_QPT_RC, .huge = true },
	{ "atomics", atomics, IB_QPT_RC },
	{ "rdma", rdma, IB_QPT_RC },
	{ "invalidation", invalidation, IB_QPT_RC },
	{ "resize", resize, IB_QPT_RC },
	{ "resize_wrapped", resize_wrapped, IB_QPT_RC },
	{ "reset", reset, IB_QPT_RC },
	{ "reset_srq", reset, IB_QPT_RC, true },
	{ "drain_ud", drain, IB_QPT_UD },
	{ "drain_srq", drain, IB_QPT_RC, true },
	{ "chains", chains, IB_QPT_RC },
	{ "long_chains", long_chains, IB_QPT_RC },
	{ "long_chains_srq", long_chains, IB_QPT_RC, true },
	{ "flush", flush, IB_QPT_RC },
	{ "cost_rc", cost, IB_QPT_RC },
	{ "cost_ud", cost, IB_QPT_UD },
};

static void make_queues(struct rig *rig, const struct probe_case *probe)
{
	u32 depth = probe->run == long_chains ? LONG_CHAIN + 1 : DEPTH;
	int most_cqes = min(rig->device->attrs.max_cqe, 200000);
	struct ib_srq_init_attr srq = { .attr = { .max_wr = depth - 1, .max_sge = 1 } };
	struct ib_qp_init_attr qp = {
		.qp_type = probe->type, .sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = { .max_send_wr = probe->huge ? 16000 : depth, .max_send_sge = 2,
			 .max_recv_sge = 1,
			 .max_inline_data = probe->run == inline_data ? 200 : 0 },
	};

	/* ib_drain_qp() needs a CQ that polls itself. */
	rig->cq = made(rig, ib_alloc_cq(rig->device, NULL, probe->huge ? most_cqes : 2 * depth, 0,
					probe->run == drain ? IB_POLL_WORKQUEUE : IB_POLL_DIRECT));
	if (probe->srq)
		rig->srq = made(rig, ib_create_srq(rig->pd, &srq));
	else
		qp.cap.max_recv_wr = depth;
	qp.send_cq = rig->cq;
	qp.recv_cq = rig->cq;
	qp.srq = rig->srq;
	if (!rig->failed)
		rig->qp = made(rig, ib_create_qp(rig->pd, &qp));
}

static void rig_open(struct rig *rig, const struct probe_case *probe)
{
	struct ib_port_attr port = {};
	struct rdma_ah_attr address;

	CHECK(!ib_query_port(rig->device, 1, &port));
	rig->lid = port.lid;
	address = own_address(rig);
	rig->words = dma_alloc_coherent(rig->device->dma_device, PAGE_SIZE, &rig->dma, GFP_KERNEL);
	rig->pd = made(rig, ib_alloc_pd(rig->device, 0));
	if (!CHECK(rig->words && rig->pd))
		return;
	if (registers_fast(rig))
		rig->mr = made(rig, ib_alloc_mr(rig->pd, IB_MR_TYPE_MEM_REG, 1));
	rig->ah = made(rig, rdma_create_ah(rig->pd, &address, 0));
	make_queues(rig, probe);
	if (!rig->failed)
		start_qp(rig);
}

static void rig_close(struct rig *rig)
{
	if (rig->qp)
		ib_destroy_qp(rig->qp);
	if (rig->srq)
		ib_destroy_srq(rig->srq);
	if (rig->cq)
		ib_free_cq(rig->cq);
	if (rig->ah)
		rdma_destroy_ah(rig->ah, 0);
	if (rig->mr)
		ib_dereg_mr(rig->mr);
	if (rig->all_memory)
		rig->device->ops.dereg_mr(rig->all_memory, NULL);
	if (rig->pd)
		ib_dealloc_pd(rig->pd);
	if (rig->words)
		dma_free_coherent(rig->device->dma_device, PAGE_SIZE, rig->words, rig->dma);
}

static int run(const struct probe_case *probe)
{
	struct rig rig = { .device = get_card() };

	if (!rig.device)
		return -ENODEV;
	rig_open(&rig, probe);
	if (!rig.failed)
		probe->run(&rig);
	rig_close(&rig);
	ib_device_put(rig.device);
	return rig.failed ? -EIO : 0;
}

static int run_by_name(const char *name, const struct kernel_param *parameter)
{
	for (int i = 0; i < ARRAY_SIZE(cases); i++)
		if (sysfs_streq(name, cases[i].name))
			return run(&cases[i]);
	return -ENOENT;
}

module_param_call(run, run_by_name, NULL, NULL, 0200);
MODULE_DESCRIPTION("Tests of kernel verbs");
MODULE_LICENSE("GPL");
