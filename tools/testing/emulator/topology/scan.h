/* SPDX-License-Identifier: GPL-2.0 */
/* Takes tokens off a piece of text that has no terminator. Each call first skips blanks. */
#ifndef IBEMU_SCAN_H
#define IBEMU_SCAN_H

#include "core/base.h"

struct span {
	const char *at;
	const char *end;
};

static inline size_t span_length(struct span span)
{
	return span.end - span.at;
}

/* Whatever the case. */
bool span_is(struct span span, const char *word);

bool scan_at_end(struct span *text);
/* Those that return bool take nothing when they fail. */
bool scan_char(struct span *text, char wanted);
bool scan_prefix(struct span *text, const char *prefix);
/* In base 10, or in 16 with or without 0x. Fails if it exceeds @most. */
bool scan_number(struct span *text, unsigned int base, u64 most, u64 *number);
bool scan_quoted(struct span *text, struct span *inside);
/* These two may return an empty span. */
struct span scan_letters(struct span *text);
struct span scan_word(struct span *text);

/* Skips no blanks. A line ends with LF, CR LF, CR or the text. */
struct span scan_line(struct span *text);

#endif
