"""The builds of PHP that are not installed: conda-forge's, and Debian's, which are only unpacked.

As a program, this prints the folder of each version's headers.
"""

import pathlib
import sys

import pytest

sys.path[:0] = [str(pathlib.Path(__file__).resolve().parents[1] / name)
                for name in ("guest", "system")]

from harness import debian  # noqa: E402
from harness.cache import made_once  # noqa: E402
from phps import jit_options  # noqa: E402
from runtimes import CONDA  # noqa: E402

SUITES = {"8.2": "bookworm", "8.4": "trixie"}
HOST_VERSION = next((version for version in SUITES if SUITES[version] == debian.HOST_SUITE), None)


def unpacked(suite: str, *packages: str, dependencies_of: str = "") -> pathlib.Path:
    def unpack(scratch: pathlib.Path, root: pathlib.Path) -> None:
        apt = debian.Apt(scratch / "apt", suite=suite)
        needed = apt.download_with_dependencies([dependencies_of]) if dependencies_of else []
        for package in needed + apt.download(list(packages)):
            debian.unpack(package, root)

    return made_once("-".join([suite, *packages]), unpack)


def fpm() -> pathlib.Path:
    """That of the installed PHP, whose extensions it can load."""
    root = unpacked(debian.HOST_SUITE, f"php{HOST_VERSION}-fpm")
    return root / f"usr/sbin/php-fpm{HOST_VERSION}"


class Build:
    def __init__(self, version: str) -> None:
        self.version = version
        if version in SUITES:
            root = unpacked(SUITES[version], f"php{version}-dev",
                            dependencies_of=f"php{version}-cli")
            libraries = [root / parent / "x86_64-linux-gnu" for parent in ("usr/lib", "lib")]
            loader = next(file for each in libraries for file in each.glob("ld-linux*"))
            self.program = [loader, "--library-path", ":".join(map(str, libraries)),
                            root / f"usr/bin/php{version}"]
            self.headers, = root.glob("usr/include/php/2*")
        else:
            root = CONDA / f"php-{version}"
            if not (root / "complete").exists():
                pytest.skip(f"PHP {version} comes from conda-forge: put micromamba on PATH")
            self.program = [root / "bin/php"]
            self.headers = root / "include/php"
        self.opcache = next(root.glob("**/php/**/opcache.so"), None)

    def command(self, jit: str = "off") -> list:
        return [*self.program, "-n", *jit_options(jit, self.opcache)]


if __name__ == "__main__":
    print(*(Build(version).headers for version in sys.argv[1:]))
