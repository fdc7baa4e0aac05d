#!/bin/sh
# Runs a command in a PID namespace of its own, with a private /tmp. Needs root.
# Usage: isolate.sh COMMAND [ARGUMENT]...
#
# A daemon there samples nothing outside, and all that the command leaves behind ends with it.
# Perf maps in /tmp are named by pid, so two PID namespaces cannot share that folder.
set -eu

private=$(mktemp -d)
trap 'rm -rf "$private"' EXIT
trap 'exit 130' HUP INT TERM
chmod 1777 "$private"

# The checkout, the build and the cache stay in sight if they are under /tmp. The shell stays as
# PID 1, to reap orphans.
# shellcheck disable=SC2016 # the inner shell expands these
env -u TMPDIR -u DEBUGINFOD_URLS unshare -pf --mount-proc --kill-child sh -ec '
	for kept in "$(pwd -P)" "${THPROF_BUILD-}" "${XDG_CACHE_HOME:-$HOME/.cache}"; do
		if [ "${kept#/tmp/}" != "$kept" ] && [ -d "$kept" ]; then
			mkdir -p "$0/${kept#/tmp/}"
			mount --rbind "$kept" "$0/${kept#/tmp/}"
		fi
	done
	mount --rbind "$0" /tmp
	"$@"
	exit' "$private" "$@"
