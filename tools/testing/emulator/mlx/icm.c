// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>

#include "mlx/icm.h"

#define CHUNK_SIZE 16
#define BYTES_PER_AUXILIARY_PAGE (64U << 20)

struct icm_page {
	u64 bus_address;
	u32 holds;
};

/* One entry in the mailbox of a MAP command. */
struct chunk {
	u64 icm_address;
	u64 bus_address;
	u64 pages;
};

static struct icm_page *find_page(const struct icm *icm, u64 address)
{
	return table_get(&icm->pages, address >> ICM_PAGE_SHIFT);
}

static struct chunk read_chunk(const struct mlx_command *command, size_t index)
{
	const u8 *entry = command->input + index * CHUNK_SIZE;
	u64 word = get_be64(entry + 8);

	return (struct chunk) {
		.icm_address = get_be64(entry),
		.bus_address = word - word % ICM_PAGE_SIZE,
		.pages = 1ULL << (word & 0x1f),
	};
}

/* Checks the chunks of a MAP command, and adds up their pages in @total. */
static enum mlx_status count_chunks(struct icm *icm, struct mlx_command *command, u64 *total)
{
	u64 pages = 0;

	if (!command->modifier || command->modifier > MAILBOX_SIZE / CHUNK_SIZE)
		return refuse(command, MLX_BAD_PARAMETER, "icm-chunk",
			      "a mailbox cannot hold %u chunks", command->modifier);
	command->input_size = command->modifier * CHUNK_SIZE;

	for (u32 i = 0; i < command->modifier; i++) {
		struct chunk chunk = read_chunk(command, i);
		u64 size = chunk.pages << ICM_PAGE_SHIFT;

		if (chunk.bus_address % size)
			return refuse(command, MLX_BAD_PARAMETER, "icm-chunk",
				      "%#" PRIx64 " is not aligned to its size, %#" PRIx64,
				      chunk.bus_address, size);
		if (!pci_dma(icm->pci, chunk.bus_address, size, true))
			return MLX_BAD_PARAMETER;
		pages += chunk.pages;
	}
	*total += pages;
	return MLX_OK;
}

enum mlx_status icm_map_firmware(struct icm *icm, struct mlx_command *command)
{
	return count_chunks(icm, command, &icm->firmware_pages);
}

enum mlx_status icm_unmap_firmware(struct icm *icm, struct mlx_command *command)
{
	if (icm->auxiliary_pages)
		return refuse(command, MLX_BAD_SYSTEM_STATE, "command-order",
			      "UNMAP_ICM_AUX must come first");
	icm_reset(icm);
	command->hcr->phase = PHASE_BOOT;
	return MLX_OK;
}

static u64 auxiliary_pages_needed(const struct icm *icm)
{
	return howmany(icm->size, BYTES_PER_AUXILIARY_PAGE);
}

enum mlx_status icm_set_size(struct icm *icm, struct mlx_command *command)
{
	if (!command->parameter || command->parameter > ICM_MAX_SIZE)
		return refuse(command, MLX_EXCEEDS_LIMIT, "icm-size",
			      "%#" PRIx64 " bytes are out of range", command->parameter);
	icm->size = command->parameter;
	command->result = auxiliary_pages_needed(icm);
	return MLX_OK;
}

enum mlx_status icm_map_auxiliary(struct icm *icm, struct mlx_command *command)
{
	if (!icm->size)
		return refuse(command, MLX_BAD_SYSTEM_STATE, "command-order",
			      "SET_ICM_SIZE must come first");
	return count_chunks(icm, command, &icm->auxiliary_pages);
}

enum mlx_status icm_unmap_auxiliary(struct icm *icm, struct mlx_command *command)
{
	if (icm->pages.count)
		return refuse(command, MLX_BAD_SYSTEM_STATE, "icm-in-use",
			      "%u pages of ICM are still mapped", icm->pages.count);
	icm->auxiliary_pages = 0;
	return MLX_OK;
}

