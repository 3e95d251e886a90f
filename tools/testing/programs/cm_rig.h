/* SPDX-License-Identifier: GPL-2.0 */
/* For programs that connect through librdmacm, on one event channel. */
#ifndef CM_RIG_H
#define CM_RIG_H

#include <arpa/inet.h>
#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RESOLVE_TIMEOUT_MS	10000

static struct rdma_event_channel *channel;

static inline void must(int failed, const char *call)
{
	if (failed)
		err(1, "%s", call);
}

static inline struct rdma_cm_event next_event(void)
{
	struct rdma_cm_event *event, copy;

	must(rdma_get_cm_event(channel, &event), "rdma_get_cm_event");
	copy = *event;
	rdma_ack_cm_event(event);
	return copy;
}

static inline struct rdma_cm_event expect(enum rdma_cm_event_type wanted)
{
	struct rdma_cm_event event = next_event();

	if (event.event != wanted)
		errx(1, "waited for %s, got %s with status %d", rdma_event_str(wanted),
		     rdma_event_str(event.event), event.status);
	return event;
}

static inline void open_channel(void)
{
	channel = rdma_create_event_channel();
	must(!channel, "rdma_create_event_channel");
}

static inline struct rdma_cm_id *new_id(enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	must(rdma_create_id(channel, &id, NULL, space), "rdma_create_id");
	return id;
}

/* @id must last: librdmacm frees its protection domain with the device's last ID. */
static inline struct ibv_cq *create_cq(struct rdma_cm_id *id, int entries)
{
	struct ibv_cq *cq = ibv_create_cq(id->verbs, entries, NULL, NULL, 0);

	must(!cq, "ibv_create_cq");
	return cq;
}

static inline void create_rc_qp(struct rdma_cm_id *id, struct ibv_cq *cq, uint32_t depth)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = depth, .max_recv_wr = depth,
			 .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
	};

	must(rdma_create_qp(id, NULL, &attr), "rdma_create_qp");
}

static inline void destroy(struct rdma_cm_id *id)
{
	if (id->qp)
		rdma_destroy_qp(id);
	must(rdma_destroy_id(id), "rdma_destroy_id");
}

static inline struct ibv_wc completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(cq, 1, &wc)))
		usleep(2000);
	must(count < 0, "ibv_poll_cq");
	if (wc.status)
		errx(1, "%s", ibv_wc_status_str(wc.status));
	return wc;
}

/* Reads `serve OWN_ADDRESS` or `LOAD ADDRESS COUNT`. Returns the count, or 0 for a server. */
static inline long parse_role(int argc, char **argv, struct sockaddr_in *address, uint16_t port)
{
	long count = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
	int serving = argc == 3 && !strcmp(argv[1], "serve");

	if (!serving && count <= 0)
		errx(2, "the arguments are: serve OWN_ADDRESS | LOAD ADDRESS COUNT");
	if (inet_pton(AF_INET, argv[2], &address->sin_addr) != 1)
		errx(2, "%s is not an IPv4 address", argv[2]);
	address->sin_family = AF_INET;
	address->sin_port = htons(port);
	return count;
}

#endif
