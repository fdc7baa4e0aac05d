"""The sampling clock: work that repeats on the wall clock, and time namespaces."""

import math
import time

import pytest

from profiling import workload
from stored import KEEPING, history

PERIODIC, THREADS = workload("periodic"), workload("threads")


@pytest.mark.parametrize("rate, period_us", [(100, 10000), (250, 4000), (1000, 1000)])
def test_a_loop_with_the_sampling_period_keeps_its_halves(daemon, rate, period_us):
    profile = daemon.record(PERIODIC, "halves", period_us, 120000 // rate + 300, rate=rate)
    first, second = map(int, profile.result.stdout.split())

    assert profile.share(lambda line: "first_half" in line.frames) == pytest.approx(
        first / (first + second), abs=5 * 0.5 / math.sqrt(profile.count()))


def test_jobs_that_wake_on_the_clock_each_get_their_share(daemon):
    rate = 1000
    profile = daemon.record(PERIODIC, "jobs", 20, 10000, 200, 200, rate=rate)
    jobs = [tuple(map(int, line.split())) for line in profile.result.stdout.splitlines()]

    assert len(jobs) == 20
    for tid, cpu_ns in jobs:
        due = cpu_ns / 1e9 * rate
        assert profile.count(lambda line: line.tid == tid) == pytest.approx(
            due, abs=5.5 * math.sqrt(due))


def test_the_start_of_a_command_is_sampled(daemon):
    """Each run is over before a timer that started with it would fire. About 24 are due."""
    samples = sum(daemon.record(THREADS, "together", "brief", 2, rate=199).count()
                  for _ in range(40))

    assert samples >= 5


@pytest.mark.parametrize("offset", [90000, -2], ids=["ahead", "behind"])
def test_a_time_namespace_changes_nothing(start_daemon, offset):
    shifted = ["unshare", "--time", "--monotonic", offset, "--boottime", offset]
    daemon = start_daemon(*KEEPING, prefix=shifted)
    began_ns = time.time_ns()
    profile = daemon.record(*shifted, "--fork", THREADS, "together", "busy", 300)
    wall = daemon.record("sleep", 0.3, flags=["--wall"])
    summary = wall.table("report", "--summary")

    assert profile.count(lambda line: line.thread == "busy") == pytest.approx(300, rel=0.2)
    assert 0.29e9 < summary["blocked_ns"] < summary["duration_ns"] < time.time_ns() - began_ns
    assert history(daemon).count(lambda line: line.thread == "busy") > 0
