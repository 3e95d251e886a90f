// SPDX-License-Identifier: GPL-2.0
/* The layout of context memory, from INIT_HCA to CLOSE_HCA. */
#include <inttypes.h>
#include <stdlib.h>

#include "mlx/qp.h"

enum {
	INIT_CHECK_UD_PORT = FLAG(0x14, 0),
	INIT_IPOIB_CHECKSUMS = FLAG(0x14, 3),

	GROUPS_LOG_ENTRY_SIZE = FIELD(0x10, 4, 0),
	GROUPS_LOG_ENTRIES = FIELD(0x18, 4, 0),
};

/* The card is not told how many MTTs there are. */
static const u32 log_count_fields[KIND_MTT] = {
	[KIND_QP] = FIELD(0x34, 4, 0),
	[KIND_SRQ] = FIELD(0x4c, 4, 0),
	[KIND_CQ] = FIELD(0x54, 4, 0),
	[KIND_EQ] = FIELD(0x84, 4, 0),
	[KIND_MPT] = FIELD(0xf8, 5, 0),
};

enum mlx_status mlx_read_counts(struct mlx_command *command)
{
	struct mlx_card *card = mlx_card_of(command);
	const struct mlx_limits *limits = card->family->limits;

	card->area_count = 0;
	for (unsigned int kind = 0; kind < KIND_MTT; kind++) {
		u32 log = get_field(command->input, log_count_fields[kind]);

		if (log <= limits[kind].log_reserved || log > limits[kind].log_max)
			return refuse(command, MLX_EXCEEDS_LIMIT, "profile",
				      "the card cannot have 2^%u %ss", log, mlx_kind_names[kind]);
		card->counts[kind] = BIT(log);
	}
	card->counts[KIND_MTT] = BIT(limits[KIND_MTT].log_reserved);
	return MLX_OK;
}

u64 mlx_table_base(const struct mlx_command *command, u32 offset)
{
	return get_be64(command->input + offset) & ~0x1fULL;
}

void mlx_add_area(struct mlx_card *card, const char *name, enum mlx_kind kind, u64 base,
		  u64 entry_size)
{
	card->areas[card->area_count++] = (struct mlx_area) {
		.name = name,
		.kind = kind,
		.base = base,
		.entry_size = entry_size,
		.entries = kind == KINDS ? 1 : card->counts[kind],
		.reserved = kind == KINDS ? 0 : BIT(card->family->limits[kind].log_reserved),
	};
}

enum mlx_status mlx_add_groups(struct mlx_command *command, u32 offset, u32 buckets)
{
	struct mlx_card *card = mlx_card_of(command);
	u32 log_size = get_field(command->input + offset, GROUPS_LOG_ENTRY_SIZE);
	u32 log_groups = get_field(command->input + offset, GROUPS_LOG_ENTRIES);

	if (log_size < 6 || log_size > ICM_PAGE_SHIFT || log_groups > 17 ||
	    __builtin_popcount(buckets) != 1 || buckets > BIT(log_groups))
		return refuse(command, MLX_BAD_PARAMETER, "profile",
			      "2^%u multicast groups of 2^%u bytes in %u buckets", log_groups,
			      log_size, buckets);
	card->groups = (struct group_table) {
		.icm = &card->icm,
		.base = get_be64(command->input + offset),
		.entry_size = BIT(log_size),
		.entries = BIT(log_groups),
		.buckets = buckets,
	};
	mlx_add_area(card, "multicast", KINDS, card->groups.base, BIT(log_groups + log_size));
	card->areas[card->area_count - 1].reserved = 1;
	return MLX_OK;
}

static u64 size_of(const struct mlx_area *area)
{
	return area->entries * area->entry_size;
}

static u64 reserved_size_of(const struct mlx_area *area)
{
	return area->reserved * area->entry_size;
}

static enum mlx_status check_area(struct mlx_command *command, const struct mlx_area *area,
				  u64 base, u64 size)
{
	const struct mlx_card *card = mlx_card_of(command);
	u64 offset = area->base - base;

	if (area->base % size_of(area) || offset >= size || size_of(area) > size - offset)
		return refuse(command, MLX_BAD_PARAMETER, "profile",
			      "the %s table at %#" PRIx64 " is misaligned or out of bounds",
			      area->name, area->base);
	for (const struct mlx_area *other = card->areas; other < area; other++)
		if (area->base < other->base + size_of(other) &&
		    other->base < area->base + size_of(area))
			return refuse(command, MLX_BAD_PARAMETER, "profile",
				      "the %s and %s tables overlap", area->name, other->name);
	if (!icm_is_mapped(&card->icm, area->base, reserved_size_of(area)))
		return refuse(command, MLX_ICM_ERROR, "icm-unmapped",
			      "the firmware needs the first %#" PRIx64 " bytes of the %s table",
			      reserved_size_of(area), area->name);
	return MLX_OK;
}

enum mlx_status mlx_open(struct mlx_command *command, u64 base, u64 size)
{
	struct mlx_card *card = mlx_card_of(command);

	for (unsigned int i = 0; i < card->area_count; i++) {
		enum mlx_status status = check_area(command, &card->areas[i], base, size);

		if (status)
			return status;
	}
	for (unsigned int i = 0; i < card->area_count; i++)
		icm_hold(&card->icm, card->areas[i].base, reserved_size_of(&card->areas[i]));
	card->checks_ud_port = get_field(command->input, INIT_CHECK_UD_PORT);
	card->ipoib_checksums = get_field(command->input, INIT_IPOIB_CHECKSUMS);
	groups_clear(&card->groups);
	command->hcr->phase = PHASE_OPEN;
	return MLX_OK;
}

/* Users go before what they use. */
void mlx_forget_queues(struct mlx_card *card)
{
	table_clear(&card->objects[KIND_QP], mlx_qp_free);
	table_clear(&card->objects[KIND_SRQ], free);
	table_clear(&card->objects[KIND_CQ], mlx_cq_free);
}

void mlx_forget_objects(struct mlx_card *card)
{
	memset((void *)card->event_queues, 0, sizeof(card->event_queues));
	mlx_forget_queues(card);
	table_clear(&card->objects[KIND_EQ], free);
	table_clear(&card->objects[KIND_MPT], NULL);
	memset(card->special_qps, 0, sizeof(card->special_qps));
	tpt_clear(card);
	card->family->close(card);
}

enum mlx_status mlx_close_hca(struct mlx_command *command)
{
	struct mlx_card *card = mlx_card_of(command);

	for (unsigned int kind = 0; kind < KINDS; kind++)
		if (card->objects[kind].count)
			refuse(command, MLX_OK, "object-leaked", "the card still owns %u %ss",
			       card->objects[kind].count, mlx_kind_names[kind]);
	mlx_forget_objects(card);
	icm_release_all(&card->icm);
	node_reset(&card->adapter.node);
	command->hcr->phase = PHASE_FIRMWARE;
	return MLX_OK;
}
