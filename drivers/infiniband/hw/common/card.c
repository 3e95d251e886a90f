// SPDX-License-Identifier: GPL-2.0
/* A card's PCI function, its reset, and what happens when it fails. */
#include <linux/iopoll.h>
#include <linux/module.h>

#include "common.h"

#define REGISTERS_SIZE		SZ_1M
#define RESET_REGISTER		0xf0010
#define FLASH_SEMAPHORE		0xf03fc

/* The card must be left alone for this long after a reset. */
#define RESET_QUIET_MS		1000
#define RESET_TIMEOUT_US	(10 * USEC_PER_SEC)
#define SEMAPHORE_TIMEOUT_US	(10 * USEC_PER_SEC)
#define POLL_US			1000

#define WATCH_INTERVAL		(5 * HZ)
#define ERROR_WORDS_SHOWN	16

/* A PCI-X bridge's two registers for split transactions, which the kernel does not save. */
#define BRIDGE_SPLIT_CONTROL	0x08
#define BRIDGE_SPLIT_WORDS	2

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

/* Leaves the card unable to reach memory, also if the reset itself fails. */
static int card_reset(struct linof_mlx *card)
{
	struct pci_dev *pdev = card->pdev;
	struct own_bridge bridge;
	u32 taken;

	pci_clear_master(pdev);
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
	msleep(RESET_QUIET_MS);
	if (bridge_restore(&bridge) || await_return(pdev)) {
		pci_err(pdev, "the card did not come back from its reset; power-cycle the machine\n");
		return -ENODEV;
	}
	pci_restore_state(pdev);
	return 0;
}

/* Afterwards neither the card nor the driver's fast paths disturb the other. */
static void card_isolate(struct linof_mlx *card)
{
	/* Nobody will lower the line any more, and it may be shared. */
	pci_intx(card->pdev, 0);
	WRITE_ONCE(card->stopping, true);
	pci_clear_master(card->pdev);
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
		pci_err(card->pdev, "stopping the card: %pV. Unbind and bind the driver to start it again\n",
			&reason);
		va_end(args);

		card_isolate(card);
		mutex_lock(&card->cmds.register_mutex);
		card_reset(card);
		WRITE_ONCE(card->failed, true);
		mutex_unlock(&card->cmds.register_mutex);

		mlx_cmds_abort(card);
		/* The caller may hold any lock of the driver's, so it is told later. */
		if (card->error_buffer)
			mod_delayed_work(system_long_wq, &card->watch, 0);
	}
	mutex_unlock(&card->fail_mutex);
}
EXPORT_SYMBOL_GPL(linof_mlx_fail);

static void card_check_firmware(struct linof_mlx *card, void __iomem *error_buffer)
{
	u32 count = min_t(u32, card->firmware.error_words, ERROR_WORDS_SHOWN);
	__be32 words[ERROR_WORDS_SHOWN];

	if (!count || READ_ONCE(card->stopping) || !ioread32(error_buffer))
		return;
	__ioread32_copy(words, error_buffer, count);
	linof_mlx_fail(card, "its firmware reports the fatal error %*phN",
		       (int)(count * sizeof(*words)), words);
}

static void card_watch_work(struct work_struct *work)
{
	struct linof_mlx *card = container_of(to_delayed_work(work), struct linof_mlx, watch);
	void __iomem *error_buffer = READ_ONCE(card->error_buffer);
	bool report;

	if (error_buffer)
		card_check_firmware(card, error_buffer);

	mutex_lock(&card->fail_mutex);
	report = card->failed && card->error_buffer;
	if (report)
		WRITE_ONCE(card->error_buffer, NULL);
	else if (card->error_buffer)
		queue_delayed_work(system_long_wq, &card->watch,
				   round_jiffies_relative(WATCH_INTERVAL));
	mutex_unlock(&card->fail_mutex);

	if (report) {
		linof_mlx_verbs_failed(card);
		linof_adapter_failed(&card->adapter);
	}
}

void mlx_watch(struct linof_mlx *card)
{
	struct linof_mlx_firmware *firmware = &card->firmware;
	u64 size = (u64)firmware->error_words * sizeof(u32);
	void __iomem *buffer = size ? linof_mlx_map(card, &firmware->error_buffer, size) : NULL;

	/* Other failures must still be reported, so a buffer of no words is watched. */
	if (!buffer) {
		pci_warn(card->pdev, "the firmware has no error buffer, so only a timeout will show its failure\n");
		firmware->error_words = 0;
		buffer = card->registers;
	}
	mutex_lock(&card->fail_mutex);
	WRITE_ONCE(card->error_buffer, buffer);
	queue_delayed_work(system_long_wq, &card->watch, 0);
	mutex_unlock(&card->fail_mutex);
}

void mlx_unwatch(struct linof_mlx *card)
{
	mutex_lock(&card->fail_mutex);
	WRITE_ONCE(card->error_buffer, NULL);
	mutex_unlock(&card->fail_mutex);
	cancel_delayed_work_sync(&card->watch);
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
	INIT_DELAYED_WORK(&card->watch, card_watch_work);

	err = pcim_enable_device(pdev);
	if (err)
		return dev_err_probe(dev, err, "cannot enable the card\n");
	if (pci_resource_len(pdev, 0) < REGISTERS_SIZE)
		return dev_err_probe(dev, -ENODEV, "the card's first BAR is missing or too small\n");
	card->registers = devm_ioremap_resource(dev, &pdev->resource[0]);
	if (IS_ERR(card->registers))
		return PTR_ERR(card->registers);

	dma_set_mask_and_coherent(dev, DMA_BIT_MASK(64));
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
