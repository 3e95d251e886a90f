// SPDX-License-Identifier: GPL-2.0
/* What completions say: their results, their error syndromes, and those that make no sense. */
#include "verbs.h"

static const u8 statuses[] = {
	[0x01] = IB_WC_LOC_LEN_ERR,
	[0x02] = IB_WC_LOC_QP_OP_ERR,
	[0x04] = IB_WC_LOC_PROT_ERR,
	[0x05] = IB_WC_WR_FLUSH_ERR,
	[0x06] = IB_WC_MW_BIND_ERR,
	[0x10] = IB_WC_BAD_RESP_ERR,
	[0x11] = IB_WC_LOC_ACCESS_ERR,
	[0x12] = IB_WC_REM_INV_REQ_ERR,
	[0x13] = IB_WC_REM_ACCESS_ERR,
	[0x14] = IB_WC_REM_OP_ERR,
	[0x15] = IB_WC_RETRY_EXC_ERR,
	[0x16] = IB_WC_RNR_RETRY_EXC_ERR,
	[0x22] = IB_WC_REM_ABORT_ERR,
};

enum ib_wc_status linof_mlx_wc_status(u8 syndrome)
{
	if (syndrome < ARRAY_SIZE(statuses) && statuses[syndrome] != IB_WC_SUCCESS)
		return statuses[syndrome];
	return IB_WC_GENERAL_ERR;
}

void linof_mlx_wc_fail(struct ib_wc *wc, bool is_send, u8 syndrome, u8 vendor_syndrome)
{
	wc->status = linof_mlx_wc_status(syndrome);
	wc->vendor_err = vendor_syndrome;
	wc->opcode = is_send ? IB_WC_SEND : IB_WC_RECV;
	wc->wc_flags = 0;
}
EXPORT_SYMBOL_GPL(linof_mlx_wc_fail);

const struct linof_mlx_send_result linof_mlx_send_results[LINOF_MLX_OPCODE + 1] = {
	[LINOF_MLX_OP_SEND] = { true, IB_WC_SEND },
	[LINOF_MLX_OP_SEND_IMMEDIATE] = { true, IB_WC_SEND, IB_WC_WITH_IMM },
	[LINOF_MLX_OP_SEND_INVALIDATE] = { true, IB_WC_SEND },
	[LINOF_MLX_OP_LSO] = { true, IB_WC_LSO },
	[LINOF_MLX_OP_WRITE] = { true, IB_WC_RDMA_WRITE },
	[LINOF_MLX_OP_WRITE_IMMEDIATE] = { true, IB_WC_RDMA_WRITE, IB_WC_WITH_IMM },
	[LINOF_MLX_OP_READ] = { true, IB_WC_RDMA_READ },
	[LINOF_MLX_OP_COMPARE_SWAP] = { true, IB_WC_COMP_SWAP, 0, 8 },
	[LINOF_MLX_OP_FETCH_ADD] = { true, IB_WC_FETCH_ADD, 0, 8 },
	[LINOF_MLX_OP_MASKED_COMPARE_SWAP] = { true, IB_WC_MASKED_COMP_SWAP, 0, 8 },
	[LINOF_MLX_OP_MASKED_FETCH_ADD] = { true, IB_WC_MASKED_FETCH_ADD, 0, 8 },
	[LINOF_MLX_OP_REGISTER] = { true, IB_WC_REG_MR },
	[LINOF_MLX_OP_INVALIDATE] = { true, IB_WC_LOCAL_INV },
};
EXPORT_SYMBOL_GPL(linof_mlx_send_results);

void linof_mlx_cq_stray(struct linof_mlx_cq *cq, u32 qpn)
{
	cq->strays++;
	pr_warn_ratelimited("%s: CQ %#x: ignored a completion of QP %#x for a request that was not posted (%u so far)\n",
			    cq->card->adapter.ibdev.name, cq->sink.number, qpn, cq->strays);
}
EXPORT_SYMBOL_GPL(linof_mlx_cq_stray);
