# shellcheck shell=bash
# What every script starts with. It stops at the first failure, and its background jobs end with it.

unset BASH_ENV
set -euo pipefail

deferred=

# defer CODE: runs CODE when the script ends, however it does; the last one given runs first.
defer() {
	deferred="$1; $deferred"
}

finish() {
	set +e
	for job in $(jobs -p); do
		kill -KILL "$job"
		wait "$job"
	done 2>/dev/null
	eval "$deferred"
}
trap finish EXIT

# wait_until COMMAND...: repeats a command until it succeeds.
wait_until() {
	local deadline=$((SECONDS + 90))

	until "$@" >/dev/null 2>&1; do
		if ((SECONDS > deadline)); then
			echo "gave up waiting for: $*" >&2
			return 1
		fi
		sleep 0.1
	done
}

# set_sysctl NAME VALUE: for the rest of the script.
set_sysctl() {
	defer "sysctl -qw $1=$(sysctl -n "$1")"
	sysctl -qw "$1=$2"
}

# as USER COMMAND...: runs a command as alice or bob.
as() {
	setpriv --reuid "$1" --regid "$1" --init-groups "${@:2}"
}

# has_samples COUNT PATTERN: whether ./thprof.data has that many in folded lines that match.
has_samples() {
	thprofctl export --folded | grep -E "$2" | awk -v n="$1" '{ n -= $NF } END { exit (n > 0) }'
}

# record_until COUNT PATTERN OPTION...: records to ./thprof.data until has_samples holds. A fixed
# duration would give a loaded host fewer samples.
record_until() {
	rm -f thprof.data
	thprofctl record -d 0 "${@:3}" &
	local recorder=$!

	wait_until recorder_is_done "$recorder" "$1" "$2" || {
		thprofctl export --folded | head -n 50 >&2
		return 1
	}
	kill "$recorder"
	wait "$recorder"
}

recorder_is_done() {
	! kill -0 "$1" || { sleep 0.5 && has_samples "$2" "$3"; }
}
