// SPDX-License-Identifier: GPL-2.0
/* A ConnectX's counters of transport errors, under the names that mlx4_ib gives them. */
#include "mlx4.h"

#define TRANSPORT_ERRORS	2
#define REPORT_WORDS		(0x200 / sizeof(__be32))

/* @offset is in the answer to DIAG_RPRT. */
#define COUNTER(counter, offset)	{ .name = #counter, .priv = (const void *)(offset) }

static const struct rdma_stat_desc counters[] = {
	COUNTER(rq_num_lle, 0x00),
	COUNTER(sq_num_lle, 0x04),
	COUNTER(rq_num_lqpoe, 0x08),
	COUNTER(sq_num_lqpoe, 0x0c),
	COUNTER(rq_num_lpe, 0x18),
	COUNTER(sq_num_lpe, 0x1c),
	COUNTER(rq_num_wrfe, 0x20),
	COUNTER(sq_num_wrfe, 0x24),
	COUNTER(sq_num_mwbe, 0x2c),
	COUNTER(sq_num_bre, 0x34),
	COUNTER(sq_num_rire, 0x44),
	COUNTER(rq_num_rire, 0x48),
	COUNTER(sq_num_rae, 0x4c),
	COUNTER(rq_num_rae, 0x50),
	COUNTER(sq_num_roe, 0x54),
	COUNTER(sq_num_tree, 0x5c),
	COUNTER(sq_num_rree, 0x64),
	COUNTER(rq_num_rnr, 0x68),
	COUNTER(sq_num_rnr, 0x6c),
	COUNTER(rq_num_oos, 0x100),
	COUNTER(sq_num_oos, 0x104),
	COUNTER(rq_num_udsdprd, 0x118),
	COUNTER(num_cqovf, 0x1a0),
};

static struct rdma_hw_stats *counters_alloc(struct ib_device *ibdev)
{
	return rdma_alloc_hw_stats_struct(counters, ARRAY_SIZE(counters),
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

static int counters_read(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index)
{
	__be32 report[REPORT_WORDS];
	int err = linof_mlx_run(to_linof_mlx(ibdev), .op = LINOF_MLX_DIAG_RPRT,
				.op_mod = TRANSPORT_ERRORS, .out = report,
				.out_len = sizeof(report));

	if (err)
		return err;
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		stats->value[i] = be32_to_cpu(report[(uintptr_t)counters[i].priv / sizeof(__be32)]);
	return ARRAY_SIZE(counters);
}

const struct ib_device_ops mlx4_counter_ops = {
	.alloc_hw_device_stats = counters_alloc,
	.get_hw_stats = counters_read,
};
