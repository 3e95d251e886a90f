/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The host memory that a driver lends to a card without memory of its own: the
 * firmware area, the auxiliary pages, and context memory (ICM), which is a
 * sparse address space of 4 KiB pages.
 *
 * On a card with memory, context memory is that memory, at its bus address. It
 * is always mapped.
 */
#ifndef IBEMU_MLX_ICM_H
#define IBEMU_MLX_ICM_H

#include "mlx/command.h"
#include "mlx/table.h"

#define ICM_PAGE_SHIFT 12
#define ICM_PAGE_SIZE BIT(ICM_PAGE_SHIFT)
#define ICM_MAX_SIZE ((u64)TABLE_SIZE << ICM_PAGE_SHIFT)

struct icm {
	struct pci_device *pci;
	bool allows_repeats;	/* a page may be mapped again, to the same memory */
	bool attached;
	u64 base;		/* 0 unless it is attached */
	u64 size;		/* from SET_ICM_SIZE */
	u64 firmware_pages;
	u64 auxiliary_pages;
	struct table pages;
};

void icm_reset(struct icm *icm);

/* The commands of the same names. */
enum mlx_status icm_map_firmware(struct icm *icm, struct mlx_command *command);
enum mlx_status icm_unmap_firmware(struct icm *icm, struct mlx_command *command);
enum mlx_status icm_set_size(struct icm *icm, struct mlx_command *command);
enum mlx_status icm_map_auxiliary(struct icm *icm, struct mlx_command *command);
enum mlx_status icm_unmap_auxiliary(struct icm *icm, struct mlx_command *command);
enum mlx_status icm_map(struct icm *icm, struct mlx_command *command);
enum mlx_status icm_unmap(struct icm *icm, struct mlx_command *command);

bool icm_is_mapped(const struct icm *icm, u64 address, u64 length);
/* A held range, which must be mapped, cannot be unmapped. Holds nest. */
void icm_hold(struct icm *icm, u64 address, u64 length);
/* Takes back one hold on one page. */
void icm_release(struct icm *icm, u64 address);
void icm_release_all(struct icm *icm);

/* The guest memory behind a range within one page, or NULL if it is not mapped. */
u8 *icm_at(struct icm *icm, u64 address, u32 length);

#endif
