/* SPDX-License-Identifier: GPL-2.0 */
/* Older kernels declare hex2bin() with much else. */
#include <linux/kernel.h>
