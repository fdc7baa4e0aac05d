"""This tree beside the last release: the start of a private daemon, and a sample of Python."""

import pathlib
import resource
import sys
import tempfile
import time

TESTS = pathlib.Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TESTS / "system"), str(TESTS / "released")]

from builds import RELEASED, released_client, released_daemon  # noqa: E402
from loads import Target  # noqa: E402
from measure import bpf_statistics, ratios, spread, take_turns, verdict  # noqa: E402
from profiling import THPROFCTL, Daemon, run  # noqa: E402
from runtimes import DEBIAN_PYTHON  # noqa: E402
import peers  # noqa: E402

START_TURNS, PYTHON_TURNS, PYTHON_FRAMES, RATE, SECONDS = 21, 15, 25, 199, 1
STARTS = {"thprof": [THPROFCTL, "record"], "released": [RELEASED / "thprofctl", "record"],
          "perf": ["perf", "record", "--call-graph", "dwarf"]}


def start_seconds(folder: pathlib.Path, name: str, command: str) -> float:
    """With the private daemon's, which the client waits for."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(*STARTS[name], "-o", folder / name, "--", *command.split())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def sample_us(daemon: Daemon, target: Target) -> float:
    with peers.thprof(daemon, target, RATE) as meter:
        time.sleep(SECONDS / 2)
        before = meter()
        time.sleep(SECONDS)
        samples, ns = (after - first for after, first in zip(meter(), before))
    return ns / samples / 1000


def report(title: str, figures: dict[str, list[float]], most: float) -> None:
    ratio = ratios(figures["thprof"], figures["released"])
    print(f"{title}:", ", ".join(f"{name} {spread(own)}" for name, own in figures.items()),
          f"\n  over the release's: {spread(ratio)}, {verdict(ratio, most)}", flush=True)


def main(folder: pathlib.Path) -> None:
    # The second could start an interpreter, so the code for the runtimes is loaded too.
    for command in "true", "env true":
        report(f'CPU seconds of "record -- {command}"',
               take_turns(STARTS, START_TURNS, lambda name: start_seconds(folder, name, command)),
               0.4)

    (folder / "old").mkdir()
    daemons = {"thprof": Daemon(folder)}
    with released_daemon(), released_client():
        daemons["released"] = Daemon(folder / "old")
    target = Target(daemons["thprof"].processes, DEBIAN_PYTHON, TESTS / "bench/python/nested.py",
                    PYTHON_FRAMES)
    with bpf_statistics():
        report(f"microseconds in BPF for {PYTHON_FRAMES} frames of Python, at {RATE} Hz",
               take_turns(daemons, PYTHON_TURNS, lambda name: sample_us(daemons[name], target)),
               0.5)
    for daemon in daemons.values():
        daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(pathlib.Path(temporary))
