// SPDX-License-Identifier: GPL-2.0
/*
 * Local ports: /sys/class/infiniband_srp/srp-DEVICE-PORT, and their targets.
 *
 * A card that is reset after a fatal error leaves ib_core and comes back as a
 * new device. Its ports are parked meanwhile, with their SCSI hosts, so that to
 * the disks it is one more lost connection.
 */
#include <linof/adapter.h>
#include <linof/parking.h>
#include <linof/pnp.h>
#include <linux/nsproxy.h>

#include "params.h"
#include "target.h"

#define PORT_NAME	"srp-%s-%u"
/* Changes after which a lost target may be within reach again. */
#define WORTH_A_LOGIN	(LINOF_PORT_UP | LINOF_PORT_LID | LINOF_PORT_PKEY | \
			 LINOF_PORT_SM | LINOF_PORT_REREGISTER)

/* Not the port's own, which may be freed as soon as its list is empty. */
static DECLARE_WAIT_QUEUE_HEAD(delisted);

struct srp_adapter {
	struct linof_parked parked;
	u32 count;
	struct srp_port *ports[];
};

static struct srp_port *port_of(struct device *dev)
{
	return dev_get_drvdata(dev);
}

static void free_port(struct kref *references)
{
	kfree(container_of(references, struct srp_port, references));
}

static bool same_nexus(const struct srp_options *a, const struct srp_options *b)
{
	return a->id_ext == b->id_ext && a->ioc_guid == b->ioc_guid &&
	       a->initiator_ext == b->initiator_ext;
}

static int check_newcomer(struct srp_port *port,
			  const struct srp_options *options, struct srp_why *why)
{
	struct srp_target *other;

	if (port->closing)
		return srp_explain(why, -ENODEV, "the local port is being removed");

	list_for_each_entry(other, &port->targets, node)
		if (same_nexus(&other->options, options))
			return srp_explain(why, -EEXIST,
					   "it is already host%u on this port; %s",
					   other->host->host_no,
					   srp_target_removing(other) ?
					   "try again when that has gone" :
					   "for a second login, give another initiator_ext");
	return 0;
}

int srp_port_enlist(struct srp_target *target, struct srp_why *why)
{
	struct srp_port *port = target->port;
	int err;

	mutex_lock(&port->lock);
	err = check_newcomer(port, &target->options, why);
	if (!err) {
		kref_get(&port->references);
		list_add_tail(&target->node, &port->targets);
	}
	mutex_unlock(&port->lock);
	return err;
}

void srp_port_delist(struct srp_target *target)
{
	struct srp_port *port = target->port;

	mutex_lock(&port->lock);
	list_del(&target->node);
	mutex_unlock(&port->lock);
	kref_put(&port->references, free_port);
	wake_up_all(&delisted);
}

static ssize_t add_target_store(struct device *dev,
				struct device_attribute *attr, const char *buf,
				size_t count)
{
	struct srp_options options;
	struct srp_why why;
	int err;

	/* sysfs cuts a longer write off here, which could change its meaning. */
	if (count >= PAGE_SIZE) {
		err = srp_explain(&why, -E2BIG, "the text is longer than %lu bytes",
				  PAGE_SIZE - 1);
	} else if (strnlen(buf, count) + 1 < count) {
		err = srp_explain(&why, -EINVAL,
				  "the text has zero bytes in it; write it in ASCII");
	} else {
		srp_default_options(&options);
		err = srp_options_parse(&options, buf, current->nsproxy->net_ns,
					&why);
	}
	if (err) {
		dev_err(dev, "add_target: %s\n", why.text);
		return err;
	}
	return srp_target_add(port_of(dev), &options) ?: count;
}
static DEVICE_ATTR_WO(add_target);

static ssize_t ibdev_show(struct device *dev, struct device_attribute *attr,
			  char *buf)
{
	return sysfs_emit(buf, "%s\n", port_of(dev)->device_name);
}
static DEVICE_ATTR_RO(ibdev);

static ssize_t port_show(struct device *dev, struct device_attribute *attr,
			 char *buf)
{
	return sysfs_emit(buf, "%u\n", port_of(dev)->num);
}
static DEVICE_ATTR_RO(port);

static struct attribute *port_attrs[] = {
	&dev_attr_add_target.attr,
	&dev_attr_ibdev.attr,
	&dev_attr_port.attr,
	NULL
};
ATTRIBUTE_GROUPS(port);

static COMPAT_CONST struct class port_class = {
	.name = "infiniband_srp",
	.dev_groups = port_groups,
};

static int open_port(struct srp_port *port, struct ib_device *device)
{
	struct srp_target *target;
	struct device *dev;

	mutex_lock(&port->lock);
	port->device = device;
	strscpy(port->device_name, dev_name(&device->dev));
	port->closing = false;
	list_for_each_entry(target, &port->targets, node)
		srp_recovery_attach(target, device);
	mutex_unlock(&port->lock);

	dev = device_create(&port_class, device->dev.parent, 0, port, PORT_NAME,
			    port->device_name, port->num);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	port->dev = dev;
	return 0;
}

/* The removals also cut short the writes to add_target that hide_port() waits for. */
static void close_port(struct srp_port *port, bool for_good)
{
	struct srp_target *target;

	mutex_lock(&port->lock);
	port->closing = true;
	list_for_each_entry(target, &port->targets, node) {
		if (for_good || !READ_ONCE(target->scanned))
			srp_target_remove(target);
		else
			srp_recovery_port_down(target, "the adapter is being reset");
	}
	mutex_unlock(&port->lock);
}

