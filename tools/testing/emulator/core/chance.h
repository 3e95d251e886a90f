/* SPDX-License-Identifier: GPL-2.0 */
/* Something that happens at random, and at the same turns for the same seed. */
#ifndef IBEMU_CHANCE_H
#define IBEMU_CHANCE_H

#include <stdlib.h>

#include "core/base.h"

/* Zeroed, it never happens. */
struct chance {
	double rate;
	unsigned short random[3];
};

static inline struct chance chance_of(double percent, u64 seed)
{
	/* Spread the seed, so that close ones do not run in step. */
	u64 state = (seed + 1) * 0x9e3779b97f4a7c15ULL;

	return (struct chance){ percent / 100, { state >> 16, state >> 32, state >> 48 } };
}

static inline bool chance_strikes(struct chance *chance)
{
	return chance->rate > 0 && erand48(chance->random) < chance->rate;
}

#endif
