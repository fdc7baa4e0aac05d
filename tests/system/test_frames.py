"""Frames that are hard to walk, each with its known right answer, in BPF and from a copy."""

import os
import re

import pytest

import perf_peer
from profiling import (C_FLAGS, CONTEXT_START, SIGNAL_RETURN, SOURCES, build_chain, run,
                       workload)

FRAMES = workload("frames")
CHAIN = {"main;outer;middle;inner", "in_thread;outer;middle;inner"}
SIGNAL = f"main;in_signal;interrupted;{SIGNAL_RETURN};on_fault;handler;hot;leaf"


@pytest.mark.parametrize("arguments, function, expected", [
    (["plt"], "gnu_get_libc_release@plt", "main;through_plt;gnu_get_libc_release@plt"),
    (["signal"], "leaf", SIGNAL),
    (["signal", "alternate"], "leaf", SIGNAL),
    (["prologues"], "all_saves", "main;in_prologues;with_frame_pointer;all_saves"),
    (["noreturn"], "leaf", "main;ends_in_call;never_returns;hot;leaf"),
    (["large"], "leaf", "main;in_large_frames;variable_frame;large_frame;hot;leaf"),
    (["recursion", 500], "leaf", "main;in_recursion;" + "recurse;" * 500 + "hot;leaf"),
    (["assembly", 0], "leaf", "main;in_assembly;bare_assembly;leaf"),
    (["assembly", 1], "leaf", "main;in_assembly;realigning_assembly;leaf"),
    (["assembly", 2], "leaf", "main;in_assembly;saved_sp_assembly;leaf"),
    (["assembly", 3], "leaf", "main;in_assembly;anchored_assembly;leaf"),
    (["generated"], "leaf", "main;in_generated_code;[anonymous];hot;leaf"),
    (["coroutine"], "leaf", f"{CONTEXT_START};hot;leaf"),
    (["syscall"], "syscall", "main;in_system_call;syscall"),
    (["loader"], "dlopen", "main;in_loader;dlopen"),
    (["longjmp"], "jumps_back", "main;in_longjmp;jumps_back"),
    (["clone"], "pthread_create", "main;in_thread_creation;pthread_create"),
], ids=lambda value: "-".join(map(str, value)) if isinstance(value, list) else "")
def test_known_stack(each_daemon, arguments, function, expected):
    profile = each_daemon.record(FRAMES, *arguments, rate=1999)

    assert profile.callers_of(function) == {expected}
    assert profile.whole_share(lambda line: line.tid == line.pid) > 0.99


def test_kernel_frames_follow_the_system_call(each_daemon):
    profile = each_daemon.record(FRAMES, "syscall")

    assert profile.share(lambda line: re.search(
        r";syscall;entry_SYSCALL_64\w*_\[k\];do_syscall_64_\[k\];", ";".join(line.frames))) > 0.9


def test_the_vdso(each_daemon):
    profile = each_daemon.record(FRAMES, "vdso")
    modules = {row["function"]: row["module"] for row in profile.table("report")
               if row["module"] == "[vdso]"}

    assert modules.keys() & {"clock_gettime", "__vdso_clock_gettime"}
    assert profile.share(lambda line: line.frames[-3:] == ["in_vdso"] + ["clock_gettime"] * 2) > 0.2
    assert profile.whole_share() > 0.99


def test_lazy_binding_and_the_loaders_start(each_daemon):
    profile = each_daemon.record("sh", "-c", f"for i in $(seq 150); do {workload('chain')} 0; done",
                                 rate=4999, env={**os.environ, "LD_BIND_NOT": "1"})

    assert profile.count(lambda line: "_dl_start" in line.frames) > 20
    assert profile.count(lambda line: "_dl_fixup" in line.frames) > 0
    assert profile.whole_share(lambda line: {"_dl_start", "_dl_fixup"} & set(line.frames)) == 1


def test_a_librarys_constructor(each_daemon, tmp_path):
    (tmp_path / "early.c").write_text('#include "tests/workloads/workload.h"\n'
                                      "__attribute__((constructor)) FRAME void early() {burn(99);}")
    run("gcc", *C_FLAGS, "-shared", "-fPIC", "early.c", "-o", "early.so", cwd=tmp_path)
    stack, = each_daemon.record("env", "LD_PRELOAD=./early.so", "true",
                                cwd=tmp_path).callers_of("early")

    assert stack.startswith("_start;_dl_init;")


def truncations(daemon):
    return daemon.status()["samples"]["truncated_by_reason"]


def test_past_512_frames(each_daemon):
    before = truncations(each_daemon)["too_deep"]
    profile = each_daemon.record(FRAMES, "recursion", 600)

    assert profile.callers_of("leaf") == {"[truncated];" + "recurse;" * 510 + "hot;leaf"}
    assert truncations(each_daemon)["too_deep"] - before == profile.count(
        lambda line: line.frames[:2] == ["[truncated]", "recurse"] and "_[k]" not in line.frames[1])


