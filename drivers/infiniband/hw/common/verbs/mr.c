// SPDX-License-Identifier: GPL-2.0
/* Memory regions: of all that the card can reach, and of a process's pages. */
#include "verbs.h"

int linof_mlx_mr_open(struct linof_mlx *card, struct linof_mlx_mr *mr)
{
	int err = linof_mlx_region_open(card, &mr->region);

	mr->ibmr.lkey = mr->region.key;
	mr->ibmr.rkey = mr->region.key;
	return err;
}
EXPORT_SYMBOL_GPL(linof_mlx_mr_open);

static void put_pages(struct linof_mlx *card, struct linof_mlx_mr *mr)
{
	linof_mlx_mtt_free(card, &mr->mtt);
	ib_umem_release(mr->umem);
}

void linof_mlx_mr_close(struct linof_mlx *card, struct linof_mlx_mr *mr)
{
	linof_mlx_region_close(card, &mr->region);
	put_pages(card, mr);
}
EXPORT_SYMBOL_GPL(linof_mlx_mr_close);

static struct linof_mlx_mr *new_mr(struct ib_pd *pd, enum linof_mlx_region_kind kind, int access)
{
	struct linof_mlx_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	if (mr)
		mr->region = (struct linof_mlx_region){
			.kind = kind, .pdn = to_linof_mlx_pd(pd)->pdn, .access = access,
		};
	return mr;
}

static void free_mr(struct linof_mlx *card, struct linof_mlx_mr *mr)
{
	linof_mlx_mr_close(card, mr);
	kfree(mr);
}

/* Opens a region, or frees it if that or its preparation fails. */
static struct ib_mr *publish(struct linof_mlx *card, struct linof_mlx_mr *mr, int err)
{
	if (!err)
		err = linof_mlx_mr_open(card, mr);
	if (!err)
		return &mr->ibmr;
	free_mr(card, mr);
	return ERR_PTR(err);
}

static int dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	free_mr(to_linof_mlx(ibmr->device), to_linof_mlx_mr(ibmr));
	return 0;
}

static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	struct linof_mlx_mr *mr = new_mr(pd, LINOF_MLX_REGION_PHYSICAL, access);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->region.length = U64_MAX;
	return publish(to_linof_mlx(pd->device), mr, 0);
}

/* Pins a process's pages for the region's rights. After a failure, put_pages() is due. */
static int pin_pages(struct linof_mlx *card, struct linof_mlx_mr *mr, u64 start, u64 length,
		     u64 iova)
{
	struct ib_device *ibdev = &card->adapter.ibdev;
	struct ib_umem *umem;
	int err;

	if (!length || iova + (length - 1) < iova)
		return linof_mlx_refuse(card, "the region is empty, or runs past the last address");
	umem = ib_umem_get_va(ibdev, start, length, mr->region.access);
	if (IS_ERR(umem))
		return PTR_ERR(umem);
	mr->umem = umem;
	err = linof_mlx_mtt_from_umem(card, &mr->mtt, umem, ibdev->attrs.page_size_cap, iova);
	if (err)
		return err;
	mr->region.iova = iova;
	mr->region.length = length;
	mr->region.mtt_address = mr->mtt.address;
	mr->region.page_shift = mr->mtt.page_shift;
	return 0;
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 struct ib_dmah *dmah, struct ib_udata *udata)
{
	struct linof_mlx_mr *mr = new_mr(pd, LINOF_MLX_REGION_MAPPED, access);
	struct linof_mlx *card = to_linof_mlx(pd->device);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	return publish(card, mr, pin_pages(card, mr, start, length, iova));
}

/* Pages that were pinned for reading must be pinned again before the card may write. */
static int pin_for_writing(struct linof_mlx *card, struct linof_mlx_mr *next,
			   const struct linof_mlx_mr *mr)
{
	if (mr->umem->writable || !ib_access_writable(next->region.access))
		return 0;
	if (mr->umem->owning_mm != current->mm)
		return -EACCES;
	return pin_pages(card, next, mr->umem->address, mr->region.length, mr->region.iova);
}

/* All that the caller can get wrong is done first, so a refusal leaves the region as it was. */
struct ib_mr *linof_mlx_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length,
				      u64 iova, int access, struct ib_pd *pd,
				      struct ib_udata *udata)
{
	struct linof_mlx *card = to_linof_mlx(ibmr->device);
	struct linof_mlx_mr *mr = to_linof_mlx_mr(ibmr);
	struct linof_mlx_mr next = { .region = mr->region };
	int err;

	if (flags & IB_MR_REREG_PD)
		next.region.pdn = to_linof_mlx_pd(pd)->pdn;
	if (flags & IB_MR_REREG_ACCESS)
		next.region.access = access;
	err = flags & IB_MR_REREG_TRANS ? pin_pages(card, &next, start, length, iova) :
					  pin_for_writing(card, &next, mr);
	if (!err) {
		mlx_region_take(card, &mr->region);
		err = mlx_region_give(card, &next.region);
	}
	if (!err) {
		mr->region = next.region;
		if (next.umem) {
			swap(mr->umem, next.umem);
			swap(mr->mtt, next.mtt);
		}
	}
	put_pages(card, &next);
	return err ? ERR_PTR(err) : NULL;
}
EXPORT_SYMBOL_GPL(linof_mlx_rereg_user_mr);

COMPAT_ADAPT(reg_user_mr, reg_user_mr);

const struct ib_device_ops mlx_mr_ops = {
	.get_dma_mr = get_dma_mr,
	COMPAT_OP(reg_user_mr, reg_user_mr),
	.dereg_mr = dereg_mr,
};
