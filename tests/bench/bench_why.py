"""The time and memory that "why" takes for a million waits, beside "wakers" on the same file."""

import json
import pathlib
import sys
import tempfile

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from measure import spread  # noqa: E402
from profiling import THPROFCTL, Daemon, ctl, run, workload  # noqa: E402

WAITS = 1_000_000
TURNS = 5

# At this rate nearly every blocked wait has a sample of its own, and many runnable ones do.
RATE = 9999


def record(daemon: Daemon, pid: int, seconds: float) -> tuple[pathlib.Path, int]:
    """A recording, and the number of its blocked waits."""
    path = daemon.new_path()
    daemon.ctl("record", "--wall", "-F", RATE, "-d", f"{seconds:.1f}", "--pid", pid, "-o", path)
    threads = json.loads(ctl("threads", "--json", "-i", path).stdout)
    return path, sum(thread["voluntary_switches"] for thread in threads)


def main(folder: pathlib.Path) -> None:
    daemon = Daemon(folder)
    server = daemon.processes.start_ready(workload("contention"), "brisk")
    path, waits = record(daemon, server.pid, 2 * WAITS / record(daemon, server.pid, 2)[1])
    daemon.stop()
    print(f"{waits} blocked waits of a convoy, in {path.stat().st_size / 1e6:.0f} MB")
    for command in ("why", "wakers"):
        runs = [run("/usr/bin/time", "-f", "%e %M", THPROFCTL, command, "-i", path).stderr.split()
                for _ in range(TURNS)]
        print(f"  {command:8} {spread([float(words[-2]) for words in runs])} s,",
              f"{max(int(words[-1]) for words in runs) / 1000:.0f} MB")


with tempfile.TemporaryDirectory() as temporary:
    main(pathlib.Path(temporary))
