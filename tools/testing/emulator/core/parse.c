// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

#include "core/parse.h"

bool complain(FILE *reply, const char *format, ...)
{
	va_list arguments;

	fputs("error ", reply);
	va_start(arguments, format);
	vfprintf(reply, format, arguments);
	va_end(arguments);
	fputc('\n', reply);
	return false;
}

bool is(const char *word, const char *keyword)
{
	return !strcasecmp(word, keyword);
}

bool parse_number(const char *word, u64 *number)
{
	char *end;

	errno = 0;
	*number = strtoull(word, &end, 10);
	return isdigit((unsigned char)*word) && !*end && !errno;
}

struct node *parse_node(const char *name, FILE *reply)
{
	struct node *node = node_find(name);

	if (!node)
		complain(reply, "there is no node named %s", name);
	return node;
}

struct node *parse_card(const char *name, FILE *reply)
{
	struct node *node = parse_node(name, reply);

	if (!node || node->is_card)
		return node;
	complain(reply, "%s is not a card", name);
	return NULL;
}
