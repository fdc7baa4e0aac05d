"""A running guest. Its second serial port leads to the agent, root/usr/lib/guest/agent.sh."""

import base64
import contextlib
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from .cache import guest_parts
from .disk import make_disk

# Only a bound on a hang: far more than any script takes on a loaded machine.
TIMEOUT_SECONDS = 400

# Seconds of each boot, for nothing that a test needs.
MASKED_UNITS = ["systemd-random-seed.service", "systemd-journal-flush.service",
                "systemd-update-utmp.service", "kmod-static-nodes.service", "modprobe@.service",
                "dev-hugepages.mount", "dev-mqueue.mount", "sys-kernel-debug.mount"]

COMMAND_LINE = " ".join([
    "console=ttyS0 root=/dev/nvme0n1 rootwait rw init=/lib/systemd/systemd quiet panic=-1",
    "no_timer_check",  # on a loaded host, the check of the emulated timer fails at random
    "systemd.unit=agent.service systemd.journald.forward_to_console=1 systemd.show_status=0",
    *(f"systemd.mask={unit}" for unit in MASKED_UNITS),
])


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str


class GuestError(Exception):
    pass


class Guest:
    def __init__(self, port: socket.socket, console: Path) -> None:
        port.settimeout(TIMEOUT_SECONDS)
        self._port = port
        self._replies = port.makefile("rb")
        self._console = console
        self._broken = False
        self._read_line()  # the agent's greeting: what is sent before it would be lost

    def console(self) -> str:
        """The kernel's warnings and the journal so far."""
        return self._console.read_text(errors="replace")

    def _read_line(self) -> bytes:
        try:
            line = self._replies.readline()
        except OSError:
            line = b""
        if not line:
            self._broken = True
            raise GuestError(f"the guest hangs or has stopped:\n{self.console()[-6000:]}")
        return line

    def attempt(self, script: str) -> Result:
        """Runs bash code as root, after root/usr/lib/guest/prelude.sh, in a new folder."""
        if self._broken:
            raise GuestError("an earlier script left the guest hanging or stopped")
        self._port.sendall(base64.b64encode(script.encode()) + b"\n")
        status = int(self._read_line())
        stdout, stderr = (base64.b64decode(self._read_line()).decode(errors="replace")
                          for _ in range(2))
        return Result(status, stdout, stderr)

    def run(self, script: str) -> str:
        """The same for a script that must succeed; returns its standard output."""
        result = self.attempt(script)
        if result.status:
            raise GuestError(f"the script exited with {result.status}:\n{result.stderr}\n"
                             f"The console ends with:\n{self.console()[-3000:]}")
        return result.stdout


@contextlib.contextmanager
def boot(series: str, files: Sequence[Path] = (), install: bool = True,
         root: Path | None = None) -> Iterator[Guest]:
    """Boots a kernel series with `files` in the PATH and, if `install`, with thprof installed."""
    parts = guest_parts()
    ours, theirs = socket.socketpair()
    with tempfile.TemporaryDirectory(prefix="thprof-guest-") as folder, ours, theirs:
        disk, console = Path(folder, "disk.img"), Path(folder, "console.log")
        make_disk(disk, parts, series, files, install, root)
        console.touch()
        qemu = subprocess.Popen([
            # With a thread for each CPU, 6.12 panics when a tracepoint is attached.
            "qemu-system-x86_64", "-M", "q35", "-accel", "tcg,thread=single", "-smp", "2",
            "-m", "1024", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
            "-kernel", parts / series / "vmlinuz", "-append", COMMAND_LINE,
            "-drive", f"if=none,id=root,format=raw,cache=unsafe,file={disk}",
            "-device", "nvme,drive=root,serial=root",
            "-serial", f"file:{console}",
            "-chardev", f"socket,id=agent,fd={theirs.fileno()}", "-serial", "chardev:agent",
        ], stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        theirs.close()
        try:
            yield Guest(ours, console)
        finally:
            qemu.kill()
            qemu.wait()
