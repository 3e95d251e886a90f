// SPDX-License-Identifier: GPL-2.0
/*
 * The command register. A command takes a slot, which owns its mailboxes, so
 * that giving an object back never fails for want of memory.
 */
#include <linux/bitfield.h>
#include <linux/iopoll.h>

#include "common.h"

#define HCR			0x80680
enum { HCR_IN_HIGH, HCR_IN_LOW, HCR_IN_MOD, HCR_OUT_HIGH, HCR_OUT_LOW, HCR_TOKEN, HCR_CONTROL };

#define CONTROL_STATUS		GENMASK(31, 24)
#define CONTROL_GO		BIT(23)
#define CONTROL_EVENT		BIT(22)
#define CONTROL_TOGGLE		BIT(21)
#define CONTROL_OP_MOD		GENMASK(15, 12)
#define CONTROL_OPCODE		GENMASK(11, 0)
#define TOKEN_WORD		GENMASK(31, 16)

#define TIMEOUT_SECONDS		30
#define SLOW_TIMEOUT_SECONDS	60
#define INTERRUPT_TEST_SECONDS	3
#define POLL_US			20

#define REFUSALS_LOGGED		32

#define NOP_AT_ONCE		31
#define STATUS_INTERNAL_ERROR	0x01

enum trait {
	PLAIN,
	QUIET,		/* refusals are part of normal use */
	SLOW,
	RELEASE,	/* slow too, and takes memory back from the card */
};

#define COMMAND(name, trait)	{ #name, LINOF_MLX_##name, trait }

static const struct command {
	const char *name;
	enum linof_mlx_op op;
	enum trait trait;
} commands[] = {
	COMMAND(SYS_EN, SLOW),
	COMMAND(SYS_DIS, SLOW),
	COMMAND(QUERY_DEV_CAP, PLAIN),
	COMMAND(QUERY_FW, PLAIN),
	COMMAND(QUERY_DDR, PLAIN),
	COMMAND(QUERY_ADAPTER, PLAIN),
	COMMAND(INIT_HCA, SLOW),
	COMMAND(CLOSE_HCA, RELEASE),
	COMMAND(INIT_PORT, SLOW),
	COMMAND(CLOSE_PORT, SLOW),
	COMMAND(SET_PORT, QUIET),
	COMMAND(SW2HW_MPT, PLAIN),
	COMMAND(HW2SW_MPT, RELEASE),
	COMMAND(WRITE_MTT, PLAIN),
	COMMAND(MAP_EQ, PLAIN),
	COMMAND(SW2HW_EQ, PLAIN),
	COMMAND(HW2SW_EQ, RELEASE),
	COMMAND(SW2HW_CQ, PLAIN),
	COMMAND(HW2SW_CQ, RELEASE),
	COMMAND(RST2INIT_QP, PLAIN),
	COMMAND(INIT2RTR_QP, PLAIN),
	COMMAND(RTR2RTS_QP, PLAIN),
	COMMAND(RTS2RTS_QP, PLAIN),
	COMMAND(SQERR2RTS_QP, PLAIN),
	COMMAND(2ERR_QP, PLAIN),
	COMMAND(RTS2SQD_QP, PLAIN),
	COMMAND(SQD2RTS_QP, PLAIN),
	COMMAND(2RST_QP, RELEASE),
	COMMAND(QUERY_QP, PLAIN),
	COMMAND(CONF_SPECIAL_QP, PLAIN),
	COMMAND(MAD_IFC, QUIET),
	COMMAND(WRITE_MCG, PLAIN),
	COMMAND(MGID_HASH, PLAIN),
	COMMAND(MODIFY_CQ, PLAIN),
	COMMAND(INIT2INIT_QP, PLAIN),
	COMMAND(SYNC_TPT, RELEASE),
	COMMAND(DIAG_RPRT, QUIET),
	COMMAND(NOP, PLAIN),
	COMMAND(MOD_STAT_CFG, PLAIN),
	COMMAND(SW2HW_SRQ, PLAIN),
	COMMAND(HW2SW_SRQ, RELEASE),
	COMMAND(QUERY_SRQ, PLAIN),
	COMMAND(SQD2SQD_QP, PLAIN),
	COMMAND(ARM_SRQ, PLAIN),
	COMMAND(QUERY_PORT, PLAIN),
	COMMAND(SENSE_PORT, SLOW),
	COMMAND(SET_NODE, QUIET),
	COMMAND(RUN_FW, SLOW),
	COMMAND(ENABLE_LAM, QUIET),
	COMMAND(UNMAP_ICM, RELEASE),
	COMMAND(MAP_ICM, SLOW),
	COMMAND(UNMAP_ICM_AUX, RELEASE),
	COMMAND(MAP_ICM_AUX, SLOW),
	COMMAND(SET_ICM_SIZE, PLAIN),
	COMMAND(UNMAP_FA, RELEASE),
	COMMAND(MAP_FA, SLOW),
	{ "a command", LINOF_MLX_NO_COMMAND, SLOW },
};

