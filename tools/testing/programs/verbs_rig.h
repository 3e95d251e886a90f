/* SPDX-License-Identifier: GPL-2.0 */
/* QPs that talk to each other through port 1 of the first device, and a runner of cases. */
#ifndef VERBS_RIG_H
#define VERBS_RIG_H

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <infiniband/verbs.h>

#define PAGE		4096
#define PATIENCE_MS	20000
#define QKEY		0x11111111
#define ALL_RIGHTS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | \
			 IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define COUNT(array)	(sizeof(array) / sizeof((array)[0]))

#define CHECK(condition) do {								\
	if (!(condition))								\
		err(1, "%s:%d: %s; last error", __func__, __LINE__, #condition);	\
} while (0)

struct rig {
	struct ibv_context *context;
	struct ibv_device_attr device;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	char *page;
	struct ibv_mr *mr;
	uint16_t lid;
};

static inline char *map_memory(size_t size, int protection)
{
	void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

static inline void rig_open(struct rig *rig)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_port_attr port;

	CHECK(devices && devices[0]);
	CHECK(rig->context = ibv_open_device(devices[0]));
	ibv_free_device_list(devices);
	CHECK(!ibv_query_device(rig->context, &rig->device));
	CHECK(!ibv_query_port(rig->context, 1, &port));
	rig->lid = port.lid;
	CHECK(rig->pd = ibv_alloc_pd(rig->context));
	CHECK(rig->cq = ibv_create_cq(rig->context, 63, NULL, NULL, 0));
	rig->page = map_memory(PAGE, PROT_READ | PROT_WRITE);
	CHECK(rig->mr = ibv_reg_mr(rig->pd, rig->page, PAGE, ALL_RIGHTS));
}

static inline bool is_connectx(const struct rig *rig)
{
	return strncmp(ibv_get_device_name(rig->context->device), "mlx4", 4) == 0;
}

/* Takes a QP from Reset to Init. */
static inline void qp_init(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT, .port_num = 1, .qp_access_flags = ALL_RIGHTS,
		.qkey = QKEY,
	};

	CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			     (qp->qp_type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS)));
}

static inline struct ibv_qp *qp_create(struct rig *rig, enum ibv_qp_type type, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = rig->cq, .recv_cq = rig->cq, .srq = srq, .qp_type = type,
		.cap = { .max_send_wr = 32, .max_recv_wr = 32, .max_send_sge = 1,
			 .max_recv_sge = 1 },
	};
	struct ibv_qp *qp = ibv_create_qp(rig->pd, &attr);

	CHECK(qp);
	qp_init(qp);
	return qp;
}

#define RC_TO_RTR (IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | \
		   IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define RC_TO_RTS (IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | \
		   IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)

static inline struct ibv_qp_attr rc_attr(const struct rig *rig, enum ibv_qp_state state,
					 uint32_t peer)
{
	return (struct ibv_qp_attr){
		.qp_state = state, .path_mtu = IBV_MTU_1024, .dest_qp_num = peer,
		.rq_psn = 0x123456, .sq_psn = 0x123456, .max_rd_atomic = 2, .max_dest_rd_atomic = 4,
		.min_rnr_timer = 12, .timeout = 20, .retry_cnt = 6, .rnr_retry = 5,
		.ah_attr = { .dlid = rig->lid, .port_num = 1 },
	};
}

/* Takes an RC QP from Init to RTR or RTS. */
static inline void rc_connect(struct rig *rig, struct ibv_qp *qp, uint32_t peer,
			      enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = rc_attr(rig, IBV_QPS_RTR, peer);

	CHECK(!ibv_modify_qp(qp, &attr, RC_TO_RTR));
	attr.qp_state = IBV_QPS_RTS;
	CHECK(state == IBV_QPS_RTR || !ibv_modify_qp(qp, &attr, RC_TO_RTS));
}

/* An RC QP that is its own peer. */
static inline struct ibv_qp *rc_loop(struct rig *rig, struct ibv_srq *srq)
{
	struct ibv_qp *qp = qp_create(rig, IBV_QPT_RC, srq);

	rc_connect(rig, qp, qp->qp_num, IBV_QPS_RTS);
	return qp;
}

/* Posts a signalled request for the first 8 bytes of the rig's page. */
static inline void post(struct rig *rig, struct ibv_qp *qp, struct ibv_send_wr wr)
{
	struct ibv_sge sge = { (uintptr_t)rig->page, 8, rig->mr->lkey };
	struct ibv_send_wr *bad;

	wr.sg_list = &sge;
	wr.num_sge = 1;
	wr.send_flags |= IBV_SEND_SIGNALED;
	CHECK(!ibv_post_send(qp, &wr, &bad));
}

static inline void post_receive(struct rig *rig, struct ibv_qp *qp)
{
	struct ibv_sge sge = { (uintptr_t)rig->page + 64, 64, rig->mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	CHECK(!(qp->srq ? ibv_post_srq_recv(qp->srq, &wr, &bad) : ibv_post_recv(qp, &wr, &bad)));
}

static inline struct ibv_wc next_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	for (int ms = 0; ibv_poll_cq(cq, 1, &wc) != 1; ms++) {
		CHECK(ms < PATIENCE_MS);
		usleep(1000);
	}
	return wc;
}

/* Reads or writes 8 bytes on a new QP, since a failure ends the QP. */
static inline enum ibv_wc_status reach(struct rig *rig, enum ibv_wr_opcode opcode,
				       uint64_t address, uint32_t rkey)
{
	struct ibv_qp *from = qp_create(rig, IBV_QPT_RC, NULL);
	struct ibv_qp *to = qp_create(rig, IBV_QPT_RC, NULL);
	enum ibv_wc_status status;

	rc_connect(rig, from, to->qp_num, IBV_QPS_RTS);
	rc_connect(rig, to, from->qp_num, IBV_QPS_RTS);
	post(rig, from, (struct ibv_send_wr){ .opcode = opcode, .wr.rdma = { address, rkey } });
	status = next_completion(rig->cq).status;
	CHECK(!ibv_destroy_qp(from) && !ibv_destroy_qp(to));
	return status;
}

struct verbs_case {
	const char *name;
	void (*run)(struct rig *rig);
};

#define CASE(function) { #function, function }

/* Runs the case that the command line names. The kernel frees what it leaves behind. */
static inline int run_case(int argc, char **argv, const struct verbs_case *cases, size_t count)
{
	static struct rig rig;

	for (size_t i = 0; argc == 2 && i < count; i++) {
		if (strcmp(argv[1], cases[i].name) != 0)
			continue;
		rig_open(&rig);
		cases[i].run(&rig);
		return 0;
	}
	fprintf(stderr, "usage: %s CASE, where CASE is one of:\n", argv[0]);
	for (size_t i = 0; i < count; i++)
		fprintf(stderr, "  %s\n", cases[i].name);
	return 2;
}

#endif
