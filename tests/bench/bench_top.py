"""What top itself takes to show 10,000 threads that all run in turn, once it holds its minute."""

import pathlib
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from measure import cpu_ns  # noqa: E402
from profiling import THPROFCTL, Daemon, Processes, workload  # noqa: E402
from stored import memory_mib  # noqa: E402
from tmux import Terminal  # noqa: E402

THREADS = 10000
ROUNDS = 3
ROUND_SECONDS = 50


def watch(terminal: Terminal) -> None:
    terminal.see(f"of {THREADS + 1} threads ran")
    print(f"{'after':>7}{'CPU':>8}{'peak memory':>14}  on the screen")
    for number in range(1, ROUNDS + 1):
        before = cpu_ns(terminal.pid())
        time.sleep(ROUND_SECONDS)
        share = (cpu_ns(terminal.pid()) - before) / 1e9 / ROUND_SECONDS
        print(f"{number * ROUND_SECONDS:>5} s{share:>8.1%}"
              f"{memory_mib(terminal.pid(), 'VmHWM'):>10.0f} MiB ",
              terminal.screen().splitlines()[1])


def main() -> None:
    processes = Processes()
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(pathlib.Path(folder))
        try:
            pid = processes.start_ready(workload("crowd"), "relay", THREADS).pid
            with Terminal(THPROFCTL, "top", "--socket", daemon.socket, "--pid", pid, cwd=folder,
                          size=(160, 50)) as terminal:
                watch(terminal)
        finally:
            processes.close()
            daemon.stop()


if __name__ == "__main__":
    main()
