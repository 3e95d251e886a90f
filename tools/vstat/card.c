// SPDX-License-Identifier: GPL-2.0
/* What sysfs knows of the card behind an RDMA device: its driver, its bus and its firmware. */
#include <err.h>
#include <linof/mlx_firmware.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vstat.h"

#define CARD		RDMA_DEVICES "/%s/device"
#define PCI_DEVICES	"/sys/bus/pci/devices"
#define MELLANOX	0x15b3
#define TOPSPIN		0x1867

static const struct linof_mlx_model *model_at(const char *slot)
{
	unsigned long vendor = strtoul(first_line(PCI_DEVICES "/%s/vendor", slot).chars, NULL, 16);
	unsigned long device = strtoul(first_line(PCI_DEVICES "/%s/device", slot).chars, NULL, 16);

	return vendor == MELLANOX || vendor == TOPSPIN ? linof_mlx_model_of(device) : NULL;
}

/* The name does not tell: LinOF and Linux each have an ib_mthca. */
static const char *origin_of(const char *module)
{
	if (*module && exists("/sys/module/ib_mlx_common/holders/%s", module))
		return "LinOF";
	return strchr(first_line("/sys/module/%s/taint", module).chars, 'O') ? "other" : "Linux";
}

void report_owner(const char *device)
{
	struct text driver = link_name(CARD "/driver", device);
	struct text module = link_name(CARD "/driver/module", device);

	if (!*driver.chars) {
		report_text("driver", "software");
		return;
	}
	report_text("driver", "%s", driver.chars);
	report_text("driver_origin", "%s", origin_of(module.chars));
}

struct vector_count {
	const char *device;
	unsigned int msi_x;
};

static void count_vector(const char *irq, void *context)
{
	struct vector_count *count = context;

	count->msi_x += !strcmp(first_line(CARD "/msi_irqs/%s", count->device, irq).chars, "msix");
}

void report_bus(const char *device)
{
	struct text speed = first_line(CARD "/current_link_speed", device);
	struct vector_count count = { device, 0 };

	if (strcmp(link_name(CARD "/subsystem", device).chars, "pci") != 0)
		return;
	report_text("pci_slot", "%s", link_name(CARD, device).chars);
	if (*speed.chars)
		report_text("uplink", "{BUS=PCI_E, SPEED=%g GT/s, WIDTH=x%s}",
			    strtod(speed.chars, NULL),
			    first_line(CARD "/current_link_width", device).chars);
	else
		report_text("uplink", "{BUS=PCI}");
	for_each_name(count_vector, &count, CARD "/msi_irqs", device);
	report_text("MSI-X", "{ENABLED=%d, GRANTED=%u}", count.msi_x > 0, count.msi_x);
}

static bool parse_version(const char *text, struct linof_mlx_version *version)
{
	unsigned int *parts[] = { &version->major, &version->minor, &version->subminor };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		char *end;

		*parts[i] = strtoul(text, &end, 10);
		if (end == text || *end != (i + 1 < ARRAY_SIZE(parts) ? '.' : '\0'))
			return false;
		text = end + 1;
	}
	return true;
}

static void report_version(const char *key, const struct linof_mlx_version *version)
{
	report_text(key, LINOF_MLX_VERSION_FORMAT, version->major, version->minor,
		    version->subminor);
}

void report_firmware(const char *device)
{
	const struct linof_mlx_model *model = model_at(link_name(CARD, device).chars);
	struct text text = first_line(RDMA_DEVICES "/%s/fw_ver", device);
	struct linof_mlx_version version;

	if (model)
		report_text("card", "%s", model->name);
	if (!model || !parse_version(text.chars, &version)) {
		if (*text.chars)
			report_text("fw_ver", "%s", text.chars);
		return;
	}
	report_version("fw_ver", &version);
	report_version("fw_lowest", &model->lowest);
	report_flag("fw_too_old", linof_mlx_too_old(model, &version));
	if (linof_mlx_too_old(model, &version))
		report_text("warning", "the firmware is too old; update it to at least fw_lowest");
}

static void warn_if_idle(const char *slot, void *unused __attribute__((unused)))
{
	const struct linof_mlx_model *model = model_at(slot);
	struct text driver;

	if (!model || exists(PCI_DEVICES "/%s/infiniband", slot))
		return;
	driver = link_name(PCI_DEVICES "/%s/driver", slot);
	if (*driver.chars)
		warnx("the %s at %s belongs to %s, which has made no RDMA device of it%s",
		      model->name, slot, driver.chars,
		      strcmp(driver.chars, "mlx4_core") ? "" : "; load mlx4_ib");
	else
		warnx("the %s at %s has no driver; load it, or see dmesg for why it refused the card",
		      model->name, slot);
}

void warn_of_idle_cards(void)
{
	for_each_name(warn_if_idle, NULL, PCI_DEVICES);
}
