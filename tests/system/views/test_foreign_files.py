"""A file that thprof does not read is named for what it is."""

import bz2
import cProfile
import gzip
import json
import lzma

import pytest

from recordings import server
from viewing import FORMATS, export, folded, refusal, text, tool

OWN = {"svg": "an SVG picture", "html": "export --html", "tsv": "export --tsv",
       "pstats": "a pstats file", "dot": "Graphviz", "pprof": "a pprof profile",
       "speedscope": "for speedscope", "callgrind": "a callgrind file",
       "firefox": "for the Firefox Profiler"}
PERF_TEXT = b"app 7 5.000001: 1000 cpu-clock: \n\t401000 main+0x1 (/bin/app)\n\n"


def explain(data):
    message = refusal("report", "-i", "-", input=data)
    assert "upgrade" not in message
    return message


@pytest.mark.parametrize("name", sorted(set(FORMATS) - {"folded", "json"}))
def test_each_export_is_recognised_plain_or_gzipped(name, tmp_path):
    data = export(name, server(tmp_path)).read_bytes()
    data = gzip.decompress(data) if name == "pprof" else data
    assert OWN[name] in explain(data)
    packed = explain(gzip.compress(data))
    assert OWN[name] in packed and "gzip" in packed and "zcat" not in packed


@pytest.mark.parametrize("data, words", [
    (b"PERFILE2" + bytes(99), "perf script -F +pid"), (b"\x7fELF" + bytes(99), "is a program"),
    (b"FLR\0\0\2\0\1" + bytes(99), "jfrconv"), (gzip.compress(b"a 1\n"), "zcat"),
    (gzip.compress(PERF_TEXT), "zcat"), (bz2.compress(b"a 1\n"), "bzcat"),
    (lzma.compress(b"a 1\n"), "xzcat"), (b'[\n {"tid": 1}]', "JSON array"),
    (b'{"version": 27, "meta": {"interval": 1}, "threads": []}', "Firefox"),
    ('{"traceEvents": []}'.encode("utf-16"), "Chrome's format"),
    (b'[{"name": "a", "ph": "X", "ts": 1},\n', "stackcollapse-chrome-tracing.py"),
    (b'{\n\t"linux-perf-json-version": 1,\n\t"headers": {}}', "perf data convert"),
    (b"v8-version,14,6,202,34,-node.34,0\nv8-platform,linux,linux\n", "--prof-process"),
    (b"$ sudo perf script\r\n\r\n" + PERF_TEXT, "begin at line 3, after other text"),
    (b"version: 1\ncreator: xdebug\n\nevents: Time\n", "callgrind"),
    (b"Attaching 1 probe...\n\n@[\n    work+12\n    main+5\n]: 3\n", "stackcollapse-bpftrace.pl"),
    (b"\xef\xbb\xbf\r\n@us[\r\n    work+12\r\n, app]: 3\r\n", "stackcollapse-bpftrace.pl"),
    (b"Sampling at 49 Hertz of all threads by user + kernel stack.\n", "with -f"),
    (b"# To display the header\n#\n# Samples: 9  of event 'x'\n 50.00% a a [.] f\n", "perf report"),
    (b"app \n\t 401000 main (/bin/app)\n\n", "perf's default fields"),
    (b'<?xml version="1.0"?>\n<!DOCTYPE svg>\n<svg version="1.1">\n', "flame graph"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_other_tools_files(data, words):
    assert words in explain(data)


def test_the_real_profiles_of_python_and_node(tmp_path):
    cProfile.run("sorted(range(9))", str(tmp_path / "python"))
    assert "pstats" in explain((tmp_path / "python").read_bytes())
    tool("node", "--cpu-prof", "--cpu-prof-name=cpu", "--heap-prof", "--heap-prof-name=heap", "-e",
         "1", cwd=tmp_path)
    assert ".cpuprofile" in explain((tmp_path / "cpu").read_bytes())
    assert ".heapprofile" in explain((tmp_path / "heap").read_bytes())


def test_names_like_another_tools_keys_mislead_nobody(tmp_path):
    source = tmp_path / "in.folded"
    source.write_text("events: x;shared;frames;traceEvents 1\n")
    assert folded(source) == {"events: x;shared;frames;traceEvents": 1}
    document = text("export", "--json", "-i", source)
    assert json.loads(document)
    assert "stops early" in explain(document.rstrip()[:-1].encode())
