// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <search.h>
#include <stdarg.h>

#include "core/node.h"

/* A driver stuck in a loop must not fill the host's memory or disk. */
#define VIOLATIONS_KEPT 1000

struct node_list all_nodes = STAILQ_HEAD_INITIALIZER(all_nodes);

static char violations[VIOLATIONS_KEPT][320];
static u64 violation_count;

static void *nodes_by_name;

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

void node_add(struct node *node, const char *name)
{
	snprintf(node->name, sizeof(node->name), "%s", name);
	STAILQ_INIT(&node->counters);
	node->packets_sent = node_counter(node, "packets_sent");
	node->packets_received = node_counter(node, "packets_received");
	STAILQ_INSERT_TAIL(&all_nodes, node, link);
	if (!tsearch(node->name, &nodes_by_name, compare_names))
		errx(1, "out of memory");
}

struct node *node_find(const char *name)
{
	char **found = (char **)tfind(name, &nodes_by_name, compare_names);

	return found ? container_of(*found, struct node, name) : NULL;
}

u64 *node_counter(struct node *node, const char *name)
{
	struct counter *counter;

	STAILQ_FOREACH(counter, &node->counters, link)
		if (!strcmp(counter->name, name))
			return &counter->value;

	counter = allocate(sizeof(*counter));
	counter->name = name;
	STAILQ_INSERT_TAIL(&node->counters, counter, link);
	return &counter->value;
}

void violation(struct node *node, const char *rule, const char *format, ...)
{
	u64 number = violation_count++;
	va_list arguments;
	char words[224];

	if (number >= VIOLATIONS_KEPT)
		return;
	va_start(arguments, format);
	vsnprintf(words, sizeof(words), format, arguments);
	va_end(arguments);
	snprintf(violations[number], sizeof(*violations), "%s %s: %s", node->name, rule, words);
	log_line("violation: %s", violations[number]);
}

void violations_print(FILE *out)
{
	for (u64 i = 0; i < MIN(violation_count, VIOLATIONS_KEPT); i++)
		fprintf(out, "%s\n", violations[i]);
	if (violation_count > VIOLATIONS_KEPT)
		fprintf(out, "ibemu too-many-violations: %llu more are not listed\n",
			(unsigned long long)violation_count - VIOLATIONS_KEPT);
}
