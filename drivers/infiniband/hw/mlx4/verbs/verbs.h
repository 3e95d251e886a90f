/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the driver knows of the verbs. */
#ifndef MLX4_VERBS_H
#define MLX4_VERBS_H

struct mlx4_dev;

/* Installs the verbs, before the event queues open. */
int mlx4_verbs_init(struct mlx4_dev *dev);

#endif
