// SPDX-License-Identifier: GPL-2.0
/* IPoIB offloads: IP, TCP and UDP checksums in both directions, and TCP segmentation. */
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>

#include "mlx/wqe.h"

#define IPOIB_HEADER_SIZE 4
#define MAX_DATAGRAM 4096

/* Sizes, and offsets within each header. */
enum {
	IPV4_SIZE = 20,
	IPV4_LENGTH = 2,
	IPV4_ID = 4,
	IPV4_FRAGMENT = 6,
	IPV4_PROTOCOL = 9,
	IPV4_CHECKSUM = 10,
	IPV4_ADDRESSES = 12,

	IPV6_SIZE = 40,
	IPV6_LENGTH = 4,
	IPV6_PROTOCOL = 6,
	IPV6_ADDRESSES = 8,

	TCP_SIZE = 20,
	TCP_SEQUENCE = 4,
	TCP_WORDS = 12,
	TCP_FLAGS = 13,
	TCP_CHECKSUM = 16,

	UDP_SIZE = 8,
	UDP_CHECKSUM = 6,
};

#define TH_CWR 0x80

/* An IP packet in an IPoIB datagram. Offsets count from the IP header. */
struct layout {
	bool ipv4;
	bool fragment;
	u8 protocol;
	u32 header_size;
	u32 size;		/* as the header gives it */
};

static bool find_ip(const u8 *datagram, u32 length, struct layout *layout)
{
	const u8 *ip = datagram + IPOIB_HEADER_SIZE;

	if (length < IPOIB_HEADER_SIZE + IPV4_SIZE)
		return false;
	layout->ipv4 = get_be16(datagram) == ETHERTYPE_IP && ip[0] >> 4 == 4;
	if (layout->ipv4) {
		layout->fragment = get_be16(ip + IPV4_FRAGMENT) & (IP_MF | IP_OFFMASK);
		layout->protocol = ip[IPV4_PROTOCOL];
		layout->header_size = 4 * (ip[0] & 0xf);
		layout->size = get_be16(ip + IPV4_LENGTH);
	} else if (get_be16(datagram) == ETHERTYPE_IPV6 && ip[0] >> 4 == 6) {
		layout->fragment = false;
		layout->protocol = ip[IPV6_PROTOCOL];
		layout->header_size = IPV6_SIZE;
		layout->size = IPV6_SIZE + get_be16(ip + IPV6_LENGTH);
	} else {
		return false;
	}
	return layout->header_size >= IPV4_SIZE &&
	       layout->header_size <= length - IPOIB_HEADER_SIZE;
}

static bool find_whole_ip(const u8 *datagram, u32 length, struct layout *layout)
{
	return find_ip(datagram, length, layout) && layout->size >= layout->header_size &&
	       layout->size <= length - IPOIB_HEADER_SIZE;
}

/* Where the TCP or UDP checksum is, or 0. */
static u32 checksum_offset(const struct layout *layout)
{
	u32 room = layout->fragment ? 0 : layout->size - layout->header_size;

	if (layout->protocol == IPPROTO_TCP && room >= TCP_SIZE)
		return layout->header_size + TCP_CHECKSUM;
	if (layout->protocol == IPPROTO_UDP && room >= UDP_SIZE)
		return layout->header_size + UDP_CHECKSUM;
	return 0;
}

/* The ones' complement sum, which is 0xffff over data that holds its own checksum. */
static u16 add_words(u64 sum, const u8 *data, u32 length)
{
	u32 at = 0;

	for (; at + 4 <= length; at += 4)
		sum += get_be32(data + at);
	for (; at < length; at++)
		sum += at % 2 ? data[at] : data[at] << 8;
	while (sum >> 16)
		sum = (sum >> 16) + (u16)sum;
	return sum;
}

static u16 transport_sum(const u8 *ip, const struct layout *layout)
{
	u32 length = layout->size - layout->header_size;
	u32 addresses = layout->ipv4 ? add_words(0, ip + IPV4_ADDRESSES, 8) :
				       add_words(0, ip + IPV6_ADDRESSES, 32);

	return add_words(addresses + layout->protocol + length, ip + layout->header_size, length);
}

struct mlx_verdict mlx_inspect_datagram(const u8 *payload, u32 length)
{
	struct mlx_verdict verdict = {};
	struct layout layout;
	const u8 *ip;
	u32 checksum;

	if (!find_whole_ip(payload, length, &layout))
		return verdict;
	ip = payload + IPOIB_HEADER_SIZE;
	verdict.ipv4 = layout.ipv4;
	verdict.ipv6 = !layout.ipv4;
	verdict.fragment = layout.fragment;
	verdict.options = layout.ipv4 && layout.header_size > IPV4_SIZE;
	verdict.ip_ok = !layout.ipv4 || add_words(0, ip, layout.header_size) == 0xffff;

