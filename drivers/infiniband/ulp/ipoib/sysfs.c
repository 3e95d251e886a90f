// SPDX-License-Identifier: GPL-2.0
/* The files in /sys/class/net/INTERFACE that belong to IPoIB. */
#include <linux/module.h>

#include "ipoib.h"

static struct ipoib_link *to_link(struct device *device)
{
	return netdev_priv(to_net_dev(device));
}

/* A write can return only a number, so the words go to the log. */
static int refuse(struct device *device, int err, const char *why)
{
	netdev_warn(to_net_dev(device), "%s\n", why);
	return err;
}

/* Whether @text is @word, in any case and with any white space around it. */
static bool says(const char *text, const char *word)
{
	text = skip_spaces(text);
	return !strncasecmp(text, word, strlen(word)) && !*skip_spaces(text + strlen(word));
}

/*
 * Calls @act under RTNL. Whoever holds RTNL may be removing this very file, and
 * would wait for us; so we let go of the file, and hold the module instead.
 */
static int under_rtnl(struct device *device, struct device_attribute *attr,
		      int (*act)(struct ipoib_link *link, u16 value), u16 value)
{
	struct kernfs_node *file;
	int err = -ENODEV;

	if (!try_module_get(THIS_MODULE))
		return err;
	file = sysfs_break_active_protection(&device->kobj, &attr->attr);
	if (file) {
		rtnl_lock();
		if (to_net_dev(device)->reg_state == NETREG_REGISTERED)
			err = act(to_link(device), value);
		rtnl_unlock();
		sysfs_unbreak_active_protection(file);
	}
	module_put(THIS_MODULE);
	return err;
}

static ssize_t pkey_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "0x%04x\n", READ_ONCE(to_link(device)->pkey));
}
static DEVICE_ATTR_RO(pkey);

static ssize_t mode_show(struct device *device, struct device_attribute *attr, char *buf)
{
	bool connected = READ_ONCE(to_link(device)->connected);

	return sysfs_emit(buf, "%s\n", connected ? "connected" : "datagram");
}

static int set_mode(struct ipoib_link *link, u16 connected)
{
	int err = ipoib_link_set_mode(link, connected);

	return err ? refuse(&link->dev->dev, err, IPOIB_NO_CONNECTED_MODE) : 0;
}

static ssize_t mode_store(struct device *device, struct device_attribute *attr, const char *buf,
			  size_t count)
{
	bool connected = says(buf, "connected");

	if (!connected && !says(buf, "datagram"))
		return refuse(device, -EINVAL, "unknown mode; use datagram or connected");
	return under_rtnl(device, attr, set_mode, connected) ?: count;
}
static DEVICE_ATTR_RW(mode);

static ssize_t umcast_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", READ_ONCE(to_link(device)->umcast));
}

static ssize_t umcast_store(struct device *device, struct device_attribute *attr, const char *buf,
			    size_t count)
{
	unsigned int value;
	char extra;

	if (sscanf(buf, "%u %c", &value, &extra) != 1)
		return refuse(device, -EINVAL, "umcast takes 0 or 1");
	ipoib_groups_set_umcast(to_link(device), value);
	return count;
}
static DEVICE_ATTR_RW(umcast);

static ssize_t dhcp_rewrite_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", READ_ONCE(to_link(device)->dhcp_rewrite));
}

static ssize_t dhcp_rewrite_store(struct device *device, struct device_attribute *attr,
				  const char *buf, size_t count)
{
	if (!says(buf, "0") && !says(buf, "1"))
		return refuse(device, -EINVAL, "dhcp_rewrite takes 0 or 1");
	WRITE_ONCE(to_link(device)->dhcp_rewrite, says(buf, "1"));
	return count;
}
static DEVICE_ATTR_RW(dhcp_rewrite);

static ssize_t dhcp_client_id_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct ipoib_dhcp_id id = ipoib_dhcp_id(to_link(device));

	return sysfs_emit(buf, "%*phC\n", (int)sizeof(id), &id);
}
static DEVICE_ATTR_RO(dhcp_client_id);

static ssize_t change_children(struct device *device, struct device_attribute *attr,
			       int (*act)(struct ipoib_link *link, u16 value), const char *buf,
			       size_t count)
{
	char word[16], extra;
	u16 pkey;

	if (!ns_capable(dev_net(to_net_dev(device))->user_ns, CAP_NET_ADMIN))
		return -EPERM;
	if (sscanf(buf, "%15s %c", word, &extra) != 1 || kstrtou16(word, 0, &pkey) ||
	    !ipoib_pkey_is_valid(pkey))
		return refuse(device, -EINVAL, IPOIB_BAD_PKEY);
	return under_rtnl(device, attr, act, pkey) ?: count;
}

static ssize_t create_child_store(struct device *device, struct device_attribute *attr,
				  const char *buf, size_t count)
{
	return change_children(device, attr, ipoib_child_create, buf, count);
}
static DEVICE_ATTR_WO(create_child);

static ssize_t delete_child_store(struct device *device, struct device_attribute *attr,
				  const char *buf, size_t count)
{
	return change_children(device, attr, ipoib_child_delete, buf, count);
}
static DEVICE_ATTR_WO(delete_child);

static ssize_t parent_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", to_link(device)->family.parent->dev->name);
}
static DEVICE_ATTR_RO(parent);

static struct attribute *files[] = {
	&dev_attr_pkey.attr,
	&dev_attr_mode.attr,
	&dev_attr_umcast.attr,
	&dev_attr_dhcp_rewrite.attr,
	&dev_attr_dhcp_client_id.attr,
	&dev_attr_create_child.attr,
	&dev_attr_delete_child.attr,
	&dev_attr_parent.attr,
	NULL
};

static umode_t file_mode(struct kobject *kobj, struct attribute *file, int index)
{
	bool child = ipoib_is_child(to_link(kobj_to_dev(kobj)));

	if (file == &dev_attr_create_child.attr || file == &dev_attr_delete_child.attr)
		return child ? 0 : file->mode;
	return file != &dev_attr_parent.attr || child ? file->mode : 0;
}

const struct attribute_group ipoib_sysfs_group = {
	.attrs = files,
	.is_visible = file_mode,
};
