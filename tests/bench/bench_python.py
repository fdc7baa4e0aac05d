"""What thprof, py-spy and cProfile cost a Python program, at 199 Hz and in batches that take turns.

A slowdown is the median, with the quartiles, of the ratios to the unprofiled batch of the same
turn. The kernel's own timing of the BPF program gives a figure that noise does not hide.
"""

import contextlib
import pathlib
import statistics
import subprocess
import sys
import tempfile
from typing import Iterator

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from measure import bpf_ns, bpf_statistics  # noqa: E402
from profiling import Daemon  # noqa: E402
from runtimes import PROGRAMS, PY_SPY, PYTHON_VERSIONS, conda_python  # noqa: E402

RATE, TURNS, TIMED_BATCHES = 199, 31, 10
PROFILERS = ["none", "thprof", "py-spy", "py-spy --nonblocking", "py-spy --native", "cProfile"]


def run_batch(target: subprocess.Popen, profiler: str) -> int:
    print(profiler, file=target.stdin, flush=True)
    return int(target.stdout.readline())


@contextlib.contextmanager
def profiled(daemon: Daemon, profiler: str, pid: int) -> Iterator[None]:
    peer = None
    if profiler == "thprof":
        peer = daemon.start_recording("--pid", pid, rate=RATE).process
    elif profiler.startswith("py-spy"):
        peer = daemon.processes.start(PY_SPY, "record", *profiler.split()[1:], "-r", RATE, "-p",
                                      pid, "-f", "raw", "-o", daemon.new_path())
        assert "Sampling" in peer.stdout.readline()
    yield
    if peer:
        peer.send_signal(2)
        peer.communicate()


def compare(daemon: Daemon, target: subprocess.Popen) -> None:
    times = {profiler: [] for profiler in PROFILERS}
    for profiler in PROFILERS * TURNS:
        with profiled(daemon, profiler, target.pid):
            times[profiler].append(run_batch(target, profiler))
    for profiler in PROFILERS[1:]:
        low, middle, high = statistics.quantiles(
            time / plain - 1 for time, plain in zip(times[profiler], times["none"]))
        print(f"  {profiler:22} {middle:+7.1%} ({low:+.1%} to {high:+.1%})", flush=True)


def time_samples(daemon: Daemon, target: subprocess.Popen, version: str) -> None:
    with bpf_statistics():
        before = bpf_ns(daemon.process.pid)
        recording = daemon.start_recording("--pid", target.pid, rate=RATE)
        for _ in range(TIMED_BATCHES):
            run_batch(target, "thprof")
        profile = recording.stop()
        each = (bpf_ns(daemon.process.pid) - before) / profile.count()
    share = profile.share(lambda line: "<module> (batches.py)" in line.frames)
    print(f"  {version}: {each / 1000:.1f} us a sample, {each * RATE / 1e9:.2%} of the time; "
          f"{share:.1%} of {profile.count():.0f} samples have all Python frames", flush=True)


def main(folder: pathlib.Path) -> None:
    daemon = Daemon(folder)
    targets = {version: daemon.processes.start_ready(conda_python(version), PROGRAMS / "batches.py")
               for version in PYTHON_VERSIONS}
    print("in BPF")
    for version, target in targets.items():
        with profiled(daemon, "thprof", target.pid):
            run_batch(target, "thprof")
        time_samples(daemon, target, version)
    print("slowdown of 3.12")
    compare(daemon, targets["3.12"])
    daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(pathlib.Path(temporary))
