// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the lines of a topology. A record is some settings, a node and its cables:
 *
 *	caguid=0x10
 *	Ca 2 "H-0000000000000010"	# "DESCRIPTION"
 *	[1](11) "S-0000000000000020"[7]	# lid 4 lmc 0 "PEER'S DESCRIPTION" lid 1 4xQDR
 *
 * Descriptions, LIDs and rates stand in the comments, so those are read too.
 */
#include <ctype.h>
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>

#include "fabric/packet.h"
#include "topology/scan.h"
#include "topology/topology.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define CURLY_QUOTE "\xe2\x80\x9c"
#define LMC_MAX 7
#define GUID_DIGITS 16
/*
 * For a node that a file written by hand gives none. ib_srpt listens on the
 * node's GUID, and the CM keeps service IDs that begin with 0x02 for itself.
 */
#define SPARE_GUIDS 0x0600ff0000000000ULL

#define fail(parser, ...) (topology_fail((parser)->error, (parser)->line, __VA_ARGS__), false)

/* What the lines before a node have said of it. */
struct settings {
	unsigned int line;	/* of the first, or 0 */
	u64 vendor_id;
	u64 device_id;
	u64 system_guid;
	u64 guid;
	u64 port_guid;
};

struct parser {
	struct topology *topology;
	struct topology_error *error;
	unsigned int line;
	struct settings settings;
	struct topology_node *node;	/* whose cables may follow */
	unsigned int nodes;
	unsigned int ports;
};

/* A description may hold quotes itself, so it runs from the first one to the last. */
struct comment {
	struct span before;
	struct span description;
	struct span after;
};

bool topology_fail(struct topology_error *error, unsigned int line, const char *format, ...)
{
	va_list arguments;

	error->line = line;
	va_start(arguments, format);
	vsnprintf(error->cause, sizeof(error->cause), format, arguments);
	va_end(arguments);
	return false;
}

static int compare_names(const void *a, const void *b)
{
	return strcasecmp(a, b);
}

struct topology_node *topology_find(const struct topology *topology, const char *name)
{
	char **found = (char **)tfind(name, &topology->by_name, compare_names);

	return found ? container_of(*found, struct topology_node, name) : NULL;
}

/* Such quotes would hide a description, and make its words pass for a LID or a rate. */
static bool check_quotes(struct parser *parser, struct span text)
{
	const char *curly = memmem(text.at, span_length(text), CURLY_QUOTE, strlen(CURLY_QUOTE));

	if (curly && !memchr(text.at, '"', curly - text.at))
		return fail(parser, "an editor has made the quotes curly; write them as \"");
	return true;
}

static bool read_name(struct parser *parser, struct span *text, char *name)
{
	struct span inside;

	if (!check_quotes(parser, *text))
		return false;
	if (!scan_quoted(text, &inside))
		return fail(parser, "expected a node's name in quotes, as in \"S-0002c90200400000\"; give what ibnetdiscover prints without -l or -p");
	for (const char *at = inside.at; at < inside.end; at++)
		if (!isgraph((unsigned char)*at) || *at == ':')
			return fail(parser, "a node's name is ASCII, with no blank and no colon");
	if (!span_length(inside) || span_length(inside) >= NODE_NAME_SIZE)
		return fail(parser, "a node's name has 1 to %d characters", NODE_NAME_SIZE - 1);
	memcpy(name, inside.at, span_length(inside));
	name[span_length(inside)] = '\0';
	return true;
}

/* Leaves *guid alone if none follows. */
static bool read_port_guid(struct parser *parser, struct span *text, u64 *guid)
{
	if (!scan_char(text, '('))
		return true;
	if (!scan_number(text, 16, UINT64_MAX, guid) || !*guid || !scan_char(text, ')'))
		return fail(parser, "a port's GUID is up to 16 hex digits in parentheses, and not 0");
	return true;
}

