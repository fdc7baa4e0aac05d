"""What takes the installed Node.js too long for tests/system."""

import pathlib
import shutil

import nodes
from nodes import TREE, works
from profiling import run
from runtimes import in_order


def test_a_copy_of_the_stack_has_every_caller(copying_daemon):
    nodes.check_tier(copying_daemon, ["node"], "optimised")
    nodes.check_inlining(copying_daemon, ["node"])


def test_a_perf_map_names_regular_expressions_and_webassembly(daemon, tmp_path):
    profile = daemon.record(*nodes.container(tmp_path), "node", *nodes.PERF_MAP_FLAGS,
                            *nodes.flags_for(["node"], "optimised"), TREE.name, "regexp,wasm", 150)
    assert profile.share(lambda line: in_order(line.frames, "regexp_matches (", "b(c|d)"),
                         nodes.in_mode("regexp")) > 0.5
    assert profile.share(lambda line: in_order(line.frames, "wasm (tree.js)", "wasm-function[0]"),
                         nodes.in_mode("wasm")) > 0.5


def test_an_unknown_layout_gives_one_warning_and_a_perf_map_still_works(daemon, tmp_path):
    program = shutil.which("node")
    linked = [word for word in run("ldd", program).stdout.split() if "/libnode" in word]
    original = pathlib.Path([*linked, program][0])
    changed = tmp_path / original.name
    changed.write_bytes(original.read_bytes().replace(b"v8dbg_TaggedSize\0", b"v8dbg_TaggedSizf\0"))
    changed.chmod(0o755)
    node = [*nodes.container(tmp_path), "env", "LD_LIBRARY_PATH=/tmp",
            program if linked else f"./{changed.name}"]

    profile = daemon.record(*node, TREE.name, "shares", 100)
    assert profile.result.stderr.count("warning") == 1
    assert in_order(profile.result.stderr.split(","), "Node.js that thprof cannot read",
                    "--perf-basic-prof")
    assert not profile.count(works)

    profile = daemon.record(*node, *nodes.PERF_MAP_FLAGS, *nodes.flags_for(["node"], "baseline"),
                            TREE.name, "calls", 200, rate=2999)
    assert profile.count(lambda line: in_order(line.frames, "_start", "main ", "calls_a ")) > 10
    assert profile.whole_share() > 0.98
