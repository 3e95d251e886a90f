/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VSTAT_H
#define VSTAT_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdint.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define NAME_IN(names, code) \
	((size_t)(code) < ARRAY_SIZE(names) && (names)[code] ? (names)[code] : "UNKNOWN")

#define RDMA_DEVICES		"/sys/class/infiniband"
#define PRINTF(format, first)	__attribute__((__format__(printf, format, first)))

struct options {
	bool verbose;
	bool counters;
};

struct adapter {
	const char *name;
	struct ibv_context *verbs;
	const struct options *options;
};

/* report.c: one tree of keys, written as key=value lines or as a line of JSON. */
void report_begin(bool as_json);
void report_end(void);
void report_begin_list(const char *key);
void report_end_list(void);
void report_begin_group(const char *key);	/* NULL within a list */
void report_end_group(void);
PRINTF(2, 3) void report_text(const char *key, const char *format, ...);
void report_number(const char *key, uint64_t value);
void report_hex(const char *key, uint64_t value, int digits);
void report_flag(const char *key, bool value);
void report_guid(const char *key, __be64 guid);

/* sysfs.c. Each gives "" for what cannot be read. */
struct text {
	char chars[128];
};

PRINTF(1, 2) struct text first_line(const char *path_format, ...);
PRINTF(1, 2) struct text link_name(const char *path_format, ...);
PRINTF(1, 2) bool exists(const char *path_format, ...);
/* Calls @visit for each name in a folder, in version order. Returns how many there were. */
PRINTF(3, 4) int for_each_name(void (*visit)(const char *name, void *context), void *context,
			       const char *path_format, ...);

/* These return false if they had to report an error. */
bool report_adapter(const struct adapter *adapter);
bool report_port(const struct adapter *adapter, unsigned int number);

void report_owner(const char *device);
void report_bus(const char *device);
void report_firmware(const char *device);
void warn_of_idle_cards(void);
void report_counters(const char *device, unsigned int port);
void report_link_partner(const char *device, unsigned int port);

#endif
