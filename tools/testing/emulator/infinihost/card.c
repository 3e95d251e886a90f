// SPDX-License-Identifier: GPL-2.0
/* The four cards as their host and the fabric see them: identity, registers and doorbells. */
#include "infinihost/infinihost.h"

/* Tavor mode. Like IH_EQ_ARM, each is two words with a bit for each EQ. */
#define EVENT_CAUSES 0x80700
#define CLEAR_EVENT_CAUSES 0x80708

#define SEND_DOORBELL 0x10
#define RECEIVE_DOORBELL 0x18
#define CQ_DOORBELL 0x20
#define EQ_DOORBELL 0x28

#define MEMBER_VALID FLAG(0, 31)
#define MEMBER_QPN FIELD(0, 23, 0)

/* Where the word at @offset belongs in a register of two. */
static unsigned int word_shift(u32 offset)
{
	return offset % 8 ? 0 : 32;
}

static u32 read_register(struct mlx_card *card, u32 offset)
{
	const struct infinihost *ih = ih_of(card);

	if (!ih->mem_free && offset - EVENT_CAUSES < 8)
		return ih->event_causes >> word_shift(offset);
	return mlx_read_register(card, offset);
}

static void write_register(struct mlx_card *card, u32 offset, u32 value)
{
	u64 mask = (u64)value << word_shift(offset);
	struct infinihost *ih = ih_of(card);

	if (ih->mem_free && offset - IH_EQ_ARM < 8) {
		ih_arm_eqs(ih, mask);
	} else if (ih->mem_free && offset - IH_EQ_SET_CONSUMED < 8 * IH_EQS && offset % 8 == 0) {
		ih_set_eq_consumed(ih, (offset - IH_EQ_SET_CONSUMED) / 8, value);
	} else {
		++*card->count.register_writes;
		if (!ih->mem_free && offset - CLEAR_EVENT_CAUSES < 8)
			ih->event_causes &= ~mask;
		else
			mlx_write_register(card, offset, value);
	}
}

/* A doorbell is two words, and rings when the second is written. */
static void write_uar(struct mlx_card *card, u32 page, u32 offset, u32 value)
{
	struct mlx_uar *uar = &card->uars[page];
	struct infinihost *ih = ih_of(card);

	if (offset % 8 == 0)
		uar->first_half = value;
	else if (offset == SEND_DOORBELL + 4)
		ih_send_doorbell(ih, page, uar->first_half, value);
	else if (offset == CQ_DOORBELL + 4)
		ih_cq_doorbell(ih, page, uar->first_half, value);
	else if (offset == RECEIVE_DOORBELL + 4 && !ih->mem_free)
		ih_receive_doorbell(ih, page, uar->first_half, value);
	else if (offset == EQ_DOORBELL + 4 && !ih->mem_free)
		ih_eq_doorbell(ih, page, uar->first_half, value);
	else if (uar->privileged_qps)
		ih_violation(ih, "unknown-register", "write at %#x in UAR %u", offset, page);
}

static unsigned int find_members(struct adapter *adapter, unsigned int port, const u8 *mgid,
				 struct multicast_member *members)
{
	struct mlx_card *card = mlx_card_of_adapter(adapter);
	const u8 *group = card->hcr.phase == PHASE_OPEN ? groups_find(&card->groups, mgid) : NULL;
	unsigned int found = 0;

	for (u32 at = GROUP_MEMBERS; group && at < card->groups.entry_size; at += 4) {
		struct mlx_qp *qp = mlx_find(card, KIND_QP, get_field(group + at, MEMBER_QPN));

		if (!get_field(group + at, MEMBER_VALID) || found == MULTICAST_MAX_MEMBERS)
			break;
		if (qp)
			members[found++] = (struct multicast_member){ .qp = &qp->qp };
	}
	return found;
}

static const struct adapter_ops adapter_ops = {
	.find_qp = mlx_find_qp,
	.find_members = find_members,
	.fetch_send = ih_fetch_send,
	.fetch_receive = ih_fetch_receive,
	.complete = ih_complete,
	.translate = ih_translate,
	.run_local = ih_run_local,
	.shape_datagram = mlx_shape_datagram,
	.qp_event = mlx_qp_event,
	.port_event = mlx_port_event,
};

static void start(struct mlx_card *card)
{
	/* Linux maps a process's page of records anew whenever it has had none in use. */
	card->icm.allows_repeats = true;
	ih_of(card)->mem_free = !card->pci.memory;
	ih_of(card)->receive_doorbells = node_counter(&card->adapter.node, "receive_doorbells");
}

#define FAMILY(commands) {				\
	.size = sizeof(struct infinihost),		\
	.start = start,					\
	.adapter = &adapter_ops,			\
	.read_register = read_register,			\
	.write_register = write_register,		\
	.write_uar = write_uar,				\
	.firmware = &(commands),			\
	.qp = &ih_qp_format,				\
	.limits = ih_limits,				\
	.first_uar = 1,					\
	.uars = IH_UARS,				\
	.publish_event = ih_publish_event,		\
	.interrupt = ih_interrupt,			\
	.release = ih_release,				\
	.close = ih_close,				\
}

static const struct mlx_family tavor_mode = FAMILY(ih_tavor_firmware);
static const struct mlx_family mem_free = FAMILY(ih_mem_free_firmware);

#define IDENTITY(id, chip_revision, words)					\
	MLX_IDENTITY(id, chip_revision, words),					\
	.pci.bars[MLX_UAR_BAR] = { (u64)IH_UARS * MLX_UAR_SIZE, true },		\
	.pci.vectors = IH_VECTORS,						\
	.pci.msix_table = 0x82000,						\
	.pci.msix_pending = 0x82200,						\
	.node.pkeys = IH_PKEYS,							\
	.node.guids = IH_GUIDS,							\
	.node.mtu_cap = MTU_2048

static struct mlx_product products[] = {
	{
		.model.name = "infinihost",
		IDENTITY(0x5a44, 0xa1, "MT23108 InfiniHost (ibemu)"),
		.pci.pci_x = true,
		.pci.bars[PCI_MEMORY_BAR] = { IH_MEMORY_SIZE, true },
		.family = &tavor_mode,
		.ports = 2,
		.firmware = { 3, 5, 0 },
		.board_id = "IBEMU_TAVOR",
	},
	{
		.model.name = "infinihost3-ex-mem",
		IDENTITY(0x6278, 0xa0, "MT25208 InfiniHost III Ex (ibemu)"),
		.pci.bars[PCI_MEMORY_BAR] = { IH_MEMORY_SIZE, true },
		.family = &tavor_mode,
		.ports = 2,
		.firmware = { 4, 8, 200 },
		.board_id = "IBEMU_ARBEL_MEM",
	},
	{
		.model.name = "infinihost3-ex",
		IDENTITY(0x6282, 0xa0, "MT25218 InfiniHost III Ex (ibemu)"),
		.family = &mem_free,
		.ports = 2,
		.firmware = { 5, 3, 0 },
		.board_id = "IBEMU_ARBEL",
	},
	{
		.model.name = "infinihost3-lx",
		IDENTITY(0x6274, 0xa0, "MT25204 InfiniHost III Lx (ibemu)"),
		.family = &mem_free,
		.ports = 1,
		.firmware = { 1, 2, 0 },
		.board_id = "IBEMU_SINAI",
	},
};

static void __attribute__((__constructor__)) register_products(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(products); i++)
		mlx_register_product(&products[i]);
}
