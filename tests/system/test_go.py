"""Go programs, stripped or not."""

import os
import signal

import pytest

from profiling import run
from runtimes import CACHE, PROGRAMS, in_order

BUILDS = {
    "plain": [],
    "stripped": ["-ldflags=-s -w"],
    "stripped pie": ["-buildmode=pie", "-ldflags=-s -w"],
    "stripped, by the system's linker": ["-ldflags=-s -w -linkmode=external"],
}


def build_calls(folder, build):
    run("go", "build", *BUILDS[build], "-o", folder / "calls", PROGRAMS / "calls.go",
        env={**os.environ, "GOCACHE": str(CACHE / "thprof" / "go"), "GOPROXY": "off"})
    return folder / "calls"


@pytest.mark.parametrize("build", BUILDS)
def test_go_stacks_are_whole_and_named(daemon, tmp_path, build):
    profile = daemon.record(build_calls(tmp_path, build))
    callers = {line.frames[line.frames.index("main.leaf") - 1] for line in profile.lines
               if "main.leaf" in line.frames}
    assert callers - {"[truncated]"} == {"main.middle"}
    assert profile.share(lambda line: in_order(
        line.frames, "runtime.goexit", "runtime.main", "main.main", "main.outer", "main.middle"),
        lambda line: "main.leaf" in line.frames) > 0.98
    assert profile.count(lambda line: in_order(line.frames, "main.allocate", "runtime.mallocgc"))
    assert profile.whole_share() > 0.95


@pytest.mark.parametrize("build", ["plain", "stripped, by the system's linker"])
def test_copies_of_stacks_in_the_heap_leave_room_for_each_other(daemon, tmp_path, build):
    """With the worker stopped, no table is ever ready, and every sample is a copy."""
    process = daemon.processes.start("sh", "-c", 'read line; exec "$0"',
                                     build_calls(tmp_path, build))
    worker = daemon.status()["worker_pid"]
    recording = daemon.start_recording("--pid", process.pid, rate=199)
    os.kill(worker, signal.SIGSTOP)
    try:
        process.communicate("\n")
    finally:
        os.kill(worker, signal.SIGCONT)
    assert recording.finish().whole_share(lambda line: "main.leaf" in line.frames) > 0.9
