"""What the history costs by default, waits included: the daemon and all BPF programs, by load."""

import os
import pathlib
import re
import sys
import tempfile
import time

from loads import LOADS, running
from measure import bpf_ns, bpf_statistics, cpu_ns, family, spread, verdict
from profiling import Daemon

SETTLING_SECONDS, TURNS, SECONDS = 6, 3, 6


def wakeups(pid: int) -> int:
    return sum(int(re.search(r"\nvoluntary\D+(\d+)", path.read_text())[1])
               for path in pathlib.Path(f"/proc/{pid}/task").glob("*/status"))


def rates(daemon: Daemon) -> list[float]:
    """The shares of the machine that the daemon and BPF take, in %, and wake-ups a second."""
    def read() -> list[float]:
        pids, percent = family(daemon.process.pid), 100 / 1e9 / os.cpu_count()
        return [sum(map(cpu_ns, pids)) * percent,
                bpf_ns(daemon.process.pid, only_sampler=False) * percent, sum(map(wakeups, pids))]

    before = read()
    time.sleep(SECONDS)
    return [(after - first) / SECONDS for after, first in zip(read(), before)]


def main(folder: pathlib.Path) -> None:
    daemon = Daemon(folder, "--history-rate", 19)
    for load in sys.argv[1:] or reversed(LOADS):
        with running(load, folder):
            time.sleep(SETTLING_SECONDS)
            processes, programs, woken = zip(*(rates(daemon) for _ in range(TURNS)))
        total = [sum(pair) for pair in zip(processes, programs)]
        print(f"{load}: daemon {spread(processes, '.3f')}%, BPF {spread(programs, '.3f')}% of "
              f"{os.cpu_count()} CPUs, {verdict(total, 0.1)}; {spread(woken, '.1f')} wake-ups a "
              "second", flush=True)
    daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, bpf_statistics():
        main(pathlib.Path(temporary))
