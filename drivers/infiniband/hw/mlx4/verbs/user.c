// SPDX-License-Identifier: GPL-2.0
/* What a ConnectX adds to a process's context: doorbell records, and BlueFlame. */
#include <rdma/mlx4-abi.h>
#include "objects.h"

/* An offset for mmap(), in pages. */
#define MAP_BLUEFLAME	1

/* Pinned once for all of its records, so that it counts once towards RLIMIT_MEMLOCK. */
struct mlx4_record_page {
	struct mlx4_ucontext *owner;
	unsigned long number;
	unsigned int records;
	struct mlx4_record start;
};

static void free_record_page(struct mlx4_record_page *page)
{
	xa_erase(&page->owner->record_pages, page->number);
	mlx4_record_free(to_mlx4(page->owner->base.ibucontext.device), &page->start);
	kfree(page);
}

static struct mlx4_record_page *pin_record_page(struct mlx4_ucontext *ucontext, u64 address)
{
	struct mlx4_record_page *page = kzalloc(sizeof(*page), GFP_KERNEL);
	int err;

	if (!page)
		return ERR_PTR(-ENOMEM);
	page->owner = ucontext;
	page->number = address >> PAGE_SHIFT;
	err = mlx4_record_pin(to_mlx4(ucontext->base.ibucontext.device), &page->start,
			      address - offset_in_page(address), PAGE_SIZE) ?:
	      xa_insert(&ucontext->record_pages, page->number, page, GFP_KERNEL);
	if (!err)
		return page;
	free_record_page(page);
	return ERR_PTR(err);
}

static int get_user_record(struct mlx4_ucontext *ucontext, struct mlx4_queue_record *record,
			   u64 address)
{
	struct mlx4_record_page *page;

	guard(mutex)(&ucontext->mutex);
	page = xa_load(&ucontext->record_pages, address >> PAGE_SHIFT) ?:
	       pin_record_page(ucontext, address);
	if (IS_ERR(page))
		return PTR_ERR(page);
	page->records++;
	record->page = page;
	record->dma = page->start.dma + offset_in_page(address);
	return 0;
}

int mlx4_queue_record_get(struct linof_mlx *card, struct mlx4_queue_record *record,
			  struct ib_udata *udata, u64 address, size_t size)
{
	int err;

	if (!udata) {
		err = mlx4_record_alloc(card_to_mlx4(card), &record->kernel);
		record->dma = record->kernel.dma;
		return err;
	}
	if (!IS_ALIGNED(address, size))
		return linof_mlx_refuse(card, "the doorbell record is not aligned");
	return get_user_record(to_mlx4_ucontext(&linof_mlx_ucontext_of(udata)->ibucontext), record,
			       address);
}

void mlx4_queue_record_put(struct linof_mlx *card, struct mlx4_queue_record *record)
{
	struct mlx4_record_page *page = record->page;

	mlx4_record_free(card_to_mlx4(card), &record->kernel);
	if (!page)
		return;
	guard(mutex)(&page->owner->mutex);
	if (!--page->records)
		free_record_page(page);
}

static int alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata)
{
	struct mlx4_ucontext *ucontext = to_mlx4_ucontext(ibucontext);
	struct mlx4_dev *dev = to_mlx4(ibucontext->device);
	struct mlx4_ib_alloc_ucontext_resp_v3 narrow = {
		.qp_tab_size = dev->card.qps.size,
		.bf_reg_size = dev->caps.has_blueflame ? dev->caps.bf_reg_size : 0,
		.bf_regs_per_page = dev->caps.has_blueflame ? dev->caps.bf_regs_per_page : 0,
	};
	struct mlx4_ib_alloc_ucontext_resp wide = {
		.dev_caps = MLX4_USER_DEV_CAP_LARGE_CQE,
		.qp_tab_size = narrow.qp_tab_size,
		.bf_reg_size = narrow.bf_reg_size,
		.bf_regs_per_page = narrow.bf_regs_per_page,
		.cqe_size = MLX4_WIDE_CQE,
	};

	mutex_init(&ucontext->mutex);
	xa_init(&ucontext->record_pages);
	if (dev->cqe_size == MLX4_WIDE_CQE)
		return linof_mlx_ucontext_open(ibucontext, udata, &wide, sizeof(wide));
	return linof_mlx_ucontext_open(ibucontext, udata, &narrow, sizeof(narrow));
}

static int map_page(struct ib_ucontext *ibucontext, struct vm_area_struct *vma)
{
	struct mlx4_dev *dev = to_mlx4(ibucontext->device);
	u32 uar = to_linof_mlx_ucontext(ibucontext)->uar;

	if (vma->vm_pgoff != MAP_BLUEFLAME || !dev->caps.has_blueflame)
		return linof_mlx_mmap(ibucontext, vma);
	return rdma_user_mmap_io(ibucontext, vma, mlx4_blueflame_pfn(dev, uar), PAGE_SIZE,
				 pgprot_writecombine(vma->vm_page_prot), NULL);
}

const struct ib_device_ops mlx4_user_ops = {
	.alloc_ucontext = alloc_ucontext,
	.mmap = map_page,
	INIT_RDMA_OBJ_SIZE(ib_ucontext, mlx4_ucontext, base.ibucontext),
};
