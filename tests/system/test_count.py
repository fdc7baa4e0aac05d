"""record --count counts every call, of the target alone, and leaves no probe behind."""

import os
import pathlib
import re
import shutil

import pytest

from profiling import C_FLAGS, SOURCES, ctl, run, wait_until, workload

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
    (recording.process if victim == "client" else daemon.process).kill()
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
