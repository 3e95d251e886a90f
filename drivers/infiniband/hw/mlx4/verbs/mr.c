// SPDX-License-Identifier: GPL-2.0
/* Regions that work requests register. */
#include "objects.h"

#define PAGE_PRESENT BIT(0)

static size_t page_list_size(const struct mlx4_fast_mr *mr)
{
	return mr->max_pages * sizeof(*mr->page_list);
}

/* Of any kind of region. */
static void free_mr(struct linof_mlx *card, struct linof_mlx_mr *base)
{
	linof_mlx_mr_close(card, base);
	if (base->region.kind == LINOF_MLX_REGION_EMPTY) {
		struct mlx4_fast_mr *mr = to_mlx4_fast_mr(&base->ibmr);

		if (mr->page_list)
			dma_free_coherent(&card->pdev->dev, page_list_size(mr), mr->page_list,
					  mr->page_list_dma);
	}
	kfree(base);
}

static int dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	free_mr(to_linof_mlx(ibmr->device), to_linof_mlx_mr(ibmr));
	return 0;
}

static int open_mr(struct linof_mlx *card, struct mlx4_fast_mr *mr)
{
	struct linof_mlx_region *region = &mr->base.region;
	int err;

	mr->page_list = dma_alloc_coherent(&card->pdev->dev, page_list_size(mr), &mr->page_list_dma,
					   GFP_KERNEL);
	if (!mr->page_list)
		return -ENOMEM;
	region->mtt_entries = roundup_pow_of_two(mr->max_pages);
	err = linof_mlx_mtt_alloc(card, &mr->base.mtt, region->mtt_entries, 0);
	region->mtt_address = mr->base.mtt.address;
	return err ?: linof_mlx_mr_open(card, &mr->base);
}

static struct ib_mr *alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct linof_mlx *card = to_linof_mlx(pd->device);
	struct mlx4_fast_mr *mr;
	int err;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (!max_pages || max_pages > MLX4_MAX_FAST_PAGES)
		return ERR_PTR(linof_mlx_refuse(card, "a fast registration takes 1 to 511 pages"));
	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->base.region.kind = LINOF_MLX_REGION_EMPTY;
	mr->base.region.pdn = to_linof_mlx_pd(pd)->pdn;
	mr->max_pages = max_pages;
	err = open_mr(card, mr);
	if (!err)
		return &mr->base.ibmr;
	free_mr(card, &mr->base);
	return ERR_PTR(err);
}

static int add_page(struct ib_mr *ibmr, u64 address)
{
	struct mlx4_fast_mr *mr = to_mlx4_fast_mr(ibmr);
	u32 index = mr->pages;

	if (index >= mr->max_pages)
		return -ENOMEM;
	mr->page_list[index] = cpu_to_be64(address | PAGE_PRESENT);
	mr->pages = index + 1;
	return 0;
}

/* The usual list: it fits, and its segments meet at page boundaries. Fails for any other. */
static bool map_whole_list(struct mlx4_fast_mr *mr, struct scatterlist *sg, int count)
{
	__be64 *entry = mr->page_list, *limit = entry + mr->max_pages;
	struct ib_mr *ibmr = &mr->base.ibmr;
	u64 size = ibmr->page_size, length = 0;
	u64 page = round_down((u64)sg_dma_address(sg), size);

	ibmr->iova = sg_dma_address(sg);
	for (;;) {
		u64 end = (u64)sg_dma_address(sg) + sg_dma_len(sg);

		length += sg_dma_len(sg);
		do {
			if (entry == limit)
				return false;
			*entry++ = cpu_to_be64(page | PAGE_PRESENT);
			page += size;
		} while (page < end);
		if (!--count)
			break;
		sg = sg_next(sg);
		if (page != end || sg_dma_address(sg) & (size - 1))
			return false;
		page = sg_dma_address(sg);
	}
	ibmr->length = length;
	return true;
}

static int map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count, unsigned int *offset)
{
	/* ib_core's walk serves every list, at three times the cost. */
	if (count > 0 && !(offset && *offset) && map_whole_list(to_mlx4_fast_mr(ibmr), sg, count))
		return count;
	to_mlx4_fast_mr(ibmr)->pages = 0;
	return ib_sg_to_pages(ibmr, sg, count, offset, add_page);
}

const struct ib_device_ops mlx4_mr_ops = {
	.rereg_user_mr = linof_mlx_rereg_user_mr,
	.alloc_mr = alloc_mr,
	.map_mr_sg = map_mr_sg,
	.dereg_mr = dereg_mr,
};