static bool read_comment(struct parser *parser, struct span text, struct comment *comment)
{
	const struct span nothing = { text.end, text.end };
	const char *first, *last;

	*comment = (struct comment){ nothing, nothing, nothing };
	if (!scan_at_end(&text) && !scan_char(&text, '#'))
		return fail(parser, "expected # or the end of the line, not `%.*s`",
			    (int)MIN(span_length(text), 40), text.at);
	if (!check_quotes(parser, text))
		return false;
	first = memchr(text.at, '"', span_length(text));
	last = memrchr(text.at, '"', span_length(text));
	if (!first)
		comment->before = text;
	else if (first == last)
		return fail(parser, "the description has no closing quote");
	else
		*comment = (struct comment){ { text.at, first }, { first + 1, last },
					     { last + 1, text.end } };
	return true;
}

static bool read_address(struct parser *parser, struct span text, struct topology_port *port)
{
	while (!scan_at_end(&text)) {
		struct span key = scan_word(&text), value;
		bool is_lid = span_is(key, "lid");
		u64 most = is_lid ? LID_FIRST_MULTICAST - 1 : LMC_MAX, number;

		if (!is_lid && !span_is(key, "lmc"))
			continue;
		value = scan_word(&text);
		if (!scan_number(&value, 10, most, &number) || !scan_at_end(&value))
			return fail(parser, "%s is a decimal number from 0 to %u",
				    is_lid ? "a LID" : "an LMC", (unsigned int)most);
		if (is_lid)
			port->lid = number;
		else
			port->lmc = number;
	}
	return true;
}

static bool decode_speed(struct span word, enum link_speed *speed)
{
	struct span name = { word.at, word.at };

	while (name.end < word.end && isalnum((unsigned char)*name.end))
		name.end++;
	for (*speed = 0; *speed < LINK_SPEEDS; ++*speed)
		if (span_is(name, speed_name(*speed)))
			return true;
	return false;
}

static bool take_width(struct span *word, enum link_width *width)
{
	for (*width = 0; *width < LINK_WIDTHS; ++*width)
		if (scan_prefix(word, width_name(*width)))
			return true;
	return false;
}

/* ibnetdiscover writes question marks for a width or speed that it does not know. */
static bool looks_like_rate(struct span word)
{
	u64 lanes;

	if (scan_prefix(&word, "??"))
		return true;
	return scan_number(&word, 10, UINT64_MAX, &lanes) && lanes && scan_char(&word, 'x') &&
	       !scan_at_end(&word);
}

/* Takes 4xQDR and 4x QDR. Other words are the user's remarks. */
static bool read_rate(struct parser *parser, struct span text, struct topology_port *port)
{
	while (!scan_at_end(&text)) {
		struct span word = scan_word(&text), speed = word, following = text;
		struct link_rate rate;

		if (take_width(&speed, &rate.width) &&
		    decode_speed(scan_at_end(&speed) ? scan_word(&following) : speed, &rate.speed)) {
			port->rate = rate;
			port->has_rate = true;
		} else if (looks_like_rate(word)) {
			return fail(parser, "`%.*s` is no rate; write 1x, 2x, 4x, 8x or 12x, then SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR or XDR, as in 4xQDR",
				    (int)MIN(span_length(word), 20), word.at);
		}
	}
	return true;
}

/* [PORT], and with `ibnetdiscover -g` the number on the chassis, which means nothing here. */
static bool read_port_number(struct parser *parser, struct span *text, unsigned int *port)
{
	struct span rest;
	u64 number;

	if (!scan_char(text, '[') || !scan_number(text, 10, NODE_MAX_PORTS, &number) || !number ||
	    !scan_char(text, ']'))
		return fail(parser, "expected a port from 1 to %d in brackets, as in [1]",
			    NODE_MAX_PORTS);
	*port = number;
	rest = *text;
	if (scan_char(&rest, '[') && scan_prefix(&rest, "ext") &&
	    scan_number(&rest, 10, UINT32_MAX, &number) && scan_char(&rest, ']'))
		*text = rest;
	return true;
}

