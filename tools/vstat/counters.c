// SPDX-License-Identifier: GPL-2.0
/* Counters come from sysfs, which any user may read and which has the widest that a card keeps. */
#include <stdlib.h>
#include <string.h>

#include "vstat.h"

#define FOLDER RDMA_DEVICES "/%s/ports/%u/%s"

struct folder {
	const char *device;
	unsigned int port;
	const char *name;
};

static const char *winof_name(const char *file)
{
	static const char *const renamed[][2] = {
		{ "link_error_recovery", "link_error_recovery_counter" },
		{ "link_downed", "link_down_counter" },
		{ "port_xmit_discards", "port_xmit_discard" },
		{ "VL15_dropped", "vl15_dropped" },
		{ "port_rcv_packets", "port_rcv_pkts" },
		{ "port_xmit_packets", "port_xmit_pkts" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (!strcmp(file, renamed[i][0]))
			return renamed[i][1];
	return file;
}

static void report_counter(const char *file, void *context)
{
	const struct folder *folder = context;
	struct text text = first_line(FOLDER "/%s", folder->device, folder->port, folder->name,
				      file);
	char *end;
	uint64_t value = strtoull(text.chars, &end, 10);

	/* "lifespan" is a setting. A counter that the card lacks reads as words, or not at all. */
	if (end != text.chars && strcmp(file, "lifespan") != 0)
		report_hex(winof_name(file), value, 1);
}

static void report_folder(struct folder *folder)
{
	if (!exists(FOLDER, folder->device, folder->port, folder->name))
		return;
	report_begin_group(folder->name);
	for_each_name(report_counter, folder, FOLDER, folder->device, folder->port, folder->name);
	report_end_group();
}

void report_counters(const char *device, unsigned int port)
{
	report_folder(&(struct folder){ device, port, "counters" });
	report_folder(&(struct folder){ device, port, "hw_counters" });
}
