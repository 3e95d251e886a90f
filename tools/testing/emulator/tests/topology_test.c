// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "fabric/mad.h"
#include "tests/fake_card.h"
#include "topology/topology.h"

/* With the headings and chassis ports of -g, and the extra words of -f. */
static const char cluster[] =
	"# Topology file\n"
	"\n"
	"Chassis 1 (guid 0x70)\n"
	"vendid=0x2c9\n"
	"devid=0xcb20\n"
	"sysimgguid=0x70\t\t# Chassis 1\n"
	"switchguid=0xa0(a1)\t# Line 1\n"
	"Switch\t36 \"S-00000000000000a0\"\t\t# \"rack \"7\" #2 lid 9\" enhanced port 0 lid 6 lmc 0\n"
	"[3][ext 9]\t\"H-00000000000000b0\"[1](b0) \t\t# \"n1 1xSDR\" lid 8 4xEDR s=4 w=2 v=4\n"
	"[36]\t\"R-00000000000000c0\"[2](c7) \t\t# \"gate\" lid 2 12xFDR10\n"
	"\n"
	"Non-Chassis Nodes\n"
	"caguid=0xb0\n"
	"Ca\t1 \"H-00000000000000b0\"\t\t# \"n1 1xSDR\"\n"
	"[1](b0) \t\"S-00000000000000a0\"[3][ext 9]\t\t# lid 8 lmc 2 \"rack\" lid 6 4xEDR\n"
	"rtguid=0xc0\n"
	"Rt\t2 \"R-00000000000000c0\"\t\t# \"gate\"\n"
	"[2](c7) \t\"S-00000000000000a0\"[36]\t\t# lid 2 lmc 0 \"rack\" lid 6 12xFDR10\n";

static const char listing[] =
	"switch S-00000000000000a0 00000000000000a0 8 rack \"7\" #2 lid 9\n"
	"port 0 00000000000000a1 6 0\n"
	"port 3 0000000000000000 0 0 H-00000000000000b0:1 4xEDR\n"
	"port 36 0000000000000000 0 0 R-00000000000000c0:2 12xFDR10\n"
	"adapter H-00000000000000b0 00000000000000b0 14 n1 1xSDR\n"
	"port 1 00000000000000b0 8 2 S-00000000000000a0:3 4xEDR\n"
	"router R-00000000000000c0 00000000000000c0 17 gate\n"
	"port 2 00000000000000c7 2 0 S-00000000000000a0:36 12xFDR10\n";

static struct topology_error error;

/* From a copy without a terminator, so that ASan sees a read past the end. */
static struct topology *parse(const char *text, size_t length)
{
	char *copy = memcpy(allocate(length ?: 1), text, length);
	struct topology *topology = topology_parse(copy, length, &error);

	free(copy);
	return topology;
}

static void check_listing(const char *text, const char *wanted)
{
	struct topology *topology = parse(text, strlen(text));
	size_t length;
	char *got;
	FILE *out = open_memstream(&got, &length);

	if (topology)
		topology_print(topology, out);
	else
		topology_print_error(&error, "text", out);
	fclose(out);
	if (strcmp(got, wanted) != 0)
		fprintf(stderr, "# got:\n%s", got);
	CHECK(!strcmp(got, wanted));
	free(got);
	topology_free(topology);
}

TEST(topology_keeps_what_the_file_says)
{
	check_listing(cluster, listing);
}

TEST(topology_may_be_typed_by_hand)
{
	check_listing("\xef\xbb\xbf  SWITCH 2 \"sw\"\r\n"
		      " [ 1 ]  \"Host\" [2] # 4X ddr, for now\r"
		      "[2] \"sw2\"[1] # 2x as long as the other\n"
		      "hca 2 \"host\"\n"
		      "[2] \"SW\"[1]\n"
		      "switch 1 \"sw2\"\n"
		      "[1] \"sw\"[2]",
		      "switch sw 0600ff0000000100 1 \n"
		      "port 0 0600ff0000000100 0 0\n"
		      "port 1 0000000000000000 0 0 host:2 4xDDR\n"
		      "port 2 0000000000000000 0 0 sw2:1 4xQDR\n"
		      "adapter host 0600ff0000000200 4 \n"
		      "port 2 0600ff0000000202 0 0 sw:1 4xDDR\n"
		      "switch sw2 0600ff0000000300 6 \n"
		      "port 0 0600ff0000000300 0 0\n"
		      "port 1 0000000000000000 0 0 sw:2 4xQDR\n");
}

