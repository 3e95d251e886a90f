// SPDX-License-Identifier: GPL-2.0
/* The memory of queues: rings that the card fills, and WQEs that it reads. */
#include <inttypes.h>

#include "infinihost/infinihost.h"

#define OWNER_BYTE (MLX_ENTRY_SIZE - 1)
#define CARD_OWNS 0x80

struct ih_buffer ih_make_buffer(struct infinihost *ih, u32 pd, u32 key, u64 start)
{
	return (struct ih_buffer) {
		.key = key,
		.pd = pd,
		.start = start,
		.privileged = ih_is_kernel_pd(ih, pd),
	};
}

static u8 *reach(struct infinihost *ih, const struct ih_buffer *buffer, u64 offset, u32 *length,
		 enum access access)
{
	u8 *memory = ih_reach(ih, buffer->pd, buffer->key, buffer->start + offset, length, access);

	if (!memory && buffer->privileged)
		ih_violation(ih, "queue-key", "key %#x does not let PD %u %s a queue at %#" PRIx64,
			     buffer->key, buffer->pd,
			     access == ACCESS_LOCAL_READ ? "read" : "write",
			     buffer->start + offset);
	return memory;
}

bool ih_buffer_read(struct infinihost *ih, const struct ih_buffer *buffer, u64 offset, u8 *data,
		    u32 length)
{
	for (u32 done = 0, piece; done < length; done += piece) {
		const u8 *memory;

		piece = length - done;
		memory = reach(ih, buffer, offset + done, &piece, ACCESS_LOCAL_READ);
		if (!memory)
			return false;
		memcpy(data + done, memory, piece);
	}
	return true;
}

/* A ring is aligned to its entries, so none leaves its page. */
static u8 *vacant_entry(struct infinihost *ih, const struct ih_ring *ring, u32 index)
{
	u64 offset = (u64)(index & (ring->entries - 1)) * MLX_ENTRY_SIZE;
	u32 length = MLX_ENTRY_SIZE;
	u8 *entry = reach(ih, &ring->buffer, offset, &length, ACCESS_LOCAL_WRITE);

	if (!entry || entry[OWNER_BYTE] & CARD_OWNS || !ring->buffer.privileged)
		return entry;
	ih_violation(ih, "entry-owner", "entry %#x of the ring with key %#x is still software's",
		     index & (ring->entries - 1), ring->buffer.key);
	return NULL;
}

enum mlx_status ih_check_ring(struct mlx_command *command, const struct ih_ring *ring)
{
	if (ring->buffer.start % MLX_ENTRY_SIZE)
		return refuse(command, MLX_BAD_PARAMETER, "bad-context", "the ring is misaligned");
	for (u32 i = 0; ring->buffer.privileged && i < ring->entries; i++)
		if (!vacant_entry(ih_of_command(command), ring, i))
			return MLX_BAD_PARAMETER;
	return MLX_OK;
}

bool ih_ring_publish(struct infinihost *ih, const struct ih_ring *ring, u32 index, const u8 *entry)
{
	u8 *slot = vacant_entry(ih, ring, index);

	if (!slot)
		return false;
	memcpy(slot, entry, OWNER_BYTE);
	/* The guest polls this byte from another processor. */
	__atomic_store_n(slot + OWNER_BYTE, 0, __ATOMIC_RELEASE);
	return true;
}

struct ih_descriptor ih_read_link(const u8 *wqe)
{
	return (struct ih_descriptor) {
		.address = get_field(wqe, NEXT_ADDRESS) * WQE_ALIGNMENT,
		.opcode = get_field(wqe, NEXT_OPCODE),
		.units = get_field(wqe, NEXT_UNITS),
		.fence = get_field(wqe, NEXT_FENCE),
		.has_doorbell = get_field(wqe, NEXT_HAS_DOORBELL),
	};
}

u32 ih_slot_address(const struct ih_shape *shape, u32 counter)
{
	return shape->first + (counter & (shape->entries - 1)) * shape->stride;
}
