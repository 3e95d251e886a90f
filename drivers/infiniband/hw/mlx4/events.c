// SPDX-License-Identifier: GPL-2.0
/* The format and the doorbells of a ConnectX's event queues. */
#include <linux/bitfield.h>

#include "mlx4.h"

#define EVENT_TOO_HOT		0x1b
#define EVENT_CHANGES		0x1d
#define CHANGES_PORT		GENMASK(7, 0)

/* This bit of an entry flips with each lap of the queue. */
#define EQE_LAP			BIT(7)

enum { EQC_STATE, EQC_SIZE = 3, EQC_VECTOR = 5, EQC_PAGE_AND_MTT_HIGH, EQC_MTT_LOW };
#define EQC_ARMED		0x900
#define EQC_LOG_ENTRIES		GENMASK(31, 24)
#define EQC_PAGE_ORDER		GENMASK(31, 24)

#define DOORBELLS_PER_UAR	4
#define DOORBELL_OFFSET		0x800
#define DOORBELL_STRIDE		8
#define DOORBELL_ARM		BIT(31)
#define DOORBELL_CONSUMED	GENMASK(23, 0)

int mlx4_eq_prepare(struct linof_mlx_eq *eq, __be32 *context)
{
	eq->doorbell = card_to_mlx4(eq->card)->eq_doorbells +
		       eq->number / DOORBELLS_PER_UAR * PAGE_SIZE + DOORBELL_OFFSET +
		       eq->number % DOORBELLS_PER_UAR * DOORBELL_STRIDE;

	context[EQC_STATE] = cpu_to_be32(EQC_ARMED);
	context[EQC_SIZE] = be32_encode_bits(ilog2(eq->entries), EQC_LOG_ENTRIES);
	context[EQC_VECTOR] = cpu_to_be32(eq->vector);
	context[EQC_PAGE_AND_MTT_HIGH] = cpu_to_be32(upper_32_bits(eq->mtt.address)) |
		be32_encode_bits(eq->mtt.page_shift - LINOF_MLX_PAGE_SHIFT, EQC_PAGE_ORDER);
	context[EQC_MTT_LOW] = cpu_to_be32(lower_32_bits(eq->mtt.address));
	return 0;
}

static void report_changes(struct linof_mlx *card, const struct linof_mlx_eqe *eqe)
{
	unsigned long events = mlx4_decode_changes(eqe->subtype, be32_to_cpu(eqe->words[2]));
	unsigned int event;

	for_each_set_bit(event, &events, BITS_PER_LONG)
		linof_adapter_port_event(&card->adapter, be32_get_bits(eqe->words[0], CHANGES_PORT),
					 event);
}

static void eq_handle(struct mlx4_dev *dev, const struct linof_mlx_eqe *eqe)
{
	u8 type = READ_ONCE(eqe->type);

	if (likely(type == LINOF_MLX_EVENT_COMPLETION))
		linof_mlx_cq_completed(&dev->card,
				       be32_get_bits(eqe->words[0], LINOF_MLX_EVENT_NUMBER));
	else if (type == EVENT_CHANGES)
		report_changes(&dev->card, eqe);
	else if (type == EVENT_TOO_HOT)
		dev_err_ratelimited(&dev->card.pdev->dev, "the card is too hot; check its cooling\n");
	else
		linof_mlx_event(&dev->card, eqe);
}

static void eq_ring(struct linof_mlx_eq *eq, u32 flags)
{
	writel(swab32((eq->consumed & DOORBELL_CONSUMED) | flags), eq->doorbell);
}

bool mlx4_eq_has_event(const struct linof_mlx_eq *eq, u32 index)
{
	u8 owner = READ_ONCE(linof_mlx_eq_entry(eq, index)->owner);

	return !(owner & EQE_LAP) == !(index & eq->entries);
}

bool mlx4_eq_poll(struct linof_mlx_eq *eq)
{
	struct mlx4_dev *dev = card_to_mlx4(eq->card);
	u32 start = eq->consumed;

	while (mlx4_eq_has_event(eq, eq->consumed)) {
		dma_rmb();
		eq_handle(dev, linof_mlx_eq_entry(eq, eq->consumed));
		if (!((++eq->consumed - start) % LINOF_MLX_EQ_SLACK))
			eq_ring(eq, 0);
	}
	eq_ring(eq, DOORBELL_ARM);
	return eq->consumed != start;
}

int mlx4_events_open(struct linof_mlx *card)
{
	const struct linof_mlx_place first_uar = { .bar = LINOF_MLX_UAR_BAR };
	u32 uars = DIV_ROUND_UP(card->profile.tables[LINOF_MLX_EQC].entries, DOORBELLS_PER_UAR);
	struct mlx4_dev *dev = card_to_mlx4(card);
	u64 events = BIT(EVENT_TOO_HOT) | (dev->caps.reports_changes ? BIT(EVENT_CHANGES) : 0);

	dev->eq_doorbells = linof_mlx_map(card, &first_uar, uars * PAGE_SIZE);
	if (!dev->eq_doorbells)
		return -ENOMEM;
	return linof_mlx_eqs_open(card, events, true);
}
