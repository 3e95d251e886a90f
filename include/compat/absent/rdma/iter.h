/* SPDX-License-Identifier: GPL-2.0 */
/* Early releases of 6.12 declare the block iterator with the umem. */
#include <rdma/ib_umem.h>
