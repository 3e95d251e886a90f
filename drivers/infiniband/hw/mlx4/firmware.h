/* SPDX-License-Identifier: GPL-2.0 */
/* What a ConnectX adds to the firmware's answers and to INIT_HCA. */
#ifndef MLX4_FIRMWARE_H
#define MLX4_FIRMWARE_H

#include <linof/mlx_profile.h>

/* In &linof_mlx_caps.flags */
#define MLX4_CAP_MIXED_PORTS		BIT(12)
#define MLX4_CAP_BIG_LSO_HEADER		BIT(15)

/* In &mlx4_caps.bmme_flags */
#define MLX4_BMME_LOCAL_INV		BIT(6)
#define MLX4_BMME_REMOTE_INV		BIT(7)
#define MLX4_BMME_RESERVED_LKEY		BIT(10)
#define MLX4_BMME_FAST_REG		BIT(11)

/* QUERY_DEV_CAP */
struct mlx4_caps {
	u32 bmme_flags;
	u32 log_max_gso;		/* 0 if there is no LSO */
	u32 max_msg_size, reserved_lkey;
	u32 has_blueflame, bf_reg_size, bf_regs_per_page;
	u32 large_cqes, large_eqes, reports_changes, steers_by_address;	/* from ConnectX-3 on */
	u32 rdmarc_size, cmpt_size, mtt_size;
};

/* QUERY_PORT */
struct mlx4_port_caps {
	u32 does_ib, does_ethernet, prefers_ethernet, senses;
	u32 gids, pkeys;
};

/* QP0 and QP1 of each port lie in an aligned block of this many QPs. */
#define MLX4_SPECIAL_QPS	8

/* Each returns what is wrong with the card's answer, or NULL. */
const char *mlx4_decode_firmware(const u8 *answer, struct linof_mlx_firmware *firmware);
const char *mlx4_plan_profile(const struct linof_mlx_caps *caps, const struct mlx4_caps *own,
			      unsigned long ram_pages, struct linof_mlx_profile *profile);

void mlx4_decode_caps(const u8 *answer, struct mlx4_caps *caps);
void mlx4_decode_port(const u8 *answer, struct mlx4_port_caps *port);

/* The events, a bit for each, that an entry about the subnet manager's changes stands for. */
unsigned long mlx4_decode_changes(u8 subtype, u32 changes);

/* @mailbox is zeroed, and has LINOF_MLX_INIT_HCA_SIZE bytes. */
void mlx4_encode_init_hca(const struct linof_mlx_caps *caps, const struct mlx4_caps *own,
			  const struct linof_mlx_profile *profile, u8 *mailbox);

#endif
