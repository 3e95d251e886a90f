/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_LINUX_NETLINK_H
#define LINOF_COMPAT_LINUX_NETLINK_H

#include_next <linux/netlink.h>

/* Here an answer only points to its text. Two refusals at once can mix their texts, no more. */
#ifndef NL_SET_ERR_MSG_FMT_MOD
#define NL_SET_ERR_MSG_FMT_MOD(extack, format, ...) do {				\
	struct netlink_ext_ack *answer = (extack);					\
	static char text[128];								\
											\
	snprintf(text, sizeof(text) - 1, KBUILD_MODNAME ": " format, ##__VA_ARGS__);	\
	if (answer)									\
		answer->_msg = text;							\
} while (0)
#endif

#endif
