// SPDX-License-Identifier: GPL-2.0
/* Verbs that the usual tools and rdma-core's suite leave out, or call without looking. */
#include "verbs_rig.h"

static void wait_for_input(int fd)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	CHECK(poll(&wanted, 1, PATIENCE_MS) == 1);
}

static void expect_event(struct rig *rig, enum ibv_event_type type, void *object)
{
	struct ibv_async_event event;

	wait_for_input(rig->context->async_fd);
	CHECK(!ibv_get_async_event(rig->context, &event));
	CHECK(event.event_type == type && event.element.qp == object);
	ibv_ack_async_event(&event);
}

static void set_state(struct ibv_qp *qp, enum ibv_qp_state state)
{
	CHECK(!ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE));
}

static struct ibv_qp_attr query(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK(!ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	return attr;
}

static void post_write(struct rig *rig, struct ibv_qp *qp, uint64_t wr_id)
{
	post(rig, qp, (struct ibv_send_wr){
		.wr_id = wr_id, .opcode = IBV_WR_RDMA_WRITE,
		.wr.rdma = { (uintptr_t)rig->page + 8, rig->mr->rkey } });
}

static void expect_success(struct ibv_cq *cq, uint64_t wr_id)
{
	struct ibv_wc wc = next_completion(cq);

	CHECK(wc.status == IBV_WC_SUCCESS && wc.wr_id == wr_id);
}

static void query_qp(struct rig *rig)
{
	struct ibv_qp *qp = qp_create(rig, IBV_QPT_RC, NULL);
	struct ibv_qp_attr set = rc_attr(rig, IBV_QPS_RTR, 0xabcdef), got = query(qp);

	CHECK(got.qp_state == IBV_QPS_INIT && got.port_num == 1);
	set.ah_attr.sl = 3;
	set.ah_attr.is_global = 1;
	set.ah_attr.grh = (struct ibv_global_route){
		.dgid.raw = { 0xfe, 0x80, [15] = 1 }, .flow_label = 0x12345, .hop_limit = 9,
		.traffic_class = 0xab,
	};
	CHECK(!ibv_modify_qp(qp, &set, RC_TO_RTR));
	set.qp_state = IBV_QPS_RTS;
	CHECK(!ibv_modify_qp(qp, &set, RC_TO_RTS));

	got = query(qp);
	CHECK(got.qp_state == IBV_QPS_RTS && got.path_mtu == IBV_MTU_1024);
	CHECK(got.dest_qp_num == 0xabcdef && got.sq_psn == 0x123456 && got.rq_psn == 0x123456);
	CHECK(got.max_rd_atomic == 2 && got.max_dest_rd_atomic == 4 && got.min_rnr_timer == 12);
	CHECK(got.timeout == 20 && got.retry_cnt == 6 && got.rnr_retry == 5);
	CHECK(got.qp_access_flags == (ALL_RIGHTS & ~IBV_ACCESS_LOCAL_WRITE));
	CHECK(got.ah_attr.dlid == rig->lid && got.ah_attr.sl == 3 && got.ah_attr.is_global);
	CHECK(got.ah_attr.grh.flow_label == 0x12345 && got.ah_attr.grh.traffic_class == 0xab);
	CHECK(got.ah_attr.grh.hop_limit == 9 && got.ah_attr.grh.dgid.raw[15] == 1);
}

static void reuse_qp(struct rig *rig)
{
	struct ibv_qp *qp = rc_loop(rig, NULL);

	post_receive(rig, qp);
	set_state(qp, IBV_QPS_ERR);
	CHECK(next_completion(rig->cq).status == IBV_WC_WR_FLUSH_ERR);
	set_state(qp, IBV_QPS_RESET);
	CHECK(query(qp).qp_state == IBV_QPS_RESET);
	qp_init(qp);
	rc_connect(rig, qp, qp->qp_num, IBV_QPS_RTS);
	post_write(rig, qp, 1);
	expect_success(rig->cq, 1);
}

static void drain_sq(struct rig *rig)
{
	struct ibv_qp *qp = rc_loop(rig, NULL);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };
	struct ibv_wc wc;

	CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	expect_event(rig, IBV_EVENT_SQ_DRAINED, qp);
	post_write(rig, qp, 1);
	attr.timeout = 19;
	CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT));
	attr = query(qp);
	CHECK(attr.qp_state == IBV_QPS_SQD && !attr.sq_draining && attr.timeout == 19);
	CHECK(ibv_poll_cq(rig->cq, 1, &wc) == 0);
	set_state(qp, IBV_QPS_RTS);
	expect_success(rig->cq, 1);
}

