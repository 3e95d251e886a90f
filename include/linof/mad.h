/* SPDX-License-Identifier: GPL-2.0 */
/*
 * MAD transactions: one request, tried until it is answered.
 *
 * The layer chooses transaction IDs, makes address handles, waits longer on
 * each try, backs off from a busy manager and joins the packets of a long
 * reply. To receive requests, register an agent with ib_core.
 */
#ifndef LINOF_MAD_H
#define LINOF_MAD_H

#include <linux/list.h>
#include <linux/workqueue.h>
#include <rdma/ib_mad.h>

/* No try waits longer than this, or than timeout_ms if that is more. */
#define LINOF_MAD_MAX_WAIT_MS	8000U

struct linof_mad_channel;
struct linof_mad_txn;

/**
 * struct linof_mad_address - where one try goes
 * @ah_attr: The path. Its type and port number are already set.
 * @qpn: Already set to the channel's own: 0 or 1.
 * @pkey_index: Index in the local port's P_Key table.
 */
struct linof_mad_address {
	struct rdma_ah_attr ah_attr;
	u32 qpn;
	u16 pkey_index;
};

/**
 * struct linof_mad_ops - the owner's part in a transaction
 * @address: Fills in @to before each try, so a retry follows a manager that
 *	has moved. -EAGAIN means that the address is not known yet: the try is
 *	spent waiting. Any other error ends the transaction with that error.
 * @done: The end of the transaction, exactly once for each submission. It may
 *	free @txn or submit it again. @err is 0, -ETIMEDOUT (no answer),
 *	-EBUSY (the last answer was "busy"), -ECANCELED, or why it could not be
 *	sent. If @err is 0 and a reply was wanted, @reply has @length bytes: the
 *	headers of the first packet (ib_get_mad_data_offset() bytes, always
 *	there), then the data of all packets. Otherwise it is NULL. The reply
 *	lasts until @done returns. Its status and contents are not checked.
 *
 * Memory reclaim may wait for them, so they must not wait for ordinary work.
 * Both run in a work item, with no lock held, and may sleep. Those of different
 * transactions may run at once. They must not close the channel.
 */
struct linof_mad_ops {
	int (*address)(struct linof_mad_txn *txn, struct linof_mad_address *to);
	void (*done)(struct linof_mad_txn *txn, int err,
		     const struct ib_mad_hdr *reply, size_t length);
};

/**
 * struct linof_mad_txn - a transaction, to embed in the owner's own object
 * @request: The whole request, but for its transaction ID.
 * @ops: The owner's callbacks.
 * @timeout_ms: How long the first try waits; each later one waits twice as
 *	long. 0 wants no reply: the MAD goes once, under the ID that it has.
 * @retries: How many tries may follow the first.
 *
 * Zero it before its first use. Leave it alone from submission until done().
 */
struct linof_mad_txn {
	struct ib_mad request;
	const struct linof_mad_ops *ops;
	unsigned int timeout_ms;
	unsigned int retries;

	/* private: */
	struct linof_mad_channel *channel;
	struct list_head node;
	struct delayed_work work;
	struct ib_mad_send_buf *send;
	struct ib_mad_recv_wc *reply;
	unsigned int tries;
	int state;
	int err;
	bool cancelled;
};

/**
 * linof_mad_open() - open a channel for one management class on a port
 * @device: The device.
 * @port_num: Its port.
 * @mgmt_class: IB_MGMT_CLASS_*. It decides between QP0 and QP1, and whether
 *	replies may have several packets.
 *
 * Return: The channel or an ERR_PTR().
 */
struct linof_mad_channel *linof_mad_open(struct ib_device *device, u32 port_num,
					 u8 mgmt_class);

/**
 * linof_mad_close() - close a channel, and cancel its transactions
 * @channel: An open channel.
 *
 * Context: Sleeps until the last done() has returned.
 */
void linof_mad_close(struct linof_mad_channel *channel);

/**
 * linof_mad_submit() - start a transaction
 * @channel: An open channel.
 * @txn: The transaction, with its public fields set.
 *
 * Context: Any. It allocates nothing and never calls done() itself.
 * Return: 0, and done() will be called; or -ESHUTDOWN if the channel is being
 * closed, and it will not.
 */
int linof_mad_submit(struct linof_mad_channel *channel,
		     struct linof_mad_txn *txn);

/**
 * linof_mad_cancel() - end a transaction early
 * @txn: A transaction whose channel, if it ever had one, is still open.
 *
 * done() follows promptly with -ECANCELED, unless it has been called or is
 * about to be. Nothing happens to a transaction that is not under way.
 *
 * Context: Any. It does not wait, and never calls done() itself.
 */
void linof_mad_cancel(struct linof_mad_txn *txn);

#endif