def test_wrong_unwind_data_shows_no_junk_caller(each_daemon):
    before = truncations(each_daemon)["bad_address"]
    profile = each_daemon.record(FRAMES, "assembly", 4)

    assert profile.callers_of("leaf") == {"[truncated];lying_assembly;leaf"}
    assert truncations(each_daemon)["bad_address"] - before > 100


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-fuse-ld=bfd -no-pie"),
    ("gcc", "-fuse-ld=gold"),
    ("gcc", "-fuse-ld=lld -no-pie"),
    ("gcc", "-static"),
    ("gcc", "-static-pie"),
    ("gcc", "-fcf-protection=full -Wl,-z,ibtplt"),
    ("gcc", "-fno-asynchronous-unwind-tables -Os"),
    ("gcc", "-fno-asynchronous-unwind-tables -fno-omit-frame-pointer"),
    ("clang", "-fuse-ld=lld"),
    ("clang", "-O0"),
    ("musl-gcc", ""),
    ("musl-gcc", "-static"),
])
def test_toolchains(daemon, tmp_path, compiler, flags):
    profile = daemon.record(build_chain(tmp_path / "chain", *flags.split(), compiler=compiler), 200)

    assert profile.callers_of("inner") == CHAIN
    assert profile.whole_share() > 0.98


@pytest.mark.parametrize("flags", ["-fuse-ld=gold", "-fuse-ld=lld", "-Wl,-z,now",
                                   "-fcf-protection=full -Wl,-z,ibtplt"])
def test_plt_layouts(daemon, tmp_path, flags):
    run("gcc", *C_FLAGS, *flags.split(), SOURCES / "frames.c", SOURCES / "frames_x86_64.S", "-o",
        tmp_path / "frames")
    profile = daemon.record(tmp_path / "frames", "plt", rate=2999)

    assert profile.callers_of("gnu_get_libc_release@plt") == {
        "main;through_plt;gnu_get_libc_release@plt"}


def test_cxx(daemon, tmp_path):
    run("g++", *C_FLAGS, "-fno-ipa-sra", "-fno-ipa-cp", SOURCES / "chain.cpp", "-o", tmp_path / "a")

    assert daemon.record(tmp_path / "a").callers_of("shop::Basket<int>::total") == {
        "main;shop::Till::operator();shop::Basket<int>::total"}


@pytest.mark.parametrize("flags, total", [
    ([], "chain::shop::Basket::total"),
    (["-Csymbol-mangling-version=v0"], "<chain::shop::Basket>::total"),
])
def test_rust(daemon, tmp_path, flags, total):
    run("/usr/bin/rustc", "-O", *flags, SOURCES / "chain.rs", "-o", tmp_path / "chain")
    stack, = daemon.record(tmp_path / "chain").callers_of(total)

    assert stack.startswith("main;") and stack.endswith(f";chain::main;chain::shop::till;{total}")


def test_a_32_bit_process_has_the_right_leaf(each_daemon, tmp_path):
    profile = each_daemon.record(build_chain(tmp_path / "chain", "-m32"), 200)

    assert profile.share(lambda line: line.frames == ["[truncated]", "inner"]) > 0.8


def test_both_ways_and_perf_find_the_same_stacks(daemon, copying_daemon, processes, tmp_path):
    """All three sample one run of a real interpreter. Stacks are compared by exported names."""
    program = ("import json, re, sys, time\nprint('ready', flush=True)\nsys.stdin.readline()\n"
               "while time.process_time() < 2:\n"
               "    re.sub('[0-9]+', lambda m: m[0], json.dumps(sorted(range(999), key=str)))")
    process = processes.start_ready("/usr/bin/python3", "-c", program)
    recordings = [each.start_recording("--pid", process.pid, rate=rate)
                  for each, rate in ((daemon, 1999), (copying_daemon, 1499))]
    perf = processes.start(*perf_peer.RECORD, "--call-graph", "dwarf,32768", "-F", 997, "-m", 8192,
                           "-p", process.pid, "-o", tmp_path / "perf.data", "--", "sh", "-c",
                           "echo ready; read line")
    assert perf.stdout.readline() == "ready\n"
    process.communicate("\n")
    perf.communicate("\n")

    def shares(stacks):
        result = {}
        for names, count in stacks:
            key = tuple(name for name in names if re.fullmatch(r"_?Py\w+", name))
            result[key] = result.get(key, 0) + count / sum(count for _, count in stacks)
        return result

    in_kernel, from_copy = (
        shares([(line.frames, line.count) for line in each.finish().with_interpreter().lines])
        for each in recordings)
    by_perf = shares([([frame.name for frame in stack], 1)
                      for _, stack in perf_peer.read_stacks(tmp_path / "perf.data")])
    for one, other in ((in_kernel, from_copy), (in_kernel, by_perf), (by_perf, in_kernel)):
        common = {stack: share for stack, share in one.items() if share > 0.02}
        assert sum(common.values()) > 0.5
        for stack, share in common.items():
            assert other.get(stack, 0) == pytest.approx(share, abs=0.07) and stack in other
