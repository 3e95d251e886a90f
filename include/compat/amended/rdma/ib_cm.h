/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_RDMA_IB_CM_H
#define LINOF_COMPAT_RDMA_IB_CM_H

#include_next <rdma/ib_cm.h>

/* ib_cm has both ways to ask for time, and exports the one that the kernel's own does. */
#ifdef KERNEL_HAS_IB_PREPARE_CM_MRA
#define IB_CM_MRA_FLAG_DELAY	0x80
int ib_send_cm_mra(struct ib_cm_id *cm_id, u8 service_timeout, const void *private_data,
		   u8 private_data_len);
#define COMPAT_EXPORT_PREPARE_MRA	EXPORT_SYMBOL
#define COMPAT_EXPORT_SEND_MRA(...)	struct compat_takes_the_semicolon
#else
int ib_prepare_cm_mra(struct ib_cm_id *cm_id);
#define COMPAT_EXPORT_PREPARE_MRA(...)	struct compat_takes_the_semicolon
#define COMPAT_EXPORT_SEND_MRA		EXPORT_SYMBOL
#endif

#endif
