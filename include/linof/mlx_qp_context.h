/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The context of a QP, as firmware commands carry it. ConnectX kept most of
 * InfiniHost's fields in their places. Those are coded here, and each driver
 * codes the members that are named after its family.
 */
#ifndef LINOF_MLX_QP_CONTEXT_H
#define LINOF_MLX_QP_CONTEXT_H

#include <linux/bitfield.h>
#include <rdma/ib_verbs.h>

/* Any number of an object, and any PSN. */
#define LINOF_MLX_NUMBER_BITS		GENMASK(23, 0)
/* In the contexts of CQs and SRQs. */
#define LINOF_MLX_LOG_SIZE		GENMASK(28, 24)

struct linof_mlx_path {
	u8 infinihost_port;
	u8 reserved_01[2];
	u8 pkey_index;
	union {
		u8 infinihost_rnr_retries;
		u8 connectx_counter;
	};
	u8 source;
	__be16 dlid;
	u8 timeout;
	u8 gid_index;
	u8 rate;
	u8 hop_limit;
	__be32 flow;
	u8 dgid[16];
};

struct linof_mlx_connectx_path {
	struct linof_mlx_path path;
	u8 schedule;
	u8 reserved_21[11];
};

/* The comments give offsets in the mailbox, whose first 8 bytes precede the context proper. */
struct linof_mlx_qp_context {
	__be32 options;
	__be32 reserved_04;
	__be32 state;
	union {
		__be32 tavor_schedule;
		__be32 connectx_pdn;
	};
	u8 message;		/* 0x10 */
	u8 rq;
	u8 sq;
	union {
		u8 arbel_schedule;
		u8 connectx_privileges;
	};
	__be32 uar;
	__be32 qpn;
	__be32 remote_qpn;
	union {			/* 0x20 */
		struct {
			__be32 reserved_20[2];
			struct linof_mlx_path primary;
			struct linof_mlx_path alternate;
			__be32 reserved_68;
			__be32 pdn;
			__be32 reserved_70;
			__be32 lkey;
		} infinihost;
		struct {
			struct linof_mlx_connectx_path primary;
			struct linof_mlx_connectx_path alternate;
		} connectx;
	};
	__be32 requester;	/* 0x78 */
	__be32 reserved_7c;
	__be32 send_psn;
	__be32 send_cqn;
	__be32 arbel_sq_offset;
	__be32 arbel_sq_record;
	__be32 reserved_90[2];
	__be32 responder;	/* 0x98 */
	__be32 receive_psn;
	__be32 infinihost_rdb;
	__be32 receive_cqn;
	union {
		struct {
			__be32 reserved_a8;
			__be32 arbel_rq_record;
		};
		__be64 connectx_record;
	};
	__be32 qkey;		/* 0xb0 */
	__be32 srqn;
	__be32 reserved_b8[4];
	__be32 connectx_features;
	__be32 reserved_cc;
	__be64 connectx_pages;	/* 0xd0 */
	__be32 reserved_d8[10];
};
static_assert(sizeof(struct linof_mlx_qp_context) == 0x100);

/* One of the optional fields that a transition is to take from the context. */
#define LINOF_MLX_OPTION_SCHEDULE	BIT(16)

/* A work queue has 1 << @log_size entries of 1 << @shift bytes; none if @shift is 0. */
struct linof_mlx_queue_shape {
	u8 log_size;
	u8 shift;
};

static inline size_t linof_mlx_queue_bytes(struct linof_mlx_queue_shape shape)
{
	return shape.shift ? (size_t)1 << (shape.log_size + shape.shift) : 0;
}

/* What is settled when a QP is made. */
struct linof_mlx_qp_profile {
	enum ib_qp_type type;
	u32 qpn;
	u32 pdn;
	u32 uar;
	u32 send_cqn;
	u32 receive_cqn;
	u32 srqn;
	struct linof_mlx_queue_shape sq;
	struct linof_mlx_queue_shape rq;
	u8 datagram_mtu;
	u8 log_max_message;
	bool has_srq;
	bool signals_all;
	bool privileged;	/* it is the kernel's */
};

/*
 * One transition. @port, @access and @max_dest_rd_atomic are the values that
 * hold after it, whether @mask changes them or not. The rates are the card's
 * codes for those of the two paths.
 */
struct linof_mlx_qp_change {
	enum ib_qp_state from;
	enum ib_qp_state to;
	const struct ib_qp_attr *attr;
	int mask;
	u32 port;
	int access;
	u8 max_dest_rd_atomic;
	u8 rate;
	u8 alternate_rate;
};

/* An attribute's value, or 0 if the transition does not set it. */
#define linof_mlx_given(change, flag, field) ((change)->mask & (flag) ? (change)->attr->field : 0)

static inline bool linof_mlx_is_connected(enum ib_qp_type type)
{
	return type == IB_QPT_RC || type == IB_QPT_UC;
}

static inline bool linof_mlx_is_special(enum ib_qp_type type)
{
	return type == IB_QPT_SMI || type == IB_QPT_GSI;
}

/* Starts a context afresh. @primary and @alternate are its paths. */
void linof_mlx_qp_encode(struct linof_mlx_qp_context *context, struct linof_mlx_path *primary,
			 struct linof_mlx_path *alternate,
			 const struct linof_mlx_qp_profile *profile,
			 const struct linof_mlx_qp_change *change);

/*
 * Leaves the ports and the RNR retries to the driver, and the rates as the card
 * codes them. Fails if the card reports a state that does not exist.
 */
int linof_mlx_qp_decode(const struct linof_mlx_qp_context *context,
			const struct linof_mlx_path *primary,
			const struct linof_mlx_path *alternate, enum ib_qp_type type,
			struct ib_qp_attr *attr);

#endif
