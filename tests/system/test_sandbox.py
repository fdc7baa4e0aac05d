"""What a worker holds and may call, as the kernel tells of the running daemon."""

import ctypes
import errno
import os
import pathlib
import re
import struct

import pytest

from profiling import SANITIZED, workload

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
PTRACE_SECCOMP_GET_FILTER = 0x420c
WAIT_ALL = 0x40000000
ALLOW, REFUSE = 0x7fff0000, 0x50000 | errno.EPERM
AUDIT_ARCH_I386 = 0x40000003

# Each acts only on the caller, or on a descriptor that it holds; but for newfstatat.
HARMLESS = set("""
    accept4 brk clock_gettime clock_nanosleep close epoll_create1 epoll_ctl epoll_pwait epoll_pwait2
    epoll_wait eventfd2 exit exit_group fdatasync fstat ftruncate futex getpid getrandom getsockopt
    gettid lseek madvise mremap munmap newfstatat pread64 read recvmsg restart_syscall rseq
    rt_sigprocmask rt_sigreturn sched_yield sendmsg set_robust_list signalfd4 timerfd_create
    timerfd_settime write writev mmap mprotect getpriority setpriority""".split())

libc = ctypes.CDLL(None, use_errno=True)
libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
libseccomp = ctypes.CDLL("libseccomp.so.2")
libseccomp.seccomp_arch_native.restype = ctypes.c_uint32
libseccomp.seccomp_syscall_resolve_num_arch.restype = ctypes.c_char_p


def newest_filter(tid):
    assert libc.ptrace(PTRACE_SEIZE, tid, None, None) == 0, os.strerror(ctypes.get_errno())
    try:
        libc.ptrace(PTRACE_INTERRUPT, tid, None, None)
        os.waitpid(tid, WAIT_ALL)
        code = ctypes.create_string_buffer(8 * 4096)
        length = libc.ptrace(PTRACE_SECCOMP_GET_FILTER, tid, None, code)
        assert length > 0, os.strerror(ctypes.get_errno())
        return tuple(struct.iter_unpack("HBBI", code.raw[:8 * length]))
    finally:
        libc.ptrace(PTRACE_DETACH, tid, None, None)


def verdict(program, number, *arguments, arch=libseccomp.seccomp_arch_native()):
    """Runs a filter, which is classic BPF."""
    data = struct.pack("2IQ6Q", number, arch, 0, *arguments, *[0] * (6 - len(arguments)))
    at = value = 0
    while True:
        code, if_true, if_false, constant = program[at]
        at += 1
        if code == 0x06:
            return constant
        if code == 0x20:
            value, = struct.unpack_from("I", data, constant)
        elif code == 0x54:
            value &= constant
        elif code == 0x05:
            at += constant
        else:
            holds = {0x15: value == constant, 0x25: value > constant, 0x35: value >= constant}[code]
            at += if_true if holds else if_false


def test_the_workers_filter_allows_only_what_it_needs(start_daemon):
    daemon = start_daemon("--history-rate", 1)
    worker, monitor = daemon.status()["worker_pid"], daemon.process.pid
    program, = {newest_filter(int(tid)) for tid in os.listdir(f"/proc/{worker}/task")}

    def allows(name, *arguments):
        number = libseccomp.seccomp_syscall_resolve_name(name.encode())
        return {ALLOW: True, REFUSE: False}[verdict(program, number, *arguments)]

    allowed = {libseccomp.seccomp_syscall_resolve_num_arch(0, number).decode()
               for number in range(1024) if verdict(program, number) != REFUSE}
    # A sanitizer has to open files and stop threads.
    assert SANITIZED or allowed <= HARMLESS
    assert "read" in allowed and not allowed & {"execve", "execveat", "socket", "connect", "ioctl"}
    assert verdict(program, 3, arch=AUDIT_ARCH_I386) != ALLOW
    assert not allows("mmap", 0, 4096, 5) and not allows("mprotect", 0, 4096, 7)
    # Elements of maps, runs of programs, and iterators; nothing is made, or found by its id.
    assert {command for command in range(64) if allows("bpf", command)} == {1, 2, 3, 4, 10, 24, 33}
    assert [(pid, number) for pid in (0, 1, worker, monitor, 2**32 - 1) for number in range(65)
            if allows("kill", pid, number)] == [(monitor, 10)]
    assert allows("tgkill", worker) and not allows("tgkill", monitor)
    assert not allows("setpriority", 0, monitor) and not allows("setpriority", 2, 0)


@pytest.fixture
def worker(daemon):
    """The folder in /proc of a worker that has done a bit of everything."""
    daemon.record(workload("chain"), 30, flags=["--wall", "--count", "inner"])
    daemon.ctl("stack", "--pid", daemon.process.pid)
    return pathlib.Path(f"/proc/{daemon.status()['worker_pid']}")


def test_the_worker_holds_no_map_or_program_that_takes_kernel_pointers(worker):
    infos = ""
    for path in (worker / "fdinfo").iterdir():
        try:
            infos += path.read_text()
        except FileNotFoundError:
            pass

    # Hash maps and the ring. Walks are in per-CPU arrays, and global variables in plain ones.
    assert set(re.findall(r"^map_type:\s+(\d+)", infos, re.M)) == {"1", "27"}
    assert len(re.findall(r"^prog_type:", infos, re.M)) == 1


def test_the_memory_that_the_worker_shares_with_bpf_has_no_walk_in_it(worker):
    pointers = mappings = 0
    with open(worker / "mem", "rb", buffering=0) as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw-s .*bpf-map", (worker / "maps").read_text(),
                                     re.M):
            memory.seek(int(start, 16))
            words = memoryview(memory.read(int(end, 16) - int(start, 16))).cast("Q")
            # Unwind tables have such words by chance, so only the small mappings count.
            if words.nbytes < 2 << 20:
                mappings += 1
                pointers += sum(word >> 48 == 0xffff and word >> 32 != 0xffffffff and word % 64 == 0
                                for word in words)

    # The iterator's last address space is only compared, never followed.
    assert mappings and pointers <= 2
