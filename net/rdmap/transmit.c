// SPDX-License-Identifier: GPL-2.0
/* RDMAP's sending side: work requests, and responses to the peer, become segments. */
#include "stream.h"

/* Sends a message that fits one segment. */
static noinline int send_whole(struct rdmap_stream *stream, const struct ddp_unit *message,
			       const void *body)
{
	u32 len;
	u8 *room = ddp_tx_begin(&stream->tx, message, &len);

	if (!room)
		return FAULT_LOCAL;
	memcpy(room, body, len);
	ddp_tx_end(&stream->tx, message, len);
	return 0;
}

static int send_fixed(struct rdmap_stream *stream, enum rdmap_opcode opcode, const void *body)
{
	const struct ddp_unit message = rdmap_message(opcode);

	return send_whole(stream, &message, body);
}

static int send_ready(struct rdmap_stream *stream)
{
	/* An empty message's STag is not checked, but some adapters refuse STag 0. */
	const struct rdmap_read read = {
		.sink_stag = cpu_to_be32(RDMAP_SINK_STAG),
		.stag = cpu_to_be32(RDMAP_SINK_STAG),
	};
	struct ddp_unit message = rdmap_message(RDMAP_SEND);

	if (stream->ready_to_send == MPA_READY_WRITE) {
		message = rdmap_message(RDMAP_WRITE);
		message.stag = RDMAP_SINK_STAG;
	} else if (stream->ready_to_send == MPA_READY_READ) {
		message = rdmap_message(RDMAP_READ);
		stream->ready_unanswered = true;
	}
	stream->ready_to_send = 0;
	return send_whole(stream, &message, &read);
}

/* The functions that send one segment of a longer message return -EINPROGRESS until its last. */
static int send_payload(struct rdmap_stream *stream, struct rdmap_wqe *wqe,
			enum rdmap_opcode opcode)
{
	struct ddp_unit message = rdmap_message(opcode);
	u32 done = stream->tx.progress, len;
	u8 *room;

	message.length = wqe->length;
	if (message.tagged) {
		message.stag = wqe->rkey;
		message.offset = wqe->remote_addr;
	} else if (rdmap_kinds[opcode].invalidates) {
		message.stag = wqe->invalidate;
	}
	room = ddp_tx_begin(&stream->tx, &message, &len);
	if (!room)
		return FAULT_LOCAL;
	if (wqe->flags & IB_SEND_INLINE) {
		memcpy(room, (void *)wqe->sge + done, len);
	} else if (rdmap_gather(stream->qp->ibqp.pd, wqe->sge, done, room, len)) {
		wqe->status = IB_WC_LOC_PROT_ERR;
		return FAULT_LOCAL;
	}
	return ddp_tx_end(&stream->tx, &message, len) ? 0 : -EINPROGRESS;
}

static int send_immediate(struct rdmap_stream *stream, const struct rdmap_wqe *wqe)
{
	const struct rdmap_immediate body = { .verbs = wqe->immediate };

	stream->immediate_due = false;
	return send_fixed(stream, wqe->flags & IB_SEND_SOLICITED ? RDMAP_IMMEDIATE_SOLICITED :
								   RDMAP_IMMEDIATE, &body);
}

static noinline int send_write_and_immediate(struct rdmap_stream *stream, struct rdmap_wqe *wqe)
{
	int err;

	if (stream->immediate_due)
		return send_immediate(stream, wqe);
	err = send_payload(stream, wqe, RDMAP_WRITE);
	stream->immediate_due = !err;
	return err ?: -EINPROGRESS;
}

static int ask(struct rdmap_stream *stream, struct rdmap_wqe *wqe, enum rdmap_opcode opcode,
	       const void *body)
{
	if (!stream->terms.ord) {
		wqe->status = IB_WC_LOC_QP_OP_ERR;
		return FAULT_LOCAL;
	}
	stream->asked[stream->asked_head++ % MPA_MAX_DEPTH] = stream->qp->sq.next;
	return send_fixed(stream, opcode, body);
}

