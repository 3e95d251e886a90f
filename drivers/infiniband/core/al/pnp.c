// SPDX-License-Identifier: GPL-2.0
/*
 * Plug and play.
 *
 * ib_core's events can be lost or reordered, so an event only asks for the
 * port to be read again, and subscribers are told how the readings differ. One
 * work item for each subscriber and device does that, which gives the order.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "al.h"

/*
 * ib_core sends no event when only the GID of an InfiniBand port changes, so
 * its cache is looked at this often. That costs the card nothing.
 */
#define PNP_POLL_INTERVAL	(2 * HZ)

/* Asks for a reading of the card, beside the bits of enum ib_event_type. */
#define PNP_REREAD		(BITS_PER_LONG - 1)

struct pnp_port {
	atomic_long_t events;		/* since the last reading */
	struct pnp_reading readings[2];
	struct pnp_reading *reported;	/* one of them, or NULL at first */
};

struct pnp_device {
	struct ib_client *client;
	const struct linof_pnp_ops *ops;
	struct ib_device *device;
	void *data;
	struct ib_event_handler handler;
	struct delayed_work work;
	struct completion first_report;
	bool failed;
	unsigned int port_count;
	struct pnp_port ports[];
};

static unsigned int pnp_differences(const struct pnp_reading *before,
				    const struct pnp_reading *now,
				    unsigned long events)
{
	const struct ib_port_attr *old = &before->state.attr;
	const struct ib_port_attr *new = &now->state.attr;
	unsigned int changes = 0;

	if (old->lid != new->lid || old->lmc != new->lmc)
		changes |= LINOF_PORT_LID;
	if (memcmp(before->pkeys, now->pkeys, now->pkey_count * sizeof(u16)))
		changes |= LINOF_PORT_PKEY;
	if (memcmp(&before->state.gid, &now->state.gid, sizeof(union ib_gid)))
		changes |= LINOF_PORT_GID;
	if (old->sm_lid != new->sm_lid || old->sm_sl != new->sm_sl ||
	    events & BIT(IB_EVENT_SM_CHANGE))
		changes |= LINOF_PORT_SM;
	if (events & BIT(IB_EVENT_CLIENT_REREGISTER))
		changes |= LINOF_PORT_REREGISTER;
	return changes;
}

/* Tells a subscriber what lies between two readings. @before may be NULL. */
void pnp_report(const struct linof_pnp_ops *ops, void *data,
		const struct pnp_reading *before, const struct pnp_reading *now,
		unsigned long events)
{
	unsigned int direction, changes;
	bool was_active;

	direction = now->state.active ? LINOF_PORT_UP : LINOF_PORT_DOWN;
	if (!before) {
		ops->port_changed(data, &now->state,
				  LINOF_PORT_INITIAL | direction);
		return;
	}

	/* The subnet forgets a port that goes down, however briefly. */
	was_active = before->state.active;
	if (was_active && now->state.active && events & BIT(IB_EVENT_PORT_ERR)) {
		struct linof_port_state between = before->state;

		between.active = false;
		between.attr.state = IB_PORT_DOWN;
		ops->port_changed(data, &between, LINOF_PORT_DOWN);
		was_active = false;
	}

	changes = pnp_differences(before, now, events);
	if (was_active != now->state.active)
		changes |= direction;
	if (changes)
		ops->port_changed(data, &now->state, changes);
}

static void pnp_read_tables(struct pnp_reading *now)
{
	struct linof_port_state *state = &now->state;

	if (rdma_query_gid(state->device, state->port_num, 0, &state->gid))
		memset(&state->gid, 0, sizeof(state->gid));
	for (unsigned int i = 0; i < now->pkey_count; i++)
		if (ib_get_cached_pkey(state->device, state->port_num, i,
				       &now->pkeys[i]))
			now->pkeys[i] = 0;
}

static void pnp_update_port(struct pnp_device *pnp, struct pnp_port *port)
{
	struct pnp_reading *before = port->reported;
	struct pnp_reading *now = &port->readings[before == port->readings];
	unsigned long events = atomic_long_xchg(&port->events, 0);
	struct linof_port_state *state = &now->state;
	struct ib_port_attr attr;

	if (before)
		state->attr = before->state.attr;

	if (READ_ONCE(pnp->failed)) {
		state->attr.state = IB_PORT_DOWN;
	} else if (events) {
		if (ib_query_port(pnp->device, state->port_num, &attr)) {
			/* Keep the events for the next poll. */
			atomic_long_or(events, &port->events);
			if (before)
				return;
		} else {
			state->attr = attr;
		}
	}
	state->active = state->attr.state == IB_PORT_ACTIVE ||
			state->attr.state == IB_PORT_ACTIVE_DEFER;
	pnp_read_tables(now);

	port->reported = now;
	pnp_report(pnp->ops, pnp->data, before, now, events);
}

static void pnp_work(struct work_struct *work)
{
	struct pnp_device *pnp = container_of(to_delayed_work(work),
					      struct pnp_device, work);
	/* Reclaim could wait for a disk whose return waits for these reports. */
	unsigned int scope = memalloc_noio_save();

	for (unsigned int i = 0; i < pnp->port_count; i++)
		pnp_update_port(pnp, &pnp->ports[i]);
	memalloc_noio_restore(scope);
	complete_all(&pnp->first_report);
	queue_delayed_work(pnp_wq, &pnp->work, PNP_POLL_INTERVAL);
}

