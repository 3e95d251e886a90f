// SPDX-License-Identifier: GPL-2.0
/* MSI-X and INTx, through eventfds. QEMU keeps the MSI-X table and its masks. */
#include <sys/eventfd.h>
#include <unistd.h>

#include "pci/pci.h"

static void fire(struct pci_device *pci, int fd)
{
	++*pci->interrupts;
	eventfd_write(fd, 1);
}

static void replace_fd(int *slot, int fd)
{
	if (*slot >= 0)
		close(*slot);
	*slot = fd;
}

static bool is_lost(struct pci_device *pci)
{
	if (!chance_strikes(&pci->node->faults.lost_interrupt))
		return false;
	++*node_counter(pci->node, "fault_lost_interrupts");
	return true;
}

void pci_raise_vector(struct pci_device *pci, unsigned int vector)
{
	struct pci_vector *entry = &pci->vectors[vector];

	if (pci->node->faults.loses_msix || is_lost(pci))
		return;
	entry->pending = entry->fd < 0;
	if (!entry->pending)
		fire(pci, entry->fd);
}

void pci_set_vector_fd(struct pci_device *pci, unsigned int vector, int fd)
{
	replace_fd(&pci->vectors[vector].fd, fd);
	if (pci->vectors[vector].pending)
		pci_raise_vector(pci, vector);
}

static void update_pin(struct pci_device *pci)
{
	struct pci_pin *pin = &pci->pin;

	if (!pin->asserted || pin->masked || pin->fd < 0)
		return;
	pin->masked = true;
	fire(pci, pin->fd);
}

void pci_set_pin(struct pci_device *pci, bool asserted)
{
	if (asserted && is_lost(pci))
		return;
	pci->pin.asserted = asserted;
	update_pin(pci);
}

void pci_mask_pin(struct pci_device *pci, bool masked)
{
	pci->pin.masked = masked;
	update_pin(pci);
}

void pci_set_pin_fd(struct pci_device *pci, int fd)
{
	replace_fd(&pci->pin.fd, fd);
	pci_mask_pin(pci, false);
}

static void unmask_requested(struct watch *watch)
{
	eventfd_t count;

	eventfd_read(watch->fd, &count);
	pci_mask_pin(container_of(watch, struct pci_device, pin.unmask), false);
}

void pci_set_unmask_fd(struct pci_device *pci, int fd)
{
	struct watch *watch = &pci->pin.unmask;

	if (watch->fd >= 0)
		watch_stop(watch);
	replace_fd(&watch->fd, fd);
	if (fd >= 0)
		watch_start(watch);
}

void pci_interrupts_forget(struct pci_device *pci)
{
	pci->pin.asserted = false;
	for (unsigned int i = 0; i < PCI_MAX_VECTORS; i++)
		pci->vectors[i].pending = false;
}

void pci_interrupts_init(struct pci_device *pci)
{
	pci->interrupts = node_counter(pci->node, "interrupts");
	pci->pin.fd = -1;
	pci->pin.unmask.fd = -1;
	pci->pin.unmask.ready = unmask_requested;
	for (unsigned int i = 0; i < PCI_MAX_VECTORS; i++)
		pci->vectors[i].fd = -1;
}
