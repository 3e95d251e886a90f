// SPDX-License-Identifier: GPL-2.0
/* The objects that the card owns. */
#include "mlx/card.h"

const char *const mlx_kind_names[KINDS] = {
	[KIND_QP] = "QP",
	[KIND_SRQ] = "SRQ",
	[KIND_CQ] = "CQ",
	[KIND_EQ] = "EQ",
	[KIND_MPT] = "MPT",
	[KIND_MTT] = "MTT",
};

static u32 slot_of(const struct mlx_card *card, enum mlx_kind kind, u32 number)
{
	return number & (card->counts[kind] - 1);
}

static u64 entry_address(const struct mlx_area *area, u32 slot)
{
	return area->base + slot * area->entry_size;
}

enum mlx_status mlx_check_vacant(struct mlx_command *command, enum mlx_kind kind, u32 number)
{
	struct mlx_card *card = mlx_card_of(command);
	const char *name = mlx_kind_names[kind];
	u32 slot = slot_of(card, kind, number);

	if (!card->family->limits[kind].has_high_bits && slot != number)
		return refuse(command, MLX_BAD_INDEX, "bad-index", "there is no %s %#x", name,
			      number);
	if (slot < BIT(card->family->limits[kind].log_reserved))
		return refuse(command, MLX_BAD_RESOURCE, "reserved-object",
			      "%s %#x is the firmware's", name, number);
	if (mlx_find(card, kind, number))
		return refuse(command, MLX_BAD_RESOURCE_STATE, "ownership",
			      "the card owns %s %#x already", name, number);
	for (unsigned int i = 0; i < card->area_count; i++) {
		const struct mlx_area *area = &card->areas[i];

		if (area->kind == kind && !icm_is_mapped(&card->icm, entry_address(area, slot), 1))
			return refuse(command, MLX_ICM_ERROR, "icm-unmapped",
				      "%s %#x has no memory in the %s table", name, number,
				      area->name);
	}
	return MLX_OK;
}

/* Tables are aligned to their size, so no entry leaves its page. */
void mlx_adopt(struct mlx_card *card, enum mlx_kind kind, u32 number, void *object)
{
	u32 slot = slot_of(card, kind, number);

	for (unsigned int i = 0; i < card->area_count; i++)
		if (card->areas[i].kind == kind)
			icm_hold(&card->icm, entry_address(&card->areas[i], slot), 1);
	table_set(&card->objects[kind], slot, object);
}

void mlx_disown(struct mlx_card *card, enum mlx_kind kind, u32 number)
{
	u32 slot = slot_of(card, kind, number);

	if (card->family->release)
		card->family->release(kind, mlx_find(card, kind, number));
	for (unsigned int i = 0; i < card->area_count; i++)
		if (card->areas[i].kind == kind)
			icm_release(&card->icm, entry_address(&card->areas[i], slot));
	table_set(&card->objects[kind], slot, NULL);
}

void *mlx_find(struct mlx_card *card, enum mlx_kind kind, u32 number)
{
	return table_get(&card->objects[kind], slot_of(card, kind, number));
}

void *mlx_need(struct mlx_command *command, enum mlx_kind kind, u32 number)
{
	void *object = mlx_find(mlx_card_of(command), kind, number);

	if (!object)
		refuse(command, MLX_BAD_RESOURCE_STATE, "ownership", "the card does not own %s %#x",
		       mlx_kind_names[kind], number);
	return object;
}

enum mlx_status mlx_check_unused(struct mlx_command *command, unsigned int users)
{
	if (users)
		return refuse(command, MLX_RESOURCE_BUSY, "object-in-use",
			      "%#x still serves %u queues", command->modifier, users);
	return MLX_OK;
}

enum mlx_status mlx_check_pd(struct mlx_command *command, u32 pd)
{
	if (pd < MLX_RESERVED_PDS)
		return refuse(command, MLX_BAD_RESOURCE, "reserved-object",
			      "PD %u is the firmware's", pd);
	return MLX_OK;
}

void mlx_return_context(struct mlx_command *command, const u8 *context)
{
	if (command->opcode_modifier)
		command->output_size = 0;
	memcpy(command->output, context, command->output_size);
}
