"""--unit-name under systemd: what a name means, and that a recording outlives a restart."""

import json
import re

# Each process spins under a name of its own.
UNITS = r"""
    units=/run/systemd/system
    service() {  # FILE PROCESS [LINE]
        printf '[Service]\nExecStart=/bin/sh -c "%s"\n%s\n' \
            "ln -sf /usr/local/bin/spin /run/$2; exec /run/$2" "${3-}" > "$units/$1"
        defer "rm '$units/$1'"
    }
    nested() {  # CGROUP PROCESS
        mkdir -p /sys/fs/cgroup/$1
        ln -s /usr/local/bin/spin $2
        (echo 0 > /sys/fs/cgroup/$1/cgroup.procs; exec ./$2) &
        defer "rmdir -p /sys/fs/cgroup/$1 2> /dev/null"
    }
"""

MEANINGS = {
    "io": "u-io", "_io.service": "u-io", "nickname": "u-io", "twin": "u-system",
    "only-nested": "u-nested", "pool@a": "u-pool-a", "crowd@b": "u-pool-b",
    "pool@": "u-pool-a u-pool-b", "pool": "u-pool-a u-pool-b",
    "system-pool.slice": "u-pool-a u-pool-b", "two words": "u-words",
}


def test_a_recording_and_the_history_select_the_same_units(served):
    said = served.run(UNITS + rf"""
        service io.service u-io
        service twin.service u-system
        service pool@.service u-pool-%i
        service 'two\x20words.service' u-words
        ln -s io.service $units/nickname.service
        ln -s pool@.service $units/crowd@.service
        defer "rm $units/nickname.service $units/crowd@.service"
        nested machine.slice/box.scope/system.slice/twin.service u-twin
        nested machine.slice/box.scope/only-nested.service/below u-nested
        nested machine.slice/twin.service.d u-longer
        systemctl daemon-reload
        systemctl start io twin pool@a pool@b 'two\x20words'
        defer "systemctl stop io twin pool@a pool@b 'two\x20words'"
        test -d /sys/fs/cgroup/system.slice/_io.service

        all_are_in() {{
            sleep 1
            [ $(thprofctl export --folded --since 5m | grep -o '^u-[^;]*' | sort -u | wc -l) = 8 ]
        }}
        wait_until all_are_in
        kill -STOP $(pidof u-io u-system u-pool-a u-pool-b u-words u-twin u-nested u-longer)
        for name in {" ".join(f"'{name}'" for name in MEANINGS)}; do
            thprofctl record -d 10ms --unit-name "$name" -o a.data > /dev/null 2>&1
            thprofctl threads --json -i a.data 2> /dev/null; echo ==
            thprofctl threads --json --since 5m --unit-name "$name"; echo ==
        done
    """)
    found = [" ".join(sorted({row["process"] for row in json.loads(rows)
                              if row["process"].startswith("u-")}))
             for rows in said.split("==\n")[:-1]]
    assert dict(zip(MEANINGS, found[::2])) == MEANINGS == dict(zip(MEANINGS, found[1::2]))


def test_a_recording_follows_a_unit_across_restarts(served):
    pids, threads = served.run(UNITS + r"""
        printf '[Service]\nExecStart=/usr/local/bin/spin\n' > $units/phoenix.service
        defer "systemctl stop phoenix; rm $units/phoenix.service"
        sleep 1000 &
        systemctl start phoenix
        thprofctl record -d 1h --wall --unit-name phoenix > /dev/null 2> log &
        recorder=$!
        is_sampled() { thprofctl export --folded --pid $1 | grep spin_inner; }
        sample_it() {
            read -r pid < /sys/fs/cgroup/system.slice/phoenix.service/cgroup.procs
            wait_until is_sampled $pid
            echo -n "$pid "
        }
        sample_it
        systemctl restart phoenix
        sample_it
        systemctl stop phoenix
        wait_until grep 'has no process' log
        systemctl start phoenix
        sample_it
        kill $recorder
        wait $recorder
        echo
        thprofctl threads --json
    """).split("\n", 1)
    assert {row["pid"] for row in json.loads(threads)} == set(map(int, pids.split()))
    assert len(set(pids.split())) == 3


def test_a_unit_is_awaited_between_restarts_but_not_for_ever(served):
    said = served.run(UNITS + r"""
        printf '[Service]\nExecStart=/bin/false\nRestart=always\nRestartSec=1h\n' \
            > $units/crashing.service
        defer "rm $units/crashing.service"
        systemctl start crashing
        waits() { systemctl show crashing | grep -x SubState=auto-restart; }
        wait_until waits
        thprofctl record -d 0 --unit-name crashing 2>&1
        systemctl stop crashing
        for name in crashing logrotate.timer; do
            thprofctl record --unit-name $name 2>&1 || echo "status $?"
        done
    """)
    assert re.search("has no process.*the target has exited.*crashing.service is not running.*"
                     "status 1.*name the service that it starts.*status 1", said, re.S), said


def test_a_host_with_only_cgroup_version_1_is_explained(served):
    said = served.run(r"""
        unshare --mount bash -c '
            umount /sys/fs/cgroup; mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/old
            mount -t cgroup -o none,name=old none /sys/fs/cgroup/old
            thprofctl record --unit-name thprofd; echo "status $?"
            thprofctl record --cgroup /old; echo "status $?"
            thprofctl threads --since 1m --unit-name thprofd; true' 2>&1
    """)
    assert said.count("has only cgroup version 1") == 3 and said.count("status 1") == 2, said