static void hide_port(struct srp_port *port)
{
	if (port->dev)
		device_unregister(port->dev);
	port->dev = NULL;
}

static void destroy_adapter(struct srp_adapter *adapter)
{
	for (u32 i = 0; i < adapter->count; i++)
		close_port(adapter->ports[i], true);
	for (u32 i = 0; i < adapter->count; i++) {
		struct srp_port *port = adapter->ports[i];

		wait_event(delisted, list_empty(&port->targets));
		hide_port(port);
		kref_put(&port->references, free_port);
	}
	kfree(adapter);
}

static struct srp_adapter *create_adapter(struct ib_device *device)
{
	struct srp_adapter *adapter;
	u32 num;

	adapter = kzalloc(struct_size(adapter, ports, max(device->phys_port_cnt, 1U)),
			  GFP_KERNEL);
	if (!adapter)
		return NULL;

	rdma_for_each_port(device, num) {
		struct srp_port *port = kzalloc(sizeof(*port), GFP_KERNEL);

		if (!port) {
			destroy_adapter(adapter);
			return NULL;
		}
		kref_init(&port->references);
		port->num = num;
		mutex_init(&port->lock);
		INIT_LIST_HEAD(&port->targets);
		adapter->ports[adapter->count++] = port;
	}
	return adapter;
}

static void abandon_adapter(struct linof_parked *parked)
{
	destroy_adapter(container_of(parked, struct srp_adapter, parked));
}

static void park(struct srp_adapter *adapter, struct ib_device *device)
{
	struct srp_target *target;

	for (u32 i = 0; i < adapter->count; i++)
		close_port(adapter->ports[i], false);
	for (u32 i = 0; i < adapter->count; i++) {
		struct srp_port *port = adapter->ports[i];

		hide_port(port);
		mutex_lock(&port->lock);
		list_for_each_entry(target, &port->targets, node)
			srp_recovery_detach(target);
		port->device = NULL;
		mutex_unlock(&port->lock);
	}
	linof_park(&adapter->parked, device, abandon_adapter);
}

static void remove_adapter(struct ib_device *device, void *data)
{
	if (linof_adapter_is_recovering(device))
		park(data, device);
	else
		destroy_adapter(data);
}

static void *add_adapter(struct ib_device *device)
{
	struct linof_parked *parked = linof_unpark(device, abandon_adapter);
	struct srp_adapter *adapter;
	int err = 0;

	adapter = parked ? container_of(parked, struct srp_adapter, parked) :
			   create_adapter(device);
	if (!adapter)
		return ERR_PTR(-ENOMEM);
	for (u32 i = 0; i < adapter->count && !err; i++) {
		err = open_port(adapter->ports[i], device);
		/* Disks that have waited for the card are worth more than the port's files. */
		if (err && parked) {
			ibdev_warn(device, "SRP keeps the targets of port %u, but can add none (%pe) until the card starts again\n",
				   adapter->ports[i]->num, ERR_PTR(err));
			linof_adapter_attach_failed(device);
			err = 0;
		}
	}
	if (err) {
		destroy_adapter(adapter);
		return ERR_PTR(err);
	}
	return adapter;
}

static void rename_adapter(struct ib_device *device, void *data)
{
	struct srp_adapter *adapter = data;
	char name[IB_DEVICE_NAME_MAX + 16];

	for (u32 i = 0; i < adapter->count; i++) {
		struct srp_port *port = adapter->ports[i];

		strscpy(port->device_name, dev_name(&device->dev));
		snprintf(name, sizeof(name), PORT_NAME, port->device_name, port->num);
		if (port->dev && device_rename(port->dev, name))
			dev_warn(port->dev, "could not be renamed to %s\n", name);
	}
}

static void port_changed(void *data, const struct linof_port_state *state,
			 unsigned int changes)
{
	struct srp_adapter *adapter = data;
	struct srp_target *target;
	struct srp_port *port;

	port = adapter->ports[state->port_num - rdma_start_port(state->device)];
	mutex_lock(&port->lock);
	list_for_each_entry(target, &port->targets, node) {
		if (changes & LINOF_PORT_DOWN)
			srp_recovery_port_down(target, "the local port went down");
		else if ((changes & LINOF_PORT_LID) && !(changes & LINOF_PORT_UP))
			srp_recovery_port_down(target, "the local port's LID changed");
		if (state->active && (changes & WORTH_A_LOGIN))
			srp_recovery_port_up(target);
	}
	mutex_unlock(&port->lock);
}

static const struct linof_pnp_ops pnp_ops = {
	.add = add_adapter,
	.remove = remove_adapter,
	.rename = rename_adapter,
	.port_changed = port_changed,
};

DEFINE_LINOF_SUBSCRIBER(subscriber, "srp", &pnp_ops);

int srp_port_module_init(void)
{
	int err = class_register(&port_class);

	if (err)
		return err;
	err = linof_pnp_subscribe(&subscriber);
	if (err)
		class_unregister(&port_class);
	return err;
}

void srp_port_module_exit(void)
{
	linof_pnp_unsubscribe(&subscriber);
	linof_abandon_parked(abandon_adapter);
	class_unregister(&port_class);
}
