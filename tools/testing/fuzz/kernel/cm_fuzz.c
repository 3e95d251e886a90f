// SPDX-License-Identifier: GPL-2.0
/* CM messages. The input is one MAD. */
#include "drivers/infiniband/core/cm/wire.h"
#include "fuzz.h"

static void check_against_bytes(const struct cm_msg *msg, const struct ib_mad *mad)
{
	const u8 *body = mad->data;

	CHECK(msg->kind < CM_KINDS && msg->kind + 0x10 == be16_to_cpu(mad->mad_hdr.attr_id));
	CHECK(get_unaligned_be32(body) ==
	      (msg->kind == CM_SIDR_REP ? msg->receiver_id : msg->sender_id));
	if (msg->kind != CM_REQ && msg->kind != CM_SIDR_REQ && msg->kind != CM_SIDR_REP)
		CHECK(get_unaligned_be32(body + 4) == msg->receiver_id);
	CHECK(msg->private_data.data + msg->private_data.length == mad + 1);
	CHECK(msg->private_data.data >= (const void *)body + 8);
	if (msg->info.length)
		CHECK(lies_within(msg->info.data, msg->info.length, body,
				  msg->private_data.data - (const void *)body));
}

/* These become shifts, indices and QP attributes. */
static void check_request(const struct cm_req *req)
{
	CHECK(req->end.qpn < BIT(24) && req->end.psn < BIT(24));
	CHECK(req->retry_count < 8 && req->end.rnr_retry_count < 8 && req->max_cm_retries < 16);
	CHECK(req->sender_response_time < 32 && req->receiver_response_time < 32);
	CHECK(req->primary.ack_timeout < 32 && req->primary.sl < 16);
	CHECK(req->primary.flow_label < BIT(20));
	if (cm_req_fault(req, false))
		return;
	CHECK(!cm_req_fault(req, true));
	CHECK(ib_mtu_enum_to_int(req->mtu) > 0 && cm_req_qp_type(req) != IB_QPT_MAX);
}

static void check_round_trip(struct cm_msg *msg, const struct ib_mad *mad)
{
	struct ib_mad first, second;
	struct cm_msg again;

	memset(&first, 0xff, sizeof(first));
	cm_encode(msg, &first);
	CHECK(sets_no_other_bit(&first, mad, sizeof(first)));
	CHECK(!cm_decode(&again, &first));
	CHECK(again.tid == msg->tid && again.ece.vendor_id == msg->ece.vendor_id);
	CHECK(again.info.length == msg->info.length);
	CHECK(!memcmp(again.info.data, msg->info.data, msg->info.length));
	CHECK(!memcmp(again.private_data.data, msg->private_data.data, msg->private_data.length));
	memset(&second, 0, sizeof(second));
	cm_encode(&again, &second);
	CHECK(!memcmp(&first, &second, sizeof(first)));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t len)
{
	struct input in = { data, len };
	struct ib_mad *mad = take_exactly(&in, sizeof(*mad));
	struct cm_msg msg;
	int err = cm_decode(&msg, mad);

	CHECK(!err || err == -EPROTO);
	CHECK(!memcmp(mad, data, min(len, sizeof(*mad))));
	if (!err) {
		check_against_bytes(&msg, mad);
		check_round_trip(&msg, mad);
		if (msg.kind == CM_REQ)
			check_request(&msg.req);
	}
	free(mad);
	return 0;
}
