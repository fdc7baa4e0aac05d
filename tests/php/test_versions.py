"""Each version in $PHPS, with each mode of the JIT."""

import os

import pytest

import phps
from builds import Build
from profiling import ROOT, run
from runtimes import in_order


@pytest.fixture(scope="module", params=os.environ.get("PHPS", "8.0 8.5").split())
def build(request):
    return Build(request.param)


@pytest.fixture(scope="module", params=phps.JIT_MODES)
def calls(request, daemon, build):
    return phps.record_calls(daemon, build.command(request.param), request.param)


def test_functions_stand_in_call_order(calls, build):
    phps.check_call_trees(calls, has_fibers=build.version != "8.0")


def test_stacks_are_whole_or_marked(calls):
    phps.check_whole(calls)


def test_native_frames_stand_between(calls):
    phps.check_native_frames(calls)


def test_lines_are_right_or_absent(calls):
    phps.check_lines(calls)


def test_an_internal_function_is_named_even_without_a_frame(daemon, build):
    phps.make_known(daemon, *build.command())
    profile = daemon.record(*build.command(), phps.FEATURES, "patterns", 200)
    assert profile.share(lambda line: in_order(line.frames, "pattern (", "preg_match"),
                         phps.has("pattern")) > 0.7
    assert f"pattern (features.php:{phps.line_of('pattern')});preg_match" in profile.export(
        "--folded", "--lines")


def test_shares_agree_with_the_truth(daemon, build):
    phps.check_shares(daemon, build.command("tracing"), "planted")


def test_the_layout_is_that_of_the_headers(build):
    entry = run(ROOT / "tests/tools/php/layouts.sh", build.headers).stdout.partition("= {\n")[2]
    assert entry.removesuffix("};\n") in (ROOT / "daemon/runtimes/php/layouts.h").read_text()
    assert ".api" in entry
