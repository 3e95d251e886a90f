// SPDX-License-Identifier: GPL-2.0
/*
 * Memory regions. An entry's status says who owns it, and a driver may change
 * that in place: so it maps an FMR, and so it takes one back for good.
 */
#include <inttypes.h>

#include "infinihost/infinihost.h"

#define MTT_PRESENT 1ULL
#define MTT_FLAGS 7ULL
#define WRITE_MTT_ENTRIES 16	/* their offset in the mailbox */

#define ACCESS_REMOTE (ACCESS_REMOTE_READ | ACCESS_REMOTE_WRITE | ACCESS_REMOTE_ATOMIC)

static u32 pd_slot(u32 pd)
{
	return pd % BIT(IH_LOG_PDS);
}

bool ih_is_kernel_pd(const struct infinihost *ih, u32 pd)
{
	return ih->physical_regions[pd_slot(pd)];
}

/*
 * The entry itself is in context memory. What stands for it among the card's
 * objects is the counter that it is in, or the card if it is in none.
 */
static void adopt(struct infinihost *ih, u32 index, const u8 *entry)
{
	u32 *counter = &ih->physical_regions[pd_slot(get_field(entry, MPT_PD))];
	bool physical = get_field(entry, MPT_PHYSICAL);

	*counter += physical;
	mlx_adopt(&ih->card, KIND_MPT, index, physical ? counter : (void *)ih);
}

static void disown(struct infinihost *ih, u32 index)
{
	void *object = mlx_find(&ih->card, KIND_MPT, index);

	if (object != ih)
		--*(u32 *)object;
	mlx_disown(&ih->card, KIND_MPT, index);
}

static void reap(struct infinihost *ih, u32 index)
{
	const u8 *entry = mlx_find(&ih->card, KIND_MPT, index) ? ih_mpt_at(ih, index) : NULL;

	if (entry && get_field(entry, MPT_STATUS) == MPT_SOFTWARE_OWNS)
		disown(ih, index);
}

void ih_reap_regions(struct infinihost *ih, u64 address, u64 length)
{
	u64 first = address > ih->mpt_base ? (address - ih->mpt_base) / IH_MPT_SIZE : 0;

	for (u64 index = first; index < ih->card.counts[KIND_MPT]; index++) {
		if (ih->mpt_base + index * IH_MPT_SIZE - address >= length)
			break;
		reap(ih, index);
	}
}

static enum mlx_status check_entry(struct mlx_command *command, const u8 *entry)
{
	const struct infinihost *ih = ih_of_command(command);
	u32 key = get_field(entry, MPT_KEY);

	if (!get_field(entry, MPT_IS_REGION))
		return refuse(command, MLX_BAD_PARAMETER, "unsupported", "memory windows");
	if ((key & (ih->card.counts[KIND_MPT] - 1)) != command->modifier ||
	    !ih_key_is_sound(ih, key))
		return refuse(command, MLX_BAD_PARAMETER, "bad-context",
			      "MPT %#x cannot hold the key %#x", command->modifier, key);
	return mlx_check_pd(command, get_field(entry, MPT_PD));
}

enum mlx_status ih_sw2hw_mpt(struct mlx_command *command)
{
	struct infinihost *ih = ih_of_command(command);
	u32 index = command->modifier;
	u8 entry[IH_MPT_SIZE];
	enum mlx_status status;
	u8 *home;

	memcpy(entry, command->input, sizeof(entry));
	reap(ih, index);
	status = mlx_check_vacant(command, KIND_MPT, index) ?: check_entry(command, entry);
	if (status)
		return status;
	home = ih_mpt_at(ih, index);
	if (!home)
		return MLX_ICM_ERROR;
	put_field(entry, MPT_STATUS, 0);
	memcpy(home, entry, sizeof(entry));
	tpt_forget(&ih->card, index);
	adopt(ih, index, entry);
	return MLX_OK;
}

enum mlx_status ih_hw2sw_mpt(struct mlx_command *command)
{
	struct infinihost *ih = ih_of_command(command);
	u32 index = command->modifier;
	u8 *home = ih_mpt_at(ih, index);

