// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "topology/scan.h"

bool span_is(struct span span, const char *word)
{
	return span_length(span) == strlen(word) && !strncasecmp(span.at, word, strlen(word));
}

static struct span take_while(struct span *text, int (*belongs)(int))
{
	const char *start = text->at;

	while (text->at < text->end && belongs((unsigned char)*text->at))
		text->at++;
	return (struct span){ start, text->at };
}

/* Text copied from a web page or a mail has no-break spaces. */
static size_t blank_length(struct span text)
{
	if (span_length(text) >= 2 && !memcmp(text.at, "\xc2\xa0", 2))
		return 2;
	return span_length(text) && isspace((unsigned char)*text.at);
}

bool scan_at_end(struct span *text)
{
	while (blank_length(*text))
		text->at += blank_length(*text);
	return text->at == text->end;
}

bool scan_char(struct span *text, char wanted)
{
	return scan_prefix(text, (char[]){ wanted, '\0' });
}

bool scan_prefix(struct span *text, const char *prefix)
{
	size_t length = strlen(prefix);

	if (scan_at_end(text) || span_length(*text) < length ||
	    strncasecmp(text->at, prefix, length) != 0)
		return false;
	text->at += length;
	return true;
}

bool scan_number(struct span *text, unsigned int base, u64 most, u64 *number)
{
	struct span rest = *text, digits;
	u64 value = 0;

	scan_at_end(&rest);
	if (base == 16)
		scan_prefix(&rest, "0x");
	digits = take_while(&rest, base == 16 ? isxdigit : isdigit);
	if (!span_length(digits))
		return false;
	for (; digits.at < digits.end; digits.at++) {
		int digit = tolower((unsigned char)*digits.at);

		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit - (isdigit(digit) ? '0' : 'a' - 10), &value))
			return false;
	}
	if (value > most)
		return false;
	*number = value;
	*text = rest;
	return true;
}

bool scan_quoted(struct span *text, struct span *inside)
{
	struct span rest = *text;
	const char *close;

	if (!scan_char(&rest, '"'))
		return false;
	close = memchr(rest.at, '"', span_length(rest));
	if (!close)
		return false;
	*inside = (struct span){ rest.at, close };
	text->at = close + 1;
	return true;
}

struct span scan_letters(struct span *text)
{
	scan_at_end(text);
	return take_while(text, isalpha);
}

struct span scan_word(struct span *text)
{
	const char *start;

	scan_at_end(text);
	start = text->at;
	while (span_length(*text) && !blank_length(*text))
		text->at++;
	return (struct span){ start, text->at };
}

static int is_in_line(int letter)
{
	return letter != '\n' && letter != '\r';
}

struct span scan_line(struct span *text)
{
	struct span line = take_while(text, is_in_line);

	if (text->at < text->end && *text->at == '\r')
		text->at++;
	if (text->at < text->end && *text->at == '\n')
		text->at++;
	return line;
}
