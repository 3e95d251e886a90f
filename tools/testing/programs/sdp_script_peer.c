// SPDX-License-Identifier: GPL-2.0
/*
 * sdp_script_peer GID PORT
 *
 * The calling end of one reliable connection to an SDP port, worked from standard
 * input. It knows nothing of SDP's messages: tests/sdp_peer.py writes their bytes.
 * Each command gets one line in answer. Numbers and bytes are in hexadecimal.
 *
 *	connect BYTES		"accepted BYTES", with the REP's private data, or "rejected"
 *	send BYTES		the completion's status
 *	receive			the next message
 *	expose BYTES		"ADDRESS KEY", by which the other end can read them
 *	read ADDRESS KEY COUNT	the status, and the bytes if that is 0
 *	event			the name of the next CM event
 */
#include <arpa/inet.h>
#include <err.h>
#include <infiniband/ib.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFERS = 64, BUFFER_SIZE = 32784, MOST_BYTES = 1 << 18, SDP_SERVICE = 0x10000 };

static struct {
	uint8_t in[BUFFERS][BUFFER_SIZE];
	uint8_t out[MOST_BYTES];
	uint8_t exposed[MOST_BYTES];
} memory;

static struct rdma_event_channel *channel;
static struct rdma_cm_id *id;
static struct ibv_mr *mr;

static void must(int failed, const char *what)
{
	if (failed)
		err(1, "%s", what);
}

static size_t from_hex(const char *text, uint8_t *bytes)
{
	size_t digits = strspn(text, "0123456789abcdef");

	if (digits / 2 > MOST_BYTES)
		errx(1, "too many bytes");
	for (size_t i = 0; i < digits; i++) {
		int value = text[i] <= '9' ? text[i] - '0' : text[i] - 'a' + 10;

		bytes[i / 2] = (uint8_t)(bytes[i / 2] << 4 | value);
	}
	return digits / 2;
}

static void print_hex(const uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < 2 * count; i++)
		putchar_unlocked("0123456789abcdef"[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4]);
}

static struct rdma_cm_event *next_event(void)
{
	struct rdma_cm_event *event;

	must(rdma_get_cm_event(channel, &event), "waiting for the CM");
	return event;
}

static void expect(enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event = next_event();

	if (event->event != type)
		errx(1, "got %s, not %s", rdma_event_str(event->event), rdma_event_str(type));
	rdma_ack_cm_event(event);
}

static void post(uint64_t index)
{
	struct ibv_sge sge = { (uintptr_t)memory.in[index], BUFFER_SIZE, mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 }, *bad;

	must(ibv_post_recv(id->qp, &wr, &bad), "posting a receive");
}

/* With an AF_IB address, rdma_cm adds no header and takes any service ID. */
static void prepare(const char *gid, unsigned long port)
{
	struct sockaddr_ib to = {
		.sib_family = AF_IB,
		.sib_pkey = 0xffff,
		.sib_sid = htobe64(SDP_SERVICE + port),
		.sib_sid_mask = UINT64_MAX,
	};
	struct ibv_qp_init_attr attr = {
		.cap = { 1, BUFFERS, 1, 1, 0 }, .qp_type = IBV_QPT_RC, .sq_sig_all = 1,
	};

	if (inet_pton(AF_INET6, gid, &to.sib_addr) != 1)
		errx(2, "%s is no GID", gid);
	channel = rdma_create_event_channel();
	must(!channel || rdma_create_id(channel, &id, NULL, RDMA_PS_IB), "opening the CM");
	must(rdma_resolve_addr(id, NULL, (struct sockaddr *)&to, 10000), "finding the port");
	expect(RDMA_CM_EVENT_ADDR_RESOLVED);
	must(rdma_resolve_route(id, 10000), "finding the path");
	expect(RDMA_CM_EVENT_ROUTE_RESOLVED);
	must(rdma_create_qp(id, NULL, &attr), "making the queue pair");
	mr = rdma_reg_read(id, &memory, sizeof(memory));
	must(!mr, "registering memory");
	for (uint64_t i = 0; i < BUFFERS; i++)
		post(i);
}

static void do_connect(char *words)
{
	struct rdma_conn_param param = {
		.private_data = memory.out,
		.private_data_len = (uint8_t)from_hex(words, memory.out),
		.responder_resources = 4,
		.initiator_depth = 4,
		.retry_count = 5,
	};
	struct rdma_cm_event *event;

	must(rdma_connect(id, &param), "connecting");
	event = next_event();
	if (event->event == RDMA_CM_EVENT_ESTABLISHED) {
		printf("accepted ");
		print_hex(event->param.conn.private_data, event->param.conn.private_data_len);
	} else {
		printf("%s", event->event == RDMA_CM_EVENT_REJECTED ? "rejected" : "failed");
	}
	rdma_ack_cm_event(event);
}

static enum ibv_wc_status print_status(int failed)
{
	struct ibv_wc wc;

	must(failed || rdma_get_send_comp(id, &wc) != 1, "sending");
	printf("%x ", wc.status);
	return wc.status;
}

static void do_send(char *words)
{
	print_status(rdma_post_send(id, NULL, memory.out, from_hex(words, memory.out), mr, 0));
}

static void do_receive(void)
{
	struct ibv_wc wc;

	must(rdma_get_recv_comp(id, &wc) != 1, "receiving");
	if (wc.status)
		errx(1, "receiving: %s", ibv_wc_status_str(wc.status));
	print_hex(memory.in[wc.wr_id], wc.byte_len);
	post(wc.wr_id);
}

static void do_expose(char *words)
{
	from_hex(words, memory.exposed);
	printf("%lx %x", (unsigned long)memory.exposed, mr->rkey);
}

static void do_read(char *words)
{
	uint64_t address = strtoull(words, &words, 16);
	uint32_t key = (uint32_t)strtoul(words, &words, 16);
	size_t count = strtoul(words, &words, 16);

	if (count > MOST_BYTES)
		errx(1, "too many bytes");
	if (!print_status(rdma_post_read(id, NULL, memory.out, count, mr, 0, address, key)))
		print_hex(memory.out, count);
}

static void do_event(void)
{
	struct rdma_cm_event *event = next_event();

	printf("%s", rdma_event_str(event->event));
	rdma_ack_cm_event(event);
}

static void obey(const char *command, char *words)
{
	if (!strcmp(command, "connect"))
		do_connect(words);
	else if (!strcmp(command, "send"))
		do_send(words);
	else if (!strcmp(command, "receive"))
		do_receive();
	else if (!strcmp(command, "expose"))
		do_expose(words);
	else if (!strcmp(command, "read"))
		do_read(words);
	else if (!strcmp(command, "event"))
		do_event();
	else
		errx(2, "%s is no command", command);
}

int main(int argc, char **argv)
{
	char *line = NULL;
	size_t size;

	if (argc != 3)
		errx(2, "usage: sdp_script_peer GID PORT");
	prepare(argv[1], strtoul(argv[2], NULL, 10));
	while (getline(&line, &size, stdin) > 0) {
		char *words = line;
		const char *command = strsep(&words, " \n");

		if (!words)
			errx(2, "the last line has no end");
		obey(command, words);
		must(puts("") < 0 || fflush(stdout), "answering");
	}
	free(line);
	return 0;
}
