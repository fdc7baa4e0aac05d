"""Jekyll and RDoc at 199 Hz: how many stacks are whole, and the cost beside rbspy.

A slowdown is the median, with the quartiles, of the ratios to the unprofiled batch of the same
turn. The kernel's own timing of the BPF program gives a figure that noise does not hide.
"""

import contextlib
import pathlib
import subprocess
import sys
import tempfile
import time
from typing import Iterator

HERE = pathlib.Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "system"))

from measure import bpf_ns, bpf_statistics, ratios, spread, take_turns  # noqa: E402
from profiling import Daemon, Line  # noqa: E402
from rubies import is_whole  # noqa: E402
from runtimes import CONDA  # noqa: E402

RATE, SECONDS, TURNS = 199, 10, 21
RBSPY = CONDA / "rbspy/bin/rbspy"
TARGETS = {"Jekyll, Debian's Ruby": (["ruby"], "jekyll"),
           "RDoc, Ruby 4.0 with YJIT": ([CONDA / "ruby-4.0/bin/ruby", "--yjit"], "rdoc"),
           "RDoc, Ruby 4.0 with ZJIT": ([CONDA / "ruby-4.0/bin/ruby", "--zjit"], "rdoc")}
PROFILERS = ["none", "thprof", "rbspy", "rbspy --nonblocking"]


def run_batch(target: subprocess.Popen) -> int:
    print(file=target.stdin, flush=True)
    return int(target.stdout.readline())


@contextlib.contextmanager
def profiled(daemon: Daemon, profiler: str, pid: int) -> Iterator[None]:
    peer = None
    if profiler == "thprof":
        peer = daemon.start_recording("--pid", pid, rate=RATE).process
    elif profiler != "none":
        peer = daemon.processes.start(RBSPY, "record", *profiler.split()[1:], "--silent", "--rate",
                                      RATE, "--pid", pid, "--format", "summary", "--file",
                                      daemon.new_path(), "--raw-file", daemon.new_path())
        assert "recording" in peer.stderr.readline()
    yield
    if peer:
        peer.send_signal(2)
        peer.communicate()


def is_good(line: Line) -> bool:
    return is_whole(line) and "<main> (batches.rb)" in line.frames


def time_samples(daemon: Daemon, target: subprocess.Popen, name: str) -> None:
    with profiled(daemon, "thprof", target.pid):
        run_batch(target)
    with bpf_statistics():
        before = bpf_ns(daemon.process.pid)
        recording = daemon.start_recording("--pid", target.pid, rate=RATE)
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            run_batch(target)
        profile = recording.stop()
        each = (bpf_ns(daemon.process.pid) - before) / profile.count()
    depth = sum(line.count * len(line.frames) for line in profile.lines) / profile.count()
    share = profile.share(is_good, lambda line: line.tid == line.pid)
    print(f"  {name}: {share:.2%} of {profile.count():.0f} samples are whole with all Ruby frames; "
          f"{depth:.0f} frames and {each / 1000:.1f} us in BPF a sample, "
          f"{each * RATE / 1e9:.2%} of the time", flush=True)


def slowdown(daemon: Daemon, target: subprocess.Popen) -> None:
    def measure(profiler: str) -> float:
        with profiled(daemon, profiler, target.pid):
            return run_batch(target)

    times = take_turns(PROFILERS, TURNS, measure)
    for profiler in PROFILERS[1:]:
        slower = [ratio - 1 for ratio in ratios(times[profiler], times["none"])]
        print(f"    with {profiler:19} a batch takes {spread(slower, '+.2%')} longer", flush=True)


def main(folder: pathlib.Path) -> None:
    daemon = Daemon(folder)
    for name, (ruby, program) in TARGETS.items():
        target = daemon.processes.start_ready(*ruby, HERE / "ruby/batches.rb", program,
                                              folder / program, stderr=subprocess.DEVNULL)
        time_samples(daemon, target, name)
        if program == "jekyll":
            slowdown(daemon, target)
        target.kill()
    daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(pathlib.Path(temporary))
