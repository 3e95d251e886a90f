/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_LINUX_PCI_H
#define LINOF_COMPAT_LINUX_PCI_H

#include_next <linux/pci.h>

#ifndef PCI_IRQ_INTX
#define PCI_IRQ_INTX	PCI_IRQ_LEGACY
#endif

#endif
