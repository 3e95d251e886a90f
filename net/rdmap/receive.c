// SPDX-License-Identifier: GPL-2.0
/* RDMAP's receiving side: what to do with each segment that DDP hands up. */
#include "settings.h"
#include "stream.h"

struct rdmap_handler {
	int (*begin)(struct rdmap_stream *stream, const struct ddp_unit *segment);
	int (*place)(struct rdmap_stream *stream, const u8 *data, u32 len);
	int (*end)(struct rdmap_stream *stream, const struct ddp_unit *segment);
};

static int keep_body(struct rdmap_stream *stream, const u8 *data, u32 len)
{
	u32 at = stream->rx.placed;

	/* Only a Terminate can be longer, and its start is all that matters. */
	if (at < sizeof(stream->body.bytes))
		memcpy(stream->body.bytes + at, data, min(len, sizeof(stream->body.bytes) - at));
	return 0;
}

/* Placement is DDP's business, so these faults have codes of that layer. */
static int as_tagged(int fault)
{
	switch (fault) {
	case FAULT_STAG:
		return FAULT_TAGGED_STAG;
	case FAULT_BOUNDS:
		return FAULT_TAGGED_BOUNDS;
	case FAULT_DOMAIN:
		return FAULT_TAGGED_DOMAIN;
	case FAULT_WRAP:
		return FAULT_TAGGED_WRAP;
	default:
		return fault;
	}
}

static struct rdmap_range write_target(const struct rdmap_stream *stream, u32 len)
{
	return (struct rdmap_range) {
		.pd = stream->qp->ibqp.pd,
		.stag = stream->rx.segment.stag,
		.offset = stream->rx.segment.offset + stream->rx.placed,
		.length = len,
		.right = IB_ACCESS_REMOTE_WRITE,
	};
}

static int begin_write(struct rdmap_stream *stream, const struct ddp_unit *segment)
{
	const struct rdmap_range target = write_target(stream, segment->length);

	return as_tagged(rdmap_region_check(&target));
}

static int place_write(struct rdmap_stream *stream, const u8 *data, u32 len)
{
	const struct rdmap_range target = write_target(stream, len);

	return as_tagged(rdmap_region_copy(&target, (void *)data));
}

static int end_write(struct rdmap_stream *stream, const struct ddp_unit *segment)
{
	/* A repeated ready signal is no Write that Immediate Data could complete. */
	if (segment->stag == RDMAP_SINK_STAG)
		return 0;
	if (stream->write != WRITE_ARRIVING)
		stream->write_len = 0;
	stream->write_len += segment->length;
	stream->write = stream->rx.last ? WRITE_PLACED : WRITE_ARRIVING;
	return 0;
}

static int take_recv(struct rdmap_stream *stream, const struct ddp_unit *segment)
{
	if (!stream->has_recv)
		stream->has_recv = rdmap_rq_take(stream->qp, &stream->recv);
	if (!stream->has_recv)
		return -EAGAIN;
	stream->starved = false;
	return 0;
}

static int complete_recv(struct rdmap_stream *stream, struct ib_wc *wc)
{
	wc->wr_id = stream->recv.wr_id;
	wc->qp = &stream->qp->ibqp;
	stream->has_recv = false;
	stream->write = NO_WRITE;
	return rdmap_cq_add(wc->qp->recv_cq, wc,
			    rdmap_kinds[rdmap_opcode(&stream->rx.segment)].solicited);
}

static __flatten int begin_send(struct rdmap_stream *stream, const struct ddp_unit *segment)
{
	int err = take_recv(stream, segment);

	if (err || segment->offset + segment->length <= stream->recv.length)
		return err;
	stream->recv_status = IB_WC_LOC_LEN_ERR;
	return FAULT_TOO_LONG;
}

static __flatten int place_send(struct rdmap_stream *stream, const u8 *data, u32 len)
{
	if (!rdmap_scatter(stream->recv.pd, stream->recv.sge,
			   stream->rx.segment.offset + stream->rx.placed, data, len))
		return 0;
	stream->recv_status = IB_WC_LOC_PROT_ERR;
	return FAULT_LOCAL;
}

static __flatten int end_send(struct rdmap_stream *stream, const struct ddp_unit *segment)
{
	struct ib_wc wc = { .opcode = IB_WC_RECV, .byte_len = segment->offset + segment->length };

	if (!stream->rx.last)
		return 0;
	if (rdmap_kinds[rdmap_opcode(segment)].invalidates) {
		int fault = rdmap_region_invalidate(&stream->qp->ibqp, segment->stag, true);

		if (fault)
			return fault;
		wc.wc_flags = IB_WC_WITH_INVALIDATE;
		wc.ex.invalidate_rkey = segment->stag;
	}
	return complete_recv(stream, &wc);
}

