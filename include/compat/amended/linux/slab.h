/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_LINUX_SLAB_H
#define LINOF_COMPAT_LINUX_SLAB_H

#include_next <linux/slab.h>

#ifndef KERNEL_HAS_FREE_KVFREE
DEFINE_FREE(kvfree, void *, kvfree(_T))
#endif

#endif
