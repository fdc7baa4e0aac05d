"""Go programs, stripped or not, from the oldest Go of conda-forge to the newest."""

import os
import re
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


def record_warm(daemon, program):
    """The first run has the program read: a copy would hold only one of its stacks."""
    daemon.record(program)
    return daemon.record(program)


def check_calls(profile, version="debian"):
    callers = {line.frames[line.frames.index("main.leaf") - 1] for line in profile.lines
               if "main.leaf" in line.frames}
    assert callers - {"[truncated]"} == {"main.middle"}
    assert profile.share(lambda line: in_order(
        line.frames, "runtime.goexit", "runtime.main", "main.main", "main.outer", "main.middle"),
        lambda line: "main.leaf" in line.frames) > 0.98
    assert profile.count(lambda line: in_order(line.frames, "main.allocate", "runtime.mallocgc"))
    assert profile.whole_share(
        lambda line: version != OLDEST or "runtime.systemstack" not in line.frames) > 0.95


@pytest.mark.parametrize("version, build", [
    *(("debian", build) for build in ("plain", "stripped", "stripped pie",
                                      "stripped, by the system's linker")),
    (OLDEST, "stripped"),
    (NEWEST, "stripped"), (NEWEST, "by the system's linker"),
    (NEWEST, "stripped, by the system's linker"), (NEWEST, "stripped pie, by lld")])
def test_go_stacks_are_whole_and_named(daemon, tmp_path, version, build):
    check_calls(record_warm(daemon, build_calls(tmp_path, build, version)), version)


@pytest.mark.parametrize("version", ["debian", NEWEST])
def test_the_table_is_found_without_section_headers(daemon, tmp_path, version):
    program = drop_section_headers(build_calls(tmp_path, "stripped", version))

    check_calls(record_warm(daemon, program))


@pytest.mark.parametrize("version", ["debian", NEWEST])
def test_c_code_has_its_go_callers(daemon, tmp_path, version):
    profile = record_warm(daemon, build_calls(tmp_path, "plain", version, "calls_c.go"))

    assert profile.share(lambda line: line.frames[0] == "runtime.goexit.abi0" and in_order(
        line.frames, "main.main", "main.outer", "runtime.cgocall", "runtime.asmcgocall", "in_c"),
        lambda line: "in_c" in line.frames) > 0.98


@pytest.mark.parametrize("version, build", [("debian", "plain"), ("debian", "stripped pie"),
                                            (NEWEST, "plain")])
def test_a_switch_of_stacks_keeps_its_caller(daemon, tmp_path, version, build):
    profile = record_warm(daemon, build_calls(tmp_path, build, version, "switches.go"))

    def is_reading(line):
        return any("readmemstats_m" in frame for frame in line.frames)

    def is_called_back(line):
        return in_order(line.frames, "main.inner", "runtime.asmcgocall")

    assert profile.count(is_reading) > 10 and profile.count(is_called_back) > 10
    assert profile.share(lambda line: re.search(
        r"^runtime.goexit.*;main.main;main.readStatistics;runtime.ReadMemStats;runtime.systemstack",
        ";".join(line.frames)), is_reading) > 0.9
    assert profile.share(lambda line: line.frames.count("runtime.cgocall") == 2 and in_order(
        line.frames, "runtime.goexit", "main.main", "main.outer", "runtime.cgocall", "main.inner"),
        is_called_back) > 0.9


@pytest.mark.parametrize("version", ["debian", NEWEST])
def test_a_switch_keeps_its_caller_in_its_prologue_and_epilogue(daemon, tmp_path, version):
    profile = daemon.record(build_calls(tmp_path, "plain", version, "brief_switches.go"), rate=2999)
    callers = {(line.frames[-2], line.frames[-1].removesuffix(".abi0")) for line in profile.lines
               if "main.main" in line.frames[:-1]}

    assert {caller for caller, callee in callers
            if callee == "runtime.asmcgocall" and caller.startswith(("main.", "runtime.cgo"))} == {
                "runtime.cgocall"}
    assert {caller for caller, callee in callers if callee == "time.now"} == {
        "time.runtimeNow" if version == NEWEST else "time.Now"}


def test_a_stack_is_cut_where_the_goroutine_cannot_be_found(daemon, tmp_path):
    """Before Go 1.17 no register points to it."""
    profile = record_warm(daemon, build_calls(tmp_path, "plain", OLDEST))
    switched = [line.frames for line in profile.lines if "runtime.largeAlloc" in line.frames]

    assert switched
    assert {tuple(frames[:2]) for frames in switched} == {("[truncated]", "runtime.systemstack")}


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
