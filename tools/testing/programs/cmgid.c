// SPDX-License-Identifier: GPL-2.0
/*
 * One exchange through librdmacm between ends that are named by GID, and so may
 * be in different subnets.
 *
 *	cmgid serve|refuse rc|ud OWN_GID
 *	cmgid connect rc|ud OWN_GID PEER_GID [SL TRAFFIC_CLASS FLOW_LABEL HOP_LIMIT LIFETIME]
 *
 * The numbers replace those of the subnet administrator's path. Each end prints
 * where it has been told to aim, sends a message and checks the peer's.
 */
#include <infiniband/ib.h>
#include <infiniband/sa.h>
#include <stdbool.h>

#include "cm_rig.h"

#define PORT		5102
#define RC_LENGTH	65536
#define UD_LENGTH	1024
#define PATH_NUMBERS	5
#define EXACTLY		0x80
#define REVERSIBLE	0x80

static bool datagram;
static struct ibv_mr *region;
static struct ibv_cq *send_cq, *receive_cq;
static struct {
	struct ibv_grh grh;
	uint8_t in[RC_LENGTH];
	uint8_t out[RC_LENGTH];
} memory;

static struct sockaddr_ib address_of(const char *gid, uint16_t port)
{
	struct sockaddr_ib address = {
		.sib_family = AF_IB,
		.sib_pkey = htobe16(0xffff),
		.sib_sid = htobe64((datagram ? RDMA_IB_IP_PS_UDP : RDMA_IB_IP_PS_TCP) | port),
		.sib_sid_mask = htobe64(RDMA_IB_IP_PS_MASK | (port ? RDMA_IB_IP_PORT_MASK : 0)),
	};

	if (inet_pton(AF_INET6, gid, &address.sib_addr) != 1)
		errx(2, "%s is not a GID", gid);
	return address;
}

static void print_aim(const char *name, const struct ibv_ah_attr *aim)
{
	printf("%s dlid=%u sl=%u traffic_class=%u flow_label=%u hop_limit=%u\n", name, aim->dlid,
	       aim->sl, aim->grh.traffic_class, aim->grh.flow_label, aim->grh.hop_limit);
}

/* The primary path is read from the card. Not every model keeps an alternate one. */
static void print_qp_aim(struct rdma_cm_id *id)
{
	struct ibv_qp_attr attr, wanted = { .qp_state = IBV_QPS_RTR };
	struct ibv_qp_init_attr unused;
	int mask;

	must(ibv_query_qp(id->qp, &attr, IBV_QP_AV, &unused), "ibv_query_qp");
	print_aim("primary", &attr.ah_attr);
	must(rdma_init_qp_attr(id, &wanted, &mask), "rdma_init_qp_attr");
	if (mask & IBV_QP_ALT_PATH)
		print_aim("alternate", &wanted.alt_ah_attr);
}

static uint32_t length(void)
{
	return datagram ? UD_LENGTH : RC_LENGTH;
}

static void prepare(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = datagram ? IBV_QPT_UD : IBV_QPT_RC,
		.sq_sig_all = 1,
	};
	size_t header = datagram ? sizeof(memory.grh) : 0;
	struct ibv_sge sge = { (uintptr_t)memory.in - header, header + length(), 0 };
	struct ibv_recv_wr request = { .sg_list = &sge, .num_sge = 1 }, *bad;

	attr.send_cq = send_cq = create_cq(id, 1);
	attr.recv_cq = receive_cq = create_cq(id, 1);
	must(rdma_create_qp(id, NULL, &attr), "rdma_create_qp");
	region = ibv_reg_mr(id->pd, &memory, sizeof(memory), IBV_ACCESS_LOCAL_WRITE);
	must(!region, "ibv_reg_mr");
	sge.lkey = region->lkey;
	must(ibv_post_recv(id->qp, &request, &bad), "ibv_post_recv");
}

/* @ah and @qpn are for a datagram. */
static void send_message(struct rdma_cm_id *id, struct ibv_ah *ah, uint32_t qpn)
{
	struct ibv_sge sge = { (uintptr_t)memory.out, length(), region->lkey };
	struct ibv_send_wr *bad, request = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.wr.ud = { ah, qpn, RDMA_UDP_QKEY },
	};

	must(datagram && !ah, "making an address handle");
	must(ibv_post_send(id->qp, &request, &bad), "ibv_post_send");
	completion(send_cq);
}

static struct ibv_wc receive_message(void)
{
	struct ibv_wc wc = completion(receive_cq);

	if (memcmp(memory.in, memory.out, length()) != 0)
		errx(1, "the message is damaged");
	puts("received");
	return wc;
}