	checksum = checksum_offset(&layout);
	verdict.tcp = checksum && layout.protocol == IPPROTO_TCP;
	verdict.udp = checksum && layout.protocol == IPPROTO_UDP;
	verdict.transport_ok = checksum && transport_sum(ip, &layout) == 0xffff;
	return verdict;
}

/* What the checksum fields held does not matter. What is not IP goes out as it is. */
static void insert_checksums(struct qp *qp, const struct mlx_offload *offload, u8 *datagram,
			     u32 length)
{
	u8 *ip = datagram + IPOIB_HEADER_SIZE;
	struct layout layout;
	u32 checksum;

	if (!find_whole_ip(datagram, length, &layout))
		return;
	if (offload->ip_checksum && layout.ipv4) {
		put_be16(ip + IPV4_CHECKSUM, 0);
		put_be16(ip + IPV4_CHECKSUM, ~add_words(0, ip, layout.header_size));
	}
	checksum = checksum_offset(&layout);
	if (offload->transport_checksum && checksum) {
		u16 value;

		put_be16(ip + checksum, 0);
		value = ~transport_sum(ip, &layout);
		/* In UDP, 0 means that there is no checksum. */
		put_be16(ip + checksum, !value && layout.protocol == IPPROTO_UDP ? 0xffff : value);
		++*mlx_qp_of(qp)->card->count.checksums_inserted;
	}
}

struct piece {
	u32 number;
	u32 offset;		/* in the TCP payload */
	u32 size;		/* of the IP packet */
	bool last;
};

static void adjust_headers(u8 *ip, const struct layout *layout, const struct piece *piece)
{
	u8 *tcp = ip + layout->header_size;

	if (layout->ipv4) {
		put_be16(ip + IPV4_LENGTH, piece->size);
		put_be16(ip + IPV4_ID, get_be16(ip + IPV4_ID) + piece->number);
	} else {
		put_be16(ip + IPV6_LENGTH, piece->size - IPV6_SIZE);
	}
	put_be32(tcp + TCP_SEQUENCE, get_be32(tcp + TCP_SEQUENCE) + piece->offset);
	if (piece->number)
		tcp[TCP_FLAGS] &= ~TH_CWR;
	if (!piece->last)
		tcp[TCP_FLAGS] &= ~(TH_FIN | TH_PUSH);
}

/* The headers that LSO repeats must end exactly where the TCP payload begins. */
static bool find_tcp_headers(const u8 *headers, u32 size, struct layout *layout)
{
	u32 tcp;

	if (!find_ip(headers, size, layout) || layout->protocol != IPPROTO_TCP)
		return false;
	tcp = IPOIB_HEADER_SIZE + layout->header_size;
	return size >= tcp + TCP_SIZE && size == tcp + 4 * (headers[tcp + TCP_WORDS] >> 4);
}

static enum status send_segments(struct qp *qp, const struct send_request *request,
				 const struct mlx_offload *offload, const u8 *message, u32 length)
{
	u32 headers = offload->header_size;
	enum status status = STATUS_SUCCESS;
	u8 datagram[MAX_DATAGRAM];
	struct piece piece = {};
	struct layout layout;

	if (!find_tcp_headers(message, headers, &layout))
		return STATUS_LOCAL_OPERATION;
	++*mlx_qp_of(qp)->card->count.lso_wqes;

	for (; !status && !piece.last; piece.number++) {
		u32 left = length - headers - piece.offset;
		u32 size = MIN(left, offload->segment_size);

		if (headers + size > sizeof(datagram))
			return STATUS_LOCAL_LENGTH;
		piece.size = headers + size - IPOIB_HEADER_SIZE;
		piece.last = size == left;
		memcpy(datagram, message, headers);
		memcpy(datagram + headers, message + headers + piece.offset, size);
		adjust_headers(datagram + IPOIB_HEADER_SIZE, &layout, &piece);
		insert_checksums(qp, offload, datagram, headers + size);
		status = qp_send_datagram(qp, request, datagram, headers + size);
		piece.offset += size;
	}
	return status;
}

enum status mlx_shape_datagram(struct qp *qp, const struct send_request *request, u8 *message,
			       u32 length)
{
	struct mlx_offload offload;

	memcpy(&offload, request->notes, sizeof(offload));
	if (offload.header_size)
		return send_segments(qp, request, &offload, message, length);
	insert_checksums(qp, &offload, message, length);
	return qp_send_datagram(qp, request, message, length);
}
