// SPDX-License-Identifier: GPL-2.0
/* Runs the queries and the host's agent against a fake management hook. */
#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/unaligned.h>

#include "al.h"

struct fake_card {
	struct linof_adapter adapter;
	struct linof_adapter_port port;
	u8 port_info[IB_SMP_DATA_SIZE];
	u16 pkey_base;
	u16 status;
	int err;
	unsigned int calls;
	struct ib_smp request, reply;
};

/* Laid out by the byte offsets of the PortInfo table in IBA volume 1. */
static const u8 active_port[IB_SMP_DATA_SIZE] = {
	[8] = 0xfe, 0x80,
	[16] = 0x01, 0x02, 0x00, 0x07, 0x02, 0x51, 0x08, 0x68,
	[31] = 0x02, 0x74, 0x52, 0xc3, 0x47, 0x49, 0x30,
	[41] = 0x15,
	[46] = 0x00, 0x0b, 0x00, 0x0c, 0x80, 0x72,
	[62] = 0x10,
};

static int fake_mad(struct linof_adapter *adapter,
		    const struct linof_mad_call *call)
{
	struct fake_card *card = container_of(adapter, struct fake_card, adapter);
	struct ib_smp *smp = (struct ib_smp *)call->reply;
	u32 block = be32_to_cpu(call->request->mad_hdr.attr_mod);

	card->calls++;
	*call->reply = *call->request;
	if (smp->attr_id == IB_SMP_ATTR_PORT_INFO) {
		if (smp->method == IB_MGMT_METHOD_SET)
			memcpy(card->port_info, smp->data, sizeof(smp->data));
		memcpy(smp->data, card->port_info, sizeof(smp->data));
	} else if (smp->attr_id == IB_SMP_ATTR_GUID_INFO) {
		for (int i = 0; i < 8; i++)
			put_unaligned_be64(0x1000 + block * 8 + i, smp->data + 8 * i);
	} else if (smp->attr_id == IB_SMP_ATTR_PKEY_TABLE) {
		for (int i = 0; i < 32; i++)
			put_unaligned_be16(card->pkey_base + block * 32 + i,
					   smp->data + 2 * i);
	} else if (smp->attr_id == IB_SMP_ATTR_SL_TO_VL_TABLE) {
		put_unaligned_be64(0x3120000000000007, smp->data);
	}
	smp->method = IB_MGMT_METHOD_GET_RESP;
	smp->status = cpu_to_be16(card->status);
	return card->err;
}

static const struct linof_adapter_ops fake_ops = { .mad = fake_mad };

/* The adapter is never registered, so its events gather in early_events. */
static int fake_card_init(struct kunit *test)
{
	struct fake_card *card = kunit_kzalloc(test, sizeof(*card), GFP_KERNEL);

	if (!card)
		return -ENOMEM;
	linof_adapter_init(&card->adapter);
	card->adapter.ops = &fake_ops;
	card->adapter.ibdev.phys_port_cnt = 1;
	card->adapter.gid_table_len = 128;
	card->adapter.pkey_table_len = 128;
	card->adapter.ports = &card->port;
	card->port.adapter = &card->adapter;
	card->port.num = 1;
	memcpy(card->port_info, active_port, sizeof(active_port));
	test->priv = card;
	return 0;
}

static int deliver(struct fake_card *card, u8 mgmt_class, u8 method,
		   __be16 attr_id, u16 slid)
{
	const struct ib_wc wc = { .slid = slid };

	card->request.mgmt_class = mgmt_class;
	card->request.method = method;
	card->request.attr_id = attr_id;
	return sma_process_mad(&card->adapter.ibdev, 0, 1, &wc, NULL,
			       (struct ib_mad *)&card->request,
			       (struct ib_mad *)&card->reply, NULL, NULL);
}

static unsigned long events_of_set(struct fake_card *card, __be16 attr_id)
{
	card->port.early_events = 0;
	deliver(card, IB_MGMT_CLASS_SUBN_LID_ROUTED, IB_MGMT_METHOD_SET, attr_id, 1);
	return card->port.early_events;
}