static void pnp_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct pnp_device *pnp = container_of(handler, struct pnp_device,
					      handler);
	u32 index;

	switch (event->event) {
	case IB_EVENT_DEVICE_FATAL:
		WRITE_ONCE(pnp->failed, true);
		break;
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_PORT_ERR:
	case IB_EVENT_LID_CHANGE:
	case IB_EVENT_PKEY_CHANGE:
	case IB_EVENT_GID_CHANGE:
	case IB_EVENT_SM_CHANGE:
	case IB_EVENT_CLIENT_REREGISTER:
		index = event->element.port_num - rdma_start_port(pnp->device);
		if (index >= pnp->port_count)
			return;
		atomic_long_or(BIT(event->event), &pnp->ports[index].events);
		break;
	default:
		return;
	}
	mod_delayed_work(pnp_wq, &pnp->work, 0);
}

static void pnp_free(struct pnp_device *pnp)
{
	for (unsigned int i = 0; i < pnp->port_count; i++)
		kfree(pnp->ports[i].readings[0].pkeys);
	kfree(pnp);
}

static int pnp_init_port(struct pnp_port *port, struct ib_device *device,
			 u32 port_num)
{
	unsigned int count = ib_port_immutable_read(device, port_num)->pkey_tbl_len;
	u16 *pkeys = kcalloc(count, 2 * sizeof(*pkeys), GFP_KERNEL);

	if (!pkeys)
		return -ENOMEM;

	for (unsigned int i = 0; i < 2; i++)
		port->readings[i] = (struct pnp_reading) {
			.state = { .device = device, .port_num = port_num },
			.pkeys = pkeys + i * count,
			.pkey_count = count,
		};
	atomic_long_set(&port->events, BIT(PNP_REREAD));
	return 0;
}

static struct pnp_device *pnp_alloc(const struct linof_pnp_ops *ops,
				    struct ib_device *device)
{
	u32 first = rdma_start_port(device);
	u32 count = rdma_end_port(device) - first + 1;
	struct pnp_device *pnp;

	pnp = kzalloc(struct_size(pnp, ports, count), GFP_KERNEL);
	if (!pnp)
		return NULL;

	pnp->ops = ops;
	pnp->device = device;
	pnp->port_count = count;
	INIT_IB_EVENT_HANDLER(&pnp->handler, device, pnp_event);
	init_completion(&pnp->first_report);
	INIT_DELAYED_WORK(&pnp->work, pnp_work);
	for (u32 i = 0; i < count; i++) {
		if (pnp_init_port(&pnp->ports[i], device, first + i)) {
			pnp_free(pnp);
			return NULL;
		}
	}
	return pnp;
}

int linof_pnp_attach(struct linof_subscriber *subscriber,
		     struct ib_device *device)
{
	struct pnp_device *pnp = pnp_alloc(subscriber->ops, device);
	void *data = pnp ? pnp->ops->add(device) : ERR_PTR(-ENOMEM);

	if (IS_ERR(data)) {
		if (PTR_ERR(data) != -EOPNOTSUPP) {
			ibdev_err(device, "%s cannot use this device: %pe\n",
				  subscriber->client.name, data);
			linof_adapter_attach_failed(device);
		}
		if (pnp)
			pnp_free(pnp);
		return PTR_ERR(data);
	}

	pnp->client = &subscriber->client;
	pnp->data = data;
	ib_set_client_data(device, pnp->client, pnp);
	if (pnp->ops->port_changed) {
		/* Listen before the first reading, or a change could slip by. */
		ib_register_event_handler(&pnp->handler);
		queue_delayed_work(pnp_wq, &pnp->work, 0);
		wait_for_completion(&pnp->first_report);
	}
	return 0;
}
EXPORT_SYMBOL_GPL(linof_pnp_attach);

static void pnp_detach(struct ib_device *device, void *client_data)
{
	struct pnp_device *pnp = client_data;

	if (pnp->ops->port_changed) {
		ib_unregister_event_handler(&pnp->handler);
		cancel_delayed_work_sync(&pnp->work);
	}
	pnp->ops->remove(device, pnp->data);
	ib_set_client_data(device, pnp->client, NULL);
	pnp_free(pnp);
}

static void pnp_rename(struct ib_device *device, void *client_data)
{
	struct pnp_device *pnp = client_data;

	pnp->ops->rename(device, pnp->data);
}

static struct net_device *pnp_get_net_dev(struct ib_device *device, u32 port_num,
					  u16 pkey, const union ib_gid *gid,
					  const struct sockaddr *addr,
					  void *client_data)
{
	struct pnp_device *pnp = client_data;

	return pnp->ops->get_net_dev_by_params(device, port_num, pkey, gid, addr,
					       pnp->data);
}

int linof_pnp_subscribe(struct linof_subscriber *subscriber)
{
	subscriber->client.remove = pnp_detach;
	if (subscriber->ops->rename)
		subscriber->client.rename = pnp_rename;
	if (subscriber->ops->get_net_dev_by_params)
		subscriber->client.get_net_dev_by_params = pnp_get_net_dev;
	return ib_register_client(&subscriber->client);
}
EXPORT_SYMBOL_GPL(linof_pnp_subscribe);

void linof_pnp_unsubscribe(struct linof_subscriber *subscriber)
{
	ib_unregister_client(&subscriber->client);
}
EXPORT_SYMBOL_GPL(linof_pnp_unsubscribe);

void *linof_pnp_data(struct linof_subscriber *subscriber,
		     struct ib_device *device)
{
	struct pnp_device *pnp = ib_get_client_data(device, &subscriber->client);

	return pnp ? pnp->data : NULL;
}
EXPORT_SYMBOL_GPL(linof_pnp_data);
