# SPDX-License-Identifier: GPL-2.0

subdir-ccflags-y += -include $(src)/include/compat/compat.h
# Stand-ins for headers that a kernel lacks.
subdir-ccflags-y += -idirafter $(src)/include/compat
