// SPDX-License-Identifier: GPL-2.0
/*
 * The host's half of the management agents.
 *
 * These cards hand every incoming MAD to the host, which hands those for the
 * card's agents back to it. On the way the host learns what the subnet manager
 * has set, and puts its own node description into the answer.
 */
#include <linux/bitfield.h>

#include "al.h"

/* The two vendor classes that Mellanox's firmware tools use. */
enum { VENDOR_CLASS_A = 0x09, VENDOR_CLASS_B = 0x0a };

static bool is_for_the_card(const struct ib_mad_hdr *hdr)
{
	bool get_or_set = hdr->method == IB_MGMT_METHOD_GET ||
			  hdr->method == IB_MGMT_METHOD_SET;

	switch (hdr->mgmt_class) {
	case IB_MGMT_CLASS_SUBN_LID_ROUTED:
	case IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE:
		/* SMInfo belongs to a subnet manager on this host. */
		return hdr->attr_id != IB_SMP_ATTR_SM_INFO &&
		       (get_or_set || hdr->method == IB_MGMT_METHOD_TRAP_REPRESS);
	case IB_MGMT_CLASS_PERF_MGMT:
	case IB_MGMT_CLASS_CONG_MGMT:
	case VENDOR_CLASS_A:
	case VENDOR_CLASS_B:
		return get_or_set;
	default:
		return false;
	}
}

/* Returns the events that a Set(PortInfo) has caused, a bit for each. */
static unsigned long sma_port_events(const struct ib_port_info *before,
				     const struct ib_port_info *asked,
				     const struct ib_port_info *after)
{
	unsigned long events = 0;

	if (before->gid_prefix != after->gid_prefix)
		events |= BIT(IB_EVENT_GID_CHANGE);
	if (before->lid != after->lid ||
	    (before->mkeyprot_resv_lmc ^ after->mkeyprot_resv_lmc) & PORT_INFO_LMC)
		events |= BIT(IB_EVENT_LID_CHANGE);
	if (before->sm_lid != after->sm_lid ||
	    (before->neighbormtu_mastersmsl ^ after->neighbormtu_mastersmsl) &
	    PORT_INFO_LOW)
		events |= BIT(IB_EVENT_SM_CHANGE);
	if (asked->clientrereg_resv_subnetto & PORT_INFO_REREGISTER)
		events |= BIT(IB_EVENT_CLIENT_REREGISTER);
	return events;
}

/*
 * A Set(PortInfo) that fails may still have changed some fields, and one that
 * succeeds may have left some alone. So the port is read before and after.
 */
static int sma_set_port_info(struct linof_adapter *adapter,
			     const struct linof_mad_call *call)
{
	const struct ib_smp *smp = (const struct ib_smp *)call->request;
	struct ib_port_info before, asked = {}, after;
	unsigned long events;
	unsigned int event;
	int err;

	err = query_port_info(adapter, call->port_num, &before);
	if (!err)
		err = adapter->ops->mad(adapter, call);
	if (!err)
		err = query_port_info(adapter, call->port_num, &after);
	if (err)
		return err;

	if (!(call->reply->mad_hdr.status & ~IB_SMP_DIRECTION))
		memcpy(&asked, smp->data, sizeof(asked));
	events = sma_port_events(&before, &asked, &after);
	for_each_set_bit(event, &events, BITS_PER_LONG)
		linof_adapter_port_event(adapter, call->port_num, event);
	return 0;
}

static void sma_snoop_set(struct linof_adapter *adapter, u32 port_num,
			  __be16 attr_id)
{
	if (attr_id == IB_SMP_ATTR_SL_TO_VL_TABLE)
		query_sl_to_vl(adapter, port_num);
	if (adapter->reports_changes)
		return;
	if (attr_id == IB_SMP_ATTR_PKEY_TABLE)
		linof_adapter_port_event(adapter, port_num, IB_EVENT_PKEY_CHANGE);
	else if (attr_id == IB_SMP_ATTR_GUID_INFO)
		linof_adapter_port_event(adapter, port_num, IB_EVENT_GID_CHANGE);
}

static int sma_subnet_mad(struct linof_adapter *adapter,
			  const struct linof_mad_call *call)
{
	const struct ib_mad_hdr *hdr = &call->request->mad_hdr;
	struct ib_smp *reply = (struct ib_smp *)call->reply;
	bool set = hdr->method == IB_MGMT_METHOD_SET;
	int err;

	if (set && hdr->attr_id == IB_SMP_ATTR_PORT_INFO && !adapter->reports_changes)
		return sma_set_port_info(adapter, call);

	err = adapter->ops->mad(adapter, call);
	if (err || reply->status & ~IB_SMP_DIRECTION)
		return err;

	if (set)
		sma_snoop_set(adapter, call->port_num, hdr->attr_id);
	if (hdr->attr_id == IB_SMP_ATTR_NODE_DESC) {
		mutex_lock(&adapter->mutex);
		memcpy(reply->data, adapter->ibdev.node_desc, sizeof(reply->data));
		mutex_unlock(&adapter->mutex);
	}
	return 0;
}

int sma_process_mad(struct ib_device *ibdev, int flags, u32 port_num,
		    const struct ib_wc *wc, const struct ib_grh *grh,
		    const struct ib_mad *request, struct ib_mad *reply,
		    size_t *reply_size, u16 *reply_pkey_index)
{
	struct linof_adapter *adapter = to_linof_adapter(ibdev);
	const struct ib_mad_hdr *hdr = &request->mad_hdr;
	const struct linof_mad_call call = {
		.port_num = port_num,
		.flags = flags,
		.wc = wc,
		.grh = grh,
		.request = request,
		.reply = reply,
	};
	int err;

	/* ib_core then still hands a received MAD to its agent, but answers nothing itself. */
	if (wc && READ_ONCE(adapter_port(adapter, port_num)->silent))
		return IB_MAD_RESULT_FAILURE;

	/* The card marks a trap of its own with a source LID of 0. */
	if (hdr->method == IB_MGMT_METHOD_TRAP && wc && !wc->slid) {
		trap_forward(adapter_port(adapter, port_num), request);
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	}
	if (!is_for_the_card(hdr))
		return IB_MAD_RESULT_SUCCESS;

	if (is_subnet_class(hdr->mgmt_class))
		err = sma_subnet_mad(adapter, &call);
	else
		err = adapter->ops->mad(adapter, &call);

	/* What the card drops, for a wrong M_Key say, must get no answer. */
	if (err)
		return IB_MAD_RESULT_FAILURE;
	if (hdr->method == IB_MGMT_METHOD_TRAP_REPRESS)
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;

	if (hdr->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		reply->mad_hdr.status |= IB_SMP_DIRECTION;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
