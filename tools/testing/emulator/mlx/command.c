// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdarg.h>

#include "mlx/command.h"

#define HCR_INPUT 0x00
#define HCR_OUTPUT 0x0c
#define HCR_CONTROL 0x18

enum {
	HCR_MODIFIER = WORD(0x08),
	HCR_TOKEN = FIELD(0x14, 31, 16),
	HCR_STATUS = FIELD(HCR_CONTROL, 31, 24),
	HCR_GO = FLAG(HCR_CONTROL, 23),
	HCR_EVENT = FLAG(HCR_CONTROL, 22),
	HCR_TOGGLE = FLAG(HCR_CONTROL, 21),
	HCR_OPCODE_MODIFIER = FIELD(HCR_CONTROL, 15, 12),
	HCR_OPCODE = FIELD(HCR_CONTROL, 11, 0),
};

static const char *command_name(const struct mlx_command *command)
{
	return command->type ? command->type->name : "UNKNOWN";
}

enum mlx_status refuse(const struct mlx_command *command, enum mlx_status status, const char *rule,
		       const char *format, ...)
{
	char words[200];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words, sizeof(words), format, arguments);
	va_end(arguments);
	violation(command->hcr->pci->node, rule, "%s: %s", command_name(command), words);
	return status;
}

void report_firmware_version(struct mlx_command *command, struct firmware_version version)
{
	const struct card_faults *faults = &command->hcr->pci->node->faults;

	if (faults->other_firmware)
		version = faults->firmware;
	put_field(command->output, FIELD(0x00, 15, 0), version.major);
	put_field(command->output, FIELD(0x04, 15, 0), version.minor);
	put_field(command->output, FIELD(0x04, 31, 16), version.subminor);
}

static const struct mlx_command_type *find_type(const struct hcr *hcr)
{
	u32 modifier = get_field(hcr->registers, HCR_OPCODE_MODIFIER);
	u32 opcode = get_field(hcr->registers, HCR_OPCODE);

	for (size_t i = 0; i < ARRAY_SIZE(hcr->model->commands); i++) {
		const struct mlx_command_type *type = hcr->model->commands[i];

		for (; type && type->name; type++)
			if (type->opcode == opcode || type->opcode == VARIANT(opcode, modifier))
				return type;
	}
	return NULL;
}

const char *hcr_find_command(const struct hcr *hcr, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(hcr->model->commands); i++)
		for (const struct mlx_command_type *type = hcr->model->commands[i];
		     type && type->name; type++)
			if (!strcasecmp(type->name, name))
				return type->name;
	return NULL;
}

/* Counts the command in the register against @fault. */
static bool is_struck(struct hcr *hcr, struct command_fault *fault)
{
	const struct mlx_command_type *type = fault->countdown ? find_type(hcr) : NULL;

	if (!type || (fault->name && strcmp(fault->name, type->name) != 0) || --fault->countdown)
		return false;
	++*node_counter(hcr->pci->node, "fault_commands");
	return true;
}

static const char *phase_words(enum mlx_phase phase)
{
	if (phase == PHASE_BOOT)
		return "before the firmware is started";
	return phase == PHASE_FIRMWARE ? "between its start and INIT_HCA" : "after INIT_HCA";
}

static u8 *find_mailbox(struct mlx_command *command, u64 address, u32 size, bool writing)
{
	if (address && address % MAILBOX_SIZE == 0)
		return pci_dma(command->hcr->pci, address, size, writing);
	refuse(command, MLX_BAD_PARAMETER, "mailbox-address",
	       "%#" PRIx64 " is not the start of a page", address);
	return NULL;
}

static enum mlx_status execute(struct mlx_command *command, u64 output_address)
{
	const struct mlx_command_type *type = command->type;
	enum mlx_status status;
	u8 *mailbox;

	if (!type)
		return refuse(command, MLX_BAD_OPCODE, "unknown-command",
			      "this firmware has no opcode %#x", command->opcode);
	if (!(type->phases & command->hcr->phase))
		return refuse(command, MLX_BAD_SYSTEM_STATE, "command-order", "not allowed %s",
			      phase_words(command->hcr->phase));

