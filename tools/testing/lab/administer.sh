#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# administer.sh RESOLV_CONF SCRIPT
#
# Runs a script in the lab's root, with the checkout hidden and no service starting.
set -eu
export DEBIAN_FRONTEND=noninteractive PATH="/tmp/bin:$PATH"

[ ! -e "$1" ] || mount --bind -o ro "$1" /etc/resolv.conf
mount -t tmpfs tmp /tmp
install -D "$(dirname "$0")/cached-make" /tmp/bin/make
cd /
mount -t tmpfs hidden /src

printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
sh -euc "$2"
rm /usr/sbin/policy-rc.d
