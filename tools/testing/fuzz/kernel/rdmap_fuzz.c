// SPDX-License-Identifier: GPL-2.0
/*
 * DDP and RDMAP, from the bytes of TCP to memory and completions. The input is a byte of terms,
 * a size of pieces, and steps: the peer sends, or the process posts or writes in its queues.
 */
#include <linux/crc32c.h>

#include "net/rdmap/settings.h"
#include "rdmap_rig.h"

#define MOST_STEPS	64

enum step { MESSAGE, PATCH, RAW, POST_SEND, POST_RECV, SCRIBBLE, STEPS };

/* With this bit in a step, nothing moves until the next. */
#define HOLD	BIT(7)

struct rdmap_settings rdmap_settings;

static struct rig rig;
/* Of all that the peer and the process are given. */
static u32 output_sum;

static struct {
	struct ddp_tx tx;
	struct ddp_rx rx;
	u8 wire[SZ_256K];
	u32 written, read, last_frame, piece_len;
	bool terminated;
} peer;

/* A receive's ID has the top bit set. Its length is kept by its count. */
static struct process {
	u32 sends, sends_done, recvs, recvs_done;
	u32 recv_len[MOST_STEPS];
	bool wild;
} process;

void rdmap_qp_event(struct rdmap_qp *qp, enum ib_event_type type)
{
	CHECK(rig.stream->fault);
}

/* What we send must be well formed, whatever we were sent, and a Terminate ends it. */
static int peer_begin(struct ddp_rx *rx)
{
	CHECK(!peer.terminated && !rdmap_segment_check(&rx->segment, rx->last));
	peer.terminated = rdmap_opcode(&rx->segment) == RDMAP_TERMINATE;
	return 0;
}

static int peer_place(struct ddp_rx *rx, const u8 *data, u32 len)
{
	CHECK(rx->placed + len <= rx->segment.length);
	return 0;
}

static int peer_end(struct ddp_rx *rx)
{
	return 0;
}

static const struct ddp_rx_ops peer_ops = { peer_begin, peer_place, peer_end };

static void peer_flush(void)
{
	struct mpa_tx *tx = &peer.tx.mpa;

	peer.last_frame = peer.written;
	memcpy(peer.wire + peer.written, bvec_virt(tx->pieces), tx->pieces->bv_len);
	peer.written += tx->pieces->bv_len;
	mpa_tx_sent(tx, tx->pieces->bv_len);
}

/* An opcode, a size of segments, an STag, an offset, a length unless fixed, and a fixed body. */
static void peer_sends(struct input *in)
{
	struct ddp_unit message = rdmap_message(take_u8(in) % RDMAP_OPCODES);
	union rdmap_body body = {};
	bool done;
	u32 len;

	mpa_tx_set_mss(&peer.tx.mpa, 8 * take_u8(in));
	message.stag = take_u16(in);
	message.offset = (s16)take_u16(in);
	if (!message.length)
		message.length = take_u16(in) % SZ_1K;
	if (!message.tagged && message.queue)
		take(in, &body, min(message.length, sizeof(body)));
	do {
		u8 *room = ddp_tx_begin(&peer.tx, &message, &len);

		memset(room, 0, len);
		memcpy(room, &body, min(len, sizeof(body)));
		done = ddp_tx_end(&peer.tx, &message, len);
		peer_flush();
	} while (!done);
}

static struct rdmap_ring *recv_ring(void)
{
	return rig.qp.ibqp.srq ? &rig.srq.rq.ring : &rig.qp.rq.ring;
}

static u32 take_list(struct input *in, struct rxe_dma_info *dma)
{
	dma->num_sge = take_u8(in) % (SGES + 1);
	dma->length = 0;
	for (u32 i = 0; i < dma->num_sge; i++) {
		dma->sge[i].addr = IOVA + take_u8(in);
		dma->sge[i].length = take_u16(in) % SZ_1K;
		dma->sge[i].lkey = STAG(LOCAL);
		dma->length += dma->sge[i].length;
	}
	return dma->length;
}

/* Returns the next slot, already posted, or NULL. Nothing looks at it before the step ends. */
static void *post(struct rdmap_ring *ring)
{
	u32 head = rdmap_ring_head(ring);

	if (rdmap_ring_count(ring) == ring->mask)
		return NULL;
	rdmap_ring_set_head(ring, head + 1);
	return rdmap_ring_slot(ring, head);
}

/* An opcode, flags, a key and a list. */
static void post_send(struct input *in)
{
	struct rxe_send_wqe *slot = post(&rig.qp.sq.ring);

	if (!slot)
		return;
	slot->wr.wr_id = process.sends++;
	slot->wr.opcode = take_u8(in);
	slot->wr.send_flags = take_u8(in);
	slot->wr.ex.invalidate_rkey = take_u16(in);
	take_list(in, &slot->dma);
}

static void post_recv(struct input *in)
{
	struct rxe_recv_wqe *slot = post(recv_ring());

	if (!slot)
		return;
	slot->wr_id = BIT_ULL(63) | process.recvs;
	process.recv_len[process.recvs++] = take_list(in, &slot->dma);
}

/* Any word of any queue, headers included. From then on the process may name all its regions. */
static void scribble(struct input *in)
{
	struct rdmap_ring *rings[] = { &rig.qp.sq.ring, recv_ring(), &rig.cq.ring };
	struct rdmap_ring *ring = rings[take_u8(in) % ARRAY_SIZE(rings)];
	size_t words = (sizeof(*ring->shared) + ((ring->mask + 1) << ring->shift)) / 4;

	take(in, (u32 *)ring->shared + take_u16(in) % words, 4);
	set_reachable(rig.regions[PRIVATE], true);
	process.wild = true;
}