	reap(ih, index);
	if (!home || !mlx_find(&ih->card, KIND_MPT, index))
		return refuse(command, MLX_BAD_RESOURCE_STATE, "ownership",
			      "the card does not own MPT %#x", index);
	put_field(home, MPT_STATUS, MPT_SOFTWARE_OWNS);
	tpt_forget(&ih->card, index);
	disown(ih, index);
	mlx_return_context(command, home);
	return MLX_OK;
}

enum mlx_status ih_write_mtt(struct mlx_command *command)
{
	u64 address = get_be64(command->input);
	u32 count = command->modifier;

	if (count > (MAILBOX_SIZE - WRITE_MTT_ENTRIES) / IH_MTT_SIZE)
		return refuse(command, MLX_BAD_PARAMETER, "bad-context",
			      "a mailbox cannot hold %u MTTs", count);
	command->input_size = WRITE_MTT_ENTRIES + count * IH_MTT_SIZE;
	for (u64 at = 0; at < (u64)count * IH_MTT_SIZE; at += IH_MTT_SIZE) {
		u8 *home = ih_mtt_at(ih_of_command(command), address + at);

		if (!home)
			return MLX_BAD_PARAMETER;
		memcpy(home, command->input + WRITE_MTT_ENTRIES + at, IH_MTT_SIZE);
	}
	return MLX_OK;
}

static bool covers(const u8 *entry, u64 address, u32 length)
{
	u64 start = get_be64(entry + MPT_START);
	u64 size = get_be64(entry + MPT_LENGTH);

	return address >= start && length <= size && address - start <= size - length;
}

static void *reach_page(struct infinihost *ih, struct tpt_line *region, u64 address, u32 length,
			bool writing)
{
	const u8 *entry = region->entry;
	u32 shift = ICM_PAGE_SHIFT + get_field(entry, MPT_LOG_PAGES);
	u64 number = (address >> shift) - (get_be64(entry + MPT_START) >> shift);
	u64 page_mask = (1ULL << shift) - 1;
	u64 mtt;

	if (!ih_find_page(ih, region, number, &mtt))
		return NULL;
	if (!(mtt & MTT_PRESENT) || mtt & page_mask & ~MTT_FLAGS) {
		ih_violation(ih, mtt & MTT_PRESENT ? "mtt-misaligned" : "mtt-not-present",
			     "MTT %" PRIu64 " of key %#x holds %#" PRIx64 " for 2^%u bytes", number,
			     get_field(entry, MPT_KEY), mtt, shift);
		return NULL;
	}
	return pci_dma(&ih->card.pci, (mtt & ~page_mask) | (address & page_mask), length, writing);
}

void *ih_reach(struct infinihost *ih, u32 pd, u32 key, u64 address, u32 *length,
	       enum access access)
{
	bool writing = !(access & (ACCESS_LOCAL_READ | ACCESS_REMOTE_READ));
	struct tpt_line *region = ih_find_region(ih, key);
	const u8 *entry = region ? region->entry : NULL;

	if (!entry || get_field(entry, MPT_PD) != pd ||
	    !(get_field(entry, MPT_ACCESS) & access) || !covers(entry, address, *length))
		return NULL;
	*length = MIN(*length, ICM_PAGE_SIZE - address % ICM_PAGE_SIZE);
	if (!get_field(entry, MPT_PHYSICAL))
		return reach_page(ih, region, address, *length, writing);
	/* A peer chooses its addresses freely. */
	return (access & ACCESS_REMOTE ? pci_dma_try : pci_dma)(&ih->card.pci, address, *length,
								writing);
}

/* Receive buffers belong to the SRQ's domain, where there is an SRQ. */
void *ih_translate(struct qp *engine_qp, u32 key, u64 address, u32 *length, enum access access)
{
	const struct mlx_qp *qp = mlx_qp_of(engine_qp);
	struct infinihost *ih = ih_of(qp->card);
	u32 whole = *length;
	void *memory = ih_reach(ih, qp->pd, key, address, length, access);

	if (memory || access != ACCESS_LOCAL_WRITE || !qp->srq || qp->srq->pd == qp->pd)
		return memory;
	*length = whole;
	return ih_reach(ih, qp->srq->pd, key, address, length, access);
}
