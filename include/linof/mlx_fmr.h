/* SPDX-License-Identifier: GPL-2.0 */
/* FMR on Mellanox cards. */
#ifndef LINOF_MLX_FMR_H
#define LINOF_MLX_FMR_H

#include <linof/mlx.h>

/*
 * Gives the adapter the verbs of <linof/fmr.h>, unless the card hides its tables.
 * Each map adds @key_step, a power of two, to the region's number. What this
 * allocates is a managed resource.
 */
int linof_mlx_fmr_offer(struct linof_mlx *card, u32 key_step);

#endif
