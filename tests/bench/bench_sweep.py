"""What the history's waits cost at default settings, beside a daemon that has them off."""

import pathlib
import statistics
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from loads import Target  # noqa: E402
from measure import cpu_ns, family, ratios, spread  # noqa: E402
from profiling import Daemon, Processes, workload  # noqa: E402

SECONDS = int(sys.argv[1]) if len(sys.argv) > 1 else 120
TURNS, ROUND_TRIPS = 20, 400_000

# Sweeps start with savings, which many threads use up in about this time.
WARM_UP = {0: 5, 200: 5, 2000: 10, 20000: 60}


def start(folder: pathlib.Path, waits: str) -> Daemon:
    return Daemon(pathlib.Path(tempfile.mkdtemp(dir=folder)), "--history-rate", 19,
                  "--history-waits", waits)


def used_ns(daemon: Daemon) -> int:
    """The sweep's BPF program runs in a thread of the daemon, so this has it."""
    return sum(map(cpu_ns, family(daemon.process.pid)))


def share(daemon: Daemon, threads: int) -> tuple[float, dict]:
    """Of one CPU; and the history's status."""
    time.sleep(WARM_UP[threads])
    before = used_ns(daemon)
    time.sleep(SECONDS)
    result = (used_ns(daemon) - before) / SECONDS / 1e9, daemon.status()["history"]
    daemon.stop()
    return result


def cost(folder: pathlib.Path, active: int, threads: int) -> None:
    processes = Processes()
    processes.start_ready(workload("service"), active, threads - active)
    (on, history), (off, _) = (share(start(folder, waits), threads) for waits in ("on", "off"))
    print(f"{threads} threads, {active} active: {on:.3%} of one CPU, {off:.3%} without waits; "
          f"a sweep each {history['sweep_interval_ns'] / 1e9:.1f} s", flush=True)
    processes.close()


def ping_pong(folder: pathlib.Path, waits: str) -> int:
    daemon = start(folder, waits)
    time.sleep(1.5)
    target = Target(daemon.processes, workload("waits"), "ping-pong", ROUND_TRIPS)
    assert target.process.stdout.readline() == "ready\n"
    before = target.cpu_ns()
    target.process.stdin.close()
    target.process.stdout.read()
    used = target.cpu_ns() - before
    daemon.stop()
    return used


def pair(folder: pathlib.Path, turn: int) -> tuple[int, int]:
    used = {waits: ping_pong(folder, waits) for waits in ("on", "off")[::turn % 2 or -1]}
    return used["on"], used["off"]


def main(folder: pathlib.Path) -> None:
    for active, threads in ((0, 0), (0, 200), (200, 2000), (200, 20000)):
        cost(folder, active, threads)
    on, off = zip(*(pair(folder, turn) for turn in range(TURNS)))
    print(f"pipe ping-pong, {statistics.median(off) / ROUND_TRIPS / 2:.0f} ns a switch: "
          f"with waits it takes {spread(ratios(list(on), list(off)), '.3f')} times as long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="thprof-") as name:
        main(pathlib.Path(name))
