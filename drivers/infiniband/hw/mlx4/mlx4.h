/* SPDX-License-Identifier: GPL-2.0 */
/* A ConnectX with InfiniBand ports. */
#ifndef MLX4_H
#define MLX4_H

#include <linof/mlx.h>

#include "firmware.h"
#include "verbs/verbs.h"

/**
 * struct mlx4_dev - a card
 * @card: What it has in common with InfiniHost; card.adapter.ibdev is its ib_device.
 * @caps: What it can do beyond card.caps.
 * @cqe_size: 32 or 64 bytes.
 */
struct mlx4_dev {
	struct linof_mlx card;
	struct mlx4_caps caps;
	u32 cqe_size;

	/* private: */
	struct dma_pool *records;
	void __iomem *eq_doorbells;
};

static inline struct mlx4_dev *to_mlx4(struct ib_device *ibdev)
{
	return container_of(ibdev, struct mlx4_dev, card.adapter.ibdev);
}

static inline struct mlx4_dev *card_to_mlx4(struct linof_mlx *card)
{
	return container_of(card, struct mlx4_dev, card);
}

/* Only if caps.has_blueflame. */
static inline unsigned long mlx4_blueflame_pfn(const struct mlx4_dev *dev, u32 uar)
{
	return linof_mlx_uar_pfn(&dev->card, dev->card.profile.uars + uar);
}

/* record.c */

/* A doorbell record: eight bytes that the card reads. @cpu is the kernel's, @umem a process's. */
struct mlx4_record {
	__be32 *cpu;
	dma_addr_t dma;
	struct ib_umem *umem;
};

int mlx4_record_alloc(struct mlx4_dev *dev, struct mlx4_record *record);
/* @size is 4 or 8, and @address must be aligned to it. */
int mlx4_record_pin(struct mlx4_dev *dev, struct mlx4_record *record, u64 address, size_t size);
/* Frees either kind, and does nothing to a zeroed one. */
void mlx4_record_free(struct mlx4_dev *dev, struct mlx4_record *record);

/* counters.c */

extern const struct ib_device_ops mlx4_counter_ops;

/* events.c */

int mlx4_eq_prepare(struct linof_mlx_eq *eq, __be32 *context);
bool mlx4_eq_has_event(const struct linof_mlx_eq *eq, u32 index);
bool mlx4_eq_poll(struct linof_mlx_eq *eq);
int mlx4_events_open(struct linof_mlx *card);

/* port.c */

int mlx4_set_node_desc(struct linof_adapter *adapter, const char *desc);
int mlx4_ports_query(struct linof_mlx *card);
int mlx4_ports_configure(struct linof_mlx *card);

/* start.c */

extern const struct linof_mlx_ops mlx4_card_ops;

#endif
