"""What push costs on a busy 64-core machine: catching up, and a round at a segment's end."""

import pathlib
import re
import resource
import sys
import tempfile

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))

from profiling import BUILD, Daemon, run  # noqa: E402
from pyroscope import Pyroscope, Reply  # noqa: E402

CPUS, STORE_MIB = 64, 8


def push(daemon: Daemon, seconds: int) -> None:
    server = Pyroscope()
    server.script = lambda request: Reply(200)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with tempfile.TemporaryDirectory() as cursor:
        said = daemon.ctl("push", "--once", "--since", f"{seconds}s", "--state-dir", cursor,
                          server.url).stderr
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    sent = sum(len(request.body) for request in server.requests)
    print(f"the last {seconds} s: {re.search('pushed (.*);', said)[1]}, {sent / 1024:.0f} KiB, "
          f"{cpu:.2f} s of CPU time")
    server.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="thprof-") as name:
        run(BUILD / "tests/tools/make_history", pathlib.Path(name, "state"), CPUS, STORE_MIB)
        serving = Daemon(pathlib.Path(name))
        for span in (15, 600):
            push(serving, span)
        serving.stop()
