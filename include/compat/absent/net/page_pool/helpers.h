/* SPDX-License-Identifier: GPL-2.0 */
/* Older kernels have one header for the whole page pool. */
#include <net/page_pool.h>
