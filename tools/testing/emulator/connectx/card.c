// SPDX-License-Identifier: GPL-2.0
/* The card as its host and the fabric see it: identity, registers and reset. */
#include "connectx/connectx.h"

#define CONNECTX3 0x1003

#define OWNER 0x8069c
#define SEMAPHORE 0xf03fc

/* Only this frees the owner word: a driver takes it before it resets the chip. */
static void power_off(struct mlx_card *common)
{
	struct connectx *card = cx_of(common);

	card->semaphore = false;
	card->owned = false;
}

static u32 test_and_set(bool *lock)
{
	bool taken = *lock;

	*lock = true;
	return taken;
}

static u32 read_register(struct mlx_card *common, u32 offset)
{
	struct connectx *card = cx_of(common);

	if (offset == OWNER)
		return test_and_set(&card->owned);
	if (offset == SEMAPHORE)
		return test_and_set(&card->semaphore);
	return mlx_read_register(common, offset);
}

static void write_register(struct mlx_card *common, u32 offset, u32 value)
{
	struct connectx *card = cx_of(common);

	++*common->count.register_writes;
	if (offset == OWNER) {
		card->owned = value;
	} else if (offset == SEMAPHORE) {
		card->semaphore = value;
	} else if (offset == MLX_RESET && value == 1) {
		if (!card->semaphore)
			cx_violation(card, "reset-without-semaphore",
				     "a flash update could have been under way");
		mlx_card_reset(common);
		card->semaphore = false;
	} else {
		mlx_write_register(common, offset, value);
	}
}

static const struct adapter_ops adapter_ops = {
	.find_qp = mlx_find_qp,
	.find_members = cx_find_members,
	.fetch_send = cx_fetch_send,
	.fetch_receive = cx_fetch_receive,
	.complete = cx_complete,
	.translate = cx_translate,
	.invalidate = cx_invalidate_remotely,
	.run_local = cx_run_local,
	.shape_datagram = mlx_shape_datagram,
	.qp_event = mlx_qp_event,
	.port_event = mlx_port_event,
};

static void start(struct mlx_card *common)
{
	struct connectx *card = cx_of(common);

	card->third_generation = common->product->pci.device == CONNECTX3;
	card->fast_registrations = node_counter(&common->adapter.node, "fast_registrations");
	card->invalidations = node_counter(&common->adapter.node, "invalidations");
}

static const struct mlx_family family = {
	.size = sizeof(struct connectx),
	.adapter = &adapter_ops,
	.firmware = &cx_firmware,
	.qp = &cx_qp_format,
	.limits = cx_limits,
	.first_uar = CX_EQ_UARS,
	.uars = CX_UARS,
	.start = start,
	.read_register = read_register,
	.write_register = write_register,
	.write_uar = cx_uar_write,
	.power_off = power_off,
	.publish_event = cx_publish_event,
	.interrupt = cx_interrupt,
	.count_event = cx_count_event,
	.close = cx_close,
};

#define IDENTITY(id, chip_revision, words)					\
	MLX_IDENTITY(id, chip_revision, words),					\
	.pci.bars[MLX_UAR_BAR] = { 2ULL * CX_UARS * MLX_UAR_SIZE, true },	\
	.pci.vectors = CX_VECTORS,						\
	.pci.msix_table = 0x7c000,						\
	.pci.msix_pending = 0x7d000,						\
	.node.pkeys = PORT_MAX_PKEYS,						\
	.node.guids = PORT_MAX_GUIDS,						\
	.family = &family,							\
	.ports = CX_PORTS

static struct mlx_product connectx = {
	.model.name = "connectx",
	IDENTITY(0x673c, 0xb0, "MT25408 ConnectX (ibemu)"),
	.firmware = { 2, 9, 1000 },
	.board_id = "IBEMU_CONNECTX",
};

static struct mlx_product connectx3 = {
	.model.name = "connectx3",
	IDENTITY(CONNECTX3, 0x01, "MT27500 ConnectX-3 (ibemu)"),
	.firmware = { 2, 42, 5000 },
	.board_id = "IBEMU_CONNECTX3",
};

static struct mlx_product connectx3_eth = {
	.model.name = "connectx3-eth",
	IDENTITY(CONNECTX3, 0x01, "MT27500 ConnectX-3 (ibemu)"),
	.ethernet_port = 2,
	.firmware = { 2, 42, 5000 },
	.board_id = "IBEMU_CX3_ETH",
};

static void __attribute__((__constructor__)) register_products(void)
{
	mlx_register_product(&connectx);
	mlx_register_product(&connectx3);
	mlx_register_product(&connectx3_eth);
}
