// SPDX-License-Identifier: GPL-2.0
#include "fabric/mad.h"

/* PortInfo, by byte offset. Where two names are joined, the first is in the upper bits. */
enum {
	WIDTH_ENABLED = 29,
	WIDTH_SUPPORTED = 30,
	WIDTH_ACTIVE = 31,
	SPEED_SUPPORTED_STATE = 32,
	SPEED_ACTIVE_ENABLED = 35,
	XDR_FIELDS = 56,
	CAPABILITIES_2 = 60,
	EXTENDED_ACTIVE_SUPPORTED = 62,
	EXTENDED_ENABLED = 63,
};

/* Mellanox's ExtendedPortInfo, which alone knows FDR10 */
enum {
	FDR10_SUPPORTED = 7,
	FDR10_ENABLED = 11,
	FDR10_ACTIVE = 15,
};

#define EXTENDED_MASK 0x1f
#define EXTENDED_NONE 30
#define XDR_ACTIVE 0x20
#define XDR_SUPPORTED 0x08
#define XDR_ENABLED 0x01

#define CAP_EXTENDED_SPEEDS BIT(14)
#define CAP_SECOND_MASK BIT(15)
#define CAP2_2X BIT(4)
#define CAP2_HDR BIT(5)
#define CAP2_NDR BIT(10)
#define CAP2_XDR (BIT(11) | BIT(12))

/*
 * A set of widths or speeds has BIT(value) for each. These tables give each
 * value's bit in a field of the attribute, or 0 where the field cannot name it.
 */
#define CODES LINK_SPEEDS
static const u8 width_codes[CODES] = {
	[WIDTH_1X] = 1, [WIDTH_4X] = 2, [WIDTH_8X] = 4, [WIDTH_12X] = 8, [WIDTH_2X] = 16,
};

static const u8 basic_codes[CODES] = { [SPEED_SDR] = 1, [SPEED_DDR] = 2, [SPEED_QDR] = 4 };
static const u8 fdr10_codes[CODES] = { [SPEED_FDR10] = 1 };
static const u8 extended_codes[CODES] = {
	[SPEED_FDR] = 1, [SPEED_EDR] = 2, [SPEED_HDR] = 4, [SPEED_NDR] = 8,
	[SPEED_XDR] = 8,	/* it shows here as NDR, and is enabled with that */
};

static u8 encode(const u8 *codes, u32 set)
{
	u8 field = 0;

	for (int i = 0; i < CODES; i++)
		if (set & BIT(i))
			field |= codes[i];
	return field;
}

/* Of the values that the field can name, leaves out of *disabled just those that it does. */
static void enable_only(const u8 *codes, u8 field, u32 *disabled)
{
	for (int i = 0; i < CODES; i++) {
		if (codes[i] & field)
			*disabled &= ~BIT(i);
		else if (codes[i])
			*disabled |= BIT(i);
	}
}

/* A port falls back to any lesser value but @rare, which few ports have. */
static u32 up_to(unsigned int best, unsigned int rare)
{
	return BIT(best) | ((BIT(best) - 1) & ~BIT(rare));
}

static u32 widths(const struct port *port)
{
	return up_to(port->best_rate.width, WIDTH_2X);
}

static u32 speeds(const struct port *port)
{
	return up_to(port->best_rate.speed, SPEED_FDR10);
}

static u32 enabled_widths(const struct port *port)
{
	return widths(port) & ~port->set.disabled_widths;
}

static u32 enabled_speeds(const struct port *port)
{
	return speeds(port) & ~port->set.disabled_speeds;
}

static unsigned int best_of(u32 set)
{
	return 31 - __builtin_clz(set);
}

bool rate_negotiate(struct port *port)
{
	u32 width = enabled_widths(port) & enabled_widths(port->peer);
	u32 speed = enabled_speeds(port) & enabled_speeds(port->peer);

	if (!width || !speed)
		return false;
	port->rate = (struct link_rate){ best_of(width), best_of(speed) };
	port->peer->rate = port->rate;
	return true;
}

