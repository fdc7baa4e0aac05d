"""The parts of a guest that do not depend on thprof, made once and kept outside the checkout."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable

from . import debian

KERNELS = tuple(debian.KERNEL_SUITES)

# The root is of the host's release, since it runs programs that are built there.
PYTHON = f"python3.{sys.version_info.minor}"

# What a script finds in a guest. Busybox stands in for every other common command.
PACKAGES = ["base-files", "bash", "bpftool", "busybox-static", "coreutils", "dash", "findutils",
            "grep", "kmod", "libncursesw6", "make", "mount", f"{PYTHON}-minimal", "redis-tools",
            "sed", "systemd", "util-linux"]


def made_once(name: str, make: Callable[[Path, Path], None]) -> Path:
    """The cache's folder of this name. If there is none, make(scratch, folder) fills it."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "thprof"

    home.mkdir(parents=True, exist_ok=True)
    with open(home / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / name).exists():
            with tempfile.TemporaryDirectory(dir=home) as scratch:
                Path(scratch, name).mkdir()
                make(Path(scratch), Path(scratch, name))
                shutil.move(Path(scratch, name), home / name)
    return home / name


def unpack_root(apt: debian.Apt, packages: list[str], root: Path) -> None:
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    for package in apt.download_with_dependencies(packages):
        debian.unpack(package, root)


def _make_root(scratch: Path, root: Path) -> None:
    unpack_root(debian.Apt(scratch / "apt"), PACKAGES, root)
    (root / "usr/bin/redis-server").symlink_to("redis-check-rdb")
    (root / "usr/bin/python3").symlink_to(PYTHON)
    for applet in subprocess.check_output([root / "usr/bin/busybox", "--list"], text=True).split():
        if not any(os.path.lexists(root / folder / applet) for folder in ("bin", "sbin")):
            (root / "usr/bin" / applet).symlink_to("busybox")


def _cached(name: str, make: Callable[[Path, Path], None]) -> Path:
    recipe = Path(__file__).read_bytes() + Path(debian.__file__).read_bytes()
    return made_once(f"guest-{name}-{hashlib.sha256(recipe).hexdigest()[:12]}", make)


def guest_root() -> Path:
    return _cached(debian.HOST_SUITE, _make_root)


def guest_kernel(series: str) -> Path:
    """For one of KERNELS, a folder with vmlinuz and usr/lib/modules."""
    def make(scratch: Path, folder: Path) -> None:
        debian.unpack_kernel(scratch / "apt", series, "amd64", folder)
        release = next((folder / "lib/modules").iterdir()).name
        subprocess.run(["/sbin/depmod", "-b", folder, release], check=True)

    return _cached(f"linux-{series}", make)
