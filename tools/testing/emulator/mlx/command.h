/* SPDX-License-Identifier: GPL-2.0 */
/* The command register (HCR) of Mellanox cards, and the commands that pass through it. */
#ifndef IBEMU_MLX_COMMAND_H
#define IBEMU_MLX_COMMAND_H

#include "mlx/field.h"
#include "pci/pci.h"

#define HCR_SIZE 0x1c
#define MAILBOX_SIZE 4096

enum mlx_status {
	MLX_OK = 0x00,
	MLX_INTERNAL_ERROR = 0x01,
	MLX_BAD_OPCODE = 0x02,
	MLX_BAD_PARAMETER = 0x03,
	MLX_BAD_SYSTEM_STATE = 0x04,
	MLX_BAD_RESOURCE = 0x05,
	MLX_RESOURCE_BUSY = 0x06,
	MLX_EXCEEDS_LIMIT = 0x08,
	MLX_BAD_RESOURCE_STATE = 0x09,
	MLX_BAD_INDEX = 0x0a,
	MLX_ICM_ERROR = 0x0c,
	MLX_BAD_QP_STATE = 0x10,
	MLX_NO_ATTACHED_MEMORY = 0x22,
	MLX_BAD_PACKET = 0x30,
	MLX_BAD_SIZE = 0x40,
};

/* How far the driver has brought the card. Each is a bit, so that sets can be made. */
enum mlx_phase {
	PHASE_BOOT = BIT(0),		/* after a reset */
	PHASE_FIRMWARE = BIT(1),	/* after RUN_FW, or SYS_EN */
	PHASE_OPEN = BIT(2),		/* after INIT_HCA */
	PHASE_RUNNING = PHASE_FIRMWARE | PHASE_OPEN,
};

struct mlx_command;

/* For an opcode modifier that changes the mailboxes. It is listed before the plain opcode. */
#define VARIANT(opcode, modifier) ((modifier) << 12 | (opcode))

struct mlx_command_type {
	u16 opcode;
	const char *name;
	u8 phases;		/* in which it is legal */
	u16 input_size;		/* of the mailboxes; 0 for an immediate parameter */
	u16 output_size;
	enum mlx_status (*run)(struct mlx_command *command);
};

struct mlx_command {
	struct hcr *hcr;
	const struct mlx_command_type *type;
	u16 opcode;
	u8 opcode_modifier;
	u32 modifier;
	u16 token;
	u64 parameter;
	u64 result;		/* the immediate output */
	/* A handler may shorten either mailbox. The output starts out zeroed. */
	u32 input_size;
	u32 output_size;
	u8 input[MAILBOX_SIZE];
	u8 output[MAILBOX_SIZE];
};

struct hcr_model {
	/* Lists that end with a nameless entry. The first match counts. */
	const struct mlx_command_type *commands[4];
	bool lacks_toggle;
	/* Reports the end of a command that asked for an event. */
	void (*send_event)(const struct mlx_command *command, enum mlx_status status);
};

struct hcr {
	struct pci_device *pci;
	const struct hcr_model *model;
	enum mlx_phase phase;
	u8 registers[HCR_SIZE];
	bool toggle;		/* what the command under way must carry */
	bool broken;		/* after a fatal error, until a reset */
	u64 *commands;
};

void hcr_init(struct hcr *hcr, struct pci_device *pci, const struct hcr_model *model);
void hcr_reset(struct hcr *hcr);
/* Writes one aligned word. Unless it is stalled, a command ends as its go bit is written. */
void hcr_write(struct hcr *hcr, u32 offset, u32 value);
/* Runs the command that is stalled, if there is one. */
void hcr_resume(struct hcr *hcr);
/* The firmware's spelling of a command's name, or NULL. */
const char *hcr_find_command(const struct hcr *hcr, const char *name);

/* For QUERY_FW: reports @version, unless a fault has given the card another. */
void report_firmware_version(struct mlx_command *command, struct firmware_version version);

/* Reports that @command breaks @rule, and returns @status. */
enum mlx_status refuse(const struct mlx_command *command, enum mlx_status status, const char *rule,
		       const char *format, ...) PRINTF_LIKE(4, 5);

#endif
