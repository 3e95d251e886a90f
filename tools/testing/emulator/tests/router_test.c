// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <unistd.h>

#include "fabric/capture.h"
#include "fabric/link.h"
#include "fabric/mad.h"
#include "fabric/router.h"
#include "tests/fake_card.h"

#define PREFIX(subnet) (0xfec0000000000000 + (subnet))
#define MAX_ROUTERS 3

/* A subnet of one cable. */
static void join(struct port *a, u16 a_lid, struct port *b, u16 b_lid, unsigned int subnet)
{
	port_connect(a, b);
	a->set.lid = a_lid;
	b->set.lid = b_lid;
	a->set.gid_prefix = PREFIX(subnet);
	b->set.gid_prefix = PREFIX(subnet);
	port_set_state(a, PORT_ACTIVE);
	port_set_state(b, PORT_ACTIVE);
}

static struct fake_qp *aim(struct fake_card *from, struct fake_card *to, enum qp_type type)
{
	struct fake_qp *qp = fake_qp(from, type, 2, from->port->peer->set.lid);

	qp->qp.attr.path.global = true;
	qp->qp.attr.path.hop_limit = 64;
	port_gid(to->port, 0, qp->qp.attr.path.dgid);
	qp_set_state(&qp->qp, QP_RTS);
	random_fill(from->memory, FAKE_MEMORY);
	return qp;
}

static struct node *routers[MAX_ROUTERS];

/* Each card has the LID of the other's router. */
static struct pair routed_pair(enum qp_type type, unsigned int count)
{
	struct pair p = { .a = fake_card("a"), .b = fake_card("b") };
	struct port *last = p.a->port;

	for (unsigned int i = 0; i < count; i++) {
		routers[i] = router_create("r", 3);
		join(last, 1, node_port(routers[i], 1), 2, i);
		last = node_port(routers[i], 2);
	}
	join(last, 1, p.b->port, 2, count);
	p.from = aim(p.a, p.b, type);
	p.to = aim(p.b, p.a, type);
	return p;
}

TEST(router_rewrites_the_local_header_and_lowers_the_hop_limit)
{
	struct pair p = routed_pair(QP_UD, 1);
	struct address *address = &post_send(p.from, OP_SEND, 0, 0, 100)->address;
	const u8 *grh = p.b->memory;

	node_port(routers[0], 2)->set.lid = 7;
	p.b->port->set.lid = 9;
	address->sl = 5;
	address->traffic_class = 0xa4;
	address->flow_label = 0x12345;
	post_receive(p.to, 0, 140);
	run_until(&p.to->received_count, 1);

	CHECK_EQ(p.to->received[0].slid, 7);
	CHECK_EQ(p.to->received[0].sl, 5);
	CHECK_EQ(get_be32(grh), 0x6a412345);
	CHECK_EQ(grh[7], 63);
	CHECK(!memcmp(grh + 8, p.to->qp.attr.path.dgid, GID_SIZE));
	CHECK(!memcmp(grh + GRH_SIZE, p.a->memory, 100));
}

TEST(routers_in_a_row_carry_rc_both_ways)
{
	struct pair p = routed_pair(QP_RC, MAX_ROUTERS);

	post_send(p.from, OP_WRITE, 0, 0, 50000);
	post_send(p.to, OP_READ, 100000, 100000, 50000);
	post_send(p.to, OP_WRITE, 200000, 200000, 50000);
	run_until(&p.from->sent_count, 1);
	run_until(&p.to->sent_count, 2);
	for (u32 at = 0; at <= 200000; at += 100000)
		CHECK(!memcmp(p.a->memory + at, p.b->memory + at, 50000));
}

TEST(router_drops_and_counts_what_it_cannot_forward)
{
	struct pair p = routed_pair(QP_UD, 2);

	post_receive(p.to, 0, 140);
	post_send(p.from, OP_SEND, 0, 0, 1)->address.hop_limit = 1;
	post_send(p.from, OP_SEND, 0, 0, 2)->address.hop_limit = 2;
	post_send(p.from, OP_SEND, 0, 0, 3)->address.dgid[7] = 9;
	put_be64(post_send(p.from, OP_SEND, 0, 0, 4)->address.dgid, GID_PREFIX_DEFAULT);
	post_send(p.from, OP_SEND, 0, 0, 5)->address.dgid[15] ^= 0x80;
	post_send(p.from, OP_SEND, 0, 0, 6)->address.global = false;
	post_send(p.from, OP_SEND, 0, 0, 7)->address.dlid = 3;
	post_send(p.from, OP_SEND, 0, 0, 8)->address.hop_limit = 3;
	settle();

	CHECK_EQ(p.to->received_count, 1);
	CHECK_EQ(p.to->received[0].length, GRH_SIZE + 8);
	CHECK_EQ(*node_counter(routers[0], "packets_forwarded"), 3);
	CHECK_EQ(*node_counter(routers[0], "hop_limit_reached"), 1);
	CHECK_EQ(*node_counter(routers[0], "no_route"), 2);
	CHECK_EQ(*node_counter(routers[1], "hop_limit_reached"), 1);
	CHECK_EQ(*node_counter(routers[1], "unknown_gid"), 1);
}

