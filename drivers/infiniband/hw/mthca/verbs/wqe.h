/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Work queue entries (WQEs). A queue is a list: the first two words of each WQE
 * are a link, which gives the address, opcode and size of the next one. An idle
 * card learns these from the doorbell, and a busy one from the link, so the host
 * writes both. A size of 0 ends the list, and the size is written last.
 *
 * A Tavor counts doorbells, and a link says whether its WQE got one of its own.
 * A mem-free card counts WQEs, and reads the count of receives from a record.
 */
#ifndef MTHCA_VERBS_WQE_H
#define MTHCA_VERBS_WQE_H

#include <linof/mlx_wqe.h>

#define MTHCA_MIN_WQE_SHIFT		6

/* In the second word of a link. */
#define MTHCA_LINK_HAS_DOORBELL		BIT(7)

#define MTHCA_FLAG_COMPLETE		BIT(3)
#define MTHCA_FLAG_ALWAYS		BIT(0)	/* but not on QP0 and QP1 */

/* The second word of a doorbell names the queue, and has a size or a count below that. */
#define MTHCA_DOORBELL_QUEUE		GENMASK(31, 8)

/* Takes the place of the address vector in a datagram segment. */
struct mthca_tavor_av_pointer {
	__be32 reserved_00;
	__be32 lkey;
	__be64 address;
	__be64 reserved_10[2];
};
static_assert(sizeof(struct mthca_tavor_av_pointer) == sizeof(struct linof_mlx_av));

/*
 * What a kernel WQE points at lies at the end of its own entry, so it needs no
 * memory or key of its own and lasts as long as the request. That is the packet's
 * headers on QP0 and QP1, and the address vector on a Tavor's UD QP.
 */
#define MTHCA_HEADER_ROOM	(LINOF_MLX_DATAGRAM_MAX_WORDS * sizeof(__be32))

#endif
