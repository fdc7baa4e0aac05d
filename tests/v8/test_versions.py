"""Each build of Node.js in $NODES."""

import collections
import json
import os

import pytest

import nodes
from builds import node_command
from nodes import TREE, path

SHARES = {"shares_most": 0.6, "shares_some": 0.3, "shares_least": 0.1}


@pytest.fixture(scope="module", params=os.environ["NODES"].split())
def node(request, daemon):
    command = node_command(request.param)
    daemon.record(*command, TREE, "shares", 20)
    return command


@pytest.mark.parametrize("tier", nodes.TIERS)
def test_every_caller_is_there(daemon, node, tier):
    nodes.check_tier(daemon, node, tier)


def test_inlined_functions_have_frames(daemon, node):
    nodes.check_inlining(daemon, node)


def test_regular_expressions_and_webassembly_keep_their_callers(daemon, node):
    nodes.check_other_code(daemon, node)


def test_collections_give_no_wrong_name(daemon, node):
    nodes.check_collections(daemon, node)


@pytest.mark.parametrize("coverage", [False, True], ids=["plain", "coverage"])
def test_stack_has_each_kind_of_name(daemon, processes, node, coverage, tmp_path):
    nodes.check_names(daemon, processes,
                      ["env", *[f"NODE_V8_COVERAGE={tmp_path}"] * coverage, *node])


def cpu_prof_counts(file):
    """The samples in and under each function."""
    by_id = {node["id"]: node for node in json.loads(file.read_text())["nodes"]}
    counts = collections.Counter()

    def add_up(node):
        total = node.get("hitCount", 0) + sum(add_up(by_id[id]) for id in node.get("children", []))
        counts[node["callFrame"]["functionName"]] += total
        return total
    add_up(by_id[1])
    return counts


def test_shares_are_right_and_agree_with_cpu_prof(daemon, node, tmp_path):
    ours, theirs = collections.Counter(), collections.Counter()

    def total(counts):
        return sum(counts[name] for name in SHARES)
    while min(total(ours), total(theirs)) < 8000:
        profile = daemon.record(
            *node, *nodes.inlining_flags(node), "--cpu-prof", "--cpu-prof-interval=100",
            f"--cpu-prof-dir={tmp_path}", "--cpu-prof-name=profile", TREE, "shares", 1800,
            rate=4999)
        for name in SHARES:
            ours[name] += profile.count(lambda line: name in path(line))
        theirs += cpu_prof_counts(tmp_path / "profile")
        assert total(ours) and total(theirs)

    for name, share in SHARES.items():
        assert ours[name] / total(ours) == pytest.approx(share, abs=0.03)
        assert ours[name] / total(ours) == pytest.approx(theirs[name] / total(theirs), abs=0.03)
