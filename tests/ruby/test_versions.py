"""The checks of rubies.py on each build in RUBIES, with each of its compilers, and beside rbspy."""

import os

import pytest

from ruby_builds import COMPILERS, command, from_conda

import rubies
from profiling import run, wait_until

VERSIONS = os.environ.get("RUBIES", "").split() or list(COMPILERS)
MODES = [(version, *flags) for version in VERSIONS
         for flags in [(), *((flag,) for flag in COMPILERS[version])]]
RBSPY_SAMPLES = 1500


@pytest.fixture(scope="module")
def extension(tmp_path_factory):
    return rubies.build_extension(tmp_path_factory.mktemp("ruby"))


def check_calls(profile):
    rubies.check_call_trees(profile)
    rubies.check_whole(profile)
    rubies.check_native_frames(profile)
    rubies.check_reused_addresses(profile)
    rubies.check_lines(profile)


@pytest.mark.parametrize("mode", MODES, ids="".join)
def test_call_trees(daemon, extension, mode):
    check_calls(rubies.record_calls(daemon, [*command(mode[0]), *mode[1:]], extension))


@pytest.mark.parametrize("version", [version for version in VERSIONS if COMPILERS[version]])
def test_a_copy_of_the_stack_is_walked_through_yjit(copying_daemon, extension, version):
    check_calls(rubies.record_calls(copying_daemon, [*command(version), "--yjit"], extension))


@pytest.mark.parametrize("version", VERSIONS)
def test_waits(daemon, processes, version):
    rubies.check_waits(daemon, processes, [*command(version), *COMPILERS[version][:1]])


@pytest.mark.parametrize("version", VERSIONS)
def test_why(daemon, processes, version):
    rubies.check_why(daemon, processes, command(version))


@pytest.mark.parametrize("version", VERSIONS)
def test_threads_that_are_short_of_the_gvl(daemon, processes, version):
    rubies.check_starved(daemon, processes, command(version))


def test_shares_agree_with_the_truth_and_with_rbspy(daemon, processes, tmp_path):
    """rbspy must know the very release. It samples a preempted thread too, so it may need long."""
    process = processes.start_ready(*rubies.DEBIAN_RUBY, rubies.SCRIPTS / "shares.rb")
    ours, stacks = rubies.record_shares(daemon, process), []

    def rbspy_agrees():
        run(from_conda("rbspy", "rbspy"), "record", "--pid", process.pid, "--rate", 997,
            "--duration", 2, "--silent", "--format", "collapsed", "--file", tmp_path / "folded",
            "--raw-file", tmp_path / "raw")
        stacks.extend((line, int(line.split()[-1]))
                      for line in (tmp_path / "folded").read_text().splitlines())
        return (sum(count for _, count in stacks) >= RBSPY_SAMPLES and
                ours == pytest.approx(rubies.shares_of(stacks), abs=0.03))

    assert ours == pytest.approx(rubies.SHARES, abs=0.03)
    wait_until(rbspy_agrees, "rbspy's shares are within 3 points")
