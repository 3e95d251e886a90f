/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An InfiniHost. A Tavor, and a III Ex with its firmware, keeps its contexts in
 * its own memory. A mem-free card keeps them in the host's, has other queue
 * formats, and reads doorbell records.
 */
#ifndef MTHCA_H
#define MTHCA_H

#include <linof/mlx.h>
#include <linof/mlx_region.h>
#include <linux/io-64-nonatomic-lo-hi.h>

#include "firmware.h"
#include "record.h"
#include "verbs/verbs.h"

/**
 * struct mthca_dev - a card
 * @card: What it has in common with ConnectX; card.adapter.ibdev is its ib_device.
 * @caps: What it can do beyond card.caps.
 * @driver_pdn: A protection domain for the event queues and the kernel's CQs.
 * @port_rates: Each link's width times its speed, in units of 2.5 Gb/s. Use READ_ONCE().
 */
struct mthca_dev {
	struct linof_mlx card;
	struct mthca_caps caps;
	u32 driver_pdn;
	u8 port_rates[LINOF_MLX_MAX_PORTS];

	/* private: */
	struct mthca_firmware firmware;
	struct mthca_records records;
	spinlock_t doorbell_lock;	/* keeps the halves of a doorbell together */
	bool has_memory;		/* mem-free, yet with memory that had to be enabled */
	struct linof_mlx_region eq_regions[MTHCA_MOST_EQS];
	void __iomem *eq_arm;
	void __iomem *eq_indices;
};

static inline struct mthca_dev *to_mthca(struct ib_device *ibdev)
{
	return container_of(ibdev, struct mthca_dev, card.adapter.ibdev);
}

static inline struct mthca_dev *card_to_mthca(struct linof_mlx *card)
{
	return container_of(card, struct mthca_dev, card);
}

static inline bool mthca_is_memfree(const struct mthca_dev *dev)
{
	return dev->card.kind->quirks & MTHCA_MEMFREE;
}

/* Bit 23 of a region's number must then repeat bit 3. */
static inline bool mthca_has_paired_keys(const struct mthca_dev *dev)
{
	return dev->card.kind->quirks & MTHCA_PAIRED_KEYS;
}

/* Where a QP answers Reads and atomics, for its context. */
static inline u32 mthca_responder_address(const struct mthca_dev *dev, u32 qpn)
{
	const struct linof_mlx_table *table = &dev->card.profile.tables[LINOF_MLX_RDMARC];

	return table->base + (qpn & (table->entries - 1)) * table->entry_size;
}

/* Doorbells in a UAR */
#define MTHCA_SEND_DOORBELL	0x10
#define MTHCA_RECEIVE_DOORBELL	0x18
#define MTHCA_CQ_DOORBELL	0x20
#define MTHCA_EQ_DOORBELL	0x28

/* Rings a doorbell of the kernel's UAR, after all earlier writes to memory. Any context. */
static inline void mthca_ring(struct mthca_dev *dev, unsigned int doorbell, u32 first, u32 second)
{
	unsigned long flags = 0;

	if (!IS_ENABLED(CONFIG_64BIT))
		spin_lock_irqsave(&dev->doorbell_lock, flags);
	writeq(swab64((u64)first << 32 | second), dev->card.kernel_doorbells + doorbell);
	if (!IS_ENABLED(CONFIG_64BIT))
		spin_unlock_irqrestore(&dev->doorbell_lock, flags);
}

/* events.c */

int mthca_eq_prepare(struct linof_mlx_eq *eq, __be32 *context);
void mthca_eq_release(struct linof_mlx_eq *eq);
bool mthca_eq_has_event(const struct linof_mlx_eq *eq, u32 index);
bool mthca_tavor_eq_poll(struct linof_mlx_eq *eq);
bool mthca_memfree_eq_poll(struct linof_mlx_eq *eq);
void mthca_tavor_intx_taken(struct linof_mlx *card);
int mthca_tavor_events_open(struct linof_mlx *card);
int mthca_memfree_events_open(struct linof_mlx *card);

/* parameters.c */

extern struct mthca_wishes mthca_wishes;
extern int mthca_msi_x, mthca_tune_pci, mthca_stays_stopped;

void mthca_parameters_settle(void);

/* port.c */

/* The port's link comes up with its QP0. */
int mthca_port_open(struct mthca_dev *dev, u32 port);

int mthca_mad(struct linof_adapter *adapter, const struct linof_mad_call *call);
int mthca_special_qps_name(struct linof_mlx *card);
void mthca_special_qps_unname(struct linof_mlx *card);

/* start.c */

extern const struct linof_mlx_ops mthca_tavor_ops, mthca_memfree_ops;

#endif
