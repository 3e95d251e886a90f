/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every source file gets this before its own lines, so it includes nothing. What belongs to one
 * of the kernel's headers is in amended/ or absent/, under that header's name.
 */
#ifndef LINOF_COMPAT_H
#define LINOF_COMPAT_H

/*
 * For a callback whose type differs between kernels. The function has the newest type.
 * COMPAT_ADAPT() follows it, and COMPAT_OP() is its line in the table of operations.
 */
#define COMPAT_ADAPT(op, fn)	compat_adapt_##op(fn) struct compat_takes_the_semicolon
#define COMPAT_OP(op, fn)	compat_op_##op(fn)

/* For a class or a SCSI host template, to which older kernels write. */
#if defined(KERNEL_HAS_CONST_CLASS) && defined(KERNEL_HAS_CONST_SCSI_TEMPLATE)
#define COMPAT_CONST		const
#else
#define COMPAT_CONST
#endif

struct attribute_group;
struct ib_device;

/* ib_core exports these, but declares them only in a private header. */
int ib_port_register_client_groups(struct ib_device *device, unsigned int port,
				   const struct attribute_group **groups);
void ib_port_unregister_client_groups(struct ib_device *device, unsigned int port,
				      const struct attribute_group **groups);

#endif
