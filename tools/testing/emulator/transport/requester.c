// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "transport/requester.h"

/* Within a long message, so that every burst shows progress. */
#define ACK_INTERVAL (BURST / 2)
/* No send queue is longer. It bounds the flush of one whose entries all look valid. */
#define FLUSH_MAX 65536

#define UD_OPERATIONS (BIT(OP_SEND) | BIT(OP_SEND_IMMEDIATE) | BIT(OP_LOCAL))
#define UC_OPERATIONS (UD_OPERATIONS | BIT(OP_WRITE) | BIT(OP_WRITE_IMMEDIATE))

static const u32 allowed_operations[] = {
	[QP_RC] = ~BIT(OP_RAW_PACKET),
	[QP_UC] = UC_OPERATIONS,
	[QP_UD] = UD_OPERATIONS,
	[QP_SMI] = UD_OPERATIONS | BIT(OP_RAW_PACKET),
	[QP_GSI] = UD_OPERATIONS | BIT(OP_RAW_PACKET),
};

/* By operation, whether the packet is the first, and whether it is the last. */
static const u8 packet_kinds[][2][2] = {
	[OP_SEND] = { { SEND_MIDDLE, SEND_LAST }, { SEND_FIRST, SEND_ONLY } },
	[OP_SEND_IMMEDIATE] = {
		{ SEND_MIDDLE, SEND_LAST_IMMEDIATE }, { SEND_FIRST, SEND_ONLY_IMMEDIATE },
	},
	[OP_SEND_INVALIDATE] = {
		{ SEND_MIDDLE, SEND_LAST_INVALIDATE }, { SEND_FIRST, SEND_ONLY_INVALIDATE },
	},
	[OP_WRITE] = { { WRITE_MIDDLE, WRITE_LAST }, { WRITE_FIRST, WRITE_ONLY } },
	[OP_WRITE_IMMEDIATE] = {
		{ WRITE_MIDDLE, WRITE_LAST_IMMEDIATE }, { WRITE_FIRST, WRITE_ONLY_IMMEDIATE },
	},
	[OP_READ][true][true] = READ_REQUEST,
	[OP_COMPARE_SWAP][true][true] = COMPARE_SWAP,
	[OP_FETCH_ADD][true][true] = FETCH_ADD,
};

struct requester *requester_create(struct qp *qp)
{
	struct requester *requester = allocate(sizeof(*requester));

	requester->qp = qp;
	requester->timer.expired = recovery_timer_expired;
	return requester;
}

void requester_destroy(struct requester *requester)
{
	timer_stop(&requester->timer);
	free(requester);
}

bool requester_is_idle(const struct requester *requester)
{
	return requester->oldest == requester->end;
}

static bool fetch(struct requester *requester, u32 index)
{
	struct send_request *request = &requester->request;

	requester->loaded = NULL;
	memset(request, 0, offsetof(struct send_request, data.segments));
	request->index = index;
	return requester->qp->adapter->ops->fetch_send(requester->qp, request);
}

const struct send_request *requester_load(struct requester *requester, struct flight *flight)
{
	const struct send_request *request = &requester->request;
	struct qp *qp = requester->qp;

	if (requester->loaded == flight)
		return request;
	if (!fetch(requester, flight->index) || request->status ||
	    request->operation != flight->operation || request->data.length != flight->length) {
		if (!qp->of_process)
			violation(&qp->adapter->node, "send-entry-changed",
				  "entry %#x of QP %#x changed before it completed", flight->index,
				  qp->attr.qpn);
		flight->status = STATUS_LOCAL_OPERATION;
		return NULL;
	}
	requester->loaded = flight;
	return request;
}

static void complete(struct qp *qp, const struct flight *flight, enum status status)
{
	const struct completion completion = {
		.is_send = true,
		.status = status,
		.index = flight->index,
		.tag = flight->tag,
		.operation = flight->operation,
		.length = flight->length,
	};

	if (status || flight->signaled)
		qp->adapter->ops->complete(qp, &completion);
}

static void retire_oldest(struct requester *requester, enum status status)
{
	const struct flight *flight = flight_at(requester, requester->oldest);

	if (requester->sending == requester->oldest) {
		requester->sending++;
		requester->sent = 0;
	}
	requester->oldest++;
	requester->acknowledged = 0;
	requester->fetches -= operation_fetches(flight->operation);
	complete(requester->qp, flight, status);
}

void requester_retire(struct requester *requester)
{
	struct qp *qp = requester->qp;

	while (!requester_is_idle(requester)) {
		const struct flight *flight = flight_at(requester, requester->oldest);

		if (!flight->status && requester->acknowledged < flight->psns)
			break;
		retire_oldest(requester, flight->status);
		if (flight->status)
			qp_set_state(qp, qp->attr.type == QP_RC ? QP_ERROR : QP_SQE);
	}
}

/* Makes the request just fetched the newest flight. */
static struct flight *append_flight(struct requester *requester)
{
	const struct send_request *request = &requester->request;
	struct flight *flight = flight_at(requester, requester->end++);

