// SPDX-License-Identifier: GPL-2.0
/* What the host sees of any card: its birth, reset, registers and doorbell pages. */
#include <inttypes.h>
#include <stdlib.h>

#include "mlx/card.h"

/* The top byte is the kind of error, here a parity error. */
#define FATAL_ERROR 0x05000001

static bool check_width(struct mlx_card *card, u64 offset, u32 size)
{
	if (size == 4 && offset % 4 == 0)
		return true;
	mlx_violation(card, "register-width", "access of %u bytes at %#" PRIx64, size, offset);
	return false;
}

/* A process may do as it likes with its UAR, so nothing in that BAR is checked here. */
static void read_bar(struct pci_device *pci, unsigned int bar, u64 offset, u8 *data, u32 size)
{
	struct mlx_card *card = container_of(pci, struct mlx_card, pci);

	++*card->count.register_reads;
	if (bar == MLX_REGISTER_BAR && check_width(card, offset, size))
		put_be32(data, card->family->read_register(card, offset));
}

static void write_bar(struct pci_device *pci, unsigned int bar, u64 offset, const u8 *data,
		      u32 size)
{
	struct mlx_card *card = container_of(pci, struct mlx_card, pci);

	if (bar == MLX_UAR_BAR) {
		for (u32 i = 0; i + 4 <= size; i += 4)
			card->family->write_uar(card, (offset + i) / MLX_UAR_SIZE,
						(offset + i) % MLX_UAR_SIZE, get_be32(data + i));
	} else if (check_width(card, offset, size)) {
		card->family->write_register(card, offset, get_be32(data));
	}
}

static void reset_machine(struct pci_device *pci)
{
	struct mlx_card *card = container_of(pci, struct mlx_card, pci);

	mlx_card_reset(card);
	if (card->family->power_off)
		card->family->power_off(card);
}

static const struct pci_ops pci_ops = {
	.read = read_bar,
	.write = write_bar,
	.reset = reset_machine,
};

static void add_counters(struct mlx_counters *count, struct node *node)
{
	count->register_reads = node_counter(node, "register_reads");
	count->register_writes = node_counter(node, "register_writes");
	count->send_doorbells = node_counter(node, "send_doorbells");
	count->cq_doorbells = node_counter(node, "cq_doorbells");
	count->eq_doorbells = node_counter(node, "eq_doorbells");
	count->send_wqes = node_counter(node, "send_wqes");
	count->recv_wqes = node_counter(node, "recv_wqes");
	count->cqes = node_counter(node, "cqes");
	count->lso_wqes = node_counter(node, "lso_wqes");
	count->checksums_inserted = node_counter(node, "checksums_inserted");
	count->checksums_verified = node_counter(node, "checksums_verified");
}

static int create(const struct card_model *model, const char *name, const char *socket_path)
{
	const struct mlx_product *product = container_of(model, struct mlx_product, model);
	const struct mlx_family *family = product->family;
	struct mlx_card *card = allocate(family->size);
	int error = pci_listen(&card->pci, &product->pci, socket_path);

	if (error) {
		free(card);
		return error;
	}
	card->product = product;
	card->family = family;
	card->icm.pci = &card->pci;
	adapter_init(&card->adapter, name, product->ports, &product->node, family->adapter);
	card->adapter.node.fault_ops = &mlx_fault_ops;
	pci_start(&card->pci, &card->adapter.node, &pci_ops);
	hcr_init(&card->hcr, &card->pci, family->firmware);
	add_counters(&card->count, &card->adapter.node);
	family->start(card);
	return 0;
}

void mlx_register_product(struct mlx_product *product)
{
	product->model.create = create;
	card_model_register(&product->model);
}

void mlx_card_reset(struct mlx_card *card)
{
	mlx_forget_objects(card);
	icm_reset(&card->icm);
	hcr_reset(&card->hcr);
	node_reset(&card->adapter.node);
	pci_chip_reset(&card->pci);
}

u32 mlx_read_register(struct mlx_card *card, u32 offset)
{
	if (offset - MLX_COMMAND_REGISTER < HCR_SIZE)
		return get_be32(card->hcr.registers + (offset - MLX_COMMAND_REGISTER));
	if (offset - MLX_CATASTROPHE_BUFFER >= 4 * MLX_CATASTROPHE_WORDS)
		mlx_violation(card, "unknown-register", "read at %#x", offset);
	return offset == MLX_CATASTROPHE_BUFFER && card->hcr.broken ? FATAL_ERROR : 0;
}

void mlx_write_register(struct mlx_card *card, u32 offset, u32 value)
{
	if (offset - MLX_COMMAND_REGISTER < HCR_SIZE)
		hcr_write(&card->hcr, offset - MLX_COMMAND_REGISTER, value);
	else if (offset == MLX_RESET && value == 1)
		mlx_card_reset(card);
	else if (offset == MLX_CLEAR_INTERRUPT + 4 && value == BIT(MLX_INTA_PIN))
		pci_set_pin(&card->pci, false);
	else
		mlx_violation(card, "unknown-register", "write of %#x at %#x", value, offset);
}

enum mlx_status mlx_check_uar(struct mlx_command *command, u32 uar)
{
	const struct mlx_family *family = mlx_card_of(command)->family;

	if (uar < family->first_uar || uar >= family->uars)
		return refuse(command, MLX_BAD_PARAMETER, "bad-index",
			      "UAR %u is not between %u and %u", uar, family->first_uar,
			      family->uars - 1);
	return MLX_OK;
}

bool mlx_may_ring(struct mlx_card *card, u32 page, u32 own_page, enum mlx_kind kind, u32 number)
{
	if (page != own_page && card->uars[page].privileged_qps)
		mlx_violation(card, "doorbell-page", "%s %#x is rung in UAR %u, not its own %u",
			      mlx_kind_names[kind], number, page, own_page);
	return page == own_page;
}
