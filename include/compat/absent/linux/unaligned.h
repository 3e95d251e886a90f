/* SPDX-License-Identifier: GPL-2.0 */
/* Older kernels have one for each architecture. */
#include <asm/unaligned.h>
