/* SPDX-License-Identifier: GPL-2.0 */
/* The management of an end port that has no driver behind it. */
#ifndef IBEMU_END_PORT_H
#define IBEMU_END_PORT_H

#include "fabric/packet.h"

/* Answers @packet if it is a request to the agents of @port. */
void end_port_receive_mad(struct port *port, const struct packet *packet);
/* For node_ops. */
void end_port_send_trap(struct port *port, const u8 *mad);

#endif
