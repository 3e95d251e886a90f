// SPDX-License-Identifier: GPL-2.0
/* A card's PCI function, its reset, and what happens when it fails. */
#include <linux/iopoll.h>
#include <linux/module.h>

#include "common.h"

#define RESET_REGISTER		0xf0010
#define FLASH_SEMAPHORE		0xf03fc

#define RESET_TIMEOUT_US	(10 * USEC_PER_SEC)
#define SEMAPHORE_TIMEOUT_US	(10 * USEC_PER_SEC)
#define POLL_US			1000

/* A PCI-X bridge's two registers for split transactions, which the kernel does not save. */
#define BRIDGE_SPLIT_CONTROL	0x08
#define BRIDGE_SPLIT_WORDS	2

static unsigned short settle_ms = 1000;
module_param(settle_ms, ushort, 0644);
MODULE_PARM_DESC(settle_ms, "How long a card is left alone after a reset. Only emulated ones need less (default: 1000)");

void linof_mlx_settle(void)
{
	msleep(READ_ONCE(settle_ms));
}
EXPORT_SYMBOL_GPL(linof_mlx_settle);

/* The first InfiniHost has a bridge on the same chip, and a reset clears that too. */
struct own_bridge {
	struct pci_dev *pdev;
	u8 pcix;
	u32 split[BRIDGE_SPLIT_WORDS];
};

static void bridge_save(struct pci_dev *card, struct own_bridge *bridge)
{
	struct pci_dev *above = pci_upstream_bridge(card);

	*bridge = (struct own_bridge) {};
	if (!above || above->vendor != card->vendor ||
	    above->device != PCI_DEVICE_ID_MELLANOX_TAVOR_BRIDGE)
		return;
	bridge->pdev = above;
	bridge->pcix = pci_find_capability(above, PCI_CAP_ID_PCIX);
	for (int i = 0; bridge->pcix && i < BRIDGE_SPLIT_WORDS; i++)
		pci_read_config_dword(above, bridge->pcix + BRIDGE_SPLIT_CONTROL + i * sizeof(u32),
				      &bridge->split[i]);
	pci_save_state(above);
}

static int await_return(struct pci_dev *pdev)
{
	bool present;

	return readx_poll_timeout(pci_device_is_present, pdev, present, present, POLL_US,
				  RESET_TIMEOUT_US);
}

static int bridge_restore(const struct own_bridge *bridge)
{
	if (!bridge->pdev)
		return 0;
	if (await_return(bridge->pdev))
		return -ETIMEDOUT;
	for (int i = 0; bridge->pcix && i < BRIDGE_SPLIT_WORDS; i++)
		pci_write_config_dword(bridge->pdev,
				       bridge->pcix + BRIDGE_SPLIT_CONTROL + i * sizeof(u32),
				       bridge->split[i]);
	pci_restore_state(bridge->pdev);
	return 0;
}

static int chip_reset(struct linof_mlx *card)
{
	struct pci_dev *pdev = card->pdev;
	struct own_bridge bridge;
	u32 taken;

	if (!pci_device_is_present(pdev))
		return -ENODEV;

	/* Reading zero takes the semaphore; the reset gives it back. */
	if (card->ops->has_semaphore &&
	    readx_poll_timeout(ioread32, card->registers + FLASH_SEMAPHORE, taken, !taken,
			       POLL_US, SEMAPHORE_TIMEOUT_US)) {
		pci_err(pdev, "cannot reset the card while its flash is in use; end the firmware tool and try again\n");
		return -EBUSY;
	}

	bridge_save(pdev, &bridge);
	pci_save_state(pdev);
	iowrite32be(1, card->registers + RESET_REGISTER);
	linof_mlx_settle();
	if (bridge_restore(&bridge) || await_return(pdev)) {
		pci_err(pdev, "the card did not come back from its reset; power-cycle the machine\n");
		return -ENODEV;
	}
	pci_restore_state(pdev);
	return 0;
}

