/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_RDMA_IB_UMEM_H
#define LINOF_COMPAT_RDMA_IB_UMEM_H

#include_next <rdma/ib_umem.h>

#ifndef KERNEL_HAS_IB_UMEM_GET_VA
#define ib_umem_get_va	ib_umem_get
#endif

#endif
