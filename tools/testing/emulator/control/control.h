/* SPDX-License-Identifier: GPL-2.0 */
/* The control socket, and the commands that it takes. */
#ifndef IBEMU_CONTROL_H
#define IBEMU_CONTROL_H

#include <stdio.h>

/* Returns 0 or a negative errno. */
int control_listen(const char *path);

/* Runs one line, which it may change. The reply ends with `ok` or `error WORDS`. */
void command_run(char *line, FILE *reply);

#endif
