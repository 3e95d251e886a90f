# SPDX-License-Identifier: GPL-2.0

subdir-ccflags-y += -I$(src)/include
include $(src)/include/compat/compat.mk

# KUnit suites are linked into the modules that they test, in the lab only.
export LINOF_KUNIT := $(and $(LINOF_TEST_MODULES),$(CONFIG_KUNIT))

obj-m += drivers/infiniband/core/al/
obj-m += drivers/infiniband/core/cm/
obj-m += drivers/infiniband/core/fmr_pool/
obj-m += drivers/infiniband/core/sa/
obj-m += drivers/infiniband/hw/common/
obj-m += drivers/infiniband/hw/mlx4/
obj-m += drivers/infiniband/hw/mthca/
obj-m += drivers/infiniband/ulp/ipoib/
obj-m += drivers/infiniband/ulp/sdp/
obj-m += drivers/infiniband/ulp/srp/
obj-m += net/rdmap/

# dkms.conf gives the folders of the modules that the administrator chose.
ifdef LINOF_ONLY
obj-m := $(filter $(LINOF_ONLY:%=%/),$(obj-m))
endif

ifdef LINOF_TEST_MODULES
obj-m += $(patsubst $(src)/%Kbuild,%,$(wildcard $(src)/tools/testing/modules/*/Kbuild))
endif