static void qp_events(struct rig *rig)
{
	struct ibv_qp *from = qp_create(rig, IBV_QPT_RC, NULL);
	struct ibv_qp *to = qp_create(rig, IBV_QPT_RC, NULL);

	rc_connect(rig, from, to->qp_num, IBV_QPS_RTS);
	rc_connect(rig, to, from->qp_num, IBV_QPS_RTR);
	post_write(rig, from, 1);
	expect_success(rig->cq, 1);
	expect_event(rig, IBV_EVENT_COMM_EST, to);

	post(rig, from, (struct ibv_send_wr){
		.opcode = IBV_WR_RDMA_WRITE, .wr.rdma = { 0, rig->mr->rkey } });
	CHECK(next_completion(rig->cq).status == IBV_WC_REM_ACCESS_ERR);
	expect_event(rig, IBV_EVENT_QP_ACCESS_ERR, to);
	CHECK(query(to).qp_state == IBV_QPS_ERR);
}

static void srq_events(struct rig *rig)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 7, .max_sge = 2 } };
	struct ibv_srq *srq = ibv_create_srq(rig->pd, &init);
	struct ibv_srq_attr attr = { .srq_limit = 3 };
	struct ibv_qp *qp;

	CHECK(srq);
	qp = rc_loop(rig, srq);
	for (int i = 0; i < 4; i++)
		post_receive(rig, qp);
	CHECK(!ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
	CHECK(!ibv_query_srq(srq, &attr));
	CHECK(attr.srq_limit == 3 && attr.max_sge == 2);
	CHECK(attr.max_wr == init.attr.max_wr && attr.max_wr >= 6);
	for (int i = 0; i < 2; i++) {
		post(rig, qp, (struct ibv_send_wr){ .opcode = IBV_WR_SEND });
		expect_success(rig->cq, 0);
		expect_success(rig->cq, 0);
	}
	expect_event(rig, IBV_EVENT_SRQ_LIMIT_REACHED, srq);
	set_state(qp, IBV_QPS_ERR);
	expect_event(rig, IBV_EVENT_QP_LAST_WQE_REACHED, qp);
}

/* Each CQ is armed five times, so that its sequence number wraps. */
static void vectors(struct rig *rig)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(rig->context);

	CHECK(channel && rig->context->num_comp_vectors >= (is_connectx(rig) ? 2 : 1));
	for (int vector = 0; vector < rig->context->num_comp_vectors; vector++) {
		struct ibv_qp *qp;
		struct ibv_cq *cq;
		void *unused;

		CHECK(rig->cq = ibv_create_cq(rig->context, 8, NULL, channel, vector));
		qp = rc_loop(rig, NULL);
		for (int i = 0; i < 5; i++) {
			CHECK(!ibv_req_notify_cq(rig->cq, 0));
			post_write(rig, qp, i);
			wait_for_input(channel->fd);
			CHECK(!ibv_get_cq_event(channel, &cq, &unused) && cq == rig->cq);
			ibv_ack_cq_events(cq, 1);
			expect_success(cq, i);
		}
	}
}

