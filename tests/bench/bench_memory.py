"""What "record --memory" costs a loop that only faults, beside "perf record -e page-faults".

The loop times itself by its CPU clock, which has the hooks and the walks. The daemon's and perf's
own processes are not in the figure.
"""

import pathlib
import tempfile

from measure import ratios, spread, take_turns, verdict
from profiling import THPROFCTL, Daemon, run, workload

TURNS, MIB = 21, 512
TARGET = 0.05


def main(folder: pathlib.Path) -> None:
    daemon = Daemon(folder)
    perf = ["perf", "record", "-q", "-e", "page-faults", "-o", folder / "perf.data"]
    prefixes = {
        "none": [],
        "thprof": [THPROFCTL, "record", "--socket", daemon.socket, "--memory", "-o",
                   folder / "thprof.data", "--"],
        "perf, frame pointers": [*perf, "-g", "--"],
        "perf dwarf": [*perf, "--call-graph", "dwarf", "--"],
        "perf dwarf, each fault": [*perf, "-c", 1, "--call-graph", "dwarf", "--"],
    }

    def ns_per_fault(name: str) -> float:
        size = MIB // 8 if "each fault" in name else MIB
        return float(run(*prefixes[name], workload("growth"), "timed", size).stdout.split()[1])

    ns_per_fault("thprof")  # The daemon loads the programs, and reads the binaries.
    times = take_turns(prefixes, TURNS, ns_per_fault)
    print(f"a loop that only faults, at {spread(times['none'], '.0f')} ns a fault")
    for name in list(prefixes)[1:]:
        added = [ratio - 1 for ratio in ratios(times[name], times["none"])]
        note = f", {verdict(added, TARGET)}" if name == "thprof" else ""
        print(f"  {name:24} {spread(added, '+.1%')}{note}", flush=True)
    daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(pathlib.Path(temporary))
