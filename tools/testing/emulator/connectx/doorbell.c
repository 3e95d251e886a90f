// SPDX-License-Identifier: GPL-2.0
/*
 * The UAR pages. A doorbell counts only in the page that its queue's context
 * names, which keeps processes from ringing each other's.
 */
#include "connectx/connectx.h"

#define SEND_DOORBELL 0x14
#define CQ_DOORBELL 0x20
#define EQ_DOORBELLS 0x800
#define EQ_DOORBELL_SIZE 8
#define EQS_PER_UAR 4

/* A BlueFlame register is two buffers, written in turn. */
#define BLUEFLAME_BUFFER_SIZE BIT(CX_LOG_BLUEFLAME_SIZE - 1)
#define BLUEFLAME_QPN_WORD 4

static bool is_kernel_page(const struct connectx *card, u32 page)
{
	return card->mlx.uars[page].privileged_qps;
}

static void ring_send(struct connectx *card, u32 page, u32 value)
{
	struct cx_qp *qp = mlx_find(&card->mlx, KIND_QP, value >> 8);

	++*card->mlx.count.send_doorbells;
	if (qp && mlx_may_ring(&card->mlx, page, qp->mlx.uar, KIND_QP, qp->mlx.number))
		cx_send_doorbell(qp);
}

static void ring_cq(struct connectx *card, u32 page, u32 request, u32 consumed)
{
	struct cx_cq *cq = mlx_find(&card->mlx, KIND_CQ, request & MLX_INDEX_MASK);

	++*card->mlx.count.cq_doorbells;
	if (cq && mlx_may_ring(&card->mlx, page, cq->mlx.uar, KIND_CQ, cq->mlx.number))
		cx_cq_arm(cq, request, consumed, is_kernel_page(card, page));
}

static void ring_eq(struct connectx *card, u32 page, u32 offset, u32 value)
{
	u32 slot = (offset - EQ_DOORBELLS) / EQ_DOORBELL_SIZE;

	if (slot >= EQS_PER_UAR || offset % EQ_DOORBELL_SIZE) {
		cx_violation(card, "unknown-register", "write at %#x in UAR %u, which serves EQs",
			     offset, page);
		return;
	}
	++*card->mlx.count.eq_doorbells;
	cx_eq_doorbell(card, page * EQS_PER_UAR + slot, value);
}

/* A WQE written to a BlueFlame page is in its ring too, so here it is only a doorbell. */
void cx_uar_write(struct mlx_card *common, u32 page, u32 offset, u32 value)
{
	struct connectx *card = cx_of(common);

	if (page >= CX_UARS) {
		if (offset % BLUEFLAME_BUFFER_SIZE == BLUEFLAME_QPN_WORD)
			ring_send(card, page - CX_UARS, value);
	} else if (page < CX_EQ_UARS) {
		ring_eq(card, page, offset, value);
	} else if (offset == SEND_DOORBELL) {
		ring_send(card, page, value);
	} else if (offset == CQ_DOORBELL) {
		card->mlx.uars[page].first_half = value;
	} else if (offset == CQ_DOORBELL + 4) {
		ring_cq(card, page, card->mlx.uars[page].first_half, value);
	}
}
