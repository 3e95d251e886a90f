/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_LINUX_NETDEVICE_H
#define LINOF_COMPAT_LINUX_NETDEVICE_H

#include_next <linux/netdevice.h>

#ifndef KERNEL_HAS_NETIF_GET_FLAGS
#define netif_get_flags	dev_get_flags
#endif

#endif