static bool read_cable(struct parser *parser, struct span text)
{
	struct topology_node *node = parser->node;
	struct topology_port *port;
	struct comment comment;
	unsigned int number = 0;

	if (!node)
		return fail(parser, "a cable must follow the Switch, Ca or Rt line of its node");
	if (!read_port_number(parser, &text, &number))
		return false;
	if (number > node->port_count)
		return fail(parser, "%s has no port %u: line %u gives it %u", node->name, number,
			    node->line, node->port_count);
	port = &node->ports[number];
	if (port->line)
		return fail(parser, "port %u of %s already has a cable, on line %u", number,
			    node->name, port->line);
	port->line = parser->line;

	if (!read_port_guid(parser, &text, &port->guid) ||
	    !read_name(parser, &text, port->peer_name) ||
	    !read_port_number(parser, &text, &port->peer_port) ||
	    !read_port_guid(parser, &text, &port->peer_guid) ||
	    !read_comment(parser, text, &comment))
		return false;
	if (node->type != NODE_SWITCH && !read_address(parser, comment.before, port))
		return false;
	return read_rate(parser, comment.before, port) && read_rate(parser, comment.after, port);
}

static u64 default_guid(const struct parser *parser, const char *name)
{
	struct span text = { name + 1, name + strlen(name) };
	u64 guid;

	if (scan_char(&text, '-') && span_length(text) == GUID_DIGITS &&
	    scan_number(&text, 16, UINT64_MAX, &guid) && scan_at_end(&text) && guid)
		return guid;
	return SPARE_GUIDS + ((u64)parser->nodes << 8);
}

static bool add_node(struct parser *parser, enum node_type type, const char *name,
		     unsigned int port_count)
{
	const struct settings *settings = &parser->settings;
	struct topology_node *node;

	parser->ports += port_count;
	if (++parser->nodes > TOPOLOGY_MAX_NODES || parser->ports > TOPOLOGY_MAX_PORTS)
		return fail(parser, "a topology has at most %d nodes and %d ports",
			    TOPOLOGY_MAX_NODES, TOPOLOGY_MAX_PORTS);
	node = allocate(sizeof(*node) + (port_count + 1) * sizeof(*node->ports));
	node->line = parser->line;
	node->type = type;
	node->port_count = port_count;
	node->guid = settings->guid ?: default_guid(parser, name);
	node->system_guid = settings->system_guid;
	node->vendor_id = settings->vendor_id;
	node->device_id = settings->device_id;
	if (type == NODE_SWITCH) {
		node->ports[0].line = node->line;
		node->ports[0].guid = settings->port_guid ?: node->guid;
	}
	snprintf(node->name, sizeof(node->name), "%s", name);
	STAILQ_INSERT_TAIL(&parser->topology->nodes, node, link);
	parser->node = node;
	return tsearch(node->name, &parser->topology->by_name, compare_names) ||
	       fail(parser, "out of memory");
}

/* ibnetdiscover sees one subnet, so joined files repeat a node that has ports in several. */
static bool resume_node(struct parser *parser, enum node_type type, unsigned int port_count)
{
	const struct topology_node *node = parser->node;
	u64 guid = parser->settings.guid;

	if (type == NODE_SWITCH || type != node->type || port_count != node->port_count ||
	    (guid && guid != node->guid))
		return fail(parser, "there is already a node named %s, on line %u", node->name,
			    node->line);
	return true;
}

static bool describe_node(struct parser *parser, const struct comment *comment)
{
	struct topology_node *node = parser->node;
	size_t length = span_length(comment->description);
	struct span rest = comment->after;

	if (length > NODE_DESCRIPTION_SIZE)
		return fail(parser, "a description has at most %d bytes, and this has %zu",
			    NODE_DESCRIPTION_SIZE, length);
	if (!*node->description)
		memcpy(node->description, comment->description.at, length);
	if (node->type != NODE_SWITCH)
		return true;
	if (scan_at_end(&rest))
		rest = comment->before;
	node->enhanced_port_0 = scan_prefix(&rest, "enhanced");
	return read_address(parser, rest, &node->ports[0]);
}

static bool read_node(struct parser *parser, enum node_type type, struct span text)
{
	char name[NODE_NAME_SIZE] = "";
	struct comment comment;
	u64 ports;

	if (!scan_number(&text, 10, NODE_MAX_PORTS, &ports) || !ports)
		return fail(parser, "expected the node's number of ports, from 1 to %d",
			    NODE_MAX_PORTS);
	if (!read_name(parser, &text, name) || !read_comment(parser, text, &comment))
		return false;
	parser->node = topology_find(parser->topology, name);
	if (!(parser->node ? resume_node(parser, type, ports) :
			     add_node(parser, type, name, ports)))
		return false;
	parser->settings = (struct settings){};
	return describe_node(parser, &comment);
}

