// SPDX-License-Identifier: GPL-2.0
/*
 * srp_script_target PORT
 *
 * An SRP target that does on request what ib_srpt never does. It has one LUN,
 * which is no disk, and takes one initiator through rdma_cm. The command with
 * operation code 0xc0 and a data-in buffer picks a script by its second byte.
 * What the target sees, it prints. It shares no definition with the initiator.
 */
#include <err.h>
#include <poll.h>
#include <rdma/rdma_verbs.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum script {
	FILL = 1,	/* byte N of the data is N / 4096, through any descriptors */
	ASK,		/* a credit request and an event report come first */
	GARBAGE,	/* malformed messages come first */
	SHORT,		/* sense data, and 100 bytes too few */
	HANG,		/* no response until it is aborted and another command comes */
	HANG_ON,	/* only a LUN reset ends it */
	HANG_FOR_GOOD,	/* not even that */
	LOG_OUT,
	STALE_KEY,	/* writes to the buffer of the command before */
	OVERRUN,	/* writes one byte beyond the buffer */
	WRONG_WAY,	/* reads the buffer */
	UNDERRUN,	/* writes the byte before the buffer */
	STARVE,		/* takes all credits away but the last */
	ONE_CHANNEL,	/* from the next login on */
	ALL_CHANNELS,
};

enum {
	TASK_REQUEST = 0x01, COMMAND = 0x02, CREDIT_REPLY = 0x41, EVENT_REPLY = 0x42,
	LOGOUT = 0x80, CREDIT_REQUEST = 0x81, EVENT = 0x82, ACCEPT = 0xc0, RESPONSE = 0xc1,
	REJECT = 0xc2, FURTHER_CHANNEL = 0x01, CHANNEL_LIMIT = 0x10006, MAX_CHANNELS = 2,
	HAS_CODE = 0x01, HAS_SENSE = 0x02, IN_UNDERFLOW = 0x20,
	ABORT_TASK = 1, FUNCTION_FAILED = 5, CHECK_CONDITION = 2,
	INQUIRY = 0x12, SCRIPTED = 0xc0,
	CREDITS = 8, SLOTS = 16, IU_LEN = 260, RESPONSE_LEN = 36, PAGE = 4096,
};

struct buffer {
	uint64_t address;
	uint32_t key;
	uint32_t length;
};

static struct {
	uint8_t in[MAX_CHANNELS][SLOTS][IU_LEN];
	uint8_t out[IU_LEN];
	uint8_t list[PAGE];
	uint8_t data[4 << 20];
} memory;

static struct channel {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	size_t slot;
} channels[MAX_CHANNELS];

static size_t channel_count, channel_limit = MAX_CHANNELS;
static struct rdma_cm_id *id;		/* of the channel that is being served */
static struct ibv_mr *mr;
static struct buffer previous;
static uint8_t waiting[IU_LEN];		/* the command that has no response yet */
static bool owes_response;		/* to @waiting, although it was aborted */

static uint64_t get(const uint8_t *bytes, int count)
{
	uint64_t value = 0;

	while (count--)
		value = value << 8 | *bytes++;
	return value;
}

static void put(uint8_t *bytes, int count, uint64_t value)
{
	for (; count--; value >>= 8)
		bytes[count] = (uint8_t)value;
}

static struct buffer descriptor(const uint8_t *bytes)
{
	return (struct buffer) {
		get(bytes, 8), (uint32_t)get(bytes + 8, 4), (uint32_t)get(bytes + 12, 4)
	};
}

static const char *outcome(int posted)
{
	struct ibv_wc wc;

	if (posted || rdma_get_send_comp(id, &wc) != 1)
		err(1, "sending");
	return ibv_wc_status_str(wc.status);
}

static const char *write_to(struct buffer to, void *from, size_t length)
{
	return outcome(rdma_post_write(id, NULL, from, length, mr, 0, to.address, to.key));
}

