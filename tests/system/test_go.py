"""Go programs, stripped or not."""

import os

import pytest

from profiling import run
from runtimes import CACHE, PROGRAMS, in_order

BUILDS = {
    "plain": [],
    "stripped": ["-ldflags=-s -w"],
    "stripped pie": ["-buildmode=pie", "-ldflags=-s -w"],
    "stripped, by the system's linker": ["-ldflags=-s -w -linkmode=external"],
}


@pytest.mark.parametrize("build", BUILDS)
def test_go_stacks_are_whole_and_named(daemon, tmp_path, build):
    run("go", "build", *BUILDS[build], "-o", tmp_path / "calls", PROGRAMS / "calls.go",
        env={**os.environ, "GOCACHE": str(CACHE / "thprof" / "go"), "GOPROXY": "off"})
    profile = daemon.record(tmp_path / "calls")
    callers = {line.frames[line.frames.index("main.leaf") - 1] for line in profile.lines
               if "main.leaf" in line.frames}
    assert callers == {"main.middle"}
    assert profile.share(lambda line: in_order(
        line.frames, "runtime.goexit", "runtime.main", "main.main", "main.outer", "main.middle"),
        lambda line: "main.leaf" in line.frames) > 0.98
    assert profile.count(lambda line: in_order(line.frames, "main.allocate", "runtime.mallocgc"))
    assert profile.whole_share() > 0.95
