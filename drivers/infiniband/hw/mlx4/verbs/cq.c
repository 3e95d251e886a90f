// SPDX-License-Identifier: GPL-2.0
/* The memory and the context of a completion queue. */
#include <rdma/mlx4-abi.h>
#include "objects.h"

#define CQ_DOORBELL		0x20
#define RECORD_SIZE		8

/* Modifiers of MODIFY_CQ. */
#define MODIFY_SIZE		0
#define MODIFY_MODERATION	1

static struct mlx4_cq_context describe_buffer(const struct linof_mlx_buffer *buffer, u32 slots)
{
	return (struct mlx4_cq_context){
		.size_and_uar = be32_encode_bits(ilog2(slots), LINOF_MLX_LOG_SIZE),
		.pages = mlx4_pages_word(buffer->mtt.address, buffer->mtt.page_shift),
	};
}

/* A process has its entries at @address. */
static int get_buffer(struct linof_mlx *card, struct linof_mlx_buffer *buffer, u32 slots,
		      struct ib_udata *udata, u64 address)
{
	size_t size = (size_t)slots * card_to_mlx4(card)->cqe_size;

	return udata ? linof_mlx_buffer_pin(card, buffer, address, size, IB_ACCESS_LOCAL_WRITE) :
		       linof_mlx_buffer_alloc(card, buffer, size);
}

static struct mlx4_cqe_ring ring_in(struct linof_mlx *card, const struct linof_mlx_buffer *buffer,
				    u32 slots)
{
	return mlx4_cqe_ring(buffer->cpu, slots, card_to_mlx4(card)->cqe_size);
}

static int get_memory(struct linof_mlx_cq *base, u32 slots, struct ib_udata *udata)
{
	struct mlx4_cq *cq = to_mlx4_cq(&base->ibcq);
	struct mlx4_ib_create_cq request = {};
	struct linof_mlx *card = base->card;
	int err;

	err = linof_mlx_read_request(udata, &request, sizeof(request)) ?:
	      get_buffer(card, &base->buffer, slots, udata, request.buf_addr) ?:
	      mlx4_queue_record_get(card, &cq->record, udata, request.db_addr, RECORD_SIZE);
	if (err || udata)
		return err;
	cq->ring = ring_in(card, &base->buffer, slots);
	cq->doorbell = card->kernel_doorbells + CQ_DOORBELL;
	return 0;
}

static void put_memory(struct linof_mlx_cq *base)
{
	mlx4_queue_record_put(base->card, &to_mlx4_cq(&base->ibcq)->record);
}

static void encode(struct linof_mlx_cq *base, u32 uar, void *mailbox)
{
	struct mlx4_cq_context *context = mailbox;

	*context = describe_buffer(&base->buffer, base->ibcq.cqe + 1);
	context->size_and_uar |= cpu_to_be32(uar);
	context->eqn = cpu_to_be32(base->eq->number);
	context->doorbell_record = cpu_to_be64(to_mlx4_cq(&base->ibcq)->record.dma);
}

int mlx4_moderate_cq(struct ib_cq *ibcq, u16 count, u16 microseconds)
{
	struct linof_mlx_cq *cq = to_linof_mlx_cq(ibcq);
	const struct mlx4_cq_context context = {
		.moderation_count = cpu_to_be16(count),
		.moderation_period = cpu_to_be16(microseconds),
	};

	return linof_mlx_run(cq->card, .op = LINOF_MLX_MODIFY_CQ, .op_mod = MODIFY_MODERATION,
			     .in_mod = cq->sink.number, .in = &context, .in_len = sizeof(context));
}

static int resize(struct linof_mlx_cq *base, u32 slots, struct ib_udata *udata)
{
	struct mlx4_ib_resize_cq request = {};
	struct linof_mlx_buffer buffer = {};
	struct mlx4_cq_context context;
	struct mlx4_cqe_ring ring;
	int err;

	err = linof_mlx_read_request(udata, &request, sizeof(request)) ?:
	      get_buffer(base->card, &buffer, slots, udata, request.buf_addr);
	if (err)
		return err;
	context = describe_buffer(&buffer, slots);
	err = linof_mlx_cq_switch(base, MODIFY_SIZE, &context);
	if (!err && !udata) {
		ring = ring_in(base->card, &buffer, slots);
		mlx4_cq_move(to_mlx4_cq(&base->ibcq), &ring);
	}
	if (!err)
		swap(base->buffer, buffer);
	linof_mlx_buffer_free(base->card, &buffer);
	return err;
}

const struct linof_mlx_cq_ops mlx4_cq_ops = {
	.get_memory = get_memory,
	.put_memory = put_memory,
	.encode = encode,
	.resize = resize,
	.backlog = mlx4_cq_backlog,
	.purge = mlx4_cq_purge,
};
