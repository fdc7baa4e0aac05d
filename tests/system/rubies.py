"""What must hold of any Ruby. Each check takes the command that starts it, or a recording."""

import collections
import re

from profiling import run, wait_until
from runtimes import PROGRAMS, in_order

SCRIPTS = PROGRAMS / "ruby"
DEBIAN_RUBY = ["ruby", "--disable-gems"]
THREAD = "packs the orders ✓ of today"
MAIN = "<main>;Object#main;"

# The functions of orders.rb above each call of spin().
PATHS = {MAIN + path for path in [
    "Shop::Orders#run;block in Shop::Orders#run;block (2 levels) in Shop::Orders#run",
    "Shop::Orders.build", "Shop::Pricing#price", "Shop::Pricing.table", "Shop::Orders#<<",
    "Shop::Orders#größe", "Shop::Orders#matches", "block in <class:Orders>",
    "Shop::Orders#recover;rescue in Shop::Orders#recover", "Shop::Orders#evaluate",
    ";".join(["Shop::Orders#recurse"] * 61), "Shop::NamedLate#work", "nameless",
    "Object#reuse;block in Object#reuse;Object#even",
    "Object#reuse;block in Object#reuse;Object#odd", "block in Object#main"]} | {
    MAIN[:-1],  # through long.rb
    "block in Shop::Orders#produce",  # a fiber
    "block in Object#main"}  # a thread
THROUGH_C = MAIN + "Shop::Orders#through_c;block in Shop::Orders#through_c"


def build_extension(folder):
    path = folder / "extension.so"
    run("gcc", "-O2", "-shared", "-fPIC", "-fno-optimize-sibling-calls", SCRIPTS / "extension.c",
        "-o", path)
    return path


def own(line):
    return [frame.removesuffix(" (orders.rb)") for frame in line.frames
            if frame.endswith(" (orders.rb)")]


def has(frame):
    return lambda line: frame in line.frames


is_spinning = has("Object#spin (orders.rb)")
is_bottomless = has("Shop::Orders#bottomless (orders.rb)")


def is_whole(line):
    return not {"[truncated]", "[unknown]", "[anonymous]"} & set(line.frames)


def record_calls(daemon, ruby, extension=None, seconds=0.03, rate=1999):
    """The first run has the daemon read the files."""
    command = [*ruby, *(["-r", extension] if extension else []), SCRIPTS / "orders.rb"]
    daemon.record(*ruby, "-e", "i = 0; i += 1 while i < 5_000_000", rate=rate)
    return daemon.record(*command, seconds, rate=rate)


def paths(profile):
    return {";".join(own(line)[:own(line).index("Object#spin")]) for line in profile.lines
            if is_spinning(line) and not is_bottomless(line) and "[unknown]" not in line.frames}


def check_call_trees(profile):
    assert paths(profile) - {THROUGH_C} == PATHS
    assert {line.thread for line in profile.lines
            if own(line)[:2] == ["block in Object#main", "Object#spin"]} == {THREAD}


def check_whole(profile):
    assert profile.share(is_whole,
                         lambda line: is_spinning(line) and not is_bottomless(line)) > 0.98
    assert {line.frames[0] for line in profile.lines
            if is_bottomless(line) and is_spinning(line)} == {"[truncated]"}


def check_native_frames(profile):
    for last, order in [
            ("block in Shop::Orders#through_c (orders.rb)",
             ["Orders#through_c", "Extension.sort", "extension_sort", "qsort", "compare_in_ruby",
              "block in", "Object#spin"]),
            ("extension_burn",
             ["Orders#from_c_to_c", "Extension.relay", "extension_relay", "Extension.burn",
              "extension_burn"])]:
        assert profile.share(lambda line: in_order(line.frames, *order), has(last)) > 0.9, order


def check_reused_addresses(profile):
    seen = {(int(match[1]), int(match[2]), match[3]) for line in profile.lines if (
        match := re.search(r"Made(\d+)#run .*block in Made(\d+)#run \(made.rb\);Object#(even|odd)",
                           ";".join(line.frames)))}
    assert len(seen) > 12
    assert all(one == other and name == ("even", "odd")[one % 2] for one, other, name in seen)


