# SPDX-License-Identifier: GPL-2.0
#
# For the top Kbuild file: lets this folder and all below it build on each supported kernel.

compat := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))

# Cleaning and linking read Kbuild too. They need no probing, and cleaning must never fail.
ifneq ($(filter %/Makefile.build,$(MAKEFILE_LIST)),)
compat_features := $(shell KERNELRELEASE=$(KERNELRELEASE) sh $(compat)/probe.sh $(CC) \
	$(NOSTDINC_FLAGS) $(LINUXINCLUDE) -include $(srctree)/include/linux/compiler_types.h \
	$(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) $(KBUILD_CFLAGS_MODULE))
ifneq ($(.SHELLSTATUS),0)
$(error unsupported kernel)
endif

# Each of these headers includes the kernel's of the same name, so it must be found first.
export LINUXINCLUDE := -I$(compat)/amended $(LINUXINCLUDE)
endif

subdir-ccflags-y += $(compat_features) -include $(compat)/compat.h -idirafter $(compat)/absent
# The dialect of newer kernels.
subdir-ccflags-y += -funsigned-char -Wno-declaration-after-statement

# For sed: how the symbol starts that marks an export in an object file.
export COMPAT_EXPORT_MARK := \(__export_symbol_\|__ksymtab_\)
