/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Why a stream ends. The low 16 bits are the layer, type and code of a Terminate
 * message. A fault is positive, so one int can hold it, 0 or a negative errno.
 */
#ifndef RDMAP_FAULT_H
#define RDMAP_FAULT_H

#include <linux/types.h>

#define FAULT(cause)		(0x10000 | (cause))
#define FAULT_CAUSE(fault)	((fault) & 0xffff)
#define FAULT_LAYER(fault)	((fault) >> 12 & 0xf)
#define FAULT_TYPE(fault)	((fault) >> 8 & 0xf)
#define FAULT_CODE(fault)	((fault) & 0xff)

enum {
	FAULT_LOCAL		= FAULT(0x0000),

	FAULT_STAG		= FAULT(0x0100),
	FAULT_BOUNDS		= FAULT(0x0101),
	FAULT_RIGHTS		= FAULT(0x0102),
	FAULT_DOMAIN		= FAULT(0x0103),
	FAULT_WRAP		= FAULT(0x0104),
	FAULT_INVALIDATE	= FAULT(0x0109),

	FAULT_VERSION		= FAULT(0x0205),
	FAULT_OPCODE		= FAULT(0x0206),
	FAULT_MALFORMED		= FAULT(0x0207),

	FAULT_DDP_SHORT		= FAULT(0x1000),

	FAULT_TAGGED_STAG	= FAULT(0x1100),
	FAULT_TAGGED_BOUNDS	= FAULT(0x1101),
	FAULT_TAGGED_DOMAIN	= FAULT(0x1102),
	FAULT_TAGGED_WRAP	= FAULT(0x1103),
	FAULT_TAGGED_VERSION	= FAULT(0x1104),

	FAULT_QUEUE		= FAULT(0x1201),
	FAULT_NO_BUFFER		= FAULT(0x1202),
	FAULT_MSN		= FAULT(0x1203),
	FAULT_OFFSET		= FAULT(0x1204),
	FAULT_TOO_LONG		= FAULT(0x1205),
	FAULT_UNTAGGED_VERSION	= FAULT(0x1206),

	FAULT_LOST		= FAULT(0x2001),
	FAULT_CRC		= FAULT(0x2002),
	FAULT_FRAMING		= FAULT(0x2003),
	FAULT_IRD		= FAULT(0x2006),
	FAULT_READY		= FAULT(0x2007),
};

/* Whether the fault is about memory that was not given. */
static inline bool fault_is_protection(int fault)
{
	return FAULT_LAYER(fault) <= 1 && FAULT_TYPE(fault) == 1;
}

const char *fault_words(int fault);
/* What a received Terminate means. @in_handshake: this end has sent no frame yet. */
int fault_from_peer(u16 cause, bool in_handshake);

#endif
