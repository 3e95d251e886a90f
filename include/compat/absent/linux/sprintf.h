/* SPDX-License-Identifier: GPL-2.0 */
/* Older kernels declare snprintf() with much else. */
#include <linux/kernel.h>
