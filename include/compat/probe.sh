#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# probe.sh COMPILER FLAG...
#
# Prints a -D flag for each feature of the kernel whose headers the flags select. If LinOF cannot
# be built for that kernel, says why and fails.
#
# Reading the headers is what takes time, so all questions go into one run of the compiler. Each
# is a function under a file name of its own, and the errors tell which have failed.
set -u
here=$(dirname "$0")

# The last question always fails. That shows that the compiler has come so far.
questions() {
	awk '
	function end() { if (open) print "); }"; open = 0 }
	function ask(kind, name, expression) {
		printf "#line 1 \"%s %s\"\n", kind, name
		printf "void question_%d(void) { (void)(%s\n", NR, expression
		open = 1
	}
	/^[ \t]/ { print; next }
	{ end() }
	$1 == "include" { print "#include <" $2 ">" }
	$1 == "option" { ask("needs", $2, "sizeof(char[IS_ENABLED(" $2 ") ? 1 : -1])") }
	$1 == "has" || $1 == "needs" { kind = $1; name = $2; $1 = $2 = ""; ask(kind, name, $0) }
	END { end(); NR++; ask("last", "question", "undeclared"); end() }
	' "$here/features"
}

no_limit=
if "$@" --version 2>/dev/null | grep -q clang; then
	no_limit=-ferror-limit=0
fi
output=$(questions | LC_ALL=C "$@" -idirafter "$here/absent" -DKBUILD_MODNAME='"probe"' \
	-w -fdiagnostics-color=never $no_limit -fsyntax-only -x c - 2>&1)
failed=$(printf '%s\n' "$output" |
	sed -n 's/^\([^:]*\):[0-9:]* \(fatal \)\?error: .*/\1/p' | sort -u)

refuse() {
	cat >&2 <<-END
	LinOF does not support Linux ${KERNELRELEASE:-of this version}: $1
	Nothing has been built or installed for it, so it keeps its own InfiniBand modules.
	docs/kernels.md lists the kernels that LinOF supports.
	END
	exit 1
}

if [ "$(printf '%s\n' "$failed" | grep -v '^has \|^needs ')" != "last question" ]; then
	printf '%s\n' "$output" | grep -v '^has \|^needs \|^last \|^ ' | head -n 10 >&2
	refuse "its headers do not compile, as shown above."
fi
lacking=$(printf '%s\n' "$failed" | sed -n 's/^needs //p' | paste -s -d ' ' | sed 's/ /, /g')
[ -z "$lacking" ] || refuse "it lacks $lacking."

awk '$1 == "has" { print $1, $2 }' "$here/features" | grep -vxF "$failed" |
	sed 's/^has /-DKERNEL_HAS_/'
