"""Queries on a full store of a busy 64-core machine."""

import pathlib
import resource
import subprocess
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from measure import cpu_ns  # noqa: E402
from profiling import BUILD, THPROFCTL, Daemon, run, workload  # noqa: E402
from stored import memory_mib  # noqa: E402

CPUS, STORE_MIB = 64, 500


def query(daemon: Daemon, *arguments: str) -> tuple[float, float, float]:
    """The seconds that it takes, and the CPU time of the daemon and of the client."""
    def clocks():
        return (time.monotonic(), cpu_ns(worker) / 1e9,
                sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))

    worker = daemon.status()["worker_pid"]
    start = clocks()
    subprocess.run([THPROFCTL, "threads", "--json", "--socket", daemon.socket, *arguments],
                   stdout=subprocess.DEVNULL, check=True)
    return tuple(after - before for after, before in zip(clocks(), start))


def describe(times: tuple[float, float, float]) -> str:
    return "{:.2f} s; CPU time {:.2f} s in the daemon, {:.2f} s in the client".format(*times)


def main(folder: pathlib.Path) -> None:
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="thprof-") as name:
        main(pathlib.Path(name))
