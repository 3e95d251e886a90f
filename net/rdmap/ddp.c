// SPDX-License-Identifier: GPL-2.0
#include <linux/overflow.h>
#include <linux/string.h>
#include <linux/unaligned.h>

#include "ddp.h"

#define CONTROL_TAGGED	0x80
#define CONTROL_LAST	0x40
#define CONTROL_VERSION	0x03
#define VERSION		1

#define AT_ULP_CONTROL	1
#define AT_STAG		2
#define AT_TAGGED_OFFSET 6
#define AT_QUEUE	6
#define AT_MSN		10
#define AT_OFFSET	14

static u32 header_len(bool tagged)
{
	return tagged ? DDP_TAGGED_HEADER : DDP_UNTAGGED_HEADER;
}

u8 *ddp_tx_begin(struct ddp_tx *tx, const struct ddp_unit *message, u32 *len)
{
	u32 header = header_len(message->tagged), left = message->length - tx->progress;
	u32 ulpdu_len = header + min(left, MPA_MAX_ULPDU);
	u8 *out = mpa_tx_begin(&tx->mpa, &ulpdu_len);

	if (!out)
		return NULL;
	*len = ulpdu_len - header;
	out[0] = VERSION | (*len == left ? CONTROL_LAST : 0);
	out[AT_ULP_CONTROL] = message->ulp_control;
	put_unaligned_be32(message->stag, out + AT_STAG);
	if (message->tagged) {
		out[0] |= CONTROL_TAGGED;
		put_unaligned_be64(message->offset + tx->progress, out + AT_TAGGED_OFFSET);
	} else {
		put_unaligned_be32(message->queue, out + AT_QUEUE);
		put_unaligned_be32(tx->messages[message->queue] + 1, out + AT_MSN);
		put_unaligned_be32(tx->progress, out + AT_OFFSET);
	}
	return out + header;
}

bool ddp_tx_end(struct ddp_tx *tx, const struct ddp_unit *message, u32 len)
{
	mpa_tx_end(&tx->mpa, header_len(message->tagged) + len);
	tx->progress += len;
	if (tx->progress < message->length)
		return false;
	tx->progress = 0;
	if (!message->tagged)
		tx->messages[message->queue]++;
	return true;
}

/* TCP keeps order, so an untagged segment can only be the next of its queue. */
static int decode(struct ddp_rx *rx)
{
	struct ddp_unit *segment = &rx->segment;
	const u8 *in = rx->header;
	u32 end;

	rx->last = in[0] & CONTROL_LAST;
	segment->tagged = in[0] & CONTROL_TAGGED;
	segment->ulp_control = in[AT_ULP_CONTROL];
	segment->stag = get_unaligned_be32(in + AT_STAG);
	segment->length = rx->mpa.ulpdu_len - rx->header_len;
	if ((in[0] & CONTROL_VERSION) != VERSION)
		return segment->tagged ? FAULT_TAGGED_VERSION : FAULT_UNTAGGED_VERSION;
	if (segment->tagged) {
		segment->offset = get_unaligned_be64(in + AT_TAGGED_OFFSET);
		return 0;
	}

	segment->queue = get_unaligned_be32(in + AT_QUEUE);
	segment->offset = get_unaligned_be32(in + AT_OFFSET);
	if (segment->queue >= DDP_QUEUES)
		return FAULT_QUEUE;
	if (get_unaligned_be32(in + AT_MSN) != rx->queues[segment->queue].messages + 1)
		return FAULT_MSN;
	if (segment->offset != rx->queues[segment->queue].offset)
		return FAULT_OFFSET;
	return check_add_overflow(segment->offset, segment->length, &end) ? FAULT_TOO_LONG : 0;
}

/* The bytes that complete a header stay in @part until the layer above takes the segment. */
static int take_header(struct ddp_rx *rx, struct mpa_bytes *part)
{
	u32 wanted = header_len((rx->header_got ? rx->header[0] : part->data[0]) & CONTROL_TAGGED);
	u32 count = min_t(size_t, wanted - rx->header_got, part->len);

	if (rx->mpa.ulpdu_len < wanted)
		return FAULT_DDP_SHORT;
	/* A copy of constant size needs no call. */
	if (count == DDP_UNTAGGED_HEADER)
		memcpy(rx->header, part->data, DDP_UNTAGGED_HEADER);
	else
		memcpy(rx->header + rx->header_got, part->data, count);
	if (rx->header_got + count == wanted) {
		int err;

		rx->header_len = wanted;
		rx->placed = 0;
		err = decode(rx) ?: rx->ops->begin(rx);
		if (err)
			return err;
		rx->open = true;
	}
	rx->header_got += count;
	mpa_bytes_skip(part, count);
	return 0;
}

static int close_segment(struct ddp_rx *rx)
{
	const struct ddp_unit *segment = &rx->segment;
	int err = rx->ops->end(rx);

	if (err)
		return err;
	if (!segment->tagged) {
		struct ddp_queue *queue = &rx->queues[segment->queue];

		queue->messages += rx->last;
		queue->offset = rx->last ? 0 : segment->offset + segment->length;
	}
	rx->open = false;
	rx->header_got = 0;
	rx->header_len = 0;
	return 0;
}

static __flatten int deliver(struct mpa_rx *mpa, struct mpa_bytes *part)
{
	struct ddp_rx *rx = container_of(mpa, struct ddp_rx, mpa);
	int err;

	if (!rx->open) {
		err = take_header(rx, part);
		if (!rx->open)
			return err;
	}
	if (part->len) {
		err = rx->ops->place(rx, part->data, part->len);
		if (err)
			return err;
		rx->placed += part->len;
		mpa_bytes_skip(part, part->len);
	}
	return rx->placed == rx->segment.length ? close_segment(rx) : 0;
}

int ddp_rx_init(struct ddp_rx *rx, const struct mpa_terms *terms, const struct ddp_rx_ops *ops)
{
	*rx = (struct ddp_rx) { .ops = ops };
	return mpa_rx_init(&rx->mpa, terms, deliver);
}
