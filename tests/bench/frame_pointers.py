"""Builds of the loads' programs that keep frame pointers, for the peers that need them."""

import pathlib
import re
import tempfile

from profiling import C_FLAGS, SOURCES, run
from runtimes import CACHE

KEEP = "-fno-omit-frame-pointer"


def redis() -> pathlib.Path:
    """From the source of Debian's package, built once."""
    program = CACHE / "thprof" / "redis-server-with-frame-pointers"
    if program.exists():
        return program
    with tempfile.TemporaryDirectory() as folder:
        listed = run("apt-get", "download", "--print-uris", "redis-tools", cwd=folder).stdout
        pool, version = re.match(r"'(.*)/redis-tools_([\d.]+)-", listed).groups()
        run("/usr/lib/apt/apt-helper", "download-file", f"{pool}/redis_{version}.orig.tar.gz",
            f"{folder}/source.tar.gz")
        run("tar", "-xf", "source.tar.gz", "--strip-components=1", cwd=folder)
        run("make", "-j4", "MALLOC=libc", f"CFLAGS={KEEP}", "redis-server", cwd=f"{folder}/src",
            timeout=1800)
        run("install", "-D", f"{folder}/src/redis-server", program)
    return program


def build(load: str, folder: pathlib.Path) -> pathlib.Path | None:
    """The program for one of the loads, or None if there is no such build."""
    if load == "redis":
        return redis()
    name = {"deep stacks": "deep", "10,000 threads": "crowd"}.get(load)
    if name:
        run("gcc", *C_FLAGS, KEEP, SOURCES / f"{name}.c", "-o", folder / name)
    return name and folder / name