	if (type->input_size) {
		mailbox = find_mailbox(command, command->parameter, type->input_size, false);
		if (!mailbox)
			return MLX_BAD_PARAMETER;
		command->input_size = type->input_size;
		memcpy(command->input, mailbox, command->input_size);
	}
	command->output_size = type->output_size;
	status = type->run(command);
	if (status || !command->output_size)
		return status;

	mailbox = find_mailbox(command, output_address, command->output_size, true);
	if (!mailbox)
		return MLX_BAD_PARAMETER;
	memcpy(mailbox, command->output, command->output_size);
	return MLX_OK;
}

static void trace_bytes(FILE *file, const char *key, const u8 *bytes, u32 size)
{
	fprintf(file, ", \"%s\": \"", key);
	for (u32 i = 0; i < size; i++)
		fprintf(file, "%02x", bytes[i]);
	fputc('"', file);
}

static void trace(FILE *file, const struct mlx_command *command, enum mlx_status status)
{
	fprintf(file, "{\"name\": \"%s\", \"opcode_modifier\": %u, \"input_modifier\": %u",
		command_name(command), command->opcode_modifier, command->modifier);
	fprintf(file, ", \"parameter\": %" PRIu64 ", \"result\": %" PRIu64 ", \"status\": %u",
		command->input_size ? 0 : command->parameter, command->result, status);
	trace_bytes(file, "mailbox", command->input, command->input_size);
	trace_bytes(file, "output", command->output, status ? 0 : command->output_size);
	fputs("}\n", file);
}

static void run_command(struct hcr *hcr)
{
	u8 *registers = hcr->registers;
	struct mlx_command command = {
		.hcr = hcr,
		.type = find_type(hcr),
		.opcode = get_field(registers, HCR_OPCODE),
		.opcode_modifier = get_field(registers, HCR_OPCODE_MODIFIER),
		.modifier = get_field(registers, HCR_MODIFIER),
		.token = get_field(registers, HCR_TOKEN),
		.parameter = get_be64(registers + HCR_INPUT),
	};
	enum mlx_status status;

	++*hcr->commands;
	if (get_field(registers, HCR_TOGGLE) != hcr->toggle)
		status = refuse(&command, MLX_INTERNAL_ERROR, "command-toggle",
				"the toggle bit should be %u", hcr->toggle);
	else if (hcr->broken || is_struck(hcr, &hcr->pci->node->faults.failing))
		status = MLX_INTERNAL_ERROR;
	else
		status = execute(&command, get_be64(registers + HCR_OUTPUT));
	if (hcr->pci->node->trace)
		trace(hcr->pci->node->trace, &command, status);

	if (!command.output_size)
		put_be64(registers + HCR_OUTPUT, command.result);
	put_field(registers, HCR_STATUS, status);
	put_field(registers, HCR_GO, 0);
	if (get_field(registers, HCR_EVENT))
		hcr->model->send_event(&command, status);
}

void hcr_write(struct hcr *hcr, u32 offset, u32 value)
{
	if (get_field(hcr->registers, HCR_GO)) {
		violation(hcr->pci->node, "command-overwritten",
			  "the command register is written while its go bit is set");
		return;
	}
	hcr->toggle = !hcr->model->lacks_toggle && !get_field(hcr->registers, HCR_TOGGLE);
	put_be32(hcr->registers + offset, value);
	if (get_field(hcr->registers, HCR_GO) && !is_struck(hcr, &hcr->pci->node->faults.stalling))
		run_command(hcr);
}

void hcr_resume(struct hcr *hcr)
{
	if (get_field(hcr->registers, HCR_GO))
		run_command(hcr);
}

void hcr_reset(struct hcr *hcr)
{
	hcr->phase = PHASE_BOOT;
	hcr->broken = false;
	memset(hcr->registers, 0, sizeof(hcr->registers));
}

void hcr_init(struct hcr *hcr, struct pci_device *pci, const struct hcr_model *model)
{
	hcr->pci = pci;
	hcr->model = model;
	hcr->commands = node_counter(pci->node, "commands");
	hcr_reset(hcr);
}
