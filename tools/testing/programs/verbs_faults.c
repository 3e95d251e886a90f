// SPDX-License-Identifier: GPL-2.0
/* Processes that are in the way: one overruns its CQ, and one never lets go of the card. */
#include <arpa/inet.h>
#include <infiniband/umad.h>
#include <rdma/rdma_cma.h>
#include "verbs_rig.h"

#define PERFORMANCE_CLASS 4

static void post_write(struct rig *rig, struct ibv_qp *qp)
{
	post(rig, qp, (struct ibv_send_wr){
		.opcode = IBV_WR_RDMA_WRITE, .wr.rdma = { (uintptr_t)rig->page + 8, rig->mr->rkey } });
}

/* Waits so long for an event, and returns whether it is of that type. */
static bool event_is(struct rig *rig, enum ibv_event_type type, int milliseconds)
{
	struct pollfd wanted = { .fd = rig->context->async_fd, .events = POLLIN };
	struct ibv_async_event event;

	if (poll(&wanted, 1, milliseconds) != 1)
		return false;
	CHECK(!ibv_get_async_event(rig->context, &event));
	ibv_ack_async_event(&event);
	return event.event_type == type;
}

static void overrun(struct rig *bystander)
{
	struct pollfd events = { .fd = bystander->context->async_fd, .events = POLLIN };
	struct ibv_qp *spared = rc_loop(bystander, NULL), *qp;
	struct ibv_cq *roomy;
	struct rig owner;

	rig_open(&owner);
	roomy = owner.cq;
	CHECK(owner.cq = ibv_create_cq(owner.context, 3, NULL, NULL, 0));
	qp = rc_loop(&owner, NULL);
	for (int i = 0; i < owner.cq->cqe + 4; i++)
		post_write(&owner, qp);
	/* The QP's own error may be told first. */
	CHECK(event_is(&owner, IBV_EVENT_CQ_ERR, PATIENCE_MS) ||
	      event_is(&owner, IBV_EVENT_CQ_ERR, PATIENCE_MS));

	post_write(bystander, spared);
	CHECK(next_completion(bystander->cq).status == IBV_WC_SUCCESS);
	CHECK(!ibv_destroy_qp(qp) && !ibv_destroy_cq(owner.cq));
	owner.cq = roomy;
	post_write(&owner, rc_loop(&owner, NULL));
	CHECK(next_completion(roomy).status == IBV_WC_SUCCESS);
	CHECK(poll(&events, 1, 0) == 0);
}

static void say(const char *word)
{
	CHECK(puts(word) != EOF && !fflush(stdout));
}

/* Holds verbs objects, a MAD agent and an rdma_cm ID at $ADDRESS, and rings until it is killed. */
static void hold(struct rig *rig)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct sockaddr_in own = { .sin_family = AF_INET };
	const char *address = getenv("ADDRESS");
	int port = umad_open_port(NULL, 1);
	struct ibv_qp *qp = rc_loop(rig, NULL);
	struct rdma_cm_id *id;
	struct ibv_wc wc;

	CHECK(port >= 0 && umad_register(port, PERFORMANCE_CLASS, 1, 0, NULL) >= 0);
	CHECK(channel && !rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	CHECK(address && inet_aton(address, &own.sin_addr));
	CHECK(!rdma_bind_addr(id, (struct sockaddr *)&own) && id->verbs && !rdma_listen(id, 1));
	post_write(rig, qp);
	say("holding");
	while (!event_is(rig, IBV_EVENT_DEVICE_FATAL, 50))
		if (ibv_poll_cq(rig->cq, 1, &wc) == 1)
			post_write(rig, qp);
	say("told");
	while (!usleep(100000))
		ibv_req_notify_cq(rig->cq, 0);
}

static const struct verbs_case cases[] = { CASE(overrun), CASE(hold) };

int main(int argc, char **argv)
{
	return run_case(argc, argv, cases, COUNT(cases));
}
