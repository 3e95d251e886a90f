/* SPDX-License-Identifier: GPL-2.0 */
/* A pcap file of every packet, as its first sender in each subnet sent it. */
#ifndef IBEMU_CAPTURE_H
#define IBEMU_CAPTURE_H

#include "fabric/packet.h"

/*
 * With a @member, only the packets of that port's subnet are written. A new
 * capture ends an earlier one with the same @member, and capture_stop() ends
 * them all. Both return 0 or a negative errno.
 */
int capture_start(const char *path, const struct port *member);
int capture_stop(void);

void capture_packet(struct port *sender, const struct packet *packet);

#endif
