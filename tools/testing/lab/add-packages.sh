#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# add-packages.sh PACKAGE...
#
# Installs packages in the lab's root, which has the host's network meanwhile.
set -eu
export DEBIAN_FRONTEND=noninteractive

# No package may start its service here.
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d

apt-get -qq update --error-on=any
apt-get -qq install --no-install-recommends --no-remove -- "$@"
apt-get clean
rm -rf /usr/sbin/policy-rc.d /var/lib/apt/lists/*
