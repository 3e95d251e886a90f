# SPDX-License-Identifier: GPL-2.0
#
# The programs for users. Each is made of the C files in the folder of its name.
O ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man

CFLAGS ?= -O2 -g
NEEDED_FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra $(WERROR) -I../include

PROGRAMS := vstat
MAN_PAGES := $(wildcard $(PROGRAMS:%=%/*.[1-8]))

.PHONY: all install
all: $(PROGRAMS:%=$(O)/%)

$(O)/vstat: NEEDED_LIBS := -libverbs -libumad
$(O)/vstat: ../include/linof/mlx_firmware.h

.SECONDEXPANSION:
$(PROGRAMS:%=$(O)/%): $$(wildcard $$(basename $$(@F))/*.[ch]) Makefile
	@mkdir -p $(@D)
	$(CC) $(NEEDED_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) $(NEEDED_LIBS)

install: all
	install -D -t "$(DESTDIR)$(BINDIR)" $(PROGRAMS:%=$(O)/%)
	for page in $(MAN_PAGES); do \
		install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man$${page##*.}" $$page || exit; \
	done
