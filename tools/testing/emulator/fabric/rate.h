/* SPDX-License-Identifier: GPL-2.0 */
/* The width and speed of links. They are reported and negotiated, and delay no packet. */
#ifndef IBEMU_RATE_H
#define IBEMU_RATE_H

#include "core/base.h"

struct port;

/* Both go from worst to best. */
enum link_width {
	WIDTH_1X,
	WIDTH_2X,
	WIDTH_4X,
	WIDTH_8X,
	WIDTH_12X,
	LINK_WIDTHS
};

enum link_speed {
	SPEED_SDR,
	SPEED_DDR,
	SPEED_QDR,
	SPEED_FDR10,
	SPEED_FDR,
	SPEED_EDR,
	SPEED_HDR,
	SPEED_NDR,
	SPEED_XDR,
	LINK_SPEEDS
};

struct link_rate {
	enum link_width width;
	enum link_speed speed;
};

#define RATE_DEFAULT ((struct link_rate){ WIDTH_4X, SPEED_QDR })

/* As ibnetdiscover writes them: 4x and QDR. */
static inline const char *width_name(enum link_width width)
{
	static const char * const names[LINK_WIDTHS] = { "1x", "2x", "4x", "8x", "12x" };

	return names[width];
}

static inline const char *speed_name(enum link_speed speed)
{
	static const char * const names[LINK_SPEEDS] = {
		"SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR",
	};

	return names[speed];
}

/* Gives both ends of a cable the best rate that both have enabled. False if there is none. */
bool rate_negotiate(struct port *port);

/* The bits of CapabilityMask that announce the rates of @manager, or of its switch. */
u32 rate_capabilities(const struct port *manager);

/* The fields of PortInfo that concern rates. What is enabled counts from the next training. */
void rate_get(const struct port *port, u8 *port_info);
void rate_set(struct port *port, const u8 *port_info);

#endif
