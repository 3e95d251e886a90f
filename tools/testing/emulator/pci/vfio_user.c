// SPDX-License-Identifier: GPL-2.0
/* The vfio-user requests, as QEMU's interop/vfio-user.html describes them. */
#include <errno.h>
#include <linux/vfio.h>

#include "pci/vfio_user.h"

enum {
	VERSION = 1,
	DMA_MAP = 2,
	DMA_UNMAP = 3,
	DEVICE_INFO = 4,
	REGION_INFO = 5,
	IRQ_INFO = 7,
	SET_IRQS = 8,
	REGION_READ = 9,
	REGION_WRITE = 10,
	DEVICE_RESET = 13,
};

struct version {
	u16 major;
	u16 minor;
};

struct dma_map {
	u32 argsz;
	u32 flags;
	u64 offset;
	u64 address;
	u64 size;
};

struct dma_unmap {
	u32 argsz;
	u32 flags;
	u64 address;
	u64 size;
};

struct device_info {
	u32 argsz;
	u32 flags;
	u32 regions;
	u32 irqs;
};

struct irq_set {
	u32 argsz;
	u32 flags;
	u32 index;
	u32 start;
	u32 count;
};

struct region_access {
	u64 offset;
	u32 region;
	u32 count;
};

/* The fixed part of a request. A handler edits it into that of the reply. */
union arguments {
	struct version version;
	struct dma_map map;
	struct dma_unmap unmap;
	struct device_info device;
	struct vfio_region_info region;
	struct vfio_irq_info irq;
	struct irq_set set;
	struct region_access access;
};

static int version(struct pci_device *pci, union arguments *args, struct vfio_request *request)
{
	char *text = (char *)request->reply + sizeof(args->version);

	if (args->version.major)
		return -ENOTSUP;
	args->version.minor = 0;
	request->reply_size += 1 + snprintf(text, VFIO_MAX_DATA,
		"{\"capabilities\":{\"max_msg_fds\":%d,\"max_data_xfer_size\":%d}}",
		VFIO_MAX_FDS, VFIO_MAX_DATA);
	return 0;
}

static int dma_map(struct pci_device *pci, union arguments *args, struct vfio_request *request)
{
	const struct dma_map *map = &args->map;

	/* ROMs and other devices' memory come without a file, and stay out of reach. */
	if (!request->fd_count)
		return 0;
	return pci_add_window(pci, map->address, map->size, request->fds[0], map->offset,
			      map->flags & VFIO_DMA_MAP_FLAG_WRITE);
}

static int dma_unmap(struct pci_device *pci, union arguments *args, struct vfio_request *request)
{
	if (args->unmap.flags & VFIO_DMA_UNMAP_FLAG_ALL)
		pci_remove_windows(pci, 0, UINT64_MAX);
	else
		pci_remove_windows(pci, args->unmap.address, args->unmap.size);
	return 0;
}

static int device_info(struct pci_device *pci, union arguments *args, struct vfio_request *request)
{
	args->device = (struct device_info) {
		.argsz = sizeof(args->device),
		.flags = VFIO_DEVICE_FLAGS_RESET | VFIO_DEVICE_FLAGS_PCI,
		.regions = VFIO_PCI_NUM_REGIONS,
		.irqs = VFIO_PCI_MSIX_IRQ_INDEX + 1,
	};
	return 0;
}

static u64 region_size(const struct pci_device *pci, u32 region)
{
	if (region < PCI_BARS)
		return pci->identity->bars[region].size;
	return region == VFIO_PCI_CONFIG_REGION_INDEX ? PCI_CONFIG_SIZE : 0;
}

static int region_info(struct pci_device *pci, union arguments *args, struct vfio_request *request)
{
	u32 index = args->region.index;
	u64 size = region_size(pci, index);

	args->region = (struct vfio_region_info) {
		.argsz = sizeof(args->region),
		.flags = size ? VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE : 0,
		.index = index,
		.size = size,
	};
	if (index == PCI_MEMORY_BAR && size) {
		args->region.flags |= VFIO_REGION_INFO_FLAG_MMAP;
		request->reply_fd = pci->memory_fd;
	}
	return 0;
}

static int irq_info(struct pci_device *pci, union arguments *args, struct vfio_request *request)
{
	struct vfio_irq_info *info = &args->irq;

	info->argsz = sizeof(*info);
	info->flags = VFIO_IRQ_INFO_EVENTFD;
	switch (info->index) {
	case VFIO_PCI_INTX_IRQ_INDEX:
		info->flags |= VFIO_IRQ_INFO_MASKABLE | VFIO_IRQ_INFO_AUTOMASKED;
		info->count = 1;
		return 0;
	case VFIO_PCI_MSIX_IRQ_INDEX:
		info->count = pci->identity->vectors;
		return 0;
	default:
		return -EINVAL;
	}
}

static int take_fd(struct vfio_request *request, unsigned int index)
{
	int fd = -1;

	if (index < request->fd_count) {
		fd = request->fds[index];
		request->fds[index] = -1;
	}
	return fd;
}

static void release_pin(struct pci_device *pci)
{
	pci_set_unmask_fd(pci, -1);
	pci_set_pin_fd(pci, -1);
}

static void release_vectors(struct pci_device *pci)
{
	for (unsigned int i = 0; i < pci->identity->vectors; i++)
		pci_set_vector_fd(pci, i, -1);
}

