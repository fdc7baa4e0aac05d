"""Wall time keeps its true states when samples are lost, and when scheduler events are missed."""

import os
import pathlib

import pytest

from bpf_maps import Map
from profiling import wait_until, workload
from worker import stopped

WAITS = workload("waits")


def test_time_lost_in_a_full_ring_keeps_its_state(start_daemon, processes):
    daemon = start_daemon()
    process = processes.start_ready(WAITS, "nappers", 100, 400)
    recording = daemon.start_recording("--wall", "--pid", process.pid, rate=4999)
    with stopped(daemon.status()["worker_pid"]):
        told = [line.split() for line in process.communicate("\n")[0].splitlines()]
    summary = recording.finish().table("report", "--summary")

    assert len(told) == 100 and summary["lost_by_reason"]["ring_full"] > 1000
    assert summary["running_ns"] == pytest.approx(sum(int(row[1]) for row in told), rel=0.25)
    assert summary["blocked_ns"] >= 0.9 * 100 * 400 * 1e6
    assert summary["unknown_ns"] == 0


def is_asleep(process):
    return ") S " in pathlib.Path(f"/proc/{process.pid}/stat").read_text()


def begin_step(process):
    """Has the workload sleep; returns for how long it did, once it has begun to run."""
    process.stdin.write("\n")
    process.stdin.flush()
    return int(process.stdout.readline().split()[1])


def finish_step(process):
    assert process.stdout.readline() == "ready\n"
    wait_until(lambda: is_asleep(process), "the workload waits for the test")


def test_clocks_are_repaired_after_missed_events(start_daemon, processes):
    """While its clocks are out of the map, the hooks see nothing of a thread."""
    daemon = start_daemon()
    process = processes.start_ready(WAITS, "steps")
    recording = daemon.start_recording("--wall", "--pid", process.pid)
    clocks, task = Map(daemon, "thread_clocks"), os.pidfd_open(process.pid)
    napped = 0
    with stopped(daemon.status()["worker_pid"]):
        for ends_running in True, False, True, False:
            with clocks.without(task):
                napped += begin_step(process)
                if not ends_running:
                    finish_step(process)
            if ends_running:
                finish_step(process)
    os.close(task)
    profile = recording.stop()
    row, = profile.table("threads")
    lasted = profile.table("report", "--summary")["duration_ns"]
    # Without clocks, each CPU sample stands for a period, beside the time that is repaired.
    unclocked = row["running_ns"] + row["runnable_ns"] + row["blocked_ns"] - lasted

    assert row["running_ns"] - unclocked == pytest.approx(row["cpu_ns"], abs=30e6)
    assert row["runnable_ns"] == pytest.approx(row["runqueue_ns"], abs=0.1 * lasted)
    assert row["blocked_ns"] > 4 * 95e6 and napped > 4 * 100e6
    assert "[unknown]" in [row["waker"] for row in profile.table("wakers")]


def test_a_wait_whose_stack_comes_too_late_is_marked_and_keeps_its_reason(start_daemon, processes):
    daemon = start_daemon()
    process = processes.start_ready(WAITS, "steps")
    recording = daemon.start_recording("--wall", "--pid", process.pid)
    self_ipis = Map(daemon, "self_ipis")
    assert [cpu for cpu in range(os.cpu_count()) if self_ipis.delete(cpu)]
    for _ in range(2):
        begin_step(process)
        finish_step(process)
    profile = recording.stop()

    assert profile.table("report", "--summary")["truncated_by_reason"]["moved_on"] >= 2
    assert ("sleep", "[timer]") in [(row["wait_reason"], row["waker"]) for row in
                                    profile.table("wakers", "--focus", "[truncated]")]
