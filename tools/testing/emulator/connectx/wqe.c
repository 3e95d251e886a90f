// SPDX-License-Identifier: GPL-2.0
/* What a ConnectX's send WQE has of its own: the opcode and flags, and LSO. */
#include "connectx/connectx.h"

#define INLINE_BLOCK 64

enum {
	CONTROL_BIG_LSO_HEADER = FLAG(0x00, 6),
	CONTROL_OPCODE = FIELD(0x00, 4, 0),
	CONTROL_FENCE = FLAG(0x04, 6),
	CONTROL_STRONG_ORDER = FLAG(0x08, 7),
	CONTROL_COMPLETION = FIELD(0x08, 3, 2),
	CONTROL_LOOPBACK = FLAG(0x08, 0),

	ADDRESS_LOOPBACK = FLAG(0x00, 31),

	LSO_SEGMENT_SIZE = FIELD(0x00, 29, 16),
	LSO_HEADER_SIZE = FIELD(0x00, 15, 0),
};

static enum wqe_fault read_lso(struct wqe_cursor *cursor, struct mlx_offload *offload,
			       struct sg_list *list)
{
	const u8 *segment = cursor->wqe + cursor->at;

	if (cursor->at == cursor->size)
		return WQE_BAD_SIZE;
	offload->segment_size = get_field(segment, LSO_SEGMENT_SIZE);
	offload->header_size = get_field(segment, LSO_HEADER_SIZE);
	if (!wqe_take(cursor, 4 + offload->header_size) ||
	    !sg_add_inline(list, segment + 4, offload->header_size))
		return WQE_BAD_SIZE;
	if (!offload->segment_size || !offload->header_size ||
	    (4 + offload->header_size > INLINE_BLOCK &&
	     !get_field(cursor->wqe, CONTROL_BIG_LSO_HEADER)))
		return WQE_BAD_LSO;
	return WQE_SOUND;
}

static enum wqe_fault read_datagram(const struct mlx_qp *qp, struct wqe_cursor *cursor,
				    struct send_request *request)
{
	const u8 *segment = wqe_take(cursor, WQE_DATAGRAM_SIZE);
	struct mlx_offload offload = {};
	enum wqe_fault fault;

	if (!segment)
		return WQE_BAD_SIZE;
	request->force_loopback |= get_field(segment, ADDRESS_LOOPBACK);
	fault = mlx_read_destination(qp, segment, segment, request);
	if (!fault && get_field(cursor->wqe, CONTROL_OPCODE) == WQE_LSO)
		fault = read_lso(cursor, &offload, &request->data);
	mlx_note_offload(qp, cursor->wqe, offload, request);
	return fault;
}

static const struct wqe_format wqe_format = {
	.opcodes = UINT32_MAX,
	.inline_block = INLINE_BLOCK,
	.max_read_size = 512,
	.read_datagram = read_datagram,
};

void cx_decode_wqe(const struct cx_qp *qp, const u8 *wqe, u32 size, struct send_request *request)
{
	request->signaled = get_field(wqe, CONTROL_COMPLETION);
	request->fence = get_field(wqe, CONTROL_FENCE);
	request->force_loopback = get_field(wqe, CONTROL_LOOPBACK);
	mlx_decode_wqe(&qp->mlx, &wqe_format, get_field(wqe, CONTROL_OPCODE),
		       (struct wqe_cursor){ .wqe = wqe, .size = size }, request);
	if (request->operation == OP_LOCAL)
		request->fence |= get_field(wqe, CONTROL_STRONG_ORDER);
}

enum status cx_run_local(struct qp *engine_qp, const struct send_request *request)
{
	switch (request->tag) {
	case WQE_FAST_REGISTER:
		return cx_fast_register(cx_qp_of(engine_qp), request->notes);
	case WQE_INVALIDATE:
		return cx_invalidate_locally(cx_qp_of(engine_qp), request->notes);
	default:
		return STATUS_SUCCESS;
	}
}
