// SPDX-License-Identifier: GPL-2.0
/* The files in /sys/class/scsi_host/hostN. srp_daemon parses most of them. */
#include "target.h"

static struct srp_target *target_of(struct device *dev)
{
	return shost_priv(class_to_shost(dev));
}

#define HOST_FILE_IF(name, exists, format, value)			\
	static ssize_t name##_show(struct device *dev,			\
				   struct device_attribute *attr, char *buf) \
	{								\
		struct srp_target *target = target_of(dev);		\
									\
		return (exists) ? sysfs_emit(buf, format "\n", value) :	\
				  -ENOENT;				\
	}								\
	static DEVICE_ATTR_RO(name)

#define HOST_FILE(name, format, value)					\
	HOST_FILE_IF(name, true, format, value)
/* A login by IP address has no value for these. */
#define GID_FILE(name, format, value)					\
	HOST_FILE_IF(name, !srp_options_use_ip(&target->options), format, value)

static s32 fewest_credits(const struct srp_target *target)
{
	s32 fewest = S32_MAX;

	for (u32 i = 0; i < target->channels_in_use; i++)
		fewest = min(fewest, READ_ONCE(target->channels[i]->traffic.credits));
	return fewest;
}

static u32 sum_counter(const struct srp_target *target, size_t offset)
{
	u32 sum = 0;

	for (u32 i = 0; i < target->channel_count; i++)
		sum += READ_ONCE(*(u32 *)((void *)target->channels[i] + offset));
	return sum;
}

#define COUNTER_FILE(name, member)					\
	HOST_FILE(name, "%u",						\
		  sum_counter(target, offsetof(struct srp_channel, member)))

HOST_FILE(id_ext, "0x%016llx", target->options.id_ext);
HOST_FILE(ioc_guid, "0x%016llx", target->options.ioc_guid);
GID_FILE(service_id, "0x%016llx", target->options.service_id);
GID_FILE(pkey, "0x%04x", target->options.pkey);
GID_FILE(orig_dgid, "%pI6", target->options.dgid.raw);
GID_FILE(dgid, "%pI6", target->dgid.raw);
HOST_FILE(sgid, "%pI6", target->sgid.raw);
HOST_FILE(local_ib_device, "%s", target->port->device_name);
HOST_FILE(local_ib_port, "%u", target->port->num);
HOST_FILE(ch_count, "%u", target->channels_in_use);
HOST_FILE(comp_vector, "%u", target->options.comp_vector);
HOST_FILE(tl_retry_count, "%u", target->options.tl_retry_count);
HOST_FILE(cmd_sg_entries, "%u", target->options.cmd_sg_entries);
HOST_FILE(allow_ext_sg, "%s", target->options.allow_ext_sg ? "true" : "false");
HOST_FILE(req_lim, "%d", fewest_credits(target));
COUNTER_FILE(zero_req_lim, credit_stalls);
COUNTER_FILE(bad_ius, bad_ius);

static struct attribute *host_files[] = {
	&dev_attr_allow_ext_sg.attr,
	&dev_attr_bad_ius.attr,
	&dev_attr_ch_count.attr,
	&dev_attr_cmd_sg_entries.attr,
	&dev_attr_comp_vector.attr,
	&dev_attr_dgid.attr,
	&dev_attr_id_ext.attr,
	&dev_attr_ioc_guid.attr,
	&dev_attr_local_ib_device.attr,
	&dev_attr_local_ib_port.attr,
	&dev_attr_orig_dgid.attr,
	&dev_attr_pkey.attr,
	&dev_attr_req_lim.attr,
	&dev_attr_service_id.attr,
	&dev_attr_sgid.attr,
	&dev_attr_tl_retry_count.attr,
	&dev_attr_zero_req_lim.attr,
	NULL
};

static const struct attribute_group host_group = { .attrs = host_files };

const struct attribute_group *srp_host_groups[] = { &host_group, NULL };
