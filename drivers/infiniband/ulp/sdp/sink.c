// SPDX-License-Identifier: GPL-2.0
/*
 * The receiving half of zero copy: a reader fetches what a SrcAvail offers by
 * RDMA Read. The destination is a scatter list, so it needs no key.
 */
#include "link.h"

/* Below this, a round trip for each read costs more than copying. */
#define MIN_FETCH	SZ_8K

struct batch {
	struct ib_rdma_wr reads[SDP_READS];
	struct ib_sge sges[SDP_READS * SDP_READ_SGES];
};

static void send_sm(struct sdp_sock *ssk)
{
	WRITE_ONCE(ssk->rx.offered, 0);
	ssk->link->owed.send_sm = true;
	sdp_count(ssk, SDP_ZCOPY_DECLINED, 1);
}

void sdp_sink_offered(struct sdp_link *link, const struct sdp_msg *msg)
{
	struct sdp_rx *rx = &link->ssk->rx;

	WRITE_ONCE(rx->offered, msg->size - msg->payload);
	rx->address = msg->address + msg->payload;
	rx->rkey = msg->rkey;
	rx->withdrawn = false;
	/* If two offers cross, each program may be waiting in its write. */
	if (!rx->offered || !link->reads_issued || link->loan.open)
		send_sm(link->ssk);
}

/* Asks for the rest of the offer as Data messages, after any read that is under way. */
void sdp_sink_decline(struct sdp_sock *ssk)
{
	if (ssk->rx.fetching)
		ssk->rx.withdrawn = true;
	else if (ssk->rx.offered)
		send_sm(ssk);
}

bool sdp_sink_suits(const struct sdp_sock *ssk, const struct iov_iter *to)
{
	return user_backed_iter(to) && iov_iter_single_seg_count(to) >= min(ssk->rx.offered, MIN_FETCH);
}

static void read_done(struct ib_cq *cq, struct ib_wc *wc)
{
	sdp_cq_link(cq)->reading = false;
}

static bool not_reading(struct sdp_link *link)
{
	return !link->reading;
}

/* Posts reads for as many of the @left segments at @sg as it can, and moves all three on. */
static void post_batch(struct sdp_link *link, struct batch *batch, struct scatterlist **sg,
		       unsigned int *left, u64 *address)
{
	struct linof_wr_chain chain = {};
	struct ib_sge *sge = batch->sges;

	for (struct ib_rdma_wr *read = batch->reads; *left && read < batch->reads + SDP_READS; read++) {
		*read = (struct ib_rdma_wr){
			.wr.wr_cqe = &link->read_cqe,
			.wr.opcode = IB_WR_RDMA_READ,
			.wr.sg_list = sge,
			.wr.num_sge = min_t(unsigned int, *left, link->read_sges),
			.remote_addr = *address,
			.rkey = link->ssk->rx.rkey,
		};
		*left -= read->wr.num_sge;
		for (int i = 0; i < read->wr.num_sge; i++, *sg = sg_next(*sg)) {
			*sge++ = (struct ib_sge){ sg_dma_address(*sg), sg_dma_len(*sg),
						  link->pd->local_dma_lkey };
			*address += sg_dma_len(*sg);
		}
		linof_wr_chain_add(&chain, &read->wr);
	}
	chain.last->send_flags = IB_SEND_SIGNALED;
	link->read_cqe.done = read_done;
	link->reading = true;
	sdp_link_post(link, chain.first);
}

/* Fills pinned memory from the offer, and unpins it. Returns whether that worked. */
static bool fill(struct sdp_sock *ssk, struct sdp_pin *pin)
{
	struct batch *batch __free(kfree) = kmalloc(sizeof(*batch), GFP_KERNEL);
	struct scatterlist *sg = pin->table.sgl;
	unsigned int left = pin->table.nents;
	struct sdp_link *link = pin->link;
	struct sdp_rx *rx = &ssk->rx;

	if (!batch) {
		sdp_unpin(pin);
		return false;
	}
	WRITE_ONCE(rx->fetching, true);
	while (left && !link->closed) {
		post_batch(link, batch, &sg, &left, &rx->address);
		sdp_link_insist(link, not_reading);
	}
	if (!sdp_unpin(pin))
		return false;

	WRITE_ONCE(rx->fetching, false);
	WRITE_ONCE(rx->offered, rx->offered - pin->bytes);
	link->owed.read_bytes += pin->bytes;
	if (rx->withdrawn)
		sdp_sink_decline(ssk);
	return true;
}

/* Other readers found nothing while this one was fetching. */
static void answer(struct sdp_sock *ssk)
{
	sdp_tx_run(ssk);
	if (sdp_readable(ssk))
		ssk->sk.sk_data_ready(&ssk->sk);
}

/* Reads straight into the program's memory. Returns how much, or 0 if it cannot. */
size_t sdp_sink_fetch(struct sdp_sock *ssk, struct iov_iter *to)
{
	int connection = ssk->sk.sk_disconnects, err;
	struct sdp_rx *rx = &ssk->rx;
	struct sdp_pin pin;

	/* Keeps the offer as it is while the lock is let go. */
	WRITE_ONCE(rx->fetching, true);
	err = sdp_pin_user(&pin, ssk, to, min(rx->offered, SDP_MAX_PIN));
	if (!sdp_still_linked(ssk, connection))
		return 0;
	WRITE_ONCE(rx->fetching, false);
	if (err || !fill(ssk, &pin)) {
		if (rx->withdrawn)
			sdp_sink_decline(ssk);
		answer(ssk);
		return 0;
	}
	iov_iter_advance(to, pin.bytes);
	WRITE_ONCE(rx->consumed, rx->consumed + pin.bytes);
	WRITE_ONCE(rx->received, rx->received + pin.bytes);
	rx->zcopy_bytes += pin.bytes;
	sdp_count(ssk, SDP_RX_BYTES, pin.bytes);
	sdp_count(ssk, SDP_RX_ZCOPY, pin.bytes);
	answer(ssk);
	return pin.bytes;
}

/*
 * Declines the offer. poll() has called the socket readable, though, so if the
 * queue is empty, this first reads one buffer's worth into it.
 */
void sdp_sink_fetch_some(struct sdp_sock *ssk)
{
	struct sdp_buf *buf = ssk->rx.queued_bufs ? NULL : sdp_buf_alloc(ssk);
	struct sdp_pin pin;

	if (buf && !sdp_pin_buf(&pin, ssk->link, buf, min(ssk->rx.offered, SDP_BUF_SIZE)) &&
	    fill(ssk, &pin)) {
		buf->tail = pin.bytes;
		buf->extra = true;
		sdp_rx_enqueue(ssk, buf);
	} else if (buf) {
		sdp_buf_free(buf);
	}
	sdp_sink_decline(ssk);
	answer(ssk);
}
