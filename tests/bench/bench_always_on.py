"""What the history costs by default, waits included, by load and by part of thprof.

Usage: bench_always_on.py [LOAD]...
"""

import collections
import os
import pathlib
import re
import sys
import tempfile
import time

from loads import LOADS, running
from measure import bpf_ns, bpf_objects, bpf_statistics, family, verdict
from profiling import Daemon

SETTLING_SECONDS, SECONDS = 4, 20

# Each segment of the history names its frames anew, and a build keeps meeting new ones. Its cost
# is therefore highest at the start of a segment, and is measured over a whole one.
SEGMENT_SECONDS = 120

WAKE_UPS = "wake-ups"


def hooks_ns(pid: int) -> int:
    """The programs on tracepoints. Iterators and queries run in the daemon's own time."""
    hooked = {link["prog_id"] for link in bpf_objects(pid, "link") if link["link_type"] != "iter"}
    return sum(int(program["run_time_ns"]) for program in bpf_objects(pid, "prog")
               if program["prog_id"] in hooked)


def read_parts(daemon: Daemon) -> collections.Counter:
    """The nanoseconds of the BPF programs and of the threads by name, and the threads' wake-ups."""
    monitor = daemon.process.pid
    parts = collections.Counter({"BPF samples": bpf_ns(monitor), "BPF hooks": hooks_ns(monitor)})
    for pid in family(monitor):
        for task in pathlib.Path(f"/proc/{pid}/task").iterdir():
            status = (task / "status").read_text()
            parts[status.split()[1]] += int((task / "schedstat").read_text().split()[0])
            parts[WAKE_UPS] += int(re.search(r"\nvoluntary\D+(\d+)", status)[1])
    return parts


def measure(daemon: Daemon, load: str) -> None:
    # A binary is read once, at its first sample. At 19 Hz that takes minutes for some libraries.
    daemon.start_recording("--all", duration=SETTLING_SECONDS).finish()
    time.sleep(SETTLING_SECONDS)
    seconds = SEGMENT_SECONDS if load == "C++ build" else SECONDS
    before = read_parts(daemon)
    time.sleep(seconds)
    parts = read_parts(daemon) - before
    woken = parts.pop(WAKE_UPS) / seconds
    shares = {part: ns / seconds / 1e7 / os.cpu_count() for part, ns in parts.most_common()}
    total = sum(shares.values())
    print(f"{load}: {total:.3f}% of {os.cpu_count()} CPUs, {verdict([total], 0.1)}; "
          f"{woken:.1f} wake-ups a second")
    print("   ", ", ".join(f"{part} {share:.4f}%" for part, share in shares.items()), flush=True)


def main(folder: pathlib.Path) -> None:
    daemon = Daemon(folder, "--history-rate", 19)
    for load in sys.argv[1:] or reversed(LOADS):
        with running(load, folder):
            measure(daemon, load)
    daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, bpf_statistics():
        main(pathlib.Path(temporary))
