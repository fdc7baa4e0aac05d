"""A view shows the same of an export, read back, as of the recording."""

import json

import pytest

from profiling import workload
from recordings import LOST, TRUNCATED, Frame, Module, Recording, kernel
from viewing import export, folded, rows, run

PYTHON = Module("/usr/bin/python3", "cd" * 20, flags=8)
UNSAMPLED = Frame("[unsampled]", "marker", None)

VIEWS = [
    "threads", "threads --json --by pool", "report", "report --json --per-thread",
    "report --interpreter --json", "report --user-only --json", "report --summary --json",
    "report --interpreter --summary --json", "report --modules --interpreter --json",
    "report --tree --json", "report --function * --json", "outliers --json", "wakers --json",
    "export --folded --unit ns", "export --tsv", "export --svg", "export --speedscope",
    "export --json", "top --plain",
]


def python(name):
    return Frame(name, "python", None, file="/srv/orders.py")


@pytest.fixture
def mixed(tmp_path):
    """A frame of every kind, every marker, and a module with each flag."""
    recording = Recording(grouping="thread")
    first, second = recording.thread(101, "w-1"), recording.thread(102, "w-2")
    evaluate = Frame("python3+0x10", module=PYTHON, unnamed=True)
    recording.add(first, ["main", evaluate, python("run"), evaluate, python("total")], 40)
    recording.add(first, ["main", evaluate], 3)
    recording.add(first, ["main", "read", kernel("[kernel]")], 9, state="blocked", reason="pipe",
                  waker=second)
    recording.add(second, ["main", Frame("hot", "jit"), Frame("small", "inlined"),
                           kernel("sys_write")], 7)
    recording.add(second, [UNSAMPLED], 5, state="runnable")
    recording.add(second, [TRUNCATED, "deep"], 2)
    recording.add(0, [LOST], 1)
    for bit in range(7):
        recording.add(second, [Frame(f"f{bit}", module=Module(f"/lib/{bit}.so", flags=1 << bit))],
                      10 + bit)
    return recording.save(tmp_path / "mixed.data")


def assert_same_views(source, views):
    copy = export("json", source, "--interpreter")
    for view in views:
        original, again = (run(*view.split(), "-i", path) for path in (source, copy))
        assert (again.stdout, again.stderr) == (original.stdout, original.stderr), view


def test_json_of_every_kind_of_frame(mixed):
    assert_same_views(mixed, VIEWS)


def test_json_of_a_real_recording(daemon):
    profile = daemon.record(workload("calls"), 300, 500, flags=["--wall", "--count", "handle"])
    # The order of a graph's calls follows the ids of the stacks, which are no part of a profile.
    assert_same_views(profile.path, [view for view in VIEWS if view != "export --json"])


def test_a_lack_of_the_interpreters_frames_is_told(mixed):
    for options, is_told in (((), True), (("--interpreter",), False)):
        said = run("report", "--interpreter", "-i", export("json", mixed, *options)).stderr
        assert ("export it with --interpreter" in said) == is_told


def test_json_hides_the_interpreter_as_the_recording_does(mixed):
    copy = export("json", mixed, "--interpreter")

    assert "app (100);w-1 (101);main;run (orders.py);total (orders.py)" in folded(copy)
    assert [module["name"] for module in json.loads(copy.read_text())["modules"]
            if module["interpreter"]] == ["python3", "3.so"]


@pytest.mark.parametrize("options", [[], ["--user-only"], ["--state", "blocked,runnable"],
                                     ["--focus", "total"]])
def test_folded_text_keeps_kinds_markers_and_waits(mixed, options):
    def seen(path):
        tree = rows("report", "--tree", "-i", path, *options)
        table = rows("report", "-i", path, *options)
        return (sorted((row["depth"], row["name"], row["kind"], row["samples"]) for row in tree),
                sorted((row["group"], row["kind"], row["self_samples"], row["samples"])
                       for row in table),
                rows("report", "--summary", "-i", path, *options)["functions"])

    assert seen(export("folded", mixed)) == seen(mixed)


def test_a_module_is_not_said_to_lack_symbols_for_another_flag(mixed):
    assert {row["module"] for row in rows("report", "--modules", "-i", mixed)} == {
        "python3", "0.so", "1.so", "2.so", "5.so"}


def test_folded_text_keeps_the_number_of_a_reused_id(tmp_path):
    recording = Recording(grouping="thread")
    recording.thread(101, "idle")
    recording.add(recording.thread(101, "later", start=5, process_start=5), ["main"], 3)
    source = recording.save(tmp_path / "a.data")

    assert folded(export("folded", source)) == folded(source) == {
        "app (100#2);later (101#2);main": 3}
