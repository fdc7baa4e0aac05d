"""Streams of made-up samples, through a real daemon's stack map and ring buffer."""

import os
import signal

from profiling import BUILD, SOURCES, Daemon, Recording, run

LARGE_PROGRAM = ["clang++", "-fsyntax-only", SOURCES / "inlining.cpp"]


def start_flooded_recording(daemon: Daemon, *command: object) -> Recording:
    """A recording that gets no real samples. Its frames will be in a binary of the command's."""
    daemon.record(*command or LARGE_PROGRAM)
    stopped = daemon.processes.start("sleep", "infinity")
    stopped.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, stopped.pid, os.WSTOPPED)
    return daemon.start_recording("--pid", stopped.pid)


def flood_command(daemon: Daemon, rate: int, samples: int, paths: int, threads: int = 2000) -> list:
    return [BUILD / "tests/tools/flood", daemon.process.pid, rate, samples, threads, paths]


def flood(daemon: Daemon, *stream: int, **options) -> int:
    """Returns the rate that it reached."""
    return int(run(*flood_command(daemon, *stream), **options).stdout)
