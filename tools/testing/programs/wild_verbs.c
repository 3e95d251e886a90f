// SPDX-License-Identifier: GPL-2.0
/*
 * wild_verbs SEED ROUNDS DEVICE [IP]: wild verbs and queue contents beside a bystander; see
 * wild.h. An iWARP device needs its IPv4 address.
 *
 * QPs are connected only to their owner's own. A card takes any packet that has a QP's number
 * and a fitting PSN, whatever the driver does.
 */
#include <arpa/inet.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_cma.h>
#include <sys/time.h>
#include "wild_tap.h"

/* Values outside an enum are the point here. NOLINTBEGIN(*.EnumCastOutOfRange) */

#define DATA_SIZE	(4 * PAGE)
#define SLOTS		3
#define ACTIONS		150
#define FOREIGN_KEYS	4
#define REGION_SIZE	(3 * PAGE)

static const char *device_name, *ip;
static struct rig rig;

static struct {
	struct ibv_qp *pairs[SLOTS][2], *datagram, *qps[SLOTS];
	struct ibv_cq *cqs[SLOTS];
	struct ibv_srq *srqs[SLOTS];
	struct ibv_mr *mrs[SLOTS];
	struct ibv_ah *ah;
	char *unused;	/* memory that has never been registered */
} own;

static void open_device(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_port_attr port;

	while (devices && *devices && strcmp(ibv_get_device_name(*devices), device_name) != 0)
		devices++;
	CHECK(devices && *devices);
	rig.page = map_memory(DATA_SIZE, PROT_READ | PROT_WRITE);
	tap.noting = true;
	CHECK(rig.context = ibv_open_device(*devices));
	CHECK(!ibv_query_port(rig.context, 1, &port));
	rig.lid = port.lid;
	CHECK(rig.pd = ibv_alloc_pd(rig.context));
	CHECK(rig.cq = ibv_create_cq(rig.context, 63, NULL, NULL, 0));
	CHECK(rig.mr = ibv_reg_mr(rig.pd, rig.page, DATA_SIZE, ALL_RIGHTS));
}

