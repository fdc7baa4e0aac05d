"""Queries on a week of a busy 64-core machine, which the daemon first thins to its size."""

import pathlib
import resource
import subprocess
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from measure import cpu_ns  # noqa: E402
from profiling import BUILD, THPROFCTL, Daemon, run  # noqa: E402
from stored import memory_mib  # noqa: E402

CPUS, DAYS = 64, 7


def query(daemon: Daemon, command: str, *arguments: str) -> tuple[float, float, float]:
    """The seconds that it takes, and the CPU time of the daemon and of the client."""
    def clocks():
        return (time.monotonic(), cpu_ns(worker) / 1e9,
                sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))

    worker = daemon.status()["worker_pid"]
    start = clocks()
    subprocess.run([THPROFCTL, command, "--json", "--socket", daemon.socket, *arguments],
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return tuple(after - before for after, before in zip(clocks(), start))


def describe(times: tuple[float, float, float]) -> str:
    return "{:.2f} s; CPU time {:.2f} s in the daemon, {:.2f} s in the client".format(*times)


def await_size(daemon: Daemon) -> dict:
    """Its status once it has caught up with the thinning, which takes a quarter of an hour."""
    thinned_bytes = None
    while True:
        status = daemon.status()
        held = status["history"]
        if held["bytes"] <= held["max_bytes"] and held["thinned_bytes"] == thinned_bytes:
            return status
        thinned_bytes = held["thinned_bytes"]
        time.sleep(20)


def start_on_week(folder: pathlib.Path) -> Daemon:
    run(BUILD / "tests/tools/make_history", folder / "state", CPUS, 1, DAYS)
    return Daemon(folder, "--history-age", f"{DAYS + 1}d")


def main(folder: pathlib.Path) -> None:
    daemon = start_on_week(folder)
    status = await_size(daemon)
    held, worker = status["history"], status["worker_pid"]
    print(f"{held['bytes'] / 2**20:.0f} MiB hold "
          f"{(held['until_ns'] - held['from_ns']) / 86400e9:.2f} days, the last "
          f"{(held['until_ns'] - held['thinned_until_ns']) / 3600e9:.1f} h with every sample; "
          f"before, one stands for up to {held['thinned_period_ns'] / 1e9:.1f} s. Thinning took "
          f"{cpu_ns(worker) / 1e9:.0f} s of CPU time and {memory_mib(worker, 'VmHWM'):.0f} MiB")

    def show(title: str, *arguments: str) -> None:
        print(title, "-", describe(sorted(query(daemon, *arguments) for _ in range(5))[2]))

    # Segments last 120 s, so the offset decides how a range straddles them.
    for ago, filters in ((3600, []), (3661, []), (3661, ["--unit-name", "service3"]),
                         (3 * 86400, [])):
        since = held["until_ns"] // 10**9 - ago
        show(f"threads over 10 minutes, {ago} s ago {' '.join(filters)}", "threads",
             "--since", f"@{since}", "--until", f"@{since + 600}", *filters)
    for command in ("threads", "incidents"):
        show(f"{command} over all of it", command, "--since", f"{DAYS + 1}d")
    daemon.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="thprof-") as name:
        main(pathlib.Path(name))
