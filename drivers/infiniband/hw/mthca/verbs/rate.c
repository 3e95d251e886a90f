// SPDX-License-Identifier: GPL-2.0
/* Static rates. A Tavor's codes name speeds, and a mem-free card's name fractions of the link's. */
#include "context.h"

#define CODE_FULL	0
#define CODE_SLOW	1	/* every firmware has it */
#define CODES		4

/* In units of 2.5 Gb/s. */
static int speed_of(struct mthca_link link, u8 code)
{
	static const u8 speeds[CODES] = { [1] = 1, [2] = 4, [3] = 2 };
	static const u8 divisors[CODES] = { [1] = 4, [2] = 8, [3] = 2 };

	if (code == CODE_FULL || code >= CODES)
		return link.speed;
	/* Mem-free firmware that has no other code means by it what a Tavor does. */
	if (!link.memfree || link.codes == (BIT(CODE_FULL) | BIT(CODE_SLOW)))
		return speeds[code];
	return link.speed / divisors[code];
}

/* The fastest code that stays within the rate. */
u8 mthca_rate_encode(struct mthca_link link, u8 ib_rate)
{
	int wanted = ib_rate_to_mult(ib_rate), best_speed = -1;
	u8 best = CODE_SLOW;

	if (wanted <= 0 || wanted >= link.speed)
		return CODE_FULL;
	for (u8 code = CODE_SLOW; code < CODES; code++) {
		int speed = speed_of(link, code);

		if ((link.codes & BIT(code)) && speed <= wanted && speed > best_speed) {
			best = code;
			best_speed = speed;
		}
	}
	return best;
}

u8 mthca_rate_decode(struct mthca_link link, u8 code)
{
	return mult_to_ib_rate(speed_of(link, code));
}
