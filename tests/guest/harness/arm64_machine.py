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


def _add_package(root: Path, name: str) -> None:
    unpacked = cache.made_once(f"arm64-{name}", lambda scratch, to: cache.unpack_root(
        debian.Apt(scratch / "apt", "arm64"), [name], to))
    subprocess.run(["cp", "-an", unpacked / "usr", unpacked / "etc", root], check=True)


def _make_disk(disk: Path, files: Sequence[Path], packages: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory(dir=disk.parent) as scratch:
        root = Path(scratch, "root")
        subprocess.run(["cp", "-a", arm64.guest_root(), root], check=True)
        subprocess.run(["cp", "-rT", Path(__file__).parent / "root", root], check=True)
        make_install(root, CROSS_BUILD)
        _add_tests(root / "thprof")
        for package in packages:
            _add_package(root, package)
        for file in files:
            shutil.copy(file, root / "usr/local/bin")
        write_image(disk, root)


def boot(series: str, files: Sequence[Path] = (),
         packages: Sequence[str] = ()) -> ContextManager[Guest]:
    """Boots a kernel series, with `files` in /usr/local/bin, and more of Debian's packages."""
    return emulate(VIRT, arm64.guest_kernel(series),
                   lambda disk: _make_disk(disk, files, packages), TIMEOUT_SECONDS,
                   KERNEL_ARGUMENTS)
