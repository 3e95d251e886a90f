// SPDX-License-Identifier: GPL-2.0
/*
 * An RDMA application that does what each line of its input says, and answers with one line.
 * Numbers are in C's notation, bytes in hexadecimal, and "-" is no bytes.
 *
 *	listen ADDRESS PORT
 *	accept IRD ORD BYTES		answers with the request's bytes, IRD and ORD
 *	reject BYTES
 *	connect ADDRESS PORT IRD ORD BYTES
 *	event				the next of rdma_cm: its name, status and bytes
 *	async				the next of the device
 *	srq LIMIT			later connections share a receive queue
 *	region RIGHTS FOREIGN		an STag for the memory, at IOVA; maybe in another domain
 *	poke OFFSET BYTES, peek OFFSET LENGTH
 *	recv OFFSET LENGTH
 *	post OPERATION FLAGS OFFSET LENGTH STAG REMOTE_OFFSET A B
 *	wc				the next completion: status, opcode, length, flags, data, code
 *	count STAG TIMES		adds 1 at IOVA that often; answers with the values fetched
 *	close				ends all connections, and clears the memory
 */
#include <err.h>
#include <netdb.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define IOVA		0x100000
#define MEMORY_LEN	0x40000
#define DEPTH		100
#define MAX_OBJECTS	16
#define PATIENCE_MS	60000

static uint64_t memory[MEMORY_LEN / 8] __attribute__((aligned(4096)));
static struct rdma_event_channel *channel;
static struct ibv_comp_channel *completions;
static struct ibv_pd *domains[2];
static struct ibv_cq *cq;
static struct ibv_srq *srq;
static struct ibv_mr *local, *regions[MAX_OBJECTS];
static struct rdma_cm_id *ids[MAX_OBJECTS], *id;
static int id_count, region_count;

static void must(int failed, const char *call)
{
	if (failed)
		err(1, "%s", call);
}

static const char *word(void)
{
	const char *text = strtok(NULL, " \n");

	if (!text)
		errx(1, "a word is missing");
	return text;
}

static uint64_t number(void)
{
	return strtoull(word(), NULL, 0);
}

static size_t read_bytes(void *to)
{
	const char *text = word();
	size_t len = strlen(text) / 2;

	for (size_t i = 0; i < len; i++)
		((uint8_t *)to)[i] = strtoul((char[]){ text[2 * i], text[2 * i + 1], 0 }, NULL, 16);
	return len;
}

static void print_bytes(const void *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++)
		printf("%02x", ((const uint8_t *)bytes)[i]);
	printf(len ? " " : "- ");
}

static void await(int fd, const char *what)
{
	if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, PATIENCE_MS) != 1)
		errx(1, "no %s came", what);
}

static struct rdma_cm_event *next_event(void)
{
	struct rdma_cm_event *event;

	await(channel->fd, "event");
	must(rdma_get_cm_event(channel, &event), "rdma_get_cm_event");
	return event;
}

static struct rdma_cm_event *expect(enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event = next_event();

	if (event->event != type)
		errx(1, "got %s in place of %s", rdma_event_str(event->event), rdma_event_str(type));
	return event;
}

static struct ibv_wc next_completion(void)
{
	struct ibv_wc wc;
	void *context;

	while (!ibv_poll_cq(cq, 1, &wc)) {
		must(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
		if (ibv_poll_cq(cq, 1, &wc))
			break;
		await(completions->fd, "completion");
		must(ibv_get_cq_event(completions, &cq, &context), "ibv_get_cq_event");
		ibv_ack_cq_events(cq, 1);
	}
	return wc;
}

static struct addrinfo *address(void)
{
	const char *host = word(), *port = word();
	struct addrinfo *found;

	must(getaddrinfo(host, port, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST }, &found),
	     "getaddrinfo");
	return found;
}

static void open_device(struct ibv_context *device)
{
	if (cq)
		return;
	domains[0] = ibv_alloc_pd(device);
	domains[1] = ibv_alloc_pd(device);
	completions = ibv_create_comp_channel(device);
	must(!domains[0] || !domains[1] || !completions, "opening the device");
	cq = ibv_create_cq(device, 4 * DEPTH, NULL, completions, 0);
	local = ibv_reg_mr(domains[0], memory, MEMORY_LEN, IBV_ACCESS_LOCAL_WRITE);
	must(!cq || !local, "making a CQ and a region");
}

