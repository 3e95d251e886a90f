/* SPDX-License-Identifier: GPL-2.0 */
/* SDP's messages, in the format of OFED's implementation (version 2.2). */
#ifndef SDP_WIRE_H
#define SDP_WIRE_H

#include <linux/in6.h>
#include <linux/types.h>

#define SDP_HEADER_SIZE		16
#define SDP_SRC_AVAIL_SIZE	32
#define SDP_HELLO_SIZE		92
#define SDP_HELLO_ACK_SIZE	196

/* With less than these, a peer could never be sent data. */
#define SDP_MIN_BUFS		3
#define SDP_MIN_RECV_SIZE	(SDP_SRC_AVAIL_SIZE + 1)

enum sdp_mid {
	SDP_HELLO		= 0x00,
	SDP_HELLO_ACK		= 0x01,
	SDP_DISCONN		= 0x02,
	SDP_ABORT_CONN		= 0x03,
	SDP_SEND_SM		= 0x04,
	SDP_RDMA_WR_COMPL	= 0x05,
	SDP_RDMA_RD_COMPL	= 0x06,
	SDP_MODE_CHANGE		= 0x07,
	SDP_SRC_AVAIL_CANCEL	= 0x08,
	SDP_SINK_AVAIL_CANCEL	= 0x09,
	SDP_SINK_CANCEL_ACK	= 0x0a,
	SDP_CH_RCV_BUF		= 0x0b,
	SDP_CH_RCV_BUF_ACK	= 0x0c,
	SDP_SUSP_COMM		= 0x0d,
	SDP_SUSP_COMM_ACK	= 0x0e,
	SDP_SRC_AVAIL		= 0xfe,
	SDP_DATA		= 0xff,
};

#define SDP_OOB_PRESENT		0x01	/* the payload's last byte is urgent */
#define SDP_OOB_PENDING		0x02

/* A message on the queue pair. */
struct sdp_msg {
	u8 mid;
	u8 flags;
	u16 bufs;
	u32 seq;
	u32 ack;
	u32 payload;	/* bytes of the stream after the headers */
	u32 size;	/* of a SrcAvail's buffer, payload included; of a read; of a receive buffer */
	u32 rkey;	/* SrcAvail only */
	u64 address;	/* SrcAvail only */
};

/* A Hello, or the first two members for a HelloAck. IPv4 addresses are mapped. */
struct sdp_hello {
	u16 bufs;
	u32 recv_size;
	u16 port;
	struct in6_addr src;
	struct in6_addr dst;
};

/* Whether a message continues the stream of bytes. */
static inline bool sdp_msg_has_data(const struct sdp_msg *msg)
{
	return msg->payload || msg->mid == SDP_SRC_AVAIL;
}

/* Writes the headers, and returns the length of the whole message. */
u32 sdp_encode(u8 *to, const struct sdp_msg *msg);
void sdp_encode_hello(u8 to[SDP_HELLO_SIZE], const struct sdp_hello *hello);
void sdp_encode_hello_ack(u8 to[SDP_HELLO_ACK_SIZE], const struct sdp_hello *hello);

/* These return NULL, or what is wrong with the message. */
const char *sdp_decode(const u8 *from, u32 len, struct sdp_msg *msg);
const char *sdp_decode_hello(const u8 from[SDP_HELLO_SIZE], struct sdp_hello *hello);
const char *sdp_decode_hello_ack(const u8 from[SDP_HELLO_ACK_SIZE], struct sdp_hello *hello);

#endif
