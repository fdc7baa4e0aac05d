"""The parts of a guest that do not depend on thprof, made once and kept outside the checkout."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Callable

from . import debian

KERNELS = ("6.1", "6.12")

# What a script finds in a guest. Busybox stands in for every other common command.
PACKAGES = ["base-files", "bash", "bpftool", "busybox-static", "coreutils", "dash", "findutils",
            "grep", "kmod", "libncursesw6", "make", "mount", "python3.11-minimal", "redis-tools",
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


def _make_root(apt: debian.Apt, root: Path) -> None:
    unpack_root(apt, PACKAGES, root)
    (root / "usr/bin/redis-server").symlink_to("redis-check-rdb")
    for applet in subprocess.check_output([root / "usr/bin/busybox", "--list"], text=True).split():
        if not any(os.path.lexists(root / folder / applet) for folder in ("bin", "sbin")):
            (root / "usr/bin" / applet).symlink_to("busybox")


def _make_kernel(apt: debian.Apt, series: str, folder: Path) -> None:
    (folder / "usr/lib").mkdir(parents=True)
    (folder / "lib").symlink_to("usr/lib")
    debian.unpack(apt.download_kernel(series), folder)
    release = next((folder / "lib/modules").iterdir()).name
    subprocess.run(["/sbin/depmod", "-b", folder, release], check=True)
    (folder / f"boot/vmlinuz-{release}").rename(folder / "vmlinuz")


def _make_parts(scratch: Path, parts: Path) -> None:
    apt = debian.Apt(scratch / "apt")
    _make_root(apt, parts / "root")
    for series in KERNELS:
        _make_kernel(apt, series, parts / series)


def guest_parts() -> Path:
    """A folder with root/, and for each of KERNELS a folder with vmlinuz and usr/lib/modules."""
    recipe = Path(__file__).read_bytes() + Path(debian.__file__).read_bytes()
    return made_once(f"guest-{hashlib.sha256(recipe).hexdigest()[:12]}", _make_parts)
