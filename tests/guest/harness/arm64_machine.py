"""An arm64 guest, with the cross build installed, and the system tests under /thprof."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import ContextManager, Sequence

from . import arm64, cache, debian
from .disk import BUILD, CHECKOUT, make_install, write_image
from .machine import Guest, emulate

CROSS_BUILD = BUILD / "arm64"

# A CPU that signs return addresses, by an algorithm that is quick to emulate. Its clock counts
# instructions, 4 ns each, so the host's load does not starve it of time between samples.
VIRT = ["qemu-system-aarch64", "-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off,sme=off",
        "-icount", "shift=2",
        "-device", "pci-serial-2x,chardev1=console,chardev2=agent"]

# Debian 12's start-up code has no landing pads, so a program that is linked for them would die.
KERNEL_ARGUMENTS = "arm64.nobti"

# One script runs all the system tests.
TIMEOUT_SECONDS = 1800


def _add_tests(checkout: Path) -> None:
    for name in ("system", "workloads"):
        shutil.copytree(CHECKOUT / "tests" / name, checkout / "tests" / name)
    shutil.copytree(CHECKOUT / "tests/arm64/inside", checkout / "tests/system", dirs_exist_ok=True)
    shutil.copy(CHECKOUT / "pytest.ini", checkout)
    shutil.copytree(CROSS_BUILD / "tests", checkout / "build/tests",
                    ignore=shutil.ignore_patterns("*.[ado]"))
    (checkout / "build/thprofd").symlink_to("/usr/local/sbin/thprofd")
    (checkout / "build/thprofctl").symlink_to("/usr/local/bin/thprofctl")


def _add_jdk(root: Path) -> None:
    jdk = cache.made_once("arm64-jdk-17", lambda scratch, to: cache.unpack_root(
        debian.Apt(scratch / "apt", "arm64"), ["openjdk-17-jdk-headless"], to))
    subprocess.run(["cp", "-an", jdk / "usr", jdk / "etc", root], check=True)


def _make_disk(disk: Path, files: Sequence[Path], with_jdk: bool) -> None:
    with tempfile.TemporaryDirectory(dir=disk.parent) as scratch:
        root = Path(scratch, "root")
        subprocess.run(["cp", "-a", arm64.guest_root(), root], check=True)
        subprocess.run(["cp", "-rT", Path(__file__).parent / "root", root], check=True)
        make_install(root, CROSS_BUILD)
        _add_tests(root / "thprof")
        if with_jdk:
            _add_jdk(root)
        for file in files:
            shutil.copy(file, root / "usr/local/bin")
        write_image(disk, root)


def boot(series: str, files: Sequence[Path] = (),
         with_jdk: bool = False) -> ContextManager[Guest]:
    """Boots a kernel series, with `files` in /usr/local/bin."""
    return emulate(VIRT, arm64.guest_kernel(series),
                   lambda disk: _make_disk(disk, files, with_jdk), TIMEOUT_SECONDS,
                   KERNEL_ARGUMENTS)
