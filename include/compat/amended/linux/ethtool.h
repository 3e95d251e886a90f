/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_LINUX_ETHTOOL_H
#define LINOF_COMPAT_LINUX_ETHTOOL_H

#include_next <linux/ethtool.h>

#ifndef KERNEL_HAS_ETHTOOL_PUTS
#define ethtool_puts(names, name)	ethtool_sprintf(names, "%.*s", ETH_GSTRING_LEN, name)
#endif

#endif
