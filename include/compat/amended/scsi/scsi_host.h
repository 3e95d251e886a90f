/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_SCSI_SCSI_HOST_H
#define LINOF_COMPAT_SCSI_SCSI_HOST_H

#include_next <scsi/scsi_host.h>

#ifdef KERNEL_HAS_SCSI_QC_STATUS
#define compat_adapt_queuecommand(...)
#define compat_op_queuecommand(fn)	.queuecommand = fn
#else
enum scsi_qc_status { COMPAT_SCSI_QUEUED };

#define compat_adapt_queuecommand(fn)					\
static int fn##_compat(struct Scsi_Host *host, struct scsi_cmnd *cmd)	\
{									\
	return fn(host, cmd);						\
}
#define compat_op_queuecommand(fn)	.queuecommand = fn##_compat
#endif

#ifdef KERNEL_HAS_SDEV_CONFIGURE
#define compat_adapt_sdev_configure(...)
#define compat_op_sdev_configure(fn)	.sdev_configure = fn
#else
#define sdev_init			slave_alloc
#define sdev_destroy			slave_destroy

/* The function gets no limits to change. */
#define compat_adapt_sdev_configure(fn)			\
static int fn##_compat(struct scsi_device *device)	\
{							\
	return fn(device, NULL);			\
}
#define compat_op_sdev_configure(fn)	.slave_configure = fn##_compat
#endif

#endif
