"""Queries on a full store of a busy 64-core machine, and what the history costs while it runs."""

import pathlib
import re
import resource
import subprocess
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from profiling import BUILD, THPROFCTL, Daemon, run, workload  # noqa: E402
from stored import memory_mib  # noqa: E402

CPUS, STORE_MIB = 64, 500
IDLE_SECONDS = 20


def query(daemon: Daemon, *arguments: str) -> tuple[float, float, float]:
    """The seconds that it takes, and the CPU time of the daemon and of the client."""
    def clocks():
        return (time.monotonic(), activity([worker])[1] / 1e9,
                sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))

    worker = daemon.status()["worker_pid"]
    start = clocks()
    subprocess.run([THPROFCTL, "threads", "--json", "--socket", daemon.socket, *arguments],
                   stdout=subprocess.DEVNULL, check=True)
    return tuple(after - before for after, before in zip(clocks(), start))


def describe(times: tuple[float, float, float]) -> str:
    return "{:.2f} s; CPU time {:.2f} s in the daemon, {:.2f} s in the client".format(*times)


def queries(folder: pathlib.Path) -> None:
    run(BUILD / "tests/tools/make_history", folder / "state", CPUS, STORE_MIB)
    daemon = Daemon(folder, "--history-rate", 19)
    status = daemon.status()
    held = status["history"]
    hours = (held["until_ns"] - held["from_ns"]) / 3600e9
    print(f"{held['bytes'] / 2**20:.0f} MiB hold {hours:.1f} h")
    # Segments last 120 s, so the offset decides how a range straddles them.
    for offset, filters in ((0, []), (30, []), (61, []), (90, []), (61, ["--name", "*"]),
                            (61, ["--unit-name", "service3"])):
        since = held["from_ns"] // 10**9 + 3600 + offset
        times = sorted(query(daemon, "--since", f"@{since}", "--until", f"@{since + 600}", *filters)
                       for _ in range(5))
        print(f"10 minutes, from {offset} s into a segment", *filters, "-", describe(times[2]))

    spinner = daemon.processes.start_ready(workload("threads"), "endless", "a")
    recording = daemon.start_recording("--pid", spinner.pid)
    times = query(daemon, "--since", "7d")
    profile = recording.stop()
    peak = memory_mib(status["worker_pid"], "VmHWM")
    print(f"all of it: {describe(times)}, with the worker at {peak:.0f} MiB at most; "
          f"a recording meanwhile lost {profile.lost} of {profile.count():.0f}")
    daemon.stop()


def activity(pids: list[int]) -> tuple[int, int]:
    """Wake-ups and nanoseconds of CPU time."""
    tasks = [task for pid in pids for task in pathlib.Path(f"/proc/{pid}/task").iterdir()]
    return (sum(int(re.search(r"\nvoluntary\D+(\d+)", (task / "status").read_text())[1])
                for task in tasks),
            sum(int((task / "schedstat").read_text().split()[0]) for task in tasks))


def at_rest(folder: pathlib.Path) -> None:
    daemon = Daemon(folder, "--history-rate", 19)
    status = daemon.status()
    pids = [status["pid"], status["worker_pid"]]
    for label in ("idle", "one busy CPU"):
        time.sleep(5)
        before = activity(pids)
        time.sleep(IDLE_SECONDS)
        wakeups, cpu_ns = (after - first for after, first in zip(activity(pids), before))
        print(f"{label}: {wakeups / IDLE_SECONDS:.1f} wake-ups a second, "
              f"{cpu_ns / IDLE_SECONDS / 1e9:.3%} of a CPU")
        daemon.processes.start_ready(workload("threads"), "endless", "a")
    daemon.stop()


if __name__ == "__main__":
    for part in (queries, at_rest):
        with tempfile.TemporaryDirectory(prefix="thprof-") as name:
            part(pathlib.Path(name))
