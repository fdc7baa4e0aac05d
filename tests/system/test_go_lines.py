"""--lines on Go programs, which have no GNU build id before Go 1.24."""

import json
import os
import shutil

import pytest

from profiling import ctl, run
from runtimes import PROGRAMS
from test_go import NEWEST, OLDEST, build_calls


def places_in_total(profile):
    """From each sampled address to its functions and lines, the innermost first."""
    document = json.loads(profile.export("--json", "--lines", "--user-only"))
    places = {}
    for stack in range(len(document["stacks"])):
        address, levels = document["frames"][document["stacks"][stack][1]]["address"], []
        while stack is not None:
            stack, index = document["stacks"][stack]
            frame = document["frames"][index]
            if frame["address"] == address:
                levels.append((document["functions"][frame["function"]]["name"], frame["line"]))
        if levels[-1][0] == "main.total":
            places[address] = max(places.get(address, []), levels, key=len)
    return places


@pytest.mark.parametrize("version", [OLDEST, "debian", NEWEST])
def test_lines_of_go_are_those_of_llvms_symbolizer(daemon, tmp_path, version):
    program = build_calls(tmp_path, "plain", version, "inlining.go")
    profile = daemon.record(program)
    places = places_in_total(profile)
    answers = run("llvm-symbolizer", "--output-style=JSON", f"--obj={program}", *places).stdout

    assert places and places == {
        answer["Address"]: [(level["FunctionName"], level["Line"]) for level in answer["Symbol"]]
        for answer in json.loads(answers)}
    if version != OLDEST:  # It describes no inlined calls.
        assert [("main.square", 6), ("main.step", 8), ("main.total", 13)] in places.values()
    (tmp_path / "json").write_text(profile.export("--json"))
    assert "inlining.go:" in ctl("export", "--folded", "--lines", "-i", tmp_path / "json").stdout


@pytest.mark.parametrize("version", [OLDEST, "debian"])
def test_go_that_was_rebuilt_with_its_lines_moved_is_refused(daemon, tmp_path, version):
    source = shutil.copy(PROGRAMS / "inlining.go", tmp_path)
    profile = daemon.record(build_calls(tmp_path, "plain", version, source))
    with open(source, "w") as file:
        file.write("\n" + (PROGRAMS / "inlining.go").read_text())
    os.unlink(tmp_path / "calls")
    build_calls(tmp_path, "plain", version, source)
    result = ctl("export", "--folded", "--lines", "-i", profile.path)

    assert "inlining.go:" not in result.stdout and "is not of the recorded build" in result.stderr