static void peer_receives(struct mpa_tx *tx)
{
	for (u32 i = tx->first; i < tx->count; i++) {
		struct mpa_bytes in = { bvec_virt(&tx->pieces[i]), tx->pieces[i].bv_len };

		output_sum = crc32c(output_sum, in.data, in.len);
		CHECK(!mpa_receive(&peer.rx.mpa, &in));
	}
	mpa_tx_sent(tx, tx->built - tx->sent);
}

static void transmit(void)
{
	rdmap_sq_import(&rig.qp.sq);
	do {
		rdmap_transmit(rig.stream);
		peer_receives(&rig.stream->tx.mpa);
		rdmap_stream_retire(rig.stream);
	} while (rdmap_transmit_wanted(rig.stream));
	CHECK(rig.stream->asked_head - rig.stream->asked_tail <= rig.stream->terms.ord);
}

static void receive(void)
{
	for (bool more = true; more && peer.read < peer.written;) {
		struct input rest = { peer.wire + peer.read, peer.written - peer.read };
		size_t len = min(rest.len, peer.piece_len);
		u8 *piece = take_exactly(&rest, len);
		struct mpa_bytes in = { piece, len };

		more = rdmap_receive(rig.stream, &in);
		CHECK(more ? !in.len : rig.stream->fault || rig.stream->starved);
		peer.read += len - in.len;
		free(piece);
	}
	CHECK(rig.stream->requests_head - rig.stream->requests_tail <= rig.stream->requests_mask + 1);
}

/* Each queue's work completes in order, and once. Sends may be unsignalled. */
static void poll_completions(void)
{
	struct rdmap_ring *ring = &rig.cq.ring;

	for (; rdmap_ring_count(ring); rdmap_ring_set_tail(ring, rdmap_ring_tail(ring) + 1)) {
		const struct ib_uverbs_wc *wc = rdmap_ring_slot(ring, rdmap_ring_tail(ring));
		u32 number = wc->wr_id;

		output_sum = crc32c(output_sum, wc, sizeof(*wc));
		if (process.wild)
			continue;
		if (wc->wr_id == number) {
			CHECK(number >= process.sends_done && number < process.sends);
			process.sends_done = number + 1;
			continue;
		}
		CHECK(number == process.recvs_done++ && number < process.recvs);
		CHECK(wc->opcode == IB_WC_RECV_RDMA_WITH_IMM ||
		      wc->byte_len <= process.recv_len[number]);
	}
}

static void take_step(struct input *in, enum step step)
{
	u8 number;

	switch (step) {
	case MESSAGE:
		return peer_sends(in);
	case PATCH:
		number = take_u8(in);
		peer.wire[peer.last_frame + number] = take_u8(in);
		return;
	case RAW:
		number = take_u8(in);
		take(in, peer.wire + peer.written, number);
		peer.written += number;
		return;
	case POST_SEND:
		return post_send(in);
	case POST_RECV:
		return post_recv(in);
	default:
		return scribble(in);
	}
}

static void move(void)
{
	transmit();
	receive();
	transmit();
	poll_completions();
	for (int area = 0; area < AREAS; area++)
		if (!rig.regions[area]->valid)
			set_reachable(rig.regions[area], false);
}

static void start(struct input *in)
{
	u8 bits = take_u8(in);
	const struct mpa_terms terms = {
		.ird = bits & 3,
		.ord = bits >> 2 & 3,
		.ready = BIT(bits >> 4 & 3) / 2,
		.initiator = bits & BIT(6),
	};

	open_rig(&rig, &terms, bits & BIT(7));
	mpa_tx_set_mss(&rig.stream->tx.mpa, 256);
	process = (struct process) {};
	peer.tx = (struct ddp_tx) {};
	peer.written = peer.read = peer.last_frame = 0;
	peer.piece_len = take_u8(in) ?: U32_MAX;
	peer.terminated = false;
	mpa_tx_init(&peer.tx.mpa, &terms, false);
	ddp_rx_init(&peer.rx, &terms, &peer_ops);
}

static void finish(void)
{
	struct rdmap_stream *stream = rig.stream;

	CHECK(stream->terminate_len <= sizeof(stream->terminate));
	if (stream->terminate_len)
		rdmap_transmit_terminate(stream);
	peer_receives(&stream->tx.mpa);
	CHECK(peer.terminated == (stream->fault && !stream->peer_terminated));
	rdmap_stream_destroy(stream);
	rdmap_sq_flush(&rig.qp);
	rdmap_rq_flush(&rig.qp);
	poll_completions();
	if (!process.wild) {
		CHECK(rig.qp.sq.tail == process.sends);
		CHECK(process.recvs_done + rdmap_ring_count(recv_ring()) == process.recvs);
	}
	close_rig(&rig);
	mpa_tx_free(&peer.tx.mpa);
	CHECK(fuzz_pages_all_free());
}

static u32 play(struct input in, u8 junk)
{
	fuzz_junk = junk;
	output_sum = 0;
	start(&in);
	for (int steps = 0; in.len && steps < MOST_STEPS && !rig.stream->fault; steps++) {
		u8 step = take_u8(&in);

		take_step(&in, (step & ~HOLD) % STEPS);
		if (!(step & HOLD))
			move();
	}
	move();
	finish();
	return output_sum;
}

/* No uninitialised byte goes out if the output is the same whatever fresh memory holds. */
int LLVMFuzzerTestOneInput(const u8 *data, size_t len)
{
	const struct input in = { data, len };
	u32 sum = play(in, 0xa5);

	CHECK(len % 2 || play(in, 0x3c) == sum);
	return 0;
}
