"""The kernel's timing of thprof's sampler, beside that of two calls of bpf_get_stackid().

thprof samples each load as distributions build it, and the baseline a build with frame pointers.
The time of runs that a filter ends counts for both.
"""

import pathlib
import sys
import tempfile
import time

from loads import LOADS, running
from measure import bpf_statistics, ratios, spread, take_turns, verdict
from profiling import Daemon
import frame_pointers
import peers

TURNS, SECONDS = 9, 0.6
RATES = [999, 199, 19]
# At the lowest rate a turn takes this much longer, and still has few samples.
SLOW_TURN = 4


def microseconds(daemon: Daemon, load: str, rate: int, sampler: str) -> float:
    program = frame_pointers.build(load, daemon.folder) if sampler == "baseline" else None
    with running(load, daemon.folder, program) as target, (
            peers.thprof(daemon, target, rate) if sampler == "thprof" else
            peers.baseline(daemon, target, rate, "stack_ids")) as meter:
        time.sleep(SECONDS / 2)
        before = meter()
        time.sleep(SECONDS * (SLOW_TURN if rate < 100 else 1))
        samples, ns = (after - first for after, first in zip(meter(), before))
    return ns / samples / 1000


def main(folder: pathlib.Path) -> None:
    daemon = Daemon(folder)
    for load in sys.argv[1:] or [load for load in LOADS if load != "idle"]:
        note = "" if frame_pointers.build(load, folder) else "; the baseline's stacks are broken"
        for rate in RATES:
            times = take_turns(["thprof", "baseline"], TURNS,
                               lambda sampler: microseconds(daemon, load, rate, sampler))
            ratio = ratios(times["thprof"], times["baseline"])
            print(f"{load} at {rate} Hz: thprof {spread(times['thprof'], '.1f')} us, "
                  f"bpf_get_stackid {spread(times['baseline'], '.1f')} us, ratio {spread(ratio)}, "
                  f"{verdict(ratio, 1.5 if note else 1)}{note}", flush=True)
    daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, bpf_statistics():
        main(pathlib.Path(temporary))
