"""record --count counts every call, of the target alone, and leaves no probe behind."""

import collections
import os
import pathlib
import re
import shutil
import signal

import pytest

from profiling import C_FLAGS, SOURCES, ctl, run, wait_until, workload
from runtimes import in_order
from test_go import NEWEST, OLDEST, build_calls

CALLS = workload("calls")


def calls_by_thread(profile, function):
    names = {row["tid"]: row["name"] for row in profile.table("threads")}
    return {names[row["tid"]]: row["calls"]
            for row in profile.table("report", "--per-thread", "--top", 0)
            if row["function"] == function and row["calls"]}


def count(*globs):
    return [word for glob in globs for word in ("--count", glob)]


def test_a_command_is_counted_exactly_from_its_first_call(daemon):
    profile = daemon.record(CALLS, 1, 777, 20000, flags=count("handle", "pars?", "at_*", "getppid"))
    expected = {"1": 1, "777": 777, "20000": 20000}

    assert calls_by_thread(profile, "handle") == expected
    assert calls_by_thread(profile, "getppid") == expected
    assert calls_by_thread(profile, "parse") == {name: 2 * n + 1 for name, n in expected.items()}
    assert [row["calls"] for row in profile.table("report", "--thread", "calls", "--top", 0)
            if row["function"] == "parse"] == [3]
    assert calls_by_thread(profile, "at_start") == {"calls": 1}


def test_samples_within_probes_are_whole_and_the_user_is_warned(each_daemon):
    profile = each_daemon.record(CALLS, 100000, flags=count("handle", "parse"))
    rows = [row for row in profile.table("report", "--top", 0) if row["function"] == "handle"]

    assert "probes took" in profile.result.stderr
    assert [(row["calls"], row["samples"] > 100) for row in rows] == [(100000, True)]
    assert profile.share(lambda line: line.frames[1:4] == ["start_thread", "worker", "handle"],
                         lambda line: line.thread == "100000") > 0.98


def test_rare_calls_bring_no_warning(daemon):
    profile = daemon.record(CALLS, 100, flags=count("handle") + ["--wall"],
                            env={**os.environ, "TURNS": "3000000"})

    assert calls_by_thread(profile, "handle") == {"100": 100}
    assert "warning" not in profile.result.stderr


def test_cxx_by_its_demangled_name(daemon, tmp_path):
    run("g++", *C_FLAGS, SOURCES / "chain.cpp", "-o", tmp_path / "chain")
    profile = daemon.record(tmp_path / "chain", flags=count("shop::Till::operator()"))

    assert calls_by_thread(profile, "shop::Till::operator()") == {"chain": 1}


def all_calls(profile):
    calls = collections.Counter()
    for row in profile.table("report", "--per-thread"):
        calls[row["function"]] += row["calls"] or 0
    return +calls


@pytest.mark.parametrize("version, build", [
    ("debian", "plain"), ("debian", "stripped"), (OLDEST, "stripped"), (NEWEST, "stripped pie")])
def test_go_calls_are_exact_when_stacks_grow(daemon, tmp_path, version, build):
    profile = daemon.record(build_calls(tmp_path, build, version, "growing.go"),
                            flags=count("main.*", "runtime.args"))
    calls = all_calls(profile)

    assert {name: calls.get(f"main.{name}") for name in (
        "leaf", "small", "medium", "large", "descend", "coldStart", "(*tally).add")} == {
        "leaf": 300, "small": 300, "medium": 300, "large": 300, "descend": 300 * 41,
        "coldStart": 1, "(*tally).add": 300}
    # Assembly calls this one through a wrapper, which a stripped program gives the same name.
    assert calls["runtime.args"] == 1
    assert "--count" not in profile.result.stderr
    assert calls["main.hasty"] == 60000
    assert profile.share(lambda line: in_order(line.frames, "runtime.main", "main.main", "hasty"),
                         lambda line: "main.hasty" in line.frames) > 0.95


@pytest.mark.parametrize("linker", ["gold", "lld"])
def test_functions_that_the_linker_folded_are_told_of(daemon, tmp_path, linker):
    run("gcc", *C_FLAGS, "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all",
        SOURCES / "twins.c", "-o", tmp_path / "twins")
    profile = daemon.record(tmp_path / "twins", flags=count("seldom"))

    assert all_calls(profile) == {"often": 310}
    for said in profile.result.stderr, ctl("report", "-i", profile.path).stderr:
        assert "the count of often (also seldom) is that of all these names together" in said


