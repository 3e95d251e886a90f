// SPDX-License-Identifier: GPL-2.0
/* Takes a card from its reset to where verbs can use it, in stages, and back. */
#include <linux/unaligned.h>

#include "mthca.h"

#define MEMORY_BAR		4
#define LONGEST_PCIE_READ	4096

static int tune_bus(struct linof_mlx *card)
{
	struct pci_dev *pdev = card->pdev;
	int err = 0;

	if (!mthca_tune_pci)
		return 0;
	if (pci_is_pcie(pdev))
		err = pcie_set_readrq(pdev, LONGEST_PCIE_READ);
	else if (pci_find_capability(pdev, PCI_CAP_ID_PCIX))
		err = pcix_set_mmrbc(pdev, pcix_get_max_mmrbc(pdev));
	if (err)
		pci_warn(pdev, "the bus refuses longer reads, so tune_pci has no effect\n");
	return 0;
}

static int query_firmware(struct linof_mlx *card)
{
	u8 answer[LINOF_MLX_QUERY_SIZE];
	int err = linof_mlx_query_firmware(card, answer);

	if (!err)
		mthca_decode_firmware(answer, card->kind->quirks, &card->firmware,
				      &card_to_mthca(card)->firmware);
	return err;
}

static int plan(struct linof_mlx *card)
{
	struct mthca_dev *dev = card_to_mthca(card);
	struct mthca_facts facts = {
		.quirks = card->kind->quirks,
		.caps = &card->caps,
		.own = &dev->caps,
		.wishes = &mthca_wishes,
		.start = dev->firmware.memory_start,
	};
	u8 answer[LINOF_MLX_QUERY_SIZE];
	int err = linof_mlx_query(card, LINOF_MLX_QUERY_DEV_CAP, answer);

	if (err)
		return err;
	linof_mlx_decode_caps(answer, &card->caps);
	mthca_decode_caps(answer, facts.quirks, &card->caps, &dev->caps);
	card->adapter.max_msg_sz = SZ_2G;
	card->adapter.gid_table_len = dev->caps.gids;
	card->adapter.pkey_table_len = dev->caps.pkeys;
	facts.end = mthca_is_memfree(dev) ? linof_mlx_icm_limit(&card->caps) :
					    dev->firmware.memory_end;
	err = linof_mlx_unusable(card, linof_mlx_caps_fault(&card->caps) ?:
				 mthca_plan_profile(&facts, &card->profile));
	card->mtts.origin = card->profile.tables[LINOF_MLX_MTT].base;
	return err;
}

static int open_hca(struct linof_mlx *card)
{
	u8 mailbox[LINOF_MLX_INIT_HCA_SIZE] = {};

	mthca_encode_init_hca(card->kind->quirks, &card->caps, &card->profile, mailbox);
	return linof_mlx_hca_open(card, mailbox);
}

/* The domain goes with its pool. */
static int open_kernel_share(struct linof_mlx *card)
{
	struct mthca_dev *dev = card_to_mthca(card);

	spin_lock_init(&dev->doorbell_lock);
	mthca_records_open(&dev->records, card->kernel_uar);
	return linof_mlx_pool_get(card, &card->pds, &dev->driver_pdn);
}

static void close_kernel_share(struct linof_mlx *card)
{
	struct mthca_dev *dev = card_to_mthca(card);

	mthca_records_close(dev, &dev->records);
}

static int enable_system(struct linof_mlx *card)
{
	return linof_mlx_run(card, .op = LINOF_MLX_SYS_EN);
}

static void disable_system(struct linof_mlx *card)
{
	linof_mlx_run(card, .op = LINOF_MLX_SYS_DIS);
}

static int find_memory(struct linof_mlx *card)
{
	u8 answer[LINOF_MLX_QUERY_SIZE];
	int err = linof_mlx_query(card, LINOF_MLX_QUERY_DDR, answer);

	if (!err)
		card_to_mthca(card)->firmware.memory_start = get_unaligned_be64(answer);
	return err;
}

static void __iomem *map_table(struct linof_mlx *card, const struct linof_mlx_table *table)
{
	u64 offset = table->base & (pci_resource_len(card->pdev, MEMORY_BAR) - 1);
	const struct linof_mlx_place place = { .bar = MEMORY_BAR, .offset = offset };

	return linof_mlx_map(card, &place, (u64)table->entries * table->entry_size);
}

