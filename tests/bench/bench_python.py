"""What thprof and py-spy cost Django under gunicorn, at 199 Hz and in batches that take turns.

A slowdown is the median, with the quartiles, of the ratios to the unprofiled batch of the same
turn. The kernel's own timing of the BPF program gives a figure that noise does not hide.
"""

import collections
import contextlib
import pathlib
import re
import socket
import subprocess
import sys
import tempfile
import time
from typing import Iterator

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from measure import bpf_ns, bpf_statistics, family, ratios, spread, take_turns  # noqa: E402
from profiling import Daemon, Line, wait_until  # noqa: E402
from runtimes import CONDA, DEBIAN_PYTHON, PY_SPY  # noqa: E402

RATE, TURNS, REQUESTS, TIMED_SECONDS = 199, 31, 10, 10
PROFILERS = ["none", "thprof", "py-spy", "py-spy --nonblocking"]
PYTHONS = {"Debian's 3.11": DEBIAN_PYTHON, "3.14": CONDA / "django/bin/python3"}


class Site:
    """One worker of gunicorn."""

    def __init__(self, daemon: Daemon, python: pathlib.Path) -> None:
        self.path = daemon.new_path()
        master = daemon.processes.start(
            python, "-Bm", "gunicorn", "--bind", f"unix:{self.path}", "--log-level", "error",
            "--pythonpath", pathlib.Path(__file__).parent / "python", "shop", cwd=self.path.parent)
        wait_until(self.request, "Django serves")
        self.pid = family(master.pid)[-1]
        self.run_batch()

    def request(self) -> bool:
        with socket.socket(socket.AF_UNIX) as client:
            if client.connect_ex(str(self.path)):
                return False
            client.sendall(b"GET / HTTP/1.0\r\nHost: shop\r\n\r\n")
            return b"user-99" in client.makefile("rb").read()

    def run_batch(self) -> float:
        start = time.monotonic()
        assert all(self.request() for _ in range(REQUESTS))
        return time.monotonic() - start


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


def compare(daemon: Daemon, site: Site) -> None:
    def measure(profiler: str) -> float:
        with profiled(daemon, profiler, site.pid):
            return site.run_batch()

    times = take_turns(PROFILERS, TURNS, measure)
    for profiler in PROFILERS[1:]:
        slower = [ratio - 1 for ratio in ratios(times[profiler], times["none"])]
        print(f"  {profiler:22} {spread(slower, '+.1%')}", flush=True)


def depth(line: Line) -> int:
    return sum(frame.endswith(".py)") for frame in line.frames)


def time_samples(daemon: Daemon, site: Site, name: str) -> None:
    with bpf_statistics():
        for seconds in 1, TIMED_SECONDS:
            before, end = bpf_ns(daemon.process.pid), time.monotonic() + seconds
            recording = daemon.start_recording("--pid", site.pid, rate=RATE)
            while time.monotonic() < end:
                site.run_batch()
            profile = recording.stop()
        each = (bpf_ns(daemon.process.pid) - before) / profile.count()
    good = profile.share(lambda line: "<module> (__main__.py)" in line.frames and
                         line.frames[0] != "[truncated]" and "[unknown]" not in line.frames)
    frames = sum(depth(line) * line.count for line in profile.lines) / profile.count()
    print(f"  {name}: {each / 1000:.1f} us a sample of {frames:.0f} Python frames, "
          f"{each * RATE / 1e9:.2%} of the time; {good:.2%} of {profile.count():.0f} samples are "
          "whole with their Python frames", flush=True)


def total_shares(stacks: list[tuple[str, float]]) -> dict[tuple[str, str], float]:
    """By bare name and file, among the samples in a request."""
    stacks = [(stack, count) for stack, count in stacks if "handle_request" in stack]
    whole, shares = sum(count for _, count in stacks), collections.defaultdict(float)
    for stack, count in stacks:
        for function in set(re.findall(r"([\w<>]+) \((?:[^;()]*/)?(\w+\.py)", stack)):
            shares[function] += count / whole
    return shares


def compare_shares(daemon: Daemon, site: Site) -> None:
    path, end = daemon.new_path(), time.monotonic() + 3 * TIMED_SECONDS
    peer = daemon.processes.start(PY_SPY, "record", "-r", RATE, "-p", site.pid, "-f", "raw", "-o",
                                  path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    recording = daemon.start_recording("--pid", site.pid, rate=RATE)
    while time.monotonic() < end:
        site.run_batch()
    peer.send_signal(2)
    peer.communicate()
    ours = total_shares([(";".join(line.frames), line.count) for line in recording.stop().lines])
    theirs = total_shares([(line, int(line.split()[-1])) for line in path.read_text().splitlines()])
    gap, function = max((abs(ours[key] - theirs[key]), key) for key in {*ours, *theirs})
    print(f"  of {len(ours)} functions, {function} differs most: by {100 * gap:.1f} points")


def main(folder: pathlib.Path) -> None:
    daemon = Daemon(folder)
    sites = {name: Site(daemon, python) for name, python in PYTHONS.items()}
    print("in BPF")
    for name, site in sites.items():
        time_samples(daemon, site, name)
    print("shares beside py-spy's, on 3.14")
    compare_shares(daemon, sites["3.14"])
    print("slowdown of 3.14")
    compare(daemon, sites["3.14"])
    daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(pathlib.Path(temporary))
