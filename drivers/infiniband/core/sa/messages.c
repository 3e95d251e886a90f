// SPDX-License-Identifier: GPL-2.0
/* Encoding and checking of SA messages. Nothing here has state. */
#include <linux/bitfield.h>

#include "messages.h"

#define PATH_RECORD_SIZE	64

/* The SA's own status codes, in the upper byte of the MAD status. */
#define STATUS_SA_CODE		GENMASK(15, 8)
#define SA_NO_RESOURCES		1
#define SA_NO_RECORDS		3
#define SA_INVALID_GID		5

/* InformInfo, section 13.4.8.3. All ones in a selector matches everything. */
struct inform_info {
	u8 gid[16];
	__be16 lid_range_begin;
	__be16 lid_range_end;
	__be16 reserved;
	u8 is_generic;
	u8 subscribe;
	__be16 type;
	__be16 trap_number;
	__be32 qpn_resp_time;
	__be32 producer_type;
};

static_assert(sizeof(struct inform_info) == 36);

#define INFORM_QPN		GENMASK(31, 8)
#define INFORM_RESP_TIME	GENMASK(4, 0)
#define INFORM_PRODUCER_TYPE	GENMASK(23, 0)

/* A Report is answered within 4.096 us * 2^18, about a second. */
#define REPORT_RESP_TIME	18

/* Notice, section 13.4.8.2, with the details of traps 64 to 67. */
struct gid_notice {
	u8 generic_type;
	u8 producer_type[3];
	__be16 trap_number;
	__be16 issuer_lid;
	__be16 toggle_count;
	u8 reserved[6];
	u8 gid[16];
	u8 unused_details[32];
	u8 issuer_gid[16];
};

static_assert(sizeof(struct gid_notice) == 80);

#define NOTICE_IS_GENERIC	BIT(7)

static struct ib_sa_mad *begin_message(struct ib_mad *mad, u8 method, u16 attribute)
{
	*mad = (struct ib_mad) {
		.mad_hdr = {
			.base_version = IB_MGMT_BASE_VERSION,
			.mgmt_class = IB_MGMT_CLASS_SUBN_ADM,
			.class_version = IB_SA_CLASS_VERSION,
			.method = method,
			.attr_id = cpu_to_be16(attribute),
		},
	};
	return (struct ib_sa_mad *)mad;
}

static const void *attribute_of(const struct ib_mad_hdr *hdr)
{
	return (const void *)hdr + IB_MGMT_SA_HDR;
}

void sa_encode_path_get(struct ib_mad *mad, const struct linof_sa_query *query)
{
	struct ib_sa_mad *get = begin_message(mad, IB_MGMT_METHOD_GET, IB_SA_ATTR_PATH_REC);
	ib_sa_comp_mask mask = IB_SA_PATH_REC_DGID | IB_SA_PATH_REC_SGID |
			       IB_SA_PATH_REC_REVERSIBLE | IB_SA_PATH_REC_NUMB_PATH;
	struct sa_path_rec wanted = {
		.dgid = query->dgid,
		.sgid = query->sgid,
		.service_id = cpu_to_be64(query->service_id),
		.traffic_class = query->traffic_class,
		.pkey = cpu_to_be16(query->pkey),
		.reversible = 1,
		.numb_path = 1,
	};

	if (query->service_id)
		mask |= IB_SA_PATH_REC_SERVICE_ID;
	if (query->traffic_class)
		mask |= IB_SA_PATH_REC_TRAFFIC_CLASS;
	if (query->pkey)
		mask |= IB_SA_PATH_REC_PKEY;
	get->sa_hdr.comp_mask = mask;
	ib_sa_pack_path(&wanted, get->data);
}

/* OpenSM finds the subscription to end by comparing every field, QPN included. */
void sa_encode_subscription(struct ib_mad *mad, enum sa_trap trap, bool subscribe)
{
	struct ib_sa_mad *set = begin_message(mad, IB_MGMT_METHOD_SET, IB_SA_ATTR_INFORM_INFO);
	const struct inform_info info = {
		.lid_range_begin = cpu_to_be16(U16_MAX),
		.is_generic = 1,
		.subscribe = subscribe,
		.type = cpu_to_be16(U16_MAX),
		.trap_number = cpu_to_be16(trap),
		.qpn_resp_time = cpu_to_be32(FIELD_PREP(INFORM_QPN, 1) |
					     FIELD_PREP(INFORM_RESP_TIME, REPORT_RESP_TIME)),
		.producer_type = cpu_to_be32(INFORM_PRODUCER_TYPE),
	};

	memcpy(set->data, &info, sizeof(info));
}

