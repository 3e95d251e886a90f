/* SPDX-License-Identifier: GPL-2.0 */
/* What a user asks for when adding a target. */
#ifndef SRP_OPTIONS_H
#define SRP_OPTIONS_H

#include <linux/socket.h>
#include <rdma/ib_verbs.h>

#include "why.h"

#define SRP_MAX_CHANNELS	1024

/* The members bear add_target's names; docs/srp.md gives their meanings. */
struct srp_options {
	u64 id_ext;
	u64 ioc_guid;
	u64 initiator_ext;
	u64 service_id;
	union ib_gid dgid;
	struct sockaddr_storage src;	/* AF_UNSPEC: any */
	struct sockaddr_storage dest;	/* AF_UNSPEC: go by dgid */
	u32 pkey;
	u32 io_class;
	u32 max_sect;
	u32 queue_size;
	u32 max_cmd_per_lun;		/* 0: no limit of its own */
	u32 target_can_queue;		/* likewise */
	u32 max_it_iu_size;		/* likewise */
	u32 sg_tablesize;		/* likewise */
	u32 cmd_sg_entries;
	u32 allow_ext_sg;
	u32 comp_vector;
	u32 tl_retry_count;
	u32 ch_count;			/* 0: by the machine's size */

	/* From module parameters alone. */
	u32 max_imm_data;		/* 0: no immediate data */
	u32 key_lifetime_ms;		/* 0: strict */
	u32 dirty_watermark;
	bool topspin_workarounds;
};

static inline bool srp_options_use_ip(const struct srp_options *options)
{
	return options->dest.ss_family != AF_UNSPEC;
}

/* @options holds the defaults on entry. @net gives meaning to IPv6 scopes. */
int srp_options_parse(struct srp_options *options, const char *text,
		      struct net *net, struct srp_why *why);

#endif
