/* SPDX-License-Identifier: GPL-2.0 */
/* The opcodes, flags and segments that a send request has on every Mellanox card. */
#ifndef LINOF_MLX_WQE_H
#define LINOF_MLX_WQE_H

#include <linof/mlx_ring.h>
#include <linof/mlx_verbs.h>

#define LINOF_MLX_WQE_UNIT		16U
/* The most that a size field can express. */
#define LINOF_MLX_MAX_WQE_BYTES		1008U

enum linof_mlx_send_opcode {
	LINOF_MLX_OP_WRITE = 0x08,
	LINOF_MLX_OP_WRITE_IMMEDIATE = 0x09,
	LINOF_MLX_OP_SEND = 0x0a,
	LINOF_MLX_OP_SEND_IMMEDIATE = 0x0b,
	LINOF_MLX_OP_READ = 0x10,
	LINOF_MLX_OP_COMPARE_SWAP = 0x11,
	LINOF_MLX_OP_FETCH_ADD = 0x12,
	/* ConnectX alone has the rest. */
	LINOF_MLX_OP_SEND_INVALIDATE = 0x01,
	LINOF_MLX_OP_LSO = 0x0e,
	LINOF_MLX_OP_MASKED_COMPARE_SWAP = 0x14,
	LINOF_MLX_OP_MASKED_FETCH_ADD = 0x15,
	LINOF_MLX_OP_REGISTER = 0x19,
	LINOF_MLX_OP_INVALIDATE = 0x1b,
};

#define LINOF_MLX_OPCODE		GENMASK(4, 0)

/* @opcode and @size describe this WQE on ConnectX, and the next one on InfiniHost. */
struct linof_mlx_control_seg {
	__be32 opcode;
	__be32 size;
	__be32 flags;
	__be32 immediate;
};

#define LINOF_MLX_SIZE_FENCE		BIT(6)
#define LINOF_MLX_SIZE_UNITS		GENMASK(5, 0)
#define LINOF_MLX_FLAG_CHECKSUMS	GENMASK(5, 4)
#define LINOF_MLX_FLAG_SOLICITED	BIT(1)

/* A WQE being written, and what its control segment is to say once the rest is there. */
struct linof_mlx_draft {
	struct linof_mlx_control_seg *control;
	u32 opcode;
	u32 flags;
	__be32 immediate;
};

struct linof_mlx_remote_seg {
	__be64 address;
	__be32 rkey;
	__be32 reserved;
};

struct linof_mlx_atomic_seg {
	__be64 swap_or_add;
	__be64 compare;
};

struct linof_mlx_datagram_seg {
	struct linof_mlx_av av;
	__be32 qpn;
	__be32 qkey;
	__be64 reserved;
};
static_assert(sizeof(struct linof_mlx_datagram_seg) == 48);

/* An inline segment is this bit and a length, then the bytes. */
#define LINOF_MLX_INLINE		BIT(31)

/* Each of these writes a segment, and returns its end. */
static inline void *linof_mlx_put_remote(struct linof_mlx_remote_seg *seg, u64 address, u32 rkey)
{
	*seg = (struct linof_mlx_remote_seg){
		.address = cpu_to_be64(address),
		.rkey = cpu_to_be32(rkey),
	};
	return seg + 1;
}

static inline void *linof_mlx_put_operands(struct linof_mlx_atomic_seg *seg, u64 swap_or_add,
					   u64 compare)
{
	seg->swap_or_add = cpu_to_be64(swap_or_add);
	seg->compare = cpu_to_be64(compare);
	return seg + 1;
}

/* What is left to write of a WQE. */
enum linof_mlx_rest {
	LINOF_MLX_REST_PAYLOAD,		/* the gather list, or its bytes if they go inline */
	LINOF_MLX_REST_LIST,		/* the list that takes the answer */
	LINOF_MLX_REST_UNKNOWN,		/* all of it: not every card has this request */
};

static __always_inline void *linof_mlx_put_target(void *at, const struct ib_send_wr *wr)
{
	return linof_mlx_put_remote(at, rdma_wr(wr)->remote_addr, rdma_wr(wr)->rkey);
}

static __always_inline void *linof_mlx_put_atomic(void *at, const struct ib_atomic_wr *wr,
						  u64 swap_or_add, u64 compare)
{
	return linof_mlx_put_operands(linof_mlx_put_remote(at, wr->remote_addr, wr->rkey),
				      swap_or_add, compare);
}

