// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "fault.h"

static const struct {
	int fault;
	const char *words;
} meanings[] = {
	{ FAULT_LOCAL, "the sender of the Terminate had an error of its own" },
	{ FAULT_STAG, "the STag is not valid" },
	{ FAULT_BOUNDS, "the access goes beyond the region" },
	{ FAULT_RIGHTS, "the region does not allow this access" },
	{ FAULT_DOMAIN, "the STag belongs to another protection domain" },
	{ FAULT_WRAP, "the offset wraps around" },
	{ FAULT_INVALIDATE, "the STag cannot be invalidated" },
	{ FAULT_VERSION, "the RDMAP version is wrong" },
	{ FAULT_OPCODE, "unexpected opcode; atomics and immediate data need RFC 7306" },
	{ FAULT_MALFORMED, "a message is malformed, or an atomic's target is not 8-byte aligned" },
	{ FAULT(0x0208), "the whole adapter has failed" },
	{ FAULT(0x0209), "the STag could not be invalidated" },
	{ FAULT_DDP_SHORT, "DDP cannot make sense of a segment" },
	{ FAULT_TAGGED_STAG, "the STag to write to is not valid" },
	{ FAULT_TAGGED_BOUNDS, "the data goes beyond the region" },
	{ FAULT_TAGGED_DOMAIN, "the STag to write to belongs to another protection domain" },
	{ FAULT_TAGGED_WRAP, "the offset to write to wraps around" },
	{ FAULT_TAGGED_VERSION, "a tagged segment's DDP version is wrong" },
	{ FAULT_QUEUE, "the queue number is wrong" },
	{ FAULT_NO_BUFFER, "no receive is posted, or requests exceed the IRD" },
	{ FAULT_MSN, "a message is out of sequence" },
	{ FAULT_OFFSET, "a segment is out of sequence" },
	{ FAULT_TOO_LONG, "the message is longer than the receive buffer" },
	{ FAULT_UNTAGGED_VERSION, "an untagged segment's DDP version is wrong" },
	{ FAULT_LOST, "the TCP connection was lost" },
	{ FAULT_CRC, "a frame's CRC is wrong" },
	{ FAULT_FRAMING, "a frame's length or marker is wrong" },
	{ FAULT(0x2004), "the MPA request or reply is not valid" },
	{ FAULT(0x2005), "MPA had an error of its own" },
	{ FAULT_IRD, "the responder's ORD is more than the initiator's IRD can be" },
	{ FAULT_READY, "the ready signal is not one that both ends agreed on" },
};

static const char *meaning(int fault)
{
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (meanings[i].fault == fault)
			return meanings[i].words;
	return NULL;
}

const char *fault_words(int fault)
{
	return meaning(fault) ?: "no cause that the RFCs name";
}

/* On little-endian hosts, Linux's siw sends the layer and the type in each other's place. */
int fault_from_peer(u16 cause, bool in_handshake)
{
	int swapped = FAULT(FAULT_TYPE(cause) << 12 | FAULT_LAYER(cause) << 8 | FAULT_CODE(cause));
	int fault = FAULT(cause);

	if (meaning(fault) && (fault != FAULT_IRD || in_handshake))
		return fault;
	return meaning(swapped) ? swapped : fault;
}