static int end_immediate(struct rdmap_stream *stream, const struct ddp_unit *segment)
{
	bool after_write = stream->write == WRITE_PLACED;
	struct ib_wc wc = {
		.opcode = after_write ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV,
		.byte_len = after_write ? stream->write_len : 0,
		.wc_flags = IB_WC_WITH_IMM,
		.ex.imm_data = stream->body.immediate.verbs,
	};

	return complete_recv(stream, &wc);
}

static int queue_request(struct rdmap_stream *stream, const struct ddp_unit *segment)
{
	struct rdmap_request *request =
		&stream->requests[stream->requests_head++ & stream->requests_mask];

	request->opcode = rdmap_opcode(segment);
	request->body = stream->body;
	memcpy(request->header, stream->rx.header, sizeof(request->header));
	return 0;
}

static int begin_request(struct rdmap_stream *stream, const struct ddp_unit *segment)
{
	return stream->requests_head - stream->requests_tail < stream->terms.ird ?
	       0 : FAULT_NO_BUFFER;
}

static int end_atomic(struct rdmap_stream *stream, const struct ddp_unit *segment)
{
	u32 operation = rdmap_atomic_operation(&stream->body.atomic);

	if (operation != RDMAP_FETCH_ADD && operation != RDMAP_CMP_SWAP)
		return FAULT_OPCODE;
	return queue_request(stream, segment);
}

/* Responses come in the order of their requests. */
static struct rdmap_wqe *oldest_asked(const struct rdmap_stream *stream)
{
	return rdmap_sq_at(&stream->qp->sq, stream->asked[stream->asked_tail % MPA_MAX_DEPTH]);
}

static bool response_expected(const struct rdmap_stream *stream, bool to_read)
{
	enum ib_wr_opcode opcode = oldest_asked(stream)->opcode;

	return stream->asked_head != stream->asked_tail && !stream->ready_unanswered &&
	       to_read == (opcode == IB_WR_RDMA_READ || opcode == IB_WR_RDMA_READ_WITH_INV);
}

static int fail_asked(struct rdmap_stream *stream, enum ib_wc_status status, int fault)
{
	oldest_asked(stream)->status = status;
	return fault;
}

static int store_response(struct rdmap_stream *stream, const u8 *data, u32 len)
{
	if (rdmap_scatter(stream->qp->ibqp.pd, oldest_asked(stream)->sge, stream->response_got,
			  data, len))
		return fail_asked(stream, IB_WC_LOC_PROT_ERR, FAULT_LOCAL);
	stream->response_got += len;
	return 0;
}

static int finish_asked(struct rdmap_stream *stream)
{
	oldest_asked(stream)->awaits_response = false;
	stream->asked_tail++;
	stream->response_got = 0;
	return rdmap_sq_retire(stream->qp, stream->tx.mpa.sent);
}

static int begin_read_response(struct rdmap_stream *stream, const struct ddp_unit *segment)
{
	u32 left;

	if (stream->ready_unanswered)
		return segment->length ? FAULT_TAGGED_BOUNDS : 0;
	if (!response_expected(stream, true))
		return FAULT_OPCODE;
	left = oldest_asked(stream)->length - stream->response_got;
	if (segment->length && segment->stag != RDMAP_SINK_STAG)
		return fail_asked(stream, IB_WC_BAD_RESP_ERR, FAULT_TAGGED_STAG);
	if ((segment->length && segment->offset != stream->response_got) ||
	    segment->length > left || (stream->rx.last && segment->length < left))
		return fail_asked(stream, IB_WC_BAD_RESP_ERR, FAULT_TAGGED_BOUNDS);
	return 0;
}

static int end_read_response(struct rdmap_stream *stream, const struct ddp_unit *segment)
{
	const struct rdmap_wqe *wqe = oldest_asked(stream);

	if (!stream->rx.last)
		return 0;
	if (stream->ready_unanswered) {
		stream->ready_unanswered = false;
		return 0;
	}
	if (wqe->opcode == IB_WR_RDMA_READ_WITH_INV &&
	    rdmap_region_invalidate(&stream->qp->ibqp, wqe->invalidate, false))
		return fail_asked(stream, IB_WC_LOC_PROT_ERR, FAULT_LOCAL);
	return finish_asked(stream);
}

