/* SPDX-License-Identifier: GPL-2.0 */
/* The sizes of things, as the user, the device and the target allow them. */
#ifndef SRP_PLAN_H
#define SRP_PLAN_H

#include "iu.h"

#define SRP_MAX_DEPTH		4096
#define SRP_MAX_SECTORS		65536
/* The command itself, and two pieces of immediate data. */
#define SRP_MAX_SGES		3
/* Task management and replies to the target that can be in a send queue. */
#define SRP_CONTROL_SLOTS	8
/* Receive buffers go back to the device in groups of this many. */
#define SRP_RECEIVE_GROUP	16

struct srp_device_caps {
	struct linof_fmr_caps fmr;
	u32 max_wrs;	/* in one work queue or completion queue */
	u32 max_sges;
};

/* Counts are for one channel, lengths in bytes. */
struct srp_plan {
	u32 depth;		/* commands at a time */
	u32 max_sectors;	/* of one command */
	u32 max_segments;	/* likewise */
	u32 max_descriptors;	/* likewise */
	u32 inline_descriptors;	/* how many of them fit in the command */
	u32 max_iu_len;
	u32 max_immediate;
	u32 send_sges;
	u32 send_wrs;		/* enough for all to be posted at once */
	u32 receives;		/* whole groups */
	u32 regions;
	u32 region_pages;
};

/* Before the login. Fails if the device's queues are too small to be of use. */
int srp_plan_init(struct srp_plan *plan, const struct srp_options *options,
		  const struct srp_device_caps *caps);

/* After it. No member grows, so all that was allocated still fits. */
void srp_plan_narrow(struct srp_plan *plan, const struct srp_options *options,
		     const struct srp_device_caps *caps,
		     const struct srp_grant *grant);

/* What to propose after a target has refused requests of @len bytes. */
u32 srp_plan_shorter_iu(u32 len);

/* Whether a later login allows what the SCSI host has been promised. */
bool srp_plan_fits(const struct srp_plan *plan, const struct srp_grant *grant);

#endif
