"""The panel of causes and the link to a holder, against "why --json"."""

import pytest
from selenium.webdriver import Keys

import viewing
from checks import assert_table, fields, html, hue, span
from recordings import Frame, Module, Recording, kernel

LIBC = Module("/usr/lib/libc.so.6")
LOCKING = [*(Frame(name, module=LIBC) for name in (
    "pthread_mutex_lock", "a", "b", "c", "d", "__lll_lock_wait")), kernel("futex_wait")]
NAPPING = [Frame("nanosleep", module=LIBC), kernel("schedule")]


@pytest.fixture(scope="module")
def queue(tmp_path_factory):
    """Two lockers wait thrice: from 1 s for zz-1, which runs evict(); from 4 s for zz-2, which runs
    compact(); and from 6 s for zz-1, which runs compact() too. 30 idle threads lie between them."""
    recording = Recording(10, period_ns=10**7)

    def spend(thread, since, until, stack, **wait):
        for end in [until] if wait else (since + step / 10 for step in range(1, 11)):
            recording.add(thread, ["run", *stack], 100 * (until - since) if wait else 10,
                          time_us=round(end * 1e6), **wait)

    first, second = recording.thread(201, "zz-1"), recording.thread(202, "zz-2")
    turns = [(1, first, "evict"), (2, first, "evict"), (4, second, "compact"),
             (6, first, "compact")]
    for holder in first, second:
        for now in range(10):
            work = [function for since, who, function in turns if (since, who) == (now, holder)]
            spend(holder, now, now + 1, work or NAPPING,
                  **{} if work else dict(state="blocked", reason="sleep"))
    for tid in 101, 102:
        locker = recording.thread(tid, f"locker-{tid - 100}")
        for since, until, holder in (1, 3, first), (4, 5, second), (6, 7, first):
            spend(locker, since, until, ["serve", "lookup", *LOCKING], state="blocked",
                  reason="lock", waker=holder)
        for now in 0, 3, 5, 7, 8, 9:
            spend(locker, now, now + 1, ["serve", "parse"])
    for tid in range(103, 133):
        spend(recording.thread(tid, f"locker-{tid - 100}"), 0, 10, NAPPING, state="blocked",
              reason="sleep")
    return recording.save(tmp_path_factory.mktemp("causes") / "queue.data")


def assert_causes(page, source, *view):
    expected = viewing.rows("why", "-i", source, *view)
    assert page.figures(".cause") == pytest.approx([row["ns"] for row in expected], rel=1e-3)
    assert [text.partition(" waited ")[2] for text in page.texts(".cause .sentence")] == [
        row["summary"] for row in expected]
    assert [text.split(" > ")[-1] for text in page.texts(".cause code")] == [
        row["stack"][-1] for row in expected]
    assert page.figures("#lost-time") == [pytest.approx(sum(row["ns"] for row in expected))]
    return len(expected)


def test_the_causes_are_those_of_why(page, queue):
    page.open(html(queue))
    assert assert_causes(page, queue) == 2
    assert page.texts(".cause .sentence")[0].startswith("locker-* (2 threads) waited for a lock")
    # Here both holders ran the same, which makes one cause of two.
    page.drag(page.on_lane("locker-1", 0.35), page.on_lane("locker-1", 0.65))
    part = [f"--{edge}={time}s" for edge, time in zip(("from", "to"), span(page))]
    assert assert_causes(page, queue, *part) == 1
    assert page.texts(".cause b") == ["zz-* (2 threads)"]
    page.click_lane("locker-2")
    assert_causes(page, queue, "--tid", 102, *part)
    page.click_lane("locker-3")
    assert "No wait" in page.text("#cause-list")

    # The holders are not in this export, but they are still the causes.
    page.open(html(queue, "--tid", 102, *part))
    assert_causes(page, queue, "--tid", 102, *part)
    page.press("w", Keys.ENTER)
    assert page.text("#link") == "held up by zz-2 (202), which has no lane here"


def test_a_wait_leads_to_its_holder(page, queue):
    page.open(html(queue))
    assert "zz-2" not in page.lanes()
    assert page.hover(page.on_lane("locker-2", 0.45))[2:] == [
        "pthread_mutex_lock", "lookup", "serve", "run",
        "It waited for a lock in lookup, held by zz-2 (202), which was running. "
        "Click to follow it."]
    page.click(page.on_lane("locker-2", 0.45))
    assert (fields(page)["threads"], span(page)) == ("102", (4, 5))
    for _ in "clicked", "opened from the address":
        assert page.text("#link") == "zz-2 (202) ran compact"
        arrow, (x, start), end = (page.box(".arrow"), page.on_lane("locker-2", 0.45),
                                  page.on_lane("zz-2", 0.45)[1])
        assert (arrow["x"], arrow["top"], arrow["bottom"]) == pytest.approx((x, start, end), abs=2)
        assert end < page.box("#timeline")["bottom"]
        assert page.table() == {"compact": {"self": 1e9, "total": 1e9},
                                "run": {"self": 0, "total": 1e9}}
        page.open(html(queue), page.fragment)
    page.press(Keys.ESCAPE)
    assert not page.texts("#link > *") and "zz-2" not in page.lanes()
    assert_table(page, queue, "--tid=102", "--from=4s", "--to=5s")


