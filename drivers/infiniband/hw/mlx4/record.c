// SPDX-License-Identifier: GPL-2.0
/* Doorbell records, which a ConnectX reads at any DMA address. */
#include <linux/dmapool.h>

#include "mlx4.h"

int mlx4_record_alloc(struct mlx4_dev *dev, struct mlx4_record *record)
{
	record->umem = NULL;
	record->cpu = dma_pool_zalloc(dev->records, GFP_KERNEL, &record->dma);
	return record->cpu ? 0 : -ENOMEM;
}

int mlx4_record_pin(struct mlx4_dev *dev, struct mlx4_record *record, u64 address, size_t size)
{
	struct ib_umem *umem;

	/* Being aligned, it lies in one page. */
	if (!IS_ALIGNED(address, size))
		return -EINVAL;
	umem = ib_umem_get_va(&dev->card.adapter.ibdev, address, size, 0);
	if (IS_ERR(umem))
		return PTR_ERR(umem);

	*record = (struct mlx4_record) {
		.dma = sg_dma_address(umem->sgt_append.sgt.sgl) + ib_umem_offset(umem),
		.umem = umem,
	};
	return 0;
}

void mlx4_record_free(struct mlx4_dev *dev, struct mlx4_record *record)
{
	ib_umem_release(record->umem);
	if (record->cpu)
		dma_pool_free(dev->records, record->cpu, record->dma);
	*record = (struct mlx4_record) {};
}
