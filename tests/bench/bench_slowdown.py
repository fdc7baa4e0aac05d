"""What being sampled at 999 Hz costs the target, beside an empty BPF program on the same event.

The first load times its own interruptions, which is exact but leaves out the caches that they
cool. Redis's CPU time for a request has those too, and is much noisier.
"""

import contextlib
import pathlib
import tempfile
from typing import Callable, ContextManager

from loads import DEPTH, Target
from measure import ratios, spread, take_turns, verdict
from profiling import Daemon, run, wait_until, workload
from redis_load import redis_command
import peers

RATE = 999
TURNS, RUN_MS, USUAL_DEPTH = 25, 400, 12
REDIS_TURNS, REQUESTS = 15, 30000
FLOOR = "empty program"
SAMPLERS: dict[str, Callable[[Daemon, Target], ContextManager]] = {
    "none": lambda daemon, target: contextlib.nullcontext(),
    FLOOR: lambda daemon, target: peers.baseline(daemon, target, RATE, "empty"),
    "thprof": lambda daemon, target: peers.thprof(daemon, target, RATE),
    "perf dwarf": lambda daemon, target: peers.perf(daemon, target, RATE, "dwarf"),
    "perf, frame pointers": lambda daemon, target: peers.perf(daemon, target, RATE, "fp"),
    "bpf_get_stackid": lambda daemon, target: peers.baseline(daemon, target, RATE, "stack_ids"),
    "bpftrace": lambda daemon, target: peers.bpftrace(daemon, target, RATE),
}
WHOLE = ["none", FLOOR, "thprof", "perf dwarf"]


def slowdowns(title: str, times: dict[str, list[float]]) -> dict[str, list[float]]:
    print(title)
    added = {name: [ratio - 1 for ratio in ratios(figures, times["none"])]
             for name, figures in times.items() if name != "none"}
    for name, figures in added.items():
        note = "" if name in WHOLE else ", with broken stacks"
        print(f"  {name:22} {spread(figures, '+.2%')}{note}", flush=True)
    return added


def time_with_interruptions(daemon: Daemon, sampler: str, depth: int) -> float:
    target = Target(daemon.processes, "sh", "-c", 'read line; exec "$@"', "sh", workload("deep"),
                    depth, RUN_MS)
    with SAMPLERS[sampler](daemon, target):
        ran, interrupted = map(int, target.process.communicate("\n")[0].split())
    return 1 + interrupted / ran


def time_for_requests(daemon: Daemon, sampler: str, redis: Target) -> float:
    with SAMPLERS[sampler](daemon, redis):
        before = redis.cpu_ns()
        run("redis-benchmark", "-s", daemon.folder / "redis.sock", "-q", "-t", "set", "-n",
            REQUESTS)
        return redis.cpu_ns() - before


def main(folder: pathlib.Path) -> None:
    daemon = Daemon(folder)
    for depth in (USUAL_DEPTH, DEPTH):
        added = slowdowns(f"interruptions of a program {depth} functions deep", take_turns(
            SAMPLERS, TURNS, lambda sampler: time_with_interruptions(daemon, sampler, depth)))
        over_floor, over_perf = (ratios(added["thprof"], added[other])
                                 for other in (FLOOR, "perf dwarf"))
        print(f"  thprof / {FLOOR}: {spread(over_floor)}\n"
              f"  thprof / perf dwarf: {spread(over_perf)}, {verdict(over_perf, 1)}")

    redis = Target(daemon.processes, *redis_command(folder))
    wait_until((folder / "redis.sock").exists, "redis listens")
    slowdowns("redis's CPU time for a request", take_turns(
        WHOLE, REDIS_TURNS, lambda sampler: time_for_requests(daemon, sampler, redis)))
    daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(pathlib.Path(temporary))