/* Begins the WQE of a connected QP's request at *@at, and moves that on. */
static __always_inline enum linof_mlx_rest
linof_mlx_put_operation(const struct ib_send_wr *wr, struct linof_mlx_draft *draft, void **at)
{
	switch (wr->opcode) {
	case IB_WR_SEND:
		draft->opcode = LINOF_MLX_OP_SEND;
		return LINOF_MLX_REST_PAYLOAD;
	case IB_WR_SEND_WITH_IMM:
		draft->opcode = LINOF_MLX_OP_SEND_IMMEDIATE;
		draft->immediate = wr->ex.imm_data;
		return LINOF_MLX_REST_PAYLOAD;
	case IB_WR_RDMA_WRITE:
		draft->opcode = LINOF_MLX_OP_WRITE;
		*at = linof_mlx_put_target(*at, wr);
		return LINOF_MLX_REST_PAYLOAD;
	case IB_WR_RDMA_WRITE_WITH_IMM:
		draft->opcode = LINOF_MLX_OP_WRITE_IMMEDIATE;
		draft->immediate = wr->ex.imm_data;
		*at = linof_mlx_put_target(*at, wr);
		return LINOF_MLX_REST_PAYLOAD;
	case IB_WR_RDMA_READ:
		draft->opcode = LINOF_MLX_OP_READ;
		*at = linof_mlx_put_target(*at, wr);
		return LINOF_MLX_REST_LIST;
	case IB_WR_ATOMIC_CMP_AND_SWP:
		draft->opcode = LINOF_MLX_OP_COMPARE_SWAP;
		*at = linof_mlx_put_atomic(*at, atomic_wr(wr), atomic_wr(wr)->swap,
					   atomic_wr(wr)->compare_add);
		break;
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		draft->opcode = LINOF_MLX_OP_FETCH_ADD;
		*at = linof_mlx_put_atomic(*at, atomic_wr(wr), atomic_wr(wr)->compare_add, 0);
		break;
	default:
		return LINOF_MLX_REST_UNKNOWN;
	}
	/* An atomic's answer goes to one place. */
	return wr->num_sge == 1 ? LINOF_MLX_REST_LIST : LINOF_MLX_REST_UNKNOWN;
}

/* The caller writes @seg->av. */
static inline void *linof_mlx_put_destination(struct linof_mlx_datagram_seg *seg,
					      const struct ib_ud_wr *wr)
{
	seg->qpn = cpu_to_be32(wr->remote_qpn);
	seg->qkey = cpu_to_be32(wr->remote_qkey);
	seg->reserved = 0;
	return seg + 1;
}

/* Holds the place of the ICRC, which the card fills in, at the end of a packet of QP0 or QP1. */
static inline void *linof_mlx_put_icrc(struct linof_mlx_data_seg *seg)
{
	seg->lkey = 0;
	dma_wmb();
	seg->length = cpu_to_be32(LINOF_MLX_INLINE | sizeof(__be32));
	return seg + 1;
}

static inline u64 linof_mlx_payload_length(const struct ib_send_wr *wr)
{
	u64 length = 0;

	for (int i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	return length;
}

/**
 * struct linof_mlx_special_send - what the host adds to a request of QP0 or QP1
 * @headers: Those of the packet.
 * @header_bytes: Their length.
 * @opcode: For the control segment, which also routes the packet.
 * @flags: Likewise; the caller adds the one that asks for a completion.
 * @immediate: Likewise.
 */
struct linof_mlx_special_send {
	__be32 headers[LINOF_MLX_DATAGRAM_MAX_WORDS];
	u32 header_bytes;
	u32 opcode;
	u32 flags;
	__be32 immediate;
};

struct linof_mlx_qp;

/* Under the send queue's lock. Returns false to refuse the request. */
bool linof_mlx_special_send(struct linof_mlx_qp *qp, const struct ib_send_wr *wr,
			    struct linof_mlx_special_send *send);

/* What the completion of a send says, by the opcode of its WQE. */
struct linof_mlx_send_result {
	bool known;
	u8 opcode;
	u8 flags;
	u8 length;	/* where the CQE gives none */
};

extern const struct linof_mlx_send_result linof_mlx_send_results[LINOF_MLX_OPCODE + 1];

/* Fails for an opcode that reports no success. */
static __always_inline bool linof_mlx_decode_send(u8 opcode, const __be32 *length, struct ib_wc *wc)
{
	const struct linof_mlx_send_result *result = &linof_mlx_send_results[opcode];

	wc->opcode = result->opcode;
	wc->wc_flags = result->flags;
	wc->byte_len = result->length ?: be32_to_cpup(length);
	return result->known;
}

#endif
