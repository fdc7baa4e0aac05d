"""annotate and the hottest lines, on made-up recordings of scripts and of real binaries."""

import functools
import http.server
import os
import re
import shutil
import threading

import pytest

import viewing
from binaries import build_id, instructions, sample_at
from recordings import START_NS, Frame, Module, Recording, kernel
from viewing import refusal, rows, run, text, tool

SCRIPT = """import zlib

def walk(node):
\tcost = weigh(node)  # \u00e9
\tfor child in node:
\t\twalk(child)
\treturn cost

def weigh(node):
\treturn len(node)
"""
PLANTED = viewing.ROOT / "tests" / "workloads" / "hot_lines.c"


def script_frame(name, file, line, first_line=0, kind="python"):
    return Frame(name, kind, None, file=str(file), line=line, first_line=first_line)


def record_script(folder, path):
    walk = functools.partial(script_frame, "Tree.walk", path, first_line=3)
    recording = Recording()
    first, second = recording.thread(101, "one"), recording.thread(102, "two")
    recording.add(first, [walk(6), walk(6), walk(5)], 10)
    recording.add(first, [walk(6), walk(4), script_frame("weigh", path, 10, 9)], 20)
    recording.add(second, [walk(4), kernel("page_fault")], 5)
    recording.add(second, [walk(0)], 5)
    recording.add(second, ["walk_all"], 60)
    return recording.save(folder / "script.data")


@pytest.fixture
def script(tmp_path):
    path = tmp_path / "app" / "tree.py"
    path.parent.mkdir()
    path.write_text(SCRIPT)
    return path


@pytest.fixture
def source(tmp_path, script):
    return record_script(tmp_path, script)


def counts(listing):
    return {row["line"]: (row["self_samples"], row["samples"]) for row in listing if row["samples"]}


COUNTS = {None: (5, 5), 4: (0, 25), 5: (10, 10), 6: (0, 30)}


def test_a_recursion_counts_once_in_each_line(source, script):
    assert counts(rows("annotate", "walk", "-i", source)) == COUNTS
    assert text("annotate", "walk", "-i", source) == f"""\
Tree.walk (tree.py): 201 ms, 40.0% of all
Shares are of its 40 samples. SELF% includes inlined code, and TOTAL% also calls.

{script}
SELF%  TOTAL%  LINE  SOURCE
12.5%   12.5%     -  (the line is not known)
                  3  def walk(node):
        62.5%     4          cost = weigh(node)  # \u00e9
25.0%   25.0%     5          for child in node:
        75.0%     6                  walk(child)
                  7          return cost
"""


def test_filters_and_groups(source):
    def of(*options):
        return rows("annotate", "Tree.walk (tree.py)", "-i", source, *options)

    assert counts(of("--thread", "two")) == {None: (5, 5), 4: (0, 5)}
    assert counts(of("--tid", 102, "--user-only")) == {None: (5, 5), 4: (5, 5)}
    assert counts(of("--focus", "weigh")) == {4: (0, 20), 6: (0, 20)}
    assert [(row["tid"], row["line"], row["total_share"]) for row in of("--per-thread")
            if row["line"] == 4] == [(102, 4, 0.5), (101, 4, pytest.approx(2 / 3))]
    assert [row["line"] for row in of("--context", 0, "--exclude", "weigh", "--tid", 101)] == [
        3, 5, 6]


def test_a_wait_is_the_own_time_of_the_line_that_waits(tmp_path, script):
    recording = Recording()
    recording.add(recording.thread(101, "one"), [script_frame("walk", script, 5, 3),
                                                 kernel("schedule")], 7, state="blocked")
    assert counts(rows("annotate", "walk", "-i", recording.save(tmp_path / "w"))) == {5: (7, 7)}


def test_the_hottest_lines(source, script):
    assert [(row["function"], row["file"], row["line"], row["self_share"], row["samples"])
            for row in rows("report", "--hot-lines", "-i", source)] == [
        ("weigh", str(script), 10, 0.2, 20), ("Tree.walk", str(script), 5, 0.1, 10),
        ("Tree.walk", str(script), 4, 0.05, 25)]
    assert [row["tid"] for row in rows("report", "--hot-lines", "--per-thread", "-n", 1, "-i",
                                       source)] == [102, 101]
    plain = text("report", "-i", source)
    table = r"\nHottest lines of all: 35.0% .*\n.*\n20.0% .* tree.py:10 +weigh\n.*\n.*\n"
    assert re.fullmatch(re.escape(plain) + table, text("report", "--lines", "-i", source))
    assert rows("report", "--lines", "-i", source) == rows("report", "-i", source)


