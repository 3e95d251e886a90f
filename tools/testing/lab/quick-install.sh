#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# quick-install.sh RELEASE MODULE...
#
# Installs modules that are already built to where dkms would put them.
set -eu
release=$1
shift

for module; do
	install -D -m 644 -t "/usr/lib/modules/$release/updates/dkms" "$module"
done
depmod "$release"
/src/install/post-install "$release" /dev/null ib_mlx4