static const char *read_from(struct buffer from, void *to)
{
	return outcome(rdma_post_read(id, NULL, to, from.length, mr, 0, from.address, from.key));
}

static uint8_t *start(uint8_t type, uint32_t credits, uint64_t tag)
{
	memset(memory.out, 0, sizeof(memory.out));
	memory.out[0] = type;
	put(memory.out + 4, 4, credits);
	put(memory.out + 8, 8, tag);
	return memory.out;
}

static void send_out(size_t length)
{
	outcome(rdma_post_send(id, NULL, memory.out, length, mr, 0));
}

static uint64_t tag_of(const uint8_t *iu)
{
	return get(iu + 8, 8);
}

static void succeed(const uint8_t *iu)
{
	start(RESPONSE, 1, tag_of(iu));
	send_out(RESPONSE_LEN);
}

/* Illegal request, invalid operation code. */
static void refuse(const uint8_t *iu, uint32_t underflow)
{
	static const uint8_t sense[18] = { 0x70, 0, 5, [7] = 10, [12] = 0x20 };
	uint8_t *out = start(RESPONSE, 1, tag_of(iu));

	out[18] = HAS_SENSE | IN_UNDERFLOW;
	out[19] = CHECK_CONDITION;
	put(out + 24, 4, underflow);
	put(out + 28, 4, sizeof(sense));
	memcpy(out + RESPONSE_LEN, sense, sizeof(sense));
	send_out(RESPONSE_LEN + sizeof(sense));
}

static void fill(const uint8_t *iu)
{
	struct buffer first = descriptor(iu + 48);
	const uint8_t *list = iu + 48;
	size_t count = 1, done = 0;

	if (iu[5] == 2) {
		if (first.length > sizeof(memory.list))
			errx(1, "the descriptor list is too long");
		count = first.length / 16;
		printf("list of %zu, %d in the command: %s\n", count, iu[7],
		       read_from(first, memory.list));
		list = memory.list;
	}
	for (size_t page = 0; page < sizeof(memory.data) / PAGE; page++)
		memset(memory.data + page * PAGE, (int)page, PAGE);
	for (size_t i = 0; i < count; i++) {
		struct buffer piece = descriptor(list + 16 * i);

		write_to(piece, memory.data + done, piece.length);
		done += piece.length;
	}
	succeed(iu);
}

static void send_garbage(const uint8_t *iu)
{
	start(RESPONSE, 0, tag_of(iu));
	send_out(3);
	send_out(RESPONSE_LEN - 1);
	memory.out[18] = HAS_CODE;
	put(memory.out + 32, 4, UINT32_MAX);
	send_out(RESPONSE_LEN + 4);
	start(0x77, 0, 0);
	send_out(16);
	start(RESPONSE, 0, ~tag_of(iu));
	send_out(RESPONSE_LEN);
	start(RESPONSE, 0, tag_of(iu) + 0x4000);
	send_out(RESPONSE_LEN);
}

static void run_script(const uint8_t *iu)
{
	struct buffer buffer = descriptor(iu + 48);

	memcpy(waiting, iu, sizeof(waiting));
	switch (iu[33]) {
	case FILL:
		fill(iu);
		break;
	case ASK:
		start(CREDIT_REQUEST, 3, 0x1234);
		send_out(16);
		break;
	case GARBAGE:
		send_garbage(iu);
		fill(iu);
		break;
	case SHORT:
		refuse(iu, 100);
		break;
	case LOG_OUT:
		start(LOGOUT, 1, 0);
		send_out(16);
		break;
	case STALE_KEY:
		printf("stale key: %s\n", write_to(previous, memory.data, 1));
		succeed(iu);
		break;
	case OVERRUN:
		printf("overrun: %s\n", write_to(buffer, memory.data, buffer.length + 1));
		break;
	case UNDERRUN:
		buffer.address--;
		printf("underrun: %s\n", write_to(buffer, memory.data, 1));
		break;
	case WRONG_WAY:
		printf("wrong way: %s\n", read_from(buffer, memory.data));
		break;
	case STARVE:
		start(RESPONSE, (uint32_t)(2 - CREDITS), tag_of(iu));
		send_out(RESPONSE_LEN);
		break;
	case ONE_CHANNEL:
	case ALL_CHANNELS:
		channel_limit = iu[33] == ONE_CHANNEL ? 1 : MAX_CHANNELS;
		succeed(iu);
		break;
	default:
		break;
	}
	previous = buffer;
}

