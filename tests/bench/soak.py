"""soak.py MINUTES: churns threads, processes and binaries under a daemon, and prints its curve.

It fails unless memory, BPF maps and descriptors level off, and stacks are still whole at the end.
"""

import pathlib
import shutil
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from footprint import bpf_bytes  # noqa: E402
from profiling import Daemon, run, workload  # noqa: E402
from stored import descriptors, memory_mib  # noqa: E402

LIVE_THREADS = 10000
THREADS, PROCESSES, BINARIES = 10000, 2000, 1000  # in each round
ROUND_SECONDS = 60
# The daemon evicts once it knows 4,096 files, so it levels off only after some rounds.
WARM_ROUNDS = 6
COLUMNS = ["worker MiB", "monitor MiB", "BPF MiB", "descriptors", "files", "evicted", "store KiB"]


def churn(folder: pathlib.Path) -> None:
    run(workload("crowd"), "threads", THREADS)
    run(workload("crowd"), "processes", PROCESSES)
    for number in range(BINARIES):
        copy = pathlib.Path(shutil.copy(workload("chain"), folder / f"copy{number}.new"))
        run(copy.replace(folder / f"copy{number}"), 6)


def measure(daemon: Daemon) -> list[float]:
    status = daemon.status()
    monitor, worker, modules = status["pid"], status["worker_pid"], status["modules"]
    assert status["worker_restarts"] == 0, daemon.log.read_text()
    return [memory_mib(worker), memory_mib(monitor),
            (bpf_bytes(monitor) + modules["arena_bytes"]) / 2**20,
            descriptors(worker), modules["known"], modules["evicted"],
            status["history"]["bytes"] / 1024]


def check(daemon: Daemon, curve: list[list[float]]) -> None:
    whole = daemon.record(workload("chain"), 500).whole_share(lambda line: "inner" in line.frames)
    samples = daemon.status()["samples"]
    print(f"whole afterwards: {whole:.1%}; lost: {samples['lost']} of {samples['taken']}")
    assert whole == 1
    if len(curve) <= WARM_ROUNDS:
        sys.exit(f"too short to tell whether it levels off; give it over {WARM_ROUNDS} minutes")
    assert curve[-1][COLUMNS.index("evicted")] > 0
    for column, name in enumerate(COLUMNS[:5]):
        warm = max(point[column] for point in curve[:WARM_ROUNDS])
        assert curve[-1][column] <= 1.25 * warm + 2, f"{name} keeps growing"


def main(minutes: int) -> None:
    with tempfile.TemporaryDirectory(prefix="thprof-") as name:
        daemon = Daemon(pathlib.Path(name), "--history-rate", 199)
        try:
            daemon.processes.start_ready(workload("crowd"), "live", LIVE_THREADS)
            start, curve = time.monotonic(), []
            print("minute", *(f"{title:>12}" for title in COLUMNS))
            for number in range(1, minutes + 1):
                recording = daemon.start_recording("--all", rate=19)
                churn(daemon.folder)
                recording.stop()
                time.sleep(max(0, start + number * ROUND_SECONDS - time.monotonic()))
                curve.append(measure(daemon))
                print(f"{(time.monotonic() - start) / 60:6.1f}",
                      *(f"{value:12.1f}" for value in curve[-1]), flush=True)
            check(daemon, curve)
        finally:
            daemon.stop()


if __name__ == "__main__":
    main(int(sys.argv[1]))
