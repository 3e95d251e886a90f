// SPDX-License-Identifier: GPL-2.0
/*
 * The connection load of make bench.
 *
 *	cmload serve OWN_ADDRESS
 *	cmload connect|hold ADDRESS COUNT
 *
 * Makes reliable connections through librdmacm, one after another: resolve the
 * address and the route, create a queue pair, connect, disconnect, destroy. The
 * protection domain and the completion queue are shared, and both ends sleep
 * until their next event. `hold` leaves all of them up, says so, and sleeps.
 */
#include "cm_rig.h"

#define PORT			5101
#define QUEUE_DEPTH		16

static struct ibv_cq *cq;
static struct sockaddr_in address;

static struct rdma_cm_id *new_resolved_id(void)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);

	must(rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, RESOLVE_TIMEOUT_MS),
	     "rdma_resolve_addr");
	expect(RDMA_CM_EVENT_ADDR_RESOLVED);
	return id;
}

static void serve(void)
{
	struct rdma_cm_id *listener = new_id(RDMA_PS_TCP);

	must(rdma_bind_addr(listener, (struct sockaddr *)&address), "rdma_bind_addr");
	cq = create_cq(listener, 2 * QUEUE_DEPTH);
	must(rdma_listen(listener, 8), "rdma_listen");
	for (;;) {
		struct rdma_cm_event event = next_event();

		if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
			create_rc_qp(event.id, cq, QUEUE_DEPTH);
			must(rdma_accept(event.id, NULL), "rdma_accept");
		} else if (event.event == RDMA_CM_EVENT_DISCONNECTED) {
			must(rdma_disconnect(event.id), "rdma_disconnect");
			destroy(event.id);
		} else if (event.event != RDMA_CM_EVENT_ESTABLISHED) {
			errx(1, "got %s with status %d", rdma_event_str(event.event), event.status);
		}
	}
}

static struct rdma_cm_id *connect_one(void)
{
	struct rdma_cm_id *id = new_resolved_id();

	must(rdma_resolve_route(id, RESOLVE_TIMEOUT_MS), "rdma_resolve_route");
	expect(RDMA_CM_EVENT_ROUTE_RESOLVED);
	create_rc_qp(id, cq, QUEUE_DEPTH);
	must(rdma_connect(id, NULL), "rdma_connect");
	expect(RDMA_CM_EVENT_ESTABLISHED);
	return id;
}

static void disconnect(struct rdma_cm_id *id)
{
	must(rdma_disconnect(id), "rdma_disconnect");
	expect(RDMA_CM_EVENT_DISCONNECTED);
	destroy(id);
}

int main(int argc, char **argv)
{
	long count = parse_role(argc, argv, &address, PORT);

	open_channel();
	if (!count)
		serve();
	cq = create_cq(new_resolved_id(), 2 * QUEUE_DEPTH);
	if (!strcmp(argv[1], "hold")) {
		while (count--)
			connect_one();
		must(puts("holding") < 0 || fflush(stdout), "stdout");
		pause();
	}
	while (count-- > 0)
		disconnect(connect_one());
	return 0;
}
