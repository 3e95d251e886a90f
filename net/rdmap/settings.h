/* SPDX-License-Identifier: GPL-2.0 */
/* The module's parameters. They can change at any time. */
#ifndef RDMAP_SETTINGS_H
#define RDMAP_SETTINGS_H

#include <linux/jiffies.h>

struct rdmap_settings {
	bool crc, markers, align, peer_to_peer;
	unsigned int mpa_revision;
	unsigned int handshake_timeout, receive_timeout;
};

extern struct rdmap_settings rdmap_settings;

static inline unsigned long rdmap_handshake_timeout(void)
{
	return READ_ONCE(rdmap_settings.handshake_timeout) * HZ;
}

static inline unsigned long rdmap_receive_timeout(void)
{
	return READ_ONCE(rdmap_settings.receive_timeout) * HZ;
}

#endif
