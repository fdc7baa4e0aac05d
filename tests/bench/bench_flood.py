"""The worker under the samples of 256 CPUs at 999 Hz, and the rate at which it loses some.

tests/tools/flood.c makes them up, for 2,000 threads and with 24 or 32 frames. From the stack map
on all is real: the ring buffer, a new daemon for each run, and "record" with its file. Left out
are the walk, and 256 CPUs that contend for the ring's lock. The ring has this machine's size, an
eighth of what it has with 256 CPUs, and the stream, the worker and the client share its CPUs.
"""

import collections
import pathlib
import signal
import sys
import tempfile

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from flooding import flood, start_flooded_recording  # noqa: E402
from footprint import daemon_cpu_ns, final_cpu_ns  # noqa: E402
from measure import spread, take_turns, verdict  # noqa: E402
from profiling import Daemon  # noqa: E402

TARGET_RATE, SECONDS, TURNS = 256 * 999, 2, 3
PATHS = {"10,000 call paths": 10**4, "100,000 call paths": 10**5, "every stack new": 10**9}
STEPS = [0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8]

Run = collections.namedtuple("Run", "rate lost worker_ns client_ns")


def run_stream(folder: pathlib.Path, paths: int, rate: int) -> Run:
    daemon = Daemon(folder, prefix=["setsid", "nice", "-n", "-10"])  # as its unit has it
    recording = start_flooded_recording(daemon)
    start_ns, before = daemon_cpu_ns(daemon), daemon.status()["samples"]
    reached = flood(daemon, rate, rate * SECONDS, paths, start_new_session=True)
    recording.process.send_signal(signal.SIGINT)
    client_ns = final_cpu_ns(recording.process)
    worker_ns, after = daemon_cpu_ns(daemon) - start_ns, daemon.status()["samples"]
    delivered, lost = (after[count] - before[count] for count in ("delivered", "lost"))
    assert recording.process.returncode == 0 and delivered + lost >= rate * SECONDS
    daemon.stop()
    recording.path.unlink()
    return Run(reached, lost / (delivered + lost), worker_ns / delivered, client_ns / delivered)


def find_limit(folder: pathlib.Path, paths: int, at_target: list[Run]) -> str:
    """Goes up from the target until samples are lost, or down until none are."""
    runs = [sorted(at_target, key=lambda run: run.lost)[TURNS // 2]]
    upwards = not runs[0].lost
    for step in STEPS[STEPS.index(1) + 1:] if upwards else reversed(STEPS[:STEPS.index(1)]):
        runs.append(run_stream(folder, paths, int(step * TARGET_RATE)))
        if bool(runs[-1].lost) == upwards or runs[-1].rate < 0.9 * step * TARGET_RATE:
            break
    kept = max((run.rate for run in runs if not run.lost), default=None)
    losing = min((run for run in runs if run.lost), default=None)
    return ("; ".join([f"none lost at {kept:,} a second"] * bool(kept) +
                      [f"{losing.lost:.1%} at {losing.rate:,}" if losing else
                       "the stream goes no faster here"]))


def main(folder: pathlib.Path) -> None:
    runs = take_turns(PATHS, TURNS, lambda name: run_stream(folder, PATHS[name], TARGET_RATE))
    for name, own in runs.items():
        lost = [100 * run.lost for run in own]
        ceilings = [1e9 / run.worker_ns for run in own]
        print(f"{name}, {spread([run.rate for run in own], ',.0f')} samples a second\n"
              f"  % lost: {spread(lost)}; {verdict(lost, 0)}\n"
              f"  µs a delivered sample: the daemon {spread([run.worker_ns / 1000 for run in own])}"
              f", record {spread([run.client_ns / 1000 for run in own])}\n"
              f"  so one whole CPU would do {spread(ceilings, ',.0f')} a second\n"
              f"  {find_limit(folder, PATHS[name], own)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(pathlib.Path(temporary))
