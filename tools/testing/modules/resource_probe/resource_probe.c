// SPDX-License-Identifier: GPL-2.0
/*
 * Makes and destroys the kernel's verbs objects on mlx4_0 or mthca0, so that a
 * test can have each step fail. Write "each" or "many" to the parameter "run";
 * the write returns the first error.
 */
#include <linof/fmr.h>
#include <linux/module.h>

#include "../card.h"

/* More than one chunk of any context table holds. */
#define MANY_QPS	1100
#define MULTICAST_LID	0xc001

struct objects {
	struct ib_device *device;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_srq *srq;
	struct ib_mr *mr;
	struct linof_phys_fmr *fmr;
	unsigned int qp_count;
	struct ib_qp *qps[MANY_QPS];
};

#define MAKE(member, call) PTR_ERR_OR_ZERO((member) = (call))

static int make_qp(struct objects *all, enum ib_qp_type type, struct ib_srq *srq)
{
	struct ib_qp_init_attr attr = {
		.send_cq = all->cq, .recv_cq = all->cq, .srq = srq, .qp_type = type,
		.cap = { .max_send_wr = 4, .max_recv_wr = srq ? 0 : 4, .max_send_sge = 1,
			 .max_recv_sge = !srq },
	};
	struct ib_qp *qp = ib_create_qp(all->pd, &attr);

	if (!IS_ERR(qp))
		all->qps[all->qp_count++] = qp;
	return PTR_ERR_OR_ZERO(qp);
}

static int start_connection(struct ib_qp *qp)
{
	static const int masks[] = {
		IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN | IB_QP_MIN_RNR_TIMER |
			IB_QP_MAX_DEST_RD_ATOMIC,
		IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
			IB_QP_MAX_QP_RD_ATOMIC,
	};
	struct ib_qp_attr attr = {
		.port_num = 1, .path_mtu = IB_MTU_1024, .dest_qp_num = qp->qp_num,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1, .ib.dlid = 1 },
	};
	int err = 0;

	for (int i = 0; !err && i < ARRAY_SIZE(masks); i++) {
		attr.qp_state = IB_QPS_INIT + i;
		err = ib_modify_qp(qp, &attr, IB_QP_STATE | masks[i]);
	}
	attr.qp_state = IB_QPS_ERR;
	return err ?: ib_modify_qp(qp, &attr, IB_QP_STATE);
}

static int join_and_leave(struct ib_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT, .port_num = 1 };
	union ib_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };

	return ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY) ?:
	       ib_attach_mcast(qp, &group, MULTICAST_LID) ?:
	       ib_detach_mcast(qp, &group, MULTICAST_LID);
}

static int make_regions(struct objects *all)
{
	struct linof_fmr_provider *provider = linof_fmr_provider(all->device);
	int err = provider ? MAKE(all->fmr, linof_alloc_fmr(provider, all->pd, 16)) : 0;

	if (err || !all->device->ops.alloc_mr)
		return err;
	return MAKE(all->mr, ib_alloc_mr(all->pd, IB_MR_TYPE_MEM_REG, 16));
}

static int make_each(struct objects *all)
{
	struct ib_srq_init_attr srq = { .attr = { .max_wr = 7, .max_sge = 1 } };

	return ib_resize_cq(all->cq, 255) ?: MAKE(all->srq, ib_create_srq(all->pd, &srq)) ?:
	       make_qp(all, IB_QPT_RC, all->srq) ?: start_connection(all->qps[0]) ?:
	       make_qp(all, IB_QPT_UD, NULL) ?: join_and_leave(all->qps[1]) ?: make_regions(all);
}

static int make_many(struct objects *all)
{
	int err = 0;

	while (!err && all->qp_count < MANY_QPS)
		err = make_qp(all, IB_QPT_RC, NULL);
	return err;
}

static void destroy(struct objects *all)
{
	if (!IS_ERR_OR_NULL(all->mr))
		ib_dereg_mr(all->mr);
	if (!IS_ERR_OR_NULL(all->fmr)) {
		linof_sync_fmrs(linof_fmr_provider(all->device));
		linof_dealloc_fmr(all->fmr);
	}
	while (all->qp_count--)
		ib_destroy_qp(all->qps[all->qp_count]);
	if (!IS_ERR_OR_NULL(all->srq))
		ib_destroy_srq(all->srq);
	if (!IS_ERR_OR_NULL(all->cq))
		ib_destroy_cq(all->cq);
	if (!IS_ERR_OR_NULL(all->pd))
		ib_dealloc_pd(all->pd);
}

static int run(const char *name, const struct kernel_param *parameter)
{
	const struct ib_cq_init_attr cq = { .cqe = 15 };
	/* Writes of parameters take turns. */
	static struct objects all;
	int err;

	memset(&all, 0, sizeof(all));
	all.device = get_card();
	if (!all.device)
		return -ENODEV;
	err = MAKE(all.pd, ib_alloc_pd(all.device, 0)) ?:
	      MAKE(all.cq, ib_create_cq(all.device, NULL, NULL, NULL, &cq)) ?:
	      (sysfs_streq(name, "many") ? make_many(&all) : make_each(&all));
	destroy(&all);
	ib_device_put(all.device);
	return err;
}

module_param_call(run, run, NULL, NULL, 0200);
MODULE_DESCRIPTION("Makes and destroys verbs objects, for tests");
MODULE_LICENSE("GPL");
