"""thprof and its peers as samplers that a benchmark turns on and off."""

import contextlib
import os
import subprocess
from typing import Callable, Iterator

from loads import Target
from measure import bpf_ns
from profiling import BUILD, Daemon, run, wait_until
import perf_peer

# Gives the samples taken so far, and the nanoseconds spent in BPF.
Meter = Callable[[], tuple[int, int]]


@contextlib.contextmanager
def thprof(daemon: Daemon, target: Target, rate: int) -> Iterator[Meter]:
    selection = ["--all"] if target.has_children else ["--pid", target.pid]
    recording = daemon.start_recording(*selection, rate=rate)
    yield lambda: (daemon.status()["samples"]["taken"], bpf_ns(daemon.process.pid))
    recording.process.terminate()
    recording.process.communicate()


@contextlib.contextmanager
def baseline(daemon: Daemon, target: Target, rate: int, program: str) -> Iterator[Meter]:
    """A program of baseline.bpf.c."""
    peer = daemon.processes.start(
        BUILD / "tests/tools/baseline", BUILD / "tests/bench/baseline.bpf.o", program, rate,
        0 if target.has_children else target.pid)
    assert peer.stdout.readline(), peer.stderr.read()

    def meter() -> tuple[int, int]:
        print(file=peer.stdin, flush=True)
        return int(peer.stdout.readline()), bpf_ns(peer.pid)

    yield meter
    peer.communicate()


@contextlib.contextmanager
def perf(daemon: Daemon, target: Target, rate: int, call_graph: str) -> Iterator[None]:
    peer = daemon.processes.start(
        *perf_peer.RECORD, "--call-graph", call_graph, "-F", rate, "-p", target.pid, "-o",
        daemon.folder / "perf.data", "--control", "fd:0,1", "--no-buildid")
    print("ping", file=peer.stdin, flush=True)
    assert peer.stdout.readline() == "ack\n"
    yield
    peer.terminate()
    peer.communicate()


def perf_events(pid: int) -> int:
    return run("ls", "-l", f"/proc/{pid}/fd", status=None).stdout.count("[perf_event]")


@contextlib.contextmanager
def bpftrace(daemon: Daemon, target: Target, rate: int) -> Iterator[None]:
    peer = daemon.processes.start(
        "bpftrace", "-e", f"profile:hz:{rate} /pid == {target.global_pid}/ "
        "{ @[tid, kstack, ustack] = count(); }", stdout=subprocess.DEVNULL)
    wait_until(lambda: peer.poll() is not None or perf_events(peer.pid) >= os.cpu_count(),
               "bpftrace is attached")
    assert peer.poll() is None, peer.stderr.read()
    yield
    peer.kill()
    peer.communicate()
