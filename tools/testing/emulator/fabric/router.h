/* SPDX-License-Identifier: GPL-2.0 */
/* A router. Each of its ports is an end port of one subnet, known by its prefix. */
#ifndef IBEMU_ROUTER_H
#define IBEMU_ROUTER_H

#include "fabric/port.h"

struct node *router_create(const char *name, unsigned int port_count);

#endif
