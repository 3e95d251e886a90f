// SPDX-License-Identifier: GPL-2.0
/*
 * The sending half of zero copy: a writer lends its memory with a SrcAvail, and
 * waits while the peer reads it. The key is dead before the call returns.
 */
#include "link.h"

#define INLINE_BYTES		(SDP_SLOT_SIZE - SDP_SRC_AVAIL_SIZE)
#define MAX_FAILED_LOANS	7

/* Takes a RdmaRdCompl or a SendSm. Returns NULL, or what is wrong with it. */
const char *sdp_source_answered(struct sdp_link *link, const struct sdp_msg *msg)
{
	struct sdp_loan *loan = &link->loan;

	/* One that crossed our cancel may be about an earlier loan. */
	if (!loan->open || (s32)(msg->ack - loan->seq) < 0) {
		sdp_count(link->ssk, SDP_IGNORED_MESSAGES, 1);
		return NULL;
	}
	if (msg->size > loan->left)
		return "a RdmaRdCompl counts more than was advertised";
	loan->left -= msg->size;
	if (msg->mid == SDP_SEND_SM || !loan->left) {
		loan->open = false;
		link->owed.cancel = false;
	}
	return NULL;
}

static void key_died(void *context)
{
	struct sdp_link *link = context;

	wake_up(&link->wait);
}

static bool have_pool(struct sdp_link *link)
{
	struct linof_fmr_pool_params params = { .regions = 1, .reapable = key_died, .context = link };
	struct linof_fmr_pool *pool;
	struct linof_fmr_caps caps;

	if (link->pool)
		return true;
	if (!link->reads_served || linof_fmr_query(link->dev->ib, &caps))
		return false;
	/* One page more, for a buffer that starts in the middle of one. */
	params.max_pages = min(caps.max_pages, DIV_ROUND_UP(SDP_MAX_PIN, caps.page_size) + 1);
	pool = linof_fmr_pool_create(link->pd, &params);
	if (IS_ERR(pool))
		return false;
	link->pool = pool;
	link->max_loan = min_t(u64, (u64)(params.max_pages - 1) * caps.page_size, SDP_MAX_PIN);
	linof_fmr_mapping_init(&link->loan.mapping);
	return true;
}

static bool shut_down(struct sdp_link *link)
{
	return link->ssk->sk.sk_shutdown & SEND_SHUTDOWN;
}

static bool can_offer_or_shut_down(struct sdp_link *link)
{
	return sdp_tx_can_offer(link) || shut_down(link);
}

static bool returned(struct sdp_link *link)
{
	return !link->loan.open;
}

static bool returned_or_shut_down(struct sdp_link *link)
{
	return returned(link) || shut_down(link);
}

static bool reaped(struct sdp_link *link)
{
	return linof_fmr_reap(link->pool);
}

static bool wait_for_reader(struct sdp_link *link, bool (*done)(struct sdp_link *link))
{
	return sdp_link_wait(link, done, TASK_INTERRUPTIBLE,
			     msecs_to_jiffies(READ_ONCE(sdp_zcopy_wait_ms))) && !shut_down(link);
}

/* Returns the bytes that went in the SrcAvail itself, or 0 if none was sent. */
static u32 offer(struct sdp_link *link, const struct sdp_pin *pin)
{
	struct sdp_msg msg = { .mid = SDP_SRC_AVAIL, .size = pin->bytes };
	struct sdp_loan *loan = &link->loan;
	struct linof_wr_chain chain = {};
	const struct linof_fmr *key;
	u8 first[INLINE_BYTES];

	msg.payload = min_t(u32, sizeof(first), link->max_message - SDP_SRC_AVAIL_SIZE);
	if (pin->bytes <= msg.payload ||
	    linof_fmr_map(link->pool, &loan->mapping, pin->table.sgl, pin->table.nents,
			  IB_ACCESS_REMOTE_READ, 1))
		return 0;
	sg_copy_to_buffer(pin->table.sgl, pin->table.orig_nents, first, msg.payload);
	key = list_first_entry(&loan->mapping.regions, struct linof_fmr, node);
	msg.rkey = key->rkey;
	msg.address = key->iova;
	linof_fmr_grant(&loan->mapping, &chain);
	sdp_tx_offer(link, &msg, first, &chain);

	loan->seq = msg.seq;
	loan->left = msg.size - msg.payload;
	loan->open = true;
	return msg.payload;
}

/* The peer may be reading, so only its answer says how far the stream has got. */
static void await_return(struct sdp_link *link)
{
	u32 left;

	do {
		left = link->loan.left;
	} while (!wait_for_reader(link, returned_or_shut_down) && link->loan.left != left);
	if (link->closed || returned(link))
		return;

	sdp_count(link->ssk, SDP_ZCOPY_CANCELLED, 1);
	link->owed.cancel = true;
	sdp_tx_run(link->ssk);
	sdp_link_insist(link, returned);
}

static void kill_key(struct sdp_link *link)
{
	struct linof_wr_chain chain = {};

	if (link->closed)
		return;
	linof_fmr_revoke(link->pool, &link->loan.mapping);
	linof_fmr_flush(link->pool, &chain);
	if (chain.first)
		sdp_link_post(link, chain.first);
	sdp_link_insist(link, reaped);
}

/* Returns how many bytes the peer has, and sets @whole if that is all that were offered. */
static u32 lend(struct sdp_sock *ssk, const struct iov_iter *from, bool *whole)
{
	struct sdp_link *link = ssk->link;
	u32 inlined, taken = 0;
	struct sdp_pin pin;

	sdp_push(ssk);
	if (link->closed || !have_pool(link) || sdp_pin_user(&pin, ssk, from, link->max_loan))
		return 0;
	inlined = wait_for_reader(link, can_offer_or_shut_down) ? offer(link, &pin) : 0;
	if (inlined) {
		await_return(link);
		kill_key(link);
		taken = pin.bytes - link->loan.left;
		*whole = !link->loan.left;
		ssk->tx.written += taken;
		ssk->tx.posted += taken;
		ssk->tx.zcopy_bytes += taken - inlined;
		sdp_count(ssk, SDP_TX_ZCOPY, taken - inlined);
	}
	sdp_unpin(&pin);
	return taken;
}

/*
 * Sends the start of @from without a copy, if it can. Returns how much that was,
 * and whether to go on so. Failures cost time, so each doubles the pause.
 */
size_t sdp_source_lend(struct sdp_sock *ssk, struct iov_iter *from, bool *again)
{
	int connection = ssk->sk.sk_disconnects;
	struct sdp_tx *tx = &ssk->tx;
	u32 taken;

	*again = false;
	if (tx->loans_to_skip) {
		tx->loans_to_skip--;
		return 0;
	}
	WRITE_ONCE(tx->lending, true);
	taken = lend(ssk, from, again);
	iov_iter_advance(from, taken);

	if (*again)
		tx->failed_loans = 0;
	else if (tx->failed_loans < MAX_FAILED_LOANS)
		tx->failed_loans++;
	tx->loans_to_skip = tx->failed_loans ? BIT(tx->failed_loans - 1) - 1 : 0;
	if (sdp_still_linked(ssk, connection)) {
		WRITE_ONCE(tx->lending, false);
		sdp_tx_run(ssk);
	}
	return taken;
}
