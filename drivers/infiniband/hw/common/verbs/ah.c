// SPDX-License-Identifier: GPL-2.0
/* Address handles. The card knows nothing of them: each send carries a copy of the vector. */
#include "verbs.h"

static int create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct linof_mlx_av *av = &to_linof_mlx_ah(ibah)->av;
	struct linof_mlx *card = to_linof_mlx(ibah->device);
	const struct rdma_ah_attr *attr = init->ah_attr;
	const char *fault = linof_mlx_av_fault(attr);

	if (fault)
		return linof_mlx_refuse(card, fault);
	linof_mlx_av_encode(av, attr, to_linof_mlx_pd(ibah->pd)->pdn);
	av->rate = card->verbs->encode_rate(card, attr->port_num, attr->static_rate);
	if (card->verbs->finish_av)
		card->verbs->finish_av(card, av);
	return 0;
}

static int query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	const struct linof_mlx_av *av = &to_linof_mlx_ah(ibah)->av;
	struct linof_mlx *card = to_linof_mlx(ibah->device);

	linof_mlx_av_decode(av, attr);
	attr->static_rate = card->verbs->decode_rate(card, attr->port_num, av->rate);
	if (ibah->sgid_attr)
		attr->grh.sgid_index = ibah->sgid_attr->index;
	return 0;
}

static int destroy_ah(struct ib_ah *ibah, u32 flags)
{
	return 0;
}

const struct ib_device_ops mlx_ah_ops = {
	.create_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	INIT_RDMA_OBJ_SIZE(ib_ah, linof_mlx_ah, ibah),
};
