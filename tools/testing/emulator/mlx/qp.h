/* SPDX-License-Identifier: GPL-2.0 */
/* Queue pairs: their context, and the commands that move them between states. */
#ifndef IBEMU_MLX_QP_H
#define IBEMU_MLX_QP_H

#include "mlx/card.h"

enum mlx_qp_opcode {
	RST2INIT_QP = 0x19,
	INIT2RTR_QP = 0x1a,
	RTR2RTS_QP = 0x1b,
	RTS2RTS_QP = 0x1c,
	SQERR2RTS_QP = 0x1d,
	RTS2SQD_QP = 0x1f,
	SQD2RTS_QP = 0x20,
	INIT2INIT_QP = 0x2d,
	SQD2SQD_QP = 0x38,
};

/* The fields that have the same place in both families. */
enum {
	QPC_STATE = FIELD(0x00, 31, 28),
	QPC_SERVICE = FIELD(0x00, 23, 16),
	QPC_MIGRATION = FIELD(0x00, 12, 11),
	QPC_MTU = FIELD(0x08, 31, 29),
	QPC_LOG_MESSAGE = FIELD(0x08, 28, 24),
	QPC_LOG_RECEIVES = FIELD(0x08, 22, 19),
	QPC_LOG_RECEIVE_STRIDE = FIELD(0x08, 18, 16),
	QPC_LOG_SENDS = FIELD(0x08, 14, 11),
	QPC_LOG_SEND_STRIDE = FIELD(0x08, 10, 8),
	QPC_UAR = FIELD(0x0c, 23, 0),
	QPC_REMOTE_QPN = FIELD(0x14, 23, 0),
	QPC_LOG_INITIATOR_DEPTH = FIELD(0x70, 23, 21),
	QPC_RETRY_COUNT = FIELD(0x70, 18, 16),
	QPC_SEND_PSN = FIELD(0x78, 23, 0),
	QPC_SEND_CQ = FIELD(0x7c, 23, 0),
	QPC_LOG_RESPONDER_RESOURCES = FIELD(0x90, 23, 21),
	QPC_REMOTE_READ = FLAG(0x90, 15),
	QPC_REMOTE_WRITE = FLAG(0x90, 14),
	QPC_REMOTE_ATOMIC = FLAG(0x90, 13),
	QPC_MIN_RNR_TIMER = FIELD(0x94, 28, 24),
	QPC_RECEIVE_PSN = FIELD(0x94, 23, 0),
	QPC_RECEIVE_CQ = FIELD(0x9c, 23, 0),
	QPC_QKEY = WORD(0xa8),
	QPC_HAS_SRQ = FLAG(0xac, 24),
	QPC_SRQ = FIELD(0xac, 23, 0),
};

/* The mask of optional parameters at the start of the mailbox. The families add their own. */
enum {
	OPTION_REMOTE_READ = BIT(1),
	OPTION_REMOTE_ATOMIC = BIT(2),
	OPTION_REMOTE_WRITE = BIT(3),
	OPTION_PKEY_INDEX = BIT(4),
	OPTION_QKEY = BIT(5),
	OPTION_RNR_TIMER = BIT(6),
	OPTION_PATH = BIT(7),
	OPTION_INITIATOR_DEPTH = BIT(8),
	OPTION_RESPONDER_RESOURCES = BIT(9),
	OPTION_MIGRATION = BIT(10),
	OPTION_RETRY_COUNT = BIT(12),
	OPTION_ACK_TIMEOUT = BIT(14),
	OPTION_SCHEDULE_QUEUE = BIT(16),
};

/* After RST2INIT, a field is taken by the one command that requires it, or as an option. */
struct mlx_qp_change {
	u32 field;		/* 0 ends a list */
	u16 required_by;
	u32 option;
};

struct mlx_qp_format {
	size_t size;		/* of the model's structure */
	u32 context_size;
	u32 path;		/* the offset of the primary path */
	u32 pd;			/* a field */
	u8 log_max_message;
	const struct mlx_qp_change *changes;

	bool (*is_privileged)(struct mlx_card *card, const u8 *context);
	/* The last step of RST2INIT that can fail: finds the rings. */
	enum mlx_status (*prepare)(struct mlx_command *command, struct mlx_qp *qp);
	/* Judges the context that a command would leave. */
	enum mlx_status (*check)(struct mlx_command *command, const struct mlx_qp *qp,
				 const u8 *context);
	/* Sets the attributes whose place is the family's own: port, SL and RNR retries. */
	void (*update)(struct mlx_qp *qp);
	/* Optional: adds to the answer to QUERY_QP. */
	void (*describe)(const struct mlx_qp *qp, u8 *context);
};

static inline bool mlx_qp_is_connected(const struct mlx_qp *qp)
{
	return qp->qp.attr.type == QP_RC || qp->qp.attr.type == QP_UC;
}

enum mlx_status mlx_create_qp(struct mlx_command *command);
enum mlx_status mlx_modify_qp(struct mlx_command *command);
enum mlx_status mlx_fail_qp(struct mlx_command *command);
enum mlx_status mlx_reset_qp(struct mlx_command *command);
enum mlx_status mlx_query_qp(struct mlx_command *command);
void mlx_qp_free(void *object);
struct qp *mlx_find_qp(struct adapter *adapter, unsigned int port, u32 qpn);
void mlx_qp_event(struct qp *engine_qp, enum qp_event event);

#endif