/*
 * Leaves the card unable to reach memory, also if the reset itself fails. The
 * reset comes first, so that a card at work is not refused its accesses.
 */
static int card_reset(struct linof_mlx *card)
{
	int err = chip_reset(card);

	pci_clear_master(card->pdev);
	return err;
}

/* Afterwards the driver's fast paths leave the card alone. */
static void card_isolate(struct linof_mlx *card)
{
	/* Nobody will lower the line any more, and it may be shared. */
	pci_intx(card->pdev, 0);
	WRITE_ONCE(card->stopping, true);
	/* Whoever has just seen the flag clear runs with interrupts or bottom halves off. */
	synchronize_rcu();
}

void linof_mlx_fail(struct linof_mlx *card, const char *why, ...)
{
	va_list args;
	struct va_format reason = { .fmt = why, .va = &args };

	mutex_lock(&card->fail_mutex);
	if (!card->failed) {
		va_start(args, why);
		pci_err(card->pdev, "stopping the card: %pV\n", &reason);
		va_end(args);

		card_isolate(card);
		mutex_lock(&card->cmds.register_mutex);
		card->lost = card_reset(card) == -ENODEV;
		WRITE_ONCE(card->failed, true);
		mutex_unlock(&card->cmds.register_mutex);

		mlx_cmds_abort(card);
		/* The caller may hold any lock of the driver's, so it is told later. */
		mlx_watch_now(card);
	}
	mutex_unlock(&card->fail_mutex);
}

int linof_mlx_unusable(struct linof_mlx *card, const char *fault)
{
	if (!fault)
		return 0;
	pci_err(card->pdev, "cannot use the card: %s\n", fault);
	return -ENODEV;
}
EXPORT_SYMBOL_GPL(linof_mlx_unusable);

void __iomem *linof_mlx_map(struct linof_mlx *card, const struct linof_mlx_place *place, u64 size)
{
	struct pci_dev *pdev = card->pdev;

	if (place->bar >= PCI_STD_NUM_BARS || place->offset_high || place->offset % sizeof(u32) ||
	    place->offset + size > pci_resource_len(pdev, place->bar)) {
		pci_err(pdev, "the firmware names a place outside the card's BARs\n");
		return NULL;
	}
	return devm_ioremap(&pdev->dev, pci_resource_start(pdev, place->bar) + place->offset, size);
}
EXPORT_SYMBOL_GPL(linof_mlx_map);

int mlx_claim(struct linof_mlx *card)
{
	struct pci_dev *pdev = card->pdev;
	struct device *dev = &pdev->dev;
	int err;

	card->adapter.ibdev.dev.parent = dev;
	linof_adapter_init(&card->adapter);
	mutex_init(&card->fail_mutex);
	spin_lock_init(&card->rescue_lock);
	mlx_watch_init(card);

	if (!pci_device_is_present(pdev))
		return linof_mlx_unusable(card, "it does not answer on the bus");
	err = pcim_enable_device(pdev);
	if (err)
		return dev_err_probe(dev, err, "cannot enable the card\n");
	if (pci_resource_len(pdev, 0) < LINOF_MLX_REGISTERS_SIZE)
		return dev_err_probe(dev, -ENODEV, "the card's first BAR is missing or too small\n");
	card->registers = devm_ioremap_resource(dev, &pdev->resource[0]);
	if (IS_ERR(card->registers))
		return PTR_ERR(card->registers);

	err = dma_set_mask_and_coherent(dev, DMA_BIT_MASK(64));
	if (err)
		return dev_err_probe(dev, err, "the platform gives the card no DMA\n");
	dma_set_max_seg_size(dev, SZ_1G);
	return mlx_cmds_init(card);
}

int linof_mlx_reset(struct linof_mlx *card)
{
	int err = card_reset(card);

	if (!err)
		pci_set_master(card->pdev);
	return err;
}
EXPORT_SYMBOL_GPL(linof_mlx_reset);

MODULE_DESCRIPTION("LinOF: what Mellanox InfiniBand cards have in common");
MODULE_LICENSE("GPL");
