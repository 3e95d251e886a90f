# SPDX-License-Identifier: GPL-2.0
#
# The programs for users. Each is made of the C files in the folder of its name.
O ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/linof

CFLAGS ?= -O2 -g
NEEDED_FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra $(WERROR) -I../include -I../include/uapi

PROGRAMS := $(O)/vstat $(O)/sdpconnect
LIBRARY := $(O)/libsdp.so
MAN_PAGES := $(wildcard */*.[1-8])

.PHONY: all install
all: $(PROGRAMS) $(LIBRARY)

$(O)/vstat: OWN_FLAGS := -libverbs -libumad
$(O)/vstat: ../include/linof/mlx_firmware.h
$(O)/sdpconnect: OWN_FLAGS := -pthread
$(O)/sdpconnect $(LIBRARY): ../include/uapi/linof/sdp.h
# The library defines functions that these two macros would rename.
$(LIBRARY): OWN_FLAGS := -shared -fPIC -fvisibility=hidden -pthread \
			 -U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS

.SECONDEXPANSION:
$(PROGRAMS) $(LIBRARY): $$(wildcard $$(basename $$(@F))/*.[ch]) Makefile
	@mkdir -p $(@D)
	$(CC) $(NEEDED_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) $(OWN_FLAGS)

install: all
	install -D -t "$(DESTDIR)$(BINDIR)" $(PROGRAMS)
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(LIBRARY)
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" libsdp/libsdp.conf
	for page in $(MAN_PAGES); do \
		install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man$${page##*.}" $$page || exit; \
	done
