// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "control/control.h"
#include "control/report.h"
#include "core/model.h"
#include "core/parse.h"
#include "fabric/capture.h"
#include "fabric/router.h"
#include "fabric/switch.h"
#include "topology/topology.h"

#define BLANKS " \t\r"
#define MAX_ARGUMENTS 5

/* A command returns false once it has written its `error` line. */
struct command {
	const char *name;
	const char *synopsis;
	unsigned int least, most;	/* arguments */
	bool ends_in_path;		/* the last one is the rest of the line */
	bool (*run)(char **argument, FILE *reply);
};

static struct port *parse_port(char *word, FILE *reply)
{
	char *colon = strchr(word, ':');
	struct node *node;
	u64 number;

	if (!colon || !parse_number(colon + 1, &number)) {
		complain(reply, "%s is not of the form NAME:PORT", word);
		return NULL;
	}
	*colon = '\0';
	node = parse_node(word, reply);
	if (!node)
		return NULL;
	if (!number || number > node->port_count) {
		complain(reply, "%s has ports 1 to %u", word, node->port_count);
		return NULL;
	}
	return node_port(node, number);
}

static bool check_new_name(const char *name, FILE *reply)
{
	if (strlen(name) >= NODE_NAME_SIZE || strchr(name, ':'))
		return complain(reply, "a name has at most %d bytes and no colon",
				NODE_NAME_SIZE - 1);
	if (node_find(name))
		return complain(reply, "there is already a node named %s", name);
	return true;
}

static bool add_node(const char *kind, unsigned int least_ports,
		     struct node *(*create)(const char *, unsigned int), char **argument, FILE *reply)
{
	u64 ports;

	if (!check_new_name(argument[0], reply))
		return false;
	if (!parse_number(argument[1], &ports) || ports < least_ports || ports > NODE_MAX_PORTS)
		return complain(reply, "a %s has %u to %d ports", kind, least_ports, NODE_MAX_PORTS);
	create(argument[0], ports);
	return true;
}

static bool add_switch(char **argument, FILE *reply)
{
	return add_node("switch", 1, switch_create, argument, reply);
}

static bool add_router(char **argument, FILE *reply)
{
	return add_node("router", 2, router_create, argument, reply);
}

static bool set_place(char **argument, FILE *reply)
{
	struct node *card = parse_card(argument[0], reply);

	if (!card)
		return false;
	if (strlen(argument[1]) >= sizeof(card->place))
		return complain(reply, "a name has at most %d bytes", NODE_NAME_SIZE - 1);
	snprintf(card->place, sizeof(card->place), "%s", argument[1]);
	return true;
}

static bool add_topology(char **argument, FILE *reply)
{
	struct topology_error error;
	struct topology *topology = topology_read(argument[0], &error);
	bool built = topology && topology_build(topology, &error);

	topology_free(topology);
	if (built)
		return true;
	fputs("error ", reply);
	topology_print_error(&error, argument[0], reply);
	return false;
}

static bool add_card(char **argument, FILE *reply)
{
	const struct card_model *model = card_model_find(argument[1]);
	int error;

	if (!check_new_name(argument[0], reply))
		return false;
	if (!model) {
		fprintf(reply, "error there is no card model %s; the models are:", argument[1]);
		card_models_print(reply);
		fputc('\n', reply);
		return false;
	}
	error = model->create(model, argument[0], argument[2]);
	if (error)
		return complain(reply, "cannot make a card on %s: %s", argument[2], strerror(-error));
	return true;
}

static bool add_cable(char **argument, FILE *reply)
{
	struct port *ends[2];

	for (int i = 0; i < 2; i++) {
		ends[i] = parse_port(argument[i], reply);
		if (!ends[i])
			return false;
		if (ends[i]->peer)
			return complain(reply, "%s:%u already has a cable", ends[i]->node->name,
					ends[i]->number);
	}
	if (ends[0] == ends[1])
		return complain(reply, "a cable needs two different ports");
	port_connect(ends[0], ends[1]);
	return true;
}

static bool set_link(char **argument, FILE *reply)
{
	struct port *port = parse_port(argument[0], reply);

	if (!port)
		return false;
	if (!port->peer)
		return complain(reply, "%s:%u has no cable", port->node->name, port->number);
	if (!is(argument[1], "up") && !is(argument[1], "down"))
		return complain(reply, "a link is `up` or `down`, not `%s`", argument[1]);
	port_set_cut(port, is(argument[1], "down"));
	return true;
}

