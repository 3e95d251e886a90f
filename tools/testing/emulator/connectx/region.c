// SPDX-License-Identifier: GPL-2.0
/* Memory regions (MPT entries). */
#include "connectx/connectx.h"

#define MPT_START 0x10
#define MPT_LENGTH 0x18

enum {
	MPT_STATUS = FIELD(0x00, 31, 28),
	MPT_ACCESS = FIELD(0x00, 14, 10),	/* the bits of enum access */
	MPT_PHYSICAL = FLAG(0x00, 9),
	MPT_IS_REGION = FLAG(0x00, 8),
	MPT_KEY = WORD(0x08),
	MPT_MAY_BE_REMOTE = FLAG(0x0c, 28),
	MPT_MAY_FAST_REGISTER = FLAG(0x0c, 27),
	MPT_MAY_INVALIDATE_REMOTELY = FLAG(0x0c, 25),
	MPT_MAY_INVALIDATE = FLAG(0x0c, 24),
	MPT_PD = FIELD(0x0c, 23, 0),
	MPT_MTT_HIGH = FIELD(0x2c, 7, 0),
	MPT_MTT_LOW = WORD(0x30),
	MPT_MTT_COUNT = WORD(0x34),
	MPT_PAGE_SHIFT = FIELD(0x38, 20, 0),
};

enum {
	REGION_VALID = 0x0,
	REGION_FREE = 0x3,
	REGION_SOFTWARE = 0xf,
};

/* The segments of the two work requests. */
#define REGISTER_PAGE_LIST 0x08
#define REGISTER_START 0x10
#define REGISTER_LENGTH 0x18
#define PAGE_LIST_ALIGNMENT 64

enum {
	REGISTER_ACCESS = FIELD(0x00, 31, 27),
	REGISTER_KEY = WORD(0x04),
	REGISTER_PAGE_SHIFT = WORD(0x24),
	INVALIDATE_KEY = WORD(0x08),
};

#define ACCESS_REMOTE (ACCESS_REMOTE_READ | ACCESS_REMOTE_WRITE | ACCESS_REMOTE_ATOMIC)

/* An entry holds its key with the index in the low bits. */
static u32 stored_key(u32 key)
{
	return key >> 8 | key << 24;
}

static u32 index_of(const struct connectx *card, u32 stored)
{
	return stored & (card->mlx.counts[KIND_MPT] - 1);
}

static u8 *entry_in_icm(struct connectx *card, u32 index)
{
	u64 address = card->profile.mpt_base + (u64)index * CX_MPT_SIZE;

	if (index < BIT(cx_limits[KIND_MPT].log_reserved) || index >= card->mlx.counts[KIND_MPT])
		return NULL;
	return icm_at(&card->mlx.icm, address, CX_MPT_SIZE);
}

static void store_entry(struct connectx *card, u32 index, const u8 *entry)
{
	u8 *home = entry_in_icm(card, index);

	if (home)
		memcpy(home, entry, CX_MPT_SIZE);
	tpt_forget(&card->mlx, index);
}

/* Copies the entry in the place that @key names, if the card owns a region there. */
static bool load_entry(struct connectx *card, u32 key, u8 *entry)
{
	const u8 *home = entry_in_icm(card, index_of(card, stored_key(key)));

	if (!home)
		return false;
	memcpy(entry, home, CX_MPT_SIZE);
	return get_field(entry, MPT_IS_REGION) && get_field(entry, MPT_STATUS) != REGION_SOFTWARE;
}

static struct tpt_line *find_region(struct connectx *card, u32 key)
{
	u32 stored = stored_key(key);

	return tpt_find(&card->mlx, stored, entry_in_icm(card, index_of(card, stored)));
}

static u64 first_mtt(const u8 *entry)
{
	return (u64)get_field(entry, MPT_MTT_HIGH) << 32 | get_field(entry, MPT_MTT_LOW);
}

static bool is_page_shift(u32 shift)
{
	return shift >= ICM_PAGE_SHIFT && shift < 64;
}

enum mlx_status cx_sw2hw_mpt(struct mlx_command *command)
{
	struct connectx *card = card_of(command);
	u32 index = command->modifier;
	u8 entry[CX_MPT_SIZE];
	enum mlx_status status;

