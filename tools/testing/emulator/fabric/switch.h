/* SPDX-License-Identifier: GPL-2.0 */
/* A switch. It forwards nothing until a subnet manager has set it up. */
#ifndef IBEMU_SWITCH_H
#define IBEMU_SWITCH_H

#include "fabric/port.h"

struct node *switch_create(const char *name, unsigned int port_count);

#endif
