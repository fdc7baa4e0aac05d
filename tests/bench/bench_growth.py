"""What ten times the threads, processes, mappings, distinct stacks and duration cost.

CPU time is that of the daemon, its BPF programs, "record" and "export --folded". Memory is the most
that the daemon, its maps and "record" were seen to have, less what the daemon had before. Each run
has a new daemon, and the two sizes take turns. The cases of views measure thprofctl alone.
Arguments select the cases whose titles contain one of them.
"""

import collections
import contextlib
import functools
import os
import pathlib
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from typing import Callable, Iterator

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from flooding import flood_command, start_flooded_recording  # noqa: E402
from footprint import (MB, daemon_cpu_ns, final_cpu_ns, has_ended, process_bytes,  # noqa: E402
                       resident_bytes)
from measure import bpf_ns, bpf_statistics, ratios, spread, take_turns, verdict  # noqa: E402
from profiling import THPROFCTL, Daemon, build_chain, workload  # noqa: E402

TURNS = 3
FLOOD_RATE = 200_000

Cost = collections.namedtuple("Cost", "cpu_ms memory_mb lost")


class Meter:
    """Measures from its creation on."""

    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self.before = daemon.status()
        self.start_ns = self.cpu_ns()
        self.start_bytes = self.most_bytes = self.daemon_bytes()

    def cpu_ns(self) -> int:
        return daemon_cpu_ns(self.daemon) + bpf_ns(self.daemon.process.pid, only_sampler=False)

    def daemon_bytes(self) -> int:
        return process_bytes(self.daemon.process.pid) + resident_bytes(self.before["worker_pid"])

    def watch(self, client: subprocess.Popen, until_end_of: subprocess.Popen) -> None:
        while not has_ended(until_end_of):
            self.most_bytes = max(self.most_bytes, self.daemon_bytes() + process_bytes(client.pid))
            time.sleep(0.05)

    def finish(self, client: subprocess.Popen, path: pathlib.Path) -> Cost:
        self.watch(client, client)
        used_ns = final_cpu_ns(client) + self.cpu_ns() - self.start_ns
        export = self.daemon.processes.start(THPROFCTL, "export", "--folded", "-i", path,
                                             stdout=subprocess.DEVNULL)
        used_ns += final_cpu_ns(export)
        assert client.returncode == export.returncode == 0
        after = self.daemon.status()
        tables = after["modules"]["arena_bytes"] - self.before["modules"]["arena_bytes"]
        return Cost(used_ns / 1e6, (self.most_bytes - self.start_bytes + tables) / MB,
                    after["samples"]["lost"])


def record(daemon: Daemon, *target: object) -> Cost:
    meter, path = Meter(daemon), daemon.new_path()
    return meter.finish(daemon.processes.start(THPROFCTL, "record", "--socket", daemon.socket, "-F",
                                               999, "-o", path, *target,
                                               stdout=subprocess.DEVNULL), path)


def record_flood(daemon: Daemon, samples: int, paths: int) -> Cost:
    recording = start_flooded_recording(daemon)
    meter = Meter(daemon)
    meter.watch(recording.process,
                daemon.processes.start(*flood_command(daemon, FLOOD_RATE, samples, paths)))
    recording.process.send_signal(signal.SIGINT)
    return meter.finish(recording.process, recording.path)


def with_threads(daemon: Daemon, count: int) -> Cost:
    return record(daemon, "-d", 1, "--pid",
                  daemon.processes.start_ready(workload("crowd"), "relay", count).pid)


def with_processes(daemon: Daemon, count: int) -> Cost:
    return record(daemon, "--", workload("crowd"), "processes", count)


def with_libraries(daemon: Daemon, count: int) -> Cost:
    """All are mapped from the start, and each runs for 3 ms."""
    paths = [daemon.folder / f"lib{number}.so" for number in range(count)]
    if not paths[0].exists():
        build_chain(paths[0], "-shared", "-fPIC")
    for path in paths[1:]:
        shutil.copy(paths[0], path)
    return record(daemon, "--", "env", "LD_PRELOAD=" + ":".join(map(str, paths)),
                  workload("plugins"), 3, *paths)


GROWTHS = [
    ("threads that take turns for 1 s", 1000, with_threads),
    ("processes that start and end", 1000, with_processes),
    ("mapped libraries that each run", 50, with_libraries),
    ("distinct stacks among 300,000 made-up samples", 10_000,
     lambda daemon, count: record_flood(daemon, 300_000, count)),
    ("ms of a made-up stream of 200,000 samples a second", 300,
     lambda daemon, ms: record_flood(daemon, FLOOD_RATE * ms // 1000, 1000)),
]


@contextlib.contextmanager
def new_daemon(folder: pathlib.Path) -> Iterator[Daemon]:
    daemon = Daemon(folder)
    yield daemon
    daemon.stop()


def of_recording(folder: pathlib.Path, cost_of: Callable[[Daemon, int], Cost], size: int) -> Cost:
    with bpf_statistics(), new_daemon(folder) as daemon:
        return cost_of(daemon, size)


def of_view(folder: pathlib.Path, view: str, threads: int) -> Cost:
    """Each thread runs two functions that few others do, so nearly all of them are outliers."""
    path, choose = folder / f"{threads}.folded", random.Random(threads).randrange
    if not path.exists():
        with path.open("w") as lines:
            for tid in 2 * list(range(2, threads + 2)):
                print(f"app (1);w-{tid} ({tid});run;f{choose(threads)};g{choose(50)}",
                      choose(20, 90), file=lines)
    process = subprocess.Popen([THPROFCTL, *view.split(), "-i", path], stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return Cost((usage.ru_utime + usage.ru_stime) * 1e3, usage.ru_maxrss * 1024 / MB, 0)


def compare(title: str, count: int, measure: Callable[[int], Cost]) -> None:
    small, large = take_turns([count, 10 * count], TURNS, measure).values()
    lost = sum(cost.lost for cost in small + large)
    print(f"{count:,} and {10 * count:,} {title}" + (f"; {lost} samples LOST" if lost else ""))
    for field, unit in ("cpu_ms", "ms of CPU"), ("memory_mb", "MB"):
        few, many = ([getattr(cost, field) for cost in costs] for costs in (small, large))
        growth = ratios(many, few)
        print(f"  {unit:9} {spread(few, '.1f')} and {spread(many, '.1f')}: {spread(growth, '.1f')}"
              f" times; {verdict(growth, 10)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        folder = pathlib.Path(temporary)
        cases = [(title, count, functools.partial(of_recording, folder, cost_of))
                 for title, count, cost_of in GROWTHS]
        cases += [(f"threads and functions in the view {view}", 12_000,
                   functools.partial(of_view, folder, view))
                  for view in ("outliers", "export --html")]
        for case in cases:
            if any(word in case[0] for word in sys.argv[1:] or [""]):
                compare(*case)