static const struct command *describe(enum linof_mlx_op op)
{
	const struct command *command = commands;

	while (command->op && command->op != op)
		command++;
	return command;
}

static const struct refusal {
	u8 status;
	int err;
	const char *words;
} refusals[] = {
	{ 0x01, -EIO,		"an internal error" },
	{ 0x02, -EOPNOTSUPP,	"the firmware lacks this command" },
	{ 0x03, -EINVAL,	"a parameter is out of range" },
	{ 0x04, -ENXIO,		"the card is not in a state for it" },
	{ 0x05, -EINVAL,	"the object is reserved or does not exist" },
	{ 0x06, -EBUSY,		"the object is busy" },
	{ 0x07, -EIO,		"the card's memory is faulty" },
	{ 0x08, -ENOMEM,	"it exceeds a limit of the card" },
	{ 0x09, -EINVAL,	"the object is in another state" },
	{ 0x0a, -EINVAL,	"an index is out of range" },
	{ 0x0b, -EIO,		"the firmware's flash is corrupt" },
	{ 0x0c, -EIO,		"context memory is missing" },
	{ 0x10, -EINVAL,	"the QP is in another state" },
	{ 0x20, -EINVAL,	"a region's address or length is wrong" },
	{ 0x21, -EBUSY,		"windows are bound to the region" },
	{ 0x22, -ENODEV,	"the card has no memory of its own" },
	{ 0x30, -EINVAL,	"the packet is malformed" },
	{ 0x40, -ENOMEM,	"the CQ holds more entries than that" },
	{ 0, -EIO,		"an unknown status" },
};

static u32 hcr_read(struct linof_mlx *card, unsigned int word)
{
	return ioread32be(card->registers + HCR + word * sizeof(u32));
}

static void hcr_write(struct linof_mlx *card, unsigned int word, u32 value)
{
	iowrite32be(value, card->registers + HCR + word * sizeof(u32));
}

/* The toggle bit tells the last command's end from a write that has yet to arrive. */
static bool hcr_is_free(struct linof_mlx *card, u32 control)
{
	if (control & CONTROL_GO)
		return false;
	return !card->ops->has_toggle || !!(control & CONTROL_TOGGLE) == card->cmds.toggle;
}

/* A card that is being stopped reads like one that has gone. */
static u32 hcr_control(struct linof_mlx *card)
{
	return READ_ONCE(card->stopping) ? U32_MAX : hcr_read(card, HCR_CONTROL);
}

static int hcr_wait(struct linof_mlx *card, unsigned int seconds, u32 *control)
{
	int err = read_poll_timeout(hcr_control, *control,
				    *control == U32_MAX || hcr_is_free(card, *control), POLL_US,
				    seconds * USEC_PER_SEC, false, card);

	return *control == U32_MAX ? -ENODEV : err;
}