static void serve_command(const uint8_t *iu)
{
	/* A SCSI-2 processor, so that the scan asks for nothing more. */
	static const char identity[36] = "\3\0\2\2\37\0\0\2LinOF   scripted target 0001";

	/* Any sooner, it could reach the initiator while the abort is still in hand. */
	if (owes_response) {
		owes_response = false;
		start(RESPONSE, 0, tag_of(waiting));
		send_out(RESPONSE_LEN);
	}
	if (iu[32] == SCRIPTED) {
		run_script(iu);
	} else if (iu[32] == INQUIRY && !(iu[33] & 1)) {
		memcpy(memory.data, identity, sizeof(identity));
		if (get(iu + 20, 8))
			memory.data[0] = 0x7f;
		write_to(descriptor(iu + 48), memory.data, sizeof(identity));
		succeed(iu);
	} else if (iu[32]) {
		refuse(iu, 0);
	} else {
		succeed(iu);
	}
}

static void serve_task_request(const uint8_t *iu)
{
	bool is_abort = iu[30] == ABORT_TASK;
	bool obey = is_abort ? waiting[33] == HANG && get(iu + 32, 8) == tag_of(waiting) :
			       waiting[33] != HANG_FOR_GOOD;
	uint8_t *out = start(RESPONSE, obey ? 2 : 1, tag_of(iu));

	printf("%s %s\n", is_abort ? "abort" : "reset", obey ? "obeyed" : "refused");
	out[18] = HAS_CODE;
	put(out + 32, 4, 4);
	out[RESPONSE_LEN + 3] = obey ? 0 : FUNCTION_FAILED;
	send_out(RESPONSE_LEN + 4);
	owes_response = obey && is_abort;
}

static void serve(const uint8_t *iu)
{
	static const uint8_t luns_changed[14] = { 0x70, 0, 6, [7] = 6, [12] = 0x3f, 0x0e };

	switch (iu[0]) {
	case COMMAND:
		serve_command(iu);
		break;
	case TASK_REQUEST:
		serve_task_request(iu);
		break;
	case CREDIT_REPLY:
		printf("credit reply %#x\n", (unsigned int)tag_of(iu));
		put(start(EVENT, 1, 0x5678) + 28, 4, sizeof(luns_changed));
		memcpy(memory.out + 36, luns_changed, sizeof(luns_changed));
		send_out(36 + sizeof(luns_changed));
		break;
	case EVENT_REPLY:
		printf("event reply %#x\n", (unsigned int)tag_of(iu));
		succeed(waiting);
		break;
	default:
		errx(1, "information unit of type %#x", iu[0]);
	}
}

static void post_slot(uint8_t *slot)
{
	if (rdma_post_recv(id, NULL, slot, IU_LEN, mr))
		err(1, "receiving");
}

/* Serves what has arrived, and leaves the queue armed. Returns false if it has failed. */
static bool serve_channel(size_t index)
{
	struct channel *channel = &channels[index];
	struct ibv_wc wc;

	id = channel->id;
	mr = channel->mr;
	while (!ibv_req_notify_cq(id->recv_cq, 0) && ibv_poll_cq(id->recv_cq, 1, &wc) == 1) {
		uint8_t *slot = memory.in[index][channel->slot++ % SLOTS];

		if (wc.status != IBV_WC_SUCCESS)
			return false;
		serve(slot);
		post_slot(slot);
	}
	return true;
}

