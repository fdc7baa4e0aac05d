"""Each reason for a truncated stack, provoked. Those that are not here are with their feature."""

import contextlib
import os
import signal

import pytest

from profiling import C_FLAGS, build_chain, run, workload


def reasons(profile):
    return profile.table("report", "--summary")["truncated_by_reason"]


# What each does to its frame, after saving %rbp and putting rubbish there.
BROKEN_FRAMES = {
    # cfa = %rsp * %rsp
    "unsupported_rule": ".cfi_escape 0x0f, 5, 0x77, 0, 0x77, 0, 0x1e",
    # No callee has to keep this register.
    "lost_register": ".cfi_def_cfa %rax, 16",
    "unreadable_stack": ".cfi_def_cfa %rbp, 16",
    # Code that has lost its rules, and its stack pointer too.
    "no_unwind_data": ".cfi_endproc; 1: push %rax; push %rax; call *%rdi; .byte 6; .cfi_startproc",
}
CALLER = """#include "tests/workloads/workload.h"
void broken(void (*callback)(void));
FRAME void leaf(void) { burn(100); _exit(0); }
int main(void) { broken(leaf); }
"""


@pytest.mark.parametrize("reason", BROKEN_FRAMES)
def test_a_frame_that_cannot_be_left(each_daemon, tmp_path, reason):
    (tmp_path / "a.c").write_text(CALLER)
    (tmp_path / "b.s").write_text(
        ".globl broken; .type broken, @function; broken: .cfi_startproc; push %rbp; mov $8, %ebp\n"
        f"{BROKEN_FRAMES[reason]}; call *%rdi; ud2; .cfi_endproc; .size broken, . - broken\n"
        '.section .note.GNU-stack, "", @progbits\n')
    run("gcc", *C_FLAGS, "a.c", "b.s", cwd=tmp_path)
    profile = each_daemon.record(tmp_path / "a.out")

    assert profile.callers_of("leaf") == {"[truncated];broken;leaf"}
    assert reasons(profile)[reason] >= profile.count(lambda line: "leaf" in line.frames)


def test_a_32_bit_process(daemon, tmp_path):
    profile = daemon.record(build_chain(tmp_path / "chain", "-m32"), 50)

    assert reasons(profile)["32_bit"] >= profile.count(lambda line: "inner" in line.frames) > 0


@contextlib.contextmanager
def stopped_worker(daemon):
    worker = daemon.status()["worker_pid"]
    os.kill(worker, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(worker, signal.SIGCONT)


def test_no_room_for_a_copy(start_daemon):
    """A copy of this stack takes over 24 KiB. Copies get 4 MiB of the ring, or 128 KiB a CPU."""
    daemon = start_daemon()
    process = daemon.processes.start("sh", "-c", 'read line; exec "$0" recursion 500',
                                     workload("frames"))
    recording = daemon.start_recording("--pid", process.pid,
                                       rate=min(1499 * (os.cpu_count() // 32 + 1), 13000))
    with stopped_worker(daemon):
        process.communicate("\n")
    profile = recording.finish()

    assert reasons(profile)["no_room_for_copy"] > 0
    assert profile.lost == 0
    assert profile.callers_of("leaf") == {"main;in_recursion;" + "recurse;" * 500 + "hot;leaf",
                                          "[truncated];leaf"}


def test_too_many_files(start_daemon):
    """The daemon is behind, so it forgets none of the 8,192 that it can know."""
    daemon = start_daemon()
    process = daemon.processes.start_ready(workload("many_files"), 12000)
    recording = daemon.start_recording("--pid", process.pid, rate=199)
    with stopped_worker(daemon):
        process.communicate("\n")

    assert reasons(recording.finish())["too_many_files"] > 0
