// SPDX-License-Identifier: GPL-2.0
/* Translation entries (MTT), the rings that they map, and doorbell records. */
#include <inttypes.h>

#include "connectx/connectx.h"

#define MTT_PRESENT 1ULL
#define MTT_FLAGS 7ULL
#define OWNER_BYTE (MLX_ENTRY_SIZE - 1)
#define OWNER_BIT 0x80

enum {
	BUFFER_LOG_PAGES = FIELD(0, 28, 24),
	BUFFER_MTT_HIGH = FIELD(0, 7, 0),
	BUFFER_MTT_LOW = WORD(4),
};

u8 *cx_mtt_at(struct connectx *card, u64 offset)
{
	u64 index = offset / CX_MTT_SIZE;
	u8 *entry;

	if (offset % CX_MTT_SIZE || index < BIT(cx_limits[KIND_MTT].log_reserved)) {
		cx_violation(card, "mtt-address", "%#" PRIx64 " is misaligned or reserved", offset);
		return NULL;
	}
	entry = icm_at(&card->mlx.icm, card->profile.mtt_base + offset, CX_MTT_SIZE);
	if (!entry)
		cx_violation(card, "icm-unmapped", "MTT %#" PRIx64 " has no memory", index);
	return entry;
}

u8 *cx_buffer_at(struct connectx *card, const struct cx_buffer *buffer, u64 offset, u32 length,
		 bool writing)
{
	u64 page_mask = (1ULL << buffer->page_shift) - 1;
	u64 position = buffer->start + offset;
	u64 mtt = buffer->mtt + (position >> buffer->page_shift) * CX_MTT_SIZE;
	const u8 *entry = cx_mtt_at(card, mtt);
	u64 page;

	if (!entry)
		return NULL;
	page = get_be64(entry);
	if (buffer->line)
		page = tpt_page(&card->mlx, buffer->line, position >> buffer->page_shift, page);
	if (!(page & MTT_PRESENT) || page & page_mask & ~MTT_FLAGS) {
		cx_violation(card, page & MTT_PRESENT ? "mtt-misaligned" : "mtt-not-present",
			     "MTT %#" PRIx64 " holds %#" PRIx64 " for a page of 2^%u bytes",
			     mtt / CX_MTT_SIZE, page, buffer->page_shift);
		return NULL;
	}
	return pci_dma(&card->mlx.pci, (page & ~page_mask) | (position & page_mask), length,
		       writing);
}

struct cx_buffer cx_read_buffer(const u8 *description)
{
	return (struct cx_buffer) {
		.mtt = (u64)get_field(description, BUFFER_MTT_HIGH) << 32 |
		       get_field(description, BUFFER_MTT_LOW),
		.page_shift = ICM_PAGE_SHIFT + get_field(description, BUFFER_LOG_PAGES),
	};
}

u8 *cx_ring_at(struct connectx *card, const struct cx_ring *ring, u32 index, bool writing)
{
	u64 offset = (u64)(index & (ring->entries - 1)) * ring->stride;

	return cx_buffer_at(card, &ring->buffer, offset, ring->stride, writing);
}

bool cx_ring_is_mapped(struct connectx *card, const struct cx_ring *ring)
{
	for (u32 i = 0; i < ring->entries; i += ICM_PAGE_SIZE / ring->stride)
		if (!cx_ring_at(card, ring, i, false))
			return false;
	return true;
}

/* An entry is software's when its owner bit equals the parity of the lap. */
static u8 lap_parity(const struct cx_ring *ring, u32 index)
{
	return index & ring->entries ? OWNER_BIT : 0;
}

bool cx_ring_take(struct connectx *card, const struct cx_ring *ring, u32 index)
{
	for (u32 i = 0; i < ring->entries; i++) {
		u8 *entry = cx_ring_at(card, ring, index + i, true);

		if (!entry)
			return false;
		entry[ring->stride - 1] = lap_parity(ring, index + i) ^ OWNER_BIT;
	}
	return true;
}

bool cx_ring_publish(struct connectx *card, const struct cx_ring *ring, u32 index, const u8 *entry)
{
	u8 *slot = cx_ring_at(card, ring, index, true);

	if (!slot)
		return false;
	memset(slot, 0, ring->stride - MLX_ENTRY_SIZE);
	slot += ring->stride - MLX_ENTRY_SIZE;
	memcpy(slot, entry, OWNER_BYTE);
	/* The guest polls this byte from another processor. */
	__atomic_store_n(slot + OWNER_BYTE, entry[OWNER_BYTE] | lap_parity(ring, index),
			 __ATOMIC_RELEASE);
	return true;
}

enum mlx_status cx_check_record(struct mlx_command *command, u64 address, u32 size)
{
	if (!address)
		return refuse(command, MLX_BAD_PARAMETER, "doorbell-record", "the queue has none");
	/* A process chooses where in its page a record lies, so this is no violation. */
	if (address % size)
		return MLX_BAD_PARAMETER;
	return pci_dma(command->hcr->pci, address, size, false) ? MLX_OK : MLX_BAD_PARAMETER;
}

bool cx_read_record(struct connectx *card, u64 address, u32 *value)
{
	const u32 *record = pci_dma(&card->mlx.pci, address, sizeof(*record), false);

	if (record)
		*value = be32toh(__atomic_load_n(record, __ATOMIC_ACQUIRE));
	return record;
}