def test_a_scripts_line_owns_the_native_code_under_it(tmp_path, script):
    recording = Recording()
    thread, line = recording.thread(101, "one"), script_frame("walk", script, 5, 3)
    memset = Frame("memset", "native", None, file="memset.S", line=236)
    recording.add(thread, [line, memset], 6)
    recording.add(thread, [line, Frame("Array#pack", "ruby", None), "unnamed"], 2)
    recording.add(thread, [line, script_frame("compiled", script, 0, 9)], 1)
    recording.add(thread, ["main", memset], 3)

    assert [(row["line"], row["self_samples"]) for row in rows(
        "report", "--hot-lines", "-i", recording.save(tmp_path / "n"))] == [(5, 8), (236, 3)]


def test_a_name_that_matches_several_functions_or_none(source):
    several = refusal("annotate", "walk*", "-i", source)
    assert re.search(r"matches 2 functions.*\n.*60.0%  walk_all\n.*40.0%  Tree.walk \(", several)
    assert "20.0%  weigh (tree.py)" in refusal("annotate", "WEIG", "-i", source)
    assert "report --lines --top 0" in refusal("annotate", "weigh", "--tid", 102, "-i", source)
    assert "name a function" in refusal("annotate", "-i", source, status=2)
    assert "goes after -i" in refusal("annotate", "walk", source, status=2)
    assert "No such file" in refusal("annotate", "walk", "--source-dir", "/none", "-i", source)


def test_a_name_may_lack_its_scopes_and_each_build_is_named(tmp_path, script):
    names = {"total": "shop::Cart::total", "Cart::total": "shop::Cart::total",
             "fill": "<rs::Idx as core::Fill>::fill", "crunch": "main.(*Mill).crunch",
             "mix": "shop::mix<std::total>", "operator[]": "shop::Cart::operator[]", "run": "run"}
    recording = Recording()
    for name in *set(names.values()), "shop::run", "shop::subtotal":
        for build in "aaaa", "bbbb":
            recording.add(0, [Frame(name, module=Module("/opt/app", build), file=str(script),
                                    line=4)])
    source = recording.save(tmp_path / "scopes")
    for typed, name in names.items():
        assert re.findall(r"^(.*) in app \(build (\w+)\):", text("annotate", typed, "-i", source),
                          re.M) == [(name, "aaaa"), (name, "bbbb")]


def test_namesakes_are_listed_in_turn(tmp_path, script):
    recording = Recording()
    thread = recording.thread(101, "one")
    for line in 4, 10:
        recording.add(thread, [script_frame("<lambda>", script, line, line)], line)
    listing = rows("annotate", "<lambda>", "-i", recording.save(tmp_path / "two"))
    assert [(row["line"], row["self_share"]) for row in listing if row["samples"]] == [
        (10, 1), (4, 1)]


@pytest.mark.parametrize("frame, cause, no_code", [
    (script_frame("f", "a.js", 0, kind="javascript"), "Node.js have none", "in no binary"),
    (script_frame("f", "a.rb", 0, kind="ruby"), "code that it has compiled", "in no binary"),
    (Frame("f", "jit", Module("[jit]"), 64), "a perf map has none", "names no binary"),
    (kernel("f"), "in the kernel", "in the kernel"),
    (Frame("f", address=64), "build it with -g", "cannot read /usr/bin/app"),
    (Frame("f", module=Module("/bin/sh"), address=64), "no build id", "no build id")])
def test_it_says_why_there_is_no_listing(tmp_path, frame, cause, no_code):
    recording = Recording()
    recording.add(recording.thread(101, "one"), [frame])
    source = recording.save(tmp_path / "none")
    assert cause in refusal("annotate", "f", "--json", "-i", source)
    assert no_code in refusal("annotate", "f", "--asm", "-i", source)


@pytest.mark.parametrize("saved", [
    SCRIPT.replace("\n", "\r\n").encode("utf-8-sig"), SCRIPT.replace("\n", "\r").encode(),
    SCRIPT.encode("utf-16"), SCRIPT.rstrip().encode()], ids=["BOM, CRLF", "CR", "UTF-16", "no end"])
