"""A cross compiler for arm64 and the parts of an arm64 guest, kept outside the checkout.

Debian's cross compiler cannot be installed beside gcc-multilib, and arm64 libraries would need a
foreign architecture in dpkg. So both are only unpacked. As a program, this prints their folder.
"""

import hashlib
import os
import subprocess
from pathlib import Path
from typing import Callable

from . import cache, debian

TRIPLET = "aarch64-linux-gnu"

# Beside the libraries that thprof is built with.
TEST_LIBRARIES = ["libcmocka-dev", "musl-dev"]

# Beside cache.PACKAGES: what the system tests use.
TEST_PACKAGES = ["binutils", "elfutils", "libc6-dbg", "python3-pytest"]

COMPILER = f"""#!/bin/sh
cross=$(dirname "$0")/..
export LD_LIBRARY_PATH="$cross/tools/usr/lib/x86_64-linux-gnu"
exec "$cross/tools/usr/bin/{TRIPLET}-gcc" --sysroot="$cross/sysroot" "$@"
"""


def _build_libraries() -> list[str]:
    text = (Path(__file__).resolve().parents[3] / "packages.txt").read_text()
    group = text.partition("\n[build]\n")[2].partition("\n[")[0]
    return [line for line in group.splitlines() if line.endswith("-dev") and line[0] != "#"]


def _cached(name: str, make: Callable[[Path, Path], None]) -> Path:
    recipe = Path(__file__).read_bytes() + " ".join(_build_libraries() + cache.PACKAGES).encode()
    return cache.made_once(f"arm64-{name}-{hashlib.sha256(recipe).hexdigest()[:12]}", make)


def _make_cross(scratch: Path, cross: Path) -> None:
    tools, sysroot, compiler = cross / "tools", cross / "sysroot", cross / f"bin/{TRIPLET}-gcc"

    tools.mkdir()
    for package in debian.Apt(scratch / "host").download_with_dependencies([f"gcc-{TRIPLET}"]):
        if TRIPLET in package.name or "-cross_" in package.name:
            debian.unpack(package, tools)

    cache.unpack_root(debian.Apt(scratch / "target", "arm64"),
                      _build_libraries() + TEST_LIBRARIES, sysroot)
    for link in list(sysroot.glob("usr/lib/*/*.so*")):
        if link.is_symlink() and link.readlink().is_absolute():
            target = sysroot / link.readlink().relative_to("/")
            link.unlink()
            link.symlink_to(os.path.relpath(target, link.parent))

    compiler.parent.mkdir()
    compiler.write_text(COMPILER)
    compiler.chmod(0o755)


def cross_tools() -> Path:
    """A folder with the compiler in bin/, and the libraries in sysroot/."""
    return _cached("cross", _make_cross)


def guest_root() -> Path:
    """A root with the libraries of cross_tools(), and pytest."""
    libraries = cross_tools() / "sysroot/usr/lib" / TRIPLET

    def make(scratch: Path, root: Path) -> None:
        cache.unpack_root(debian.Apt(scratch / "apt", "arm64"), cache.PACKAGES + TEST_PACKAGES,
                          root)
        subprocess.run(["cp", "-an", *libraries.glob("*.so.*"), root / "usr/lib" / TRIPLET],
                       check=True)
        (root / "usr/bin/redis-server").symlink_to("redis-check-rdb")
        for applet in ("awk", "sysctl", "tar"):
            if not (root / "usr/bin" / applet).exists():
                (root / "usr/bin" / applet).symlink_to("busybox")
        # The emulated CPU would take many seconds over this in each boot.
        subprocess.run(["/usr/bin/python3", "-m", "compileall", "-qq", "-s", root, "-p", "/",
                        *root.glob("usr/lib/python3*")], check=True)

    return _cached("root", make)


def guest_kernel(series: str) -> Path:
    """The image of a kernel series. It needs no module."""
    def make(scratch: Path, folder: Path) -> None:
        debian.unpack_kernel(scratch / "apt", series, "arm64", scratch / "all")
        (scratch / "all/vmlinuz").rename(folder / "vmlinuz")

    return _cached(f"linux-{series}", make) / "vmlinuz"


if __name__ == "__main__":
    print(cross_tools())
