/* SPDX-License-Identifier: GPL-2.0 */
/* The commands that tell of the whole fabric. They take no argument and never fail. */
#ifndef IBEMU_REPORT_H
#define IBEMU_REPORT_H

#include <stdbool.h>
#include <stdio.h>

bool report_ports(char **argument, FILE *reply);
bool report_cables(char **argument, FILE *reply);
bool report_inactive(char **argument, FILE *reply);
bool report_usage(char **argument, FILE *reply);

#endif
