"""V8's builtins, which have no unwind data and, as Debian ships them, no symbols."""

import shutil

import pytest

from profiling import run
from runtimes import PROGRAMS, in_order


@pytest.fixture(scope="module")
def stripped_node(tmp_path_factory):
    """Where node is only a launcher, its library is stripped already."""
    path = tmp_path_factory.mktemp("node") / "node"
    run("strip", "-o", path, shutil.which("node"))
    return path


def record(daemon, node, *flags):
    """With a /tmp of its own, for the perf map."""
    return daemon.record(
        "unshare", "-m", "sh", "-c", 'cd "$0" && mount -t tmpfs none /tmp && exec ./node "$@"',
        node.parent, "--perf-basic-prof", "--interpreted-frames-native-stack", *flags, "-",
        input=(PROGRAMS / "calls.js").read_bytes())


def test_stacks_are_whole_through_builtins_without_symbols(daemon, stripped_node):
    profile = record(daemon, stripped_node)

    def is_spinning(line):
        return in_order(line.frames, "RunInContext", "_[j]")

    assert profile.count(is_spinning) > 100
    assert profile.share(lambda line: line.frames[0] != "[truncated]" and in_order(
        line.frames, "node::Start", "RunInContext", "v8::Script::Run"), is_spinning) > 0.95


def test_a_bytecode_handler_has_no_frame_and_keeps_its_caller(daemon, stripped_node):
    """The frame pointer alone would give the time of spin() to calledBack()."""
    profile = record(daemon, stripped_node, "--no-opt", "--no-sparkplug")

    def is_called_back(line):
        return in_order(line.frames, "calledBack")

    assert profile.count(is_called_back) > 100
    assert profile.share(lambda line: in_order(line.frames, "node::Start", "calledBack", "spin"),
                         is_called_back) > 0.9
