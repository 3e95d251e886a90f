// SPDX-License-Identifier: GPL-2.0
/*
 * The send queue. An idle queue learns of a WQE from the doorbell. A busy one
 * only counts the doorbell, and follows the link in the WQE before, so software
 * must get both right.
 *
 * In Tavor mode a doorbell announces a chain, up to the next link that is marked
 * as having a doorbell. A mem-free card's doorbell counts WQEs.
 */
#include "infinihost/infinihost.h"

#define CONTROL_SIGNALED FLAG(0x08, 3)
#define DATAGRAM_VECTOR_KEY WORD(0x04)	/* Tavor mode, like the next */
#define DATAGRAM_VECTOR_ADDRESS 0x08
#define VECTOR_MESSAGE_SIZE FIELD(0x08, 13, 12)
#define MESSAGES_UP_TO_2048 3
#define LOCAL_VECTOR_GID_END 2
#define DOORBELL_FENCE BIT(5)

static struct ih_descriptor *descriptor_at(struct ih_send_queue *queue, u32 index)
{
	return &queue->descriptors[index % IH_DESCRIPTORS];
}

static void learn_next(struct ih_send_queue *queue, struct ih_descriptor descriptor)
{
	*descriptor_at(queue, queue->fetched_end) = descriptor;
	queue->knows_next = true;
}

/* The record is written first, so it is never behind the doorbells. */
static void check_counters(struct infinihost *ih, struct ih_qp *qp, u16 first, u32 count)
{
	struct ih_send_queue *queue = &qp->send;
	u16 ahead = ih_read_record(ih, &queue->record, 0) - first;

	if (first != queue->announced)
		ih_violation(ih, "wqe-chain", "QP %#x is rung for WQE %#x, but has reached %#x",
			     qp->qp.number, first, queue->announced);
	else if (ahead < count || ahead > queue->shape.entries)
		ih_violation(ih, "doorbell-record",
			     "QP %#x is rung for %u WQEs, but its record has %u", qp->qp.number,
			     count, ahead);
	queue->announced = first + count;
}

void ih_send_doorbell(struct infinihost *ih, u32 page, u32 high, u32 low)
{
	struct ih_qp *qp = mlx_find(&ih->card, KIND_QP, low >> 8);
	struct ih_descriptor first = {
		.address = high - high % WQE_ALIGNMENT,
		.opcode = high % WQE_OPCODES,
		.units = low & field_mask(NEXT_UNITS),
		.fence = high & DOORBELL_FENCE,
		.has_doorbell = true,
	};
	u32 credits = 1;

	++*ih->card.count.send_doorbells;
	if (!qp || !mlx_may_ring(&ih->card, page, qp->qp.uar, KIND_QP, qp->qp.number))
		return;
	if (ih->mem_free) {
		credits = high >> 24 ?: 256;
		first.address = ih_slot_address(&qp->send.shape, high >> 8);
		if (qp->qp.privileged)
			check_counters(ih, qp, high >> 8, credits);
	}
	if (!qp->send.knows_next) {
		learn_next(&qp->send, first);
		credits--;
	}
	qp->send.credits += credits;
	qp_kick(&qp->qp.qp);
}

static bool link_is_sound(const struct infinihost *ih, const struct ih_send_queue *queue,
			  const struct ih_descriptor *link)
{
	if (ih->mem_free && link->address != ih_slot_address(&queue->shape, queue->fetched_end))
		return false;
	return link->units && link->has_doorbell;
}

/* A WQE has been read for the first time. Software may be appending to it meanwhile. */
static void follow_link(struct infinihost *ih, struct ih_qp *qp, const u8 *wqe)
{
	struct ih_descriptor link = ih_read_link(wqe);
	struct ih_send_queue *queue = &qp->send;

	++*ih->card.count.send_wqes;
	queue->fetched_end++;
	queue->knows_next = false;
	if (!ih->mem_free && link.units && !link.has_doorbell) {
		learn_next(queue, link);
	} else if (queue->credits) {
		if (qp->qp.privileged && !link_is_sound(ih, queue, &link))
			ih_violation(ih, "wqe-chain", "QP %#x: send %#x is posted, but not linked",
				     qp->qp.number, queue->fetched_end);
		queue->credits--;
		learn_next(queue, link);
	}
}

