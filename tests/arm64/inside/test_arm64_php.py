"""The checks of phps.py, at a rate that an emulated CPU can bear."""

import glob

import pytest

import phps


@pytest.mark.parametrize("jit", phps.JIT_MODES)
def test_php_has_its_frames_and_lines(daemon, jit):
    php, = glob.glob("/usr/bin/php8.*")
    # A pattern is [anonymous] until the daemon has read libpcre2, which is slow when emulated.
    daemon.record(php, "-n", phps.FEATURES, "patterns", 400, rate=199)
    profile = phps.record_calls(daemon, [php, "-n", *phps.jit_options(jit)], jit, ms=120, rate=199)
    phps.check_call_trees(profile)
    phps.check_whole(profile)
    phps.check_native_frames(profile)
    phps.check_lines(profile)