static void close_channel(struct channel *channel)
{
	rdma_disconnect(channel->id);
	rdma_destroy_qp(channel->id);
	rdma_dereg_mr(channel->mr);
	rdma_destroy_id(channel->id);
}

static void close_channels(void)
{
	while (channel_count)
		close_channel(&channels[--channel_count]);
}

static void accept_login(void)
{
	uint8_t *grant = start(ACCEPT, CREDITS, 0);
	struct rdma_conn_param param = {
		.private_data = grant,
		.private_data_len = 52,
		.initiator_depth = 1,
		.rnr_retry_count = 7,
	};

	mr = rdma_reg_msgs(id, &memory, sizeof(memory));
	if (!mr)
		err(1, "registering");
	for (size_t slot = 0; slot < SLOTS; slot++)
		post_slot(memory.in[channel_count][slot]);
	put(grant + 16, 4, IU_LEN);
	put(grant + 20, 4, IU_LEN);
	put(grant + 24, 2, 6);
	channels[channel_count] = (struct channel) { .id = id, .mr = mr };
	if (rdma_accept(id, &param)) {
		close_channel(&channels[channel_count]);
		return;
	}
	channel_count++;
	puts("login");
}

static void serve_login(struct rdma_cm_id *listener)
{
	const uint8_t *request;

	/* The initiator may have given up on it. */
	if (rdma_get_request(listener, &id))
		return;
	request = id->event->param.conn.private_data;
	if (!(request[10] & FURTHER_CHANNEL))
		close_channels();

	if (channel_count < channel_limit) {
		accept_login();
		return;
	}
	puts("channel refused");
	rdma_reject(id, start(REJECT, CHANNEL_LIMIT, 0), 32);
	rdma_destroy_ep(id);
}

/* Any news from a channel's connection manager is the end of all channels. */
static void await_news(struct rdma_cm_id *listener)
{
	struct pollfd events[1 + 2 * MAX_CHANNELS] = { { listener->channel->fd, POLLIN, 0 } };
	bool ended = false;
	struct ibv_cq *cq;
	void *context;

	for (size_t i = 0; i < channel_count; i++) {
		events[1 + 2 * i] = (struct pollfd) { channels[i].id->channel->fd, POLLIN, 0 };
		events[2 + 2 * i] = (struct pollfd) { channels[i].id->recv_cq_channel->fd, POLLIN, 0 };
	}
	if (poll(events, 1 + 2 * channel_count, -1) < 0)
		err(1, "waiting");
	for (size_t i = 0; i < channel_count; i++) {
		ended |= events[1 + 2 * i].revents != 0;
		if (events[2 + 2 * i].revents &&
		    !ibv_get_cq_event(channels[i].id->recv_cq_channel, &cq, &context))
			ibv_ack_cq_events(cq, 1);
	}
	if (ended)
		close_channels();
	if (events[0].revents)
		serve_login(listener);
}

int main(int argc, char **argv)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_PASSIVE, .ai_port_space = RDMA_PS_TCP };
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = 4, .max_recv_wr = SLOTS, .max_send_sge = 1,
			 .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};
	struct rdma_cm_id *listener;
	struct rdma_addrinfo *where;

	if (argc != 2)
		errx(2, "usage: srp_script_target PORT");
	if (setvbuf(stdout, NULL, _IOLBF, 0) ||
	    rdma_getaddrinfo("0.0.0.0", argv[1], &hints, &where) ||
	    rdma_create_ep(&listener, where, NULL, &attr) || rdma_listen(listener, 16))
		err(1, "listening");
	puts("listening");
	for (;;) {
		await_news(listener);
		for (size_t i = 0; i < channel_count; i++)
			if (!serve_channel(i))
				close_channels();
	}
}
