"""The tier's two builds: gcc's of the tarball, for the package, and clang's of a clone."""

import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

pytest.register_assert_rewrite("building")

from building import CHECKOUT, run  # noqa: E402


class Release(NamedTuple):
    tarball: Path
    sources: Path  # the tarball, unpacked and built
    package: Path


class Clone(NamedTuple):
    sources: Path
    flags: dict[str, str]
    commands: list[str]  # those that its build ran

    def make(self, *arguments) -> str:
        return run("make", *arguments, cwd=self.sources, **self.flags)


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    build = tmp_path_factory.mktemp("release")
    # Debug information and the last optimizations would only cost time here.
    run("make", "deb", f"BUILD={build}", cwd=CHECKOUT, DEB_CFLAGS_APPEND="-g0 -O1",
        DEB_BUILD_OPTIONS="noautodbgsym")
    (tarball,), (package,) = build.glob("*.tar.gz"), build.glob("thprof_*.deb")
    yield Release(tarball, build / "deb" / tarball.name.removesuffix(".tar.gz"), package)
    shutil.rmtree(build)


@pytest.fixture(scope="session")
def unpacked_package(release):
    root = release.package.parent / "unpacked"
    run("dpkg-deb", "--extract", release.package, root)
    return root


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """The last commit, built with many jobs. Each flag leaves a mark that a test can find."""
    sources = tmp_path_factory.mktemp("clone") / "a user's clone"
    run("git", "clone", "--quiet", CHECKOUT.as_uri(), sources)
    flags = {"CC": "clang", "CFLAGS": "-O0 -frecord-command-line", "CPPFLAGS": "-DFROM_CPPFLAGS",
             "LDFLAGS": "-Wl,--build-id=0x0123456789abcdef"}
    built = Clone(sources, flags, [])
    built.commands.extend(built.make("-j16", "V=1").replace("\\\n", "").splitlines())
    yield built
    shutil.rmtree(sources)
