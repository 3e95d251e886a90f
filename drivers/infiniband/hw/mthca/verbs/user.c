// SPDX-License-Identifier: GPL-2.0
/*
 * What an InfiniHost adds to a process's context: doorbell records, and a list
 * of its PDs. A process names the PD of a CQ by the card's number, and the card
 * then writes wherever a key of that PD leads. So the number must be one of the
 * process's own, and must stay so for as long as the CQ exists.
 */
#include <rdma/mthca-abi.h>
#include "objects.h"

int mthca_user_record(struct ib_udata *udata, struct mthca_record *record, u32 index, u64 address)
{
	struct mthca_ucontext *ucontext = mthca_ucontext_of(udata);
	struct mthca_dev *dev = to_mthca(ucontext->base.ibucontext.device);

	if (!mthca_is_memfree(dev))
		return 0;
	record->index = index;
	return mthca_records_pin(dev, &ucontext->records, index, address);
}

/* Returns the count as it was, or 0 for a number that is not the process's. */
static unsigned long change_holders(struct mthca_ucontext *ucontext, u32 pdn, int change)
{
	unsigned long holders;

	xa_lock(&ucontext->pds);
	holders = xa_to_value(xa_load(&ucontext->pds, pdn));
	/* Replacing an entry allocates nothing. */
	if (holders)
		__xa_store(&ucontext->pds, pdn,
			   holders + change ? xa_mk_value(holders + change) : NULL, GFP_NOWAIT);
	xa_unlock(&ucontext->pds);
	return holders;
}

int mthca_pd_hold(struct mthca_ucontext *ucontext, u32 pdn)
{
	if (change_holders(ucontext, pdn, 1))
		return 0;
	return linof_mlx_refuse(to_linof_mlx(ucontext->base.ibucontext.device),
				"the process has no PD of that number");
}

void mthca_pd_release(struct mthca_ucontext *ucontext, u32 pdn)
{
	struct linof_mlx *card = to_linof_mlx(ucontext->base.ibucontext.device);

	if (change_holders(ucontext, pdn, -1) == 1)
		linof_mlx_pool_put(card, &card->pds, pdn);
}

static int alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	int err = linof_mlx_alloc_pd(ibpd, udata);

	if (err || !udata)
		return err;
	err = xa_insert(&mthca_ucontext_of(udata)->pds, to_linof_mlx_pd(ibpd)->pdn, xa_mk_value(1),
			GFP_KERNEL);
	if (err)
		linof_mlx_dealloc_pd(ibpd, udata);
	return err;
}

static int dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	if (!udata)
		return linof_mlx_dealloc_pd(ibpd, udata);
	mthca_pd_release(mthca_ucontext_of(udata), to_linof_mlx_pd(ibpd)->pdn);
	return 0;
}

static int alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata)
{
	struct mthca_ucontext *ucontext = to_mthca_ucontext(ibucontext);
	struct mthca_dev *dev = to_mthca(ibucontext->device);
	struct mthca_alloc_ucontext_resp reply = {
		.qp_tab_size = dev->card.qps.size,
		.uarc_size = mthca_is_memfree(dev) ? MTHCA_UARC_SIZE : 0,
	};
	int err = linof_mlx_ucontext_open(ibucontext, udata, &reply, sizeof(reply));

	if (err)
		return err;
	mthca_records_open(&ucontext->records, ucontext->base.uar);
	xa_init(&ucontext->pds);
	return 0;
}

static void dealloc_ucontext(struct ib_ucontext *ibucontext)
{
	mthca_records_close(to_mthca(ibucontext->device), &to_mthca_ucontext(ibucontext)->records);
	linof_mlx_dealloc_ucontext(ibucontext);
}

const struct ib_device_ops mthca_user_ops = {
	.alloc_ucontext = alloc_ucontext,
	.dealloc_ucontext = dealloc_ucontext,
	.alloc_pd = alloc_pd,
	.dealloc_pd = dealloc_pd,
	INIT_RDMA_OBJ_SIZE(ib_ucontext, mthca_ucontext, base.ibucontext),
};