def check_lines(profile):
    folded = profile.export("--folded", "--lines")
    source = (SCRIPTS / "orders.rb").read_text().splitlines()
    pairs = set(re.findall(r"Object#main \(orders.rb:(\d+)\);Shop::\w+[#.](\S+) ", folded))
    assert len(pairs) > 10
    assert all(callee in source[int(line) - 1] for line, callee in pairs)
    assert set(re.findall(r"long.rb:(\d+)\);Object#spin", folded)) == {"3", "30", "390"}


# By the name of a thread of waits.rb: its reason, and who holds its lock.
WAITS = {"mutex": ("lock", "holds the mutex, for long"), "monitor": ("lock", "in monitor"),
         "queue": ("condition", None), "condition": ("condition", None),
         "join": ("condition", None), "sleep": ("sleep", None),
         "holds the mutex, for long": ("sleep", None)}


def check_waits(daemon, processes, ruby, seconds=1):
    process = processes.start_ready(*ruby, SCRIPTS / "waits.rb")
    profile = daemon.start_recording("--wall", "--pid", process.pid, rate=199,
                                     duration=seconds).finish()

    def snapshot():
        """While the GVL changes hands, it has no holder."""
        text = daemon.ctl("stack", "--pid", process.pid).stdout
        return re.search(r"blocked \(gil\): .*\n.*held by (hog|naps)", text) and text

    text = wait_until(snapshot, "the GVL's holder is named")
    process.kill()
    reasons = {row["name"]: row["wait_reason"] for row in profile.table("threads")}
    for name, (reason, holder) in WAITS.items():
        assert reasons[name] == reason, name
        stack, = re.findall(rf"blocked \({reason}\): {name} \(\d+\)\n((?:  .*\n)+)", text)
        assert "block in Object#start (waits.rb)" in stack and "[truncated]" not in stack
        assert (f"held by {holder} (" in stack) if holder else ("held by" not in stack)
    assert reasons["hog 0"] == reasons["hog 1"] == reasons["naps"] == "gil"
    assert profile.share(is_whole, lambda line: line.thread in WAITS) > 0.98


def check_why(daemon, processes, ruby):
    process = processes.start_ready(*ruby, SCRIPTS / "server.rb")
    profile = daemon.start_recording("--wall", "--pid", process.pid, rate=199, duration=1).finish()
    process.kill()
    causes = profile.table("why")
    idle = {line.tid for line in profile.lines if line.thread.startswith("idle")}
    assert any(cause["reason"] == "lock" and cause["name"].startswith("busy") and
               "Store#slow_query (server.rb)" in cause["stack"] for cause in causes), causes
    assert len(idle) == 4 and not any(idle & set(cause["waiters"]) for cause in causes)


def check_starved(daemon, processes, ruby):
    """Since 3.3 the kernel's waker of all these threads is whoever gave up the GVL."""
    process = processes.start_ready(*ruby, SCRIPTS / "starved.rb")
    daemon.record(*ruby, "-e", "i = 0; i += 1 while i < 5_000_000")
    recording = daemon.start_recording("--wall", "--pid", process.pid, rate=199)
    for _ in range(2):
        process.stdin.write("\n")
        process.stdin.flush()
        assert process.stdout.readline() == "served\n"
    profile = recording.stop()
    process.kill()
    wakers = {(row["thread"].split()[0], row["wait_reason"], row["waker_thread"])
              for row in profile.table("wakers", "--per-thread") if row["waker_tid"]}
    assert ("web", "lock", "refresher") in wakers
    assert not {("web", "lock", "hog"), ("worker", "condition", "hog")} & wakers
    names = {line.tid: line.thread for line in profile.lines}
    lost = collections.Counter()
    for cause in profile.table("why", "--reason", "gil"):
        if cause["chain"]:
            lost[names.get(cause["chain"][0])] += cause["ns"]
    assert lost["hog"] > 0.6 * sum(lost.values()), lost
    assert re.search(r"hog .*hottest function Object#burn", recording.said)


SHARES = {"large": 0.6, "medium": 0.3, "small": 0.1}


def shares_of(stacks):
    """From pairs of a stack's text and its count."""
    counts = {name: sum(count for stack, count in stacks if re.search(rf"\b{name}\b", stack))
              for name in SHARES}
    return {name: count / sum(counts.values()) for name, count in counts.items()}


def record_shares(daemon, process, count=10000):
    recording = daemon.start_recording("--pid", process.pid, rate=4999)
    recording.wait_for_samples(count)
    profile = recording.stop()
    return shares_of([(";".join(line.frames), line.count) for line in profile.lines])