TEST(topology_may_be_copied_from_a_web_page)
{
	check_listing("Switch\u00a01 \"s\" # \"\u201cx\u201d\"\u00a0lid\u00a07\u00a0 \n"
		      "[1]\u00a0\"a\"[1] # lid 2\u00a04xEDR\nCa 1 \"a\"\n\u00a0[1] \"s\"[1]\n",
		      "switch s 0600ff0000000100 1 \u201cx\u201d\n"
		      "port 0 0600ff0000000100 7 0\n"
		      "port 1 0000000000000000 0 0 a:1 4xEDR\n"
		      "adapter a 0600ff0000000200 3 \n"
		      "port 1 0600ff0000000201 0 0 s:1 4xEDR\n");
}

TEST(topology_joins_the_files_of_two_subnets)
{
	check_listing("Ca 1 \"a\"\n[1] \"r\"[1]\nRt 2 \"r\" # \"gate\"\n[1] \"a\"[1]\n"
		      "Ca 1 \"b\"\n[1] \"r\"[2]\nRt 2 \"r\" # \"gate\"\n[2] \"b\"[1]\n",
		      "adapter a 0600ff0000000100 1 \n"
		      "port 1 0600ff0000000101 0 0 r:1 4xQDR\n"
		      "router r 0600ff0000000200 3 gate\n"
		      "port 1 0600ff0000000201 0 0 a:1 4xQDR\n"
		      "port 2 0600ff0000000202 0 0 b:1 4xQDR\n"
		      "adapter b 0600ff0000000300 5 \n"
		      "port 1 0600ff0000000301 0 0 r:2 4xQDR\n");
}

#define A "Ca 2 \"a\"\n"
#define B "Ca 2 \"b\"\n"
#define TEN "0123456789"

TEST(topology_takes_the_lesser_of_two_rates_and_says_so)
{
	check_listing(A "[1] \"b\"[1] # 4xXDR\n" B "[1] \"a\"[1] # 1xXDR\n",
		      "adapter a 0600ff0000000100 1 \n"
		      "port 1 0600ff0000000101 0 0 b:1 1xXDR lowered 2\n"
		      "adapter b 0600ff0000000200 3 \n"
		      "port 1 0600ff0000000201 0 0 a:1 1xXDR\n");
}

