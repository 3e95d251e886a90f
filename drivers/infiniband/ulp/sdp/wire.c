// SPDX-License-Identifier: GPL-2.0
/* Encodes, decodes and checks messages. */
#include <linux/unaligned.h>
#include <net/ipv6.h>

#include "wire.h"

#define VERSION		0x22
#define MAJOR_VERSION	0xf0

/* Where the fields are: in every message, after that, in the greetings, and in the Hello only. */
enum { OF_MID = 0, OF_FLAGS = 1, OF_BUFS = 2, OF_LEN = 4, OF_SEQ = 8, OF_ACK = 12 };
enum { OF_SIZE = 16, OF_RKEY = 20, OF_ADDRESS = 24 };
enum { OF_VERSION = 16, OF_IP_VERSION = 17, OF_MAX_ADVERTS = 19, OF_ACTUAL_SIZE = 20 };
enum { OF_DESIRED_SIZE = 20, OF_LOCAL_SIZE = 24, OF_PORT = 28, OF_SRC = 32, OF_DST = 48 };

/* Zero for what may not appear on the queue pair, such as pipelined mode's SinkAvail. */
static const u8 header_sizes[U8_MAX + 1] = {
	[SDP_DISCONN]		= SDP_HEADER_SIZE,
	[SDP_ABORT_CONN]	= SDP_HEADER_SIZE,
	[SDP_SEND_SM]		= SDP_HEADER_SIZE,
	[SDP_RDMA_WR_COMPL]	= SDP_HEADER_SIZE + 4,
	[SDP_RDMA_RD_COMPL]	= SDP_HEADER_SIZE + 4,
	[SDP_MODE_CHANGE]	= SDP_HEADER_SIZE + 4,
	[SDP_SRC_AVAIL_CANCEL]	= SDP_HEADER_SIZE,
	[SDP_SINK_AVAIL_CANCEL]	= SDP_HEADER_SIZE,
	[SDP_SINK_CANCEL_ACK]	= SDP_HEADER_SIZE,
	[SDP_CH_RCV_BUF]	= SDP_HEADER_SIZE + 4,
	[SDP_CH_RCV_BUF_ACK]	= SDP_HEADER_SIZE + 4,
	[SDP_SUSP_COMM]		= SDP_HEADER_SIZE + 8,
	[SDP_SUSP_COMM_ACK]	= SDP_HEADER_SIZE,
	[SDP_SRC_AVAIL]		= SDP_SRC_AVAIL_SIZE,
	[SDP_DATA]		= SDP_HEADER_SIZE,
};

u32 sdp_encode(u8 *to, const struct sdp_msg *msg)
{
	u32 header = header_sizes[msg->mid];

	to[OF_MID] = msg->mid;
	to[OF_FLAGS] = msg->flags;
	put_unaligned_be16(msg->bufs, to + OF_BUFS);
	put_unaligned_be32(header + msg->payload, to + OF_LEN);
	put_unaligned_be32(msg->seq, to + OF_SEQ);
	put_unaligned_be32(msg->ack, to + OF_ACK);
	if (header > OF_SIZE)
		put_unaligned_be32(msg->size, to + OF_SIZE);
	if (msg->mid == SDP_SRC_AVAIL) {
		put_unaligned_be32(msg->rkey, to + OF_RKEY);
		put_unaligned_be64(msg->address, to + OF_ADDRESS);
	}
	return header + msg->payload;
}

const char *sdp_decode(const u8 *from, u32 len, struct sdp_msg *msg)
{
	u32 header;

	if (len < SDP_HEADER_SIZE || get_unaligned_be32(from + OF_LEN) != len)
		return "a message's length is not what its header says";
	header = header_sizes[from[OF_MID]];
	if (!header)
		return "a message is of an unsupported type";
	if (len < header)
		return "a message is too short for its type";

	*msg = (struct sdp_msg){
		.mid = from[OF_MID],
		.flags = from[OF_FLAGS],
		.bufs = get_unaligned_be16(from + OF_BUFS),
		.seq = get_unaligned_be32(from + OF_SEQ),
		.ack = get_unaligned_be32(from + OF_ACK),
		.payload = len - header,
		.size = header > OF_SIZE ? get_unaligned_be32(from + OF_SIZE) : 0,
	};
	if (msg->mid == SDP_SRC_AVAIL) {
		msg->rkey = get_unaligned_be32(from + OF_RKEY);
		msg->address = get_unaligned_be64(from + OF_ADDRESS);
		if (msg->size < msg->payload)
			return "a SrcAvail carries more than it advertises";
	} else if (msg->payload && msg->mid != SDP_DATA) {
		return "a control message carries data";
	}
	if ((msg->flags & SDP_OOB_PRESENT) && !msg->payload)
		return "an urgent message has no byte";
	return NULL;
}

