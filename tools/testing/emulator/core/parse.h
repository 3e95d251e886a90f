/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a command's words. What takes @reply writes the `error` line there when it fails. */
#ifndef IBEMU_PARSE_H
#define IBEMU_PARSE_H

#include "core/node.h"

/* Returns false. */
bool complain(FILE *reply, const char *format, ...) PRINTF_LIKE(2, 3);
bool is(const char *word, const char *keyword);
bool parse_number(const char *word, u64 *number);
struct node *parse_node(const char *name, FILE *reply);
struct node *parse_card(const char *name, FILE *reply);

/* The command `fault`. A NULL follows its last argument. */
bool set_fault(char **argument, FILE *reply);

#endif
