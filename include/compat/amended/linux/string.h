/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_LINUX_STRING_H
#define LINOF_COMPAT_LINUX_STRING_H

#include_next <linux/string.h>

/* Where it is no macro, it must be given the size. */
#ifndef strscpy
#define compat_strscpy(to, from, size, ...)	((strscpy)(to, from, size))
#define strscpy(to, ...)	compat_strscpy(to, __VA_ARGS__, sizeof(to) + __must_be_array(to))
#endif

#endif
