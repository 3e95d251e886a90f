/* SPDX-License-Identifier: GPL-2.0 */
/* A PCI Express function, served to one QEMU at a time over vfio-user. */
#ifndef IBEMU_PCI_H
#define IBEMU_PCI_H

#include "core/loop.h"
#include "core/node.h"

#define PCI_BARS 6
/* If a card has this BAR, it is plain memory, which the guest maps and the card reaches by DMA. */
#define PCI_MEMORY_BAR 4
#define PCI_CONFIG_SIZE 4096
#define PCI_MAX_VECTORS 256

struct pci_device;

/* Every BAR is 64-bit memory, and so takes the next slot too. */
struct pci_bar {
	u64 size;
	bool prefetchable;
};

struct pci_identity {
	u16 vendor;
	u16 device;
	u8 revision;
	u32 class;
	struct pci_bar bars[PCI_BARS];
	u16 vectors;
	u32 msix_table;		/* both are offsets in BAR 0 */
	u32 msix_pending;
	bool pci_x;		/* instead of Express */
};

/* Accesses lie within their BAR. Data is in the order of the bus. */
struct pci_ops {
	/* @data arrives zeroed. */
	void (*read)(struct pci_device *pci, unsigned int bar, u64 offset, u8 *data, u32 size);
	void (*write)(struct pci_device *pci, unsigned int bar, u64 offset, const u8 *data,
		      u32 size);
	/* The machine was reset or has gone. It must not touch guest memory. */
	void (*reset)(struct pci_device *pci);
};

/*
 * The bus, laid out in this process: what QEMU maps at bus address A is at
 * @bytes + A. So the pages that an IOMMU strings together are contiguous here.
 */
struct pci_bus {
	u8 *bytes;
	u8 *access;		/* by page: PROT_READ and PROT_WRITE */
};

struct pci_vector {
	int fd;
	bool pending;		/* raised while it had no descriptor */
};

/* INTx. It masks itself on firing, until the guest has served it. */
struct pci_pin {
	int fd;
	struct watch unmask;
	bool asserted;
	bool masked;
};

struct vfio_connection;

struct pci_device {
	struct node *node;
	const struct pci_identity *identity;
	const struct pci_ops *ops;

	u8 config[PCI_CONFIG_SIZE];
	u8 config_writable[PCI_CONFIG_SIZE];
	struct pci_bus bus;
	/* While either holds, reads give all ones and writes are lost. */
	struct timer resetting;
	bool vanished;
	struct pci_vector vectors[PCI_MAX_VECTORS];
	struct pci_pin pin;
	u64 *interrupts;
	int memory_fd;
	u8 *memory;		/* behind PCI_MEMORY_BAR, or NULL */

	struct watch listener;
	struct vfio_connection *connection;
};

/* For card models. */

/* Returns 0 or a negative errno. pci_start() follows, once @node exists. */
int pci_listen(struct pci_device *pci, const struct pci_identity *identity,
	       const char *socket_path);
void pci_start(struct pci_device *pci, struct node *node, const struct pci_ops *ops);

/*
 * Where @length bytes of guest memory are in this process, until the next turn
 * of the loop. If the card cannot reach them, both return NULL, and pci_dma()
 * reports a violation.
 */
void *pci_dma_try(struct pci_device *pci, u64 address, u64 length, bool writing);
void *pci_dma(struct pci_device *pci, u64 address, u64 length, bool writing);

u64 pci_bar_address(const struct pci_device *pci, unsigned int bar);
bool pci_msix_enabled(const struct pci_device *pci);
void pci_raise_vector(struct pci_device *pci, unsigned int vector);
void pci_set_pin(struct pci_device *pci, bool asserted);
/* A chip that resets itself loses its command register, pending interrupts and memory. */
void pci_chip_reset(struct pci_device *pci);
void pci_memory_clear(struct pci_device *pci);
/* The card loses its power and leaves the bus. A new connection of QEMU brings it back. */
void pci_vanish(struct pci_device *pci);

/* Between the files of this folder. */

void pci_config_reset(struct pci_device *pci);
void pci_config_write(struct pci_device *pci, u32 offset, const u8 *data, u32 size);
bool pci_is_bus_master(const struct pci_device *pci);

int pci_memory_create(struct pci_device *pci);

int pci_add_window(struct pci_device *pci, u64 address, u64 size, int fd, u64 offset,
		   bool writable);
void pci_remove_windows(struct pci_device *pci, u64 address, u64 size);

void pci_interrupts_init(struct pci_device *pci);
void pci_interrupts_forget(struct pci_device *pci);
/* These take over @fd, which may be -1. */
void pci_set_vector_fd(struct pci_device *pci, unsigned int vector, int fd);
void pci_set_pin_fd(struct pci_device *pci, int fd);
void pci_set_unmask_fd(struct pci_device *pci, int fd);
void pci_mask_pin(struct pci_device *pci, bool masked);

#endif
