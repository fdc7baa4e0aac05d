"""The kernel's CPU time of each thread, when the worker is late and when threads change ids."""

import os
import re
import shutil
import time

import pytest

from profiling import SANITIZED, run, wait_until, workload
from worker import Ring, anonymous_memory, cpu_ns, stopped

THREADS, CHURN = workload("threads"), workload("churn")
MS = 1e6


def assert_samples_match_cpu_time(profile, rate=999):
    for row in profile.table("threads"):
        assert row["samples"] * 1e9 / rate == pytest.approx(row["cpu_ns"], rel=0.2, abs=40 * MS)


@pytest.mark.parametrize("exits", [False, True], ids=["goes on", "exits"])
def test_a_late_worker_adds_nothing_from_after_the_end(start_daemon, processes, exits):
    daemon = start_daemon()
    worker = daemon.status()["worker_pid"]
    target = processes.start_ready(THREADS, "endless", "busy")
    recording = daemon.start_recording("--pid", target.pid, duration=0.8)
    with stopped(worker):
        time.sleep(0.8)
        at_end = cpu_ns(target.pid)
        wait_until(lambda: cpu_ns(target.pid) > at_end + 600 * MS, "it has run on")
        if exits:
            target.kill()
            target.wait()
    profile = recording.finish()

    assert profile.count() > 20
    assert sum(row["cpu_ns"] for row in profile.table("threads")) <= 900 * MS
    assert_samples_match_cpu_time(profile)


@pytest.mark.parametrize("whose", ["main", "worker"])
def test_a_tid_has_its_own_time_on_either_side_of_an_exec(daemon, processes, whose):
    target = processes.start_ready(CHURN, "exec-on-request", 300, 150)
    tids = sorted(map(int, os.listdir(f"/proc/{target.pid}/task")))
    recording = daemon.start_recording("--tid", target.pid if whose == "main" else tids[-1])
    target.communicate("\n")
    profile = recording.finish()
    [row] = profile.table("threads")

    assert row["cpu_ns"] == pytest.approx((150 if whose == "main" else 300) * MS, rel=0.15)
    assert_samples_match_cpu_time(profile)


def test_a_worker_keeps_what_it_used_before_its_exec(daemon):
    profile = daemon.record(THREADS, "exec", THREADS, "together", "after", 100)

    assert sorted(row["cpu_ns"] for row in profile.table("threads")) == pytest.approx(
        [100 * MS, 200 * MS, 400 * MS], rel=0.15)
    assert_samples_match_cpu_time(profile)


def test_a_process_counts_only_while_its_name_matches(daemon, tmp_path):
    chosen = shutil.copy(CHURN, tmp_path / "chosen")
    recording = daemon.start_recording("--name", "chosen")
    run(CHURN, "then", 300, chosen, "then", 150, CHURN, "then", 300, "/bin/true")
    profile = recording.stop()
    [row] = profile.table("threads")

    assert row["cpu_ns"] == pytest.approx(150 * MS, rel=0.15)
    assert_samples_match_cpu_time(profile)


def test_the_history_is_told_nothing_of_execs_by_workers(start_daemon):
    # With waits, it is told of each exit.
    daemon = start_daemon("--history-rate", 1, "--history-waits", "off")
    ring = Ring(daemon.status()["worker_pid"])

    def bytes_for(execs):
        before = ring.bytes_written()
        run(CHURN, "execs", execs)
        return ring.bytes_written() - before

    # A round may meet a sample, or a binary that is new.
    assert min(bytes_for(20) for _ in range(10)) == 0


def test_memory_does_not_grow_with_names_and_comes_back(start_daemon):
    daemon = start_daemon()
    worker = daemon.status()["worker_pid"]
    daemon.record(CHURN, "names", 100)
    before = anonymous_memory(worker)
    result = daemon.ctl("record", "-F", 20000, "-o", daemon.new_path(), "--", CHURN, "names", 2000)

    assert len(re.findall(r"^ +\d+ +[\d.]+% ", result.stderr, re.MULTILINE)) == 1
    wait_until(lambda: SANITIZED or anonymous_memory(worker) < before + (3 << 20),
               "the worker has given the recording's memory back")