def test_the_private_aliases_of_the_c_library_are_not_told_of(daemon):
    profile = daemon.record(CALLS, 1, flags=count("getppid", "malloc", "free", "write", "open"))

    assert "the count of" not in profile.result.stderr


def test_each_name_of_a_thread_has_its_own_calls(daemon):
    profile = daemon.record(CALLS, "rename", 500, flags=count("parse"))

    assert {row["thread"]: row["calls"] for row in profile.table("report", "--by", "name")
            if row["calls"]} == {f"job-{i}": 1 + i % 2 for i in range(500)}


def test_no_number_of_renames_loses_a_call(daemon, processes):
    """With the worker stopped, nothing makes room in the kernel's tables."""
    target = processes.start_ready(CALLS, "wait", "rename", 70000)
    worker = daemon.status()["worker_pid"]
    recording = daemon.start_recording("--pid", target.pid, *count("parse"))
    os.kill(worker, signal.SIGSTOP)
    try:
        target.communicate("\n")
    finally:
        os.kill(worker, signal.SIGCONT)

    assert all_calls(recording.finish()) == {"parse": 105000}
    assert "not counted" not in recording.said and "each thread's count is exact" in recording.said


def first_byte_of(process, program, function):
    address = int(re.search(rf"(\w+) t {function}\n", run("nm", program).stdout)[1], 16)
    base = int(pathlib.Path(f"/proc/{process.pid}/maps").read_text().split("-")[0], 16)
    with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
        memory.seek(base + address)
        return memory.read(1)


@pytest.mark.parametrize("victim", ["client", "monitor"])
def test_only_the_target_is_probed_and_no_probe_outlives_a_kill(start_daemon, processes, victim):
    daemon = start_daemon()
    target, bystander = (processes.start_ready(CALLS, "wait", 5) for _ in range(2))
    original = first_byte_of(target, CALLS, "handle")
    recording = daemon.start_recording("--pid", target.pid, *count("handle"))

    assert first_byte_of(target, CALLS, "handle") == b"\xcc" != original
    assert first_byte_of(bystander, CALLS, "handle") == original
    killed = recording.process if victim == "client" else daemon.process
    killed.kill()
    killed.wait()
    wait_until(lambda: first_byte_of(target, CALLS, "handle") == original, "the probe is gone")


def test_a_running_process_whose_binary_is_deleted(daemon, processes, tmp_path):
    program = shutil.copy(CALLS, tmp_path)
    target, bystander = (processes.start_ready(program, "wait", 300, 400) for _ in range(2))
    os.unlink(program)
    recording = daemon.start_recording("--pid", target.pid, *count("handle"))
    bystander.communicate("\n")
    target.communicate("\n")

    assert calls_by_thread(recording.finish(), "handle") == {"300": 300, "400": 400}
    assert "warning: calls" not in recording.said


def test_a_process_that_starts_later_is_not_counted_and_the_user_is_told(daemon):
    profile = daemon.record(CALLS, "fork", 500, flags=count("handle"))

    assert "not counted in 1 process that started later" in profile.result.stderr


def test_an_exec_is_told_and_the_recording_keeps_that(daemon):
    profile = daemon.record(workload("chain"), 0, CALLS, 5, flags=count("outer"))

    assert "not all counted after an exec" in profile.result.stderr
    assert "calls were missed" in ctl("report", "-i", profile.path).stderr


@pytest.mark.parametrize("glob, message", [
    ("no_such_*", '--count "no_such_\\*" matches no function'),
    ("*", "matches \\d+ functions .* the limit is 256"),
    ("drain", "it starts with a loop"),
    ("strlen", "the loader chooses one of several versions"),
])
def test_a_glob_is_refused_before_the_command_runs(daemon, tmp_path, glob, message):
    result = daemon.ctl("record", *count("malloc", glob), "--", CALLS, "wait", status=1,
                        cwd=tmp_path, input=b"")

    assert re.search(message, result.stderr)
    assert result.stdout == "" and not list(tmp_path.iterdir())