TEST(topology_refusals_name_the_line_and_the_cause)
{
	static const struct {
		const char *text;
		unsigned int line;
		const char *cause;
	} rows[] = {
		{ "# nothing\n", 0, "no Switch, Ca or Rt line" },
		{ "\r\n\r\nibwarn: [1] timeout\n", 3, "`ibwarn: [1] timeout` is no line" },
		{ "CA 4 1 0x02 4x QDR - SW 1 1\n", 1, "without -l or -p" },
		{ "Switch 255 \"s\"\n", 1, "from 1 to 254" },
		{ "Switch 18446744073709551617 \"s\"\n", 1, "from 1 to 254" },
		{ "Ca 1 \"a b\"\n", 1, "no blank and no colon" },
		{ "Ca 1 \"" TEN TEN TEN "12\"\n", 1, "1 to 31 characters" },
		{ "Ca 1 \u201ca\u201d\n", 1, "quotes curly" },
		{ "Ca 1 \"a\" # \u201cx\u201d\n", 1, "quotes curly" },
		{ "Ca 1 \"a\" x\n", 1, "expected # or the end of the line" },
		{ "Ca 1 \"a\" # \"x\n", 1, "no closing quote" },
		{ "Ca 1 \"a\" # \"" TEN TEN TEN TEN TEN TEN "12345\"\n", 1, "this has 65" },
		{ "Switch 1 \"s\" # \"\" base port 0 lid 49152\n", 1, "a LID is" },
		{ "devid=0x10000\n", 1, "devid= is a hex number of up to 4 digits" },
		{ "caguid=0x12g\n", 1, "caguid= is a hex number" },
		{ "colour=1\n", 1, "expected vendid=" },
		{ A "\nvendid=0x2c9\ndevid=1\n", 3, "cut short" },
		{ "[1] \"a\"[1]\n", 1, "must follow" },
		{ A "[0] \"b\"[1]\n", 2, "from 1 to 254 in brackets" },
		{ A "[3] \"b\"[1]\n", 2, "a has no port 3" },
		{ A "[1](0) \"b\"[1]\n", 2, "a port's GUID" },
		{ A "[1] \"b\"[1] # lid 1 lmc 8\n", 2, "an LMC is" },
		{ A "[1] \"b\"[1] # \"\" lid 1 4x??\?\n", 2, "`4x??\?` is no rate" },
		{ A "[1] \"b\"[1] # 3xQDR\n", 2, "`3xQDR` is no rate" },
		{ A "[1] \"b\"[1]\n[1] \"b\"[2]\n", 3, "already has a cable, on line 2" },
		{ A "[1] \"b\"[1]\n", 2, "leads to b, which has no" },
		{ A "[1] \"a\"[1]\n", 2, "its own port" },
		{ A "[1] \"b\"[3]\n" B, 2, "b has no port 3" },
		{ A "[1] \"b\"[1]\n" B, 2, "other end is missing" },
		{ A "[1] \"b\"[1]\n" B "[1] \"a\"[2]\n", 2, "line 4 joins to port 2 of a" },
		{ A "[1](5) \"b\"[1]\n" B "[1] \"a\"[1](6)\n", 2, "5 here, but 6 on line 4" },
		{ A "[1](5) \"b\"[1]\n" B "[1](5) \"a\"[1]\n", 4, "5 is already in use, on line 2" },
		{ "caguid=7\n" A "caguid=7\n" B, 4, "7 is already in use, on line 2" },
		{ A "Switch 2 \"A\"\n", 2, "already a node named a, on line 1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		CHECK(!parse(rows[i].text, strlen(rows[i].text)));
		if (error.line != rows[i].line || !strstr(error.cause, rows[i].cause))
			fprintf(stderr, "# row %zu gave %u: %s\n", i, error.line, error.cause);
		CHECK_EQ(error.line, rows[i].line);
		CHECK(strstr(error.cause, rows[i].cause));
	}
	CHECK(!parse("\xff\xfe#\0", 4) && strstr(error.cause, "UTF-16"));
}

TEST(topology_has_a_limit)
{
	size_t length;
	char *text;
	FILE *out = open_memstream(&text, &length);

	for (int i = 0; i <= TOPOLOGY_MAX_NODES; i++)
		fprintf(out, "Ca 1 \"n%d\"\n", i);
	fclose(out);
	CHECK(!parse(text, length));
	CHECK_EQ(error.line, TOPOLOGY_MAX_NODES + 1);
	free(text);
}

TEST(topology_that_is_cut_short_is_refused_or_whole)
{
	for (size_t length = 0; length < sizeof(cluster); length++) {
		struct topology *topology = parse(cluster, length);
		struct topology_node *first = topology ? STAILQ_FIRST(&topology->nodes) : NULL;

		if (first && first->ports[3].line)
			CHECK(first->ports[3].peer->ports[1].peer == first);
		topology_free(topology);
	}
}

static bool build(const char *text)
{
	struct topology *topology = parse(text, strlen(text));
	bool built = topology_build(topology, &error);

	topology_free(topology);
	return built;
}

static struct node *placed_card(const char *place)
{
	struct node *card = &fake_card("card")->adapter.node;

	snprintf(card->place, sizeof(card->place), "%s", place);
	return card;
}

TEST(topology_gives_a_card_an_identity_that_outlasts_a_reset)
{
	struct node *card = placed_card("h-00000000000000B0");

	CHECK(build(cluster));
	node_reset(card);
	CHECK(!node_find("H-00000000000000b0"));
	CHECK(!strcmp(card->description, "n1 1xSDR"));
	CHECK_EQ(card->guid, 0xb0);
	CHECK_EQ(card->ports[1].set.guids[0], 0xb0);
	CHECK(card->ports[1].peer == node_port(node_find("S-00000000000000a0"), 3));
}

TEST(topology_that_cannot_be_built_changes_nothing)
{
	struct node *card = placed_card("a");

	CHECK(!build(cluster) && strstr(error.cause, "no Ca named a"));
	CHECK(!build("Ca 3 \"a\"\n[3] \"b\"[1]\n" B "[1] \"a\"[3]\n") && error.line == 2);
	CHECK(!build(A "Ca 1 \"card\"\n") && strstr(error.cause, "already has a node named card"));
	CHECK(STAILQ_FIRST(&all_nodes) == card && !STAILQ_NEXT(card, link));
}

/* Sets one byte of an attribute, unless @offset is 0. Returns the attribute. */
static const u8 *access_port(struct port *port, u16 attribute, unsigned int offset, u8 value)
{
	static u8 mad[MAD_SIZE];

	memset(mad, 0, sizeof(mad));
	mad[MAD_BASE_VERSION] = 1;
	mad[MAD_CLASS] = CLASS_SUBNET;
	mad[MAD_CLASS_VERSION] = 1;
	mad[MAD_METHOD] = offset ? METHOD_SET : METHOD_GET;
	put_be16(mad + MAD_ATTRIBUTE, attribute);
	put_be32(mad + MAD_MODIFIER, port->number);
	mad[MAD_DATA + offset] = value;
	CHECK_EQ(port_process_mad(port, true, mad, mad), MAD_ANSWERED);
	CHECK_EQ(get_be16(mad + MAD_STATUS), MAD_OK);
	return mad + MAD_DATA;
}

static const u8 *port_info(struct port *port, unsigned int offset, u8 value)
{
	return access_port(port, ATTRIBUTE_PORT_INFO, offset, value);
}

/* The offsets are spelled out from volume 1. */
TEST(rates_show_in_port_info)
{
	struct node *sw;
	const u8 *info;

	CHECK(build(cluster));
	sw = node_find("S-00000000000000a0");
	info = port_info(&sw->ports[3], 0, 0);
	CHECK_EQ(get_be32(info + 28) & 0xffffff, 0x030302);
	CHECK_EQ(info[35], 0x47);
	CHECK_EQ(get_be16(info + 62), 0x2303);
	CHECK(get_be32(port_info(&sw->ports[0], 0, 0) + 20) & BIT(14));
	CHECK(get_be32(port_info(sw->ports[3].peer, 0, 0) + 20) & BIT(14));

	info = port_info(&sw->ports[36], 0, 0);
	CHECK_EQ(get_be32(info + 28) & 0xffffff, 0x0f0f08);
	CHECK_EQ(get_be16(info + 62), 0);
	CHECK_EQ(access_port(&sw->ports[36], ATTRIBUTE_MELLANOX_PORT_INFO, 0, 0)[15], 1);
	CHECK_EQ(access_port(&sw->ports[3], ATTRIBUTE_MELLANOX_PORT_INFO, 0, 0)[15], 0);
}

TEST(links_train_at_the_best_rate_that_both_ends_enable)
{
	struct port *port;

	CHECK(build(cluster));
	port = node_port(node_find("S-00000000000000a0"), 3);
	port_info(port, 63, 30);
	port_info(port, 29, 1);
	port_info(port->peer, 35, 3);
	CHECK_EQ(port->rate.speed, SPEED_EDR);
	port_retrain(port);
	CHECK_EQ(port->peer->rate.speed, SPEED_DDR);
	CHECK_EQ(port->peer->rate.width, WIDTH_1X);

	port_info(port->peer, 29, 2);
	port_retrain(port);
	CHECK_EQ(port->state, PORT_DOWN);

	port_info(port, 63, 31);
	port_info(port, 29, 255);
	CHECK_EQ(port->state, PORT_INIT);
	CHECK_EQ(port->rate.speed, SPEED_EDR);
	CHECK_EQ(port->rate.width, WIDTH_4X);
}
