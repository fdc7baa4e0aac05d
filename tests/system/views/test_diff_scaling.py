"""Every form of diff says what the two sides really took, and how BEFORE was scaled."""

import xml.etree.ElementTree

import pytest

from recordings import Recording, server
from viewing import SVG, export, rows, run, text

PERIOD_NS = 10**7


def job(path, seconds, target, calls=0, period_ns=PERIOD_NS):
    """One thread that is busy all the time: 0.8 s in steady(), and the rest in grows()."""
    recording = Recording(seconds, period_ns=period_ns, target=target)
    thread = recording.thread(100, "app")
    recording.add(thread, ["main", "steady"], round(0.8e9 / period_ns))
    recording.add(thread, ["main", "grows"], round((seconds - 0.8) * 1e9 / period_ns))
    if calls:
        recording.calls("steady", {thread: calls})
    return recording.save(path)


def jobs(tmp_path, before="command job", after="command job"):
    return job(tmp_path / "a.data", 1.2, before, 10), job(tmp_path / "b.data", 1.8, after, 40)


def statements(*arguments):
    picture = xml.etree.ElementTree.fromstring(text("diff", "--svg", *arguments))
    return [text("diff", *arguments), run("diff", "--folded", *arguments).stderr,
            " ".join(line.text for line in picture.findall(f"{SVG}text"))]


@pytest.mark.parametrize("before, options, scaling, scale, words", [
    ("command job", [], "none", 1, "not scaled, since both are runs of a command"),
    ("command job", ["--scale", "duration"], "duration", 1.5, "scaled by 1.5 to 1.80 s"),
    ("command job", ["--scale", "total"], "total", 1.5, "scaled by 1.5 to 1.80 s"),
    ("command job", ["--normalize", "steady"], "calls", 4, "scaled by 4 to 4.80 s"),
    ("command job", ["--normalize", 7], "none", 1, "not scaled"),
    ("pid 100", [], "duration", 1.5, "scaled by 1.5 to 1.80 s, for equal duration"),
    ("pid 100", ["--scale", "none"], "none", 1, "not scaled"),
])
def test_every_form_states_the_scaling_and_the_true_totals(tmp_path, before, options, scaling,
                                                           scale, words):
    arguments = [*options, *jobs(tmp_path, before)]

    for said in statements(*arguments):
        assert f"Before: 1.20 s, {words}" in said and "After: 1.80 s" in said
        assert ("divided by" in said) == ("--normalize" in options)
    assert {(row["scaling"], row["scale"], row["before_profile_ns"], row["after_profile_ns"],
             row["before_profile_samples"], row["after_profile_samples"])
            for row in rows("diff", *arguments)} == {(scaling, scale, 1.2e9, 1.8e9, 120, 180)}


def test_a_run_that_became_slower_shows_no_gain(tmp_path):
    recordings = jobs(tmp_path)

    for pair in recordings, [export("json", path) for path in recordings]:
        assert text("diff", "--folded", *pair) == (
            "app;app;main;grows 40 100\napp;app;main;steady 80 80\n")


def test_folded_lines_tell_of_counts_that_were_converted_to_another_rate(tmp_path):
    result = run("diff", "--folded", job(tmp_path / "a.data", 1.2, "command job"),
                 job(tmp_path / "b.data", 1.2, "command job", period_ns=PERIOD_NS // 2))

    assert b"steady 160 160" in result.stdout
    assert "120 samples of 10.0 ms each are counted as samples of 5.00 ms" in result.stderr


def test_an_empty_side_is_not_said_to_be_scaled(tmp_path):
    for said in statements("--scale", "total", Recording().save(tmp_path / "empty.data"),
                           jobs(tmp_path)[1]):
        assert "not scaled, since one side is empty" in said


def test_folded_text_matches_its_own_recording(tmp_path):
    recording = server(tmp_path)
    lines = export("folded", recording)
    changes = rows("diff", lines, recording)

    assert any(row["before_self_samples"] for row in changes)
    assert all(row["before_self_samples"] == row["after_self_samples"] for row in changes)
    for form in (), ("--folded",):
        assert "only one input has threads" in run("diff", *form, lines, recording).stderr


def test_a_period_is_ignored_only_if_neither_input_takes_it(tmp_path):
    before, after = jobs(tmp_path)

    assert "ignored" not in run("diff", "--period", "10ms", export("folded", before), after).stderr
    assert run("diff", "--period", "10ms", before, after).stderr.count("--period is ignored") == 1
