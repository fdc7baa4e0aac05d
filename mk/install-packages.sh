#!/bin/sh
# Installs what is missing of some groups of a package list, or of all its groups.
# Usage: install-packages.sh LIST [GROUP]...
set -eu

list=$1
shift

if ! command -v apt-get >/dev/null; then
	echo "make deps needs Debian's apt-get; install the equivalents of $list by hand" >&2
	exit 1
fi

# What a package provides is there too: NodeSource's nodejs holds npm, and conflicts with Debian's.
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
	sed -n 's/([^)]*)//g; s/^installed //p' | tr -s ', ' '\n')
missing=$(awk -v groups=" $* " '
	{ sub(/#.*/, "") }
	/^\[/ { group = substr($1, 2, length($1) - 2); next }
	NF && (groups == "  " || index(groups, " " group " ")) { print $1 }
' "$list" | grep -vxF "$installed" | xargs)

[ -n "$missing" ] || exit 0
if [ "$(id -u)" != 0 ]; then
	echo "missing packages: $missing; install them with \"sudo make deps\"" >&2
	exit 1
fi

export DEBIAN_FRONTEND=noninteractive
# An unrelated source that is down fails the update; the install says whether that matters.
apt-get -q -o Acquire::Retries=3 update || true
# shellcheck disable=SC2086 # one word a package
apt-get -q -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300 install -y --no-install-recommends $missing
