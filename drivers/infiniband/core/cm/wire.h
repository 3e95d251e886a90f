/* SPDX-License-Identifier: GPL-2.0 */
/*
 * CM messages in host form, and their encoding (IBTA volume 1, chapter 12).
 *
 * The standard calls the two ends "local" and "remote" from the sender's point
 * of view. Here they are the sender and the receiver, whoever is reading.
 */
#ifndef CM_WIRE_H
#define CM_WIRE_H

#include <rdma/ib_cm.h>

#define CM_CLASS_VERSION	2

/* In the order of their attribute IDs. */
enum cm_kind {
	CM_REQ,
	CM_MRA,
	CM_REJ,
	CM_REP,
	CM_RTU,
	CM_DREQ,
	CM_DREP,
	CM_SIDR_REQ,
	CM_SIDR_REP,
	CM_LAP,
	CM_APR,
	CM_KINDS,
	CM_NO_KIND = CM_KINDS,
};

/* The message that an MRA or a REJ answers. */
enum cm_about {
	CM_ABOUT_REQ,
	CM_ABOUT_REP,
	CM_ABOUT_OTHER,
};

enum cm_transport {
	CM_TRANSPORT_RC = 0,
	CM_TRANSPORT_UC = 1,
	CM_TRANSPORT_EXTENDED = 3,
};

#define CM_EXTENDED_XRC		1

/* A REP's "failover accepted": the connection goes ahead on its primary path. */
#define CM_ALTERNATE_REJECTED	2

struct cm_path {
	union ib_gid sender_gid;
	union ib_gid receiver_gid;
	u32 flow_label;
	u16 sender_lid;
	u16 receiver_lid;
	u8 rate;
	u8 traffic_class;
	u8 hop_limit;
	u8 sl;
	u8 subnet_local;
	u8 ack_timeout;
};

/* What a REQ or a REP says of its sender's end of the connection. */
struct cm_end {
	u64 ca_guid;
	u32 qpn;
	u32 qkey;
	u32 psn;
	u8 responder_resources;
	u8 initiator_depth;
	u8 flow_control;
	u8 rnr_retry_count;
	u8 srq;
};

struct cm_req {
	struct cm_end end;
	u64 service_id;
	u16 pkey;
	u8 transport;
	u8 extended_transport;
	u8 mtu;
	u8 retry_count;
	u8 max_cm_retries;
	u8 sender_response_time;
	u8 receiver_response_time;
	struct cm_path primary;
	struct cm_path alternate;
};

struct cm_rep {
	struct cm_end end;
	u32 xrc_qpn;
	u8 target_ack_delay;
	u8 failover_accepted;
};

struct cm_bytes {
	const void *data;
	u8 length;
};

/**
 * struct cm_msg - any CM message
 * @kind: Selects the member of the union.
 * @tid: Transaction ID.
 * @sender_id: The sender's communication ID, or a SIDR_REQ's request ID.
 * @receiver_id: The receiver's, or a SIDR_REP's request ID.
 * @ece: Vendor options of a REQ, REP or SIDR_REP.
 * @info: Additional information of a REJ, SIDR_REP or APR.
 * @private_data: The consumer's bytes.
 * @req: Fields of a REQ.
 * @rep: Fields of a REP.
 * @mra: Fields of an MRA.
 * @rej: Fields of a REJ.
 * @dreq: Fields of a DREQ.
 * @sidr_req: Fields of a SIDR_REQ.
 * @sidr_rep: Fields of a SIDR_REP.
 * @apr: Fields of an APR.
 *
 * After decoding, @info and @private_data point into the MAD.
 */
struct cm_msg {
	enum cm_kind kind;
	u64 tid;
	u32 sender_id;
	u32 receiver_id;
	struct rdma_ucm_ece ece;
	struct cm_bytes info;
	struct cm_bytes private_data;
	union {
		struct cm_req req;
		struct cm_rep rep;
		struct {
			u8 about;
			u8 service_timeout;
		} mra;
		struct {
			u8 about;
			u16 reason;
		} rej;
		struct {
			u32 receiver_qpn;
		} dreq;
		struct {
			u64 service_id;
			u16 pkey;
		} sidr_req;
		struct {
			u64 service_id;
			u32 qpn;
			u32 qkey;
			u8 status;
		} sidr_rep;
		struct {
			u8 status;
		} apr;
	};
};

/* Callers of the CM may pass a length with no data, which means no bytes. */
static inline struct cm_bytes cm_bytes(const void *data, u8 length)
{
	return (struct cm_bytes){ data, data ? length : 0 };
}

bool cm_msg_fits(const struct cm_msg *msg);
void cm_encode(struct cm_msg *msg, struct ib_mad *mad);
int cm_decode(struct cm_msg *msg, struct ib_mad *mad);
enum ib_qp_type cm_req_qp_type(const struct cm_req *req);
enum ib_cm_rej_reason cm_req_fault(const struct cm_req *req, bool opa);

#endif