static int set_pin(struct pci_device *pci, const struct irq_set *set, struct vfio_request *request)
{
	switch (set->flags) {
	case VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_NONE:
		release_pin(pci);
		return 0;
	case VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD:
		pci_set_pin_fd(pci, take_fd(request, 0));
		return 0;
	case VFIO_IRQ_SET_ACTION_UNMASK | VFIO_IRQ_SET_DATA_EVENTFD:
		pci_set_unmask_fd(pci, take_fd(request, 0));
		return 0;
	case VFIO_IRQ_SET_ACTION_UNMASK | VFIO_IRQ_SET_DATA_NONE:
	case VFIO_IRQ_SET_ACTION_MASK | VFIO_IRQ_SET_DATA_NONE:
		pci_mask_pin(pci, set->flags & VFIO_IRQ_SET_ACTION_MASK);
		return 0;
	default:
		return -EINVAL;
	}
}

static int set_irqs(struct pci_device *pci, union arguments *args, struct vfio_request *request)
{
	const struct irq_set *set = &args->set;

	if (set->index == VFIO_PCI_INTX_IRQ_INDEX)
		return set_pin(pci, set, request);
	if (set->index != VFIO_PCI_MSIX_IRQ_INDEX || !(set->flags & VFIO_IRQ_SET_ACTION_TRIGGER) ||
	    (u64)set->start + set->count > pci->identity->vectors)
		return -EINVAL;

	if (!set->count)
		release_vectors(pci);
	for (u32 i = 0; i < set->count; i++)
		pci_set_vector_fd(pci, set->start + i, take_fd(request, i));
	return 0;
}

static bool in_region(const struct pci_device *pci, const struct region_access *access)
{
	u64 size = region_size(pci, access->region);

	return access->count <= VFIO_MAX_DATA && access->offset < size &&
	       access->count <= size - access->offset;
}

/* QEMU serves the MSI-X table itself, but passes on accesses to the pending bits. */
static bool in_pending_bits(const struct pci_device *pci, const struct region_access *access)
{
	return !access->region &&
	       access->offset - pci->identity->msix_pending < PCI_MAX_VECTORS / 8;
}

static bool is_away(const struct pci_device *pci)
{
	return pci->vanished || pci->resetting.armed;
}

static int region_read(struct pci_device *pci, union arguments *args, struct vfio_request *request)
{
	const struct region_access *access = &args->access;
	u8 *data = request->reply + sizeof(*access);

	if (!in_region(pci, access))
		return -EINVAL;
	memset(data, 0, access->count);
	if (is_away(pci))
		memset(data, 0xff, access->count);
	else if (access->region == VFIO_PCI_CONFIG_REGION_INDEX)
		memcpy(data, pci->config + access->offset, access->count);
	else if (access->region == PCI_MEMORY_BAR)
		memcpy(data, pci->memory + access->offset, access->count);
	else if (!in_pending_bits(pci, access))
		pci->ops->read(pci, access->region, access->offset, data, access->count);
	request->reply_size += access->count;
	return 0;
}

static int region_write(struct pci_device *pci, union arguments *args, struct vfio_request *request)
{
	const struct region_access *access = &args->access;
	const u8 *data = request->body + sizeof(*access);

	if (!in_region(pci, access) || access->count > request->size - sizeof(*access))
		return -EINVAL;
	if (is_away(pci))
		return 0;
	if (access->region == VFIO_PCI_CONFIG_REGION_INDEX)
		pci_config_write(pci, access->offset, data, access->count);
	else if (access->region == PCI_MEMORY_BAR)
		memcpy(pci->memory + access->offset, data, access->count);
	else
		pci->ops->write(pci, access->region, access->offset, data, access->count);
	return 0;
}

static int device_reset(struct pci_device *pci, union arguments *args, struct vfio_request *request)
{
	pci->ops->reset(pci);
	timer_stop(&pci->resetting);
	pci_config_reset(pci);
	pci_interrupts_forget(pci);
	return 0;
}

static const struct handler {
	int (*run)(struct pci_device *pci, union arguments *args, struct vfio_request *request);
	u32 size;
	bool returns_arguments;
} handlers[] = {
	[VERSION] = { version, sizeof(struct version), true },
	[DMA_MAP] = { dma_map, sizeof(struct dma_map), false },
	[DMA_UNMAP] = { dma_unmap, sizeof(struct dma_unmap), true },
	[DEVICE_INFO] = { device_info, sizeof(struct device_info), true },
	[REGION_INFO] = { region_info, sizeof(struct vfio_region_info), true },
	[IRQ_INFO] = { irq_info, sizeof(struct vfio_irq_info), true },
	[SET_IRQS] = { set_irqs, sizeof(struct irq_set), false },
	[REGION_READ] = { region_read, sizeof(struct region_access), true },
	[REGION_WRITE] = { region_write, sizeof(struct region_access), true },
	[DEVICE_RESET] = { device_reset, 0, false },
};

int vfio_serve(struct pci_device *pci, struct vfio_request *request)
{
	const struct handler *handler;
	union arguments args;
	int error;

	if (request->command >= ARRAY_SIZE(handlers) || !handlers[request->command].run)
		return -ENOTSUP;
	handler = &handlers[request->command];
	if (request->size < handler->size)
		return -EINVAL;

	memcpy(&args, request->body, handler->size);
	request->reply_size = handler->returns_arguments ? handler->size : 0;
	error = handler->run(pci, &args, request);
	memcpy(request->reply, &args, handler->size);
	return error;
}

void pci_vanish(struct pci_device *pci)
{
	device_reset(pci, NULL, NULL);
	pci->vanished = pci->connection;
}

void vfio_client_gone(struct pci_device *pci)
{
	pci->vanished = false;
	device_reset(pci, NULL, NULL);
	release_pin(pci);
	release_vectors(pci);
	pci_remove_windows(pci, 0, UINT64_MAX);
}
