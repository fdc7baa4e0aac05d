"""The installed Node.js, with no flag and no symbols. tests/v8 has the other versions."""

import os
import pathlib
import shutil

import pytest

import nodes
from nodes import TREE, follows_the_source, has_all_names, is_whole, path, works
from profiling import C_FLAGS, THREAD_START, run, wait_until
from runtimes import in_order
from stored import KEEPING, history


@pytest.fixture(scope="module")
def node(tmp_path_factory, daemon):
    """Where node is only a launcher, its library is stripped already."""
    program = tmp_path_factory.mktemp("node") / "node"
    run("strip", "-o", program, shutil.which("node"))
    daemon.record(program, TREE, "shares", 20)
    return [program]


@pytest.mark.parametrize("tier", ["interpreted", "optimised"])
def test_every_caller_is_there(daemon, node, tier):
    nodes.check_tier(daemon, node, tier)


def test_with_a_perf_map_a_function_shows_once(daemon, node):
    profile = nodes.check_tier(daemon, [*nodes.container(node[0].parent), "./node"], "baseline",
                               *nodes.PERF_MAP_FLAGS, script=TREE.name)
    assert profile.share(lambda line: in_order(line.frames, "tree.js:"), works) < 0.01


def test_inlined_functions_have_frames(daemon, node):
    nodes.check_inlining(daemon, node)


def test_regular_expressions_and_webassembly_keep_their_callers(daemon, node):
    nodes.check_other_code(daemon, node)


def test_collections_give_no_wrong_name(daemon, node):
    nodes.check_collections(daemon, node)


def test_an_addon_stands_between_its_caller_and_its_callback(daemon, node, tmp_path):
    addon = tmp_path / "addon.node"
    run("gcc", *C_FLAGS, "-shared", "-fPIC", TREE.with_name("addon.c"), "-o", addon)
    profile = daemon.record(*node, *nodes.flags_for(node, "optimised"), TREE, "addon", 100,
                            env={**os.environ, "ADDON": addon})
    assert profile.share(lambda line: is_whole(line) and in_order(
        line.frames, "_start", "main (tree.js)", "addon (tree.js)", "call_back",
        "addon_back (tree.js)"), lambda line: "call_back" in line.frames) > 0.95


def test_a_worker_has_its_own_frames(daemon, node):
    profile = daemon.record(*node, *nodes.flags_for(node, "optimised"), TREE, "worker", 150)
    assert profile.share(
        lambda line: line.tid != line.pid and line.frames[0] == THREAD_START and
        follows_the_source(line), lambda line: "spin" in path(line)) > 0.98


def test_a_stack_that_is_too_deep_says_so(daemon, node):
    profile = daemon.record(*node, *nodes.flags_for(node, "optimised"), TREE, "deep", 50)
    assert profile.share(lambda line: line.frames[0] == "[truncated]" and
                         path(line).count("deep") > 490, lambda line: "spin" in path(line)) == 1


def test_a_module_has_its_path_and_a_resumed_function_no_false_caller(daemon, node, tmp_path):
    module = tmp_path / "my orders.mjs"
    module.write_text("""function run() { while (process.cpuUsage().user < 2e5); }
        setImmediate(async function later() { await 0; [1].map(() => run()); });""")
    profile = daemon.record(*node, "--no-turbo-inlining", module)
    assert profile.share(
        lambda line: "(anonymous)" not in line.frames and
        "later (my orders.mjs);map;(anonymous) (my orders.mjs);run " in ";".join(line.frames),
        lambda line: "run (my orders.mjs)" in line.frames) > 0.95
    assert f'"{module}"' in profile.export("--json")


def test_waits_have_their_frames_in_a_recording_and_in_the_history(start_daemon, processes, node):
    daemon = start_daemon(*KEEPING)
    container = processes.start_ready(*nodes.container(node[0].parent), "./node", TREE.name,
                                      "names")
    pid = int(pathlib.Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text())

    def waits(profile):
        return profile.count(lambda line: has_all_names(line.frames) and "[blocked]" in line.frames)
    nodes.main_stack(daemon.ctl, pid)
    assert waits(daemon.start_recording("--wall", "--pid", pid, duration=0.1).finish())
    wait_until(lambda: waits(history(daemon, "--wall", "--pid", pid)), "the history has the wait")