static struct rdma_cm_id *await_event(struct rdma_event_channel *channel)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	CHECK(!rdma_get_cm_event(channel, &event) && !event->status);
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static void connect_over_tcp(struct ibv_qp *pair[2])
{
	struct rdma_conn_param param = { .responder_resources = 4, .initiator_depth = 4 };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct sockaddr_in address = { AF_INET, .sin_addr = { inet_addr(ip) } };
	struct rdma_cm_id *listener, *caller;

	CHECK(channel && !rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
	/* rdma_cm picks a port without asking TCP. */
	while (rdma_bind_addr(listener, (void *)&address) || rdma_listen(listener, 1)) {
		CHECK(errno == EADDRINUSE && !rdma_destroy_id(listener));
		CHECK(!rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
	}
	CHECK(!rdma_create_id(channel, &caller, NULL, RDMA_PS_TCP));
	CHECK(!rdma_resolve_addr(caller, NULL, rdma_get_local_addr(listener), PATIENCE_MS));
	CHECK(!rdma_resolve_route(await_event(channel), PATIENCE_MS));
	param.qp_num = pair[0]->qp_num;
	CHECK(!rdma_connect(await_event(channel), &param));
	param.qp_num = pair[1]->qp_num;
	CHECK(!rdma_accept(await_event(channel), &param));
	await_event(channel);
	await_event(channel);
}

static void connect_pair(struct ibv_qp *pair[2], struct ibv_srq *srq)
{
	pair[0] = qp_create(&rig, IBV_QPT_RC, NULL);
	pair[1] = qp_create(&rig, IBV_QPT_RC, srq);
	if (ip) {
		tap.noting = false;
		connect_over_tcp(pair);
		tap.noting = true;
		return;
	}
	rc_connect(&rig, pair[0], pair[1]->qp_num, IBV_QPS_RTS);
	rc_connect(&rig, pair[1], pair[0]->qp_num, IBV_QPS_RTS);
}

/* Of one page. */
static enum ibv_wc_status transfer(struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint64_t local,
				   uint32_t lkey, uint64_t remote, uint32_t rkey)
{
	struct ibv_sge sge = { local, PAGE, lkey };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge, .num_sge = 1, .opcode = opcode, .send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { remote, rkey },
	};

	CHECK(!ibv_post_send(qp, &wr, &bad));
	return next_completion(rig.cq).status;
}

static void stand_by(struct bystander *bystander)
{
	struct ibv_qp *pair[2];
	uint64_t memory;

	open_device();
	connect_pair(pair, NULL);
	memory = (uintptr_t)rig.page;
	bystander->address = memory;
	bystander->key = rig.mr->rkey;
	for (;; bystander->exchanges++) {
		fill_with_secret((void *)rig.page, PAGE / 8, bystander->exchanges);
		CHECK(!transfer(pair[0], IBV_WR_RDMA_WRITE, memory, rig.mr->lkey, memory + PAGE,
				rig.mr->rkey));
		CHECK(!transfer(pair[0], IBV_WR_RDMA_READ, memory + 2 * PAGE, rig.mr->lkey,
				memory + PAGE, rig.mr->rkey));
		usleep(10000);
		fill_with_secret((void *)rig.page + 3 * PAGE, PAGE / 8, bystander->exchanges);
		CHECK(!memcmp(rig.page, rig.page + PAGE, 3 * PAGE));
	}
}

/* The bystander's key, then those that the kernel has for all of memory, or is likely to. */
static void try_foreign_keys(unsigned int seed, const struct bystander *known)
{
	uint64_t memory = (uintptr_t)rig.page;

	for (unsigned int i = 0; i < FOREIGN_KEYS; i++) {
		uint32_t number = i == 1 ? 1 : seed * 2 % 64 + i;
		uint32_t key = !i ? known->key : seed / 2 % 2 && i > 1 ? number : number << 8;
		uint64_t address = i ? 0x1000000 : known->address;
		struct ibv_qp *pair[2];

		connect_pair(pair, NULL);
		if (seed % 2)
			CHECK(transfer(pair[0], IBV_WR_RDMA_READ, memory, rig.mr->lkey, address, key));
		else
			CHECK(transfer(pair[0], IBV_WR_RDMA_WRITE, address, key, memory, rig.mr->rkey));
		CHECK(!ibv_destroy_qp(pair[0]) && !ibv_destroy_qp(pair[1]));
	}
}

static struct ibv_qp *any_qp(void)
{
	struct ibv_qp *qp = below(4) ? ONE_OF(own.pairs)[below(2)] : own.datagram;

	return qp ?: own.pairs[0][0];
}

static uint32_t mostly(uint32_t meant)
{
	return below(16) ? meant : wild_word(meant);
}

static struct ibv_sge any_sge(void)
{
	return (struct ibv_sge){ (uintptr_t)rig.page + mostly(below(256) * 8), mostly(8 << below(8)),
				 mostly(rig.mr->lkey) };
}

static void post_sends(void)
{
	struct ibv_sge sge = any_sge(), remote = any_sge();
	struct ibv_qp *qp = any_qp();
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge, .num_sge = 1, .opcode = below(IBV_WR_ATOMIC_FETCH_AND_ADD + 1),
		.send_flags = below(IBV_SEND_INLINE), .wr.rdma = { remote.addr, remote.lkey },
	};

	if (qp->qp_type == IBV_QPT_UD) {
		wr.opcode = IBV_WR_SEND;
		wr.wr.ud.ah = own.ah;
		wr.wr.ud.remote_qpn = qp->qp_num;
		wr.wr.ud.remote_qkey = mostly(QKEY);
	} else if (wr.opcode >= IBV_WR_ATOMIC_CMP_AND_SWP) {
		wr.wr.atomic.compare_add = 1;
		wr.wr.atomic.rkey = remote.lkey;
	}
	for (uint32_t left = 1 + below(3); left; left--)
		ibv_post_send(qp, &wr, &bad);
}

