"""Record, see no symbols, install the debug file, look again."""

import collections
import contextlib
import http.server
import json
import os
import re
import shutil
import socket
import threading
import time

import pytest

from conftest import Daemons
from profiling import THPROFCTL, Profile, build_chain, ctl, run, wait_until
from pushing import connect_fixture  # noqa: F401
from stored import KEEPING
from views.recordings import Frame, Module, Recording, kernel

# Each function burns for a while. Their names take all the daemon's rules.
SOURCE = r"""
#define BURN for (volatile long i = 0; i < 8000000; i = i + 1)
#define KEPT __attribute__((noipa))
namespace shop {
KEPT static void price(int) { BURN; }
KEPT static void price(double) { BURN; }
__attribute__((noinline)) static long scale(long by) { long sum = 0; BURN sum += by; return sum; }
}
extern "C" {
KEPT void __exported() { BURN; }
static void known() __attribute__((alias("__exported"), used));
void unsized();
}
asm(".text; .type unsized, @function; unsized: .cfi_startproc; ret; .cfi_endproc");
KEPT static void loses_its_symbol() { BURN; }
int main() {
    shop::price(1), shop::price(1.0), __exported(), unsized(), loses_its_symbol();
    return shop::scale(3) + shop::scale(3) == 1;
}
"""
NAMES = {"shop::price", "shop::scale", "known"}
UNNAMED = re.compile(r"shop\+0x\w+")


class Shop:
    """A stripped program, and what was recorded of it before its debug file was installed."""

    def __init__(self, folder, daemon):
        self.daemon, self.program = daemon, folder / "shop"
        self.debug, self.whole = folder / "served" / "shop.debug", folder / "whole"
        self.debug.parent.mkdir()
        run("g++", "-O2", "-g", "-rdynamic", "-fno-toplevel-reorder", "-fno-optimize-sibling-calls",
            "-xc++", "-", "-o", self.whole, input=SOURCE.encode())
        run("objcopy", "--wildcard", "--strip-symbol=*loses_its_symbol*", self.whole)
        run("objcopy", "--only-keep-debug", self.whole, self.debug)
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={self.debug}", self.whole, self.program)
        self.before = daemon.record(self.program, rate=4999, flags=["--count", "__exported"])
        self.json = folder / "before.json"
        self.json.write_text(self.before.export("--json"))

    @contextlib.contextmanager
    def having(self, source, name="shop.debug"):
        """For a while, that file is at this name beside the program."""
        place, aside = self.program.with_name(name), self.program.with_name("aside")
        if place.exists():
            place.rename(aside)
        shutil.copy(source, place)
        try:
            yield
        finally:
            place.unlink()
            if aside.exists():
                aside.rename(place)

    def installed(self):
        return self.having(self.debug)


@pytest.fixture(scope="module", name="shop")
def shop_fixture(tmp_path_factory):
    with Daemons() as daemons:
        yield Shop(tmp_path_factory.mktemp("shop"), daemons.start())


def called_by_main(folded):
    return set(re.findall(r";main;([^; ]+)", folded)) - {"unsized"}


def assert_named(folded):
    """One function has no symbol even in the debug file, and must not get its neighbour's."""
    called = {name for name in called_by_main(folded) if not name.endswith("_[k]")}
    assert called >= NAMES and len(called - NAMES) == 1, called
    assert UNNAMED.fullmatch((called - NAMES).pop())


def test_names_are_those_that_the_daemon_gives_without_a_restart(shop):
    assert not called_by_main(shop.before.export("--folded")) & NAMES
    with shop.installed():
        late = shop.before.export("--folded")
        wait_until(lambda: shop.daemon.record(shop.program) and f"{shop.program}: stripped"
                   not in shop.daemon.ctl("status", "--modules").stdout, "the daemon notices")
        after = shop.daemon.record(shop.program, rate=4999)
    assert_named(late)
    assert_named(after.export("--folded"))
    assert UNNAMED.findall(late)[0] == UNNAMED.findall(after.export("--folded"))[0]


def test_json_and_an_unstripped_binary_in_place(shop):
    with shop.having(shop.whole, "shop"):
        folded = shop.before.export("--folded")
        assert ctl("export", "--folded", "-i", shop.json).stdout == folded
    assert_named(folded)