def test_however_the_source_was_saved(source, script, saved):
    expected = rows("annotate", "weigh", "-i", source), text("annotate", "walk", "-i", source)
    script.write_bytes(saved)
    assert (rows("annotate", "weigh", "-i", source),
            text("annotate", "walk", "-i", source)) == expected


def test_source_and_paths_stay_text(tmp_path):
    script = tmp_path / "\x1b[2Ja\n.py"
    script.write_bytes(b"\n\n\n\x1b]0;x\x07\xc2\x9b\xff %s\n" + b"x" * 10**6 + b"\n\n")
    source = record_script(tmp_path, script)
    shown = text("annotate", "walk", "-i", source)
    assert shown.replace("\n", "").isprintable() and "]0;x" in shown and len(shown) < 2000
    assert any(len(row["text"] or "") == 10**6 for row in rows("annotate", "walk", "-i", source))


@pytest.mark.parametrize("harm, state, words", [
    (lambda path: None, "missing", "is not found; --source-dir"),
    (os.mkfifo, "unreadable", "not a regular file"),
    (lambda path: path.symlink_to("/dev/zero"), "unreadable", "not a regular file"),
    (lambda path: path.write_bytes(b"\x7fELF\0\0"), "unreadable", "it is not text"),
    (lambda path: path.touch() or os.truncate(path, 1 << 40), "unreadable", "more than 64 MiB"),
    (lambda path: path.write_text("a\n" * 5), "changed", "it has 5 lines, but line 6")])
def test_without_the_right_source_the_lines_keep_their_shares(source, script, harm, state, words):
    script.unlink()
    harm(script)
    assert words in text("annotate", "walk", "-i", source)
    assert words in run("annotate", "walk", "--json", "-i", source).stderr
    listing = rows("annotate", "walk", "-i", source)
    assert counts(listing) == COUNTS
    assert {(row["source_state"], row["text"]) for row in listing} == {(state, None)}


def test_a_script_that_is_newer_than_the_recording(source, script):
    os.utime(script, ns=(START_NS + 1,) * 2)
    assert re.search("newer than the recording.*def walk", text("annotate", "walk", "-i", source),
                     re.S)


@pytest.fixture
def old_folder(tmp_path):
    """Whatever is in it is older than the recordings."""
    def make(name, content):
        path = tmp_path / "moved" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        os.utime(path, (1, 1))
        return tmp_path / "moved"
    return make


def test_moved_sources_are_found_by_the_longest_end_of_their_path(tmp_path, old_folder):
    source = record_script(tmp_path, "/srv/gone/app/tree.py")
    old_folder("tree.py", "another\n" * 20)
    moved = old_folder("app/tree.py", SCRIPT)
    shown = text("annotate", "walk", "--source-dir", "/usr", "--source-dir", moved, "-i", source)
    assert f"\n{moved}/app/tree.py\nSELF%" in shown and "walk(child)" in shown


@pytest.mark.parametrize("method", ["com.acme.Tree.walk", "com.acme.Tree$Node.walk",
                                    "com.acme.Tree.lambda$walk$0"])
def test_java_sources_are_found_by_their_package(tmp_path, old_folder, method):
    recording = Recording()
    recording.add(recording.thread(101, "w"), [script_frame(method, "Tree.java", 2, kind="java")])
    source = recording.save(tmp_path / "java")
    moved = old_folder("src/main/java/com/acme/Tree.java", "one\ntwo\n")
    for listing in (rows("annotate", method, "--source-dir", moved, "-i", source),
                    rows("annotate", method, "-i", source, cwd=moved)):
        assert [(row["text"], row["samples"]) for row in listing] == [("one", 0), ("two", 1)]


def test_a_java_method_is_shown_without_its_neighbours(tmp_path, old_folder):
    method = ["  int walk(int n) {", "    n++;", "    return n;", "  }"]
    moved = old_folder("Tree.java", "\n".join(["class Tree {", *method, "  int other;", "}"]))
    recording = Recording()
    recording.add(recording.thread(101, "w"),
                  [script_frame("Tree.walk", "Tree.java", 4, kind="java")])
    assert [row["text"] for row in rows("annotate", "walk", "-i", recording.save(tmp_path / "java"),
                                        cwd=moved)] == method