static void post_receives(void)
{
	struct ibv_sge sge = any_sge();
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };
	struct ibv_qp *qp = any_qp();

	if (qp->srq)
		ibv_post_srq_recv(qp->srq, &wr, &bad);
	else
		ibv_post_recv(qp, &wr, &bad);
}

static void poll_and_arm(void)
{
	struct ibv_wc wcs[8];

	ibv_poll_cq(rig.cq, COUNT(wcs), wcs);
	ibv_req_notify_cq(rig.cq, below(2));
}

/* After a spoilt reply, libibverbs would wait for events that never were. */
#define DESTROYED(call) (tap.spoil = 0, !(call))

static void change_cq(void)
{
	struct ibv_cq **cq = &ONE_OF(own.cqs);

	if (!*cq)
		*cq = ibv_create_cq(rig.context, 1 + below(200), NULL, NULL, 0);
	else if (!below(3))
		ibv_resize_cq(below(4) ? *cq : rig.cq, 1 + below(200));
	else if (DESTROYED(ibv_destroy_cq(*cq)))
		*cq = NULL;
}

static void change_srq(void)
{
	struct ibv_srq_init_attr init = { .attr = { 1 + below(40), 1 + below(3), below(4) } };
	struct ibv_srq **srq = &ONE_OF(own.srqs);

	if (!*srq)
		*srq = ibv_create_srq(rig.pd, &init);
	else if (!below(3))
		ibv_modify_srq(*srq, &init.attr, IBV_SRQ_LIMIT);
	else if (!below(2))
		ibv_query_srq(*srq, &init.attr);
	else if (DESTROYED(ibv_destroy_srq(*srq)))
		*srq = NULL;
}

static void change_mr(void)
{
	struct ibv_mr **mr = &ONE_OF(own.mrs);
	char *start = own.unused + below(PAGE);
	size_t size = 1 + below(REGION_SIZE - PAGE);

	own.unused += REGION_SIZE;
	if (!*mr)
		*mr = ibv_reg_mr(rig.pd, start, size, below(16) | 1);
	else if (!below(3))
		ibv_rereg_mr(*mr, IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_ACCESS, NULL,
			     start, size, ALL_RIGHTS);
	else if (!ibv_dereg_mr(*mr))
		*mr = NULL;
}

/* To the next state, as a QP that is its own peer. */
static void advance(struct ibv_qp *qp)
{
	const int path = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	const int masks[][3] = {
		[IBV_QPT_RC] = { IBV_QP_ACCESS_FLAGS, RC_TO_RTR, RC_TO_RTS },
		[IBV_QPT_UC] = { IBV_QP_ACCESS_FLAGS, path, IBV_QP_SQ_PSN },
		[IBV_QPT_UD] = { IBV_QP_QKEY, 0, IBV_QP_SQ_PSN },
	};
	struct ibv_qp_attr attr = rc_attr(&rig, qp->state + 1, qp->qp_num);
	int mask = IBV_QP_STATE | (qp->state < IBV_QPS_RTS ? masks[qp->qp_type][qp->state] : 0);

	attr.port_num = 1;
	if (qp->state == IBV_QPS_RESET)
		mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT;
	if (qp->state >= IBV_QPS_RTS)
		attr.qp_state = below(IBV_QPS_ERR + 1);
	tap.spared = qp->qp_num;
	ibv_modify_qp(qp, &attr, mask);
	tap.spared = 0;
}

static void change_qp(void)
{
	struct ibv_qp **qp = &ONE_OF(own.qps);
	struct ibv_qp_init_attr init = {
		.send_cq = ONE_OF(own.cqs) ?: rig.cq, .recv_cq = rig.cq, .srq = ONE_OF(own.srqs),
		.qp_type = ip ? IBV_QPT_RC : IBV_QPT_RC + below(3),
		.cap = { below(40), 1 + below(40), 1 + below(4), 1 + below(4), below(100) },
	};

	if (!*qp)
		*qp = ibv_create_qp(rig.pd, &init);
	else if (below(4))
		advance(*qp);
	else if (DESTROYED(ibv_destroy_qp(*qp)))
		*qp = NULL;
}

