// SPDX-License-Identifier: GPL-2.0
/* One line of libsdp.conf. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libsdp.h"

#define BLANKS		" \t\f\v"
#define LAST_PORT	65535
#define MAPPED_PREFIX	96

struct parser {
	char *rest;
	struct statement *statement;
};

static bool refuse(struct parser *parser, const char *expected, const char *found)
{
	char *error = parser->statement->error;
	size_t room = sizeof(parser->statement->error);

	if (*found)
		snprintf(error, room, "expected %s, not '%.60s'", expected, found);
	else
		snprintf(error, room, "%s is missing", expected);
	return false;
}

static char *trimmed(char *text)
{
	char *end = text + strlen(text);

	while (end > text && strchr(BLANKS, end[-1]))
		*--end = '\0';
	return text + strspn(text, BLANKS);
}

/* Returns "" at the end of the line. Quotes around a word are dropped, and let it have blanks. */
static char *next_word(struct parser *parser)
{
	char *word = parser->rest + strspn(parser->rest, BLANKS);
	char *end = *word == '"' || *word == '\'' ? strchr(word + 1, *word) : NULL;

	if (end)
		word++;
	else
		end = word + strcspn(word, BLANKS);
	parser->rest = end + !!*end;
	*end = '\0';
	return word;
}

/* Ends @text at @at, which may be NULL. Returns what came after, or NULL. */
static char *cut(char *at)
{
	if (!at)
		return NULL;
	*at = '\0';
	return trimmed(at + 1);
}

/* Returns the next word's place in @names, or -1. */
static int next_keyword(struct parser *parser, const char *const *names, const char *expected)
{
	const char *word = next_word(parser);

	for (int i = 0; names[i]; i++)
		if (!strcasecmp(word, names[i]))
			return i;
	refuse(parser, expected, word);
	return -1;
}

static bool parse_number(const char *text, unsigned int least, unsigned int most,
			 unsigned int *number)
{
	unsigned long value = strtoul(text, NULL, 10);

	*number = value;
	return *text && !text[strspn(text, "0123456789")] && value >= least && value <= most;
}

static bool parse_ports(struct parser *parser, char *text, struct rule *rule)
{
	static const char port[] = "a port from 1 to 65535";
	char *last = cut(strchr(text, '-'));

	text = trimmed(text);
	if (!last && !strcmp(text, "*")) {
		rule->last_port = LAST_PORT;
		return true;
	}
	if (!parse_number(text, 1, LAST_PORT, &rule->first_port))
		return refuse(parser, port, text);
	if (!parse_number(last ?: text, 1, LAST_PORT, &rule->last_port))
		return refuse(parser, port, last ?: text);
	return rule->first_port <= rule->last_port ||
	       refuse(parser, "a last port that is not below the first", last ?: text);
}

static bool parse_network(struct parser *parser, char *text, struct rule *rule)
{
	char *prefix = cut(strchr(text, '/'));
	union address address = { .v6 = { } };
	unsigned int skipped = 0;

	text = trimmed(text);
	rule->any_host = !prefix && !strcmp(text, "*");
	if (rule->any_host)
		return true;
	if (inet_pton(AF_INET, text, &address.v4.sin_addr))
		skipped = MAPPED_PREFIX;
	else if (inet_pton(AF_INET6, text, &address.v6.sin6_addr))
		address.any.sa_family = AF_INET6;
	else
		return refuse(parser, "an IP address or *", text);
	rule->network = endpoint_of(&address).host;
	rule->prefix = 128 - skipped;
	if (prefix && !parse_number(prefix, 0, 128 - skipped, &rule->prefix))
		return refuse(parser, skipped ? "a prefix length up to 32" :
						"a prefix length up to 128", prefix);
	rule->prefix += skipped;
	return true;
}

/* Takes the brackets out of "[::1]", "[fd00::]/8" and "[fd00::/8]". */
static void drop_brackets(char *text)
{
	char *close = strchr(text, ']');

	if (*text == '[' && close) {
		*text = ' ';
		*close = ' ';
	}
}

static bool parse_use(struct parser *parser, struct rule *rule)
{
	static const char *const transports[] = { "tcp", "sdp", "both", NULL };
	static const char *const roles[] = { "server", "client", "listen", "connect", NULL };
	int transport = next_keyword(parser, transports, "sdp, tcp or both");
	int role = transport < 0 ? -1 : next_keyword(parser, roles, "server or client");
	char *network, *ports;

	if (role < 0)
		return false;
	rule->transport = transport;
	rule->role = role % 2;
	rule->program = next_word(parser);
	if (!*rule->program || strchr(rule->program, '/'))
		return refuse(parser, "a program's name without its folder", rule->program);
	network = trimmed(parser->rest);
	ports = cut(strrchr(network, ':'));
	if (!ports)
		return refuse(parser, "ADDRESS:PORTS after the program", network);
	drop_brackets(network);
	return parse_network(parser, network, rule) && parse_ports(parser, ports, rule);
}

static bool parse_destination(struct parser *parser, struct log_settings *log)
{
	static const char *const destinations[] = { "stderr", "syslog", "file", NULL };
	int destination = next_keyword(parser, destinations, "stderr, syslog or file");

	if (destination < 0)
		return false;
	log->destination = destination;
	if (log->destination != TO_FILE)
		return true;
	log->file = next_word(parser);
	if (!*log->file || (*log->file != '/' && strchr(log->file, '/')))
		return refuse(parser, "a file's plain name or absolute path", log->file);
	return true;
}

static bool parse_log(struct parser *parser, struct log_settings *log)
{
	for (const char *word; *(word = next_word(parser));) {
		if (!strcasecmp(word, "destination")) {
			if (!parse_destination(parser, log))
				return false;
		} else if (!strcasecmp(word, "min-level")) {
			word = next_word(parser);
			if (!parse_number(word, 1, ERROR, &log->min_level))
				return refuse(parser, "a level from 1 to 9", word);
		} else {
			return refuse(parser, "destination or min-level", word);
		}
	}
	return true;
}

bool parse_statement(char *line, struct statement *statement)
{
	struct parser parser = { line, statement };
	const char *word;

	cut(strchr(line, '#'));
	word = next_word(&parser);
	if (!strcasecmp(word, "use")) {
		statement->kind = USE;
		return parse_use(&parser, &statement->rule);
	}
	if (!strcasecmp(word, "log")) {
		statement->kind = LOG;
		return parse_log(&parser, &statement->log);
	}
	statement->kind = BLANK;
	return !*word || refuse(&parser, "use or log", word);
}
