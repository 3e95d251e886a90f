// SPDX-License-Identifier: GPL-2.0
/*
 * Many connections at once through librdmacm, of which any may fail.
 *
 *	cmcrowd serve OWN_ADDRESS
 *	cmcrowd connect ADDRESS COUNT
 *
 * A connection is up when an RDMA Write has crossed it, and is then ended. The
 * client prints how each one fared. An event that no connection should get ends
 * the program.
 */
#include <stdbool.h>

#include "cm_rig.h"

#define PORT		5103
#define AT_ONCE		250
#define BACKLOG		1024

static struct ibv_cq *cq;
static struct sockaddr_in address;

static bool is_failure(enum rdma_cm_event_type type)
{
	return type == RDMA_CM_EVENT_ADDR_ERROR || type == RDMA_CM_EVENT_ROUTE_ERROR ||
	       type == RDMA_CM_EVENT_UNREACHABLE || type == RDMA_CM_EVENT_REJECTED ||
	       type == RDMA_CM_EVENT_CONNECT_ERROR;
}

static void serve(void)
{
	struct rdma_cm_id *listener = new_id(RDMA_PS_TCP);

	must(rdma_bind_addr(listener, (struct sockaddr *)&address), "rdma_bind_addr");
	cq = create_cq(listener, 2);
	must(rdma_listen(listener, BACKLOG), "rdma_listen");
	for (;;) {
		struct rdma_cm_event event = next_event();

		if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
			create_rc_qp(event.id, cq, 1);
			/* The peer may have given up meanwhile. */
			if (rdma_accept(event.id, NULL))
				destroy(event.id);
		} else if (event.event == RDMA_CM_EVENT_DISCONNECTED || is_failure(event.event)) {
			destroy(event.id);
		} else if (event.event != RDMA_CM_EVENT_ESTABLISHED) {
			errx(1, "got %s with status %d", rdma_event_str(event.event), event.status);
		}
	}
}

static struct rdma_cm_id *begin(void)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);

	must(rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, RESOLVE_TIMEOUT_MS),
	     "rdma_resolve_addr");
	return id;
}

static void write_nothing(struct rdma_cm_id *id)
{
	struct ibv_send_wr *bad, request = {
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
	};

	must(ibv_post_send(id->qp, &request, &bad), "ibv_post_send");
	completion(cq);
}

/* Takes one connection a step further. Returns whether that was its last. */
static bool advance(struct rdma_cm_event event)
{
	switch (event.event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		must(rdma_resolve_route(event.id, RESOLVE_TIMEOUT_MS), "rdma_resolve_route");
		return false;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		create_rc_qp(event.id, cq, 1);
		must(rdma_connect(event.id, NULL), "rdma_connect");
		return false;
	case RDMA_CM_EVENT_ESTABLISHED:
		write_nothing(event.id);
		puts("up");
		must(rdma_disconnect(event.id), "rdma_disconnect");
		return false;
	case RDMA_CM_EVENT_DISCONNECTED:
		puts("ended");
		return true;
	default:
		if (!is_failure(event.event))
			errx(1, "got %s with status %d", rdma_event_str(event.event), event.status);
		printf("failed with %s and status %d\n", rdma_event_str(event.event), event.status);
		return true;
	}
}

static void connect_all(long count)
{
	long begun = 0, ended = 0;

	begin();
	cq = create_cq(expect(RDMA_CM_EVENT_ADDR_RESOLVED).id, 2);
	while (ended < count) {
		struct rdma_cm_event event;

		for (; begun < count && begun - ended < AT_ONCE; begun++)
			begin();
		event = next_event();
		if (advance(event)) {
			destroy(event.id);
			ended++;
		}
	}
}

int main(int argc, char **argv)
{
	long count = parse_role(argc, argv, &address, PORT);

	open_channel();
	if (!count)
		serve();
	connect_all(count);
	return 0;
}
