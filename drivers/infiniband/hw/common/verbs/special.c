// SPDX-License-Identifier: GPL-2.0
/* On QP0 and QP1 a WQE is a whole packet. This supplies what the card knows itself on any other. */
#include <rdma/ib_cache.h>
#include "verbs.h"

#define FLAG_VL15	BIT(17)
#define FLAG_KEEP_SLID	BIT(16)
#define FLAG_SL		GENMASK(11, 8)
#define IMMEDIATE_DLID	GENMASK(31, 16)

static bool describe(struct linof_mlx_qp *qp, struct linof_mlx_datagram *datagram)
{
	const struct ib_ud_wr *wr = datagram->wr;
	u32 port = qp->ibqp.port;
	u8 sl = be32_get_bits(datagram->av->flow, LINOF_MLX_FLOW_SL);
	bool is_qp0 = qp->ibqp.qp_type == IB_QPT_SMI;

	datagram->source_qp = qp->ibqp.qp_num;
	datagram->qkey = wr->remote_qkey & IB_QP_SET_QKEY ? qp->qkey : wr->remote_qkey;
	datagram->psn = qp->send_psn++;
	datagram->vl = is_qp0 ? 15 : linof_adapter_sl_to_vl(&qp->card->adapter, port, sl);
	if (datagram->av->source & LINOF_MLX_SOURCE_GLOBAL)
		datagram->sgid = &wr->ah->sgid_attr->gid;

	/* VL 15 is how the subnet manager forbids a service level. */
	return (is_qp0 || datagram->vl != 15) &&
	       !ib_get_cached_pkey(qp->ibqp.device, port, is_qp0 ? qp->pkey_index : wr->pkey_index,
				   &datagram->pkey);
}

static void route(const struct linof_mlx_datagram *datagram, struct linof_mlx_special_send *send)
{
	const struct linof_mlx_av *av = datagram->av;

	send->flags = FIELD_PREP(FLAG_SL, be32_get_bits(av->flow, LINOF_MLX_FLOW_SL));
	if (datagram->vl == 15)
		send->flags |= FLAG_VL15;
	if (av->dlid == IB_LID_PERMISSIVE)
		send->flags |= FLAG_KEEP_SLID;
	send->immediate = be32_encode_bits(be16_to_cpu(av->dlid), IMMEDIATE_DLID);
}

bool linof_mlx_special_send(struct linof_mlx_qp *qp, const struct ib_send_wr *wr,
			    struct linof_mlx_special_send *send)
{
	struct linof_mlx_datagram datagram = { .wr = ud_wr(wr) };
	u64 length = linof_mlx_payload_length(wr);

	if ((wr->opcode != IB_WR_SEND && wr->opcode != IB_WR_SEND_WITH_IMM) ||
	    (wr->send_flags & IB_SEND_INLINE) || length > BIT(qp->profile.log_max_message))
		return false;
	datagram.av = &to_linof_mlx_ah(ud_wr(wr)->ah)->av;
	datagram.length = length;
	if (!describe(qp, &datagram))
		return false;
	send->opcode = wr->opcode == IB_WR_SEND ? LINOF_MLX_OP_SEND : LINOF_MLX_OP_SEND_IMMEDIATE;
	route(&datagram, send);
	send->header_bytes = linof_mlx_datagram_headers(&datagram, send->headers);
	return true;
}
EXPORT_SYMBOL_GPL(linof_mlx_special_send);