/* The hop limit with which a datagram arrives, or 0 if it does not. */
static u8 probe(struct pair p)
{
	u32 before = p.to->received_count;

	post_receive(p.to, 0, 140);
	post_send(p.from, OP_SEND, 0, 0, 1);
	settle();
	return p.to->received_count > before ? p.b->memory[7] : 0;
}

TEST(router_takes_the_shortest_way_that_is_up)
{
	struct pair p = routed_pair(QP_UD, MAX_ROUTERS);

	CHECK_EQ(probe(p), 61);
	join(node_port(routers[0], 3), 5, node_port(routers[2], 3), 6, 9);
	CHECK_EQ(probe(p), 62);
	port_set_cut(node_port(routers[0], 3), true);
	p.b->port->set.lid = 11;
	CHECK_EQ(probe(p), 61);
	port_set_cut(node_port(routers[1], 2), true);
	CHECK_EQ(probe(p), 0);
	CHECK_EQ(*node_counter(routers[0], "no_route"), 1);
}

/* Sends a Get of NodeInfo from card a. Returns the response, or NULL. */
static const u8 *ask_node_info(struct pair p, u8 class, u16 dlid, u8 hop_count)
{
	struct fake_qp *qp0 = p.a->qps[0];
	u32 before = qp0->received_count;
	struct packet packet;
	u8 mad[MAD_SIZE] = {
		[MAD_BASE_VERSION] = 1,
		[MAD_CLASS] = class,
		[MAD_CLASS_VERSION] = 1,
		[MAD_METHOD] = METHOD_GET,
		[SMP_HOP_POINTER] = !!hop_count,
		[SMP_HOP_COUNT] = hop_count,
		[MAD_ATTRIBUTE + 1] = ATTRIBUTE_NODE_INFO,
	};

	post_receive(qp0, 0, GRH_SIZE + MAD_SIZE);
	smp_packet(&packet, hop_count ? LID_PERMISSIVE : 1, dlid, mad);
	link_send(p.a->port, &packet);
	settle();
	return qp0->received_count > before ? p.a->memory + GRH_SIZE : NULL;
}

TEST(router_answers_smps_and_passes_none_on)
{
	struct pair p = routed_pair(QP_UD, 1);
	const u8 *mad;

	qp_set_state(&fake_qp(p.a, QP_SMI, 0, 0)->qp, QP_RTS);
	mad = ask_node_info(p, CLASS_SUBNET_DIRECTED, LID_PERMISSIVE, 1);
	CHECK_EQ(get_be16(mad + MAD_STATUS), SMP_RETURNING);
	CHECK_EQ(mad[SMP_HOP_POINTER], 1);
	CHECK_EQ(mad[SMP_RETURN_PATH + 1], 1);
	CHECK_EQ(mad[MAD_DATA + 2], 3);
	mad = ask_node_info(p, CLASS_SUBNET, 2, 0);
	CHECK_EQ(get_be64(mad + MAD_DATA + 20), routers[0]->guid + 1);
	CHECK(!ask_node_info(p, CLASS_SUBNET, 3, 0));
	CHECK(!ask_node_info(p, CLASS_SUBNET_DIRECTED, LID_PERMISSIVE, 2));
}

TEST(a_subnet_capture_holds_that_side_of_the_router)
{
	/* pcap's header, and a record's; ERF's; LRH, GRH, BTH, DETH, 4 bytes and CRCs. */
	const off_t empty = 24, record = 16 + 16 + 8 + 40 + 12 + 8 + 4 + 6;
	struct pair p = routed_pair(QP_UD, 1);
	const struct port *members[] = { p.b->port, p.a->port, NULL };
	int files[ARRAY_SIZE(members)];

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		char path[] = "/tmp/ibemu-XXXXXX";

		files[i] = mkstemp(path);
		if (files[i] < 0)
			abort();
		CHECK(!capture_start(path, members[i]));
		unlink(path);
	}
	post_send(p.from, OP_SEND, 0, 0, 4);
	post_send(p.from, OP_SEND, 0, 0, 4)->address.hop_limit = 1;
	settle();
	CHECK(!capture_stop());
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		CHECK_EQ(lseek(files[i], 0, SEEK_END), empty + (i + 1) * record);
}
