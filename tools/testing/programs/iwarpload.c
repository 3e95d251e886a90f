// SPDX-License-Identifier: GPL-2.0
/*
 * The iWARP load of make bench.
 *
 *	iwarpload serve OWN_ADDRESS
 *	iwarpload write|read ADDRESS MIB
 *	iwarpload echo ADDRESS COUNT
 *
 * Each MiB is a chain of 16 requests of 64 KiB. Only the last is signalled, which lets siw
 * send the others without a copy. An echo is a Send of 64 bytes each way; one also ends each
 * run, so that all data has arrived. Both ends sleep until their next completion.
 */
#include <err.h>
#include <rdma/rdma_verbs.h>
#include <stdlib.h>
#include <string.h>

#define PORT		"5102"
#define CHAIN		16
#define REQUEST_LEN	0x10000

static struct {
	char data[CHAIN][REQUEST_LEN];
	struct note {
		uint64_t address;
		uint32_t key;
		char filler[52];
	} in, out;
} memory __attribute__((aligned(4096)));

static struct ibv_mr *mr;

static void must(int failed, const char *call)
{
	if (failed)
		err(1, "%s", call);
}

static struct rdma_cm_id *endpoint(const char *address, int flags)
{
	struct rdma_addrinfo hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_TCP }, *found;
	struct ibv_qp_init_attr init = { .cap = { 2 * CHAIN, 2, 1, 1 }, .qp_type = IBV_QPT_RC };
	struct rdma_cm_id *id;

	must(rdma_getaddrinfo(address, PORT, &hints, &found), "rdma_getaddrinfo");
	must(rdma_create_ep(&id, found, NULL, &init), "rdma_create_ep");
	rdma_freeaddrinfo(found);
	mr = ibv_reg_mr(id->pd, &memory, sizeof(memory),
			IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
	must(!mr, "ibv_reg_mr");
	return id;
}

static void expect_note(struct rdma_cm_id *id)
{
	must(rdma_post_recv(id, NULL, &memory.in, sizeof(memory.in), mr), "rdma_post_recv");
}

static void send_note(struct rdma_cm_id *id)
{
	must(rdma_post_send(id, NULL, &memory.out, sizeof(memory.out), mr, 0), "rdma_post_send");
}

static int note_came(struct rdma_cm_id *id)
{
	struct ibv_wc wc;

	return rdma_get_recv_comp(id, &wc) == 1 && wc.status == IBV_WC_SUCCESS;
}

static void serve(const char *address)
{
	struct rdma_cm_id *listener = endpoint(address, RAI_PASSIVE), *id;

	must(rdma_listen(listener, 1), "rdma_listen");
	memory.out = (struct note){ .address = (uintptr_t)memory.data, .key = mr->rkey };
	for (;;) {
		must(rdma_get_request(listener, &id), "rdma_get_request");
		expect_note(id);
		must(rdma_accept(id, NULL), "rdma_accept");
		for (int last = 0; !last && note_came(id);) {
			last = memory.in.key != 0;
			expect_note(id);
			send_note(id);
		}
		rdma_disconnect(id);
		rdma_destroy_ep(id);
	}
}

static void echo(struct rdma_cm_id *id)
{
	expect_note(id);
	send_note(id);
	if (!note_came(id))
		errx(1, "no echo came");
}

static void move_mib(struct rdma_cm_id *id, enum ibv_wr_opcode opcode)
{
	struct ibv_send_wr chain[CHAIN], *bad;
	struct ibv_sge lists[CHAIN];
	struct ibv_wc wc;

	for (size_t i = 0; i < CHAIN; i++) {
		lists[i] = (struct ibv_sge){ (uintptr_t)memory.data[i], REQUEST_LEN, mr->lkey };
		chain[i] = (struct ibv_send_wr){
			.next = i < CHAIN - 1 ? &chain[i + 1] : NULL,
			.send_flags = i < CHAIN - 1 ? 0 : IBV_SEND_SIGNALED,
			.opcode = opcode,
			.sg_list = &lists[i],
			.num_sge = 1,
			.wr.rdma = { memory.in.address + i * REQUEST_LEN, memory.in.key },
		};
	}
	must(ibv_post_send(id->qp, chain, &bad), "ibv_post_send");
	if (rdma_get_send_comp(id, &wc) != 1 || wc.status != IBV_WC_SUCCESS)
		errx(1, "a request failed");
}

static void run(const char *load, const char *address, long count)
{
	struct rdma_cm_id *id = endpoint(address, 0);

	must(rdma_connect(id, &(struct rdma_conn_param){ .initiator_depth = CHAIN }), "rdma_connect");
	echo(id);
	while (count-- > 0) {
		if (!strcmp(load, "echo"))
			echo(id);
		else
			move_mib(id, !strcmp(load, "read") ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE);
	}
	memory.out.key = 1;	/* the last note */
	echo(id);
}

int main(int argc, char **argv)
{
	memset(&memory, 0, sizeof(memory));
	if (argc == 3 && !strcmp(argv[1], "serve"))
		serve(argv[2]);
	else if (argc == 4)
		run(argv[1], argv[2], strtol(argv[3], NULL, 10));
	else
		errx(2, "usage: iwarpload serve OWN_ADDRESS | write|read|echo ADDRESS COUNT");
	return 0;
}
