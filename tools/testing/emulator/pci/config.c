// SPDX-License-Identifier: GPL-2.0
/* Configuration space: the header, and the power, MSI-X and Express or PCI-X capabilities. */
#include <linux/pci_regs.h>

#include "pci/pci.h"

#define POWER 0x40
#define BUS 0x60
#define MSIX 0x9c

#define LINK_5GT_X8 (PCI_EXP_LNKSTA_CLS_5_0GB | PCI_EXP_LNKSTA_NLW_X8)

static void define(struct pci_device *pci, u32 offset, u32 size, u64 value, u64 writable)
{
	for (u32 i = 0; i < size; i++) {
		pci->config[offset + i] = value >> (8 * i);
		pci->config_writable[offset + i] = writable >> (8 * i);
	}
}

static u16 config_word(const struct pci_device *pci, u32 offset)
{
	return pci->config[offset] | pci->config[offset + 1] << 8;
}

static void define_command(struct pci_device *pci)
{
	define(pci, PCI_COMMAND, 2, 0, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER |
	       PCI_COMMAND_PARITY | PCI_COMMAND_SERR | PCI_COMMAND_INTX_DISABLE);
}

static void define_header(struct pci_device *pci)
{
	const struct pci_identity *identity = pci->identity;

	define(pci, PCI_VENDOR_ID, 2, identity->vendor, 0);
	define(pci, PCI_DEVICE_ID, 2, identity->device, 0);
	define_command(pci);
	define(pci, PCI_STATUS, 2, PCI_STATUS_CAP_LIST, 0);
	define(pci, PCI_CLASS_REVISION, 4, identity->class << 8 | identity->revision, 0);
	define(pci, PCI_CACHE_LINE_SIZE, 1, 0, 0xff);
	define(pci, PCI_SUBSYSTEM_VENDOR_ID, 2, identity->vendor, 0);
	define(pci, PCI_SUBSYSTEM_ID, 2, identity->device, 0);
	define(pci, PCI_CAPABILITY_LIST, 1, POWER, 0);
	define(pci, PCI_INTERRUPT_LINE, 1, 0, 0xff);
	define(pci, PCI_INTERRUPT_PIN, 1, 1, 0);

	for (unsigned int i = 0; i < PCI_BARS; i++) {
		const struct pci_bar *bar = &identity->bars[i];
		u64 type = PCI_BASE_ADDRESS_MEM_TYPE_64;

		if (bar->prefetchable)
			type |= PCI_BASE_ADDRESS_MEM_PREFETCH;
		if (bar->size)
			define(pci, PCI_BASE_ADDRESS_0 + 4 * i, 8, type, ~(bar->size - 1));
	}
}

static void define_capabilities(struct pci_device *pci)
{
	const struct pci_identity *identity = pci->identity;

	define(pci, POWER, 2, MSIX << 8 | PCI_CAP_ID_PM, 0);
	define(pci, POWER + PCI_PM_PMC, 2, 3, 0);
	define(pci, POWER + PCI_PM_CTRL, 2, PCI_PM_CTRL_NO_SOFT_RESET, PCI_PM_CTRL_STATE_MASK);

	define(pci, MSIX, 2, BUS << 8 | PCI_CAP_ID_MSIX, 0);
	define(pci, MSIX + PCI_MSIX_FLAGS, 2, identity->vectors - 1,
	       PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
	define(pci, MSIX + PCI_MSIX_TABLE, 4, identity->msix_table, 0);
	define(pci, MSIX + PCI_MSIX_PBA, 4, identity->msix_pending, 0);
}

static void define_pci_x(struct pci_device *pci)
{
	define(pci, BUS, 2, PCI_CAP_ID_PCIX, 0);
	define(pci, BUS + PCI_X_CMD, 2, 0, PCI_X_CMD_MAX_READ | PCI_X_CMD_MAX_SPLIT);
	define(pci, BUS + PCI_X_STATUS, 4,
	       PCI_X_STATUS_64BIT | PCI_X_STATUS_133MHZ | PCI_X_STATUS_MAX_READ, 0);
}

static void define_express(struct pci_device *pci)
{
	define(pci, BUS, 2, PCI_CAP_ID_EXP, 0);
	define(pci, BUS + PCI_EXP_FLAGS, 2, 2, 0);
	define(pci, BUS + PCI_EXP_DEVCAP, 4, PCI_EXP_DEVCAP_RBER | 1, 0);
	define(pci, BUS + PCI_EXP_DEVCTL, 2, PCI_EXP_DEVCTL_READRQ_512B, 0x7fff);
	define(pci, BUS + PCI_EXP_LNKCAP, 4, LINK_5GT_X8, 0);
	define(pci, BUS + PCI_EXP_LNKCTL, 2, 0, 0xcb);
	define(pci, BUS + PCI_EXP_LNKSTA, 2, LINK_5GT_X8, 0);
}

void pci_config_reset(struct pci_device *pci)
{
	define_header(pci);
	define_capabilities(pci);
	if (pci->identity->pci_x)
		define_pci_x(pci);
	else
		define_express(pci);
}

static void reset_over(struct timer *timer)
{
}

void pci_chip_reset(struct pci_device *pci)
{
	pci->resetting.expired = reset_over;
	if (pci->node->faults.reset_time)
		timer_start(&pci->resetting, pci->node->faults.reset_time);
	define_command(pci);
	pci_interrupts_forget(pci);
	pci_memory_clear(pci);
}

void pci_config_write(struct pci_device *pci, u32 offset, const u8 *data, u32 size)
{
	for (u32 i = 0; i < size; i++) {
		u8 writable = pci->config_writable[offset + i];

		pci->config[offset + i] &= ~writable;
		pci->config[offset + i] |= data[i] & writable;
	}
}

u64 pci_bar_address(const struct pci_device *pci, unsigned int bar)
{
	u64 raw;

	memcpy(&raw, &pci->config[PCI_BASE_ADDRESS_0 + 4 * bar], sizeof(raw));
	return le64toh(raw) & PCI_BASE_ADDRESS_MEM_MASK;
}

bool pci_is_bus_master(const struct pci_device *pci)
{
	return config_word(pci, PCI_COMMAND) & PCI_COMMAND_MASTER;
}

bool pci_msix_enabled(const struct pci_device *pci)
{
	return config_word(pci, MSIX + PCI_MSIX_FLAGS) & PCI_MSIX_FLAGS_ENABLE;
}