def test_a_cause_shows_its_waits(page, queue):
    page.open(html(queue)).click(".cause")
    assert page.text("#link") == "zz-1 (201) ran evict"
    assert {name: row["self"] for name, row in page.table().items()} == pytest.approx(
        {"evict": 4e9, "compact": 2e9, "run": 0})
    marked, other = (page.color(page.on_lane("locker-2", across)) for across in (0.15, 0.45))
    assert (hue(marked), marked[3], hue(other)) == ("red", 255, "red") and other[3] < 64
    page.click(".cause")
    assert_table(page, queue, "--active")
    page.click("#band-idle")
    assert page.table().keys() == {"run", "nanosleep", "schedule_[k]", "[blocked]"}


def test_a_long_chain_is_told_by_its_ends(page, tmp_path):
    recording = Recording(1, period_ns=10**7)
    holder = recording.thread(100, "last")
    recording.add(holder, ["compute"], 100, time_us=999_000)
    for tid, name in enumerate("edcba", 101):
        waiter = recording.thread(tid, name)
        recording.add(waiter, [f"{name}_enter", *LOCKING], 99, time_us=999_000 + tid,
                      state="blocked", reason="stopped", waker=holder)
        holder = waiter
    page.open(html(recording.save(tmp_path / "line.data"))).click(page.on_lane("a", 0.5))
    assert page.texts(".cause .sentence")[0] == (
        "a (105) waited for the end of a stop in a_enter, until continued by b (104), and so on "
        "through 3 more threads, the last of which waited for the end of a stop in e_enter, "
        "until continued by last (100), which was running")
    assert len(page.texts(".arrow")) == 3


def test_a_click_follows_the_moment_and_shows_all_that_the_holder_did(page, tmp_path):
    recording = Recording(4, period_ns=10**7)
    holder, waiter = recording.thread(101, "holder"), recording.thread(102, "waiter")
    for step in range(1, 31):
        recording.add(holder, ["run", "checksum"], 10, time_us=step * 100_000)
    recording.add(holder, ["run", "flush", *NAPPING], 100, time_us=4_000_000, state="blocked",
                  reason="sleep")
    recording.add(waiter, ["run", *LOCKING], 300, time_us=4_000_000, state="blocked", reason="lock",
                  waker=holder)
    source = html(recording.save(tmp_path / "turns.data"))
    for across, function, doing in (0.9, "flush", "was in flush"), (0.5, "running", "ran checksum"):
        page.open(source)
        assert function in page.hover(page.on_lane("waiter", across))[-1]
        page.click(page.on_lane("waiter", across))
        for _ in "clicked", "opened from the address":
            assert page.text("#link") == f"holder (101) {doing}"
            assert page.texts(".chip")[-1] == "what holder (101) did meanwhile"
            assert [page.table()[name]["total"] for name in ("checksum", "flush")] == [2e9, 1e9]
            page.open(source, page.fragment)


def test_waits_that_cannot_be_judged_are_quiet_and_mentioned(page, tmp_path):
    recording = Recording(4, period_ns=10**7)
    thread = recording.thread(101, "worker")
    recording.add(thread, ["work"], 100, time_us=1_000_000)
    recording.add(thread, [Frame("[unsampled]", "marker", None)], 300, time_us=4_000_000,
                  state="blocked", reason="unknown")
    source = recording.save(tmp_path / "unjudged.data")
    page.open(html(source))
    assert page.table().keys() == {"work"}
    said = viewing.run("why", "-i", source).stdout.decode().splitlines()
    assert page.texts(".remark") == said[-1:]
    page.click("#band-unjudged")
    assert page.table()["[unsampled]"]["total"] == 3e9


def test_victims_and_stacks_that_end_alike_are_told_apart(page, tmp_path):
    recording = Recording(2, period_ns=10**7)
    holder, victim, other = (recording.thread(101 + at, f"backend-{at}") for at in range(3))
    for thread, way, count, waker in ((holder, "row", 200, 0), (victim, "read", 150, holder),
                                      (other, "table", 100, 0)):
        recording.add(thread, ["run", way, "serve", "query", "fetch", "nap", *NAPPING], count,
                      time_us=2 * 10**6, state="blocked", reason="lock", waker=waker)
    source = recording.save(tmp_path / "alike.data")
    page.open(html(source))

    assert page.figures(".cause") == [row["ns"] for row in viewing.rows("why", "-i", source)] == [
        2e9, 1.5e9, 1e9]
    assert [text.split(" > ")[0] for text in page.texts(".cause code")] == ["row", "row", "table"]


def test_a_chain_that_some_waiter_never_had_is_only_an_example(page, tmp_path):
    recording = Recording(1, period_ns=10**7)
    culprit = recording.thread(100, "last")
    recording.add(culprit, ["compute"], 100, time_us=999_000)
    for tid, name, count in (101, "a", 99), (103, "b", 60):
        holder = recording.thread(tid, f"{name}-holder")
        for thread, waker in (holder, culprit), (recording.thread(tid + 1, name), holder):
            recording.add(thread, ["enter", *LOCKING], count, time_us=999_000 + thread,
                          state="blocked", reason="stopped", waker=waker)
    source = recording.save(tmp_path / "ways.data")
    for view, is_example in (["--tid=102,104"], True), (["--tid=104"], False):
        assert assert_causes(page.open(html(source, *view)), source, *view) == 1
        assert ("in several ways, such as" in page.text(".cause .sentence")) == is_example
