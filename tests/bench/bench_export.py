"""Time and memory of every view of one and of ten million samples, beside two peers.

The profile is a server's: 64 threads in 4 pools, and 20,000 call paths of 8 to 40 frames with a
long tail. The peers get the same samples, already added up, in their own formats.
"""

import itertools
import pathlib
import random
import subprocess
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system" / "views"))
import viewing  # noqa: E402
from recordings import Frame, Recording  # noqa: E402

SAMPLES = 1_000_000
POOLS, THREADS_PER_POOL, PATHS_PER_POOL, FUNCTIONS = 4, 16, 5000, 4000
MAX_SECONDS, MAX_MEGABYTES, TIMES = 1, 200, 10
HEADER_SIZE = 12

VIEWS = [["export", f"--{name}", "--per-thread"] for name in viewing.FORMATS] + [
    ["threads"], ["report", "--per-thread"], ["outliers"]]


def call_paths(chance: random.Random, pool: int) -> list[list[Frame]]:
    """Each new path branches off an earlier one, near its end."""
    paths = [[Frame("start_thread"), Frame(f"pool{pool}_main")]]
    while len(paths) <= PATHS_PER_POOL:
        path = chance.choice(paths)
        path = path[:min(max(2, len(path) - chance.randrange(4)), 36)]
        for _ in range(max(chance.randint(1, 4), 8 - len(path))):
            path.append(Frame(f"server::Component::method_{chance.randrange(FUNCTIONS)}",
                              address=chance.randrange(4)))
        paths.append(path)
    return paths[1:]


def make_recording() -> bytes:
    chance = random.Random(1)
    recording = Recording(seconds=80)
    tail = list(itertools.accumulate(1 / (rank + 1) for rank in range(PATHS_PER_POOL)))
    pools = []
    for pool in range(POOLS):
        stacks = [recording.stack(path) for path in call_paths(chance, pool)]
        chance.shuffle(stacks)
        threads = [recording.thread(1000 + 100 * pool + i, f"{'abcd'[pool]}-{i}")
                   for i in range(THREADS_PER_POOL)]
        pools.append(zip(chance.choices(threads, k=SAMPLES // POOLS),
                         chance.choices(stacks, cum_weights=tail, k=SAMPLES // POOLS)))
    start_us = time.time_ns() // 1000
    recording.samples = [(start_us + 80 * i, thread, stack, 1) for i, (thread, stack)
                         in enumerate(itertools.chain.from_iterable(zip(*pools)))]
    return recording.encode()


def measure(command: list, runs: int) -> tuple[float, float]:
    """The seconds and the peak megabytes of the fastest run."""
    results = []
    for _ in range(runs):
        start = time.perf_counter()
        done = subprocess.run(["/usr/bin/time", "-f", "%M", *command], check=True, text=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        results.append((time.perf_counter() - start, int(done.stderr.split()[-1]) * 1024 / 1e6))
    return min(results)


def compare_sizes(small: pathlib.Path, large: pathlib.Path) -> bool:
    all_met = True
    print(f"{'':36}{'1 million':>20}{'10 million':>20}")
    for view in VIEWS:
        seconds, megabytes = measure([viewing.THPROFCTL, *view, "-i", small], 3)
        large_seconds, large_megabytes = measure([viewing.THPROFCTL, *view, "-i", large], 1)
        met = (seconds < MAX_SECONDS and megabytes < MAX_MEGABYTES
               and large_seconds < TIMES * MAX_SECONDS
               and large_megabytes < TIMES * MAX_MEGABYTES)
        all_met &= met
        print(f"{' '.join(view):36}{seconds:9.2f} s {megabytes:5.0f} MB{large_seconds:9.2f} s "
              f"{large_megabytes:5.0f} MB{'' if met else '  misses the target'}", flush=True)
    return all_met


def compare_with_peers(source: pathlib.Path) -> None:
    folded = viewing.export("folded", source, "--per-thread")
    pprof = viewing.export("pprof", source)
    as_json = viewing.export("json", source)
    print(f"\nThe million samples as folded text ({folded.stat().st_size / 1e6:.0f} MB), "
          "as pprof and as JSON")
    for name, command in (
            ("thprofctl export --svg, of folded",
             [viewing.THPROFCTL, "export", "--svg", "-i", folded]),
            ("flamegraph.pl, of folded", ["perl", viewing.FLAMEGRAPH, folded]),
            ("thprofctl report, of the recording", [viewing.THPROFCTL, "report", "-i", source]),
            ("thprofctl report, of JSON", [viewing.THPROFCTL, "report", "-i", as_json]),
            ("go tool pprof -top, of pprof", [viewing.pprof_program(), "-top", pprof])):
        seconds, megabytes = measure(command, 1)
        print(f"{name:36}{seconds:9.2f} s {megabytes:5.0f} MB", flush=True)


def main() -> None:
    data = make_recording()
    with tempfile.TemporaryDirectory() as folder:
        small, large = pathlib.Path(folder, "small.data"), pathlib.Path(folder, "large.data")
        small.write_bytes(data)
        large.write_bytes(data + data[HEADER_SIZE:] * (TIMES - 1))
        met = compare_sizes(small, large)
        compare_with_peers(small)
    print(f"\nTarget: under {MAX_SECONDS} s and {MAX_MEGABYTES} MB, and {TIMES} times that for "
          f"{TIMES} times the samples: {'met' if met else 'not met'}")


if __name__ == "__main__":
    main()
