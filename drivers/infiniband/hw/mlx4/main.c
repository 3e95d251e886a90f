// SPDX-License-Identifier: GPL-2.0
/* The PCI driver. A card that it declines is left to mlx4_core. */
#include <linux/module.h>

#include "mlx4.h"

static bool enable = true;
module_param(enable, bool, 0644);
MODULE_PARM_DESC(enable, "Take ConnectX cards; 0 leaves them all to mlx4_core (default: 1)");

static int mlx4_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	return READ_ONCE(enable) ? linof_mlx_probe(pdev, id) : -ENODEV;
}

static const struct linof_mlx_kind connectx = { .ops = &mlx4_card_ops };

static const struct pci_device_id mlx4_ids[] = {
	{ PCI_DEVICE_DATA(MELLANOX, HERMON_SDR, &connectx) },
	{ PCI_DEVICE_DATA(MELLANOX, HERMON_DDR, &connectx) },
	{ PCI_DEVICE_DATA(MELLANOX, HERMON_QDR, &connectx) },
	{ PCI_DEVICE_DATA(MELLANOX, HERMON_DDR_GEN2, &connectx) },
	{ PCI_DEVICE_DATA(MELLANOX, HERMON_QDR_GEN2, &connectx) },
	{ PCI_DEVICE_DATA(MELLANOX, CONNECTX3, &connectx) },
	{}
};
MODULE_DEVICE_TABLE(pci, mlx4_ids);

static struct pci_driver mlx4_driver = {
	.name = KBUILD_MODNAME,
	.id_table = mlx4_ids,
	.probe = mlx4_probe,
	.remove = linof_mlx_remove,
	.shutdown = linof_mlx_remove,
	.driver.pm = pm_sleep_ptr(&linof_mlx_pm_ops),
};
module_pci_driver(mlx4_driver);

MODULE_DESCRIPTION("LinOF: Mellanox ConnectX with InfiniBand ports");
MODULE_LICENSE("GPL");
