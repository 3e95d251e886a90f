// SPDX-License-Identifier: GPL-2.0
/*
 * The two CRCs of a packet (volume 1, section 7.8). Both start from all ones,
 * take each byte from its lowest bit, and are sent inverted, low byte first.
 */
#include "fabric/packet.h"

/* 0x04c11db7 and 0x100b, with their bits reversed */
#define ICRC_POLYNOMIAL 0xedb88320
#define VCRC_POLYNOMIAL 0xd008

static u32 icrc_table[256];
static u32 vcrc_table[256];

static u32 divide_byte(u32 remainder, u32 polynomial)
{
	for (int bit = 0; bit < 8; bit++)
		remainder = remainder >> 1 ^ (remainder & 1 ? polynomial : 0);
	return remainder;
}

static void __attribute__((__constructor__)) fill_tables(void)
{
	for (u32 byte = 0; byte < 256; byte++) {
		icrc_table[byte] = divide_byte(byte, ICRC_POLYNOMIAL);
		vcrc_table[byte] = divide_byte(byte, VCRC_POLYNOMIAL);
	}
}

static u32 crc_add(const u32 *table, u32 crc, const u8 *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
	return crc;
}

/* What a switch or router may change on the way counts as all ones. */
static u32 invariant_crc(const u8 *wire, size_t length)
{
	u8 headers[LRH_SIZE + GRH_SIZE + BTH_SIZE];
	bool global = wire[1] & 1;
	size_t size = sizeof(headers) - (global ? 0 : GRH_SIZE);
	u8 *grh = headers + LRH_SIZE;
	u32 crc;

	memcpy(headers, wire, size);
	if (global) {
		memset(headers, 0xff, LRH_SIZE);
		put_be32(grh, get_be32(grh) | 0x0fffffff);	/* class and flow label */
		grh[7] = 0xff;					/* hop limit */
	} else {
		headers[0] |= 0xf0;				/* virtual lane */
	}
	headers[size - BTH_SIZE + 4] = 0xff;			/* reserved */

	crc = crc_add(icrc_table, UINT32_MAX, headers, size);
	return ~crc_add(icrc_table, crc, wire + size, length - size);
}

void packet_seal(u8 *wire, size_t length)
{
	size_t vcrc_at = length - VCRC_SIZE;
	size_t icrc_at = vcrc_at - ICRC_SIZE;
	u32 icrc = htole32(invariant_crc(wire, icrc_at));
	u16 vcrc;

	memcpy(wire + icrc_at, &icrc, ICRC_SIZE);
	vcrc = htole16(~crc_add(vcrc_table, UINT16_MAX, wire, vcrc_at));
	memcpy(wire + vcrc_at, &vcrc, VCRC_SIZE);
}

bool packet_is_intact(const u8 *wire, size_t length)
{
	size_t vcrc_at = length - VCRC_SIZE;
	u16 vcrc = htole16(~crc_add(vcrc_table, UINT16_MAX, wire, vcrc_at));

	return !memcmp(wire + vcrc_at, &vcrc, VCRC_SIZE);
}
