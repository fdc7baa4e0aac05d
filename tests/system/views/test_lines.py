"""--lines on real binaries, against LLVM's symbolizer."""

import functools
import http.server
import json
import os
import pathlib
import re
import shutil
import subprocess
import threading

import pytest

import viewing
from binaries import build_id, instructions, sample_at
from viewing import export, rows, run, text, tool

SOURCE = viewing.ROOT / "tests" / "workloads" / "inlining.cpp"
BUILDS = {"gcc": ["g++", "-g"], "gcc, DWARF 4, not PIE": ["g++", "-gdwarf-4", "-no-pie"],
          "gcc, compressed": ["g++", "-g", "-gz"], "clang": ["clang++", "-g"]}


def resolved(source):
    """From each sampled address to its (file name, line) pairs, the innermost first."""
    document = json.loads(text("export", "--json", "--lines", "-i", source))
    places = {}
    for _, stack, *_ in document["samples"]:
        address = int(document["frames"][document["stacks"][stack][1]]["address"], 16)
        places[address] = []
        while stack is not None:
            stack, index = document["stacks"][stack]
            frame = document["frames"][index]
            file = document["functions"][frame["function"]]["file"]
            places[address].append((os.path.basename(file), frame["line"]))
    return places


def symbolized(program, addresses):
    answers = tool("llvm-symbolizer", "--output-style=JSON", f"--obj={program}",
                   input="".join(f"{address:#x}\n" for address in addresses).encode())
    return {int(answer["Address"], 16): [(os.path.basename(level["FileName"]), level["Line"])
                                         for level in answer["Symbol"]]
            for answer in map(json.loads, answers.splitlines())}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @functools.lru_cache
    def compile_once(name):
        program = tmp_path_factory.mktemp("build") / "shapes"
        tool(*BUILDS[name], "-O2", "-Wl,--build-id", SOURCE, "-o", program)
        return program, instructions(program, "_ZN6shapes5totalERSt6vectorIlSaIlEE")
    return compile_once


@pytest.fixture
def program(build, tmp_path):
    return pathlib.Path(shutil.copy(build("gcc")[0], tmp_path))


@pytest.fixture
def source(build, program, tmp_path):
    return sample_at(build("gcc")[1], program, tmp_path)


def has_lines(source, **options):
    result = run("export", "--folded", "--lines", "-i", source, **options)
    return b"inlining.cpp:" in result.stdout, result.stderr


@pytest.mark.parametrize("name", BUILDS)
def test_every_instruction_of_a_function(build, tmp_path, name):
    program, addresses = build(name)
    places = resolved(sample_at(addresses, program, tmp_path))
    assert len(places) > 50 and max(map(len, places.values())) > 3
    assert places == symbolized(program, addresses)


def test_libc_through_its_debug_package(tmp_path):
    libc = tool("gcc", "-print-file-name=libc.so.6").strip()
    addresses = instructions(libc, "getenv") + instructions(libc, "qsort_r")
    assert len(addresses) > 100
    assert resolved(sample_at(addresses, libc, tmp_path)) == symbolized(libc, addresses)


def test_lines_in_the_formats(source):
    lines = viewing.folded(source, "--lines")
    assert ("app;shapes::total (inlining.cpp:28);shapes::Circle::area (inlining.cpp:18)_[i];"
            "shapes::Circle::square (inlining.cpp:13)_[i]") in lines
    assert viewing.folded(export("json", source, "--lines"), "--lines") == lines
    whole = sum(lines.values())
    assert 0 < sum(viewing.folded(source, "--lines", "--focus", "*::square").values()) < whole
    assert [(row["file"], row["line"], row["samples"]) for row in rows(
        "report", "--lines", "-i", source) if row["kind"] == "native"] == [(str(SOURCE), 22, whole)]
    stats = viewing.read_pstats(export("pstats", source, "--lines")).stats
    assert stats[str(SOURCE), 22, "shapes::total"][0] == whole
    assert "inlining.cpp:13" in viewing.pprof(export("pprof", source, "--lines"), "-top", "-lines")


def test_static_functions_of_one_name_keep_their_own_sources(tmp_path):
    for name in "a", "b":
        (tmp_path / f"{name}.c").write_text(
            f"static void helper(void) {{}}\nvoid {name}(void) {{ helper(); }}\n")
    tool("gcc", "-g", "-shared", "-Wl,--build-id", "a.c", "b.c", "-o", "both", cwd=tmp_path)
    first, second = (int(address, 16) for address in re.findall(
        r"(\w+) t helper", tool("nm", "-n", tmp_path / "both")))
    source = sample_at([first] + [second] * 3, tmp_path / "both", tmp_path, "helper")
    assert [(os.path.basename(row["file"]), row["self_samples"])
            for row in rows("report", "--lines", "-i", source)] == [("b.c", 3), ("a.c", 1)]


