"""The checks of nodes.py, at a rate that an emulated CPU can bear."""

import pytest

import nodes


def test_stack_has_each_kind_of_name(daemon, processes):
    nodes.check_names(daemon, processes, ["node"])


@pytest.mark.parametrize("tier", nodes.TIERS)
def test_every_caller_is_there(daemon, tier):
    nodes.check_tier(daemon, ["node"], tier, ms=3000, rate=199, least=0.98)


def test_inlined_functions_have_frames(daemon):
    nodes.check_inlining(daemon, ["node"], ms=15000, rate=99)