	*flight = (struct flight){
		.index = request->index,
		.tag = request->tag,
		.operation = request->operation,
		.signaled = request->signaled,
		.length = request->data.length,
		.mtu = qp_mtu(requester->qp),
		.first_psn = requester->qp->next_psn & PSN_MASK,
	};
	requester->loaded = flight;
	requester->fetches += operation_fetches(flight->operation);
	requester->qp->send_index = request->next_index;
	return flight;
}

void requester_flush(struct requester *requester)
{
	timer_stop(&requester->timer);
	requester->paused = false;
	while (!requester_is_idle(requester))
		retire_oldest(requester, STATUS_FLUSHED);

	for (int i = 0; i < FLUSH_MAX && fetch(requester, requester->qp->send_index); i++) {
		append_flight(requester);
		retire_oldest(requester, STATUS_FLUSHED);
	}
	requester->qp->doorbell = false;
}

static enum status check_request(const struct qp *qp, const struct send_request *request)
{
	bool atomic = request->operation == OP_COMPARE_SWAP || request->operation == OP_FETCH_ADD;

	if (request->status)
		return request->status;
	if (!(allowed_operations[qp->attr.type] & BIT(request->operation)))
		return STATUS_LOCAL_OPERATION;
	if (request->data.length > MESSAGE_MAX || (atomic && request->data.length != ATOMIC_SIZE))
		return STATUS_LOCAL_LENGTH;
	return STATUS_SUCCESS;
}

static bool must_wait(struct requester *requester, const struct send_request *request)
{
	const struct qp *qp = requester->qp;
	u32 outstanding;

	if (requester_is_idle(requester))
		return false;
	if (request->fence && (requester->fetches || request->operation == OP_LOCAL))
		return true;
	if (operation_fetches(request->operation) &&
	    requester->fetches >= MAX(qp->attr.initiator_depth, 1U))
		return true;
	outstanding = psn_distance(flight_at(requester, requester->oldest)->first_psn,
				   qp->next_psn);
	return outstanding + packets_for(request->data.length, qp_mtu(qp)) > PSN_WINDOW;
}

/* Takes the next request off the send queue. What needs no PSN is done here and now. */
static bool start_request(struct requester *requester)
{
	const struct send_request *request = &requester->request;
	struct qp *qp = requester->qp;
	struct flight *flight;

	if (!qp->doorbell || qp->state != QP_RTS ||
	    requester->end - requester->oldest == QP_MAX_IN_FLIGHT)
		return false;
	qp->doorbell = fetch(requester, qp->send_index);
	if (!qp->doorbell || must_wait(requester, request))
		return false;

	flight = append_flight(requester);
	flight->status = check_request(qp, request);
	if (flight->status)
		return true;

	if (flight->operation == OP_LOCAL) {
		flight->status = qp->adapter->ops->run_local(qp, request);
	} else if (!qp_is_connected(qp)) {
		flight->status = datagram_send(qp, request);
	} else {
		flight->psns = packets_for(flight->length, flight->mtu);
		qp->next_psn = psn_add(qp->next_psn, flight->psns);
	}
	return true;
}

/* Sends the next packet of @flight. A Read asks for all that it still lacks. */
static void send_packet(struct requester *requester, struct flight *flight,
			const struct send_request *request)
{
	bool fetches = operation_fetches(flight->operation);
	bool first = fetches || !requester->sent;
	bool last = fetches || requester->sent + 1 == flight->psns;
	u32 offset = requester->sent * flight->mtu;
	struct qp *qp = requester->qp;
	u8 payload[PAYLOAD_MAX];
	struct packet packet = {
		.opcode = packet_kinds[flight->operation][first][last],
		.psn = psn_add(flight->first_psn, requester->sent),
		.solicited = last && request->solicited,
		.address = request->remote_address + offset,
		.rkey = request->rkey,
		.dma_length = flight->length - offset,
		.swap_add = request->swap_add,
		.compare = request->compare,
		.immediate = request->immediate,
		.payload = payload,
		.payload_length = fetches ? 0 : MIN(flight->mtu, flight->length - offset),
	};

	if (!sg_gather(qp, &request->data, offset, payload, packet.payload_length)) {
		flight->status = STATUS_LOCAL_PROTECTION;
		return;
	}
	packet.ack_request = qp->attr.type == QP_RC && (last || packet.psn % ACK_INTERVAL == 0);
	qp_transmit_to_peer(qp, &packet, request->force_loopback);

	requester->sent = last ? flight->psns : requester->sent + 1;
	if (qp->attr.type == QP_UC)
		requester->acknowledged = requester->sent;
}

/* One packet or local operation. False if there is nothing to do for now. */
static bool step(struct requester *requester)
{
	struct flight *flight = flight_at(requester, requester->sending);

	if (requester->paused || requester->qp->doomed)
		return false;
	if (requester->sending == requester->end && !start_request(requester))
		return false;

	if (!flight->status && requester->sent < flight->psns && requester_load(requester, flight))
		send_packet(requester, flight, &requester->request);
	if (!flight->status && requester->sent == flight->psns) {
		requester->sending++;
		requester->sent = 0;
	}
	requester_retire(requester);
	return !flight->status;
}

bool requester_run(struct requester *requester)
{
	unsigned int steps = 0;

	while (steps < BURST && step(requester))
		steps++;
	recovery_watch(requester);
	return steps == BURST;
}
