// SPDX-License-Identifier: GPL-2.0
/* A stream's beginning and end, and how its end is reported. */
#include "stream.h"

struct rdmap_stream *rdmap_stream_create(struct rdmap_qp *qp, const struct mpa_terms *terms,
					 bool aligned)
{
	struct rdmap_stream *stream = kzalloc(sizeof(*stream), GFP_KERNEL);
	u32 slots = roundup_pow_of_two(max_t(u32, terms->ird, 1));

	if (!stream)
		return NULL;
	stream->requests = kcalloc(slots, sizeof(*stream->requests), GFP_KERNEL);
	if (!stream->requests || ddp_rx_init(&stream->rx, terms, &rdmap_rx_ops)) {
		kfree(stream->requests);
		kfree(stream);
		return NULL;
	}
	mpa_tx_init(&stream->tx.mpa, terms, aligned);
	stream->qp = qp;
	stream->terms = *terms;
	stream->requests_mask = slots - 1;
	stream->recv_status = IB_WC_WR_FLUSH_ERR;
	stream->muted = !terms->initiator;
	if (terms->initiator)
		stream->ready_to_send = terms->ready;
	else
		stream->ready_to_receive = terms->ready;
	return stream;
}

noinline void rdmap_stream_fail(struct rdmap_stream *stream, int fault,
				const struct rdmap_culprit *culprit)
{
	if (stream->fault)
		return;
	stream->fault = fault;
	if (stream->peer_terminated || fault == FAULT_LOST)
		return;
	stream->terminate_len = rdmap_terminate_encode(stream->terminate, fault,
						       fault == FAULT_LOCAL ? NULL : culprit);
}

void rdmap_stream_retire(struct rdmap_stream *stream)
{
	if (rdmap_sq_retire(stream->qp, stream->tx.mpa.sent))
		rdmap_stream_fail(stream, FAULT_LOCAL, NULL);
}

/* Sends and Writes complete unconfirmed, so the oldest request left stands for the culprit. */
static void blame_oldest(struct rdmap_sq *sq, int fault)
{
	struct rdmap_wqe *wqe = rdmap_sq_at(sq, sq->tail);

	if (sq->tail == rdmap_sq_head(sq) || wqe->status)
		return;
	wqe->vendor_err = FAULT_CAUSE(fault);
	if (fault_is_protection(fault))
		wqe->status = IB_WC_REM_ACCESS_ERR;
	else if (FAULT_TYPE(fault) == 2)
		wqe->status = IB_WC_REM_INV_REQ_ERR;
	else
		wqe->status = IB_WC_REM_OP_ERR;
}

static void report_terminate(struct rdmap_stream *stream)
{
	bool received = stream->peer_terminated;
	struct ib_qp *qp = &stream->qp->ibqp;
	int fault = stream->fault;

	rdmap_count(qp->device, received ? RDMAP_TERMINATES_RECEIVED : RDMAP_TERMINATES_SENT);
	ibdev_notice_ratelimited(qp->device, "QP %u: %s Terminate %u/%u/0x%02x: %s\n", qp->qp_num,
				 received ? "received" : "sent", FAULT_LAYER(fault),
				 FAULT_TYPE(fault), FAULT_CODE(fault), fault_words(fault));
	if (received)
		blame_oldest(&stream->qp->sq, fault);
	rdmap_qp_event(stream->qp, !received && fault_is_protection(fault) ?
				   IB_EVENT_QP_ACCESS_ERR : IB_EVENT_QP_FATAL);
}

void rdmap_stream_destroy(struct rdmap_stream *stream)
{
	if (stream->peer_terminated || stream->terminate_len)
		report_terminate(stream);
	if (stream->has_recv && !stream->qp->resetting)
		rdmap_rq_fail(stream->qp, &stream->recv, stream->recv_status);
	mpa_tx_free(&stream->tx.mpa);
	mpa_rx_free(&stream->rx.mpa);
	kfree(stream->requests);
	kfree(stream);
}
