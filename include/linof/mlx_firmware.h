/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lowest supported firmware of each card. The drivers and vstat both read
 * it, so this header is plain C that includes nothing.
 */
#ifndef LINOF_MLX_FIRMWARE_H
#define LINOF_MLX_FIRMWARE_H

struct linof_mlx_version {
	unsigned int major, minor, subminor;
};

#define LINOF_MLX_VERSION_FORMAT	"%u.%u.%03u"

struct linof_mlx_model {
	unsigned short pci_device;
	const char *name;
	struct linof_mlx_version lowest;
};

/* Returns the card that has this PCI device ID, or a null pointer. */
static inline const struct linof_mlx_model *linof_mlx_model_of(unsigned int pci_device)
{
	static const struct linof_mlx_model models[] = {
		{ 0x5a44, "InfiniHost",				{ 3, 5, 0 } },
		{ 0x6278, "InfiniHost III Ex with memory",	{ 4, 8, 200 } },
		{ 0x6282, "InfiniHost III Ex",			{ 5, 3, 0 } },
		{ 0x6274, "InfiniHost III Lx",			{ 1, 2, 0 } },
		{ 0x5e8c, "InfiniHost III Lx",			{ 1, 2, 0 } },
		{ 0x6340, "ConnectX",				{ 2, 5, 0 } },
		{ 0x634a, "ConnectX",				{ 2, 5, 0 } },
		{ 0x6354, "ConnectX",				{ 2, 5, 0 } },
		{ 0x6732, "ConnectX",				{ 2, 5, 0 } },
		{ 0x673c, "ConnectX",				{ 2, 5, 0 } },
		{ 0x1003, "ConnectX-3",				{ 2, 5, 0 } },
		{ }
	};

	for (const struct linof_mlx_model *model = models; model->name; model++)
		if (model->pci_device == pci_device)
			return model;
	return (void *)0;
}

static inline _Bool linof_mlx_too_old(const struct linof_mlx_model *model,
				      const struct linof_mlx_version *version)
{
	if (version->major != model->lowest.major)
		return version->major < model->lowest.major;
	if (version->minor != model->lowest.minor)
		return version->minor < model->lowest.minor;
	return version->subminor < model->lowest.subminor;
}

#endif
