// SPDX-License-Identifier: GPL-2.0
/* A process's context: its page of doorbells (UAR), and its requests. */
#include "verbs.h"

/* An offset for mmap(), in pages. */
#define MAP_DOORBELLS	0

int linof_mlx_read_request(struct ib_udata *udata, void *request, size_t size)
{
	if (!udata)
		return 0;
	return udata->inlen < size ? -EINVAL : ib_copy_from_udata(request, udata, size);
}
EXPORT_SYMBOL_GPL(linof_mlx_read_request);

int linof_mlx_write_reply(struct ib_udata *udata, void *reply, size_t size)
{
	if (!udata)
		return 0;
	return udata->outlen < size ? -EINVAL : ib_copy_to_udata(udata, reply, size);
}
EXPORT_SYMBOL_GPL(linof_mlx_write_reply);

/* Both families' ABIs have the number, then a reserved word. */
int mlx_reply_number(struct ib_udata *udata, u32 number)
{
	u32 reply[2] = { number };

	return linof_mlx_write_reply(udata, reply, sizeof(reply));
}

u32 mlx_uar_of(const struct linof_mlx *card, struct ib_udata *udata)
{
	return udata ? linof_mlx_ucontext_of(udata)->uar : card->kernel_uar;
}

int linof_mlx_ucontext_open(struct ib_ucontext *ibucontext, struct ib_udata *udata, void *reply,
			    size_t size)
{
	struct linof_mlx *card = to_linof_mlx(ibucontext->device);

	return linof_mlx_write_reply(udata, reply, size) ?:
	       linof_mlx_pool_get(card, &card->uars, &to_linof_mlx_ucontext(ibucontext)->uar);
}
EXPORT_SYMBOL_GPL(linof_mlx_ucontext_open);

void linof_mlx_dealloc_ucontext(struct ib_ucontext *ibucontext)
{
	struct linof_mlx *card = to_linof_mlx(ibucontext->device);

	linof_mlx_pool_put(card, &card->uars, to_linof_mlx_ucontext(ibucontext)->uar);
}
EXPORT_SYMBOL_GPL(linof_mlx_dealloc_ucontext);

int linof_mlx_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma)
{
	struct linof_mlx *card = to_linof_mlx(ibucontext->device);
	u32 uar = to_linof_mlx_ucontext(ibucontext)->uar;

	if (vma->vm_pgoff != MAP_DOORBELLS)
		return linof_mlx_refuse(card, "there is no such page to map");
	return rdma_user_mmap_io(ibucontext, vma, linof_mlx_uar_pfn(card, uar), PAGE_SIZE,
				 pgprot_noncached(vma->vm_page_prot), NULL);
}
EXPORT_SYMBOL_GPL(linof_mlx_mmap);

/* ib_uverbs takes the mappings away itself. That this exists lets a card leave while in use. */
static void disassociate_ucontext(struct ib_ucontext *ibucontext)
{
}

const struct ib_device_ops mlx_user_ops = {
	.dealloc_ucontext = linof_mlx_dealloc_ucontext,
	.disassociate_ucontext = disassociate_ucontext,
	.mmap = linof_mlx_mmap,
};
