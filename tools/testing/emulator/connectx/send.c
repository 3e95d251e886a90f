// SPDX-License-Identifier: GPL-2.0
/*
 * The send ring. A WQE is the card's when its owner bit equals the parity of
 * the lap; the doorbell only says that it is worth looking.
 *
 * Unless told not to, the silicon reads ahead in 64-byte blocks. So software
 * must stamp the first word of each later block of the WQEs that it still owns.
 */
#include "connectx/connectx.h"

#define BLOCK_SIZE 64
#define STAMP 0xffffffff
#define OWNER_BIT 0x80
#define WQE_UNITS FIELD(0x04, 5, 0)

/* Linux leaves entries this large unstamped: their size overflows its field. */
#define UNSTAMPED_STRIDE 1024

static bool is_posted(const struct cx_ring *ring, const u8 *entry, u32 index)
{
	return !(__atomic_load_n(entry, __ATOMIC_ACQUIRE) & OWNER_BIT) == !(index & ring->entries);
}

static bool is_stamped(const struct cx_ring *ring, const u8 *entry)
{
	for (u32 at = BLOCK_SIZE; at < ring->stride; at += BLOCK_SIZE)
		if (get_be32(entry + at) != STAMP)
			return false;
	return true;
}

enum mlx_status cx_check_send_ring(struct mlx_command *command, struct cx_qp *qp)
{
	const struct cx_ring *ring = &qp->send_ring;

	if (ring->stride == UNSTAMPED_STRIDE)
		qp->check_stamps = false;
	for (u32 i = 0; qp->mlx.privileged && i < ring->entries; i++) {
		const u8 *entry = cx_ring_at(qp->card, ring, i, false);

		if (!entry)
			return MLX_BAD_PARAMETER;
		if (is_posted(ring, entry, i))
			return refuse(command, MLX_BAD_PARAMETER, "wqe-owner",
				      "send entry %u of QP %#x looks posted", i, qp->mlx.number);
		if (qp->check_stamps && !is_stamped(ring, entry))
			return refuse(command, MLX_BAD_PARAMETER, "wqe-stamp",
				      "send entry %u of QP %#x is not stamped", i, qp->mlx.number);
	}
	return MLX_OK;
}

/*
 * Software may be filling in the entry at @index, but not the one after it. If
 * @index is still unposted afterwards, the look at that one was undisturbed.
 */
static void check_headroom(struct cx_qp *qp, const u8 *entry, u32 index)
{
	const struct cx_ring *ring = &qp->send_ring;
	const u8 *next = cx_ring_at(qp->card, ring, index + 1, false);

	if (!next || is_stamped(ring, next))
		return;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (is_posted(ring, entry, index))
		return;
	qp->check_stamps = false;
	cx_violation(qp->card, "wqe-stamp", "QP %#x: send entry %#x is unposted and unstamped",
		     qp->mlx.number, index + 1);
}

/*
 * The card may have run ahead of its doorbells, so one that finds nothing new is
 * wrong only if there have been more doorbells than WQEs.
 */
void cx_send_doorbell(struct cx_qp *qp)
{
	u32 index = qp->doorbell_end++;

	if (qp->mlx.privileged && index == qp->fetched_end) {
		const u8 *entry = cx_ring_at(qp->card, &qp->send_ring, index, false);

		if (entry && !is_posted(&qp->send_ring, entry, index))
			cx_violation(qp->card, "wqe-owner",
				     "QP %#x: rung, but send entry %#x is not the card's",
				     qp->mlx.number, index);
	}
	qp_kick(&qp->mlx.qp);
}

/* A WQE may take several entries, and wrap around. Returns how many, or 0. */
static u32 copy_wqe(struct cx_qp *qp, u32 index, u8 *wqe, u32 size)
{
	const struct cx_ring *ring = &qp->send_ring;
	u32 entries = 0;

	for (u32 done = 0; done < size; done += ring->stride) {
		const u8 *entry = cx_ring_at(qp->card, ring, index + entries++, false);

		if (!entry)
			return 0;
		memcpy(wqe + done, entry, MIN(ring->stride, size - done));
	}
	return entries;
}

bool cx_fetch_send(struct qp *engine_qp, struct send_request *request)
{
	struct cx_qp *qp = cx_qp_of(engine_qp);
	const u8 *entry = cx_ring_at(qp->card, &qp->send_ring, request->index, false);
	bool is_new = request->index == qp->fetched_end;
	u8 wqe[WQE_MAX_SIZE];
	u32 size, entries;

	if (!entry) {
		qp_fail_soon(engine_qp);
		return false;
	}
	if (!is_posted(&qp->send_ring, entry, request->index)) {
		if (is_new && qp->check_stamps)
			check_headroom(qp, entry, request->index);
		return false;
	}

	size = 16 * get_field(entry, WQE_UNITS);
	entries = copy_wqe(qp, request->index, wqe, MAX(size, 16));
	if (!entries) {
		qp_fail_soon(engine_qp);
		return false;
	}
	request->next_index = request->index + entries;
	if (is_new) {
		qp->fetched_end = request->next_index;
		++*qp->card->mlx.count.send_wqes;
	}
	cx_decode_wqe(qp, wqe, size, request);
	return true;
}
