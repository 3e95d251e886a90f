/* SPDX-License-Identifier: GPL-2.0 */
/* DDP (RFC 5041): messages as segments, one to an MPA frame. It knows no opcode. */
#ifndef RDMAP_DDP_H
#define RDMAP_DDP_H

#include "mpa.h"

#define DDP_TAGGED_HEADER	14
#define DDP_UNTAGGED_HEADER	18
#define DDP_QUEUES		4

/* A message to send, or a segment that has arrived. */
struct ddp_unit {
	bool tagged;
	u8 ulp_control;
	u32 stag;		/* if untagged, a word for the layer above */
	u32 queue;		/* if untagged */
	u64 offset;		/* into the region or, for an untagged segment, the message */
	u32 length;		/* of the payload */
};

struct ddp_tx {
	struct mpa_tx mpa;
	u32 messages[DDP_QUEUES];
	u32 progress;		/* bytes of the present message that are in frames */
};

/* Room for the next *@len bytes of @message, or NULL if memory is short. */
u8 *ddp_tx_begin(struct ddp_tx *tx, const struct ddp_unit *message, u32 *len);
/* Returns whether that was its last segment. */
bool ddp_tx_end(struct ddp_tx *tx, const struct ddp_unit *message, u32 len);

struct ddp_rx;

/* For each segment, in this order. Each returns 0 or a fault. */
struct ddp_rx_ops {
	/* May also return -EAGAIN, and is then called again. */
	int (*begin)(struct ddp_rx *rx);
	/* The payload from rx->placed on. Not called if there is none. */
	int (*place)(struct ddp_rx *rx, const u8 *data, u32 len);
	int (*end)(struct ddp_rx *rx);
};

struct ddp_rx {
	struct mpa_rx mpa;
	const struct ddp_rx_ops *ops;
	struct ddp_unit segment;
	bool last;		/* @segment ends its message */
	bool open;		/* between begin and end */
	u32 placed;
	u32 header_got;
	u32 header_len;		/* set while @header is whole, and after a fault in its segment */
	u8 header[DDP_UNTAGGED_HEADER];
	struct ddp_queue {
		u32 messages, offset;
	} queues[DDP_QUEUES];
};

int ddp_rx_init(struct ddp_rx *rx, const struct mpa_terms *terms, const struct ddp_rx_ops *ops);

#endif
