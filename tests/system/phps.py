"""Runs PHP's workload, and checks its profile, for the tests of all versions and machines."""

import collections
import json
import re

import pytest

from profiling import wait_until
from runtimes import PROGRAMS, in_order

FEATURES = PROGRAMS / "php/features.php"
SOURCE = FEATURES.read_text().splitlines()
JIT_MODES = ["off", "tracing", "function"]

# What each scene calls on its way to spin().
CALL_TREES = {
    "method": ["Orders::run"],
    "in_trait": ["Orders::audit"],
    "closure": ["Orders::closure", "Orders::{closure}"],
    "free_closure": ["{closure}"],
    "magic_call": ["Orders::__call"],
    "magic_get": ["Orders::__get"],
    "destructor": ["Temporary::__destruct"],
    "anonymous": ["class@anonymous::work"],
    "generator": ["leaf"],
    "delegation": ["outer", "middle", "leaf"],
    "included": ["{main} (included.php)"],
    "evaluated": ["{main} (features.php : eval()'d code)"],
    "callback": ["usort", "compare"],
    "deep": ["recurse"] * 201,
    "fiber": ["Fiber::start", "in_fiber"],
}


def jit_options(mode, extension="opcache"):
    """For a PHP without an ini file. Where opcache is built in, `extension` is None."""
    if mode == "off":
        return []
    return [*[f"-dzend_extension={extension}"] * bool(extension), "-dopcache.enable_cli=1",
            f"-dopcache.jit={mode}", "-dopcache.jit_buffer_size=8M",
            "-dopcache.file_update_protection=0"]


def short(frames):
    """Without the workload's namespace and file."""
    return [frame.removeprefix("Shop\\").replace(" (features.php)", "") for frame in frames]


def has(function):
    return lambda line: function in short(line.frames)


def line_of(mark):
    number, = (i + 1 for i, text in enumerate(SOURCE) if text.endswith(f"// line: {mark}"))
    return number


def make_known(daemon, *php, rate=999):
    """Until the daemon has read an interpreter, its samples have only native frames."""
    wait_until(lambda: daemon.record(*php, FEATURES, "methods", 50, rate=rate).count(
        has("Orders::run")), "PHP is known")


def record_calls(daemon, php, jit, ms=25, rate=999):
    make_known(daemon, *php, rate=rate)
    profile = daemon.record(*php, FEATURES, "calls", ms, rate=rate)
    assert profile.result.stdout == ("interpreted\n" if jit == "off" else "compiled\n")
    profile.is_compiled = jit != "off"
    return profile


def paths(profile, scene, last="spin"):
    """The distinct PHP frames from the top level down to a function, in the samples of a scene."""
    found = set()
    for frames in (short(line.frames) for line in profile.lines):
        if scene in frames and last in frames:
            found.add(tuple(frames[frames.index("{main}"):frames.index(last) + 1]))
    return found


def check_call_trees(profile, has_fibers=True):
    for scene, calls in CALL_TREES.items():
        if has_fibers or scene != "fiber":
            assert paths(profile, scene) == {("{main}", "calls", "repeat", scene, *calls, "spin")}
    assert paths(profile, "internal_callback", "md5") == {
        ("{main}", "calls", "repeat", "internal_callback", "array_map", "md5")}


def check_whole(profile):
    def is_whole(line):
        return not {"[truncated]", "[anonymous]", "[unknown]"} & set(line.frames)

    def is_shallow(line):
        return has("calls")(line) and not has("too_deep_in_c")(line)

    assert profile.share(is_whole, is_shallow) > 0.97
    assert profile.share(is_whole, has("pattern")) > 0.9
    too_deep = [line for line in profile.lines if short(line.frames).count("recurse") > 201]
    assert too_deep and all(line.frames[0] == "[truncated]" or has("too_deep")(line)
                            for line in too_deep)
    assert max(short(line.frames).count("recurse") for line in too_deep) >= 1000
    assert paths(profile, "too_deep_in_c") == {
        ("{main}", "calls", "repeat", "too_deep_in_c", *["reenter", "array_map"] * 200, "reenter",
         "spin")}


def check_native_frames(profile):
    """Each call from C into PHP has its own execute_ex(), and a pattern's code has its callers."""
    shown = profile.with_interpreter()
    assert shown.share(
        lambda line: in_order(line.frames, "execute_ex", "{main}", "usort", "zend_call_function",
                              "execute_ex", "compare", "spin"),
        lambda line: has("compare")(line) and has("spin")(line)) > 0.8
    assert shown.count(lambda line: in_order(line.frames, "array_map", "zend_call_function", "md5"))
    assert shown.count(lambda line: in_order(line.frames, "_start", "execute_ex", "pattern",
                                             "pcre2_jit_match", "[generated code]"))
    assert not profile.count(lambda line: has("calls")(line) and "execute_ex" in line.frames)


def check_lines(profile):
    text = profile.export("--folded", "--lines")

    def lines_of(function, followed_by=""):
        return set(map(int, re.findall(
            rf"\\{function} \(features.php:(\d+)\){re.escape(followed_by)}", text)))

    assert lines_of("Orders::run", ";Shop\\spin") == {line_of("run")}
    assert lines_of("repeat", ";Shop\\method") == {line_of("repeat")}
    assert set(re.findall(r"code:(\d)\);Shop\\(odd|even) ", text)) == {("1", "odd"), ("2", "even")}
    in_loop = [int(count) for count in re.findall(
        rf"after_call \(features.php:{line_of('loop')}\)\S* (\d+)$", text, re.M)]
    # The frame itself has the line before the loop all the while.
    before = [int(count) for count in re.findall(
        rf"after_call \(features.php:{line_of('before_loop')}\) (\d+)$", text, re.M)]
    assert sum(before) <= 0.2 * profile.count(has("after_call"))
    assert profile.is_compiled or sum(in_loop) > 0.7 * profile.count(has("after_call"))


def check_shares(daemon, php, *sources):
    """Excimer's timer fires only at the kernel's ticks, so a busy machine may need several runs."""
    sums = collections.defaultdict(collections.Counter)

    def shares(source):
        return {name: count / sums[source].total() for name, count in sums[source].items()}

    def agree():
        profile = daemon.record(*php, FEATURES, "shares", 10)
        for source, counts in json.loads(profile.result.stdout.splitlines()[0]).items():
            sums[source].update(counts)
        sums["ours"].update({name: profile.count(has(name)) for name in sums["planted"]})
        return all(shares("ours") == pytest.approx(shares(source), abs=0.03) for source in sources)

    wait_until(agree, "the shares are within 3 points")
