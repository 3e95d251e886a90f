// SPDX-License-Identifier: GPL-2.0
/*
 * The rules of a QP's transitions. ib_core checks which attributes go with
 * each, and passes their values on as the caller gave them.
 */
#include <linof/mlx_verbs.h>

#define MAX_TIMER	31
#define MAX_RETRIES	7
#define MAX_QPN		0xffffff

static const u8 commands[IB_QPS_ERR + 1][IB_QPS_ERR + 1] = {
	[IB_QPS_RESET][IB_QPS_INIT] = LINOF_MLX_RST2INIT_QP,
	[IB_QPS_INIT][IB_QPS_INIT] = LINOF_MLX_INIT2INIT_QP,
	[IB_QPS_INIT][IB_QPS_RTR] = LINOF_MLX_INIT2RTR_QP,
	[IB_QPS_RTR][IB_QPS_RTS] = LINOF_MLX_RTR2RTS_QP,
	[IB_QPS_RTS][IB_QPS_RTS] = LINOF_MLX_RTS2RTS_QP,
	[IB_QPS_RTS][IB_QPS_SQD] = LINOF_MLX_RTS2SQD_QP,
	[IB_QPS_SQD][IB_QPS_SQD] = LINOF_MLX_SQD2SQD_QP,
	[IB_QPS_SQD][IB_QPS_RTS] = LINOF_MLX_SQD2RTS_QP,
	[IB_QPS_SQE][IB_QPS_RTS] = LINOF_MLX_SQERR2RTS_QP,
};

enum linof_mlx_op linof_mlx_qp_command(enum ib_qp_state from, enum ib_qp_state to)
{
	if (to == IB_QPS_RESET)
		return LINOF_MLX_2RST_QP;
	return to == IB_QPS_ERR ? LINOF_MLX_2ERR_QP : commands[from][to];
}

static bool is_port(u32 port, const struct linof_mlx_qp_limits *limits)
{
	return port >= 1 && port <= limits->ports;
}

static const char *path_fault(const struct ib_qp_attr *attr, int mask,
			      const struct linof_mlx_qp_limits *limits)
{
	if ((mask & IB_QP_PORT) && !is_port(attr->port_num, limits))
		return "there is no such port";
	if ((mask & IB_QP_PKEY_INDEX) && attr->pkey_index >= limits->pkeys)
		return "the P_Key index is beyond the table";
	if ((mask & IB_QP_PATH_MTU) && !in_range32(attr->path_mtu, IB_MTU_256, limits->max_mtu))
		return "the card has no such MTU";
	if ((mask & IB_QP_TIMEOUT) && attr->timeout > MAX_TIMER)
		return "the ACK timeout is above 31";
	return mask & IB_QP_AV ? linof_mlx_av_fault(&attr->ah_attr) : NULL;
}

static const char *alternate_path_fault(const struct ib_qp_attr *attr,
					const struct linof_mlx_qp_limits *limits)
{
	const struct ib_qp_attr as_primary = {
		.port_num = attr->alt_port_num,
		.pkey_index = attr->alt_pkey_index,
		.timeout = attr->alt_timeout,
		.ah_attr = attr->alt_ah_attr,
	};

	return path_fault(&as_primary, IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_TIMEOUT | IB_QP_AV,
			  limits);
}

static const char *transport_fault(const struct ib_qp_attr *attr, int mask,
				   const struct linof_mlx_qp_limits *limits)
{
	if ((mask & IB_QP_DEST_QPN) && attr->dest_qp_num > MAX_QPN)
		return "the remote QP number has more than 24 bits";
	if ((mask & IB_QP_RETRY_CNT) && attr->retry_cnt > MAX_RETRIES)
		return "the retry count is above 7";
	if ((mask & IB_QP_RNR_RETRY) && attr->rnr_retry > MAX_RETRIES)
		return "the RNR retry count is above 7";
	if ((mask & IB_QP_MIN_RNR_TIMER) && attr->min_rnr_timer > MAX_TIMER)
		return "the RNR timer is above 31";
	if ((mask & IB_QP_MAX_QP_RD_ATOMIC) && attr->max_rd_atomic > limits->max_rd_atomic)
		return "the card cannot start so many Reads and atomics";
	if ((mask & IB_QP_MAX_DEST_RD_ATOMIC) &&
	    attr->max_dest_rd_atomic > limits->max_dest_rd_atomic)
		return "the card cannot answer so many Reads and atomics";
	if ((mask & IB_QP_PATH_MIG_STATE) && (u32)attr->path_mig_state > IB_MIG_ARMED)
		return "there is no such migration state";
	return NULL;
}

const char *linof_mlx_qp_fault(const struct ib_qp_attr *attr, int mask,
			       const struct linof_mlx_qp_limits *limits)
{
	const char *fault = path_fault(attr, mask, limits) ?: transport_fault(attr, mask, limits);

	if (!fault && (mask & IB_QP_ALT_PATH))
		fault = alternate_path_fault(attr, limits);
	return fault;
}