@pytest.mark.parametrize("folder", [".", ".debug"])
def test_debug_link(build, program, source, folder):
    debug = program.parent / folder / "shapes.debug"
    debug.parent.mkdir(exist_ok=True)
    tool("objcopy", "--only-keep-debug", program, debug)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    assert has_lines(source) == (True, "")
    tool("objcopy", "--only-keep-debug", build("clang")[0], debug)
    found, warning = has_lines(source)
    assert not found and "shapes.debug is not of the recorded build" in warning


def test_a_rebuilt_program_is_refused(build, program, source):
    shutil.copy(build("clang")[0], program)
    found, warning = has_lines(source)
    assert not found and "is not of the recorded build" in warning
    assert viewing.folded(source, "--lines") == viewing.folded(source)


def test_a_cut_file_or_a_fifo_costs_only_its_lines(program, source):
    os.truncate(program, program.stat().st_size // 2)
    assert not has_lines(source)[0]
    program.unlink()
    os.mkfifo(program)
    found, warning = has_lines(source)
    assert not found and "no debug information found" in warning


def split_off(program, *options):
    debug = program.with_suffix(".debug")
    tool("objcopy", "--only-keep-debug", *options, program, debug)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    return debug


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_a_compressed_debug_file(program, source, method):
    expected = viewing.folded(source, "--lines")
    debug = split_off(program, f"--compress-debug-sections={method}")
    assert viewing.folded(source, "--lines") == expected

    start = int(re.search(r"debug_info +\w+ +\w+ (\w+)", tool("eu-readelf", "-S", debug))[1], 16)
    with open(debug, "r+b") as file:
        file.seek(start + 24)
        file.write(bytes(64))
    found, warning = has_lines(source)
    assert not found and f"cannot read {debug}" in warning


@pytest.mark.parametrize("options", [["-r"], [], ["-5"]], ids=["relative", "absolute", "DWARF 5"])
def test_a_debug_file_that_dwz_has_shared(program, source, options):
    expected = viewing.folded(source, "--lines")
    debug, shared = split_off(program), program.with_name("shared")
    tool("dwz", *options, "-m", shared, debug, shutil.copy(debug, program.with_name("twin")))
    assert viewing.folded(source, "--lines") == expected

    shared.unlink()
    found, warning = has_lines(source)
    assert not found and "needs the shared debug file" in warning
    shutil.copy(program, shared)
    found, warning = has_lines(source)
    assert not found and "shared is not of the recorded build" in warning


def test_dwz_may_share_nothing_but_strings(tmp_path):
    for name in "one", "two":
        tool("gcc", "-O2", "-g", "-shared", "-xc", "-", "-o", tmp_path / name, input=b"""
             static inline void common(void) { asm("nop"); } void %s(void) { common(); }
             """ % name.encode())
    subprocess.run(["dwz", "-q", "-m", "shared", "one", "two"], cwd=tmp_path, check=True)
    assert ".debug_info" not in tool("eu-readelf", "-S", tmp_path / "shared")
    source = sample_at(instructions(tmp_path / "one", "one"), tmp_path / "one", tmp_path, "one")
    assert "app;one (<stdin>:2);common (<stdin>:2)_[i]" in viewing.folded(source, "--lines")


@pytest.mark.parametrize("flaw, cause", [
    ("cut", "it is cut short"), ("text", "it is no ELF file"), ("mode", "Permission denied")])
def test_a_debug_file_that_cannot_be_read_is_not_missing(program, source, flaw, cause):
    debug = split_off(program)
    if flaw == "cut":
        os.truncate(debug, debug.stat().st_size // 2)
    elif flaw == "text":
        debug.write_text("a placeholder\n")
    else:
        debug.chmod(0)
    without_privilege = ["setpriv", "--bounding-set=-all"] * (os.getuid() == 0)
    warning = subprocess.run([*without_privilege, viewing.THPROFCTL, "report", "--lines", "-i",
                              source], capture_output=True, text=True).stderr
    assert f"cannot read {debug}: {cause}" in warning and "no debug information" not in warning


def test_debuginfod_is_asked_only_where_it_is_set(program, source, tmp_path):
    served = tmp_path / "served" / "buildid" / build_id(program) / "debuginfo"
    served.parent.mkdir(parents=True)
    program.rename(served)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    cache = {"DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"), "no_proxy": "127.0.0.1"}
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            found, said = has_lines(source, env={**cache, "DEBUGINFOD_URLS": url})
            assert found and "got the debug file" in said and "warning" not in said
            assert not has_lines(source, env=cache)[0]
        finally:
            server.shutdown()
