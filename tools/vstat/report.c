// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "vstat.h"

static bool json;
static bool first;	/* nothing is in the innermost JSON object or array yet */
static int depth;	/* of lists: a tab for an adapter, two for a port */

static void put_string(const char *text)
{
	if (json)
		putchar('"');
	while (*text) {
		wchar_t wide;
		size_t length = mbrtowc(&wide, text, strlen(text), &(mbstate_t){ 0 });

		/* Other hosts choose some of these strings. */
		if (length >= (size_t)-2 || !iswprint(wide)) {
			putchar('?');
			text++;
			continue;
		}
		if (json && strchr("\"\\", *text))
			putchar('\\');
		fwrite(text, 1, length, stdout);
		text += length;
	}
	if (json)
		putchar('"');
}

static void begin_value(const char *key)
{
	if (!json)
		printf("%.*s", depth, "\t\t");
	else if (!first)
		putchar(',');
	first = false;
	if (key) {
		put_string(key);
		putchar(json ? ':' : '=');
	}
}

static void end_value(void)
{
	if (!json)
		putchar('\n');
}

static void open_bracket(const char *key, char bracket)
{
	if (!json)
		return;
	begin_value(key);
	putchar(bracket);
	first = true;
}

static void close_bracket(char bracket)
{
	if (json)
		putchar(bracket);
	first = false;
}

void report_begin(bool as_json)
{
	json = as_json;
	first = true;
	open_bracket(NULL, '{');
}

void report_end(void)
{
	close_bracket('}');
	putchar('\n');
}

void report_begin_list(const char *key)
{
	open_bracket(key, '[');
	depth++;
}

void report_end_list(void)
{
	close_bracket(']');
	depth--;
}

void report_begin_group(const char *key)
{
	if (!json && !key)
		putchar('\n');
	open_bracket(key, '{');
}

void report_end_group(void)
{
	close_bracket('}');
}

void report_text(const char *key, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	begin_value(key);
	put_string(text);
	end_value();
}

void report_number(const char *key, uint64_t value)
{
	begin_value(key);
	printf("%" PRIu64, value);
	end_value();
}

void report_hex(const char *key, uint64_t value, int digits)
{
	if (json)
		report_number(key, value);
	else
		report_text(key, "0x%0*" PRIx64, digits, value);
}

void report_flag(const char *key, bool value)
{
	begin_value(key);
	fputs(value ? "true" : "false", stdout);
	end_value();
}

void report_guid(const char *key, __be64 guid)
{
	uint64_t bits = be64toh(guid);

	report_text(key, "%04x:%04x:%04x:%04x", (uint16_t)(bits >> 48), (uint16_t)(bits >> 32),
		    (uint16_t)(bits >> 16), (uint16_t)bits);
}
