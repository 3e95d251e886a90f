/* SPDX-License-Identifier: GPL-2.0 */
/* What the user sees of a node: its name, counters and violations. */
#ifndef IBEMU_NODE_H
#define IBEMU_NODE_H

#include <stdio.h>

#include "core/chance.h"

#define NODE_NAME_SIZE 32
#define NODE_DESCRIPTION_SIZE 64
#define NODE_MAX_PORTS 254
/* No real vendor's ID, or tools would ask for that vendor's attributes. */
#define VENDOR_NONE 0x020000

struct mad_call;
struct node;
struct packet;
struct port;

/* The values are NodeInfo's. */
enum node_type {
	NODE_ADAPTER = 1,
	NODE_SWITCH = 2,
	NODE_ROUTER = 3,
};

struct counter {
	const char *name;
	u64 value;
	STAILQ_ENTRY(counter) link;
};

struct node_ops {
	/* A packet has arrived. It is only lent. */
	void (*receive)(struct port *port, const struct packet *packet);
	/* port->state has changed. */
	void (*port_changed)(struct port *port);
	/* Send a Trap MAD to the subnet manager of @port. */
	void (*send_trap)(struct port *port, const u8 *mad);
	/* Optional: the subnet management attributes of this kind of node. Returns a MAD status. */
	u16 (*serve_attribute)(const struct mad_call *call);
};

/* What a kind of node says of itself in NodeInfo and PortInfo. */
struct node_identity {
	u32 vendor_id;		/* IEEE OUI, which also begins the GUIDs */
	u16 device_id;
	u32 revision;
	u16 pkeys;		/* per port, at most PORT_MAX_PKEYS */
	u8 guids;		/* per port, at most PORT_MAX_GUIDS */
	u32 capabilities;	/* PORT_CAP_*, after a reset */
	u8 mtu_cap;		/* an enum mtu, or 0 for the largest */
	const char *description;
};

struct firmware_version {
	u16 major;
	u16 minor;
	u16 subminor;
};

/* Strikes the firmware command that brings @countdown to 0. */
struct command_fault {
	u64 countdown;
	const char *name;	/* of the commands that count, or NULL for all */
};

/* The faults that only a card's model can carry out. */
struct card_fault_ops {
	void (*break_down)(struct node *node);
	void (*set_present)(struct node *node, bool present);
	/* Lets a stalled command go on. */
	void (*resume)(struct node *node);
	/* The firmware's spelling of a command's name, or NULL. */
	const char *(*find_command)(struct node *node, const char *name);
};

/* What `fault` has done to a card. A reset does not mend it. */
struct card_faults {
	struct command_fault failing;
	struct command_fault stalling;
	struct chance lost_interrupt;
	u64 reset_time;		/* nanoseconds */
	bool mute;
	bool loses_msix;
	bool other_firmware;
	struct firmware_version firmware;
};

struct node {
	char name[NODE_NAME_SIZE];
	enum node_type type;
	const struct node_ops *ops;
	const struct node_identity *identity;
	u64 guid;
	u64 system_guid;
	/* NodeDescription, padded with zeroes. A card model may overwrite it. */
	char description[NODE_DESCRIPTION_SIZE];
	unsigned int port_count;
	unsigned int listed_ports;	/* in NodeInfo: a topology may leave out a card's second */
	bool enhanced_port_0;
	bool is_card;
	char place[NODE_NAME_SIZE];	/* the node of the next topology that this card replaces */
	struct port *ports;	/* indexed by number; only a switch uses [0] */
	/* Open and line-buffered while `trace` is on: a card model writes to it. */
	FILE *trace;
	struct card_faults faults;
	const struct card_fault_ops *fault_ops;
	STAILQ_HEAD(, counter) counters;
	u64 *packets_sent;
	u64 *packets_received;
	STAILQ_ENTRY(node) link;
};

STAILQ_HEAD(node_list, node);
/* In order of creation. Nodes last as long as the process. */
extern struct node_list all_nodes;

void node_add(struct node *node, const char *name);
struct node *node_find(const char *name);

/*
 * The counter that `stats` prints as @name, made on first use. The name must
 * last, and so does the pointer: keep it where speed matters.
 */
u64 *node_counter(struct node *node, const char *name);

/* Software broke a rule of the hardware. @rule is in lower-case-with-dashes. */
void violation(struct node *node, const char *rule, const char *format, ...) PRINTF_LIKE(3, 4);
void violations_print(FILE *out);

#endif
