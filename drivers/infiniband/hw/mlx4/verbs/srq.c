// SPDX-License-Identifier: GPL-2.0
/* The memory and the context of a shared receive queue. */
#include <rdma/mlx4-abi.h>
#include "objects.h"

static int get_memory(struct linof_mlx_srq *base, u32 max_wr, struct ib_udata *udata)
{
	struct linof_mlx *card = to_linof_mlx(base->ibsrq.device);
	struct mlx4_ib_create_srq request = {};
	int err;

	if (udata)
		err = linof_mlx_read_request(udata, &request, sizeof(request)) ?:
		      linof_mlx_buffer_pin(card, &base->buffer, request.buf_addr,
					   (size_t)base->size << base->shift, 0);
	else
		err = linof_mlx_srq_alloc(base, 0, 0);
	return err ?: mlx4_queue_record_get(card, &to_mlx4_srq(&base->ibsrq)->record, udata,
					    request.db_addr, sizeof(__be32));
}

static void put_memory(struct linof_mlx_srq *base)
{
	mlx4_queue_record_put(to_linof_mlx(base->ibsrq.device), &to_mlx4_srq(&base->ibsrq)->record);
}

static void encode(struct linof_mlx_srq *base, u32 uar, void *mailbox)
{
	*(struct mlx4_srq_context *)mailbox = (struct mlx4_srq_context){
		.size_and_number = cpu_to_be32(FIELD_PREP(LINOF_MLX_LOG_SIZE, ilog2(base->size)) |
					       base->sink.number),
		.log_stride_units = base->shift - 4,
		.pages = mlx4_pages_word(base->buffer.mtt.address, base->buffer.mtt.page_shift),
		.pdn = cpu_to_be32(to_linof_mlx_pd(base->ibsrq.pd)->pdn),
		.doorbell_record = cpu_to_be64(to_mlx4_srq(&base->ibsrq)->record.dma),
	};
}

static u32 decode_limit(struct linof_mlx_srq *base, const void *mailbox)
{
	const struct mlx4_srq_context *context = mailbox;

	return be16_to_cpu(context->limit);
}

const struct linof_mlx_srq_ops mlx4_srq_ops = {
	.get_memory = get_memory,
	.put_memory = put_memory,
	.encode = encode,
	.decode_limit = decode_limit,
};
