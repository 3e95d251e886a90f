/* SPDX-License-Identifier: GPL-2.0 */
/* What stands in for TCP in the suites. */
#ifndef RDMAP_WIRE_KUNIT_H
#define RDMAP_WIRE_KUNIT_H

#include <kunit/test.h>

#include "mpa.h"

/* Moves the batch to @out, and returns its length. */
static inline size_t wire_drain(struct mpa_tx *tx, u8 *out)
{
	size_t len = 0;

	for (u32 i = tx->first; i < tx->count; i++) {
		memcpy(out + len, bvec_virt(&tx->pieces[i]), tx->pieces[i].bv_len);
		len += tx->pieces[i].bv_len;
	}
	mpa_tx_sent(tx, len);
	return len;
}

/* Receives @len bytes, @step at a time. */
static inline int wire_feed(struct mpa_rx *rx, const void *data, size_t len, size_t step)
{
	int err = 0;

	for (size_t at = 0; at < len && !err; at += step) {
		struct mpa_bytes in = { data + at, min(step, len - at) };

		err = mpa_receive(rx, &in);
	}
	return err;
}

#define EXPECT_BYTES(test, data, len, literal) \
	wire_expect(test, data, len, literal, sizeof(literal) - 1)

static inline void wire_expect(struct kunit *test, const void *data, size_t len,
			       const void *wanted, size_t wanted_len)
{
	KUNIT_EXPECT_EQ(test, len, wanted_len);
	KUNIT_EXPECT_MEMEQ(test, data, wanted, wanted_len);
}

#endif