static void adopt(struct rdma_cm_id *new)
{
	struct ibv_qp_init_attr_ex init = {
		.cap = { DEPTH, DEPTH, 1, 1, 64 },
		.qp_type = IBV_QPT_RC,
		.srq = srq,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
	};
	struct ibv_device_attr device;

	open_device(new->verbs);
	must(id_count == MAX_OBJECTS || ibv_query_device(new->verbs, &device), "adopting an ID");
	init.pd = domains[0];
	init.send_cq = cq;
	init.recv_cq = cq;
	/* Only these calls let an unaligned atomic through. On siw the puppet posts nothing. */
	if (device.atomic_cap != IBV_ATOMIC_NONE) {
		init.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		init.send_ops_flags = (IBV_QP_EX_WITH_SEND_WITH_INV * 2 - 1) & ~IBV_QP_EX_WITH_BIND_MW;
	}
	must(rdma_create_qp_ex(new, &init), "rdma_create_qp_ex");
	id = new;
	ids[id_count++] = id;
}

static struct rdma_conn_param parameters(void)
{
	static uint8_t bytes[256];
	struct rdma_conn_param param = { .private_data = bytes };

	param.responder_resources = number();
	param.initiator_depth = number();
	param.private_data_len = read_bytes(bytes);
	return param;
}

static void do_listen(void)
{
	struct addrinfo *own = address();
	struct rdma_cm_id *listener;

	must(rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP) ||
	     rdma_bind_addr(listener, own->ai_addr) || rdma_listen(listener, 8), "listening");
	if (listener->verbs)
		open_device(listener->verbs);
	freeaddrinfo(own);
}

static void do_accept(void)
{
	struct rdma_cm_event *event = next_event();
	struct rdma_conn_param param = parameters();

	/* What becomes of earlier connections is of no interest here. */
	for (; event->event != RDMA_CM_EVENT_CONNECT_REQUEST; event = next_event())
		rdma_ack_cm_event(event);
	print_bytes(event->param.conn.private_data, event->param.conn.private_data_len);
	printf("%u %u", event->param.conn.initiator_depth, event->param.conn.responder_resources);
	adopt(event->id);
	rdma_ack_cm_event(event);
	must(rdma_accept(id, &param), "rdma_accept");
}

static void do_reject(void)
{
	struct rdma_cm_event *event = expect(RDMA_CM_EVENT_CONNECT_REQUEST);
	struct rdma_cm_id *refused = event->id;
	uint8_t bytes[256];

	must(rdma_reject(refused, bytes, read_bytes(bytes)), "rdma_reject");
	rdma_ack_cm_event(event);
	rdma_destroy_id(refused);
}

static void do_connect(void)
{
	struct addrinfo *peer = address();
	struct rdma_conn_param param = parameters();
	struct rdma_cm_id *new;

	must(rdma_create_id(channel, &new, NULL, RDMA_PS_TCP) ||
	     rdma_resolve_addr(new, NULL, peer->ai_addr, PATIENCE_MS), "rdma_resolve_addr");
	rdma_ack_cm_event(expect(RDMA_CM_EVENT_ADDR_RESOLVED));
	must(rdma_resolve_route(new, PATIENCE_MS), "rdma_resolve_route");
	rdma_ack_cm_event(expect(RDMA_CM_EVENT_ROUTE_RESOLVED));
	adopt(new);
	must(rdma_connect(id, &param), "rdma_connect");
	freeaddrinfo(peer);
}

static void do_event(void)
{
	struct rdma_cm_event *event = next_event();

	printf("%s %d ", rdma_event_str(event->event) + strlen("RDMA_CM_EVENT_"), event->status);
	print_bytes(event->param.conn.private_data, event->param.conn.private_data_len);
	rdma_ack_cm_event(event);
}

static void do_async(void)
{
	struct ibv_async_event event;

	await(cq->context->async_fd, "asynchronous event");
	must(ibv_get_async_event(cq->context, &event), "ibv_get_async_event");
	printf("%s", ibv_event_type_str(event.event_type));
	ibv_ack_async_event(&event);
}

static void do_srq(void)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = DEPTH, .max_sge = 1 } };

	srq = ibv_create_srq(domains[0], &init);
	init.attr.srq_limit = number();
	must(!srq || ibv_modify_srq(srq, &init.attr, IBV_SRQ_LIMIT), "making an SRQ");
}

static void do_region(void)
{
	unsigned int rights = number() | IBV_ACCESS_LOCAL_WRITE;
	struct ibv_mr *mr = ibv_reg_mr_iova2(domains[!!number()], memory, MEMORY_LEN, IOVA, rights);

	must(!mr || region_count == MAX_OBJECTS, "ibv_reg_mr_iova2");
	regions[region_count++] = mr;
	printf("%u", mr->rkey);
}

static void do_poke(void)
{
	read_bytes((uint8_t *)memory + number());
}

