// SPDX-License-Identifier: GPL-2.0
/* libsdp.conf, which is the input. Nothing is logged, so no file that it names is opened. */
#include <assert.h>
#include <stdarg.h>
#include <stdint.h>

/* The library reads its file once, into static variables. */
#include "../../../libsdp/config.c" /* NOLINT(bugprone-suspicious-include) */

struct log_settings log_settings;
static unsigned int errors;

void say(enum level level, const char *format, ...)
{
	char line[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	errors += level == ERROR;
}

static void check_rule(const struct rule *rule)
{
	struct endpoint inside = { rule->network, rule->last_port };
	unsigned int host_bits = 128 - rule->prefix;

	assert(rule->transport <= USE_BOTH && rule->role <= CLIENT && rule->prefix <= 128);
	assert(rule->first_port <= rule->last_port && rule->last_port <= UINT16_MAX);
	assert(*rule->program && !strchr(rule->program, '/'));
	assert(matches(rule, rule->role, &inside) && !matches(rule, !rule->role, &inside));
	/* This rule decides, or an earlier one. */
	assert(!strncmp(choose(rule->role, &inside).why, "rule at", 7));
	if (!rule->any_host && rule->prefix) {
		inside.host.s6_addr[15 - host_bits / 8] ^= 1 << host_bits % 8;
		assert(!matches(rule, rule->role, &inside));
	}
}

/* The library's own reader takes a mebibyte each time, which is slow under the sanitizer. */
static bool read_in(const char *text, size_t length)
{
	const char *problem;
	FILE *file;

	if (length % 32 && !memchr(text, '\0', length)) {
		config.text = strndup(text, length);
		return true;
	}
	file = fmemopen((void *)text, length, "r");
	problem = read_text(file);
	fclose(file);
	return !problem;
}

/* Returns all that the file says, in words. The caller frees them. */
static char *meaning_of(const void *text, size_t length)
{
	char *meaning;
	size_t size;
	FILE *out;

	memset(&config, 0, sizeof(config));
	log_settings = (struct log_settings){ TO_STDERR, NULL, ERROR };
	errors = 0;
	if (read_in(text, length))
		parse_text("libsdp.conf", config.text);

	assert(log_settings.min_level >= 1 && log_settings.min_level <= ERROR);
	if (log_settings.destination == TO_FILE)
		assert(*log_settings.file == '/' || !strchr(log_settings.file, '/'));
	assert(!config.count || config.otherwise.transport == USE_BOTH);
	out = open_memstream(&meaning, &size);
	fprintf(out, "%u errors, else %d, log %d from %u\n", errors, config.otherwise.transport,
		log_settings.destination, log_settings.min_level);
	for (size_t i = 0; i < config.count; i++) {
		const struct rule *rule = &config.rules[i];
		const struct endpoint first = { rule->network, rule->first_port };

		check_rule(rule);
		fprintf(out, "%u: %d %d %d %s-%u /%u\n", rule->line, rule->transport, rule->role,
			rule->any_host, endpoint_text(&first).chars, rule->last_port, rule->prefix);
	}
	fclose(out);
	free(config.rules);
	free(config.text);
	return meaning;
}

/* With a byte order mark, CRLF, tabs for spaces, and a comment on each line. */
static char *retyped(const char *text, size_t length, size_t *size)
{
	char *copy;
	FILE *out = open_memstream(&copy, size);

	if (length < 3 || memcmp(text, BYTE_ORDER_MARK, 3) != 0)
		fputs(BYTE_ORDER_MARK, out);
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '\r' && i + 1 < length && text[i + 1] == '\n')
			continue;
		if (text[i] == '\r' || text[i] == '\n')
			fputs(" # use sdp\r\n", out);
		else
			fputc(text[i] == ' ' ? '\t' : text[i], out);
	}
	fclose(out);
	return copy;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	/* Gets the library's one load over with, and keeps it from this machine's file. */
	given.always_sdp = true;
	snprintf(given.program, sizeof(given.program), "nginx");
	choose(CLIENT, &(struct endpoint){ });
	return 0;
}

int LLVMFuzzerTestOneInput(const char *text, size_t length)
{
	size_t loose_length;
	char *loose = retyped(text, length, &loose_length);
	char *meaning = meaning_of(text, length), *again = meaning_of(loose, loose_length);

	/* In a pattern's brackets, a tab is not a space. */
	assert(!strcmp(meaning, again) || memchr(text, '"', length) || memchr(text, '\'', length));
	free(again);
	free(meaning);
	free(loose);
	return 0;
}
