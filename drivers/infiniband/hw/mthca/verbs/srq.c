// SPDX-License-Identifier: GPL-2.0
/* The memory and the context of a shared receive queue. */
#include <rdma/mthca-abi.h>
#include "objects.h"

static u32 pdn_of(const struct linof_mlx_srq *base)
{
	return to_linof_mlx_pd(base->ibsrq.pd)->pdn;
}

static int get_user_memory(struct mthca_srq *srq, struct ib_udata *udata)
{
	struct mthca_create_srq request;
	int err = linof_mlx_read_request(udata, &request, sizeof(request));

	if (err)
		return err;
	srq->region.key = request.lkey;
	return mthca_user_record(udata, &srq->record, request.db_index, request.db_page);
}

static int get_memory(struct linof_mlx_srq *base, u32 max_wr, struct ib_udata *udata)
{
	struct mthca_dev *dev = to_mthca(base->ibsrq.device);
	struct mthca_srq *srq = to_mthca_srq(&base->ibsrq);

	base->shift = max_t(u32, base->shift, MTHCA_MIN_WQE_SHIFT);
	if (!mthca_is_memfree(dev))
		base->size = max_wr + 1;
	if (udata)
		return get_user_memory(srq, udata);

	srq->newest = base->size - 1;
	return linof_mlx_srq_alloc(base, base->shift, LINOF_MLX_LINK_RECEIVE) ?:
	       linof_mlx_region_of_queue(&dev->card, &srq->region, pdn_of(base), &base->buffer.mtt,
					 base->buffer.size, 0) ?:
	       mthca_record_alloc(dev, &srq->record, MTHCA_RECORD_SRQ, base->sink.number);
}

static void put_memory(struct linof_mlx_srq *base)
{
	struct mthca_dev *dev = to_mthca(base->ibsrq.device);
	struct mthca_srq *srq = to_mthca_srq(&base->ibsrq);

	/* Only the kernel's has a region to close, and a record comes after that. */
	if (!srq->region.open)
		return;
	mthca_record_free(dev, &srq->record);
	linof_mlx_region_close(&dev->card, &srq->region);
}

static void encode(struct linof_mlx_srq *base, u32 uar, void *mailbox)
{
	struct mthca_dev *dev = to_mthca(base->ibsrq.device);
	struct mthca_srq *srq = to_mthca_srq(&base->ibsrq);
	u32 units = BIT(base->shift) / LINOF_MLX_WQE_UNIT;
	struct mthca_memfree_srq_context *memfree = mailbox;
	struct mthca_tavor_srq_context *tavor = mailbox;

	if (!mthca_is_memfree(dev)) {
		tavor->stride_units = cpu_to_be32(units);
		tavor->pdn = cpu_to_be32(pdn_of(base));
		tavor->lkey = cpu_to_be32(srq->region.key);
		tavor->uar = cpu_to_be32(uar);
		return;
	}
	memfree->size_and_number = cpu_to_be32(FIELD_PREP(LINOF_MLX_LOG_SIZE, ilog2(base->size)) |
					       base->sink.number);
	memfree->lkey = cpu_to_be32(srq->region.key);
	memfree->record = cpu_to_be32(srq->record.index);
	memfree->stride_and_uar = cpu_to_be32(FIELD_PREP(MTHCA_SRQ_LOG_STRIDE_UNITS, ilog2(units)) |
					      uar);
	memfree->eqn_and_pdn = cpu_to_be32(FIELD_PREP(MTHCA_SRQ_EQN, dev->card.eqs[0].number) |
					   pdn_of(base));
}

static u32 decode_limit(struct linof_mlx_srq *base, const void *mailbox)
{
	const struct mthca_memfree_srq_context *memfree = mailbox;
	const struct mthca_tavor_srq_context *tavor = mailbox;

	return be16_to_cpu(mthca_is_memfree(to_mthca(base->ibsrq.device)) ? memfree->limit :
									    tavor->limit);
}

const struct linof_mlx_srq_ops mthca_srq_ops = {
	.get_memory = get_memory,
	.put_memory = put_memory,
	.encode = encode,
	.decode_limit = decode_limit,
};