static int send_read(struct rdmap_stream *stream, struct rdmap_wqe *wqe)
{
	const struct rdmap_read read = {
		.sink_stag = cpu_to_be32(RDMAP_SINK_STAG),
		.length = cpu_to_be32(wqe->length),
		.stag = cpu_to_be32(wqe->rkey),
		.offset = cpu_to_be64(wqe->remote_addr),
	};

	return ask(stream, wqe, RDMAP_READ, &read);
}

static noinline int send_atomic(struct rdmap_stream *stream, struct rdmap_wqe *wqe)
{
	struct rdmap_atomic atomic = {
		.id = cpu_to_be32(stream->asked_head),
		.stag = cpu_to_be32(wqe->rkey),
		.offset = cpu_to_be64(wqe->remote_addr),
		.compare_mask = cpu_to_be64(U64_MAX),
	};

	switch (wqe->opcode) {
	case IB_WR_MASKED_ATOMIC_FETCH_AND_ADD:
		atomic.mask = cpu_to_be64(wqe->compare_add_mask);
		fallthrough;
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		atomic.operation = cpu_to_be32(RDMAP_FETCH_ADD);
		atomic.data = cpu_to_be64(wqe->compare_add);
		break;
	default:
		atomic.operation = cpu_to_be32(RDMAP_CMP_SWAP);
		atomic.data = cpu_to_be64(wqe->swap);
		atomic.mask = cpu_to_be64(U64_MAX);
		atomic.compare = cpu_to_be64(wqe->compare_add);
		if (wqe->opcode == IB_WR_MASKED_ATOMIC_CMP_AND_SWP) {
			atomic.mask = cpu_to_be64(wqe->swap_mask);
			atomic.compare_mask = cpu_to_be64(wqe->compare_add_mask);
		}
	}
	return ask(stream, wqe, RDMAP_ATOMIC, &atomic);
}

static int local_outcome(struct rdmap_wqe *wqe, int fault)
{
	if (!fault)
		return 0;
	wqe->status = IB_WC_MW_BIND_ERR;
	return FAULT_LOCAL;
}

static int execute(struct rdmap_stream *stream, struct rdmap_wqe *wqe)
{
	bool solicited = wqe->flags & IB_SEND_SOLICITED;
	const struct ib_qp *qp = &stream->qp->ibqp;

	switch (wqe->opcode) {
	case IB_WR_SEND:
		return send_payload(stream, wqe, solicited ? RDMAP_SEND_SOLICITED : RDMAP_SEND);
	case IB_WR_SEND_WITH_INV:
		return send_payload(stream, wqe, solicited ? RDMAP_SEND_SOLICITED_INVALIDATE :
							     RDMAP_SEND_INVALIDATE);
	case IB_WR_SEND_WITH_IMM:
		return send_immediate(stream, wqe);
	case IB_WR_RDMA_WRITE:
		return send_payload(stream, wqe, RDMAP_WRITE);
	case IB_WR_RDMA_WRITE_WITH_IMM:
		return send_write_and_immediate(stream, wqe);
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_READ_WITH_INV:
		return send_read(stream, wqe);
	case IB_WR_REG_MR:
		return local_outcome(wqe, rdmap_region_register(qp, wqe->rkey, wqe->access));
	case IB_WR_LOCAL_INV:
		return local_outcome(wqe, rdmap_region_invalidate(qp, wqe->invalidate, false));
	default:
		return send_atomic(stream, wqe);
	}
}

static void advance_send_queue(struct rdmap_stream *stream)
{
	struct rdmap_sq *sq = &stream->qp->sq;
	struct rdmap_wqe *wqe = rdmap_sq_at(sq, sq->next);
	int err = wqe->status ? FAULT_LOCAL : execute(stream, wqe);

	if (err > 0) {
		rdmap_stream_fail(stream, err, NULL);
	} else if (!err) {
		wqe->end = stream->tx.mpa.built;
		sq->next++;
	}
}

