// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>
#include <linux/unaligned.h>

#include "message.h"

#define TERMINATE_HAS_LENGTH	0x8000
#define TERMINATE_HAS_DDP	0x4000
#define TERMINATE_HAS_READ	0x2000

static_assert(sizeof(struct rdmap_read) == 28);
static_assert(sizeof(struct rdmap_atomic) == 52);
static_assert(sizeof(struct rdmap_atomic_response) == 12);
static_assert(sizeof(struct rdmap_immediate) == 8);

const struct rdmap_kind rdmap_kinds[RDMAP_OPCODES] = {
	[RDMAP_WRITE] = { .tagged = true },
	[RDMAP_READ] = { .queue = RDMAP_QUEUE_REQUEST, .size = sizeof(struct rdmap_read) },
	[RDMAP_READ_RESPONSE] = { .tagged = true },
	[RDMAP_SEND] = {},
	[RDMAP_SEND_INVALIDATE] = { .invalidates = true },
	[RDMAP_SEND_SOLICITED] = { .solicited = true },
	[RDMAP_SEND_SOLICITED_INVALIDATE] = { .solicited = true, .invalidates = true },
	[RDMAP_TERMINATE] = { .queue = RDMAP_QUEUE_TERMINATE },
	[RDMAP_IMMEDIATE] = { .size = sizeof(struct rdmap_immediate) },
	[RDMAP_IMMEDIATE_SOLICITED] = { .solicited = true, .size = sizeof(struct rdmap_immediate) },
	[RDMAP_ATOMIC] = { .queue = RDMAP_QUEUE_REQUEST, .size = sizeof(struct rdmap_atomic) },
	[RDMAP_ATOMIC_RESPONSE] = { .queue = RDMAP_QUEUE_ATOMIC_RESPONSE,
				    .size = sizeof(struct rdmap_atomic_response) },
};

int rdmap_segment_check(const struct ddp_unit *segment, bool last)
{
	enum rdmap_opcode opcode = rdmap_opcode(segment);
	const struct rdmap_kind *kind;

	if (segment->ulp_control >> 6 != 1)
		return FAULT_VERSION;
	if (opcode >= RDMAP_OPCODES)
		return FAULT_OPCODE;
	kind = &rdmap_kinds[opcode];
	if (kind->tagged != segment->tagged)
		return FAULT_OPCODE;
	if (!kind->tagged && kind->queue != segment->queue)
		return FAULT_QUEUE;
	/* These are shorter than the smallest segment that MPA allows, so none is split. */
	if (kind->size && (segment->length != kind->size || segment->offset || !last))
		return FAULT_MALFORMED;
	if (opcode == RDMAP_TERMINATE && segment->length < RDMAP_TERMINATE_MIN)
		return FAULT_MALFORMED;
	return 0;
}

u64 rdmap_atomic_apply(const struct rdmap_atomic *atomic, u64 value)
{
	u64 data = be64_to_cpu(atomic->data), mask = be64_to_cpu(atomic->mask);

	/* With each field's top bit left out of the sum, no carry can leave a field. */
	if (rdmap_atomic_operation(atomic) == RDMAP_FETCH_ADD)
		return ((value & ~mask) + (data & ~mask)) ^ ((value ^ data) & mask);

	if ((value ^ be64_to_cpu(atomic->compare)) & be64_to_cpu(atomic->compare_mask))
		return value;
	return (value & ~mask) | (data & mask);
}

u32 rdmap_terminate_encode(u8 *out, int fault, const struct rdmap_culprit *culprit)
{
	u32 len = RDMAP_TERMINATE_MIN;
	u16 contents = 0;

	if (culprit && culprit->header_len) {
		contents = TERMINATE_HAS_LENGTH | TERMINATE_HAS_DDP;
		put_unaligned_be16(culprit->ulpdu_len, out + len);
		len += sizeof(__be16);
		memcpy(out + len, culprit->header, culprit->header_len);
		len += culprit->header_len;
		if (culprit->read) {
			contents |= TERMINATE_HAS_READ;
			memcpy(out + len, culprit->read, sizeof(*culprit->read));
			len += sizeof(*culprit->read);
		}
	}
	put_unaligned_be32((u32)FAULT_CAUSE(fault) << 16 | contents, out);
	return len;
}
