// SPDX-License-Identifier: GPL-2.0
/* The memory and the context of a completion queue. */
#include <rdma/mthca-abi.h>
#include "objects.h"

#define FLAG_TRANSLATES		BIT(18)
#define RESIZE_MODIFIER		1

/* After a failure, closing @region and freeing @buffer are due. */
static int alloc_entries(struct mthca_cq *cq, u32 slots, struct linof_mlx_buffer *buffer,
			 struct linof_mlx_region *region, struct mthca_cqe_ring *ring)
{
	size_t size = slots * sizeof(struct mthca_cqe);
	int err = linof_mlx_buffer_alloc(cq->base.card, buffer, size);

	if (err)
		return err;
	*ring = (struct mthca_cqe_ring){ buffer->cpu, slots - 1 };
	mthca_cqes_clear(ring);
	return linof_mlx_region_of_queue(cq->base.card, region, cq->pdn, &buffer->mtt, size,
					 IB_ACCESS_LOCAL_WRITE);
}

static int get_kernel_memory(struct mthca_cq *cq, u32 slots)
{
	struct mthca_dev *dev = card_to_mthca(cq->base.card);
	u32 cqn = cq->base.sink.number;

	cq->pdn = dev->driver_pdn;
	return alloc_entries(cq, slots, &cq->base.buffer, &cq->region, &cq->ring) ?:
	       mthca_record_alloc(dev, &cq->count_record, MTHCA_RECORD_CQ_INDEX, cqn) ?:
	       mthca_record_alloc(dev, &cq->arm_record, MTHCA_RECORD_CQ_ARM, cqn);
}

static int get_user_memory(struct mthca_cq *cq, struct ib_udata *udata)
{
	struct mthca_create_cq request;
	int err;

	err = linof_mlx_read_request(udata, &request, sizeof(request)) ?:
	      mthca_pd_hold(mthca_ucontext_of(udata), request.pdn);
	if (err)
		return err;
	cq->owner = mthca_ucontext_of(udata);
	cq->pdn = request.pdn;
	cq->region.key = request.lkey;
	return mthca_user_record(udata, &cq->count_record, request.set_db_index,
				 request.set_db_page) ?:
	       mthca_user_record(udata, &cq->arm_record, request.arm_db_index, request.arm_db_page);
}

static int get_memory(struct linof_mlx_cq *base, u32 slots, struct ib_udata *udata)
{
	struct mthca_cq *cq = to_mthca_cq(&base->ibcq);

	return udata ? get_user_memory(cq, udata) : get_kernel_memory(cq, slots);
}

static void put_memory(struct linof_mlx_cq *base)
{
	struct mthca_dev *dev = card_to_mthca(base->card);
	struct mthca_cq *cq = to_mthca_cq(&base->ibcq);

	if (cq->owner) {
		mthca_pd_release(cq->owner, cq->pdn);
		return;
	}
	mthca_record_free(dev, &cq->arm_record);
	mthca_record_free(dev, &cq->count_record);
	linof_mlx_region_close(base->card, &cq->region);
}

static struct mthca_cq_context describe_entries(u32 lkey, u32 slots)
{
	return (struct mthca_cq_context){
		.size_and_uar = be32_encode_bits(ilog2(slots), LINOF_MLX_LOG_SIZE),
		.lkey = cpu_to_be32(lkey),
	};
}

static void encode(struct linof_mlx_cq *base, u32 uar, void *mailbox)
{
	struct mthca_cq *cq = to_mthca_cq(&base->ibcq);
	struct mthca_cq_context *context = mailbox;

	*context = describe_entries(cq->region.key, base->ibcq.cqe + 1);
	context->flags = cpu_to_be32(FLAG_TRANSLATES);
	context->size_and_uar |= cpu_to_be32(uar);
	context->error_eqn = cpu_to_be32(base->card->eqs[0].number);
	context->eqn = cpu_to_be32(base->eq->number);
	context->pdn = cpu_to_be32(cq->pdn);
	context->cqn = cpu_to_be32(base->sink.number);
	context->count_record = cpu_to_be32(cq->count_record.index);
	context->arm_record = cpu_to_be32(cq->arm_record.index);
}

static int switch_entries(struct mthca_cq *cq, u32 lkey, u32 slots)
{
	const struct mthca_cq_context context = describe_entries(lkey, slots);

	return linof_mlx_cq_switch(&cq->base, RESIZE_MODIFIER, &context);
}

static int resize_kernel_cq(struct mthca_cq *cq, u32 slots)
{
	struct linof_mlx_buffer buffer = {};
	struct linof_mlx_region region = {};
	struct mthca_cqe_ring ring;
	int err;

	err = alloc_entries(cq, slots, &buffer, &region, &ring) ?:
	      switch_entries(cq, region.key, slots);
	if (!err) {
		mthca_cq_move(cq, &ring);
		swap(cq->base.buffer, buffer);
		swap(cq->region, region);
	}
	linof_mlx_region_close(cq->base.card, &region);
	linof_mlx_buffer_free(cq->base.card, &buffer);
	return err;
}

static int resize(struct linof_mlx_cq *base, u32 slots, struct ib_udata *udata)
{
	struct mthca_cq *cq = to_mthca_cq(&base->ibcq);
	struct mthca_resize_cq request;

	if (!udata)
		return resize_kernel_cq(cq, slots);
	return linof_mlx_read_request(udata, &request, sizeof(request)) ?:
	       switch_entries(cq, request.lkey, slots);
}

const struct linof_mlx_cq_ops mthca_cq_ops = {
	.get_memory = get_memory,
	.put_memory = put_memory,
	.encode = encode,
	.resize = resize,
	.backlog = mthca_cq_backlog,
	.purge = mthca_cq_purge,
};
