// SPDX-License-Identifier: GPL-2.0
/* Protection domains, which are only numbers to a card. */
#include "verbs.h"

int linof_mlx_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct linof_mlx *card = to_linof_mlx(ibpd->device);
	struct linof_mlx_pd *pd = to_linof_mlx_pd(ibpd);
	int err = linof_mlx_pool_get(card, &card->pds, &pd->pdn);

	if (err)
		return err;
	err = mlx_reply_number(udata, pd->pdn);
	if (err)
		linof_mlx_pool_put(card, &card->pds, pd->pdn);
	return err;
}
EXPORT_SYMBOL_GPL(linof_mlx_alloc_pd);

int linof_mlx_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct linof_mlx *card = to_linof_mlx(ibpd->device);

	linof_mlx_pool_put(card, &card->pds, to_linof_mlx_pd(ibpd)->pdn);
	return 0;
}
EXPORT_SYMBOL_GPL(linof_mlx_dealloc_pd);

const struct ib_device_ops mlx_pd_ops = {
	.alloc_pd = linof_mlx_alloc_pd,
	.dealloc_pd = linof_mlx_dealloc_pd,
	INIT_RDMA_OBJ_SIZE(ib_pd, linof_mlx_pd, ibpd),
};