static bool read_setting(struct parser *parser, struct span key, struct span text)
{
	struct settings *settings = &parser->settings;
	const struct {
		const char *key;
		u64 *value;
		unsigned int digits;
	} known[] = {
		{ "vendid", &settings->vendor_id, 6 },
		{ "devid", &settings->device_id, 4 },
		{ "sysimgguid", &settings->system_guid, GUID_DIGITS },
		{ "switchguid", &settings->guid, GUID_DIGITS },
		{ "caguid", &settings->guid, GUID_DIGITS },
		{ "rtguid", &settings->guid, GUID_DIGITS },
	};

	parser->node = NULL;
	settings->line = settings->line ?: parser->line;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		u64 most = UINT64_MAX >> (64 - 4 * known[i].digits);

		if (!span_is(key, known[i].key))
			continue;
		if (scan_number(&text, 16, most, known[i].value)) {
			if (!read_port_guid(parser, &text, &settings->port_guid))
				return false;
			if (scan_at_end(&text) || scan_char(&text, '#'))
				return true;
		}
		return fail(parser, "%s= is a hex number of up to %u digits", known[i].key,
			    known[i].digits);
	}
	return fail(parser, "expected vendid=, devid=, sysimgguid=, switchguid=, caguid= or rtguid=");
}

static bool read_line(struct parser *parser, struct span line)
{
	struct span rest, word;

	if (memchr(line.at, '\0', span_length(line)))
		return fail(parser, "a NUL byte: this is not text, or is UTF-16; save it as UTF-8");
	scan_prefix(&line, BYTE_ORDER_MARK);
	if (scan_at_end(&line) || *line.at == '#')
		return true;
	if (*line.at == '[')
		return read_cable(parser, line);

	rest = line;
	word = scan_letters(&rest);
	if (scan_char(&rest, '='))
		return read_setting(parser, word, rest);
	if (span_is(word, "Switch"))
		return read_node(parser, NODE_SWITCH, rest);
	if (span_is(word, "Ca") || span_is(word, "Hca"))
		return read_node(parser, NODE_ADAPTER, rest);
	if (span_is(word, "Rt"))
		return read_node(parser, NODE_ROUTER, rest);
	/* The headings of `ibnetdiscover -g` */
	if (span_is(word, "Chassis") || span_is(word, "Hostname") ||
	    scan_prefix(&line, "Non-Chassis"))
		return true;
	return fail(parser, "`%.*s` is no line of ibnetdiscover's; expected Switch, Ca, Rt, [PORT], KEY=VALUE or #",
		    (int)MIN(span_length(line), 40), line.at);
}

static bool read_lines(struct parser *parser, struct span text)
{
	if (span_length(text) > TOPOLOGY_MAX_BYTES)
		return fail(parser, "a topology has at most %d MiB", TOPOLOGY_MAX_BYTES >> 20);
	while (span_length(text)) {
		parser->line++;
		if (!read_line(parser, scan_line(&text)))
			return false;
	}
	if (parser->settings.line)
		return topology_fail(parser->error, parser->settings.line,
				     "no Switch, Ca or Rt line follows; is the file cut short?");
	return parser->nodes ||
	       topology_fail(parser->error, 0, "there is no Switch, Ca or Rt line in it");
}

struct topology *topology_parse(const char *text, size_t length, struct topology_error *error)
{
	struct topology *topology = allocate(sizeof(*topology));
	struct parser parser = { .topology = topology, .error = error };

	STAILQ_INIT(&topology->nodes);
	if (read_lines(&parser, (struct span){ text, text + length }) &&
	    topology_link(topology, error))
		return topology;
	topology_free(topology);
	return NULL;
}

static void keep_name(void *name)
{
}

void topology_free(struct topology *topology)
{
	if (!topology)
		return;
	tdestroy(topology->by_name, keep_name);
	for (struct topology_node *node = STAILQ_FIRST(&topology->nodes), *next; node; node = next) {
		next = STAILQ_NEXT(node, link);
		free(node);
	}
	free(topology);
}
