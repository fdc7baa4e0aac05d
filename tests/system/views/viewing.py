"""Runs thprofctl on files, and hands what it writes to the real reader of each format."""

import collections
import csv
import functools
import io
import json
import os
import pathlib
import pstats
import re
import subprocess
import xml.etree.ElementTree

ROOT = pathlib.Path(__file__).resolve().parents[3]
BUILD = pathlib.Path(os.environ.get("THPROF_BUILD", ROOT / "build")).resolve()
THPROFCTL = BUILD / "thprofctl"
SANITIZED = bool(os.environ.get("THPROF_SANITIZE"))
FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SVG = "{http://www.w3.org/2000/svg}"
FORMATS = "folded svg html tsv json pstats dot pprof speedscope callgrind firefox".split()
GROUPINGS = ["thread", "name", "pool", "process"]

# A sanitizer's report must not pass for the status 1 of a refusal.
ENVIRONMENT = {**os.environ, "ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}
for variable in "DEBUGINFOD_URLS", "NO_COLOR", "COLUMNS":
    ENVIRONMENT.pop(variable, None)


def run(*arguments, status=0, env=None, **options):
    result = subprocess.run([THPROFCTL, *map(str, arguments)], capture_output=True, timeout=120,
                            env={**ENVIRONMENT, **(env or {})}, **options)
    result.stderr = result.stderr.decode()
    assert result.returncode == status, result.stderr
    return result


def text(*arguments, **options):
    """Its output, which must be valid UTF-8."""
    return run(*arguments, **options).stdout.decode()


def rows(*arguments, **options):
    return json.loads(text(*arguments, "--json", **options))


def refusal(*arguments, status=1, **options):
    result = run(*arguments, status=status, **options)
    assert result.stdout == b""
    return result.stderr


def export(name, source, *arguments):
    """The path of the export, beside its source."""
    path = source.with_name(f"{source.stem}.out.{name}")
    run("export", f"--{name}", "-i", source, "-o", path, *arguments)
    return path


def tool(*command, **options):
    """The output of another program, which must have no complaint."""
    result = subprocess.run(list(map(str, command)), capture_output=True, timeout=120, **options)
    assert (result.returncode, result.stderr) == (0, b"")
    # flamegraph.pl cuts the labels of narrow boxes within a character.
    return result.stdout.decode(errors="replace")


def folded(source, *arguments):
    lines = text("export", "--folded", "-i", source, *arguments).split("\n")
    assert lines.pop() == ""
    assert lines == sorted(lines, key=str.encode)
    stacks = {stack: float(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}
    assert len(stacks) == len(lines)
    return stacks


def svg_titles(document):
    """Those of the boxes."""
    return [title.text for title in
            xml.etree.ElementTree.fromstring(document).iterfind(f".//{SVG}g/{SVG}title")]


def flamegraph_titles(folded_text):
    return svg_titles(tool("perl", FLAMEGRAPH, "--minwidth", "0", input=folded_text.encode()))


def read_tsv(path):
    return list(csv.DictReader(io.StringIO(path.read_text(), newline=""), dialect="excel-tab"))


def read_pstats(*paths):
    return pstats.Stats(*map(str, paths), stream=io.StringIO())


@functools.lru_cache
def pprof_program():
    return tool("go", "tool", "-n", "pprof").strip()


def pprof(path, *arguments):
    result = subprocess.run([pprof_program(), "-symbolize=none", *arguments, path], check=True,
                            capture_output=True, timeout=120)
    return result.stdout.decode()


def pprof_top(path, *arguments):
    """From each function to its own samples and its total."""
    output = pprof(path, "-top", "-sample_index=samples", "-nodefraction=0", *arguments)
    found = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+%  (.*)$", output, re.M)
    return {name: (int(own), int(total)) for own, total, name in found}


def callgrind(path, *arguments):
    """From each "file:function", and from "PROGRAM TOTALS", to its samples."""
    output = tool("callgrind_annotate", "--show=Samples", "--threshold=100", "--auto=no",
                  "--show-percs=no", *arguments, path)
    found = re.findall(r"^ *([\d,]+) +(.*?)(?: \[[^ ]*\])?$", output, re.M)
    return {name: int(count.replace(",", "")) for count, name in found}


def graphviz(path):
    """The lines of text that Graphviz draws in each node, and the edges between the nodes."""
    graph = json.loads(tool("dot", "-Tjson", path))
    nodes = [tuple(step["text"] for step in node["_ldraw_"] if step["op"] == "T")
             for node in graph.get("objects", [])]
    return nodes, [(nodes[edge["tail"]][0], nodes[edge["head"]][0], edge.get("label", "").strip())
                   for edge in graph.get("edges", [])]


def components(path):
    return int(tool("gc", "-c", path).split()[0])


def speedscope_stacks(path):
    document = json.loads(path.read_text())
    frames = document["shared"]["frames"]
    return {profile["name"]: [(tuple(frames[i]["name"] for i in stack), weight) for stack, weight
                              in zip(profile["samples"], profile["weights"], strict=True)]
            for profile in document["profiles"]}


def firefox_samples(path):
    """Each (track, stack, milliseconds, weight). tests/browser has the real reader."""
    document = json.loads(path.read_text())
    shared = document["shared"]

    def names(stack):
        while stack is not None:
            function = shared["frameTable"]["func"][shared["stackTable"]["frame"][stack]]
            yield shared["stringArray"][shared["funcTable"]["name"][function]]
            stack = shared["stackTable"]["prefix"][stack]

    return [(track["name"], tuple(names(stack))[::-1], time, weight)
            for track in document["threads"] for stack, time, weight
            in zip(*(track["samples"][key] for key in ("stack", "time", "weight")), strict=True)]


def add_up(pairs):
    sums = collections.Counter()
    for key, value in pairs:
        sums[key] += value
    return {key: value for key, value in sums.items() if value}
