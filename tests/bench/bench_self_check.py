"""How often the self-check speaks of healthy recordings, and how far they are from the kernel."""

import contextlib
import pathlib
import sys
import tempfile

import loads
from profiling import SOURCES, Daemon, Profile, workload

ROUNDS = int(sys.argv[1]) if len(sys.argv) > 1 else 3
SETTINGS = {"default": [], "-F 999": ["-F", 999], "--wall": ["--wall"]}
NAPS = "import time\nfor _ in range(1500): time.sleep(0.0005)"
COMMANDS = {
    "pipeline": [workload("pipeline")],
    "compiler": ["g++", "-O2", "-c", "-o", "/dev/null", SOURCES / "inlining.cpp"],
    "short sleeps": [sys.executable, "-c", NAPS],
    "pipe ping-pong": ["perf", "bench", "sched", "pipe", "-l", 30000],
    "short threads": [workload("crowd"), "threads", 10000],
    "short processes": ["sh", "-c", "for i in $(seq 1000); do /bin/true; done"],
    "jobs at 100 Hz": [workload("periodic"), "jobs", 20, 10000, 200, 100],
    "loop of 5 ms": [workload("periodic"), "halves", 5000, 1000],
    "lock convoy": [workload("handoffs"), "convoy"],
}
SERVERS = ["redis", "deep stacks", "10,000 threads"]


def measure(daemon: Daemon, name: str, target: list) -> list[bool]:
    cells, alarms = [], []
    for flags in SETTINGS.values():
        running_ns = cpu_ns = 0
        for _ in range(ROUNDS):
            path = daemon.new_path()
            daemon.ctl("record", "-o", path, *flags, *target)
            summary = Profile(path).table("report", "--summary")
            running_ns += summary["checked_running_ns"]
            cpu_ns += summary["checked_cpu_ns"]
            alarms.append(bool(summary["mismatch"]))
            if summary["mismatch"]:
                print(f"  {flags}: {summary['mismatch']}")
        cells.append(f"{running_ns / cpu_ns:>10.3f}")
    print(f"{name:<20}{''.join(cells)}", flush=True)
    return alarms


def main() -> None:
    print(f"{'samples / CPU time':<20}" + "".join(f"{name:>10}" for name in SETTINGS))
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder, alarms = pathlib.Path(name), []
        daemon = Daemon(folder)
        stack.callback(daemon.stop)
        for name, command in COMMANDS.items():
            alarms += measure(daemon, name, ["--", *command])
        for name in SERVERS:
            with loads.running(name, folder) as target:
                alarms += measure(daemon, name, ["-d", 1.5, "--pid", target.pid])
    print(f"it spoke of {sum(alarms)} of {len(alarms)} recordings")


if __name__ == "__main__":
    main()