static void disturb_connection(void)
{
	const union ibv_gid group = { .raw = { 0xff, 0x12, [15] = below(4) } };
	struct ibv_qp *qp = any_qp();

	if (qp->qp_type != IBV_QPT_UD)
		advance(qp);
	else if (ibv_detach_mcast(qp, &group, 0xc100))
		ibv_attach_mcast(qp, &group, 0xc100);
}

static void query(void)
{
	struct ibv_device_attr_ex device;
	struct ibv_qp_init_attr init;
	struct ibv_port_attr port;
	struct ibv_qp_attr attr;

	ibv_query_qp(ONE_OF(own.qps) ?: any_qp(), &attr, (IBV_QP_DEST_QPN << 1) - 1, &init);
	if (below(2))
		ibv_query_port(rig.context, 1, &port);
	else
		ibv_query_device_ex(rig.context, NULL, &device);
}

/* Any command of the older interface, which has some that no provider sends. */
static void write_command(void)
{
	uint32_t reply[128] = {};
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t response;
		uint32_t words[40];
	} message = {
		{ below(IB_USER_VERBS_CMD_OPEN_QP + 1), sizeof(message) / 4, COUNT(reply) },
		.response = (uintptr_t)reply,
	};

	if (message.header.command == IB_USER_VERBS_CMD_MODIFY_QP)
		return;
	for (size_t i = 0; i < COUNT(message.words); i++)
		message.words[i] = mostly(i < 4 ? below(8) : 0);
	count_call(write(rig.context->cmd_fd, &message, sizeof(message)) > 0);
	check_nothing_leaks("the reply to a write", reply, sizeof(reply));
}

static void furnish(void)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 16, .max_sge = 1 } };
	struct ibv_ah_attr path = { .dlid = rig.lid, .port_num = 1 };
	struct ibv_srq *srq = ibv_create_srq(rig.pd, &init);

	CHECK(srq);
	for (int i = 0; i < SLOTS; i++)
		connect_pair(own.pairs[i], i ? NULL : srq);
	if (ip)
		return;
	CHECK(own.ah = ibv_create_ah(rig.pd, &path));
	own.datagram = qp_create(&rig, IBV_QPT_UD, NULL);
	advance(own.datagram);
	advance(own.datagram);
}

/* The kernel has to clear up whatever is left. */
static void play_round(unsigned int seed, const struct bystander *known)
{
	static void (*const actions[])(void) = {
		post_sends, post_sends, post_receives, post_receives, poll_and_arm, change_cq,
		change_srq, change_mr, change_qp, change_qp, change_qp, query, write_command,
	};
	bool scribbling = seed / 4 % 2;

	own.unused = map_memory(ACTIONS * REGION_SIZE, PROT_READ | PROT_WRITE);
	open_device();
	try_foreign_keys(seed, known);
	furnish();
	for (int i = 0; i < ACTIONS; i++) {
		/* A library that has been lied to may spin. */
		setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = 1 }, NULL);
		/* InfiniHost's provider registers a queue's memory first. */
		tap.spoil = below(4) ? below(3) : 1;
		ONE_OF(actions)();
		if (!below(32))
			disturb_connection();
		if (scribbling && !below(4))
			scribble();
		if (i % 10 == 9)
			check_nothing_leaks("the registered memory", rig.page, DATA_SIZE);
	}
	if (!scribbling)
		check_kernels_queues();
}

/* NOLINTEND(*.EnumCastOutOfRange) */

int main(int argc, char **argv)
{
	if (argc < 4 || argc > 5)
		errx(2, "usage: wild_verbs SEED ROUNDS DEVICE [IP]");
	device_name = argv[3];
	ip = argv[4];
	return run_wild(strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10), stand_by, play_round);
}
