"""The time to show the stacks of 1,000 threads, beside eu-stack on the same process."""

import pathlib
import statistics
import sys
import tempfile
import time
from typing import Callable

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from profiling import Daemon, Processes, ctl, run, workload  # noqa: E402

THREADS = 1000
ROUNDS = 5


def measure(name: str, show: Callable[[], str], wanted: str) -> None:
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        output = show()
        times.append(time.perf_counter() - start)
        assert wanted in output, output
    print(f"{name:<32}{times[0]:>8.3f} s{statistics.median(times):>8.3f} s")


def main() -> None:
    processes = Processes()
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(pathlib.Path(folder))
        try:
            pid = processes.start_ready(workload("handoffs"), "stuck", THREADS - 3, 0).pid
            crowd = f"{THREADS - 3} threads blocked (sleep)"
            print(f"{f'{THREADS} threads':<32}{'first':>10}{'median':>10}")
            measure("thprofctl stack", lambda: daemon.ctl("stack", "--pid", pid).stdout, crowd)
            measure("the same, with a private daemon", lambda: ctl("stack", "--pid", pid).stdout,
                    crowd)
            measure("eu-stack", lambda: run("eu-stack", "-p", pid).stdout, "ledger_then_accounts")
        finally:
            processes.close()
            daemon.stop()


if __name__ == "__main__":
    main()
