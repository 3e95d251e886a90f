/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_LINUX_UIO_H
#define LINOF_COMPAT_LINUX_UIO_H

#include_next <linux/uio.h>

#ifndef KERNEL_HAS_COPY_TO_ITER_FULL
static inline bool copy_to_iter_full(const void *from, size_t bytes, struct iov_iter *to)
{
	size_t missing = bytes - copy_to_iter(from, bytes, to);

	if (missing)
		iov_iter_revert(to, bytes - missing);
	return !missing;
}
#endif

#endif
