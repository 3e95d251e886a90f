/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A mem-free card's doorbell records. Each UAR has an array of them in context
 * space, and a queue's context names its records by their indices there.
 */
#ifndef MTHCA_RECORD_H
#define MTHCA_RECORD_H

#include <linux/idr.h>
#include <linux/mutex.h>

#include "firmware.h"

struct mthca_dev;

#define MTHCA_RECORD_PAGES	(MTHCA_UARC_SIZE >> LINOF_MLX_PAGE_SHIFT)

enum mthca_record_type {
	MTHCA_RECORD_CQ_INDEX = 1,
	MTHCA_RECORD_CQ_ARM,
	MTHCA_RECORD_SQ,
	MTHCA_RECORD_RQ,
	MTHCA_RECORD_SRQ,
};

/* @cpu[0] is the owner's to write. @cpu[1] starts as the queue's number and the type. */
struct mthca_record {
	__be32 *cpu;
	u32 index;
};

/* The records of one UAR. A page stays mapped until they are closed. */
struct mthca_records {
	u32 uar;
	struct mutex mutex;	/* below */
	struct mthca_record_page {
		void *cpu;		/* the kernel's */
		struct ib_umem *umem;	/* a process's */
		u64 address;		/* likewise */
		dma_addr_t dma;
	} pages[MTHCA_RECORD_PAGES];
	struct ida ends[2];	/* the kernel's records, counted from each end of the array */
	u32 end_pages[2];
};

/* On a Tavor these do nothing, and succeed; a record then has no @cpu, and the index 0. */
void mthca_records_open(struct mthca_records *records, u32 uar);
void mthca_records_close(struct mthca_dev *dev, struct mthca_records *records);

/* Has the card see the process's page at @address, which holds its record @index. */
int mthca_records_pin(struct mthca_dev *dev, struct mthca_records *records, u32 index, u64 address);

/* For a queue of the kernel's. Freeing a zeroed record does nothing. */
int mthca_record_alloc(struct mthca_dev *dev, struct mthca_record *record,
		       enum mthca_record_type type, u32 queue);
void mthca_record_free(struct mthca_dev *dev, struct mthca_record *record);

#endif
