"""What each build of Node.js must pass. A `node` is the words that start it."""

import functools
import json
import os
import re
import shutil

from profiling import run, wait_until
from runtimes import PROGRAMS, in_order

TREE = PROGRAMS / "v8" / "tree.js"
TIERS = {"interpreted": ["--no-opt", "--no-sparkplug", "--max-optimized-bytecode-size=0"],
         "baseline": ["--no-opt", "--always-sparkplug", "--max-optimized-bytecode-size=0"],
         "optimised": []}
PERF_MAP_FLAGS = ["--perf-basic-prof", "--interpreted-frames-native-stack",
                  "--no-logfile-per-isolate", "--logfile=/dev/null"]
FLAWS = {"[truncated]", "[unknown]", "[anonymous]"}
SPINNING = {"shares_most", "shares_some", "shares_least", "native_back", "addon_back"}

NAMES = ["main (tree.js)", "names (tree.js)", "Order (tree.js)", "get total (tree.js)",
         "run (tree.js)", "shop.orders.inferred (tree.js)", "forEach", "(anonymous) (tree.js)",
         "crowded (joined.js)", "sliced (tree.js)", "evaluated (sliced.js)", "größe_𝒳 (tree.js)",
         "readSync (node:fs)"]


def container(folder):
    """Its /tmp, where perf maps go, is a folder with a copy of the workload."""
    shutil.copy(TREE, folder)
    return ["unshare", "-pfm", "--mount-proc", "--kill-child", "sh", "-c",
            'mount --bind "$0" /tmp && cd /tmp && exec "$@"', folder]


@functools.cache
def major_version(*node):
    return int(run(*node, "-p", "parseInt(process.versions.node)").stdout)


def flags_for(node, tier):
    """Nothing is inlined, so that each call has a frame."""
    maglev = "--no-maglev-inlining" if tier == "optimised" else "--no-maglev"
    return ["--no-turbo-inlining", *TIERS[tier], *[maglev] * (major_version(*node) >= 22)]


def inlining_flags(node):
    """TurboFan alone: V8 itself misses some of what Maglev inlines."""
    return ["--no-maglev"] * (major_version(*node) >= 22)


def path(line):
    """The workload's functions in a stack, from main() on."""
    names = [match[1] for frame in line.frames
             if (match := re.fullmatch(r"(\w+) \((tree|\w+_made)\.js\)", frame))]
    return names[names.index("main"):] if "main" in names else names


def in_mode(mode):
    return lambda line: any(name.split("_")[0] == mode for name in path(line))


def may_call(caller, callee):
    if callee == "spin":
        return caller in SPINNING
    return caller == (callee.rpartition("_")[0] or "main")


def follows_the_source(line):
    names = path(line)
    return names[:1] == ["main"] and all(map(may_call, names, names[1:]))


def is_whole(line):
    return not FLAWS & set(line.frames)


def works(line):
    return bool(path(line))


def check_call_trees(profile, least):
    """Of a recording of the modes calls and native."""
    assert profile.count(in_mode("calls")) > 200
    assert profile.share(lambda line: is_whole(line) and follows_the_source(line),
                         lambda line: works(line) or line.frames[:1] == ["[truncated]"]) > least
    assert {"calls_a_leaf", "calls_each", "calls_yields"} <= {
        name for line in profile.lines for name in path(line)}
    assert profile.with_interpreter().share(lambda line: in_order(
        line.frames, "_start", "node::Start", "native (tree.js)", "runInThisContext (node:vm)",
        "v8::Script::Run", "(anonymous) (inner.js)", "native_back (tree.js)"),
        lambda line: "native_back" in path(line)) > least


def check_tier(daemon, node, tier, *flags, script=TREE, ms=200, rate=2999, least=0.99):
    profile = daemon.record(*node, *flags_for(node, tier), *flags, script, "calls,native", ms,
                            rate=rate)
    check_call_trees(profile, least)
    assert "warning" not in profile.result.stderr
    return profile


def check_inlining(daemon, node, ms=300, rate=2999):
    """Unless they are told apart, the callers of spin() have its time or are missing."""
    profile = daemon.record(*node, *inlining_flags(node), "--trace-turbo-inlining",
                            "--allow-natives-syntax", TREE, "shares", ms, rate=rate)
    assert re.search(r"Inlining .*\bspin\b.* into .*\bshares", profile.result.stdout)

    def is_in_main(line):
        return path(line)[:2] == ["main", "shares"]
    assert profile.share(lambda line: is_whole(line) and follows_the_source(line),
                         is_in_main) > 0.98
    assert profile.share(lambda line: "spin" in path(line), is_in_main) > 0.8


def check_other_code(daemon, node):
    profile = daemon.record(*node, *flags_for(node, "optimised"), TREE, "regexp,wasm", 150,
                            rate=2999)
    for label, caller in ("[regexp]_[j]", "regexp_matches"), ("[wasm]_[j]", "wasm"):
        def is_labelled(line):
            return label in line.frames and works(line)
        assert profile.share(is_labelled, in_mode(caller.split("_")[0])) > 0.5
        assert profile.share(lambda line: is_whole(line) and follows_the_source(line) and
                             path(line)[-1] == caller, is_labelled) > 0.98


def check_collections(daemon, node):
    """Functions move, and new ones take the places of the dead."""
    profile = daemon.record(*node, *flags_for(node, "optimised"), "--stress-compaction",
                            "--expose-gc", TREE, "garbage", 600, rate=2999).with_interpreter()

    def is_collecting(line):
        return works(line) and in_order(line.frames, "Heap::CollectGarbage")
    made = [line for line in profile.lines if "".join(path(line)).endswith("_made")]
    assert len({path(line)[-1] for line in made}) == 2
    for line in filter(is_whole, made):
        assert follows_the_source(line) and "{0} ({0}.js)".format(path(line)[-1]) in line.frames
    assert profile.count(is_collecting) > 100
    assert profile.share(lambda line: is_whole(line) and follows_the_source(line),
                         is_collecting) > 0.98


def has_all_names(frames):
    start = frames.index(NAMES[0]) if NAMES[0] in frames else 0
    return frames[start:start + len(NAMES)] == NAMES and not FLAWS & set(frames)


def main_stack(ctl, pid):
    """Once the thread has blocked."""
    def blocked():
        groups = json.loads(ctl("stack", "--json", "--pid", pid).stdout)
        return next((group for group in groups if group["state"] == "blocked" and
                     any(thread["tid"] == pid for thread in group["threads"])), None)
    return wait_until(blocked, "the main thread is blocked")


def check_names(daemon, processes, node, *flags):
    process = processes.start_ready(*node, *flags, TREE, "names")
    frames = [frame["function"] + (f" ({os.path.basename(frame['file'])})" if frame["file"] else "")
              for frame in reversed(main_stack(daemon.ctl, process.pid)["frames"])]
    assert has_all_names(frames), frames
