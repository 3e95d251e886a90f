// SPDX-License-Identifier: GPL-2.0
/* Decides how many objects the card gets and where their tables lie, and tells it. */
#include <linux/unaligned.h>

#include "firmware.h"

#define EQS			32
#define RESPONDER_SLOT_SIZE	32
#define MOST_RESPONDER_DEPTH	128
#define MCAST_ENTRY_SIZE	256
#define MOST_MCAST_ENTRIES	SZ_64K
#define MOST_PAIRED_MPTS	SZ_8M
#define FEWEST_MTTS		SZ_4K
#define MOST_MTTS		SZ_2G

static void shape_qps(const struct mthca_facts *facts, struct linof_mlx_profile *profile)
{
	const struct linof_mlx_caps *caps = facts->caps;
	u32 qps = min_t(u32, caps->max_qps, facts->wishes->qps);
	u32 kept = profile->special_qpn + MTHCA_SPECIAL_QPS;

	linof_mlx_shape(profile, LINOF_MLX_QPC, caps->qpc_size, qps, kept);
	linof_mlx_shape(profile, LINOF_MLX_ALTC, caps->altc_size, qps, kept);
	linof_mlx_shape(profile, LINOF_MLX_RDMARC, RESPONDER_SLOT_SIZE * profile->responder_depth,
			qps, kept);
}

static void shape_queues(const struct mthca_facts *facts, struct linof_mlx_profile *profile)
{
	const struct linof_mlx_caps *caps = facts->caps;
	u32 groups = min3(caps->max_mcast_entries, (u32)facts->wishes->mcast_entries,
			  (u32)MOST_MCAST_ENTRIES);

	if (caps->flags & LINOF_MLX_CAP_SRQ)
		linof_mlx_shape(profile, LINOF_MLX_SRQC, caps->srqc_size, caps->max_srqs,
				caps->reserved_srqs);
	else
		linof_mlx_shape(profile, LINOF_MLX_SRQC, PAGE_SIZE, 1, 1);
	linof_mlx_shape(profile, LINOF_MLX_CQC, caps->cqc_size,
			min_t(u32, caps->max_cqs, facts->wishes->cqs), caps->reserved_cqs);
	linof_mlx_shape(profile, LINOF_MLX_EQC, caps->eqc_size, EQS, EQS);
	linof_mlx_shape(profile, LINOF_MLX_MCG, MCAST_ENTRY_SIZE, groups, groups);
}

static void shape_regions(const struct mthca_facts *facts, struct linof_mlx_profile *profile)
{
	const struct mthca_wishes *wishes = facts->wishes;
	const struct linof_mlx_caps *caps = facts->caps;
	u64 mtts = (u64)wishes->mtt_segments << wishes->log_mtts_per_segment;
	u32 mpts = min_t(u32, caps->max_mpts, wishes->mpts);

	if (facts->quirks & MTHCA_PAIRED_KEYS)
		mpts = min_t(u32, mpts, MOST_PAIRED_MPTS);
	linof_mlx_shape(profile, LINOF_MLX_MPT, caps->mpt_size, mpts, caps->reserved_mpts);
	linof_mlx_shape(profile, LINOF_MLX_MTT, sizeof(__be64),
			clamp_t(u64, mtts, FEWEST_MTTS, MOST_MTTS), caps->reserved_mtts);
}

static void shape_unbacked(const struct mthca_facts *facts, struct linof_mlx_profile *profile)
{
	linof_mlx_shape(profile, LINOF_MLX_SCRATCH, facts->own->scratch_size, profile->uars, 0);
	if (!(facts->quirks & MTHCA_MEMFREE))
		return;
	linof_mlx_shape(profile, LINOF_MLX_UARC, MTHCA_UARC_SIZE, profile->uars, 0);
	/* Reliable datagrams are not offered, but their tables must overlap no other. */
	linof_mlx_shape(profile, LINOF_MLX_EEC, PAGE_SIZE, 1, 0);
	linof_mlx_shape(profile, LINOF_MLX_EEEC, PAGE_SIZE, 1, 0);
}

static const char *wishes_fault(const struct linof_mlx_table *tables)
{
	static const struct {
		enum linof_mlx_table_name table;
		const char *fault;
	} rows[] = {
		{ LINOF_MLX_QPC, "its firmware keeps all of the QPs; raise num_qp" },
		{ LINOF_MLX_CQC, "its firmware keeps all of the CQs; raise num_cq" },
		{ LINOF_MLX_MPT, "its firmware keeps all of the regions; raise num_mpt" },
		{ LINOF_MLX_MTT, "its firmware keeps all of the translations; raise num_mtt" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (tables[rows[i].table].entries <= tables[rows[i].table].pinned)
			return rows[i].fault;
	return NULL;
}

const char *mthca_plan_profile(const struct mthca_facts *facts, struct linof_mlx_profile *profile)
{
	const struct linof_mlx_caps *caps = facts->caps;
	const char *fault;

	profile->responder_depth = min3(caps->max_responder_depth,
					(u32)facts->wishes->responder_depth,
					(u32)MOST_RESPONDER_DEPTH);
	profile->special_qpn = ALIGN(caps->reserved_qps, 2);
	profile->mpt_mask = U32_MAX;
	profile->first_eq = caps->reserved_eqs;
	profile->most_eqs = min_t(u32, MTHCA_MOST_EQS, EQS - caps->reserved_eqs);
	/* No driver is known to use the first UAR after the firmware's. */
	profile->first_uar = caps->reserved_uars + 1;
	profile->uars = linof_mlx_uar_count(caps);
	shape_qps(facts, profile);
	shape_queues(facts, profile);
	shape_regions(facts, profile);
	shape_unbacked(facts, profile);

	fault = wishes_fault(profile->tables) ?: linof_mlx_profile_fault(profile);
	if (fault)
		return fault;
	profile->end = linof_mlx_lay_out(profile->tables, LINOF_MLX_TABLES, facts->start);
	if (profile->end > facts->end || profile->end < facts->start)
		return "its memory is too small for the tables; lower num_mtt, num_qp or num_mpt";
	return NULL;
}

#define INIT_PAIRED_KEYS	0x00f
#define INIT_MCAST_BUCKETS	0x0d6
#define INIT_UARC_ORDER		0x129

#define FLAGS_IPOIB_CHECKSUM	GENMASK(5, 3)

/* A Tavor's segments of translations keep their smallest size, whose code is 0. */
void mthca_encode_init_hca(unsigned int quirks, const struct linof_mlx_caps *caps,
			   const struct linof_mlx_profile *profile, u8 *mailbox)
{
	linof_mlx_encode_init_hca(profile, mailbox);
	if (caps->flags & LINOF_MLX_CAP_IPOIB_CSUM)
		mailbox[LINOF_MLX_INIT_FLAGS] |= FLAGS_IPOIB_CHECKSUM;
	mailbox[INIT_PAIRED_KEYS] = !!(quirks & MTHCA_PAIRED_KEYS);
	put_unaligned_be16(profile->tables[LINOF_MLX_MCG].entries / 2, mailbox + INIT_MCAST_BUCKETS);
	if (quirks & MTHCA_MEMFREE) {
		mailbox[INIT_UARC_ORDER] = ilog2(MTHCA_UARC_SIZE) - LINOF_MLX_PAGE_SHIFT;
		mailbox[LINOF_MLX_INIT_LOG_UARS] = ilog2(profile->uars);
	}
}
