"""Provokes each way in which a sample is lost, but for a full ring buffer (test_failures.py)."""

import pathlib
import re
import signal
import sys
import time

import pytest

from conftest import Daemons
from profiling import Processes, Recording, wait_until, workload
from test_access import ALICE, User, as_user, with_programs
from worker import Ring, cpu_ns, stopped

LONGEST_TIMEOUT_SECONDS = 60


def losses(daemon):
    return daemon.status()["samples"]["lost_by_reason"]


@pytest.fixture(scope="module", autouse=True)
def suspended():
    """A client that falls behind and stays suspended past the end, beside the other tests."""
    processes = Processes()
    with Daemons() as daemons:
        daemon = with_programs(daemons.start())
        target = processes.start_ready(*as_user(ALICE), workload("churn"), "wander")
        path = daemon.new_path()
        recording = Recording(processes.start(*User(daemon, ALICE).command(
            "record", "-F", 2000, "-d", 0, "-o", path, "--pid", target.pid)), path)
        recording.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: losses(daemon)["slow_client"] > 500, "the client is far behind")
        used_ns = int(target.communicate("\n")[0])
        wait_until(lambda: not daemon.status()["recordings"], "the recording has ended")
        yield recording, used_ns, time.monotonic()
        processes.close()


def test_samples_whose_stacks_or_events_never_came(start_daemon, processes):
    daemon = start_daemon()
    worker = daemon.status()["worker_pid"]
    daemon.record(workload("chain"), 100)
    daemon.record(workload("threads"), "fork")
    target = processes.start_ready(workload("threads"), "endless", "busy")
    with stopped(target.pid):
        recording = daemon.start_recording("--pid", target.pid)
        with stopped(worker):
            target.send_signal(signal.SIGCONT)
            until_ns = cpu_ns(target.pid) + 200e6
            wait_until(lambda: cpu_ns(target.pid) > until_ns, "it has run")
            Ring(worker).drop_unread()
    wait_until(lambda: losses(daemon)["stack_map"], "a sample has named a stack that was dropped")
    profile = recording.stop()
    summary = profile.table("report", "--summary")

    assert summary["lost_by_reason"]["unfinished"] == pytest.approx(200, abs=100)
    assert summary["lost_samples"] == sum(summary["lost_by_reason"].values())
    assert summary["mismatch"] is None


def test_samples_wait_for_a_binary_until_their_memory_is_used_up(start_daemon, processes):
    daemon = start_daemon()
    mount = daemon.folder / "mount"
    mount.mkdir()
    server = processes.start_ready(
        "unshare", "-m", sys.executable, pathlib.Path(__file__).with_name("hanging_fs.py"), mount,
        workload("chain"))
    daemon.record(workload("chain"), 100)
    recording = daemon.start_recording("--name", "slow", rate=20000)
    processes.start("nsenter", "-t", server.pid, "-m", *as_user(ALICE), mount / "slow", 10**6)
    wait_until(lambda: losses(daemon)["backlog"], "there is no more room")

    # 48 MiB hold 3,000 with their stack copies, and far more once those are dropped.
    assert daemon.status()["samples"]["under_way"] > 20000
    server.kill()
    assert recording.stop().table("report", "--summary")["lost_by_reason"]["backlog"] > 0


def test_a_suspended_client_loses_samples_but_not_cpu_time_or_the_rest(suspended):
    recording, used_ns, ended = suspended
    time.sleep(max(0, ended + LONGEST_TIMEOUT_SECONDS + 2 - time.monotonic()))
    recording.process.send_signal(signal.SIGCONT)
    profile = recording.finish()
    summary = profile.table("report", "--summary")

    assert sum(row["cpu_ns"] or 0 for row in profile.table("threads")) == pytest.approx(
        used_ns, rel=0.03, abs=50e6)
    assert summary["lost_by_reason"]["slow_client"] > 500
    assert set(re.findall(r"(\d+)(?: of \d+ samples were)? lost", recording.said)) == {
        str(summary["lost_samples"])}
    assert "thprofctl was suspended" in recording.said and "keep up" not in recording.said
