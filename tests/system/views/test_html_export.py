"""The file that "export --html" writes. What a browser makes of it is tested in tests/browser/."""

import base64
import hashlib
import random

import pytest

import viewing
from pages import ExportedPage
from recordings import PERIOD_NS, Frame, Recording, server
from viewing import export, rows


def test_it_is_one_file_that_allows_only_its_own_code(tmp_path):
    recording = Recording()
    name = "</script><img src=x onerror=alert(1)>"
    recording.add(recording.thread(101, name, process=name), [name])
    page = ExportedPage(export("html", recording.save(tmp_path / "a.data")))
    assert page.tables["threads"][0]["name"] == page.tables["functions"][0]["name"] == name
    assert [value for _, attributes, _ in page.elements for key, value in attributes.items()
            if key in ("src", "href", "onerror")] == ["data:,"]

    policy, = (attributes["content"] for _, attributes, _ in page.elements
               if attributes.get("http-equiv") == "Content-Security-Policy")
    assert policy.startswith("default-src 'none';") and "unsafe" not in policy
    for kind, wanted in ("style", {}), ("script", {"type": "module"}):
        code, = (text for tag, attributes, text in page.elements
                 if (tag, attributes) == (kind, wanted))
        digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
        assert f"{kind}-src 'sha256-{digest}'" in policy


def test_each_thread_has_its_samples_in_time_order(tmp_path):
    """Enough of them for many blocks of the compressor."""
    chance = random.Random(1)
    recording = Recording()
    threads = {tid: recording.thread(tid, "worker") for tid in (101, 102, 103)}
    expected = [(chance.choice(list(threads)), time_us, (f"f{chance.randrange(50)}",), PERIOD_NS)
                for time_us in chance.sample(range(10**7), 20000)]
    for tid, time_us, stack, _ in expected:
        recording.add(threads[tid], stack, time_us=time_us)
    page = ExportedPage(export("html", recording.save(tmp_path / "a.data")))
    assert page.samples == sorted(expected)


@pytest.mark.parametrize("view", [[], ["--thread", "*"], ["--by", "process"]])
def test_outliers_of_a_wall_recording_are_those_of_the_command(tmp_path, view):
    recording = Recording()
    for tid in range(101, 107):
        thread = recording.thread(tid, f"w-{tid}")
        start = "serve" if tid < 106 else "other"
        for number in range(100):
            recording.add(thread, [start, "odd" if tid == 103 and number < 40 else "usual"],
                          1 + number % 3)
        recording.add(thread, [start, "nap"], 500 * (tid == 102) + 1, state="blocked")
    source = recording.save(tmp_path / "a.data")
    tables = ExportedPage(export("html", source, *view)).tables
    found = rows("outliers", "-i", source, *view * (view[:1] != ["--by"]))
    assert found and [(row["tid"], row["function"], row["peers"], pytest.approx(row["share"]))
                      for row in found] == [
        (tables["threads"][item["thread"]]["tid"], tables["functions"][item["code"]]["name"],
         item["peers"], item["share"]) for item in tables["outliers"]]


def test_lines_are_frames_of_one_function(tmp_path):
    recording = Recording()
    thread = recording.thread(101, "a")
    recording.add(thread, [Frame("run", "python", None, file="/a/b.py", line=3)])
    tables = ExportedPage(export("html", recording.save(tmp_path / "a.data"), "--lines")).tables
    assert [code["name"] for code in tables["functions"]] == ["run (b.py)"]
    assert tables["frames"] == [{"code": 0, "name": "run (b.py:3)"}]


@pytest.mark.parametrize("option", ["--unit=ns", "--normalize=2"])
def test_options_that_it_would_ignore_are_refused(tmp_path, option):
    assert "does not apply to --html" in viewing.refusal(
        "export", "--html", option, "-i", server(tmp_path), status=2)


def test_outliers_are_sought_among_threads_whatever_the_groups(tmp_path):
    """Each title is a group here, and there are more of those than threads."""
    recording = Recording()
    for number in range(200):
        recording.add(recording.thread(100, "app", title=f"app: job {number}"), ["run"], 200)
    for by in "process", "name":
        viewing.run("export", "--html", "--by", by, "-o", tmp_path / "titles.html",
                    "-i", recording.save(tmp_path / "titles.data"))
        assert [thread["samples"] for thread
                in ExportedPage(tmp_path / "titles.html").tables["threads"]] == [200]


def test_a_page_says_what_it_leaves_out_or_could(tmp_path):
    recording = Recording()
    recording.add(recording.thread(100, "app", title="app: GET"), ["nap"], state="blocked",
                  reason="sleep", time_us=10**6)
    source, page = recording.save(tmp_path / "a.data"), tmp_path / "a.html"
    viewing.run("export", "--html", "--title", "*GET", "-i", source, "-o", page)
    assert ExportedPage(page).tables["filters"] == ["--title *GET"]
    for view in [], ["--active"]:
        viewing.run("diff", "--html", *view, "-o", page, source, source)
        assert ("--active" in ExportedPage(page).tables["diff"]["description"]) == (not view)
