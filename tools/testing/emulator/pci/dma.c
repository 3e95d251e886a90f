// SPDX-License-Identifier: GPL-2.0
/* What a card reaches by bus address: its own memory, and the windows that QEMU opens. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pci/pci.h"

static u64 memory_size(const struct pci_device *pci)
{
	return pci->identity->bars[PCI_MEMORY_BAR].size;
}

int pci_memory_create(struct pci_device *pci)
{
	void *memory = MAP_FAILED;
	int fd, error;

	if (!memory_size(pci))
		return 0;
	fd = memfd_create("card", MFD_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (!ftruncate(fd, (off_t)memory_size(pci)))
		memory = mmap(NULL, memory_size(pci), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED) {
		error = -errno;
		close(fd);
		return error;
	}
	pci->memory_fd = fd;
	pci->memory = memory;
	return 0;
}

void pci_memory_clear(struct pci_device *pci)
{
	if (pci->memory)
		madvise(pci->memory, memory_size(pci), MADV_REMOVE);
}

int pci_add_window(struct pci_device *pci, u64 address, u64 size, int fd, u64 offset,
		   bool writable)
{
	int protection = writable ? PROT_READ | PROT_WRITE : PROT_READ;
	void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, (off_t)offset);
	struct dma_window *window;

	if (memory == MAP_FAILED)
		return -errno;
	window = allocate(sizeof(*window));
	window->address = address;
	window->size = size;
	window->memory = memory;
	window->writable = writable;
	LIST_INSERT_HEAD(&pci->windows, window, link);
	return 0;
}

/* Removes the windows that begin in the range. */
void pci_remove_windows(struct pci_device *pci, u64 address, u64 size)
{
	struct dma_window *next;

	for (struct dma_window *window = LIST_FIRST(&pci->windows); window; window = next) {
		next = LIST_NEXT(window, link);
		if (window->address - address >= size)
			continue;
		LIST_REMOVE(window, link);
		munmap(window->memory, window->size);
		free(window);
	}
}

void *pci_dma_try(struct pci_device *pci, u64 address, u64 length, bool writing)
{
	struct dma_window *window;

	if (pci->memory) {
		u64 offset = address - pci_bar_address(pci, PCI_MEMORY_BAR);

		if (offset < memory_size(pci))
			return length <= memory_size(pci) - offset ? pci->memory + offset : NULL;
	}
	if (!pci_is_bus_master(pci))
		return NULL;
	LIST_FOREACH(window, &pci->windows, link) {
		u64 offset = address - window->address;

		if (offset >= window->size)
			continue;
		if (length > window->size - offset || (writing && !window->writable))
			return NULL;
		return window->memory + offset;
	}
	return NULL;
}

void *pci_dma(struct pci_device *pci, u64 address, u64 length, bool writing)
{
	void *memory = pci_dma_try(pci, address, length, writing);

	if (memory)
		return memory;
	violation(pci->node, pci_is_bus_master(pci) ? "dma-unmapped" : "dma-not-bus-master",
		  "the card cannot %s %" PRIu64 " bytes at bus address %#" PRIx64,
		  writing ? "write" : "read", length, address);
	return NULL;
}
