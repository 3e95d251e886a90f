/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An RDMAP stream: the state of a connected QP. transmit.c and receive.c are the protocol,
 * and know no socket. stream_tcp.c runs them under the socket's lock, which guards all of
 * this and the send queue's progress. Receiving happens as TCP delivers, often in a softirq;
 * transmitting needs a caller that can sleep.
 */
#ifndef RDMAP_STREAM_H
#define RDMAP_STREAM_H

#include "verbs.h"

/*
 * What a Read names as its sink. No region has this STag: a response is placed by the
 * work request's own list, so the peer learns no local key and no address.
 */
#define RDMAP_SINK_STAG	1

/* A Read or an atomic that the peer has asked for. */
struct rdmap_request {
	enum rdmap_opcode opcode;
	u8 header[DDP_UNTAGGED_HEADER];
	union rdmap_body body;
};

struct rdmap_stream {
	struct rdmap_qp *qp;
	struct mpa_terms terms;
	struct ddp_tx tx;
	struct ddp_rx rx;

	bool muted;		/* a responder may send nothing until it has received */
	u8 ready_to_send;	/* the ready signal that is due, from this end */
	u8 ready_to_receive;	/* or from the other */
	bool ready_unanswered;	/* it was a Read, whose response is due */
	unsigned long remind_after;	/* 0 unless the signal may be repeated */
	unsigned long remind_at;

	bool responding;	/* the present or last message sent is a response */
	bool immediate_due;	/* the next work request's Write is in frames already */

	/* The requests of this end that await responses, as indices into the send queue. */
	u32 asked_head, asked_tail;
	u32 asked[MPA_MAX_DEPTH];
	u32 response_got;

	/* The peer's requests. */
	u32 requests_head, requests_tail;
	struct rdmap_request *requests;
	u32 requests_mask;

	/* For the segment that is arriving. */
	const struct rdmap_handler *handler;
	union rdmap_body body;

	bool has_recv;
	enum ib_wc_status recv_status;
	struct rdmap_recv recv;
	/* The last Write since a message on queue 0, for Immediate Data to complete. */
	enum { NO_WRITE, WRITE_ARRIVING, WRITE_PLACED } write;
	u32 write_len;

	/* The first fault ends the stream. */
	int fault;
	bool peer_terminated;
	u32 terminate_len;	/* 0 if none is to be sent */
	u8 terminate[RDMAP_TERMINATE_MAX];

	struct socket *sock;
	struct delayed_work *watcher;
	void (*tcp_data_ready)(struct sock *sk);
	void (*tcp_write_space)(struct sock *sk);
	bool starved;		/* a message waits for a receive to be posted */
	unsigned long starved_until;
};

/* transmit.c */
bool rdmap_transmit_wanted(const struct rdmap_stream *stream);
/* Builds frames, until the batch is full or nothing more may go. */
void rdmap_transmit(struct rdmap_stream *stream);
void rdmap_transmit_terminate(struct rdmap_stream *stream);

/* receive.c */
extern const struct ddp_rx_ops rdmap_rx_ops;
/* Returns false if it stopped early: at a fault, or for lack of a receive. */
bool rdmap_receive(struct rdmap_stream *stream, struct mpa_bytes *in);
/* Fails the stream, blaming the segment that is arriving. */
void rdmap_receive_fail(struct rdmap_stream *stream, int fault);

/* stream.c */
struct rdmap_stream *rdmap_stream_create(struct rdmap_qp *qp, const struct mpa_terms *terms,
					 bool aligned);
/* Reports how it ended, completes the receive that it holds, and frees it. */
void rdmap_stream_destroy(struct rdmap_stream *stream);
void rdmap_stream_fail(struct rdmap_stream *stream, int fault, const struct rdmap_culprit *culprit);
void rdmap_stream_retire(struct rdmap_stream *stream);

/* stream_tcp.c. @watcher is run whenever rdmap_stream_poll() may have news. */
void rdmap_stream_start(struct rdmap_stream *stream, struct socket *sock,
			struct delayed_work *watcher);
/* Sends what is left, and any Terminate, and gives the socket back. */
void rdmap_stream_stop(struct rdmap_stream *stream);
/* Needs the QP's mutex. */
void rdmap_stream_send(struct rdmap_stream *stream);

enum rdmap_health {
	RDMAP_RUNNING,
	RDMAP_NOT_READY,	/* the peer's ready signal is due */
	RDMAP_STARVED,		/* poll again soon */
	RDMAP_OVER,
};

enum rdmap_health rdmap_stream_poll(struct rdmap_stream *stream);

#endif
