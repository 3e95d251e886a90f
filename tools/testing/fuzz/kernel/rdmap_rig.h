/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One connected QP of a process, without the socket. Memory that nobody may reach is poisoned,
 * so the sanitizer reports a read of it as well as a write.
 */
#ifndef FUZZ_RDMAP_RIG_H
#define FUZZ_RDMAP_RIG_H

#include <rdma/uverbs_ioctl.h>

#include "fuzz.h"
#include "net/rdmap/region.h"
#include "net/rdmap/stream.h"

#define QUEUE_DEPTH	7
#define SGES		2
#define PAGE_LEN	256
#define PAGES		3
/* A region starts and ends inside a page. */
#define MARGIN		24
#define REGION_LEN	(PAGES * PAGE_LEN - 2 * MARGIN)
#define IOVA		0x1000
#define FILLING		0x5a

enum area { OPEN, READ_ONLY, LOCAL, PRIVATE, FOREIGN, UNREGISTERED, AREAS };

/* The shim's keys are zero, and indices count from one. */
#define STAG(area)	(((area) + 1) << 8)

struct rig {
	struct rdmap_device dev;
	struct ib_ucontext context;
	struct rdmap_pd pd, other_pd;
	struct rdmap_cq cq;
	struct rdmap_srq srq;
	struct rdmap_qp qp;
	struct rdmap_region *regions[AREAS];
	struct rdmap_stream *stream;
};

static void set_reachable(struct rdmap_region *region, bool reachable)
{
	for (int i = 0; i < PAGES; i++) {
		u32 from = i ? 0 : MARGIN, to = i < PAGES - 1 ? PAGE_LEN : PAGE_LEN - MARGIN;

		__asan_poison_memory_region(region->mapped[i], PAGE_LEN);
		if (reachable)
			__asan_unpoison_memory_region(region->mapped[i] + from, to - from);
	}
}

static void add_region(struct rig *rig, enum area area, int access)
{
	const struct ib_qp registrar = { .pd = area == FOREIGN ? &rig->other_pd.ibpd : &rig->pd.ibpd };
	struct ib_mr *mr = rdmap_alloc_mr(registrar.pd, IB_MR_TYPE_MEM_REG, PAGES);
	struct rdmap_region *region = container_of(mr, struct rdmap_region, ibmr);

	CHECK(mr->rkey == STAG(area));
	for (int i = 0; i < PAGES; i++)
		region->mapped[region->mapped_count++] = memset(malloc(PAGE_LEN), FILLING, PAGE_LEN);
	region->mapped_skip = MARGIN;
	mr->page_size = PAGE_LEN;
	mr->iova = IOVA;
	mr->length = REGION_LEN;
	if (area != UNREGISTERED)
		CHECK(!rdmap_region_register(&registrar, mr->rkey, access));
	set_reachable(region, area < PRIVATE);
	rig->regions[area] = region;
}

static void add_regions(struct rig *rig)
{
	const int all = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE |
			IB_ACCESS_REMOTE_ATOMIC;

	add_region(rig, OPEN, all);
	add_region(rig, READ_ONLY, IB_ACCESS_REMOTE_READ);
	add_region(rig, LOCAL, IB_ACCESS_LOCAL_WRITE);
	add_region(rig, PRIVATE, IB_ACCESS_LOCAL_WRITE);
	add_region(rig, FOREIGN, all);
	add_region(rig, UNREGISTERED, all);
}

static void add_queues(struct rig *rig, bool shared)
{
	u64 response[8];
	struct uverbs_attr_bundle attrs = {
		.driver_udata = { .outbuf = (__force void __user *)response, .outlen = 64 },
		.context = &rig->context,
	};
	struct ib_qp_init_attr init = { .cap = { QUEUE_DEPTH, QUEUE_DEPTH, SGES, SGES } };
	struct ib_srq_init_attr srq_init = { .attr = { QUEUE_DEPTH, SGES, .srq_limit = 2 } };
	const struct ib_cq_init_attr cq_attr = { .cqe = 2 * QUEUE_DEPTH + 1 };
	struct ib_udata *udata = &attrs.driver_udata;
	struct mminfo where;

	CHECK(!rdmap_create_cq(&rig->cq.ibcq, &cq_attr, &attrs));
	CHECK(!rdmap_sq_create(&rig->qp.sq, &init, udata, &where));
	if (!shared) {
		CHECK(!rdmap_rq_create(&rig->qp.rq, &init.cap.max_recv_wr, SGES, udata, &where));
		return;
	}
	rig->qp.ibqp.srq = &rig->srq.ibsrq;
	CHECK(!rdmap_create_srq(&rig->srq.ibsrq, &srq_init, udata));
	CHECK(!rdmap_modify_srq(&rig->srq.ibsrq, &srq_init.attr, IB_SRQ_LIMIT, udata));
}

static void open_rig(struct rig *rig, const struct mpa_terms *terms, bool shared)
{
	struct ib_device *ibdev = &rig->dev.rnic.ibdev;

	memset(rig, 0, sizeof(*rig));
	ibdev->ops.mmap_free = rdmap_mmap_free;
	rig->context.device = ibdev;
	rig->pd.ibpd.device = ibdev;
	rig->other_pd.ibpd.device = ibdev;
	rig->cq.ibcq.device = ibdev;
	rig->srq.ibsrq.pd = &rig->pd.ibpd;
	rig->qp.ibqp.device = ibdev;
	rig->qp.ibqp.pd = &rig->pd.ibpd;
	rig->qp.ibqp.send_cq = &rig->cq.ibcq;
	rig->qp.ibqp.recv_cq = &rig->cq.ibcq;
	add_regions(rig);
	add_queues(rig, shared);
	rig->stream = rdmap_stream_create(&rig->qp, terms, false);
}

/* The stream has ended. */
static void close_rig(struct rig *rig)
{
	rdmap_sq_destroy(&rig->qp.sq);
	rdmap_ring_destroy(&rig->qp.rq.ring);
	rdmap_destroy_srq(&rig->srq.ibsrq, NULL);
	rdmap_destroy_cq(&rig->cq.ibcq, NULL);
	for (int area = 0; area < AREAS; area++) {
		for (int i = 0; i < PAGES; i++) {
			u8 *page = rig->regions[area]->mapped[i];

			__asan_unpoison_memory_region(page, PAGE_LEN);
			if (area == READ_ONLY || area >= FOREIGN)
				CHECK(*page == FILLING && !memcmp(page, page + 1, PAGE_LEN - 1));
			free(page);
		}
		rdmap_dereg_mr(&rig->regions[area]->ibmr, NULL);
	}
}

#endif
