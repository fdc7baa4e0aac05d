"""What --titles adds to the kernel's timing of a sample, for a short and a long command line."""

import pathlib
import tempfile
import time

from measure import bpf_ns, bpf_statistics, spread, take_turns
from profiling import Daemon, workload

TURNS, SECONDS, RATE = 5, 0.6, 999


def microseconds(daemon: Daemon, pid: int, flags: str) -> float:
    def meter() -> tuple[int, int]:
        return daemon.status()["samples"]["taken"], bpf_ns(daemon.process.pid)

    recording = daemon.start_recording("--pid", pid, *flags.split(), rate=RATE)
    time.sleep(SECONDS / 2)
    before = meter()
    time.sleep(SECONDS)
    samples, ns = (after - first for after, first in zip(meter(), before))
    recording.stop()
    return ns / samples / 1000


def main(folder: pathlib.Path) -> None:
    daemon = Daemon(folder)
    for size in (60, 4000):
        busy = daemon.processes.start("x" * size, 10**6, executable=workload("chain"))
        times = take_turns(["", "--titles"], TURNS,
                           lambda flags: microseconds(daemon, busy.pid, flags))
        busy.kill()
        print(f"a command line of {size} bytes: {spread(times[''], '.1f')} us a sample, "
              f"with --titles {spread(times['--titles'], '.1f')} us", flush=True)
    daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, bpf_statistics():
        main(pathlib.Path(temporary))
