// SPDX-License-Identifier: GPL-2.0
/* The format of a send WQE: a control segment, those of its opcode, then the data. */
#include "mlx/wqe.h"

#define REGISTER_SIZE 48
#define INVALIDATE_SIZE 32
#define ADDRESS_GID 0x10
#define LRH_DLID FIELD(0, 15, 0)

enum {
	/* QP0 and QP1 bring their own headers, and use the control segment differently. */
	MLX_VL15 = FLAG(0x08, 17),
	MLX_KEEP_SLID = FLAG(0x08, 16),
	MLX_DLID = FIELD(0x0c, 31, 16),

	ADDRESS_PORT = FIELD(0x00, 25, 24),
	ADDRESS_PD = FIELD(0x00, 23, 0),
	ADDRESS_GLOBAL = FLAG(0x04, 23),
	ADDRESS_PATH_BITS = FIELD(0x04, 22, 16),
	ADDRESS_DLID = FIELD(0x04, 15, 0),
	ADDRESS_GID_INDEX = FIELD(0x08, 22, 16),
	ADDRESS_HOP_LIMIT = FIELD(0x08, 7, 0),
	ADDRESS_SL = FIELD(0x0c, 31, 28),
	ADDRESS_TRAFFIC_CLASS = FIELD(0x0c, 27, 20),
	ADDRESS_FLOW_LABEL = FIELD(0x0c, 19, 0),
	DATAGRAM_QPN = FIELD(0x20, 23, 0),
	DATAGRAM_QKEY = WORD(0x24),

	REMOTE_KEY = WORD(0x08),
};

#define RC BIT(QP_RC)
#define CONNECTED (BIT(QP_RC) | BIT(QP_UC))
#define ANY (CONNECTED | BIT(QP_UD) | BIT(QP_SMI) | BIT(QP_GSI))

static const struct opcode {
	u8 qp_types;
	enum operation operation;
	bool remote;		/* has a remote address segment */
	bool atomic;		/* and then the operands */
	bool scatters;
	u8 local_size;		/* of the segment of an OP_LOCAL */
} opcodes[WQE_OPCODES] = {
	[WQE_NOP] = { ANY, OP_LOCAL },
	[WQE_SEND] = { ANY, OP_SEND },
	[WQE_SEND_IMMEDIATE] = { ANY, OP_SEND_IMMEDIATE },
	[WQE_SEND_INVALIDATE] = { RC, OP_SEND_INVALIDATE },
	[WQE_LSO] = { BIT(QP_UD), OP_SEND },
	[WQE_WRITE] = { CONNECTED, OP_WRITE, .remote = true },
	[WQE_WRITE_IMMEDIATE] = { CONNECTED, OP_WRITE_IMMEDIATE, .remote = true },
	[WQE_READ] = { RC, OP_READ, .remote = true, .scatters = true },
	[WQE_COMPARE_SWAP] = { RC, OP_COMPARE_SWAP, true, true, .scatters = true },
	[WQE_FETCH_ADD] = { RC, OP_FETCH_ADD, true, true, .scatters = true },
	[WQE_FAST_REGISTER] = { CONNECTED, OP_LOCAL, .local_size = REGISTER_SIZE },
	[WQE_INVALIDATE] = { CONNECTED, OP_LOCAL, .local_size = INVALIDATE_SIZE },
};

static const char *const fault_words[] = {
	[WQE_BAD_OPCODE] = "the QP has no such opcode",
	[WQE_BAD_SIZE] = "its size does not suit its segments",
	[WQE_BAD_INLINE] = "inline data crosses a 64-byte boundary, or is in a scatter list",
	[WQE_BAD_ADDRESS] = "the address vector is unsound, or of another port or PD",
	[WQE_BAD_LSO] = "the LSO segment is empty, or long without the big-header bit",
	[WQE_BAD_MLX] = "the control segment disagrees with the packet's header",
};

const u8 *wqe_take(struct wqe_cursor *cursor, u32 size)
{
	const u8 *segment = cursor->wqe + cursor->at;

	if (size > cursor->size - cursor->at)
		return NULL;
	cursor->at += roundup(size, WQE_UNIT);
	return segment;
}

void mlx_read_address(const u8 *vector, struct address *address)
{
	address->dlid = get_field(vector, ADDRESS_DLID);
	address->path_bits = get_field(vector, ADDRESS_PATH_BITS);
	address->sl = get_field(vector, ADDRESS_SL);
	address->global = get_field(vector, ADDRESS_GLOBAL);
	address->gid_index = get_field(vector, ADDRESS_GID_INDEX);
	address->hop_limit = get_field(vector, ADDRESS_HOP_LIMIT);
	address->traffic_class = get_field(vector, ADDRESS_TRAFFIC_CLASS);
	address->flow_label = get_field(vector, ADDRESS_FLOW_LABEL);
	memcpy(address->dgid, vector + ADDRESS_GID, GID_SIZE);
}

enum wqe_fault mlx_read_destination(const struct mlx_qp *qp, const u8 *vector, const u8 *segment,
				    struct send_request *request)
{
	if (get_field(vector, ADDRESS_PD) != qp->pd ||
	    (qp->card->checks_ud_port && get_field(vector, ADDRESS_PORT) != qp->qp.attr.port))
		return WQE_BAD_ADDRESS;
	mlx_read_address(vector, &request->address);
	request->remote_qpn = get_field(segment, DATAGRAM_QPN);
	request->qkey = get_field(segment, DATAGRAM_QKEY);
	return WQE_SOUND;
}