/* Port 0 of a switch speaks for all of its ports. */
static void spoken_for(const struct port *manager, u32 *all_widths, u32 *all_speeds)
{
	unsigned int last = manager->number ?: manager->node->port_count;

	*all_widths = 0;
	*all_speeds = 0;
	for (unsigned int number = manager->number; number <= last; number++) {
		*all_widths |= widths(&manager->node->ports[number]);
		*all_speeds |= speeds(&manager->node->ports[number]);
	}
}

static u16 second_capabilities(const struct port *manager)
{
	u32 width, speed;

	spoken_for(manager, &width, &speed);
	return (width & BIT(WIDTH_2X) ? CAP2_2X : 0) | (speed & BIT(SPEED_HDR) ? CAP2_HDR : 0) |
	       (speed & BIT(SPEED_NDR) ? CAP2_NDR : 0) | (speed & BIT(SPEED_XDR) ? CAP2_XDR : 0);
}

u32 rate_capabilities(const struct port *manager)
{
	u32 width, speed;

	spoken_for(manager, &width, &speed);
	return (encode(extended_codes, speed) ? CAP_EXTENDED_SPEEDS : 0) |
	       (second_capabilities(manager) ? CAP_SECOND_MASK : 0);
}

void rate_get(const struct port *port, u8 *out)
{
	u8 extended = encode(extended_codes, speeds(port));

	out[WIDTH_ENABLED] = encode(width_codes, enabled_widths(port));
	out[WIDTH_SUPPORTED] = encode(width_codes, widths(port));
	out[WIDTH_ACTIVE] = width_codes[port->rate.width];
	out[SPEED_SUPPORTED_STATE] |= encode(basic_codes, speeds(port)) << 4;
	/* A faster link shows here as QDR. */
	out[SPEED_ACTIVE_ENABLED] = basic_codes[MIN(port->rate.speed, SPEED_QDR)] << 4 |
				    encode(basic_codes, enabled_speeds(port));
	out[EXTENDED_ACTIVE_SUPPORTED] = extended_codes[port->rate.speed] << 4 | extended;
	if (extended)
		out[EXTENDED_ENABLED] = encode(extended_codes, enabled_speeds(port)) ?:
					EXTENDED_NONE;
	out[XDR_FIELDS] = (port->rate.speed == SPEED_XDR ? XDR_ACTIVE : 0) |
			  (speeds(port) & BIT(SPEED_XDR) ? XDR_SUPPORTED : 0) |
			  (enabled_speeds(port) & BIT(SPEED_XDR) ? XDR_ENABLED : 0);
	if (!port->number || port->node->type != NODE_SWITCH)
		put_be16(out + CAPABILITIES_2, second_capabilities(port));
}

/* A field that names nothing that the port supports, as 0 does, changes nothing. */
void rate_set(struct port *port, const u8 *in)
{
	u8 basic = in[SPEED_ACTIVE_ENABLED] & 0xf, extended = in[EXTENDED_ENABLED] & EXTENDED_MASK;

	if (in[WIDTH_ENABLED] & encode(width_codes, widths(port)))
		enable_only(width_codes, in[WIDTH_ENABLED], &port->set.disabled_widths);
	if (basic & encode(basic_codes, speeds(port)))
		enable_only(basic_codes, basic, &port->set.disabled_speeds);
	if (extended == EXTENDED_NONE)
		enable_only(extended_codes, 0, &port->set.disabled_speeds);
	else if (extended & encode(extended_codes, speeds(port)))
		enable_only(extended_codes, extended, &port->set.disabled_speeds);
}

u16 fdr10_serve(const struct mad_call *call)
{
	struct port *port = mad_port(call, call->modifier & 0xff);

	if (!port)
		return MAD_BAD_VALUE;
	if (call->set)
		enable_only(fdr10_codes, call->in[FDR10_ENABLED], &port->set.disabled_speeds);
	call->out[FDR10_SUPPORTED] = encode(fdr10_codes, speeds(port));
	call->out[FDR10_ENABLED] = encode(fdr10_codes, enabled_speeds(port));
	call->out[FDR10_ACTIVE] = fdr10_codes[port->rate.speed];
	return MAD_OK;
}
