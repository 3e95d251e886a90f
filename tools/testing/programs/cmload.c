// SPDX-License-Identifier: GPL-2.0
/*
 * The connection load of make bench.
 *
 *	cmload serve OWN_ADDRESS
 *	cmload connect ADDRESS COUNT
 *
 * Makes reliable connections through librdmacm, one after another: resolve the
 * address and the route, create a queue pair, connect, disconnect, destroy. The
 * protection domain and the completion queue are shared, and both ends sleep
 * until their next event.
 */
#include "cm_rig.h"

#define PORT			5101
#define QUEUE_DEPTH		16

static struct ibv_cq *cq;
static struct sockaddr_in address;

static struct rdma_cm_id *new_id(void)
{
	struct rdma_cm_id *id;

	must(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP), "rdma_create_id");
	return id;
}

static struct rdma_cm_id *new_resolved_id(void)
{
	struct rdma_cm_id *id = new_id();

	must(rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, RESOLVE_TIMEOUT_MS),
	     "rdma_resolve_addr");
	expect(RDMA_CM_EVENT_ADDR_RESOLVED);
	return id;
}

/* @id must last: librdmacm frees its protection domain with the device's last ID. */
static void create_cq(struct rdma_cm_id *id)
{
	cq = ibv_create_cq(id->verbs, 2 * QUEUE_DEPTH, NULL, NULL, 0);
	must(!cq, "ibv_create_cq");
}

static void create_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = QUEUE_DEPTH, .max_recv_wr = QUEUE_DEPTH,
			 .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
	};

	must(rdma_create_qp(id, NULL, &attr), "rdma_create_qp");
}

static void destroy(struct rdma_cm_id *id)
{
	rdma_destroy_qp(id);
	must(rdma_destroy_id(id), "rdma_destroy_id");
}

static void serve(void)
{
	struct rdma_cm_id *listener = new_id();

	must(rdma_bind_addr(listener, (struct sockaddr *)&address), "rdma_bind_addr");
	create_cq(listener);
	must(rdma_listen(listener, 8), "rdma_listen");
	for (;;) {
		struct rdma_cm_event event = next_event();

		if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
			create_qp(event.id);
			must(rdma_accept(event.id, NULL), "rdma_accept");
		} else if (event.event == RDMA_CM_EVENT_DISCONNECTED) {
			must(rdma_disconnect(event.id), "rdma_disconnect");
			destroy(event.id);
		} else if (event.event != RDMA_CM_EVENT_ESTABLISHED) {
			errx(1, "got %s with status %d", rdma_event_str(event.event), event.status);
		}
	}
}

static void connect_once(void)
{
	struct rdma_cm_id *id = new_resolved_id();

	must(rdma_resolve_route(id, RESOLVE_TIMEOUT_MS), "rdma_resolve_route");
	expect(RDMA_CM_EVENT_ROUTE_RESOLVED);
	create_qp(id);
	must(rdma_connect(id, NULL), "rdma_connect");
	expect(RDMA_CM_EVENT_ESTABLISHED);
	must(rdma_disconnect(id), "rdma_disconnect");
	expect(RDMA_CM_EVENT_DISCONNECTED);
	destroy(id);
}

int main(int argc, char **argv)
{
	long count = argc == 4 && !strcmp(argv[1], "connect") ? strtol(argv[3], NULL, 10) : 0;
	int serving = argc == 3 && !strcmp(argv[1], "serve");

	if (!serving && count <= 0)
		errx(2, "usage: cmload serve OWN_ADDRESS | cmload connect ADDRESS COUNT");
	if (inet_pton(AF_INET, argv[2], &address.sin_addr) != 1)
		errx(2, "%s is not an IPv4 address", argv[2]);
	address.sin_family = AF_INET;
	address.sin_port = htons(PORT);
	open_channel();

	if (serving)
		serve();
	create_cq(new_resolved_id());
	while (count--)
		connect_once();
	return 0;
}