static void port_info_is_decoded(struct kunit *test)
{
	struct fake_card *card = test->priv;
	struct ib_port_attr attr = {};

	KUNIT_ASSERT_EQ(test, query_port(&card->adapter.ibdev, 1, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.subnet_prefix, 0xfe80000000000000);
	KUNIT_EXPECT_EQ(test, attr.lid, 0x102);
	KUNIT_EXPECT_EQ(test, attr.sm_lid, 7);
	KUNIT_EXPECT_EQ(test, attr.port_cap_flags, 0x02510868);
	KUNIT_EXPECT_EQ(test, attr.active_width, IB_WIDTH_4X);
	KUNIT_EXPECT_EQ(test, attr.state, IB_PORT_ACTIVE);
	KUNIT_EXPECT_EQ(test, attr.phys_state, IB_PORT_PHYS_STATE_LINK_UP);
	KUNIT_EXPECT_EQ(test, attr.lmc, 3);
	KUNIT_EXPECT_EQ(test, attr.active_speed, IB_SPEED_QDR);
	KUNIT_EXPECT_EQ(test, attr.active_mtu, IB_MTU_2048);
	KUNIT_EXPECT_EQ(test, attr.sm_sl, 9);
	KUNIT_EXPECT_EQ(test, attr.max_vl_num, 3);
	KUNIT_EXPECT_EQ(test, attr.init_type_reply, 1);
	KUNIT_EXPECT_EQ(test, attr.max_mtu, IB_MTU_4096);
	KUNIT_EXPECT_EQ(test, attr.bad_pkey_cntr, 11);
	KUNIT_EXPECT_EQ(test, attr.qkey_viol_cntr, 12);
	KUNIT_EXPECT_EQ(test, attr.subnet_timeout, 18);

	card->port_info[22] |= 0x40;	/* IsExtendedSpeedsSupported */
	KUNIT_ASSERT_EQ(test, query_port(&card->adapter.ibdev, 1, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.active_speed, IB_SPEED_FDR);
}

static void failed_card_reads_as_down(struct kunit *test)
{
	struct fake_card *card = test->priv;
	struct ib_port_attr attr = {};

	linof_adapter_failed(&card->adapter);
	KUNIT_ASSERT_EQ(test, query_port(&card->adapter.ibdev, 1, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.state, IB_PORT_DOWN);
	KUNIT_EXPECT_EQ(test, card->calls, 0);
}

static void tables_are_read_by_the_block(struct kunit *test)
{
	struct fake_card *card = test->priv;
	struct ib_device *ibdev = &card->adapter.ibdev;
	union ib_gid gid;
	u16 pkey;

	for (int i = 0; i < 128; i++) {
		KUNIT_ASSERT_EQ(test, query_gid(ibdev, 1, i, &gid), 0);
		KUNIT_ASSERT_EQ(test, gid.raw[0], 0xfe);
		KUNIT_ASSERT_EQ(test, be64_to_cpu(gid.global.interface_id), 0x1000 + i);
		KUNIT_ASSERT_EQ(test, query_pkey(ibdev, 1, i, &pkey), 0);
		KUNIT_ASSERT_EQ(test, pkey, i);
	}
	KUNIT_EXPECT_EQ(test, card->calls, 36);
	KUNIT_EXPECT_EQ(test, query_gid(ibdev, 1, 128, &gid), -EINVAL);
	KUNIT_EXPECT_EQ(test, query_gid(ibdev, 1, -1, &gid), -EINVAL);
	KUNIT_EXPECT_EQ(test, query_pkey(ibdev, 1, 128, &pkey), -EINVAL);

	card->pkey_base = 0x8000;
	events_of_set(card, IB_SMP_ATTR_PKEY_TABLE);
	KUNIT_ASSERT_EQ(test, query_pkey(ibdev, 1, 127, &pkey), 0);
	KUNIT_EXPECT_EQ(test, pkey, 0x807f);

	card->status = IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	KUNIT_EXPECT_EQ(test, query_pkey(ibdev, 1, 1, &pkey), -EREMOTEIO);
	KUNIT_EXPECT_EQ(test, query_pkey(ibdev, 1, 2, &pkey), -EREMOTEIO);
}

static void sets_become_events(struct kunit *test)
{
	static const struct { u8 byte, flip; unsigned long events; } changes[] = {
		{ 0, 0xff, 0 },
		{ 15, 0x01, BIT(IB_EVENT_GID_CHANGE) },
		{ 17, 0x01, BIT(IB_EVENT_LID_CHANGE) },
		{ 34, 0x01, BIT(IB_EVENT_LID_CHANGE) },
		{ 34, 0x80, 0 },
		{ 19, 0x01, BIT(IB_EVENT_SM_CHANGE) },
		{ 36, 0x01, BIT(IB_EVENT_SM_CHANGE) },
		{ 36, 0x10, 0 },
		{ 51, 0x80, BIT(IB_EVENT_CLIENT_REREGISTER) },
	};
	struct fake_card *card = test->priv;

	for (int i = 0; i < ARRAY_SIZE(changes); i++) {
		memcpy(card->request.data, card->port_info, IB_SMP_DATA_SIZE);
		card->request.data[changes[i].byte] ^= changes[i].flip;
		KUNIT_EXPECT_EQ_MSG(test, events_of_set(card, IB_SMP_ATTR_PORT_INFO),
				    changes[i].events, "byte %u", changes[i].byte);
	}
	KUNIT_EXPECT_EQ(test, events_of_set(card, IB_SMP_ATTR_GUID_INFO),
			BIT(IB_EVENT_GID_CHANGE));
	KUNIT_EXPECT_EQ(test, events_of_set(card, IB_SMP_ATTR_PKEY_TABLE),
			BIT(IB_EVENT_PKEY_CHANGE));

	card->status = IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	KUNIT_EXPECT_EQ(test, events_of_set(card, IB_SMP_ATTR_PKEY_TABLE), 0);
}

static void lanes_follow_the_table(struct kunit *test)
{
	struct fake_card *card = test->priv;

	events_of_set(card, IB_SMP_ATTR_SL_TO_VL_TABLE);
	KUNIT_EXPECT_EQ(test, linof_adapter_sl_to_vl(&card->adapter, 1, 0), 3);
	KUNIT_EXPECT_EQ(test, linof_adapter_sl_to_vl(&card->adapter, 1, 2), 2);
	KUNIT_EXPECT_EQ(test, linof_adapter_sl_to_vl(&card->adapter, 1, 15), 7);
}

static void mads_are_routed(struct kunit *test)
{
	enum {
		PASSED = IB_MAD_RESULT_SUCCESS,
		ANSWERED = PASSED | IB_MAD_RESULT_REPLY,
		CONSUMED = PASSED | IB_MAD_RESULT_CONSUMED,
	};
	static const struct {
		u8 mgmt_class, method;
		u16 attr_id, slid;
		int result, calls;
	} mads[] = {
		{ 0x01, IB_MGMT_METHOD_GET, 0x11, 1, ANSWERED, 1 },
		{ 0x01, IB_MGMT_METHOD_GET, 0x20, 1, PASSED, 0 },
		{ 0x81, IB_MGMT_METHOD_GET_RESP, 0x11, 1, PASSED, 0 },
		{ 0x01, IB_MGMT_METHOD_TRAP, 0x02, 1, PASSED, 0 },
		{ 0x01, IB_MGMT_METHOD_TRAP, 0x02, 0, CONSUMED, 0 },
		{ 0x01, IB_MGMT_METHOD_TRAP_REPRESS, 0x02, 1, CONSUMED, 1 },
		{ 0x04, IB_MGMT_METHOD_GET, 0x12, 1, ANSWERED, 1 },
		{ 0x04, IB_MGMT_METHOD_GET_RESP, 0x12, 1, PASSED, 0 },
		{ 0x03, IB_MGMT_METHOD_GET, 0x35, 1, PASSED, 0 },
		{ 0x07, IB_MGMT_METHOD_SEND, 0x10, 1, PASSED, 0 },
	};
	struct fake_card *card = test->priv;

	for (int i = 0; i < ARRAY_SIZE(mads); i++) {
		card->calls = 0;
		KUNIT_EXPECT_EQ_MSG(test, deliver(card, mads[i].mgmt_class, mads[i].method,
						  cpu_to_be16(mads[i].attr_id),
						  mads[i].slid),
				    mads[i].result, "row %d", i);
		KUNIT_EXPECT_EQ_MSG(test, card->calls, mads[i].calls, "row %d", i);
	}

	card->err = -EBADMSG;
	KUNIT_EXPECT_EQ(test, deliver(card, 0x01, IB_MGMT_METHOD_GET,
				      IB_SMP_ATTR_NODE_INFO, 1),
			IB_MAD_RESULT_FAILURE);
}

static void host_describes_the_node(struct kunit *test)
{
	struct fake_card *card = test->priv;

	strscpy(card->adapter.ibdev.node_desc, "storage 7");
	deliver(card, IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE, IB_MGMT_METHOD_GET,
		IB_SMP_ATTR_NODE_DESC, 1);
	KUNIT_EXPECT_STREQ(test, (char *)card->reply.data, "storage 7");
	KUNIT_EXPECT_EQ(test, be16_to_cpu(card->reply.status), 0x8000);
}

static void slow_answer(struct work_struct *work)
{
	msleep(100);
	container_of(work, struct ib_cq, work)->cqe = 1;
}

static void answers_end_before_the_mad_layer(struct kunit *test)
{
	struct fake_card *card = test->priv;
	struct ib_cq *cq = kunit_kzalloc(test, sizeof(*cq), GFP_KERNEL);
	struct ib_qp *qp = kunit_kzalloc(test, sizeof(*qp), GFP_KERNEL);
	struct ib_mad_agent agent = { .qp = qp };
	struct linof_mad_channel channel = { .agent = &agent };

	KUNIT_ASSERT_TRUE(test, cq && qp);
	qp->recv_cq = cq;
	card->port.trap_channels[TRAP_SMI] = &channel;
	INIT_WORK(&cq->work, slow_answer);
	queue_work(mad_wq, &cq->work);

	management_silence(&card->port);
	KUNIT_EXPECT_EQ(test, cq->cqe, 1);
	flush_work(&cq->work);

	/* ib_core would refuse the second one itself, which is an answer too. */
	KUNIT_EXPECT_EQ(test, deliver(card, IB_MGMT_CLASS_SUBN_LID_ROUTED, IB_MGMT_METHOD_GET,
				      IB_SMP_ATTR_NODE_DESC, 1), IB_MAD_RESULT_FAILURE);
	KUNIT_EXPECT_EQ(test, deliver(card, IB_MGMT_CLASS_SUBN_ADM, IB_MGMT_METHOD_GET, 0, 1),
			IB_MAD_RESULT_FAILURE);
	KUNIT_EXPECT_EQ(test, card->calls, 0);
}

static struct kunit_case sma_cases[] = {
	KUNIT_CASE(port_info_is_decoded),
	KUNIT_CASE(failed_card_reads_as_down),
	KUNIT_CASE(tables_are_read_by_the_block),
	KUNIT_CASE(sets_become_events),
	KUNIT_CASE(lanes_follow_the_table),
	KUNIT_CASE(mads_are_routed),
	KUNIT_CASE(host_describes_the_node),
	KUNIT_CASE(answers_end_before_the_mad_layer),
	{}
};

static struct kunit_suite sma_suite = {
	.name = "ib_al_sma",
	.init = fake_card_init,
	.test_cases = sma_cases,
};
kunit_test_suite(sma_suite);
