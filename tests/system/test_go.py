"""Go programs, stripped or not, from the oldest Go of conda-forge to the newest."""

import os
import signal

import pytest

from images import drop_section_headers
from profiling import run
from runtimes import CACHE, CONDA, PROGRAMS, in_order

OLDEST, NEWEST = "1.8", "1.26"
BUILDS = {
    "plain": [],
    "stripped": ["-ldflags=-s -w"],
    "stripped pie": ["-buildmode=pie", "-ldflags=-s -w"],
    "by the system's linker": ["-ldflags=-w -linkmode=external"],
    "stripped, by the system's linker": ["-ldflags=-s -w -linkmode=external"],
    "stripped pie, by lld": ["-buildmode=pie",
                             "-ldflags=-s -w -linkmode=external -extldflags=-fuse-ld=lld"],
}


def build_calls(folder, build, version="debian", source="calls.go"):
    root = CONDA / f"go-{version}"
    if version != "debian" and not (root / "complete").exists():
        pytest.skip(f"Go {version} comes from conda-forge: put micromamba on PATH")
    run("go" if version == "debian" else root / "bin" / "go", "build", *BUILDS[build], "-o",
        folder / "calls", PROGRAMS / source, timeout=600,
        env={**os.environ, "GOCACHE": str(CACHE / "thprof" / "go"), "GOPROXY": "off",
             "GOTOOLCHAIN": "local", "CGO_ENABLED": str(int(version != OLDEST)), "CC": "gcc",
             "GOROOT": "" if version == "debian" else str(root / "go")})
    return folder / "calls"


def check_calls(profile):
    callers = {line.frames[line.frames.index("main.leaf") - 1] for line in profile.lines
               if "main.leaf" in line.frames}
    assert callers - {"[truncated]"} == {"main.middle"}
    assert profile.share(lambda line: in_order(
        line.frames, "runtime.goexit", "runtime.main", "main.main", "main.outer", "main.middle"),
        lambda line: "main.leaf" in line.frames) > 0.98
    assert profile.count(lambda line: in_order(line.frames, "main.allocate", "runtime.mallocgc"))
    assert profile.whole_share() > 0.95


@pytest.mark.parametrize("version, build", [
    *(("debian", build) for build in ("plain", "stripped", "stripped pie",
                                      "stripped, by the system's linker")),
    (OLDEST, "stripped"),
    (NEWEST, "stripped"), (NEWEST, "by the system's linker"),
    (NEWEST, "stripped, by the system's linker"), (NEWEST, "stripped pie, by lld")])
def test_go_stacks_are_whole_and_named(daemon, tmp_path, version, build):
    check_calls(daemon.record(build_calls(tmp_path, build, version)))


@pytest.mark.parametrize("version", ["debian", NEWEST])
def test_the_table_is_found_without_section_headers(daemon, tmp_path, version):
    check_calls(daemon.record(drop_section_headers(build_calls(tmp_path, "stripped", version))))


def test_c_code_has_its_go_callers(daemon, tmp_path):
    """The first run has the program read: a copy would hold only the stack that C runs on."""
    program = build_calls(tmp_path, "plain", NEWEST, "calls_c.go")
    daemon.record(program)
    profile = daemon.record(program)

    assert profile.share(lambda line: line.frames[0] == "runtime.goexit.abi0" and in_order(
        line.frames, "main.main", "main.outer", "runtime.cgocall", "runtime.asmcgocall", "in_c"),
        lambda line: "in_c" in line.frames) > 0.98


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
