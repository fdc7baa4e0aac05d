"""What is particular to arm64. This runs in the guest, beside the system tests."""

import json
import os
import pathlib
import re

import pytest

from profiling import BUILD, SIGNAL_RETURN, run, workload
from runtimes import DEBIAN_PYTHON, PROGRAMS, in_order

LIBRARIES = "/usr/lib/aarch64-linux-gnu/"


def test_this_cpu_signs_return_addresses():
    assert " paca " in pathlib.Path("/proc/cpuinfo").read_text()


@pytest.mark.parametrize("program", ["frames-signed", "frames-bare"])
@pytest.mark.parametrize("scenario, function, expected", [
    ("signal", "leaf", f"main;in_signal;interrupted;{SIGNAL_RETURN};on_fault;handler;hot;leaf"),
    ("prologues", "all_saves", "main;in_prologues;with_frame_pointer;all_saves"),
    ("generated", "leaf", "main;in_generated_code;[anonymous];hot;leaf"),
    ("plt", "gnu_get_libc_release@plt", "main;through_plt;gnu_get_libc_release@plt"),
], ids=["signal", "prologues", "generated", "plt"])
def test_signed_return_addresses(daemon, program, scenario, function, expected):
    """One program has unwind data and landing pads. The other has neither, nor frame records."""
    profile = daemon.record(workload(program), scenario)

    assert profile.callers_of(function) == {expected}
    assert profile.whole_share() > 0.98


def test_signed_return_addresses_in_a_copy(copying_daemon):
    profile = copying_daemon.record(workload("frames-signed"), "large")

    assert profile.callers_of("leaf") == {
        "main;in_large_frames;variable_frame;large_frame;hot;leaf"}


def test_the_vdso_has_no_unwind_data_and_is_walked_all_the_same(daemon):
    profile = daemon.record(workload("frames"), "vdso")

    assert profile.callers_of("__kernel_clock_gettime") == {
        "main;in_vdso;clock_gettime;__kernel_clock_gettime"}
    assert profile.share(lambda line: line.frames[-1] == "__kernel_clock_gettime") > 0.2
    assert profile.whole_share() > 0.99


def test_kernel_frames_follow_the_svc_and_a_leaf_has_its_caller(daemon):
    profile = daemon.record(workload("frames"), "syscall")

    assert profile.share(lambda line: in_order(
        line.frames, "in_system_call", "el0t_64_sync_[k]", "__arm64_sys_getrandom_[k]")) > 0.8
    assert {line.frames[-2] for line in profile.lines if line.frames[-1] == "chacha_permute_[k]"
            } == {"chacha_block_generic_[k]"}
    assert not profile.count(lambda line: line.frames[-2:] == ["chacha_block_generic_[k]"] * 2)


def test_mapping_symbols_name_nothing(daemon):
    """In the assembly code one stands at the start of a function that has no size."""
    assert re.search(r" \$x$", run("readelf", "-s", workload("frames")).stdout, re.M)
    profile = daemon.record(workload("frames"), "assembly", 1)

    assert profile.callers_of("realigning_assembly") == {"main;in_assembly;realigning_assembly"}
    assert not profile.count(lambda line: any(name.startswith("$") for name in line.frames))


def test_lazy_binding(daemon):
    """glibc's unwind data for it is wrong by what the PLT has pushed."""
    profile = daemon.record(workload("calls"), 5000, env={**os.environ, "LD_BIND_NOT": "1"})

    assert "worker;handle;_dl_runtime_resolve;_dl_fixup" in profile.callers_of("_dl_fixup")
    assert profile.whole_share(lambda line: "_dl_fixup" in line.frames) == 1


def test_musl(daemon):
    profile = daemon.record(workload("chain-musl"), 200)

    assert profile.callers_of("inner") == {"main;outer;middle;inner",
                                           "in_thread;outer;middle;inner"}
    assert profile.whole_share() > 0.98


def test_a_32_bit_process_has_the_right_leaf(daemon):
    profile = daemon.record(workload("arm32"))

    assert profile.share(lambda line: line.frames == ["[truncated]", "inner"]) > 0.8


def test_stripped_go(daemon):
    profile = daemon.record(workload("calls-go"))

    assert profile.callers_of("main.leaf") - {"[truncated];main.leaf"} == {
        "runtime.goexit;runtime.main;main.main;main.outer;main.middle;main.leaf"}
    assert profile.count(lambda line: in_order(line.frames, "main.allocate", "runtime.mallocgc"))
    assert profile.whole_share(lambda line: "main.leaf" in line.frames) > 0.9


def test_calls_are_counted_and_samples_within_probes_are_whole(daemon):
    profile = daemon.record(workload("calls"), 6000,
                            flags=["--count", "handle", "--count", "parse"])
    calls = {row["function"]: row["calls"] for row in profile.table("report", "--top", 0)}

    assert (calls["handle"], calls["parse"]) == (6000, 12001)
    assert profile.callers_of("handle") == {"worker;handle"}
    assert profile.share(lambda line: "handle" in line.frames,
                         lambda line: line.thread == "6000") > 0.75
    # The instruction under a probe runs from a copy, in no file.
    assert profile.share(lambda line: {"[anonymous]", "[truncated]"} & set(line.frames)) < 0.03


def test_go_calls_are_exact_when_stacks_grow(daemon):
    names = {"main.small", "main.medium", "main.large"}
    profile = daemon.record(workload("growing-go"), flags=[f"--count={name}" for name in names])

    assert {row["function"]: row["calls"] for row in profile.table("report")
            if row["calls"]} == dict.fromkeys(names, 300)


def test_a_function_that_starts_with_a_loop_is_not_counted(daemon):
    assert "it starts with a loop" in daemon.ctl("record", "--count", "drain", "-o", "/dev/null",
                                                 "--", workload("calls"), 1, status=1).stderr


def test_python_frames_thread_names_and_the_gil(daemon, processes):
    process = processes.start_ready(DEBIAN_PYTHON, "-S", PROGRAMS / "rivals.py")
    assert re.search(r"main \(rivals.py.*\n.*<module> \(rivals.py",
                     daemon.ctl("stack", "--pid", process.pid).stdout)
    recording = daemon.start_recording("--wall", "--pid", process.pid, rate=499)
    process.communicate("\n")
    profile = recording.finish()

    assert {row["name"]: row["wait_reason"] for row in profile.table("threads")
            if row["tid"] != process.pid} == {"rival-a": "gil", "rival-b": "gil"}
    assert {(line.thread, *line.frames[line.frames.index("Thread.run (threading.py)"):][:3])
            for line in profile.lines if "compare (rivals.py)" in line.frames} == {
        (name, "Thread.run (threading.py)", "spin (rivals.py)", "compare (rivals.py)")
        for name in ("rival-a", "rival-b")}


def check_rules(mode, library):
    result = run(BUILD / "tests/tools/check_rules", mode, LIBRARIES + library)
    return json.loads(result.stdout), result.stderr


def test_every_row_steps_as_libdw_does():
    counts, differences = check_rules("cfi", "ld-linux-aarch64.so.1")

    assert (counts["differ"], counts["unsupported"]) == (0, 0), differences
    assert counts["agree"] > counts["rows"] > 1000


def test_rules_inferred_from_code_agree_with_the_compilers():
    counts, differences = check_rules("inferred", "ld-linux-aarch64.so.1")

    assert counts["differ"] < counts["agree"] / 500, differences
    assert counts["unknown"] + counts["incomparable"] < counts["agree"] / 20
