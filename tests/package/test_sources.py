"""From a clone and from the tarball to installed programs that need neither."""

import contextlib
import re
import subprocess
import tarfile

import pytest

from building import BUILD, CHECKOUT, field, programs_in, run

PIPELINE = BUILD / "tests/workloads/pipeline"
WHOLE_STACK = r"^pipeline \(\d+\);parser-2 \(\d+\);.*;parser_main;parse_record;unescape_string \d+$"


@contextlib.contextmanager
def gone(sources):
    """As good as deleted, and back for the other tests afterwards."""
    elsewhere = sources.rename(sources.with_name("elsewhere"))
    try:
        yield
    finally:
        elsewhere.rename(sources)


@pytest.mark.parametrize("origin", ["clone", "release"])
def test_the_installed_programs_profile_without_their_sources(origin, request, tmp_path):
    sources = request.getfixturevalue(origin).sources
    run("make", cwd=sources)
    # With DESTDIR, make leaves this machine's systemd alone.
    run("make", "install", f"PREFIX={tmp_path}/prefix", "DESTDIR=/", cwd=sources)

    thprofctl = tmp_path / "prefix/bin/thprofctl"
    with gone(sources):
        # An empty /run has no socket, so the daemon is a private one. None is in the PATH.
        daemons = run("unshare", "--mount", "sh", "-ec", 'mount -t tmpfs none /run; "$@"', "-",
                      thprofctl, "record", "--per-thread", "--", "sh", "-c",
                      '"$0"; readlink /proc/[0-9]*/exe; true', PIPELINE, cwd=tmp_path)
        folded = run(thprofctl, "export", "--folded", cwd=tmp_path)

    assert f"{tmp_path}/prefix/sbin/thprofd" in daemons.splitlines()
    assert re.search(WHOLE_STACK, folded, re.M), folded


def test_the_tarball_holds_what_git_tracks(release):
    with tarfile.open(release.tarball) as archive:
        members = archive.getmembers()
    tracked = run("git", "ls-files", cwd=CHECKOUT).splitlines()
    assert {member.name for member in members} == {
        f"{release.sources.name}/{name}" for name in [*tracked, "MANIFEST"]}
    assert {(member.uid, member.gid, member.mode) for member in members} == {
        (0, 0, 0o644), (0, 0, 0o755)}


def test_the_tarball_makes_itself_again_after_a_build(release, tmp_path):
    run("make", "dist", f"BUILD={tmp_path}", cwd=release.sources)
    assert (tmp_path / release.tarball.name).read_bytes() == release.tarball.read_bytes()


def test_make_dist_says_when_it_cannot_tell_the_sources(release, tmp_path):
    run("tar", "-xf", release.tarball, "--strip-components=1", "--exclude=MANIFEST", cwd=tmp_path)
    result = subprocess.run(["make", "dist", "BUILD=build"], cwd=tmp_path, capture_output=True,
                            text=True)
    assert result.returncode != 0 and "no git checkout" in result.stderr
    assert not list(tmp_path.glob("build/*"))


def test_everything_has_the_same_version(release, unpacked_package):
    version = run("dpkg-parsechangelog", "--show-field", "Version", cwd=CHECKOUT).strip()
    assert release.tarball.name == f"thprof-{version}.tar.gz"
    assert field(release.package, "Version") == version
    for program in programs_in(unpacked_package):
        assert run(program, "--version") == f"{program.name} {version}\n"