static bool set_capture(char **argument, FILE *reply)
{
	int error = is(argument[0], "stop") ? capture_stop() : capture_start(argument[0], NULL);

	if (error)
		return complain(reply, "capture %s: %s", argument[0], strerror(-error));
	return true;
}

static bool capture_subnet(char **argument, FILE *reply)
{
	struct port *port = parse_port(argument[0], reply);
	int error;

	if (!port)
		return false;
	error = capture_start(argument[1], port_manager(port));
	if (error)
		return complain(reply, "capture %s: %s", argument[1], strerror(-error));
	return true;
}

static bool list_violations(char **argument, FILE *reply)
{
	violations_print(reply);
	return true;
}

static bool list_stats(char **argument, FILE *reply)
{
	struct node *node = parse_node(argument[0], reply);
	struct counter *counter;

	if (!node)
		return false;
	STAILQ_FOREACH(counter, &node->counters, link)
		fprintf(reply, "%s %" PRIu64 "\n", counter->name, counter->value);
	return true;
}

static bool set_trace(char **argument, FILE *reply)
{
	struct node *node = parse_card(argument[0], reply);
	FILE *file = NULL;

	if (!node)
		return false;
	if (!is(argument[1], "stop")) {
		file = fopen(argument[1], "we");
		if (!file)
			return complain(reply, "cannot write %s: %s", argument[1], strerror(errno));
		setvbuf(file, NULL, _IOLBF, 0);
	}
	if (node->trace)
		fclose(node->trace);
	node->trace = file;
	return true;
}

static bool list_commands(char **argument, FILE *reply);

static const struct command commands[] = {
	{ "switch", "switch NAME PORTS", 2, 2, false, add_switch },
	{ "router", "router NAME PORTS", 2, 2, false, add_router },
	{ "card", "card NAME MODEL SOCKET", 3, 3, true, add_card },
	{ "cable", "cable NAME:PORT NAME:PORT", 2, 2, false, add_cable },
	{ "place", "place CARD NAME", 2, 2, false, set_place },
	{ "topology", "topology FILE", 1, 1, true, add_topology },
	{ "link", "link NAME:PORT up|down", 2, 2, false, set_link },
	{ "ports", "ports", 0, 0, false, report_ports },
	{ "cables", "cables", 0, 0, false, report_cables },
	{ "inactive", "inactive", 0, 0, false, report_inactive },
	{ "usage", "usage", 0, 0, false, report_usage },
	{ "capture", "capture FILE|stop", 1, 1, true, set_capture },
	{ "capture-subnet", "capture-subnet NAME:PORT FILE", 2, 2, true, capture_subnet },
	{ "violations", "violations", 0, 0, false, list_violations },
	{ "stats", "stats NAME", 1, 1, false, list_stats },
	{ "trace", "trace NAME FILE|stop", 2, 2, true, set_trace },
	{ "fault", "fault help|FAULT ...", 1, 5, false, set_fault },
	{ "help", "help", 0, 0, false, list_commands },
};

static bool list_commands(char **argument, FILE *reply)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(reply, "%s\n", commands[i].synopsis);
	return true;
}

/* Cuts the next word, or else all that is left, off *line. NULL at the end. */
static char *take(char **line, bool all)
{
	char *word = *line + strspn(*line, BLANKS);
	char *end = word + (all ? strlen(word) : strcspn(word, BLANKS));

	*line = *end ? end + 1 : end;
	while (end > word && strchr(BLANKS, end[-1]))
		end--;
	*end = '\0';
	return *word ? word : NULL;
}

static bool run(const struct command *command, char *line, FILE *reply)
{
	char *argument[MAX_ARGUMENTS + 1] = {};
	unsigned int count;

	for (count = 0; count < command->most; count++) {
		argument[count] = take(&line, command->ends_in_path && count + 1 == command->most);
		if (!argument[count])
			break;
	}
	if (count < command->least || take(&line, true))
		return complain(reply, "usage: %s", command->synopsis);
	return command->run(argument, reply);
}

static bool dispatch(char *line, FILE *reply)
{
	const char *name = take(&line, false);

	if (!name)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (is(name, commands[i].name))
			return run(&commands[i], line, reply);
	return complain(reply, "there is no command %s; `help` lists them", name);
}

void command_run(char *line, FILE *reply)
{
	if (dispatch(line, reply))
		fputs("ok\n", reply);
}
