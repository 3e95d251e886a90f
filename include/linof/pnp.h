/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Plug and play: devices as they come and go, and the state of their ports.
 * It serves any ib_core device, whatever its driver and link layer.
 *
 *	static const struct linof_pnp_ops foo_pnp_ops = {
 *		.add = foo_add,
 *		.remove = foo_remove,
 *		.port_changed = foo_port_changed,
 *	};
 *	DEFINE_LINOF_SUBSCRIBER(foo_subscriber, "foo", &foo_pnp_ops);
 *
 * Call linof_pnp_subscribe(&foo_subscriber) when the module loads, and
 * linof_pnp_unsubscribe(&foo_subscriber) when it unloads.
 */
#ifndef LINOF_PNP_H
#define LINOF_PNP_H

#include <linux/bits.h>
#include <rdma/ib_verbs.h>

/**
 * enum linof_port_change - how a port differs from the last report of it
 * @LINOF_PORT_INITIAL: This is the first report. It comes with exactly one
 *	other bit, UP or DOWN.
 * @LINOF_PORT_UP: The port is now Active.
 * @LINOF_PORT_DOWN: The port is not Active any more. A port that went down
 *	and came back between two readings gets two reports, DOWN and then UP.
 * @LINOF_PORT_LID: Its LID or LMC changed.
 * @LINOF_PORT_PKEY: Its P_Key table changed. ib_core's cache has the new one.
 * @LINOF_PORT_GID: Its first GID changed. ib_core's cache has the new one.
 * @LINOF_PORT_SM: The subnet manager has another LID or SL, or was replaced.
 * @LINOF_PORT_REREGISTER: The subnet manager asks for all memberships and
 *	subscriptions to be made again.
 */
enum linof_port_change {
	LINOF_PORT_INITIAL	= BIT(0),
	LINOF_PORT_UP		= BIT(1),
	LINOF_PORT_DOWN		= BIT(2),
	LINOF_PORT_LID		= BIT(3),
	LINOF_PORT_PKEY		= BIT(4),
	LINOF_PORT_GID		= BIT(5),
	LINOF_PORT_SM		= BIT(6),
	LINOF_PORT_REREGISTER	= BIT(7),
};

/**
 * struct linof_port_state - one reading of a port
 * @device: The port's device.
 * @port_num: Its number, as ib_core counts.
 * @active: Whether it carries traffic. All else may change while it does not.
 * @gid: Entry 0 of its GID table, or zero if that is empty.
 * @attr: What ib_query_port() gave: LID, LMC, SM, MTU, subnet timeout...
 */
struct linof_port_state {
	struct ib_device *device;
	u32 port_num;
	bool active;
	union ib_gid gid;
	struct ib_port_attr attr;
};

/**
 * struct linof_pnp_ops - what a subscriber is told
 * @add: A device has come, or was there at subscription. Returns the
 *	subscriber's data for it, or an ERR_PTR() to hear no more of it
 *	(-EOPNOTSUPP for a device of no interest, which is not logged).
 * @remove: The device or the subscription is going. Release everything held
 *	on the device before returning. No @port_changed runs or will run.
 * @port_changed: Optional. Called for every port straight after @add, before
 *	any later subscriber sees the device, and then from a work item after
 *	each change. @changes is a set of &enum linof_port_change; @port is
 *	valid during the call. Ports of all link layers are reported.
 * @rename: Optional. The device has a new name.
 * @get_net_dev_by_params: Optional; as in &struct ib_client.
 *
 * All may sleep. @add, @port_changed and @remove for one device never overlap.
 * Subscribers do not wait for each other, so one may hear of a change before
 * another that it depends on. @port_changed must not unsubscribe.
 */
struct linof_pnp_ops {
	void *(*add)(struct ib_device *device);
	void (*remove)(struct ib_device *device, void *data);
	void (*port_changed)(void *data, const struct linof_port_state *port,
			     unsigned int changes);
	void (*rename)(struct ib_device *device, void *data);
	struct net_device *(*get_net_dev_by_params)(struct ib_device *device,
						    u32 port_num, u16 pkey,
						    const union ib_gid *gid,
						    const struct sockaddr *addr,
						    void *data);
};

/**
 * struct linof_subscriber - a subscription; see DEFINE_LINOF_SUBSCRIBER()
 * @client: Its own. ib_core removes a device from its clients newest first, so a
 *	subscriber lets go before the modules that it stands on, ib_cm and rdma_cm among
 *	them.
 * @ops: What it is told.
 */
struct linof_subscriber {
	struct ib_client client;
	const struct linof_pnp_ops *ops;
};

/**
 * linof_pnp_attach() - offer a device; for DEFINE_LINOF_SUBSCRIBER() only
 * @subscriber: The subscriber.
 * @device: The device that has come.
 *
 * Return: 0, or why the subscriber has not taken it.
 */
int linof_pnp_attach(struct linof_subscriber *subscriber,
		     struct ib_device *device);

/**
 * DEFINE_LINOF_SUBSCRIBER() - define a static subscriber
 * @var: The variable's name.
 * @client_name: Its name in messages.
 * @pnp_ops: Points to its &struct linof_pnp_ops.
 *
 * ib_core does not tell an add function which client it was called for, so each
 * subscriber needs a function of its own.
 */
#define DEFINE_LINOF_SUBSCRIBER(var, client_name, pnp_ops)		\
	static struct linof_subscriber var;				\
	static int var##_attach(struct ib_device *device)		\
	{								\
		return linof_pnp_attach(&(var), device);		\
	}								\
	static struct linof_subscriber var = {				\
		.client = { .name = (client_name), .add = var##_attach }, \
		.ops = (pnp_ops),					\
	}

/**
 * linof_pnp_subscribe() - begin to hear of devices and ports
 * @subscriber: The subscriber.
 *
 * Context: Sleeps until every present device has been added and its ports reported.
 * Return: 0 or an error. A device that add() refuses is no error.
 */
int linof_pnp_subscribe(struct linof_subscriber *subscriber);

/**
 * linof_pnp_unsubscribe() - end a subscription
 * @subscriber: A subscriber that is subscribed.
 *
 * Context: Sleeps until every device has been removed.
 */
void linof_pnp_unsubscribe(struct linof_subscriber *subscriber);

/**
 * linof_pnp_data() - what the subscriber's add() returned for a device
 * @subscriber: A subscriber that is subscribed.
 * @device: The device.
 *
 * Context: Any. The caller must know that remove() cannot finish meanwhile,
 * as a later subscriber does between its own add() and remove().
 * Return: The data, from the return of add() to that of remove(); else NULL.
 */
void *linof_pnp_data(struct linof_subscriber *subscriber,
		     struct ib_device *device);

#endif
