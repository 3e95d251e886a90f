// SPDX-License-Identifier: GPL-2.0
/* The PCI driver. */
#include <linux/module.h>

#include "mthca.h"

static const struct linof_mlx_kind tavor = {
	.hca_type = "MT23108",
	.ops = &mthca_tavor_ops,
};

static const struct linof_mlx_kind arbel_as_tavor = {
	.hca_type = "MT25208 (MT23108 compat mode)",
	.ops = &mthca_tavor_ops,
};

static const struct linof_mlx_kind arbel = {
	.hca_type = "MT25208",
	.ops = &mthca_memfree_ops,
	.quirks = MTHCA_MEMFREE,
};

static const struct linof_mlx_kind sinai = {
	.hca_type = "MT25204",
	.ops = &mthca_memfree_ops,
	.quirks = MTHCA_MEMFREE | MTHCA_PAIRED_KEYS,
};

/* Topspin sold each of the chips under its own vendor ID. */
#define TOPSPIN(chip, kind) \
	PCI_DEVICE(PCI_VENDOR_ID_TOPSPIN, PCI_DEVICE_ID_MELLANOX_##chip), \
	.driver_data = (kernel_ulong_t)(kind)

static const struct pci_device_id mthca_ids[] = {
	{ PCI_DEVICE_DATA(MELLANOX, TAVOR, &tavor) },
	{ PCI_DEVICE_DATA(MELLANOX, ARBEL_COMPAT, &arbel_as_tavor) },
	{ PCI_DEVICE_DATA(MELLANOX, ARBEL, &arbel) },
	{ PCI_DEVICE_DATA(MELLANOX, SINAI, &sinai) },
	{ PCI_DEVICE_DATA(MELLANOX, SINAI_OLD, &sinai) },
	{ TOPSPIN(TAVOR, &tavor) },
	{ TOPSPIN(ARBEL_COMPAT, &arbel_as_tavor) },
	{ TOPSPIN(ARBEL, &arbel) },
	{ TOPSPIN(SINAI, &sinai) },
	{ TOPSPIN(SINAI_OLD, &sinai) },
	{}
};
MODULE_DEVICE_TABLE(pci, mthca_ids);

static struct pci_driver mthca_driver = {
	.name = KBUILD_MODNAME,
	.id_table = mthca_ids,
	.probe = linof_mlx_probe,
	.remove = linof_mlx_remove,
	.shutdown = linof_mlx_remove,
	.driver.pm = pm_sleep_ptr(&linof_mlx_pm_ops),
};

static int __init mthca_load(void)
{
	mthca_parameters_settle();
	return pci_register_driver(&mthca_driver);
}
module_init(mthca_load);

static void __exit mthca_unload(void)
{
	pci_unregister_driver(&mthca_driver);
}
module_exit(mthca_unload);

MODULE_DESCRIPTION("LinOF: Mellanox InfiniHost and InfiniHost III");
MODULE_LICENSE("GPL");