def test_filters_counts_and_quality_go_by_the_new_names(shop):
    unnamed = shop.before.table("report", "--summary")
    with shop.installed():
        rows = {row["function"]: row for row in shop.before.table("report")}
        focused = Profile(shop.before.path, view=["--focus", "shop::price"])
        named = shop.before.table("report", "--summary")
        modules = {row["module"]: row for row in shop.before.table("report", "--modules")}
    assert focused.count() == rows["shop::price"]["samples"] > 0
    assert rows["known"]["calls"] == 1 and rows["known"]["samples"] and "__exported" not in rows
    assert named["samples"] == unnamed["samples"]
    assert named["self_named_samples"] > unnamed["self_named_samples"]
    assert unnamed["most_unnamed_module"] == str(shop.program) and not modules["shop"]["stripped"]


@pytest.mark.parametrize("view", ["threads", "top", "report --tree", "export --tsv",
                                  "export --speedscope"])
def test_other_views(shop, tmp_path, view):
    start = int(re.search(r"(\w+) t known", run("nm", shop.whole).stdout)[1], 16)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", shop.whole).stdout)[1]
    recording = Recording()
    recording.add(recording.thread(101, "w"), [Frame(
        f"shop+{start:#x}", module=Module(str(shop.program), build_id, flags=2), address=start + 1,
        unnamed=True)], 100)
    with shop.installed():
        said = ctl(*view.split(), "-i", recording.save(tmp_path / "a.data")).stdout
    assert re.search(r"\bknown\b", said) and not UNNAMED.search(said)


def test_the_history_and_push(start_daemon, shop, connect):
    daemon = start_daemon(*KEEPING)
    for _ in range(8):
        run(shop.program)
    wait_until(lambda: UNNAMED.search(daemon.ctl("report", "--since", "1h").stdout), "it is there")
    pusher, server = connect(daemon)
    with shop.installed():
        assert "shop::price" in daemon.ctl("report", "--since", "1h").stdout
        # For this view the daemon drops the addresses.
        assert re.search("shop::|known", daemon.ctl("threads", "--since", "1h").stdout)
        daemon.stop()
        start_daemon(folder=daemon.folder)
        pusher.once("--since", "1h")
    assert any("shop::price" in sample.frames
               for upload in server.uploads for sample in upload.samples)


def test_a_file_of_another_build_or_cut_short_gives_no_names(shop, tmp_path):
    expected = shop.before.export("--folded")
    short = tmp_path / "short"
    short.write_bytes(shop.debug.read_bytes()[:3000])
    other = build_chain(tmp_path / "other", "-g")
    for wrong, name in (other, "shop.debug"), (other, "shop"), (short, "shop.debug"):
        with shop.having(wrong, name):
            assert shop.before.export("--folded") == expected


def asking(url, folder, **more):
    return {**os.environ, "DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(folder / "cache"),
            "no_proxy": "127.0.0.1", **more}