/* One completion is fewer than the count, so the period must bring the event. */
static void moderation(struct rig *rig)
{
	struct ibv_modify_cq_attr attr = { IBV_CQ_ATTR_MODERATE, { 16, 2000 } };
	struct ibv_comp_channel *channel = ibv_create_comp_channel(rig->context);

	CHECK(channel);
	CHECK(rig->cq = ibv_create_cq(rig->context, 32, NULL, channel, 0));
	CHECK(!ibv_modify_cq(rig->cq, &attr) && !ibv_req_notify_cq(rig->cq, 0));
	post_write(rig, rc_loop(rig, NULL), 1);
	wait_for_input(channel->fd);
	expect_success(rig->cq, 1);
}

static void resize_cq(struct rig *rig)
{
	static const int sizes[] = { 1000, 15, 200, 31 };
	struct ibv_qp *qp = rc_loop(rig, NULL);

	for (size_t round = 0; round < COUNT(sizes); round++) {
		for (int i = 0; i < 12; i++) {
			if (i == 6)
				CHECK(!ibv_resize_cq(rig->cq, sizes[round]));
			post_write(rig, qp, i);
		}
		CHECK(rig->cq->cqe >= sizes[round] && rig->cq->cqe < 2 * sizes[round]);
		for (int i = 0; i < 12; i++)
			expect_success(rig->cq, i);
	}
}

/* Reads words from all over a region whose address and I/O address differ. */
static void read_region_at(struct rig *rig, uint64_t displacement)
{
	const size_t size = 16 << 20, skip = 3 * PAGE + 24;
	char *memory = map_memory(skip + size, PROT_READ | PROT_WRITE);
	const uint64_t iova = (uintptr_t)memory + skip + displacement;
	struct ibv_qp *qp = rc_loop(rig, NULL);
	struct ibv_mr *mr;

	CHECK(mr = ibv_reg_mr_iova(rig->pd, memory + skip, size, iova, ALL_RIGHTS));
	for (uint64_t part = 0; part <= 37; part++) {
		uint64_t at = (size - 8) * part / 37;

		memcpy(memory + skip + at, &at, 8);
		post(rig, qp, (struct ibv_send_wr){
			.opcode = IBV_WR_RDMA_READ, .wr.rdma = { iova + at, mr->rkey } });
		expect_success(rig->cq, 0);
		CHECK(!memcmp(rig->page, &at, 8));
	}
	CHECK(reach(rig, IBV_WR_RDMA_READ, iova + size - 7, mr->rkey) == IBV_WC_REM_ACCESS_ERR);
	CHECK(reach(rig, IBV_WR_RDMA_READ, iova - 1, mr->rkey) == IBV_WC_REM_ACCESS_ERR);
}

static void large_region(struct rig *rig)
{
	read_region_at(rig, 1ULL << 40);
}

/* Not for Linux 6.12's mlx4_ib, whose choice of page size overlooks the I/O address. */
static void shifted_region(struct rig *rig)
{
	read_region_at(rig, (1ULL << 40) + PAGE);
}

static bool writable(struct rig *rig, char *memory, uint32_t rkey)
{
	return reach(rig, IBV_WR_RDMA_WRITE, (uintptr_t)memory, rkey) == IBV_WC_SUCCESS;
}

static void reregister(struct rig *rig)
{
	char *first = map_memory(PAGE, PROT_READ | PROT_WRITE);
	char *second = map_memory(9 * PAGE, PROT_READ | PROT_WRITE);
	struct ibv_mr *mr = ibv_reg_mr(rig->pd, first, PAGE, IBV_ACCESS_REMOTE_READ);
	struct ibv_pd *other = ibv_alloc_pd(rig->context);
	uint32_t rkey;

	CHECK(mr && other);
	rig->page[0] = 'x';
	CHECK(!writable(rig, first, mr->rkey));
	CHECK(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_RIGHTS));
	CHECK(writable(rig, first, mr->rkey) && first[0] == 'x');

	CHECK(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, second, 9 * PAGE, 0));
	CHECK(!writable(rig, first, mr->rkey));
	CHECK(writable(rig, second + 8 * PAGE, mr->rkey) && second[8 * PAGE] == 'x');

	CHECK(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, other, NULL, 0, 0));
	CHECK(!writable(rig, second, mr->rkey));
	CHECK(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, rig->pd, NULL, 0, 0));
	CHECK(writable(rig, second, mr->rkey));

	rkey = mr->rkey;
	CHECK(!ibv_dereg_mr(mr));
	CHECK(!writable(rig, second, rkey));
}