static void serve(const char *gid, bool refusing)
{
	struct sockaddr_ib own = address_of(gid, PORT);
	struct rdma_cm_id *id = new_id(datagram ? RDMA_PS_UDP : RDMA_PS_TCP);
	struct rdma_conn_param param = {};
	struct ibv_wc wc;

	must(rdma_bind_addr(id, (struct sockaddr *)&own), "rdma_bind_addr");
	must(rdma_listen(id, 1), "rdma_listen");
	puts("listening");
	id = expect(RDMA_CM_EVENT_CONNECT_REQUEST).id;
	if (refusing) {
		must(rdma_reject(id, NULL, 0), "rdma_reject");
		return;
	}
	prepare(id);
	must(rdma_accept(id, &param), "rdma_accept");

	if (datagram) {
		wc = receive_message();
		send_message(id, ibv_create_ah_from_wc(id->pd, &wc, &memory.grh, id->port_num),
			     wc.src_qp);
		return;
	}
	expect(RDMA_CM_EVENT_ESTABLISHED);
	print_qp_aim(id);
	receive_message();
	send_message(id, NULL, 0);
	must(rdma_disconnect(id), "rdma_disconnect");
	if (expect(RDMA_CM_EVENT_DISCONNECTED).status)
		errx(1, "the peer did not confirm the disconnection");
}

static struct rdma_cm_id *addressed_id(char **gids)
{
	struct sockaddr_ib own = address_of(gids[0], 0), peer = address_of(gids[1], PORT);
	struct rdma_cm_id *id = new_id(datagram ? RDMA_PS_UDP : RDMA_PS_TCP);

	must(rdma_resolve_addr(id, (struct sockaddr *)&own, (struct sockaddr *)&peer,
			       RESOLVE_TIMEOUT_MS), "rdma_resolve_addr");
	expect(RDMA_CM_EVENT_ADDR_RESOLVED);
	return id;
}

static void set_path(struct rdma_cm_id *id, const struct ibv_sa_path_rec *found, char **words)
{
	unsigned long number[PATH_NUMBERS];
	struct ibv_path_data data = {
		.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL,
	};

	for (int i = 0; i < PATH_NUMBERS; i++)
		number[i] = strtoul(words[i], NULL, 0);
	data.path = (struct ibv_path_record) {
		.dgid = found->dgid,
		.sgid = found->sgid,
		.dlid = found->dlid,
		.slid = found->slid,
		.pkey = found->pkey,
		.mtu = EXACTLY | found->mtu,
		.rate = EXACTLY | found->rate,
		.reversible_numpath = REVERSIBLE,
		.qosclass_sl = htobe16(number[0]),
		.tclass = number[1],
		.flowlabel_hoplimit = htobe32(number[2] << 8 | number[3]),
		.packetlifetime = EXACTLY | number[4],
	};
	must(rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &data, sizeof(data)),
	     "rdma_set_option");
	expect(RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static void connect_to(char **gids, char **numbers)
{
	struct rdma_conn_param param = { .retry_count = 7 };
	struct rdma_cm_id *id = addressed_id(gids);
	struct rdma_cm_event event;

	must(rdma_resolve_route(id, RESOLVE_TIMEOUT_MS), "rdma_resolve_route");
	expect(RDMA_CM_EVENT_ROUTE_RESOLVED);
	if (*numbers) {
		const struct ibv_sa_path_rec *found = id->route.path_rec;

		id = addressed_id(gids);
		set_path(id, found, numbers);
	}
	prepare(id);
	must(rdma_connect(id, &param), "rdma_connect");
	event = expect(RDMA_CM_EVENT_ESTABLISHED);

	if (datagram) {
		print_aim("primary", &event.param.ud.ah_attr);
		send_message(id, ibv_create_ah(id->pd, &event.param.ud.ah_attr),
			     event.param.ud.qp_num);
		receive_message();
		return;
	}
	print_qp_aim(id);
	send_message(id, NULL, 0);
	receive_message();
	expect(RDMA_CM_EVENT_DISCONNECTED);
	must(rdma_disconnect(id), "rdma_disconnect");
}

int main(int argc, char **argv)
{
	if (argc != 4 && argc != 5 && argc != 5 + PATH_NUMBERS)
		errx(2, "usage: cmgid serve|refuse|connect rc|ud OWN_GID [PEER_GID [NUMBER...]]");
	datagram = !strcmp(argv[2], "ud");
	for (size_t i = 0; i < sizeof(memory.out); i++)
		memory.out[i] = i % 251;
	setlinebuf(stdout);
	open_channel();

	if (argc == 4)
		serve(argv[3], !strcmp(argv[1], "refuse"));
	else
		connect_to(argv + 3, argv + 5);
	return 0;
}