	memcpy(entry, command->input, sizeof(entry));
	status = mlx_check_vacant(command, KIND_MPT, index) ?:
		 mlx_check_pd(command, get_field(entry, MPT_PD));
	if (status)
		return status;
	if (!get_field(entry, MPT_IS_REGION))
		return refuse(command, MLX_BAD_PARAMETER, "unsupported", "memory windows");
	if (index_of(card, get_field(entry, MPT_KEY)) != index)
		return refuse(command, MLX_BAD_PARAMETER, "bad-context",
			      "MPT %#x holds the key of another entry", index);

	if (get_field(entry, MPT_STATUS) != REGION_FREE)
		put_field(entry, MPT_STATUS, REGION_VALID);
	store_entry(card, index, entry);
	/* The entry itself is in ICM, so any pointer will do to mark it. */
	mlx_adopt(&card->mlx, KIND_MPT, index, card);
	return MLX_OK;
}

/* To re-register, Linux hands an entry back by editing its status, without SW2HW_MPT. */
enum mlx_status cx_hw2sw_mpt(struct mlx_command *command)
{
	struct connectx *card = card_of(command);
	u32 index = command->modifier;
	bool adopted = mlx_find(&card->mlx, KIND_MPT, index);
	u8 entry[CX_MPT_SIZE] = {};

	if (index != index_of(card, index) || (!load_entry(card, index << 8, entry) && !adopted))
		return refuse(command, MLX_BAD_RESOURCE_STATE, "ownership",
			      "the card does not own MPT %#x", index);
	put_field(entry, MPT_STATUS, REGION_SOFTWARE);
	store_entry(card, index, entry);
	if (adopted)
		mlx_disown(&card->mlx, KIND_MPT, index);
	mlx_return_context(command, entry);
	return MLX_OK;
}

/* Receive buffers belong to the SRQ's domain, where there is an SRQ. */
static bool permits(const struct cx_qp *qp, const u8 *entry, enum access access)
{
	u32 pd = get_field(entry, MPT_PD);

	if (!(get_field(entry, MPT_ACCESS) & access))
		return false;
	return pd == qp->mlx.pd || (access == ACCESS_LOCAL_WRITE && qp->mlx.srq && pd == qp->mlx.srq->pd);
}

static bool covers(const u8 *entry, u64 address, u32 length)
{
	u64 start = get_be64(entry + MPT_START);
	u64 size = get_be64(entry + MPT_LENGTH);

	return address >= start && length <= size && address - start <= size - length;
}

static void *translate_paged(struct connectx *card, struct tpt_line *line, u64 address, u32 length,
			     bool writing)
{
	const u8 *entry = line->entry;
	u32 shift = get_field(entry, MPT_PAGE_SHIFT);
	struct cx_buffer buffer = { .mtt = first_mtt(entry), .page_shift = shift, .line = line };
	u64 first_page;

	if (!is_page_shift(shift)) {
		cx_violation(card, "bad-context", "MPT %#x has pages of 2^%u bytes",
			     index_of(card, get_field(entry, MPT_KEY)), shift);
		return NULL;
	}
	first_page = get_be64(entry + MPT_START) >> shift << shift;
	return cx_buffer_at(card, &buffer, address - first_page, length, writing);
}

void *cx_translate(struct qp *qp, u32 key, u64 address, u32 *length, enum access access)
{
	bool writing = !(access & (ACCESS_LOCAL_READ | ACCESS_REMOTE_READ));
	bool remote = access & ACCESS_REMOTE;
	struct connectx *card = cx_qp_of(qp)->card;
	u32 whole = *length;
	struct tpt_line *line;

	*length = MIN(whole, ICM_PAGE_SIZE - address % ICM_PAGE_SIZE);
	if (key == CX_RESERVED_LKEY && cx_qp_of(qp)->reserved_lkey && !remote)
		return pci_dma(&card->mlx.pci, address, *length, writing);

	line = find_region(card, key);
	if (!line || !permits(cx_qp_of(qp), line->entry, access) ||
	    !covers(line->entry, address, whole))
		return NULL;
	if (!get_field(line->entry, MPT_PHYSICAL))
		return translate_paged(card, line, address, *length, writing);
	/* A peer chooses its addresses freely. */
	return (remote ? pci_dma_try : pci_dma)(&card->mlx.pci, address, *length, writing);
}