static struct ibv_qp *ud_ready(struct rig *rig)
{
	struct ibv_qp *qp = qp_create(rig, IBV_QPT_UD, NULL);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS };

	set_state(qp, IBV_QPS_RTR);
	CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
	post_receive(rig, qp);
	post_receive(rig, qp);
	return qp;
}

/* A card gives its own members a copy of what it sends, with no help from the switch. */
static void multicast(struct rig *rig)
{
	struct ibv_ah_attr group = {
		.grh.dgid.raw = { 0xff, 0x12, [15] = 0x42 }, .dlid = 0xc0f0, .is_global = 1,
		.port_num = 1,
	};
	struct ibv_qp *sender = ud_ready(rig), *stays = ud_ready(rig), *leaves = ud_ready(rig);
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_SEND, .wr.ud = { ibv_create_ah(rig->pd, &group), 0xffffff, QKEY },
	};
	int by_stayer = 0, by_leaver = 0;
	struct ibv_wc wc;

	CHECK(wr.wr.ud.ah);
	CHECK(!ibv_attach_mcast(stays, &group.grh.dgid, group.dlid));
	CHECK(!ibv_attach_mcast(leaves, &group.grh.dgid, group.dlid));
	for (int members = 2; members; members--) {
		post(rig, sender, wr);
		for (int i = 0; i <= members; i++) {
			wc = next_completion(rig->cq);
			CHECK(wc.status == IBV_WC_SUCCESS);
			by_stayer += wc.qp_num == stays->qp_num;
			by_leaver += wc.qp_num == leaves->qp_num;
		}
		CHECK(!ibv_detach_mcast(members == 2 ? leaves : stays, &group.grh.dgid, group.dlid));
	}
	CHECK(by_stayer == 2 && by_leaver == 1 && ibv_poll_cq(rig->cq, 1, &wc) == 0);
}

static long pinned_kib(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[256];

	CHECK(status);
	while (fgets(line, sizeof(line), status) && strncmp(line, "VmPin:", 6) != 0)
		;
	fclose(status);
	return strtol(line + 6, NULL, 10);
}

/* The doorbell records of these CQs lie in a page that is pinned already. */
static void pinned_memory(struct rig *rig)
{
	long before = pinned_kib();
	struct ibv_cq *cqs[10];

	for (size_t i = 0; i < COUNT(cqs); i++)
		CHECK(cqs[i] = ibv_create_cq(rig->context, 1, NULL, NULL, 0));
	CHECK(pinned_kib() == before + 40);
	for (size_t i = 0; i < COUNT(cqs); i++)
		CHECK(!ibv_destroy_cq(cqs[i]));
	CHECK(pinned_kib() == before);
}

/* Enough QPs to need more of the card's context memory, all left for the kernel to free. */
static void many_qps(struct rig *rig)
{
	struct ibv_qp *qp = NULL;

	for (int i = 0; i < 1100; i++)
		qp = qp_create(rig, IBV_QPT_RC, NULL);
	rc_connect(rig, qp, qp->qp_num, IBV_QPS_RTS);
	post_write(rig, qp, 1);
	expect_success(rig->cq, 1);
}

static const struct verbs_case cases[] = {
	CASE(query_qp), CASE(reuse_qp), CASE(drain_sq), CASE(qp_events), CASE(srq_events),
	CASE(vectors), CASE(moderation), CASE(resize_cq), CASE(large_region), CASE(reregister),
	CASE(shifted_region),
	CASE(multicast), CASE(pinned_memory), CASE(many_qps),
};

int main(int argc, char **argv)
{
	return run_case(argc, argv, cases, COUNT(cases));
}
