"""The titles of processes in the lanes, and the times of a part of a recording."""

from selenium.webdriver import Keys

from checks import assert_table, html, span
from recordings import Recording


def requests(path):
    """A process that serves GET for 3 s and then POST for 1 s."""
    recording = Recording(4, period_ns=10**8)
    for step in range(40):
        method = "GET" if step < 30 else "POST"
        recording.add(recording.thread(100, "app", title=f"app: {method} /"),
                      ["main", method.lower()], time_us=step * 100_000 + 99_000)
    return recording.save(path / "requests.data")


def test_a_title_can_be_seen_and_selected(page, tmp_path):
    source = requests(tmp_path)
    page.open(html(source))
    assert page.text("#title") == "app, pid 100" and page.text(".label .process") == "(2 titles)"
    assert page.each(".label", "e.title") == [
        "app (100) in app (100)\n75.0% app: GET /\n25.0% app: POST /"]
    assert "title: app: POST /" in page.hover(page.on_lane("app", 0.89))
    page.press("n", "POST", Keys.ENTER)
    assert page.lanes() == ["app"] and page.texts(".chip")[-1] == "title: POST"
    assert_table(page, source, "--title", "*POST*")
    assert_table(page.open(html(source), page.fragment), source, "--title", "*POST*")


def test_a_part_keeps_the_times_of_the_whole(page, tmp_path):
    source = requests(tmp_path)
    page.open(html(source, "--from", "2.1s", "--to", "3.5s"))
    assert page.texts(".tick")[:2] == ["2.2 s", "2.4 s"]
    page.drag(page.on_lane("app", 0.3), page.on_lane("app", 0.8))
    assert_table(page, source, *(f"--{edge}={time}s"
                                 for edge, time in zip(("from", "to"), span(page))))
    page.resize(480, 760)
    assert len(page.open(html(source)).texts(".tick")) >= 3
