"""The TypeScript compiler at 199 Hz: how many stacks are whole, and the cost beside --cpu-prof.

$NODE names another Node.js than the installed one, and $TURNS the turns for the slowdown.
"""

import os
import pathlib
import subprocess
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from footprint import daemon_cpu_ns  # noqa: E402
from measure import bpf_ns, bpf_statistics, ratios, spread, take_turns, verdict  # noqa: E402
from nodes import is_whole  # noqa: E402
from profiling import Daemon, Line, Profile  # noqa: E402
from runtimes import CACHE  # noqa: E402

RATE, SECONDS, WARMING_BATCHES = 199, 15, 8
TURNS = int(os.environ.get("TURNS", 51))
PROFILERS = ["none", "thprof", "cpu-prof"]
NODE = os.environ.get("NODE", "node")
DRIVER = pathlib.Path(__file__).parent / "v8/check_types.js"
# The one that checks the HTML report's page.
TYPESCRIPT = max((CACHE / "thprof").glob("page-linters-*/node_modules/typescript"),
                 key=os.path.getmtime)


def script_frames(line: Line) -> int:
    return sum(frame.endswith(".js)") for frame in line.frames)


def print_quality(name: str, profile: Profile) -> None:
    def in_script(line: Line) -> bool:
        return bool(script_frames(line)) or not is_whole(line)

    count = profile.count(in_script)
    depth = sum(script_frames(line) * line.count for line in profile.lines) / count
    print(f"  {name}: {profile.share(is_whole, in_script):.2%} of {count:.0f} samples in "
          f"JavaScript are whole and have all its frames, {depth:.0f} on average", flush=True)


def run_batch(target: subprocess.Popen, profiler: str = "none") -> int:
    print(profiler, file=target.stdin, flush=True)
    return int(target.stdout.readline())


def time_samples(daemon: Daemon, target: subprocess.Popen) -> None:
    with bpf_statistics():
        in_bpf, in_daemon = bpf_ns(daemon.process.pid), daemon_cpu_ns(daemon)
        recording = daemon.start_recording("--pid", target.pid, rate=RATE)
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            run_batch(target)
        in_bpf, in_daemon = bpf_ns(daemon.process.pid) - in_bpf, daemon_cpu_ns(daemon) - in_daemon
    profile = recording.stop()
    print_quality(f"in a loop, {SECONDS} s", profile)
    each = in_bpf / profile.count()
    print(f"    a sample takes {each / 1000:.1f} us in BPF, {each * RATE / 1e9:.2%} of the time, "
          f"and {in_daemon / profile.count() / 1000:.0f} us in the daemon", flush=True)


def slowdown(daemon: Daemon, target: subprocess.Popen) -> None:
    def measure(profiler: str) -> float:
        recording = profiler == "thprof" and daemon.start_recording("--pid", target.pid, rate=RATE)
        ns = run_batch(target, profiler)
        if recording:
            recording.stop()
        return ns

    times = take_turns(PROFILERS, TURNS, measure)
    for profiler in PROFILERS[1:]:
        slower = [ratio - 1 for ratio in ratios(times[profiler], times["none"])]
        print(f"  {profiler:8} takes {spread(slower, '+.2%')} longer"
              + f"; {verdict(slower, 0.005)}" * (profiler == "thprof"), flush=True)


def main(folder: pathlib.Path) -> None:
    daemon = Daemon(folder)
    empty = folder / "types"
    empty.mkdir()
    print("the TypeScript compiler")
    print_quality("as a command, from its start", daemon.record(
        NODE, TYPESCRIPT / "lib/tsc.js", "--noEmit", "--lib", "es2022,dom", "--typeRoots", empty,
        TYPESCRIPT / "lib/typescript.d.ts", rate=RATE))
    target = daemon.processes.start_ready(NODE, DRIVER, TYPESCRIPT)
    for _ in range(WARMING_BATCHES):
        run_batch(target)
    time_samples(daemon, target)
    if TURNS:
        print("slowdown")
        slowdown(daemon, target)
    daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(pathlib.Path(temporary))