void sa_encode_report_response(struct ib_mad *mad, const struct ib_mad *report)
{
	struct ib_sa_mad *response =
		begin_message(mad, IB_MGMT_METHOD_REPORT_RESP, IB_SA_ATTR_NOTICE);

	response->mad_hdr.tid = report->mad_hdr.tid;
	response->mad_hdr.attr_mod = report->mad_hdr.attr_mod;
	memcpy(response->data, attribute_of(&report->mad_hdr), sizeof(struct gid_notice));
}

static int status_to_errno(u16 status)
{
	switch (FIELD_GET(STATUS_SA_CODE, status)) {
	case SA_NO_RECORDS:
	case SA_INVALID_GID:
		return -EHOSTUNREACH;
	case SA_NO_RESOURCES:
		return -EBUSY;
	default:
		return -EINVAL;
	}
}

/* A refusal need not carry the attribute, so the status is read before the length. */
static int check_reply(const struct ib_mad_hdr *reply, size_t length, u16 attribute,
		       size_t attribute_size)
{
	if (length < IB_MGMT_SA_HDR || reply->method != IB_MGMT_METHOD_GET_RESP)
		return -EPROTO;
	if (reply->status)
		return status_to_errno(be16_to_cpu(reply->status));
	if (be16_to_cpu(reply->attr_id) != attribute || length < IB_MGMT_SA_HDR + attribute_size)
		return -EPROTO;
	return 0;
}

static int check_routed_path(const struct linof_sa_query *query, const struct sa_path_rec *path)
{
	bool passes_routers = path->hop_limit > 1;

	/* A link-local source hid from the query that the destination is in its subnet. */
	if (path->sgid.global.subnet_prefix == query->dgid.global.subnet_prefix)
		return 0;
	/* Either the destination is local after all, or no answer could come back. */
	if (sa_gid_is_link_local(&path->sgid))
		return passes_routers ? -ENETUNREACH : 0;
	if (!passes_routers || path->dgid.global.subnet_prefix != query->dgid.global.subnet_prefix)
		return -EPROTO;
	return 0;
}

int sa_decode_path(const struct ib_mad_hdr *reply, size_t length,
		   const struct linof_sa_query *query, struct sa_path_rec *path)
{
	int err = check_reply(reply, length, IB_SA_ATTR_PATH_REC, PATH_RECORD_SIZE);

	/* The SA knows nothing of another subnet's ports, so it is the route that it lacks. */
	if (err == -EHOSTUNREACH && sa_query_is_routed(query))
		return -ENETUNREACH;
	if (err)
		return err;

	*path = (struct sa_path_rec) { .rec_type = SA_PATH_REC_TYPE_IB };
	ib_sa_unpack_path((void *)attribute_of(reply), path);

	/* The SA may answer a link-local GID under the subnet's own prefix. */
	if (path->dgid.global.interface_id != query->dgid.global.interface_id)
		return -EPROTO;
	if (!path->ib.dlid || !path->ib.slid || ib_mtu_enum_to_int(path->mtu) < 0)
		return -EPROTO;
	return sa_query_is_routed(query) ? check_routed_path(query, path) : 0;
}

int sa_decode_subscription(const struct ib_mad_hdr *reply, size_t length)
{
	return check_reply(reply, length, IB_SA_ATTR_INFORM_INFO, sizeof(struct inform_info));
}

int sa_decode_report(const struct ib_mad_hdr *report, size_t length, union ib_gid *gid)
{
	const struct gid_notice *notice = attribute_of(report);
	u16 trap;

	if (length < IB_MGMT_SA_HDR + sizeof(*notice) ||
	    report->method != IB_MGMT_METHOD_REPORT ||
	    be16_to_cpu(report->attr_id) != IB_SA_ATTR_NOTICE)
		return -EPROTO;

	trap = be16_to_cpu(notice->trap_number);
	if (!(notice->generic_type & NOTICE_IS_GENERIC) ||
	    (trap != SA_TRAP_GID_IN_SERVICE && trap != SA_TRAP_GID_OUT_OF_SERVICE))
		return -ENOMSG;

	memcpy(gid->raw, notice->gid, sizeof(gid->raw));
	return 0;
}