/* Firmware can be set to hide the memory. Translations are then written by command. */
static int map_memory(struct linof_mlx *card)
{
	struct linof_mlx_table *mpts = &card->profile.tables[LINOF_MLX_MPT];
	struct linof_mlx_table *mtts = &card->profile.tables[LINOF_MLX_MTT];
	u64 used = card->profile.end - card_to_mthca(card)->firmware.memory_start;
	u64 shown = pci_resource_len(card->pdev, MEMORY_BAR);

	if (used <= shown && shown <= SZ_4G) {
		mtts->window = map_table(card, mtts);
		mpts->window = mtts->window ? map_table(card, mpts) : NULL;
	}
	if (!mpts->window)
		pci_info(card->pdev, "the card's memory is out of the host's reach, so there are no FMRs\n");
	return 0;
}

static const struct linof_mlx_stage tavor_stages[] = {
	{ linof_mlx_reset },
	{ tune_bus },
	{ enable_system,		disable_system },
	{ query_firmware },
	{ find_memory },
	{ plan },
	{ map_memory },
	{ open_hca,			linof_mlx_hca_close },
	{ linof_mlx_objects_open,	linof_mlx_objects_close },
	{ open_kernel_share,		close_kernel_share },
	{ mthca_verbs_init },
	{ mthca_tavor_events_open,	linof_mlx_eqs_close },
	{ mthca_special_qps_name,	mthca_special_qps_unname },
	{ linof_mlx_publish,		linof_mlx_unpublish },
	{}
};

const struct linof_mlx_ops mthca_tavor_ops = {
	.size = sizeof(struct mthca_dev),
	.device_name = "mthca%d",
	.stages = tavor_stages,
	.returns_eq_context = true,
	.mad = mthca_mad,
	.eq_prepare = mthca_eq_prepare,
	.eq_release = mthca_eq_release,
	.eq_has_event = mthca_eq_has_event,
	.stays_stopped = &mthca_stays_stopped,
	.eq_poll = mthca_tavor_eq_poll,
	.intx_taken = mthca_tavor_intx_taken,
};

/* A card with memory may run mem-free firmware, which then wants it enabled. */
static int enable_memory(struct linof_mlx *card)
{
	u8 answer[LINOF_MLX_QUERY_SIZE];
	int err = linof_mlx_query(card, LINOF_MLX_ENABLE_LAM, answer);

	card_to_mthca(card)->has_memory = !err;
	if (err && err != -ENODEV)
		return linof_mlx_unusable(card, "its memory cannot be enabled");
	return 0;
}

/* There is a command for just this, but Linux's driver sends the Tavor's. */
static void disable_memory(struct linof_mlx *card)
{
	if (card_to_mthca(card)->has_memory)
		disable_system(card);
}

static const struct linof_mlx_stage memfree_stages[] = {
	{ linof_mlx_reset },
	{ tune_bus },
	{ query_firmware },
	{ enable_memory,		disable_memory },
	{ linof_mlx_firmware_start,	linof_mlx_firmware_stop },
	{ plan },
	{ linof_mlx_icm_open,		linof_mlx_icm_close },
	{ open_hca,			linof_mlx_hca_close },
	{ linof_mlx_objects_open,	linof_mlx_objects_close },
	{ open_kernel_share,		close_kernel_share },
	{ mthca_verbs_init },
	{ mthca_memfree_events_open,	linof_mlx_eqs_close },
	{ mthca_special_qps_name,	mthca_special_qps_unname },
	{ linof_mlx_publish,		linof_mlx_unpublish },
	{}
};

const struct linof_mlx_ops mthca_memfree_ops = {
	.size = sizeof(struct mthca_dev),
	.device_name = "mthca%d",
	.stages = memfree_stages,
	.returns_eq_context = true,
	.mad = mthca_mad,
	.eq_prepare = mthca_eq_prepare,
	.eq_release = mthca_eq_release,
	.eq_has_event = mthca_eq_has_event,
	.stays_stopped = &mthca_stays_stopped,
	.eq_poll = mthca_memfree_eq_poll,
};
