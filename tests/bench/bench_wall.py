"""What record --wall and --count cost their target, beside bcc's offcputime.

Each figure is the target's own CPU time for a fixed amount of work, in runs that take turns. A
slowdown is the median, with the quartiles, of the ratios to the unprofiled run of the same turn.
"""

import contextlib
import pathlib
import statistics
import subprocess
import sys
import tempfile
from typing import Callable, Iterator

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from loads import Target  # noqa: E402
from profiling import Daemon, run, wait_until, workload  # noqa: E402
from redis_load import redis_command  # noqa: E402

TURNS = 25
ROUND_TRIPS, REQUESTS, CALLS = 100_000, 50_000, 100_000
PROFILERS = ["none", "record", "record --wall", "offcputime"]


def is_attached(process: subprocess.Popen) -> bool:
    return "link_type" in run("sh", "-c", f"cat /proc/{process.pid}/fdinfo/*", status=None).stdout


@contextlib.contextmanager
def profiled(daemon: Daemon, profiler: str, target: Target) -> Iterator[None]:
    if profiler == "offcputime":
        peer = daemon.processes.start("offcputime", "-p", target.global_pid,
                                      stdout=subprocess.DEVNULL)
        wait_until(lambda: is_attached(peer), "offcputime is attached")
    elif profiler != "none":
        peer = daemon.start_recording("--pid", target.process.pid, *profiler.split()[1:],
                                      rate=199).process
    yield
    if profiler != "none":
        peer.kill()
        peer.wait()
        wait_until(lambda: not daemon.status()["recordings"], "the recording has ended")


def compare(title: str, unit: int, profilers: list[str], measure: Callable[[str], int]) -> None:
    turns = [{profiler: measure(profiler) for profiler in profilers} for _ in range(TURNS)]
    print(f"{title}: {statistics.median(turn['none'] for turn in turns) / unit:.0f} ns")
    for profiler in profilers[1:]:
        ratios = [turn[profiler] / turn["none"] - 1 for turn in turns]
        low, middle, high = statistics.quantiles(ratios)
        added = statistics.median(turn[profiler] - turn["none"] for turn in turns) / unit
        print(f"  {profiler:22} {middle:+7.1%} ({low:+.1%} to {high:+.1%}), {added:+.0f} ns",
              flush=True)


def run_to_end(daemon: Daemon, profiler: str, *command: object) -> int:
    target = Target(daemon.processes, *command)
    assert target.process.stdout.readline() == "ready\n"
    with profiled(daemon, profiler, target):
        before = target.cpu_ns()
        target.process.stdin.close()
        target.process.stdout.read()
        return target.cpu_ns() - before


def main(folder: pathlib.Path) -> None:
    daemon = Daemon(folder)
    compare("pipe ping-pong on one CPU, a switch", 2 * ROUND_TRIPS, PROFILERS,
            lambda profiler: run_to_end(daemon, profiler, workload("waits"), "ping-pong",
                                        ROUND_TRIPS))

    socket = folder / "redis.sock"
    redis = Target(daemon.processes, *redis_command(folder))
    wait_until(socket.exists, "redis listens")

    def serve(profiler: str) -> int:
        with profiled(daemon, profiler, redis):
            before = redis.cpu_ns()
            run("redis-benchmark", "-s", socket, "-q", "-t", "set", "-n", REQUESTS)
            return redis.cpu_ns() - before

    compare("redis under redis-benchmark, a request", REQUESTS, PROFILERS, serve)
    compare("a counted function, a call", CALLS,
            ["none", "record --count handle", "record --count parse"],
            lambda profiler: run_to_end(daemon, profiler, workload("calls"), "wait", CALLS))
    print("  handle() starts with a push; parse() does not, and is called twice")
    daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(pathlib.Path(temporary))
