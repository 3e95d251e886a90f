// SPDX-License-Identifier: GPL-2.0
/*
 * Doorbell records. The card expects those of send queues and of CQs' arming to
 * fill the array from its start, and all others from its end.
 */
#include <linux/bitfield.h>
#include <linux/nospec.h>

#include "mthca.h"

#define RECORD_PAGE_SIZE	BIT(LINOF_MLX_PAGE_SHIFT)
#define RECORDS_PER_PAGE	(RECORD_PAGE_SIZE / sizeof(__be64))
#define RECORDS			(MTHCA_RECORD_PAGES * RECORDS_PER_PAGE)

#define LABEL_QUEUE		GENMASK(31, 8)
#define LABEL_TYPE		GENMASK(7, 5)

enum { FROM_START, FROM_END };

static u64 page_place(struct mthca_dev *dev, const struct mthca_records *records,
		      const struct mthca_record_page *page)
{
	return dev->card.profile.tables[LINOF_MLX_UARC].base + (u64)records->uar * MTHCA_UARC_SIZE +
	       (page - records->pages) * RECORD_PAGE_SIZE;
}

static void page_free(struct mthca_dev *dev, struct mthca_record_page *page)
{
	ib_umem_release(page->umem);
	if (page->cpu)
		dma_free_coherent(&dev->card.pdev->dev, RECORD_PAGE_SIZE, page->cpu, page->dma);
	*page = (struct mthca_record_page) {};
}

/* Frees the page if the card does not take it. */
static int page_map(struct mthca_dev *dev, struct mthca_records *records,
		    struct mthca_record_page *page)
{
	int err = linof_mlx_icm_map_page(&dev->card, page_place(dev, records, page), page->dma);

	if (err)
		page_free(dev, page);
	return err;
}

void mthca_records_open(struct mthca_records *records, u32 uar)
{
	memset(records, 0, sizeof(*records));
	records->uar = uar;
	mutex_init(&records->mutex);
	ida_init(&records->ends[FROM_START]);
	ida_init(&records->ends[FROM_END]);
}

void mthca_records_close(struct mthca_dev *dev, struct mthca_records *records)
{
	for (size_t i = 0; i < MTHCA_RECORD_PAGES; i++) {
		struct mthca_record_page *page = &records->pages[i];

		if (!page->cpu && !page->umem)
			continue;
		linof_mlx_icm_unmap(&dev->card, page_place(dev, records, page), 1);
		page_free(dev, page);
	}
	ida_destroy(&records->ends[FROM_START]);
	ida_destroy(&records->ends[FROM_END]);
}

static int page_pin(struct mthca_dev *dev, struct mthca_records *records,
		    struct mthca_record_page *page, u64 address)
{
	/* For writing, or the process's next store could go to a copy of the page. */
	struct ib_umem *umem = ib_umem_get_va(&dev->card.adapter.ibdev, address, RECORD_PAGE_SIZE,
					      IB_ACCESS_LOCAL_WRITE);

	if (IS_ERR(umem))
		return PTR_ERR(umem);
	page->umem = umem;
	page->address = address;
	page->dma = sg_dma_address(umem->sgt_append.sgt.sgl) + ib_umem_offset(umem);
	return page_map(dev, records, page);
}

int mthca_records_pin(struct mthca_dev *dev, struct mthca_records *records, u32 index, u64 address)
{
	struct mthca_record_page *page;

	if (!mthca_is_memfree(dev))
		return 0;
	if (index >= RECORDS || !IS_ALIGNED(address, RECORD_PAGE_SIZE))
		return -EINVAL;
	page = &records->pages[array_index_nospec(index / RECORDS_PER_PAGE, MTHCA_RECORD_PAGES)];

	guard(mutex)(&records->mutex);
	if (page->umem)
		return page->address == address ? 0 : -EINVAL;
	return page_pin(dev, records, page, address);
}

/* Turns a record's distance from an end into its index, and back. */
static u32 seen_from(int end, u32 position)
{
	return end == FROM_START ? position : RECORDS - 1 - position;
}

/* The lowest free distance is taken, so an end grows by one page at most. */
static int end_reach(struct mthca_dev *dev, struct mthca_records *records, int end, u32 distance)
{
	struct mthca_record_page *page;
	int err;

	lockdep_assert_held(&records->mutex);
	if (distance / RECORDS_PER_PAGE < records->end_pages[end])
		return 0;
	if (records->end_pages[FROM_START] + records->end_pages[FROM_END] == MTHCA_RECORD_PAGES)
		return -ENOMEM;

	page = &records->pages[seen_from(end, distance) / RECORDS_PER_PAGE];
	page->cpu = dma_alloc_coherent(&dev->card.pdev->dev, RECORD_PAGE_SIZE, &page->dma,
				       GFP_KERNEL);
	err = page->cpu ? page_map(dev, records, page) : -ENOMEM;
	if (!err)
		records->end_pages[end]++;
	return err;
}

int mthca_record_alloc(struct mthca_dev *dev, struct mthca_record *record,
		       enum mthca_record_type type, u32 queue)
{
	int end = type == MTHCA_RECORD_CQ_ARM || type == MTHCA_RECORD_SQ ? FROM_START : FROM_END;
	struct mthca_records *records = &dev->records;
	int distance, err;

	*record = (struct mthca_record) {};
	if (!mthca_is_memfree(dev))
		return 0;

	guard(mutex)(&records->mutex);
	distance = ida_alloc(&records->ends[end], GFP_KERNEL);
	if (distance < 0)
		return distance;
	err = end_reach(dev, records, end, distance);
	if (err) {
		ida_free(&records->ends[end], distance);
		return err;
	}
	record->index = seen_from(end, distance);
	record->cpu = records->pages[record->index / RECORDS_PER_PAGE].cpu +
		      record->index % RECORDS_PER_PAGE * sizeof(__be64);
	record->cpu[1] = be32_encode_bits(queue, LABEL_QUEUE) | be32_encode_bits(type, LABEL_TYPE);
	return 0;
}

void mthca_record_free(struct mthca_dev *dev, struct mthca_record *record)
{
	struct mthca_records *records = &dev->records;
	int end;

	if (!record->cpu)
		return;
	memset(record->cpu, 0, sizeof(__be64));

	guard(mutex)(&records->mutex);
	end = record->index / RECORDS_PER_PAGE < records->end_pages[FROM_START] ? FROM_START :
										  FROM_END;
	ida_free(&records->ends[end], seen_from(end, record->index));
	*record = (struct mthca_record) {};
}