class Built:
    """A recording with a sample at each instruction of planted()."""

    def __init__(self, folder, *compiler):
        self.source, self.program = folder / "hot_lines.c", folder / "hot_lines"
        shutil.copy(PLANTED, self.source)
        os.utime(self.source, (1, 1))
        tool(*compiler, "-O2", "-g", "-Wl,--build-id", self.source.name, "-o", self.program,
             cwd=folder)
        self.addresses = instructions(self.program, "planted")
        self.data = sample_at(self.addresses, self.program, folder, "planted")

    def rows(self, *arguments, **options):
        return rows("annotate", *arguments, "-i", self.data, **options)

    def states(self, *arguments, **options):
        return {row["source_state"] for row in self.rows("planted", *arguments, **options)}


@pytest.fixture
def built(tmp_path):
    return Built(tmp_path, "gcc")


def test_inlined_code_is_in_its_host_and_in_its_own_listing(built):
    host = next(row for row in built.rows("planted") if "INLINES" in row["text"])
    own = built.rows("folded_in")
    inner = next(row for row in own if "INNER" in row["text"])
    assert "folded_in(" in own[0]["text"] and own[-1]["text"] == "}"
    assert ("folded_in", inner["line"], inner["self_samples"]) in [
        (row["function"], row["line"], row["self_samples"]) for row in host["inlined"]]
    assert host["self_samples"] >= inner["self_samples"] > 2
    assert re.search(rf"{host['line']} +folded_in +hot_lines.c:{inner['line']} +CHURN",
                     text("annotate", "planted", "-i", built.data))
    code = built.rows("folded_in", "--asm")
    assert len(code) == sum(row["samples"] for row in own) < len(built.addresses)
    assert {row["inlined_function"] for row in code} == {"folded_in"}


@pytest.mark.parametrize("options", [[], ["--objdump", "llvm-objdump"]], ids=["GNU", "LLVM"])
def test_instructions(built, options):
    code = built.rows("planted", "--asm", *options)
    assert [(int(row["address"], 16), row["self_samples"]) for row in code] == [
        (address, 1) for address in built.addresses]
    assert "CALLS" in next(row for row in code if "<callee" in row["instruction"])["text"]
    assert re.search(r"hot_lines.c:\d+  CHURN\(value, 4\).*\n *\d.*%",
                     text("annotate", "planted", "--asm", *options, "-i", built.data))


def test_instructions_come_only_from_the_recorded_build(built):
    arguments = "annotate", "planted", "--asm", "-i", built.data
    assert "install binutils" in refusal(*arguments, env={"PATH": "/none"})
    assert "false failed" in refusal(*arguments, "--objdump", "false")
    tool("strip", built.program)
    code = built.rows("planted", "--asm")
    assert [int(row["address"], 16) for row in code if row["samples"]
            ] and sum(row["samples"] for row in code) == len(built.addresses)
    recorded = build_id(built.program)
    tool("gcc", built.source, "-o", built.program)
    assert f"is not of the recorded build {recorded}" in refusal(*arguments)


def test_a_source_that_is_newer_than_its_binary(built):
    assert built.states() == {"found"}
    os.utime(built.program, (0, 1))
    os.utime(built.source, (0, 2))
    assert built.states() == {"newer"}
    assert "newer than the binary" in text("annotate", "planted", "--asm", "-i", built.data)


@pytest.mark.parametrize("flags", [["-gz"], ["-gdwarf64"]], ids=["compressed", "64 bits"])
def test_a_checksum_decides_whatever_the_date(tmp_path, old_folder, flags):
    built = Built(tmp_path, "clang", "-gdwarf-5", *flags)
    os.utime(built.source, ns=(2 * START_NS,) * 2)
    assert built.states() == {"verified"}
    moved = old_folder("hot_lines.c", PLANTED.read_text().replace("HOT", "NOT"))
    assert built.states("--source-dir", moved) == {"verified"}
    built.source.unlink()
    assert built.states("--source-dir", moved) == {"changed"}


def test_debuginfod_has_the_source_of_the_recorded_build(built, tmp_path):
    expected = built.rows("planted")
    served = tmp_path / "served/buildid" / build_id(built.program) / f"source{built.source}"
    served.parent.mkdir(parents=True)
    shutil.copy(built.source, served)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        asking = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                  "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"), "no_proxy": "127.0.0.1"}
        try:
            built.source.write_text("edited\n" * 99)
            os.utime(built.source, ns=(2 * START_NS,) * 2)
            assert built.rows("planted", env=asking) == expected
            built.source.unlink()
            assert built.rows("planted", env=asking) == expected
            assert built.states() == {"missing"}
        finally:
            server.shutdown()
