// SPDX-License-Identifier: GPL-2.0
/* What the subnet administrator sends. The input is one MAD, of any length. */
#include "drivers/infiniband/core/sa/messages.h"
#include "fuzz.h"

#define PATH_LEN	64
#define NOTICE_LEN	80

static void check_verdict(int err, const struct ib_mad_hdr *reply, u16 attribute)
{
	CHECK(!err || err == -EPROTO || err == -EHOSTUNREACH || err == -ENETUNREACH ||
	      err == -EBUSY || err == -EINVAL);
	if (!err)
		CHECK(!reply->status && reply->method == IB_MGMT_METHOD_GET_RESP &&
		      reply->attr_id == cpu_to_be16(attribute));
}

static void check_query(const struct sa_path_rec *path)
{
	const struct linof_sa_query query = {
		.dgid = path->dgid,
		.sgid = path->sgid,
		.service_id = be64_to_cpu(path->service_id),
		.pkey = be16_to_cpu(path->pkey),
		.traffic_class = path->traffic_class,
	};
	struct sa_path_rec asked = {};
	struct ib_mad get;

	sa_encode_path_get(&get, &query);
	ib_sa_unpack_path((void *)&get + IB_MGMT_SA_HDR, &asked);
	CHECK(!memcmp(&asked.dgid, &path->dgid, 16) && !memcmp(&asked.sgid, &path->sgid, 16));
	CHECK(asked.service_id == path->service_id && asked.pkey == path->pkey);
	CHECK(asked.traffic_class == path->traffic_class);
}

/* The query is from subnet 1, for a port in subnet @to. */
static void as_path(const void *mad, size_t len, u8 to)
{
	const struct linof_sa_query query = {
		.sgid.raw = { 0xfe, 0xc0, [7] = 1, [15] = 1 },
		.dgid.raw = { 0xfe, 0xc0, [7] = to, [15] = 2 },
	};
	const u8 *record = mad + IB_MGMT_SA_HDR;
	struct sa_path_rec path;
	u8 packed[PATH_LEN] = {};
	int err = sa_decode_path(mad, len, &query, &path);

	check_verdict(err, mad, IB_SA_ATTR_PATH_REC);
	if (err)
		return;
	CHECK(len >= IB_MGMT_SA_HDR + PATH_LEN);
	CHECK(path.dgid.global.interface_id == query.dgid.global.interface_id);
	CHECK(path.ib.dlid && be16_to_cpu(path.ib.dlid) == get_unaligned_be16(record + 40));
	CHECK(path.ib.slid && be16_to_cpu(path.ib.slid) == get_unaligned_be16(record + 42));
	CHECK(path.mtu >= IB_MTU_256 && path.mtu <= IB_MTU_4096 && path.sl < 16);
	ib_sa_pack_path(&path, packed);
	CHECK(sets_no_other_bit(packed, record, PATH_LEN));
	check_query(&path);
}

static void as_subscription(const void *mad, size_t len)
{
	int err = sa_decode_subscription(mad, len);
	struct ib_mad set;

	check_verdict(err, mad, IB_SA_ATTR_INFORM_INFO);
	if (err)
		return;
	/* The SA answers a subscription by repeating it. */
	sa_encode_subscription(&set, SA_TRAP_GID_IN_SERVICE, len % 2);
	set.mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	CHECK(!sa_decode_subscription(&set.mad_hdr, min(len, sizeof(set))));
}

static void as_report(const void *mad, size_t len)
{
	const u8 *notice = mad + IB_MGMT_SA_HDR;
	struct ib_mad response;
	union ib_gid gid;
	int err = sa_decode_report(mad, len, &gid);

	if (err == -EPROTO)
		return;
	CHECK(!err || err == -ENOMSG);
	if (!err)
		CHECK(get_unaligned_be16(notice + 4) / 2 == 32 && !memcmp(&gid, notice + 16, 16));
	memset(&response, 0xff, sizeof(response));
	sa_encode_report_response(&response, mad);
	CHECK(response.mad_hdr.tid == ((const struct ib_mad_hdr *)mad)->tid);
	CHECK(!memcmp((void *)&response + IB_MGMT_SA_HDR, notice, NOTICE_LEN));
	for (size_t i = IB_MGMT_SA_HDR + NOTICE_LEN; i < sizeof(response); i++)
		CHECK(!((u8 *)&response)[i]);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t len)
{
	as_path(data, len, 1);
	as_path(data, len, 2);
	as_subscription(data, len);
	as_report(data, len);
	return 0;
}
