/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the verbs that InfiniHost and ConnectX have in common. */
#ifndef LINOF_MLX_VERBS_H
#define LINOF_MLX_VERBS_H

#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>
#include <linof/mlx_cmd.h>

/* Addresses */

/* The address vector of a datagram. Only the coding of @rate depends on the card. */
struct linof_mlx_av {
	__be32 port_and_pd;
	u8 reserved_04;
	u8 source;
	__be16 dlid;
	u8 reserved_08;
	u8 gid_index;
	u8 rate;
	u8 hop_limit;
	__be32 flow;
	union ib_gid dgid;
} __packed __aligned(4);
static_assert(sizeof(struct linof_mlx_av) == 32);

#define LINOF_MLX_AV_PORT		GENMASK(25, 24)
#define LINOF_MLX_AV_PD			GENMASK(23, 0)
/* A QP's path has the same source byte, and the same flow word without the SL. */
#define LINOF_MLX_SOURCE_GLOBAL		BIT(7)
#define LINOF_MLX_SOURCE_PATH_BITS	GENMASK(6, 0)
#define LINOF_MLX_FLOW_SL		GENMASK(31, 28)
#define LINOF_MLX_FLOW_CLASS		GENMASK(27, 20)
#define LINOF_MLX_FLOW_LABEL		GENMASK(19, 0)

/* Returns what is wrong with an address, or NULL. ib_core checks the port and GID. */
const char *linof_mlx_av_fault(const struct rdma_ah_attr *attr);

/* These two leave the rate to the caller. */
void linof_mlx_av_encode(struct linof_mlx_av *av, const struct rdma_ah_attr *attr, u32 pdn);
void linof_mlx_av_decode(const struct linof_mlx_av *av, struct rdma_ah_attr *attr);

/**
 * struct linof_mlx_datagram - a packet of QP0 or QP1, whose headers the host writes
 * @wr: The request: a Send, with or without immediate data.
 * @av: Where it goes.
 * @sgid: Where it comes from, if @av is global.
 * @length: Bytes of payload.
 * @source_qp: 0 or 1.
 * @qkey: For the DETH.
 * @psn: For the BTH. The low 24 bits count.
 * @pkey: For the BTH.
 * @vl: For the LRH.
 */
struct linof_mlx_datagram {
	const struct ib_ud_wr *wr;
	const struct linof_mlx_av *av;
	const union ib_gid *sgid;
	u32 length;
	u32 source_qp;
	u32 qkey;
	u32 psn;
	u16 pkey;
	u8 vl;
};

/* LRH, GRH, BTH, DETH and immediate data. */
#define LINOF_MLX_DATAGRAM_MAX_WORDS ((8 + 40 + 12 + 8 + 4) / 4)

/* Returns the size of the headers in bytes. The card adds the base LID to the SLID. */
u32 linof_mlx_datagram_headers(const struct linof_mlx_datagram *datagram,
			       __be32 words[LINOF_MLX_DATAGRAM_MAX_WORDS]);

/* Queue pairs */

struct linof_mlx_qp_limits {
	u32 max_rd_atomic;
	u32 max_dest_rd_atomic;
	u32 pkeys;
	u32 ports;
	enum ib_mtu max_mtu;
};

/* Returns what is wrong with the values of the attributes in @mask, or NULL. */
const char *linof_mlx_qp_fault(const struct ib_qp_attr *attr, int mask,
			       const struct linof_mlx_qp_limits *limits);

/* The command for a transition that ib_modify_qp_is_ok() allows. */
enum linof_mlx_op linof_mlx_qp_command(enum ib_qp_state from, enum ib_qp_state to);

/* The status of a completion with this error syndrome. */
enum ib_wc_status linof_mlx_wc_status(u8 syndrome);

/* From an event queue's interrupt: a CQ's notification. */
void linof_mlx_cq_completed(struct linof_mlx *card, u32 cqn);

/* The card has been stopped: flushes what it left unfinished. Sleeps. */
void linof_mlx_verbs_failed(struct linof_mlx *card);

/* Asynchronous events */

enum linof_mlx_sink_kind {
	LINOF_MLX_SINK_QP,
	LINOF_MLX_SINK_CQ,
	LINOF_MLX_SINK_SRQ,
	LINOF_MLX_SINK_KINDS
};

/**
 * struct linof_mlx_sink - where the events of one QP, CQ or SRQ arrive
 * @kind: Which member of @owner is set.
 * @number: The card's number for the object.
 * @owner: The object, whose handler gets the events.
 * @pending: The events that wait for @work.
 * @work: Calls the handler, which may sleep.
 *
 * Raising an event allocates nothing, so none is lost. An event that is raised
 * again while it waits is delivered once.
 */
struct linof_mlx_sink {
	enum linof_mlx_sink_kind kind;
	u32 number;
	union {
		struct ib_qp *qp;
		struct ib_cq *cq;
		struct ib_srq *srq;
	} owner;
	unsigned long pending;
	struct work_struct work;
};

/* A card's sinks. @masks turn a number into its index in the card's table. */
struct linof_mlx_sinks {
	struct xarray tables[LINOF_MLX_SINK_KINDS];
	u32 masks[LINOF_MLX_SINK_KINDS];
};

void linof_mlx_sinks_init(struct linof_mlx_sinks *sinks, u32 qps, u32 cqs, u32 srqs);

/* The caller sets @kind, @number and @owner. Returns -EBUSY if the number is taken. */
int linof_mlx_sink_add(struct linof_mlx_sinks *sinks, struct linof_mlx_sink *sink);

/* Returns once the handler has stopped running. */
void linof_mlx_sink_remove(struct linof_mlx_sinks *sinks, struct linof_mlx_sink *sink);

/* Raises the event that an event queue entry of @type reports. Any context. */
void linof_mlx_sinks_dispatch(struct linof_mlx_sinks *sinks, u8 type, u32 number);

/* Raises an event of the driver's own making. Any context. */
void linof_mlx_sink_raise(struct linof_mlx_sink *sink, enum ib_event_type event);

/* The caller must keep the result alive by means of its own. */
static inline struct linof_mlx_sink *linof_mlx_sink_find(struct linof_mlx_sinks *sinks,
							 enum linof_mlx_sink_kind kind, u32 number)
{
	return xa_load(&sinks->tables[kind], number & sinks->masks[kind]);
}

#endif
