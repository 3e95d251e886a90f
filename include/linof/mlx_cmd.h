/* SPDX-License-Identifier: GPL-2.0 */
/* Firmware commands of Mellanox cards. */
#ifndef LINOF_MLX_CMD_H
#define LINOF_MLX_CMD_H

#include <linux/completion.h>
#include <linux/mutex.h>
#include <linux/ratelimit.h>
#include <linux/semaphore.h>
#include <linux/spinlock.h>

struct linof_mlx;

/* Each also has a row in the table of command.c. */
enum linof_mlx_op {
	LINOF_MLX_NO_COMMAND,
	LINOF_MLX_SYS_EN		= 0x001,
	LINOF_MLX_SYS_DIS		= 0x002,
	LINOF_MLX_QUERY_DEV_CAP		= 0x003,
	LINOF_MLX_QUERY_FW		= 0x004,
	LINOF_MLX_QUERY_DDR		= 0x005,
	LINOF_MLX_QUERY_ADAPTER		= 0x006,
	LINOF_MLX_INIT_HCA		= 0x007,
	LINOF_MLX_CLOSE_HCA		= 0x008,
	LINOF_MLX_INIT_PORT		= 0x009,
	LINOF_MLX_CLOSE_PORT		= 0x00a,
	LINOF_MLX_SET_PORT		= 0x00c,
	LINOF_MLX_SW2HW_MPT		= 0x00d,
	LINOF_MLX_HW2SW_MPT		= 0x00f,
	LINOF_MLX_WRITE_MTT		= 0x011,
	LINOF_MLX_MAP_EQ		= 0x012,
	LINOF_MLX_SW2HW_EQ		= 0x013,
	LINOF_MLX_HW2SW_EQ		= 0x014,
	LINOF_MLX_SW2HW_CQ		= 0x016,
	LINOF_MLX_HW2SW_CQ		= 0x017,
	LINOF_MLX_RST2INIT_QP		= 0x019,
	LINOF_MLX_INIT2RTR_QP		= 0x01a,
	LINOF_MLX_RTR2RTS_QP		= 0x01b,
	LINOF_MLX_RTS2RTS_QP		= 0x01c,
	LINOF_MLX_SQERR2RTS_QP		= 0x01d,
	LINOF_MLX_2ERR_QP		= 0x01e,
	LINOF_MLX_RTS2SQD_QP		= 0x01f,
	LINOF_MLX_SQD2RTS_QP		= 0x020,
	LINOF_MLX_2RST_QP		= 0x021,
	LINOF_MLX_QUERY_QP		= 0x022,
	LINOF_MLX_CONF_SPECIAL_QP	= 0x023,
	LINOF_MLX_MAD_IFC		= 0x024,
	LINOF_MLX_WRITE_MCG		= 0x026,
	LINOF_MLX_MGID_HASH		= 0x027,
	LINOF_MLX_MODIFY_CQ		= 0x02c,
	LINOF_MLX_INIT2INIT_QP		= 0x02d,
	LINOF_MLX_SYNC_TPT		= 0x02f,
	LINOF_MLX_DIAG_RPRT		= 0x030,
	LINOF_MLX_NOP			= 0x031,
	LINOF_MLX_MOD_STAT_CFG		= 0x034,
	LINOF_MLX_SW2HW_SRQ		= 0x035,
	LINOF_MLX_HW2SW_SRQ		= 0x036,
	LINOF_MLX_QUERY_SRQ		= 0x037,
	LINOF_MLX_SQD2SQD_QP		= 0x038,
	LINOF_MLX_ARM_SRQ		= 0x040,
	LINOF_MLX_QUERY_PORT		= 0x043,
	LINOF_MLX_SENSE_PORT		= 0x04d,
	LINOF_MLX_SET_NODE		= 0x05a,
	LINOF_MLX_RUN_FW		= 0xff6,
	LINOF_MLX_ENABLE_LAM		= 0xff8,
	LINOF_MLX_UNMAP_ICM		= 0xff9,
	LINOF_MLX_MAP_ICM		= 0xffa,
	LINOF_MLX_UNMAP_ICM_AUX		= 0xffb,
	LINOF_MLX_MAP_ICM_AUX		= 0xffc,
	LINOF_MLX_SET_ICM_SIZE		= 0xffd,
	LINOF_MLX_UNMAP_FA		= 0xffe,
	LINOF_MLX_MAP_FA		= 0xfff,
};

#define LINOF_MLX_MAILBOX_SIZE	4096

/**
 * struct linof_mlx_cmd - one command; what is left out is zero
 * @op: Which one.
 * @op_mod: The opcode modifier.
 * @in_mod: The input modifier, most often an object's number.
 * @param: The immediate input, if there is no @in.
 * @in: What the input mailbox starts with. The rest of it is zero.
 * @in_len: At most LINOF_MLX_MAILBOX_SIZE.
 * @out: Where the start of the output mailbox goes.
 * @out_len: Likewise.
 * @result: Where the immediate output goes, if there is no @out.
 */
struct linof_mlx_cmd {
	enum linof_mlx_op op;
	u8 op_mod;
	u32 in_mod;
	u64 param;
	const void *in;
	size_t in_len;
	void *out;
	size_t out_len;
	u64 *result;
};

/*
 * Sleeps, allocates nothing, and logs a failure in words. A timeout stops the
 * card. So does the failure of a command that takes memory back (HW2SW, 2RST,
 * UNMAP, CLOSE_HCA): whatever that returns, the memory can be freed.
 */
int linof_mlx_execute(struct linof_mlx *card, const struct linof_mlx_cmd *cmd);

/* As in linof_mlx_run(card, .op = LINOF_MLX_CLOSE_PORT, .in_mod = 1). */
#define linof_mlx_run(card, ...) \
	linof_mlx_execute(card, &(const struct linof_mlx_cmd) { __VA_ARGS__ })

#define LINOF_MLX_CMD_SLOTS	8

/* A command under way, and its mailboxes. */
struct linof_mlx_slot {
	void *boxes;
	dma_addr_t dma;
	size_t dirty;		/* bytes of the input mailbox that are not zero */
	struct completion done;
	u16 token;
	u8 status;
	u64 result;
};

struct linof_mlx_cmds {
	struct semaphore free_slots;
	struct linof_mlx_slot slots[LINOF_MLX_CMD_SLOTS];
	bool by_event;			/* changes only while no command runs */
	struct ratelimit_state log_limit;	/* the card's own, so that it hides no other's */

	struct mutex register_mutex;	/* the command register, and @toggle */
	bool toggle;

	spinlock_t lock;		/* below, and each slot's token and outcome */
	unsigned long taken;
	unsigned long awaited;
};

#endif
