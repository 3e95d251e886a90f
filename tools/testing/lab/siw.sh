#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# siw.sh RELEASE IMAGE
#
# Builds Linux's siw, which Debian's kernels lack, unchanged from Debian's source. IMAGE is a
# disk with which "modprobe siw" works. It leaves depmod's index to the other disks.
set -eu
release=$1 image=$2
module=/usr/lib/siw/siw.ko

mkdir -p /tmp/siw /tmp/disk/etc/modprobe.d
tar -xf /usr/src/linux-source-*.tar.xz -C /tmp/siw --strip-components=5 \
	--wildcards '*/drivers/infiniband/sw/siw/*'
make -s -j"$(nproc)" -C "/usr/lib/modules/$release/build" M=/tmp/siw CONFIG_RDMA_SIW=m \
	KCFLAGS=-g0 CONFIG_DEBUG_INFO_BTF_MODULES= modules
install -D -m 644 /tmp/siw/siw.ko "/tmp/disk$module"

needs=$(modinfo -F depends /tmp/siw/siw.ko | tr , ' ')
cat >/tmp/disk/etc/modprobe.d/siw.conf <<END
install siw [ -d /sys/module/siw ] || { modprobe -a libcrc32c $needs && insmod $module; }
END
mkfs.erofs "$image" /tmp/disk
