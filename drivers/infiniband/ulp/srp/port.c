// SPDX-License-Identifier: GPL-2.0
/* Local ports: /sys/class/infiniband_srp/srp-DEVICE-PORT, and their targets. */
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
	u32 count;
	struct srp_port *ports[];
};

static struct srp_port *port_of(struct device *dev)
{
	return container_of(dev, struct srp_port, dev);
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
		get_device(&port->dev);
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
	put_device(&port->dev);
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
	return sysfs_emit(buf, "%s\n", dev_name(&port_of(dev)->device->dev));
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

static void release_port(struct device *dev)
{
	kfree(port_of(dev));
}

static const struct class port_class = {
	.name = "infiniband_srp",
	.dev_groups = port_groups,
	.dev_release = release_port,
};

static struct srp_port *add_port(struct ib_device *device, u32 num)
{
	struct srp_port *port = kzalloc(sizeof(*port), GFP_KERNEL);
	int err;

	if (!port)
		return ERR_PTR(-ENOMEM);
	port->device = device;
	port->num = num;
	mutex_init(&port->lock);
	INIT_LIST_HEAD(&port->targets);

	device_initialize(&port->dev);
	port->dev.class = &port_class;
	port->dev.parent = device->dev.parent;
	err = dev_set_name(&port->dev, PORT_NAME, dev_name(&device->dev), num) ?:
	      device_add(&port->dev);
	if (err) {
		put_device(&port->dev);
		return ERR_PTR(err);
	}
	return port;
}

/* This also cuts short the logins that device_del() would wait for. */
static void close_port(struct srp_port *port)
{
	struct srp_target *target;

	mutex_lock(&port->lock);
	port->closing = true;
	list_for_each_entry(target, &port->targets, node)
		srp_target_remove(target);
	mutex_unlock(&port->lock);
}

static void remove_adapter(struct ib_device *device, void *data)
{
	struct srp_adapter *adapter = data;

	for (u32 i = 0; i < adapter->count; i++)
		close_port(adapter->ports[i]);
	for (u32 i = 0; i < adapter->count; i++) {
		struct srp_port *port = adapter->ports[i];

		wait_event(delisted, list_empty(&port->targets));
		device_unregister(&port->dev);
	}
	kfree(adapter);
}

static void *add_adapter(struct ib_device *device)
{
	struct srp_adapter *adapter;
	u32 num;

	adapter = kzalloc(struct_size(adapter, ports, max(device->phys_port_cnt, 1U)),
			  GFP_KERNEL);
	if (!adapter)
		return ERR_PTR(-ENOMEM);

	rdma_for_each_port(device, num) {
		struct srp_port *port = add_port(device, num);

		if (IS_ERR(port)) {
			remove_adapter(device, adapter);
			return port;
		}
		adapter->ports[adapter->count++] = port;
	}
	return adapter;
}

static void rename_adapter(struct ib_device *device, void *data)
{
	struct srp_adapter *adapter = data;
	char name[IB_DEVICE_NAME_MAX + 16];

	for (u32 i = 0; i < adapter->count; i++) {
		struct srp_port *port = adapter->ports[i];

		snprintf(name, sizeof(name), PORT_NAME, dev_name(&device->dev),
			 port->num);
		if (device_rename(&port->dev, name))
			dev_warn(&port->dev, "could not be renamed to %s\n", name);
	}
}

static void port_changed(void *data, const struct linof_port_state *state,
			 unsigned int changes)
{
	struct srp_adapter *adapter = data;
	struct srp_target *target;
	struct srp_port *port;

	if (changes & LINOF_PORT_INITIAL)
		return;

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
	class_unregister(&port_class);
}