u32 ih_abandon_sends(struct ih_send_queue *queue, u32 index)
{
	u32 doorbells = queue->credits;

	for (u32 i = index + 1; i != queue->fetched_end + queue->knows_next; i++)
		doorbells += descriptor_at(queue, i)->has_doorbell;
	queue->covered = queue->fetched_end - (index + 1);
	queue->knows_next = false;
	queue->credits = 0;
	return doorbells;
}

/* A mem-free card wants a GID that ends in 2 even where it sends no GRH. */
static bool vector_is_sound(const struct infinihost *ih, const u8 *vector,
			    const struct address *address)
{
	return get_field(vector, VECTOR_MESSAGE_SIZE) == MESSAGES_UP_TO_2048 &&
	       (!ih->mem_free || address->global ||
		address->dgid[GID_SIZE - 1] == LOCAL_VECTOR_GID_END);
}

/* In Tavor mode the segment points at the address vector. */
static enum wqe_fault read_datagram(const struct mlx_qp *qp, struct wqe_cursor *cursor,
				    struct send_request *request)
{
	const u8 *segment = wqe_take(cursor, WQE_DATAGRAM_SIZE);
	struct infinihost *ih = ih_of(qp->card);
	u8 vector[ADDRESS_VECTOR_SIZE];

	if (!segment)
		return WQE_BAD_SIZE;
	memcpy(vector, segment, sizeof(vector));
	if (!ih->mem_free) {
		struct ih_buffer home = { .key = get_field(segment, DATAGRAM_VECTOR_KEY),
					  .pd = qp->pd };

		if (!ih_buffer_read(ih, &home, get_be64(segment + DATAGRAM_VECTOR_ADDRESS), vector,
				    sizeof(vector)))
			return WQE_BAD_ADDRESS;
	}
	if (mlx_read_destination(qp, vector, segment, request) ||
	    !vector_is_sound(ih, vector, &request->address))
		return WQE_BAD_ADDRESS;
	/* The index runs through the tables of both ports. */
	request->address.gid_index %= IH_GUIDS;
	mlx_note_offload(qp, cursor->wqe, (struct mlx_offload){}, request);
	return WQE_SOUND;
}

static const struct wqe_format wqe_format = {
	.opcodes = BIT(WQE_NOP) | BIT(WQE_SEND) | BIT(WQE_SEND_IMMEDIATE) | BIT(WQE_WRITE) |
		   BIT(WQE_WRITE_IMMEDIATE) | BIT(WQE_READ) | BIT(WQE_COMPARE_SWAP) |
		   BIT(WQE_FETCH_ADD),
	.max_read_size = WQE_MAX_SIZE,
	.read_datagram = read_datagram,
};

bool ih_fetch_send(struct qp *engine_qp, struct send_request *request)
{
	struct ih_qp *qp = ih_qp_of(engine_qp);
	struct infinihost *ih = ih_of(qp->qp.card);
	struct ih_descriptor descriptor = *descriptor_at(&qp->send, request->index);
	bool is_new = request->index == qp->send.fetched_end;
	u8 wqe[WQE_MAX_SIZE];
	struct wqe_cursor cursor = { .wqe = wqe, .size = descriptor.units * WQE_UNIT };

	if (is_new && !qp->send.knows_next)
		return false;
	if (!ih_buffer_read(ih, &qp->send.buffer, descriptor.address, wqe,
			    MAX(cursor.size, WQE_UNIT))) {
		qp_fail_soon(engine_qp);
		return false;
	}
	if (is_new)
		follow_link(ih, qp, wqe);
	request->next_index = request->index + 1;
	request->fence = descriptor.fence;
	request->signaled = get_field(wqe, CONTROL_SIGNALED);
	mlx_decode_wqe(&qp->qp, &wqe_format, descriptor.opcode, cursor, request);
	ih_apply_send_policy(qp, request);
	return true;
}

/* The only local operation is NOP. */
enum status ih_run_local(struct qp *engine_qp, const struct send_request *request)
{
	return STATUS_SUCCESS;
}
