# SPDX-License-Identifier: GPL-2.0
#
# The fuzz targets, built into $(O). Those in kernel/ are the modules' own source files, compiled
# against the kernel's own headers in $(MODULES). $(LINUX) has the files of Linux that they call.
IB := drivers/infiniband

cm := $(IB)/core/cm/wire.c
sa := $(IB)/core/sa/messages.c
srp := $(IB)/ulp/srp/iu.c
add_target := $(IB)/ulp/srp/options.c
sdp := $(addprefix $(IB)/ulp/sdp/,credits.c wire.c)
dhcp := $(IB)/ulp/ipoib/dhcp_wire.c
mpa := $(addprefix net/rdmap/,mpa_frame.c mpa_setup.c)
rdmap := $(addprefix net/rdmap/,cq.c ddp.c fault.c message.c mpa_frame.c receive.c region.c \
	   region_access.c ring.c rq.c sq.c stream.c transmit.c)
libsdp_conf := $(addprefix tools/libsdp/,address.c parse.c)
topology := $(addprefix tools/testing/emulator/,core/base.c topology/link.c topology/parse.c \
	      topology/scan.c)

TOP := $(abspath ../../..)
HERE := tools/testing/fuzz
targets_in = $(patsubst $(1)/%_fuzz.c,%,$(wildcard $(1)/*_fuzz.c))
IN_KERNEL := $(call targets_in,kernel)
IN_USER := $(call targets_in,user)

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
GUIDE := -fsanitize=fuzzer-no-link
COUNT := -fprofile-instr-generate -fcoverage-mapping
CFLAGS := -std=gnu11 -O1 -gline-tables-only -MMD -MP -fno-pie -ffunction-sections -fdata-sections \
	  -Wall -Werror $(SANITIZE)
# What no target reaches is dropped, and so needs no stand-ins for what it calls.
LDFLAGS := -no-pie -Wl,--gc-sections,-z,start-stop-gc $(SANITIZE) -fsanitize=fuzzer $(COUNT)
# The kernel's headers take any sanitizer that is not KASAN's generic one for HWASan.
LDFLAGS += $(foreach name,memcpy memmove memset,-Wl,--defsym=__hwasan_$(name)=__asan_$(name))

USER_FLAGS := -D_GNU_SOURCE -I$(TOP)/include/uapi -I$(TOP)/tools/testing/emulator
# The dialect is Kbuild's. x86 needs no alignment, and the kernel copies nothing from NULL freely.
KERNEL_FLAGS := -nostdinc -D__KERNEL__ -D__DISABLE_EXPORTS \
	-DKBUILD_MODNAME='"fuzz"' -DKBUILD_MODFILE='"fuzz"' \
	-funsigned-char -fshort-wchar -fno-strict-aliasing -fno-strict-overflow \
	-fno-delete-null-pointer-checks -fno-sanitize=alignment,nonnull-attribute \
	-Wno-address-of-packed-member -Wno-gnu -Wno-pointer-sign -Wno-format-extra-args \
	$(foreach dir,arch/x86/include include arch/x86/include/uapi include/uapi, \
		-isystem $(MODULES)/source/$(dir)) \
	$(foreach dir,arch/x86/include/generated include arch/x86/include/generated/uapi \
		include/generated/uapi,-isystem $(MODULES)/build/$(dir)) \
	-include linux/kconfig.h -include linux/compiler_types.h
COMPAT := $(TOP)/include/compat
KERNEL_FLAGS := -I$(COMPAT)/amended $(KERNEL_FLAGS) -I$(TOP)/include \
	$(shell sh $(COMPAT)/probe.sh clang $(KERNEL_FLAGS)) \
	-include $(COMPAT)/compat.h -idirafter $(COMPAT)/absent

LINUX_OBJECTS := $(patsubst $(LINUX)/%.c,$(O)/linux/%.o,$(shell find $(LINUX) -name '*.c'))
SHIM_OBJECTS := $(patsubst kernel/%.c,$(O)/shim/%.o,$(wildcard kernel/shim_*.c))

.PHONY: all
all: $(addprefix $(O)/,$(IN_KERNEL) $(IN_USER))

define compile
	@mkdir -p $(@D)
	clang $(CFLAGS) $(1) -c -o $@ $<
endef

$(O)/kernel/%.o: $(TOP)/%.c Makefile
	$(call compile,$(KERNEL_FLAGS) $(GUIDE) $(COUNT) -I$(TOP))
$(O)/user/%.o: $(TOP)/%.c Makefile
	$(call compile,$(USER_FLAGS) $(GUIDE) $(COUNT))
$(O)/shim/%.o: kernel/%.c Makefile
	$(call compile,$(KERNEL_FLAGS))
$(O)/linux/%.o: $(LINUX)/%.c Makefile
	$(call compile,$(KERNEL_FLAGS) $(GUIDE) -w -fno-sanitize=undefined)

$(O)/kernel.a: $(SHIM_OBJECTS) $(LINUX_OBJECTS)
	rm -f $@ && ar rcs $@ $^

objects = $(patsubst %.c,$(O)/$(1)/%.o,$(HERE)/$(1)/$(2)_fuzz.c $($(2)))

.SECONDEXPANSION:
$(addprefix $(O)/,$(IN_KERNEL)): $$(call objects,kernel,$$(@F)) $(O)/kernel.a
	clang $(LDFLAGS) -o $@ $^
$(addprefix $(O)/,$(IN_USER)): $$(call objects,user,$$(@F))
	clang $(LDFLAGS) -o $@ $^

-include $(shell find $(O) -name '*.d')
