"""The reasons for waits, and the thread clocks, on each kernel."""

import json

import pytest

# Waits until no thread of process $1 has been on a CPU for the time that "stack" takes.
SETTLED_STACKS = """
    settled() {
        before=$(cat /proc/$1/task/*/schedstat)
        thprofctl stack --json --depth 1 --pid $1 > stacks
        ! grep -q '"state": "runn' stacks && test "$before" = "$(cat /proc/$1/task/*/schedstat)"
    }
"""


def reasons(text):
    return {thread["name"]: place["wait_reason"]
            for place in json.loads(text) for thread in place["threads"]}


def test_each_blocking_call_has_its_reason(served):
    told, before, after = served.run(SETTLED_STACKS + """
        blockers > told &
        pid=$!
        wait_until grep -q ready told
        wait_until settled $pid
        cat told stacks
        kill -STOP $pid
        wait_until grep -q 'State:.T' /proc/$pid/status
        kill -CONT $pid
        wait_until settled $pid
        echo ready
        cat stacks
    """).split("ready\n")
    wanted = {"blockers": "sleep", **dict(map(str.split, told.splitlines()))}

    assert len(wanted) > 40
    assert reasons(before) == reasons(after) == wanted


def test_a_file_of_the_kernels_is_no_disk_and_a_frozen_thread_is_stopped(served):
    tracing, frozen, synced = served.run(SETTLED_STACKS + """
        mkdir tracing /sys/fs/cgroup/frozen
        mount -t tracefs none tracing
        cat < tracing/trace_pipe &
        pid=$!
        defer "umount -l $PWD/tracing; wait_until rmdir /sys/fs/cgroup/frozen"
        wait_until grep -qx cat /proc/$pid/comm
        wait_until settled $pid
        cat stacks; echo next
        echo $pid > /sys/fs/cgroup/frozen/cgroup.procs
        echo 1 > /sys/fs/cgroup/frozen/cgroup.freeze
        wait_until grep -q 'frozen 1' /sys/fs/cgroup/frozen/cgroup.events
        wait_until settled $pid
        cat stacks; echo next
        thprofctl record --wall -F 999 -o $PWD/synced -- env -C /var waits syncing
        thprofctl wakers --json --focus '*fsync' -i synced
    """).split("next\n")

    assert (reasons(tracing), reasons(frozen)) == ({"cat": "other"}, {"cat": "stopped"})
    assert json.loads(synced)[0]["wait_reason"] == "disk"


def test_running_time_is_cpu_time(served):
    told, _, table = served.run("""
        thprofctl record --wall -- waits nappers 10 200 <<< '' 2>&1
        echo next
        thprofctl threads --json --by name --thread napper
    """).partition("next\n")
    cpu = [int(line.split()[1]) for line in told.splitlines() if line.startswith("napper")]
    row, = json.loads(table)

    assert len(cpu) == 10
    # The emulator's CPUs take turns, and a pause adds to the CPU time or to the running time.
    assert 0.5 * sum(cpu) <= row["running_ns"] < sum(cpu) + 0.5 * 10 * 200 * 1e6, told
    assert sum(cpu) <= row["cpu_ns"] < sum(cpu) + 0.5 * 10 * 200 * 1e6
    assert row["blocked_ns"] > 0.5 * 10 * 200 * 1e6


def test_a_thread_that_its_cgroup_holds_back_is_throttled(served):
    limited, free = served.run("""
        echo +cpu > /sys/fs/cgroup/cgroup.subtree_control
        mkdir -p /sys/fs/cgroup/limited/inner
        defer "wait_until rmdir /sys/fs/cgroup/limited/inner /sys/fs/cgroup/limited"
        echo +cpu > /sys/fs/cgroup/limited/cgroup.subtree_control
        sleep 600 | contention busy > told &
        pid=$!
        wait_until grep -q ready told
        echo $pid > /sys/fs/cgroup/limited/inner/cgroup.procs
        for quota in 10000 max; do
            echo $quota 100000 > /sys/fs/cgroup/limited/cpu.max
            sleep 0.2
            thprofctl record --wall -d 2 --pid $pid
            thprofctl why --json
            echo next
        done
    """).split("next\n")[:2]
    first = json.loads(limited)[0]

    assert (first["reason"], first["name"]) == ("throttled", "worker") and first["ns"] > 1e9
    assert "throttled" not in free


@pytest.mark.parametrize("scenario, lock, holder", [
    ("rwlock", "table_lock", "loader"), ("file", "journal", "backup")])
def test_the_holder_of_a_lock_is_found(served, scenario, lock, holder):
    causes = json.loads(served.run(f"""
        sleep 600 | contention {scenario} 900000 > told &
        pid=$!
        wait_until grep -q ready told
        held() {{
            thprofctl record --wall -d 0.5 --pid $pid
            thprofctl why --json --thread 'worker-*' --reason lock > causes
            grep -q lock causes
        }}
        wait_until held
        cat causes
    """))

    assert (causes[0]["lock"], causes[0]["name"]) == (lock, holder)


def test_the_history_has_the_stack_of_a_sleeper(served):
    folded = served.run("""
        sleep 600 | /usr/local/bin/service 0 1 > /dev/null &
        found() { thprofctl export --folded --wall --since 1m --pid $! | grep ';sleeper;pause;'; }
        wait_until found
        found
    """)

    assert "_[k];[blocked] " in folded and "[truncated]" not in folded
