/* SPDX-License-Identifier: GPL-2.0 */
/* An adapter with no guest behind it. It answers management packets, and drops all others. */
#ifndef IBEMU_IDLE_ADAPTER_H
#define IBEMU_IDLE_ADAPTER_H

#include "fabric/port.h"

struct node *idle_adapter_create(const char *name, unsigned int port_count);

#endif
