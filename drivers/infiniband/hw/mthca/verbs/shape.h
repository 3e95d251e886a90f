/* SPDX-License-Identifier: GPL-2.0 */
/* The sizes of a QP's queues. User space works out the same: the rules are part of the ABI. */
#ifndef MTHCA_VERBS_SHAPE_H
#define MTHCA_VERBS_SHAPE_H

#include "context.h"

struct mthca_queue_limits {
	bool memfree;
	u32 max_requests;
	u32 max_sge;
	u32 max_bytes;	/* of one WQE */
};

/*
 * Shapes the queues of @profile, raises @cap to what they hold, and says where
 * the send queue starts. Returns why it refuses, or NULL.
 */
const char *mthca_shape_qp(const struct mthca_queue_limits *limits,
			   struct linof_mlx_qp_profile *profile, struct ib_qp_cap *cap,
			   u32 *sq_offset);

#endif
