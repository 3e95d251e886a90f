/* SPDX-License-Identifier: GPL-2.0 */
/* A fabric as ibnetdiscover prints it. */
#ifndef IBEMU_TOPOLOGY_H
#define IBEMU_TOPOLOGY_H

#include "fabric/port.h"

#define TOPOLOGY_MAX_BYTES (32 << 20)
#define TOPOLOGY_MAX_NODES 16384
#define TOPOLOGY_MAX_PORTS 262144

/* A port that has a cable, or port 0 of a switch. Any other is all zeroes. */
struct topology_port {
	unsigned int line;
	u64 guid;		/* 0 for the outer ports of a switch */
	u16 lid;		/* 0 if the file gives none */
	u8 lmc;
	struct topology_node *peer;
	unsigned int peer_port;
	struct link_rate rate;
	bool lowered;		/* to the rate that the peer's line gives */

	/* What the line said, until topology_link() has compared it with the peer's. */
	char peer_name[NODE_NAME_SIZE];
	u64 peer_guid;
	bool has_rate;
};

struct topology_node {
	unsigned int line;
	enum node_type type;
	char name[NODE_NAME_SIZE];
	char description[NODE_DESCRIPTION_SIZE + 1];
	u64 guid;
	u64 system_guid;
	u32 vendor_id;
	u16 device_id;
	bool enhanced_port_0;
	unsigned int port_count;
	struct node *built;	/* by topology_build() */
	STAILQ_ENTRY(topology_node) link;
	struct topology_port ports[];	/* indexed by number */
};

struct topology {
	STAILQ_HEAD(, topology_node) nodes;	/* in the file's order */
	void *by_name;				/* for tsearch() */
};

struct topology_error {
	unsigned int line;	/* 0 if the fault is of the whole file */
	char cause[256];
};

/*
 * Reads @length bytes, of any value, and touches nothing but its result. In
 * that, the two ends of each cable agree, and no GUID is used twice. Returns
 * NULL after it has filled in @error.
 */
struct topology *topology_parse(const char *text, size_t length, struct topology_error *error);
struct topology *topology_read(const char *path, struct topology_error *error);
/* Takes NULL too. */
void topology_free(struct topology *topology);

/* Whatever the case of @name. */
struct topology_node *topology_find(const struct topology *topology, const char *name);

/* One line for each node and one for each of its ports; see docs/emulator.md. */
void topology_print(const struct topology *topology, FILE *out);
/* As PATH:LINE: CAUSE. */
void topology_print_error(const struct topology_error *error, const char *path, FILE *out);

/*
 * Adds the nodes and cables to the fabric, or on failure changes nothing. A
 * card whose `place` names a node stands in for it.
 */
bool topology_build(struct topology *topology, struct topology_error *error);

/* The second half of topology_parse(). */
bool topology_link(struct topology *topology, struct topology_error *error);
/* Fills in @error, and returns false. */
bool topology_fail(struct topology_error *error, unsigned int line, const char *format, ...)
	PRINTF_LIKE(3, 4);

#endif