static void hcr_post(struct linof_mlx *card, const struct linof_mlx_cmd *cmd,
		     const struct linof_mlx_slot *slot)
{
	struct linof_mlx_cmds *cmds = &card->cmds;
	u64 in = cmd->in ? slot->dma : cmd->param;
	u64 out = cmd->out ? slot->dma + LINOF_MLX_MAILBOX_SIZE : 0;

	cmds->toggle ^= card->ops->has_toggle;
	hcr_write(card, HCR_IN_HIGH, upper_32_bits(in));
	hcr_write(card, HCR_IN_LOW, lower_32_bits(in));
	hcr_write(card, HCR_IN_MOD, cmd->in_mod);
	hcr_write(card, HCR_OUT_HIGH, upper_32_bits(out));
	hcr_write(card, HCR_OUT_LOW, lower_32_bits(out));
	hcr_write(card, HCR_TOKEN, FIELD_PREP(TOKEN_WORD, cmds->by_event ? slot->token : U16_MAX));
	hcr_write(card, HCR_CONTROL,
		  CONTROL_GO | FIELD_PREP(CONTROL_EVENT, cmds->by_event) |
		  FIELD_PREP(CONTROL_TOGGLE, cmds->toggle) |
		  FIELD_PREP(CONTROL_OP_MOD, cmd->op_mod) |
		  FIELD_PREP(CONTROL_OPCODE, cmd->op));
}

static int hcr_collect(struct linof_mlx *card, struct linof_mlx_slot *slot, unsigned int seconds)
{
	u32 control;
	int err = hcr_wait(card, seconds, &control);

	if (err)
		return err;
	slot->status = FIELD_GET(CONTROL_STATUS, control);
	slot->result = (u64)hcr_read(card, HCR_OUT_HIGH) << 32 | hcr_read(card, HCR_OUT_LOW);
	return 0;
}

/* Returns 0 once the slot has the firmware's answer. */
static int cmd_exchange(struct linof_mlx *card, const struct linof_mlx_cmd *cmd,
			struct linof_mlx_slot *slot, unsigned int seconds)
{
	struct linof_mlx_cmds *cmds = &card->cmds;
	u32 control;
	int err;

	mutex_lock(&cmds->register_mutex);
	err = hcr_wait(card, seconds, &control);
	if (!err) {
		hcr_post(card, cmd, slot);
		if (!cmds->by_event)
			err = hcr_collect(card, slot, seconds);
	}
	mutex_unlock(&cmds->register_mutex);
	if (err || !cmds->by_event)
		return err;

	if (!wait_for_completion_timeout(&slot->done, seconds * HZ))
		return -ETIMEDOUT;
	return linof_mlx_failed(card) ? -EIO : 0;
}

/* A token's low bits name its slot; the rest tell one use of it from the next. */
static struct linof_mlx_slot *slot_take(struct linof_mlx_cmds *cmds)
{
	struct linof_mlx_slot *slot;
	unsigned long index;

	down(&cmds->free_slots);
	spin_lock_irq(&cmds->lock);
	index = ffz(cmds->taken);
	__set_bit(index, &cmds->taken);
	__set_bit(index, &cmds->awaited);
	slot = &cmds->slots[index];
	slot->token += LINOF_MLX_CMD_SLOTS;
	reinit_completion(&slot->done);
	spin_unlock_irq(&cmds->lock);
	return slot;
}

static void slot_give_back(struct linof_mlx_cmds *cmds, struct linof_mlx_slot *slot)
{
	spin_lock_irq(&cmds->lock);
	__clear_bit(slot - cmds->slots, &cmds->taken);
	__clear_bit(slot - cmds->slots, &cmds->awaited);
	spin_unlock_irq(&cmds->lock);
	up(&cmds->free_slots);
}

void mlx_cmd_completed(struct linof_mlx *card, u16 token, u8 status, u64 result)
{
	struct linof_mlx_cmds *cmds = &card->cmds;
	unsigned int index = token % LINOF_MLX_CMD_SLOTS;
	struct linof_mlx_slot *slot = &cmds->slots[index];
	unsigned long flags;

	spin_lock_irqsave(&cmds->lock, flags);
	if (slot->token == token && __test_and_clear_bit(index, &cmds->awaited)) {
		slot->status = status;
		slot->result = result;
		complete(&slot->done);
	}
	spin_unlock_irqrestore(&cmds->lock, flags);
}

/* The card has failed, so a command that takes a slot after this is not posted. */
void mlx_cmds_abort(struct linof_mlx *card)
{
	struct linof_mlx_cmds *cmds = &card->cmds;
	unsigned int index;

	spin_lock_irq(&cmds->lock);
	for_each_set_bit(index, &cmds->awaited, LINOF_MLX_CMD_SLOTS)
		complete(&cmds->slots[index].done);
	cmds->awaited = 0;
	spin_unlock_irq(&cmds->lock);
}

