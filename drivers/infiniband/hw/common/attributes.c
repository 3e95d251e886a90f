// SPDX-License-Identifier: GPL-2.0
/* What a card shows in sysfs, under the names that Linux's own drivers give it. */
#include "common.h"

static void firmware_version(struct ib_device *ibdev, char *text)
{
	const struct linof_mlx_version *version = &to_linof_mlx(ibdev)->firmware.version;

	snprintf(text, IB_FW_VERSION_NAME_MAX, "%u.%u.%u", version->major, version->minor,
		 version->subminor);
}

static struct linof_mlx *shown(struct device *device)
{
	return rdma_device_to_drv_device(device, struct linof_mlx, adapter.ibdev);
}

static ssize_t hca_type_show(struct device *device, struct device_attribute *attr, char *page)
{
	const struct linof_mlx *card = shown(device);

	if (card->kind->hca_type)
		return sysfs_emit(page, "%s\n", card->kind->hca_type);
	return sysfs_emit(page, "MT%u\n", card->pdev->device);
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t hw_rev_show(struct device *device, struct device_attribute *attr, char *page)
{
	return sysfs_emit(page, "%x\n", shown(device)->adapter.revision);
}
static DEVICE_ATTR_RO(hw_rev);

static ssize_t board_id_show(struct device *device, struct device_attribute *attr, char *page)
{
	return sysfs_emit(page, "%s\n", shown(device)->board_id);
}
static DEVICE_ATTR_RO(board_id);

static struct attribute *board_attrs[] = {
	&dev_attr_board_id.attr,
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	NULL
};

static const struct attribute_group board_group = { .attrs = board_attrs };

static const struct ib_device_ops attribute_ops = {
	.device_group = &board_group,
	.get_dev_fw_str = firmware_version,
};

void mlx_attributes_install(struct linof_mlx *card)
{
	ib_set_device_ops(&card->adapter.ibdev, &attribute_ops);
}
