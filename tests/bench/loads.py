"""The loads on which benchmarks compare thprof with its peers. Each runs until it is stopped."""

import contextlib
import os
import pathlib
import signal
import sys
from typing import Iterator

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from measure import cpu_ns  # noqa: E402
from profiling import SOURCES, Processes, wait_until, workload  # noqa: E402
from redis_load import load_redis, redis_command  # noqa: E402

LOADS = ["redis", "C++ build", "deep stacks", "10,000 threads", "idle"]
DEPTH, FOREVER_MS = 100, 10**9

# Peers that filter in BPF take ids of the initial PID namespace, the one with kernel threads. The
# target reads its own from the /proc under ours.
WITH_GLOBAL_PID = ["unshare", "-m", "sh", "-ec",
                   "umount /proc; grep -qx kthreadd /proc/2/comm;"
                   'read pid rest < /proc/self/stat; echo $pid; exec "$@"', "sh"]

COMPILE_FOREVER = 'yes "$0" | xargs -d "\\n" -n 1 -P "$(nproc)" g++ -O2 -c -o /dev/null'


class Target:
    """A process to be profiled, in a process group of its own."""

    def __init__(self, processes: Processes, *command: object) -> None:
        self.process = processes.start(*WITH_GLOBAL_PID, *command, start_new_session=True)
        self.pid = self.process.pid
        self.global_pid = int(self.process.stdout.readline())
        self.has_children = False

    def cpu_ns(self) -> int:
        return cpu_ns(self.pid)


def start(name: str, processes: Processes, folder: pathlib.Path, program: object) -> Target:
    if name == "redis":
        target = Target(processes, *redis_command(folder, program or "redis-server"))
        load_redis(processes, folder)
    elif name == "C++ build":
        target = Target(processes, "sh", "-c", COMPILE_FOREVER, SOURCES / "inlining.cpp")
        target.has_children = True
    elif name == "deep stacks":
        target = Target(processes, program or workload("deep"), DEPTH, FOREVER_MS)
        wait_until(lambda: target.cpu_ns() > 20e6, "it runs")
    else:
        scenario = {"10,000 threads": ["relay", 10000], "idle": ["live", 1]}[name]
        target = Target(processes, program or workload("crowd"), *scenario)
        assert target.process.stdout.readline() == "ready\n"
    return target


@contextlib.contextmanager
def running(name: str, folder: pathlib.Path, program: object = None) -> Iterator[Target]:
    """One of LOADS. `program` is another build of its program."""
    with contextlib.closing(Processes()) as processes:
        target = start(name, processes, folder, program)
        try:
            yield target
        finally:
            os.killpg(target.pid, signal.SIGKILL)
            (folder / "redis.sock").unlink(missing_ok=True)
