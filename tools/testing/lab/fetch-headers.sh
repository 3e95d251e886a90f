#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# fetch-headers.sh RESOLV_CONF SUITE ARCHITECTURE FLAVOUR [COMPILER]
#
# Adds to the lab's root the headers of a kernel for another architecture, with build tools that
# run on this one. apt cannot install that mixture, so those packages are only unpacked.
set -eu
resolver=$1 suite=$2 architecture=$3 flavour=$4
shift 4

[ ! -e "$resolver" ] || mount --bind -o ro "$resolver" /etc/resolv.conf
if [ $# -gt 0 ]; then
	sh "$(dirname "$0")/add-packages.sh" /nonexistent "$@"
fi

work=$(mktemp -d)
cd "$work"
# shellcheck source=/dev/null
sed "s/ $(. /etc/os-release && echo "$VERSION_CODENAME")/ $suite/" /etc/apt/sources.list >sources.list
mkdir lists
cat >apt.conf <<END
Dir::Etc::SourceList "$work/sources.list";
Dir::Etc::SourceParts "/dev/null";
Dir::State::Lists "$work/lists";
Dir::Cache "$work";
APT::Architectures { "amd64"; "$architecture"; };
APT::Sandbox::User "root";
Acquire::Languages "none";
END
export APT_CONFIG="$work/apt.conf"
apt-get -qq update --error-on=any

needed_by() {
	apt-cache depends "$1" | sed -n "s/^ *Depends: <\\?\\(linux-$2-[^:>]*\\).*/\\1/p"
}

headers=$(needed_by "linux-headers-$flavour:$architecture" headers)
apt-get -qq download "$headers:$architecture" "$(needed_by "$headers:$architecture" headers)" \
	"$(needed_by "$headers:$architecture" kbuild):amd64"
for package in *.deb; do
	dpkg-deb -x "$package" unpacked
done
cp -a unpacked/usr/src /usr
cp -a unpacked/usr/lib/linux-kbuild-* /usr/lib
mkdir -p "/usr/lib/modules/${headers#linux-headers-}"
ln -s "/usr/src/$headers" "/usr/lib/modules/${headers#linux-headers-}/build"
rm -r "$work"
