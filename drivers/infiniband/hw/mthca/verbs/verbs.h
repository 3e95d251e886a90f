/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the driver knows of the verbs. */
#ifndef MTHCA_VERBS_H
#define MTHCA_VERBS_H

struct linof_mlx;

/* Installs the verbs, before the event queues open. There is nothing to undo. */
int mthca_verbs_init(struct linof_mlx *card);

#endif