@contextlib.contextmanager
def serving(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_real_debuginfod(shop, processes, tmp_path):
    # It listens on all addresses, so it gets a network that has only the loopback.
    server = processes.start(
        "unshare", "--net", "sh", "-c", 'ip link set lo up && exec debuginfod "$@"', "sh",
        "-d", ":memory:", "-p", 8002, "-c", 1, "-C2", "-F", shop.debug.parent)
    wait_until(lambda: server.poll() is not None or
               os.path.basename(os.readlink(f"/proc/{server.pid}/exe")) == "debuginfod", "it runs")
    assert server.poll() is None, server.communicate()
    view = [THPROFCTL, "export", "--folded", "-i", shop.before.path]

    def is_served():
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        result = run("nsenter", "--net", "--target", server.pid, *view,
                     env=asking("http://127.0.0.1:8002", tmp_path))
        return "got the debug file of shop" in result.stderr and result.stdout

    with shop.having("/dev/null", "shop"):
        served = wait_until(is_served, "debuginfod has found the file")
    with shop.installed():
        assert served == shop.before.export("--folded")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert run(*view, env=asking(dead, tmp_path)).stdout == served


def stripped(name):
    return Module(f"/opt/{name}", name.encode().hex() * 4, flags=2)


def nameless(name):
    return Frame(f"{name}+0x1200", module=stripped(name), address=0x1234, unnamed=True)


@pytest.fixture(name="three")
def three_fixture(tmp_path):
    recording = Recording()
    thread = recording.thread(101, "w")
    library = Frame("read", module=Module("/lib/libc.so.6"))
    recording.add(thread, [nameless("cold"), Frame("serve", module=stripped("named"))], 50)
    recording.add(thread, [nameless("cold"), nameless("warm"), kernel("fault")], 20)
    recording.add(thread, [nameless("cold"), nameless("hot"), library], 30)
    return recording.save(tmp_path / "three.data")


def test_the_figure_and_the_module_that_would_help_most(three):
    page = ctl("report", "-i", three).stdout
    summary = json.loads(ctl("report", "--summary", "--json", "-i", three).stdout)

    assert "80.0% named" in page and "hot lacks symbols for 30.0% of the samples" in page
    assert "(30.0% count as named only because they end in a library" in page
    assert [summary[key] for key in ("named_samples", "self_named_samples", "most_unnamed_module",
                                     "most_unnamed_samples")] == [0, 80, "/opt/hot", 30]


def test_record_and_report_name_the_module_that_lacks_symbols(daemon):
    profile = daemon.record("/bin/bash", "-c", "exec /usr/bin/sha1sum <(head -c 100M /dev/zero)")
    page = ctl("report", "-i", profile.path).stdout

    for said in r"[\d.]+% named", r"\w+ lacks symbols for [\d.]+%":
        assert re.search(said, profile.result.stderr)[0] in page
    assert re.search("sha1sum lacks .*; install its debug package", profile.result.stderr)


def lacking(asked):
    """The handler of a server that has no file, and counts the requests for each build id."""
    class Lacking(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked[self.path.split("/")[2]] += 1
            self.send_error(404)
    return Lacking


def test_the_hottest_is_asked_for_first_and_only_what_has_unnamed_frames(three, tmp_path):
    asked = collections.Counter()

    with serving(lacking(asked)) as url:
        said = ctl("threads", "-i", three, env=asking(url, tmp_path)).stderr
    assert list(asked) == [stripped(name).build_id for name in ("hot", "warm", "cold")]
    assert "debuginfod" not in said


def test_a_file_that_the_server_lacked_is_asked_for_again(three, tmp_path):
    asked = collections.Counter()

    with serving(lacking(asked)) as url:
        for times in 1, 2:
            ctl("report", "--lines", "-i", three, env=asking(url, tmp_path))
            assert asked[stripped("hot").build_id] == times


@pytest.mark.parametrize("listens, warning", [(True, "sent nothing for 1"), (False, "refused")])
def test_a_hanging_or_dead_server_is_told_of_once(three, tmp_path, listens, warning):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        result = ctl("export", "--folded", "-i", three, env=asking(
            f"http://127.0.0.1:{server.getsockname()[1]}", tmp_path,
            DEBUGINFOD_TIMEOUT="1" if listens else "60"))
    assert result.stdout == ctl("export", "--folded", "-i", three).stdout
    assert result.stderr.count("DEBUGINFOD_URLS") == 1 and warning in result.stderr
    # Giving up must not be remembered as "no server has it".
    assert not list(tmp_path.glob("cache/*/debuginfo"))


def test_a_label_does_not_split_a_function_that_has_no_size(tmp_path):
    program = tmp_path / "labels"
    run("gcc", "-nostdlib", "-Wl,--build-id=0xabcdef01", "-xassembler", "-", "-o", program,
        input=b".globl _start; _start: nop; nop; label: nop; nop")
    start = int(re.search(r"(\w+) T _start", run("nm", program).stdout)[1], 16)
    recording = Recording()
    recording.add(0, [Frame(f"labels+{start:#x}", module=Module(str(program), "abcdef01", flags=2),
                            address=start + 3, unnamed=True)])

    assert ctl("export", "--folded", "-i", recording.save(tmp_path / "a")).stdout.endswith(
        "_start 1\n")


def test_no_debug_file_is_advised_for_a_module_without_a_build_id(tmp_path):
    recording = Recording()
    recording.add(0, [Frame("a+0x1", module=Module("/opt/a", flags=2), unnamed=True)])

    assert "has no build id" in ctl("report", "-i", recording.save(tmp_path / "a")).stdout


def test_an_endless_download_ends_with_the_time_for_all(three, tmp_path):
    class Endless(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", 1 << 30)
            self.end_headers()
            with contextlib.suppress(OSError):
                while True:
                    self.wfile.write(bytes(1 << 14))
                    time.sleep(0.1)

    with serving(Endless) as url:
        said = ctl("threads", "-i", three, env=asking(url, tmp_path, DEBUGINFOD_MAXTIME="1")).stderr
    assert said.count("raise DEBUGINFOD_MAXTIME") == 1 and "warm" not in said
