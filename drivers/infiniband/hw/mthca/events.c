// SPDX-License-Identifier: GPL-2.0
/* The format and the doorbells of an InfiniHost's event queues. */
#include <linux/bitfield.h>

#include "mthca.h"

/* The library handles it, but asks no card for it. */
#define EVENT_CARD_FAILED	0x08

/* Set by the host in each entry that it has read, and cleared by the card. */
#define EQE_CARD_OWNS		BIT(7)

enum { EQC_FLAGS, EQC_SIZE = 3, EQC_TAVOR_PD, EQC_INTERRUPT, EQC_MEMFREE_PD, EQC_LKEY };
#define EQC_CARD_OWNS		BIT(24)
#define EQC_TRANSLATED		BIT(18)
#define EQC_TAVOR_ARMED		0x100
#define EQC_MEMFREE_ARMED	0x900
#define EQC_LOG_ENTRIES		GENMASK(31, 24)
#define EQC_MSIX		BIT(7)

/* A Tavor's doorbell */
#define DOORBELL_ARM		(2 << 24)
#define DOORBELL_DISARM_CQ	(3 << 24)
#define DOORBELL_CONSUMED	(4 << 24)

/* The low words of a Tavor's registers with a bit for each queue that has fired */
#define TAVOR_CAUSES		0x80704
#define TAVOR_CLEAR_CAUSES	0x8070c

/* A mem-free card has a register of 64 bits to arm its queues, and one for each index. */
#define MEMFREE_REGISTER	sizeof(u64)
#define MEMFREE_LOW_WORD	sizeof(u32)

static struct linof_mlx_region *region_of(struct linof_mlx_eq *eq)
{
	return &card_to_mthca(eq->card)->eq_regions[eq - eq->card->eqs];
}

int mthca_eq_prepare(struct linof_mlx_eq *eq, __be32 *context)
{
	struct linof_mlx *card = eq->card;
	struct mthca_dev *dev = card_to_mthca(card);
	u32 flags = EQC_CARD_OWNS | EQC_TRANSLATED;
	int err = linof_mlx_region_of_queue(card, region_of(eq), dev->driver_pdn, &eq->mtt,
					    (u64)eq->mtt.count << eq->mtt.page_shift,
					    IB_ACCESS_LOCAL_WRITE);

	if (err)
		return err;
	for (u32 i = 0; i < eq->entries; i++)
		linof_mlx_eq_entry(eq, i)->owner = EQE_CARD_OWNS;

	context[EQC_SIZE] = be32_encode_bits(ilog2(eq->entries), EQC_LOG_ENTRIES);
	context[EQC_INTERRUPT] = cpu_to_be32(card->pdev->msix_enabled ? EQC_MSIX | eq->vector :
									card->intx_pin);
	context[EQC_LKEY] = cpu_to_be32(region_of(eq)->key);
	if (mthca_is_memfree(dev)) {
		context[EQC_FLAGS] = cpu_to_be32(flags | EQC_MEMFREE_ARMED);
		context[EQC_MEMFREE_PD] = cpu_to_be32(dev->driver_pdn);
		eq->doorbell = dev->eq_indices + eq->number * MEMFREE_REGISTER;
	} else {
		context[EQC_FLAGS] = cpu_to_be32(flags | EQC_TAVOR_ARMED);
		context[EQC_SIZE] |= cpu_to_be32(card->kernel_uar);
		context[EQC_TAVOR_PD] = cpu_to_be32(dev->driver_pdn);
	}
	return 0;
}

void mthca_eq_release(struct linof_mlx_eq *eq)
{
	linof_mlx_region_close(eq->card, region_of(eq));
}

static void tavor_ring(struct linof_mlx_eq *eq, u32 request, u32 argument)
{
	mthca_ring(card_to_mthca(eq->card), MTHCA_EQ_DOORBELL, request | eq->number, argument);
}

static __always_inline void eq_handle(struct linof_mlx_eq *eq, const struct linof_mlx_eqe *eqe,
				      bool memfree)
{
	u32 cqn = be32_get_bits(eqe->words[0], LINOF_MLX_EVENT_NUMBER);

	if (likely(READ_ONCE(eqe->type) == LINOF_MLX_EVENT_COMPLETION)) {
		/* A Tavor takes no new request to arm the CQ before this. */
		if (!memfree)
			tavor_ring(eq, DOORBELL_DISARM_CQ, cqn);
		linof_mlx_cq_completed(eq->card, cqn);
	} else {
		linof_mlx_event(eq->card, eqe);
	}
}

/* The write comes after those that gave the entries back. */
static __always_inline void eq_report(struct linof_mlx_eq *eq, bool memfree)
{
	if (memfree)
		writel(swab32(eq->consumed), eq->doorbell);
	else
		tavor_ring(eq, DOORBELL_CONSUMED, eq->consumed & (eq->entries - 1));
}

bool mthca_eq_has_event(const struct linof_mlx_eq *eq, u32 index)
{
	return !(READ_ONCE(linof_mlx_eq_entry(eq, index)->owner) & EQE_CARD_OWNS);
}

static __always_inline bool eq_drain(struct linof_mlx_eq *eq, bool memfree)
{
	u32 count = 0;

	while (mthca_eq_has_event(eq, eq->consumed)) {
		struct linof_mlx_eqe *eqe = linof_mlx_eq_entry(eq, eq->consumed);

		dma_rmb();
		eq_handle(eq, eqe, memfree);
		WRITE_ONCE(eqe->owner, EQE_CARD_OWNS);
		eq->consumed++;
		if (!(++count % LINOF_MLX_EQ_SLACK))
			eq_report(eq, memfree);
	}
	if (count % LINOF_MLX_EQ_SLACK)
		eq_report(eq, memfree);
	return count;
}

bool mthca_tavor_eq_poll(struct linof_mlx_eq *eq)
{
	bool found = eq_drain(eq, false);

	tavor_ring(eq, DOORBELL_ARM, 0);
	return found;
}

bool mthca_memfree_eq_poll(struct linof_mlx_eq *eq)
{
	bool found = eq_drain(eq, true);

	writel(swab32(BIT(eq->number)), card_to_mthca(eq->card)->eq_arm + MEMFREE_LOW_WORD);
	return found;
}

void mthca_tavor_intx_taken(struct linof_mlx *card)
{
	u32 causes = readl(card->registers + TAVOR_CAUSES);

	if (causes)
		writel(causes, card->registers + TAVOR_CLEAR_CAUSES);
}

int mthca_tavor_events_open(struct linof_mlx *card)
{
	return linof_mlx_eqs_open(card, BIT(EVENT_CARD_FAILED), mthca_msi_x);
}

int mthca_memfree_events_open(struct linof_mlx *card)
{
	struct mthca_dev *dev = card_to_mthca(card);

	dev->eq_arm = linof_mlx_map(card, &dev->firmware.eq_arm, MEMFREE_REGISTER);
	dev->eq_indices = linof_mlx_map(card, &dev->firmware.eq_indices,
					card->profile.tables[LINOF_MLX_EQC].entries *
					MEMFREE_REGISTER);
	if (!dev->eq_arm || !dev->eq_indices)
		return -ENOMEM;
	return linof_mlx_eqs_open(card, BIT(EVENT_CARD_FAILED), mthca_msi_x);
}
