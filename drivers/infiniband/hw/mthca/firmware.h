/* SPDX-License-Identifier: GPL-2.0 */
/* What only an InfiniHost says of itself, and what the host tells it at start. */
#ifndef MTHCA_FIRMWARE_H
#define MTHCA_FIRMWARE_H

#include <linof/mlx_profile.h>

/* In &linof_mlx_kind.quirks */
#define MTHCA_MEMFREE		BIT(0)
#define MTHCA_PAIRED_KEYS	BIT(1)

/* QP0 and QP1 of each port, also on a card with one port. */
#define MTHCA_SPECIAL_QPS	(2 * LINOF_MLX_MAX_PORTS)

/* Linux's own driver shows that the first three MSI-X vectors work. */
#define MTHCA_MOST_EQS		3

/* The doorbell records of one UAR take this much context space. */
#define MTHCA_UARC_SIZE		SZ_256K

/* QUERY_FW, and for a Tavor QUERY_DDR */
struct mthca_firmware {
	struct linof_mlx_place eq_arm, eq_indices;	/* mem-free */
	u64 memory_start, memory_end;			/* Tavor: what the firmware leaves free */
};

/* QUERY_DEV_CAP. The first three are codes, as PortInfo has them. */
struct mthca_caps {
	u32 mtu, widths, lanes;
	u32 gids, pkeys;
	u32 scratch_size;
};

/* The module's parameters. Each is a power of two, but for the last. */
struct mthca_wishes {
	int qps, responder_depth, cqs, mcast_entries, mpts, mtt_segments;
	int log_mtts_per_segment;
};

/* These two follow the library's decoders, and correct what those made of the answer. */
void mthca_decode_firmware(const u8 *answer, unsigned int quirks, struct linof_mlx_firmware *common,
			   struct mthca_firmware *own);
void mthca_decode_caps(const u8 *answer, unsigned int quirks, struct linof_mlx_caps *common,
		       struct mthca_caps *own);

/**
 * struct mthca_facts - what a profile is made from
 * @quirks: Of the card's kind.
 * @caps: Checked already.
 * @own: Likewise.
 * @wishes: They are cut to what the card has.
 * @start: The first address that tables may have, in the card's memory or in context space.
 * @end: The first that they may not.
 */
struct mthca_facts {
	unsigned int quirks;
	const struct linof_mlx_caps *caps;
	const struct mthca_caps *own;
	const struct mthca_wishes *wishes;
	u64 start, end;
};

/* Returns why there can be no profile, or NULL. */
const char *mthca_plan_profile(const struct mthca_facts *facts, struct linof_mlx_profile *profile);

/* @mailbox is zeroed, and has LINOF_MLX_INIT_HCA_SIZE bytes. */
void mthca_encode_init_hca(unsigned int quirks, const struct linof_mlx_caps *caps,
			   const struct linof_mlx_profile *profile, u8 *mailbox);

#endif
