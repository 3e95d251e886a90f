/* SPDX-License-Identifier: GPL-2.0 */
/* The segments of a WQE, and the IPoIB offloads that a datagram may ask for. */
#ifndef IBEMU_MLX_WQE_H
#define IBEMU_MLX_WQE_H

#include "mlx/card.h"

#define WQE_UNIT 16
#define WQE_MAX_SIZE 1008
#define WQE_DATAGRAM_SIZE 48
#define ADDRESS_VECTOR_SIZE 32
#define DATA_ADDRESS 0x08

enum {
	CONTROL_TRANSPORT_CHECKSUM = FLAG(0x08, 5),
	CONTROL_IP_CHECKSUM = FLAG(0x08, 4),
	CONTROL_SOLICITED = FLAG(0x08, 1),
	CONTROL_IMMEDIATE = WORD(0x0c),

	DATA_INLINE = FLAG(0x00, 31),
	DATA_LENGTH = FIELD(0x00, 30, 0),
	DATA_KEY = WORD(0x04),
};

enum {
	WQE_NOP = 0x00,
	WQE_SEND_INVALIDATE = 0x01,
	WQE_WRITE = 0x08,
	WQE_WRITE_IMMEDIATE = 0x09,
	WQE_SEND = 0x0a,
	WQE_SEND_IMMEDIATE = 0x0b,
	WQE_LSO = 0x0e,
	WQE_READ = 0x10,
	WQE_COMPARE_SWAP = 0x11,
	WQE_FETCH_ADD = 0x12,
	WQE_FAST_REGISTER = 0x19,
	WQE_INVALIDATE = 0x1b,
	WQE_OPCODES = 0x20
};

/* It travels in the request's tag, above the opcode, and is reported on completion. */
enum wqe_fault {
	WQE_SOUND,
	WQE_BAD_OPCODE,
	WQE_BAD_SIZE,
	WQE_BAD_INLINE,
	WQE_BAD_ADDRESS,
	WQE_BAD_LSO,
	WQE_BAD_MLX,
};

/* A copy of a WQE, which holds at least a control segment whatever @size says. */
struct wqe_cursor {
	const u8 *wqe;
	u32 size;
	u32 at;
};

struct wqe_format {
	u32 opcodes;		/* a bit for each that the card knows */
	u32 inline_block;	/* which inline data must not leave, or 0 */
	u32 max_read_size;
	/* Takes what stands between a datagram's control segment and its data. */
	enum wqe_fault (*read_datagram)(const struct mlx_qp *qp, struct wqe_cursor *cursor,
					struct send_request *request);
};

/* In the notes of a datagram with offload. */
struct mlx_offload {
	bool ip_checksum;
	bool transport_checksum;
	u16 header_size;	/* LSO only, like the next */
	u16 segment_size;
};

struct mlx_verdict {
	bool ipv4, ipv6, fragment, options, tcp, udp;
	bool ip_ok, transport_ok;
};

/* wqe.c */
/* The next @size bytes, rounded up to whole units, or NULL if the WQE ends first. */
const u8 *wqe_take(struct wqe_cursor *cursor, u32 size);
/* Decodes the 32 bytes that address vectors and QP paths have in common. */
void mlx_read_address(const u8 *vector, struct address *address);
/* For read_datagram: the destination, from an address vector and the datagram segment. */
enum wqe_fault mlx_read_destination(const struct mlx_qp *qp, const u8 *vector, const u8 *segment,
				    struct send_request *request);
/* For read_datagram: adds the control segment's checksums to @offload, and notes it. */
void mlx_note_offload(const struct mlx_qp *qp, const u8 *wqe, struct mlx_offload offload,
		      struct send_request *request);
/* Decodes all but the flags that are the family's own: signaled, fence and loopback. */
void mlx_decode_wqe(const struct mlx_qp *qp, const struct wqe_format *format, u8 opcode,
		    struct wqe_cursor cursor, struct send_request *request);
/* Returns the WQE's opcode, and reports it if it was malformed. */
u8 mlx_send_completed(struct mlx_qp *qp, const struct completion *completion);

/* offload.c */
enum status mlx_shape_datagram(struct qp *qp, const struct send_request *request, u8 *message,
			       u32 length);
struct mlx_verdict mlx_inspect_datagram(const u8 *payload, u32 length);

#endif
