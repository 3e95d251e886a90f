// SPDX-License-Identifier: GPL-2.0
/* What a card reaches by bus address: its own memory, and the windows that QEMU opens. */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pci/pci.h"

#define BUS_SIZE (1ULL << 40)
#define BUS_PAGE 4096U
#define UNBACKED (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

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

static bool is_on_bus(u64 address, u64 size)
{
	return address < BUS_SIZE && size <= BUS_SIZE - address;
}

static int reserve_bus(struct pci_bus *bus)
{
	u8 *all = mmap(NULL, BUS_SIZE + BUS_SIZE / BUS_PAGE, PROT_NONE, UNBACKED, -1, 0);

	if (all == MAP_FAILED ||
	    mprotect(all + BUS_SIZE, BUS_SIZE / BUS_PAGE, PROT_READ | PROT_WRITE))
		return -errno;
	*bus = (struct pci_bus){ .bytes = all, .access = all + BUS_SIZE };
	return 0;
}

int pci_add_window(struct pci_device *pci, u64 address, u64 size, int fd, u64 offset,
		   bool writable)
{
	int protection = writable ? PROT_READ | PROT_WRITE : PROT_READ;
	struct pci_bus *bus = &pci->bus;
	int error = bus->bytes ? 0 : reserve_bus(bus);

	if (error || !is_on_bus(address, size))
		return error ?: -EINVAL;
	if (mmap(bus->bytes + address, size, protection, MAP_SHARED | MAP_FIXED, fd,
		 (off_t)offset) == MAP_FAILED)
		return -errno;
	memset(bus->access + address / BUS_PAGE, protection, howmany(size, BUS_PAGE));
	return 0;
}

void pci_remove_windows(struct pci_device *pci, u64 address, u64 size)
{
	struct pci_bus *bus = &pci->bus;

	if (!bus->bytes || address >= BUS_SIZE)
		return;
	if (!address && size >= BUS_SIZE) {
		munmap(bus->bytes, BUS_SIZE + BUS_SIZE / BUS_PAGE);
		*bus = (struct pci_bus){};
		return;
	}
	size = MIN(size, BUS_SIZE - address);
	memset(bus->access + address / BUS_PAGE, 0, howmany(size, BUS_PAGE));
	/* The card has lost its access already, so a failure only keeps the memory for longer. */
	if (mmap(bus->bytes + address, size, PROT_NONE, UNBACKED | MAP_FIXED, -1, 0) == MAP_FAILED)
		perror("ibemu: cannot let go of a guest's memory");
}

static void *host_memory(const struct pci_bus *bus, u64 address, u64 length, bool writing)
{
	u64 end = address + MAX(length, 1);

	if (!bus->bytes || !is_on_bus(address, length))
		return NULL;
	for (u64 page = address / BUS_PAGE; page < howmany(end, BUS_PAGE); page++)
		if (!(bus->access[page] & (writing ? PROT_WRITE : PROT_READ)))
			return NULL;
	return bus->bytes + address;
}

void *pci_dma_try(struct pci_device *pci, u64 address, u64 length, bool writing)
{
	if (pci->memory) {
		u64 offset = address - pci_bar_address(pci, PCI_MEMORY_BAR);

		if (offset < memory_size(pci))
			return length <= memory_size(pci) - offset ? pci->memory + offset : NULL;
	}
	return pci_is_bus_master(pci) ? host_memory(&pci->bus, address, length, writing) : NULL;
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
