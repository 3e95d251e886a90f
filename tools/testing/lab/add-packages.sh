#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# add-packages.sh RESOLV_CONF PACKAGE...
#
# Installs packages in the lab's root, which has the host's network meanwhile.
set -eu
export DEBIAN_FRONTEND=noninteractive

# The root's own copy may come from another machine, as it does in a CI's cache.
[ ! -e "$1" ] || mount --bind -o ro "$1" /etc/resolv.conf
shift

# No package may start its service here.
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d

apt-get -qq update --error-on=any
apt-get -qq install --no-install-recommends --no-remove -- "$@"
apt-get clean
rm -rf /usr/sbin/policy-rc.d /var/lib/apt/lists/*
