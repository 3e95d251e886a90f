/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Adapter registration: what a driver of an InfiniBand card need not write.
 *
 * The driver puts a struct linof_adapter first in its own device, allocates
 * that with ib_alloc_device(foo_dev, adapter.ibdev), sets its verbs and
 * registers here. From the card's management agent the access layer then
 * supplies query_port, query_gid, query_pkey, get_port_immutable, modify_port,
 * modify_device and process_mad, the node's GUID and description, the events
 * that follow from what the subnet manager sets, and the delivery of traps.
 */
#ifndef LINOF_ADAPTER_H
#define LINOF_ADAPTER_H

#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <rdma/ib_mad.h>

struct linof_adapter;
struct linof_adapter_port;
struct linof_fmr_provider;
struct linof_recovery;

/**
 * struct linof_mad_call - a MAD for the card's own agents
 * @port_num: The port that it is for.
 * @flags: IB_MAD_IGNORE_MKEY and IB_MAD_IGNORE_BKEY.
 * @wc: How it arrived, or NULL if this host made it.
 * @grh: Its GRH, if @wc says that it had one.
 * @request: The MAD.
 * @reply: Room for the answer.
 */
struct linof_mad_call {
	u32 port_num;
	int flags;
	const struct ib_wc *wc;
	const struct ib_grh *grh;
	const struct ib_mad *request;
	struct ib_mad *reply;
};

/**
 * struct linof_adapter_ops - the driver's part; all may sleep
 * @mad: The management hook: has the card answer a MAD. Returns 0, or an error
 *	if there is no answer.
 * @set_port_caps: Sets a port's whole capability mask, and clears its count of
 *	Q_Key violations if asked.
 * @set_node_desc: Optional. Gives the card a new description of
 *	IB_DEVICE_NODE_DESC_MAX bytes, so that it tells the subnet manager.
 */
struct linof_adapter_ops {
	int (*mad)(struct linof_adapter *adapter,
		   const struct linof_mad_call *call);
	int (*set_port_caps)(struct linof_adapter *adapter, u32 port_num,
			     u32 cap_mask, bool reset_qkey_violations);
	int (*set_node_desc)(struct linof_adapter *adapter, const char *desc);
};

/**
 * struct linof_adapter - a card, as the access layer knows it
 * @ibdev: The driver sets its parent, ops, phys_port_cnt and num_comp_vectors.
 * @ops: Set by the driver.
 * @fmr: Set by the driver of a card that has FMR; see <linof/fmr.h>.
 * @recovery: Set by a driver that can restart the card; see <linof/recovery.h>.
 * @max_msg_sz: Set by the driver: the longest message, in bytes.
 * @gid_table_len: Set by the driver: entries in each port's GID table.
 * @pkey_table_len: Set by the driver: entries in each port's P_Key table.
 * @reports_changes: Set by the driver if it reports what the subnet manager does
 *	to a port's PortInfo, P_Keys and GUIDs. Else that is learnt from the MADs.
 * @sys_image_guid: Read from the card before the first query_device.
 * @vendor_id: Likewise: the maker's OUI.
 * @revision: Likewise: the hardware's revision.
 */
struct linof_adapter {
	struct ib_device ibdev;
	const struct linof_adapter_ops *ops;
	struct linof_fmr_provider *fmr;
	struct linof_recovery *recovery;
	u32 max_msg_sz;
	u16 gid_table_len;
	u16 pkey_table_len;
	bool reports_changes;
	__be64 sys_image_guid;
	u32 vendor_id;
	u32 revision;

	/* private: */
	struct linof_adapter_port *ports;
	struct mutex mutex;	/* node_desc, capability masks, @ports */
	spinlock_t event_lock;	/* @live, and the dispatch of events */
	bool live;
	bool failed;
	bool recovering;
	bool left_behind;	/* a subscriber could not take the restarted card */
};

/**
 * to_linof_adapter() - the adapter that holds a device
 * @ibdev: A device of the caller's own driver.
 *
 * Return: The adapter.
 */
static inline struct linof_adapter *to_linof_adapter(struct ib_device *ibdev)
{
	return container_of(ibdev, struct linof_adapter, ibdev);
}

/**
 * linof_adapter_init() - prepare an adapter
 * @adapter: The adapter.
 *
 * Call it before the driver can report an event or a failure.
 */
void linof_adapter_init(struct linof_adapter *adapter);

/**
 * linof_adapter_register() - give a card to ib_core and its users
 * @adapter: The adapter, whose card must be fully up.
 * @name: A pattern such as "mlx4_%d".
 * @dma_device: The device that does its DMA.
 *
 * Context: Sleeps.
 * Return: 0 or an error.
 */
int linof_adapter_register(struct linof_adapter *adapter, const char *name,
			   struct device *dma_device);

/**
 * linof_adapter_unregister() - take a card from its users
 * @adapter: The adapter, whose card must still take commands.
 *
 * Context: Sleeps until every user has let go.
 */
void linof_adapter_unregister(struct linof_adapter *adapter);

/**
 * linof_adapter_port_event() - report a port's event
 * @adapter: The adapter.
 * @port_num: The port.
 * @event: What happened.
 *
 * Context: Any, also while the adapter is not registered.
 */
void linof_adapter_port_event(struct linof_adapter *adapter, u32 port_num,
			      enum ib_event_type event);

/**
 * linof_adapter_failed() - report that the card has stopped
 * @adapter: The adapter.
 *
 * Users get IB_EVENT_DEVICE_FATAL, every port reads as Down from now on, and recovery
 * begins.
 *
 * Context: Any.
 */
void linof_adapter_failed(struct linof_adapter *adapter);

/**
 * linof_adapter_is_recovering() - whether a device goes only to be restarted
 * @device: Any device, in a client's remove().
 *
 * Return: True if a device with the same GUIDs will arrive, unless the card is beyond
 * repair.
 */
bool linof_adapter_is_recovering(struct ib_device *device);

/**
 * linof_adapter_attach_failed() - say that a client keeps only part of a device
 * @device: Any device, in the client's add().
 *
 * A restart that is under way is then repeated, up to three times.
 */
void linof_adapter_attach_failed(struct ib_device *device);

/**
 * linof_adapter_sl_to_vl() - the lane for a packet whose headers the host builds
 * @adapter: The adapter.
 * @port_num: The port that sends it.
 * @sl: Its service level.
 *
 * Context: Any.
 * Return: The virtual lane.
 */
u8 linof_adapter_sl_to_vl(struct linof_adapter *adapter, u32 port_num, u8 sl);

#endif
