/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_RDMA_IB_VERBS_H
#define LINOF_COMPAT_RDMA_IB_VERBS_H

#include_next <rdma/ib_verbs.h>

#ifndef KERNEL_HAS_IB_FLUSH
#define IB_DEVICE_FLUSH_GLOBAL		0
#define IB_DEVICE_FLUSH_PERSISTENT	0
#define IB_ACCESS_FLUSH_GLOBAL		0
#define IB_ACCESS_FLUSH_PERSISTENT	0
#endif

#ifndef KERNEL_HAS_IB_SPEED_XDR
#define IB_SPEED_XDR			256
#endif

#ifndef KERNEL_HAS_IB_VIRT_DMA_TO_PTR
#define ib_virt_dma_to_ptr(address)	((void *)(uintptr_t)(address))
#endif

#ifndef KERNEL_HAS_IB_ALLOC_DEVICE_NET
#define _ib_alloc_device(size, ...)	((_ib_alloc_device)(size))
#endif

#ifdef KERNEL_HAS_CREATE_CQ_BUNDLE
#define compat_adapt_create_cq(...)
#define compat_op_create_cq(fn)		.create_cq = fn
#else
/* A process's udata always lies in its bundle, which <rdma/uverbs_ioctl.h> defines. */
#define compat_adapt_create_cq(fn)							\
static int fn##_compat(struct ib_cq *cq, const struct ib_cq_init_attr *attr,		\
		       struct ib_udata *udata)						\
{											\
	return fn(cq, attr,								\
		  udata ? container_of(udata, struct uverbs_attr_bundle, driver_udata) : NULL); \
}
#define compat_op_create_cq(fn)		.create_cq = fn##_compat
#endif

#ifdef KERNEL_HAS_RESIZE_USER_CQ
#define compat_adapt_resize_user_cq(...)
#define compat_op_resize_user_cq(fn)	.resize_user_cq = fn

/* For the tests of LinOF's drivers. Linux's own can no longer resize the kernel's CQs. */
#define ib_resize_cq(cq, entries)	((cq)->device->ops.resize_user_cq(cq, entries, NULL))
#else
#define compat_adapt_resize_user_cq(fn)						\
static int fn##_compat(struct ib_cq *cq, int entries, struct ib_udata *udata)	\
{										\
	return fn(cq, entries, udata);						\
}
#define compat_op_resize_user_cq(fn)	.resize_cq = fn##_compat
#endif

#ifdef KERNEL_HAS_IB_DMAH
#define compat_adapt_reg_user_mr(...)
#define compat_op_reg_user_mr(fn)	.reg_user_mr = fn
#else
struct ib_dmah;

#define compat_adapt_reg_user_mr(fn)							\
static struct ib_mr *fn##_compat(struct ib_pd *pd, u64 start, u64 length, u64 iova,	\
				 int access, struct ib_udata *udata)			\
{											\
	return fn(pd, start, length, iova, access, NULL, udata);			\
}
#define compat_op_reg_user_mr(fn)	.reg_user_mr = fn##_compat
#endif

#endif