static void do_peek(void)
{
	const uint8_t *from = (uint8_t *)memory + number();

	print_bytes(from, number());
}

static struct ibv_sge buffer(void)
{
	struct ibv_sge sge = { .addr = (uintptr_t)memory + number(), .lkey = local->lkey };

	sge.length = number();
	return sge;
}

static void do_recv(void)
{
	struct ibv_sge sge = buffer();
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	must(srq ? ibv_post_srq_recv(srq, &wr, &bad) : ibv_post_recv(id->qp, &wr, &bad), "recv");
}

static void do_post(void)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(id->qp);
	const char *name = word();
	unsigned int flags = number();
	struct ibv_sge sge = buffer();
	uint64_t stag = number(), offset = number(), a = number(), b = number();

	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED | (flags & ~IBV_SEND_INLINE);
	if (!strcmp(name, "send"))
		ibv_wr_send(qp);
	else if (!strcmp(name, "send_inv"))
		ibv_wr_send_inv(qp, stag);
	else if (!strcmp(name, "send_imm"))
		ibv_wr_send_imm(qp, htobe32(a));
	else if (!strcmp(name, "write"))
		ibv_wr_rdma_write(qp, stag, offset);
	else if (!strcmp(name, "write_imm"))
		ibv_wr_rdma_write_imm(qp, stag, offset, htobe32(a));
	else if (!strcmp(name, "read"))
		ibv_wr_rdma_read(qp, stag, offset);
	else if (!strcmp(name, "add"))
		ibv_wr_atomic_fetch_add(qp, stag, offset, a);
	else if (!strcmp(name, "swap"))
		ibv_wr_atomic_cmp_swp(qp, stag, offset, a, b);
	else
		ibv_wr_local_inv(qp, stag);
	if (flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data(qp, (uint8_t *)memory + (sge.addr - (uintptr_t)memory),
				       sge.length);
	else
		ibv_wr_set_sge(qp, sge.lkey, sge.addr, sge.length);
	must(ibv_wr_complete(qp), "ibv_wr_complete");
}

static void do_wc(void)
{
	struct ibv_wc wc = next_completion();

	printf("%u %u %u %u %u %u", wc.status, wc.opcode, wc.byte_len, wc.wc_flags,
	       wc.wc_flags & IBV_WC_WITH_IMM ? be32toh(wc.imm_data) : wc.invalidated_rkey,
	       wc.vendor_err);
}

static void do_count(void)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(id->qp);
	uint32_t stag = number();

	for (uint64_t rounds = number() / DEPTH; rounds; rounds--) {
		ibv_wr_start(qp);
		for (int i = 0; i < DEPTH; i++) {
			qp->wr_flags = i == DEPTH - 1 ? IBV_SEND_SIGNALED : 0;
			ibv_wr_atomic_fetch_add(qp, stag, IOVA, 1);
			ibv_wr_set_sge(qp, local->lkey, (uintptr_t)&memory[i], 8);
		}
		must(ibv_wr_complete(qp) || next_completion().status, "adding");
		for (int i = 0; i < DEPTH; i++)
			printf("%lu ", memory[i]);
	}
}

static void do_close(void)
{
	struct ibv_wc wc;

	while (id_count) {
		rdma_destroy_qp(ids[--id_count]);
		rdma_destroy_id(ids[id_count]);
	}
	while (region_count)
		ibv_dereg_mr(regions[--region_count]);
	if (srq)
		ibv_destroy_srq(srq);
	srq = NULL;
	while (cq && ibv_poll_cq(cq, 1, &wc) > 0)
		;
	memset(memory, 0, sizeof(memory));
}

static const struct command {
	const char *name;
	void (*run)(void);
} commands[] = {
	{ "listen", do_listen }, { "accept", do_accept }, { "reject", do_reject },
	{ "connect", do_connect }, { "event", do_event }, { "async", do_async }, { "srq", do_srq },
	{ "region", do_region }, { "poke", do_poke }, { "peek", do_peek }, { "recv", do_recv },
	{ "post", do_post }, { "wc", do_wc }, { "count", do_count }, { "close", do_close }, {},
};

int main(void)
{
	char *line = NULL;
	size_t size;

	channel = rdma_create_event_channel();
	must(!channel, "rdma_create_event_channel");
	while (getline(&line, &size, stdin) > 0) {
		const struct command *command = commands;
		const char *name = strtok(line, " \n");

		if (!name)
			continue;
		while (command->name && strcmp(command->name, name) != 0)
			command++;
		if (!command->name)
			errx(1, "there is no command %s", name);
		command->run();
		putchar('\n');
		must(fflush(stdout), "answering");
	}
	free(line);
	return 0;
}
