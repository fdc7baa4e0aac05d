"""The checks of rubies.py, at a rate that an emulated CPU can bear."""

import rubies


def test_every_caller_is_there(daemon):
    profile = rubies.record_calls(daemon, rubies.DEBIAN_RUBY, seconds=0.3, rate=199)
    rubies.check_call_trees(profile)
    rubies.check_whole(profile)
    rubies.check_reused_addresses(profile)
    rubies.check_lines(profile)


def test_each_wait_has_its_reason(daemon, processes):
    rubies.check_waits(daemon, processes, rubies.DEBIAN_RUBY, seconds=5)