static int answer_read(struct rdmap_stream *stream, const struct rdmap_read *read)
{
	struct ddp_unit message = rdmap_message(RDMAP_READ_RESPONSE);
	struct rdmap_range source = {
		.pd = stream->qp->ibqp.pd,
		.stag = be32_to_cpu(read->stag),
		.offset = be64_to_cpu(read->offset) + stream->tx.progress,
		.length = be32_to_cpu(read->length),
		.right = IB_ACCESS_REMOTE_READ,
	};
	int fault = stream->tx.progress ? 0 : rdmap_region_check(&source);
	u8 *room;

	if (fault)
		return fault;
	message.stag = be32_to_cpu(read->sink_stag);
	message.offset = be64_to_cpu(read->sink_offset);
	message.length = source.length;
	room = ddp_tx_begin(&stream->tx, &message, &source.length);
	fault = room ? rdmap_region_copy(&source, room) : FAULT_LOCAL;
	if (fault)
		return fault;
	return ddp_tx_end(&stream->tx, &message, source.length) ? 0 : -EINPROGRESS;
}

static int answer_atomic(struct rdmap_stream *stream, const struct rdmap_atomic *atomic)
{
	struct rdmap_atomic_response response = { .id = atomic->id };
	u64 original;
	int fault = rdmap_region_atomic(stream->qp->ibqp.pd, atomic, &original);

	response.original = cpu_to_be64(original);
	return fault ?: send_fixed(stream, RDMAP_ATOMIC_RESPONSE, &response);
}

/* A request is checked and carried out in its turn, so all before it get their responses. */
static noinline void advance_responses(struct rdmap_stream *stream)
{
	const struct rdmap_request *request =
		&stream->requests[stream->requests_tail & stream->requests_mask];
	bool is_read = request->opcode == RDMAP_READ;
	int err = is_read ? answer_read(stream, &request->body.read) :
			    answer_atomic(stream, &request->body.atomic);

	if (err > 0) {
		const struct rdmap_culprit culprit = {
			.header = request->header,
			.header_len = DDP_UNTAGGED_HEADER,
			.ulpdu_len = DDP_UNTAGGED_HEADER + rdmap_kinds[request->opcode].size,
			.read = is_read ? &request->body.read : NULL,
		};

		rdmap_stream_fail(stream, err, &culprit);
	} else if (!err) {
		stream->requests_tail++;
	}
}

static bool may_start(const struct rdmap_stream *stream, const struct rdmap_wqe *wqe)
{
	u32 unanswered = stream->asked_head - stream->asked_tail + stream->ready_unanswered;

	if (!unanswered)
		return true;
	/* A request that is known to be bad lets those before it finish. */
	if (wqe->flags & IB_SEND_FENCE || wqe->status)
		return false;
	return !wqe->awaits_response || unanswered < stream->terms.ord;
}

static bool send_queue_ready(const struct rdmap_stream *stream)
{
	const struct rdmap_sq *sq = &stream->qp->sq;

	return sq->next != rdmap_sq_head(sq) && may_start(stream, rdmap_sq_at(sq, sq->next));
}

static bool response_due(const struct rdmap_stream *stream)
{
	return stream->requests_head != stream->requests_tail;
}

bool rdmap_transmit_wanted(const struct rdmap_stream *stream)
{
	return !stream->fault && !stream->muted &&
	       (stream->ready_to_send || response_due(stream) || send_queue_ready(stream));
}

void rdmap_transmit(struct rdmap_stream *stream)
{
	while (!mpa_tx_full(&stream->tx.mpa) && rdmap_transmit_wanted(stream)) {
		if (stream->ready_to_send && !stream->tx.progress && !stream->immediate_due) {
			if (send_ready(stream))
				rdmap_stream_fail(stream, FAULT_LOCAL, NULL);
			continue;
		}
		/* Whole messages alternate, so that neither side can starve the other. */
		if (!stream->tx.progress)
			stream->responding = response_due(stream) &&
					     (!stream->responding || !send_queue_ready(stream));
		if (stream->responding)
			advance_responses(stream);
		else
			advance_send_queue(stream);
	}
}

void rdmap_transmit_terminate(struct rdmap_stream *stream)
{
	struct ddp_unit message = rdmap_message(RDMAP_TERMINATE);

	message.length = stream->terminate_len;
	stream->tx.progress = 0;
	send_whole(stream, &message, stream->terminate);
}