static int cmd_refused(struct linof_mlx *card, const struct command *command, u8 status)
{
	const struct refusal *refusal = refusals;

	while (refusal->status && refusal->status != status)
		refusal++;
	/* The caller can carry on better if it knows at once that the card has died. */
	if (status == STATUS_INTERNAL_ERROR)
		mlx_check_health(card);
	if (linof_mlx_failed(card))
		return -EIO;
	if (command->trait == RELEASE)
		linof_mlx_fail(card, "it refused %s (%s)", command->name, refusal->words);
	else if ((command->trait != QUIET || status == STATUS_INTERNAL_ERROR) &&
		 __ratelimit(&card->cmds.log_limit))
		pci_err(card->pdev, "the card refused %s: %s (status %#x)\n", command->name,
			refusal->words, status);
	return refusal->err;
}

int linof_mlx_execute(struct linof_mlx *card, const struct linof_mlx_cmd *cmd)
{
	const struct command *command = describe(cmd->op);
	struct linof_mlx_slot *slot = slot_take(&card->cmds);
	int err;

	if (cmd->in) {
		memcpy_and_pad(slot->boxes, max(slot->dirty, cmd->in_len), cmd->in, cmd->in_len, 0);
		slot->dirty = cmd->in_len;
	}
	/* A short answer must not show what the last one held. */
	memset(slot->boxes + LINOF_MLX_MAILBOX_SIZE, 0, cmd->out_len);

	err = cmd_exchange(card, cmd, slot,
			   command->trait >= SLOW ? SLOW_TIMEOUT_SECONDS : TIMEOUT_SECONDS);
	if (err) {
		/* The first reason is the one that the log gets, so look for a better one. */
		mlx_check_health(card);
		linof_mlx_fail(card, "it did not answer %s", command->name);
		err = -EIO;
	} else if (slot->status) {
		err = cmd_refused(card, command, slot->status);
	} else if (cmd->out) {
		memcpy(cmd->out, slot->boxes + LINOF_MLX_MAILBOX_SIZE, cmd->out_len);
	} else if (cmd->result) {
		*cmd->result = slot->result;
	}
	slot_give_back(&card->cmds, slot);
	return err;
}
EXPORT_SYMBOL_GPL(linof_mlx_execute);

/* Unlike any other command, this one may go unanswered without harm to the card. */
bool mlx_cmds_interrupt_arrives(struct linof_mlx *card)
{
	const struct linof_mlx_cmd nop = { .op = LINOF_MLX_NOP, .in_mod = NOP_AT_ONCE };
	struct linof_mlx_slot *slot = slot_take(&card->cmds);
	int err = cmd_exchange(card, &nop, slot, INTERRUPT_TEST_SECONDS);

	/* A refusal has come by interrupt too. */
	if (!err && slot->status)
		cmd_refused(card, describe(nop.op), slot->status);
	slot_give_back(&card->cmds, slot);
	return !err;
}

void mlx_cmds_by_event(struct linof_mlx *card, unsigned int at_once)
{
	card->cmds.by_event = at_once;
	sema_init(&card->cmds.free_slots, clamp_t(unsigned int, at_once, 1, LINOF_MLX_CMD_SLOTS));
}

int mlx_cmds_init(struct linof_mlx *card)
{
	struct linof_mlx_cmds *cmds = &card->cmds;

	mutex_init(&cmds->register_mutex);
	spin_lock_init(&cmds->lock);
	ratelimit_state_init(&cmds->log_limit, DEFAULT_RATELIMIT_INTERVAL, REFUSALS_LOGGED);
	mlx_cmds_by_event(card, 0);
	for (unsigned int i = 0; i < LINOF_MLX_CMD_SLOTS; i++) {
		struct linof_mlx_slot *slot = &cmds->slots[i];

		slot->token = i;
		init_completion(&slot->done);
		slot->boxes = dmam_alloc_coherent(&card->pdev->dev, 2 * LINOF_MLX_MAILBOX_SIZE,
						  &slot->dma, GFP_KERNEL);
		if (!slot->boxes)
			return -ENOMEM;
	}
	return 0;
}
