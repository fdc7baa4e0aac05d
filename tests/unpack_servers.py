"""Unpacks PostgreSQL and memcached into the cache, and prints the folder.

To install their packages would start services.
"""

import hashlib
import shutil
from pathlib import Path

from tests.guest.harness import debian
from tests.guest.harness.cache import made_once


def unpack(scratch: Path, root: Path) -> None:
    apt = debian.Apt(scratch / "apt")
    server, = (name for name in apt.dependencies("postgresql")
               if name.removeprefix("postgresql-").isdigit())
    for package in apt.download([server, server.replace("-", "-client-"), "memcached"]):
        debian.unpack(package, root)
    # For its JIT compiler, and half of its size.
    for bitcode in root.glob("usr/lib/postgresql/*/lib/bitcode"):
        shutil.rmtree(bitcode)


if __name__ == "__main__":
    recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    print(made_once(f"servers-{debian.HOST_SUITE}-{recipe}", unpack))
