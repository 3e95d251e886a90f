// SPDX-License-Identifier: GPL-2.0
/* Decides how many objects the card gets and where their tables lie, and tells it. */
#include <linux/bitfield.h>
#include <linux/cache.h>

#include "firmware.h"

/* A table costs memory only where it is in use, so these can be generous. */
#define WANTED_QPS		SZ_256K
#define WANTED_SRQS		SZ_64K
#define WANTED_CQS		SZ_64K
#define WANTED_EQS		128
#define WANTED_MPTS		SZ_512K
#define WANTED_RESPONDER_DEPTH	16
#define FEWEST_MTTS		SZ_1M
#define MOST_MTTS		(1UL << 31)
#define WANTED_MCAST_ENTRIES	SZ_8K

#define MCAST_ENTRY_SIZE	SZ_1K
#define MPT_NUMBER		GENMASK(23, 0)

/* The UARs below the first for queues hold the doorbells of event queues. */
#define EQS_PER_UAR		4
#define FIRST_QUEUE_UAR		128

/* One table at the start of context space has room for this many of each kind. */
#define CMPTS_PER_KIND		SZ_16M
static const enum linof_mlx_table_name cmpt_kinds[] = {
	LINOF_MLX_QP_CMPT, LINOF_MLX_SRQ_CMPT, LINOF_MLX_CQ_CMPT, LINOF_MLX_EQ_CMPT,
};

/* Twice RAM, so that all of it fits in one run beside the queues' short ones. */
static u32 wanted_mtts(unsigned long ram_pages)
{
	return roundup_pow_of_two(2 * clamp_t(unsigned long, ram_pages, FEWEST_MTTS / 2,
					      MOST_MTTS / 2));
}

static void shape_qps(const struct linof_mlx_caps *caps, const struct mlx4_caps *own,
		      struct linof_mlx_profile *profile)
{
	u32 qps = min_t(u32, caps->max_qps, WANTED_QPS);
	u32 kept = profile->special_qpn + MLX4_SPECIAL_QPS;

	linof_mlx_shape(profile, LINOF_MLX_QPC, caps->qpc_size, qps, kept);
	linof_mlx_shape(profile, LINOF_MLX_AUXC, caps->auxc_size, qps, kept);
	linof_mlx_shape(profile, LINOF_MLX_ALTC, caps->altc_size, qps, kept);
	linof_mlx_shape(profile, LINOF_MLX_RDMARC, own->rdmarc_size * profile->responder_depth, qps,
			kept);
	linof_mlx_shape(profile, LINOF_MLX_QP_CMPT, own->cmpt_size, qps, kept);
}

static void shape_others(const struct linof_mlx_caps *caps, const struct mlx4_caps *own,
			 unsigned long ram_pages, struct linof_mlx_profile *profile)
{
	u32 srqs = min_t(u32, caps->max_srqs, WANTED_SRQS);
	u32 cqs = min_t(u32, caps->max_cqs, WANTED_CQS);
	u32 eqs = min_t(u32, caps->max_eqs, WANTED_EQS);
	u32 groups = min_t(u32, caps->max_mcast_entries, WANTED_MCAST_ENTRIES);

	linof_mlx_shape(profile, LINOF_MLX_SRQC, caps->srqc_size, srqs, caps->reserved_srqs);
	linof_mlx_shape(profile, LINOF_MLX_SRQ_CMPT, own->cmpt_size, srqs, caps->reserved_srqs);
	linof_mlx_shape(profile, LINOF_MLX_CQC, caps->cqc_size, cqs, caps->reserved_cqs);
	linof_mlx_shape(profile, LINOF_MLX_CQ_CMPT, own->cmpt_size, cqs, caps->reserved_cqs);
	linof_mlx_shape(profile, LINOF_MLX_EQC, caps->eqc_size, eqs, eqs);
	linof_mlx_shape(profile, LINOF_MLX_EQ_CMPT, own->cmpt_size, eqs, eqs);
	linof_mlx_shape(profile, LINOF_MLX_MPT, caps->mpt_size,
			min_t(u32, caps->max_mpts, WANTED_MPTS), caps->reserved_mpts);
	linof_mlx_shape(profile, LINOF_MLX_MTT, own->mtt_size, wanted_mtts(ram_pages),
			caps->reserved_mtts);
	linof_mlx_shape(profile, LINOF_MLX_MCG, MCAST_ENTRY_SIZE, groups, groups);
}

