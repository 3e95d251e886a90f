/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_LINUX_SKBUFF_H
#define LINOF_COMPAT_LINUX_SKBUFF_H

#include_next <linux/skbuff.h>

#ifndef KERNEL_HAS_SKB_FRAGS_READABLE
#define skb_frags_readable(...)	true
#endif

#endif
