// SPDX-License-Identifier: GPL-2.0
/* The environment and the rule file, which is read when the first socket needs it. */
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libsdp.h"

#define DEFAULT_FILE		"/etc/libsdp.conf"
#define LARGEST_FILE		(1 << 20)
#define BYTE_ORDER_MARK		"\xef\xbb\xbf"
#define DEFAULT_TIMEOUT_MS	750
#define LONGEST_TIMEOUT_MS	600000

static struct {
	char program[NAME_MAX + 1];
	char path[PATH_MAX];
	char timeout[16];
	bool always_sdp;
	bool has_default_file;	/* a chroot() may hide it later */
} given;

static struct {
	char *text;		/* the rules and the log's settings point into it */
	struct rule *rules;	/* those of this program */
	size_t count;
	struct choice otherwise;
	int timeout_ms;
} config;

static void read_environment(void)
{
	const char *path = secure_getenv("LIBSDP_CONFIG_FILE") ?: "";
	char folder[PATH_MAX / 2] = "";

	if (*path && *path != '/' && !getcwd(folder, sizeof(folder)))
		*folder = '\0';
	snprintf(given.path, sizeof(given.path), "%s%s%s", folder, *folder ? "/" : "", path);
	snprintf(given.program, sizeof(given.program), "%s", program_invocation_short_name);
	snprintf(given.timeout, sizeof(given.timeout), "%s",
		 secure_getenv("LIBSDP_CONNECT_TIMEOUT_MS") ?: "");
	given.has_default_file = !access(DEFAULT_FILE, F_OK);
	given.always_sdp = secure_getenv("SIMPLE_LIBSDP") || secure_getenv("ALWAYS_USE_SDP");
}

/* Servers change their folder, their title and their environment before they listen. */
__attribute__((constructor)) static void read_environment_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int saved = errno;

	pthread_once(&once, read_environment);
	errno = saved;
}

/* Returns why it could not, or NULL. */
static const char *read_text(FILE *file)
{
	size_t length;

	config.text = malloc(LARGEST_FILE + 1);
	if (!config.text)
		return strerror(errno);
	length = fread(config.text, 1, LARGEST_FILE + 1, file);
	if (ferror(file))
		return strerror(errno);
	if (length > LARGEST_FILE)
		return "it is larger than 1 MiB";
	if (memchr(config.text, '\0', length))
		return "it has zero bytes; save it as UTF-8, not UTF-16";
	config.text[length] = '\0';
	config.text = realloc(config.text, length + 1) ?: config.text;
	return NULL;
}

static char *next_line(char **rest)
{
	char *line = *rest, *end = line + strcspn(line, "\r\n");

	*rest = end + (!strncmp(end, "\r\n", 2) ? 2 : !!*end);
	*end = '\0';
	return line;
}

static bool add_rule(const struct rule *rule)
{
	struct rule *rules = reallocarray(config.rules, config.count + 1, sizeof(*rules));

	if (!rules)
		return false;
	config.rules = rules;
	rules[config.count++] = *rule;
	return true;
}

static void parse_text(const char *path, char *rest)
{
	struct log_settings log = log_settings;
	bool only_log_lines = true;

	if (!strncmp(rest, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		rest += strlen(BYTE_ORDER_MARK);
	for (unsigned int line = 1; *rest; line++) {
		struct statement statement = { .rule.line = line, .log = log };
		bool good = parse_statement(next_line(&rest), &statement);

		/* A mistyped rule must not turn the file into "SDP for everything". */
		if (statement.kind == USE || (!good && statement.kind != LOG))
			only_log_lines = false;
		if (!good)
			say(ERROR, "%s:%u: %s; the line is ignored", path, line, statement.error);
		else if (statement.kind == LOG)
			log = statement.log;
		else if (statement.kind == USE && fnmatch(statement.rule.program, given.program, 0))
			continue;
		else if (statement.kind == USE && !add_rule(&statement.rule))
			say(ERROR, "%s:%u: out of memory; the line is ignored", path, line);
	}
	/* Until now the log was standard error, where whoever made a mistake will see it. */
	log_settings = log;
	config.otherwise = only_log_lines ? (struct choice){ USE_SDP, "the file has no rule" } :
					    (struct choice){ USE_BOTH, "no rule matches" };
}

static void load_file(void)
{
	const char *path = *given.path ? given.path : DEFAULT_FILE;
	FILE *file = fopen(path, "re");
	const char *problem;

	config.otherwise = (struct choice){ USE_BOTH, "there is no rule file" };
	if (!file && errno == ENOENT && !*given.path && !given.has_default_file)
		return;
	problem = file ? read_text(file) : strerror(errno);
	if (file)
		fclose(file);
	if (!problem) {
		parse_text(path, config.text);
		return;
	}
	/* Its rules may be what keeps some traffic behind the firewall. */
	say(ERROR, "cannot read %s: %s; using TCP for everything", path, problem);
	config.otherwise = (struct choice){ USE_TCP, "the rule file cannot be read" };
}

static void load_timeout(void)
{
	char *end;
	long timeout = strtol(given.timeout, &end, 10);

	config.timeout_ms = DEFAULT_TIMEOUT_MS;
	if (!*end && timeout >= 1 && timeout <= LONGEST_TIMEOUT_MS)
		config.timeout_ms = timeout;
	else if (*given.timeout)
		say(ERROR, "LIBSDP_CONNECT_TIMEOUT_MS takes 1 to %d, not '%s'; using %d",
		    LONGEST_TIMEOUT_MS, given.timeout, DEFAULT_TIMEOUT_MS);
}

static void load(void)
{
	read_environment_once();
	load_timeout();
	if (given.always_sdp)
		config.otherwise = (struct choice){ USE_SDP, "the environment says so" };
	else
		load_file();
}

static bool in_network(const struct rule *rule, const struct in6_addr *host)
{
	if (IN6_IS_ADDR_V4MAPPED(host) != IN6_IS_ADDR_V4MAPPED(&rule->network))
		return false;
	for (unsigned int bit = 0; bit < rule->prefix; bit++)
		if ((host->s6_addr[bit / 8] ^ rule->network.s6_addr[bit / 8]) & 0x80 >> bit % 8)
			return false;
	return true;
}

static bool matches(const struct rule *rule, enum role role, const struct endpoint *endpoint)
{
	return rule->role == role && (rule->any_host || in_network(rule, &endpoint->host)) &&
	       endpoint->port >= rule->first_port && endpoint->port <= rule->last_port;
}

struct choice choose(enum role role, const struct endpoint *endpoint)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct endpoint_text text = endpoint_text(endpoint);

	pthread_once(&once, load);
	for (size_t i = 0; i < config.count; i++) {
		const struct rule *rule = &config.rules[i];
		struct choice choice = { .transport = rule->transport };

		if (!matches(rule, role, endpoint)) {
			say(RULE_MISS, "line %u does not match %s", rule->line, text.chars);
			continue;
		}
		say(RULE_HIT, "line %u matches %s", rule->line, text.chars);
		snprintf(choice.why, sizeof(choice.why), "rule at line %u", rule->line);
		return choice;
	}
	return config.otherwise;
}

int connect_timeout_ms(void)
{
	return config.timeout_ms;
}

const char *program_name(void)
{
	return given.program;
}
