// SPDX-License-Identifier: GPL-2.0
/* The format of a completion (CQE). */
#include "connectx/connectx.h"

#define OPCODE_ERROR 0x1e

enum {
	CQE_QPN = FIELD(0x00, 23, 0),
	CQE_IMMEDIATE = WORD(0x04),	/* or the invalidated key, or the P_Key index */
	CQE_GLOBAL = FLAG(0x08, 31),
	CQE_PATH_BITS = FIELD(0x08, 30, 24),
	CQE_SOURCE_QPN = FIELD(0x08, 23, 0),
	CQE_SL = FIELD(0x0c, 31, 28),
	CQE_SLID = FIELD(0x0c, 15, 0),
	CQE_IP_OK = FLAG(0x10, 28),
	CQE_UDP = FLAG(0x10, 27),
	CQE_TCP = FLAG(0x10, 26),
	CQE_IPV4_OPTIONS = FLAG(0x10, 25),
	CQE_IPV6 = FLAG(0x10, 24),
	CQE_IPV4_FRAGMENT = FLAG(0x10, 23),
	CQE_IPV4 = FLAG(0x10, 22),
	CQE_TRANSPORT_OK = FLAG(0x10, 2),
	CQE_LENGTH = WORD(0x14),
	CQE_WQE_INDEX = FIELD(0x18, 31, 16),
	CQE_CHECKSUM = FIELD(0x18, 15, 0),
	CQE_SYNDROME = FIELD(0x18, 7, 0),
	CQE_IS_SEND = FLAG(0x1c, 6),
	CQE_OPCODE = FIELD(0x1c, 4, 0),
};

static const u8 receive_opcodes[] = {
	[OP_WRITE_IMMEDIATE] = 0,
	[OP_SEND] = 1,
	[OP_SEND_IMMEDIATE] = 2,
	[OP_SEND_INVALIDATE] = 3,
};

static void describe_checksums(struct connectx *card, const struct completion *completion, u8 *cqe)
{
	struct mlx_verdict verdict = mlx_inspect_datagram(completion->payload,
							  completion->payload_length);

	put_field(cqe, CQE_IPV4, verdict.ipv4);
	put_field(cqe, CQE_IPV6, verdict.ipv6);
	put_field(cqe, CQE_IPV4_FRAGMENT, verdict.fragment);
	put_field(cqe, CQE_IPV4_OPTIONS, verdict.options);
	put_field(cqe, CQE_TCP, verdict.tcp);
	put_field(cqe, CQE_UDP, verdict.udp);
	put_field(cqe, CQE_IP_OK, verdict.ip_ok);
	if (verdict.ip_ok && verdict.transport_ok) {
		put_field(cqe, CQE_TRANSPORT_OK, 1);
		put_field(cqe, CQE_CHECKSUM, 0xffff);
		++*card->mlx.count.checksums_verified;
	}
}

static void describe_receive(struct cx_qp *qp, const struct completion *completion, u8 *cqe)
{
	put_field(cqe, CQE_OPCODE, receive_opcodes[completion->operation]);
	if (completion->operation == OP_SEND)
		put_field(cqe, CQE_IMMEDIATE, completion->pkey_index);
	else
		put_field(cqe, CQE_IMMEDIATE, completion->immediate);
	put_field(cqe, CQE_GLOBAL, completion->global);
	put_field(cqe, CQE_PATH_BITS, completion->path_bits);
	put_field(cqe, CQE_SOURCE_QPN, completion->source_qpn);
	put_field(cqe, CQE_SL, completion->sl);
	put_field(cqe, CQE_SLID, completion->slid);
	if (qp->mlx.qp.attr.type == QP_UD && qp->card->mlx.ipoib_checksums)
		describe_checksums(qp->card, completion, cqe);
}

void cx_complete(struct qp *engine_qp, const struct completion *completion)
{
	struct cx_qp *qp = cx_qp_of(engine_qp);
	struct mlx_cq *cq = completion->is_send ? qp->mlx.send_cq : qp->mlx.receive_cq;
	bool failed = completion->status != STATUS_SUCCESS;
	u8 cqe[MLX_ENTRY_SIZE] = {};

	put_field(cqe, CQE_QPN, qp->mlx.number);
	put_field(cqe, CQE_WQE_INDEX, completion->index);
	put_field(cqe, CQE_IS_SEND, completion->is_send);
	if (completion->is_send)
		put_field(cqe, CQE_OPCODE, mlx_send_completed(&qp->mlx, completion));
	else if (!failed)
		describe_receive(qp, completion, cqe);

	if (failed) {
		put_field(cqe, CQE_OPCODE, OPCODE_ERROR);
		put_field(cqe, CQE_SYNDROME, mlx_syndromes[completion->status]);
		cx_count_error(qp->card, completion);
	} else {
		put_field(cqe, CQE_LENGTH, completion->length);
	}
	if (!cx_cq_push(container_of(cq, struct cx_cq, mlx), cqe, failed || completion->solicited,
			qp->mlx.privileged))
		qp_fail_soon(engine_qp);
}
