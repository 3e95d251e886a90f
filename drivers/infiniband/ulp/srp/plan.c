// SPDX-License-Identifier: GPL-2.0
/* Sizing. Whatever the block layer may send within a plan can be carried. */
#include <linux/blk_types.h>
#include <linux/log2.h>
#include <linux/sizes.h>

#include "plan.h"

#define MAX_IMMEDIATE		SZ_64K
/*
 * The block layer leaves no gaps inside a page, but a bounce buffer can move the
 * first and the last piece, which then take a region each.
 */
#define BOUNCE_REGIONS		2
/* For a task management response, a target's request and its logout. */
#define CONTROL_RECEIVES	3

static void plan_iu(struct srp_plan *plan, const struct srp_options *options,
		    const struct srp_device_caps *caps,
		    const struct srp_grant *grant)
{
	u32 immediate = grant->immediate && caps->max_sges > 1 ?
			min_t(u32, options->max_imm_data, MAX_IMMEDIATE) : 0;
	u32 list_len = options->cmd_sg_entries * sizeof(struct srp_direct_buf);
	u32 len = SRP_LIST_OFFSET + max(immediate, list_len);
	u32 room;

	len = min_not_zero(min(len, grant->max_iu_len), options->max_it_iu_size);
	room = len > SRP_LIST_OFFSET ? len - SRP_LIST_OFFSET : 0;

	plan->max_iu_len = len;
	plan->max_immediate = min(immediate, room);
	plan->inline_descriptors = min(list_len, room) /
				   sizeof(struct srp_direct_buf);
	plan->send_sges = plan->max_immediate ?
			  min_t(u32, caps->max_sges, SRP_MAX_SGES) : 1;
}

/* Returns how many regions the largest command takes. */
static u32 plan_transfer(struct srp_plan *plan,
			 const struct srp_options *options,
			 const struct linof_fmr_caps *fmr)
{
	u32 page_sectors = fmr->page_size >> SECTOR_SHIFT;
	u32 allowed = max(plan->inline_descriptors, 1U);
	u32 pages, descriptors;

	if (options->allow_ext_sg && plan->max_iu_len >= SRP_LIST_OFFSET)
		allowed = SRP_MAX_DESCRIPTORS;

	/*
	 * A buffer that starts inside a page touches one page more, and so does
	 * each region but the last.
	 */
	plan->max_sectors = min_t(u64, min_t(u32, options->max_sect, SRP_MAX_SECTORS),
				  (u64)allowed * (fmr->max_pages - 1) * page_sectors);
	pages = DIV_ROUND_UP(plan->max_sectors, page_sectors) + 1;
	plan->region_pages = min(pages, fmr->max_pages);
	descriptors = DIV_ROUND_UP(pages - 1, plan->region_pages - 1);
	plan->max_descriptors = min(allowed, descriptors + BOUNCE_REGIONS);
	plan->max_segments = options->sg_tablesize ?:
			     min_t(u32, pages, SG_MAX_SEGMENTS);

	/* A list of descriptors is registered too. */
	return descriptors > 1 ? descriptors + 1 : 1;
}

static void plan_queues(struct srp_plan *plan,
			const struct srp_device_caps *caps, u32 depth,
			u32 command_regions)
{
	u32 spare_regions = BOUNCE_REGIONS + 1;
	u32 region_wrs = caps->fmr.wrs_per_region;
	u32 command_wrs = 1 + command_regions * region_wrs;
	u32 other_wrs = SRP_CONTROL_SLOTS + spare_regions * region_wrs;
	u32 reserved = max(other_wrs, CONTROL_RECEIVES + 2U * SRP_RECEIVE_GROUP);
	u32 room = caps->max_wrs > reserved ? caps->max_wrs - reserved : 0;

	plan->depth = min(depth, room / command_wrs);
	plan->regions = plan->depth * command_regions + spare_regions;
	plan->send_wrs = plan->depth * command_wrs + other_wrs;
	/* Up to a group less one are used and wait for the rest of it. */
	plan->receives = round_up(plan->depth + CONTROL_RECEIVES +
				  SRP_RECEIVE_GROUP - 1, SRP_RECEIVE_GROUP);
}

static void make_plan(struct srp_plan *plan, const struct srp_options *options,
		      const struct srp_device_caps *caps,
		      const struct srp_grant *grant, u32 depth)
{
	plan_iu(plan, options, caps, grant);
	plan_queues(plan, caps, depth, plan_transfer(plan, options, &caps->fmr));
}

int srp_plan_init(struct srp_plan *plan, const struct srp_options *options,
		  const struct srp_device_caps *caps)
{
	const struct srp_grant all = { .max_iu_len = U32_MAX, .immediate = true };

	make_plan(plan, options, caps, &all,
		  min_t(u32, options->queue_size, SRP_MAX_DEPTH));
	return plan->depth ? 0 : -EINVAL;
}

void srp_plan_narrow(struct srp_plan *plan, const struct srp_options *options,
		     const struct srp_device_caps *caps,
		     const struct srp_grant *grant)
{
	/* One credit stays free for task management. */
	make_plan(plan, options, caps, grant,
		  min(plan->depth, grant->credits - 1));
}

/* Targets tend to allow a command with a power of two of data or descriptors. */
u32 srp_plan_shorter_iu(u32 len)
{
	if (len <= SRP_INDIRECT_IU_LEN(1))
		return SRP_MIN_IU_LEN;
	return SRP_LIST_OFFSET + rounddown_pow_of_two(len - SRP_LIST_OFFSET - 1);
}

bool srp_plan_fits(const struct srp_plan *plan, const struct srp_grant *grant)
{
	if (plan->max_descriptors == 1)
		return true;
	return grant->max_iu_len >= SRP_INDIRECT_IU_LEN(min(plan->max_descriptors,
							    plan->inline_descriptors));
}
