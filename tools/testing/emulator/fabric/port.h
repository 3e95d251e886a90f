/* SPDX-License-Identifier: GPL-2.0 */
/* A port of any node: its link state, tables and counters. */
#ifndef IBEMU_PORT_H
#define IBEMU_PORT_H

#include "core/loop.h"
#include "core/node.h"
#include "fabric/rate.h"

#define PORT_MAX_PKEYS 128
#define PORT_MAX_GUIDS 32
#define GID_SIZE 16
#define GID_PREFIX_DEFAULT 0xfe80000000000000ULL

/* PortInfo:CapabilityMask */
#define PORT_CAP_IS_SM			BIT(1)
#define PORT_CAP_TRAP			BIT(3)
#define PORT_CAP_SL_MAPPING		BIT(6)
#define PORT_CAP_SYSTEM_GUID		BIT(11)
#define PORT_CAP_MASK_NOTICE		BIT(22)
#define PORT_CAP_CLIENT_REREGISTER	BIT(25)

/* What the agents here implement: a card model's node_identity starts from it. */
#define PORT_CAPS_ADAPTER (PORT_CAP_TRAP | PORT_CAP_SL_MAPPING | PORT_CAP_SYSTEM_GUID | \
			   PORT_CAP_MASK_NOTICE | PORT_CAP_CLIENT_REREGISTER)

/* The values of these two are PortInfo's. */
enum port_state {
	PORT_DOWN = 1,
	PORT_INIT,
	PORT_ARMED,
	PORT_ACTIVE,
};

enum mtu {
	MTU_256 = 1,
	MTU_512,
	MTU_1024,
	MTU_2048,
	MTU_4096,
};

static inline u32 mtu_bytes(enum mtu mtu)
{
	return 128U << mtu;
}

enum port_counter {
	COUNT_LINK_DOWNED,
	COUNT_RECEIVE_ERRORS,
	COUNT_RELAY_ERRORS,
	COUNT_SEND_DISCARDS,
	COUNT_VL15_DROPPED,
	COUNT_SENT_WORDS,
	COUNT_RECEIVED_WORDS,
	COUNT_SENT_PACKETS,
	COUNT_RECEIVED_PACKETS,
	COUNT_SENT_UNICAST,
	COUNT_RECEIVED_UNICAST,
	COUNT_SENT_MULTICAST,
	COUNT_RECEIVED_MULTICAST,
	PORT_COUNTERS
};

#define PORT_INFO_SIZE 64
#define PORT_SL_MAP_SIZE 8
#define PORT_ARBITRATION_ENTRIES 8

/* All that a reset puts back. */
struct port_settings {
	u16 lid;
	u8 lmc;
	u16 sm_lid;
	u8 sm_sl;
	u64 gid_prefix;
	u64 mkey;
	u8 mkey_protection;
	u32 capabilities;
	enum mtu mtu_cap;	/* a card model may set this, */
	u8 vl_cap;		/* this (PortInfo's encoding) */
	u16 qkey_violations;	/* and this */
	u16 pkey_violations;
	u16 mkey_violations;
	enum mtu neighbor_mtu;
	u32 disabled_widths;	/* a bit for each enum link_width */
	u32 disabled_speeds;
	u16 pkeys[PORT_MAX_PKEYS];
	u64 guids[PORT_MAX_GUIDS];
	/* Kept for the subnet manager to read back, without effect on traffic. */
	u8 info[PORT_INFO_SIZE];
	u8 sl_map[PORT_SL_MAP_SIZE];
	u8 arbitration[2][2 * PORT_ARBITRATION_ENTRIES];
};

struct port {
	struct node *node;
	unsigned int number;
	u64 guid;
	struct link_rate best_rate;
	struct link_rate rate;	/* since the last training */
	enum port_state state;
	struct port_settings set;

	/* The link is up when both ends are open, and neither is cut or disabled. */
	struct port *peer;
	bool open;		/* by the driver */
	bool cut;		/* by the user */
	bool disabled;		/* by the subnet manager */

	u64 counters[PORT_COUNTERS];		/* never cleared */
	u64 cleared_at[2][PORT_COUNTERS];	/* the basic and the extended view */

	/* The trap that is repeated until the subnet manager represses it. */
	u16 trap_number;
	u64 trap_id;
	unsigned int trap_tries;
	struct timer trap_timer;
};

/* Gives @node its GUIDs and ports, closed, and adds it to the fabric. */
void node_init(struct node *node, const char *name, unsigned int port_count);
/* As at power-on: ports closed, tables and description back to their defaults. */
void node_reset(struct node *node);

/* NULL unless 1 <= @number <= port_count. */
struct port *node_port(struct node *node, unsigned int number);

/* The firmware's INIT_PORT and CLOSE_PORT. */
void port_set_open(struct port *port, bool open);
/* What PortInfo says: port->set.capabilities, and those that follow from the rates. */
u32 port_capabilities(const struct port *port);
/* Replaces the whole CapabilityMask, and tells the subnet manager by trap 144. */
void port_set_capabilities(struct port *port, u32 capabilities);

/* The port that holds the LID and keys of @port: on a switch, port 0. */
struct port *port_manager(struct port *port);

void port_connect(struct port *a, struct port *b);
void port_set_cut(struct port *port, bool cut);
void port_set_state(struct port *port, enum port_state state);
/* Brings the link up or down, as its two ends now allow. */
void port_train(struct port *port);
/* Takes the link down, and lets it come up again if it can. */
void port_retrain(struct port *port);

bool port_has_lid(const struct port *port, u16 lid);
bool port_has_gid(const struct port *port, const u8 *gid);
void port_gid(const struct port *port, unsigned int index, u8 *gid);
/* 0, which matches nothing, for an index outside the table. */
u16 port_pkey(const struct port *port, unsigned int index);
/* The index of an entry that admits @pkey, or -1. */
int port_find_pkey(const struct port *port, u16 pkey);
bool pkeys_match(u16 a, u16 b);

#endif