/* A region that is free already may be invalidated again. */
static bool invalidate(struct cx_qp *qp, u32 key, u32 permission)
{
	struct connectx *card = qp->card;
	u8 entry[CX_MPT_SIZE];

	if (!load_entry(card, key, entry) || get_field(entry, MPT_PD) != qp->mlx.pd ||
	    !get_field(entry, permission) || get_field(entry, MPT_KEY) != stored_key(key))
		return false;
	put_field(entry, MPT_STATUS, REGION_FREE);
	store_entry(card, index_of(card, stored_key(key)), entry);
	++*card->invalidations;
	return true;
}

bool cx_invalidate_remotely(struct qp *qp, u32 key)
{
	return invalidate(cx_qp_of(qp), key, MPT_MAY_INVALIDATE_REMOTELY);
}

enum status cx_invalidate_locally(struct cx_qp *qp, const u8 *segment)
{
	if (!invalidate(qp, get_field(segment, INVALIDATE_KEY), MPT_MAY_INVALIDATE))
		return STATUS_BIND;
	return STATUS_SUCCESS;
}

/* Returns what is wrong with the page list, or NULL. */
static const char *copy_page_list(struct connectx *card, const u8 *entry, const u8 *segment)
{
	u32 shift = get_field(segment, REGISTER_PAGE_SHIFT);
	u64 address = get_be64(segment + REGISTER_PAGE_LIST);
	u64 start = get_be64(segment + REGISTER_START);
	u64 length = get_be64(segment + REGISTER_LENGTH);
	const u8 *list;
	u64 pages;

	if (!is_page_shift(shift))
		return "the page size is out of range";
	if (!length)
		return NULL;
	pages = ((start + length - 1) >> shift) - (start >> shift) + 1;
	if (start + length - 1 < start || pages > get_field(entry, MPT_MTT_COUNT))
		return "it has more pages than the region has MTTs";
	if (address % PAGE_LIST_ALIGNMENT ||
	    address % ICM_PAGE_SIZE + pages * CX_MTT_SIZE > ICM_PAGE_SIZE)
		return "the page list is not aligned to 64 bytes, or leaves its page";

	list = pci_dma(&card->mlx.pci, address, pages * CX_MTT_SIZE, false);
	for (u64 i = 0; list && i < pages; i++) {
		u8 *mtt = cx_mtt_at(card, first_mtt(entry) + i * CX_MTT_SIZE);

		if (!mtt)
			return "its MTTs are out of reach";
		put_be64(mtt, get_be64(list + i * CX_MTT_SIZE));
	}
	return list ? NULL : "the page list is out of reach";
}

static const char *fast_register(struct cx_qp *qp, const u8 *segment)
{
	u32 access = get_field(segment, REGISTER_ACCESS);
	u32 key = get_field(segment, REGISTER_KEY);
	struct connectx *card = qp->card;
	u8 entry[CX_MPT_SIZE];
	const char *fault;

	if (!load_entry(card, key, entry) || !get_field(entry, MPT_MAY_FAST_REGISTER))
		return "there is no such region for fast registration";
	if (get_field(entry, MPT_STATUS) != REGION_FREE)
		return "the region has not been invalidated";
	if (get_field(entry, MPT_PD) != qp->mlx.pd)
		return "the region is in another protection domain";
	if (access & ACCESS_REMOTE && !get_field(entry, MPT_MAY_BE_REMOTE))
		return "the region does not allow remote access";
	fault = copy_page_list(card, entry, segment);
	if (fault)
		return fault;

	put_field(entry, MPT_STATUS, REGION_VALID);
	put_field(entry, MPT_ACCESS, access);
	put_field(entry, MPT_KEY, stored_key(key));
	put_field(entry, MPT_PAGE_SHIFT, get_field(segment, REGISTER_PAGE_SHIFT));
	put_be64(entry + MPT_START, get_be64(segment + REGISTER_START));
	put_be64(entry + MPT_LENGTH, get_be64(segment + REGISTER_LENGTH));
	store_entry(card, index_of(card, stored_key(key)), entry);
	return NULL;
}

enum status cx_fast_register(struct cx_qp *qp, const u8 *segment)
{
	const char *fault;

	if (!qp->mlx.privileged)
		return STATUS_LOCAL_OPERATION;
	fault = fast_register(qp, segment);
	if (fault) {
		cx_violation(qp->card, "fast-registration", "QP %#x, key %#x: %s", qp->mlx.number,
			     get_field(segment, REGISTER_KEY), fault);
		return STATUS_BIND;
	}
	++*qp->card->fast_registrations;
	return STATUS_SUCCESS;
}
