// SPDX-License-Identifier: GPL-2.0
/*
 * The format of a completion (CQE), which names its WQE by address.
 *
 * In Tavor mode one CQE in error stands for all that the queue still holds.
 * Software follows the links from the failed WQE, through as many doorbells as
 * the CQE counts.
 */
#include "fabric/packet.h"
#include "infinihost/infinihost.h"

#define OPCODE_ERROR 0xfe	/* plus one for a send */

enum {
	CQE_QPN = FIELD(0x00, 23, 0),
	CQE_CHECKSUM_HIGH = FIELD(0x04, 31, 24),
	CQE_CHECKSUM_LOW = FIELD(0x08, 31, 24),
	CQE_SOURCE_QPN = FIELD(0x08, 23, 0),
	CQE_SL = FIELD(0x0c, 31, 28),
	CQE_IP_OK = FLAG(0x0c, 24),
	CQE_GLOBAL = FLAG(0x0c, 23),
	CQE_PATH_BITS = FIELD(0x0c, 22, 16),
	CQE_SLID = FIELD(0x0c, 15, 0),
	CQE_IMMEDIATE = WORD(0x10),
	CQE_PKEY_INDEX = FIELD(0x10, 31, 16),
	CQE_SYNDROME = FIELD(0x10, 31, 24),
	CQE_DOORBELLS = FIELD(0x10, 15, 0),
	CQE_LENGTH = WORD(0x14),
	CQE_WQE = WORD(0x18),
	CQE_SERVICE = FIELD(0x1c, 31, 29),
	CQE_OPCODE = FIELD(0x1c, 31, 24),
	CQE_IS_SEND = FLAG(0x1c, 23),
};

/* A receive has the opcode of a packet. */
static const u8 receive_opcodes[] = {
	[OP_SEND] = SEND_ONLY,
	[OP_SEND_IMMEDIATE] = SEND_ONLY_IMMEDIATE,
	[OP_WRITE_IMMEDIATE] = WRITE_ONLY_IMMEDIATE,
};

static const u8 services[] = { [QP_RC] = 0, [QP_UC] = 1, [QP_UD ... QP_GSI] = 3 };

static void describe_checksums(struct mlx_card *card, const struct completion *completion, u8 *cqe)
{
	struct mlx_verdict verdict = mlx_inspect_datagram(completion->payload,
							  completion->payload_length);

	put_field(cqe, CQE_IP_OK, verdict.ip_ok);
	if (verdict.ip_ok && verdict.transport_ok) {
		put_field(cqe, CQE_CHECKSUM_HIGH, 0xff);
		put_field(cqe, CQE_CHECKSUM_LOW, 0xff);
		++*card->count.checksums_verified;
	}
}

static void describe_receive(struct mlx_qp *qp, const struct completion *completion, u8 *cqe)
{
	put_field(cqe, CQE_OPCODE, receive_opcodes[completion->operation]);
	put_field(cqe, CQE_SERVICE, services[qp->qp.attr.type]);
	if (completion->operation == OP_SEND)
		put_field(cqe, CQE_PKEY_INDEX, completion->pkey_index);
	else
		put_field(cqe, CQE_IMMEDIATE, completion->immediate);
	put_field(cqe, CQE_SOURCE_QPN, completion->source_qpn);
	put_field(cqe, CQE_SL, completion->sl);
	put_field(cqe, CQE_GLOBAL, completion->global);
	put_field(cqe, CQE_PATH_BITS, completion->path_bits);
	put_field(cqe, CQE_SLID, completion->slid);
	if (qp->qp.attr.type == QP_UD && qp->card->ipoib_checksums)
		describe_checksums(qp->card, completion, cqe);
}

/* A receive that fails by itself need not end its queue, and an SRQ outlives the QP. */
static u32 abandon_rest(struct ih_qp *qp, const struct completion *completion)
{
	u32 waiting = qp->receive.waiting;

	if (completion->is_send)
		return ih_abandon_sends(&qp->send, completion->index);
	if (completion->status != STATUS_FLUSHED)
		return 0;
	qp->receive.waiting = 0;
	return waiting;
}

static void describe_error(struct ih_qp *qp, const struct completion *completion, u8 *cqe)
{
	put_field(cqe, CQE_OPCODE, OPCODE_ERROR + completion->is_send);
	put_field(cqe, CQE_SYNDROME, mlx_syndromes[completion->status]);
	if (!ih_of(qp->qp.card)->mem_free)
		put_field(cqe, CQE_DOORBELLS, abandon_rest(qp, completion));
}

void ih_complete(struct qp *engine_qp, const struct completion *completion)
{
	struct ih_qp *qp = ih_qp_of(engine_qp);
	struct mlx_cq *cq = completion->is_send ? qp->qp.send_cq : qp->qp.receive_cq;
	bool failed = completion->status != STATUS_SUCCESS;
	u8 cqe[MLX_ENTRY_SIZE] = {};

	if (completion->is_send && qp->send.covered) {
		qp->send.covered--;
		return;
	}
	put_field(cqe, CQE_QPN, qp->qp.number);
	if (completion->is_send) {
		put_field(cqe, CQE_WQE,
			  qp->send.descriptors[completion->index % IH_DESCRIPTORS].address);
		put_field(cqe, CQE_OPCODE, mlx_send_completed(&qp->qp, completion));
		put_field(cqe, CQE_IS_SEND, !failed);
	} else {
		put_field(cqe, CQE_WQE, completion->index);
		if (!failed)
			describe_receive(&qp->qp, completion, cqe);
	}
	if (failed)
		describe_error(qp, completion, cqe);
	else
		put_field(cqe, CQE_LENGTH, completion->length);
	if (!ih_cq_push(ih_cq_of(cq), cqe, failed || completion->solicited))
		qp_fail_soon(engine_qp);
}
