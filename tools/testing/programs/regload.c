// SPDX-License-Identifier: GPL-2.0
/*
 * The registration load of make bench. Each region is one page.
 *
 *	regload cycle COUNT	registers and deregisters, one at a time
 *	regload hold COUNT	registers, says so, and sleeps
 */
#include "verbs_rig.h"

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	bool hold = count > 0 && !strcmp(argv[1], "hold");
	struct rig rig;

	if (!hold && (count <= 0 || strcmp(argv[1], "cycle") != 0))
		errx(2, "usage: regload cycle|hold COUNT");
	rig_open(&rig);
	while (count--) {
		struct ibv_mr *mr = ibv_reg_mr(rig.pd, rig.page, PAGE, ALL_RIGHTS);

		CHECK(mr && (hold || !ibv_dereg_mr(mr)));
	}
	if (hold) {
		CHECK(puts("holding") >= 0 && !fflush(stdout));
		pause();
	}
	return 0;
}
