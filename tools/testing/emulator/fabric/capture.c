// SPDX-License-Identifier: GPL-2.0
/* Each packet is wrapped in an ERF record, which every version of Wireshark takes. */
#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "fabric/capture.h"

#define PCAP_MAGIC_NANOSECONDS 0xa1b23c4d
#define PCAP_LINK_ERF 197
#define ERF_TYPE_INFINIBAND 21
#define ERF_VARYING_LENGTH 0x04

struct pcap_header {
	u32 magic;
	u16 major, minor;
	u32 unused[2];
	u32 longest_record;
	u32 link_type;
};

struct pcap_record {
	u32 seconds, nanoseconds;
	u32 saved_length, length;
};

struct erf_header {
	u64 time;		/* little-endian, seconds in 32.32 fixed point */
	u8 type;
	u8 flags;
	u16 record_length;	/* big-endian, like the rest */
	u16 lost;
	u16 wire_length;
};

struct capture {
	LIST_ENTRY(capture) link;
	const struct port *member;	/* of the one subnet that is wanted, or NULL */
	FILE *file;
	int error;
	struct work flusher;
};

static LIST_HEAD(, capture) captures;

/* Once a turn, so that the file can be read while it grows. */
static void flush(struct work *work)
{
	struct capture *capture = container_of(work, struct capture, flusher);

	if ((fflush(capture->file) || ferror(capture->file)) && !capture->error)
		capture->error = -errno;
}

static int end_capture(struct capture *capture)
{
	int error;

	work_cancel(&capture->flusher);
	flush(&capture->flusher);
	fclose(capture->file);
	error = capture->error;
	LIST_REMOVE(capture, link);
	free(capture);
	return error;
}

int capture_start(const char *path, const struct port *member)
{
	const struct pcap_header header = {
		.magic = PCAP_MAGIC_NANOSECONDS,
		.major = 2,
		.minor = 4,
		.longest_record = UINT16_MAX,
		.link_type = PCAP_LINK_ERF,
	};
	FILE *file = fopen(path, "we");
	struct capture *capture;

	if (!file)
		return -errno;
	LIST_FOREACH(capture, &captures, link)
		if (capture->member == member)
			break;
	if (capture)
		end_capture(capture);

	capture = allocate(sizeof(*capture));
	*capture = (struct capture){ .member = member, .file = file, .flusher.run = flush };
	LIST_INSERT_HEAD(&captures, capture, link);
	fwrite(&header, sizeof(header), 1, file);
	flush(&capture->flusher);
	return capture->error ? end_capture(capture) : 0;
}

int capture_stop(void)
{
	struct capture *next;
	int error = 0;

	for (struct capture *capture = LIST_FIRST(&captures); capture; capture = next) {
		next = LIST_NEXT(capture, link);
		error = end_capture(capture) ?: error;
	}
	return error;
}

static void write_record(FILE *file, const u8 *wire, size_t length)
{
	struct erf_header erf = {
		.type = ERF_TYPE_INFINIBAND,
		.flags = ERF_VARYING_LENGTH,
		.record_length = htobe16(sizeof(erf) + length),
		.wire_length = htobe16(length),
	};
	struct pcap_record record = {
		.saved_length = sizeof(erf) + length,
		.length = sizeof(erf) + length,
	};
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	record.seconds = time.tv_sec;
	record.nanoseconds = time.tv_nsec;
	erf.time = htole64((u64)time.tv_sec << 32 | ((u64)time.tv_nsec << 32) / SECOND);

	fwrite(&record, sizeof(record), 1, file);
	fwrite(&erf, sizeof(erf), 1, file);
	fwrite(wire, length, 1, file);
}

void capture_packet(struct port *sender, const struct packet *packet)
{
	u64 prefix = port_manager(sender)->set.gid_prefix;
	struct capture *capture;
	u8 wire[PACKET_MAX];
	size_t length = 0;

	LIST_FOREACH(capture, &captures, link) {
		if (capture->member && capture->member->set.gid_prefix != prefix)
			continue;
		if (!length) {
			length = packet_encode(packet, wire);
			packet_seal(wire, length);
		}
		write_record(capture->file, wire, length);
		work_queue(&capture->flusher);
	}
}