static void encode_greeting(u8 *to, u8 mid, u32 len, u16 bufs)
{
	memset(to, 0, len);
	to[OF_MID] = mid;
	put_unaligned_be16(bufs, to + OF_BUFS);
	put_unaligned_be32(len, to + OF_LEN);
	to[OF_VERSION] = VERSION;
	to[OF_MAX_ADVERTS] = 1;
}

/* On the wire, an IPv4 address follows twelve zeros. */
static void encode_ip(u8 *to, const struct in6_addr *ip)
{
	size_t skip = ipv6_addr_v4mapped(ip) ? 12 : 0;

	memcpy(to + skip, ip->s6_addr + skip, sizeof(*ip) - skip);
}

void sdp_encode_hello(u8 to[SDP_HELLO_SIZE], const struct sdp_hello *hello)
{
	encode_greeting(to, SDP_HELLO, SDP_HELLO_SIZE, hello->bufs);
	to[OF_IP_VERSION] = (ipv6_addr_v4mapped(&hello->dst) ? 4 : 6) << 4;
	put_unaligned_be32(hello->recv_size, to + OF_DESIRED_SIZE);
	put_unaligned_be32(hello->recv_size, to + OF_LOCAL_SIZE);
	put_unaligned_be16(hello->port, to + OF_PORT);
	encode_ip(to + OF_SRC, &hello->src);
	encode_ip(to + OF_DST, &hello->dst);
}

void sdp_encode_hello_ack(u8 to[SDP_HELLO_ACK_SIZE], const struct sdp_hello *hello)
{
	encode_greeting(to, SDP_HELLO_ACK, SDP_HELLO_ACK_SIZE, hello->bufs);
	put_unaligned_be32(hello->recv_size, to + OF_ACTUAL_SIZE);
}

static const char *decode_greeting(const u8 *from, u8 mid, size_t at_size,
				   struct sdp_hello *hello)
{
	*hello = (struct sdp_hello){
		.bufs = get_unaligned_be16(from + OF_BUFS),
		.recv_size = get_unaligned_be32(from + at_size),
	};
	if (from[OF_MID] != mid)
		return "the greeting is not SDP's";
	if ((from[OF_VERSION] ^ VERSION) & MAJOR_VERSION)
		return "the peer's SDP is not version 2";
	if (hello->bufs < SDP_MIN_BUFS || hello->recv_size < SDP_MIN_RECV_SIZE)
		return "the peer's buffers are too few or too small";
	return NULL;
}

/* Fails for an IPv4 address that poses as IPv6. */
static bool decode_ip(const u8 *from, bool v4, struct in6_addr *ip)
{
	memcpy(ip, from, sizeof(*ip));
	if (v4)
		ipv6_addr_set_v4mapped(ip->s6_addr32[3], ip);
	return ipv6_addr_v4mapped(ip) == v4;
}

const char *sdp_decode_hello(const u8 from[SDP_HELLO_SIZE], struct sdp_hello *hello)
{
	const char *fault = decode_greeting(from, SDP_HELLO, OF_LOCAL_SIZE, hello);
	u8 ip_version = from[OF_IP_VERSION] >> 4;

	if (fault)
		return fault;
	if (!from[OF_MAX_ADVERTS])
		return "the Hello allows no advertisement";
	hello->port = get_unaligned_be16(from + OF_PORT);
	if ((ip_version != 4 && ip_version != 6) ||
	    !decode_ip(from + OF_SRC, ip_version == 4, &hello->src) ||
	    !decode_ip(from + OF_DST, ip_version == 4, &hello->dst))
		return "the Hello's addresses are neither IPv4 nor IPv6";
	return NULL;
}

const char *sdp_decode_hello_ack(const u8 from[SDP_HELLO_ACK_SIZE], struct sdp_hello *hello)
{
	return decode_greeting(from, SDP_HELLO_ACK, OF_ACTUAL_SIZE, hello);
}
