"""A running guest. Its second serial port leads to the agent, root/usr/lib/guest/agent.sh."""

import base64
import contextlib
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Callable, ContextManager, Iterator, NamedTuple, Sequence

from .cache import guest_kernel, guest_root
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
    "norandmaps",  # the emulator translates a program anew for each address
    f"systemd.default_timeout_start_sec={TIMEOUT_SECONDS}",  # a loaded host takes over 90 s
    "systemd.unit=agent.service systemd.journald.forward_to_console=1 systemd.show_status=0",
    *(f"systemd.mask={unit}" for unit in MASKED_UNITS),
])

PC = ["qemu-system-x86_64", "-M", "q35", "-smp", "2",
      "-serial", "chardev:console", "-serial", "chardev:agent"]


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str


class GuestError(Exception):
    pass


class Guest:
    def __init__(self, port: socket.socket, console: Path) -> None:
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
def emulate(qemu: Sequence, kernel: Path, write_disk: Callable[[Path], None],
            timeout: float = TIMEOUT_SECONDS, arguments: str = "") -> Iterator[Guest]:
    """Runs QEMU with options that choose a machine, and its serial ports "console" and "agent"."""
    ours, theirs = socket.socketpair()
    with tempfile.TemporaryDirectory(prefix="thprof-guest-") as folder, ours, theirs:
        disk, console = Path(folder, "disk.img"), Path(folder, "console.log")
        write_disk(disk)
        console.touch()
        ours.settimeout(timeout)
        process = subprocess.Popen([
            # With a thread for each CPU, 6.12 panics when a tracepoint is attached.
            *qemu, "-accel", "tcg,thread=single",
            "-m", "1024", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
            "-kernel", kernel, "-append", f"{COMMAND_LINE} {arguments}",
            "-drive", f"if=none,id=root,format=raw,cache=unsafe,file={disk}",
            "-device", "nvme,drive=root,serial=root",
            "-chardev", f"file,id=console,path={console}",
            "-chardev", f"socket,id=agent,fd={theirs.fileno()}",
        ], stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        theirs.close()
        try:
            yield Guest(ours, console)
        finally:
            process.kill()
            process.wait()


def boot(series: str, files: Sequence[Path] = (), install: bool = True,
         root: Path | None = None) -> ContextManager[Guest]:
    """Boots a kernel series with `files` in the PATH and, if `install`, with thprof installed."""
    kernel, root = guest_kernel(series), root or guest_root()
    return emulate(PC, kernel / "vmlinuz",
                   lambda disk: make_disk(disk, root, kernel, files, install))
