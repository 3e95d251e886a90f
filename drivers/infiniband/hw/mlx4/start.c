// SPDX-License-Identifier: GPL-2.0
/* Takes a card from its reset to where verbs can use it, in stages, and back. */
#include <linux/dmapool.h>

#include "mlx4.h"

/* Reading zero takes it; writing zero gives it back, which takes the card a while. */
#define OWNERSHIP		0x8069c

static int own(struct linof_mlx *card)
{
	if (ioread32(card->registers + OWNERSHIP))
		return linof_mlx_unusable(card, "another function or driver owns it");
	return 0;
}

static void disown(struct linof_mlx *card)
{
	pci_clear_master(card->pdev);
	iowrite32(0, card->registers + OWNERSHIP);
	linof_mlx_settle();
}

static int query_firmware(struct linof_mlx *card)
{
	u8 answer[LINOF_MLX_QUERY_SIZE];

	return linof_mlx_query_firmware(card, answer) ?:
	       linof_mlx_unusable(card, mlx4_decode_firmware(answer, &card->firmware));
}

/* If the firmware refuses, its capabilities show whether that matters. */
static int ask_for_small_pages(struct linof_mlx *card)
{
	/* Byte 2 says that byte 3 sets the order of the smallest page. */
	static const u8 pages_of_4k[] = { [2] = 1, [3] = 0 };

	linof_mlx_run(card, .op = LINOF_MLX_MOD_STAT_CFG, .in = pages_of_4k,
		      .in_len = sizeof(pages_of_4k));
	return 0;
}

static const char *blueflame_fault(struct mlx4_dev *dev)
{
	u64 pages = PHYS_PFN(pci_resource_len(dev->card.pdev, LINOF_MLX_UAR_BAR));

	if (dev->caps.has_blueflame && pages < 2 * dev->card.profile.uars)
		return "its second BAR is too small for its BlueFlame pages";
	return NULL;
}

static int plan(struct linof_mlx *card)
{
	struct mlx4_dev *dev = card_to_mlx4(card);
	u8 answer[LINOF_MLX_QUERY_SIZE];
	int err = linof_mlx_query(card, LINOF_MLX_QUERY_DEV_CAP, answer);

	if (err)
		return err;
	linof_mlx_decode_caps(answer, &card->caps);
	mlx4_decode_caps(answer, &dev->caps);
	dev->cqe_size = dev->caps.large_cqes ? 64 : 32;
	card->adapter.reports_changes = dev->caps.reports_changes;
	card->adapter.max_msg_sz = dev->caps.max_msg_size;
	return linof_mlx_unusable(card, linof_mlx_caps_fault(&card->caps) ?:
				  mlx4_plan_profile(&card->caps, &dev->caps, totalram_pages(),
						    &card->profile) ?:
				  blueflame_fault(dev));
}

static int open_hca(struct linof_mlx *card)
{
	u8 mailbox[LINOF_MLX_INIT_HCA_SIZE] = {};

	mlx4_encode_init_hca(&card->caps, &card_to_mlx4(card)->caps, &card->profile, mailbox);
	return linof_mlx_hca_open(card, mailbox);
}

static int install_verbs(struct linof_mlx *card)
{
	struct mlx4_dev *dev = card_to_mlx4(card);

	/* Each record has a cache line, since queues on different processors write them. */
	dev->records = dmam_pool_create("mlx4_records", &card->pdev->dev, sizeof(__be64),
					cache_line_size(), 0);
	if (!dev->records)
		return -ENOMEM;
	ib_set_device_ops(&card->adapter.ibdev, &mlx4_counter_ops);
	return mlx4_verbs_init(dev);
}

static int name_special_qps(struct linof_mlx *card)
{
	return linof_mlx_run(card, .op = LINOF_MLX_CONF_SPECIAL_QP,
			     .in_mod = card->profile.special_qpn);
}

static void unname_special_qps(struct linof_mlx *card)
{
	linof_mlx_run(card, .op = LINOF_MLX_CONF_SPECIAL_QP);
}

static const struct linof_mlx_stage stages[] = {
	{ own,				disown },
	{ linof_mlx_reset },
	{ query_firmware },
	{ linof_mlx_firmware_start,	linof_mlx_firmware_stop },
	{ ask_for_small_pages },
	{ plan },
	{ mlx4_ports_query },
	{ linof_mlx_icm_open,		linof_mlx_icm_close },
	{ open_hca,			linof_mlx_hca_close },
	{ linof_mlx_objects_open,	linof_mlx_objects_close },
	{ install_verbs },
	{ mlx4_events_open,		linof_mlx_eqs_close },
	{ name_special_qps,		unname_special_qps },
	{ mlx4_ports_configure },
	{ linof_mlx_publish,		linof_mlx_unpublish },
	{}
};

const struct linof_mlx_ops mlx4_card_ops = {
	.size = sizeof(struct mlx4_dev),
	.device_name = "mlx4_%d",
	.stages = stages,
	.has_toggle = true,
	.has_semaphore = true,
	.counts_members = true,
	.mad = linof_mlx_mad,
	.set_node_desc = mlx4_set_node_desc,
	.eq_prepare = mlx4_eq_prepare,
	.eq_poll = mlx4_eq_poll,
	.eq_has_event = mlx4_eq_has_event,
};