static enum mlx_status map_chunk(struct icm *icm, struct mlx_command *command, struct chunk chunk)
{
	for (u64 i = 0; i < chunk.pages; i++) {
		u64 address = chunk.icm_address + (i << ICM_PAGE_SHIFT);
		u64 bus_address = chunk.bus_address + (i << ICM_PAGE_SHIFT);
		struct icm_page *page = find_page(icm, address);

		if (address >= ICM_MAX_SIZE || address % ICM_PAGE_SIZE)
			return refuse(command, MLX_BAD_PARAMETER, "icm-chunk",
				      "%#" PRIx64 " is not a page of ICM", address);
		if (page && icm->allows_repeats && page->bus_address == bus_address)
			continue;
		if (page)
			return refuse(command, MLX_ICM_ERROR, "icm-mapped-twice",
				      "%#" PRIx64 " is mapped already", address);
		page = allocate(sizeof(*page));
		page->bus_address = bus_address;
		table_set(&icm->pages, address >> ICM_PAGE_SHIFT, page);
	}
	return MLX_OK;
}

/* Linux maps its last table beyond the size that it announced, so that is no limit here. */
enum mlx_status icm_map(struct icm *icm, struct mlx_command *command)
{
	enum mlx_status status;
	u64 pages = 0;

	if (!icm->size || icm->auxiliary_pages < auxiliary_pages_needed(icm))
		return refuse(command, MLX_ICM_ERROR, "command-order",
			      "the auxiliary pages must be mapped first");
	status = count_chunks(icm, command, &pages);
	for (u32 i = 0; !status && i < command->modifier; i++)
		status = map_chunk(icm, command, read_chunk(command, i));
	return status;
}

/* Linux unmaps whole 256 KiB chunks, also where it mapped only the start of one. */
enum mlx_status icm_unmap(struct icm *icm, struct mlx_command *command)
{
	u64 first = command->parameter >> ICM_PAGE_SHIFT;
	u64 end = MIN(first + command->modifier, TABLE_SIZE);

	if (!table_get(&icm->pages, first))
		return refuse(command, MLX_ICM_ERROR, "icm-unmapped", "%#" PRIx64 " is not mapped",
			      command->parameter);
	for (u64 i = first; i < end; i++) {
		const struct icm_page *page = table_get(&icm->pages, i);

		if (page && page->holds)
			return refuse(command, MLX_RESOURCE_BUSY, "icm-in-use",
				      "the card owns a context in the page at %#" PRIx64,
				      i << ICM_PAGE_SHIFT);
	}
	for (u64 i = first; i < end; i++) {
		free(table_get(&icm->pages, i));
		table_set(&icm->pages, i, NULL);
	}
	return MLX_OK;
}

static u64 next_page(u64 address)
{
	return (address | (ICM_PAGE_SIZE - 1)) + 1;
}

bool icm_is_mapped(const struct icm *icm, u64 address, u64 length)
{
	if (icm->attached)
		return address - icm->base < icm->size && length <= icm->base + icm->size - address;
	for (u64 at = address; at - address < length; at = next_page(at))
		if (!find_page(icm, at))
			return false;
	return true;
}

void icm_hold(struct icm *icm, u64 address, u64 length)
{
	for (u64 at = address; !icm->attached && at - address < length; at = next_page(at))
		find_page(icm, at)->holds++;
}

void icm_release(struct icm *icm, u64 address)
{
	if (!icm->attached)
		find_page(icm, address)->holds--;
}

static void release_page(void *page)
{
	((struct icm_page *)page)->holds = 0;
}

void icm_release_all(struct icm *icm)
{
	table_visit(&icm->pages, release_page);
}

u8 *icm_at(struct icm *icm, u64 address, u32 length)
{
	const struct icm_page *page = find_page(icm, address);

	if (icm->attached && icm_is_mapped(icm, address, length))
		return pci_dma(icm->pci, address, length, true);
	if (!page)
		return NULL;
	return pci_dma(icm->pci, page->bus_address + address % ICM_PAGE_SIZE, length, true);
}

void icm_reset(struct icm *icm)
{
	table_clear(&icm->pages, free);
	icm->attached = false;
	icm->base = 0;
	icm->size = 0;
	icm->firmware_pages = 0;
	icm->auxiliary_pages = 0;
}
