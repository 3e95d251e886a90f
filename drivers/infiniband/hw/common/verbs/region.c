// SPDX-License-Identifier: GPL-2.0
/* The life of an entry of the memory protection table. */
#include "verbs.h"

#define MPT_STATUS_EMPTY	0x3
#define MPT_MEMORY_SPACE	BIT(17)
#define MPT_PHYSICAL		BIT(9)
#define MPT_REGION		BIT(8)

void linof_mlx_mpt_encode(struct linof_mlx_mpt *mpt, const struct linof_mlx_region *region)
{
	u32 flags = MPT_MEMORY_SPACE | MPT_REGION;

	if (region->kind == LINOF_MLX_REGION_PHYSICAL)
		flags |= MPT_PHYSICAL;
	if (region->kind == LINOF_MLX_REGION_EMPTY)
		flags |= FIELD_PREP(LINOF_MLX_MPT_STATUS, MPT_STATUS_EMPTY);
	else
		flags |= FIELD_PREP(LINOF_MLX_MPT_STATUS, LINOF_MLX_MPT_HOST_HAS_IT) |
			 FIELD_PREP(LINOF_MLX_MPT_RIGHTS, linof_mlx_rights(region->access));
	*mpt = (struct linof_mlx_mpt){
		.flags = cpu_to_be32(flags),
		.number = cpu_to_be32(region->number),
		.pd = cpu_to_be32(region->pdn),
		.iova = cpu_to_be64(region->iova),
		.length = cpu_to_be64(region->length),
		.mtt_address = cpu_to_be64(region->mtt_address),
	};
}
EXPORT_SYMBOL_GPL(linof_mlx_mpt_encode);

int mlx_region_give(struct linof_mlx *card, struct linof_mlx_region *region)
{
	struct linof_mlx_mpt mpt;
	int err;

	card->verbs->encode_mpt(&mpt, region);
	err = linof_mlx_run(card, .op = LINOF_MLX_SW2HW_MPT,
			    .in_mod = linof_mlx_region_index(card, region), .in = &mpt,
			    .in_len = sizeof(mpt));
	region->live = !err;
	return err;
}

void mlx_region_take(struct linof_mlx *card, struct linof_mlx_region *region)
{
	if (region->live)
		linof_mlx_run(card, .op = LINOF_MLX_HW2SW_MPT, .op_mod = MLX_NO_OUTPUT,
			      .in_mod = linof_mlx_region_index(card, region));
	region->live = false;
}

int linof_mlx_region_open(struct linof_mlx *card, struct linof_mlx_region *region)
{
	int err = linof_mlx_pool_get(card, &card->mpts, &region->number);

	if (err)
		return err;
	region->open = true;
	card->verbs->make_key(card, region);
	err = mlx_region_give(card, region);
	if (err)
		linof_mlx_region_close(card, region);
	return err;
}

int linof_mlx_region_of_queue(struct linof_mlx *card, struct linof_mlx_region *region, u32 pdn,
			      const struct linof_mlx_mtt *mtt, u64 length, int access)
{
	*region = (struct linof_mlx_region){
		.kind = LINOF_MLX_REGION_MAPPED,
		.pdn = pdn,
		.access = access,
		.length = length,
		.mtt_address = mtt->address,
		.page_shift = mtt->page_shift,
	};
	return linof_mlx_region_open(card, region);
}
EXPORT_SYMBOL_GPL(linof_mlx_region_of_queue);

void linof_mlx_region_close(struct linof_mlx *card, struct linof_mlx_region *region)
{
	mlx_region_take(card, region);
	if (region->open)
		linof_mlx_pool_put(card, &card->mpts, region->number);
	region->open = false;
}
EXPORT_SYMBOL_GPL(linof_mlx_region_close);