static void place_tables(const struct mlx4_caps *own, struct linof_mlx_profile *profile)
{
	u64 kind_size = (u64)CMPTS_PER_KIND * own->cmpt_size;

	/* The cMPTs get places here too, which cost only addresses, and then move. */
	profile->end = linof_mlx_lay_out(profile->tables, LINOF_MLX_TABLES,
					 ARRAY_SIZE(cmpt_kinds) * kind_size);
	for (size_t i = 0; i < ARRAY_SIZE(cmpt_kinds); i++)
		profile->tables[cmpt_kinds[i]].base = i * kind_size;
}

const char *mlx4_plan_profile(const struct linof_mlx_caps *caps, const struct mlx4_caps *own,
			      unsigned long ram_pages, struct linof_mlx_profile *profile)
{
	const char *fault;

	profile->responder_depth = min_t(u32, caps->max_responder_depth, WANTED_RESPONDER_DEPTH);
	profile->special_qpn = ALIGN(caps->reserved_qps, MLX4_SPECIAL_QPS);
	profile->mpt_mask = MPT_NUMBER;
	profile->large_eqes = own->large_eqes;
	profile->first_uar = FIRST_QUEUE_UAR;
	profile->uars = linof_mlx_uar_count(caps);
	shape_qps(caps, own, profile);
	shape_others(caps, own, ram_pages, profile);
	/* An EQ is of no use if its doorbell lies in a UAR that the firmware keeps. */
	profile->first_eq = max(caps->reserved_eqs, caps->reserved_uars * EQS_PER_UAR);
	profile->most_eqs = profile->tables[LINOF_MLX_EQC].entries - profile->first_eq;

	fault = linof_mlx_profile_fault(profile);
	if (fault)
		return fault;
	if (own->mtt_size != sizeof(__be64))
		return "its translation entries are not of 8 bytes";
	if (profile->uars <= FIRST_QUEUE_UAR)
		return "it has too few doorbell pages; raise log2_uar_bar_megabytes in its firmware";

	place_tables(own, profile);
	return profile->end > linof_mlx_icm_limit(caps) ? "its context space is too small" : NULL;
}

#define INIT_VERSION		0x000
#define INIT_CACHE_LINE		0x00e
#define INIT_ENTRY_SIZES	0x058
#define INIT_LOG_RESPONDER	0x097
#define INIT_LOG_MCAST_BUCKETS	0x0d7
#define INIT_STEERING		0x0d8

#define CACHE_LINE_LOG		GENMASK(7, 5)	/* in units of 16 bytes */
#define CACHE_LINE_VALID	BIT(4)

#define FLAG_IPOIB_CHECKSUM	BIT(3)
#define LARGE_CQES		BIT(6)
#define LARGE_EQES		BIT(5)
/* For InfiniBand the multicast table stays as it is. */
#define STEER_BY_ADDRESS	BIT(3)

void mlx4_encode_init_hca(const struct linof_mlx_caps *caps, const struct mlx4_caps *own,
			  const struct linof_mlx_profile *profile, u8 *mailbox)
{
	linof_mlx_encode_init_hca(profile, mailbox);
	if (caps->flags & LINOF_MLX_CAP_IPOIB_CSUM)
		mailbox[LINOF_MLX_INIT_FLAGS] |= FLAG_IPOIB_CHECKSUM;
	mailbox[INIT_VERSION] = 2;
	mailbox[INIT_CACHE_LINE] = CACHE_LINE_VALID |
				   FIELD_PREP(CACHE_LINE_LOG, ilog2(cache_line_size() / 16));
	mailbox[INIT_ENTRY_SIZES] = (own->large_cqes ? LARGE_CQES : 0) |
				    (own->large_eqes ? LARGE_EQES : 0);
	mailbox[INIT_STEERING] = own->steers_by_address ? STEER_BY_ADDRESS : 0;
	mailbox[INIT_LOG_RESPONDER] = ilog2(profile->responder_depth);
	mailbox[INIT_LOG_MCAST_BUCKETS] = ilog2(profile->tables[LINOF_MLX_MCG].entries / 2);
	mailbox[LINOF_MLX_INIT_LOG_UARS] = ilog2(profile->uars);
}
