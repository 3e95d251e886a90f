# SPDX-License-Identifier: GPL-2.0
#
# QEMU's plugin for make bench, built into $(O).
$(O)/tally.so: tally.c qemu_api.h
	$(CC) -O2 -g -Wall -Wextra -Werror -shared -fPIC -o $@ $<
