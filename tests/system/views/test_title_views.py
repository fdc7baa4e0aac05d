"""What the views make of titles, on recordings with known contents."""

import pytest

from views.recordings import PERIOD_NS, Recording
from views.viewing import FORMATS, refusal, rows, run, text

FLAGS = " ".join(f"-Xflag{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")


def titled(path, titles, process="app"):
    """A process for each title, the first with one sample, the second with two, and so on."""
    recording = Recording()
    for number, title in enumerate(titles, 1):
        recording.add(recording.thread(number, process, pid=number, process=process, title=title,
                                       usage=(number * PERIOD_NS, 0, 0, 0)), ["main"], number)
    return recording.save(path)


def samples_by_label(path, *flags, by="process"):
    found = rows("threads", "-i", path, "--by", by, *flags)
    return {row["process"]: row["samples"] for row in found}


@pytest.mark.parametrize("form", FORMATS)
def test_an_export_without_titles_is_that_of_a_recording_without(tmp_path, form):
    def export(titles, *flags):
        return run("export", f"--{form}", "-i", titled(tmp_path / "a.data", titles), *flags).stdout

    assert export(["app --password=x", "app -v"], "--no-titles") == export(["", ""])


def test_titles_cannot_be_both_used_and_dropped():
    assert "neither" in refusal("threads", "--no-titles", "--title", "*", status=2)


@pytest.mark.parametrize("before", ["", "app --old"])
def test_diff_matches_processes_by_name(tmp_path, before):
    paths = titled(tmp_path / "a.data", [before]), titled(tmp_path / "b.data", ["app --new"])
    for flags in [[], ["--title", "app *"]][:1 + bool(before)]:
        assert text("diff", "--folded", *paths, *flags) == "app;app;main 1 1\n"
    if before:
        assert sorted(text("diff", "--folded", "--titles", *paths).splitlines()) == [
            "app --new;app;main 0 1", "app --old;app;main 1 0"]
    else:
        assert "no titles" in refusal("diff", "--titles", *paths)


@pytest.mark.parametrize("by", ["process", "name", "pool"])
def test_long_titles_stay_apart_and_show_what_differs(tmp_path, by):
    services = ["orders", "billing", "orders-é", "search"]
    path = titled(tmp_path / "a.data", [
        f"java {FLAGS} -D{zone} {FLAGS} --service={service} {FLAGS} -D{zone} {FLAGS} Main"
        for zone, service in zip(["east", "east", "west", "west"], services)])
    found = samples_by_label(path, by=by)

    assert sorted(found.values()) == [1, 2, 3, 4]
    for label, samples in found.items():
        assert f"--service={services[samples - 1]}" in label and len(label) <= 205
        assert label.startswith("java ") and label.endswith(" Main")


def test_long_titles_that_differ_in_numbers_are_one_pool(tmp_path):
    path = titled(tmp_path / "a.data", [f"java -p{port} {FLAGS} -q{port} {FLAGS}"
                                        for port in (80, 8080)])
    assert list(samples_by_label(path, by="pool").values()) == [3]


@pytest.mark.parametrize("option", ["--title", "--thread"])
def test_brackets_in_a_title_are_no_class(tmp_path, option):
    path = titled(tmp_path / "a.data", ["db: [local] UPDATE", "db: autovacuum launcher"], "db")
    for glob in "*[local]*", "db: [local] UP*", "db: [local] UPDATE", r"*\[local\]*":
        assert samples_by_label(path, option, glob) == {"db: [local] UPDATE": 1}


def test_brief_processes_without_a_sample_count_for_the_titles_of_the_others(tmp_path):
    """Each backend runs for a quarter of a period, so a sample hits one in four."""
    recording, quarter = Recording(), PERIOD_NS // 4
    recording.add(recording.thread(1, "db", pid=1, process="db", title="db -D data",
                                   usage=(10 * PERIOD_NS, 0, 0, 0)), ["main"], 10)
    recording.thread(2, "sh", pid=2, process="sh", usage=(quarter, 0, 0, 0))
    for pid in range(100, 140):
        title = "" if pid % 4 else "db: SELECT" if pid < 128 else "db: idle"
        thread = recording.thread(pid, "db", pid=pid, process="db", title=title,
                                  usage=(quarter, 0, 0, 0))
        if title:
            recording.add(thread, ["main"])
    found = rows("threads", "--by", "process", "-i", recording.save(tmp_path / "a.data"))

    assert {row["process"]: row["cpu_ns"] / PERIOD_NS for row in found} == pytest.approx(
        {"db -D data": 10, "db: SELECT": 7, "db: idle": 3, "db": 0, "sh": 0.25}, abs=0.001)
