#!/bin/bash
# Reads a script a line from the second serial port, and answers each with three lines: its exit
# status, its standard output and its standard error. All but the status are in base64.

exec <>/dev/ttyS1 >&0
stty raw -echo
# systemd runs its generators, which have nothing to do here, at each reload.
mount -t tmpfs none /lib/systemd/system-generators
echo ready

count=0
while read -r script; do
	job=/var/tmp/job$((++count))
	mkdir -m 777 "$job"
	base64 -d <<<"$script" >"$job.sh"
	(cd "$job" && BASH_ENV=/usr/lib/guest/prelude.sh exec bash "$job.sh") \
		</dev/null >"$job.out" 2>"$job.err"
	echo $?
	base64 -w0 "$job.out" && echo
	base64 -w0 "$job.err" && echo
done