void mlx_note_offload(const struct mlx_qp *qp, const u8 *wqe, struct mlx_offload offload,
		      struct send_request *request)
{
	if (qp->card->ipoib_checksums) {
		offload.ip_checksum = get_field(wqe, CONTROL_IP_CHECKSUM);
		offload.transport_checksum = get_field(wqe, CONTROL_TRANSPORT_CHECKSUM);
	}
	request->offload = offload.ip_checksum || offload.transport_checksum || offload.header_size;
	memcpy(request->notes, &offload, sizeof(offload));
}

static enum wqe_fault read_data(struct wqe_cursor *cursor, const struct wqe_format *format,
				const struct opcode *opcode, struct sg_list *list)
{
	u32 block = format->inline_block;

	while (cursor->at < cursor->size) {
		const u8 *segment = cursor->wqe + cursor->at;
		u32 length = get_field(segment, DATA_LENGTH);
		bool added;

		if (get_field(segment, DATA_INLINE)) {
			if ((block && cursor->at % block + 4 + length > block) ||
			    (length && opcode->scatters))
				return WQE_BAD_INLINE;
			added = wqe_take(cursor, 4 + length) &&
				sg_add_inline(list, segment + 4, length);
		} else {
			/* A length of 0 stands for 2 GiB. */
			added = wqe_take(cursor, WQE_UNIT) &&
				sg_add(list, get_field(segment, DATA_KEY),
				       get_be64(segment + DATA_ADDRESS), length ?: BIT(31));
		}
		if (!added)
			return WQE_BAD_SIZE;
	}
	return WQE_SOUND;
}

static enum wqe_fault read_remote(struct wqe_cursor *cursor, const struct wqe_format *format,
				  const struct opcode *opcode, struct send_request *request)
{
	const u8 *segment = wqe_take(cursor, opcode->atomic ? 2 * WQE_UNIT : WQE_UNIT);

	if (!segment || (opcode->operation == OP_READ && cursor->size > format->max_read_size))
		return WQE_BAD_SIZE;
	request->remote_address = get_be64(segment);
	request->rkey = get_field(segment, REMOTE_KEY);
	if (opcode->atomic) {
		request->swap_add = get_be64(segment + WQE_UNIT);
		request->compare = get_be64(segment + WQE_UNIT + 8);
	}
	return WQE_SOUND;
}

static enum wqe_fault make_raw_packet(const struct mlx_qp *qp, const u8 *wqe,
				      struct send_request *request)
{
	const struct sg_list *data = &request->data;

	request->operation = OP_RAW_PACKET;
	request->keep_slid = get_field(wqe, MLX_KEEP_SLID);
	if (get_field(wqe, MLX_VL15) != (qp->qp.attr.type == QP_SMI))
		return WQE_BAD_MLX;
	if (data->count && data->segments[0].is_inline &&
	    get_field(data->inline_data, LRH_DLID) != get_field(wqe, MLX_DLID))
		return WQE_BAD_MLX;
	return WQE_SOUND;
}

static enum wqe_fault read_local(struct wqe_cursor *cursor, const struct opcode *opcode,
				 struct send_request *request)
{
	const u8 *segment = wqe_take(cursor, opcode->local_size);

	if (!segment)
		return WQE_BAD_SIZE;
	memcpy(request->notes, segment, opcode->local_size);
	return WQE_SOUND;
}

static enum wqe_fault read_segments(const struct mlx_qp *qp, const struct wqe_format *format,
				    const struct opcode *opcode, struct wqe_cursor *cursor,
				    struct send_request *request)
{
	enum qp_type type = qp->qp.attr.type;
	enum wqe_fault fault = WQE_SOUND;

	if (!wqe_take(cursor, WQE_UNIT))
		return WQE_BAD_SIZE;
	if (opcode->operation == OP_LOCAL)
		return read_local(cursor, opcode, request);

	if (type == QP_UD)
		fault = format->read_datagram(qp, cursor, request);
	else if (opcode->remote)
		fault = read_remote(cursor, format, opcode, request);
	fault = fault ?: read_data(cursor, format, opcode, &request->data);
	if (!fault && (type == QP_SMI || type == QP_GSI))
		return make_raw_packet(qp, cursor->wqe, request);
	return fault;
}

void mlx_decode_wqe(const struct mlx_qp *qp, const struct wqe_format *format, u8 opcode,
		    struct wqe_cursor cursor, struct send_request *request)
{
	const struct opcode *meaning = &opcodes[opcode];
	enum wqe_fault fault = WQE_BAD_OPCODE;

	request->operation = meaning->operation;
	request->solicited = get_field(cursor.wqe, CONTROL_SOLICITED);
	request->immediate = get_field(cursor.wqe, CONTROL_IMMEDIATE);
	if (format->opcodes & BIT(opcode) && meaning->qp_types & BIT(qp->qp.attr.type))
		fault = read_segments(qp, format, meaning, &cursor, request);
	request->tag = fault << 8 | opcode;
	if (fault)
		request->status = STATUS_LOCAL_OPERATION;
	else if (request->data.length > qp->max_message)
		request->status = STATUS_LOCAL_LENGTH;
}

u8 mlx_send_completed(struct mlx_qp *qp, const struct completion *completion)
{
	enum wqe_fault fault = completion->tag >> 8;
	u8 code = completion->tag;

	if (fault && qp->privileged && completion->status == STATUS_LOCAL_OPERATION)
		mlx_violation(qp->card, "malformed-wqe", "QP %#x, send entry %#x, opcode %#x: %s",
			      qp->number, completion->index, code, fault_words[fault]);
	return code;
}
