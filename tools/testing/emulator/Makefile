# SPDX-License-Identifier: GPL-2.0
#
#   make O=DIR          builds DIR/ibemu
#   make O=DIR check    runs the unit tests under ASan and UBSan

ifndef O
$(error name the build directory: make O=DIR)
endif

CFLAGS ?= -O2 -g
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -MMD -MP -Wall -Wextra -Werror \
	-Wno-unused-parameter -Wshadow -Wmissing-prototypes -Wvla
CHECK_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

SOURCES := $(filter-out tests/%,$(wildcard */*.c))
CHECK_SOURCES := $(wildcard tests/*.c) \
	$(filter-out control/main.c connectx/% infinihost/% mlx/% pci/%,$(SOURCES))
OBJECTS := $(SOURCES:%.c=$(O)/obj/%.o)
CHECK_OBJECTS := $(CHECK_SOURCES:%.c=$(O)/check/%.o)

$(O)/ibemu: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(O)/ibemu-check: $(CHECK_OBJECTS)
	$(CC) $(CHECK_FLAGS) $(LDFLAGS) -o $@ $^

$(O)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(CFLAGS) -c -o $@ $<

$(O)/check/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(CHECK_FLAGS) -c -o $@ $<

.PHONY: check
check: $(O)/ibemu-check
	$<

-include $(OBJECTS:.o=.d) $(CHECK_OBJECTS:.o=.d)