static int end_atomic_response(struct rdmap_stream *stream, const struct ddp_unit *segment)
{
	u64 original = be64_to_cpu(stream->body.atomic_response.original);

	if (!response_expected(stream, false))
		return FAULT_OPCODE;
	if (be32_to_cpu(stream->body.atomic_response.id) != stream->asked_tail)
		return fail_asked(stream, IB_WC_BAD_RESP_ERR, FAULT_MALFORMED);
	return store_response(stream, (u8 *)&original, sizeof(original)) ?: finish_asked(stream);
}

static int end_terminate(struct rdmap_stream *stream, const struct ddp_unit *segment)
{
	stream->peer_terminated = true;
	return fault_from_peer(be16_to_cpu(stream->body.terminate_cause), !stream->tx.mpa.built);
}

static int begin_ready(struct rdmap_stream *stream, const struct ddp_unit *segment)
{
	enum rdmap_opcode agreed = stream->ready_to_receive == MPA_READY_WRITE ? RDMAP_WRITE :
				   stream->ready_to_receive == MPA_READY_READ ? RDMAP_READ :
										RDMAP_SEND;

	if (rdmap_opcode(segment) != agreed || segment->length != rdmap_kinds[agreed].size ||
	    !stream->rx.last)
		return FAULT_READY;
	return 0;
}

/* The signal takes no receive, and a Read is answered even if the IRD is 0. */
static int end_ready(struct rdmap_stream *stream, const struct ddp_unit *segment)
{
	if (stream->ready_to_receive == MPA_READY_READ) {
		if (stream->body.read.length)
			return FAULT_READY;
		queue_request(stream, segment);
	}
	stream->ready_to_receive = 0;
	return 0;
}

static const struct rdmap_handler handlers[RDMAP_OPCODES] = {
	[RDMAP_WRITE] = { begin_write, place_write, end_write },
	[RDMAP_READ] = { begin_request, keep_body, queue_request },
	[RDMAP_READ_RESPONSE] = { begin_read_response, store_response, end_read_response },
	[RDMAP_SEND ... RDMAP_SEND_SOLICITED_INVALIDATE] = { begin_send, place_send, end_send },
	[RDMAP_TERMINATE] = { NULL, keep_body, end_terminate },
	[RDMAP_IMMEDIATE ... RDMAP_IMMEDIATE_SOLICITED] = { take_recv, keep_body, end_immediate },
	[RDMAP_ATOMIC] = { begin_request, keep_body, end_atomic },
	[RDMAP_ATOMIC_RESPONSE] = { NULL, keep_body, end_atomic_response },
};

static const struct rdmap_handler ready_handler = { begin_ready, keep_body, end_ready };

static struct rdmap_stream *to_stream(struct ddp_rx *rx)
{
	return container_of(rx, struct rdmap_stream, rx);
}

static __flatten int begin(struct ddp_rx *rx)
{
	enum rdmap_opcode opcode = rdmap_opcode(&rx->segment);
	int fault = rdmap_segment_check(&rx->segment, rx->last);
	struct rdmap_stream *stream = to_stream(rx);

	if (fault)
		return fault;
	stream->muted = false;
	stream->remind_after = 0;
	stream->handler = stream->ready_to_receive && opcode != RDMAP_TERMINATE ?
			  &ready_handler : &handlers[opcode];
	return stream->handler->begin ? stream->handler->begin(stream, &rx->segment) : 0;
}

static int place(struct ddp_rx *rx, const u8 *data, u32 len)
{
	return to_stream(rx)->handler->place(to_stream(rx), data, len);
}

static int end(struct ddp_rx *rx)
{
	return to_stream(rx)->handler->end(to_stream(rx), &rx->segment);
}

const struct ddp_rx_ops rdmap_rx_ops = { .begin = begin, .place = place, .end = end };

void rdmap_receive_fail(struct rdmap_stream *stream, int fault)
{
	const struct rdmap_culprit culprit = {
		.header = stream->rx.header,
		.header_len = stream->rx.header_len,
		.ulpdu_len = stream->rx.mpa.ulpdu_len,
	};

	rdmap_stream_fail(stream, fault, &culprit);
}

bool rdmap_receive(struct rdmap_stream *stream, struct mpa_bytes *in)
{
	int err = stream->fault ?: mpa_receive(&stream->rx.mpa, in);

	if (err > 0) {
		rdmap_receive_fail(stream, err);
	} else if (err && !stream->starved) {
		stream->starved = true;
		stream->starved_until = jiffies + rdmap_receive_timeout();
		rdmap_count(stream->qp->ibqp.device, RDMAP_RECEIVE_WAITS);
	}
	return !err;
}
