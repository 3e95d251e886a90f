// SPDX-License-Identifier: GPL-2.0
/* INIT_HCA and CLOSE_HCA: where the tables are. */
#include "infinihost/infinihost.h"

#define SINAI 0x6274
#define MAX_LOG_MPTS_WITH_REPEATED_BIT 23
#define TAVOR_MTT_SEGMENT 64

/* Offsets in the mailbox. */
enum {
	QPC_BASE = 0x30,
	SRQC_BASE = 0x48,
	CQC_BASE = 0x50,
	EQPC_BASE = 0x60,
	EQC_BASE = 0x80,
	RDB_BASE = 0x90,
	MPT_BASE = 0xf0,
	MTT_BASE = 0x100,
	UAR_SCRATCH_BASE = 0x130,
	RECORDS_BASE = 0x138,
};

enum {
	INIT_KEYS_REPEAT_BIT = FLAG(0x0c, 0),
	INIT_BIG_ENDIAN_HOST = FLAG(0x14, 1),
	INIT_CHECKSUMS = FIELD(0x14, 5, 3),
	INIT_BUCKETS = FIELD(0xd4, 16, 0),
	INIT_LOG_MTT_SEGMENT = FIELD(0xf8, 18, 16),	/* Tavor mode, in units of 64 bytes */
	INIT_LOG_RECORD_PAGES = FIELD(0x128, 19, 16),	/* mem-free, like the next */
	INIT_LOG_UARS = FIELD(0x128, 15, 8),
	INIT_UAR_PAGE_SIZE = FIELD(0x128, 7, 0),
};

static enum mlx_status check_options(struct mlx_command *command)
{
	const struct infinihost *ih = ih_of_command(command);
	const u8 *mailbox = command->input;

	if (get_field(mailbox, INIT_BIG_ENDIAN_HOST) ||
	    (!ih->mem_free && get_field(mailbox, INIT_CHECKSUMS)))
		return refuse(command, MLX_BAD_PARAMETER, "unsupported",
			      "a big-endian host, or checksums in Tavor mode");
	if (get_field(mailbox, INIT_KEYS_REPEAT_BIT) &&
	    (ih->card.product->pci.device != SINAI ||
	     ih->card.counts[KIND_MPT] > BIT(MAX_LOG_MPTS_WITH_REPEATED_BIT)))
		return refuse(command, MLX_BAD_PARAMETER, "unsupported",
			      "only the III Lx optimises keys, and only up to 2^%u MPTs",
			      MAX_LOG_MPTS_WITH_REPEATED_BIT);
	if (get_field(mailbox, INIT_UAR_PAGE_SIZE) ||
	    (ih->mem_free && get_field(mailbox, INIT_LOG_UARS) != (u32)__builtin_ctz(IH_UARS)))
		return refuse(command, MLX_BAD_PARAMETER, "profile",
			      "there are %u UARs of %u bytes", IH_UARS, MLX_UAR_SIZE);
	return MLX_OK;
}

static u64 add_area(struct mlx_command *command, const char *name, enum mlx_kind kind, u32 offset,
		    u64 entry_size)
{
	u64 base = mlx_table_base(command, offset);

	mlx_add_area(mlx_card_of(command), name, kind, base, entry_size);
	return base;
}

/* The card is not told how long the MTT and RDB tables are. Tavor reserves whole segments. */
static void add_areas(struct mlx_command *command, struct infinihost *ih)
{
	u32 segment = TAVOR_MTT_SEGMENT << get_field(command->input, INIT_LOG_MTT_SEGMENT);
	u64 mtt_unit = ih->mem_free ? IH_MTT_SIZE : segment;

	add_area(command, "QPC", KIND_QP, QPC_BASE, IH_QPC_SIZE);
	add_area(command, "EQPC", KIND_QP, EQPC_BASE, IH_EQPC_SIZE);
	add_area(command, "SRQC", KIND_SRQ, SRQC_BASE, IH_SRQC_SIZE);
	add_area(command, "CQC", KIND_CQ, CQC_BASE, IH_CQC_SIZE);
	add_area(command, "EQC", KIND_EQ, EQC_BASE, IH_EQC_SIZE);
	add_area(command, "UAR scratch", KINDS, UAR_SCRATCH_BASE,
		 (u64)IH_UARS * IH_UAR_SCRATCH_SIZE);
	ih->rdb_base = add_area(command, "RDB", KINDS, RDB_BASE,
				(u64)ih->card.counts[KIND_QP] * IH_RDB_SIZE);
	ih->mpt_base = add_area(command, "MPT", KIND_MPT, MPT_BASE, IH_MPT_SIZE);
	ih->mtt_start = add_area(command, "MTT", KIND_MTT, MTT_BASE, mtt_unit) +
			ih->card.counts[KIND_MTT] * mtt_unit;
	if (!ih->mem_free)
		return;
	ih->records_size = ICM_PAGE_SIZE << get_field(command->input, INIT_LOG_RECORD_PAGES);
	ih->records_base = add_area(command, "doorbell record", KINDS, RECORDS_BASE,
				    (u64)IH_UARS * ih->records_size);
}

/* The MTT table reaches as far as the next. */
static u64 find_mtt_end(const struct infinihost *ih)
{
	const struct mlx_card *card = &ih->card;
	u64 end = card->icm.base + card->icm.size;

	for (unsigned int i = 0; i < card->area_count; i++)
		if (card->areas[i].base >= ih->mtt_start)
			end = MIN(end, card->areas[i].base);
	return end;
}

enum mlx_status ih_init_hca(struct mlx_command *command)
{
	struct infinihost *ih = ih_of_command(command);
	enum mlx_status status;

	status = mlx_read_counts(command) ?: check_options(command) ?:
		 mlx_add_groups(command, MLX_INIT_GROUPS, get_field(command->input, INIT_BUCKETS));
	if (status)
		return status;
	add_areas(command, ih);
	ih->mtt_end = find_mtt_end(ih);
	ih->keys_repeat_bit = get_field(command->input, INIT_KEYS_REPEAT_BIT);
	return mlx_open(command, ih->card.icm.base, ih->card.icm.size);
}

enum mlx_status ih_close_hca(struct mlx_command *command)
{
	ih_reap_regions(ih_of_command(command), 0, UINT64_MAX);
	return mlx_close_hca(command);
}

void ih_close(struct mlx_card *card)
{
	struct infinihost *ih = ih_of(card);

	ih->event_causes = 0;
	memset(ih->physical_regions, 0, sizeof(ih->physical_regions));
}
